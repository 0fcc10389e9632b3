package rt

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
)

// A boxer puts values into interfaces of one type. It remembers the first word
// for each dynamic type, which reflect would work out anew every time.
type boxer struct {
	runtime *Runtime
	into    reflect.Type
	words   sync.Map
}

type boxKey struct {
	dynamic    reflect.Type
	generation int32
}

// box gives x in the interface, or ok false if x does not implement it.
func (b *boxer) box(x any) (boxed reflect.Value, ok bool) {
	if x == nil {
		return reflect.Zero(b.into), false
	}
	types := b.runtime.Types
	if b.into.NumMethod() == 0 && types.Generation() == 0 {
		return reflect.ValueOf(forge.WordsOf(x)), true
	}
	key := boxKey{reflect.TypeOf(x), types.Generation()}
	first, known := b.words.Load(key)
	if !known {
		first = unsafe.Pointer(nil)
		if dynamic, into := types.Current(key.dynamic), types.Current(b.into); dynamic.Implements(into) {
			sample := reflect.New(into).Elem()
			sample.Set(reflect.Zero(dynamic))
			first = forge.InterfaceWords(sample).Type
		}
		b.words.Store(key, first)
	}
	if first == unsafe.Pointer(nil) {
		return reflect.Zero(b.into), false
	}
	return reflect.ValueOf(forge.Words{Type: first.(unsafe.Pointer), Data: forge.WordsOf(x).Data}), true
}

// unboxer gives a function that reads an interface of type t.
func unboxer(t reflect.Type) func(reflect.Value) any {
	if t.NumMethod() == 0 {
		return func(v reflect.Value) any { return forge.InterfaceWords(v).Any() }
	}
	return func(v reflect.Value) any { return forge.InterfaceWords(v).WithoutTable().Any() }
}

// MakeInterface is the Op that converts a from, which may be an interface, to the interface into.
func (r *Runtime) MakeInterface(from, into reflect.Type) Op {
	b := &boxer{runtime: r, into: into}
	return func(args values) values {
		x := forge.Cast(args[0], from).Interface()
		boxed, ok := b.box(x)
		if !ok && x != nil {
			currentThread().stop(fmt.Errorf("%T no longer implements %s, as a method was declared again; run this code's cell again", x, into))
		}
		return give(args, boxed)
	}
}

// Assert is the Op of x.(to) for an x of type from. It gives the value and, with commaOK, whether it fitted.
func (r *Runtime) Assert(from, to reflect.Type, commaOK bool) Op {
	unbox := unboxer(from)
	convert := (&boxer{runtime: r, into: to}).box
	if to.Kind() != reflect.Interface {
		convert = func(x any) (reflect.Value, bool) {
			if dynamic := reflect.TypeOf(x); dynamic == to || r.Types.Current(dynamic) == r.Types.Current(to) {
				return reflect.ValueOf(x), true
			}
			return reflect.Zero(to), false
		}
	}
	return func(args values) values {
		x := unbox(args[0])
		value, ok := convert(x)
		if !ok && !commaOK {
			panic(runtimeError("interface conversion: " + mismatch(from, reflect.TypeOf(x), to)))
		}
		return give(args, value, reflect.ValueOf(ok))
	}
}

func mismatch(from, dynamic, to reflect.Type) string {
	switch {
	case dynamic == nil && to.Kind() == reflect.Interface:
		return fmt.Sprintf("interface is nil, not %s", to)
	case dynamic == nil:
		return fmt.Sprintf("%s is nil, not %s", from, to)
	case to.Kind() != reflect.Interface && dynamic.String() == to.String():
		return fmt.Sprintf("%s is %s, not %s (types from different scopes)", from, dynamic, to)
	case to.Kind() != reflect.Interface:
		return fmt.Sprintf("%s is %s, not %s", from, dynamic, to)
	}
	missing := to.Method(0).Name
	for wanted := range to.Methods() {
		if _, found := dynamic.MethodByName(wanted.Name); !found {
			missing = wanted.Name
			break
		}
	}
	return fmt.Sprintf("%s is not %s: missing method %s", dynamic, to, missing)
}

// Invoke is the Op that calls a method of its first argument, an interface of type t.
func Invoke(t reflect.Type, name string) Op {
	method, _ := t.MethodByName(name)
	parameters := []reflect.Type{reflect.TypeFor[unsafe.Pointer]()}
	for in := range method.Type.Ins() {
		parameters = append(parameters, in)
	}
	var results []reflect.Type
	for out := range method.Type.Outs() {
		results = append(results, out)
	}
	signature := reflect.FuncOf(parameters, results, false)
	call := CallCompiled(signature)
	return func(args values) values {
		receiver := forge.InterfaceWords(args[0])
		if receiver.Type == nil {
			panic(nilDereference())
		}
		args[0] = reflect.ValueOf(receiver.Data)
		fn := receiver.Method(method.Index, signature)
		if c := ClosureOf(fn); c != nil {
			return c.invoke(args)
		}
		return call(fn, args)
	}
}
