package aggregate_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/optest"
)

// model computes an aggregate of one group's rows.
func model(spec aggregate.Spec, rows [][]any) any {
	if spec.Col < 0 {
		return len(rows)
	}
	var values []any
	var numbers []float64
	sum := 0.0
	for _, row := range rows {
		if x := row[spec.Col]; x != nil {
			values = append(values, x)
			if v := reflect.ValueOf(x); v.CanFloat() || v.CanInt() {
				numbers = append(numbers, v.Convert(reflect.TypeFor[float64]()).Float())
				sum += numbers[len(numbers)-1]
			}
		}
	}
	n := float64(len(values))
	switch spec.Func {
	case aggregate.Count:
		return len(values)
	case aggregate.CountDistinct:
		slices.SortFunc(values, optest.Compare)
		return len(slices.CompactFunc(values, func(a, b any) bool { return optest.Compare(a, b) == 0 }))
	case aggregate.ArgMin, aggregate.ArgMax:
		if best := optest.Sorted(rows, []key.Order{{Col: spec.By, Desc: spec.Func == aggregate.ArgMax}})[0]; best[spec.By] != nil {
			return best[spec.Col]
		}
		return nil
	}
	if len(values) == 0 || spec.Func == aggregate.StdDev && n < 2 {
		return nil
	}
	switch spec.Func {
	case aggregate.Sum:
		return sum
	case aggregate.Mean:
		return sum / n
	case aggregate.Min:
		return slices.MinFunc(values, optest.Compare)
	case aggregate.Max:
		return slices.MaxFunc(values, optest.Compare)
	case aggregate.First:
		return values[0]
	case aggregate.Last:
		return values[len(values)-1]
	case aggregate.List:
		return values
	case aggregate.StdDev:
		squares := 0.0
		for _, x := range numbers {
			squares += (x - sum/n) * (x - sum/n)
		}
		return math.Sqrt(squares / (n - 1))
	}
	slices.Sort(numbers)
	at := spec.Q * (n - 1)
	low, high := numbers[int(at)], numbers[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

func randomSpec(run *optest.Run) aggregate.Spec {
	r := run.Rand
	spec := aggregate.Spec{Func: aggregate.Func(r.IntN(int(aggregate.ArgMax) + 1)), Col: r.IntN(optest.ID), By: r.IntN(optest.ID)}
	switch spec.Func {
	case aggregate.Count:
		spec.Col -= spec.Col % 2 * (spec.Col + 1) // -1 for half of them
	case aggregate.Sum, aggregate.Mean, aggregate.StdDev, aggregate.Quantile:
		spec.Col, spec.Q = []int{optest.Small, optest.Amount}[r.IntN(2)], []float64{0, 0.25, 0.5, 0.9, 1}[r.IntN(5)]
	}
	return spec
}

// settle replaces each wanted float by the number that was got, if they differ only by rounding.
func settle(got, want [][]any, keys int) {
	for i := range min(len(got), len(want)) {
		for c := keys; c < len(want[i]); c++ {
			w, ok := want[i][c].(float64)
			if g := reflect.ValueOf(got[i][c]); ok && (g.CanFloat() && math.Abs(g.Float()-w) < 1e-7 || g.CanInt() && float64(g.Int()) == w) {
				want[i][c] = got[i][c]
			}
		}
	}
}

func TestAggregatesMatchModel(t *testing.T) {
	optest.Each(t, 150, func(run *optest.Run) {
		rows, keys := optest.Rows(run.Rand, run.Size(2000)), optest.Keys(run.Rand, 0, 2)
		specs := make([]aggregate.Spec, run.Rand.IntN(7))
		for i := range specs {
			specs[i] = randomSpec(run)
		}
		a, err := aggregate.New(run.Space, optest.Schema, keys, specs)
		run.OK(err)
		run.Feed(optest.Batch(run, optest.Schema, rows), a.Writer)
		if run.Rand.IntN(3) == 0 { // as across a shuffle
			partial := a
			a, _ = aggregate.New(run.Space, optest.Schema, keys, specs)
			w := a.PartialWriter()
			run.OK(partial.Export(func(b *column.Batch) error { return w.Add(b, 0) }))
		}
		groups := optest.Groups(rows, keys)
		if len(keys) == 0 && len(rows) == 0 {
			groups = [][][]any{{make([]any, len(optest.Schema))}}
		}
		var want [][]any
		for _, group := range groups {
			row := optest.Pick(group[0], keys)
			for _, spec := range specs {
				if row = append(row, model(spec, group)); len(rows) == 0 && spec.Col < 0 {
					row[len(row)-1] = 0
				}
			}
			want = append(want, row)
		}
		got := run.Drain(a.Finish(run.Workers))
		settle(got, want, len(keys))
		optest.Equal(run, got, want)
	})
}

func TestManyGroupsComeInOneOrder(t *testing.T) {
	optest.Large(t)
	const groups = aggregate.MaxSorted * 3
	schema := column.Schema{{Name: "k", Type: column.Int64Type}}
	input := &column.Batch{Len: 2 * groups, Cols: []*column.Vector{column.Concat(column.Int64Type, column.Positions(0, groups), column.Positions(0, groups))}}
	var first []int64
	for seed, limit := range []int64{1 << 30, 1 << 30, 4 << 20, 128 << 10} {
		run := optest.NewRun(t, uint64(seed), limit)
		a, err := aggregate.New(run.Space, schema, []int{0}, []aggregate.Spec{{Func: aggregate.Count, Col: -1}, {Func: aggregate.Sum}})
		run.OK(err)
		run.Feed(input, a.Writer)
		got := column.ConcatBatches(schema.With(schema[0], schema[0]), run.Batches(a.Finish(run.Workers))...)
		for i, k := range got.Cols[0].Ints {
			if got.Cols[1].Ints[i] != 2 || got.Cols[2].Ints[i] != 2*k {
				t.Fatalf("limit %d: wrong row %v", limit, got.Row(i))
			}
		}
		if first == nil {
			first = got.Cols[0].Ints
		}
		if got.Len != groups || !slices.Equal(got.Cols[0].Ints, first) {
			t.Errorf("limit %d: %d groups, or another order", limit, got.Len)
		}
	}
}

func TestEdges(t *testing.T) {
	const most = int64(math.MaxInt64)
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		spec   aggregate.Spec
		values []any
		want   string
	}{
		{aggregate.Spec{Func: aggregate.Sum, Name: "Sum(n)"}, []any{most, int64(1)}, `Sum(n) overflows int64`},
		{aggregate.Spec{Func: aggregate.Sum}, []any{most, most, -most}, "int64 9223372036854775807"},
		{aggregate.Spec{Func: aggregate.Sum}, []any{uint64(most), uint64(most)}, "uint64 18446744073709551614"},
		{aggregate.Spec{Func: aggregate.Sum}, []any{uint64(math.MaxUint64), uint64(1)}, "overflows uint64"},
		{aggregate.Spec{Func: aggregate.Sum}, []any{int8(100), int8(100)}, "int64 200"},
		{aggregate.Spec{Func: aggregate.Sum}, []any{true, false, true}, "int64 2"},
		{aggregate.Spec{Func: aggregate.Sum}, []any{"a"}, `column "v" is string, but Sum needs numbers`},
		{aggregate.Spec{Func: aggregate.Mean}, []any{most, most}, "float64 9.223372036854776e+18"},
		{aggregate.Spec{Func: aggregate.Mean}, []any{time.Second, 2 * time.Second}, "time.Duration 1.5s"},
		{aggregate.Spec{Func: aggregate.StdDev}, []any{1e9 + 1, 1e9 + 2, 1e9 + 3}, "float64 1"},
		{aggregate.Spec{Func: aggregate.Quantile, Q: 0.5}, []any{nan, 1.0, 3.0}, "float64 3"},
		{aggregate.Spec{Func: aggregate.Quantile, Q: 0.5}, []any{inf, 1.0}, "float64 +Inf"},
		{aggregate.Spec{Func: aggregate.Quantile, Q: 1.5}, []any{1.0}, "must be from 0 to 1"},
		{aggregate.Spec{Func: aggregate.Min}, []any{float32(2), float32(-1.5)}, "float32 -1.5"},
		{aggregate.Spec{Func: aggregate.List}, []any{"a", nil, "b"}, "[]string [a b]"},
		{aggregate.Spec{Func: aggregate.Rank}, []any{1}, "belongs in Window"},
	} {
		run := optest.NewRun(t, 0, 0)
		v, err := column.FromValues(column.TypeOf(reflect.TypeOf(c.values[0])), c.values...)
		run.OK(err)
		var got string
		a, err := aggregate.New(run.Space, column.Schema{{Name: "v", Type: v.Type}}, nil, []aggregate.Spec{c.spec})
		if err == nil {
			run.Feed(&column.Batch{Len: v.Len, Cols: []*column.Vector{v}}, a.Writer)
			stream, _ := a.Finish(1)
			err = stream.Each(func(b *column.Batch) error { got = fmt.Sprintf("%T %[1]v", b.Cols[0].Value(0)); return nil })
		}
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s of %v: got %s, %v; want %s", c.spec.Func, c.values, got, err, c.want)
		}
	}
}

// Keys and values that hardly repeat make the tables give way to partitions, with memory to spare.
func TestKeysAndValuesThatHardlyRepeat(t *testing.T) {
	optest.Large(t)
	const n, repeated = 700_000, 1000
	schema := column.Schema{{Name: "wide", Type: column.Int64Type}, {Name: "parity", Type: column.Int64Type}}
	input := column.NewBatch(schema, n)
	for ; input.Len < n; input.Len++ {
		k := int64(input.Len % (n - repeated))
		input.Cols[0].AppendInt(k << 20)
		input.Cols[1].AppendInt(k % 2)
	}
	for workers := 1; workers <= 2; workers++ {
		run := optest.NewRun(t, uint64(workers), 4<<30)
		run.Workers = workers
		byWide, _ := aggregate.New(run.Space, schema, []int{0}, []aggregate.Spec{{Func: aggregate.Count, Col: -1}, {Func: aggregate.Quantile, Col: 1}})
		run.Feed(input, byWide.Writer)
		groups := 0
		for _, b := range run.Batches(byWide.Finish(workers)) {
			for i, wide := range b.Cols[0].Ints {
				if k := wide >> 20; (b.Cols[1].Ints[i] == 2) != (k < repeated) || b.Cols[2].Floats[i] != float64(k%2) {
					t.Fatalf("wrong row %v", b.Row(i))
				}
			}
			groups += b.Len
		}
		byParity, _ := aggregate.New(run.Space, schema, []int{1}, []aggregate.Spec{{Func: aggregate.CountDistinct}})
		run.Feed(input, byParity.Writer)
		optest.Equal(t, run.Drain(byParity.Finish(workers)), [][]any{{0, groups / 2}, {1, groups / 2}})
		if groups != n-repeated || run.Budget.Spilled() > 0 {
			t.Errorf("got %d groups, and spilled %d bytes", groups, run.Budget.Spilled())
		}
	}
}
