package expr

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
	"github.com/sluice/sluice/engine/internal/decimal"
)

func castToText(c *call) (*column.Vector, error) {
	v := c.args[0]
	return c.eachText(func(dst []byte, i int) ([]byte, error) {
		if v.Type.Kind == column.Bytes && !utf8.Valid(v.Bytes(i)) {
			return nil, errors.New("the bytes are not UTF-8 text: use hex or base64")
		}
		return appendText(dst, v, i), nil
	})
}

// appendText spells a value that is present, as a cast to text does.
func appendText(dst []byte, v *column.Vector, i int) []byte {
	switch classOf(v.Type) {
	case boolClass:
		return strconv.AppendBool(dst, v.Ints[i] != 0)
	case integerClass, decimalClass:
		if v.Type.Kind == column.Int {
			return strconv.AppendInt(dst, v.Ints[i], 10)
		}
		return decimal.Append(dst, v.Decimal(i))
	case floatClass:
		return appendFloat(dst, v.Floats[i], v.Type.Go.Bits())
	case textClass, bytesClass:
		return append(dst, v.Bytes(i)...)
	case timeClass:
		return appendTime(dst, v.Time(i), v.Type)
	case clockClass:
		return append(dst, date.FormatClock(time.Duration(v.Ints[i]))...)
	case durationClass, intervalClass:
		return append(dst, intervalInDays(v, i).String()...)
	case listClass:
		dst = append(dst, '[')
		elems := v.Elems(i)
		for k := range elems.Len {
			dst = appendNested(appendComma(dst, k), elems, k)
		}
		return append(dst, ']')
	case structClass:
		dst = append(dst, '{')
		for k, f := range v.Type.Fields {
			dst = append(appendComma(dst, k), quoteText(f.Name)+": "...)
			dst = appendNested(dst, v.Children[k], i)
		}
		return append(dst, '}')
	}
	return appendObject(dst, v.Objects[i])
}

func appendComma(dst []byte, k int) []byte {
	if k > 0 {
		return append(dst, ", "...)
	}
	return dst
}

// appendNested quotes an element or a field if it could be misread.
func appendNested(dst []byte, v *column.Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, "NULL"...)
	}
	text := string(appendText(nil, v, i))
	isPlain := text != "" && !strings.ContainsAny(text, `[]{}(),:='"\`) && text == strings.TrimSpace(text) && !strings.EqualFold(text, "null")
	if isPlain || v.Type.Kind == column.List || v.Type.Kind == column.Struct {
		return append(dst, text...)
	}
	return append(dst, "'"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text)+"'"...)
}

func appendObject(dst []byte, x any) []byte {
	switch x := x.(type) {
	case float64:
		return appendFloat(dst, x, 64)
	case encoding.TextMarshaler:
		if text, err := x.MarshalText(); err == nil {
			return append(dst, text...)
		}
	}
	if kind := reflect.TypeOf(x).Kind(); kind == reflect.Map || kind == reflect.Slice {
		if text, err := appendGoJSON(dst, x); err == nil {
			return text
		}
	}
	return fmt.Append(dst, x)
}

func appendFloat(dst []byte, x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, "nan"...)
	case math.IsInf(x, 0):
		return append(dst, "-inf"[bit(x > 0):]...)
	case size >= 1e16 || size < 1e-4 && x != 0:
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	case x == math.Trunc(x):
		return append(strconv.AppendFloat(dst, x, 'f', -1, bits), ".0"...)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, bits)
}

func appendTime(dst []byte, at time.Time, t *column.Type) []byte {
	if t.IsDate() {
		return at.AppendFormat(dst, time.DateOnly)
	}
	dst = at.AppendFormat(dst, "2006-01-02 15:04:05.999999999")
	if t.IsInstant() {
		dst = appendOffset(dst, at)
	}
	return dst
}

func appendOffset(dst []byte, at time.Time) []byte {
	switch _, offset := at.Zone(); {
	case offset%3600 == 0:
		return at.AppendFormat(dst, "-07")
	case offset%60 == 0:
		return at.AppendFormat(dst, "-07:00")
	}
	return at.AppendFormat(dst, "-07:00:00")
}

// textCast returns the kernel that reads text as type t, or nil.
func textCast(t *column.Type) kernel {
	switch classOf(t) {
	case bytesClass:
		return func(c *call) (*column.Vector, error) { return c.retyped(c.args[0]), nil }
	case otherClass:
		if t.Unmarshals() {
			return convertValues
		}
	}
	read := textReader(t)
	if read == nil {
		return nil
	}
	return anyRows(func(out *column.Vector, c *call, i int) error { return read(out, strings.TrimSpace(c.text(0, i))) })(nil)
}

// textReader returns the function that appends the value that some text spells, or nil.
func textReader(t *column.Type) func(out *column.Vector, s string) error {
	switch classOf(t) {
	case boolClass:
		return readBool
	case integerClass, decimalClass:
		return readExact
	case floatClass:
		return readFloat
	case timeClass:
		return readTime
	case clockClass:
		return readClock
	case durationClass, intervalClass:
		return readInterval
	}
	return nil
}

// An unreadable is text that does not spell what it should. It is cheap to make, since try_cast may meet millions.
type unreadable struct{ text, want string }

func (e unreadable) Error() string { return fmt.Sprintf("%.80q is not %s", e.text, e.want) }

func readBool(out *column.Vector, s string) error {
	switch strings.ToLower(s) {
	case "true", "t", "yes", "y", "1":
		out.AppendBool(true)
	case "false", "f", "no", "n", "0":
		out.AppendBool(false)
	default:
		return unreadable{s, "true or false"}
	}
	return nil
}

// withoutUnderscores drops those that stand between digits.
func withoutUnderscores(s string) string {
	for i := 0; i < len(s); i++ {
		if s[i] == '_' && (i == 0 || i == len(s)-1 || !isDigit(s[i-1]) || !isDigit(s[i+1])) {
			return s
		}
	}
	return strings.ReplaceAll(s, "_", "")
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func readExact(out *column.Vector, s string) error {
	number, base := withoutUnderscores(s), 10
	if len(s) > 2 && s[0] == '0' && (s[1]|0x20 == 'x' || s[1]|0x20 == 'b') {
		base = 0
	}
	if x, err := strconv.ParseInt(number, base, 64); err == nil {
		return appendRounded(out, decimal.Of(decimal.Widen(x), 0))
	}
	if d, err := decimal.Parse(number); err == nil {
		return appendRounded(out, d)
	}
	if x, err := strconv.ParseFloat(number, 64); err == nil && base == 10 { // with more digits than a decimal has
		return appendFloatRounded(out, x)
	}
	return unreadable{s, "a number"}
}

func readFloat(out *column.Vector, s string) error {
	number := withoutUnderscores(s)
	if strings.EqualFold(number, "-nan") {
		number = "nan"
	}
	x, err := strconv.ParseFloat(number, out.Type.Go.Bits())
	switch {
	case errors.Is(err, strconv.ErrRange):
		return outOfRange(s, out.Type)
	case err != nil:
		return unreadable{s, "a number"}
	}
	out.AppendFloat(x)
	return nil
}

func readTime(out *column.Vector, s string) error {
	at, _, err := parseTime(s)
	switch {
	case err != nil:
		return err
	case out.Type.IsDate():
		out.AppendInstant(date.Of(at).Unix(), 0, nil)
	case out.Type.IsInstant():
		out.AppendTime(at)
	default:
		out.AppendTime(date.ClockOf(at))
	}
	return nil
}

func readClock(out *column.Vector, s string) error {
	r := timeReader{rest: s}
	clock := r.clock()
	if r.bad || r.rest != "" {
		return unreadable{s, "a time of day such as 14:30:00"}
	}
	out.AppendInt(int64(clock))
	return nil
}

func readInterval(out *column.Vector, s string) error {
	in, err := date.ParseInterval(s)
	if err != nil {
		return err
	}
	if out.Type.Kind == column.Opaque {
		out.AppendObject(in)
		return nil
	}
	d, err := durationOf(in)
	if err == nil {
		out.AppendInt(d)
	}
	return err
}
