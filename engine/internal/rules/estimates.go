package rules

import (
	"math"
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
)

// estimateRows sets each node's Rows. The estimates choose between plans, and decide no result.
func estimateRows(p *plan.Plan) { estimated(p) }

// estimated returns an estimator that has been shown all of p.
func estimated(p *plan.Plan) *estimator {
	e := newEstimator()
	for _, n := range p.Nodes() {
		e.estimate(n)
	}
	return e
}

// A spread describes the values of a column where it is made, before any filter.
type spread struct {
	rows      float64
	distinct  float64 // or 0 if unknown
	low, high float64 // equal if unknown
	dropped   float64 // the share of the distinct values that the source's filters on this column drop
}

// values guesses how many different ones there are.
func (s spread) values() float64 {
	if s.distinct == 0 {
		return s.rows
	}
	return s.distinct
}

func (s spread) mayBeUnique() bool { return s.values() > 0.9*s.rows }

// An estimator is shown the nodes of a plan, each after its inputs.
type estimator struct {
	spreads   map[expr.ID]spread
	available plan.Available
}

func newEstimator() *estimator { return &estimator{map[expr.ID]spread{}, plan.Available{}} }

const (
	unknownRows  = 1e7
	rowsPerGroup = 8
)

func (e *estimator) estimate(n *plan.Node) {
	n.Rows = max(e.rowsOf(n), 1)
	var defs []plan.Def
	switch op := n.Op.(type) {
	case plan.Project:
		defs = op.Defs
	case plan.Reuse:
		defs = op.Defs
	case plan.Cache:
		defs = op.Defs
	case plan.Aggregate:
		defs = op.Keys
	case plan.Merge:
		defs = op.Keys
	case plan.Union:
		for c, column := range op.Columns {
			merged := e.spreadOf(op.From[0][c])
			e.spreads[column.ID] = spread{rows: max(n.Rows, merged.rows), distinct: merged.distinct}
		}
	}
	for _, d := range defs {
		if s := e.spreadOf(d.Expr); s.rows > 0 {
			e.spreads[d.Column.ID] = s
		}
	}
	for _, c := range n.Defines() {
		if _, known := e.spreads[c.ID]; !known {
			e.spreads[c.ID] = spread{rows: n.Rows}
		}
	}
}

// spreadOf describes the values of x. A function of one column has no more values than that column.
func (e *estimator) spreadOf(x *expr.Expr) spread {
	if x.Kind == expr.ColumnRef {
		return e.spreads[x.ID]
	}
	switch ids := plan.Uses(x).IDs(); {
	case x.Kind == expr.Constant:
		return spread{rows: 1, distinct: 1}
	case len(ids) == 1:
		return spread{rows: e.spreads[ids[0]].rows, distinct: e.spreads[ids[0]].distinct}
	}
	return spread{}
}

func (e *estimator) rowsOf(n *plan.Node) float64 {
	rows := 0.0
	for _, in := range n.Operands() {
		rows += in.Rows
	}
	switch op := n.Op.(type) {
	case plan.Read:
		return e.survey(op) * e.share(op.Filters)
	case plan.LoopVar:
		return unknownRows
	case plan.Filter:
		return rows * e.share(expr.Conjuncts(op.Condition))
	case plan.Limit:
		return min(rows, float64(op.N))
	case plan.Expand:
		return rows * float64(len(op.Copies))
	case plan.Aggregate:
		return e.groups(plan.ExprsOf(op.Keys), rows)
	case plan.Merge:
		return e.groups(plan.ExprsOf(op.Keys), rows)
	case plan.Distinct:
		return e.groups(op.Keys, rows)
	case plan.GroupFirst:
		return min(rows, e.groups(op.Keys, rows)*float64(op.N))
	case plan.Reduce, plan.ReduceGroup:
		return rows / rowsPerGroup
	case plan.Join:
		return e.joinRows(n, op)
	case plan.Iterate:
		return n.Inputs[0].Rows
	}
	return rows
}

// survey notes what a source says of its columns, and returns its rows.
func (e *estimator) survey(op plan.Read) (rows float64) {
	var stats source.Statistics
	if surveyor, ok := op.Source.(source.Surveyor); ok {
		stats = surveyor.Statistics()
	}
	switch {
	case stats.Rows > 0:
		rows = float64(stats.Rows)
	case op.Source.Size() > 0:
		rows = max(float64(op.Source.Size())/plan.Width(op.Source.Schema()), 1)
	default:
		rows = unknownRows
	}
	for c, from := range op.From {
		s := spread{rows: rows}
		if stats.Distinct != nil {
			s.distinct = float64(stats.Distinct[from])
		}
		if stats.Ranges != nil && stats.Ranges[from].Bounds != nil {
			s.low, s.high = numberAt(stats.Ranges[from].Bounds, 0), numberAt(stats.Ranges[from].Bounds, 1)
		}
		e.spreads[op.Columns[c].ID] = s
		readsOthers := func(filter *expr.Expr) bool {
			return !slices.Equal(plan.Uses(filter).IDs(), []expr.ID{op.Columns[c].ID})
		}
		s.dropped = 1 - e.share(slices.DeleteFunc(slices.Clone(op.Filters), readsOthers))
		e.spreads[op.Columns[c].ID] = s
	}
	return rows
}

// groups guesses how many different keys so many rows have.
func (e *estimator) groups(keys []*expr.Expr, rows float64) float64 {
	possible := 1.0
	for _, k := range keys {
		if s := e.spreadOf(k); s.distinct > 0 {
			possible *= max(s.distinct*(1-s.dropped), 1)
		} else {
			possible *= max(rows/rowsPerGroup, 1)
		}
	}
	possible = min(possible, math.MaxFloat32)
	return -possible * math.Expm1(-rows/possible) // those of equally likely keys that turn up
}

func (e *estimator) joinRows(n *plan.Node, op plan.Join) float64 {
	left, right := n.Inputs[0], n.Inputs[1]
	var keys []keyPair
	var others []*expr.Expr
	for _, c := range op.Conditions {
		if sides, ok := keySides(c, e.available.Of(left), e.available.Of(right)); ok {
			keys = append(keys, keyPair{e.spreadOf(sides[0]), e.spreadOf(sides[1])})
		} else {
			others = append(others, c)
		}
	}
	matches := right.Rows / keyValues(keys, [2]float64{left.Rows, right.Rows}) * e.share(others)
	rows := left.Rows * growth(op, matches)
	if op.Preserves(1) {
		return max(rows, right.Rows)
	}
	return rows
}

// growth returns how many rows a join gives for each on its left, if that has so many matches on average.
func growth(op plan.Join, matches float64) float64 {
	const leastUnmatched = 0.2
	switch {
	case op.Kind == plan.Mark || op.Kind == plan.Single || op.AsOf != nil:
		return 1
	case op.Kind == plan.Semi:
		return min(matches, 1)
	case op.Kind == plan.Anti:
		return max(1-matches, leastUnmatched)
	case op.Preserves(0):
		return max(matches, 1)
	}
	return matches
}

func isEquality(c *expr.Expr) bool {
	return c.Kind == expr.FuncCall && slices.Contains([]string{"=", "same_key", "is not distinct from"}, c.Name)
}

// keySides returns the operands of c, if it is an equality between some columns on the left and some on the right.
func keySides(c *expr.Expr, left, right plan.Set) (sides [2]*expr.Expr, ok bool) {
	if !isEquality(c) {
		return sides, false
	}
	for i, first := range c.Args {
		a, b := plan.Uses(first), plan.Uses(c.Args[1-i])
		if !a.Empty() && !b.Empty() && a.Within(left) && b.Within(right) {
			return [2]*expr.Expr{first, c.Args[1-i]}, true
		}
	}
	return sides, false
}

// A keyPair describes two values that a join requires to be equal.
type keyPair [2]spread

// keyValues guesses among how many values the keys of a join range, so that one pair of rows in so many matches.
// rows has those of each side after its filters, which are taken to have nothing to do with the keys.
func keyValues(keys []keyPair, rows [2]float64) float64 {
	product, widest, smallerTable := 1.0, 1.0, 1.0
	for _, k := range keys {
		values := max(min(k[0].values(), k[1].values()), 1)
		// Where both look unique, the larger table more likely refers to the smaller.
		if !k[0].mayBeUnique() || !k[1].mayBeUnique() {
			values = max(values, min(k[0].values(), rows[0]), min(k[1].values(), rows[1]))
		}
		product, widest = product*values, max(widest, values)
		smallerTable = max(smallerTable, min(k[0].rows, k[1].rows))
	}
	// The parts of a key are seldom independent: together they tell apart the rows of the smaller table.
	return min(product, max(widest, smallerTable))
}
