package expr

import (
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
)

func init() {
	const difference = "(part text, start time, end time) integer"
	define("Times",
		function{
			names: "date_trunc, datetrunc", takes: "(part text, t time, zone? text) time", build: buildTrunc, kernel: truncKernel,
			fails: unlessConstant(0, 1),
			help:  "The start of the 'year', 'quarter', 'month', 'week', 'day', 'hour' and so on that t falls in, in its own zone or the given one.",
		},
		function{
			names: "time_bucket", takes: "(width interval, t time, origin? time) time | (width interval, t time, offset interval) time | (width interval, t time, zone text) instant",
			build: buildBucket, kernel: bucketKernel, fails: bucketCanFail,
			help: "The start of the bucket that t falls in. Buckets count from Monday 2000-01-03, or from 2000-01-01 if they are months.",
		},
		function{
			names: "date_diff, datediff", takes: difference, build: checking("date_diff", column.Int64Type, 0, parseUnit),
			kernel: differenceKernel(boundariesBetween), fails: differenceCanFail,
			help: "How many times a new 'year', 'month', 'day', 'hour' and so on begins between start and end.",
		},
		function{
			names: "date_sub, datesub", takes: difference, build: checking("date_sub", column.Int64Type, 0, parseUnit),
			kernel: differenceKernel(wholeUnitsBetween), fails: differenceCanFail,
			help: "How many whole years, months, days, hours and so on lie between start and end.",
		},
		function{
			names: "date_add, dateadd", takes: "(t time, i interval) time | (d date, days integer) date", help: "t + i.",
			build: func(args []*Expr) (*Expr, error) { return Call("+", args...) },
		},
		function{
			names: "age", takes: "(end time, start time) interval", kernel: anyRows(age), fails: always,
			help: "The time from start to end, in years, months, days and the rest.",
		},
		function{names: "last_day", takes: "(t time) date", help: "The last day of the month.", kernel: timeRows(func(c *call, i int) (time.Time, error) {
			year, month, _ := clockAt(c.args[0], i).Date()
			return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC), nil
		})},
	)
}

func parseUnit(name string) (date.Unit, error) {
	unit, ok := date.UnitNamed(name)
	if !ok {
		return unit, fmt.Errorf("%.40q is not a unit of time, such as 'year', 'month', 'week', 'day' or 'hour'", name)
	}
	return unit, nil
}

// inNamedZone returns the instant t with the given zone as its own.
func inNamedZone(t, zone *Expr) (*Expr, error) {
	t, err := Cast(t, column.TimeType)
	if err != nil {
		return nil, err
	}
	return Call("in_zone", t, zone)
}

func buildTrunc(args []*Expr) (_ *Expr, err error) {
	t := args[1]
	if len(args) == 3 {
		if t, err = inNamedZone(t, args[2]); err != nil {
			return nil, err
		}
	}
	return checking("date_trunc", column.Promote(t.Type, column.DateTimeType), 0, parseUnit)([]*Expr{args[0], t})
}

func truncKernel(e *Expr) kernel {
	parse := remember(parseUnit)
	byRow := timeRows(func(c *call, i int) (time.Time, error) {
		unit, err := parse(c.text(0, i))
		if err != nil {
			return time.Time{}, err
		}
		return truncate(c.args[1].Time(i), unit), nil
	})(e)
	name, _ := constantText(e.Args[0])
	unit, _ := date.UnitNamed(name)
	switch {
	case unit.Months != 0:
		return inUTC(1, byRow, func(out, seconds []int64) {
			for i, x := range seconds {
				months := monthsOf(time.Unix(x, 0).UTC())
				out[i] = startOfMonth(months - floorMod(months, unit.Months)).Unix()
			}
		})
	case unit.Days != 0 || unit.Clock >= time.Second:
		return inUTC(1, byRow, floorTo(unit.Days*date.Seconds+int64(unit.Clock/time.Second)))
	}
	return byRow
}

// inUTC returns a kernel that computes whole seconds from those of argument k if all its times are in UTC, and is general if not.
func inUTC(k int, general kernel, compute func(out, seconds []int64)) kernel {
	return func(c *call) (*column.Vector, error) {
		v := c.args[k]
		if v.Zone != nil || v.Zones != nil {
			return general(c)
		}
		out, values := c.intResult()
		compute(values, v.Ints[:c.n])
		return out, nil
	}
}

func floorTo(width int64) func(out, seconds []int64) {
	return func(out, seconds []int64) {
		for i, x := range seconds {
			out[i] = x - floorMod(x-firstMonday, width)
		}
	}
}

// fixedSeconds returns the length of a span if it is a constant of whole seconds, with no months.
func fixedSeconds(span *Expr) (int64, bool) {
	if !span.isValue() {
		return 0, false
	}
	months, days, clock := intervalAt(span.Value, 0).Parts()
	return days*date.Seconds + int64(clock/time.Second), months == 0 && clock%time.Second == 0
}

func bucketKernel(e *Expr) kernel {
	byRow := timeRows(bucket)(e)
	if width, ok := fixedSeconds(e.Args[0]); ok && len(e.Args) == 2 && !e.Type.IsDate() && !bucketCanFail(e) {
		return inUTC(1, byRow, floorTo(width))
	}
	return byRow
}

// firstMonday is 2000-01-03, in seconds since 1970.
const firstMonday = 946857600

func monthsOf(clock time.Time) int64 {
	year, month, _ := clock.Date()
	return 12*int64(year) + int64(month) - 1
}

func startOfMonth(months int64) time.Time {
	return time.Date(int(floorDiv(months, 12)), time.Month(floorMod(months, 12)+1), 1, 0, 0, 0, 0, time.UTC)
}

func truncate(at time.Time, unit date.Unit) time.Time {
	clock := date.ClockOf(at)
	switch {
	case unit.Months != 0:
		months := monthsOf(clock)
		return firstInZone(startOfMonth(months-floorMod(months, unit.Months)), at.Location())
	case unit.Days != 0:
		seconds := clock.Unix()
		return firstInZone(time.Unix(seconds-floorMod(seconds-firstMonday, unit.Days*date.Seconds), 0).UTC(), at.Location())
	}
	sinceMidnight := time.Duration(floorMod(clock.Unix(), date.Seconds))*time.Second + time.Duration(clock.Nanosecond())
	return at.Add(-(sinceMidnight % unit.Clock)) // so an hour that occurs twice stays two hours
}

func buildBucket(args []*Expr) (_ *Expr, err error) {
	if len(args) == 3 && args[2].Type.Kind == column.String {
		if args[1], err = inNamedZone(args[1], args[2]); err != nil {
			return nil, err
		}
		args = args[:2]
	}
	t := args[1].Type
	if len(args) == 3 && args[2].Type.Kind == column.Time {
		t = column.Promote(t, args[2].Type)
	}
	if width := fold(args[0]); width.isValue() {
		err = checkWidth(intervalAt(width.Value, 0))
	}
	return apply("time_bucket", t, args...), err
}

func checkWidth(width date.Interval) error {
	months, days, clock := width.Parts()
	length, fits := width.Duration()
	switch {
	case months != 0 && (days != 0 || clock != 0):
		return errors.New("a bucket's width cannot have both months and smaller units")
	case months < 0 || months == 0 && (length <= 0 || !fits):
		return errors.New("a bucket's width must be above zero, and under 292 years")
	}
	return nil
}

func bucketCanFail(e *Expr) bool {
	return !e.Args[0].isValue() || checkWidth(intervalAt(e.Args[0].Value, 0)) != nil
}

func bucket(c *call, i int) (time.Time, error) {
	width, at := intervalAt(c.args[0], i), c.args[1].Time(i)
	if err := checkWidth(width); err != nil {
		return at, err
	}
	origin := time.Unix(firstMonday, 0).UTC()
	switch {
	case len(c.args) == 2:
		at = bucketFrom(firstInZone(origin, at.Location()), width, at)
	case c.args[2].Type.IsInstant():
		at = bucketFrom(c.args[2].Time(i).In(at.Location()), width, at)
	case c.args[2].Type.Kind == column.Time:
		at = bucketFrom(firstInZone(c.args[2].Time(i), at.Location()), width, at)
	default:
		offset := intervalAt(c.args[2], i)
		at = addInterval(bucketFrom(firstInZone(origin, at.Location()), width, addInterval(at, offset, -1)), offset, 1)
	}
	if c.typ.IsDate() {
		at = truncate(at, date.Unit{Days: 1})
	}
	return at, nil
}

// bucketFrom counts months and days on the zone's calendar, and shorter widths as elapsed time.
func bucketFrom(origin time.Time, width date.Interval, at time.Time) time.Time {
	months, _, clock := width.Parts()
	length, _ := width.Duration()
	switch {
	case months != 0:
		now := monthsOf(date.ClockOf(at))
		return firstInZone(startOfMonth(now-floorMod(now-monthsOf(date.ClockOf(origin)), months)), at.Location())
	case clock == 0:
		reading := date.ClockOf(at)
		return firstInZone(reading.Add(-elapsedModulo(date.ClockOf(origin), reading, length)), at.Location())
	}
	return at.Add(-elapsedModulo(origin, at, length))
}

// elapsedModulo returns (end - start) mod length, also where they are more than 292 years apart.
func elapsedModulo(start, end time.Time, length time.Duration) time.Duration {
	seconds, nanos := end.Unix()-start.Unix(), int64(end.Nanosecond()-start.Nanosecond())
	if magnitude(seconds) < 1<<33 {
		return time.Duration(floorMod(seconds*1e9+nanos, int64(length)))
	}
	elapsed := new(big.Int).Mul(big.NewInt(seconds), big.NewInt(1e9))
	return time.Duration(elapsed.Add(elapsed, big.NewInt(nanos)).Mod(elapsed, big.NewInt(int64(length))).Int64())
}

func differenceCanFail(e *Expr) bool {
	name, _ := constantText(e.Args[0])
	unit, ok := date.UnitNamed(name)
	return !ok || 0 < unit.Clock && unit.Clock < time.Millisecond
}

// differenceKernel reads both times on the calendar of the start's zone, or of the end's if the start has none.
func differenceKernel(count func(start, end time.Time, unit date.Unit) (int64, error)) func(*Expr) kernel {
	return func(e *Expr) kernel {
		parse := remember(parseUnit)
		return intRows(func(c *call, i int) (int64, error) {
			unit, err := parse(c.text(0, i))
			if err != nil {
				return 0, err
			}
			start, end := c.args[1].Time(i), c.args[2].Time(i)
			switch {
			case unit.Clock == 0 && (c.args[1].Type.IsDate() || c.args[2].Type.IsDate()): // a date is that day in any zone
				start, end = date.ClockOf(start), date.ClockOf(end)
			case !c.args[1].Type.IsInstant():
				start = start.In(end.Location())
			}
			return count(start, end.In(start.Location()), unit)
		})(e)
	}
}

func boundariesBetween(start, end time.Time, unit date.Unit) (int64, error) {
	from, to := date.ClockOf(start), date.ClockOf(end)
	switch {
	case unit.Months != 0:
		return floorDiv(monthsOf(to), unit.Months) - floorDiv(monthsOf(from), unit.Months), nil
	case unit.Days != 0:
		return (floorDiv(to.Unix(), date.Seconds) - floorDiv(from.Unix(), date.Seconds)) / unit.Days, nil
	}
	return wholeUnitsBetween(truncate(start, unit), truncate(end, unit), unit)
}

func wholeUnitsBetween(start, end time.Time, unit date.Unit) (int64, error) {
	if end.Before(start) {
		n, err := wholeUnitsBetween(end, start, unit)
		return -n, err
	}
	if unit.Clock == 0 {
		start, end = date.ClockOf(start), date.ClockOf(end)
	}
	seconds, nanos := end.Unix()-start.Unix(), time.Duration(end.Nanosecond()-start.Nanosecond())
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+time.Second
	}
	switch {
	case unit.Months != 0:
		months := monthsOf(end) - monthsOf(start)
		return (months - bit(addCalendar(start, months, 0).After(end))) / unit.Months, nil
	case unit.Clock == 0 || unit.Clock >= time.Second:
		return seconds / (unit.Days*date.Seconds + int64(unit.Clock/time.Second)), nil
	}
	return inUnits(seconds, nanos, unit.Clock)
}

// age subtracts field by field, and borrows the days of the earlier time's month.
func age(out *column.Vector, c *call, i int) error {
	end := c.args[0].Time(i)
	start, end, sign := date.ClockOf(c.args[1].Time(i).In(end.Location())), date.ClockOf(end), int64(1)
	if end.Before(start) {
		start, end, sign = end, start, -1
	}
	timeOfDay := func(t time.Time) time.Duration { return t.Sub(truncate(t, date.Unit{Days: 1})) }
	months, days, clock := monthsOf(end)-monthsOf(start), int64(end.Day()-start.Day()), timeOfDay(end)-timeOfDay(start)
	if clock < 0 {
		days, clock = days-1, clock+day
	}
	if days < 0 {
		months, days = months-1, days+int64(startOfMonth(monthsOf(start)+1).Add(-day).Day())
	}
	return appendInterval(out, sign*months, sign*days, time.Duration(sign)*clock)
}
