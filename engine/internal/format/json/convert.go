package json

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// A ValueParser reads JSON texts as values of one type. It serves one goroutine.
type ValueParser struct{ decoder *decoder }

// NewValueParser returns the parser for type t. age is for [column.Type.CheckOwn].
func NewValueParser(t *column.Type, age column.Age) *ValueParser {
	// Only values that have been seen can raise a doubt, and here there are none.
	d, _ := declaredDecoder(nil, column.Field{Type: t, Nullable: true}, "", plainOptions())
	d.age = age
	return &ValueParser{d}
}

func plainOptions() *Options { return &Options{Conventions: scalar.Conventions{Mark: scalar.Point}} }

// Append adds the value of text to v, or leaves v as it was.
func (p *ValueParser) Append(v *column.Vector, text []byte) error {
	l, before := &lexer{data: text}, v.Len
	err := p.decoder.decode(l, v)
	if err == nil && !l.done() {
		err = l.expected("nothing more")
	}
	if err != nil {
		truncate(v, before)
	}
	return err
}

// NeedsRereading reports whether a column from JSON must be read again to fill the
// Go field to, because that has methods or json tags that the guess knew nothing of.
func NeedsRereading(from, to column.Field) bool {
	return from.Origin == column.FromJSON && (to.JSON().Quoted || hasConventions(to.Type.Go))
}

var conventional sync.Map // reflect.Type to bool

func hasConventions(t reflect.Type) bool {
	known, ok := conventional.Load(t)
	if !ok {
		known, _ = conventional.LoadOrStore(t, findConventions(t, nil))
	}
	return known.(bool)
}

// findConventions reports whether t, or a type within it, has a json tag or reads itself.
func findConventions(t reflect.Type, outer []reflect.Type) bool {
	if slices.Contains(outer, t) {
		return false
	}
	outer = append(outer, t)
	switch typ := column.TypeOf(t); {
	case typ.Unmarshals() || typ.UnmarshalsJSON():
		return true
	case t.Kind() == reflect.Map:
		return findConventions(t.Key(), outer) || findConventions(t.Elem(), outer)
	case t.Kind() == reflect.Pointer || typ.Kind == column.List:
		return findConventions(t.Elem(), outer)
	default:
		return slices.ContainsFunc(typ.Fields, func(f column.Field) bool {
			return f.Tag != column.Tag{Column: f.Name} || findConventions(f.Go, outer)
		})
	}
}

// CanReread says why [Reread] would refuse all values of the column from.
func CanReread(from, to column.Field) error {
	_, err := rereader(from, to)
	return err
}

func rereader(from, to column.Field) (*ValueParser, error) {
	if !takesNull(to.Type) {
		to.Nullable = true // whoever stores a missing value knows better what to say of it
	}
	d, err := declaredDecoder(shapeOf("", from.Type), to, "", plainOptions())
	d.age = column.AgeOf(d.mayBeOld, from.Name, to.Name)
	return &ValueParser{d}, err
}

// Reread spells each value v of the column from as JSON, and reads that as the Go field to. The error is a [*column.ValueError].
func Reread(v *column.Vector, from, to column.Field) (*column.Vector, error) {
	from.Type = v.Type
	parser, err := rereader(from, to)
	if err != nil {
		return nil, &column.ValueError{Reason: err.Error()}
	}
	out, w := column.New(to.Type, v.Len), writer{sparse: true}
	var text []byte
	for i := range v.Len {
		text, err = w.value(text[:0], v, i)
		if err == nil {
			err = parser.Append(out, text)
		}
		if m, ok := errors.AsType[*misfit](err); ok {
			return nil, &column.ValueError{Row: i, Path: m.path, Reason: m.reason + respeltHint(v.Type)}
		}
		if err != nil {
			return nil, &column.ValueError{Row: i, Reason: err.Error()}
		}
	}
	return out, nil
}

const readAsHint = "to read the file's own text, call As straight after the reader"

func respeltHint(t *column.Type) string {
	if t.Kind == column.Time || t.Kind == column.Float {
		return fmt.Sprintf(" (the column was read as %s: %s)", t, readAsHint)
	}
	return ""
}

// shapeOf returns what is known of the JSON that values of type t are spelt as.
func shapeOf(name string, t *column.Type) *Shape {
	s := &Shape{Name: name, respelt: t}
	if t.Kind == column.List {
		s.Elem = shapeOf("", t.Elem)
	}
	for _, f := range t.Fields {
		s.Fields = append(s.Fields, shapeOf(f.Name, f.Type))
	}
	return s
}
