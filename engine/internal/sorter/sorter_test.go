package sorter_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/optest"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

func TestSortMatchesModel(t *testing.T) {
	optest.Each(t, 120, func(run *optest.Run) {
		rows, orders := optest.Rows(run.Rand, run.Size(3000)), optest.Orders(run.Rand, 1, 3)
		limit := []int{-1, -1, -1, 0, 1, 10, 700}[run.Rand.IntN(7)]
		s := sorter.New(run.Space, optest.Schema, orders, int64(limit))
		run.Feed(optest.Batch(run, optest.Schema, rows), s.Writer)
		want := optest.Sorted(rows, orders)
		if limit >= 0 {
			want = want[:min(limit, len(want))]
		}
		optest.Equal(run, run.Drain(s.Finish(run.Workers)), want)
	})
}

func TestHashedGivesWholeGroupsInOrder(t *testing.T) {
	optest.Each(t, 18, func(run *optest.Run) {
		keys, orders := append(optest.Keys(run.Rand, 0, 1), optest.Wide), optest.Orders(run.Rand, 0, 2)
		rows := optest.Rows(run.Rand, 1500)
		s := sorter.NewHashed(run.Space, optest.Schema, keys, orders)
		run.Feed(optest.Batch(run, optest.Schema, rows), s.Writer)
		var groups atomic.Int64
		whole := func(b *column.Batch, emit func(*column.Batch) error) error {
			groups.Add(int64(len(key.Bounds(b, keys)) - 1))
			return emit(b)
		}
		large := func(group column.Stream) (column.Stream, error) {
			groups.Add(1)
			return column.StreamOf(run.Batches(group, nil)...), nil
		}
		sorted, err := s.FinishGroups(run.Workers, whole, large)
		got := run.Drain(sorted.Map(func(b *column.Batch) *column.Batch { return b.Pick(column.Range(0, len(optest.Schema))) }), err)
		optest.Equal(run, optest.Sorted(got, key.Ascending(keys)), optest.Sorted(rows, append(key.Ascending(keys), orders...)))
		if want := len(optest.Groups(rows, keys)); int(groups.Load()) != want {
			run.Errorf("%d groups came in %d pieces", want, groups.Load())
		}
	})
}

var numbers = column.Schema{{Name: "n", Type: column.Int64Type}}

func TestMoreRunsThanOneMergeTakes(t *testing.T) {
	optest.Large(t)
	const n, step = 200_000, 200
	run := optest.NewRun(t, 1, 32<<10)
	s := sorter.New(run.Space, numbers, []key.Order{{}}, -1)
	w, values := s.Writer(), column.New(column.Int64Type, n)
	for _, x := range run.Rand.Perm(n) {
		values.AppendInt(int64(x))
	}
	for i, b := range (&column.Batch{Len: n, Cols: []*column.Vector{values}}).Split(step) {
		run.OK(w.Add(b, int64(i*step)))
	}
	got := column.ConcatBatches(numbers, run.Batches(s.Finish(2))...)
	for i := range int64(n) {
		if got.Cols[0].Ints[i] != i {
			t.Fatalf("row %d is %d", i, got.Cols[0].Ints[i])
		}
	}
}

func TestCancelledSortStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	space := spill.NewSpace(ctx, spill.NewBudget(0), nil)
	defer space.Close()
	s := sorter.New(space, numbers, []key.Order{{}}, -1)
	if err := s.Writer().Add(&column.Batch{Len: 9, Cols: []*column.Vector{column.Positions(0, 9)}}, 0); err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := s.Finish(2); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it cancelled", err)
	}
}
