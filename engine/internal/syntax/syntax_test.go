package syntax_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine/internal/syntax"
	"github.com/sluice/sluice/tests/need"
)

// spell shows the fields of a tree that are set, but for positions.
func spell(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		switch n := v.Interface().(type) {
		case *syntax.Name:
			return strings.Join(n.Parts, ".")
		case *syntax.Literal:
			return n.Text
		}
		return spell(v.Elem())
	case reflect.Slice:
		var parts []string
		for i := range v.Len() {
			parts = append(parts, spell(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		var parts []string
		for field, value := range v.Fields() {
			switch {
			case value.IsZero() || field.Name == "Pos" || field.Name == "Text":
			case value.Kind() == reflect.Bool:
				parts = append(parts, field.Name)
			default:
				parts = append(parts, spell(value))
			}
		}
		return v.Type().Name() + "(" + strings.Join(parts, " ") + ")"
	}
	return fmt.Sprint(v)
}

func check[T any](t *testing.T, parse func(string) (T, error), cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		tree, err := parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := spell(reflect.ValueOf(tree)); !strings.Contains(got, want) {
			t.Errorf("%s\n got: %s\nwant: %s", text, got, want)
		}
	}
}

func TestExpressions(t *testing.T) {
	check(t, syntax.ParseExpr, map[string]string{
		"a + b * -2 == c":                                          "Binary(= Binary(+ a Binary(* b -2)) c)",
		"not a or b and c and d":                                   "Logical(or [Unary(not a) Logical(and [b c d])])",
		"a not between 1 and 2 and b":                              "Logical(and [Unary(not Between(a 1 2)) b])",
		"at at time zone 'UTC' > at":                               "Binary(> Binary(at time zone at UTC) at)",
		"? + ? in ?":                                               "In(Binary(+ Parameter() Parameter(1)) Parameter(2))",
		`t."a b".order /* x /* y */ */ -- z`:                       "t.a b.order",
		"-x::decimal(15,2)[]":                                      "Unary(- Cast(x Type(Type(decimal [15 2]))))",
		"interval + date - time":                                   "Binary(- Binary(+ interval date) time)",
		"interval n day + interval '1 hour'":                       "Binary(+ Interval(n day) Interval(1 hour))",
		"j->'a'->>0 = 'x'":                                         "Binary(= Binary(->> Binary(-> j a) 0) x)",
		"a || b like c || '%'":                                     "Like(like Binary(|| a b) Binary(|| c %))",
		"left(s, 1)":                                               "Call([left] [s 1])",
		"strings.ToTitle(s)":                                       "Call([strings ToTitle] [s])",
		"((select 1) + 2)":                                         "Binary(+ Subquery(",
		"((select 1) union (select 2))":                            "Subquery(Query(SetOp(union",
		"a not in ((select 1))":                                    "Unary(not Quantified(= a Query(",
		"a > all (from t)":                                         "Quantified(> All a",
		"count(distinct a) filter (where b)":                       "Call([count] [a] Distinct b)",
		"first(a order by b desc ignore nulls)":                    "Call([first] [a] [Order(b Desc)] IgnoreNulls)",
		"mode() within group (order by a)":                         "Call([mode] [a] [Order(a)])",
		"sum(a) over (w order by b rows 2 preceding exclude ties)": "Window(w [Order(b)] Frame(rows Bound(1 2) Bound(2) ties))",
	})
	check(t, syntax.ParseItem, map[string]string{
		"a + 1 as end":                          "Item(Binary(+ a 1) end)",
		"total: a":                              "Item(a total)",
		"t.* exclude (a, b,) replace (-c as c)": "Star([t] [a b] [Item(Unary(- c) c)])",
	})
}

func TestQueries(t *testing.T) {
	check(t, syntax.ParseQuery, map[string]string{
		"from t;": "Query(Select([Item(Star())] [TableName([t])]))",
		"from 'a.csv' x(a) select a b, group by all":                     "Select([Item(a b)] [TablePath(Alias(x [a]) a.csv)] GroupByAll)",
		"select distinct on (a) a from t qualify b":                      "Select(Distinct [a] [Item(a)] [TableName([t])] b)",
		"from a union all by name from b intersect from c":               "SetOp(union All ByName Select([Item(Star())] [TableName([a])]) SetOp(intersect",
		"values (1), (2), order by all desc offset 1 limit 2":            "Query(Values([[1] [2]]) [Order(Desc)] 2 1)",
		"with c(x) as materialized (from t) from c":                      "CTE(Alias(c [x]) Query(",
		"from a asof left join b using (k), c":                           "[Join(left AsOf TableName([a]) TableName([b]) [k]) TableName([c])]",
		"from a anti join b on x natural full outer join c":              "Join(full Natural Join(anti TableName([a]) TableName([b]) x) TableName([c]))",
		"from a join b join c on x on y":                                 "Join(inner TableName([a]) Join(inner TableName([b]) TableName([c]) x) y)",
		"from ((from a) x cross join b)":                                 "Join(cross TableQuery(Alias(x)",
		"from t, unnest(l) with ordinality u(x, n)":                      "TableCall(Alias(u [x n]) Call([unnest] [l]) Ordinality)",
		"from t group by grouping sets ((a, b), (), rollup (c))":         "Grouping(grouping sets [Row([a b]) Row() Grouping(rollup [c])])",
		"from t at window w as (partition by a) fetch first 3 rows only": "[TableName(Alias(at) [t])] [NamedWindow(w Window([a]))]) 3)",
	})
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"select a\nfrom t\nwhere é && b":        "SQL has no &&: write \"and\"\n  line 3, column 9:\n  where é && b\n          ^",
		"select a > 1 || b > 2":                 `write "or"`,
		"select s = 'a' || s is null":           `write "or"`,
		"select a = 1 || b in (1)":              `write "or"`,
		"select s like 'a' || s = 'b'":          `write "or"`,
		"select 1 < a < 3":                      "cannot be chained",
		"select !a":                             `write "not"`,
		"select 'a":                             "never closed",
		`select s = ""`:                         "write empty text as ''",
		"select 1st":                            `as in "1st"`,
		"select a +":                            "expected an expression, but the text ends",
		"select order from t":                   `it is written "order"`,
		"select $1":                             "write ? for each value",
		"select 1; select 2":                    "only one query",
		"from a join b":                         `expected "on" or "using"`,
		"values (1), (1, 2)":                    "this row has 2 values",
		"with recursive r as (select 1) from r": "with recursive is not supported: use Iterate",
		"insert into t values (1)":              "insert is not supported",
		"from t using sample 5":                 "sampling is not supported",
		"from t" + strings.Repeat(" unpivot (v for n in (a))", 1e4): "nested more than",
		"from t order by a collate nocase":                          "collate is not supported",
		"select sum(a) over (rows 1 following)":                     "starts after it ends",
		"select " + strings.Repeat("(", 1e6):                        "nested more than",
		"select " + strings.Repeat("not ", 1e5):                     "nested more than",
		"select 1" + strings.Repeat("+1", 1e5):                      "nested more than",
		"select a" + strings.Repeat("[1]", 1e5):                     "nested more than",
		"from " + strings.Repeat("(from ", 1e5):                     "nested more than",
		"from a" + strings.Repeat(" join a", 1e5):                   "nested more than",
		"from " + strings.Repeat("(", 1e5) + "from":                 "nested more than",
	} {
		if _, err := syntax.ParseQuery(text); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 400 {
			t.Errorf("%.80s\n got: %v\nwant: %s", text, err, want)
		}
	}
	if item, err := syntax.ParseItem("unit price"); err == nil {
		t.Errorf("a name with a space is read as %s as %s", item.Text, item.Alias)
	}
}

func TestSuitesParse(t *testing.T) {
	var queries []string
	for _, pattern := range []string{"suites/tpch/*.sql", "data/tpcds/*.sql", "data/sqllogictest/*.test"} {
		paths, _ := filepath.Glob(filepath.Join(need.Shared(t, filepath.Dir(pattern)), filepath.Base(pattern)))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if filepath.Ext(path) == ".sql" {
				queries = append(queries, string(data))
				continue
			}
			for _, record := range strings.Split(string(data), "\nquery ")[1:] {
				_, record, _ = strings.Cut(record, "\n")
				query, _, _ := strings.Cut(record, "\n----")
				queries = append(queries, query)
			}
		}
	}
	if len(queries) < 22+99+1000 {
		t.Errorf("found only %d queries", len(queries))
	}
	for _, query := range queries {
		if _, err := syntax.ParseQuery(query); err != nil {
			t.Error(err)
		}
	}
}

// countNodes finds, by reflection, what Walk should visit of these types.
func countNodes(v reflect.Value) (n int) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return countNodes(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			n += countNodes(v.Index(i))
		}
	case reflect.Struct:
		if name := v.Type().Name(); name == "Literal" || name == "Parameter" {
			return 1
		}
		for _, field := range v.Fields() {
			n += countNodes(field)
		}
	}
	return n
}

func FuzzParse(f *testing.F) {
	f.Add(`with c(x) as (values (1, ?), (2, e'\n')) select distinct on (1) t.* exclude (a) replace (1 as b), n: case 1 when 2 then 3 else 4 end
		from c t asof join 'f' on a[1:2] between 1 and 2, unnest([1, {'a': 2}]) where x like 'a' escape '!' or 1 in (2) or exists (select 1)
		group by cube (1, (2, 3)) having sum(1 order by 2) filter (3) > any (select 1) window w as (partition by 1 order by 2 range between interval 1 day preceding and 1 following)
		qualify f(a := 1) over w union from (a join b using (c)) order by (1).a, extract(year from 1::date), trim(both 'a' from 'b') limit 1 offset 2;`)
	f.Add("select substring(a from 1 for 2) is not distinct from -1.5e3 -> 'a' at time zone 'UTC' /* c */")
	f.Add(`select * not like 'a%', max(columns('b')) as "\0", f(*columns(lambda c: c > 'a')), row(1, 2) from t: (pivot u on a in (1 as b), c using sum(1) group by d)
		positional join v unpivot include nulls (e for f in ('g', h + 1)) pivot (sum(2) for i in (3)) order by * limit 10%`)
	f.Fuzz(func(t *testing.T, text string) {
		q, err := syntax.ParseQuery(text)
		if err != nil {
			if located, ok := errors.AsType[*syntax.Error](err); !ok || !strings.HasSuffix(located.Error(), "^") {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		leaves := 0
		syntax.Walk(q, func(n syntax.Node) bool {
			if pos := n.Position(); pos.Source != text || pos.Offset >= len(text) {
				t.Errorf("a %T is at %d", n, pos.Offset)
			}
			switch n.(type) {
			case *syntax.Literal, *syntax.Parameter:
				leaves++
			}
			return true
		})
		if want := countNodes(reflect.ValueOf(q)); leaves != want {
			t.Errorf("Walk meets %d literals of %d", leaves, want)
		}
	})
}
