package query

import (
	"fmt"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A comparison is that of some values with each row of a subquery.
type comparison struct {
	*site
	op       string
	operands []*expr.Expr
	sub      *plan.Node
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// comparison binds "x op any (query)". Of "all" it binds the opposite, which a row would have to meet to refute it.
func (s *site) comparison(tree *syntax.Quantified, scope *build.Scope) (c comparison, err error) {
	c = comparison{site: s, op: tree.Op}
	if tree.All {
		c.op = opposites[c.op]
	}
	if c.sub, err = s.result(tree.Query, s.names); err != nil {
		return c, err
	}
	if _, isRow := tree.X.(*syntax.Row); isRow && c.op != "=" {
		return c, fmt.Errorf(`%s cannot compare several values with a subquery: use "in" or "exists"`, tree.Op)
	}
	err = c.bindOperands(tree.X, scope)
	return c, err
}

// bindOperands binds a value, or a row of them.
func (c *comparison) bindOperands(tree syntax.Expr, scope *build.Scope) (err error) {
	operands := []syntax.Expr{tree}
	if row, is := tree.(*syntax.Row); is && (len(c.sub.Columns) != 1 || c.sub.Columns[0].Type.Kind != column.Struct) {
		operands = row.Items
	}
	if len(c.sub.Columns) != len(operands) {
		return fmt.Errorf("the subquery gives %d columns, to be compared with %d values", len(c.sub.Columns), len(operands))
	}
	if c.operands, err = resolve.Exprs(operands, scope); err != nil {
		return err
	}
	for i, e := range c.operands {
		if c.operands[i], err = c.evaluable(e, scope); err != nil {
			return err
		}
		if c.other == nil && e.Kind != expr.Constant {
			c.operands[i] = c.rows.Ref(c.operands[i])
		}
	}
	return nil
}

// matches tests whether the comparison is true for a row of the subquery, or with unknown whether it is missing for one.
func (c comparison) matches(kind plan.JoinKind, unknown bool) (*expr.Expr, error) {
	sub := c.step.StartApart(c.sub)
	op := plan.Join{Kind: kind}
	for i, x := range c.operands {
		condition, err := resolve.Binary(c.op, x, expr.Ref(sub.Columns[i]))
		if err != nil {
			return nil, err
		}
		op.Conditions = append(op.Conditions, condition)
	}
	if unknown {
		op.Conditions = []*expr.Expr{expr.IsNull(expr.And(op.Conditions...))}
	}
	return c.attach(op, sub), nil
}

// unknown tests whether the comparison is missing for a row of the subquery. For one value, two counts tell without a look at each pair.
func (c comparison) unknown() (*expr.Expr, error) {
	if len(c.operands) > 1 || c.other != nil {
		return c.matches(plan.Mark, true)
	}
	sub := c.step.StartApart(c.sub)
	groups := sub.GroupBy(nil, nil)
	var f build.Formula
	rows := f.Keep(groups.Add(plan.Call{Text: "count(*)", Func: "count"}))
	present := f.Keep(groups.Add(plan.Call{Text: "count(" + sub.Columns[0].Name + ")", Func: "count", Args: plan.Refs(sub.Columns)}))
	groups.Compute(sub.Then)
	c.attach(plan.Join{Kind: plan.Single}, sub)
	unknown := expr.Or(f.Call("<", present, rows), expr.And(f.Call(">", rows, expr.Int(0)), expr.IsNull(c.operands[0])))
	return unknown, f.Err
}

// inDataSet binds "x in ?" for a DataSet, as if that were a subquery. One of a list is a value like any other.
func (s *site) inDataSet(tree *syntax.In, scope *build.Scope) (_ *expr.Expr, handled bool, err error) {
	among := tree.List
	if len(tree.Items) == 1 {
		among = tree.Items[0]
	}
	parameter, is := among.(*syntax.Parameter)
	if !is {
		return nil, false, nil
	}
	node, err := s.step.Catalog.Rows(s.values[parameter.Index])
	if node == nil || len(node.Columns) == 1 && node.Columns[0].Type.Kind == column.List {
		return nil, err != nil, err
	}
	s.free[node] = nil
	c := comparison{site: s, op: "=", sub: node}
	if err := c.bindOperands(tree.X, scope); err != nil {
		return nil, true, err
	}
	e, err := c.some()
	return e, true, err
}

// quantified binds "any" and "all", and so "in", which are missing where a missing value leaves them open.
func (s *site) quantified(tree *syntax.Quantified, scope *build.Scope) (*expr.Expr, error) {
	c, err := s.comparison(tree, scope)
	if err != nil {
		return nil, err
	}
	some, err := c.some()
	if err != nil || !tree.All {
		return some, err
	}
	return expr.Not(some), nil
}

// some tests whether the comparison is true for any row.
func (c comparison) some() (*expr.Expr, error) {
	matched, err := c.matches(plan.Mark, false)
	if err != nil {
		return nil, err
	}
	unknown, err := c.unknown()
	if err != nil {
		return nil, err
	}
	return expr.Or(matched, expr.And(unknown, expr.Null(column.BoolType))), nil
}
