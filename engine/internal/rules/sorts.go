package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/plan"
)

// dropUnseenSorts removes a sort whose order nothing sees. One that only breaks the ties of a later sort becomes its lesser keys.
func dropUnseenSorts(p *plan.Plan) {
	p.MarkSeen()
	p.Transform(func(n *plan.Node) *plan.Node {
		op, sorts := n.Op.(plan.Sort)
		switch {
		case !sorts || op.Within:
		case n.Seen == plan.Unseen:
			return n.Inputs[0]
		case !p.Sequential:
			absorbEarlierSort(n, op)
		}
		return n
	})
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
