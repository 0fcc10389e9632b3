package database

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
	"github.com/sluice/sluice/engine/internal/decimal"
)

// adapt converts v for a column. It fails where the database would round a value and say nothing.
func adapt(v *column.Vector, to *field) (_ *column.Vector, err error) {
	if len(to.types) == 0 || to.declared == "" {
		return v, checkTicks(v, to.tick)
	}
	from, want := v.Type, to.types[0]
	// A name such as NUMERIC, in SQLite, is read as an integer only while the values are.
	unbound := len(to.types) > 1 && want == column.Int64Type && !strings.Contains(to.declared, "INT")
	switch {
	case unbound:
	case from.Kind == column.List && want.Kind == column.List:
		element := *to
		element.types = []*column.Type{want.Elem}
		_, err = adapt(elementsOf(v), &element)
	case from.Kind == column.String:
		err = checkText(v, to)
	case isNumber(from) && to.roundsTo != nil:
		_, err = column.Convert(v, to.roundsTo)
	case isNumber(from) && want.Kind == column.Bool: // which in MySQL is a small integer
		_, err = column.Convert(v, column.Int64Type)
	case from.Kind == column.Time && isDuration(want):
		err = dropsDate(to)
	case from.Kind == column.Float && want.Kind == column.Float: // a REAL is approximate by its nature
	case isNumber(from) && isNumber(want), from.Kind == column.Time && want.Kind == column.Time:
		v, err = column.Convert(v, want)
	}
	if err != nil {
		return nil, err
	}
	return v, checkTicks(v, to.tick)
}

func dropsDate(to *field) error {
	return fmt.Errorf("a column of type %s would drop the date: cast the values to a time of day first", to.declared)
}

func isNumber(t *column.Type) bool { return t.IsNumber() && !isDuration(t) }

func elementsOf(list *column.Vector) *column.Vector {
	_, elements := list.Flatten()
	return list.Children[0].Take(elements)
}

// checkText holds text to the rules for the number or time that it spells. The database judges any other.
func checkText(v *column.Vector, to *field) error {
	want := to.types[0]
	var spelt *column.Vector
	switch {
	case want.Kind == column.Bool, isNumber(want) && (want.Kind != column.Float || to.roundsTo != nil):
		spelt = column.New(column.AnyDecimalType, v.Len)
		for _, i := range v.Present() {
			if d, err := decimal.Parse(strings.TrimSpace(v.Str(int(i)))); err == nil {
				spelt.AppendDecimal(d)
			}
		}
	case want.Kind == column.Time:
		spelt = column.New(column.DateTimeType, v.Len)
		for _, i := range v.Present() {
			if at, ok := parseTime(strings.TrimSpace(v.Str(int(i)))); ok {
				spelt.AppendTime(date.ClockOf(at))
			}
		}
	case isDuration(want):
		spelt = column.New(column.DurationType, v.Len)
		for _, i := range v.Present() {
			text := strings.TrimSpace(v.Str(int(i)))
			if _, hasDate := parseTime(text); hasDate {
				return dropsDate(to)
			}
			if clock, ok := parseClock(text); ok {
				spelt.AppendInt(int64(clock))
			}
		}
	default:
		return nil
	}
	_, err := adapt(spelt, to)
	return err
}

func checkTicks(v *column.Vector, tick time.Duration) error {
	if v.Type.Kind == column.List {
		return checkTicks(elementsOf(v), tick)
	}
	if tick == 0 || v.Nanos == nil && !isDuration(v.Type) {
		return nil
	}
	for _, i := range v.Present() {
		fraction := time.Duration(v.Nano(int(i)))
		if isDuration(v.Type) {
			fraction = time.Duration(v.Ints[i])
		}
		if fraction%tick != 0 {
			return fmt.Errorf("%v is finer than the %v that the database holds: truncate it first", v.Value(int(i)), tick)
		}
	}
	return nil
}

// losesDigits reports whether a column of float32 would give back another number than some value of v.
func losesDigits(v *column.Vector, to *field) bool {
	want := to.types[0]
	if v.Type.Kind != column.Float || want.Kind != column.Float || v.Type.Go.Bits() <= want.Go.Bits() {
		return false
	}
	for _, i := range v.Present() {
		if x := v.Floats[i]; strconv.FormatFloat(x, 'g', -1, 32) != strconv.FormatFloat(x, 'g', -1, 64) {
			return true
		}
	}
	return false
}
