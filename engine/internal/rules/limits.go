package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/values"
)

// pushLimits tells sorts and sources how many of their first rows are read, and
// tells the operators in between that reading is likely to stop early.
func pushLimits(p *plan.Plan) {
	nodes := p.Nodes()
	repeatable := findRepeatable(nodes, p.Previews())
	limits := map[*plan.Node]int64{} // where positive, only so many of the node's first rows are read
	readWhole := map[*plan.Node]bool{}
	for _, n := range slices.Backward(nodes) {
		limit := limits[n]
		switch op := n.Op.(type) {
		case plan.Read:
			op.Limit = limit
			n.Op = op
		case plan.Sort:
			if !op.Within {
				op.Limit = limit
			}
			n.Op = op
		case plan.Share:
			// Rows that are kept are computed to the end, which the first few are not worth.
			op.Again = op.Again || !readWhole[n] && repeatable[n]
			n.Op = op
			if !op.Again {
				n.Likely = 0
			}
		case plan.Exchange:
			if op.Route == plan.Evenly && n.Likely > 0 && p.Previews() {
				n.Op = plan.Project{} // a look at the first rows has no use for partitions
			}
		case plan.Limit:
			limitInput(n, op, limit, limits)
		}
		for i, in := range n.Inputs {
			use := n.Input(i)
			if use.Streamed {
				in.Likely = max(in.Likely, n.Likely)
				readWhole[in] = readWhole[in] || n.Likely == 0
			}
			if use.OneToOne {
				limits[in] = limit
			}
		}
	}
}

func limitInput(n *plan.Node, op plan.Limit, own int64, limits map[*plan.Node]int64) {
	in := n.Inputs[0]
	if own > 0 && !op.Drain {
		op.N = min(op.N, own)
	}
	_, sorted := in.Op.(plan.Sort)
	if !op.Drain || sorted {
		limits[in] = max(op.End(), 1)
	}
	if !op.Drain {
		in.Likely = max(op.End(), 1)
	}
}

// findRepeatable marks the nodes that pass rows on as they come, and may be run once for each of their
// readers. A function might give other rows the second time, which only a preview can bear.
func findRepeatable(nodes []*plan.Node, previews bool) map[*plan.Node]bool {
	repeatable := map[*plan.Node]bool{}
	for _, n := range nodes {
		switch op := n.Op.(type) {
		case plan.Read:
			_, files := op.Source.(source.Guesser)
			_, filters := op.Source.(source.Filterer)
			_, numbers := op.Source.(values.Sequence)
			repeatable[n] = files || filters || numbers
		case plan.Project, plan.Filter, plan.Unnest, plan.Expand, plan.FlatMap, plan.Union, plan.Share, plan.Reuse:
			inputsRepeat := !slices.ContainsFunc(n.Inputs, func(in *plan.Node) bool { return !repeatable[in] })
			repeatable[n] = inputsRepeat && (previews || !n.HasEffects())
		}
	}
	return repeatable
}
