// Package resolve turns the syntax of a scalar expression into a typed expression.
//
// [Expr] does the work, and asks a [Scope] about everything that the text alone does not
// settle: columns, parameters, Go functions, aggregates and subqueries. [Type], [Literal]
// and [Binary] are the parts that need no scope. Errors are *syntax.Error, and point into the text.
package resolve

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A Scope gives names their meaning.
type Scope interface {
	// Column finds the column that the first parts of a dotted name stand for. The others are its nested fields.
	Column(parts []string) (e *expr.Expr, used int, err error)

	// Parameter returns the value of question mark n, counted from 0.
	Parameter(n int) (*expr.Expr, error)

	// GoFunction is asked when no SQL function has the name, which may be dotted, and keeps its case.
	GoFunction(name string, args []*expr.Expr) (e *expr.Expr, found bool, err error)

	// Special is asked first about every node. Aggregates, windows, subqueries, unnest and group keys are its to handle.
	Special(e syntax.Expr) (x *expr.Expr, handled bool, err error)
}

// A FunctionLister is a [Scope] that knows more functions, such as aggregates, to suggest for a misspelt name.
type FunctionLister interface {
	// FunctionNames lists those of a Go package, or with "" those that have a plain name.
	FunctionNames(goPackage string) []string
}

// Expr resolves an expression.
func Expr(e syntax.Expr, scope Scope) (*expr.Expr, error) {
	x, handled, err := scope.Special(e)
	if !handled && err == nil {
		x, err = resolver{scope}.node(e)
	}
	if err != nil {
		return nil, syntax.Locate(e, err)
	}
	return x, nil
}

// Condition resolves an expression that must be true or false.
func Condition(e syntax.Expr, scope Scope) (*expr.Expr, error) {
	x, err := Expr(e, scope)
	if err != nil {
		return nil, err
	}
	x, err = expr.Condition(x)
	return x, syntax.Locate(e, err)
}

// Exprs resolves each of some expressions.
func Exprs(es []syntax.Expr, scope Scope) (xs []*expr.Expr, err error) {
	xs = make([]*expr.Expr, len(es))
	for i, e := range es {
		if xs[i], err = Expr(e, scope); err != nil {
			return nil, err
		}
	}
	return xs, nil
}

type resolver struct{ Scope }

// with resolves operands, and gives them to build.
func (r resolver) with(build func(args []*expr.Expr) (*expr.Expr, error), operands ...syntax.Expr) (*expr.Expr, error) {
	args, err := Exprs(operands, r.Scope)
	if err != nil {
		return nil, err
	}
	return build(args)
}

// apply calls a function on operands.
func (r resolver) apply(name string, operands ...syntax.Expr) (*expr.Expr, error) {
	return r.with(func(args []*expr.Expr) (*expr.Expr, error) { return expr.Call(name, args...) }, operands...)
}

func (r resolver) node(e syntax.Expr) (*expr.Expr, error) {
	switch e := e.(type) {
	case *syntax.Name:
		return r.name(e)
	case *syntax.Literal:
		return Literal(e)
	case *syntax.Parameter:
		return r.Parameter(e.Index)
	case *syntax.Unary:
		return r.unary(e)
	case *syntax.Binary:
		return r.binary(e)
	case *syntax.Logical:
		return r.logical(e)
	case *syntax.Like:
		return r.like(e)
	case *syntax.Between:
		return r.apply("between", e.X, e.Low, e.High)
	case *syntax.In:
		return r.in(e)
	case *syntax.Case:
		return r.caseExpr(e)
	case *syntax.Cast:
		return r.cast(e)
	case *syntax.Interval:
		return r.interval(e)
	case *syntax.Call:
		return r.call(e)
	case *syntax.List:
		return r.apply("list_value", e.Items...)
	case *syntax.Struct:
		return r.structOf(e.Fields)
	case *syntax.Field:
		return r.with(func(args []*expr.Expr) (*expr.Expr, error) { return expr.Member(args[0], e.Name) }, e.X)
	case *syntax.Index:
		return r.with(func(args []*expr.Expr) (*expr.Expr, error) { return expr.Index(args[0], args[1]) }, e.X, e.Index)
	case *syntax.Slice:
		return r.apply("list_slice", e.X, orNumber(e.From, "1", e.Pos), orNumber(e.To, "-1", e.Pos))
	case *syntax.Row:
		return r.row(e)
	case *syntax.Columns:
		return nil, errors.New(`columns(...) stands only in a query's select list, "where", "order by" and "distinct on"`)
	case *syntax.NamedArg:
		return nil, fmt.Errorf("this function takes no named arguments, such as %s", e.Name)
	case *syntax.Lambda:
		return nil, errors.New("a lambda stands only after the list in list_transform or list_filter")
	case *syntax.Star:
		return nil, errors.New("* stands only in a list of columns, or in count(*)")
	case *syntax.Grouping:
		return nil, fmt.Errorf(`%s stands only in "group by"`, e.Op)
	}
	return nil, errors.New("a subquery cannot stand here: use env.SQL, or pass a DataSet of one value for a ?")
}

func orNumber(e syntax.Expr, number string, pos syntax.Pos) syntax.Expr {
	if e == nil {
		return &syntax.Literal{Pos: pos, Kind: syntax.Number, Text: number}
	}
	return e
}

// Literal returns the constant that a literal spells.
func Literal(e *syntax.Literal) (*expr.Expr, error) {
	switch e.Kind {
	case syntax.Null:
		return expr.Null(nil), nil
	case syntax.Bool:
		return expr.Bool(e.Text == "true"), nil
	case syntax.String:
		return expr.Text(e.Text), nil
	}
	x, err := expr.Number(e.Text)
	return x, syntax.Locate(e, err)
}

func (r resolver) name(e *syntax.Name) (*expr.Expr, error) {
	x, used, err := r.Column(e.Parts)
	if err != nil {
		return unknownName(e, err)
	}
	for _, field := range e.Parts[used:] {
		if x, err = expr.Member(x, field); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// unknownName looks for another meaning of a name that is no column.
func unknownName(e *syntax.Name, err error) (*expr.Expr, error) {
	if _, ambiguous := errors.AsType[*names.AmbiguousError](err); ambiguous || len(e.Parts) > 1 {
		return nil, err
	}
	switch word := strings.ToLower(e.Parts[0]); {
	case e.Quoted:
		return nil, fmt.Errorf("%w\n  double quotes make a name in SQL: text is written %s", err, expr.Text(e.Parts[0]))
	case word == "current_date" || word == "current_timestamp":
		return expr.Call(word)
	case word == "nil":
		return nil, errors.New(`SQL has no nil: write "x is null" or "x is not null"`)
	}
	return nil, err
}

func (r resolver) unary(e *syntax.Unary) (*expr.Expr, error) {
	if e.Op != "not" && e.Op != "is true" && e.Op != "is false" {
		return r.apply(e.Op, e.X)
	}
	x, err := Condition(e.X, r.Scope)
	switch {
	case err != nil:
		return nil, err
	case e.Op == "not":
		return expr.Not(x), nil
	}
	return expr.Call("is not distinct from", x, expr.Bool(e.Op == "is true"))
}

func (r resolver) binary(e *syntax.Binary) (*expr.Expr, error) {
	_, rightIsRow := e.Y.(*syntax.Row)
	if left, ok := e.X.(*syntax.Row); ok && rightIsRow {
		return r.compareRows(e.Op, left, e.Y)
	}
	if err := checkNoBareDate(e); err != nil {
		return nil, err
	}
	return r.with(func(args []*expr.Expr) (*expr.Expr, error) { return Binary(e.Op, args[0], args[1]) }, e.X, e.Y)
}

var bareDate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(19|20)\d\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])\b`)
})

// checkNoBareDate refuses 2025-02-01, which is a subtraction, but is never meant as one.
func checkNoBareDate(e *syntax.Binary) error {
	inner, _ := e.X.(*syntax.Binary)
	if inner == nil {
		return nil
	}
	year, _ := inner.X.(*syntax.Literal)
	if year == nil || year.Kind != syntax.Number {
		return nil
	}
	if date := bareDate().FindString(year.Source[year.Offset:]); date != "" {
		return syntax.Errorf(year, "%s would subtract: a date is written in quotes, as in '%[1]s'", date)
	}
	return nil
}

// Binary applies the operator of a syntax.Binary.
func Binary(op string, x, y *expr.Expr) (*expr.Expr, error) {
	if op == "at time zone" {
		return expr.Call("timezone", y, x)
	}
	return expr.Call(op, x, y)
}

// compareRows compares field by field, and the first that differs decides. As in a struct,
// a missing field equals another, and is greater than any value.
func (r resolver) compareRows(op string, left *syntax.Row, other syntax.Expr) (*expr.Expr, error) {
	right, ok := other.(*syntax.Row)
	if !ok || len(right.Items) != len(left.Items) {
		return nil, syntax.Errorf(other, "expected a row of %d values", len(left.Items))
	}
	isOrder := op == "<" || op == "<=" || op == ">" || op == ">="
	if !isOrder && op != "=" && op != "<>" && op != "is not distinct from" {
		return nil, fmt.Errorf("the operator %s does not take rows", op)
	}
	var equalSoFar, decided []*expr.Expr
	for k, item := range right.Items {
		pair, err := Exprs([]syntax.Expr{left.Items[k], item}, r.Scope)
		if err != nil {
			return nil, err
		}
		if isOrder {
			inOrder, err := orderFields(op[:1], pair[0], pair[1])
			if err != nil {
				return nil, syntax.Locate(item, err)
			}
			decided = append(decided, expr.And(expr.And(equalSoFar...), inOrder))
		}
		equal, err := expr.Call("is not distinct from", pair...)
		if err != nil {
			return nil, syntax.Locate(item, err)
		}
		equalSoFar = append(equalSoFar, equal)
	}
	switch op {
	case "<", ">":
		return expr.Or(decided...), nil
	case "<>":
		return expr.Not(expr.And(equalSoFar...)), nil
	}
	return expr.Or(append(decided, expr.And(equalSoFar...))...), nil
}

// orderFields is x < y or x > y, where a missing value is the greatest.
func orderFields(op string, x, y *expr.Expr) (*expr.Expr, error) {
	ofValues, err := expr.Call(op, x, y)
	if err != nil {
		return nil, err
	}
	ofMissing, err := expr.Call(op, expr.IsNull(x), expr.IsNull(y))
	if err != nil {
		return nil, err
	}
	return expr.Call("coalesce", ofValues, ofMissing)
}

func (r resolver) logical(e *syntax.Logical) (_ *expr.Expr, err error) {
	args := make([]*expr.Expr, len(e.Args))
	for i, a := range e.Args {
		if args[i], err = Condition(a, r.Scope); err != nil {
			return nil, err
		}
	}
	return expr.Call(e.Op, args...)
}

func (r resolver) like(e *syntax.Like) (*expr.Expr, error) {
	switch {
	case e.Op == "similar to":
		return r.apply("regexp_full_match", e.X, e.Pattern)
	case e.Op == "~":
		return r.apply("regexp_matches", e.X, e.Pattern)
	case e.Op == "~*":
		return r.apply("regexp_matches", e.X, e.Pattern, &syntax.Literal{Pos: e.Pos, Kind: syntax.String, Text: "i"})
	case e.Escape != nil:
		return r.apply(e.Op, e.X, e.Pattern, e.Escape)
	}
	return r.apply(e.Op, e.X, e.Pattern)
}

func (r resolver) in(e *syntax.In) (*expr.Expr, error) {
	if e.Any {
		return r.with(func(args []*expr.Expr) (*expr.Expr, error) { return equalsAny(args[0], args[1]) }, e.X, e.List)
	}
	if e.List != nil {
		return r.with(func(args []*expr.Expr) (*expr.Expr, error) {
			found, err := expr.InList(args[0], args[1])
			if _, written := e.List.(*syntax.List); err == nil && written && found.IsBool(false) {
				return expr.And(expr.IsNull(args[0]), expr.Null(column.BoolType)), nil // even "null in ()" is missing
			}
			return found, err
		}, e.X, e.List)
	}
	if row, ok := e.X.(*syntax.Row); ok {
		matches := make([]*expr.Expr, len(e.Items))
		for i, item := range e.Items {
			var err error
			if matches[i], err = r.compareRows("=", row, item); err != nil {
				return nil, err
			}
		}
		return expr.Or(matches...), nil
	}
	return r.with(func(args []*expr.Expr) (*expr.Expr, error) {
		_, isParameter := e.Items[0].(*syntax.Parameter)
		if isParameter && len(e.Items) == 1 && args[1].Type.Kind == column.List && args[0].Type.Kind != column.List {
			return expr.InList(args[0], args[1]) // "in (?)" with a slice
		}
		return expr.Call("in", args...)
	}, append([]syntax.Expr{e.X}, e.Items...)...)
}

// equalsAny is x = any(list): the list is to x what a subquery of its elements would be.
func equalsAny(x, list *expr.Expr) (*expr.Expr, error) {
	found, err := expr.InList(x, list)
	if err != nil || list.Type.Kind != column.List { // it is then NULL
		return expr.Bool(false), err
	}
	// These take any list, and any two counts.
	all, _ := expr.Call("len", list)
	present, _ := expr.Call("list_count", list)
	hasAny, _ := expr.Call(">", all, expr.Int(0))
	hasMissing, _ := expr.Call("<", present, all)
	return expr.Call("case", hasAny, expr.Or(found, expr.And(hasMissing, expr.Null(column.BoolType))), expr.Bool(false))
}

func (r resolver) caseExpr(e *syntax.Case) (*expr.Expr, error) {
	if e.Operand == nil {
		return r.branches(e, expr.Condition)
	}
	operand, err := Expr(e.Operand, r.Scope)
	if err != nil {
		return nil, err
	}
	return expr.Share(operand, func(operand *expr.Expr) (*expr.Expr, error) {
		return r.branches(e, func(when *expr.Expr) (*expr.Expr, error) { return expr.Call("=", operand, when) })
	})
}

// branches builds a case whose conditions are made by test from what follows each "when".
func (r resolver) branches(e *syntax.Case, test func(when *expr.Expr) (*expr.Expr, error)) (*expr.Expr, error) {
	var args []*expr.Expr
	for i, when := range e.Whens {
		pair, err := Exprs([]syntax.Expr{when, e.Thens[i]}, r.Scope)
		if err != nil {
			return nil, err
		}
		if pair[0], err = test(pair[0]); err != nil {
			return nil, syntax.Locate(when, err)
		}
		args = append(args, pair...)
	}
	if e.Else != nil {
		otherwise, err := Expr(e.Else, r.Scope)
		if err != nil {
			return nil, err
		}
		args = append(args, otherwise)
	}
	return expr.Call("case", args...)
}

func (r resolver) interval(e *syntax.Interval) (*expr.Expr, error) {
	return r.with(func(args []*expr.Expr) (*expr.Expr, error) {
		if e.Unit == "" {
			return expr.Cast(args[0], column.IntervalType)
		}
		return expr.IntervalOf(args[0], e.Unit)
	}, e.X)
}

// row makes a struct of (a, b), with the fields v1 and v2.
func (r resolver) row(e *syntax.Row) (*expr.Expr, error) {
	var fields []*syntax.NamedArg
	for i, item := range e.Items {
		fields = append(fields, &syntax.NamedArg{Name: fmt.Sprint("v", i+1), X: item})
	}
	return r.structOf(fields)
}

func (r resolver) structOf(fields []*syntax.NamedArg) (*expr.Expr, error) {
	var fieldNames []string
	var values []syntax.Expr
	for _, f := range fields {
		fieldNames, values = append(fieldNames, f.Name), append(values, f.X)
	}
	return r.with(func(args []*expr.Expr) (*expr.Expr, error) { return expr.NamedStruct(fieldNames, args) }, values...)
}
