package resolve_test

import (
	"math/big"
	"math/rand/v2"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/source"
)

func constantCases(t *testing.T) (expressions, values []string) {
	data, err := os.ReadFile("testdata/constants.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if text, value, found := strings.Cut(strings.TrimRight(line, "\r\n"), " → "); found {
			expressions, values = append(expressions, text), append(values, value)
		}
	}
	return expressions, values
}

func TestConstants(t *testing.T) {
	tab := &table{batch: column.Batch{Len: 1}}
	expressions, values := constantCases(t)
	for k, text := range expressions {
		got := tab.run(text)
		failed := strings.HasPrefix(got, "failed") || strings.HasPrefix(got, "refused")
		if got != values[k] && (!failed || values[k] != "failed") {
			t.Errorf("%s is %s, want %s", text, got, values[k])
		}
	}
}

// refusedInTry matches the calls that DuckDB refuses within try.
var refusedInTry = regexp.MustCompile(`\b(random|uuid|error|any)\(`)

func TestConstantsAreDuckDBs(t *testing.T) {
	expressions, values := constantCases(t)
	for k, answer := range duckDB(t, "create table data as select 1 as id", expressions) {
		if refusedInTry.MatchString(expressions[k]) {
			continue
		}
		if len(answer) == 0 { // refused
			answer = []string{"failed"}
		}
		if answer[0] != values[k] {
			t.Errorf("in DuckDB, %s is %s, not %s", expressions[k], answer[0], values[k])
		}
	}
}

func TestEveryFunctionHasACase(t *testing.T) {
	expressions, _ := constantCases(t)
	all := strings.Join(expressions, " ") + " strpos( bin( in_zone( typeof(" // by other names, or in TestColumns
	for _, f := range expr.Functions() {
		if !regexp.MustCompile(`\b` + f.Name + `\(`).MatchString(all) {
			t.Errorf("%s is not in testdata/constants.txt", f.Name)
		}
	}
}

type (
	celsius float64
	level   string
	point   struct {
		X    int8
		Tags [2]string
	}
)

func typeFor[T any]() *column.Type { return column.TypeOf(reflect.TypeFor[T]()) }

// sample has three rows of the types that DuckDB has no match for.
func sample(t testing.TB) *table {
	tab := &table{}
	oslo, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	amount := func(s string) decimal.Decimal {
		d, _ := decimal.Parse(s)
		return d
	}
	tab.addSQL(t, "a", "bigint", "4", "0", "9223372036854775807")
	tab.addSQL(t, "b", "bigint", "2", "null", "1")
	tab.addSQL(t, "s", "varchar", "'10'", "'x'", "null")
	tab.addSQL(t, "price", "decimal(15,2)", "1.50", "null", "20")
	tab.addSQL(t, "day", "date", "'2024-03-31'", "'2024-10-27'", "null")
	tab.addValues(t, "at", column.TimeType, time.Date(2024, 3, 30, 12, 0, 0, 0, oslo), time.Date(2024, 10, 27, 0, 30, 0, 0, time.UTC).In(oslo), time.Date(2024, 1, 1, 23, 0, 0, 0, time.FixedZone("", -5*3600)))
	tab.addValues(t, "took", column.DurationType, 90*time.Second, 25*time.Hour, nil)
	tab.addValues(t, "small", typeFor[int8](), 127, -128, nil)
	tab.addValues(t, "temp", typeFor[celsius](), 1.5, -3.0, nil)
	tab.addValues(t, "level", typeFor[level](), "warn", "info", nil)
	tab.addValues(t, "amount", column.AnyDecimalType, amount("1.10"), amount("2"), nil)
	tab.addValues(t, "point", typeFor[point](), point{1, [2]string{"a", "b"}}, point{X: 2}, nil)
	tab.addValues(t, "mixed", column.AnyType, int64(1), "2", map[string]any{"k": []any{1.5}})
	tab.addValues(t, "counts", typeFor[map[string]int](), map[string]int{"k": 1}, map[string]int{}, nil)
	tab.addValues(t, "ip", typeFor[netip.Addr](), netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("::1"), nil)
	tab.addValues(t, "big", typeFor[*big.Int](), big.NewInt(1), big.NewInt(2), nil)
	tab.add(column.Field{Name: "empty", Blank: true}, column.Nulls(column.StringType, 3))
	tab.add(column.Field{Name: "unclear", Doubt: "1,234 is ambiguous: set DecimalPoint"}, tab.batch.Cols[2])
	return tab
}

// A pair is an input and what is wanted of it. In that, … stands for any text.
type pair [2]string

func checkPairs(t *testing.T, f func(string) string, pairs []pair) {
	t.Helper()
	for _, p := range pairs {
		want := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(p[1]), "…", ".*") + "$")
		if got := f(p[0]); !want.MatchString(got) {
			t.Errorf("%.200s\n got: %s\nwant: %s", p[0], got, p[1])
		}
	}
}

func TestColumns(t *testing.T) {
	checkPairs(t, sample(t).run, []pair{
		{"small * small", "16129; 16384; NULL"},
		{"small < 1000 and small = 127.0", "true; false; NULL"},
		{"temp + 1 > 0 and level = 'warn'", "true; false; NULL"},
		{"upper(level) || s", "WARN10; INFOx; NULL"},
		{"amount * 2 + price", "3.70; NULL; NULL"},
		{"amount in (1.1, 3) or round(amount / 4, 1) = 0.5", "true; true; NULL"},
		{"typeof(price * price)", "decimal(30,4); …"},
		{"point.x + len(point.tags[2:])", "2; 3; NULL"},
		{"to_json(point)", `{"X":1,"Tags":["a","b"]}; …; NULL`},
		{"try(mixed + 1)", "2.0; 3.0; NULL"},
		{"mixed.k[1]", "NULL; NULL; 1.5"},
		{"try(mixed = 2)", "false; true; NULL"},
		{"counts.k + counts['k']", "2; NULL; NULL"},
		{"ip = '10.0.0.1' or ip like '::%'", "true; true; NULL"},
		{"empty > 5 or year(empty) = 1 or empty like 'a' or empty", "NULL; NULL; NULL"},
		{"coalesce(empty, b) + 1", "3; NULL; 2"},
		{"try(s = 10)", "true; NULL; NULL"},
		{"took > interval 1 minute and took < '2h'", "true; false; NULL"},
		{"coalesce(took * 2, interval 0 second)", "00:03:00; 2 days 02:00:00; 00:00:00"},
		{"took / interval 1 minute", "1.5; 1500.0; NULL"},
		{"bin(price, 0, 0.5) + bin(took, 0, 60)", "4; NULL; NULL"},
		{"generate_series(0, 1, 0.5)", "[0.0, 0.5, 1.0]; …"},
		{"range(date '2024-01-31', '2024-04-30', interval 1 month)[3]", "2024-03-31 00:00:00; …"},
		{"day < '2024-03-31 00:00:01'", "true; false; NULL"},
		{"99999999999999999999999999999999999999 > price", "true; NULL; true"},
		{"99999999999999999999999999999999999999 + b", "failed: …overflow: the result does not fit decimal(38,0)"},
		{"mixed.k[1] = 2", "NULL; NULL; false"},
		{"level.upper()", "WARN; INFO; NULL"},
		{"a and not price - 20", "false; false; true"},
		{"[x || s for x in point.tags if x <> 'a']", "[b10]; [x, x]; NULL"},
		{"point.tags.list_transform((s, i) -> s.upper() || i)", "[A1, B2]; [1, 2]; NULL"},
		{"case when a < 5 then list_transform([1, b], lambda x: list_filter(range(3), lambda y: y >= x - a)) end", "[[0, 1, 2], [0, 1, 2]]; [[1, 2], []]; NULL"},
		{"list_sum(list_transform(range(10000), lambda x: x * b))", "99990000; NULL; 49995000"},

		// An instant is read in its own zone, across daylight saving.
		{"at + interval 1 day", "2024-03-31 12:00:00+02; 2024-10-28 02:30:00+01; 2024-01-02 23:00:00-05"},
		{"at + interval 24 hour", "2024-03-31 13:00:00+02; 2024-10-28 01:30:00+01; 2024-01-02 23:00:00-05"},
		{"date_trunc('hour', at + interval 1 hour)", "2024-03-30 13:00:00+01; 2024-10-27 02:00:00+01; 2024-01-02 00:00:00-05"},
		{"date_trunc('day', at + interval 5 hour)", "2024-03-30 00:00:00+01; 2024-10-27 00:00:00+02; 2024-01-02 00:00:00-05"},
		{"date_trunc('day', at, 'Asia/Tokyo')", "2024-03-30 00:00:00+09; 2024-10-27 00:00:00+09; 2024-01-02 00:00:00+09"},
		{"in_zone(timestamptz '2024-10-26 00:30+00', 'Europe/Oslo') + interval 1 day", "2024-10-27 02:30:00+02; …"},
		{"at + interval 1 day - interval 1 day", "2024-03-30 12:00:00+01; 2024-10-27 02:30:00+01; …"},
		{"strftime(at, '%Z')", "Europe/Oslo; Europe/Oslo; -0500"},
		{"at::date", "2024-03-30; 2024-10-27; 2024-01-01"},
		{"hour(in_zone(at, 'UTC')) - hour(at)", "-1; -2; -19"},
		{"date_diff('hour', at, at + interval 1 day)", "23; 25; 24"},
		{"at > '2024-03-30 11:30'", "false; true; false"},
		{"date_trunc('day', timestamptz '2024-11-03 12:00 America/Havana')", "2024-11-03 00:00:00-04; …"},
		{"date_trunc('day', timestamptz '2024-03-10 12:00 America/Havana')", "2024-03-10 01:00:00-04; …"},
	})
}

func TestFailuresNameTheEarliestRow(t *testing.T) {
	checkPairs(t, sample(t).run, []pair{
		{"a + 1", "5; 1; failed: a + 1, where a = 9223372036854775807: overflow: the result does not fit bigint"},
		{"(a + 1) * (8 // a)", "10; failed: 8 // a, where a = 0: division by zero…"},
		{"(8 // a) * (a + 1)", "10; failed: 8 // a, where a = 0: division by zero…"},
		{"s::integer", `10; failed: cast(s as integer), where s = 'x': "x" is not a number`},
		{"case when a > 0 then a + 1 else 1 // a end", "5; failed: 1 // a…"},
		{"case when a <> 0 then 8 // a end", "2; NULL; 0"},
		{"a = 0 or 8 // a > 1", "true; true; false"},
		{"8 // b", "4; NULL; 8"},
		{"coalesce(b, s::bigint)", "2; failed: cast(s as bigint)…"},
		{"[s, '1']::bigint[]", "[10, 1]; failed: …"},
		{"case when a = 0 then error('zero in ' || s) else a end", "4; failed: …: zero in x"},
		{"[8 // x + a for x in [1, a]]", "[12, 6]; failed: 8 // x, where x = 0: division by zero…"},
		{"try([8 // x for x in [1, a]])", "[8, 2]; NULL; [8, 0]"},
		{"pkg.Half(a)", "2; 0; failed: 9223372036854775807 is odd"},
		{"range(a)", "[0, 1, 2, 3]; []; failed: …more than 100000000 elements"},
	})
}

func TestGoIsCalledOnceForEachRowThatReachesIt(t *testing.T) {
	for text, want := range map[string]int{
		"pkg.Half(a)": 3, "try(pkg.Half(a))": 3, "a < 5 and pkg.Half(a) between 1 and 2": 2, "coalesce(b, pkg.Half(a))": 1,
		"[pkg.Half(x) for x in [a, 2, 4] if x < 5]":                8,
		"case pkg.Half(a - a % 2) when 1 then 1 when 2 then 2 end": 3, "a > 5 or nullif(pkg.Half(a), 0) in (b, a)": 2,
	} {
		tab := sample(t)
		if got := tab.run(text); tab.calls != want {
			t.Errorf("%s gave %s in %d calls, want %d", text, got, tab.calls, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	checkPairs(t, sample(t).run, []pair{
		{"a + prise", "refused: …\"price\"…\n  line 1, column 5:\n  a + prise\n      ^"},
		{"lowr(s)", "refused: there is no function lowr: did you mean lower?…"},
		{"lower(a)", "refused: lower does not take (int64): it is lower(s text) text…"},
		{`s = "Oslo"`, "refused: …text is written 'Oslo'…"},
		{"s + s", "refused: the operator + does not take string and string: || joins text…"},
		{"s < 5", "refused: s is string and 5 is int64, which do not go together: cast one of them…"},
		{"took > 5", "refused: …give the number a unit…"},
		{"s and b", "refused: s is string, not a condition…column 1:…"},
		{"a = 1 or 2", "refused: 2 is int64, not a condition…"},
		{"s = 2025-02-01", "refused: 2025-02-01 would subtract: a date is written in quotes, as in '2025-02-01'…column 5:…"},
		{"at > 2025/02/01", "refused: …write a date in quotes…"},
		{"strftime(at, 'yyyy-MM-dd')", "refused: the format has no % in it…"},
		{"levl.upper()", `refused: there is no function levl.upper, and …"level"…`},
		{"list_transform(a, lambda x: x)", "refused: list_transform takes a list, and a is int64…"},
		{"list_transform([a], lambda x: sum(x))", "refused: sum is computed over rows…"},
		{"list_filter([a], lambda x, i, j: true)", "refused: …not 3 parameters…"},
		{"lower(lambda x: x)", "refused: a lambda stands only after the list…"},
		{"(a > 1) || (b > 1)", `refused: …write "or"…`},
		{"s is null || s = 'a'", `refused: …write "or"…`},
		{"day > '2024-13-01'", `refused: "2024-13-01" is not a date…`},
		{"day > '01/02/03'", `refused: "01/02/03" is not a date…`},
		{"a::bigit", "refused: there is no type bigit: did you mean bigint?…"},
		{"a::date", "refused: …use to_timestamp…"},
		{"regexp_matches(s, '(')", "refused: …missing closing )…"},
		{"regexp_extract(s, 'a', 1)", "refused: the pattern has no group 1…"},
		{"date_trunc('moth', at)", `refused: "moth" is not a unit of time…`},
		{"at at time zone 'Local'", `refused: "Local" is not the name of a time zone…`},
		{"strftime(at, '2006-01-02')", "refused: the format is a layout of Go's…"},
		{"point.y", `refused: in point: …"y"…`},
		{"s.name", "refused: …if it holds JSON, write s ->> 'name'…"},
		{"lower(distinct s)", "refused: lower is a function of one row…"},
		{"a = (select 1)", "refused: a subquery cannot stand here…"},
		{"s = nil", "refused: SQL has no nil…"},
		{"big < big", "refused: values of type *big.Int have no order here…"},
		{"bin(a, 0, 0)", "refused: the origin is 0 and the width 0…"},
		{"unclear < '5'", `refused: column "unclear" is text, since 1,234 is ambiguous: set DecimalPoint…`},
		{"unclear between 1 and 2", "refused: …set DecimalPoint…"},
		{"greatest(unclear, s)", "refused: …set DecimalPoint…"},
		{"unclear = 1234", "refused: …set DecimalPoint…"},
		{"unclear * 2", "refused: …set DecimalPoint…"},
		{"unclear = '10'", "true; false; NULL"},
	})
}

func TestParameters(t *testing.T) {
	for _, c := range []struct {
		text, want string
		value      any
	}{
		{"a in ?", "true; false; false", []int{4, 5}},
		{"a not in (?)", "false; true; true", []any{4, 2.5}},
		{"b in ?", "false; false; false", []int(nil)},
		{"day in ?", "true; false; NULL", []string{"2024-03-31", "2020-01-01"}},
		{"level = ?", "true; false; NULL", level("warn")},
		{"s = ?", "false; false; NULL", "x' or true --"},
		{"price > ?", "true; NULL; true", 1.25},
		{"b = ?", "NULL; NULL; NULL", (*int)(nil)},
		{"took >= ?", "false; true; NULL", time.Hour},
		{"day + ?", "2024-03-31 01:00:00; 2024-10-27 01:00:00; NULL", time.Hour},
		{"time_bucket(?, at)", "2024-03-30 12:00:00+01; 2024-10-27 02:00:00+02; 2024-01-01 23:00:00-05", time.Hour},
		{"day < ?", "true; false; NULL", time.Date(2024, 3, 31, 0, 0, 1, 0, time.UTC)},
		{"day - interval (?) day", "2024-03-29 00:00:00; …", 2},
		{"a = ?", "refused: a func() cannot be a value…", func() {}},
	} {
		tab := sample(t)
		tab.parameters = []any{c.value}
		checkPairs(t, tab.run, []pair{{c.text, c.want}})
	}
}

func TestSimplify(t *testing.T) {
	tab := sample(t)
	checkPairs(t, func(text string) string { return expr.Simplify(tab.must(t, text)).String() }, []pair{
		{"price between 0.06 - 0.01 and 0.06 + 0.01", "price >= 0.05 and price <= 0.07"},
		{"day <= date '1998-12-01' - interval '90' day", "day <= date '1998-09-02'"},
		{"day < timestamp '1998-12-01 12:00'", "day < timestamp '1998-12-01 12:00:00'"},
		{"5 < a and true and not (b = 1 or b is null)", "a > 5 and b <> 1 and b is not null"},
		{"(a = b and s = 'x') or (price > 1 and a = b)", "a = b and (s = 'x' or price > 1.00)"},
		{"(a <> 0 and 8 // a = 1) or (b = 1 and 8 // a = 1)", "a <> 0 and 8 // a = 1 or b = 1 and 8 // a = 1"},
		{"a = 1 or a = 2 or a in (3, 4)", "a in (1, 2, 3, 4)"},
		{"case when 1 > 2 then a when b > 0 then b when true then 0 else 1 end", "case when b > 0 then b else 0 end"},
		{"coalesce(null, a, 1, b) + null", "null"},
		{"a + 1 // 0", "a + 1 // 0"},
		{"pkg.Half(a) > 1 and false and b > 1", "pkg.Half(a) > 1 and false"},
		{"random() < 2 - 1", "random() < 1.0"},
		{"a - (b - 1) * -(a + b)", "a - (b - 1) * -(a + b)"},
	})
}

func TestWhatCanFail(t *testing.T) {
	tab := sample(t)
	for want, all := range map[bool][]string{
		false: {"price < 24", "price * (1 - price) > 2.5", "small * small + 1 = a", "s like 'a%'", "year(day) - 1 = 1995", "a / b > temp * 2", "a % 7 = 0",
			"day + 5 > at", "at + interval 1 day > now()", "date_trunc('day', at) = day", "substring(s, 1, 2) in ('a', 'b')", "regexp_matches(s, 'a+')",
			"try_cast(s as date) is null", "try(a + b) > 0", "a = price", "took > interval 1 hour", "empty > 1"},
		true: {"a + 1", "a // b", "-a", "s::integer", "a::integer", "price::decimal(3,1)", "regexp_matches(s, level)", "pkg.Half(a)", "at - day", "s ->> 'a'"},
	} {
		for _, text := range all {
			if got := expr.Simplify(tab.must(t, text)).CanFail(); got != want {
				t.Errorf("%s: CanFail is %v", text, got)
			}
		}
	}
}

func TestRanges(t *testing.T) {
	tab := sample(t)
	firstRow := func(id expr.ID) source.Range {
		return rangeOf(tab.batch.Cols[slices.IndexFunc(tab.columns, func(c expr.Column) bool { return c.ID == id })].Slice(0, 1))
	}
	for want, all := range map[bool][]string{
		false: {"a > 4", "a in (1, 5)", "a is null", "a > 4.5", "a > 1e3", "a * b + 1 < 9", "year(day) = 2023", "s like '2%'", "not (a = 4 or b = 9)", "price > 2 and lower(s) = 'a'", "empty = 1", "temp < 0"},
		true:  {"a >= 4", "a in (4, 5)", "s like '1_'", "a > 4 or lower(s) = 'a'", "temp > 100", "pkg.Half(a) = 1 and a > 4"},
	} {
		for _, text := range all {
			e := tab.must(t, text)
			if expr.MayMatch(e, firstRow) != want || expr.MayMatch(expr.Lenient(expr.Checked(e)), firstRow) != want {
				t.Errorf("%s: MayMatch is not %v", text, want)
			}
		}
	}
	if failing := tab.must(t, "s::integer > 1 and a > 4"); expr.MayMatch(failing, firstRow) || !expr.MayMatch(expr.Checked(failing), firstRow) {
		t.Error("only a promised failure should keep rows from being skipped")
	}
	a := tab.must(t, "a").ID
	for text, want := range map[string]bool{
		"a > b": true, "a + 1 in (1, 2) or a is not null": true, "not (a = 1) and b = 1": true,
		"a is null": false, "a = 1 or b = 1": false, "coalesce(a, 0) = 0": false, "a is distinct from 1": false,
	} {
		if got := tab.must(t, text).RejectsMissing(func(id expr.ID) bool { return id == a }); got != want {
			t.Errorf("%s: RejectsMissing is %v", text, got)
		}
	}
}

func TestLongAndNestedExpressions(t *testing.T) {
	checkPairs(t, sample(t).run, []pair{
		{strings.Repeat("a = 1 or ", 10_000) + "a = 4", "true; false; false"},
		{"a in (" + strings.Repeat("1, ", 10_000) + "0)", "false; true; false"},
		{strings.Repeat("nullif(", 200) + "b" + strings.Repeat(", 1)", 200), "2; NULL; NULL"},
		{"b" + strings.Repeat(" + b", 900), "1802; NULL; 901"},
	})
}

// No expression may panic, whatever its types.
func FuzzExpr(f *testing.F) {
	tab := sample(f)
	f.Add("case when a > 1 then price else amount end * 2 in (1, b)")
	f.Add("date_trunc('day', at) - took < day or point.tags[1] like s")
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.Contains(text, "?") && len(text) < 200 {
			tab.tryAllWays(text)
		}
	})
}

func (tab *table) tryAllWays(text string) (accepted bool) {
	e, err := tab.resolve(text)
	if err != nil {
		return false
	}
	for _, e := range []*expr.Expr{e, expr.Simplify(e)} {
		v, err := tab.compile(e).Eval(&tab.batch)
		if !v.Type.Equal(e.Type) || err == nil && len(v.Values()) != tab.batch.Len || err != nil && !e.CanFail() {
			panic(e.String() + " breaks its promises, giving " + v.Type.String() + ": " + tab.run(text))
		}
	}
	return true
}

// Each function and operator meets each type, alone and in pairs.
func TestAnyTypesAreRefusedOrComputed(t *testing.T) {
	tab := sample(t)
	operands := []string{"null", "2", "-1.5", "'1'", "''", "true", "[]", "[b]", "interval 1 day", "time '1:02'", "s::blob", "b::ubigint", "temp::float", "at::timestamp"}
	for _, c := range tab.columns[1:] {
		operands = append(operands, c.Name)
	}
	forms := []string{"-X", "X[Y]", "X in (Y, Y)", "X in Y", "X like Y", "X is distinct from Y", "if(b > 1, X, Y)"}
	for op := range strings.FieldsSeq("+ - * / // % = < || &") {
		forms = append(forms, "X "+op+" Y")
	}
	for name := range strings.FieldsSeq("bool tinyint ubigint float decimal(5,1) text blob json date time timestamptz interval duration text[]") {
		forms = append(forms, "X::"+name, "try_cast(X as "+name+")")
	}
	for _, f := range expr.Functions() {
		forms = append(forms, f.Name+"(X)")
		if usage := strings.Join(f.Usage, ""); strings.Contains(usage, ",") || strings.Contains(usage, "...") {
			forms = append(forms, f.Name+"(X, Y)", f.Name+"(X, Y, Y)")
		}
	}
	accepted, random := 0, rand.New(rand.NewPCG(*seed, 0))
	for _, form := range forms {
		for _, x := range operands {
			for _, y := range operands {
				if strings.Contains(form, "Y") && random.IntN(*oneIn) > 0 {
					continue
				}
				text := strings.NewReplacer("X", "("+x+")", "Y", "("+y+")").Replace(form)
				func() {
					defer func() {
						if failure := recover(); failure != nil {
							t.Errorf("%s: %v", text, failure)
						}
					}()
					if tab.tryAllWays(text) {
						accepted++
					}
				}()
				if !strings.Contains(form, "Y") {
					break
				}
			}
		}
	}
	if accepted < 2000 {
		t.Errorf("only %d expressions were accepted", accepted)
	}
}
