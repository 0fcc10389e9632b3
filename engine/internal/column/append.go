package column

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/hugepage"
)

// The Append methods are for a vector from [New] that has not been passed on yet.

// added counts one more value that is present.
func (v *Vector) added() {
	if v.Null != nil {
		v.Null = append(v.Null, false)
	}
	v.Len++
}

// AppendInt appends to a vector of kind Int, Uint or Bool.
func (v *Vector) AppendInt(x int64) {
	v.Ints = append(v.Ints, x)
	v.added()
}

// AppendBool appends to a Bool vector.
func (v *Vector) AppendBool(x bool) {
	if x {
		v.AppendInt(1)
	} else {
		v.AppendInt(0)
	}
}

// AppendFloat appends to a Float vector.
func (v *Vector) AppendFloat(x float64) {
	v.Floats = append(v.Floats, x)
	v.added()
}

// AppendString copies s into a String or Bytes vector.
func (v *Vector) AppendString(s string) {
	checkData(len(v.Data) + len(s))
	v.Spans = append(v.Spans, Span{uint32(len(v.Data)), uint32(len(s))})
	v.Data = append(v.Data, s...)
	v.added()
}

// AppendBytes copies b into a String or Bytes vector.
func (v *Vector) AppendBytes(b []byte) { v.AppendString(asString(b)) }

func checkData(size int) {
	if uint64(size) > MaxData {
		panic("more than 4 GB of text in one batch of a column")
	}
}

// AppendTime appends to a Time vector.
func (v *Vector) AppendTime(t time.Time) {
	v.AppendInstant(t.Unix(), int32(t.Nanosecond()), t.Location())
}

// AppendInstant appends to a Time vector. A nil zone is UTC.
func (v *Vector) AppendInstant(seconds int64, nanos int32, zone *time.Location) {
	if zone == time.UTC {
		zone = nil
	}
	if v.Nanos == nil && nanos != 0 {
		v.Nanos = make([]int32, v.Len, max(v.Len+1, cap(v.Ints)))
	}
	if v.Nanos != nil {
		v.Nanos = append(v.Nanos, nanos)
	}
	switch {
	case v.Zones != nil:
		v.Zones = append(v.Zones, zone)
	case v.Len == 0:
		v.Zone = zone
	case v.Zone != zone:
		v.Zones = append(slices.Repeat([]*time.Location{v.Zone}, v.Len), zone)
	}
	v.AppendInt(seconds)
}

// AppendObject appends to an Opaque vector. Nil is a missing value.
func (v *Vector) AppendObject(x any) {
	if x == nil {
		v.AppendNull()
		return
	}
	v.Objects = append(v.Objects, x)
	v.added()
}

// EndStruct appends a struct, after one value has been appended to each child.
func (v *Vector) EndStruct() { v.added() }

// EndList appends a list of the last n values that were appended to Children[0].
func (v *Vector) EndList(n int) {
	v.Spans = append(v.Spans, Span{uint32(v.Children[0].Len - n), uint32(n)})
	v.added()
}

// AppendNull appends a missing value, also to the children of a Struct.
func (v *Vector) AppendNull() {
	if v.Null == nil {
		v.Null = make([]bool, v.Len, v.Len+8)
	}
	switch v.Type.Kind {
	case Bool, Int, Uint:
		v.AppendInt(0)
	case Time:
		v.AppendInstant(0, 0, v.Zone)
	case Decimal:
		v.AppendCoefficient(decimal.Int128{})
	case Float:
		v.AppendFloat(0)
	case String, Bytes, List:
		v.Spans = append(v.Spans, Span{})
		v.added()
	case Struct:
		for _, child := range v.Children {
			child.AppendNull()
		}
		v.added()
	case Opaque:
		v.Objects = append(v.Objects, nil)
		v.added()
	}
	v.Null[v.Len-1] = true
}

// AppendZero appends the zero value of the vector's Go type.
func (v *Vector) AppendZero() { v.AppendFrom(load(v.Type, MakeSlots(v.Type.Go, 1), 1), 0) }

// AppendFrom copies value i of src, which is stored in the same way.
func (v *Vector) AppendFrom(src *Vector, i int) {
	if src.IsNull(i) {
		v.AppendNull()
		return
	}
	switch v.Type.Kind {
	case Bool, Int, Uint:
		v.AppendInt(src.Ints[i])
	case Decimal:
		v.AppendCoefficient(src.Coefficient(i))
	case Float:
		v.AppendFloat(src.Floats[i])
	case String, Bytes:
		v.AppendString(src.Str(i))
	case Time:
		v.AppendInstant(src.Ints[i], src.Nano(i), src.ZoneAt(i))
	case Struct:
		for k, child := range v.Children {
			child.AppendFrom(src.Children[k], i)
		}
		v.EndStruct()
	case List:
		s := src.Spans[i]
		for k := range int(s.Len) {
			v.Children[0].AppendFrom(src.Children[0], int(s.Off)+k)
		}
		v.EndList(int(s.Len))
	case Opaque:
		v.AppendObject(src.Objects[i])
	}
}

// AppendRows copies the given values of src, which is stored in the same way.
func (v *Vector) AppendRows(src *Vector, rows []int32) {
	switch kind := v.Type.Kind; {
	case v.Type.Integral() || kind == Decimal && v.High == nil && src.High == nil || kind == Time && v.adoptZone(src):
		v.Ints = appendTaken(v.Ints, src.Ints, rows)
		if src.Nanos != nil || v.Nanos != nil {
			v.Nanos = append(v.Nanos, make([]int32, len(v.Ints)-len(v.Nanos))...)
			for k, i := range rows {
				v.Nanos[v.Len+k] = src.Nano(int(i))
			}
		}
	case kind == Float:
		v.Floats = appendTaken(v.Floats, src.Floats, rows)
	case kind == String || kind == Bytes:
		v.Spans = appendTaken(v.Spans, src.Spans, rows)
		v.Data = appendText(v.Data, src.Data, v.Spans[v.Len:], v.Spans[:v.Len])
	case kind == List:
		lists := src.Take(rows)
		spans, elems := lists.Elements()
		for _, s := range spans {
			v.Spans = append(v.Spans, Span{uint32(v.Children[0].Len) + s.Off, s.Len})
		}
		v.Children[0].AppendRows(src.Children[0], elems)
	case kind == Struct:
		for k, child := range v.Children {
			child.AppendRows(src.Children[k], rows)
		}
	default:
		for _, i := range rows {
			v.AppendFrom(src, int(i))
		}
		return
	}
	switch {
	case src.Null != nil && v.Null == nil:
		v.Null = appendTaken(make([]bool, v.Len, max(v.Len+len(rows), cap(v.Ints), cap(v.Floats), cap(v.Spans))), src.Null, rows)
	case src.Null != nil:
		v.Null = appendTaken(v.Null, src.Null, rows)
	case v.Null != nil:
		v.Null = append(v.Null, make([]bool, len(rows))...)
	}
	v.Len += len(rows)
}

// adoptZone reports whether the times of src are all in the one zone of v.
func (v *Vector) adoptZone(src *Vector) bool {
	if v.Zones != nil || src.Zones != nil {
		return false
	}
	if v.Len == 0 {
		v.Zone = src.Zone
	}
	return v.Zone == src.Zone
}

func appendTaken[T any](dst, src []T, rows []int32) []T {
	start := len(dst)
	dst = Grow(dst, len(rows))[:start+len(rows)]
	out := dst[start:][:len(rows)]
	if len(rows) > 0 && &rows[0] == &firstRows[0] {
		copy(out, src[:len(rows)])
		return dst
	}
	for k, i := range rows {
		out[k] = src[i]
	}
	return dst
}

// Grow makes room for n more elements. Unlike append it doubles large slices too.
func Grow[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(hugepage.Make[T](0, max(len(s)+n, 2*cap(s))), s...)
}

// appendText copies the text of spans from src to dst, and points them at the copy. A long text is copied
// once, and not at all if it goes on from the last of the spans before, which are in dst.
func appendText(dst, src []byte, spans, before []Span) []byte {
	size := textSize(spans)
	at := len(dst)
	checkData(at + size)
	dst = Grow(dst, size+shortText)
	room := dst[:cap(dst)]
	var seen repeats[Span]
	if len(before) > 0 && len(spans) > 0 && spans[0].Len >= longText {
		last, first := before[len(before)-1], spans[0]
		if bytes.Equal(dst[last.Off:][:last.Len], src[first.Off:][:first.Len]) {
			seen.find(first, last.Off)
		}
	}
	for i, s := range spans {
		if s.Len >= longText {
			if earlier, found := seen.find(s, uint32(at)); found {
				spans[i].Off = earlier
				continue
			}
		}
		copyText(room[at:], src[s.Off:], int(s.Len))
		spans[i].Off = uint32(at)
		at += int(s.Len)
	}
	return dst[:at]
}

// shortText is the length up to which a fixed-size move beats a call to copy.
const shortText = 16

// copyText copies n bytes, and may overwrite dst up to shortText, which must fit.
func copyText(dst, src []byte, n int) {
	if n <= shortText && len(src) >= shortText {
		*(*[shortText]byte)(dst) = [shortText]byte(src)
	} else {
		copy(dst, src[:n])
	}
}

// AppendValue appends any Go value that converts to the vector's type without loss.
// It is slow. After an error the vector is unfit for use.
func (v *Vector) AppendValue(x any) error {
	if x == nil {
		v.AppendNull()
		return nil
	}
	if v.Type.Kind == Opaque && reflect.TypeOf(x).AssignableTo(v.Type.Go) {
		v.AppendObject(x)
		return nil
	}
	if object, ok := x.(map[string]any); ok && v.Type.Kind == Struct && v.Type.Go == goObject {
		for k, f := range v.Type.Fields {
			if err := v.Children[k].AppendValue(object[f.Name]); err != nil {
				return fmt.Errorf("field %s: %w", f.Name, err)
			}
		}
		v.EndStruct()
		return nil
	}
	one, err := Convert(single(x), v.Type)
	if err == nil {
		v.AppendFrom(one, 0)
	}
	return err
}

// FromValues returns a vector of these values, as [Vector.AppendValue] adds them.
func FromValues(t *Type, values ...any) (*Vector, error) {
	v := New(t, len(values))
	for _, x := range values {
		if err := v.AppendValue(x); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// single returns a vector of one value that is not nil, typed as the value is.
func single(x any) *Vector {
	rows := reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(x)), 1, 1)
	rows.Index(0).Set(reflect.ValueOf(x))
	return Load(SlotsOf(rows), 1)
}

// Reset empties a vector so that its memory, text included, is used again.
// Nothing may still refer to that memory.
func (v *Vector) Reset() {
	for _, child := range v.Children {
		child.Reset()
	}
	clear(v.Objects)
	*v = Vector{
		Type: v.Type, Children: v.Children,
		Ints: v.Ints[:0], Floats: v.Floats[:0], Spans: v.Spans[:0], Data: v.Data[:0], Objects: v.Objects[:0],
	}
}
