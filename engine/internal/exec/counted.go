package exec

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// numbered returns a transform that calls f, in order, with the columns that n passes on and the number of rows before them.
func (s *scope) numbered(n *plan.Node, f func(b *column.Batch, index int64, next push) error) *transform {
	var passed plan.Layout
	carry(&passed, n, 0)
	from := placesIn(n.Inputs[0], passed.Refs)
	tr, index := &transform{node: n}, s.job.Subtask.Place(n).RowsBefore
	tr.start = func(w *worker, next push) push {
		ordered := inOrder(w, tr, (*column.Batch).Clone, func(b *column.Batch) error {
			index += int64(b.Len)
			return f(b, index-int64(b.Len), next)
		})
		return func(b *column.Batch) error { return ordered(b.Pick(from)) }
	}
	return tr
}

func (s *scope) Number(n *plan.Node, op plan.Number) (plan.Rows, error) {
	at := slices.IndexFunc(n.Columns, func(c expr.Column) bool { return c.ID == op.Column.ID })
	return s.following(n, s.numbered(n, func(b *column.Batch, index int64, next push) error {
		if at >= 0 {
			b.Cols = slices.Insert(b.Cols, at, column.Positions(index, b.Len))
		}
		return next(b)
	}))
}

func (s *scope) Limit(n *plan.Node, op plan.Limit) (plan.Rows, error) {
	var full atomic.Bool
	full.Store(op.N == 0)
	tr := s.numbered(n, func(b *column.Batch, index int64, next push) error {
		rows := int64(b.Len)
		if from, to := max(op.Offset-index, 0), min(op.End()-index, rows); from < to {
			if err := next(slice(b, int(from), int(to))); err != nil {
				return err
			}
		}
		if op.Drain || index+rows < op.End() {
			return nil
		}
		full.Store(true)
		return errEnough
	})
	tr.satisfied = func() bool { return !op.Drain && full.Load() }
	return s.following(n, tr)
}

func (s *scope) Sample(n *plan.Node, op plan.Sample) (plan.Rows, error) {
	return s.following(n, s.numbered(n, func(b *column.Batch, index int64, next push) error {
		return next(b.Take(sample(op, index, b.Len)))
	}))
}

// sample lists the rows that are drawn among n, by their numbers alone, so that batches do not matter.
func sample(op plan.Sample, index int64, n int) []int32 {
	var rows []int32
	none := math.Exp(-op.Fraction)
	for i := range int32(n) {
		u := uniform(uint64(op.Seed), uint64(index+int64(i)))
		if !op.Replace {
			if u < op.Fraction {
				rows = append(rows, i)
			}
			continue
		}
		// The number of copies has a Poisson distribution, read off its cumulative probabilities.
		for k, p := 1.0, none; u >= p && p > 0; k++ {
			rows, u, p = append(rows, i), u-p, p*op.Fraction/k
		}
	}
	return rows
}

// uniform is a number in [0, 1) that depends on its arguments as if at random: SplitMix64's mixer, twice.
func uniform(seed, index uint64) float64 {
	mix := func(x uint64) uint64 {
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		return x ^ x>>31
	}
	return float64(mix(mix(seed)+(index+1)*0x9e3779b97f4a7c15)>>11) / (1 << 53)
}

func (s *scope) SampleWithSize(n *plan.Node, op plan.SampleWithSize) (plan.Rows, error) {
	all, err := s.store(s.space, n.Inputs[0])
	if err != nil {
		return nil, err
	}
	place := s.job.Subtask.Place(n)
	total, random := max(all.count(), place.Rows), rand.New(rand.NewPCG(uint64(op.Seed), 0))
	var drawn []int64
	if op.Replace && total > 0 {
		for range op.N {
			drawn = append(drawn, random.Int64N(total))
		}
		slices.Sort(drawn)
	} else {
		for i := int64(0); i < total && int64(len(drawn)) < op.N; i++ {
			if random.Int64N(total-i) < op.N-int64(len(drawn)) {
				drawn = append(drawn, i)
			}
		}
	}
	earlier, _ := slices.BinarySearch(drawn, place.RowsBefore)
	drawn = drawn[earlier:]
	return all.flow(n.Inputs[0]).then(s.numbered(n, func(b *column.Batch, index int64, next push) error {
		var rows []int32
		for ; len(drawn) > 0 && drawn[0] < index+int64(b.Len); drawn = drawn[1:] {
			rows = append(rows, int32(drawn[0]-index))
		}
		return next(b.Take(rows))
	})), nil
}
