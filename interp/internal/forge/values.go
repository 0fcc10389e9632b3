package forge

import (
	"reflect"
	"sync"
	"unsafe"
)

// value mirrors reflect.Value.
type value struct {
	typ   *header
	ptr   unsafe.Pointer
	flags uintptr
}

const (
	valueIndirect    = 1 << 7
	valueAddressable = 1 << 8
)

// Cast views v as a t, which must have the same layout. Functions have the same
// layout when their parameters and results do. The result may be a field that is not exported.
func Cast(v reflect.Value, t reflect.Type) reflect.Value {
	raw := (*value)(unsafe.Pointer(&v))
	raw.typ = headerOf(t)
	raw.flags = raw.flags&(valueIndirect|valueAddressable) | uintptr(raw.typ.kind)
	return v
}

// Word gives the one word of a pointer, map, channel or function.
func Word(v reflect.Value) unsafe.Pointer {
	raw := (*value)(unsafe.Pointer(&v))
	if raw.flags&valueIndirect != 0 {
		return *(*unsafe.Pointer)(raw.ptr)
	}
	return raw.ptr
}

// Load gives the value of v, which has the layout of a T.
func Load[T any](v reflect.Value) T {
	raw := (*value)(unsafe.Pointer(&v))
	if raw.flags&valueIndirect != 0 {
		return *(*T)(raw.ptr)
	}
	return *(*T)(unsafe.Pointer(&raw.ptr))
}

// Store assigns v, which has the layout of the variable to, whatever its type.
func Store(to, v reflect.Value) {
	target, raw := (*value)(unsafe.Pointer(&to)), (*value)(unsafe.Pointer(&v))
	switch {
	case raw.typ.size != target.typ.size || (raw.typ.ptrBytes == 0) != (target.typ.ptrBytes == 0):
		panic("a " + v.Type().String() + " cannot be stored as a " + to.Type().String() + ", which is a fault in Sluice")
	case raw.flags&valueIndirect == 0:
		*(*unsafe.Pointer)(target.ptr) = raw.ptr
	case target.typ.ptrBytes == 0 && target.typ.size == word:
		*(*uintptr)(target.ptr) = *(*uintptr)(raw.ptr)
	default:
		to.Set(Cast(v, to.Type()))
	}
}

// FromWord is the inverse of Word.
func FromWord(p unsafe.Pointer, t reflect.Type) reflect.Value {
	h := headerOf(t)
	return *(*reflect.Value)(unsafe.Pointer(&value{h, p, uintptr(h.kind)}))
}

// InterfaceWords gives the words of v, which has the layout of an interface.
func InterfaceWords(v reflect.Value) Words {
	return *(*Words)((*value)(unsafe.Pointer(&v)).ptr)
}

// WordsOf gives the words of x.
func WordsOf(x any) Words { return *(*Words)(unsafe.Pointer(&x)) }

// Any is the inverse of WordsOf.
func (w Words) Any() any { return *(*any)(unsafe.Pointer(&w)) }

// WithoutTable turns the words of an interface with methods into those of an any.
func (w Words) WithoutTable() Words {
	if w.Type != nil {
		w.Type = unsafe.Pointer((*itab)(w.Type).typ)
	}
	return w
}

// Method gives method i of an interface with methods, as a function of type t
// whose first parameter takes w.Data. For a forged type it is the Method's own Func.
func (w Words) Method(i int, t reflect.Type) reflect.Value {
	// A function value is the address of a code address, and so is a table's entry.
	entry := unsafe.Add(unsafe.Pointer(&(*itab)(w.Type).code), uintptr(i)*word)
	if stub := (*(*uintptr)(entry) - uintptr(firstStub())) / stubSize; stub < uintptr(len(stubTargets)) {
		entry = stubTargets[stub]
	}
	return FromWord(entry, t)
}

// A Body is what reflect.MakeFunc wraps.
type Body = func([]reflect.Value) []reflect.Value

func probeBody([]reflect.Value) []reflect.Value { return nil }

// bodyOffset finds where a function made by reflect.MakeFunc keeps its Body, or gives 0.
var bodyOffset = sync.OnceValue(func() uintptr {
	made := Word(reflect.MakeFunc(reflect.TypeFor[func()](), probeBody))
	for offset := word; offset < 6*word; offset += word {
		if *(*uintptr)(unsafe.Add(made, offset)) == uintptr(Word(reflect.ValueOf(probeBody))) {
			return offset
		}
	}
	return 0
})

var madeCode = sync.OnceValue(func() uintptr {
	return *(*uintptr)(Word(reflect.MakeFunc(reflect.TypeFor[func()](), probeBody)))
})

// BodyOf gives the Body of the function value fn, or nil if reflect.MakeFunc did not make it.
func BodyOf(fn unsafe.Pointer) Body {
	if fn == nil || *(*uintptr)(fn) != madeCode() {
		return nil
	}
	return *(*Body)(unsafe.Add(fn, bodyOffset()))
}

// ReceiverOf gives the receiver of body if it is a method value like sample,
// which is the same method of any *T.
func ReceiverOf[T any](body, sample Body) *T {
	type methodValue struct {
		code     uintptr
		receiver *T
	}
	got, want := *(**methodValue)(unsafe.Pointer(&body)), *(**methodValue)(unsafe.Pointer(&sample))
	if got == nil || got.code != want.code {
		return nil
	}
	return got.receiver
}
