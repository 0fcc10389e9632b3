package aggregate_test

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/optest"
)

func TestAggregatesMatchModel(t *testing.T) {
	optest.Each(t, 150, func(run *optest.Run) {
		rows, keys := optest.Rows(run.Rand, run.Size(2000)), optest.Keys(run.Rand, 0, 2)
		specs := make([]aggregate.Spec, run.Rand.IntN(12))
		for i := range specs {
			specs[i] = optest.Spec(run.Rand)
		}
		a, err := aggregate.New(run.Space, optest.Schema, keys, specs)
		run.OK(err)
		run.Feed(optest.Batch(run, optest.Schema, rows), a.Writer)
		if run.Rand.IntN(3) == 0 { // as across a shuffle
			partial := a
			a, _ = aggregate.New(run.Space, optest.Schema, keys, specs)
			ship(run, partial, a)
		}
		groups := optest.Groups(rows, keys)
		if len(keys) == 0 && len(rows) == 0 {
			groups = [][][]any{nil}
		}
		var want [][]any
		for _, group := range groups {
			var row []any
			if len(keys) > 0 {
				row = optest.Pick(group[0], keys)
			}
			for _, spec := range specs {
				row = append(row, optest.Aggregate(spec, group))
			}
			want = append(want, row)
		}
		run.Logf("%+v", specs)
		got := optest.Sorted(run.Drain(a.Finish(run.Workers)), key.Ascending(column.Range(0, len(keys))))
		optest.Near(run, got, want)
	})
}

func TestManyGroups(t *testing.T) {
	optest.Large(t)
	const groups = 300_000
	schema := column.Schema{{Name: "k", Type: column.Int64Type}}
	input := &column.Batch{Len: 2 * groups, Cols: []*column.Vector{column.Concat(column.Int64Type, column.Positions(0, groups), column.Positions(0, groups))}}
	for seed, limit := range []int64{1 << 30, 4 << 20, 128 << 10} {
		run := optest.NewRun(t, uint64(seed), limit)
		a, err := aggregate.New(run.Space, schema, []int{0}, []aggregate.Spec{{Func: "count"}, of("sum")})
		run.OK(err)
		run.Feed(input, a.Writer)
		got := column.ConcatBatches(a.Schema(), run.Batches(a.Finish(run.Workers))...)
		for i, k := range got.Cols[0].Ints {
			if got.Cols[1].Ints[i] != 2 || got.Cols[2].Ints[i] != 2*k {
				t.Fatalf("limit %d: wrong row %v", limit, got.Row(i))
			}
		}
		if got.Len != groups {
			t.Errorf("limit %d: %d groups", limit, got.Len)
		}
	}
}

// The groups outgrow the cache, and go to the shards. Those close if keys stop repeating, or if memory runs short.
func TestGroupsThatRepeatFarApart(t *testing.T) {
	optest.Large(t)
	const groups, rounds, singles = 200_000, 12, 300_000
	schema := column.Schema{{Name: "k", Type: column.Int64Type}}
	input := column.NewBatch(schema, groups*rounds+singles)
	for ; input.Len < groups*rounds+singles; input.Len++ {
		k := int64(input.Len)
		if k < groups*rounds {
			k %= groups
		}
		input.Cols[0].AppendInt(k << 20)
	}
	for seed, limit := range []int64{1 << 30, 96 << 20, 8 << 20} {
		run := optest.NewRun(t, uint64(seed), limit)
		run.Workers = 2
		a, err := aggregate.New(run.Space, schema, []int{0}, []aggregate.Spec{{Func: "count"}, of("sum")})
		run.OK(err)
		run.OK(run.Space.Feed(run.Workers, column.StreamOf(input.Split(column.BatchRows)...), a.Writer))
		got := column.ConcatBatches(a.Schema(), run.Batches(a.Finish(run.Workers))...)
		for i, k := range got.Cols[0].Ints {
			want := map[bool]int64{true: rounds, false: 1}[k>>20 < groups]
			if got.Cols[1].Ints[i] != want || got.Cols[2].Ints[i] != want*k {
				t.Fatalf("limit %d: wrong row %v", limit, got.Row(i))
			}
		}
		if got.Len != groups+singles {
			t.Errorf("limit %d: %d groups", limit, got.Len)
		}
	}
}

// Two workers have many groups each, some of which the other has too. A sum overflows in one of them alone.
func TestLargeTablesThatOverlap(t *testing.T) {
	const each, shared = 30_000, 10_000
	schema := column.Schema{{Name: "k", Type: column.Int64Type}, {Name: "x", Type: column.Int64Type}}
	run := optest.NewRun(t, 0, 1<<30)
	specs := []aggregate.Spec{{Func: "count"}, {Func: "sum", Args: []int{1}}, {Func: "first", Args: []int{1}}}
	a, err := aggregate.New(run.Space, schema, []int{0}, specs)
	run.OK(err)
	want := map[int64][]any{}
	for worker, sign := range []int64{1, -1} {
		keys := column.Positions(int64(worker*(each-shared)), each)
		values := column.FromInts(column.Int64Type, make([]int64, each))
		for i, k := range keys.Ints {
			values.Ints[i], want[k] = sign*k, []any{k, int64(2), 2 * sign * k, sign * k}
			if k >= each-shared && k < each {
				values.Ints[i], want[k] = sign*math.MaxInt64, []any{k, int64(4), int64(0), int64(math.MaxInt64)}
			}
		}
		w := a.Writer()
		for round := range 2 {
			run.OK(w.Add(&column.Batch{Len: each, Cols: []*column.Vector{keys, values}}, int64((2*worker+round)*each)))
		}
	}
	for _, row := range run.Drain(a.Finish(2)) {
		if k := row[0].(int64); !reflect.DeepEqual(row, want[k]) {
			t.Fatalf("got %v, want %v", row, want[k])
		}
		delete(want, row[0].(int64))
	}
	if len(want) > 0 {
		t.Errorf("%d groups are missing", len(want))
	}
}

func TestStatesOfManyGroups(t *testing.T) {
	optest.Large(t)
	const groups, rounds = 60_000, 4
	schema := column.Schema{{Name: "k", Type: column.Int64Type}}
	input := column.NewBatch(schema, groups*rounds)
	for ; input.Len < groups*rounds; input.Len++ {
		input.Cols[0].AppendInt(int64(input.Len%groups) << 20)
	}
	for seed, limit := range []int64{1 << 30, 1 << 20} {
		run := optest.NewRun(t, uint64(seed), limit)
		specs := []aggregate.Spec{{Func: "count"}, of("sum"), of("median")}
		partial, _ := aggregate.New(run.Space, schema, []int{0}, specs)
		final, _ := aggregate.New(run.Space, schema, []int{0}, specs)
		run.OK(run.Space.Feed(2, column.StreamOf(input.Split(column.BatchRows)...), partial.Writer))
		ship(run, partial, final)
		got := column.ConcatBatches(final.Schema(), run.Batches(final.Finish(2))...)
		for i, k := range got.Cols[0].Ints {
			if got.Cols[1].Ints[i] != rounds || got.Cols[2].Ints[i] != rounds*k || got.Cols[3].Floats[i] != float64(k) {
				t.Fatalf("limit %d: wrong row %v", limit, got.Row(i))
			}
		}
		if got.Len != groups {
			t.Errorf("limit %d: %d groups", limit, got.Len)
		}
	}
}

// Small integers take a shortcut, which batches with a larger one do not.
func TestMomentsOfIntegersAreThoseOfFloats(t *testing.T) {
	for seed := range uint64(100) {
		run := optest.NewRun(t, seed, 0)
		n, rarity := 2+run.Size(500), 1+run.Rand.IntN(500)
		var ints, floats []*column.Vector
		for c := range 2 {
			ints, floats = append(ints, column.New(column.Int64Type, n)), append(floats, column.New(column.Float64Type, n))
			for range n {
				limit := int64(1) << 26
				if run.Rand.IntN(rarity) == 0 {
					limit <<= 1 + run.Rand.IntN(26)
				}
				x := run.Rand.Int64N(2*limit) - limit
				ints[c].AppendInt(x)
				floats[c].AppendFloat(float64(x))
			}
		}
		for _, spec := range []aggregate.Spec{of("var_samp"), {Func: "corr", Args: []int{0, 1}}, {Func: "covar_pop", Args: []int{1, 1}}} {
			got, err := through(run, spec, ints...)
			run.OK(err)
			if want, _ := through(run, spec, floats...); got != want {
				t.Fatalf("seed %d: %s is %v, want %v", seed, spec.Func, got, want)
			}
		}
	}
}

func of(function string, params ...any) aggregate.Spec {
	return aggregate.Spec{Func: function, Args: []int{0}, Params: params}
}

func number(text string) decimal.Decimal {
	d, _ := decimal.Parse(text)
	return d
}

func TestDecimals(t *testing.T) {
	nines := strings.Repeat("9", 36) + ".99"
	for _, c := range []struct{ function, values, want string }{
		{"sum", "0.10 0.20", "0.30"},
		{"avg", "0.10 0.20", "0.15"},
		{"max", "0.10 " + nines, nines},
		{"sum", "92233720368547758.07 92233720368547758.07", "184467440737095516.14"},
		{"sum", fmt.Sprintf("%s %[1]s %[1]s -%[1]s -%[1]s", nines), nines},
		{"avg", fmt.Sprintf("%s %[1]s %[1]s %[1]s", nines), "1e+36"},
		{"sum", nines + " 0.01", "overflows"},
		{"sum", strings.Repeat(nines+" ", 4), "overflows"}, // which wraps round to a number that fits
		{"stddev", "0.50 1.50 2.50", "1"},
	} {
		for _, typ := range []*column.Type{column.DecimalOf(38, 2), column.AnyDecimalType} {
			v := column.New(typ, 0)
			for _, text := range strings.Fields(c.values) {
				v.AppendDecimal(number(text))
			}
			got, err := through(optest.NewRun(t, 1, 0), of(c.function), v)
			if fmt.Sprint(got) != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("%s of %s %s: got %v, %v; want %s", c.function, typ, c.values, got, err, c.want)
			}
		}
	}
}

// through returns an aggregate of some columns, by way of partial states.
func through(run *optest.Run, spec aggregate.Spec, cols ...*column.Vector) (result any, err error) {
	var schema column.Schema
	for _, v := range cols {
		schema = append(schema, column.Field{Name: "v", Type: v.Type})
	}
	partial, err := aggregate.New(run.Space, schema, nil, []aggregate.Spec{spec})
	if err != nil {
		return nil, err
	}
	final, _ := aggregate.New(run.Space, schema, nil, []aggregate.Spec{spec})
	run.Feed(&column.Batch{Len: cols[0].Len, Cols: cols}, partial.Writer)
	ship(run, partial, final)
	stream, err := final.Finish(1)
	run.OK(err)
	err = stream.Each(func(b *column.Batch) error { result = b.Cols[0].Value(0); return nil })
	return result, err
}

// Whatever the range of the floats and however they are divided, each result is the exact one, rounded once.
func TestFloatsAreExact(t *testing.T) {
	for seed := range uint64(200) {
		run := optest.NewRun(t, seed, 0)
		r := run.Rand
		spread, centre := []int{1, 30, 100, 1000}[r.IntN(4)], []int{0, 0, 20, -1040}[r.IntN(4)]
		values := make([]float64, 2+run.Size(300))
		sum, squares, n := new(big.Rat), new(big.Rat), big.NewRat(int64(len(values)), 1)
		for i := range values {
			values[i] = math.Ldexp(r.NormFloat64(), centre+r.IntN(2*spread)-spread)
			if i > 0 && r.IntN(3) == 0 {
				values[i] = []float64{0, 1, -values[r.IntN(i)]}[r.IntN(3)]
			}
			x := new(big.Rat).SetFloat64(values[i])
			sum.Add(sum, x)
			squares.Add(squares, x.Mul(x, x))
		}
		mean := new(big.Rat).Quo(sum, n)
		variance := new(big.Rat).Sub(squares.Quo(squares, n), new(big.Rat).Mul(mean, mean))
		for function, exact := range map[string]*big.Rat{"sum": sum, "avg": mean, "var_pop": variance} {
			got, err := through(run, of(function), column.FromFloats(values))
			want, _ := exact.Float64()
			// A quotient too small for 53 bits is rounded twice.
			if err != nil || got != want && (function == "sum" || math.Abs(got.(float64)-want) > math.SmallestNonzeroFloat64) {
				t.Fatalf("seed %d: %s is %v, %v; want %v", seed, function, got, err, want)
			}
		}
	}
}

// Stretches that lie on the grid alternate with some that outgrow it, or have bits below it.
func TestFloatSumsOfFewGroups(t *testing.T) {
	const groups, stretch = 7, 6000
	for seed := range uint64(20) {
		run := optest.NewRun(t, seed, 0)
		r := run.Rand
		values, ids, want := make([]float64, 12*stretch), make([]int32, 12*stretch), make([]big.Float, groups)
		var centre, spread int
		for i := range values {
			if i%stretch == 0 {
				centre, spread = []int{0, 0, 9, 40, -950, 950}[r.IntN(2+int(seed)%5)], []int{1, 15, 22}[r.IntN(3)]
			}
			values[i], ids[i] = math.Ldexp(r.Float64()-0.4, centre+r.IntN(2*spread)-spread), r.Int32N(groups)
			sum := want[ids[i]].SetPrec(2400)
			sum.Add(sum, big.NewFloat(values[i]))
		}
		b := &column.Batch{Len: len(values), Cols: []*column.Vector{column.FromFloats(values)}}
		got, err := aggregate.OfGroups(run.Space, of("sum"), column.Schema{{Type: column.Float64Type}}, b, ids, groups)
		run.OK(err)
		for g := range want {
			if sum, _ := want[g].Float64(); got.Floats[g] != sum {
				t.Errorf("seed %d, group %d: got %v, want %v", seed, g, got.Floats[g], sum)
			}
		}
	}
}

// A stretch of ones lays the grid, and the next fills it to one of its edges.
func TestFloatSumsAtTheEdgesOfTheGrid(t *testing.T) {
	const n = column.BatchRows
	for _, edge := range []float64{-128, 128 - 0x1p-30, 128} {
		values := append(slices.Repeat([]float64{1}, n), slices.Repeat([]float64{edge}, n)...)
		b := &column.Batch{Len: len(values), Cols: []*column.Vector{column.FromFloats(values)}}
		got, err := aggregate.OfGroups(optest.NewRun(t, 0, 0).Space, of("sum"), column.Schema{{Type: column.Float64Type}}, b, make([]int32, b.Len), 1)
		if want := n * (1 + edge); err != nil || got.Floats[0] != want {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestLongFloatSumOutgrowsItsWords(t *testing.T) {
	values := append([]float64{0x1p-30}, slices.Repeat([]float64{0.1, 4.7, 10.2}, 100_000)...)
	values = append(values, -0x1p-30)
	run := optest.NewRun(t, 1, 0)
	b := &column.Batch{Len: len(values), Cols: []*column.Vector{column.FromFloats(values)}}
	got, err := aggregate.OfGroups(run.Space, of("sum"), column.Schema{{Type: column.Float64Type}}, b, make([]int32, b.Len), 1)
	if run.OK(err); got.Floats[0] != 1_500_000 {
		t.Errorf("got %v", got.Floats[0])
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
		{of("sum"), []any{most, int64(1)}, `sum overflows int64`},
		{of("sum"), []any{most, most, -most}, "int64 9223372036854775807"},
		{of("sum"), []any{uint64(most), uint64(most)}, "uint64 18446744073709551614"},
		{of("sum"), []any{uint64(math.MaxUint64), uint64(1)}, "overflows uint64"},
		{of("sum"), []any{int8(100), int8(100)}, "int64 200"},
		{of("sum"), []any{true, false, true}, "int64 2"},
		{of("sum"), []any{"a"}, `column "v" is string, but sum needs numbers`},
		{of("avg"), []any{most, most}, "float64 9.223372036854776e+18"},
		{of("avg"), []any{time.Second, 2 * time.Second}, "time.Duration 1.5s"},
		{of("stddev"), []any{1e9 + 1, 1e9 + 2, 1e9 + 3}, "float64 1"},
		{of("median"), []any{nan, 1.0, 3.0}, "float64 3"},
		{of("median"), []any{inf, 1.0}, "float64 +Inf"},
		{of("quantile_cont", 1.5), []any{1.0}, "must be from 0 to 1"},
		{of("min"), []any{float32(2), float32(-1.5)}, "float32 -1.5"},
		{aggregate.Spec{Func: "list", Args: []int{0}, SkipMissing: true}, []any{"a", nil, "b"}, "[]string [a b]"},
		{of("list"), []any{"a", nil}, "[]interface {} [a <nil>]"},
		{of("rank"), []any{1}, "no aggregate function rank"},
		{of("corr"), []any{1}, "write corr(y, x)"},
		{of("sum"), []any{inf, 1.0}, "float64 +Inf"},
		{of("sum"), []any{inf, -inf}, "float64 NaN"},
		{of("sum"), []any{math.MaxFloat64, math.MaxFloat64}, "float64 +Inf"},
		{of("avg"), []any{1e308, 1e308}, "float64 1e+308"},
		{of("avg"), []any{0.1, 0.1, 0.1}, "float64 0.1"},
		{of("stddev"), []any{-1e300, 0.0, 1e300}, "float64 1e+300"},
		{of("stddev"), []any{inf, 1.0}, "float64 NaN"},
		{of("product"), []any{0x1p-900, 0x1p-900, 0x1p900, 0x1p901}, "float64 2"},
	} {
		run := optest.NewRun(t, 0, 0)
		v, err := column.FromValues(column.TypeOf(reflect.TypeOf(c.values[0])), c.values...)
		run.OK(err)
		result, err := through(run, c.spec, v)
		got := fmt.Sprintf("%T %[1]v", result)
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
		byWide, _ := aggregate.New(run.Space, schema, []int{0}, []aggregate.Spec{{Func: "count"}, {Func: "median", Args: []int{1}}})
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
		byParity, _ := aggregate.New(run.Space, schema, []int{1}, []aggregate.Spec{of("approx_count_distinct")})
		run.Feed(input, byParity.Writer)
		optest.Equal(t, optest.Sorted(run.Drain(byParity.Finish(workers)), []key.Order{{}}), [][]any{{0, groups / 2}, {1, groups / 2}})
		if groups != n-repeated || run.Budget.Spilled() > 0 {
			t.Errorf("got %d groups, and spilled %d bytes", groups, run.Budget.Spilled())
		}
	}
}

// ship gives one aggregator the states of another.
func ship(run *optest.Run, from, to *aggregate.Aggregator) {
	states, err := from.Export(1)
	run.OK(err)
	w := to.PartialWriter()
	run.OK(states.Each(func(b *column.Batch) error { return w.Add(b, 0) }))
}
