package rules

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/query"
	"github.com/sluice/sluice/engine/internal/source"
)

var update = flag.Bool("update", false, "rewrite the plans in testdata")

// A surveyed source has statistics and takes filters, as Parquet does, but has no rows to read.
type surveyed struct {
	name   string
	schema column.Schema
	stats  source.Statistics
}

func (s *surveyed) Schema() column.Schema         { return s.schema }
func (s *surveyed) String() string                { return "Read " + s.name }
func (s *surveyed) Size() int64                   { return 0 }
func (s *surveyed) Applies([]int) bool            { return true }
func (s *surveyed) Statistics() source.Statistics { return s.stats }
func (s *surveyed) Open(context.Context, source.Request) (source.Reader, error) {
	return nil, errors.ErrUnsupported
}

// shop has tables of integers. Each column has the values from 1 to its number.
type shop map[string]*plan.Node

func (s shop) add(name string, rows int64, columns ...any) {
	src := &surveyed{name: name, stats: source.Statistics{Rows: rows}}
	for pair := range slices.Chunk(columns, 2) {
		values := int64(pair[1].(int))
		src.schema = append(src.schema, column.Field{Name: pair[0].(string), Type: column.Int64Type, Nullable: true})
		src.stats.Distinct = append(src.stats.Distinct, values)
		src.stats.Ranges = append(src.stats.Ranges, source.Range{Bounds: column.FromInts(column.Int64Type, []int64{1, values})})
	}
	s[name] = plan.NewRead(plan.Read{Source: src}, nil)
}

func newShop() shop {
	s := shop{}
	s.add("sales", 1e7, "sale", 10_000_000, "buyer", 100_000, "product", 1000, "day", 365, "qty", 50)
	s.add("buyers", 1e5, "buyer", 100_000, "town", 100, "age", 80)
	s.add("products", 1000, "product", 1000, "kind", 20)
	s.add("towns", 100, "town", 100, "region", 10)
	return s
}

func (s shop) Table(name string) (*plan.Node, error) {
	if s[name] == nil {
		return nil, fmt.Errorf("no table %s", name)
	}
	return s[name], nil
}
func (shop) Labels(int, int, func(*build.Step, query.Tables) (*plan.Node, error)) ([]string, error) {
	return nil, errors.ErrUnsupported
}
func (shop) File(query.File) (*plan.Node, error) { return nil, errors.ErrUnsupported }
func (shop) Rows(any) (*plan.Node, error)        { return nil, nil }
func (shop) FunctionNames(string) []string       { return nil }
func (shop) Function(name string) (any, error) {
	if name == "logged" {
		return func(n int64) bool { return n > 0 }, nil
	}
	return nil, nil
}

func (s shop) plan(t *testing.T, sql string) *plan.Plan {
	t.Helper()
	rows, err := query.Bind(&build.Step{Catalog: s}, s, sql, nil)
	if err != nil {
		t.Fatal(err)
	}
	p, release := Copy([]*plan.Node{plan.NewWrite(plan.Write{}, rows)})
	t.Cleanup(release)
	return p
}

func draw(p *plan.Plan) string { return p.Explain(true, func(reflect.Value) string { return "Go" }) }

// TestRules holds each rule to the file of its name: queries, each with its plan before and after the rule.
func TestRules(t *testing.T) {
	for at, rule := range All {
		if slices.IndexFunc(All, func(r Rule) bool { return r.Name == rule.Name }) < at || slices.Contains(shownElsewhere, rule.Name) {
			continue
		}
		t.Run(rule.Name, func(t *testing.T) {
			path := filepath.Join("testdata", strings.ReplaceAll(rule.Name, " ", "_")+".txt")
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var cases []string
			for block := range strings.SplitSeq(strings.TrimSpace(string(want)), "\n\n") {
				sql, _, _ := strings.Cut(block, "\n-- before\n")
				cases = append(cases, sql+"\n"+beforeAndAfter(newShop().plan(t, sql), at))
			}
			got := strings.Join(cases, "\n")
			if *update {
				err = os.WriteFile(path, []byte(got), 0o644)
			} else if got != string(want) {
				t.Errorf("%s differs; if these plans are right, run with -update:\n%s", path, got)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// The work of these rules does not show in the plan of a query.
var shownElsewhere = []string{"estimates", "effects"}

func beforeAndAfter(p *plan.Plan, at int) string {
	for _, rule := range All[:at] {
		rule.Apply(p)
	}
	before := draw(p)
	All[at].Apply(p)
	after := draw(p)
	if after == before {
		after = "the same\n"
	}
	return "-- before\n" + before + "-- after\n" + after
}

func TestEstimates(t *testing.T) {
	for sql, want := range map[string]float64{
		"from sales where day between 1 and 37":                               1e6,
		"from sales where qty in (1, 2) or day = 5":                           4.3e5,
		"from sales join buyers using (buyer) where town = 3":                 1e5,
		"from sales semi join (from products where kind = 1) using (product)": 5e5,
		"select day, qty from sales group by all":                             365 * 50,
		"from towns a, towns b":                                               1e4,
	} {
		p := newShop().plan(t, sql)
		Apply(p, false)
		if got := p.Roots[0].Rows; got < want*0.9 || got > want*1.1 {
			t.Errorf("%s: %.0f rows, want about %.0f", sql, got, want)
		}
	}
}

func TestManyTablesFormNoCrossProduct(t *testing.T) {
	for _, tables := range []int{9, 20, mostTables} {
		s := shop{}
		var from, where []string
		for i := range tables {
			s.add(fmt.Sprint("t", i), 1000, "a", 1000, "b", 1000)
			// 7 has no factor in common with the counts, so each table is listed once, and never beside its neighbor.
			from = append(from, fmt.Sprint("t", i*7%tables))
			where = append(where, fmt.Sprintf("t%d.a = t%d.b", i, i+1))
		}
		p := s.plan(t, "select count(*) from "+strings.Join(from, ", ")+" where "+strings.Join(where[:tables-1], " and "))
		Apply(p, false)
		if text := draw(p); strings.Contains(text, "Cross") || strings.Count(text, "Join on") != tables-1 {
			t.Errorf("%d tables:\n%s", tables, text)
		}
	}
}
