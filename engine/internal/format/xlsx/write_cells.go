package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/json"
)

// The styles of a written sheet, in the order of stylesPart. A decimal has decimalStyle plus its scale.
const (
	numberStyle = iota
	headerStyle
	textStyle
	dayStyle
	dayAndClockStyle
	instantStyle
	clockStyle
	durationStyle
	decimalStyle
)

// mostPlaces is how many a number format may have.
const mostPlaces = 30

func stylesPart() string {
	formats := []string{"yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", utcFormat, "hh:mm:ss", "[h]:mm:ss", "0"}
	for places := 1; places <= mostPlaces; places++ {
		formats = append(formats, "0."+strings.Repeat("0", places))
	}
	// Format 49 is text, which stays text when someone edits it, even if it starts with an equals sign.
	const plain = ` fillId="0" borderId="0" xfId="0" applyNumberFormat="1"`
	styles := `<xf numFmtId="0" fontId="0"` + plain + `/><xf numFmtId="49" fontId="1"` + plain + ` applyFont="1"/><xf numFmtId="49" fontId="0"` + plain + `/>`
	codes := ""
	for i, format := range formats {
		const firstFree = 164
		codes += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode="%s"/>`, firstFree+i, appendEscaped(nil, []byte(format)))
		styles += fmt.Sprintf(`<xf numFmtId="%d" fontId="0"%s/>`, firstFree+i, plain)
	}
	const font = `<sz val="11"/><name val="Calibri"/></font>`
	return fmt.Sprintf(`<styleSheet xmlns="%s"><numFmts count="%d">%s</numFmts><fonts count="2"><font>%s<font><b/>%[4]s</fonts>`+
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs><cellXfs count="%d">%s</cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
		mainSchema, len(formats), codes, font, dayStyle+len(formats), styles)
}

// appendCell ends the cell whose reference dst ends with, for value i of v, which is present.
func appendCell(dst []byte, v *column.Vector, i int) ([]byte, error) {
	var scratch [64]byte
	switch t := v.Type; {
	case t.Kind == column.String:
		return appendTextCell(dst, textStyle, v.Bytes(i))
	case t.Kind == column.Bool:
		return append(strconv.AppendInt(append(dst, `" t="b"><v>`...), v.Ints[i], 10), "</v></c>"...), nil
	case t.Kind == column.Time:
		return appendTimeCell(dst, v, i)
	case t.Go == column.DurationType.Go:
		style, length := durationStyle, time.Duration(v.Ints[i])
		if t.Logical == column.TimeOfDay {
			style = clockStyle
		}
		return appendNumberCell(dst, style, appendSerial(scratch[:0], int64(length/dayLength), length%dayLength)), nil
	case t.Kind == column.Float && (math.IsNaN(v.Floats[i]) || math.IsInf(v.Floats[i], 0)):
		return appendTextCell(dst, numberStyle, cell.Format(scratch[:0], v, i))
	case t.Kind == column.Float:
		return appendNumberCell(dst, numberStyle, cell.Format(scratch[:0], v, i)), nil
	case t.IsNumber():
		d, style := v.Decimal(i), numberStyle
		if t.IsDecimal() || t.Kind == column.Uint && v.Ints[i] < 0 {
			style = decimalStyle + min(d.Scale(), mostPlaces)
		}
		if !decimal.Coefficient(decimal.Reduce(d)).HasDigits(floatDigits) { // a sheet would drop the further digits
			return appendTextCell(dst, style, decimal.Append(scratch[:0], d))
		}
		return appendNumberCell(dst, style, decimal.Append(scratch[:0], d)), nil
	case t.Kind == column.Opaque:
		if one, err := column.FromValues(column.TypeOf(reflect.TypeOf(v.Objects[i])), v.Objects[i]); err == nil && one.Type.Scalar() && !one.IsNull(0) && !one.Type.Marshals() {
			return appendCell(dst, one, 0)
		}
	}
	text, err := json.AppendBare(scratch[:0], v, i)
	if err != nil {
		return dst, err
	}
	return appendTextCell(dst, textStyle, text)
}

func appendStyle(dst []byte, style int) []byte {
	if style != numberStyle {
		dst = strconv.AppendInt(append(dst, `" s="`...), int64(style), 10)
	}
	return dst
}

func appendNumberCell(dst []byte, style int, digits []byte) []byte {
	return append(append(append(appendStyle(dst, style), `"><v>`...), digits...), "</v></c>"...)
}

func appendTimeCell(dst []byte, v *column.Vector, i int) ([]byte, error) {
	style := dayAndClockStyle
	if v.Type.IsDate() {
		style = dayStyle
	} else if v.Type.IsInstant() {
		style = instantStyle
	}
	var scratch [64]byte
	at := v.Time(i).UTC()
	midnight := at.Truncate(dayLength)
	serial := midnight.Unix()/86_400 + unixDay1900
	if serial <= leapDay1900 || serial > lastDay { // Excel has no such dates, or counts them otherwise than LibreOffice
		return appendTextCell(dst, style, cell.Format(scratch[:0], v, i))
	}
	return appendNumberCell(dst, style, appendSerial(scratch[:0], serial, at.Sub(midnight))), nil
}

// appendSerial spells days and a part of one, which have the same sign, with the digits that keep every nanosecond.
func appendSerial(dst []byte, days int64, rest time.Duration) []byte {
	if days < 0 || rest < 0 {
		dst, days, rest = append(dst, '-'), -days, -rest
	}
	dst = strconv.AppendInt(dst, days, 10)
	if rest == 0 {
		return dst
	}
	var scratch [32]byte
	fraction := strconv.AppendFloat(scratch[:0], float64(rest)/float64(dayLength), 'f', 16, 64)
	return append(dst, bytes.TrimRight(fraction[1:], "0")...)
}

func utf16Length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

func appendTextCell(dst []byte, style int, text []byte) ([]byte, error) {
	const longest = 32_767
	switch {
	case !utf8.Valid(text):
		return dst, errors.New("the text is not UTF-8: repair it with strings.ToValidUTF8")
	case len(text) > longest && utf16Length(string(text)) > longest:
		return dst, fmt.Errorf("a cell holds %d characters, and the text has %d: shorten it, or use WriteCSV", longest, utf16Length(string(text)))
	}
	dst = append(appendStyle(dst, style), `" t="inlineStr"><is><t`...)
	if len(bytes.TrimSpace(text)) < len(text) {
		dst = append(dst, ` xml:space="preserve"`...)
	}
	return append(appendEscaped(append(dst, '>'), text), "</t></is></c>"...), nil
}

func appendEscaped(dst, text []byte) []byte {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		_, looksEscaped := unitAt(text[i:])
		switch {
		case r == '&' || r == '<' || r == '>' || r == '"' || r == '\r':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(r), 10), ';')
		case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF, looksEscaped:
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = append(dst, text[i:i+size]...)
		}
		i += size
	}
	return dst
}
