package rules

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// unnestSubqueries makes ordinary joins of those whose right side refers to columns of the left.
//
// Mostly the conditions that do so can be lifted into the join, which is done here. Otherwise
// the right side is computed for each different value of those columns: see subqueries_domain.go.
func unnestSubqueries(p *plan.Plan) {
	var visit func(n *plan.Node) *plan.Node
	seen := map[*plan.Node]bool{}
	visit = func(n *plan.Node) *plan.Node {
		if op, filters := n.Op.(plan.Filter); filters && !n.HasEffects() {
			filterOuterRows(n.Inputs[0], expr.Conjuncts(op.Condition))
		}
		// The outermost goes first, so that what it shares has no references left to a query around it.
		if op, _ := n.Op.(plan.Join); op.Dependent {
			n = unnest(p, n, op)
		}
		if !seen[n] {
			seen[n] = true
			for i, in := range n.Inputs {
				n.Inputs[i] = visit(in)
			}
		}
		return n
	}
	for _, root := range p.Roots {
		visit(root)
	}
}

// filterOuterRows applies, ahead of each dependent join in n, what it can of the conditions that follow n. The left side
// of such a join may come to be shared, and could then be a cross product that no filter reaches.
func filterOuterRows(n *plan.Node, conditions []*expr.Expr) {
	for {
		op, joins := n.Op.(plan.Join)
		if !joins && !isProject(n) || joins && op.MayLack(0) || n.HasEffects() {
			return
		}
		if op.Dependent {
			if slices.ContainsFunc(plan.Walk(n.Inputs[1]), (*plan.Node).HasEffects) {
				return
			}
			columns := plan.Available{}.Of(n.Inputs[0])
			early := slices.DeleteFunc(slices.Clone(conditions), func(c *expr.Expr) bool { return c.CanFail() || !plan.Uses(c).Within(columns) })
			if len(early) > 0 {
				n.Inputs[0] = withFilter(n.Inputs[0], early)
				return // that filter's turn comes next
			}
		}
		n = n.Inputs[0]
	}
}

// A subquery is the right side of a dependent join.
type subquery struct {
	plan       *plan.Plan
	outer      plan.Set // the columns of the left side
	correlated map[*plan.Node]bool
}

func unnest(p *plan.Plan, n *plan.Node, op plan.Join) *plan.Node {
	s := subquery{p, plan.Available{}.Of(n.Inputs[0]), map[*plan.Node]bool{}}
	for _, inner := range plan.Walk(n.Inputs[1]) {
		s.correlated[inner] = s.refers(inner.Expressions()...) || slices.ContainsFunc(inner.Inputs, func(in *plan.Node) bool { return s.correlated[in] })
	}
	op.Dependent = false
	n.Op = op
	right := n.Inputs[1]
	if s.isRandom() {
		s.joinDomain(n, op)
		return n
	}
	if op.Tests() && len(op.Conditions) == 0 {
		right = whetherEmpty(right)
	}
	if _, liftable := s.lift(right, false); liftable {
		conditions, _ := s.lift(right, true)
		op.Conditions = append(conditions, op.Conditions...)
		n.Op, n.Inputs[1] = op, right
		return n
	}
	if above := s.liftOverAggregate(n, op); above != nil {
		return above
	}
	s.joinDomain(n, op)
	return n
}

// isRandom reports whether two left rows with the same values may be given different rows, as by "order by random() limit 1".
func (s subquery) isRandom() bool {
	for n, correlated := range s.correlated {
		if correlated && slices.ContainsFunc(n.Expressions(), (*expr.Expr).IsRandom) {
			return true
		}
	}
	return false
}

// whetherEmpty returns n without the last operators, where those make no difference to whether it has rows.
func whetherEmpty(n *plan.Node) *plan.Node {
	for {
		switch op := n.Op.(type) {
		case plan.Project, plan.Sort, plan.Distinct, plan.Window:
		case plan.Limit:
			if op.N == 0 || op.Offset > 0 {
				return n
			}
		default:
			return n
		}
		n = n.Inputs[0]
	}
}

func (s subquery) refers(es ...*expr.Expr) bool { return !plan.Uses(es...).Among(s.outer).Empty() }

// lift returns the conditions in n that refer to the left side, and whether nothing else
// there does and they can all be applied after n instead. With move it takes them out of n.
func (s subquery) lift(n *plan.Node, move bool) (lifted []*expr.Expr, ok bool) {
	if !s.correlated[n] {
		return nil, true
	}
	var own []*expr.Expr
	switch op := n.Op.(type) {
	case plan.Filter:
		var staying []*expr.Expr
		own, staying = s.split(expr.Conjuncts(op.Condition))
		if move {
			n.Op = plan.Filter{Condition: expr.And(staying...)}
		}
	case plan.Join:
		own, op.Conditions = s.split(op.Conditions)
		plain := op.Kind == plan.Inner && op.AsOf == nil
		if !plain && (s.refers(n.Expressions()...) || s.correlated[n.Inputs[1]] || op.MayLack(0)) {
			return nil, false
		}
		if move {
			n.Op = op
		}
	case plan.Project, plan.Sort, plan.Unnest:
		if s.refers(n.Expressions()...) {
			return nil, false
		}
	case plan.Aggregate:
		if len(op.Keys) == 0 {
			return nil, false
		}
		return s.liftAsKeys(n, op, move)
	default:
		return nil, false
	}
	for _, in := range n.Inputs {
		below, ok := s.lift(in, move)
		if !ok {
			return nil, false
		}
		lifted = append(lifted, below...)
	}
	return append(lifted, own...), true
}

func (s subquery) split(conditions []*expr.Expr) (referring, others []*expr.Expr) {
	for _, c := range conditions {
		if s.refers(c) {
			referring = append(referring, c)
		} else {
			others = append(others, c)
		}
	}
	return referring, others
}

// liftAsKeys is lift for an aggregate. An equality with the left side passes it by having it group by the other operand.
func (s subquery) liftAsKeys(n *plan.Node, op plan.Aggregate, move bool) (lifted []*expr.Expr, ok bool) {
	below, ok := s.lift(n.Inputs[0], move)
	if !ok || s.refers(n.Expressions()...) {
		return nil, false
	}
	var computed plan.Project
	for _, c := range below {
		if plan.Uses(c).Within(s.outer) {
			lifted = append(lifted, c)
			continue
		}
		inner := s.innerOperand(c)
		if inner < 0 {
			return nil, false
		}
		value := s.plan.Define(c.Args[inner])
		key := s.plan.Define(expr.Ref(value.Column))
		computed.Defs, op.Keys = append(computed.Defs, value), append(slices.Clip(op.Keys), key)
		equality := *c
		equality.Args = slices.Clone(c.Args)
		equality.Args[inner] = expr.Ref(key.Column)
		lifted = append(lifted, &equality)
	}
	if move {
		n.Op, n.Inputs[0] = op, plan.Above(n.Inputs[0], computed)
	}
	return lifted, true
}

// innerOperand returns which operand of an equality is of the subquery alone, if the other is of the left side alone, and else -1.
func (s subquery) innerOperand(c *expr.Expr) int {
	if c.Kind != expr.FuncCall || c.Name != "=" && c.Name != "is not distinct from" || c.HasEffects() {
		return -1
	}
	for i, operand := range c.Args {
		if !s.refers(operand) && plan.Uses(c.Args[1-i]).Within(s.outer) {
			return i
		}
	}
	return -1
}

// liftOverAggregate serves a subquery that computes values from one aggregate of all its rows, and so
// always has one row. It returns what gives the join's rows then, or nil if the subquery is not of that form.
func (s subquery) liftOverAggregate(n *plan.Node, op plan.Join) *plan.Node {
	var steps []*plan.Node
	inner := n.Inputs[1]
	for ; isProject(inner); inner = inner.Inputs[0] {
		steps = append(steps, inner)
	}
	whole, aggregates := inner.Op.(plan.Aggregate)
	if !aggregates || len(whole.Keys) > 0 || op.Tests() || op.Kind != plan.Inner && len(op.Conditions) > 0 {
		return nil
	}
	if _, ok := s.liftAsKeys(inner, whole, false); !ok {
		return nil
	}
	conditions, _ := s.liftAsKeys(inner, whole, true)
	n.Op, n.Inputs[1] = plan.Join{Kind: plan.LeftOuter, Conditions: conditions}, inner
	above := withZeroCounts(s.plan, n, inner)
	for _, step := range slices.Backward(steps) {
		step.Inputs[0], above = above, step
	}
	return plan.Above(above, plan.Filter{Condition: expr.And(op.Conditions...)})
}

func isProject(n *plan.Node) bool {
	_, is := n.Op.(plan.Project)
	return is
}

// withZeroCounts returns the rows of an outer join with an aggregate, whose counts are 0 where it has no group.
func withZeroCounts(p *plan.Plan, join, groups *plan.Node) *plan.Node {
	op := groups.Op.(plan.Aggregate)
	op.Calls = slices.Clone(op.Calls)
	var zeroes plan.Project
	for i, c := range op.Calls {
		if aggregate.Lookup(c.Func).NeverMissing {
			op.Calls[i].Column = p.NewColumn(c.Column.Field)
			count, _ := expr.Call("coalesce", expr.Ref(op.Calls[i].Column), expr.Int(0)) // both are integers
			zeroes.Defs = append(zeroes.Defs, plan.Def{Column: c.Column, Expr: count})
		}
	}
	groups.Op = op
	return plan.Above(join, zeroes)
}
