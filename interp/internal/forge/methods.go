package forge

import (
	"cmp"
	"errors"
	"go/token"
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// A Method belongs to an interface or to a concrete type.
type Method struct {
	Name    string
	PkgPath string       // of a lower-case name
	Type    reflect.Type // without the receiver
	Func    reflect.Value
}

func (m Method) nameOffset() int32 {
	if token.IsExported(m.Name) {
		return nameOffset(m.Name, "", nameExported)
	}
	return nameOffset(m.Name, m.PkgPath, 0)
}

// sorted puts methods in the compiler's order, which the runtime relies on.
func sorted(methods []Method) []Method {
	rank := func(m Method) int {
		if token.IsExported(m.Name) {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(slices.Values(methods), func(a, b Method) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.PkgPath, b.PkgPath))
	})
}

// SetMethods gives T and *T their methods, at most as many as the Spec counted.
// Each Func takes the receiver first.
func (d *Draft) SetMethods(ofValue, ofPointer []Method) error {
	stubs.Lock()
	defer stubs.Unlock()
	if stubs.used+len(ofValue)+len(ofPointer) > len(stubTargets) {
		return errors.New("this session has declared more methods than one process can hold; start a new one")
	}
	viaPointer := map[string]int32{}
	setMethods(d.Pointer, ofPointer, func(m Method) (viaInterface, direct int32) {
		code := newStub(m.Func)
		viaPointer[m.PkgPath+"."+m.Name] = code
		return code, code
	})
	setMethods(d.Type, ofValue, func(m Method) (viaInterface, direct int32) {
		code := newStub(m.Func)
		if IsDirect(d.Type) {
			return code, code
		}
		// An interface holds any other value by its address.
		return viaPointer[m.PkgPath+"."+m.Name], code
	})
	return nil
}

func setMethods(t reflect.Type, methods []Method, code func(Method) (viaInterface, direct int32)) {
	u := uncommonOf(t)
	entries := unsafe.Slice((*methodEntry)(unsafe.Add(unsafe.Pointer(u), u.offset)), len(methods))
	for i, m := range sorted(methods) {
		entries[i] = methodEntry{name: m.nameOffset(), signature: offsetOf(unsafe.Pointer(headerOf(m.Type)))}
		entries[i].viaInterface, entries[i].direct = code(m)
		if token.IsExported(m.Name) {
			u.exported++
		}
	}
	u.methods = uint16(len(methods))
}

// A method table holds bare code addresses, with no room for a closure. So the
// assembly has a row of stubs, and stub i jumps to the function in stubTargets[i].
var (
	stubTargets [1 << 15]unsafe.Pointer
	stubs       struct {
		sync.Mutex
		used int
	}
)

const stubSize = 16

func firstStub() unsafe.Pointer

// The two are entered only from method tables.
func stubRow()      //nolint:unused // See stubs_*.s.
func stubDispatch() //nolint:unused // See stubs_*.s.

func newStub(fn reflect.Value) int32 {
	i := stubs.used
	stubs.used++
	stubTargets[i] = Word(fn)
	return offsetOf(unsafe.Add(firstStub(), i*stubSize))
}

// Goroutine identifies the calling goroutine for as long as it lives.
func Goroutine() unsafe.Pointer

// Labels identifies the calling goroutine's profiler labels, which the goroutines that it starts inherit.
//
//go:linkname Labels runtime/pprof.runtime_getProfLabel
func Labels() unsafe.Pointer

// StackUsed gives the bytes of stack that the calling goroutine is using.
func StackUsed() uintptr {
	var here byte
	bounds := (*[2]uintptr)(Goroutine()) // The runtime's g begins with these.
	return bounds[1] - uintptr(unsafe.Pointer(&here))
}
