package expr

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
)

// A class is a group of column types that SQL treats alike. Unlike a column.Kind, it tells durations from numbers.
type class uint8

const (
	otherClass class = iota // library types, maps and interfaces
	boolClass
	integerClass
	decimalClass
	floatClass
	textClass
	bytesClass
	timeClass // dates, datetimes and instants
	clockClass
	durationClass
	intervalClass
	listClass
	structClass
)

func classOf(t *column.Type) class {
	switch {
	case t.Logical == column.TimeOfDay:
		return clockClass
	case t.Go == column.DurationType.Go:
		return durationClass
	case t.Go == column.IntervalType.Go:
		return intervalClass
	case t.IsDecimal():
		return decimalClass
	}
	return classes[t.Kind]
}

var classes = [...]class{
	column.Bool: boolClass, column.Int: integerClass, column.Uint: integerClass, column.Float: floatClass,
	column.String: textClass, column.Bytes: bytesClass, column.Time: timeClass,
	column.List: listClass, column.Struct: structClass, column.Opaque: otherClass,
}

var float32Type = column.TypeOf(reflect.TypeFor[float32]())

func isNumber(t *column.Type) bool {
	c := classOf(t)
	return c == integerClass || c == decimalClass || c == floatClass
}

func isSpan(t *column.Type) bool { return classOf(t) == durationClass || classOf(t) == intervalClass }

func isUint64(t *column.Type) bool { return t.Kind == column.Uint && t.Go.Size() == 8 }

func isFloat32(t *column.Type) bool { return t.Kind == column.Float && t.Go.Size() == 4 }

// fitsInt64 reports whether t is a type of integers whose Ints are their values.
func fitsInt64(t *column.Type) bool { return classOf(t) == integerClass && !isUint64(t) }

// isDynamic reports whether each value has a type of its own, as in a JSON field that is now a number and now text.
func isDynamic(t *column.Type) bool { return t.Go.Kind() == reflect.Interface }

// describe names the type of e for a message.
func describe(e *Expr) string {
	switch {
	case e.isBlank():
		return "null"
	case classOf(e.Type) == clockClass:
		return "time of day"
	}
	return e.Type.String()
}

// Unify brings expressions to one type, as case, coalesce and union do.
// If all are NULL or Blank, they are returned as they are.
func Unify(es ...*Expr) ([]*Expr, error) { return unify(es, promote) }

// A promotion gives the type in which two come together, or nil.
type promotion func(a, b *column.Type) *column.Type

func unify(es []*Expr, promoted promotion) ([]*Expr, error) {
	t, err := commonType(es, promoted)
	if t == nil {
		return es, err
	}
	out := make([]*Expr, len(es))
	for i, e := range es {
		if out[i], err = Cast(e, t); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// commonType looks first at what has a type, then at number literals, and last at text
// literals. A literal takes the type so far if that can hold it, and widens it if not.
func commonType(es []*Expr, promoted promotion) (t *column.Type, err error) {
	isTyped := func(e *Expr) bool { return !e.Untyped }
	var first *Expr
	for _, turn := range []func(*Expr) bool{isTyped, (*Expr).isNumberLiteral, (*Expr).isTextLiteral} {
		for _, e := range es {
			if !turn(e) {
				continue
			}
			if t == nil {
				t, first = e.Type, e
				continue
			}
			t = promoted(t, typeBeside(e, t))
			if t == nil {
				return nil, mismatch(first, e)
			}
		}
	}
	return t, nil
}

func mismatch(a, b *Expr) error {
	remedy := "cast one of them"
	switch {
	case a.Doubt != "" || b.Doubt != "":
		return errors.Join(CheckOrder(a), CheckOrder(b))
	case isSpan(a.Type) && isNumber(b.Type) || isNumber(a.Type) && isSpan(b.Type):
		remedy = "give the number a unit, as in interval 5 second, or take the seconds with epoch(x)"
	case classOf(a.Type) == timeClass && isNumber(b.Type) && fold(b).isValue():
		remedy = "write a date in quotes, as in '2025-02-01', or take a number with year(x) or epoch(x)"
	}
	return fmt.Errorf("%s is %s and %s is %s, which do not go together: %s", a.brief(), describe(a), b.brief(), describe(b), remedy)
}

// typeBeside returns the type that e asks for when it stands beside values of type t.
func typeBeside(e *Expr, t *column.Type) *column.Type {
	switch {
	case e.isTextLiteral():
		return textTypeBeside(e.Value.Str(0), t)
	case e.isNumberLiteral() && isNumber(t):
		if t.Kind == column.Float && (e.Type.Kind != column.Float || isFloat32(t)) && converts(e, t) {
			return t
		}
		if e.Type.Kind == column.Float && t.Kind != column.Float {
			return e.Type
		}
		if _, lost := column.Narrow(e.Value, t); lost == nil {
			return t
		}
		if t.Kind == column.Decimal {
			return decimalTypeOf(e)
		}
	case classOf(t) == durationClass && e.isValue() && classOf(e.Type) == intervalClass:
		if months, _, _ := intervalAt(e.Value, 0).Parts(); months == 0 && converts(e, t) {
			return t
		}
	case e.Type.Kind == column.List && t.Kind == column.List && e.isValue() && e.Value.Spans[0].Len == 0:
		return t
	}
	return e.Type
}

func converts(e *Expr, t *column.Type) bool {
	_, err := Cast(e, t)
	return err == nil
}

// textTypeBeside takes care that nothing is cut off the literal: beside a date, '2024-03-25 12:00' is a datetime.
func textTypeBeside(s string, t *column.Type) *column.Type {
	switch classOf(t) {
	case integerClass, decimalClass:
		if number, err := Number(s); err == nil {
			return typeBeside(number, t)
		}
	case timeClass:
		if at, zoned, err := parseTime(s); err == nil && zoned {
			return column.TimeType
		} else if err == nil && !column.IsDay(at) {
			return column.DateTimeType
		}
	case otherClass:
		if isDynamic(t) {
			return column.StringType
		}
	}
	return t
}

// timeTypeOf returns the type of time that text spells.
func timeTypeOf(s string) *column.Type {
	if len(s) > len(time.DateOnly) {
		return textTypeBeside(s, column.DateTimeType)
	}
	return column.DateType
}

// decimalTypeOf returns the smallest type of decimals for the values of e, an integer or a decimal.
func decimalTypeOf(e *Expr) *column.Type {
	switch {
	case e.Type.IsDecimal():
		return e.Type
	case e.isValue():
		return column.DecimalOf(digits(e.Value.Decimal(0)), 0)
	}
	return column.DecimalOf(e.Type.WholeDigits(), 0)
}

// promote is column.Promote, but for what it does not know: durations are not numbers, and go with intervals.
func promote(a, b *column.Type) *column.Type {
	switch {
	case a.Equal(b):
		return a
	case isSpan(a) && isSpan(b):
		return column.IntervalType
	case a.IsNumber() && b.IsNumber() && (!isNumber(a) || !isNumber(b)):
		return nil
	case isDynamic(a) || isDynamic(b):
		return column.AnyType
	}
	return column.Promote(a, b)
}

// promoteToCompare finds a type to which integers and decimals of both types convert without fail.
func promoteToCompare(a, b *column.Type) *column.Type {
	switch {
	case isDynamic(a):
		return widest(b)
	case isDynamic(b):
		return widest(a)
	case a.Kind == column.Bool && isNumber(b):
		return b
	case b.Kind == column.Bool && isNumber(a):
		return a
	}
	t := promote(a, b)
	switch {
	case t == nil:
	case t.Kind == column.Int && (isUint64(a) || isUint64(b)):
		return column.DecimalOf(column.Uint64Type.WholeDigits(), 0)
	case t.Kind == column.Decimal && max(a.WholeDigits(), b.WholeDigits())+t.Scale > decimal.MaxDigits:
		return column.AnyDecimalType
	}
	return t
}

// promoteToEquate also reads text as the type that it is compared with.
func promoteToEquate(a, b *column.Type) *column.Type {
	if t := promoteToCompare(a, b); t != nil {
		return t
	}
	if b.Kind == column.String {
		a, b = b, a
	}
	if a.Kind != column.String || !b.Scalar() && !b.Unmarshals() {
		return nil
	}
	return widest(b)
}

// widest returns the type to which a value of unknown size is cast to be compared with t. As an integer, 1.4 would equal 1.
func widest(t *column.Type) *column.Type {
	switch classOf(t) {
	case integerClass, decimalClass:
		return column.AnyDecimalType
	case timeClass:
		return column.TimeType
	}
	return t
}

// CheckOrder says why the values of e have no order that can be relied on, if they have none.
func CheckOrder(e *Expr) error {
	if e.Doubt == "" {
		return nil
	}
	name := e.Name
	e.Walk(func(part *Expr) {
		if part.Kind == ColumnRef && part.Doubt == e.Doubt {
			name = part.Name
		}
	})
	return fmt.Errorf("column %q is text, since %s", name, e.Doubt)
}
