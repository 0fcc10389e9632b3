package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
)

// pushFilters moves each condition as far towards the sources as it can go.
//
// A condition that can fail stays where it is. A hint goes down in its place: a copy that
// is true where the condition would fail, and so drops only rows that it would drop too.
func pushFilters(p *plan.Plan) {
	f := pusher{plan.Available{}, map[*plan.Node][][]*expr.Expr{}}
	for _, n := range slices.Backward(p.Nodes()) { // so each Share comes after its readers
		if _, shares := n.Op.(plan.Share); shares || slices.Contains(p.Roots, n) {
			f.below(n, wantedByAny(f.wanted[n]), nil)
		}
	}
}

// wantedByAny returns hints that keep each row that meets all the conditions of some reader.
func wantedByAny(readers [][]*expr.Expr) (hints []condition) {
	const mostReaders = 16
	if len(readers) == 0 || len(readers) > mostReaders {
		return nil
	}
	var either []*expr.Expr
	for _, conditions := range readers {
		either = append(either, expr.And(conditions...))
	}
	for _, c := range expr.Conjuncts(expr.Simplify(expr.Or(either...))) {
		if !c.IsBool(true) {
			hints = append(hints, condition{Expr: c, hint: true, saves: true})
		}
	}
	return hints
}

// A condition is on its way down. It cannot fail, and has no effects.
type condition struct {
	*expr.Expr
	hint  bool // something above applies it anyway
	saves bool // it has passed an operator that holds or multiplies rows
	// advice is never worth applying. It only tells outer joins that their unmatched rows are dropped.
	advice bool
}

func (c condition) isWorthApplying() bool { return !c.advice && (!c.hint || c.saves) }

type pusher struct {
	available plan.Available
	wanted    map[*plan.Node][][]*expr.Expr // for a Share, the conditions that each of its readers applies
}

// push returns the rows of n that meet the conditions.
func (f pusher) push(n *plan.Node, conditions []condition) *plan.Node {
	if n.HasEffects() && len(conditions) > 0 {
		return filtered(f.push(n, nil), conditions)
	}
	switch op := n.Op.(type) {
	case plan.Reuse:
		var wanted []*expr.Expr
		for _, c := range substituted(conditions, plan.ColumnsOf(op.Defs), plan.ExprsOf(op.Defs)) {
			if !c.advice {
				wanted = append(wanted, c.Expr)
			}
		}
		f.wanted[n.Inputs[0]] = append(f.wanted[n.Inputs[0]], wanted)
		return filtered(n, conditions)
	case plan.Read:
		return intoSource(n, op, conditions)
	case plan.Filter:
		return f.throughFilter(n, op, conditions)
	case plan.Project:
		return f.throughProject(n, op, conditions)
	case plan.Join:
		return f.throughJoin(n, op, conditions)
	case plan.Union:
		for i, in := range n.Inputs {
			n.Inputs[i] = f.push(in, substituted(conditions, op.Columns, op.From[i]))
		}
		return n
	case plan.Aggregate:
		down, stay := splitBy(conditions, groupKeys(plan.Refs(plan.ColumnsOf(op.Keys))))
		return f.below(n, saving(substituted(down, plan.ColumnsOf(op.Keys), plan.ExprsOf(op.Keys))), stay)
	case plan.Distinct, plan.GroupFirst, plan.Window:
		down, stay := splitBy(conditions, groupKeys(plan.KeysOf(n.Input(0).Keys)))
		return f.below(n, saving(down), stay)
	case plan.Unnest, plan.Expand:
		down, stay := splitBy(conditions, f.available.Of(n.Inputs[0]))
		return f.below(n, saving(down), stay)
	case plan.Sort:
		if !op.Within && op.Limit == 0 {
			return f.below(n, saving(conditions), nil)
		}
	}
	f.pushInputs(n)
	return filtered(n, conditions)
}

func (f pusher) pushInputs(n *plan.Node) {
	for i, in := range n.Inputs {
		n.Inputs[i] = f.push(in, nil)
	}
}

// below pushes some conditions into the first input of n, and applies others above it.
func (f pusher) below(n *plan.Node, down, stay []condition) *plan.Node {
	for i, in := range n.Inputs {
		n.Inputs[i], down = f.push(in, down), nil
	}
	return filtered(n, stay)
}

// groupKeys returns the keys on which a condition is the same for a whole group.
func groupKeys(keys []*expr.Expr) plan.Set {
	return plan.Uses(slices.DeleteFunc(keys, func(k *expr.Expr) bool { return !key.Identical(k.Type) })...)
}

// splitBy tells the conditions that read some of the columns, and no others, from the rest.
// What the rest say about those columns is added to the former, as hints.
func splitBy(conditions []condition, columns plan.Set) (within, rest []condition) {
	for _, c := range conditions {
		if uses := plan.Uses(c.Expr); !uses.Empty() && uses.Within(columns) {
			within = append(within, c)
			continue
		}
		rest = append(rest, c)
		if implied := impliedOn(c.Expr, columns); implied != nil && !plan.Uses(implied).Empty() {
			within = append(within, condition{Expr: implied, hint: true})
		}
	}
	return within, rest
}

func saving(conditions []condition) []condition {
	conditions = slices.Clone(conditions)
	for i := range conditions {
		conditions[i].saves = true
	}
	return conditions
}

func substituted(conditions []condition, columns []expr.Column, values []*expr.Expr) []condition {
	conditions = slices.Clone(conditions)
	for i, c := range conditions {
		conditions[i].Expr = substituteAll([]*expr.Expr{c.Expr}, columns, values)[0]
	}
	return conditions
}

// filtered applies the conditions that are of any use above n.
func filtered(n *plan.Node, conditions []condition) *plan.Node {
	var conjuncts []*expr.Expr
	for _, c := range conditions {
		if c.isWorthApplying() {
			conjuncts = append(conjuncts, c.Expr)
		}
	}
	if conjuncts == nil {
		return n
	}
	return plan.Above(n, plan.Filter{Condition: expr.And(conjuncts...)})
}

// loosen sorts conjuncts into those that may move, with hints for the others, and those that stay in their order.
func loosen(conjuncts []*expr.Expr) (moving []condition, staying []*expr.Expr) {
	for i, c := range conjuncts {
		if !c.CanFail() && !c.HasEffects() {
			moving = append(moving, condition{Expr: c})
			continue
		}
		staying = append(staying, c)
		if bare := expr.Unchecked(c); !bare.HasEffects() {
			moving = append(moving, condition{Expr: expr.Lenient(bare), hint: true})
		}
		if c.HasEffects() {
			return moving, append(staying, conjuncts[i+1:]...)
		}
	}
	return moving, staying
}

func (f pusher) throughFilter(n *plan.Node, op plan.Filter, conditions []condition) *plan.Node {
	if n.Configured() {
		return f.below(n, nil, conditions)
	}
	moving, staying := loosen(expr.Conjuncts(op.Condition))
	f.below(n, append(moving, conditions...), nil)
	in := n.Inputs[0]
	join, joins := in.Op.(plan.Join)
	switch {
	case len(staying) == 0:
		return in
	case joins && join.Kind == plan.Inner && join.AsOf == nil && !n.HasEffects():
		join.Conditions = slices.Concat(join.Conditions, staying)
		in.Op = join
		return in
	}
	n.Op = plan.Filter{Condition: expr.And(staying...)}
	return n
}

// throughProject keeps a condition on a computed column above it, so that the column is not computed twice for nothing.
func (f pusher) throughProject(n *plan.Node, op plan.Project, conditions []condition) *plan.Node {
	const mostHints = 16 // so that a long chain of steps is planned in linear time
	var down, stay []condition
	hints := 0
	for _, c := range conditions {
		inlined, fits := inline(c.Expr, op.Defs)
		if fits && inlined == c.Expr {
			down = append(down, c)
			continue
		}
		if c.advice {
			continue
		}
		stay = append(stay, c)
		if !fits || hints == mostHints {
			continue
		}
		hints++
		if inlined.CanFail() {
			inlined = expr.Lenient(inlined)
		}
		for _, conjunct := range expr.Conjuncts(expr.Simplify(inlined)) {
			down = append(down, condition{Expr: conjunct, hint: true})
		}
	}
	return f.below(n, down, stay)
}

// inline puts the definitions of columns into e, and reports whether it stays small.
func inline(e *expr.Expr, defs []plan.Def) (_ *expr.Expr, fits bool) {
	const mostNodes = 200
	uses := plan.Uses(e)
	for _, d := range slices.Backward(defs) {
		if !uses.Has(d.Column.ID) {
			continue
		}
		e = substituteAll([]*expr.Expr{e}, []expr.Column{d.Column}, []*expr.Expr{d.Expr})[0]
		uses = plan.Uses(e)
		nodes := 0
		e.Walk(func(*expr.Expr) { nodes++ })
		if nodes > mostNodes {
			return e, false
		}
	}
	return e, true
}

// intoSource offers the conditions to a source that can use them.
func intoSource(n *plan.Node, op plan.Read, conditions []condition) *plan.Node {
	filterer, filters := op.Source.(source.Filterer)
	if !filters {
		return filtered(n, conditions)
	}
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c condition) bool { return c.advice })
	offered, rest := splitBy(conditions, plan.Uses(plan.Refs(op.Columns)...))
	for _, c := range offered {
		if _, from := op.ColumnsIn(c.Expr); filterer.Applies(from) {
			op.Filters = appendNew(op.Filters, c.Expr)
		} else {
			op.Skips, rest = appendNew(op.Skips, c.Expr), append(rest, c)
		}
	}
	n.Op = op
	return filtered(n, rest)
}

func appendNew(es []*expr.Expr, e *expr.Expr) []*expr.Expr {
	if slices.ContainsFunc(es, e.Equal) {
		return es
	}
	return append(slices.Clip(es), e)
}
