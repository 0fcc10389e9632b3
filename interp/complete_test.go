package interp_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/interp"
)

func exploredSession(t *testing.T) *interp.Session {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("data", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("data/trips.csv", []byte("city,cost total,km\nOslo,1,2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("data/quakes.jsonl", []byte(`{"geometry": {"type": "Point", "at": {"lat": 1.5}}, "tags": [{"name": "a"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newSession(t, interp.Options{Native: "off"})
	mustRun(t, s, `
		import str "strings"
		// A Ride is one journey.
		type Ride struct { time.Time; City string; km float64 }
		// Long says whether it went far.
		func (r *Ride) Long() bool { return r.km > 5 }
		rides := []Ride{{}}
		trips := env.ReadCSV("data/trips.csv")
		other := env.FromElements(struct{ Key, Kind int }{})
		quakes := env.ReadJSON("data/quakes.jsonl")
		byCity, pairs, chart := trips.GroupBy("city"), trips.Join(other), plot.Bar(trips, "city", "km")
		calls := 0
		func made() *engine.DataSet { calls++; return trips }
		env.RegisterTable("journeys", trips)
		env.RegisterFunction("shout", strings.ToUpper)
		größe := 1`)
	return s
}

// unrun begins a cell that has not been run.
const unrun = `type Sale struct { Region string; Qty int64 }
func convert(r struct{ City string }) Sale { calls++; return Sale{r.City, 1} }
least := trips.Count()
var most int64
calls++
sales := trips.Map(convert).Filter(func(s Sale) bool { calls++; return s.Qty > least && s.Qty < most })
`

func TestCompletionReplacesTheRestOfTheWord(t *testing.T) {
	s := exploredSession(t)
	for code, want := range map[string]string{
		"trips.Gro‸upBy(x)":              "trips.GroupBy(x)",
		"tri‸pz.Count()":                 "trips.Count()",
		`trips.Select("cos‸t total", x)`: `trips.Select("cost total", x)`,
		`trips.Select("k‸m desc")`:       `trips.Select("km desc")`,
		`os.Open("da‸ta/trips.csv")`:     `os.Open("data/trips.csv")`,
		`os.Open("data/tr‸ips.csv")`:     `os.Open("data/trips.csv")`,
	} {
		before, after, _ := strings.Cut(code, "‸")
		got := s.Complete(before+after, len(before))
		if len(got.Matches) != 1 || (before + after)[:got.Start]+got.Matches[0]+(before + after)[got.End:] != want {
			t.Errorf("%q: got %+v, want it to become %q", code, got, want)
		}
	}
}

func TestComplete(t *testing.T) {
	s := exploredSession(t)
	for _, c := range []struct{ code, want string }{ // ‸ is the cursor, where that is not the end.
		{"trip", "trips"},
		{"grö", "größe"},
		{"x := rid‸ + 1", "rides"},
		{"strco", "strconv"},
		{"fallt", "fallthrough"},
		{"strings.HasP", "HasPrefix"},
		{"str.HasP", "HasPrefix"},
		{"slices.SortSt", "SortStableFunc"},
		{"trips.groupb", "GroupBy"},
		{"trips.\n\tFirst(1).\n\tOrd", "OrderBy"},
		{"rides[0].Lo", "Local|Location|Long"},
		{"rides[0].k", "km"},
		{"Ride{C", "City"},
		{"engine.CSVOptions{Delimiter: \";\", NoH", "NoHeader"},
		{"trips.Filter(func(r Ride) bool { return r.Ci", "City"},
		{"for _, ride := range rides {\n\tif ride.Ci", "City"},
		{"func f(distance int) { dist", "distance"},
		{"fresh := Ride{}\nfresh.Ci", "City"},
		{"n := trips.Count()\nswitch { case rides[n].Ci", "City"},
		{"nothing.A", ""},
		{"%s", "%save|%schema|%sql|%struct"},
		{"%schema tri", "trips"},
		{"%doc strings.HasP", "HasPrefix"},
		{"%doc DataSet.FlatM", "FlatMap"},
		{"%doc FillG", "FillGaps"},
		{`env.GenerateSequence(1, 9).GroupBy("Value % 2 as odd").Pivot("Value", "count(*)").OrderBy("`, "odd"},
		{`env.SQL("pivot trips on city").OrderBy("`, ""},
		{"%time trips.Cou", "Count"},
		{"%load da", "data/"},
		{"!cat data/t", "data/trips.csv"},
		{`env.ReadCSV("data/`, "data/quakes.jsonl|data/trips.csv"},
		{`os.Open("da‸")`, "data/"},
		{`trips.WriteCSV("d`, "data/"},
		{`trips.Select("km", "c`, "city|cost total"},
		{`trips.Select("cost t‸")`, "cost total"},
		{`trips.Rename("km", "kilometres").OrderBy("k`, "kilometres"},
		{`trips.GroupBy("city").Agg(agg.Mean("k`, "km"},
		{`trips.GroupBy("city").Count().OrderBy("C`, "Count"},
		{`plot.Bar(trips, "ci`, "city"},
		{`plot.Bar(trips, "city", "km").By("ci`, "city"},
		{`trips.Join(other).Where("km").EqualTo("K`, "Key|Kind"},
		{`env.ReadCSV("data/trips.csv").Select("k`, "km"},
		{"near := trips.First(3)\nnear.Select(\"k", "km"},
		{`made().Select("k`, ""},
		{"// see tri", ""},
		{`byCity.Sum("k`, "km"},
		{`pairs.Where("k`, "km"},
		{`pairs.Where("km").EqualTo("K`, "Key|Kind"},
		{`chart.By("ci`, "city"},
		{`chart.Save("d`, "data/"},
		{`chart.Title("c`, ""},
		{`quakes.Select("geometry.`, "geometry.at|geometry.type"},
		{`quakes.Select("geometry.at.l`, "geometry.at.lat"},
		{`trips.Filter("km > 1 and ci`, "city"},
		{`trips.Filter("city = 'ci`, ""},
		{`trips.Filter("km > 1 and cost`, `\"cost total\"`},
		{"trips.Filter(`km > 1 and cost", `"cost total"`},
		{`trips.Filter("km > 1 and \"cost t`, "cost total"},
		{`trips.WithColumn("day", "date_tr`, "date_trunc"},
		{`trips.GroupBy("city").Agg("sum(km) / arg_ma`, "arg_max"},
		{`trips.Filter("1 < mad`, "made"},
		{`trips.Filter("strings.HasP`, "HasPrefix"},
		{`quakes.Filter("1 < geometry.at.l`, "lat"},
		{"%sql from tri", "trips"},
		{"%sql from jour", "journeys"},
		{"%sql select ci‸ from other, journeys", "city"},
		{`trips.Filter("'A' = shou`, "shout"},
		{"%sql with totals as (select sum(km) as kilometres from trips) from tot", "totals"},
		{"%sql with a as (from trips), b as (select sum(km) as kilometres, ')' from a) select k‸ from b", "kilometres"},
		{"%sql with a as (select km as far from trips), b as (select fa‸ from a) from b", "far"},
		{"%sql select t.k‸ from (select km as kilometres from trips) t", "kilometres"},
		{"%sql select k‸ from read_csv('data/trips.csv')", "km"},
		{"%sql from 'data/t", "data/trips.csv"},
		{"%sql select ci‸ from trips", "city"},
		{"%sql select K‸ from trips t, other", "Key|Kind"},
		{"%sql\nselect *\n\nfrom 'data/trips.csv' as t join other on t.k", "km"},
		{"near := trips.Select(\"km as far\")\n%sql from near where fa", "far"},
		{"%sql from trips;\ntrips.GroupB", "GroupBy"},
		{`env.SQL("select extract(year from ci‸) from trips")`, "city"},
		{`func f(rides *engine.DataSet) { env.SQL("from rid`, "rides"},
		{`trips.Filter(func(r struct{ `, "City|CostTotal|Km"},
		{`trips.Filter(func(r struct{ City string; K`, "Km"},
		{`trips.Filter(func(r struct{ City strin`, "string|strings"},
		{`pairs.Where("km").EqualTo("Key").With(func(l struct{ Km int }, r struct{ K`, "Key|Kind"},
		{`trips.Select("nothing").OrderBy("`, ""},
		{unrun + `sales.GroupBy("Re`, "Region"},
		{unrun + `sales.GroupBy("Region").Count().OrderBy("`, "Count|Region"},
		{unrun + `for range 2 { some := sales.Select("Qty"); some.OrderBy("`, "Qty"},
		{"const folder = \"data\"\npath := filepath.Join(folder, \"trips.csv\")\nenv.ReadCSV(path).Select(\"k", "km"},
		{"trips := made()\ntrips.Select(\"k", ""},
	} {
		before, after, _ := strings.Cut(c.code, "‸")
		got := s.Complete(before+after, len(before))
		if strings.Join(got.Matches, "|") != c.want || got.End != len(before) {
			t.Errorf("%q: got %+v, want %s", c.code, got, c.want)
		} else if len(got.Matches) > 0 && !strings.HasPrefix(strings.ToLower(strings.TrimLeft(got.Matches[0], `\"`)), strings.ToLower(before[got.Start:])) {
			t.Errorf("%q: %+v replaces the wrong text", c.code, got)
		}
	}
	mustRun(t, s, `if calls != 0 { panic("completion ran the user's code") }`)
	mustFail(t, s, "Sale{}", "undefined: Sale")
}

func TestInspect(t *testing.T) {
	s := exploredSession(t)
	for _, c := range [][]string{
		{"strings.C‸ut", "func strings.Cut(s string, sep string)", "first instance of sep"},
		{"strings.Cut(a, ", "func strings.Cut("},
		{"slices.Sort", "[S ~[]E, E cmp.Ordered]", "ascending order"},
		{"trips.GroupBy", "GroupBy(keys ...any)", "groups the records"},
		{"engine.DataSet", "type engine.DataSet", "OrderBy("},
		{"engine.DataSet.Print", "Print() error"},
		{"engine.Decimal.Add", "Add returns"},
		{"engine.Date.String", "spells the date"},
		{"http.Client.Timeout", "Timeout time.Duration", "time limit"},
		{"http.Client", "// Timeout specifies"},
		{"io.Reader.Read", "Read(p []byte)"},
		{"agg", "package agg", "func Mean("},
		{"str", "package strings"},
		{"Ride", "City string", "A Ride is one journey.", "Long() bool"},
		{"rides[0].Long", "whether it went far"},
		{"rides", "var rides []Ride"},
		{"append", "append"},
		{"trips", "var trips *engine.DataSet", "cost total  int64"},
		{`trips.GroupBy("ci‸ty")`, "column city string", "GroupBy(keys ...any)", "km          int64"},
		{`trips.GroupBy("city").Agg(agg.Mean("k‸m"))`, "column km int64", "func agg.Mean("},
		{`quakes.Select("geometry.at.l‸at")`, "column geometry.at.lat float64"},
		{`trips.Filter("round(k‸m) > 1")`, "column km int64", "Filter("},
		{`trips.Filter("rou‸nd(km) > 1")`, "SQL: round("},
		{"%sql select substr(lower(city), ‸) from trips", "SQL: substr"},
		{"%sql select t.k‸m from trips t", "column t.km int64"},
		{"%sql from tri‸ps", "cost total"},
		{`trips.Select(‸)`, "Select(", "cost total"},
		{`strings.Cut("a ‸b", "c")`, "func strings.Cut("},
	} {
		before, after, _ := strings.Cut(c[0], "‸")
		got, found := s.Inspect(before+after, len(before))
		if !found || slices.ContainsFunc(c[1:], func(want string) bool { return !strings.Contains(got, want) }) {
			t.Errorf("%q: got %q, want it to hold %q", c[0], got, c[1:])
		}
	}
	if got, found := s.Inspect("nothing", 3); found {
		t.Errorf("an unknown name gave %q", got)
	}
}

func TestDocNeedsNoPackage(t *testing.T) {
	s := exploredSession(t)
	for name, want := range map[string]string{
		"DataSet.Map": ").Map(", "GroupBy": "groups the records", "ReadCSV": ").ReadCSV(", "Mean": "func agg.Mean(",
		"(*DataSet).Map": ").Map(", "%save": "as a script", "date_trunc": "SQL: date_trunc(", "LAG": "SQL: lag(", "functions": " arg_max", "Date.AddDate": "days int) engine.Date",
	} {
		stdout := capture(t, &os.Stdout)
		mustRun(t, s, "%doc "+name)
		if got := stdout(); !strings.Contains(got, want) {
			t.Errorf("%%doc %s gave %q, want it to hold %q", name, got, want)
		}
	}
}

func TestStructOfNestedColumns(t *testing.T) {
	s := exploredSession(t)
	stdout := capture(t, &os.Stdout)
	mustRun(t, s, "%struct quakes Quake")
	mustRun(t, s, `var rows []Quake; quakes.CollectInto(&rows); fmt.Println(rows[0].Geometry.At.Lat, rows[0].Tags[0].Name)`)
	mustRun(t, s, `%struct env.FromElements(struct{ Paid *engine.Decimal; On engine.Date }{}) Bill`)
	mustRun(t, s, "%struct trips.Select(\"interval 1 month as span\") Span\ntrips.Select(\"interval 1 month as span\").CollectInto(new([]Span))")
	if got := stdout(); !strings.Contains(got, "\n1.5 a\n") || !strings.Contains(got, "Paid *engine.Decimal\n\tOn   engine.Date\n") {
		t.Errorf("got:\n%s", got)
	}
}

// Completion and help see code that is cut off anywhere.
func TestUnfinishedCode(t *testing.T) {
	s := exploredSession(t)
	const code = `import "os"
type Pair[K comparable, V any] struct { Ride; k K }
func (p *Pair[K, V]) Get() (k K) { return p.k }
const ( a = iota; b )
var x, y = trips.Count()
%time z := map[string][]int{"é": {1}}
%sql select t."a b", 'c' /* d */ from trips t -- e;
where f(km) > 0;
trips.Filter("\"a\" > é(")
outer: for i := range 3 { switch v := any(i).(type) { case int: continue outer } }
trips.Filter(func(r struct{ Km int }) bool { return r.Km > 0 }).Select(` + "`km`)"
	for end := range len(code) + 1 {
		if got := s.Complete(code[:end], end); got.Start < 0 || got.Start > end || got.End != end {
			t.Errorf("completing %q gave %+v", code[:end], got)
		}
		s.Inspect(code[:end], end)
		interp.IsComplete(code[:end])
	}
}

func TestIsComplete(t *testing.T) {
	for code, want := range map[string]struct {
		state  interp.Completeness
		indent string
	}{
		"":                         {interp.Complete, ""},
		"x := 1 // note":           {interp.Complete, ""},
		"%sql from t":              {interp.Incomplete, ""},
		"%sql from t\n":            {interp.Complete, ""},
		"%sql from t; -- done":     {interp.Complete, ""},
		"%sql select ';":           {interp.Incomplete, ""},
		"%sql":                     {interp.Incomplete, ""},
		"%sql\nfrom t\n":           {interp.Complete, ""},
		"%vars":                    {interp.Complete, ""},
		"!echo (":                  {interp.Complete, ""},
		"trips.":                   {interp.Incomplete, "\t"},
		"x := 1 +":                 {interp.Incomplete, "\t"},
		"func f() {\n\tif x {":     {interp.Incomplete, "\t\t"},
		"%time for {":              {interp.Incomplete, "\t"},
		"s := `a":                  {interp.Incomplete, ""},
		"/* note":                  {interp.Incomplete, ""},
		"x := )":                   {interp.Invalid, ""},
		"f(\"unfinished":           {interp.Invalid, ""},
		"n := 7 \n%time n = n % 2": {interp.Complete, ""},
	} {
		if state, indent := interp.IsComplete(code); state != want.state || indent != want.indent {
			t.Errorf("%q: got %v and %q, want %+v", code, state, indent, want)
		}
	}
}
