package column

import (
	"math"
	"reflect"
	"time"

	"github.com/sluice/sluice/engine/internal/date"
	"github.com/sluice/sluice/engine/internal/hugepage"
)

// A Span is a range of a vector's Data, or of a list's elements.
type Span struct{ Off, Len uint32 }

// MaxData is the most text that one vector can hold.
const MaxData = math.MaxUint32

// A Vector holds Len values of one type, in the slices that its [Kind] names.
//
// A missing value has its place in those slices too, with any content (but a Span
// must be in range). The fields of a missing struct are missing as well.
type Vector struct {
	Type *Type
	Len  int
	Null []bool // true where the value is missing; may be nil if none is

	Ints   []int64
	Floats []float64
	High   []int64 // of decimals: the high words, or nil if every coefficient fits Ints

	// Strings are spans, not Go strings, so the collector has nothing to scan. Data is
	// often a whole chunk of input, shared between vectors: see [Vector.Compact].
	Spans []Span
	Data  []byte

	// Text that a reader found in a dictionary may say so: value i is then also value Codes[i]
	// of Dictionary, where it is not missing. This is a shortcut that any code may ignore or drop.
	// The vectors of one dictionary share the pointer, so results can be remembered by it.
	Codes      []int32
	Dictionary *Vector

	Nanos []int32          // nil if all are 0
	Zone  *time.Location   // of all values, while Zones is nil; nil is UTC
	Zones []*time.Location // of each value, where they differ; nil is UTC

	Children []*Vector
	Objects  []any
}

// New returns an empty vector with room for capacity values, to be appended to.
func New(t *Type, capacity int) *Vector {
	v := &Vector{Type: t}
	switch t.Kind {
	case Bool, Int, Uint, Time, Decimal:
		v.Ints = hugepage.Make[int64](0, capacity)
	case Float:
		v.Floats = hugepage.Make[float64](0, capacity)
	case String, Bytes:
		v.Spans = hugepage.Make[Span](0, capacity)
	case List:
		v.Spans, v.Children = make([]Span, 0, capacity), []*Vector{New(t.Elem, 0)}
	case Struct:
		for _, f := range t.Fields {
			v.Children = append(v.Children, New(f.Type, capacity))
		}
	case Opaque:
		v.Objects = make([]any, 0, capacity)
	}
	return v
}

// Like returns an empty vector with room for n values like those that were appended to v.
func (v *Vector) Like(n int) *Vector {
	if v.Type.Kind == Struct {
		like := &Vector{Type: v.Type}
		for _, child := range v.Children {
			like.Children = append(like.Children, child.Like(n))
		}
		return like
	}
	like := New(v.Type, n)
	if text := len(v.Data) * n / max(v.Len, 1); text > 0 {
		like.Data = make([]byte, 0, text+text/16+4*shortText)
	}
	return like
}

// Nulls returns n missing values.
func Nulls(t *Type, n int) *Vector {
	v := New(t, n)
	for range n {
		v.AppendNull()
	}
	return v
}

// FromInts wraps values of kind Bool, Int, Uint or Time.
func FromInts(t *Type, values []int64) *Vector {
	return &Vector{Type: t, Len: len(values), Ints: values}
}

// FromFloats wraps float64 values.
func FromFloats(values []float64) *Vector {
	return &Vector{Type: Float64Type, Len: len(values), Floats: values}
}

// IsNull reports whether value i is missing.
func (v *Vector) IsNull(i int) bool { return v.Null != nil && v.Null[i] }

// Present lists the rows whose values are not missing.
func (v *Vector) Present() []int32 {
	if v.Null == nil {
		return Sequence(v.Len)
	}
	return Unselected(v.Null[:v.Len], nil)
}

// Bytes returns value i of a String or Bytes vector. It must not be changed.
func (v *Vector) Bytes(i int) []byte {
	s := v.Spans[i]
	return v.Data[s.Off : s.Off+s.Len : s.Off+s.Len]
}

// Str returns value i of a String vector, without copying it.
func (v *Vector) Str(i int) string { return asString(v.Bytes(i)) }

// Nano returns the nanoseconds within the second of time i.
func (v *Vector) Nano(i int) int32 {
	if v.Nanos == nil {
		return 0
	}
	return v.Nanos[i]
}

// ZoneAt returns the zone of time i, which is nil for UTC.
func (v *Vector) ZoneAt(i int) *time.Location {
	if v.Zones != nil {
		return v.Zones[i]
	}
	return v.Zone
}

// Time returns value i of a Time vector.
func (v *Vector) Time(i int) time.Time {
	t := time.Unix(v.Ints[i], int64(v.Nano(i)))
	if zone := v.ZoneAt(i); zone != nil {
		return t.In(zone)
	}
	return t.UTC()
}

// Elems returns the elements of list i.
func (v *Vector) Elems(i int) *Vector {
	s := v.Spans[i]
	return v.Children[0].Slice(int(s.Off), int(s.Off+s.Len))
}

// Value returns value i as a Type.Go, or nil if it is missing.
func (v *Vector) Value(i int) any {
	if v.IsNull(i) {
		return nil
	}
	switch t := v.Type; {
	case t.Kind == Opaque:
		return v.Objects[i]
	case t.Go == Int64Type.Go:
		return v.Ints[i]
	case t.Go == Float64Type.Go:
		return v.Floats[i]
	case t.Go == StringType.Go:
		return v.Str(i)
	case t.Go == TimeType.Go:
		return v.Time(i)
	case t.Go == DateType.Go:
		return date.FromUnix(v.Ints[i])
	case t.Kind == Decimal:
		return v.Decimal(i)
	case t.Kind == Struct && t.Go == goObject:
		object := make(map[string]any, len(t.Fields))
		for k, f := range t.Fields {
			object[f.Name] = v.Children[k].Value(i)
		}
		return object
	case t.Go == goList:
		return v.Elems(i).Values()
	}
	out := reflect.New(v.Type.Go)
	if err := Store(v.Slice(i, i+1), Slots{Type: v.Type.Go, Base: out.UnsafePointer()}); err != nil {
		panic("column: a value does not fit its own type: " + err.Error())
	}
	return out.Elem().Interface()
}

// Values returns every [Vector.Value].
func (v *Vector) Values() []any {
	values := make([]any, v.Len)
	for i := range values {
		values[i] = v.Value(i)
	}
	return values
}

// Retype returns the same values under another type that is stored in the same way.
func (v *Vector) Retype(t *Type) *Vector {
	out := *v
	out.Type = t
	return &out
}

// Size estimates the bytes that v keeps alive, counting all of a shared Data.
func (v *Vector) Size() int64 {
	const overhead = 256
	size := int64(cap(v.Null) + 8*(cap(v.Ints)+cap(v.High)+cap(v.Floats)+cap(v.Spans)+cap(v.Zones)) + cap(v.Data) + 4*(cap(v.Nanos)+cap(v.Codes)))
	for _, child := range v.Children {
		size += child.Size()
	}
	objects, _ := objectsSize(v.Objects)
	return size + objects + overhead
}

// Used is [Vector.Size] without the room left for appending.
func (v *Vector) Used() int64 {
	size := int64(len(v.Null) + 8*(len(v.Ints)+len(v.High)+len(v.Floats)+len(v.Spans)+len(v.Zones)) + len(v.Data) + 4*len(v.Nanos))
	for _, child := range v.Children {
		size += child.Used()
	}
	objects, _ := objectsSize(v.Objects)
	return size + objects
}
