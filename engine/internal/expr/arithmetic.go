package expr

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
)

var errDivisionByZero = errors.New("division by zero: divide by nullif(x, 0) to get a missing value")

func overflow(t *column.Type) error {
	return fmt.Errorf("overflow: the result does not fit %s", sqlTypeName(t))
}

func init() {
	operator := func(names, name, takes string) function {
		build := func(args []*Expr) (*Expr, error) { return buildArithmetic(name, args) }
		return function{names: names, takes: takes, build: build, kernel: arithmeticKernel, fails: arithmeticCanFail}
	}
	const two = "(x any, y any) any"
	define("Numbers",
		operator("+, add", "+", two+" | (x number) same"),
		operator("-, subtract", "-", two+" | (x any) same"),
		operator("*, multiply", "*", two),
		operator("/", "/", two),
		operator("//, divide", "//", two),
		operator("%, mod", "%", two),
		function{names: "negate", kernel: negateKernel, fails: negationCanFail},
	)
}

// buildArithmetic computes integers as int64, decimals exactly, and anything with a float as float64.
func buildArithmetic(op string, args []*Expr) (*Expr, error) {
	if len(args) == 1 {
		return buildSign(op, args[0])
	}
	x, y := args[0], args[1]
	if isTemporal(x.Type) || isTemporal(y.Type) {
		return buildTimeArithmetic(op, x, y)
	}
	x, y = asNumber(x), asNumber(y)
	if !isNumber(x.Type) || !isNumber(y.Type) {
		return nil, wrongArguments(op, args)
	}
	has := func(c class) bool { return classOf(x.Type) == c || classOf(y.Type) == c }
	isUnsigned := func(e *Expr) bool { return e.Type.Kind == column.Uint || e.isNumberLiteral() && e.Value.Ints[0] >= 0 }
	switch {
	case op == "/" || has(floatClass) || op == "//" && has(decimalClass):
		return applyOn(op, column.Float64Type, x, y)
	case has(decimalClass):
		return buildDecimalArithmetic(op, x, y)
	case !isUint64(x.Type) && !isUint64(y.Type):
		return applyOn(op, column.Int64Type, x, y)
	case isUnsigned(x) && isUnsigned(y):
		return applyOn(op, column.Uint64Type, x, y)
	case op == "//":
		return applyOn(op, column.Int64Type, x, y)
	}
	return buildDecimalArithmetic(op, x, y)
}

// asNumber gives a type to an operand that has none, if it can be a number.
func asNumber(e *Expr) *Expr {
	switch {
	case e.isBlank():
		return blankAs(e, column.Int64Type)
	case isDynamic(e.Type):
		return apply("cast", column.Float64Type, e)
	case e.isTextLiteral():
		if number, err := Number(e.Value.Str(0)); err == nil {
			return number
		}
	}
	return e
}

// applyOn returns a call whose result has type t, as its arguments do once they are cast.
func applyOn(name string, t *column.Type, args ...*Expr) (_ *Expr, err error) {
	args = slices.Clone(args)
	for i, a := range args {
		if args[i], err = Cast(a, t); err != nil {
			return nil, err
		}
	}
	return apply(name, t, args...), nil
}

func buildSign(op string, x *Expr) (*Expr, error) {
	switch x = asNumber(x); {
	case op == "+":
		return x, nil
	case isSpan(x.Type):
		return buildTimeArithmetic("*", x, Int(-1))
	case !isNumber(x.Type):
		return nil, wrongArguments(op, []*Expr{x})
	}
	return applyOn("negate", signedType(x.Type), x)
}

// signedType returns the type in which numbers of type t are computed, where the result may be negative.
func signedType(t *column.Type) *column.Type {
	switch {
	case t.Kind == column.Float:
		return column.Float64Type
	case isUint64(t):
		return column.DecimalOf(t.WholeDigits(), 0)
	case t.IsDecimal():
		return t
	}
	return column.Int64Type
}

func buildDecimalArithmetic(op string, x, y *Expr) (*Expr, error) {
	a, b := decimalTypeOf(x), decimalTypeOf(y)
	if a.Kind == column.Opaque || b.Kind == column.Opaque {
		return applyOn(op, column.AnyDecimalType, x, y)
	}
	sized := func(whole, scale int) *column.Type {
		return column.DecimalOf(min(whole+scale, decimal.MaxDigits), scale)
	}
	whole, scale := a.WholeDigits()+b.WholeDigits(), a.Scale+b.Scale
	if op != "*" { // the operands need one scale
		whole, scale = max(a.WholeDigits(), b.WholeDigits())+int(bit(op != "%")), max(a.Scale, b.Scale)
		a, b = sized(a.WholeDigits(), scale), sized(b.WholeDigits(), scale)
	}
	if scale > decimal.MaxDigits {
		return nil, fmt.Errorf("the product would have %d digits after the point, and a decimal holds %d: round a factor, or cast it to double", scale, decimal.MaxDigits)
	}
	x, err := Cast(x, a)
	if err != nil {
		return nil, err
	}
	if y, err = Cast(y, b); err != nil {
		return nil, err
	}
	return apply(op, sized(whole, scale), x, y), nil
}

func arithmeticCanFail(e *Expr) bool {
	x, y := e.Args[0], e.Args[1]
	switch {
	case isTemporal(x.Type):
		return timeArithmeticCanFail(e)
	case e.Type.Kind == column.Float && !e.is("//"):
		return false
	case e.is("//") || e.is("%"):
		y = fold(y)
		return !y.isValue() || y.Value.NearestFloat(0) == 0 || y.Value.NearestFloat(0) == -1 && e.is("//") || e.Type.Kind == column.Opaque
	case e.Type.Kind == column.Int:
		return sizeInBits(e) > 62
	case e.Type.Kind != column.Decimal:
		return true
	case e.is("*"):
		return x.Type.Precision+y.Type.Precision > decimal.MaxDigits
	}
	return max(x.Type.Precision, y.Type.Precision) == decimal.MaxDigits
}

// sizeInBits returns n such that the integer e is never further from zero than 2 to the power n.
func sizeInBits(e *Expr) int {
	switch {
	case !fitsInt64(e.Type):
		return 64
	case e.isValue():
		return bits.Len64(magnitude(e.Value.Ints[0]))
	case e.is("cast") && e.Args[0].Type.Kind == column.Bool:
		return 1
	case e.is("cast") || e.is("negate") || e.is("abs"):
		return min(sizeInBits(e.Args[0]), e.Type.Go.Bits())
	case e.is("+") || e.is("-"):
		return max(sizeInBits(e.Args[0]), sizeInBits(e.Args[1])) + 1
	case e.is("*"):
		return sizeInBits(e.Args[0]) + sizeInBits(e.Args[1])
	case e.is("%"):
		return sizeInBits(e.Args[1])
	case e.is("length") || e.is("year") || e.is("month") || e.is("day") || e.is("quarter"):
		return 40
	}
	return e.Type.Go.Bits()
}

func arithmeticKernel(e *Expr) kernel {
	op := e.Name
	switch {
	case isTemporal(e.Args[0].Type):
		return timeArithmeticKernel(e)
	case e.Type.Kind == column.Float:
		return floatArithmetic(op)
	case e.Type.Kind == column.Int:
		return integerArithmetic(op)
	}
	exact := exactOperations[op]
	return func(c *call) (*column.Vector, error) {
		a, b := c.args[0], c.args[1]
		if isOneWord(a) && isOneWord(b) {
			if out, values := c.intResult(); wordArithmetic(op, values, a.Ints, b.Ints) {
				return out, nil
			}
		}
		return c.each(func(out *column.Vector, i int) error {
			y := b.Decimal(i)
			if y.IsZero() && (op == "%" || op == "//") {
				return errDivisionByZero
			}
			result, fits := exact(a.Decimal(i), y)
			if !fits || appendRounded(out, result) != nil {
				return overflow(c.typ)
			}
			return nil
		})
	}
}

var exactOperations = map[string]func(x, y decimal.Decimal) (decimal.Decimal, bool){
	"+": decimal.Sum,
	"-": func(x, y decimal.Decimal) (decimal.Decimal, bool) { return decimal.Sum(x, y.Neg()) },
	"*": decimal.Product,
	"//": func(x, y decimal.Decimal) (decimal.Decimal, bool) { // only of integers
		quotient, _ := decimal.Coefficient(x).QuoRem(decimal.Coefficient(y))
		return decimal.Of(quotient, 0), true
	},
	"%": func(x, y decimal.Decimal) (decimal.Decimal, bool) {
		scale := max(x.Scale(), y.Scale())
		x, _, xFits := decimal.Rescale(x, scale)
		y, _, yFits := decimal.Rescale(y, scale)
		if !xFits || !yFits {
			return x, false
		}
		_, remainder := decimal.Coefficient(x).QuoRem(decimal.Coefficient(y))
		return decimal.Of(remainder, scale), true
	},
}

// wordArithmetic adds, subtracts or multiplies without branches. It reports false if that may have overflowed.
func wordArithmetic(op string, out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var signs int64
	switch op {
	case "+":
		for i := range out {
			sum := a[i] + b[i]
			signs |= (a[i] ^ sum) & (b[i] ^ sum)
			out[i] = sum
		}
	case "-":
		for i := range out {
			difference := a[i] - b[i]
			signs |= (a[i] ^ b[i]) & (a[i] ^ difference)
			out[i] = difference
		}
	case "*":
		var sizesA, sizesB uint64
		for i := range out {
			sizesA, sizesB = sizesA|magnitude(a[i]), sizesB|magnitude(b[i])
			out[i] = a[i] * b[i]
		}
		return bits.Len64(sizesA)+bits.Len64(sizesB) <= 62
	default:
		return false
	}
	return signs >= 0
}

var integerOperations = map[string]func(x, y int64) (int64, error){
	"+": addInts, "-": subtractInts, "*": multiplyInts,
	"//": func(x, y int64) (int64, error) {
		switch y {
		case 0:
			return 0, errDivisionByZero
		case -1:
			return subtractInts(0, x)
		}
		return x / y, nil
	},
	"%": func(x, y int64) (int64, error) {
		if y == 0 {
			return 0, errDivisionByZero
		}
		return x % y, nil
	},
}

var errOverflow = overflow(column.Int64Type)

func narrow(x decimal.Int128, _ bool) (int64, error) {
	small, fits := x.Int64()
	if !fits {
		return 0, errOverflow
	}
	return small, nil
}

func addInts(x, y int64) (int64, error) { return narrow(decimal.Widen(x).Add(decimal.Widen(y))) }
func subtractInts(x, y int64) (int64, error) {
	return narrow(decimal.Widen(x).Add(decimal.Widen(y).Neg()))
}
func multiplyInts(x, y int64) (int64, error) { return narrow(decimal.Widen(x).Mul(decimal.Widen(y))) }

func integerArithmetic(op string) kernel {
	checked := integerOperations[op]
	return func(c *call) (*column.Vector, error) {
		a, b := c.args[0].Ints, c.args[1].Ints
		if out, values := c.intResult(); wordArithmetic(op, values, a, b) {
			return out, nil
		}
		return c.eachInt(func(i int) (int64, error) { return checked(a[i], b[i]) })
	}
}

func floatArithmetic(op string) kernel {
	return func(c *call) (*column.Vector, error) {
		out, values := c.floatResult()
		a, b := c.args[0].Floats[:len(values)], c.args[1].Floats[:len(values)]
		switch op {
		case "+", "-", "*", "/": // which mean the same in SQL as in Go
			goFloatArithmetic(op, values, a, b)
		case "%":
			for i := range values {
				values[i] = math.Mod(a[i], b[i])
			}
		default:
			return c.eachFloat(func(i int) (float64, error) {
				if b[i] == 0 {
					return 0, errDivisionByZero
				}
				return a[i] / b[i], nil
			})
		}
		return out, nil
	}
}

func negationCanFail(e *Expr) bool { return e.Type.Kind == column.Int && sizeInBits(e.Args[0]) > 62 }

func negateKernel(e *Expr) kernel {
	return numberKernel(e, func(x int64) (int64, error) { return subtractInts(0, x) }, decimal.Decimal.Neg, func(x float64) float64 { return -x })
}

// numberKernel picks one of three functions of one number by its type. ofInt also serves coefficients.
func numberKernel(e *Expr, ofInt func(int64) (int64, error), ofDecimal func(decimal.Decimal) decimal.Decimal, ofFloat func(float64) float64) kernel {
	if e.Type.Kind == column.Float {
		return floatFunction(ofFloat)(e)
	}
	return func(c *call) (*column.Vector, error) {
		v := c.args[0]
		if isOneWord(v) {
			out, err := c.eachInt(func(i int) (int64, error) { return ofInt(v.Ints[i]) })
			if err == nil || c.typ.Kind == column.Int {
				return out, err
			}
		}
		return c.each(func(out *column.Vector, i int) error { return appendRounded(out, ofDecimal(v.Decimal(i))) })
	}
}

func floatFunction(f func(float64) float64) func(*Expr) kernel {
	return fixed(func(c *call) (*column.Vector, error) {
		out, values := c.floatResult()
		for i, x := range c.args[0].Floats[:c.n] {
			values[i] = f(x)
		}
		return out, nil
	})
}
