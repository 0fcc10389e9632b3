package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
	"github.com/sluice/sluice/engine/internal/window"
)

// A Scope says what the names, parameters and calls in an expression mean. It is a [resolve.Scope].
type Scope struct {
	rows   *Rows
	values []any // for the question marks; each a [Value] or a DataSet

	// LookUp finds a dotted name, and says how many of its parts it has used.
	LookUp func(parts []string) (t Term, used int, err error)

	// First, if not nil, is asked about each part of an expression before anything else is.
	First func(syntax.Expr, *Scope) (e *expr.Expr, handled bool, err error)

	NoWindow string // if not empty, the clause, in which no window function may stand

	groups  *Groups        // nil where no aggregate may stand
	window  *windowDefault // if not nil, a call needs no "over"
	windows *[]windowCall  // that wait to be computed

	fields map[*expr.Expr]column.Field // of the columns that have been found
}

// NewScope returns the scope of expressions on each of the rows.
func (r *Rows) NewScope(values []any) *Scope {
	return &Scope{rows: r, values: values, LookUp: r.LookUp, windows: new([]windowCall), fields: map[*expr.Expr]column.Field{}}
}

// LookUp finds a dotted name among the columns. A column may have a dot in its own name.
func (r *Rows) LookUp(parts []string) (t Term, used int, err error) {
	t, err = r.column(strings.Join(parts, "."))
	if err == nil || len(parts) == 1 {
		return t, len(parts), err
	}
	if whole, notFound := r.column(parts[0]); notFound == nil && whole.Field.Type.Kind == column.Opaque {
		return whole, 1, nil
	}
	return Term{}, 0, err
}

// ShareWindows has the window functions of s wait with those of another scope.
func (s *Scope) ShareWindows(other *Scope) { s.windows = other.windows }

// Term binds an expression. Its window functions wait for [Scope.ComputeWindows].
func (s *Scope) Term(e syntax.Expr, text string) (Term, error) {
	bound, err := resolve.Expr(e, s)
	if err != nil {
		return Term{}, err
	}
	return s.termFor(bound, text), nil
}

// termFor describes an expression: as its column if it is one, and else by a name.
func (s *Scope) termFor(e *expr.Expr, name string) Term {
	if f, isColumn := s.fields[e]; isColumn {
		return Term{f, e}
	}
	f := FieldFor(name, e)
	f.Doubt = e.Doubt
	return Term{f, e}
}

// item binds an expression that may have a name of its own, and computes its window functions.
func (s *Scope) item(item *syntax.Item) (Term, error) {
	t, err := s.Term(item.X, item.Text)
	if err != nil {
		return Term{}, err
	}
	t.Field.Name = cmp.Or(item.Alias, t.Field.Name)
	return t, s.ComputeWindows(s.rows)
}

// Column implements [resolve.Scope].
func (s *Scope) Column(parts []string) (*expr.Expr, int, error) {
	t, used, err := s.LookUp(parts)
	if err != nil {
		return nil, 0, err
	}
	s.fields[t.Expr] = t.Field
	return t.Expr, used, nil
}

// A Value is what a question mark stands for, as it was when the call was made.
type Value struct {
	Constant *expr.Expr
	Err      error
}

// Capture returns the values with a [Value] in the place of each that is no DataSet.
func Capture(values []any, isDataSet func(any) bool) []any {
	captured := slices.Clone(values)
	for i, x := range values {
		if !isDataSet(x) {
			constant, err := expr.ValueOf(x)
			captured[i] = Value{constant, err}
		}
	}
	return captured
}

// Parameter implements [resolve.Scope].
func (s *Scope) Parameter(n int) (*expr.Expr, error) {
	if n >= len(s.values) {
		return nil, errors.New("this call takes no values for question marks: compute the column with WithColumn first")
	}
	if value, isValue := s.values[n].(Value); isValue {
		return value.Constant, value.Err
	}
	node, err := s.rows.Catalog.Rows(s.values[n])
	if err != nil {
		return nil, err
	}
	if len(node.Columns) != 1 {
		return nil, fmt.Errorf("a DataSet that stands for a value must have one column, and this has %s: Select one", names.List(node.Schema().Names()))
	}
	value := s.rows.StartApart(node)
	s.rows.Then(plan.Join{Kind: plan.Single}, value).Call = "The value of a DataSet"
	return expr.Ref(Nullable(value.Columns)[0]), nil
}

// GoFunction implements [resolve.Scope].
func (s *Scope) GoFunction(name string, args []*expr.Expr) (*expr.Expr, bool, error) {
	f, err := s.rows.Catalog.Function(name)
	if f == nil || err != nil {
		return nil, false, err
	}
	fn, err := bind.Inspect(f, 0)
	if err != nil || fn.Result < 0 {
		return nil, true, fmt.Errorf("%s: %w", name, bind.ShapeError(f, "a function with a fixed number of parameters and one result, and perhaps an error"))
	}
	if len(fn.Params) != len(args) {
		return nil, true, fmt.Errorf("%s takes %d arguments, not %d: it is %s", name, len(fn.Params), len(args), bind.TypeName(f))
	}
	c := &goCall{Call: &bind.Call{Func: fn, Named: true}}
	for _, arg := range args {
		t := s.termFor(arg, arg.String())
		t.Field.Blank = t.Field.Blank || arg.Untyped && arg.IsNullConstant()
		if err := c.takeColumn(t.Field, arg); err != nil {
			return nil, true, fmt.Errorf("%s: %w", name, err)
		}
	}
	return c.expr(name), true, nil
}

// FunctionNames lists those that [resolve] does not know, for its suggestions.
func (s *Scope) FunctionNames(goPackage string) (all []string) {
	all = s.rows.Catalog.FunctionNames(goPackage)
	if goPackage != "" {
		return all
	}
	for _, f := range aggregate.Functions() {
		all = append(all, f.Name)
	}
	for _, f := range DerivedAggregates {
		all = append(all, f.Name)
	}
	for _, f := range window.Functions() {
		all = append(all, f.Name)
	}
	return all
}

// Special implements [resolve.Scope].
func (s *Scope) Special(e syntax.Expr) (_ *expr.Expr, handled bool, err error) {
	var bound *expr.Expr
	if s.First != nil {
		if bound, handled, err = s.First(e, s); handled {
			return bound, true, err
		}
	}
	switch e := e.(type) {
	case *syntax.Call:
		switch name := FunctionName(e); {
		case e.Over != nil || s.window != nil && (IsAggregate(e) || window.Lookup(name) != nil):
			bound, err = s.windowCall(e)
		case IsAggregate(e):
			bound, err = s.aggregateCall(e)
		case window.Lookup(name) != nil:
			err = fmt.Errorf("%s needs a window, as in %[1]s(...) over (order by ...)", name)
		default:
			return nil, false, nil
		}
	case *syntax.In:
		if !s.isTableOfValues(e.List) {
			return nil, false, nil
		}
		err = errors.New(`"in ?" takes a slice: to keep the rows that have a match in a DataSet, use SemiJoin, or AntiJoin for "not in"`)
	case *syntax.Subquery, *syntax.Exists, *syntax.Quantified:
		err = errors.New("a subquery can stand only in env.SQL: pass a DataSet for a question mark, or use SemiJoin")
	default:
		return nil, false, nil
	}
	return bound, true, syntax.Locate(e, err)
}

// isTableOfValues reports whether e is a question mark for a DataSet, other than one that holds a list.
func (s *Scope) isTableOfValues(e syntax.Expr) bool {
	mark, _ := e.(*syntax.Parameter)
	if mark == nil || mark.Index >= len(s.values) {
		return false
	}
	node, _ := s.rows.Catalog.Rows(s.values[mark.Index]) // its error comes with the parameter
	return node != nil && (len(node.Columns) != 1 || node.Columns[0].Type.Kind != column.List)
}

// FunctionName returns the name of a call as the tables of SQL functions have it.
func FunctionName(c *syntax.Call) string { return strings.ToLower(strings.Join(c.Name, ".")) }

// IsAggregate reports whether a call is of an aggregate function, over a window or not.
func IsAggregate(c *syntax.Call) bool {
	name := FunctionName(c)
	return aggregate.Lookup(name) != nil || LookUpDerived(name) != nil
}

func (s *Scope) exprs(trees []syntax.Expr) (es []*expr.Expr, _ error) {
	for _, tree := range trees {
		e, err := resolve.Expr(tree, s)
		if err != nil {
			return nil, err
		}
		es = append(es, e)
	}
	return es, nil
}

// Condition binds an expression that must be true or false.
func (s *Scope) Condition(tree syntax.Expr) (*expr.Expr, error) {
	e, err := resolve.Expr(tree, s)
	if err == nil {
		e, err = expr.Condition(e)
	}
	return e, syntax.Locate(tree, err)
}

// Orders binds the keys of a sort.
func (s *Scope) Orders(trees []*syntax.Order) (orders []plan.Order, _ error) {
	for _, tree := range trees {
		if tree.X == nil {
			return nil, syntax.Errorf(tree, `"order by all" is for a whole query: name the keys here`)
		}
		t, err := s.Term(tree.X, "")
		if err == nil {
			err = CheckOrder(t)
		}
		if err != nil {
			return nil, syntax.Locate(tree.X, err)
		}
		orders = append(orders, plan.Order{Expr: t.Expr, Desc: tree.Desc, NullsFirst: tree.NullsFirst})
	}
	return orders, nil
}
