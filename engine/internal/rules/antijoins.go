package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// findAntiJoins makes an anti join of a left outer join of which only the unmatched rows are kept,
// as by "where b.id is null". That pairs no rows, and its size can be estimated.
func findAntiJoins(p *plan.Plan) {
	available := plan.Available{}
	p.Transform(func(n *plan.Node) *plan.Node {
		filter, filters := n.Op.(plan.Filter)
		if !filters || n.Configured() || n.HasEffects() {
			return n
		}
		in := n.Inputs[0]
		join, _ := in.Op.(plan.Join)
		if join.Kind != plan.LeftOuter || join.AsOf != nil || in.HasEffects() || slices.ContainsFunc(join.Conditions, (*expr.Expr).CanFail) {
			return n
		}
		right, conjuncts := available.Of(in.Inputs[1]), expr.Conjuncts(filter.Condition)
		rest := slices.DeleteFunc(slices.Clone(conjuncts), func(c *expr.Expr) bool { return saysUnmatched(c, join, right) })
		readsRight := slices.ContainsFunc(columnsIn(slices.Concat(rest, plan.Refs(n.Columns))), func(c *expr.Expr) bool { return right.Has(c.ID) })
		if len(rest) == len(conjuncts) || readsRight {
			return n
		}
		join.Kind = plan.Anti
		in.Op = join
		if len(rest) == 0 {
			return in
		}
		n.Op = plan.Filter{Condition: expr.And(rest...)}
		return n
	})
}

// saysUnmatched reports whether c asks that a column of the right side be missing, which the join rules out for a match.
func saysUnmatched(c *expr.Expr, join plan.Join, right plan.Set) bool {
	if c.Kind != expr.FuncCall || c.Name != "is null" || c.Args[0].Kind != expr.ColumnRef || !right.Has(c.Args[0].ID) {
		return false
	}
	isColumn := func(id expr.ID) bool { return id == c.Args[0].ID }
	return slices.ContainsFunc(join.Conditions, func(own *expr.Expr) bool { return own.RejectsMissing(isColumn) })
}
