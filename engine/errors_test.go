package engine_test

import (
	"errors"
	"io"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/agg"
)

type trip struct {
	City string
	Fare *float64
	Km   int
}

func TestMistakesAreCaughtWhereTheyAreMade(t *testing.T) {
	type set = *engine.DataSet
	env := local("2")
	trips := env.FromElements(trip{"Oslo", nil, 300})
	var escaped set
	trips.Iterate(1, func(d set) set { escaped = d; return d })
	for _, c := range []struct {
		made interface{ Err() error }
		want string
	}{
		{trips.Select("Fair").OrderBy("x"), `Select: no column "Fair"; did you mean "Fare"? The columns are "City", "Fare", "Km"`},
		{trips.GroupBy("Town"), `GroupBy: no column "Town"; the columns are`},
		{trips.GroupBy(3), "GroupBy: got int, want column names or one key function"},
		{trips.GroupBy("City").SortGroup("Kms desc"), `SortGroup: no column "Kms"; did you mean "Km"?`},
		{trips.OrderBy("-City"), `write "City desc"`},
		{trips.Select("Km", "km"), `two columns would be named "Km"`},
		{trips.Filter(func(trip) int { return 0 }), "Filter: got func(engine_test.trip) int, want func(T) bool"},
		{trips.Map(nil), "Map: got nil, want func(T) U"},
		{trips.Map(func(a, b int) int { return 0 }, "Km"), `one parameter for each of the columns "Km"`},
		{trips.Map(func(trip) int { return 0 }, trips), "a last slice parameter for each DataSet"},
		{trips.Map(func(int) int { return 0 }), "int cannot take the 3 columns"},
		{trips.Map(func(struct{ Cty string }) int { return 0 }), `field Cty: no column "Cty"; did you mean "City"?`},
		{trips.Map(strings.ToUpper, "Km"), `column "Km": int does not convert to string`},
		{trips.Reduce(func(a, b trip) int { return 0 }), "want func(a, b T) T"},
		{trips.Sum("City"), "City"},
		{trips.Agg(agg.Rank()), "use it in Window"},
		{trips.Agg(agg.Quantile("Km", 95)), "from 0 to 1"},
		{trips.FillNull("Fare", "free"), `column "Fare" is float64`},
		{trips.First(-1), "must not be negative"},
		{trips.Union(trips.Drop("Km")), "do not match"},
		{trips.Union(local("1").FromElements(trip{})), "different environments"},
		{trips.Join(nil), "the DataSet is nil"},
		{trips.Join(trips).Where("Cty"), `Join: left side: no column "Cty"`},
		{trips.Join(trips).Where("City").EqualTo("Km"), `the left key "City" is string and the right key "Km" is int`},
		{trips.LeftOuterJoin(trips).Where("Km").EqualTo("Km").With(func(l, r trip) int { return 0 }), "must be a pointer"},
		{trips.LeftOuterJoin(trips, engine.BroadcastHashFirst), "cannot be broadcast"},
		{trips.Iterate(0, func(d set) set { return d }), "at least 1"},
		{trips.Iterate(2, func(d set) set { return d.Drop("Km") }), "the step's result: the columns"},
		{trips.Iterate(2, func(d set) set { return d.Iterate(2, func(d set) set { return d }) }), "loops cannot nest"},
		{escaped.Cache(), "inside a loop"},
		{trips.Filter("Km in ?", trips.Select("Km")), "use SemiJoin"},
		{trips.Rejects(), "SkipInvalid"},
		{env.FromElements(), "no elements"},
		{env.FromElements(1, "two"), "element 2 is string, but the first is int"},
		{env.FromCollection(3), "want a slice"},
		{env.GenerateSequence(2, 1), "cannot count from 2 to 1"},
	} {
		wantError(t, c.made.Err(), c.want)
	}
	wantError(t, escaped.Print(), "inside a loop")
	wantError(t, trips.CollectInto([]trip{}), "a pointer to a slice")
}

func TestValuesThatDoNotFit(t *testing.T) {
	trips := local("2").FromElements(trip{"Oslo", new(2.0), 100}, trip{"Bern", nil, 300})
	// Nothing reads these fields, and they are errors all the same.
	_, err := trips.As(struct{ Fare float64 }{}).Count()
	wantError(t, err, `column "Fare" has a missing value`, "*float64", "DropNull", "FillNull")
	_, err = trips.Filter(func(struct{ Km int8 }) bool { return true }).Count()
	wantError(t, err, `column "Km": 300 does not fit int8`, "record: {Km: 300}")
}

func TestFailureOfAFunction(t *testing.T) {
	for _, parallelism := range []string{"1", "7"} {
		numbers := local(parallelism).GenerateSequence(0, 299_999)
		failing := numbers.Map(func(n int) int { return []int{n}[n/1000] })
		_, err := failing.Count()
		wantError(t, err, "Map: panic: runtime error: index out of range", "errors_test.go, line", "record: 1000")
		if strings.Contains(err.Error(), "internal/") {
			t.Errorf("the engine's stack is shown: %v", err)
		}
		// As in a for loop, the rows before a failure are good.
		wantEqual(t, len(collect[int](t, failing.First(1000))), "1000")

		_, err = numbers.FlatMap(func(int, func(int)) error { return io.ErrClosedPipe }).Name("pipe").Count()
		wantError(t, err, `FlatMap "pipe": io: read/write on closed pipe`, "record: 0")
		wantEqual(t, errors.Is(err, io.ErrClosedPipe), "true")

		_, err = numbers.Filter(func(n int) bool { runtime.Goexit(); return true }).Count()
		wantError(t, err, "runtime.Goexit")
		_, err = numbers.Filter(func(ctx engine.RuntimeContext, _ int) bool { ctx.AddLong("x", 1); ctx.AddMin("x", 1); return true }).Count()
		wantError(t, err, `accumulator "x"`)
	}
}

func TestAFailureNamesItsPlaceInTheFile(t *testing.T) {
	const rows, bad = 200_000, 150_001
	env, dir := local("3"), t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	data := env.GenerateSequence(1, rows).WithColumn("s", "if(Value in (2, ?), 'x', Value::varchar)", bad)
	succeed(t, data.WriteCSV(path("a.csv")), data.WriteJSON(path("a.jsonl")), data.WriteParquet(path("a.parquet")))
	succeed(t, data.Filter("Value > ?", bad-3).First(5).WriteXLSX(path("a.xlsx")))
	skipping := fileWith(t, "skips.csv", "Value,s\n1,1\n2,2,2\nno,3\n3,\"4\n\"\n5,x\n")
	type record struct {
		Value int64
		S     string
	}
	for want, in := range map[string]*engine.DataSet{
		"a.csv, line 150002":    env.ReadCSV(path("a.csv")),
		"a.jsonl, line 150001":  env.ReadJSON(path("a.jsonl")),
		"a.parquet, row 150001": env.ReadParquet(path("a.parquet")),
		"a.xlsx, row 4":         env.ReadXLSX(path("a.xlsx")),
		"skips.csv, line 7":     env.ReadCSV(skipping, engine.CSVOptions{SkipInvalid: true}).As(record{}),
	} {
		odd := in.Filter("Value % 2 = 1")
		_, err := odd.Agg("sum(s::bigint)").Collect()
		wantError(t, err, want)
		_, err = odd.Select("[s, '1'] as l").Unnest("l").Filter(func(s string) (bool, error) {
			_, err := strconv.Atoi(strings.TrimSpace(s))
			return true, err
		}, "l").Count()
		wantError(t, err, want)
	}
	// A join has other rows than its file.
	csv := env.ReadCSV(path("a.csv")).Filter("Value > 2")
	_, err := csv.Join(env.FromElements(int64(bad))).On("Value").Select("s::bigint").Collect()
	if err == nil || strings.Contains(err.Error(), "line 4") {
		t.Errorf("after a join, got the error %v", err)
	}
}

func TestAnOverflowNamesItsGroup(t *testing.T) {
	groups := local("2").GenerateSequence(1, 9).Select("Value // 2 as k", "Value", "if(Value // 2 = 3, 9223372036854775807, 1) as n").GroupBy("k")
	for _, ds := range []*engine.DataSet{groups.Sum("n"), groups.Window("sum(n)"), groups.Window("sum(n) over (order by Value)")} {
		_, err := ds.Collect()
		wantError(t, err, "overflows int64", "group: k: 3")
	}
}

func TestCollectOfTooMuch(t *testing.T) {
	_, err := engine.NewLocalEnvironment(engine.Configuration{"sluice.memory-limit": "1MB"}).GenerateSequence(1, 1<<40).Collect()
	wantError(t, err, "memory limit")
}
