package expr

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
)

// ConstantOf returns value i of v as a constant.
func ConstantOf(v *column.Vector, i int) *Expr {
	one := column.New(v.Type, 1)
	one.AppendFrom(v, i)
	return constant(one)
}

// constant wraps a vector of one value that nothing else will write to.
func constant(v *column.Vector) *Expr {
	return &Expr{Kind: Constant, Type: v.Type, Nullable: v.IsNull(0), Value: v}
}

func untyped(e *Expr) *Expr {
	out := *e
	out.Untyped = true
	return &out
}

// Null returns a missing value of type t. If t is nil, it is the literal NULL, which takes any type.
func Null(t *column.Type) *Expr {
	if t == nil {
		return untyped(Null(column.StringType))
	}
	return constant(column.Nulls(t, 1))
}

// Bool returns true or false.
func Bool(b bool) *Expr { return constant(column.FromInts(column.BoolType, []int64{bit(b)})) }

// Int returns an integer literal.
func Int(x int64) *Expr { return untyped(constant(column.FromInts(column.Int64Type, []int64{x}))) }

// Text returns a text literal.
func Text(s string) *Expr {
	v := column.New(column.StringType, 1)
	v.AppendString(s)
	return untyped(constant(v))
}

// Number returns a number literal: an integer, a decimal, or a float if it has an exponent or too many digits.
func Number(text string) (*Expr, error) {
	if x, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(x), nil
	}
	if d, err := decimal.Parse(text); err == nil && !strings.ContainsAny(text, "eE") {
		return decimalLiteral(d), nil
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a number that float64 can hold", text)
	}
	return untyped(constant(column.FromFloats([]float64{x}))), nil
}

func decimalLiteral(d decimal.Decimal) *Expr {
	v := column.New(column.DecimalOf(max(digits(d), d.Scale()), d.Scale()), 1)
	v.AppendDecimal(d)
	return untyped(constant(v))
}

func digits(d decimal.Decimal) int { return len(decimal.Coefficient(d).Abs().Append(nil)) }

// ValueOf returns a copy of a Go value as a constant. A slice is a list, and nil is NULL.
// Go's own numbers and strings are like literals.
func ValueOf(x any) (*Expr, error) {
	switch x := x.(type) {
	case nil:
		return Null(nil), nil
	case int:
		return Int(int64(x)), nil
	case int64:
		return Int(x), nil
	case string:
		return Text(x), nil
	case float64:
		return untyped(constant(column.FromFloats([]float64{x}))), nil
	case decimal.Decimal:
		return decimalLiteral(x), nil
	case []any:
		return listOfValues(x)
	}
	value := reflect.ValueOf(x)
	switch value.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		return nil, fmt.Errorf("a %s cannot be a value in an expression", column.GoName(value.Type()))
	case reflect.Slice:
		if value.IsNil() { // to a Go programmer, it is empty
			value = reflect.MakeSlice(value.Type(), 0, 0)
		}
	}
	v, err := column.FromValues(column.TypeOf(value.Type()), column.Clone(value.Interface()))
	if err != nil {
		return nil, err
	}
	return constant(v), nil
}

func listOfValues(values []any) (*Expr, error) {
	items := make([]*Expr, len(values))
	for i, x := range values {
		var err error
		if items[i], err = ValueOf(x); err != nil {
			return nil, err
		}
	}
	list, err := Call("list_value", items...)
	if err != nil {
		return nil, err
	}
	return fold(list), nil
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// IsNullConstant reports whether e is a constant that is missing.
func (e *Expr) IsNullConstant() bool { return e.Kind == Constant && e.Value.IsNull(0) }

// isValue reports whether e is a constant that is present.
func (e *Expr) isValue() bool { return e.Kind == Constant && !e.Value.IsNull(0) }

// IsBool reports whether e is the constant b.
func (e *Expr) IsBool(b bool) bool {
	return e.isValue() && e.Type.Kind == column.Bool && e.Value.Ints[0] == bit(b)
}

// isBlank reports whether e is the literal NULL or a Blank column: it has no values, so any type will do.
func (e *Expr) isBlank() bool { return e.Untyped && !e.isValue() }

func (e *Expr) isTextLiteral() bool { return e.Untyped && e.isValue() && e.Type.Kind == column.String }

func (e *Expr) isNumberLiteral() bool { return e.Untyped && e.isValue() && e.Type.IsNumber() }

// constantText returns the value of e if it is text that is known before any row is.
func constantText(e *Expr) (string, bool) {
	e = fold(e)
	if e.isValue() && e.Type.Kind == column.String {
		return e.Value.Str(0), true
	}
	return "", false
}

// constantInt is constantText for integers.
func constantInt(e *Expr) (int64, bool) {
	e = fold(e)
	if e.isValue() && fitsInt64(e.Type) {
		return e.Value.Ints[0], true
	}
	return 0, false
}

// fold replaces the parts of e that depend on no row by their values, unless they fail.
func fold(e *Expr) *Expr { return e.Replace(foldCall) }

// foldCall folds a call whose arguments are all constants.
func foldCall(e *Expr) *Expr {
	if e.Kind != FuncCall || table[e.Name].volatile || e.isBound() {
		return e
	}
	for _, a := range e.Args {
		if a.Kind != Constant {
			return e
		}
	}
	if folded, err := evalConstant(e); err == nil {
		return folded
	}
	return e
}

// evalConstant computes an expression that has no columns.
func evalConstant(e *Expr) (*Expr, error) {
	v, err := (&compiler{}).value(e).eval(frame{n: 1})
	if err != nil {
		return nil, err.Err
	}
	return constant(v), nil
}
