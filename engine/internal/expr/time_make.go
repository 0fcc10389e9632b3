package expr

import (
	"fmt"
	"math"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
)

func init() {
	const fields = "year integer, month integer, day integer, hour integer, minute integer, seconds double"
	now := func(names, result string, t *column.Type, help string) function {
		return function{names: names, takes: "() " + result, help: help, build: func([]*Expr) (*Expr, error) {
			v := column.New(column.TimeType, 1)
			v.AppendTime(time.Now().UTC())
			return Cast(constant(v), t)
		}}
	}
	define("Times",
		now("now, current_timestamp, get_current_timestamp", "instant", column.TimeType, "The time at which the expression was given, in UTC."),
		now("today, current_date", "date", column.DateType, "The day on which the expression was given, in UTC."),
		function{
			names: "date", takes: "(x any) date", help: "x::date.",
			build: func(args []*Expr) (*Expr, error) { return Cast(args[0], column.DateType) },
		},
		function{
			names: "make_date", takes: "(year integer, month integer, day integer) date | (days integer) date",
			build: buildMakeDate, kernel: timeRows(makeTime), fails: always, help: "The date of these fields, or so many days after 1970 began.",
		},
		function{
			names: "make_timestamp", takes: "(" + fields + ") datetime | (microseconds integer) datetime", kernel: timeRows(makeTime), fails: always,
			help: "The datetime of these fields, or so long after 1970 began.",
		},
		function{
			names: "make_timestamptz", takes: "(" + fields + ", zone? text) instant", build: buildMakeInstant,
			help: "The instant at which clocks show these fields, in the zone or in UTC.",
		},
		function{
			names: "make_time", takes: "(hour integer, minute integer, seconds double) clock", fails: always, help: "The time of day of these fields.",
			kernel: intRows(func(c *call, i int) (int64, error) { return makeClock(c, 0, i) }),
		},
		function{
			names: "to_timestamp", takes: "(seconds double) instant", kernel: timeRows(fromEpoch), fails: always,
			help: "The instant so long after 1970 began in UTC, to the microsecond.",
		},
		function{
			names: "timezone", takes: "(zone text, t time) time", build: buildTimezone, kernel: parsing(0, loadZone, atTimeZone), fails: unlessConstant(0, 1),
			help: `Also written "t at time zone zone". For an instant, the datetime that clocks show there; for a datetime, the instant at which they show it.`,
		},
		function{
			names: "in_zone", takes: "(t time, zone text) instant", build: checking("in_zone", column.TimeType, 1, loadZone), fails: unlessConstant(1, 2),
			kernel: parsing(1, loadZone, func(out *column.Vector, c *call, i int, zone *time.Location) error {
				out.AppendTime(c.args[0].Time(i).In(zone))
				return nil
			}),
			help: "The same instant with that zone as its own, like Go's Time.In.",
		},
	)
	for _, plural := range []string{
		"millennia", "centuries", "decades", "years", "quarters", "months", "weeks", "days",
		"hours", "minutes", "seconds", "milliseconds", "microseconds",
	} {
		define("Times", intervalMaker(plural))
	}
}

func intervalMaker(plural string) function {
	unit, _ := date.UnitNamed(plural)
	one, _ := date.NewInterval(unit.Months, unit.Days, unit.Clock)
	return function{
		names: "to_" + plural, takes: "(n number) interval", help: fmt.Sprintf(`So many %s. Also written "interval (n) %s".`, plural, unit.Name),
		build: func(args []*Expr) (*Expr, error) {
			v := column.New(column.IntervalType, 1)
			v.AppendObject(one)
			product, err := Call("*", constant(v), args[0])
			if err != nil {
				return nil, err
			}
			return fold(product), nil
		},
	}
}

// IntervalOf returns so many of a unit such as "day". The count may be text.
func IntervalOf(count *Expr, unitName string) (*Expr, error) {
	unit, err := parseUnit(unitName)
	if err != nil {
		return nil, err
	}
	plural := map[string]string{"century": "centuries", "millennium": "millennia"}[unit.Name]
	if plural == "" {
		plural = unit.Name + "s"
	}
	return Call("to_"+plural, asNumber(count))
}

func buildMakeDate(args []*Expr) (*Expr, error) {
	if len(args) == 1 {
		return Call("+", constant(column.FromInts(column.DateType, []int64{0})), args[0])
	}
	return apply("make_date", column.DateType, args...), nil
}

func makeTime(c *call, i int) (time.Time, error) {
	if len(c.args) == 1 {
		return time.UnixMicro(c.integer(0, i)).UTC(), nil
	}
	const mostYears = 1 << 20
	year, month, day := c.integer(0, i), c.integer(1, i), c.integer(2, i)
	at := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if magnitude(year) > mostYears || int64(at.Month()) != month || int64(at.Day()) != day {
		return at, fmt.Errorf("there is no date %d-%02d-%02d", year, month, day)
	}
	if len(c.args) == 3 {
		return at, nil
	}
	clock, err := makeClock(c, 3, i)
	return at.Add(time.Duration(clock)), err
}

// makeClock reads hours, minutes and seconds from argument k on.
func makeClock(c *call, k, i int) (int64, error) {
	hour, minute, seconds := c.integer(k, i), c.integer(k+1, i), c.args[k+2].Floats[i]
	valid := 0 <= hour && hour < 24 && 0 <= minute && minute < 60 && 0 <= seconds && seconds <= 60
	if !valid {
		return 0, fmt.Errorf("there is no time of day %d:%02d:%02v", hour, minute, seconds)
	}
	return (60*hour+minute)*int64(time.Minute) + int64(math.Round(seconds*1e9)), nil
}

func buildMakeInstant(args []*Expr) (*Expr, error) {
	const fields = 6
	clock, err := Call("make_timestamp", args[:fields]...)
	switch {
	case err != nil:
		return nil, err
	case len(args) == fields:
		return Cast(clock, column.TimeType)
	}
	return Call("timezone", args[fields], clock)
}

func fromEpoch(c *call, i int) (time.Time, error) {
	micros := math.Round(c.args[0].Floats[i] * 1e6)
	if math.Abs(micros) >= 1<<63 || math.IsNaN(micros) {
		return time.Time{}, errTimeRange
	}
	return time.UnixMicro(int64(micros)).UTC(), nil
}

func buildTimezone(args []*Expr) (*Expr, error) {
	result := column.TimeType
	if args[1].Type.IsInstant() {
		result = column.DateTimeType
	}
	return checking("timezone", result, 0, loadZone)(args)
}

func atTimeZone(out *column.Vector, c *call, i int, zone *time.Location) error {
	at := c.args[1].Time(i)
	if c.typ.IsInstant() {
		out.AppendTime(inZone(at, zone).UTC())
	} else {
		out.AppendTime(date.ClockOf(at.In(zone)))
	}
	return nil
}
