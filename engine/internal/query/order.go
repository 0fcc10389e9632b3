package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A sortKey is a key of "order by" or "distinct on": a column of the result, or another expression.
type sortKey struct {
	plan.Order // whose Expr is nil for a column of the result
	item       int
	tree       syntax.Node
}

// itemAt returns the item that a number or a name stands for, or -1.
func (s *selection) itemAt(tree syntax.Expr, byName bool) (int, error) {
	switch tree := tree.(type) {
	case *syntax.Literal:
		n, err := strconv.Atoi(tree.Text)
		switch {
		case tree.Kind == syntax.Number && err == nil && n >= 1 && n <= len(s.items):
			return n - 1, nil
		case tree.Kind == syntax.Number:
			return -1, syntax.Errorf(tree, "a number here stands for a column of the result, from 1 to %d", len(s.items))
		case tree.Kind == syntax.String && byName:
			return -1, syntax.Errorf(tree, "this text is the same in every row: a column's name takes double quotes, or none")
		}
	case *syntax.Parameter:
		return -1, syntax.Errorf(tree, "a question mark is a value, the same in every row, and cannot name a column")
	case *syntax.Name:
		if !byName || len(tree.Parts) > 1 {
			break
		}
		if aliased := s.aliased(tree.Parts[0], true); aliased != nil {
			return slices.Index(s.items, aliased), nil
		}
		named := func(it *item) bool { return strings.EqualFold(it.name, tree.Parts[0]) }
		if at := slices.IndexFunc(s.items, named); at >= 0 && !slices.ContainsFunc(s.items[at+1:], named) {
			return at, nil
		}
	}
	return -1, nil
}

// byPlaces returns the keys of a set operator's "order by", with a number for each that only one of its sides can name.
func byPlaces(orderBy []*syntax.Order, tree *syntax.SetOp, result []expr.Column) []*syntax.Order {
	orderBy = slices.Clone(orderBy)
	for i, o := range orderBy {
		if name, is := o.X.(*syntax.Name); o.X == nil || is && len(name.Parts) == 1 && matching(result, name.Parts[0]) != nil {
			continue
		}
		if _, isNumber := o.X.(*syntax.Literal); isNumber {
			continue
		}
		if place := placeIn(tree, o); place >= 0 {
			numbered := *o
			numbered.X = &syntax.Literal{Pos: o.Pos, Kind: syntax.Number, Text: strconv.Itoa(place + 1)}
			orderBy[i] = &numbered
		}
	}
	return orderBy
}

// placeIn returns that of the first item that has the key as its name or its text, or -1.
func placeIn(body syntax.Body, key *syntax.Order) int {
	switch body := body.(type) {
	case *syntax.Query:
		return placeIn(body.Body, key)
	case *syntax.SetOp:
		if body.ByName {
			return -1
		}
		if place := placeIn(body.Left, key); place >= 0 {
			return place
		}
		return placeIn(body.Right, key)
	case *syntax.Select:
		for place, written := range body.Items {
			if _, isStar := written.X.(*syntax.Star); isStar || isUnnest(written.X) || columnsIn(written.X) != nil {
				break // it may stand for several columns
			}
			if written.Text == key.Text && syntax.Parameters(key) == 0 || strings.EqualFold(written.Alias, key.Text) {
				return place
			}
		}
	}
	return -1
}

// lastKeys binds "order by" and "distinct on". Their window functions wait with those of the select list.
func (s *selection) lastKeys(list *site) (orders, distinctOn []sortKey, err error) {
	site := s.resultSite("", true)
	site.scope.ShareWindows(list.scope)
	bind := func(tree syntax.Expr) (k sortKey, err error) {
		k.tree = tree
		if k.item, err = s.itemAt(tree, true); err == nil && k.item < 0 {
			k.Expr, err = resolve.Expr(tree, site.scope)
		}
		return k, err
	}
	for _, o := range s.orderBy {
		direction := plan.Order{Desc: o.Desc, NullsFirst: o.NullsFirst}
		if o.X == nil {
			for i := range s.items {
				orders = append(orders, sortKey{direction, i, o})
			}
			continue
		}
		k, err := bind(o.X)
		if err != nil {
			return nil, nil, err
		}
		k.Desc, k.NullsFirst = o.Desc, o.NullsFirst
		orders = append(orders, k)
	}
	for _, tree := range s.distinctOn {
		k, err := bind(tree)
		if err != nil {
			return nil, nil, err
		}
		distinctOn = append(distinctOn, k)
	}
	return orders, distinctOn, nil
}

// finish leaves out repeated rows, and sorts.
func (s *selection) finish(site *site, orderBy, distinctOn []sortKey) error {
	rows := s.from.rows
	computed := func(keys []sortKey, check func(build.Term) error) (orders []plan.Order, err error) {
		for _, k := range keys {
			if k.Expr == nil {
				k.Expr = expr.Ref(rows.Columns[k.item])
			} else if k.Expr, err = site.evaluable(k.Expr, site.scope); err != nil {
				return nil, syntax.Locate(k.tree, err)
			}
			if err := check(build.Term{Field: build.FieldFor(k.Expr.String(), k.Expr), Expr: k.Expr}); err != nil {
				return nil, syntax.Locate(k.tree, err)
			}
			orders = append(orders, k.Order)
		}
		return rows.OrderRefs(orders), nil
	}
	orders, err := computed(orderBy, build.CheckOrder)
	if err != nil {
		return err
	}
	keys, err := computed(distinctOn, build.CheckKey)
	if err != nil {
		return err
	}
	if s.tree.Distinct && keys == nil {
		distinct, err := rows.DistinctRows()
		if err != nil {
			return syntax.Locate(s.tree, err)
		}
		distinct.Alike = distinct.Alike && !slices.ContainsFunc(orderBy, func(k sortKey) bool { return k.Expr != nil })
		rows.Then(distinct)
	}
	if orders != nil {
		rows.Then(plan.Sort{Keys: orders})
	}
	if keys != nil {
		rows.Then(plan.Distinct{Keys: plan.KeysOf(keys)})
	}
	return nil
}
