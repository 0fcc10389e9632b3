package pretty

import (
	"reflect"
	"unsafe"
)

// Field is v.Field(i), except that the methods of a lower-case field can be
// called, so that a time or a Stringer in one reads as it does elsewhere.
func Field(v reflect.Value, i int) reflect.Value {
	if f := v.Field(i); f.CanInterface() {
		return f
	}
	if !v.CanAddr() {
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	f := v.Field(i)
	return reflect.NewAt(f.Type(), unsafe.Pointer(f.UnsafeAddr())).Elem()
}
