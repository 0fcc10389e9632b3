package expr

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/names"
)

func init() {
	define("",
		function{
			names: "cast", kernel: func(e *Expr) kernel { return castKernel(e.Args[0].Type, e.Type) },
			fails: func(e *Expr) bool { return castCanFail(e.Args[0].Type, e.Type) },
		},
		function{names: "try_cast", nulls: makesNulls, kernel: func(e *Expr) kernel {
			cast := castKernel(e.Args[0].Type, e.Type)
			return func(c *call) (*column.Vector, error) {
				c.forgiving = true
				return cast(c)
			}
		}},
		function{names: "convert", kernel: convertKernel, fails: func(e *Expr) bool { return convertCanFail(e.Args[0].Type, e.Type) }},
		// The column stays an argument, so that it is read, and its first value is noticed.
		function{names: "blank", nulls: makesNulls, kernel: anyRows(func(*column.Vector, *call, int) error { return errNull })},
	)
}

// Cast returns e as type t, with SQL's meaning: numbers are rounded, and text is read. A literal is cast at once.
func Cast(e *Expr, t *column.Type) (*Expr, error) { return newCast("cast", e, t) }

// TryCast is [Cast], but gives a missing value where that would fail.
func TryCast(e *Expr, t *column.Type) (*Expr, error) { return newCast("try_cast", e, t) }

func newCast(name string, e *Expr, t *column.Type) (*Expr, error) {
	switch {
	case e.isBlank():
		return blankAs(e, t), nil
	case e.Type.Equal(t) && e.Untyped:
		return constant(e.Value), nil
	case e.Type.Equal(t):
		return e, nil
	case e.Type.Kind == column.List && t.Kind == column.List && e.isValue() && e.Value.Spans[0].Len == 0:
		empty := column.New(t, 1)
		empty.EndList(0)
		return constant(empty), nil
	case castKernel(e.Type, t) == nil:
		return nil, fmt.Errorf("%s is %s, which cannot be cast to %s%s", e.brief(), describe(e), sqlTypeName(t), castHint(e.Type, t))
	}
	cast := apply(name, t, e)
	if e.Untyped {
		return evalConstant(cast)
	}
	return foldCall(cast), nil
}

func castHint(from, to *column.Type) string {
	switch {
	case isNumber(from) && to.Kind == column.Time:
		return ": use to_timestamp(seconds), epoch_ms(milliseconds) or make_date(year, month, day)"
	case isNumber(from) && isSpan(to):
		return ": give it a unit, as in to_seconds(x)"
	case isNumber(to) && (from.Kind == column.Time || isSpan(from)):
		return ": use epoch(x) for the seconds"
	}
	return ""
}

// blankAs returns e, which has no values, as type t.
func blankAs(e *Expr, t *column.Type) *Expr {
	switch {
	case e.Kind == Constant:
		return Null(t)
	case e.Type.Equal(t):
		typed := *e
		typed.Untyped = false
		return &typed
	}
	return apply("blank", t, e)
}

// Convert returns e as type t, with the meaning of column.Convert: it fails on a value that would change.
func Convert(e *Expr, t *column.Type) *Expr {
	switch {
	case e.Type.Equal(t):
		return e
	case e.isBlank():
		return blankAs(e, t)
	}
	return foldCall(apply("convert", t, e))
}

func convertKernel(e *Expr) kernel {
	from := e.Args[0].Type
	isNearestFloat := e.Type.Kind == column.Float && !convertCanFail(from, e.Type)
	if (isLossless(from, e.Type) || isNearestFloat) && castKernel(from, e.Type) != nil {
		return castKernel(from, e.Type)
	}
	return convertValues
}

func convertValues(c *call) (*column.Vector, error) {
	v := c.args[0]
	out, err := column.Convert(v, c.typ)
	if err == nil {
		return out, nil
	}
	return c.each(func(out *column.Vector, i int) error { // to find the first row that fails
		one, err := column.Convert(v.Slice(i, i+1), c.typ)
		if err == nil {
			out.AppendFrom(one, 0)
		}
		return err
	})
}

func convertCanFail(from, to *column.Type) bool {
	dropsZone := from.Kind == column.Time && to.Kind == column.Time && !to.IsDate()
	isExactFloat := from.Kind == column.Decimal && from.WholeDigits() <= 15 && to.Kind == column.Float && !isFloat32(to)
	return !isLossless(from, to) && !dropsZone && !isExactFloat && !sameStorage(from, to) && (!from.IsDecimal() || to.Kind != column.String)
}

// sameStorage reports whether two types differ only in their Go names.
func sameStorage(from, to *column.Type) bool {
	return from.Kind == to.Kind && (from.Kind == column.String || from.Kind == column.Bytes || from.Kind == column.Bool)
}

// isLossless reports whether every value of one type is also one of the other, which has them in the same order.
func isLossless(from, to *column.Type) bool {
	source, target := classOf(from), classOf(to)
	isFixed := source == integerClass || from.Kind == column.Decimal
	switch {
	case from.Equal(to) || sameStorage(from, to):
		return true
	case source == integerClass && target == integerClass:
		if from.Kind == to.Kind {
			return from.Go.Size() <= to.Go.Size()
		}
		return to.Kind == column.Int && from.Go.Size() < to.Go.Size()
	case isFixed && target == decimalClass:
		return to.Kind == column.Opaque || from.Scale <= to.Scale && from.WholeDigits() <= to.WholeDigits()
	case (source == integerClass || source == floatClass) && target == floatClass:
		return from.Go.Size() < to.Go.Size() || source == floatClass && from.Go.Size() == to.Go.Size()
	case source == timeClass && target == timeClass:
		return from.IsDate() || to.IsInstant() || from.Logical == to.Logical
	}
	return false
}

func castCanFail(from, to *column.Type) bool {
	switch target := classOf(to); {
	case isLossless(from, to):
		return false
	case from.Kind == column.List && target == listClass:
		return castCanFail(from.Elem, to.Elem)
	case target == textClass:
		return from.Kind == column.Bytes
	case target == floatClass:
		return !isNumber(from) || isFloat32(to) && from.Kind == column.Float
	case target == boolClass:
		return !isNumber(from)
	case target == integerClass && from.Kind == column.Bool:
		return false
	case target == timeClass || target == clockClass:
		return from.Kind != column.Time
	case target == intervalClass:
		return classOf(from) != durationClass
	}
	return true
}

// castKernel returns nil if there is no such cast.
func castKernel(from, to *column.Type) kernel {
	source, target := classOf(from), classOf(to)
	switch {
	case from.Equal(to) || sameStorage(from, to):
		return func(c *call) (*column.Vector, error) { return c.retyped(c.args[0]), nil }
	case isDynamic(to):
		return convertValues
	case target == textClass:
		return castToText
	case source == textClass:
		return textCast(to)
	case isDynamic(from):
		return dynamicCast(to)
	case (isNumber(from) || source == boolClass) && (isNumber(to) || target == boolClass):
		return numberCast(from, to)
	case source == timeClass && (target == timeClass || target == clockClass):
		return castTime
	case source == durationClass && target == intervalClass:
		return anyRows(func(out *column.Vector, c *call, i int) error {
			out.AppendObject(intervalAt(c.args[0], i))
			return nil
		})(nil)
	case source == intervalClass && target == durationClass:
		return intRows(func(c *call, i int) (int64, error) { return durationOf(intervalAt(c.args[0], i)) })(nil)
	case source == listClass && target == listClass:
		return listCast(from, to)
	case source == structClass && target == structClass:
		return structCast(from, to)
	}
	return nil
}

var errLongDuration = errors.New("a duration holds at most 292 years")

func durationOf(in date.Interval) (int64, error) {
	d, fits := in.Duration()
	if !fits {
		return 0, errLongDuration
	}
	return int64(d), nil
}

// castTime reads an instant's clock in its own zone, and takes a time without a zone to be in UTC.
func castTime(c *call) (*column.Vector, error) {
	v := c.args[0]
	if c.typ.IsInstant() || c.typ.Logical == column.DateTime && v.Zone == nil && v.Zones == nil {
		return c.retyped(v), nil
	}
	out, values := c.intResult()
	for i := range values {
		clock := localSeconds(v, i)
		switch c.typ.Logical {
		case column.Date:
			clock -= floorMod(clock, date.Seconds)
		case column.TimeOfDay:
			clock = floorMod(clock, date.Seconds)*int64(time.Second) + int64(v.Nano(i))
		}
		values[i] = clock
	}
	if c.typ.Logical == column.DateTime {
		out.Nanos = v.Nanos
	}
	return out, nil
}

// castPart runs a cast on elements or fields, in memory of its own.
func castPart(outer *call, cast kernel, v *column.Vector, to *column.Type) (*column.Vector, error) {
	if v.Len == 0 {
		return column.New(to, 0), nil
	}
	return cast(&call{n: v.Len, args: []*column.Vector{v}, null: v.Null, typ: to, forgiving: outer.forgiving})
}

func listCast(from, to *column.Type) kernel {
	cast := castKernel(from.Elem, to.Elem)
	if cast == nil {
		return nil
	}
	return func(c *call) (*column.Vector, error) {
		v := c.args[0]
		spans, rows := v.Flatten()
		elems, err := castPart(c, cast, v.Children[0].Take(rows), to.Elem)
		out := &column.Vector{Type: to, Len: c.n, Null: v.Null, Spans: spans, Children: []*column.Vector{elems}}
		if err != nil {
			out = head(out, slices.IndexFunc(spans, func(s column.Span) bool { return int(s.Off+s.Len) > elems.Len }))
		}
		return out, err
	}
}

// structCast matches fields by name.
func structCast(from, to *column.Type) kernel {
	index := names.NewIndex(from.Fields.Names())
	places, casts := make([]int, len(to.Fields)), make([]kernel, len(to.Fields))
	for k, f := range to.Fields {
		places[k] = index.Same(f.Name)
		if places[k] < 0 {
			return nil
		}
		casts[k] = castKernel(from.Fields[places[k]].Type, f.Type)
		if casts[k] == nil {
			return nil
		}
	}
	return func(c *call) (_ *column.Vector, failure error) {
		out := &column.Vector{Type: to, Len: c.n, Null: c.null}
		for k, f := range to.Fields {
			child, err := castPart(c, casts[k], head(c.args[0].Children[places[k]], out.Len), f.Type)
			if err != nil {
				out.Len, failure = child.Len, err
			}
			out.Children = append(out.Children, child)
		}
		return out.Slice(0, out.Len), failure
	}
}

// dynamicCast casts each value by the type that it turns out to have.
func dynamicCast(to *column.Type) kernel {
	return anyRows(func(out *column.Vector, c *call, i int) error {
		x, err := ValueOf(c.args[0].Objects[i])
		if err != nil {
			return err
		}
		if isDynamic(x.Type) || x.Type.Kind == column.Opaque && !x.Type.IsDecimal() {
			return out.AppendValue(c.args[0].Objects[i])
		}
		if x, err = Cast(x, to); err != nil {
			return err
		}
		if x, err = evalConstant(x); err == nil {
			out.AppendFrom(x.Value, 0)
		}
		return err
	})(nil)
}

// appendRounded appends d to a vector of integers or decimals.
func appendRounded(out *column.Vector, d decimal.Decimal) error {
	t := out.Type
	if t.Kind == column.Opaque {
		out.AppendDecimal(d)
		return nil
	}
	rounded, _, fits := decimal.Rescale(d, t.Scale)
	x := decimal.Coefficient(rounded)
	small, isSmall := x.Int64()
	switch {
	case fits && t.Kind == column.Decimal && x.HasDigits(t.Precision):
		out.AppendCoefficient(x)
	case t.Kind == column.Int && isSmall && column.Fits(small, t.Kind, t.Go.Bits()),
		t.Kind == column.Uint && x.High == 0 && column.Fits(small, t.Kind, t.Go.Bits()):
		out.AppendInt(small)
	default:
		return outOfRange(d, t)
	}
	return nil
}

func outOfRange(x any, t *column.Type) error {
	return fmt.Errorf("%v does not fit %s", x, sqlTypeName(t))
}
