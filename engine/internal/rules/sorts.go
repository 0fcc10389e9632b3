package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/plan"
)

// dropUnseenSorts removes a sort whose order nothing sees. One that only breaks the ties of a later sort becomes its lesser keys.
// One that a window has no use for goes after it, since the window would have to restore its order.
func dropUnseenSorts(p *plan.Plan) {
	p.MarkSeen()
	p.Transform(func(n *plan.Node) *plan.Node {
		op, sorts := n.Op.(plan.Sort)
		switch {
		case !p.Sequential && sortsInVain(n):
			sort := n.Inputs[0]
			n.Inputs[0], sort.Inputs[0] = sort.Inputs[0], n
			return sort
		case !sorts || op.Within:
		case n.Seen == plan.Unseen:
			return n.Inputs[0]
		case !p.Sequential:
			absorbEarlierSort(n, op)
		}
		return n
	})
}

// sortsInVain reports whether n is a window that could as well come before the sort that is its input.
func sortsInVain(n *plan.Node) bool {
	if !plan.IgnoresTies(n) || n.Configured() {
		return false
	}
	in := n.Inputs[0]
	op, sorts := in.Op.(plan.Sort)
	unique, known := plan.UniqueKey(in)
	return sorts && !op.Within && op.Limit == 0 && !in.Configured() && known && unique.Within(plan.Uses(plan.KeysOf(op.Keys)...))
}

func absorbEarlierSort(n *plan.Node, op plan.Sort) {
	for reader := n; ; reader = reader.Inputs[0] {
		in := reader.Inputs[0]
		switch earlier := in.Op.(type) {
		case plan.Project, plan.Filter:
			continue
		case plan.Window:
			if plan.IgnoresTies(in) {
				continue
			}
		case plan.Sort:
			if earlier.Within || earlier.Limit > 0 || in.Configured() {
				return
			}
			sorted := plan.Uses(plan.KeysOf(op.Keys)...)
			for _, k := range earlier.Keys {
				if !sorted.Has(k.Expr.ID) {
					op.Keys = append(slices.Clip(op.Keys), k)
				}
			}
			op.Total = op.Total || earlier.Total
			n.Op, reader.Inputs[0] = op, in.Inputs[0]
		}
		return
	}
}
