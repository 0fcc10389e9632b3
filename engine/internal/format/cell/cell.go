// Package cell reads one value of a column from text, under a guessed or a declared type.
//
// A [Parser] reads (cell.go, time.go), and an [Order] tells apart the times of the hour that a zone
// repeats (order.go). explain.go words what was decided or refused, and format.go writes values.
// types.go and zone.go hold the options Types and Location in forms that survive encoding/gob.
package cell

import (
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// A Parser reads the values of one column of one file. It is immutable.
type Parser struct {
	Type *column.Type
	scalar.Reading
	// Guessed makes it refuse whatever would have led to another guess, such as 007 or 1.0 for an integer.
	Guessed bool
	// Narrowed marks a declared decimal or time whose scale, or lack of a zone, comes from the values seen.
	Narrowed bool
	// Age has it refuse what [column.Type.CheckOwn] does.
	Age column.Age
	// Days marks a column of dates that a time.Time field takes. The Zone does not touch them.
	Days bool
	// Zone applies to times that state none. Nil is UTC.
	Zone *time.Location
}

// TypeOf returns the column type of a guessed reading.
func TypeOf(r scalar.Reading) *column.Type {
	switch {
	case r.Kind == scalar.Decimal:
		return column.DecimalOf(r.Precision, r.Scale)
	case r.Kind == scalar.Time && r.Date:
		return column.DateType
	case r.Kind == scalar.Time && !r.Instant:
		return column.DateTimeType
	}
	return [...]*column.Type{
		scalar.Text: column.StringType, scalar.Bool: column.BoolType, scalar.Int: column.Int64Type,
		scalar.Float: column.Float64Type, scalar.Time: column.TimeType,
	}[r.Kind]
}

// Guessed returns the parser for a guessed reading.
func Guessed(r scalar.Reading, zone *time.Location) *Parser {
	return (&Parser{Type: TypeOf(r), Reading: r, Guessed: true}).in(zone)
}

// in sets the zone, which means nothing to a date.
func (p *Parser) in(zone *time.Location) *Parser {
	if p.Type.IsInstant() {
		p.Zone = zone
	}
	return p
}

// Declared returns the parser for a type that the user chose. The guess decides
// the decimal mark and the order of day and month, and the error says if it cannot.
func Declared(t *column.Type, g *scalar.Guess, c *scalar.Conventions, zone *time.Location) (*Parser, error) {
	p := &Parser{Type: t}
	switch {
	case t.Unmarshals():
	case t.Kind == column.Time:
		p.Reading = g.AsTime(c)
	case t.IsNumber():
		p.Reading = g.AsNumber(c, t.Integral())
	}
	if p.Doubt != "" {
		return nil, errors.New(p.Doubt)
	}
	return p.in(zone), nil
}

// Narrow returns the type of a column to which the option Types gives type t: a decimal
// gets the scale of its values, and a time that has no zone is a datetime. styles are as for Guess.Decide.
func Narrow(t *column.Type, g *scalar.Guess, c *scalar.Conventions, styles ...scalar.Style) *column.Type {
	switch {
	case t.IsDecimal():
		r := g.AsNumber(c, false, styles...)
		return column.DecimalOf(r.Precision, r.Scale)
	case t.IsInstant() && !g.AsTime(c).Instant:
		return column.DateTimeType
	}
	return t
}

// A Value is a bool, number or time in the form in which a vector holds it.
type Value struct {
	Int   int64
	High  int64 // of a decimal's coefficient, whose low word is Int
	Float float64
	Nanos int32
	Zone  *time.Location
}

// Parse reads a bool, number or time from trimmed text that is not a mark for a missing value.
func (p *Parser) Parse(text []byte) (v Value, ok bool) {
	switch p.Type.Kind {
	case column.Bool:
		b, ok := scalar.ParseBool(text, !p.Guessed)
		if b {
			v.Int = 1
		}
		return v, ok
	case column.Time:
		v, fault := p.parseTime(text)
		return v, fault == noFault
	}
	var n scalar.Number
	if p.number(&n, text) {
		return p.valueOf(&n)
	}
	if p.Type.Go != column.DurationType.Go {
		return v, false
	}
	d, ok := parseDuration(string(text))
	return Value{Int: int64(d)}, ok
}

// number reads text into n, and reports whether it is written as the column's numbers are.
func (p *Parser) number(n *scalar.Number, text []byte) bool {
	if !n.ParseAmount(text, p.Mark) {
		// The first mark of a declared column may come late. One that can be read in just one way is safe.
		return p.Open && !p.Guessed && n.ParseAmount(text, scalar.Point+scalar.Comma-p.Mark)
	}
	if n.Grouped && !p.Grouped && (p.Guessed || n.Whole && n.Digits <= 6 && !n.Spaced) {
		return false
	}
	sameCurrency := n.Currency == nil || string(n.Currency) == p.Currency
	if !p.Guessed {
		return sameCurrency || p.Currency == ""
	}
	isAmount := n.Currency != nil || n.Bracketed && !n.Percent
	return !n.Code && sameCurrency && (!isAmount || p.Kind == scalar.Decimal) && (n.Percent == p.Percent || p.Percent && n.IsZero())
}

func (p *Parser) valueOf(n *scalar.Number) (v Value, ok bool) {
	if p.Type.Kind == column.Decimal {
		d, ok := n.Decimal()
		d, exact, fits := decimal.Rescale(d, p.Type.Scale)
		x := decimal.Coefficient(d)
		return Value{Int: int64(x.Low), High: x.High}, ok && exact && fits && x.HasDigits(p.Type.Precision)
	}
	bits := p.Type.Go.Bits()
	switch p.Type.Kind {
	case column.Float:
		v.Float, ok = n.Float(bits)
		return v, ok && (!p.Guessed || !n.LosesDigits())
	case column.Uint:
		u, ok := n.Uint()
		return Value{Int: int64(u)}, ok && column.Fits(int64(u), column.Uint, bits)
	}
	v.Int, ok = n.Int()
	return v, ok && column.Fits(v.Int, column.Int, bits) && (n.Whole || !p.Guessed)
}

// parseDuration reads Go's notation, and 1:30:00.
func parseDuration(text string) (time.Duration, bool) {
	if parts := strings.Split(text, ":"); len(parts) == 3 {
		text = parts[0] + "h" + parts[1] + "m" + parts[2] + "s"
	}
	d, err := time.ParseDuration(text)
	return d, err == nil
}

// Widens reports whether text, which the parser has refused, calls for a wider type. Otherwise it is invalid.
func (p *Parser) Widens(text []byte) bool {
	text = scalar.Trim(text)
	var n scalar.Number
	switch {
	case p.Type.Kind == column.Time:
		_, fault := p.parseTime(text)
		return p.Guessed && (fault == malformed || fault == tooPrecise) || p.Narrowed && fault == tooPrecise
	case p.Type.Kind == column.Decimal && p.Narrowed:
		return p.number(&n, text) && n.Digits+max(n.Places, p.Type.Scale) <= decimal.MaxDigits && !n.Code && n.Digits+n.Places > 0
	}
	return p.Guessed
}

// Append adds the value that text spells to v, or leaves v alone and returns false.
// Other than in text, a mark such as NA is a missing value.
func (p *Parser) Append(v *column.Vector, text []byte) bool {
	if p.Type.Unmarshals() {
		return p.checkOwn(text) == nil && p.appendOwn(v, text) == nil
	}
	switch p.Type.Kind {
	case column.String:
		v.AppendBytes(text)
		return true
	case column.Bytes:
		raw, err := base64.StdEncoding.AppendDecode(nil, text)
		if err == nil {
			v.AppendBytes(raw)
		}
		return err == nil
	}
	text = scalar.Trim(text)
	if scalar.IsMissing(text) {
		v.AppendNull()
		return true
	}
	if p.Type.IsDecimal() {
		var n scalar.Number
		if !p.number(&n, text) {
			return false
		}
		d, ok := n.Decimal()
		return ok && v.AppendDecimal(d)
	}
	switch value, ok := p.Parse(text); {
	case !ok:
		return false
	case p.Type.Kind == column.Float:
		v.AppendFloat(value.Float)
	case p.Type.Kind == column.Time:
		v.AppendInstant(value.Int, value.Nanos, value.Zone)
	default:
		v.AppendInt(value.Int)
	}
	return true
}

func (p *Parser) checkOwn(text []byte) error { return p.Type.CheckOwn(text, false, p.Age) }

// appendOwn is Append for a type that reads itself. The type has the last word on a mark such as NA.
func (p *Parser) appendOwn(v *column.Vector, text []byte) error {
	if p.Type.Kind == column.String {
		return v.AppendText(text)
	}
	text = scalar.Trim(text)
	err := v.AppendText(text)
	if err != nil && scalar.IsMissing(text) {
		v.AppendNull()
		return nil
	}
	return err
}
