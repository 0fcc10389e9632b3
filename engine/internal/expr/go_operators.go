package expr

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// goPrefix starts the names of the functions that have Go's meaning. They stand for parts of a Go function
// that was read, and SQL cannot call them. None fails: where Go would panic, they give some value.
const goPrefix = "go "

func init() {
	for _, op := range []string{"+", "-", "*", "/", "%", "&", "|", "^", "&^", "<<", ">>", "min", "max"} {
		define("", function{names: goPrefix + op, kernel: goArithmetic(op)})
	}
	for _, op := range []string{"=", "<", ">", "<=", ">="} {
		define("", function{names: goPrefix + op, kernel: goFloatComparison(op)})
	}
	define("",
		function{names: "go negate", kernel: fixed(goNegate)},
		function{names: "go convert", kernel: fixed(goConvert)},
		function{names: "go narrow", kernel: fixed(goNarrow)},
		function{names: "go inexact", kernel: fixed(goInexact)},
		function{names: "go lookup", kernel: goLookup},
		function{names: "go len", kernel: intRows(func(c *call, i int) (int64, error) { return int64(c.args[0].Spans[i].Len), nil })},
		function{names: "go index", kernel: intRows(func(c *call, i int) (int64, error) {
			if s, at := c.text(0, i), c.integer(1, i); at >= 0 && at < int64(len(s)) {
				return int64(s[at]), nil
			}
			return 0, nil
		})},
		function{names: "go slice", kernel: partRows(func(c *call, i int) (from, to int) {
			to = min(max(int(c.integer(2, i)), 0), len(c.text(0, i)))
			return min(max(int(c.integer(1, i)), 0), to), to
		})},
	)
}

// GoValue returns a Go value as a constant, just as a function's result becomes a column's value.
func GoValue(v reflect.Value) *Expr {
	slots := column.MakeSlots(v.Type(), 1)
	slots.Value(0).Set(v)
	return constant(column.Load(slots, 1))
}

func zeroOf(t *column.Type) *Expr { return GoValue(reflect.Zero(t.Go)) }

// OrZero returns e with Go's zero where it is missing.
func OrZero(e *Expr) *Expr { return apply("coalesce", e.Type, e, zeroOf(e.Type)) }

// If is yes where the condition is true, and no elsewhere. They have one type.
func If(condition, yes, no *Expr) *Expr {
	if no.is("case") {
		return apply("case", yes.Type, slices.Concat([]*Expr{condition, yes}, no.Args)...)
	}
	return apply("case", yes.Type, condition, yes, no)
}

// GoOperator returns an operator of a host.Term, on operands of the types that Go asks for. Its result has type t.
func GoOperator(op string, t *column.Type, args ...*Expr) *Expr {
	switch op {
	case "&&":
		return And(args...)
	case "||":
		return Or(args...)
	case "!":
		return Not(args[0])
	case "==":
		return goCompare("=", args[0], args[1])
	case "<", "<=", ">", ">=":
		return goCompare(op, args[0], args[1])
	case "complement":
		return apply("go ^", t, args[0], GoValue(reflect.ValueOf(-1).Convert(t.Go)))
	case "len":
		if args[0].Type.Kind != column.String {
			return OrZero(apply("go len", t, args[0]))
		}
	}
	return apply(goPrefix+op, t, args...)
}

// goCompare uses SQL's comparison wherever that has Go's meaning, since the planner knows more about it.
func goCompare(op string, x, y *Expr) *Expr {
	if x.Kind == Constant {
		op, x, y = comparisons[op].mirror, y, x
	}
	switch {
	case isThreeWay(x) && y.isValue() && y.Value.Ints[0] == 0:
		return goCompare(op, x.Args[0], x.Args[1])
	case op == "=" && x.is("coalesce") && x.Type.Kind == column.String && y.isValue() && len(x.Args) == 2 && x.Args[1].isValue() && !x.Args[1].Equal(y):
		return And(Not(IsNull(x.Args[0])), goCompare(op, x.Args[0], y))
	}
	// To SQL a NaN equals itself, and is greater than any number.
	differs := mayBeNaN(x) && mayBeNaN(y) || mayBeNaN(x) && comparisons[op].greater || mayBeNaN(y) && comparisons[op].less
	if differs {
		op = goPrefix + op
	}
	return apply(op, column.BoolType, x, y)
}

func isThreeWay(e *Expr) bool {
	return e.is("go time.Time.Compare") || e.is("go engine.Date.Compare") || e.is("go strings.Compare")
}

func mayBeNaN(e *Expr) bool {
	switch {
	case e.Type.Kind != column.Float:
		return false
	case e.isValue():
		return math.IsNaN(e.Value.Floats[0])
	case e.is("cast") || e.is("convert") || e.is("go convert") || e.is("go narrow"):
		return !isNumber(e.Args[0].Type) || mayBeNaN(e.Args[0])
	}
	return true
}

// goComparison returns the operator of a comparison that is false for a NaN.
func goComparison(e *Expr) (op string, is bool) {
	op, is = strings.CutPrefix(e.Name, goPrefix)
	return op, is && e.Kind == FuncCall && comparisons[op].mirror != ""
}

func goFloatComparison(op string) func(*Expr) kernel {
	less, equal, greater := bit(comparisons[op].less), bit(comparisons[op].equal), bit(comparisons[op].greater)
	return fixed(func(c *call) (*column.Vector, error) {
		out, values := c.intResult()
		a, b := c.args[0].Floats[:c.n], c.args[1].Floats[:c.n]
		for i := range values {
			values[i] = bit(a[i] < b[i])&less | bit(a[i] == b[i])&equal | bit(a[i] > b[i])&greater
		}
		return out, nil
	})
}

func goArithmetic(op string) func(*Expr) kernel {
	return fixed(func(c *call) (*column.Vector, error) {
		a, b := c.args[0], c.args[1]
		switch c.typ.Kind {
		case column.String:
			return c.eachText(func(dst []byte, i int) ([]byte, error) { return append(append(dst, a.Bytes(i)...), b.Bytes(i)...), nil })
		case column.Float:
			out, values := c.floatResult()
			goFloatArithmetic(op, values, a.Floats[:c.n], b.Floats[:c.n])
			return rounded(out), nil
		case column.Uint:
			out, values := c.intResult()
			goIntegerArithmetic[uint64](op, values, a.Ints[:c.n], b.Ints[:c.n])
			return wrapped(out), nil
		}
		out, values := c.intResult()
		goIntegerArithmetic[int64](op, values, a.Ints[:c.n], b.Ints[:c.n])
		return wrapped(out), nil
	})
}

// goFloatArithmetic also serves float32, whose operations round the same by way of float64.
func goFloatArithmetic(op string, out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	switch op {
	case "+":
		for i := range out {
			out[i] = a[i] + b[i]
		}
	case "-":
		for i := range out {
			out[i] = a[i] - b[i]
		}
	case "*":
		for i := range out {
			out[i] = a[i] * b[i]
		}
	case "/":
		for i := range out {
			out[i] = a[i] / b[i]
		}
	case "min":
		for i := range out {
			out[i] = min(a[i], b[i])
		}
	case "max":
		for i := range out {
			out[i] = max(a[i], b[i])
		}
	}
}

func goIntegerArithmetic[T int64 | uint64](op string, out, a, b []int64) {
	each := func(f func(x, y T) T) {
		for i := range out {
			out[i] = int64(f(T(a[i]), T(b[i])))
		}
	}
	nonZero := func(y T) T { return y | T(bit(y == 0)) }
	switch op {
	case "+":
		each(func(x, y T) T { return x + y })
	case "-":
		each(func(x, y T) T { return x - y })
	case "*":
		each(func(x, y T) T { return x * y })
	case "/":
		each(func(x, y T) T { return x / nonZero(y) })
	case "%":
		each(func(x, y T) T { return x % nonZero(y) })
	case "&":
		each(func(x, y T) T { return x & y })
	case "|":
		each(func(x, y T) T { return x | y })
	case "^":
		each(func(x, y T) T { return x ^ y })
	case "&^":
		each(func(x, y T) T { return x &^ y })
	case "<<":
		each(func(x, y T) T { return x << uint64(y) })
	case ">>":
		each(func(x, y T) T { return x >> uint64(y) })
	case "min":
		each(func(x, y T) T { return min(x, y) })
	case "max":
		each(func(x, y T) T { return max(x, y) })
	}
}

// wrapped cuts integers to the bits of their type.
func wrapped(v *column.Vector) *column.Vector {
	spare := 64 - v.Type.Go.Bits()
	switch {
	case spare == 0:
	case v.Type.Kind == column.Uint:
		for i, x := range v.Ints {
			v.Ints[i] = int64(uint64(x) << spare >> spare)
		}
	default:
		for i, x := range v.Ints {
			v.Ints[i] = x << spare >> spare
		}
	}
	return v
}

// rounded rounds floats to their type.
func rounded(v *column.Vector) *column.Vector {
	if isFloat32(v.Type) {
		for i, x := range v.Floats {
			v.Floats[i] = float64(float32(x))
		}
	}
	return v
}

func goNegate(c *call) (*column.Vector, error) {
	if c.typ.Kind == column.Float {
		return c.eachFloat(func(i int) (float64, error) { return -c.args[0].Floats[i], nil })
	}
	out, err := c.eachInt(func(i int) (int64, error) { return -c.integer(0, i), nil })
	return wrapped(out), err
}

// GoIn reports whether x is in a Go slice of its type, whose elements are no floats.
func GoIn(x *Expr, slice reflect.Value) *Expr {
	if slice.Len() == 0 {
		return Bool(false)
	}
	return apply("in", column.BoolType, x, GoValue(slice))
}

// GoLookup returns the element of values that is where x is among keys, which all differ, or else the one after those.
func GoLookup(x *Expr, keys, values reflect.Value) *Expr {
	if keys.Len() == 0 {
		return GoValue(values.Index(0))
	}
	return apply("go lookup", column.TypeOf(values.Type().Elem()), x, GoValue(keys), GoValue(values))
}

func goLookup(e *Expr) kernel {
	keys, values := e.Args[1].Value.Elems(0), e.Args[2].Value.Elems(0)
	set := key.NewTable(column.Schema{{Type: keys.Type}})
	set.Insert(&column.Batch{Len: keys.Len, Cols: []*column.Vector{keys}}, nil)
	finder := set.Finder()
	var places []int32
	var found column.Gatherer
	return func(c *call) (*column.Vector, error) {
		places = finder.Find(&column.Batch{Len: c.n, Cols: c.args[:1]}, places)
		for i, place := range places {
			if place < 0 {
				places[i] = int32(keys.Len)
			}
		}
		c.out = *found.Gather(values, places[:c.n])
		c.out.Null = c.null
		return &c.out, nil
	}
}
