package aggregate

import (
	"fmt"
	"math"
	"reflect"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
)

// A resultRule gives the type of a call, or says what is wrong with its arguments.
type resultRule func(c *call) (*column.Type, error)

func counts(*call) (*column.Type, error)     { return column.Int64Type, nil }
func float(*call) (*column.Type, error)      { return column.Float64Type, nil }
func sameType(c *call) (*column.Type, error) { return c.args[0].Type, nil }

func (c *call) needs(what string, in column.Field) error {
	return fmt.Errorf("column %q is %s, but %s needs %s", in.Name, in.Type, c.Func, what)
}

// isNumber counts bools as 0 and 1.
func isNumber(t *column.Type) bool { return t.IsNumber() || t.Kind == column.Bool }

func ofNumbers(rule resultRule) resultRule {
	return func(c *call) (*column.Type, error) {
		for _, in := range c.args {
			if !isNumber(in.Type) {
				return nil, c.needs("numbers", in)
			}
		}
		return rule(c)
	}
}

func ofConditions(rule resultRule) resultRule {
	return func(c *call) (*column.Type, error) {
		if c.args[0].Type.Kind != column.Bool {
			return nil, c.needs("a condition", c.args[0])
		}
		return rule(c)
	}
}

func ofIntegers(c *call) (*column.Type, error) {
	if !c.args[0].Type.Integral() {
		return nil, c.needs("integers", c.args[0])
	}
	return sameType(c)
}

func floatOrDuration(c *call) (*column.Type, error) {
	if t := c.args[0].Type; t.Go == column.DurationType.Go {
		return t, nil
	}
	return column.Float64Type, nil
}

// sumType widens narrow numbers, and leaves others as they were declared.
func sumType(c *call) (*column.Type, error) {
	switch t := c.args[0].Type; {
	case t.Kind == column.Decimal:
		return column.DecimalOf(decimal.MaxDigits, t.Scale), nil
	case t.Logical == column.TimeOfDay:
		return column.DurationType, nil
	case t.IsDecimal() || t.Go.Size() == 8:
		return t, nil
	case t.Kind == column.Float:
		return column.Float64Type, nil
	case t.Kind == column.Uint:
		return column.Uint64Type, nil
	}
	return column.Int64Type, nil
}

func (c *call) overflow() error {
	return fmt.Errorf("%s overflows %s: convert the column to float64 first", c.Name, c.typ)
}

// listType is a slice of the values' own type, unless it has to hold missing ones.
func listType(c *call) (*column.Type, error) {
	t := c.args[0].Type
	if !c.SkipMissing || t.Kind == column.Struct && t.Go.Kind() == reflect.Map {
		return column.ListOf(t), nil
	}
	return &column.Type{Kind: column.List, Go: reflect.SliceOf(t.Go), Elem: t}, nil
}

func joinedType(c *call) (*column.Type, error) {
	if c.args[0].Type.Kind != column.String {
		return nil, c.needs("text", c.args[0])
	}
	for _, separator := range c.Params {
		if _, ok := separator.(string); !ok && separator != nil {
			return nil, fmt.Errorf("the separator of %s must be text, not %v", c.Name, separator)
		}
	}
	return column.StringType, nil
}

func canInterpolate(t *column.Type) bool { return isNumber(t) || t.Kind == column.Time }

func medianType(c *call) (*column.Type, error) {
	c.quantiles, c.interpolates = []float64{0.5}, canInterpolate(c.args[0].Type)
	return c.quantileType(), nil
}

func quantileType(interpolates bool) resultRule {
	return func(c *call) (*column.Type, error) {
		if interpolates && !canInterpolate(c.args[0].Type) {
			return nil, c.needs("numbers or times", c.args[0])
		}
		given, listed := c.Params[0].([]any)
		if !listed {
			given = c.Params
		}
		c.interpolates, c.listed = interpolates, listed
		for _, param := range given {
			q := paramAsFloat(param)
			if !(math.Abs(q) <= 1) {
				return nil, fmt.Errorf("the quantile of column %q must be from 0 to 1, not %v", c.args[0].Name, param)
			}
			c.quantiles = append(c.quantiles, q)
		}
		if listed {
			return column.ListOf(c.quantileType()), nil
		}
		return c.quantileType(), nil
	}
}

// quantileType is the type of one quantile.
func (c *call) quantileType() *column.Type {
	switch t := c.args[0].Type; {
	case c.interpolates && t.IsDate():
		return column.DateTimeType
	case !c.interpolates || t.Kind == column.Decimal || t.Kind == column.Time || t.Go == column.DurationType.Go:
		return t
	}
	return column.Float64Type
}

// paramAsFloat returns NaN for what is not a number.
func paramAsFloat(param any) float64 {
	if d, ok := param.(decimal.Decimal); ok {
		return d.Float64()
	}
	if v := reflect.ValueOf(param); v.CanFloat() || v.CanInt() || v.CanUint() {
		return v.Convert(column.Float64Type.Go).Float()
	}
	return math.NaN()
}

// asFloats returns the values of a vector of numbers, of which none is missing.
func asFloats(v *column.Vector) []float64 {
	if v.Type.Kind == column.Float {
		return v.Floats
	}
	values := make([]float64, v.Len)
	for i := range values {
		values[i] = v.NearestFloat(i)
	}
	return values
}

// appendFloat appends a computed number to a vector of floats or durations.
func appendFloat(out *column.Vector, x float64) {
	switch {
	case out.Type.Kind == column.Float:
		out.AppendFloat(x)
	case x >= math.MaxInt64:
		out.AppendInt(math.MaxInt64)
	default:
		out.AppendInt(int64(math.Round(x)))
	}
}
