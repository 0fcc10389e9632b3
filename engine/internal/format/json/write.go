package json

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/output"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// Output writes JSON Lines: each row as an object.
type Output struct{}

// Name implements [output.Format].
func (Output) Name() string { return "WriteJSON" }

// Extension implements [output.Format].
func (Output) Extension() string { return ".jsonl" }

// Begin implements [output.Format].
func (Output) Begin(to io.Writer, schema column.Schema) (output.Content, error) {
	record := schema.Record()
	if record == nil || !record.MarshalsJSON() {
		record = column.StructOf(schema)
		if err := checkKeys(schema); err != nil {
			return nil, err
		}
	}
	keys := make([][]byte, len(schema))
	for k := range schema {
		var err error
		if keys[k], err = appendKey(nil, schema[k].Key()); err != nil {
			return nil, err
		}
	}
	return &output.Text{To: to, Rows: func(dst []byte, b *column.Batch) (_ []byte, err error) {
		w := writer{rowKeys: keys}
		rows := &column.Vector{Type: record, Len: b.Len, Children: b.Cols}
		for i := 0; i < b.Len && err == nil; i++ {
			dst, err = w.value(dst, rows, i)
			dst = append(dst, '\n')
		}
		return dst, err
	}}, nil
}

// checkKeys refuses columns whose json tags leave nothing to write, or give two of them one key.
func checkKeys(schema column.Schema) error {
	owners := map[string]string{}
	for _, f := range schema {
		if f.JSON().Hidden {
			continue
		}
		if other, taken := owners[f.Key()]; taken && other != f.Name {
			return fmt.Errorf("the columns %q and %q would both have the key %q, because of a json tag: Rename or Drop one", other, f.Name, f.Key())
		}
		owners[f.Key()] = f.Name
	}
	if len(owners) == 0 && len(schema) > 0 {
		return errors.New("every column is tagged `json:\"-\"`: Rename those that are to be written")
	}
	return nil
}

// Append appends value i of v as JSON. Floats that are not finite are written
// NaN, Infinity and -Infinity, as Python and DuckDB write and read them.
func Append(dst []byte, v *column.Vector, i int) ([]byte, error) {
	w := writer{depth: 1}
	return w.value(dst, v, i)
}

// AppendBare appends value i of v as a cell of a table: nothing if it is missing, its own
// text if it has one, JSON if it is nested, and otherwise its text without quotes.
func AppendBare(dst []byte, v *column.Vector, i int) ([]byte, error) {
	switch {
	case v.IsNull(i):
		return dst, nil
	case v.Type.Marshals():
		text, err := v.Text(i)
		return append(dst, text...), err
	case v.Type.Scalar():
		return cell.Format(dst, v, i), nil
	}
	start := len(dst)
	dst, err := Append(dst, v, i)
	if err != nil || dst[start] != '"' {
		return dst, err
	}
	text, err := (&lexer{data: dst[start:]}).text()
	return append(dst[:start], text...), err
}

// A writer spells values as JSON. It serves one goroutine.
type writer struct {
	depth   int
	sparse  bool     // missing members are left out
	rowKeys [][]byte // if not nil, the keys of the outermost object, spelt once
}

func (w *writer) value(dst []byte, v *column.Vector, i int) (_ []byte, err error) {
	t := v.Type
	switch {
	case v.IsNull(i):
		return append(dst, "null"...), nil
	case t == column.Int64Type:
		return scalar.AppendInt(dst, v.Ints[i]), nil
	case t == column.StringType:
		return appendString(dst, v.Str(i))
	case t == column.Float64Type || t == column.BoolType:
		return cell.Format(dst, v, i), nil
	case t.MarshalsJSON():
		return appendMarshalled(dst, v, i)
	case t.Marshals():
		text, err := v.Text(i)
		if err != nil {
			return dst, err
		}
		return appendString(dst, string(text))
	case t.IsDecimal():
		return append(dst, v.Decimal(i).String()...), nil
	case t.Kind == column.Time || t.Kind == column.Bytes || t.Logical == column.TimeOfDay:
		return append(cell.Format(append(dst, '"'), v, i), '"'), nil
	}
	switch t.Kind {
	case column.Int: // also a duration, in nanoseconds
		return scalar.AppendInt(dst, v.Ints[i]), nil
	case column.String:
		if t.Go == goNumber {
			return appendNumber(dst, v.Str(i))
		}
		return appendString(dst, v.Str(i))
	case column.Struct:
		return w.object(dst, v, i)
	case column.List:
		return w.list(dst, v, i)
	case column.Opaque:
		return w.opaque(dst, reflect.ValueOf(v.Objects[i]))
	}
	return cell.Format(dst, v, i), nil
}

var goNumber = reflect.TypeFor[stdjson.Number]()

// appendNumber appends a json.Number bare, as encoding/json does. One that is no number stays a string.
func appendNumber(dst []byte, text string) ([]byte, error) {
	if number, err := stdjson.Marshal(stdjson.Number(text)); err == nil && text != "" {
		return append(dst, number...), nil
	}
	return appendString(dst, text)
}

// appendMarshalled checks what MarshalJSON gives, and puts it on one line.
func appendMarshalled(dst []byte, v *column.Vector, i int) ([]byte, error) {
	text, err := v.Receiver(i).(stdjson.Marshaler).MarshalJSON()
	out := bytes.NewBuffer(dst)
	if err == nil {
		err = stdjson.Compact(out, text)
	}
	if err != nil {
		return dst, fmt.Errorf("MarshalJSON of %s: %w", v.Type, err)
	}
	return out.Bytes(), nil
}

func (w *writer) list(dst []byte, v *column.Vector, i int) (_ []byte, err error) {
	dst = append(dst, '[')
	w.depth++
	for k, s := 0, v.Spans[i]; k < int(s.Len) && err == nil; k++ {
		if k > 0 {
			dst = append(dst, ',')
		}
		dst, err = w.value(dst, v.Children[0], int(s.Off)+k)
	}
	w.depth--
	return append(dst, ']'), err
}

func (w *writer) object(dst []byte, v *column.Vector, i int) ([]byte, error) {
	dst = append(dst, '{')
	w.depth++
	dst, err := w.members(dst, len(dst), v, i, nil)
	w.depth--
	return append(dst, '}'), err
}

// members appends the fields of a struct to the object that begins at start. If the struct
// is embedded, outer has the fields around it, whose keys hide its own.
func (w *writer) members(dst []byte, start int, v *column.Vector, i int, outer column.Schema) (_ []byte, err error) {
	for k, child := range v.Children {
		f := &v.Type.Fields[k]
		if f.Tag.Inline && f.JSON().Inline {
			if dst, err = w.members(dst, start, child, i, slices.Concat(outer, v.Type.Fields)); err != nil {
				return dst, err
			}
			continue
		}
		if outer != nil && (v.IsNull(i) || hasKey(outer, f.Key())) {
			continue
		}
		if f.Tag.Optional() && f.JSON().Optional() && omitted(f, child, i) || w.sparse && child.IsNull(i) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if w.depth == 1 && w.rowKeys != nil && outer == nil {
			dst = append(dst, w.rowKeys[k]...)
		} else if dst, err = appendKey(dst, f.Key()); err != nil {
			return dst, err
		}
		if f.Tag.Quoted && f.JSON().Quoted {
			dst, err = w.quoted(dst, child, i)
		} else {
			dst, err = w.value(dst, child, i)
		}
		if err != nil && w.depth == 1 {
			return dst, fmt.Errorf("column %q: %w", f.Name, err)
		}
		if err != nil {
			return dst, err
		}
	}
	return dst, nil
}

func hasKey(fields column.Schema, key string) bool {
	return slices.ContainsFunc(fields, func(f column.Field) bool { return f.Key() == key && !f.JSON().Hidden && !f.JSON().Inline })
}

func appendKey(dst []byte, key string) ([]byte, error) {
	dst, err := appendString(dst, key)
	return append(dst, ':'), err
}

// quoted appends a value within a string, as the tag option "string" asks.
func (w *writer) quoted(dst []byte, v *column.Vector, i int) ([]byte, error) {
	if v.IsNull(i) || !quotable(v.Type) {
		return w.value(dst, v, i)
	}
	text, err := w.value(nil, v, i)
	if err != nil {
		return dst, err
	}
	return appendString(dst, string(text))
}

// quotable reports whether the tag option "string" applies to t.
func quotable(t *column.Type) bool {
	plain := t.IsNumber() || t.Kind == column.Bool || t.Kind == column.String
	return plain && !t.Marshals() && !t.MarshalsJSON()
}

// omitted reports whether the tag of f leaves value i out, by the rules of encoding/json.
func omitted(f *column.Field, v *column.Vector, i int) bool {
	if f.Tag.Hidden || v.IsNull(i) {
		return true
	}
	x := reflect.ValueOf(v.Value(i))
	zeroer, knowsZero := v.Receiver(i).(interface{ IsZero() bool })
	indirect := f.Go != nil && (f.Go.Kind() == reflect.Pointer || f.Go.Kind() == reflect.Interface)
	switch {
	case f.Tag.OmitZero && knowsZero && (f.Go == nil || f.Go.Kind() != reflect.Interface):
		return zeroer.IsZero()
	case indirect:
		return false
	case f.Tag.OmitZero && x.IsZero():
		return true
	}
	switch x.Kind() {
	case reflect.Slice, reflect.Map, reflect.Array:
		return f.Tag.OmitEmpty && x.Len() == 0
	}
	return f.Tag.OmitEmpty && x.Kind() != reflect.Struct && x.IsZero()
}

func appendString(dst []byte, s string) ([]byte, error) {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start, all := 0, byte(0)
	for i := range len(s) {
		c := s[i]
		all |= c
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(dst, s[start:i]...), i+1
		if k := strings.IndexByte(unescaped, c); k >= 0 {
			dst = append(dst, '\\', escaped[k])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	if all >= utf8.RuneSelf && !utf8.ValidString(s) {
		return dst, NotUTF8(s)
	}
	return append(append(dst, s[start:]...), '"'), nil
}

// NotUTF8 is the refusal of a format whose text must be UTF-8.
func NotUTF8(text string) error {
	return fmt.Errorf("the text %s is not UTF-8: repair it with strings.ToValidUTF8, or make it a []byte", chunk.Excerpt([]byte(text)))
}

// single returns a vector of the one value x.
func single(x reflect.Value) *column.Vector {
	slots := column.MakeSlots(x.Type(), 1)
	slots.Value(0).Set(x)
	return column.Load(slots, 1)
}

// opaque appends a Go value that no column type describes.
func (w *writer) opaque(dst []byte, x reflect.Value) ([]byte, error) {
	switch {
	case !x.IsValid() || column.Nilable(x.Type()) && x.IsNil():
		return append(dst, "null"...), nil
	case w.depth > MaxDepth:
		return dst, fmt.Errorf("the value refers to itself, or is nested deeper than the limit of %d", MaxDepth)
	case x.Kind() == reflect.Interface:
		return w.opaque(dst, x.Elem())
	}
	v := single(x)
	if t := v.Type; t.Kind != column.Opaque || t.IsDecimal() || t.Marshals() || t.MarshalsJSON() {
		return w.value(dst, v, 0)
	}
	if x.Kind() == reflect.Map {
		return w.entries(dst, x)
	}
	switch object := v.Receiver(0).(type) {
	case error:
		return appendString(dst, object.Error())
	case fmt.Stringer:
		return appendString(dst, object.String())
	}
	switch x.Kind() {
	case reflect.Pointer:
		inner := writer{depth: w.depth + 1, sparse: w.sparse}
		return inner.opaque(dst, x.Elem())
	case reflect.Complex64, reflect.Complex128:
		return appendString(dst, fmt.Sprint(x))
	}
	return dst, errors.New("a " + column.GoName(x.Type()) + " has no form as text: drop the column, or convert it first")
}

// entries appends a map, in the order of its keys' texts.
func (w *writer) entries(dst []byte, m reflect.Value) (_ []byte, err error) {
	type entry struct {
		key   string
		value reflect.Value
	}
	var entries []entry
	for key, value := range m.Seq2() {
		name, err := AppendBare(nil, single(key), 0)
		if err != nil {
			return dst, err
		}
		entries = append(entries, entry{string(name), value})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	dst = append(dst, '{')
	w.depth++
	for k := 0; k < len(entries) && err == nil; k++ {
		if k > 0 {
			dst = append(dst, ',')
		}
		dst, err = appendKey(dst, entries[k].key)
		if err == nil {
			dst, err = w.opaque(dst, entries[k].value)
		}
	}
	w.depth--
	return append(dst, '}'), err
}
