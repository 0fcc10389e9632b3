package csv

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/format/output"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// Output says how to write CSV.
type Output struct {
	Delimiter string
	NoHeader  bool
	// Spreadsheet writes a byte-order mark, and an apostrophe before text that a spreadsheet would run as a formula.
	// Verbatim writes such text as it is. Without either it is refused.
	Spreadsheet, Verbatim bool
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
	// plainValues says that the delimiter is one byte, which no number or time holds.
	plainValues bool
}

// Begin implements [output.Format].
func (o Output) Begin(w io.Writer, schema column.Schema) (output.Content, error) {
	o.Delimiter = cmp.Or(o.Delimiter, ",")
	if strings.ContainsAny(o.Delimiter, "\"\r\n") {
		return nil, fmt.Errorf("the Delimiter %q holds a quote or a line end", o.Delimiter)
	}
	if o.Spreadsheet && o.Verbatim {
		return nil, errors.New("both Spreadsheet and Verbatim are set")
	}
	if len(schema) == 0 && !o.Stream {
		return nil, errors.New("there are no columns to write")
	}
	f := &formatter{Output: o, names: schema.Names(), plainValues: len(o.Delimiter) == 1 && strings.Contains(",;|\t", o.Delimiter)}
	special := "\"\r\n\x1a" + o.Delimiter[:1]
	if len(schema) == 1 {
		special += ",;|\t" // or a reader might find several columns
	}
	for _, b := range []byte(special) {
		f.special[b] = true
	}
	content := &output.Text{To: w, Rows: f.rows}
	if o.Spreadsheet {
		content.Head = []byte("\uFEFF") // without which Excel takes UTF-8 for the system's old encoding
	}
	if !o.NoHeader && len(schema) > 0 {
		if k := slices.IndexFunc(f.names, func(name string) bool { return f.refuses([]byte(name)) }); k >= 0 {
			return nil, fmt.Errorf("the header, %w", formulaError(f.names[k], []byte(f.names[k])))
		}
		content.Head = append(content.Head, f.header()...)
	}
	if !o.Stream {
		content.Ending = f.ending
	}
	return content, nil
}

func (f *formatter) refuses(text []byte) bool {
	return !f.Spreadsheet && !f.Verbatim && isFormula(text)
}

// checkFormulas refuses the first row that has one in a column of text.
func (f *formatter) checkFormulas(b *column.Batch) (err error) {
	first := b.Len
	for k := 0; k < len(b.Cols) && !f.Spreadsheet && !f.Verbatim; k++ {
		if v := b.Cols[k]; v.Type.Kind == column.String {
			if row := firstFormula(v); row >= 0 && row < first {
				first, err = row, &output.RowError{Row: row, Err: formulaError(f.names[k], v.Bytes(row))}
			}
		}
	}
	return err
}

// header quotes the names that a reader might take for data, a title or another dialect.
func (f *formatter) header() (dst []byte) {
	for k, name := range f.names {
		if k > 0 {
			dst = append(dst, f.Delimiter...)
		}
		odd := strings.ContainsAny(name, ",;|\t\uFEFF\x00") || k == 0 && (strings.HasPrefix(name, "#") || strings.HasPrefix(name, "sep="))
		dst = f.text(dst, []byte(name), odd || !f.Stream && outline.KindOf(scalar.Trim([]byte(name))) != outline.Word)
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

// rows formats a few rows at a time: first each column's plain values into slots, in a
// tight loop, and then the rows from the slots. A slot's last byte is its length, or 0.
func (f *formatter) rows(dst []byte, b *column.Batch) (_ []byte, err error) {
	const length = len(scalar.Slot{}) - 1
	b = &column.Batch{Len: b.Len, Cols: slices.Clone(b.Cols)}
	for k, v := range b.Cols {
		if b.Cols[k], err = v.Marshalled(); err != nil {
			return dst, fmt.Errorf("column %q: %w", f.names[k], err)
		}
	}
	if err := f.checkFormulas(b); err != nil {
		return dst, err
	}
	width := len(b.Cols)
	step := min(b.Len, 1+512/(width+1))
	slots := make([]scalar.Slot, step*width)
	var scratch []byte
	for first := 0; first < b.Len; first += step {
		n := min(step, b.Len-first)
		for k := 0; k < width && f.plainValues; k++ {
			f.prepare(slots[k*step:][:n], b.Cols[k], first)
		}
		for i := range n {
			for k, v := range b.Cols {
				if slot := &slots[k*step+i]; slot[length] > 0 && cap(dst)-len(dst) >= len(slot) {
					at := len(dst)
					*(*scalar.Slot)(dst[at:cap(dst)]) = *slot
					dst = dst[:at+int(slot[length])+1]
					dst[len(dst)-1] = f.Delimiter[0]
					continue
				}
				switch row := first + i; {
				case v.IsNull(row):
				case v.Type.Kind == column.String:
					dst = f.text(dst, v.Bytes(row), false)
				case v.Type.Scalar():
					scratch = cell.Format(scratch[:0], v, row)
					dst = f.field(dst, scratch, false)
				default:
					if scratch, err = json.AppendBare(scratch[:0], v, row); err != nil {
						return dst, fmt.Errorf("column %q: %w", f.names[k], err)
					}
					if f.refuses(scratch) {
						return dst, &output.RowError{Row: row, Err: formulaError(f.names[k], scratch)}
					}
					dst = f.text(dst, scratch, false)
				}
				dst = append(dst, f.Delimiter...)
			}
			dst = append(dst[:len(dst)-min(width, 1)*len(f.Delimiter)], '\n')
		}
	}
	return dst, nil
}

// prepare fills slots with the values of v from row first on, where they are short and need no quotes.
func (f *formatter) prepare(slots []scalar.Slot, v *column.Vector, first int) {
	const length = len(scalar.Slot{}) - 1
	switch t := v.Type; {
	case t.Kind == column.Int && t.Go != column.DurationType.Go:
		for i, x := range v.Ints[first:][:len(slots)] {
			slots[i][length] = byte(scalar.PutInt(&slots[i], x))
		}
	case t.Kind == column.Float && t.Go.Bits() == 64:
		for i, x := range v.Floats[first:][:len(slots)] {
			slots[i][length] = byte(scalar.PutFloat(&slots[i], x))
		}
	case t.Kind == column.Time && v.Zone == nil && v.Zones == nil && v.Nanos == nil:
		for i, x := range v.Ints[first:][:len(slots)] {
			n := scalar.PutTime(&slots[i], x, t.IsDate())
			if n > 0 && t.IsInstant() {
				n += len("Z")
			}
			slots[i][length] = byte(n)
		}
	case t.Kind == column.String && !f.Spreadsheet && len(f.names) > 1:
		for i, s := range v.Spans[first:][:len(slots)] {
			slots[i][length] = byte(putText(&slots[i], v.Data[s.Off:], uint(s.Len), f.Delimiter[0]))
		}
	}
	for i := 0; i < len(slots) && v.Null != nil; i++ {
		if v.Null[first+i] {
			slots[i][length] = 0
		}
	}
}

// putText takes the first n bytes of data, if they are at most 16 and need no quotes.
func putText(slot *scalar.Slot, data []byte, n uint, delimiter byte) uint {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	if n-1 >= 16 || len(data) < 16 || data[0] == ' ' || data[n-1] == ' ' {
		return 0
	}
	// special marks each control character, quote and delimiter, and maybe bytes after one.
	special := func(word uint64) uint64 {
		return ((word - ' '*ones) | (word ^ '"'*ones - ones) | (word ^ uint64(delimiter)*ones - ones)) &^ word & highBits
	}
	low, high := special(binary.LittleEndian.Uint64(data)), special(binary.LittleEndian.Uint64(data[8:]))
	if low<<(64-8*min(n, 8))|high<<(128-8*max(n, 8)) != 0 {
		return 0
	}
	*(*[16]byte)(slot[:]) = [16]byte(data)
	return n
}

func (f *formatter) text(dst, text []byte, quote bool) []byte {
	if f.Spreadsheet && escapesFormula(text) {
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
		dst = append(dst, before...)
		if !found {
			return append(dst, '"')
		}
		dst, text = append(dst, '"', '"'), after
	}
}
