package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// A kindSet has a bit for each kind.
type kindSet uint16

func setOf(kinds ...kind) (set kindSet) {
	for _, k := range kinds {
		set |= 1 << k
	}
	return set
}

// A profile sums up the values of a column.
type profile struct {
	// own has the kinds of the cells that are no text, and spelt those that its text spells, with text for any other.
	own, spelt kindSet
	// Of its numbers: some are no int64, some are no float64, and some have a decimal's style, with so many places at most.
	fraction, long, decimal bool
	places                  int
	texts                   scalar.Guess // for a type that the user states

	word, failure string // the first cell of text that spells nothing, and the first with an error
	failures      int
	unsaved       bool // some cell is a formula with no result
}

// speltKind returns what a text is in a column of other values: a number stored as text, a date, or just text.
func speltKind(c value) value {
	c.text = scalar.Trim(c.text)
	x, err := strconv.ParseFloat(string(c.text), 64)
	_, notInt := strconv.ParseInt(string(c.text), 10, 64)
	digits := bytes.TrimPrefix(c.text, []byte("-"))
	code := len(digits) == 0 || digits[0] < '0' || digits[0] > '9' || len(digits) > 1 && digits[0] == '0' && digits[1] != '.'
	if err == nil && !code && (notInt == nil || len(digits) <= floatDigits+1 && !math.IsInf(x, 0) && !bytes.ContainsAny(digits, "eExX_")) {
		c.kind = number
	} else if !code || len(c.text) > 4 && c.text[0] == '0' {
		c.setISO()
	}
	return c
}

// wholeNumber returns a number that is exactly an integer. Some programs write 3 as 3.0, which in our own files is a float.
func wholeNumber(c *value, ours bool) (int64, bool) {
	if n, err := strconv.ParseInt(string(c.text), 10, 64); err == nil || ours {
		return n, err == nil
	}
	x, _ := strconv.ParseFloat(string(c.text), 64)
	return int64(x), x == math.Trunc(x) && math.Abs(x) <= 1<<53
}

func (p *profile) add(c value, row int64, ours bool, null []string) {
	switch {
	case c.kind == uncalculated:
		p.unsaved = true
		return
	case isNull(&c, null):
		return
	case c.kind == failure:
		if string(c.text) != "#N/A" { // which is a sheet's own mark for a missing value
			if p.failures == 0 {
				p.failure = fmt.Sprintf("%s in %s", c.text, cellName(c.column, row))
			}
			p.failures++
		}
		return
	case c.kind != text:
		p.own |= setOf(c.kind)
	case isMark(c.text) && !ours:
		p.texts.Missing = true
		return
	default:
		if !p.texts.Hopeless() {
			p.texts.Add(c.text, &scalar.Conventions{})
		}
		if p.word != "" {
			return
		}
		c = speltKind(c)
		p.spelt |= setOf(c.kind)
		if c.kind == text {
			p.word = fmt.Sprintf("%.40q in %s", c.text, cellName(c.column, row))
		}
	}
	if c.kind == number {
		n, whole := wholeNumber(&c, ours)
		p.fraction, p.long = p.fraction || !whole, p.long || whole && (n > 1<<53 || n < -1<<53)
		if ours && c.places >= 0 {
			_, places, _ := bytes.Cut(c.text, []byte("."))
			p.decimal, p.places = true, max(p.places, len(places))
		}
	}
}

// isMark reports text that stands for a missing value among numbers or dates.
func isMark(text []byte) bool {
	text = scalar.Trim(text)
	return scalar.IsMissing(text) || string(text) == "-"
}

func isNull(c *value, null []string) bool {
	return len(null) > 0 && slices.Contains(null, string(scalar.Trim(c.appendText(nil))))
}

func (p *profile) merge(other *profile) {
	p.own, p.spelt = p.own|other.own, p.spelt|other.spelt
	p.fraction, p.long, p.decimal, p.places = p.fraction || other.fraction, p.long || other.long, p.decimal || other.decimal, max(p.places, other.places)
	p.unsaved = p.unsaved || other.unsaved
	if p.texts.Fits+p.texts.Misfits == 0 && (other.texts.Seen() || !p.texts.Seen()) {
		p.texts = other.texts
	}
	if p.word == "" {
		p.word = other.word
	}
}

func (p *profile) isBlank() bool { return p.own|p.spelt == 0 && !p.texts.Missing }

// guess returns the type that holds all the values. A column of nothing but text is text, whatever that spells.
func (p *profile) guess(located bool) *column.Type {
	only := func(kinds ...kind) bool { return (p.own|p.spelt)&^setOf(kinds...) == 0 }
	switch {
	case p.own == 0:
	case only(number) && p.decimal:
		return column.DecimalOf(decimal.MaxDigits, min(p.places, decimal.MaxDigits))
	case only(number) && !p.fraction:
		return column.Int64Type
	case only(number) && !p.long:
		return column.Float64Type
	case only(boolean):
		return column.BoolType
	case only(day):
		return column.DateType
	case only(day, dayAndClock) && !located:
		return column.DateTimeType
	case only(day, dayAndClock, instant):
		return column.TimeType
	case only(clock):
		return column.TimeOfDayType
	case only(clock, duration):
		return column.DurationType
	}
	return column.StringType
}

// note says why a column that has other values is text, or "".
func (p *profile) note() string {
	switch {
	case p.own == 0 || p.guess(false) != column.StringType:
		return ""
	case p.word != "":
		return "text, because of " + p.word
	}
	return "text, because its cells are of several types"
}

// doubt says why a column of numbers or dates that some cells have made text has no order, or is "".
func (p *profile) doubt() string {
	if p.own&setOf(number, day, dayAndClock) == 0 || p.word == "" || p.texts.Misfits > 0 {
		return ""
	}
	return fmt.Sprintf("it has %s among its values: list such cells in Null if they are missing, or give the column's type in Types", p.word)
}

// parser returns that of the cells of text, for a type that the user has stated.
func (p *profile) parser(t *column.Type, zone *time.Location) (*cell.Parser, error) {
	parser, err := cell.Declared(t, &p.texts, &scalar.Conventions{Located: zone != nil}, zone)
	if err != nil {
		return nil, errors.New(cell.Lacking(err.Error(), "DecimalComma", "TimeLayout"))
	}
	return parser, nil
}

// A filler appends the values of one column to vectors.
type filler struct {
	field column.Field
	// parser reads text for a type that the user has stated. It is nil for one that was guessed.
	parser *cell.Parser
	// nested reads the JSON of a declared list, struct or map.
	nested *json.ValueParser
	// clocks places clock times in the Location. It is nil without one, and for a column that has no instants.
	clocks  *cell.Parser
	null    []string
	ours    bool
	scratch []byte
}

// takeNumberStyle has a stated number's text read as one workbook writes it, whatever the others do.
func (f *filler) takeNumberStyle(p *profile) (err error) {
	if f.parser != nil && f.field.Type.IsNumber() {
		f.parser, err = p.parser(f.field.Type, nil)
	}
	return err
}

// append adds a value to v, or leaves v as it is and returns false.
func (f *filler) append(v *column.Vector, c value) bool {
	t := v.Type
	switch {
	case c.kind == failure || isNull(&c, f.null):
		v.AppendNull()
		return true
	case t.Kind == column.String && !t.Unmarshals():
		f.scratch = c.appendText(f.scratch[:0])
		v.AppendBytes(f.scratch)
		return true
	case c.kind == text && isMark(c.text) && t.Kind != column.Bytes: // whose base64 may be empty, or "null"
		v.AppendNull()
		return true
	case f.nested != nil:
		f.scratch = c.appendText(f.scratch[:0])
		return f.nested.Append(v, f.scratch) == nil
	case c.kind == text && f.parser == nil:
		c = speltKind(c)
	case c.kind == text || t.Unmarshals() || t.Kind == column.Bytes:
		f.scratch = c.appendText(f.scratch[:0])
		return f.parser.Append(v, f.scratch)
	}
	switch isLength := t.Go == column.DurationType.Go; {
	case t.Kind == column.Bool && (c.kind == boolean || c.kind == number && (string(c.text) == "0" || c.isTrue())):
		v.AppendBool(c.isTrue())
	case isLength && (c.kind == clock || c.kind == duration):
		v.AppendInt(int64(c.length))
	case t.Kind == column.Time:
		return f.appendTime(v, &c)
	case t.IsNumber() && !isLength && c.kind == number:
		return f.appendNumber(v, &c)
	default:
		return false
	}
	return true
}

func (f *filler) appendTime(v *column.Vector, c *value) bool {
	at := c.time
	switch t := v.Type; {
	case c.kind != day && c.kind != dayAndClock && c.kind != instant, t.IsDate() && !column.IsDay(at):
		return false
	case c.kind != instant && f.clocks != nil:
		f.scratch = c.appendText(f.scratch[:0])
		return f.clocks.Append(v, f.scratch)
	}
	v.AppendTime(at)
	return true
}

func (f *filler) appendNumber(v *column.Vector, c *value) bool {
	switch t := v.Type; {
	case t.Kind == column.Float:
		x, err := strconv.ParseFloat(string(c.text), t.Go.Bits())
		if err == nil {
			v.AppendFloat(x)
		}
		return err == nil
	case t.IsDecimal():
		digits := c.text
		if !f.ours {
			digits = c.appendText(nil)
		}
		d, err := decimal.Parse(string(digits))
		return err == nil && v.AppendDecimal(d)
	case t.Kind == column.Uint && c.text[0] != '-':
		if n, err := strconv.ParseUint(string(c.text), 10, t.Go.Bits()); err == nil {
			v.AppendInt(int64(n))
			return true
		}
	}
	n, whole := wholeNumber(c, false)
	fits := whole && (n >= 0 || v.Type.Kind == column.Int) && column.Fits(n, v.Type.Kind, v.Type.Go.Bits())
	if fits {
		v.AppendInt(n)
	}
	return fits
}
