package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// flattenUnions makes one union of a union of unions, as a loop of Go's builds them.
// If it is followed by a Distinct, it also does without those of its inputs that would drop no other rows.
func flattenUnions(p *plan.Plan) {
	absorbed := map[*plan.Node]bool{}
	distinctBy := map[*plan.Node][]*expr.Expr{} // the keys of the Distinct that reads a node
	for _, n := range slices.Backward(p.Nodes()) {
		if op, is := n.Op.(plan.Distinct); is {
			distinctBy[n.Inputs[0]] = op.Keys
		}
		op, unites := n.Op.(plan.Union)
		if !unites || absorbed[n] {
			continue
		}
		flat, inputs := plan.Union{Columns: op.Columns}, []*plan.Node(nil)
		var add func(in *plan.Node, from []*expr.Expr)
		add = func(in *plan.Node, from []*expr.Expr) {
			if distinct, is := in.Op.(plan.Distinct); is && distinctBy[n] != nil && !in.Configured() {
				laterKeys := substituteAll(distinctBy[n], op.Columns, from)
				if plan.Uses(laterKeys...).Within(plan.Uses(distinct.Keys...)) {
					in = in.Inputs[0]
				}
			}
			inner, unites := in.Op.(plan.Union)
			if !unites || in.Configured() {
				flat.From, inputs = append(flat.From, from), append(inputs, in)
				return
			}
			absorbed[in] = true
			for i, deeper := range in.Inputs {
				add(deeper, substituteAll(from, inner.Columns, inner.From[i]))
			}
		}
		for i, in := range n.Inputs {
			add(in, op.From[i])
		}
		n.Op, n.Inputs = flat, inputs
	}
}

// substituteAll returns the expressions with each of some columns replaced by its value.
func substituteAll(es []*expr.Expr, columns []expr.Column, values []*expr.Expr) []*expr.Expr {
	valueOf := make(map[expr.ID]*expr.Expr, len(columns))
	for i, c := range columns {
		valueOf[c.ID] = values[i]
	}
	out := make([]*expr.Expr, len(es))
	for i, e := range es {
		out[i] = e.Replace(func(e *expr.Expr) *expr.Expr {
			if e.Kind == expr.ColumnRef && valueOf[e.ID] != nil {
				return valueOf[e.ID]
			}
			return e
		})
	}
	return out
}
