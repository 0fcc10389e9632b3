package join_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/join"
	"github.com/sluice/sluice/engine/internal/optest"
)

// model joins by nested loops, in the promised order.
func model(spec join.Spec, left, right [][]any) (out [][]any) {
	add := func(l, r []any) {
		marks := []any{l != nil, r != nil}
		none := make([]any, len(optest.Schema))
		row := append(optest.Pick(append(l, none...), spec.Left.Out), optest.Pick(append(r, none...), spec.Right.Out)...)
		out = append(out, append(row, marks...))
	}
	match := func(l, r []any) bool {
		for k, c := range spec.Left.Keys {
			if l[c] == nil || optest.Compare(l[c], r[spec.Right.Keys[k]]) != 0 {
				return false
			}
		}
		return true
	}
	probe, build := left, right
	probeOuter := spec.Kind == join.LeftOuter || spec.Kind == join.FullOuter || spec.Kind == join.Anti
	buildOuter := spec.Kind == join.RightOuter || spec.Kind == join.FullOuter
	if spec.BuildLeft {
		plainAdd, plainMatch := add, match
		add, match = func(a, b []any) { plainAdd(b, a) }, func(a, b []any) bool { return plainMatch(b, a) }
		probe, build, probeOuter, buildOuter = right, left, buildOuter, probeOuter
	}
	used := make([]bool, len(build))
	for _, p := range probe {
		found := false
		for i, b := range build {
			if match(p, b) {
				if spec.Kind != join.Anti && (spec.Kind != join.Semi || !found) {
					add(p, b)
				}
				found, used[i] = true, true
			}
		}
		if !found && probeOuter {
			add(p, nil)
		}
	}
	for i, b := range build {
		if buildOuter && !used[i] {
			add(nil, b)
		}
	}
	return out
}

type probeWriter struct {
	*join.Prober
	out *sync.Map // position to rows
}

func (w probeWriter) Add(b *column.Batch, pos int64) error {
	var rows [][]any
	err := w.Probe(b, pos, func(b *column.Batch) error { rows = append(rows, optest.Values(b.Clone())...); return nil })
	if len(rows) > 0 {
		w.out.Store(pos, rows)
	}
	return err
}

func check(run *optest.Run, spec join.Spec, left, right [][]any) {
	if spec.Marks = true; spec.Kind >= join.Semi {
		spec.BuildLeft, spec.Right.Out = false, nil
	}
	j, err := join.New(run.Space, spec)
	run.OK(err)
	probe, build := left, right
	if spec.BuildLeft {
		probe, build = right, left
	}
	run.Feed(optest.Batch(run, optest.Schema, build), j.Writer)
	run.OK(j.Built(run.Workers))
	var out sync.Map
	run.Feed(optest.Batch(run, optest.Schema, probe), func() column.Writer { return probeWriter{j.Prober(), &out} })
	var positions []int64
	for pos := range out.Range {
		positions = append(positions, pos.(int64))
	}
	var got [][]any
	for _, pos := range slices.Sorted(slices.Values(positions)) {
		rows, _ := out.Load(pos)
		got = append(got, rows.([][]any)...)
	}
	got, want := append(got, run.Drain(j.Finish(run.Workers))...), model(spec, left, right)
	if j.Spilled() && !spec.Ordered {
		got, want = printed(got), printed(want)
	}
	optest.Equal(run, got, want)
}

// printed puts rows in an order that depends only on what they hold.
func printed(rows [][]any) [][]any {
	var lines []string
	for _, row := range rows {
		lines = append(lines, fmt.Sprint(row))
	}
	slices.Sort(lines)
	for i, line := range lines {
		rows[i] = []any{line}
	}
	return rows
}

func TestJoinsMatchModel(t *testing.T) {
	optest.Each(t, 180, func(run *optest.Run) {
		r, keys := run.Rand, optest.Keys(run.Rand, 1, 2)
		spec := join.Spec{
			Kind: join.Kind(r.IntN(6)), BuildLeft: r.IntN(2) == 0, Ordered: r.IntN(2) == 0,
			Left:  join.Side{Schema: optest.Schema, Keys: keys, Out: []int{keys[0], optest.ID, r.IntN(optest.ID)}},
			Right: join.Side{Schema: optest.Schema, Keys: slices.Clone(keys), Out: []int{optest.ID, keys[0]}},
		}
		if numeric := []int{optest.Small, optest.Wide, optest.Unsigned, optest.Real, optest.Mixed}; slices.Contains(numeric, keys[0]) {
			spec.Right.Keys[0] = numeric[r.IntN(len(numeric))]
		}
		check(run, spec, optest.Rows(r, run.Size(200)), optest.Rows(r, run.Size(200)))
	})
}

func TestOneKeyLargerThanMemory(t *testing.T) {
	optest.Large(t)
	for kind := join.Inner; kind <= join.Anti; kind++ {
		run := optest.NewRun(t, uint64(kind), 64<<10)
		left, right := optest.Rows(run.Rand, 12), optest.Rows(run.Rand, 12000)
		for i, row := range slices.Concat(left[:3], right[:9000]) {
			row[optest.Small] = int16(1 + i/9000)
		}
		side := join.Side{Schema: optest.Schema, Keys: []int{optest.Small}, Out: []int{optest.ID, optest.Text}}
		check(run, join.Spec{Kind: kind, Left: side, Right: side, Ordered: true}, left, right)
	}
}

func TestPartitionsSplitAgain(t *testing.T) {
	optest.Large(t)
	const n = 1_000_000
	run := optest.NewRun(t, 3, 64<<10)
	side := join.Side{Schema: column.Schema{{Name: "id", Type: column.Int64Type}}, Keys: []int{0}, Out: []int{0}}
	j, err := join.New(run.Space, join.Spec{Left: side, Right: side})
	run.OK(err)
	run.Feed(&column.Batch{Len: n, Cols: []*column.Vector{column.Positions(0, n)}}, j.Writer)
	run.OK(j.Built(2))
	run.OK(j.Prober().Probe(&column.Batch{Len: 2000, Cols: []*column.Vector{column.Positions(n-1000, 2000)}}, 0, nil))
	got := column.ConcatBatches(side.Schema, run.Batches(j.Finish(2))...).Cols[0].Ints
	if slices.Sort(got); !slices.Equal(got, column.Positions(n-1000, 1000).Ints) {
		t.Errorf("got %d rows, or the wrong ones", len(got))
	}
}
