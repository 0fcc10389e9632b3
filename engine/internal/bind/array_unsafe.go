package bind

import (
	"reflect"
	"unsafe"

	"github.com/sluice/sluice/engine/internal/column"
)

// An Array is scratch space for Go values. The zero value is empty.
type Array struct {
	slice reflect.Value
}

// Reserve returns at least n variables of type t, which keep the values that they had.
func (a *Array) Reserve(t reflect.Type, n int) column.Slots {
	if !a.slice.IsValid() {
		a.slice = reflect.MakeSlice(reflect.SliceOf(t), max(n, 1), max(n, 1))
	} else if have := a.slice.Len(); have < n {
		larger := reflect.MakeSlice(a.slice.Type(), max(n, 2*have), max(n, 2*have))
		reflect.Copy(larger, a.slice)
		a.slice = larger
	}
	return column.SlotsOf(a.slice)
}

// At returns variable i.
func (a *Array) At(i int) reflect.Value { return a.slice.Index(i) }

// sliceHeader is how Go lays out a slice of any type.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// Bools views the first n of an array of bools.
func Bools(s column.Slots, n int) []bool { return unsafe.Slice((*bool)(s.Base), n) }

// SetGroups points slice g of dst at the records from bounds[g] to bounds[g+1].
func SetGroups(dst, records column.Slots, bounds []int32) {
	groups := unsafe.Slice((*sliceHeader)(dst.Base), len(bounds)-1)
	for g := range groups {
		groups[g] = sliceHeader{}
		if n := int(bounds[g+1] - bounds[g]); n > 0 {
			groups[g] = sliceHeader{unsafe.Add(records.Base, uintptr(bounds[g])*records.Stride), n, n}
		}
	}
}

// pointAtNew points each of n pointers at a new variable, and returns those.
func pointAtNew(pointers column.Slots, n int) column.Slots {
	values := column.MakeSlots(pointers.Type.Elem(), n)
	values.ReadOnly = pointers.ReadOnly
	for i := range uintptr(n) {
		*(*unsafe.Pointer)(unsafe.Add(pointers.Base, i*pointers.Stride)) = unsafe.Add(values.Base, i*values.Stride)
	}
	return values
}

// Flatten passes the elements of the first n slices of lists to take, about so many at a time.
func Flatten(lists column.Slots, n, rows int, scratch *Array, take func(column.Slots, int) error) error {
	elem := lists.Type.Elem()
	slots, held := scratch.Reserve(elem, rows), 0
	from := reflect.New(reflect.SliceOf(elem)).Elem()
	to := reflect.New(reflect.SliceOf(elem)).Elem()
	fromHeader, toHeader := (*sliceHeader)(from.Addr().UnsafePointer()), (*sliceHeader)(to.Addr().UnsafePointer())
	for _, list := range unsafe.Slice((*sliceHeader)(lists.Base), n) {
		for first := 0; first < list.len; {
			count := min(list.len-first, rows-held)
			src, dst := unsafe.Add(list.data, uintptr(first)*slots.Stride), unsafe.Add(slots.Base, uintptr(held)*slots.Stride)
			if elem.Kind() == reflect.String {
				copy(unsafe.Slice((*string)(dst), count), unsafe.Slice((*string)(src), count))
			} else {
				*fromHeader, *toHeader = sliceHeader{src, count, count}, sliceHeader{dst, count, count}
				reflect.Copy(to, from)
			}
			first += count
			held += count
			if held == rows {
				if err := take(slots, held); err != nil {
					return err
				}
				held = 0
			}
		}
	}
	if held == 0 {
		return nil
	}
	return take(slots, held)
}
