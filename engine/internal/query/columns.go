package query

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A chosen is one of the columns of columns(...), or an expression with that column in its place.
type chosen struct {
	tree   syntax.Expr
	name   string
	groups []string // the name, and the groups of the regular expression that has matched it
}

var groupInAlias = regexp.MustCompile(`\\\d`)

// named returns the name of the result. In an alias, \0 stands for the column's name and \1 for a group.
func (c chosen) named(alias string) (_ string, err error) {
	if alias == "" {
		return c.name, nil
	}
	return groupInAlias.ReplaceAllStringFunc(alias, func(reference string) string {
		group := int(reference[1] - '0')
		if group >= len(c.groups) {
			err = fmt.Errorf("there is no group for %s to stand for", reference)
			return ""
		}
		return c.groups[group]
	}), err
}

// copies returns an expression once for each column of the columns(...) in it. If it has none, the one copy has no name.
func (s *selection) copies(tree syntax.Expr) ([]chosen, error) {
	// A select may be bound again, and its aggregates are known by their addresses.
	if known := s.copied[tree]; known != nil {
		return known, nil
	}
	copies, err := s.copyForColumns(tree)
	s.copied[tree] = copies
	return copies, err
}

func (s *selection) copyForColumns(tree syntax.Expr) ([]chosen, error) {
	found := columnsIn(tree)
	if found == nil {
		return []chosen{{tree: tree}}, nil
	}
	tree, err := s.unpack(tree)
	if err != nil {
		return nil, err
	}
	found = columnsIn(tree)
	if found == nil {
		return []chosen{{tree: tree}}, nil
	}
	for _, c := range found {
		if c.Unpacked {
			return nil, syntax.Errorf(c, `*columns(...) stands only among a call's arguments, in a list or after "in"`)
		}
		if !syntax.Equal(c, found[0]) {
			return nil, syntax.Errorf(c, "every columns(...) in one expression must be the same")
		}
	}
	copies, err := s.choose(found[0])
	for i, c := range copies {
		copies[i].tree = syntax.Replace(tree, func(e syntax.Expr) syntax.Expr {
			if _, is := e.(*syntax.Columns); is {
				return c.tree
			}
			return nil
		})
	}
	return copies, syntax.Locate(found[0], err)
}

// columnsIn lists each columns(...) in an expression, but for those of its subqueries.
func columnsIn(tree syntax.Expr) (found []*syntax.Columns) {
	syntax.Walk(tree, func(n syntax.Node) bool {
		c, is := n.(*syntax.Columns)
		if is {
			found = append(found, c)
		}
		_, subquery := n.(*syntax.Query)
		return !is && !subquery
	})
	return found
}

// unpack returns a copy of an expression with the columns of each *columns(...) in its place.
func (s *selection) unpack(tree syntax.Expr) (_ syntax.Expr, failure error) {
	unpacked := func(entries []syntax.Expr) (all []syntax.Expr) {
		for _, entry := range entries {
			c, is := entry.(*syntax.Columns)
			if !is || !c.Unpacked {
				all = append(all, entry)
				continue
			}
			columns, err := s.choose(c)
			failure = errors.Join(failure, syntax.Locate(c, err))
			for _, column := range columns {
				all = append(all, column.tree)
			}
		}
		return all
	}
	tree = syntax.Replace(tree, func(syntax.Expr) syntax.Expr { return nil })
	syntax.Walk(tree, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Call:
			n.Args = unpacked(n.Args)
		case *syntax.List:
			n.Items = unpacked(n.Items)
		case *syntax.In:
			n.Items = unpacked(n.Items)
		case *syntax.Query:
			return false
		}
		return true
	})
	return tree, failure
}

// choose returns the columns of a columns(...).
func (s *selection) choose(tree *syntax.Columns) (columns []chosen, _ error) {
	items, err := s.expand(tree.Star)
	if err != nil {
		return nil, err
	}
	match, err := s.matcher(tree.Choice, items)
	if err != nil {
		return nil, err
	}
	for _, it := range items {
		groups, err := match(it.name)
		if err != nil {
			return nil, err
		}
		c := chosen{it.tree, it.name, groups}
		if c.tree == nil {
			c.tree = &syntax.Name{Pos: tree.Pos, Parts: it.path}
		}
		if groups != nil {
			columns = append(columns, c)
		}
	}
	if columns == nil {
		return nil, errors.New("this chooses none of the columns")
	}
	return columns, nil
}

// A matcher returns a column's name and the groups in it, or nil if that column is not chosen.
type matcher func(name string) ([]string, error)

func nameIf(chosen bool, name string) []string {
	if chosen {
		return []string{name}
	}
	return nil
}

func (s *selection) matcher(choice syntax.Expr, items []*item) (matcher, error) {
	switch choice := choice.(type) {
	case nil:
		return func(name string) ([]string, error) { return []string{name}, nil }, nil
	case *syntax.Lambda:
		return s.lambdaMatcher(choice), nil
	}
	value, err := s.constant(choice, "columns(...)")
	if err != nil {
		return nil, err
	}
	if value.Type.Kind == column.String && !value.IsNullConstant() {
		pattern, err := regexp.Compile(value.Value.Str(0))
		return func(name string) ([]string, error) {
			groups := pattern.FindStringSubmatch(name)
			if groups != nil {
				groups[0] = name
			}
			return groups, nil
		}, err
	}
	listed, is := textsOf(value)
	if !is {
		return nil, errors.New("columns takes a *, a regular expression, a list of names or a lambda")
	}
	for _, name := range listed {
		if !slices.ContainsFunc(items, func(it *item) bool { return strings.EqualFold(it.name, name) }) {
			return nil, fmt.Errorf("there is no column %q", name)
		}
	}
	return func(name string) ([]string, error) {
		return nameIf(slices.ContainsFunc(listed, func(other string) bool { return strings.EqualFold(name, other) }), name), nil
	}, nil
}

func (s *selection) lambdaMatcher(lambda *syntax.Lambda) matcher {
	return func(name string) ([]string, error) {
		scope := s.newSite(s.oneRow(), new(level), "columns(...)").scope
		scope.LookUp = func(parts []string) (build.Term, int, error) {
			if len(lambda.Parameters) != 1 || !strings.EqualFold(parts[0], lambda.Parameters[0]) {
				return build.Term{}, 0, errors.New("the lambda of columns(...) has one parameter, a column's name, and sees nothing else")
			}
			return build.Term{Expr: expr.Text(name)}, 1, nil
		}
		holds, err := scope.Condition(lambda.Body)
		if err == nil {
			holds, err = folded(holds, lambda, "columns(...)")
		}
		return nameIf(err == nil && holds.IsBool(true), name), err
	}
}

// constant returns the value of an expression that the planning itself depends on.
func (b *binder) constant(tree syntax.Expr, clause string) (*expr.Expr, error) {
	e, err := resolve.Expr(tree, b.newSite(b.oneRow(), new(level), clause).scope)
	if err != nil {
		return nil, err
	}
	return folded(e, tree, clause)
}

func folded(e *expr.Expr, tree syntax.Expr, clause string) (*expr.Expr, error) {
	e = expr.Simplify(e)
	if e.Kind != expr.Constant {
		return nil, syntax.Errorf(tree, "%s needs a constant here: compute it in Go, and pass it for a ?", clause)
	}
	return e, nil
}

// textsOf returns the elements of a constant, if that is a list of text.
func textsOf(e *expr.Expr) (texts []string, is bool) {
	if e.Type.Kind != column.List || e.Type.Elem.Kind != column.String || e.IsNullConstant() {
		return nil, false
	}
	elements := e.Value.Elems(0)
	for i := range elements.Len {
		texts = append(texts, elements.Str(i))
	}
	return texts, true
}

// eachColumn returns the copies of some expressions, as one list.
func (s *selection) eachColumn(trees ...syntax.Expr) (all []syntax.Expr, _ error) {
	for _, tree := range trees {
		copies, err := s.copies(tree)
		if err != nil {
			return nil, err
		}
		for _, c := range copies {
			all = append(all, c.tree)
		}
	}
	return all, nil
}

// expandClauses repeats the keys of "order by" and "distinct on" for each column of a columns(...) in them.
func (s *selection) expandClauses() (err error) {
	var orderBy []*syntax.Order
	for _, o := range s.orderBy {
		keys, err := s.eachColumn(o.X)
		if err != nil {
			return err
		}
		for _, key := range keys {
			again := *o
			again.X = key
			orderBy = append(orderBy, &again)
		}
	}
	s.orderBy = orderBy
	s.distinctOn, err = s.eachColumn(s.tree.DistinctOn...)
	return err
}
