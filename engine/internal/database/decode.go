package database

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/format/json"
)

// A field is one column of a result.
type field struct {
	name     string
	declared string // as the database calls its type
	// types lists those that it may have, the best first. There are several where
	// the declared type does not bind the values, and a value rules out those that it does not fit.
	types []*column.Type

	json        bool // its text is JSON
	bytesAsText bool // its driver gives text as []byte
	strict      bool // its values are of its declared type, so any text spells one, and any time's zone means nothing
	// tick, unless 0, is the least step of time that it holds.
	tick time.Duration
	// roundsTo, unless nil, is the decimal type to which it rounds its floats.
	roundsTo *column.Type
}

func typeOf[T any]() *column.Type { return column.TypeOf(reflect.TypeFor[T]()) }

// decimalType returns the type of a DECIMAL(precision, scale). Sums are declared wider than values ever are.
func decimalType(precision, scale int) *column.Type {
	if precision < 1 || scale < 0 || scale > precision || precision > decimal.MaxDigits && scale > 18 {
		return column.AnyDecimalType
	}
	return column.DecimalOf(min(precision, decimal.MaxDigits), scale)
}

// tickOf returns the step of times that have so many digits after the second.
func tickOf(digits int) time.Duration { return time.Duration(math.Pow10(9 - digits)) }

// append adds a value of a driver to v, unless v's type cannot hold it exactly.
func (f *field) append(v *column.Vector, value any) (fits bool) {
	if data, ok := value.([]byte); ok && f.bytesAsText {
		if v.Type.Kind == column.String {
			v.AppendBytes(data)
			return true
		}
		value = string(data)
	}
	if v.Type == column.AnyType && value != nil {
		return f.appendAny(v, value)
	}
	switch x := value.(type) {
	case nil:
		v.AppendNull()
		return true
	case int64:
		return appendInt(v, x)
	case uint64:
		return appendNumber(v, strconv.FormatUint(x, 10))
	case float64:
		return appendFloat(v, x)
	case float32:
		return appendFloat(v, float64(x))
	case bool:
		if v.Type.Kind == column.Bool {
			v.AppendBool(x)
		}
		return v.Type.Kind == column.Bool
	case string:
		return f.appendText(v, x)
	case time.Time:
		zeroDate := f.strict && x.IsZero() // as MySQL's driver gives 0000-00-00
		return !zeroDate && f.appendTime(v, x)
	case []byte:
		return f.appendBytes(v, x)
	}
	if number := reflect.ValueOf(value); number.CanInt() {
		return appendInt(v, number.Int())
	}
	return false
}

func (f *field) appendAny(v *column.Vector, value any) bool {
	switch x := value.(type) {
	case []byte:
		value = bytes.Clone(x)
	case string:
		if f.json {
			decoded, err := json.DecodeExactly([]byte(x))
			if err != nil {
				return false
			}
			value = decoded
		}
	}
	v.AppendObject(value)
	return true
}

func (f *field) appendBytes(v *column.Vector, x []byte) bool {
	switch {
	case v.Type.Kind == column.Bytes:
		v.AppendBytes(x)
	case f.declared == "BIT" && len(x) <= 8 && v.Type.Kind == column.Uint: // of MySQL, the highest byte first
		var bits int64
		for _, b := range x {
			bits = bits<<8 | int64(b)
		}
		v.AppendInt(bits)
	default:
		return false
	}
	return true
}

func appendInt(v *column.Vector, x int64) bool {
	switch t := v.Type; {
	case t.Kind == column.Bool && (x == 0 || x == 1),
		t.Kind == column.Int && t.Logical == column.Plain && column.Fits(x, t.Kind, t.Go.Bits()),
		t.Kind == column.Uint && x >= 0 && column.Fits(x, t.Kind, t.Go.Bits()):
		v.AppendInt(x)
	case t.Kind == column.Float && -1<<53 <= x && x <= 1<<53:
		v.AppendFloat(float64(x))
	case t.IsDecimal():
		return v.AppendDecimal(decimal.Of(decimal.Widen(x), 0))
	case t.Kind == column.String:
		v.AppendString(strconv.FormatInt(x, 10))
	default:
		return false
	}
	return true
}

func appendFloat(v *column.Vector, x float64) bool {
	switch t := v.Type; {
	case t.Kind == column.Float:
		v.AppendFloat(x)
	case t.IsDecimal():
		d, err := decimal.FromFloat(x, 64)
		return err == nil && v.AppendDecimal(d)
	case t.Kind == column.String:
		v.AppendString(strconv.FormatFloat(x, 'g', -1, 64))
	default:
		return false
	}
	return true
}

func appendNumber(v *column.Vector, text string) bool {
	switch v.Type.Kind {
	case column.Uint:
		x, err := strconv.ParseUint(text, 10, v.Type.Go.Bits())
		if err == nil {
			v.AppendInt(int64(x))
		}
		return err == nil
	case column.Float:
		x, err := strconv.ParseFloat(text, v.Type.Go.Bits())
		return err == nil && appendFloat(v, x)
	}
	x, err := strconv.ParseInt(text, 10, 64)
	return err == nil && appendInt(v, x)
}

func (f *field) appendText(v *column.Vector, text string) bool {
	switch t := v.Type; {
	case t.Kind == column.String:
		v.AppendString(text)
		return true
	case t.IsDecimal():
		d, err := decimal.Parse(text)
		return err == nil && v.AppendDecimal(d)
	case t.Kind == column.Time:
		x, ok := parseTime(text)
		return ok && f.appendTime(v, x)
	case t.Go == column.DurationType.Go:
		x, ok := parseClock(text)
		if ok {
			v.AppendInt(int64(x))
		}
		return ok
	}
	return f.strict && appendNumber(v, text)
}

func parseTime(text string) (time.Time, bool) {
	text = strings.Replace(text, "T", " ", 1)
	layouts := []string{time.DateTime, time.DateTime + "Z07:00", time.DateTime + "Z07", time.DateTime + " -0700 MST", "2006-01-02 15:04"}
	if len(text) == len(time.DateOnly) {
		layouts = []string{time.DateOnly}
	}
	for _, layout := range layouts {
		if x, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return x, true
		}
	}
	return time.Time{}, false
}

// parseClock reads a time such as 10:30:00.5, or -838:59:59.
func parseClock(text string) (time.Duration, bool) {
	parts := strings.Split(text, ":")
	if len(parts) != 3 || slices.Contains(parts, "") {
		return 0, false
	}
	x, err := time.ParseDuration(parts[0] + "h" + parts[1] + "m" + parts[2] + "s")
	return x, err == nil
}

func (f *field) appendTime(v *column.Vector, x time.Time) bool {
	_, offset := x.Zone()
	if f.strict { // MySQL's driver puts the clock in a zone of its own setting
		x, offset = date.ClockOf(x), 0
	}
	switch t := v.Type; {
	case t.Kind == column.String && offset != 0:
		v.AppendString(x.Format(clockLayout + "Z07:00"))
	case t.Kind == column.String && column.IsDay(x) && f.declared == "DATE":
		v.AppendString(x.Format(time.DateOnly))
	case t.Kind == column.String:
		v.AppendString(x.Format(clockLayout))
	case t.Kind != column.Time, offset != 0 && !t.IsInstant(), t.IsDate() && !column.IsDay(x):
		return false
	case offset == 0:
		v.AppendTime(x.UTC())
	default:
		v.AppendTime(x)
	}
	return true
}

// narrow drops the types that a value does not fit. It leaves one at least.
func (f *field) narrow(value any, trial []*column.Vector) []*column.Vector {
	for k := len(f.types) - 2; k >= 0; k-- {
		trial[k].Reset()
		if !f.append(trial[k], value) {
			f.types, trial = slices.Concat(f.types[:k], f.types[k+1:]), slices.Delete(trial, k, k+1)
		}
	}
	return trial
}

// trials returns a vector of each of f's types, for narrow.
func (f *field) trials() (trial []*column.Vector) {
	for _, t := range f.types {
		trial = append(trial, column.New(t, 1))
	}
	return trial
}

// A misfitError is a value that its column's type cannot hold.
type misfitError struct {
	column int
	field  *field
	value  any
}

func (e *misfitError) Error() string {
	value := e.value
	if data, ok := value.([]byte); ok {
		value = string(data)
	}
	return fmt.Sprintf("column %q has the value %.60q, which %s cannot hold: in the query, cast the column or make that value null", e.field.name, fmt.Sprint(value), e.field.types[0])
}
