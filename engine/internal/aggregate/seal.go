package aggregate

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

// seal works out the answers, once all values are in.
func (s *bag) seal() {
	switch s.fn {
	case CountDistinct:
		s.sealDistinct()
	case List:
		s.sealLists()
	default:
		s.sealQuantiles()
	}
	s.log, s.seen = nil, nil
}

// sealFrom is seal for a bag that has only counted its values, which replay merges again.
// Knowing the counts, quantiles need just one number for each value. Failing that, a sorter takes them.
func (s *bag) sealFrom(space *spill.Space, replay func() error) error {
	starts := make([]int, s.groups+1)
	for g, n := range s.counts {
		starts[g+1] = starts[g] + int(n)
	}
	account := space.Account()
	defer account.Release()
	if s.fn == Quantile && account.Work(8*int64(starts[s.groups])) {
		values, place := byGroup(starts)
		s.divert = place
		if err := replay(); err != nil {
			return err
		}
		s.answerQuantiles(values, starts)
		return nil
	}
	sorted := sorter.New(space, s.schema, key.Ascending([]int{0, 1}), -1)
	defer sorted.Close()
	var failure error
	writer := sorted.Writer()
	s.divert = func(rows *column.Batch) {
		if failure == nil {
			failure = writer.Add(rows, s.rows)
		}
	}
	if err := cmp.Or(replay(), failure); err != nil {
		return err
	}
	return s.sealSorted(sorted)
}

// byGroup returns room for values, and a function that puts each row's after the others of its group.
func byGroup(starts []int) (values []float64, place func(rows *column.Batch)) {
	values, next := make([]float64, starts[len(starts)-1]), slices.Clone(starts)
	return values, func(rows *column.Batch) {
		for i, g := range rows.Cols[0].Ints {
			values[next[g]] = rows.Cols[1].Floats[i]
			next[g]++
		}
	}
}

func (s *bag) sealQuantiles() {
	starts := s.starts()
	values, place := byGroup(starts)
	for _, b := range s.log {
		place(b)
	}
	s.answerQuantiles(values, starts)
}

func (s *bag) answerQuantiles(values []float64, starts []int) {
	for _, q := range s.qs {
		answer := column.New(column.Float64Type, s.groups)
		for g := range s.groups {
			if group := values[starts[g]:starts[g+1]]; len(group) == 0 {
				answer.AppendNull()
			} else {
				answer.AppendFloat(quantile(group, q))
			}
		}
		s.answers = append(s.answers, answer)
	}
}

func (s *bag) sealDistinct() {
	counts := make([]int64, s.groups)
	s.answers = []*column.Vector{column.FromInts(column.Int64Type, counts)}
	count := func(distinct *key.Table) {
		for _, g := range distinct.Keys().Cols[0].Ints {
			counts[g]++
		}
	}
	if s.seen != nil {
		count(s.seen)
		return
	}
	// Divide the log by hash, so that each share's table stays in the cache.
	const shareBits = 8
	var shares [1 << shareBits][]*column.Batch
	var rows [1 << shareBits][]int32
	var hashes []uint64
	for k, whole := range s.log {
		s.log[k] = nil
		for _, b := range whole.Split(16 * column.BatchRows) {
			hashes = key.Hash(b.Cols, b.Len, hashes)
			for i, h := range hashes {
				rows[h>>(64-shareBits)] = append(rows[h>>(64-shareBits)], int32(i))
			}
			for share := range shares {
				shares[share], rows[share] = append(shares[share], b.Take(rows[share])), rows[share][:0]
			}
		}
	}
	distinct := key.NewTable(s.schema)
	for _, share := range &shares {
		distinct.Reset()
		for _, b := range share {
			s.ids = distinct.Insert(b, s.ids)
		}
		count(distinct)
	}
}

func (s *bag) sealLists() {
	starts, all := s.starts(), column.ConcatBatches(s.schema, s.log...)
	lists := &column.Vector{Len: s.groups, Spans: make([]column.Span, s.groups), Null: make([]bool, s.groups)}
	for g := range s.groups {
		lists.Spans[g] = column.Span{Off: uint32(starts[g]), Len: uint32(starts[g+1] - starts[g])}
		lists.Null[g] = lists.Spans[g].Len == 0
	}
	lists.Type = column.ListOf(s.schema[1].Type)
	lists.Children = []*column.Vector{all.Cols[1].Take(key.Sort(all, key.Ascending([]int{0, 2})))}
	s.answers = []*column.Vector{lists}
}

// sealSorted reads the answers off the values as they pass by in order.
func (s *bag) sealSorted(sorted *sorter.Sorter) error {
	stream, err := sorted.Finish(1)
	if err != nil {
		return err
	}
	distinct := make([]int64, s.groups)
	for range s.qs {
		s.answers = append(s.answers, column.Nulls(column.Float64Type, s.groups))
	}
	var previous *column.Batch
	var previousRow int
	var rank int64 // of the value within its group
	err = stream.Each(func(b *column.Batch) error {
		for i, g := range b.Cols[0].Ints {
			if rank++; previous == nil || g != previous.Cols[0].Ints[previousRow] {
				rank = 0
			}
			if s.fn == CountDistinct && (rank == 0 || key.Compare(b.Cols[1], i, previous.Cols[1], previousRow) != 0) {
				distinct[g]++
			}
			for k, q := range s.qs {
				answer := s.answers[k]
				if below, fraction := locate(s.counts[g], q); rank == below {
					answer.Floats[g], answer.Null[g] = b.Cols[1].Floats[i], false
				} else if rank == below+1 {
					answer.Floats[g] = interpolate(answer.Floats[g], b.Cols[1].Floats[i], fraction)
				}
			}
			previous, previousRow = b, i
		}
		return nil
	})
	if s.fn == CountDistinct {
		s.answers = []*column.Vector{column.FromInts(column.Int64Type, distinct)}
	}
	return err
}

func (s *bag) result(spec Spec, t *column.Type, groups []int32) (*column.Vector, error) {
	if s.fn == Quantile {
		return typed(s.answers[slices.Index(s.qs, spec.Q)].Take(groups), t), nil
	}
	return s.answers[0].Take(groups).Retype(t), nil
}
