package group_test

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/engine/internal/group"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/optest"
)

var byID = []key.Order{{Col: optest.ID}}

func TestGroupsAreWholeAndOrdered(t *testing.T) {
	optest.Each(t, 45, func(run *optest.Run) {
		rows, keys, order := optest.Rows(run.Rand, run.Size(6000)), optest.Keys(run.Rand, 0, 2), optest.Orders(run.Rand, 0, 1)
		g := group.New(run.Space, optest.Schema, keys, order)
		run.Feed(optest.Batch(run, optest.Schema, rows), g.Writer)
		want := optest.Groups(rows, keys)
		for _, b := range run.Batches(g.Finish(run.Workers)) {
			for bounds := group.Bounds(b, keys); len(bounds) > 1; bounds, want = bounds[1:], want[1:] {
				optest.Equal(run, optest.Values(b.Slice(int(bounds[0]), int(bounds[1]))), optest.Sorted(want[0], order))
			}
		}
		if len(want) > 0 {
			run.Errorf("%d groups are lost", len(want))
		}
	})
}

func TestDistinctKeepsEarliestRows(t *testing.T) {
	optest.Each(t, 45, func(run *optest.Run) {
		rows, keys := optest.Rows(run.Rand, run.Size(2000)), optest.Keys(run.Rand, 0, 4)
		d := group.NewDistinct(run.Space, optest.Schema, keys)
		run.Feed(optest.Batch(run, optest.Schema, rows), d.Writer)
		var want [][]any
		for _, g := range optest.Groups(rows, keys) {
			want = append(want, g[0])
		}
		optest.Equal(run, run.Drain(d.Finish(run.Workers)), optest.Sorted(want, byID))
	})
}

func TestFirstRowsOfEachGroup(t *testing.T) {
	optest.Each(t, 45, func(run *optest.Run) {
		rows, keys, order := optest.Rows(run.Rand, run.Size(5000)), optest.Keys(run.Rand, 0, 2), optest.Orders(run.Rand, 0, 2)
		n := []int{0, 1, 2, 40, 2000}[run.Rand.IntN(5)]
		newFirst, ordered := group.NewFirst, run.Rand.IntN(2) == 0
		if !ordered {
			newFirst = group.NewUnorderedFirst
		}
		f := newFirst(run.Space, optest.Schema, keys, order, int64(n))
		run.Feed(optest.Batch(run, optest.Schema, rows), f.Writer)
		var want [][]any
		for _, g := range optest.Groups(rows, keys) {
			want = append(want, optest.Sorted(g, order)[:min(n, len(g))]...)
		}
		got := run.Drain(f.Finish(run.Workers))
		if !ordered {
			got = optest.Sorted(got, key.Ascending(keys))
		}
		optest.Equal(run, got, want)
	})
}

func TestCoGroupPairsEqualKeys(t *testing.T) {
	optest.Each(t, 45, func(run *optest.Run) {
		pair := [][2]int{{optest.Text, optest.Text}, {optest.At, optest.At}, {optest.Small, optest.Real}, {optest.Unsigned, optest.Wide}}[run.Rand.IntN(4)]
		left, right, order := optest.Rows(run.Rand, run.Size(300)), optest.Rows(run.Rand, run.Size(300)), optest.Orders(run.Rand, 0, 1)
		c, err := group.NewCo(run.Space, group.Side{Schema: optest.Schema, Keys: pair[:1], Order: order}, group.Side{Schema: optest.Schema, Keys: pair[1:]})
		run.OK(err)
		run.Feed(optest.Batch(run, optest.Schema, left), c.Left)
		run.Feed(optest.Batch(run, optest.Schema, right), c.Right)
		with := func(rows [][]any, col int, k any) [][]any {
			return slices.DeleteFunc(slices.Clone(rows), func(row []any) bool { return optest.Compare(row[col], k) != 0 })
		}
		seen := 0
		for _, b := range run.Batches(c.Finish(run.Workers)) {
			l, r, lb, rb := c.Split(b)
			for g := range len(lb) - 1 {
				ls, rs := optest.Values(l.Slice(int(lb[g]), int(lb[g+1]))), optest.Values(r.Slice(int(rb[g]), int(rb[g+1])))
				var k any
				if len(ls) > 0 {
					k = ls[0][pair[0]]
				} else {
					k = rs[0][pair[1]]
				}
				wantLeft, wantRight := optest.Sorted(with(left, pair[0], k), order), with(right, pair[1], k)
				if k == nil && len(ls) > 0 {
					wantRight = nil
				} else if k == nil {
					wantLeft = nil
				}
				optest.Equal(run, ls, wantLeft)
				optest.Equal(run, rs, wantRight)
				seen += len(ls) + len(rs)
			}
		}
		if seen != len(left)+len(right) {
			run.Errorf("got %d rows, want %d", seen, len(left)+len(right))
		}
	})
}
