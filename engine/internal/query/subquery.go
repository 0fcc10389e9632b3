package query

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A site is a clause in which expressions stand, and the rows that its subqueries are joined to.
type site struct {
	*binder
	rows  *build.Rows
	other *build.Rows // in a join's condition, the right side
	names *level
	scope *build.Scope

	aggregate *syntax.Call                                              // the one that may stand here, since it is being bound
	special   func(syntax.Expr, *build.Scope) (*expr.Expr, bool, error) // is asked first; may be nil
}

// newSite returns the site of a clause. If that is named, it takes no window functions.
func (b *binder) newSite(rows *build.Rows, names *level, clause string) *site {
	s := &site{binder: b, rows: rows, names: names, scope: rows.NewScope(b.values)}
	s.scope.NoWindow = clause
	s.scope.LookUp = names.find
	s.scope.First = s.bind
	return s
}

func (s *site) bind(tree syntax.Expr, scope *build.Scope) (e *expr.Expr, handled bool, err error) {
	if s.special != nil {
		if e, handled, err = s.special(tree, scope); handled {
			return e, true, err
		}
	}
	switch tree := tree.(type) {
	case *syntax.Subquery:
		e, err = s.value(tree)
	case *syntax.Exists:
		e, err = s.exists(tree, plan.Mark)
	case *syntax.Quantified:
		e, err = s.quantified(tree, scope)
	case *syntax.In:
		return s.inDataSet(tree, scope)
	case *syntax.Call:
		if tree.Over == nil && build.IsAggregate(tree) {
			if e, err = s.outerAggregate(tree); e != nil || err != nil {
				return e, true, err
			}
		}
		err = s.checkPlace(tree, scope.NoWindow)
		return nil, err != nil, err
	default:
		return nil, false, nil
	}
	return e, true, err
}

// checkPlace refuses the calls that only a select list, and what comes after it, can have.
func (s *site) checkPlace(call *syntax.Call, clause string) error {
	switch name := build.FunctionName(call); {
	case name == "unnest":
		return misplacedUnnest(clause)
	case name == "grouping" || name == "grouping_id" || call.Over == nil && build.IsAggregate(call) && call != s.aggregate:
		return fmt.Errorf(`%s is computed for each group, so it cannot stand in %s: use "having", or a subquery`, name, clause)
	}
	return nil
}

func hasSubquery(tree syntax.Expr) (found bool) {
	syntax.Walk(tree, func(n syntax.Node) bool {
		_, is := n.(*syntax.Query)
		found = found || is
		return !found
	})
	return found
}

// evaluable returns e in a form that the rows can compute: with its window functions computed, and in terms of the keys if they are groups.
func (s *site) evaluable(e *expr.Expr, scope *build.Scope) (*expr.Expr, error) {
	err := scope.ComputeWindows(s.rows)
	if err == nil && s.names.groups != nil {
		e, err = s.names.groups.Result(e)
	}
	return e, err
}

// filter keeps the rows that meet a condition. Its subqueries come last, and as semi and anti joins where they can.
func (s *site) filter(tree syntax.Expr) error {
	var waiting []syntax.Expr
	var early []*expr.Expr
	late := map[syntax.Expr]*expr.Expr{}
	for _, conjunct := range conjunctsOf(tree) {
		if hasSubquery(conjunct) {
			waiting = append(waiting, conjunct)
			continue
		}
		condition, err := s.condition(conjunct)
		switch {
		case err != nil:
			return err
		case waiting != nil && (condition.CanFail() || condition.HasEffects()): // a subquery before it may be its guard
			waiting, late[conjunct] = append(waiting, conjunct), condition
		default:
			early = append(early, condition)
		}
	}
	s.keep(early...)
	for _, conjunct := range waiting {
		if condition := late[conjunct]; condition != nil {
			s.keep(condition)
		} else if err := s.filterBySubquery(conjunct); err != nil {
			return err
		}
	}
	return nil
}

func conjunctsOf(tree syntax.Expr) (conjuncts []syntax.Expr) {
	chain, is := tree.(*syntax.Logical)
	if !is || chain.Op != "and" {
		return []syntax.Expr{tree}
	}
	for _, arg := range chain.Args {
		conjuncts = append(conjuncts, conjunctsOf(arg)...)
	}
	return conjuncts
}

func (s *site) condition(tree syntax.Expr) (*expr.Expr, error) {
	e, err := s.scope.Condition(tree)
	if err == nil {
		e, err = s.evaluable(e, s.scope)
	}
	return e, syntax.Locate(tree, err)
}

func (s *site) keep(conditions ...*expr.Expr) {
	if len(conditions) > 0 {
		s.rows.Then(plan.Filter{Condition: expr.And(conditions...)})
	}
}

func (s *site) filterBySubquery(tree syntax.Expr) error {
	tested, kind := tree, plan.Semi
	if not, is := tree.(*syntax.Unary); is && not.Op == "not" {
		tested, kind = not.X, plan.Anti
	}
	if exists, is := tested.(*syntax.Exists); is {
		_, err := s.exists(exists, kind)
		return err
	}
	if some, is := tested.(*syntax.Quantified); is && kind == plan.Semi && !some.All {
		c, err := s.comparison(some, s.scope)
		if err == nil {
			_, err = c.matches(plan.Semi, false)
		}
		return syntax.Locate(some, err)
	}
	condition, err := s.condition(tree)
	if err == nil {
		s.keep(condition)
	}
	return err
}

// freeColumns lists the columns that n takes from the queries around it, and marks the nodes that take any.
func (b *binder) freeColumns(n *plan.Node) []expr.ID {
	free, known := b.free[n]
	if known {
		return free
	}
	own := map[expr.ID]bool{}
	for _, c := range n.Defines() {
		own[c.ID] = true
	}
	for _, in := range n.Inputs {
		free = append(free, b.freeColumns(in)...)
		for _, c := range in.Columns {
			own[c.ID] = true
		}
	}
	free = slices.DeleteFunc(append(free, columnsRead(n.Expressions()...)...), func(id expr.ID) bool { return own[id] })
	slices.Sort(free)
	b.free[n] = slices.Compact(free)
	if len(free) > 0 {
		n.Correlated = true
	}
	return b.free[n]
}

func columnsRead(es ...*expr.Expr) (ids []expr.ID) {
	for _, e := range es {
		e.Walk(func(e *expr.Expr) {
			if e.Kind == expr.ColumnRef {
				ids = append(ids, e.ID)
			}
		})
	}
	return ids
}

func hasAny(rows *build.Rows, ids []expr.ID) bool {
	return len(ids) > 0 && slices.ContainsFunc(rows.Node().Columns, func(c expr.Column) bool { return slices.Contains(ids, c.ID) })
}

// dependsOn reports whether right refers to columns of left.
func (b *binder) dependsOn(right, left *build.Rows) bool {
	return hasAny(left, b.freeColumns(right.Node()))
}

// attach joins a subquery to the rows. In a join's condition, those are the side that it refers
// to. If that is both, they are the right side, which then depends on the left.
func (s *site) attach(op plan.Join, sub *build.Rows) (mark *expr.Expr) {
	rows, uses := s.rows, slices.Concat(s.freeColumns(sub.Node()), columnsRead(op.Conditions...))
	if s.other != nil && hasAny(s.other, uses) {
		rows = s.other
	}
	if op.Kind == plan.Mark {
		op.Mark = expr.Column{ID: expr.NewID(), Field: column.Field{Name: "exists", Type: column.BoolType}}
	}
	op.Dependent = s.dependsOn(sub, rows)
	rows.Then(op, sub)
	return expr.Ref(op.Mark)
}

// value binds a subquery that stands for its one value.
func (s *site) value(tree *syntax.Subquery) (*expr.Expr, error) {
	node, err := s.result(tree.Query, s.names)
	if err != nil {
		return nil, err
	}
	if len(node.Columns) != 1 {
		return nil, fmt.Errorf("a subquery that stands for a value must give one column, and this gives %d", len(node.Columns))
	}
	sub := s.step.StartApart(node)
	if tree.Array {
		return s.array(sub)
	}
	s.attach(plan.Join{Kind: plan.Single}, sub)
	return expr.Ref(build.Nullable(sub.Columns)[0]), nil
}

// array returns the list of a subquery's values.
func (s *site) array(sub *build.Rows) (*expr.Expr, error) {
	groups := sub.GroupBy(nil, nil)
	list, err := groups.Add(plan.Call{Text: "list(" + sub.Columns[0].Name + ")", Func: "list", Args: plan.Refs(sub.Columns)})
	if err != nil {
		return nil, err
	}
	groups.Compute(sub.Then)
	s.attach(plan.Join{Kind: plan.Single}, sub)
	var f build.Formula
	return f.Call("coalesce", list, f.Call("list_value")), f.Err
}

func (s *site) exists(tree *syntax.Exists, kind plan.JoinKind) (*expr.Expr, error) {
	sub, err := s.query(tree.Query, s.names)
	if err != nil {
		return nil, err
	}
	if len(s.freeColumns(sub.Node())) == 0 {
		sub.Then(plan.Limit{N: 1})
	}
	return s.attach(plan.Join{Kind: kind}, sub), nil
}
