package plan

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/window"
)

// A Call is one aggregate or window function, and the column of its results.
type Call struct {
	Column   expr.Column
	Text     string // as the user wrote it
	Func     string
	Args     []*expr.Expr
	Params   []any
	Distinct bool
	Filter   *expr.Expr // may be nil
	Order    []Order

	IgnoreNulls bool // even in the functions that keep missing values

	// Of a window function:
	Frame window.Frame
	Edges [2]*expr.Expr // for a bound of a range with an offset, the order key so moved
}

func (c Call) String() string { return c.Text }

func (r Rewriter) calls(calls []Call) []Call {
	return each(calls, func(c Call) Call {
		c.Args, c.Filter, c.Order = r.exprs(c.Args), r.expr(c.Filter), r.orders(c.Order)
		c.Edges = [2]*expr.Expr{r.expr(c.Edges[0]), r.expr(c.Edges[1])}
		c.Column = r.column(c.Column)
		return c
	})
}

// RowNumber returns the call of row_number whose results have the ID of a column.
func RowNumber(result expr.Column) Call {
	result.Field = column.Field{Name: "row_number()", Type: column.Int64Type}
	return Call{Column: result, Text: result.Name, Func: "row_number"}
}

// ResultsOf returns the columns of calls.
func ResultsOf(calls []Call) []expr.Column {
	return each(calls, func(c Call) expr.Column { return c.Column })
}

// A Layout is the columns that a data operator is given, which it knows by their places.
type Layout struct {
	Refs   []*expr.Expr
	Schema column.Schema
	places map[expr.ID]int
}

// Add returns the place of a column, given by a reference to it.
func (l *Layout) Add(ref *expr.Expr) int {
	if place, known := l.places[ref.ID]; known {
		return place
	}
	if l.places == nil {
		l.places = map[expr.ID]int{}
	}
	l.places[ref.ID] = len(l.Refs)
	l.Refs = append(l.Refs, ref)
	l.Schema = append(l.Schema, column.Field{Name: ref.Name, Type: ref.Type, Nullable: true})
	return len(l.Refs) - 1
}

// AddAll is [Layout.Add] for each of refs.
func (l *Layout) AddAll(refs []*expr.Expr) []int { return each(refs, l.Add) }

// AddOrder adds the keys of a sort.
func (l *Layout) AddOrder(orders []Order) []key.Order {
	return each(orders, func(o Order) key.Order { return key.Order{Col: l.Add(o.Expr), Desc: o.Desc, NullsFirst: o.NullsFirst} })
}

// AddAggregate adds the columns that an aggregate reads.
func (l *Layout) AddAggregate(c Call) aggregate.Spec {
	spec := aggregate.Spec{Func: c.Func, Args: l.AddAll(c.Args), Params: c.Params, Distinct: c.Distinct, SkipMissing: c.IgnoreNulls, Order: l.AddOrder(c.Order), Name: c.Text}
	if c.Filter != nil {
		spec.Filter = new(l.Add(c.Filter))
	}
	return spec
}

// AddWindow adds the columns that a window function reads.
func (l *Layout) AddWindow(c Call) window.Spec {
	spec := window.Spec{Spec: l.AddAggregate(c), IgnoreNulls: c.IgnoreNulls, Frame: c.Frame}
	for i, bound := range []*window.Bound{&spec.Frame.Start, &spec.Frame.End} {
		if c.Edges[i] != nil {
			bound.Col = l.Add(c.Edges[i])
		}
	}
	return spec
}

// Aggregate gives a row for each group. Without keys it gives one row, even for no input.
type Aggregate struct {
	Keys  []Def
	Calls []Call
	// States, in the partial half, has what it gives in place of the calls' results.
	States  []expr.Column
	Partial bool
	// InSets says that it is one of the grouping sets of a query, which all read one input.
	InSets bool
}

// Label implements [Op].
func (op Aggregate) Label() (string, string) {
	detail := list(op.Calls) + after("by", ExprsOf(op.Keys))
	if op.Partial {
		return "Partial aggregate", detail
	}
	return "Aggregate", detail
}

// Input implements [Op]. Equal keys may differ, as instants do in their zones, and a group has the earliest.
func (op Aggregate) Input(int) Input {
	keys := ExprsOf(op.Keys)
	in := Input{Place: ByKeys, Keys: Ascending(keys)}
	byOrder := slices.ContainsFunc(op.Calls, func(c Call) bool { return aggregate.Lookup(c.Func).ByOrder })
	keysDiffer := slices.ContainsFunc(keys, func(k *expr.Expr) bool { return !key.Identical(k.Type) })
	if byOrder || keysDiffer {
		in.Order = Used
	}
	if op.Partial {
		in.Place, in.Keys = Anywhere, nil
	}
	return in
}

// Gives implements [Op].
func (Aggregate) Gives() Ordering { return NoOrder }

// Rewrite implements [Op].
func (op Aggregate) Rewrite(r Rewriter) Op {
	op.Keys, op.Calls, op.States = r.defs(op.Keys), r.calls(op.Calls), r.columns(op.States)
	return op
}

// Run implements [Op].
func (op Aggregate) Run(r Runner, n *Node) (Rows, error) { return r.Aggregate(n, op) }

// Prune implements [Pruner].
func (op Aggregate) Prune(needed Set) Op {
	if !op.Partial {
		op.Calls = pick(op.Calls, neededAmong(ResultsOf(op.Calls), needed))
	}
	return op
}

// Specs describes the operator to package aggregate.
func (op Aggregate) Specs() (l *Layout, keys []int, specs []aggregate.Spec) {
	l = new(Layout)
	keys = l.AddAll(ExprsOf(op.Keys))
	return l, keys, each(op.Calls, l.AddAggregate)
}

// Split implements [Splitter].
func (op Aggregate) Split(newColumn func(column.Field) expr.Column) (partial, final Op, ok bool) {
	layout, keys, specs := op.Specs()
	states, err := aggregate.PartialSchema(layout.Schema, keys, specs)
	if err != nil {
		return nil, nil, false
	}
	first := Aggregate{Partial: true, States: each(states[len(keys):], newColumn)}
	second := Merge{Schema: layout.Schema, KeyPlaces: keys, Specs: specs, States: Refs(first.States), Results: ResultsOf(op.Calls)}
	for _, k := range op.Keys {
		passed := newColumn(k.Column.Field)
		first.Keys = append(first.Keys, Def{passed, k.Expr})
		second.Keys = append(second.Keys, Def{k.Column, expr.Ref(passed)})
	}
	for _, c := range op.Calls {
		c.Column = expr.Column{}
		first.Calls = append(first.Calls, c)
	}
	return first, second, true
}

// Merge is the final half of an [Aggregate].
type Merge struct {
	Keys    []Def
	States  []*expr.Expr
	Results []expr.Column
	Partial bool // whether the Results are states again, for a further Merge

	// As the partial half has described itself to package aggregate.
	Schema    column.Schema
	KeyPlaces []int
	Specs     []aggregate.Spec
}

// Label implements [Op].
func (op Merge) Label() (string, string) {
	detail := spell(op.Specs, func(s aggregate.Spec) string { return s.Name }) + after("by", ExprsOf(op.Keys))
	if op.Partial {
		return "Partial aggregate", detail
	}
	return "Aggregate", detail
}

// Input implements [Op]. The states know the positions of their rows.
func (op Merge) Input(int) Input { return Input{Place: ByKeys, Keys: Ascending(ExprsOf(op.Keys))} }

// Gives implements [Op].
func (Merge) Gives() Ordering { return NoOrder }

// Rewrite implements [Op].
func (op Merge) Rewrite(r Rewriter) Op {
	op.Keys, op.States, op.Results = r.defs(op.Keys), r.exprs(op.States), r.columns(op.Results)
	return op
}

// Run implements [Op].
func (op Merge) Run(r Runner, n *Node) (Rows, error) { return r.Merge(n, op) }

// Window keeps every row, and adds functions of the rows that have its keys.
type Window struct {
	inInputOrder
	Keys  []*expr.Expr
	Order []Order
	Calls []Call
	// Top, if positive, says that its one call is a rank, and that a filter above it drops the rows whose rank is beyond that.
	Top int64
}

// Label implements [Op].
func (op Window) Label() (string, string) {
	return "Window", list(op.Calls) + after("by", op.Keys) + after("in order of", op.Order)
}

// Input implements [Op].
func (op Window) Input(int) Input {
	return Input{Place: ByKeys, Keys: Ascending(op.Keys), Order: Used, Passed: true}
}

// Rewrite implements [Op].
func (op Window) Rewrite(r Rewriter) Op {
	op.Keys, op.Order, op.Calls = r.exprs(op.Keys), r.orders(op.Order), r.calls(op.Calls)
	return op
}

// Run implements [Op].
func (op Window) Run(r Runner, n *Node) (Rows, error) { return r.Window(n, op) }

// Prune implements [Pruner].
func (op Window) Prune(needed Set) Op {
	op.Calls = pick(op.Calls, neededAmong(ResultsOf(op.Calls), needed))
	return op
}
