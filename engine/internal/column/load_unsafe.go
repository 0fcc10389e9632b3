package column

import (
	"reflect"
	"time"
	"unsafe"

	"github.com/sluice/sluice/engine/internal/date"
)

// Slots are evenly spaced Go variables of one type: the elements of an array,
// or one field of each.
type Slots struct {
	Type   reflect.Type
	Base   unsafe.Pointer
	Stride uintptr
	// ReadOnly says that nobody will write into the slices of the values, so [Store] may give several rows the same.
	ReadOnly bool
}

// SlotsOf returns the elements of a slice.
func SlotsOf(slice reflect.Value) Slots {
	elem := slice.Type().Elem()
	return Slots{Type: elem, Base: slice.UnsafePointer(), Stride: elem.Size()}
}

// MakeSlots returns n new variables of type t.
func MakeSlots(t reflect.Type, n int) Slots {
	// One more keeps the address of a field of the first in bounds when n is 0.
	return SlotsOf(reflect.MakeSlice(reflect.SliceOf(t), n, max(n, 1)))
}

// Field returns one field of each struct. f is one of TypeOf(s.Type).Fields.
func (s Slots) Field(f Field) Slots {
	s.Type, s.Base = f.Go, unsafe.Add(s.Base, f.Offset)
	return s
}

// at takes a pointer, since loops would otherwise copy the struct for each variable.
func (s *Slots) at(i int) unsafe.Pointer { return unsafe.Add(s.Base, uintptr(i)*s.Stride) }

// Value returns variable i. It can be set, even if it is a lower-case field.
func (s Slots) Value(i int) reflect.Value { return reflect.NewAt(s.Type, s.at(i)).Elem() }

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Load copies n Go values into a vector of type TypeOf(src.Type). Only Opaque
// values still share memory with the originals. A large value that several share is copied once.
func Load(src Slots, n int) *Vector { return load(TypeOf(src.Type), src, n) }

// LoadField is [Load] for one field of n structs. The vector has the type of f, which
// in a struct that refers to itself is not the one that the field would have alone.
func LoadField(structs Slots, f Field, n int) *Vector { return load(f.Type, structs.Field(f), n) }

func load(t *Type, src Slots, n int) *Vector {
	if t.Kind == Decimal {
		fixed, _ := toDecimals(load(AnyDecimalType, src, n), t)
		return fixed
	}
	if src.Type != t.Go {
		return loadPointers(t, src, n)
	}
	v := &Vector{Type: t, Len: n}
	switch t.Kind {
	case Bool, Int, Uint:
		v.Ints = loadInts(src, n)
	case Float:
		if src.Type.Kind() == reflect.Float32 {
			v.Floats = widen[float32, float64](src, n)
		} else {
			v.Floats = widen[float64, float64](src, n)
		}
	case String:
		v.Spans, v.Data = loadStrings(src, n)
	case Bytes:
		v.Spans, v.Data = loadStrings(src, n) // a slice begins as a string does
		v.Null = nilSlices(src, n)
	case Struct:
		for _, f := range t.Fields {
			v.Children = append(v.Children, LoadField(src, f, n))
		}
	case List:
		return loadLists(t, src, n)
	default:
		v = New(t, n)
		for i := range n {
			switch {
			case t.Go == DateType.Go:
				v.AppendInt((*date.Date)(src.at(i)).Unix())
			case t.Kind == Time:
				v.AppendTime(*(*time.Time)(src.at(i)))
			case Nilable(t.Go) && src.Value(i).IsNil():
				v.AppendNull()
			default:
				v.AppendObject(src.Value(i).Interface())
			}
		}
	}
	return v
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func loadInts(src Slots, n int) []int64 {
	signed := reflect.Int <= src.Type.Kind() && src.Type.Kind() <= reflect.Int64
	switch size := src.Type.Size(); {
	case size == 8:
		return widen[int64, int64](src, n)
	case size == 4 && signed:
		return widen[int32, int64](src, n)
	case size == 4:
		return widen[uint32, int64](src, n)
	case size == 2 && signed:
		return widen[int16, int64](src, n)
	case size == 2:
		return widen[uint16, int64](src, n)
	case signed:
		return widen[int8, int64](src, n)
	}
	return widen[uint8, int64](src, n)
}

func widen[From integer | float32 | float64, To int64 | float64](src Slots, n int) []To {
	out, base, stride := make([]To, n), src.Base, src.Stride
	for i := range out {
		out[i] = To(*(*From)(unsafe.Add(base, uintptr(i)*stride)))
	}
	return out
}

// An extent is the memory of a string or slice.
type extent struct {
	start unsafe.Pointer
	len   int
}

// nilSlices marks the slices that are nil, or returns nil if none is.
func nilSlices(src Slots, n int) (missing []bool) {
	for i := range n {
		if *(*unsafe.Pointer)(src.at(i)) == nil {
			missing = mark(missing, i, n)
		}
	}
	return missing
}

func loadStrings(src Slots, n int) ([]Span, []byte) {
	spans, size := make([]Span, n), 0
	var seen repeats[extent]
	for i := range spans {
		text := *(*string)(src.at(i))
		spans[i] = Span{uint32(size), uint32(len(text))}
		found := false
		if len(text) >= longText {
			spans[i].Off, found = seen.find(extent{unsafe.Pointer(unsafe.StringData(text)), len(text)}, uint32(size))
		}
		if !found {
			size += len(text)
		}
	}
	checkData(size)
	data := make([]byte, size+shortText)
	copyStrings(data, spans, src)
	return spans, data[:size]
}

// copyStrings moves a short string as a fixed number of bytes, which saves a call and a
// mispredicted branch. Reading past its end cannot fault within the page that it starts in,
// and the next string overwrites what was read.
//
//go:nocheckptr
//go:norace
func copyStrings(data []byte, spans []Span, src Slots) {
	const smallestPage = 4096
	end := uint32(0)
	for i, s := range spans {
		if s.Off < end { // a repeat
			continue
		}
		end += s.Len
		text := *(*string)(src.at(i))
		start := unsafe.Pointer(unsafe.StringData(text))
		if s.Len-1 < shortText && uintptr(start)%smallestPage <= smallestPage-shortText {
			*(*[shortText]byte)(data[s.Off:]) = *(*[shortText]byte)(start)
		} else {
			copy(data[s.Off:], text)
		}
	}
}

func loadPointers(t *Type, src Slots, n int) *Vector {
	var seen repeats[unsafe.Pointer]
	rows, distinct := make([]int32, n), make([]unsafe.Pointer, 0, n)
	for i := range rows {
		p := *(*unsafe.Pointer)(src.at(i))
		if p == nil {
			rows[i] = -1
			continue
		}
		row, found := uint32(len(distinct)), false
		if !t.Scalar() {
			row, found = seen.find(p, row)
		}
		if !found {
			distinct = append(distinct, p)
		}
		rows[i] = int32(row)
	}
	values := MakeSlots(t.Go, len(distinct))
	for k, p := range distinct {
		values.Value(k).Set(reflect.NewAt(t.Go, p).Elem())
	}
	return load(t, values, len(distinct)).TakeOrNull(rows)
}

func loadLists(t *Type, src Slots, n int) *Vector {
	v, total := &Vector{Type: t, Len: n, Spans: make([]Span, n)}, 0
	isSlice := t.Go.Kind() == reflect.Slice
	if isSlice {
		v.Null = nilSlices(src, n)
	}
	var seen repeats[extent]
	for i := range n {
		list := src.Value(i)
		v.Spans[i] = Span{uint32(total), uint32(list.Len())}
		found := false
		if isSlice && worthSharing(t.Elem, list.Len()) {
			v.Spans[i].Off, found = seen.find(extent{list.UnsafePointer(), list.Len()}, uint32(total))
		}
		if !found {
			total += list.Len()
		}
	}
	elems, end := reflect.MakeSlice(reflect.SliceOf(t.Go.Elem()), total, total+1), 0
	for i, s := range v.Spans {
		if int(s.Off) == end { // it is no repeat
			end += reflect.Copy(elems.Slice(end, total), src.Value(i))
		}
	}
	v.Children = []*Vector{load(t.Elem, SlotsOf(elems), total)}
	return v
}

// Exposed returns field i of an addressable struct, usable even if it is lower-case.
func Exposed(s reflect.Value, i int) reflect.Value {
	f := s.Field(i)
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}
