package rt

import (
	"reflect"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
)

// Unsafe gives the Op of a function of package unsafe, or nil. result is the type it gives.
func Unsafe(name string, result reflect.Type) Op {
	switch name {
	case "Add":
		return func(args values) values { return one(args, unsafe.Add(forge.Word(args[0]), integer(args[1]))) }
	case "Slice":
		return func(args values) values {
			return give(args, reflect.SliceAt(result.Elem(), forge.Word(args[0]), integer(args[1])))
		}
	case "String":
		return func(args values) values {
			return one(args, unsafe.String((*byte)(forge.Word(args[0])), integer(args[1])))
		}
	case "SliceData", "StringData":
		return func(args values) values { return one(args, args[0].UnsafePointer()) }
	}
	return nil
}

// PointerToInteger is the Op of uintptr(p).
func PointerToInteger(args values) values { return one(args, uintptr(forge.Word(args[0]))) }

// IntegerToPointer is the Op of unsafe.Pointer(n).
func IntegerToPointer(args values) values {
	address := uintptr(args[0].Uint())
	return one(args, *(*unsafe.Pointer)(unsafe.Pointer(&address)))
}
