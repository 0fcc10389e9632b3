package query

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A grouping is what a selection knows of its groups.
type grouping struct {
	groups *build.Groups // nil if it has none
	keys   []build.Term

	// A subquery or an unnest gives a new column each time that it is bound. So a key that has one is known again by its syntax.
	computedKeys []computedKey

	sets      [][]int    // the keys of each grouping set
	setNumber *expr.Expr // of a group's set, from 1; nil if there is one set
}

type computedKey struct {
	tree  syntax.Expr
	value *expr.Expr
}

// mostSets bounds the grouping sets, each of which is an aggregate of its own.
const mostSets = 4096

// aggregatesIn lists the calls of aggregates in an expression, but for those of its subqueries.
func aggregatesIn(tree syntax.Node) (calls []*syntax.Call) {
	syntax.Walk(tree, func(n syntax.Node) bool {
		call, is := n.(*syntax.Call)
		aggregates := is && call.Over == nil && build.IsAggregate(call)
		if aggregates {
			calls = append(calls, call)
		}
		_, subquery := n.(*syntax.Query)
		return !aggregates && !subquery
	})
	return calls
}

// aggregateCalls lists those of all the clauses that come after "group by", and those that its subqueries have left to it.
func (s *selection) aggregateCalls() (calls []*syntax.Call) {
	trees := slices.Concat([]syntax.Expr{s.tree.Having, s.tree.Qualify}, s.distinctOn)
	for _, it := range s.items {
		trees = append(trees, it.tree)
	}
	for _, o := range s.orderBy {
		trees = append(trees, o.X)
	}
	for _, tree := range slices.Compact(trees) { // the fields of one object have one tree
		if tree != nil {
			calls = append(calls, aggregatesIn(tree)...)
		}
	}
	for _, w := range s.tree.Windows {
		calls = append(calls, aggregatesIn(w)...)
	}
	calls = slices.DeleteFunc(calls, s.belongsOutside)
	for _, moved := range s.moved {
		if moved.owner == s.tree {
			calls = append(calls, moved.call)
		}
	}
	return calls
}

// group aggregates the rows, if the query asks for that in any way.
func (s *selection) group() (err error) {
	calls := s.aggregateCalls()
	if len(calls) == 0 && s.tree.GroupBy == nil && !s.tree.GroupByAll && s.tree.Having == nil {
		return nil
	}
	site := s.rowSite(`"group by"`)
	if s.tree.GroupByAll {
		err = s.groupByAll(site)
	} else {
		err = s.groupBy(site)
	}
	if err != nil || len(calls) == 0 && s.tree.GroupByAll && s.keys == nil && s.tree.Having == nil {
		return err
	}
	s.groups = s.from.rows.GroupBy(s.keys, nil)
	scope := s.groups.Scope(site.scope)
	for _, call := range calls {
		site.aggregate = call
		if s.aggregates[call], err = resolve.Expr(call, scope); err != nil {
			return err
		}
	}
	if len(s.sets) > 1 {
		s.setNumber = s.groups.ComputeSets(s.sets)
		return nil
	}
	s.groups.Compute(s.from.rows.Then)
	s.groups.Sort()
	return nil
}

// groupBy binds the keys that are listed. It takes apart the lists of any unnest in them.
func (s *selection) groupBy(site *site) (err error) {
	site.special = func(tree syntax.Expr, scope *build.Scope) (*expr.Expr, bool, error) {
		if !isUnnest(tree) || scope.NoWindow == "unnest" {
			return nil, false, nil
		}
		e, err := s.unnest(tree.(*syntax.Call), scope)
		return e, true, err
	}
	s.sets, err = s.product(s.tree.GroupBy, site)
	site.special = nil
	if err != nil {
		return err
	}
	return s.computeUnnests()
}

// groupByAll groups by the items that vary with the rows, and have no aggregate or window function in them.
func (s *selection) groupByAll(site *site) error {
	perGroup := map[string]bool{} // the aliases of those that have
	set := []int{}
	for _, it := range s.items {
		if s.aggregatesRows(it.tree, perGroup) {
			perGroup[strings.ToLower(it.name)] = it.aliased
			continue
		}
		before := site.names.finds
		t, err := s.bindItem(it, site)
		if err != nil {
			return err
		}
		if it.tree != nil && it.object == nil && site.names.finds == before {
			continue
		}
		it.term = &t
		k, err := s.itemKey(it, site)
		if err != nil {
			return err
		}
		set = append(set, k)
	}
	s.sets = [][]int{set}
	return nil
}

// aggregatesRows reports whether an expression has an aggregate, a window function or one of some aliases in it.
func (s *selection) aggregatesRows(tree syntax.Expr, aliases map[string]bool) (found bool) {
	for _, name := range syntax.Names(tree, false) {
		_, used, _ := (&level{from: s.from}).lookUp(name, false)
		found = found || used == 0 && aliases[strings.ToLower(name[0])]
	}
	syntax.Walk(tree, func(n syntax.Node) bool {
		call, is := n.(*syntax.Call)
		found = found || is && (call.Over != nil || build.IsAggregate(call))
		_, subquery := n.(*syntax.Query)
		return !subquery
	})
	return found
}

// itemKey returns the place of an item among the keys.
func (s *selection) itemKey(it *item, site *site) (int, error) {
	t, err := s.bindItem(it, site)
	if err != nil {
		return 0, err
	}
	// The item is to be the very key, even if it is a constant that some sets leave out.
	if t.Expr.Kind == expr.Constant {
		t.Expr = s.from.rows.Ref(t.Expr)
	}
	it.term = &t
	if it.tree == nil || it.object != nil {
		return s.key(t, s.tree)
	}
	return s.key(t, it.tree)
}

func (s *selection) key(t build.Term, tree syntax.Node) (int, error) {
	if tree, is := tree.(syntax.Expr); is && (hasSubquery(tree) || countUnnests(tree) > 0) {
		s.computedKeys = append(s.computedKeys, computedKey{tree, t.Expr})
	}
	if k := slices.IndexFunc(s.keys, func(k build.Term) bool { return k.Expr.Equal(t.Expr) }); k >= 0 {
		return k, nil
	}
	s.keys = append(s.keys, t)
	return len(s.keys) - 1, syntax.Locate(tree, build.CheckKey(t))
}

// product returns the grouping sets of a list of entries: each way to take one set of each.
func (s *selection) product(trees []syntax.Expr, site *site) ([][]int, error) {
	sets := [][]int{{}}
	for _, tree := range trees {
		choices, err := s.setsOf(tree, site)
		if err != nil {
			return nil, err
		}
		if len(sets)*len(choices) > mostSets {
			return nil, syntax.Errorf(tree, "there would be more than %d grouping sets", mostSets)
		}
		var longer [][]int
		for _, set := range sets {
			for _, choice := range choices {
				longer = append(longer, slices.Concat(set, choice))
			}
		}
		sets = longer
	}
	return sets, nil
}

// setsOf returns the grouping sets of one entry of "group by".
func (s *selection) setsOf(tree syntax.Expr, site *site) ([][]int, error) {
	switch tree := tree.(type) {
	case *syntax.Row:
		return s.product(tree.Items, site)
	case *syntax.Grouping:
		return s.setsOfGrouping(tree, site)
	}
	at, err := s.itemAt(tree, false)
	if name, is := tree.(*syntax.Name); is && len(name.Parts) == 1 && matching(s.from.columns, name.Parts[0]) == nil {
		at = slices.Index(s.items, s.aliased(name.Parts[0], true))
	}
	var k int
	switch {
	case err != nil:
	case at >= 0:
		k, err = s.itemKey(s.items[at], site)
	default:
		var t build.Term
		if t, err = site.scope.Term(tree, ""); err == nil {
			t.Field.Name = cmp.Or(t.Field.Name, t.Expr.String())
			k, err = s.key(t, tree)
		}
	}
	return [][]int{{k}}, err
}

func (s *selection) setsOfGrouping(tree *syntax.Grouping, site *site) (sets [][]int, _ error) {
	var parts [][]int
	for _, entry := range tree.Items {
		own, err := s.setsOf(entry, site)
		if err != nil {
			return nil, err
		}
		if tree.Op != "grouping sets" && len(own) != 1 {
			return nil, syntax.Errorf(entry, "%s takes expressions, or lists of them in parentheses", tree.Op)
		}
		parts = append(parts, own...)
	}
	switch {
	case tree.Op == "rollup":
		for n := len(parts); n >= 0; n-- {
			sets = append(sets, slices.Concat(parts[:n]...))
		}
	case tree.Op == "cube" && len(parts) >= bits.Len(mostSets):
		return nil, syntax.Errorf(tree, "there would be more than %d grouping sets", mostSets)
	case tree.Op == "cube":
		sets = [][]int{nil}
		for _, part := range slices.Backward(parts) {
			with := make([][]int, len(sets))
			for i, set := range sets {
				with[i] = slices.Concat(part, set)
			}
			sets = append(with, sets...)
		}
	default:
		sets = parts
	}
	return sets, nil
}

// groupingBits binds grouping(a, b, ...), which has a bit set for each key that a group's set leaves out.
func (s *selection) groupingBits(call *syntax.Call) (*expr.Expr, error) {
	const mostBits = 63
	if s.groups == nil || !call.IsPlain() || len(call.Args) == 0 || len(call.Args) > mostBits {
		return nil, errors.New(`grouping takes keys of "group by"`)
	}
	args, err := resolve.Exprs(call.Args, s.rowSite("grouping").scope)
	if err != nil {
		return nil, err
	}
	bitsOf := make([]int64, len(s.sets))
	for i, arg := range args {
		k := slices.IndexFunc(s.keys, func(k build.Term) bool { return k.Expr.Equal(arg) })
		if k < 0 {
			k = slices.Index(plan.IDs(s.groups.Keys()), arg.ID)
		}
		if k < 0 {
			return nil, syntax.Errorf(call.Args[i], `grouping takes keys of "group by", and %s is none`, arg)
		}
		for n, set := range s.sets {
			bitsOf[n] *= 2
			if !slices.Contains(set, k) {
				bitsOf[n]++
			}
		}
	}
	if s.setNumber == nil {
		return expr.Int(0), nil
	}
	list, _ := expr.ValueOf(bitsOf) // integers are always a constant
	return expr.Index(list, s.setNumber)
}
