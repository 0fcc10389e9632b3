package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A selection is one "select" that is being bound.
type selection struct {
	*binder
	tree       *syntax.Select
	orderBy    []*syntax.Order
	distinctOn []syntax.Expr
	from       *relation
	outer      *level
	items      []*item

	grouping
	unnests []plan.Def // of the select list, which wait to be computed
}

// An item is a column of the select list.
type item struct {
	tree    syntax.Expr // nil for one that * has given
	name    string
	aliased bool
	term    *build.Term // once it is bound for good
	busy    bool        // whether it is being bound, so that its own name means something else in it

	path []string // of one that * has given, a name that finds its column

	// Of a field that unnest has given, the object and the way to the field in it. The tree is the object's.
	object *item
	fields []int
}

func (b *binder) selection(tree *syntax.Select, orderBy []*syntax.Order, outer *level) (*build.Rows, error) {
	from, err := b.from(tree.From, outer)
	if err != nil {
		return nil, err
	}
	rows, err := b.selectFrom(from, tree, orderBy, outer)
	if found, is := errors.AsType[*outerAggregate](err); is && found.owner == tree {
		b.moved = append(b.moved, found)
		return b.selection(tree, orderBy, outer)
	}
	return rows, err
}

func (b *binder) selectFrom(from *relation, tree *syntax.Select, orderBy []*syntax.Order, outer *level) (*build.Rows, error) {
	s := &selection{binder: b, tree: tree, orderBy: orderBy, from: from, outer: outer}
	if err := cmp.Or(s.checkWindowNames(), s.listItems(), s.expandClauses()); err != nil {
		return nil, err
	}
	if err := s.where(); err != nil {
		return nil, err
	}
	if err := s.group(); err != nil {
		return nil, err
	}
	if tree.Having != nil {
		if err := s.resultSite(`"having"`, true).filter(tree.Having); err != nil {
			return nil, err
		}
	}
	return from.rows, s.project()
}

// where keeps the rows that meet the condition, for every column if it has columns(...).
func (s *selection) where() error {
	if s.tree.Where == nil {
		return nil
	}
	conditions, err := s.eachColumn(s.tree.Where)
	if err != nil {
		return err
	}
	return s.rowSite(`"where"`).filter(&syntax.Logical{Pos: s.tree.Where.Position(), Op: "and", Args: conditions})
}

// rowSite returns the site of a clause on the rows before any are grouped. An alias stands there for its expression.
func (s *selection) rowSite(clause string) *site {
	site := s.newSite(s.from.rows, &level{outer: s.outer, from: s.from}, clause)
	site.names.hasAlias = func(name string) bool { return s.aliased(name, true) != nil }
	site.names.alias = func(name string) (build.Term, bool, error) {
		it := s.aliased(name, true)
		if it == nil {
			return build.Term{}, false, nil
		}
		if it.term != nil { // it is a key
			site.names.finds++
		}
		t, err := s.bindItem(it, site)
		if err == nil && t.Expr.IsRandom() {
			err = fmt.Errorf("%s would have another random value here than in the select list: compute it in a subquery", name)
		}
		return t, true, err
	}
	return site
}

// resultSite returns the site of a clause on the groups, or on the rows if there are none.
// With aliasesFirst, an alias comes before a column that has no one value in a group.
func (s *selection) resultSite(clause string, aliasesFirst bool) *site {
	site := s.newSite(s.from.rows, &level{outer: s.outer, from: s.from, groups: s.groups, owner: s.tree}, clause)
	if s.groups != nil {
		site.scope = s.groups.Scope(site.scope)
	}
	site.special = s.special
	later := clause != "" || aliasesFirst
	site.names.hasAlias = func(name string) bool { return s.aliased(name, later) != nil }
	site.names.alias = func(name string) (build.Term, bool, error) {
		it := s.aliased(name, later)
		if it == nil {
			return build.Term{}, false, nil
		}
		t, err := s.computeItem(it, site)
		return t, true, err
	}
	lookUp := site.scope.LookUp
	site.scope.LookUp = func(parts []string) (build.Term, int, error) {
		t, used, err := lookUp(parts)
		if err != nil || !aliasesFirst || s.groups == nil || used > 1 || s.aliased(parts[0], true) == nil {
			return t, used, err
		}
		if _, ungrouped := s.groups.Result(t.Expr); ungrouped != nil {
			t, _, err = site.names.alias(parts[0])
		}
		return t, used, err
	}
	return site
}

// aliased returns the item that "as" has given a name, or nil. Unless later is set, it must come before any that is being bound.
func (s *selection) aliased(name string, later bool) *item {
	var found *item
	for _, it := range s.items {
		if it.busy && !later {
			break
		}
		if it.aliased && !it.busy && strings.EqualFold(it.name, name) {
			found = it
		}
	}
	return found
}

// bindItem binds an item at a site, unless it is bound already.
func (s *selection) bindItem(it *item, site *site) (build.Term, error) {
	if it.term != nil {
		return *it.term, nil
	}
	if it.object != nil {
		return s.bindField(it, site)
	}
	it.busy = true
	t, err := site.scope.Term(it.tree, it.name)
	it.busy = false
	if _, named := it.tree.(*syntax.Name); it.aliased || !named || t.Expr != nil && t.Expr.Kind != expr.ColumnRef {
		t.Field.Name = it.name
	}
	return t, err
}

// computeItem is bindItem for good: the item is then a column, so it is computed once however often it is used.
func (s *selection) computeItem(it *item, site *site) (build.Term, error) {
	t, err := s.bindItem(it, site)
	if err != nil {
		return t, err
	}
	if t.Expr, err = site.evaluable(t.Expr, site.scope); err != nil {
		return t, syntax.Locate(cmp.Or[syntax.Node](it.tree, s.tree), err)
	}
	if t.Expr.Kind != expr.Constant && !s.waitsForUnnest(t.Expr) {
		t.Field.Blank = hasNoType(t.Expr)
		t.Expr = expr.Ref(s.from.rows.Define(t.Field, t.Expr))
	}
	it.term = &t
	return t, nil
}

// listItems makes an item of each column of the select list.
func (s *selection) listItems() error {
	for _, written := range s.tree.Items {
		items, err := s.itemsOf(written)
		if err != nil {
			return syntax.Locate(written, err)
		}
		s.items = append(s.items, items...)
	}
	if len(s.items) == 0 {
		return syntax.Errorf(s.tree, "the query has no columns")
	}
	return nil
}

// itemsOf returns several items for a *, for columns(...), and for the unnest of an object.
func (s *selection) itemsOf(written *syntax.Item) (items []*item, _ error) {
	if star, is := written.X.(*syntax.Star); is {
		return s.expand(star)
	}
	copies, err := s.copies(written.X)
	if err != nil {
		return nil, err
	}
	for _, c := range copies {
		it := newItem(written)
		it.tree = c.tree
		if c.groups != nil {
			it.aliased = true
			if it.name, err = c.named(written.Alias); err != nil {
				return nil, err
			}
		}
		unnested, err := s.unnested(it)
		if err != nil {
			return nil, err
		}
		items = append(items, unnested...)
	}
	return items, nil
}

func newItem(written *syntax.Item) *item {
	it := &item{tree: written.X, name: cmp.Or(written.Alias, written.Text), aliased: written.Alias != ""}
	if name, is := written.X.(*syntax.Name); is && !it.aliased {
		it.name = name.Parts[len(name.Parts)-1]
	}
	return it
}

// special binds the calls that have their meaning from the query around them.
func (s *selection) special(tree syntax.Expr, scope *build.Scope) (e *expr.Expr, handled bool, err error) {
	for _, key := range s.computedKeys {
		if syntax.Equal(key.tree, tree) {
			return key.value, true, nil
		}
	}
	call, is := tree.(*syntax.Call)
	if !is {
		return nil, false, nil
	}
	switch name := build.FunctionName(call); {
	case s.aggregates[call] != nil:
		e = s.aggregates[call]
	case call.Over != nil && call.Over.Base != "":
		inFull := *call
		if inFull.Over, err = s.window(call.Over, 0); err == nil {
			e, err = resolve.Expr(&inFull, scope)
		}
	case name == "grouping" || name == "grouping_id":
		e, err = s.groupingBits(call)
	case name == "unnest" && scope.NoWindow != "":
		err = misplacedUnnest(scope.NoWindow)
	case name == "unnest":
		e, err = s.unnest(call, scope)
	default:
		return nil, false, nil
	}
	return e, true, err
}

func (s *selection) checkWindowNames() error {
	seen := map[string]bool{}
	for _, w := range s.tree.Windows {
		name := strings.ToLower(w.Name)
		if seen[name] {
			return syntax.Errorf(w, "two windows are named %s", w.Name)
		}
		seen[name] = true
	}
	return nil
}

// window returns a window with what it takes from the named one that it is based on.
func (s *selection) window(w *syntax.Window, depth int) (*syntax.Window, error) {
	if w.Base == "" {
		return w, nil
	}
	at := slices.IndexFunc(s.tree.Windows, func(named *syntax.NamedWindow) bool { return strings.EqualFold(named.Name, w.Base) })
	if at < 0 || depth > len(s.tree.Windows) {
		return nil, syntax.Errorf(w, "there is no window named %s", w.Base)
	}
	base, err := s.window(s.tree.Windows[at].Window, depth+1)
	if err != nil {
		return nil, err
	}
	if w.PartitionBy != nil && base.PartitionBy != nil || w.OrderBy != nil && base.OrderBy != nil || w.Frame != nil && base.Frame != nil {
		return nil, syntax.Errorf(w, "this says again what the window %s says", w.Base)
	}
	return &syntax.Window{
		Pos: w.Pos, PartitionBy: slices.Concat(base.PartitionBy, w.PartitionBy),
		OrderBy: slices.Concat(base.OrderBy, w.OrderBy), Frame: cmp.Or(w.Frame, base.Frame),
	}, nil
}

// project computes the select list, and does all that comes after it.
func (s *selection) project() error {
	rows, site := s.from.rows, s.resultSite("", false)
	for _, it := range s.items {
		t, err := s.bindItem(it, site)
		if err != nil {
			return err
		}
		it.term = &t
	}
	orders, distinctOn, err := s.lastKeys(site)
	if err != nil {
		return err
	}
	if s.tree.Qualify != nil {
		// Every window function sees the rows before any is dropped.
		later := s.resultSite("", true)
		later.scope.ShareWindows(site.scope)
		condition, err := later.condition(s.tree.Qualify)
		if err != nil {
			return err
		}
		site.keep(condition)
	}
	if err := site.scope.ComputeWindows(rows); err != nil {
		return err
	}
	if err := s.computeUnnests(); err != nil {
		return err
	}
	columns := make([]expr.Column, len(s.items))
	for i, it := range s.items {
		t, err := s.computeItem(it, site)
		if err != nil {
			return err
		}
		columns[i] = rows.DefineAnew(t.Field, t.Expr)
		columns[i].Blank = hasNoType(t.Expr)
	}
	rows.Show(columns, nil)
	return s.finish(site, orders, distinctOn)
}
