package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/format/output"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// Output says how to write CSV.
type Output struct {
	Delimiter string
	NoHeader  bool
	// Spreadsheet puts an apostrophe before text that a spreadsheet would run as a formula.
	Spreadsheet bool
	// Stream says that the rows go to another program rather than to a file, so the last ends like all others.
	Stream bool
}

// Name implements [output.Format].
func (Output) Name() string { return "WriteCSV" }

// Extension implements [output.Format].
func (Output) Extension() string { return ".csv" }

type formatter struct {
	Output
	names []string
	// special marks the bytes that make a text need quotes.
	special [256]bool
	// plainValues says that no number, time or bool holds the delimiter.
	plainValues bool
}

// Begin implements [output.Format].
func (o Output) Begin(w io.Writer, schema column.Schema) (output.Content, error) {
	o.Delimiter = cmp.Or(o.Delimiter, ",")
	if strings.ContainsAny(o.Delimiter, "\"\r\n") {
		return nil, fmt.Errorf("the Delimiter %q holds a quote or a line end", o.Delimiter)
	}
	if len(schema) == 0 && !o.Stream {
		return nil, errors.New("there are no columns to write")
	}
	f := &formatter{Output: o, names: schema.Names(), plainValues: strings.Trim(o.Delimiter, ",;|\t") == ""}
	special := "\"\r\n\x1a" + o.Delimiter[:1]
	if len(schema) == 1 {
		special += ",;|\t" // or a reader might find several columns
	}
	for _, b := range []byte(special) {
		f.special[b] = true
	}
	content := &output.Text{To: w, Rows: f.rows}
	if !o.NoHeader && len(schema) > 0 {
		content.Head = f.header()
	}
	if !o.Stream {
		content.Ending = f.ending
	}
	return content, nil
}

// header quotes the names that a reader might take for data, a title or another dialect.
func (f *formatter) header() (dst []byte) {
	for k, name := range f.names {
		if k > 0 {
			dst = append(dst, f.Delimiter...)
		}
		odd := strings.ContainsAny(name, ",;|\t\uFEFF\x00") || k == 0 && (strings.HasPrefix(name, "#") || strings.HasPrefix(name, "sep="))
		dst = f.text(dst, []byte(name), odd || !f.Stream && looksTyped([]byte(name)))
	}
	return append(dst, '\n')
}

// ending deals with a last row of only missing values, which would read as a spreadsheet's
// padding. It is written with an empty pair of quotes first, and with no line end.
func (f *formatter) ending(b *column.Batch) (n int, instead []byte) {
	if slices.ContainsFunc(b.Cols, func(v *column.Vector) bool { return !v.IsNull(b.Len - 1) }) {
		return 0, nil
	}
	delimiters := strings.Repeat(f.Delimiter, len(b.Cols)-1)
	return len(delimiters) + 1, []byte(`""` + delimiters)
}

// A shortcut names a column whose values need none of the general steps.
type shortcut uint8

const (
	none shortcut = iota
	ints
	floats
	instants
	texts
)

func (f *formatter) shortcut(v *column.Vector) shortcut {
	switch t := v.Type; {
	case t.Kind == column.String:
		return texts
	case !f.plainValues:
	case t.Kind == column.Int && t.Go != column.DurationType.Go:
		return ints
	case t.Kind == column.Float && t.Go.Bits() == 64:
		return floats
	case t.Kind == column.Time && v.Zone == nil && v.Zones == nil:
		return instants
	}
	return none
}

func (f *formatter) rows(dst []byte, b *column.Batch) (_ []byte, err error) {
	shortcuts := make([]shortcut, len(b.Cols))
	for k, v := range b.Cols {
		shortcuts[k] = f.shortcut(v)
	}
	var scratch []byte
	first, more := f.Delimiter[0], f.Delimiter[1:]
	for i := range b.Len {
		for k, v := range b.Cols {
			if k > 0 {
				if dst = append(dst, first); more != "" {
					dst = append(dst, more...)
				}
			}
			switch way := shortcuts[k]; {
			case v.IsNull(i):
			case way == ints:
				dst = scalar.AppendInt(dst, v.Ints[i])
			case way == floats && v.Floats[i]-v.Floats[i] == 0: // finite
				dst = scalar.AppendFloat(dst, v.Floats[i], 64)
			case way == texts:
				dst = f.text(dst, v.Bytes(i), false)
			case way == instants:
				dst = scalar.AppendTime(dst, v.Ints[i], int(v.Nano(i)), v.Type.Date)
			case v.Type.Kind < column.Struct:
				scratch = cell.Format(scratch[:0], v, i)
				dst = f.field(dst, scratch, false)
			default:
				if scratch, err = json.AppendBare(scratch[:0], v, i); err != nil {
					return dst, fmt.Errorf("column %q: %w", f.names[k], err)
				}
				dst = f.text(dst, scratch, false)
			}
		}
		dst = append(dst, '\n')
	}
	return dst, nil
}

func (f *formatter) text(dst, text []byte, quote bool) []byte {
	if f.Spreadsheet && len(text) > 0 && strings.IndexByte("=+-@\t\r", text[0]) >= 0 {
		text = append([]byte{'\''}, text...)
	}
	return f.field(dst, text, quote)
}

// field quotes also what is empty, to tell it from a missing value, and what a reader would trim.
func (f *formatter) field(dst, text []byte, quote bool) []byte {
	quote = quote || len(text) == 0 || text[0] <= ' ' || text[len(text)-1] <= ' '
	for _, b := range text {
		if f.special[b] {
			quote = true
			break
		}
	}
	if !quote {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for {
		before, after, found := bytes.Cut(text, []byte{'"'})
		if dst = append(dst, before...); !found {
			return append(dst, '"')
		}
		dst, text = append(dst, '"', '"'), after
	}
}
