// Package column holds data as the engine moves it: batches of typed vectors.
//
//   - A [Type] says how values are stored (its [Kind]), what they mean ([Logical]), and
//     what Go type they come back as. [Promote] brings two types together.
//     A [Schema] names the columns of a [Batch].
//   - A [Vector] is one column of one batch. Its slices are open, so that hot loops
//     read and fill them directly; the Append methods build one value by value.
//   - [Vector.Take], [Vector.Slice] and [Concat] rearrange rows.
//   - [Load] and [Store] move values between vectors and arrays of Go values, and [Convert] between types.
//   - Rows may share a large value (share.go). [Clone] copies Go values, but for handles (library.go).
//   - A type may write and read itself (methods.go, probe.go), which version 1 ignored (underlying.go).
//     A field may have a json [Tag].
//   - A [Stream] hands batches to parallel workers, in order.
//
// A vector never changes once it has been passed on, and the bytes of its strings
// never change at all, since user code may keep them.
package column

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/engine/internal/date"
)

// Kind says which slices of a [Vector] hold its values.
type Kind uint8

// The kinds. Narrow numbers are widened; [Type.Go] remembers what they were.
const (
	Bool    Kind = iota + 1 // Ints, 0 or 1
	Int                     // Ints; also time.Duration
	Uint                    // Ints, holding the bits of a uint64
	Float                   // Floats
	String                  // Spans into Data
	Bytes                   // as String, for []byte
	Time                    // Ints (Unix seconds), Nanos, and Zone or Zones
	Decimal                 // Ints and High: the words of the coefficients
	Struct                  // Children, one for each field
	List                    // Spans into Children[0]
	Opaque                  // Objects: maps, interfaces, recursive and library types
)

// Logical tells apart types that are stored alike.
type Logical uint8

// The logical types. A Plain value of kind Time is an instant, with its zone.
const (
	Plain     Logical = iota
	Date              // a Time that is a calendar day, held as its midnight in UTC
	DateTime          // a Time that is a clock time with no zone, held as if in UTC
	TimeOfDay         // an Int that is a time.Duration since midnight
)

// A Type describes the values of a column. Any of them may be missing.
type Type struct {
	Kind Kind
	// Go is the type of a value that is present. A pointer that only serves to allow
	// for missing values is not part of it. Structs and lists that no Go type
	// describes, as read from JSON, have map[string]any and []any.
	Go               reflect.Type
	Logical          Logical
	Precision, Scale int    // of a Decimal: its digits, and those of them after the point
	Fields           Schema // of a Struct
	Elem             *Type  // of a List
	Key, Value       *Type  // of an Opaque map[K]any, where a file has declared them
	Storage          Storage
}

// Storage says how a file declared a type, so that a writer can declare it alike. It changes no value,
// and [Type.Equal] ignores it: a writer still looks whether the values fit. The zero Storage says nothing.
type Storage struct {
	Unit   time.Duration // of a time or a duration
	Zone   string        // of instants or times of day: a name of the zone database, or an offset such as +09:00
	Length int           // of bytes that all have one length
	UUID   bool          // of text
	Older  bool          // of instants: in the way of the older writers of Parquet
}

// StoredAs returns t with another Storage.
func (t *Type) StoredAs(s Storage) *Type {
	if t.Storage == s {
		return t
	}
	stored := *t
	stored.Storage = s
	return &stored
}

// MapOf returns the type of maps with such keys and values, which are map[K]any.
// Keys that Go cannot compare, which are bytes and decimals, are strings there.
func MapOf(key, value *Type) *Type {
	goKey := key.Go
	if !goKey.Comparable() {
		goKey = StringType.Go
	}
	return &Type{Kind: Opaque, Go: reflect.MapOf(goKey, AnyType.Go), Key: key, Value: value}
}

// The types that readers and aggregates produce.
var (
	BoolType      = &Type{Kind: Bool, Go: reflect.TypeFor[bool]()}
	Int64Type     = &Type{Kind: Int, Go: reflect.TypeFor[int64]()}
	Uint64Type    = &Type{Kind: Uint, Go: reflect.TypeFor[uint64]()}
	Float64Type   = &Type{Kind: Float, Go: reflect.TypeFor[float64]()}
	StringType    = &Type{Kind: String, Go: reflect.TypeFor[string]()}
	BytesType     = &Type{Kind: Bytes, Go: reflect.TypeFor[[]byte]()}
	TimeType      = &Type{Kind: Time, Go: reflect.TypeFor[time.Time]()}
	DateTimeType  = &Type{Kind: Time, Go: reflect.TypeFor[time.Time](), Logical: DateTime}
	DateType      = &Type{Kind: Time, Go: reflect.TypeFor[date.Date](), Logical: Date}
	TimeOfDayType = &Type{Kind: Int, Go: reflect.TypeFor[time.Duration](), Logical: TimeOfDay}
	DurationType  = &Type{Kind: Int, Go: reflect.TypeFor[time.Duration]()}
	AnyType       = &Type{Kind: Opaque, Go: reflect.TypeFor[any]()}
)

var (
	goObject = reflect.TypeFor[map[string]any]()
	goList   = reflect.TypeFor[[]any]()
)

// StructOf returns the type of objects with these fields, whose values are map[string]any.
func StructOf(fields Schema) *Type { return &Type{Kind: Struct, Go: goObject, Fields: fields} }

// ListOf returns the type of lists of elem, whose values are []any.
func ListOf(elem *Type) *Type { return &Type{Kind: List, Go: goList, Elem: elem} }

// Numeric reports whether the values are integers or floats.
func (t *Type) Numeric() bool { return t.Kind == Int || t.Kind == Uint || t.Kind == Float }

// IsNumber reports whether the values are integers, floats or decimals.
func (t *Type) IsNumber() bool { return t.Numeric() || t.IsDecimal() }

// IsDate reports whether the values are calendar days.
func (t *Type) IsDate() bool { return t.Logical == Date }

// IsInstant reports whether the values are times that have a zone.
func (t *Type) IsInstant() bool { return t.Kind == Time && t.Logical == Plain }

// Scalar reports whether the values are neither nested nor opaque.
func (t *Type) Scalar() bool { return t.Kind != Struct && t.Kind != List && t.Kind != Opaque }

// Integral reports whether each value is just one of Ints.
func (t *Type) Integral() bool { return t.Kind == Bool || t.Kind == Int || t.Kind == Uint }

// Equal reports whether t and u describe the same values.
func (t *Type) Equal(u *Type) bool {
	if t == u || t == nil || u == nil {
		return t == u
	}
	return t.Kind == u.Kind && t.Go == u.Go && t.Logical == u.Logical && t.Precision == u.Precision && t.Scale == u.Scale &&
		(t.Kind != List || t.Elem.Equal(u.Elem)) && t.Fields.Equal(u.Fields) && t.Key.Equal(u.Key) && t.Value.Equal(u.Value)
}

// String gives the type as it is shown under a header.
func (t *Type) String() string {
	switch {
	case t.IsDate():
		return "date"
	case t.Logical == DateTime:
		return "datetime"
	case t.Logical == TimeOfDay:
		return "time"
	case t.Go == IntervalType.Go:
		return "interval"
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.IsDecimal():
		return "decimal"
	case t.Kind == Struct && t.Go == goObject:
		return "object"
	case t.Kind == List && t.Go == goList:
		return "[]" + t.Elem.String()
	case t.Go == BytesType.Go:
		return "[]byte"
	}
	return GoName(t.Go)
}

// GoName spells a Go type as the user would.
func GoName(t reflect.Type) string {
	return strings.NewReplacer("main.", "", "interface {}", "any", "decimal.Decimal", "engine.Decimal", "date.Date", "engine.Date", "date.Interval", "engine.Interval").Replace(t.String())
}

var knownTypes sync.Map // reflect.Type to *Type

// TypeOf returns the column type for Go values of type t. A nil pointer, slice,
// map or interface is a missing value, so *int and int have the same column type.
func TypeOf(t reflect.Type) *Type {
	known, ok := knownTypes.Load(t)
	if !ok {
		known, _ = knownTypes.LoadOrStore(t, describe(t, nil))
	}
	return known.(*Type)
}

// describe works out TypeOf(t) for a value nested in the types outer.
func describe(t reflect.Type, outer []reflect.Type) *Type {
	switch t {
	case DateType.Go:
		return DateType
	case goDecimal:
		return AnyDecimalType
	}
	typ := &Type{Kind: Opaque, Go: t}
	if slices.Contains(outer, t) {
		return typ
	}
	outer = append(outer, t)
	switch t.Kind() {
	case reflect.Bool:
		typ.Kind = Bool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		typ.Kind = Int
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		typ.Kind = Uint
	case reflect.Float32, reflect.Float64:
		typ.Kind = Float
	case reflect.String:
		typ.Kind = String
	case reflect.Pointer:
		if elem := describe(t.Elem(), outer); (elem.Kind != Opaque || elem.IsDecimal()) && t.Elem().Kind() != reflect.Pointer {
			return elem
		}
	case reflect.Slice, reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 && t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
			break // as in net.IP and a UUID, which are known by their text
		}
		if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
			typ.Kind = Bytes
		} else {
			typ.Kind, typ.Elem = List, describe(t.Elem(), outer)
		}
	case reflect.Struct:
		if t.ConvertibleTo(TimeType.Go) {
			typ.Kind = Time
		} else if !Sealed(t) {
			typ.Kind, typ.Fields = Struct, structFields(t, outer)
		}
	}
	return typ
}
