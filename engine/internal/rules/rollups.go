package rules

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// rollUp serves rows that are read only by aggregates of the same calls, where the keys of one include those
// of the others. The partial half of that one runs alone, and each merges its states, so the rows are not kept.
// Along a rollup, the states of each set serve those that follow.
func rollUp(p *plan.Plan) {
	e, readers := estimated(p), map[*plan.Node][]*plan.Node{}
	for _, n := range p.Nodes() {
		for _, in := range n.Inputs {
			readers[in] = append(readers[in], n)
		}
	}
	for _, n := range p.Nodes() {
		if _, shares := n.Op.(plan.Share); !shares {
			continue
		}
		var sets []groupingSet
		for _, reuse := range readers[n] {
			if set, ok := asGroupingSet(reuse, readers[reuse][0]); ok {
				sets = append(sets, set)
			}
		}
		if len(sets) == len(readers[n]) && followFinest(sets) {
			n.Op = plan.Share{}
			shareStates(p, e, n, sets)
		}
	}
}

// mayRollUp reports whether the readers of a bound node are grouping sets that rollUp can serve.
func mayRollUp(readers []*plan.Node) bool {
	var sets []groupingSet
	for _, n := range readers {
		op, _ := n.Op.(plan.Aggregate)
		if !op.InSets || !mergesInAnyOrder(n, op) {
			return false
		}
		sets = append(sets, groupingSet{n, op, plan.Uses(plan.ExprsOf(op.Keys)...)})
	}
	return followFinest(sets)
}

// followFinest puts the sets with the most keys first, and reports whether there are others that all follow from the first.
func followFinest(sets []groupingSet) bool {
	if len(sets) < 2 {
		return false
	}
	slices.SortStableFunc(sets, func(a, b groupingSet) int { return len(b.shared.Keys) - len(a.shared.Keys) })
	otherCalls := slices.ContainsFunc(sets, func(set groupingSet) bool { return !set.hasCallsOf(sets[0]) })
	return len(sets[0].shared.Keys) > 0 && !otherCalls && followers(sets[0], sets) == len(sets)
}

// A groupingSet is an aggregate of shared rows.
type groupingSet struct {
	node   *plan.Node
	shared plan.Aggregate // its operator, in terms of the columns that are shared
	keys   plan.Set       // likewise
}

func asGroupingSet(reuse, reader *plan.Node) (groupingSet, bool) {
	op, aggregates := reader.Op.(plan.Aggregate)
	if !aggregates || !mergesInAnyOrder(reader, op) {
		return groupingSet{}, false
	}
	shared := map[expr.ID]expr.ID{}
	for _, d := range reuse.Op.(plan.Reuse).Defs {
		shared[d.Column.ID] = d.Expr.ID
	}
	op = op.Rewrite(plan.Renaming(shared)).(plan.Aggregate)
	return groupingSet{reader, op, plan.Uses(plan.ExprsOf(op.Keys)...)}, true
}

func (set groupingSet) hasCallsOf(finest groupingSet) bool {
	_, _, ours := plan.Aggregate{Calls: set.shared.Calls}.Specs()
	_, _, theirs := plan.Aggregate{Calls: finest.shared.Calls}.Specs()
	return reflect.DeepEqual(ours, theirs) && slices.EqualFunc(argumentsOf(set.shared), argumentsOf(finest.shared), (*expr.Expr).Equal)
}

// follows reports whether the set can be computed from the states of another that has its calls.
func (set groupingSet) follows(finer groupingSet) bool { return set.keys.Within(finer.keys) }

// followers counts the sets that follow one.
func followers(finer groupingSet, sets []groupingSet) (count int) {
	for _, set := range sets {
		if set.follows(finer) {
			count++
		}
	}
	return count
}

// A level is the states of one set, which are shared.
type level struct {
	set   groupingSet
	share *plan.Node
	states
}

// shareStates has sets share states in place of rows. The finest comes first.
func shareStates(p *plan.Plan, e *estimator, share *plan.Node, sets []groupingSet) {
	const leastFollowers = 2 // a level costs as much as one of them
	finest := sets[0].shared
	at, found := e.earlySpot(share, finest)
	if !found {
		at = spot{path: []*plan.Node{share}, keys: columnsIn(plan.ExprsOf(finest.Keys))}
	}
	current := level{sets[0], share, at.insert(p, finest)}
	first := current
	for i, set := range sets {
		if !set.follows(current.set) {
			current = first
		}
		if i > 0 && len(set.shared.Keys) > 0 && followers(set, sets[i+1:]) >= leastFollowers {
			current = current.coarser(p, set)
		}
		merge := current.merged(p, set.shared)
		set.node.Op, set.node.Inputs = merge.Op, merge.Inputs
	}
}

// merged returns a node that reads the level, and finishes an aggregate from it.
func (l level) merged(p *plan.Plan, op plan.Aggregate) *plan.Node {
	var reuse plan.Reuse
	merge := l.mergeOf(p, op).Rewrite(plan.Rewriter{Expr: func(shared *expr.Expr) *expr.Expr {
		own := p.Define(shared)
		reuse.Defs = append(reuse.Defs, own)
		return expr.Ref(own.Column)
	}})
	return plan.Above(plan.Above(l.share, reuse), merge)
}

// coarser returns the level of a set that follows this one.
func (l level) coarser(p *plan.Plan, set groupingSet) level {
	half, _, _ := set.shared.Split(p.NewColumn)
	partial := half.(plan.Aggregate)
	n := l.merged(p, plan.Aggregate{Keys: partial.Keys, Calls: set.shared.Calls})
	merge := n.Op.(plan.Merge)
	merge.Results, merge.Partial = partial.States, true
	n.Op = merge
	return level{set, plan.Above(n, plan.Share{}), statesOf(partial)}
}
