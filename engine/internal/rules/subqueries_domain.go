package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
)

// This file unnests any subquery, after Neumann and Kemper, "Unnesting Arbitrary Queries". The domain is
// the different values that the left side has in the columns that the subquery refers to. It is joined to the
// subquery's rows below the lowest reference, every operator above then works for each of its values
// apart, and the left side is joined to the result by those values.

// A domain gives those values, as often as it is asked.
type domain struct {
	subquery
	columns []expr.Column // of the left side
	share   *plan.Node
	values  []*expr.Expr // in the share
}

// joinDomain unnests the right side of n.
func (s subquery) joinDomain(n *plan.Node, op plan.Join) {
	var referred plan.Set
	for _, inner := range plan.Walk(n.Inputs[1]) {
		referred.AddAll(plan.Uses(inner.Expressions()...).Among(s.outer))
	}
	left := s.plan.ShareRows(s.withIdentity(n.Inputs[0], &referred))
	d := domain{subquery: s}
	var distinct plan.Aggregate
	var reuse plan.Reuse
	for _, def := range left.Op.(plan.Reuse).Defs {
		if referred.Has(def.Column.ID) {
			again := s.plan.Define(def.Expr)
			d.columns, reuse.Defs = append(d.columns, def.Column), append(reuse.Defs, again)
			distinct.Keys = append(distinct.Keys, s.plan.Define(expr.Ref(again.Column)))
		}
	}
	d.values = plan.Refs(plan.ColumnsOf(distinct.Keys))
	sorted := plan.Above(plan.Above(plan.Above(left.Inputs[0], reuse), distinct), plan.Sort{Keys: plan.Ascending(d.values)})
	d.share = plan.Above(sorted, plan.Share{})
	right, values := d.push(n.Inputs[1])
	op.Conditions = append(sameValues(plan.Refs(d.columns), values), op.Conditions...)
	n.Op, n.Inputs = op, []*plan.Node{left, right}
}

// withIdentity numbers the left rows, and adds that number to the columns referred to, if values of those
// that are equal could give the subquery different rows. Instants in two zones have different hours.
func (s subquery) withIdentity(left *plan.Node, referred *plan.Set) *plan.Node {
	differs := func(c expr.Column) bool { return referred.Has(c.ID) && !key.Identical(c.Type) }
	if !s.isRandom() && !slices.ContainsFunc(plan.Walk(left), func(n *plan.Node) bool { return slices.ContainsFunc(n.Defines(), differs) }) {
		return left
	}
	number := s.plan.NewColumn(column.Field{Name: "row", Type: column.Int64Type})
	referred.Add(number.ID)
	return plan.Above(left, plan.Number{Column: number, Gaps: true})
}

func sameValues(a, b []*expr.Expr) (conditions []*expr.Expr) {
	for i := range a {
		conditions = append(conditions, expr.SameValue(a[i], b[i]))
	}
	return conditions
}

// rows returns the domain, in columns of its own.
func (d domain) rows() (*plan.Node, []*expr.Expr) {
	defs := d.define(d.values)
	return plan.Above(d.share, plan.Reuse{Defs: defs}), plan.Refs(plan.ColumnsOf(defs))
}

func (d domain) define(es []*expr.Expr) (defs []plan.Def) {
	for _, e := range es {
		defs = append(defs, d.plan.Define(e))
	}
	return defs
}

// redirect has the references of some nodes to the left side mean the domain's values.
func (d domain) redirect(values []*expr.Expr, nodes ...*plan.Node) {
	to := map[expr.ID]expr.ID{}
	for i, c := range d.columns {
		to[c.ID] = values[i].ID
	}
	for _, n := range nodes {
		n.Rewrite(plan.Renaming(to))
	}
}

func joined(kind plan.JoinKind, left, right *plan.Node, conditions []*expr.Expr) *plan.Node {
	return &plan.Node{Op: plan.Join{Kind: kind, Conditions: conditions}, Inputs: []*plan.Node{left, right}}
}

// push returns the rows of n for each value of the domain, and the columns that have that value.
func (d domain) push(n *plan.Node) (*plan.Node, []*expr.Expr) {
	if !d.correlated[n] {
		rows, values := d.rows()
		return joined(plan.Inner, n, rows, nil), values
	}
	switch op := n.Op.(type) {
	case plan.Join:
		return d.pushIntoJoin(n, op)
	case plan.Union:
		return d.pushIntoUnion(n, op)
	}
	in, values := d.push(n.Inputs[0])
	n.Inputs[0] = in
	d.redirect(values, n)
	switch op := n.Op.(type) {
	case plan.Aggregate:
		return d.groupByValues(n, op, values)
	case plan.Distinct:
		op.Keys = slices.Concat(values, op.Keys)
		n.Op = op
	case plan.Window:
		op.Keys = slices.Concat(values, op.Keys)
		n.Op = op
	case plan.Limit:
		number := plan.RowNumber(d.plan.NewColumn(column.Field{}))
		within, _ := expr.Call("between", expr.Ref(number.Column), expr.Int(op.Offset+1), expr.Int(op.End())) // all are integers
		return plan.Above(plan.Above(in, plan.Window{Keys: values, Calls: []plan.Call{number}}), plan.Filter{Condition: within}), values
	}
	return n, values
}

func (d domain) groupByValues(n *plan.Node, op plan.Aggregate, values []*expr.Expr) (*plan.Node, []*expr.Expr) {
	ofAll, keys := len(op.Keys) == 0, d.define(values)
	op.Keys = slices.Concat(keys, op.Keys)
	n.Op, values = op, plan.Refs(plan.ColumnsOf(keys))
	if !ofAll {
		return n, values
	}
	// It gives a row for no input, so it must for a value that has none.
	rows, every := d.rows()
	return withZeroCounts(d.plan, joined(plan.LeftOuter, rows, n, sameValues(every, values)), n), every
}

func (d domain) pushIntoUnion(n *plan.Node, op plan.Union) (*plan.Node, []*expr.Expr) {
	columns := plan.ColumnsOf(d.define(d.values))
	op.Columns, op.From = slices.Concat(op.Columns, columns), slices.Clone(op.From)
	for i, in := range n.Inputs {
		var values []*expr.Expr
		n.Inputs[i], values = d.push(in)
		op.From[i] = slices.Concat(op.From[i], values)
	}
	n.Op = op
	return n, plan.Refs(columns)
}

func (d domain) pushIntoJoin(n *plan.Node, op plan.Join) (*plan.Node, []*expr.Expr) {
	left, right := n.Inputs[0], n.Inputs[1]
	var values, rightValues []*expr.Expr
	if op.Kind == plan.Inner && op.AsOf == nil && !op.Dependent && !d.correlated[left] && d.correlated[right] {
		n.Inputs[1], values = d.push(right)
		d.redirect(values, n)
		return n, values
	}
	n.Inputs[0], values = d.push(left)
	d.redirect(values, n)
	switch {
	case op.Dependent: // its own turn comes later
		d.redirect(values, plan.Walk(right)...)
		return n, values
	case !d.correlated[right] && !op.MayLack(0):
		return n, values
	}
	n.Inputs[1], rightValues = d.push(right)
	op = n.Op.(plan.Join)
	op.Conditions = append(sameValues(values, rightValues), op.Conditions...)
	n.Op = op
	if !op.MayLack(0) {
		return n, values
	}
	var either []*expr.Expr
	for i := range values {
		e, _ := expr.Call("coalesce", values[i], rightValues[i]) // they have one type
		either = append(either, expr.Convert(e, values[i].Type))
	}
	defs := d.define(either)
	return plan.Above(n, plan.Project{Defs: defs}), plan.Refs(plan.ColumnsOf(defs))
}
