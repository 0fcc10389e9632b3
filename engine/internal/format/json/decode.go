package json

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/scalar"
	"github.com/sluice/sluice/engine/internal/source"
)

// A decoder appends the values at one place in the records to a vector. It serves one goroutine.
type decoder struct {
	path    string
	typ     *column.Type
	options *Options
	parser  *cell.Parser
	hours   *hours // if the parser has a zone
	// guessed makes any value that the shape did not foresee a reason to widen. takes are the kinds that it did.
	guessed bool
	takes   kinds
	// required says that the Go type cannot hold a missing value.
	required bool
	// optional makes a missing value the type's zero instead, and quoted says that it stands within a string, as json tags do.
	optional, quoted bool
	// ownJSON and ownText say that the type reads itself.
	ownJSON, ownText bool
	// mayBeOld says that version 1 could have written the values seen, ignoring methods that their type has
	// or holds. age also heeds the present key: see [column.Type.CheckOwn].
	mayBeOld bool
	age      column.Age
	// plain, if not 0, says how most values can be read with no regard to all of that.
	plain plainKind

	elem    *decoder
	inline  *decoder   // of an embedded pointer, for when it has no key of its own
	fields  []*decoder // one for each child of the vector
	members []member
	index   map[string]int
	keys    *fieldKeys // of a Go struct; without it, members holds every key that matters
}

// A misfit is a valid value that its column cannot take.
type misfit struct {
	at     int
	path   string
	reason string
	widens bool
}

func (m *misfit) Error() string { return m.reason }

func joinPath(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// guessedDecoder returns the decoder for values like those that s has seen.
func guessedDecoder(s *Shape, t *column.Type, path string, o *Options) (d *decoder, err error) {
	if s.Given != "" {
		return declaredDecoder(s, column.Field{Type: t, Nullable: true}, path, o)
	}
	d = &decoder{path: path, typ: t, options: o, guessed: true, takes: s.Kinds}
	switch t.Kind {
	case column.List:
		d.elem, err = guessedDecoder(s.Elem, t.Elem, path, o)
	case column.Struct:
		d.fields = make([]*decoder, len(s.Fields))
		for k := 0; k < len(s.Fields) && err == nil; k++ {
			f := s.Fields[k]
			d.addMember(member{key: f.Name, field: k})
			d.fields[k], err = guessedDecoder(f, t.Fields[k].Type, joinPath(path, f.Name), o)
		}
	case column.Opaque:
		d.takes = ^kinds(0)
	default:
		d.parser, d.plain = cell.Guessed(s.reading(o), o.Zone.Location()), d.findPlainKind()
	}
	return d, err
}

// declaredDecoder returns the decoder for a type that the user chose. s, which may be nil, tells how times are written.
func declaredDecoder(s *Shape, f column.Field, path string, o *Options) (d *decoder, err error) {
	if s == nil {
		s = &Shape{}
	}
	t, tag := f.Type, f.JSON()
	d = &decoder{
		path: path, typ: t, options: o, takes: ^kinds(0), required: !f.Nullable,
		optional: tag.Optional(), quoted: tag.Quoted && quotable(t), ownJSON: t.UnmarshalsJSON(), ownText: t.Unmarshals(),
	}
	d.mayBeOld = hasConventions(t.Go) && s.mayBeUnderlying(t, o)
	d.inherit(column.MaybeOld)
	if t.Kind == column.Struct {
		d.inherit(column.LikelyOld)
	}
	switch {
	case (d.ownJSON || d.ownText) && s.respelt != nil && t.MindsSpelling(s.respelt, true):
		err = fmt.Errorf("%s does not convert to %s, which minds how it is spelt: %s", strings.TrimSpace(path+" "+s.respelt.String()), t, readAsHint)
	case d.ownJSON:
	case t.Kind == column.List:
		d.elem, err = declaredDecoder(s.Elem, column.Field{Type: t.Elem, Nullable: column.Nilable(t.Go.Elem())}, path, o)
	case t.Kind == column.Struct:
		err = d.declareFields(s)
	case d.ownText:
	case t.Kind == column.String && s.respelt != nil && !keepsSpelling(s.respelt):
		err = fmt.Errorf("%s does not convert to %s: %s", strings.TrimSpace(path+" "+s.respelt.String()), t, readAsHint)
	default:
		if d.parser, err = cell.Declared(t, &s.Texts, &o.Conventions, o.Zone.Location()); err != nil {
			return d, fmt.Errorf("column %q: %s", path, cell.Lacking(err.Error(), "DecimalComma"))
		}
		d.parser.Days = s.Given == "" && s.reading(o).Date
	}
	return d, err
}

// inherit sets the age of values that have no name of their own.
func (d *decoder) inherit(age column.Age) {
	if d.mayBeOld {
		d.age = age
	}
}

// mayBeUnderlying reports whether the values seen, if any, could be of what t is underneath.
func (s *Shape) mayBeUnderlying(t *column.Type, o *Options) bool {
	switch {
	case s.respelt != nil:
		return t.MayBeUnderlying(s.respelt)
	case s.Given != "":
		return false
	}
	return s.Kinds == 0 || t.MayBeUnderlying(cell.TypeOf(s.reading(o)))
}

// keepsSpelling reports whether values of a guessed type are written just as they were read.
func keepsSpelling(t *column.Type) bool {
	return t.Kind == column.String || t.Integral() || t.Kind == column.Opaque
}

// declareFields gives the decoder of a Go struct those of its fields, and the keys that s has seen.
func (d *decoder) declareFields(s *Shape) (err error) {
	d.keys = newFieldKeys(d.typ.Fields)
	seen := map[int]*Shape{}
	for _, f := range s.Fields {
		seen[d.findMember([]byte(f.Name))] = f
	}
	delete(seen, -1)
	d.fields = make([]*decoder, len(d.typ.Fields))
	for k, f := range d.typ.Fields {
		if d.fields[k], err = declaredDecoder(seen[d.bestMember(k)], f, joinPath(d.path, f.Key()), d.options); err != nil {
			return err
		}
		if f.JSON().Inline {
			if d.fields[k].inline, err = inlineDecoder(s, f, d.typ.Fields, d.path, d.options); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) refuse(at int, reason string) error {
	return &misfit{at: at, path: d.path, reason: reason, widens: d.guessed}
}

// refuseText is refuse, but a decimal column widens to take more digits.
func (d *decoder) refuseText(at int, text []byte, reason string) error {
	longer := d.typ.Kind == column.Decimal && (scaleOf(text) > d.typ.Scale || precisionFor(wholeDigitsOf(text), d.typ.Scale) > d.typ.Precision)
	return &misfit{at: at, path: d.path, reason: reason, widens: d.guessed && (d.parser == nil || d.parser.Widens(text)) || longer}
}

// mismatch refuses the next value for its kind.
func (d *decoder) mismatch(l *lexer) error {
	at := l.at
	text, err := l.raw()
	if err != nil {
		return err
	}
	if d.path == "" && d.typ.Kind == column.Struct {
		return &misfit{at: at, reason: chunk.Excerpt(text) + " is not an object"}
	}
	if d.guessed && d.takes == 0 {
		return d.refuse(at, chunk.Excerpt(text)+" is its first value")
	}
	return d.refuse(at, fmt.Sprintf("%s does not fit %s", chunk.Excerpt(text), d.typ))
}

// takesNull reports whether t is a struct that can say for itself what a missing value means.
func takesNull(t *column.Type) bool { return t.Kind == column.Struct && t.UnmarshalsJSON() }

func (d *decoder) missing(at int, v *column.Vector) error {
	switch {
	case !d.required:
		v.AppendNull()
	case d.typ.Kind == column.String:
		v.AppendString("")
	case d.optional:
		v.AppendZero()
	case takesNull(d.typ):
		return d.appendOwnJSON(at, v, []byte("null"))
	default:
		return d.refuse(at, source.MissingError(d.path, d.typ.String()).Error())
	}
	return nil
}

func (d *decoder) decode(l *lexer, v *column.Vector) error {
	kind, at := kindOf(l.peek()), l.at
	switch {
	case d.ownJSON && kind != 0:
		return d.decodeOwnJSON(l, v)
	case kind == 0:
		if _, err := l.atom(); err != nil {
			return err
		}
		return d.missing(at, v)
	case kind&d.takes == 0:
	case d.ownText && kind&(isList|isObject) == 0:
		return d.decodeOwnText(l, v, kind)
	case d.quoted && kind == isText && d.typ.Kind == column.String:
		return d.decodeQuoted(l, v)
	case d.typ.Kind == column.Opaque && !d.typ.IsDecimal():
		return d.decodeOpaque(l, v)
	case d.typ.Kind == column.Struct && kind == isObject:
		return d.decodeObject(l, v)
	case d.typ.Kind == column.List && kind == isList:
		return d.decodeList(l, v)
	case d.typ.IsDecimal() && kind == isNumber:
		return d.decodeDecimal(l, v)
	case d.parser != nil && (d.typ.Kind == column.String || kind&(isList|isObject) == 0):
		return d.decodeScalar(l, v, kind)
	}
	return d.mismatch(l)
}

func (d *decoder) decodeScalar(l *lexer, v *column.Vector, kind kinds) error {
	at := l.at
	text, err := l.scalar(kind)
	if err != nil {
		return err
	}
	if kind == isNumber && d.typ.Go == column.Int64Type.Go {
		if i, ok := scalar.PlainInt(text); ok {
			v.AppendInt(i)
			return nil
		}
	} else if kind == isNumber && d.typ.Go == column.Float64Type.Go {
		if f, ok := scalar.PlainFloat(text, scalar.Point); ok {
			v.AppendFloat(f)
			return nil
		}
	}
	switch {
	case kind == isText && d.typ.Kind != column.String && d.typ.Kind != column.Bytes && scalar.IsMissing(scalar.Trim(text)):
		return d.missing(at, v)
	case d.hours != nil:
		if ok, err := d.hours.append(d, v, at, text); ok || err != nil {
			return err
		}
		return d.refuseText(at, text, cell.Lacking(d.parser.Refusal(text), "DecimalComma"))
	case !d.parser.Append(v, text):
		return d.refuseText(at, text, cell.Lacking(d.parser.Refusal(text), "DecimalComma"))
	}
	return nil
}

// decodeDecimal reads a number with all its digits.
func (d *decoder) decodeDecimal(l *lexer, v *column.Vector) error {
	at := l.at
	text, err := l.raw()
	if err != nil {
		return err
	}
	if x, err := decimal.Parse(string(text)); err != nil || !v.AppendDecimal(x) {
		return d.refuseText(at, text, fmt.Sprintf("%s does not fit %s", chunk.Excerpt(text), d.typ))
	}
	return nil
}

func (d *decoder) decodeOwnJSON(l *lexer, v *column.Vector) error {
	at := l.at
	text, err := l.raw()
	if err != nil {
		return err
	}
	if err := d.checkOwn(at, text); err != nil {
		return err
	}
	return d.appendOwnJSON(at, v, text)
}

// checkOwn refuses JSON that version 1 may have written for another value than the type's method would read.
func (d *decoder) checkOwn(at int, text []byte) error {
	if err := d.typ.CheckOwn(text, true, d.age); err != nil {
		return d.refuse(at, fmt.Sprintf("%s %v", chunk.Excerpt(text), err))
	}
	return nil
}

func (d *decoder) appendOwnJSON(at int, v *column.Vector, text []byte) error {
	if err := v.AppendJSON(text); err != nil {
		return d.refuse(at, fmt.Sprintf("%s does not fit %s: %v", chunk.Excerpt(text), d.typ, err))
	}
	return nil
}

func (d *decoder) decodeOwnText(l *lexer, v *column.Vector, kind kinds) error {
	at := l.at
	text, err := l.scalar(kind)
	if err != nil {
		return err
	}
	if err := d.checkOwn(at, l.data[at:l.at]); err != nil {
		return err
	}
	if err := v.AppendText(text); err != nil {
		return d.refuse(at, fmt.Sprintf("%s does not fit %s: %v", chunk.Excerpt(text), d.typ, err))
	}
	return nil
}

// decodeQuoted reads a string within a string. Other quoted values read as they are.
func (d *decoder) decodeQuoted(l *lexer, v *column.Vector) error {
	text, err := l.text()
	if err != nil {
		return err
	}
	var inner string
	if stdjson.Unmarshal(text, &inner) != nil {
		inner = string(text) // as version 1 wrote it
	}
	v.AppendString(inner)
	return nil
}

func (d *decoder) decodeList(l *lexer, v *column.Vector) (err error) {
	at, n, more := l.at, 0, false
	d.elem.inherit(d.age)
	for more, err = l.enter(']'); more; more, err = l.next(']') {
		if err := d.elem.decode(l, v.Children[0]); err != nil {
			return err
		}
		n++
	}
	if err == nil && d.typ.Go.Kind() == reflect.Array && n != d.typ.Go.Len() {
		return d.refuse(at, fmt.Sprintf("a list of %d does not fit %s", n, d.typ))
	}
	v.EndList(n)
	return err
}

// decodeOpaque reads a value of type any, a map, or a recursive type.
func (d *decoder) decodeOpaque(l *lexer, v *column.Vector) error {
	at, t := l.at, d.typ.Go
	out := column.MakeSlots(t, 1)
	var err error
	switch {
	case t == column.AnyType.Go:
		x, err := l.value()
		v.AppendObject(x)
		return err
	case t.Kind() == reflect.Map && l.peek() == '{':
		err = d.decodeMap(l, out.Value(0))
	case column.TypeOf(t).Kind != column.Opaque:
		err = d.decodeInto(l, out)
	default:
		return d.mismatch(l)
	}
	switch err.(type) {
	case nil:
		v.AppendObject(out.Value(0).Interface())
	case *syntaxError, *misfit:
	default:
		return d.refuse(at, err.Error())
	}
	return err
}

// decodeInto reads the next value into a Go variable. Its decoder is made only now, since the type may be recursive.
func (d *decoder) decodeInto(l *lexer, out column.Slots) (err error) {
	t := column.TypeOf(out.Type)
	if d.elem == nil {
		if d.elem, err = declaredDecoder(nil, column.Field{Type: t, Nullable: column.Nilable(out.Type)}, d.path, d.options); err != nil {
			return err
		}
	}
	one := column.New(t, 1)
	d.elem.inherit(d.age)
	if err := d.elem.decode(l, one); err != nil {
		return err
	}
	return column.Store(one, out)
}

func (d *decoder) decodeMap(l *lexer, m reflect.Value) error {
	keyType := column.TypeOf(m.Type().Key())
	keys, err := cell.Declared(keyType, &scalar.Guess{}, &d.options.Conventions, nil)
	if err != nil || !keyType.Scalar() && !keyType.Unmarshals() {
		return errors.New("the keys of an object do not fit " + keyType.String())
	}
	keys.Age = d.age
	m.Set(reflect.MakeMap(m.Type()))
	var more bool
	for more, err = l.enter('}'); more; more, err = l.next('}') {
		text, err := l.key()
		if err != nil {
			return err
		}
		one, key, value := column.New(keyType, 1), column.MakeSlots(m.Type().Key(), 1), column.MakeSlots(m.Type().Elem(), 1)
		if !keys.Append(one, text) || column.Store(one, key) != nil {
			return errors.New("the key " + keys.Refusal(text))
		}
		if err := d.decodeInto(l, value); err != nil {
			return err
		}
		m.SetMapIndex(key.Value(0), value.Value(0))
	}
	return err
}

// truncate takes v back to its first n values, also from the middle of a value.
func truncate(v *column.Vector, n int) {
	for _, child := range v.Children {
		if v.Type.Kind == column.Struct {
			truncate(child, n)
		} else {
			truncate(child, child.Len) // elements that no list refers to do no harm, once they are whole
		}
	}
	v.Len, v.Null, v.Ints, v.Floats, v.Spans = n, first(v.Null, n), first(v.Ints, n), first(v.Floats, n), first(v.Spans, n)
	v.High, v.Nanos, v.Zones, v.Objects = first(v.High, n), first(v.Nanos, n), first(v.Zones, n), first(v.Objects, n)
}

func first[T any](s []T, n int) []T { return s[:min(n, len(s))] }
