package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

func isUnnest(n syntax.Node) bool {
	call, is := n.(*syntax.Call)
	return is && build.FunctionName(call) == "unnest"
}

// countUnnests leaves out the calls in subqueries.
func countUnnests(tree syntax.Node) (count int) {
	syntax.Walk(tree, func(n syntax.Node) bool {
		if isUnnest(n) {
			count++
		}
		_, subquery := n.(*syntax.Query)
		return !subquery
	})
	return count
}

// unnest binds a call in the select list or in "group by". The lists of all such calls are taken apart side by side.
func (s *selection) unnest(call *syntax.Call, scope *build.Scope) (*expr.Expr, error) {
	if len(call.Args) != 1 || !call.IsPlain() {
		return nil, errors.New("unnest takes one list; as a whole item of the select list, it also takes recursive := true")
	}
	inner := *scope
	inner.NoWindow = "unnest"
	list, err := resolve.Expr(call.Args[0], &inner)
	if err == nil && s.groups != nil {
		list, err = s.groups.Result(list)
	}
	if err != nil {
		return nil, err
	}
	element, err := elementsOf("unnest", list)
	s.unnests = append(s.unnests, element)
	return expr.Ref(element.Column), err
}

func misplacedUnnest(clause string) error {
	return fmt.Errorf(`unnest cannot stand in %s: put it in "from", as in from posts, unnest(tags) t(tag)`, clause)
}

// computeUnnests computes the calls of unnest, if there are any.
func (s *selection) computeUnnests() error {
	if s.unnests == nil {
		return nil
	}
	rows := s.from.rows
	for i, d := range s.unnests {
		s.unnests[i].Expr = rows.Ref(d.Expr)
	}
	usedEarly := s.freeColumns(rows.Node())
	if slices.ContainsFunc(s.unnests, func(d plan.Def) bool { return slices.Contains(usedEarly, d.Column.ID) }) {
		return syntax.Locate(s.tree, misplacedUnnest(`a window function, a subquery, "qualify" or another unnest`))
	}
	rows.Then(plan.Unnest{Lists: s.unnests})
	s.unnests = nil
	return nil
}

func (s *selection) waitsForUnnest(e *expr.Expr) bool {
	read := columnsRead(e)
	return slices.ContainsFunc(s.unnests, func(d plan.Def) bool { return slices.Contains(read, d.Column.ID) })
}

// unnested returns the columns of an item. There are several for unnest(object), and for unnest(list, recursive := true) of objects.
func (s *selection) unnested(it *item) ([]*item, error) {
	call, _ := it.tree.(*syntax.Call)
	if !isUnnest(it.tree) || !call.IsPlain() || len(call.Args) == 0 {
		return []*item{it}, nil
	}
	tree, recursive := call.Args[0], len(call.Args) == 2 && isRecursive(call.Args[1])
	t := s.typeOf(tree)
	switch {
	case t == nil || len(call.Args) > 1 && !recursive:
		return []*item{it}, nil
	case t.Kind == column.Struct:
		return fieldItems(&item{tree: tree, name: it.name}, t, nil, recursive), nil
	case t.Kind != column.List || !recursive:
		return []*item{it}, nil
	}
	for t = t.Elem; t.Kind == column.List; t = t.Elem {
		tree = &syntax.Call{Pos: call.Pos, Name: []string{"flatten"}, Args: []syntax.Expr{tree}}
	}
	if tree != call.Args[0] && countUnnests(s.tree) > 1 {
		return nil, syntax.Errorf(call, "a recursive unnest of lists of lists cannot stand beside another unnest: use a subquery for one")
	}
	it.tree = &syntax.Call{Pos: call.Pos, Name: call.Name, Args: []syntax.Expr{tree}}
	if t.Kind == column.Struct {
		return fieldItems(it, t, nil, true), nil
	}
	return []*item{it}, nil
}

func isRecursive(tree syntax.Expr) bool {
	option, is := tree.(*syntax.NamedArg)
	return is && strings.EqualFold(option.Name, "recursive") && syntax.Equal(option.X, &syntax.Literal{Kind: syntax.Bool, Text: "true"})
}

// typeOf returns that of an expression of the select list ahead of its turn, or nil if it cannot tell.
func (s *selection) typeOf(tree syntax.Expr) *column.Type {
	scratch := s.step.Start(s.from.rows.Node())
	scope := scratch.GroupBy(nil, nil).Scope(scratch.NewScope(s.values))
	scope.LookUp = (&level{outer: s.outer, from: s.from}).find
	e, err := resolve.Expr(tree, scope)
	if err != nil {
		return nil
	}
	return e.Type
}

// fieldItems returns an item for each field of t, which is the type of the object's field at a path.
func fieldItems(object *item, t *column.Type, path []int, recursive bool) (items []*item) {
	for k, f := range t.Fields {
		fields := append(slices.Clip(path), k)
		if recursive && f.Type.Kind == column.Struct {
			items = append(items, fieldItems(object, f.Type, fields, true)...)
		} else {
			items = append(items, &item{tree: object.tree, name: f.Name, object: object, fields: fields})
		}
	}
	return items
}

// bindField binds one of the items that fieldItems gives. Their object is computed once.
func (s *selection) bindField(it *item, site *site) (build.Term, error) {
	t, err := s.computeItem(it.object, site)
	if err != nil {
		return t, err
	}
	e := t.Expr
	for _, k := range it.fields {
		e = expr.Field(e, k)
	}
	return build.Term{Field: build.FieldFor(it.name, e), Expr: e}, nil
}
