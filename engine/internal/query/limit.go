package query

import (
	"math"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// limit applies "limit" and "offset".
func (b *binder) limit(rows *build.Rows, q *syntax.Query, outer *level) (err error) {
	switch {
	case q.Limit == nil && q.Offset == nil:
		return nil
	case q.Percent || hasSubquery(q.Limit) || hasSubquery(q.Offset):
		return b.limitByRowNumbers(rows, q, outer)
	}
	var limit plan.Limit
	if limit.N, err = b.count(q.Limit, math.MaxInt64); err != nil {
		return err
	}
	if limit.Offset, err = b.count(q.Offset, 0); err != nil {
		return err
	}
	rows.Then(limit)
	return nil
}

// count returns the value of "limit" or "offset".
func (b *binder) count(tree syntax.Expr, otherwise int64) (int64, error) {
	if tree == nil {
		return otherwise, nil
	}
	e, err := resolve.Expr(tree, b.newSite(b.oneRow(), new(level), "a limit").scope)
	if err != nil || e.IsNullConstant() {
		return otherwise, err
	}
	n, err := build.WholeNumber(e)
	return n, syntax.Locate(tree, err)
}

// limitByRowNumbers serves a limit or an offset that is known only when the job runs.
func (b *binder) limitByRowNumbers(rows *build.Rows, q *syntax.Query, outer *level) error {
	scope := b.newSite(rows, &level{outer: outer}, "a limit").scope
	var f build.Formula
	amount := func(tree syntax.Expr, t *column.Type, otherwise, most int64, mistake string) *expr.Expr {
		if tree == nil {
			return expr.Int(otherwise)
		}
		e := f.Call("coalesce", f.Keep(expr.Cast(f.Keep(resolve.Expr(tree, scope)), t)), expr.Int(otherwise))
		e = f.Call("case", f.Call("between", e, expr.Int(0), expr.Int(most)), e, f.Call("error", expr.Text(mistake)))
		f.Err = syntax.Locate(tree, f.Err)
		return e
	}
	offset := amount(q.Offset, column.Int64Type, 0, math.MaxInt64, "an offset cannot be negative")
	var limit *expr.Expr
	if q.Percent {
		percent := amount(q.Limit, column.Float64Type, 100, 100, "a limit in percent must be from 0 to 100")
		all := f.Keep(overAllRows("count", rows))
		limit = f.Call("*", f.Call("/", percent, expr.Int(100)), all)
	} else {
		limit = amount(q.Limit, column.Int64Type, math.MaxInt64, math.MaxInt64, "a limit cannot be negative")
	}
	place := f.Call("-", f.Keep(overAllRows("row_number", rows)), offset)
	rows.Then(plan.Filter{Condition: f.Call("between", place, expr.Int(1), limit)})
	return f.Err
}

// overAllRows computes "function() over ()".
func overAllRows(function string, rows *build.Rows) (*expr.Expr, error) {
	scope := rows.NewScope(nil)
	e, err := resolve.Expr(&syntax.Call{Name: []string{function}, Over: new(syntax.Window)}, scope)
	if err != nil {
		return nil, err
	}
	return e, scope.ComputeWindows(rows)
}
