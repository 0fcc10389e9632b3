package query

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/syntax"
)

func (b *binder) setOperation(tree *syntax.SetOp, outer *level) (*build.Rows, error) {
	var sides [2]*build.Rows
	for i, body := range []syntax.Body{tree.Left, tree.Right} {
		var err error
		if sides[i], err = b.body(body, nil, outer); err != nil {
			return nil, err
		}
	}
	if err := alignColumns(sides, tree); err != nil {
		return nil, syntax.Locate(tree, err)
	}
	left, right := sides[0], sides[1]
	if tree.Op == "union" {
		left.Unite(left.Then, right)
	} else if err := compareSets(left, right, tree); err != nil {
		return nil, syntax.Locate(tree, err)
	}
	if tree.All {
		return left, nil
	}
	distinct, err := left.DistinctRows()
	left.Then(distinct)
	return left, syntax.Locate(tree, err)
}

// alignColumns gives the two sides of a set operator the same columns.
func alignColumns(sides [2]*build.Rows, tree *syntax.SetOp) error {
	pairs, err := pairColumns(sides[0].Columns, sides[1].Columns, tree)
	if err != nil {
		return err
	}
	var columns [2][]expr.Column
	for _, pair := range pairs {
		first := cmp.Or(pair[0], pair[1])
		es := []*expr.Expr{expr.Null(nil), expr.Null(nil)}
		for i, c := range pair {
			if c != nil {
				es[i] = expr.Ref(*c)
			}
		}
		f, es, err := unite(first.Name, asTextIfNeedBe(es))
		if err != nil {
			return fmt.Errorf("column %q: %w", first.Name, err)
		}
		f.Tag = first.Tag
		f.MergeTag(cmp.Or(pair[1], first).Field)
		for i, side := range sides {
			c := side.Define(f, es[i])
			c.Blank = f.Blank
			columns[i] = append(columns[i], c)
		}
	}
	for i, side := range sides {
		side.Show(columns[i], nil)
	}
	return nil
}

// asTextIfNeedBe casts one of two columns to text if the other is text, as a set operator does.
func asTextIfNeedBe(pair []*expr.Expr) []*expr.Expr {
	for i, e := range pair {
		other := pair[1-i]
		if other.Type.Kind != column.String || hasNoType(other) || other.Doubt != "" || e.Type.Kind == column.String || !e.Type.Scalar() {
			continue
		}
		if text, err := expr.Cast(e, other.Type); err == nil {
			pair[i] = text
		}
	}
	return pair
}

// pairColumns matches columns by their places, or by their names. One of a pair may then be nil.
func pairColumns(left, right []expr.Column, tree *syntax.SetOp) (pairs [][2]*expr.Column, _ error) {
	if !tree.ByName && len(left) != len(right) {
		return nil, fmt.Errorf("the left side of %s has %d columns, and the right side %d", tree.Op, len(left), len(right))
	}
	placeOf := map[string]int{}
	for c := range left {
		name := strings.ToLower(left[c].Name)
		if _, repeated := placeOf[name]; repeated && tree.ByName {
			return nil, fmt.Errorf(`two columns are named %q, so they cannot be matched "by name"`, left[c].Name)
		}
		placeOf[name], pairs = c, append(pairs, [2]*expr.Column{&left[c]})
	}
	for c := range right {
		name := strings.ToLower(right[c].Name)
		place, known := placeOf[name]
		switch {
		case !tree.ByName:
			pairs[c][1] = &right[c]
		case !known:
			placeOf[name], pairs = len(pairs), append(pairs, [2]*expr.Column{1: &right[c]})
		case pairs[place][1] != nil:
			return nil, fmt.Errorf(`two columns are named %q, so they cannot be matched "by name"`, right[c].Name)
		default:
			pairs[place][1] = &right[c]
		}
	}
	return pairs, nil
}

// compareSets keeps the left rows that the right has, or lacks. With "all", the nth copy of a row matches only the nth.
func compareSets(left, right *build.Rows, tree *syntax.SetOp) error {
	var compared [2][]*expr.Expr
	for i, side := range []*build.Rows{left, right} {
		if _, err := side.DistinctRows(); err != nil {
			return err
		}
		compared[i] = plan.Refs(side.Columns)
		if tree.All {
			number := plan.RowNumber(expr.Column{ID: expr.NewID()})
			side.Then(plan.Window{Keys: plan.Refs(side.Columns), Calls: []plan.Call{number}})
			compared[i] = append(compared[i], expr.Ref(number.Column))
		}
	}
	same, err := build.SameValues(compared[0], compared[1])
	left.Then(plan.Join{Kind: map[string]plan.JoinKind{"intersect": plan.Semi, "except": plan.Anti}[tree.Op], Conditions: same}, right)
	return err
}
