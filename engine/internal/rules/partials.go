package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
)

// aggregateEarly puts the partial half of an aggregate ahead of joins, where that seems to leave far fewer rows.
// Sales by the buyer's name are then summed by the buyer's number first. A state that finds several
// matches is merged once for each, just as its rows would have been counted.
func aggregateEarly(p *plan.Plan) {
	e := estimated(p)
	for _, n := range p.Nodes() {
		op, aggregates := n.Op.(plan.Aggregate)
		if !aggregates || !mergesInAnyOrder(n, op) {
			continue
		}
		if at, found := e.earlySpot(n, op); found {
			n.Op = at.insert(p, op).mergeOf(p, op)
		}
	}
}

// mergesInAnyOrder reports whether an aggregate's partial half may run anywhere before it.
func mergesInAnyOrder(n *plan.Node, op plan.Aggregate) bool {
	return !op.Partial && n.Loop == 0 && !n.Configured() && op.Input(0).Order != plan.Used
}

// A spot is a place for the partial half of an aggregate: on an input of the last node of path.
type spot struct {
	path  []*plan.Node // from the node that needs the states, down
	input int
	keys  []*expr.Expr // all that the path reads of those rows, but for the aggregate's arguments
	moved []plan.Def   // what the path computed for those arguments
}

// earlySpot follows the rows that top gives to an aggregate down through the probe sides of joins, and returns the cheapest spot.
func (e *estimator) earlySpot(top *plan.Node, op plan.Aggregate) (best spot, found bool) {
	const fewGroups, leastGain = 1 << 10, 1.5
	rows, keys := top.Inputs[0].Rows, plan.ExprsOf(op.Keys)
	if e.groups(keys, rows) < fewGroups { // these are found without hashing
		return best, false
	}
	least := rows * groupingCost(keys) / leastGain
	at, arguments := spot{path: []*plan.Node{top}}, argumentsOf(op)
	for n := top.Inputs[0]; !n.HasEffects() && !n.Configured() && n.Broadcasts == nil; n = n.Inputs[at.input] {
		var ok bool
		if keys, arguments, ok = at.pass(n, keys, arguments); !ok {
			break
		}
		side := n.Inputs[at.input]
		available := e.available.Of(side)
		if !plan.Uses(arguments...).Within(available) {
			break
		}
		at.keys = slices.DeleteFunc(columnsIn(keys), func(k *expr.Expr) bool { return !available.Has(k.ID) })
		if _, joins := n.Op.(plan.Join); !joins || len(at.keys) == 0 || slices.ContainsFunc(at.keys, cannotGroup) {
			continue
		}
		if slices.ContainsFunc(at.keys, func(k *expr.Expr) bool { return e.spreadOf(k).distinct == 0 }) {
			continue // a mere guess is not worth the risk of grouping twice
		}
		left := e.groups(at.keys, side.Rows) / side.Rows
		if cost := side.Rows*groupingCost(at.keys) + 2*left*rows*groupingCost(plan.ExprsOf(op.Keys)); cost < least {
			best, found, least = at, true, cost
		}
	}
	return best, found
}

// pass moves the spot below n, if states may go through that. It returns what is then read apart from the arguments, and for them.
func (at *spot) pass(n *plan.Node, read, arguments []*expr.Expr) (_, _ []*expr.Expr, ok bool) {
	at.path, at.input = append(slices.Clip(at.path), n), 0
	switch op := n.Op.(type) {
	case plan.Filter:
		return append(read, op.Condition), arguments, true
	case plan.Join:
		at.input = 1 - op.BuildInput()
		return append(read, n.Expressions()...), arguments, op.AsOf == nil && !op.MayLack(at.input) && (at.input == 0 || !op.Tests())
	case plan.Project:
		for _, d := range slices.Backward(op.Defs) {
			isDefined := func(ref *expr.Expr) bool { return ref.ID == d.Column.ID }
			switch {
			case !slices.ContainsFunc(arguments, isDefined):
				read = append(read, d.Expr)
			case d.Expr.CanFail() || plan.Uses(read...).Has(d.Column.ID):
				return nil, nil, false
			default:
				at.moved = slices.Concat([]plan.Def{d}, at.moved)
				arguments = columnsIn(append(slices.DeleteFunc(arguments, isDefined), d.Expr))
			}
		}
		return read, arguments, true
	}
	return nil, nil, false
}

// cannotGroup reports a column whose equal values may differ, or that has no equality.
func cannotGroup(k *expr.Expr) bool { return key.Check(k.Type) != nil || !key.Identical(k.Type) }

// groupingCost is the work of finding a row's group, where an integer key takes 1.
func groupingCost(keys []*expr.Expr) float64 {
	const base, text = 1, 3
	cost := float64(base)
	for _, k := range keys {
		if k.Type.Kind == column.String {
			cost += text
		} else {
			cost++
		}
	}
	return cost
}

// columnsIn returns a reference to each column that expressions read.
func columnsIn(expressions []*expr.Expr) []*expr.Expr {
	var columns plan.Layout
	for _, e := range expressions {
		e.Walk(func(e *expr.Expr) {
			if e.Kind == expr.ColumnRef {
				columns.Add(e)
			}
		})
	}
	return columns.Refs
}

// argumentsOf returns the columns that the calls of an aggregate read.
func argumentsOf(op plan.Aggregate) []*expr.Expr {
	layout, _, _ := plan.Aggregate{Calls: op.Calls}.Specs()
	return layout.Refs
}

// states are the columns that a partial half gives.
type states struct {
	columns []expr.Column
	keys    plan.Rewriter // from the columns that it groups by to those in which it gives them
}

func statesOf(partial plan.Aggregate) states {
	renamed := map[expr.ID]expr.ID{}
	for _, k := range partial.Keys {
		renamed[k.Expr.ID] = k.Column.ID
	}
	return states{partial.States, plan.Renaming(renamed)}
}

// insert puts the partial half of op at the spot.
func (at spot) insert(p *plan.Plan, op plan.Aggregate) states {
	op.Keys = nil
	for _, k := range at.keys {
		op.Keys = append(op.Keys, p.Define(k))
	}
	half, _, _ := op.Split(p.NewColumn) // its calls were checked when they were bound
	given := statesOf(half.(plan.Aggregate))
	isMoved := func(d plan.Def) bool {
		return slices.ContainsFunc(at.moved, func(moved plan.Def) bool { return moved.Column.ID == d.Column.ID })
	}
	for _, n := range at.path[1:] {
		if project, computes := n.Op.(plan.Project); computes {
			project.Defs = slices.DeleteFunc(slices.Clone(project.Defs), isMoved)
			n.Op = project
		}
		n.Rewrite(given.keys)
	}
	in := &at.path[len(at.path)-1].Inputs[at.input]
	if at.moved != nil {
		*in = plan.Above(*in, plan.Project{Defs: at.moved})
	}
	*in = plan.Above(*in, half)
	return given
}

// mergeOf returns the final half of an aggregate that has the calls of the states, and keys that follow from theirs.
func (s states) mergeOf(p *plan.Plan, op plan.Aggregate) plan.Merge {
	_, half, _ := op.Split(p.NewColumn)
	merge := half.(plan.Merge)
	merge.States = plan.Refs(s.columns)
	for k, d := range op.Keys {
		merge.Keys[k].Expr = s.keys.Expr(d.Expr)
	}
	return merge
}
