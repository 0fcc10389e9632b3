package exec

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/join"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
)

// A narrowing says which rows of a source, or of a solution set, the joins above it can match.
type narrowing struct {
	filters []source.Filter
	rows    []int32 // of a solution set, if listed is set
	listed  bool
}

// narrowSources offers the keys of a join's build side to the sources that its other side comes from.
func (s *scope) narrowSources(n *plan.Node, op plan.Join, table *join.Join) {
	probe := 1 - op.BuildInput()
	if op.Preserves(probe) {
		return
	}
	for k, pair := range op.Keys {
		origin, id := originOf(n.Inputs[probe], pair.Sides[probe].ID)
		read, _ := origin.Op.(plan.Read)
		if _, filters := read.Source.(source.Filterer); !filters || pair.MissingMatches {
			continue
		}
		if filter := table.KeyFilter(k, read.From[slices.Index(plan.IDs(read.Columns), id)]); filter != nil {
			s.narrowed[origin] = narrowing{filters: append(s.narrowed[origin].filters, filter)}
		}
	}
}

// originOf follows a column of n down for as long as dropping the rows with some of its values
// there does nothing but drop such rows at n. It returns where it stops, and the column's ID there.
func originOf(n *plan.Node, id expr.ID) (*plan.Node, expr.ID) {
	isKey := func(k *expr.Expr) bool { return k.ID == id }
	for !n.HasEffects() {
		below, belowID := -1, id
		switch op := n.Op.(type) {
		case plan.Project, plan.Filter, plan.Unnest, plan.Expand:
			below = 0
		case plan.Sort:
			if op.Limit == 0 && !op.Within {
				below = 0
			}
		case plan.Distinct, plan.GroupFirst, plan.Window:
			if slices.ContainsFunc(plan.KeysOf(n.Input(0).Keys), isKey) {
				below = 0
			}
		case plan.Aggregate:
			if k := slices.Index(plan.IDs(plan.ColumnsOf(op.Keys)), id); k >= 0 {
				below, belowID = 0, op.Keys[k].Expr.ID
			}
		case plan.Join:
			below = 0
			if op.AsOf == nil && slices.Contains(plan.IDs(n.Inputs[1].Columns), id) {
				below = 1
			}
			if op.MayLack(below) { // rows would lose their matches, and go on with missing values instead
				return n, id
			}
		}
		if below < 0 || !slices.Contains(plan.IDs(n.Inputs[below].Columns), belowID) {
			break
		}
		n, id = n.Inputs[below], belowID
	}
	return n, id
}

// narrowSolution serves a join with a loop's solution set on its keys. It computes the other side
// first, and has the set give only the rows that can match. So a step costs what its workset costs.
func (s *scope) narrowSolution(n *plan.Node, op plan.Join) error {
	if s.loop == nil || s.loop.solution == nil {
		return nil
	}
	for side, in := range n.Inputs {
		other := n.Inputs[1-side]
		variable, probes := s.loop.solution.probesOf(in, op.Keys, side)
		if variable == nil || op.Preserves(side) || other.Loop == 0 || op.AsOf != nil {
			continue
		}
		rows, err := s.store(s.space, other)
		if err != nil {
			return err
		}
		matches, err := s.loop.solution.find(rows.stream(), placesIn(other, probes))
		s.shared[other], s.narrowed[variable] = rows, narrowing{rows: matches, listed: true}
		return err
	}
	return nil
}

// joinInput returns the rows of an input of a join, which narrowSolution may have computed.
func (s *scope) joinInput(n *plan.Node) (flow, error) {
	if rows := s.shared[n]; rows != nil {
		return rows.flow(n), nil
	}
	return s.flowOf(n)
}
