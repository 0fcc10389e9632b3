// Package query binds SQL queries into the nodes of a plan. It is a front end only: it uses the
// operators and the expressions of package build, and none exists for it alone.
//
// A query is bound clause by clause, in the order in which SQL runs them. A subquery becomes a join
// with the rows around it. If it refers to their columns, the join is marked as dependent, and a rule
// makes an ordinary join of it.
//
//	query.go     queries, "with" and values
//	sets.go      union, intersect and except
//	from.go      tables
//	functions.go table functions, such as unnest and range
//	readers.go   read_csv and its kin
//	pivot.go     pivot and unpivot
//	join.go      joins between them
//	names.go     what a name means
//	select.go    one "select", and its list
//	star.go      what a * stands for
//	columns.go   columns(...), which repeats an expression for several columns
//	unnest.go    unnest in the select list
//	limit.go     "limit" and "offset"
//	order.go     "order by" and "distinct"
//	group.go     "group by", and grouping sets
//	outer.go     aggregates of an outer query's columns
//	compare.go   "in", "any" and "all"
//	subquery.go  subqueries in expressions
package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
	"github.com/sluice/sluice/engine/internal/values"
)

// Tables finds what a query reads.
type Tables interface {
	// Table returns the rows that have a name.
	Table(name string) (*plan.Node, error)

	// File returns the rows of a file.
	File(File) (*plan.Node, error)

	// Labels runs a job, and returns at most so many rows of its one column of text.
	// It does that once for each place in the query, however often that is bound.
	Labels(place, most int, bind func(*build.Step, Tables) (*plan.Node, error)) ([]string, error)
}

type binder struct {
	step   *build.Step
	tables Tables
	values []any                    // for the question marks
	free   map[*plan.Node][]expr.ID // the columns that a node takes from the queries around it

	aggregates map[*syntax.Call]*expr.Expr // the result of each that has been bound
	moved      []*outerAggregate
	copied     map[syntax.Expr][]chosen // of each expression that has been searched for columns(...)
}

// Bind returns the plan of a query. The values are as [build.Capture] gives them.
func Bind(step *build.Step, tables Tables, text string, values []any) (*plan.Node, error) {
	tree, err := syntax.ParseQuery(text)
	if err != nil {
		return nil, err
	}
	if err := build.CheckParameters(tree, values); err != nil {
		return nil, err
	}
	return bindTree(step, tables, tree, values)
}

func bindTree(step *build.Step, tables Tables, tree *syntax.Query, values []any) (*plan.Node, error) {
	b := &binder{
		step: &build.Step{Catalog: step.Catalog}, tables: tables, values: values, free: map[*plan.Node][]expr.ID{},
		aggregates: map[*syntax.Call]*expr.Expr{}, copied: map[syntax.Expr][]chosen{},
	}
	rows, err := b.query(tree, nil)
	if err != nil {
		return nil, err
	}
	result, err := rows.Result()
	if err != nil {
		return nil, err
	}
	named := step.Start(result)
	named.Show(withDistinctNames(result.Columns), nil)
	return named.Finish()
}

// withDistinctNames numbers the repeats of a name, as in a, a_1.
func withDistinctNames(columns []expr.Column) []expr.Column {
	columns = slices.Clone(columns)
	written, taken := map[string]bool{}, map[string]bool{}
	for _, c := range columns {
		written[c.Name] = true
	}
	for i, c := range columns {
		for n := 1; taken[columns[i].Name] || n > 1 && written[columns[i].Name]; n++ {
			columns[i].Name = fmt.Sprintf("%s_%d", c.Name, n)
		}
		taken[columns[i].Name] = true
	}
	return columns
}

// query returns rows whose Columns are those of the query. Their names may repeat.
func (b *binder) query(q *syntax.Query, outer *level) (*build.Rows, error) {
	if q.With != nil {
		outer = &level{outer: outer, with: map[string]*plan.Node{}}
	}
	for _, cte := range q.With {
		name := strings.ToLower(cte.As)
		if outer.with[name] != nil {
			return nil, syntax.Errorf(cte, `"with" names %s twice`, cte.As)
		}
		node, err := b.result(cte.Query, outer)
		if err != nil {
			return nil, err
		}
		if node.Columns, err = renamed(node.Columns, cte.Alias); err != nil {
			return nil, syntax.Locate(cte, err)
		}
		outer.with[name], outer.written = node, append(outer.written, cte)
	}
	rows, err := b.body(q.Body, q.OrderBy, outer)
	if err != nil {
		return nil, err
	}
	return rows, b.limit(rows, q, outer)
}

// result is query, as a node of its own.
func (b *binder) result(q *syntax.Query, outer *level) (*plan.Node, error) {
	rows, err := b.query(q, outer)
	if err != nil {
		return nil, err
	}
	return rows.Result()
}

// body binds the body of a query, and sorts it.
func (b *binder) body(body syntax.Body, orderBy []*syntax.Order, outer *level) (rows *build.Rows, err error) {
	switch body := body.(type) {
	case *syntax.Select:
		return b.selection(body, orderBy, outer)
	case *syntax.SetOp:
		if rows, err = b.setOperation(body, outer); err == nil {
			orderBy = byPlaces(orderBy, body, rows.Columns)
		}
	case *syntax.Values:
		rows, err = b.valueRows(body, outer)
	case *syntax.Query:
		rows, err = b.query(body, outer)
	}
	if err != nil || orderBy == nil {
		return rows, err
	}
	everything := &syntax.Select{Pos: body.Position(), Items: []*syntax.Item{{X: &syntax.Star{Pos: body.Position()}}}}
	return b.selectFrom(&relation{rows: rows, columns: rows.Columns}, everything, orderBy, outer)
}

// oneRow returns a row that has no columns.
func (b *binder) oneRow() *build.Rows {
	rows := b.step.Start(plan.NewRead(plan.Read{Source: values.Sequence{}}, nil))
	rows.Node().Call = "One row"
	rows.Show(nil, nil)
	return rows
}

func (b *binder) valueRows(tree *syntax.Values, outer *level) (*build.Rows, error) {
	rows := b.oneRow()
	scope := b.newSite(rows, &level{outer: outer}, `"values"`).scope
	op := plan.Expand{Copies: make([][]*expr.Expr, len(tree.Rows))}
	for c := range tree.Rows[0] {
		cells := make([]*expr.Expr, len(tree.Rows))
		for i, row := range tree.Rows {
			var err error
			if cells[i], err = resolve.Expr(row[c], scope); err != nil {
				return nil, err
			}
		}
		field, cells, err := unite(fmt.Sprint("col", c), cells)
		if err != nil {
			return nil, syntax.Locate(tree.Rows[0][c], err)
		}
		op.Columns = append(op.Columns, expr.Column{ID: expr.NewID(), Field: field})
		for i, cell := range cells {
			op.Copies[i] = append(op.Copies[i], cell)
		}
	}
	rows.Then(op).Call = "Values"
	rows.Show(op.Columns, nil)
	return rows, nil
}

// unite gives values one type, and describes a column of them.
func unite(name string, es []*expr.Expr) (column.Field, []*expr.Expr, error) {
	unified, err := expr.Unify(es...)
	if err != nil {
		return column.Field{}, nil, err
	}
	f := column.Field{Name: name, Type: unified[0].Type, Blank: true}
	for _, e := range es {
		f.Nullable, f.Doubt = f.Nullable || e.Nullable, cmp.Or(f.Doubt, e.Doubt)
		f.Blank = f.Blank && hasNoType(e)
	}
	return f, unified, nil
}

// hasNoType reports whether e is the literal NULL, or a column of nothing else.
func hasNoType(e *expr.Expr) bool {
	return e.Untyped && (e.IsNullConstant() || e.Kind == expr.ColumnRef)
}
