package rules

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// keepTopRanks spares a window the rows that a filter on its ranks would drop. Only the
// first few of each group are kept as the rows go by, so the others are neither held nor sorted.
func keepTopRanks(p *plan.Plan) {
	p.MarkSeen()
	for _, n := range p.Nodes() {
		filter, filters := n.Op.(plan.Filter)
		if !filters || p.Sequential {
			continue
		}
		window := n.Inputs[0]
		op, _ := window.Op.(plan.Window)
		if len(op.Calls) != 1 || window.Configured() || n.HasEffects() {
			continue
		}
		top := highestRank(filter.Condition, op.Calls[0].Column.ID)
		switch function := op.Calls[0].Func; {
		case top <= 0:
		case function == "row_number":
			window.Inputs[0] = firstOfEachGroup(p, window, op, top)
		case (function == "rank" || function == "dense_rank") && len(op.Order) > 0: // ties may give any number of rows these
			op.Top = top
			window.Op = op
		}
	}
}

// highestRank returns the highest rank that a condition keeps, or 0 if that is not small.
func highestRank(condition *expr.Expr, number expr.ID) int64 {
	const small = 1000
	for _, c := range expr.Conjuncts(condition) {
		bounds := c.Kind == expr.FuncCall && (c.Name == "=" || c.Name == "<=" || c.Name == "<")
		if !bounds || c.Args[0].Kind != expr.ColumnRef || c.Args[0].ID != number {
			continue
		}
		if bound := c.Args[1]; bound.Kind == expr.Constant && !bound.IsNullConstant() && bound.Value.Ints[0] <= small {
			return bound.Value.Ints[0]
		}
	}
	return 0
}

func firstOfEachGroup(p *plan.Plan, window *plan.Node, op plan.Window, top int64) *plan.Node {
	first := plan.GroupFirst{Keys: op.Keys, Order: op.Order, N: top}
	if window.Seen == plan.Unseen {
		return plan.Above(window.Inputs[0], first)
	}
	position := p.NewColumn(column.Field{Name: "position", Type: column.Int64Type})
	numbered := plan.Above(window.Inputs[0], plan.Number{Column: position, Gaps: true})
	return plan.Above(plan.Above(numbered, first), plan.Sort{Keys: []plan.Order{{Expr: expr.Ref(position)}}, Total: true})
}
