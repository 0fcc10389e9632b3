package expr

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
)

const (
	day      = date.Seconds * time.Second
	mostDays = math.MaxInt32 // that can be added to a date
)

var errTimeRange = errors.New("the time is out of range")

func isTemporal(t *column.Type) bool {
	return t.Kind == column.Time || isSpan(t) || classOf(t) == clockClass
}

// intervalAt returns value i of a vector of intervals or durations.
func intervalAt(v *column.Vector, i int) date.Interval {
	if v.Type.Kind == column.Opaque {
		return v.Objects[i].(date.Interval)
	}
	in, _ := date.NewInterval(0, 0, time.Duration(v.Ints[i])) // only months and days can be too many
	return in
}

// intervalInDays is intervalAt with a duration split into days and the rest, as SQL shows the difference of two times.
func intervalInDays(v *column.Vector, i int) date.Interval {
	if v.Type.Kind == column.Opaque {
		return intervalAt(v, i)
	}
	d := time.Duration(v.Ints[i])
	in, _ := date.NewInterval(0, int64(d/day), d%day)
	return in
}

func appendInterval(out *column.Vector, months, days int64, clock time.Duration) error {
	in, err := date.NewInterval(months, days, clock)
	if err == nil {
		out.AppendObject(in)
	}
	return err
}

// temporalOperand gives a type to a literal that stands beside a time or an interval.
func temporalOperand(op string, e, other *Expr) (*Expr, error) {
	switch {
	case !e.Untyped || e.isNumberLiteral():
		return e, nil
	case op == "*" || op == "/":
		return asNumber(e), nil
	case readsAs(e, column.TimeType):
		return asTime(e)
	case e.isBlank() && op == "-":
		return Cast(e, other.Type)
	}
	return Cast(e, column.IntervalType)
}

// buildTimeArithmetic puts the time, or else the interval, on the left.
func buildTimeArithmetic(op string, left, right *Expr) (*Expr, error) {
	x, err := temporalOperand(op, left, right)
	if err != nil {
		return nil, err
	}
	y, err := temporalOperand(op, right, left)
	if err != nil {
		return nil, err
	}
	rank := map[class]int{timeClass: 3, clockClass: 2, intervalClass: 1, durationClass: 1}
	if (op == "+" || op == "*") && rank[classOf(x.Type)] < rank[classOf(y.Type)] {
		x, y = y, x
	}
	t, yType := timeArithmeticTypes(op, x.Type, y.Type)
	if t == nil {
		return nil, wrongArguments(op, []*Expr{left, right})
	}
	if classOf(x.Type) == durationClass && isSpan(y.Type) && typeBeside(y, x.Type) == x.Type && op != "/" {
		t, yType = x.Type, x.Type
	}
	if y, err = Cast(y, yType); err != nil {
		return nil, err
	}
	return apply(op, t, x, y), nil
}

// timeArithmeticTypes returns the type of the result, or nil, and that to which the right operand is cast.
func timeArithmeticTypes(op string, x, y *column.Type) (result, right *column.Type) {
	adds, isTime := op == "+" || op == "-", x.Kind == column.Time
	switch {
	case adds && x.IsDate() && classOf(y) == integerClass:
		return column.DateType, column.Int64Type
	case adds && x.IsInstant() && isSpan(y):
		return column.TimeType, y
	case adds && isTime && isSpan(y), op == "+" && x.IsDate() && classOf(y) == clockClass:
		return column.DateTimeType, y
	case op == "-" && x.IsDate() && y.IsDate():
		return column.Int64Type, y
	case op == "-" && (isTime || classOf(x) == clockClass) && classOf(x) == classOf(y):
		return column.DurationType, y
	case adds && classOf(x) == clockClass && isSpan(y):
		return x, y
	case adds && isSpan(x) && isSpan(y):
		return promote(x, y), y
	case op == "*" && isSpan(x) && classOf(y) == integerClass:
		return x, column.Int64Type
	case (op == "*" || op == "/") && isSpan(x) && isNumber(y):
		return x, column.Float64Type
	case op == "/" && isSpan(x) && isSpan(y):
		return column.Float64Type, y
	}
	return nil, nil
}

func timeArithmeticCanFail(e *Expr) bool {
	if e.Type.IsDate() {
		return sizeInBits(e.Args[1]) > 30
	}
	return isSpan(e.Type)
}

func timeArithmeticKernel(e *Expr) kernel {
	x, y := e.Args[0].Type, e.Args[1].Type
	sign := int64(1)
	if e.Name == "-" {
		sign = -1
	}
	switch {
	case e.Type.IsDate():
		return intRows(func(c *call, i int) (int64, error) {
			if magnitude(c.integer(1, i)) > mostDays {
				return 0, errTimeRange
			}
			return c.integer(0, i) + sign*c.integer(1, i)*date.Seconds, nil
		})(e)
	case e.Type.Kind == column.Time:
		return shiftKernel(e, sign)
	case x.IsDate() && y.IsDate():
		return intRows(func(c *call, i int) (int64, error) { return (c.integer(0, i) - c.integer(1, i)) / date.Seconds, nil })(e)
	case x.Kind == column.Time:
		return intRows(timeDifference)(e)
	case classOf(e.Type) == clockClass:
		return intRows(func(c *call, i int) (int64, error) {
			_, _, clock := intervalAt(c.args[1], i).Parts()
			return floorMod(c.integer(0, i)+sign*int64(clock%day), int64(day)), nil
		})(e)
	case e.Type.Kind == column.Float:
		return floatRows(func(c *call, i int) (float64, error) {
			return spanSeconds(c.args[0], i) / spanSeconds(c.args[1], i), nil
		})(e)
	case e.Type.Kind == column.Int && y.Kind == column.Int:
		return integerArithmetic(e.Name)
	case y.Kind == column.Float:
		return scaleKernel(e)
	}
	return anyRows(func(out *column.Vector, c *call, i int) error {
		if e.Name == "*" {
			return appendMultiple(out, intervalAt(c.args[0], i), c.integer(1, i))
		}
		months, days, clock := intervalAt(c.args[0], i).Parts()
		moreMonths, moreDays, moreClock := intervalAt(c.args[1], i).Parts()
		nanos, err := integerOperations[e.Name](int64(clock), int64(moreClock))
		if err != nil {
			return date.ErrIntervalRange
		}
		return appendInterval(out, months+sign*moreMonths, days+sign*moreDays, time.Duration(nanos))
	})(e)
}

// shiftKernel adds a span to a time, or subtracts it.
func shiftKernel(e *Expr, sign int64) kernel {
	byRow := timeRows(func(c *call, i int) (time.Time, error) {
		return addInterval(c.args[0].Time(i), intervalAt(c.args[1], i), sign), nil
	})(e)
	shift, isFixed := fixedSeconds(e.Args[1])
	return func(c *call) (*column.Vector, error) {
		v := c.args[0]
		if !isFixed || v.Zone != nil || v.Zones != nil {
			return byRow(c)
		}
		out, values := c.intResult()
		for i, x := range v.Ints[:c.n] {
			values[i] = x + sign*shift
		}
		out.Nanos = v.Nanos
		return out, nil
	}
}

func timeDifference(c *call, i int) (int64, error) {
	a, b := c.args[0], c.args[1]
	seconds := a.Ints[i] - b.Ints[i]
	if magnitude(seconds) >= math.MaxInt64/uint64(time.Second)-1 {
		return 0, errors.New("the times are more than 292 years apart, which a duration cannot hold: use date_diff")
	}
	return seconds*int64(time.Second) + int64(a.Nano(i)-b.Nano(i)), nil
}

// addInterval adds or subtracts months and days on the calendar of the time's own zone, and then the rest as elapsed time.
func addInterval(at time.Time, in date.Interval, sign int64) time.Time {
	months, days, clock := in.Parts()
	return addCalendar(at, sign*months, sign*days).Add(time.Duration(sign) * clock)
}

// addCalendar stops at the last day of a shorter month.
func addCalendar(at time.Time, months, days int64) time.Time {
	if months == 0 && days == 0 {
		return at
	}
	if later := time.Unix(at.Unix()+days*date.Seconds, int64(at.Nanosecond())).In(at.Location()); months == 0 && sameOffset(at, later) {
		return later // even if that clock time occurs twice
	}
	clock := date.ClockOf(at)
	if months != 0 {
		moved := clock.AddDate(0, int(months), 0)
		if moved.Day() != clock.Day() {
			days -= int64(moved.Day())
		}
		clock = moved
	}
	return inZone(time.Unix(clock.Unix()+days*date.Seconds, int64(clock.Nanosecond())).UTC(), at.Location())
}

func multiplyInterval(in date.Interval, factor int64) (date.Interval, error) {
	months, days, clock := in.Parts()
	parts := [...]int64{months, days, int64(clock)}
	for k, part := range parts {
		var err error
		if parts[k], err = multiplyInts(part, factor); err != nil {
			return in, date.ErrIntervalRange
		}
	}
	return date.NewInterval(parts[0], parts[1], time.Duration(parts[2]))
}

func appendMultiple(out *column.Vector, in date.Interval, factor int64) error {
	in, err := multiplyInterval(in, factor)
	if err == nil {
		out.AppendObject(in)
	}
	return err
}

// scaleKernel multiplies or divides a span by a float. A fraction of a month goes to days, and one of a day to the clock.
func scaleKernel(e *Expr) kernel {
	return anyRows(func(out *column.Vector, c *call, i int) error {
		by := c.args[1].Floats[i]
		scale := func(x int64) float64 { return float64(x) * by }
		if e.Name == "/" {
			if by == 0 {
				return errDivisionByZero
			}
			scale = func(x int64) float64 { return float64(x) / by }
		}
		m, d, clock := intervalAt(c.args[0], i).Parts()
		months, monthRest := math.Modf(scale(m))
		days, dayRest := math.Modf(scale(d) + math.Round(monthRest*30*1e6)/1e6)
		nanos := math.Round(scale(int64(clock)) + dayRest*float64(day))
		if size := math.Abs(months) + math.Abs(days) + math.Abs(nanos); size >= 1<<63 || math.IsNaN(size) {
			return date.ErrIntervalRange
		}
		elapsed := int64(nanos)
		if isRough := math.Abs(nanos) > 1<<50; isRough && e.Name == "*" && dayRest == 0 {
			elapsed = exactProduct(int64(clock), by, elapsed)
		}
		if out.Type.Kind == column.Int {
			out.AppendInt(elapsed)
			return nil
		}
		return appendInterval(out, int64(months), int64(days), time.Duration(elapsed))
	})(e)
}

// exactProduct multiplies by a float as it is written, so that 1700000000.123 seconds end in
// 123 milliseconds. It returns rough if that product does not fit.
func exactProduct(nanos int64, by float64, rough int64) int64 {
	factor, _ := new(big.Rat).SetString(strconv.FormatFloat(by, 'g', -1, 64))
	product, err := strconv.ParseInt(factor.Mul(factor, big.NewRat(nanos, 1)).FloatString(0), 10, 64)
	if err != nil {
		return rough
	}
	return product
}

// spanSeconds counts a year as 365.25 days, and a month beyond whole years as 30.
func spanSeconds(v *column.Vector, i int) float64 {
	months, days, clock := intervalAt(v, i).Parts()
	return (float64(months/12)*365.25+float64(months%12*30+days))*date.Seconds + float64(clock)/1e9
}
