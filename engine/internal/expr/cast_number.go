package expr

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
)

func numberCast(from, to *column.Type) kernel {
	switch {
	case to.Kind == column.Bool:
		return boolRows(func(c *call, i int) bool { return c.args[0].NearestFloat(i) != 0 })(nil)
	case to.Kind == column.Float:
		return castToFloat
	case from.Kind == column.Float && to.Kind == column.Int:
		return castFloatToInt
	case from.Kind == column.Float:
		return anyRows(func(out *column.Vector, c *call, i int) error { return appendFloatRounded(out, c.args[0].Floats[i]) })(nil)
	}
	lossless := isLossless(from, to) || from.Kind == column.Bool && to.Integral()
	return func(c *call) (*column.Vector, error) {
		v := c.args[0]
		if to.Kind != column.Opaque && (isOneWord(v) || from.Kind == to.Kind) {
			if lossless && from.Scale == to.Scale {
				return c.retyped(v), nil
			}
			if out := scaleUp(c, v); out != nil {
				return out, nil
			}
			// Rounding up may add a digit.
			if cut := from.Scale - to.Scale; isOneWord(v) && 0 < cut && cut <= wordDigits && to.Kind == column.Decimal && to.WholeDigits() > from.WholeDigits() {
				return roundWords(c, cut, roundHalfUp), nil
			}
		}
		return c.each(func(out *column.Vector, i int) error { return appendRounded(out, v.Decimal(i)) })
	}
}

// scaleUp casts integers or decimals if that takes one multiplication in int64, and every result clearly fits. If not, it returns nil.
func scaleUp(c *call, v *column.Vector) *column.Vector {
	shift := c.typ.Scale - v.Type.Scale
	if !isOneWord(v) || shift < 0 || shift > wordDigits || c.typ.Kind == column.Uint {
		return nil
	}
	factor, _ := decimal.Pow10(shift).Int64()
	limit := int64(math.MaxInt64)
	if c.typ.Kind == column.Int {
		limit >>= 64 - c.typ.Go.Bits()
	} else if c.typ.Precision <= wordDigits {
		limit = int64(decimal.Pow10(c.typ.Precision).Low) - 1
	}
	out, values := c.intResult()
	var sizes uint64
	for i, x := range v.Ints[:c.n] {
		values[i] = x * factor
		sizes |= magnitude(x)
	}
	if sizes >= uint64(limit/factor) {
		return nil
	}
	return out
}

// magnitude is |x|, less one if x is negative.
func magnitude(x int64) uint64 { return uint64(x ^ x>>63) }

func castToFloat(c *call) (*column.Vector, error) {
	const exactBits, exactPower = 53, 22
	v := c.args[0]
	switch {
	case isFloat32(c.typ):
		return c.eachFloat(func(i int) (float64, error) { return toFloat32(v.NearestFloat(i)) })
	case v.Type.Kind == column.Float:
		return c.retyped(v), nil
	case isOneWord(v) && v.Type.Scale <= exactPower:
		out, values := c.floatResult()
		unit := math.Pow10(v.Type.Scale)
		var sizes uint64
		for i, x := range v.Ints[:c.n] {
			values[i] = float64(x) / unit
			sizes |= magnitude(x)
		}
		if unit == 1 || bits.Len64(sizes) <= exactBits { // then it was rounded only once
			return out, nil
		}
	}
	return c.eachFloat(func(i int) (float64, error) { return v.NearestFloat(i), nil })
}

func castFloatToInt(c *call) (*column.Vector, error) {
	floats, limit := c.args[0].Floats, math.Ldexp(1, c.typ.Go.Bits()-1)
	return c.eachInt(func(i int) (int64, error) {
		if x := math.RoundToEven(floats[i]); -limit <= x && x < limit {
			return int64(x), nil
		}
		return 0, outOfRange(floats[i], c.typ)
	})
}

func toFloat32(x float64) (float64, error) {
	narrow := float64(float32(x))
	if math.IsInf(narrow, 0) && !math.IsInf(x, 0) {
		return 0, outOfRange(x, float32Type)
	}
	return narrow, nil
}

// appendFloatRounded appends x to integers, with halves going to the even one, or to decimals, with halves going away from zero.
func appendFloatRounded(out *column.Vector, x float64) error {
	t := out.Type
	if t.Kind == column.Opaque {
		d, err := decimal.FromFloat(x, 64)
		if err != nil {
			return outOfRange(x, t)
		}
		return appendRounded(out, d)
	}
	scaled := math.RoundToEven(x)
	if t.Kind == column.Decimal {
		scaled = math.Round(x * math.Pow10(t.Scale))
	}
	var coefficient decimal.Int128
	switch size := math.Abs(scaled); {
	case size < 1<<63:
		coefficient = decimal.Widen(int64(scaled))
	case size < 1e38:
		whole, _ := big.NewFloat(scaled).Int(nil)
		coefficient, _ = decimal.FromBig(whole)
	default:
		return outOfRange(x, t)
	}
	return appendRounded(out, decimal.Of(coefficient, t.Scale))
}
