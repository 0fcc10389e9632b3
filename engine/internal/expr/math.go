package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
)

func init() {
	unary := func(names string, f func(float64) float64, help string) function {
		return function{names: names, takes: "(x double) double", kernel: floatFunction(f), help: help}
	}
	binary := func(names, takes string, f func(x, y float64) float64, help string) function {
		return function{names: names, takes: takes, help: help, kernel: floatRows(func(c *call, i int) (float64, error) {
			return f(c.args[0].Floats[i], c.args[1].Floats[i]), nil
		})}
	}
	test := func(name string, f func(float64) bool, help string) function {
		return function{names: name, takes: "(x double) bool", help: help, kernel: boolRows(func(c *call, i int) bool { return f(c.args[0].Floats[i]) })}
	}
	define("Numbers",
		function{
			names: "abs", takes: "(x number) same | (x duration) same", build: buildAbs, kernel: absKernel, fails: negationCanFail,
			help: "x without its sign.",
		},
		function{names: "sign", takes: "(x double) integer", help: "-1, 0 or 1.", kernel: intRows(func(c *call, i int) (int64, error) {
			return bit(c.args[0].Floats[i] > 0) - bit(c.args[0].Floats[i] < 0), nil
		})},
		rounding("round", "(x number, places? integer) same", math.Round, roundHalfUp, "x to so many places after the point, or before it if negative. Halves go away from zero."),
		rounding("round_even", "(x number, places? integer) same", math.RoundToEven, roundHalfEven, "As round, but halves go to the even digit."),
		rounding("trunc", "(x number, places? integer) same", math.Trunc, roundToZero, "x rounded towards zero."),
		rounding("floor", "(x decimal) same | (x double) double", math.Floor, roundDown, "x rounded down."),
		rounding("ceil, ceiling", "(x decimal) same | (x double) double", math.Ceil, roundUp, "x rounded up."),
		unary("sqrt", math.Sqrt, "The square root."), unary("cbrt", math.Cbrt, "The cube root."),
		unary("exp", math.Exp, "e to the power x."), unary("ln", ln, "The natural logarithm."),
		unary("log2", math.Log2, "The logarithm to base 2."), unary("log10", log10, "The logarithm to base 10."),
		function{
			names: "log", takes: "(x double) double | (base double, x double) double", help: "The logarithm, to base 10 unless one is given.",
			kernel: floatRows(func(c *call, i int) (float64, error) {
				if len(c.args) == 1 {
					return log10(c.args[0].Floats[i]), nil
				}
				return log10(c.args[1].Floats[i]) / log10(c.args[0].Floats[i]), nil
			}),
		},
		binary("pow, power, ^, **", "(x double, y double) double", power, "x to the power y."),
		unary("sin", math.Sin, "The sine of x radians."), unary("cos", math.Cos, "The cosine."), unary("tan", math.Tan, "The tangent."),
		unary("cot", func(x float64) float64 { return 1 / math.Tan(x) }, "The cotangent."),
		unary("asin", math.Asin, "The arc sine, in radians."), unary("acos", math.Acos, "The arc cosine."), unary("atan", math.Atan, "The arc tangent."),
		binary("atan2", "(y double, x double) double", math.Atan2, "The angle of the point (x, y)."),
		unary("sinh", math.Sinh, "The hyperbolic sine."), unary("cosh", math.Cosh, "The hyperbolic cosine."), unary("tanh", math.Tanh, "The hyperbolic tangent."),
		unary("asinh", math.Asinh, "The inverse of sinh."), unary("acosh", math.Acosh, "The inverse of cosh."), unary("atanh", math.Atanh, "The inverse of tanh."),
		unary("degrees", func(x float64) float64 { return x * (180 / math.Pi) }, "Radians as degrees."),
		unary("radians", func(x float64) float64 { return x * (math.Pi / 180) }, "Degrees as radians."),
		unary("gamma", math.Gamma, "The gamma function."),
		unary("lgamma", lnGamma, "The logarithm of the size of gamma(x)."),
		test("isnan", math.IsNaN, "Whether x is NaN."),
		test("isinf", func(x float64) bool { return math.IsInf(x, 0) }, "Whether x is infinite."),
		test("isfinite", isFinite, "Whether x is neither infinite nor NaN."),
		function{names: "pi", takes: "() double", help: "3.14159...", kernel: floatRows(func(*call, int) (float64, error) { return math.Pi, nil })},
		function{
			names: "random", takes: "() double", volatile: true, help: "A new number from 0 up to 1 for each row.",
			kernel: floatRows(func(*call, int) (float64, error) { return rand.Float64(), nil }),
		},
		function{
			names: "bin", takes: "(x any, origin double, width double) integer", nulls: makesNulls, build: buildBin, kernel: intRows(binOf), fails: always,
			help: "The number of the interval of this width, counted from origin, that x falls in. Times and durations count in seconds.",
		},
		integerFunction("gcd", gcd, always, "The greatest common divisor."),
		integerFunction("lcm", lcm, always, "The least common multiple."),
		integerFunction("&", func(x, y int64) (int64, error) { return x & y, nil }, nil, ""),
		integerFunction("|", func(x, y int64) (int64, error) { return x | y, nil }, nil, ""),
		integerFunction("xor", func(x, y int64) (int64, error) { return x ^ y, nil }, nil, "The bits that are set in just one of the two."),
		integerFunction("<<", shiftLeft, always, ""),
		integerFunction(">>", shiftRight, nil, ""),
		function{names: "~", takes: "(x integer) integer", kernel: intRows(func(c *call, i int) (int64, error) { return ^c.integer(0, i), nil })},
		function{
			names: "bit_count", takes: "(x integer) integer", help: "The number of bits that are set, of 64.",
			kernel: intRows(func(c *call, i int) (int64, error) { return int64(bits.OnesCount64(uint64(c.integer(0, i)))), nil }),
		},
	)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// isSubnormal reports a number so small that math.Log is wrong for it on some processors, with all that calls it.
func isSubnormal(x float64) bool { return 0 < x && x < 0x1p-1022 }

func ln(x float64) float64 {
	if isSubnormal(x) {
		return math.Log(x*0x1p52) - 52*math.Ln2
	}
	return math.Log(x)
}

func power(x, y float64) float64 {
	if isSubnormal(x) {
		return math.Pow(x*0x1p52, y) * math.Pow(0x1p-52, y)
	}
	return math.Pow(x, y)
}

func lnGamma(x float64) float64 {
	switch size := math.Abs(x); {
	case isSubnormal(size):
		return -ln(size)
	case math.IsInf(x, 0):
		return size
	}
	y, _ := math.Lgamma(x)
	return y
}

// log10 is exact for powers of ten, so that floor(log10(1000)) is 3.
func log10(x float64) float64 {
	y := ln(x) / math.Ln10
	if whole := math.Round(y); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func buildAbs(args []*Expr) (*Expr, error) {
	switch x := args[0]; {
	case x.Type.Kind == column.Uint:
		return x, nil
	case isSpan(x.Type):
		return apply("abs", x.Type, x), nil
	}
	return applyOn("abs", signedType(args[0].Type), args[0])
}

func absKernel(e *Expr) kernel { return numberKernel(e, absInt, decimal.Decimal.Abs, math.Abs) }

func absInt(x int64) (int64, error) {
	if x == math.MinInt64 {
		return 0, errOverflow
	}
	return max(x, -x), nil
}

// A roundingRule says whether to step away from zero, given the sign of a number that lies between two results,
// how the part that is cut off compares with a half, and whether the result nearer to zero is odd.
type roundingRule func(sign, half int, odd bool) bool

func roundHalfUp(_, half int, _ bool) bool     { return half >= 0 }
func roundHalfEven(_, half int, odd bool) bool { return half > 0 || half == 0 && odd }
func roundToZero(int, int, bool) bool          { return false }
func roundDown(sign, _ int, _ bool) bool       { return sign < 0 }
func roundUp(sign, _ int, _ bool) bool         { return sign > 0 }

func rounding(names, takes string, ofFloat func(float64) float64, rule roundingRule, help string) function {
	const mostPlaces = 400
	places := func(c *call, i int) int { return int(min(max(c.integerOr(1, i, 0), -mostPlaces), mostPlaces)) }
	return function{
		names: names, takes: takes, help: help,
		build: func(args []*Expr) (*Expr, error) { return buildRounding(firstName(names), args) },
		fails: func(e *Expr) bool {
			if e.Type.Kind == column.Float || len(e.Args) == 1 {
				return false
			}
			n, known := constantInt(e.Args[1])
			return !known || n < 0
		},
		kernel: fixed(func(c *call) (*column.Vector, error) {
			v := c.args[0]
			if v.Type.Kind == column.Float {
				return c.eachFloat(func(i int) (float64, error) { return roundFloat(v.Floats[i], places(c, i), ofFloat), nil })
			}
			if cut := v.Type.Scale - c.typ.Scale; isOneWord(v) && 0 < cut && cut <= wordDigits && places(c, 0) >= 0 {
				return roundWords(c, cut, rule), nil // the type has fewer places only where they are a constant
			}
			return c.each(func(out *column.Vector, i int) error {
				d, fits := roundDecimal(v.Decimal(i), places(c, i), rule)
				if !fits {
					return overflow(c.typ)
				}
				return appendRounded(out, d)
			})
		}),
	}
}

// buildRounding gives a decimal just the places that are asked for, if that is a constant.
func buildRounding(name string, args []*Expr) (_ *Expr, err error) {
	t := args[0].Type
	switch {
	case t.Kind == column.Decimal:
		places, known := int64(0), true
		if len(args) == 2 {
			places, known = constantInt(args[1])
		}
		if known {
			t = column.DecimalOf(t.Precision, int(min(max(places, 0), int64(t.Scale))))
		}
		return apply(name, t, args...), nil
	case !isUint64(t):
		t = signedType(t)
	}
	if args[0], err = Cast(args[0], t); err != nil {
		return nil, err
	}
	return apply(name, t, args...), nil
}

func roundFloat(x float64, places int, round func(float64) float64) float64 {
	if places < 0 {
		unit := math.Pow10(-places)
		if math.IsInf(unit, 0) && isFinite(x) {
			return 0
		}
		if rounded := round(x/unit) * unit; isFinite(rounded) {
			return rounded
		}
		return x
	}
	unit := math.Pow10(places)
	if rounded := round(x*unit) / unit; isFinite(rounded) {
		return rounded
	}
	return x
}

// wordDigits is the most digits that always fit an int64.
const wordDigits = 18

// roundWords cuts so many digits off the coefficients of the first argument, which each fit one word.
func roundWords(c *call, cut int, rule roundingRule) *column.Vector {
	unit, _ := decimal.Pow10(cut).Int64()
	out, values := c.intResult()
	for i, x := range c.args[0].Ints[:c.n] {
		kept, rest, sign := x/unit, x%unit, x>>63|1
		values[i] = kept + sign*bit(rest != 0 && rule(int(sign), cmp.Compare(2*sign*rest, unit), kept&1 == 1))
	}
	return out
}

func roundDecimal(d decimal.Decimal, places int, rule roundingRule) (decimal.Decimal, bool) {
	cut := d.Scale() - places
	if cut <= 0 {
		return d, true
	}
	if cut > decimal.MaxDigits {
		return decimal.Decimal{}, true
	}
	unit := decimal.Pow10(cut)
	kept, rest := decimal.Coefficient(d).QuoRem(unit)
	toNext, _ := unit.Add(rest.Abs().Neg())
	if rest.Sign() != 0 && rule(d.Sign(), rest.Abs().Cmp(toNext), kept.Low&1 == 1) {
		kept, _ = kept.Add(decimal.Widen(int64(d.Sign())))
	}
	kept, fits := kept.Mul(decimal.Pow10(max(-places, 0)))
	return decimal.Of(kept, max(places, 0)), fits && kept.HasDigits(decimal.MaxDigits)
}

func integerFunction(name string, f func(x, y int64) (int64, error), fails func(*Expr) bool, help string) function {
	return function{
		names: name, takes: "(x integer, y integer) integer", fails: fails, help: help,
		kernel: intRows(func(c *call, i int) (int64, error) { return f(c.integer(0, i), c.integer(1, i)) }),
	}
}

func gcd(x, y int64) (int64, error) {
	for y != 0 {
		x, y = y, x%y
	}
	return absInt(x)
}

func lcm(x, y int64) (int64, error) {
	divisor, err := gcd(x, y)
	if err != nil || divisor == 0 {
		return 0, err
	}
	product, err := multiplyInts(x/divisor, y)
	if err != nil {
		return 0, err
	}
	return absInt(product)
}

func shiftLeft(x, by int64) (int64, error) {
	switch {
	case x < 0 || by < 0:
		return 0, errors.New("<< takes no negative number")
	case x != 0 && by > int64(63-bits.Len64(uint64(x))):
		return 0, errOverflow
	}
	return x << by, nil
}

func shiftRight(x, by int64) (int64, error) {
	if by < 0 || by > 63 {
		return 0, nil
	}
	return x >> by, nil
}

func buildBin(args []*Expr) (_ *Expr, err error) {
	x := args[0]
	if isTemporal(x.Type) {
		x, err = Call("epoch", x)
	} else if x = asNumber(x); !isNumber(x.Type) {
		err = fmt.Errorf("column %q is %s, want numbers, times or durations", x.Name, x.Type)
	}
	if origin, width := fold(args[1]), fold(args[2]); err == nil && origin.isValue() && width.isValue() {
		err = checkBins(origin.Value.Floats[0], width.Value.Floats[0])
	}
	if err != nil {
		return nil, err
	}
	return apply("bin", column.Int64Type, x, args[1], args[2]), nil
}

func checkBins(origin, width float64) error {
	if width <= 0 || !isFinite(width) || !isFinite(origin) {
		return fmt.Errorf("the origin is %v and the width %v, want finite numbers and a width above 0", origin, width)
	}
	return nil
}

func binOf(c *call, i int) (int64, error) {
	// Decimal edges are not exact in binary: 0.3/0.1 is just under 3, yet 0.3 belongs in bin 3.
	const slack = 1e-9
	x, origin, width := c.args[0].NearestFloat(i), c.args[1].Floats[i], c.args[2].Floats[i]
	if err := checkBins(origin, width); err != nil {
		return 0, err
	}
	if !isFinite(x) {
		return 0, errNull
	}
	bin := math.Floor((x-origin)/width + slack)
	if math.Abs(bin) >= 1<<63 {
		return 0, fmt.Errorf("the bin of %v has a number beyond int64: use a greater width", x)
	}
	return int64(bin), nil
}
