package json

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// maxFields is the most keys that a nested object has as fields. With more, its keys are data, and it is read as a map.
const maxFields = 1000

type kinds uint8

const (
	isBool kinds = 1 << iota
	isNumber
	isText
	isList
	isObject
)

func kindOf(first byte) kinds {
	switch first {
	case 'n':
		return 0
	case 't', 'f':
		return isBool
	case '"':
		return isText
	case '[':
		return isList
	case '{':
		return isObject
	}
	return isNumber
}

// A Shape sums up the values seen at one place in the records. Values only ever add to it.
type Shape struct {
	Name    string
	Kinds   kinds
	Present int // values that are not null

	NotInt, NotFloat bool // a number that the type would change
	Texts            scalar.Guess
	Digits, Scale    int           // the most digits before and after a point, if the option Types is set
	Given            cell.TypeName // by that option

	Elem   *Shape
	Fields []*Shape
	Wide   bool // it has too many fields

	index   map[string]int
	respelt *column.Type // if not nil, the JSON is that of values of this type, and no file's
}

func (s *Shape) clone() *Shape {
	if s == nil {
		return nil
	}
	out := *s
	out.Elem, out.Fields, out.index = s.Elem.clone(), slices.Clone(s.Fields), nil
	for k, f := range out.Fields {
		out.Fields[k] = f.clone()
	}
	return &out
}

// observe adds the next value of l.
func (s *Shape) observe(l *lexer, o *Options) (err error) {
	kind := kindOf(l.peek())
	s.Kinds |= kind
	if kind != 0 {
		s.Present++
	}
	var text []byte
	var more bool
	switch kind {
	case isObject:
		return s.observeObject(l, o)
	case isList:
		if s.Elem == nil {
			s.Elem = &Shape{}
		}
		for more, err = l.enter(']'); more; more, err = l.next(']') {
			if err := s.Elem.observe(l, o); err != nil {
				return err
			}
		}
	case isText:
		if text, err = l.text(); err == nil && !s.Texts.Hopeless() {
			s.Texts.Add(text, &o.Conventions)
		}
	default:
		if text, err = l.atom(); err == nil && kind == isNumber {
			s.observeNumber(text)
		}
	}
	if len(o.Types) > 0 {
		s.Digits, s.Scale = max(s.Digits, wholeDigitsOf(text)), max(s.Scale, scaleOf(text))
	}
	return err
}

func (s *Shape) observeNumber(text []byte) {
	if _, plain := scalar.PlainFloat(text, scalar.Point); plain {
		s.NotInt = s.NotInt || slices.Contains(text, '.')
		return
	}
	var n scalar.Number
	parsed := n.Parse(text, scalar.Point)
	_, isInt := n.Int()
	_, isFloat := n.Float(64)
	s.NotInt = s.NotInt || !parsed || !isInt || !n.Whole
	s.NotFloat = s.NotFloat || !parsed || !isFloat || n.LosesDigits()
}

func (s *Shape) observeObject(l *lexer, o *Options) (err error) {
	limit := maxFields
	if l.depth == 0 {
		limit = chunk.MaxColumns
	}
	var more bool
	k := -1
	for more, err = l.enter('}'); more; more, err = l.next('}') {
		key, err := l.key()
		if err != nil {
			return err
		}
		if !s.Wide {
			k = s.field(key, k+1)
			s.Wide = len(s.Fields) > limit
		}
		if s.Wide {
			s.Fields, s.index, err = nil, nil, l.skip()
		} else {
			err = s.Fields[k].observe(l, o)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// field returns the place of a key, which it adds if that is new. Keys mostly come in one order.
func (s *Shape) field(key []byte, likely int) int {
	if likely < len(s.Fields) && s.Fields[likely].Name == string(key) {
		return likely
	}
	if s.index == nil {
		s.index = map[string]int{}
		for k, f := range s.Fields {
			s.index[f.Name] = k
		}
	}
	k, known := s.index[string(key)]
	if !known {
		k, s.Fields = len(s.Fields), append(s.Fields, &Shape{Name: string(key)})
		s.index[s.Fields[k].Name] = k
	}
	return k
}

// reading decides how to read values that are no arrays or objects. Strings may
// be times, but stay strings if they look like numbers. A mixture is text.
func (s *Shape) reading(o *Options) scalar.Reading {
	switch {
	case o.AllText:
	case s.Kinds == isBool:
		return scalar.Reading{Kind: scalar.Bool}
	case s.Kinds == isNumber && !s.NotInt:
		return scalar.Reading{Kind: scalar.Int, Notation: scalar.Notation{Mark: scalar.Point}}
	case s.Kinds == isNumber && !s.NotFloat:
		return scalar.Reading{Kind: scalar.Float, Notation: scalar.Notation{Mark: scalar.Point}}
	case s.Kinds == isText:
		r := s.Texts.Decide(&o.Conventions)
		doubtfulDates := s.Texts.NotLayouts != 0 && r.Doubt != "" && s.Texts.StandIn == ""
		if r.Kind == scalar.Time || doubtfulDates {
			return r
		}
	}
	return scalar.Reading{}
}

func (s *Shape) columnType(o *Options) *column.Type {
	switch {
	case s.Given != "":
		return s.givenType(o)
	case s.Kinds == isList:
		return column.ListOf(s.Elem.columnType(o))
	case s.Kinds == isObject && !s.Wide:
		return column.StructOf(s.schema(o))
	case s.Kinds >= isList:
		return column.AnyType
	}
	return cell.TypeOf(s.reading(o))
}

func (s *Shape) schema(o *Options) column.Schema {
	schema := make(column.Schema, len(s.Fields))
	for k, f := range s.Fields {
		t := f.columnType(o)
		schema[k] = column.Field{Name: f.Name, Type: t, Nullable: f.Present < s.Present || t.Kind != column.String && f.Texts.Missing, Origin: column.FromJSON}
		schema[k].Doubt = cell.Doubt(f.Name, f.reading(o))
	}
	return schema
}

func (s *Shape) note(o *Options) string {
	switch r := s.reading(o); {
	case s.Given != "":
		return "set by Types"
	case s.Kinds == 0:
		return "no values seen"
	case s.Wide:
		return "objects with too many keys to be fields"
	case s.Kinds&(s.Kinds-1) != 0:
		return "values of several kinds"
	case s.Kinds == isNumber && r.Kind == scalar.Text && !o.AllText:
		return "text, to keep the digits of its numbers"
	case r.Kind == scalar.Time || r.Doubt != "":
		return cell.Note(&s.Texts, r)
	}
	return ""
}
