package build

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/syntax"
	"github.com/sluice/sluice/engine/internal/window"
)

// Groups gathers the keys and aggregates of one [plan.Aggregate], while the expressions on its results are bound.
type Groups struct {
	rows   *Rows
	keys   []plan.Def // whose expressions are those that the user wrote
	calls  []plan.Call
	order  []plan.Order // within each group, for the calls that have none of their own
	perRow map[expr.ID]bool

	// ArgumentNames, if not nil, finds the names within an aggregate, in place of the scope around it.
	ArgumentNames func(parts []string) (Term, int, error)
}

// GroupBy starts to aggregate the rows.
func (r *Rows) GroupBy(keys []Term, order []plan.Order) *Groups {
	g := &Groups{rows: r, order: order, perRow: map[expr.ID]bool{}}
	for _, t := range keys {
		t.Field.Blank = t.Field.Blank && t.Expr.Kind == expr.ColumnRef
		g.keys = append(g.keys, plan.Def{Column: newColumn(t.Field), Expr: t.Expr})
	}
	return g
}

// Keys returns the columns that the groups' keys will have.
func (g *Groups) Keys() []expr.Column { return plan.ColumnsOf(g.keys) }

// Scope returns s for expressions on each group. Each must go through [Groups.Result].
func (g *Groups) Scope(s *Scope) *Scope {
	grouped := *s
	grouped.groups = g
	return &grouped
}

// Add returns the result of an aggregate, whose parts are any expressions on each row.
func (g *Groups) Add(c plan.Call) (*expr.Expr, error) {
	if c.Order == nil && aggregate.Lookup(c.Func).ByOrder {
		c.Order = g.order
	}
	c, err := typed(c, g.rows, func(l *plan.Layout, c plan.Call) (*column.Type, error) {
		return aggregate.ResultType(l.AddAggregate(c), l.Schema)
	})
	if err != nil {
		return nil, err
	}
	const recent = 64
	for _, earlier := range g.calls[max(len(g.calls)-recent, 0):] {
		if sameCall(earlier, c) {
			return expr.Ref(earlier.Column), nil
		}
	}
	g.calls = append(g.calls, c)
	return expr.Ref(c.Column), nil
}

// typed makes columns of the parts of a call, and gives it the column of its results. A blank argument is taken for numbers if need be.
func typed(c plan.Call, rows *Rows, resultType func(*plan.Layout, plan.Call) (*column.Type, error)) (plan.Call, error) {
	blank := slices.IndexFunc(c.Args, func(e *expr.Expr) bool { return e.Untyped && (e.Kind == expr.ColumnRef || e.IsNullConstant()) })
	bound := c
	bound.Args, bound.Filter, bound.Order = rows.Refs(c.Args), rows.Ref(c.Filter), rows.OrderRefs(c.Order)
	bound.Edges = [2]*expr.Expr{rows.Ref(c.Edges[0]), rows.Ref(c.Edges[1])}
	t, err := resultType(new(plan.Layout), bound)
	if err != nil && blank >= 0 {
		c.Args = slices.Clone(c.Args)
		c.Args[blank] = expr.Null(column.Float64Type)
		return typed(c, rows, resultType)
	}
	fn, windowFn := aggregate.Lookup(c.Func), window.Lookup(c.Func)
	neverMissing := fn != nil && fn.NeverMissing || windowFn != nil && windowFn.NeverMissing
	if fn != nil && fn.Compares && c.Func != "mode" && len(c.Args) > 0 {
		err = cmp.Or(expr.CheckOrder(c.Args[len(c.Args)-1]), err)
	}
	bound.Column = newColumn(column.Field{Name: c.Text, Type: t, Nullable: !neverMissing})
	if err == nil && len(c.Args) > 0 && t == c.Args[0].Type {
		bound.Column.Doubt = c.Args[0].Doubt
		bound.Column.Blank = blank == 0 && c.Args[0].IsNullConstant() && fn != nil // as in min(null)
	}
	return bound, err
}

func sameCall(a, b plan.Call) bool {
	sameOrder := func(x, y plan.Order) bool {
		return x.Desc == y.Desc && x.NullsFirst == y.NullsFirst && x.Expr.Equal(y.Expr)
	}
	return a.Func == b.Func && a.Distinct == b.Distinct && a.IgnoreNulls == b.IgnoreNulls && a.Filter.Equal(b.Filter) &&
		slices.EqualFunc(a.Args, b.Args, (*expr.Expr).Equal) && slices.EqualFunc(a.Order, b.Order, sameOrder) &&
		reflect.DeepEqual(a.Params, b.Params)
}

// Compute adds the aggregate to the rows. Its groups come in no order.
func (g *Groups) Compute(add func(plan.Op, ...*Rows) *plan.Node) {
	add(g.operator())
}

// operator returns the aggregate, once the rows have all that it reads.
func (g *Groups) operator() plan.Aggregate {
	op := plan.Aggregate{Calls: g.calls}
	for _, k := range g.keys {
		op.Keys = append(op.Keys, plan.Def{Column: k.Column, Expr: expr.Ref(g.rows.Define(k.Column.Field, k.Expr))})
	}
	for _, c := range g.rows.Node().Columns {
		g.perRow[c.ID] = true
	}
	return op
}

// ComputeSets is Compute and Sort for each of several sets of the keys in turn. The keys that
// a set leaves out are missing. It returns the number of each group's set, from 1.
func (g *Groups) ComputeSets(sets [][]int) *expr.Expr {
	for k := range g.keys {
		g.keys[k].Column.Nullable = true
	}
	whole, in := g.operator(), g.rows.Node()
	number := newColumn(column.Field{Name: "grouping set", Type: column.Int64Type})
	union := plan.Union{Columns: slices.Concat([]expr.Column{number}, g.Keys(), plan.ResultsOf(g.calls))}
	var parts []*Rows
	for n, set := range sets {
		op := whole.Rewrite(plan.Rewriter{Column: func(c expr.Column) expr.Column { return newColumn(c.Field) }}).(plan.Aggregate)
		values, keys := []*expr.Expr{expr.Int(int64(n + 1))}, op.Keys
		op.Keys, op.InSets = nil, true
		for k, d := range keys {
			value := expr.Null(d.Column.Type)
			if slices.Contains(set, k) {
				op.Keys, value = append(op.Keys, d), expr.Ref(d.Column)
			}
			values = append(values, value)
		}
		part := g.rows.Start(in)
		part.Then(op)
		union.From, parts = append(union.From, part.Refs(append(values, plan.Refs(plan.ResultsOf(op.Calls))...))), append(parts, part)
	}
	g.rows.node = parts[0].Node()
	g.rows.Then(union, parts[1:]...)
	g.rows.Then(plan.Sort{Keys: plan.Ascending(plan.Refs(union.Columns[:1+len(g.keys)])), Total: true})
	return expr.Ref(number)
}

// Sort puts the groups in the order of their keys. The planner drops it where nothing sees that order.
func (g *Groups) Sort() {
	if len(g.keys) > 0 {
		g.rows.Then(plan.Sort{Keys: plan.Ascending(plan.Refs(g.Keys()))})
	}
}

// Result restates an expression in terms of the keys, after [Groups.Compute]. It fails if a column of each row remains.
func (g *Groups) Result(e *expr.Expr) (*expr.Expr, error) {
	if e == nil {
		return nil, nil
	}
	for _, k := range g.keys {
		if k.Expr.Kind != expr.Constant && k.Expr.Equal(e) {
			return expr.Ref(k.Column), nil
		}
	}
	if e.Kind == expr.ColumnRef && g.perRow[e.ID] {
		return nil, fmt.Errorf("column %q has a value for each row, not for each group: group by it, or aggregate it, as in any_value(%s)", e.Name, e)
	}
	if len(e.Args) == 0 {
		return e, nil
	}
	restated := *e
	restated.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		var err error
		if restated.Args[i], err = g.Result(arg); err != nil {
			return nil, err
		}
	}
	return &restated, nil
}

// aggregateCall binds a call that has no window.
func (s *Scope) aggregateCall(tree *syntax.Call) (*expr.Expr, error) {
	if s.groups == nil {
		return nil, fmt.Errorf("%s is an aggregate, which cannot stand here: use it in Agg, or give it a window, as in %[1]s(...) over ()", FunctionName(tree))
	}
	perRow := *s
	perRow.groups, perRow.NoWindow, perRow.LookUp = nil, "an aggregate", s.groups.lookUp(s)
	c, err := perRow.call(tree)
	if err != nil {
		return nil, err
	}
	if derivedFor(c) != nil { // which may read an argument twice
		for i, arg := range c.Args {
			if arg.HasEffects() {
				c.Args[i] = s.groups.rows.Ref(arg)
			}
		}
		c.Filter = s.groups.rows.Ref(c.Filter)
	}
	return derive(c, s.groups.Add)
}

// lookUp returns what finds the names within an aggregate's arguments.
func (g *Groups) lookUp(s *Scope) func([]string) (Term, int, error) {
	if g.ArgumentNames != nil {
		return g.ArgumentNames
	}
	return s.LookUp
}

// call binds the parts of an aggregate or window function, but for its window.
func (s *Scope) call(tree *syntax.Call) (c plan.Call, err error) {
	c = plan.Call{Func: FunctionName(tree), Distinct: tree.Distinct, IgnoreNulls: tree.IgnoreNulls}
	if c.Args, err = s.exprs(tree.Args); err != nil {
		return c, err
	}
	if c.Order, err = s.Orders(tree.OrderBy); err != nil {
		return c, err
	}
	if tree.Filter != nil {
		if c.Filter, err = s.Condition(tree.Filter); err != nil {
			return c, err
		}
	}
	c.Text = callText(c, tree.Star)
	if tree.Star && c.Func != "count" {
		return c, fmt.Errorf("%s takes no *: name a column", c.Func)
	}
	fn := aggregate.Lookup(c.Func)
	if fn == nil || derivedFor(c) != nil {
		return c, nil
	}
	c.Func = fn.Name
	if len(c.Args) > fn.Args {
		if c.Params, err = constants(c.Func, c.Args[fn.Args:]); err != nil {
			return c, err
		}
		c.Args = c.Args[:fn.Args]
	}
	switch {
	case len(c.Args) == 0:
	case c.Func == "string_agg":
		c.Args[0], err = expr.Cast(c.Args[0], column.StringType)
	case c.Func == "count_if":
		c.Args[0], err = expr.Condition(c.Args[0])
	case strings.HasPrefix(c.Func, "quantile_") && len(c.Order) == 1 && c.Order[0].Desc:
		c.Params = fromGreatest(c.Params)
	}
	return c, err
}

// fromGreatest returns quantiles, or lists of them, as they are in descending order. A negative one counts from the greatest value.
func fromGreatest(quantiles []any) (reversed []any) {
	for _, q := range quantiles {
		switch list, isList := q.([]any); {
		case isList:
			q = fromGreatest(list)
		case q == 0.0 || q == int64(0):
			q = 1.0
		case q == int64(1):
			q = -1.0
		default:
			if share, is := q.(float64); is {
				q = -share
			}
		}
		reversed = append(reversed, q)
	}
	return reversed
}

func callText(c plan.Call, star bool) string {
	var args []string
	for _, arg := range c.Args {
		args = append(args, arg.String())
	}
	text := strings.Join(args, ", ")
	switch {
	case star:
		text = "*"
	case c.Distinct:
		text = "distinct " + text
	}
	return c.Func + "(" + text + ")"
}

// constants returns the values of the arguments that must be the same for every row.
func constants(function string, args []*expr.Expr) (values []any, _ error) {
	for _, arg := range args {
		folded := expr.Simplify(arg)
		if folded.Kind != expr.Constant {
			return nil, fmt.Errorf("%s needs a constant where it has %s", function, arg)
		}
		values = append(values, plainValue(folded.Value, 0))
	}
	return values, nil
}

// plainValue returns a value in a form that can be sent to a cluster without a session.
func plainValue(v *column.Vector, i int) any {
	switch {
	case v.IsNull(i):
		return nil
	case v.Type.IsDecimal():
		return v.Decimal(i).Float64()
	case v.Type.Kind == column.List:
		elements := v.Elems(i)
		values := make([]any, elements.Len)
		for k := range values {
			values[k] = plainValue(elements, k)
		}
		return values
	}
	return v.Value(i)
}
