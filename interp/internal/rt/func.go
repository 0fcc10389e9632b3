// Package rt runs lowered code: yaegi runs the body of each function, and this
// package does all that yaegi cannot be trusted with.
//
// A body is flat Go with one variable for each value, and it asks for a [Task] to
// do anything but arithmetic, loads, stores and jumps. Each body is a yaegi
// program of its own, compiled when first called.
//
//   - code.go: bodies and their frames; yaegi.go: compiling them.
//   - func.go: functions and closures.
//   - call.go: calls, defer, panic and recover; trace.go: the user's lines.
//   - thread.go: goroutines; run.go: the [Run] that can stop them.
//   - native.go: handing over to a body's compiled form; hooks.go: what that calls back.
//   - view.go: running code on copies of its variables; turns.go: keeping what must use the originals apart from cells.
//   - ops_*.go: the operations, by the kind of value.
//   - library.go: the library functions that must not end or block the process.
//   - renew.go: moving values to types that have gained methods.
//
// An Op's arguments and results have the right layout but any type, so it casts
// what it needs with forge.Cast. The arguments are the frame's own variables, so
// an Op copies any that it keeps. The list itself is the Op's to overwrite.
package rt

import (
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
)

// An Op is a step of a body that runs compiled.
type Op = forge.Body

type values = []reflect.Value

// give makes an Op's results, in the room of its arguments.
func give(args values, results ...reflect.Value) values { return append(args[:0], results...) }

// cloned copies arguments that must outlast their Op.
func cloned(args values) values {
	copies := make(values, len(args))
	for i, v := range args {
		if v.Kind() == reflect.Pointer {
			copies[i] = forge.FromWord(forge.Word(v), v.Type())
		} else {
			copies[i] = reflect.New(v.Type()).Elem()
			copies[i].Set(v)
		}
	}
	return copies
}

func castAll(list values, to []reflect.Type) values {
	for i, t := range to {
		list[i] = forge.Cast(list[i], t)
	}
	return list[:len(to)]
}

// A Func is the slot through which a function is called. A method that is declared again keeps its slot.
type Func struct {
	// Signature has any receiver as its first parameter.
	Signature reflect.Type

	runtime *Runtime
	results []reflect.Type
	code    atomic.Pointer[Code]
	plain   Closure
	// call calls a compiled function of this signature.
	call func() func(fn reflect.Value, args values) values
}

// NewFunc returns a slot that must be given its code before it is called.
func (r *Runtime) NewFunc(signature reflect.Type) *Func {
	f := &Func{Signature: signature, runtime: r}
	for t := range signature.Outs() {
		f.results = append(f.results, t)
	}
	f.plain.init(f, nil)
	f.call = sync.OnceValue(func() func(reflect.Value, values) values { return CallCompiled(signature) })
	return f
}

// Code gives the function's code, or nil.
func (f *Func) Code() *Code { return f.code.Load() }

// SetCode makes later calls run code.
func (f *Func) SetCode(code *Code) {
	if old := f.code.Swap(code); old != nil && old != code {
		old.Replaced.Store(true)
		f.plain.SetFast(nil)
	}
}

// Value gives the Go function for an f that captures nothing.
func (f *Func) Value() reflect.Value { return f.plain.value() }

// Call is the Op that calls an f that captures nothing.
func (f *Func) Call(args values) values { return f.plain.invoke(args) }

// MakeClosure is the Op that binds f to the addresses of the variables it captures.
func (f *Func) MakeClosure(captured values) values {
	c := new(Closure)
	c.init(f, f.Code().keep(captured))
	return give(captured, c.value())
}

// A Closure is what a Go function value from a session leads to. Compiled code makes them too, in the same layout.
//
// Its slow path is [Closure.enter], which works on any goroutine. Its fast path is the compiled form, once there is one.
type Closure struct {
	forge.Switch
	Func *Func
	// variables holds what Captured gives, side by side.
	variables unsafe.Pointer
}

func (c *Closure) init(f *Func, variables unsafe.Pointer) {
	c.Func, c.variables = f, variables
	c.Init(c.entrance())
}

func (c *Closure) entrance() unsafe.Pointer {
	return forge.Word(reflect.MakeFunc(c.Func.Signature, c.enter))
}

func (c *Closure) value() reflect.Value { return forge.FromWord(unsafe.Pointer(c), c.Func.Signature) }

// Captured gives the addresses of the variables that c captures or, for a method value, the receiver.
func (c *Closure) Captured() []reflect.Value { return c.Func.Code().captured(c.variables) }

// ClosureOf gives the closure behind a function value, or nil if it is a library's.
func ClosureOf(fn reflect.Value) *Closure {
	if word := forge.Word(fn); forge.IsSwitch(word) {
		return (*Closure)(word)
	}
	return nil
}

// CallValue is the Op that calls its first argument, a function of the given type.
func CallValue(signature reflect.Type) Op {
	call := CallCompiled(signature)
	return func(args values) values {
		if forge.Word(args[0]) == nil {
			panic(nilDereference())
		}
		if c := ClosureOf(args[0]); c != nil {
			return c.invoke(args[1:])
		}
		return call(args[0], args[1:])
	}
}

// CallCompiled gives a function that calls fn, whose layout is that of signature. signature is not variadic.
func CallCompiled(signature reflect.Type) func(fn reflect.Value, args values) values {
	if call := typedCall(signature); call != nil {
		return call
	}
	var parameters []reflect.Type
	for t := range signature.Ins() {
		parameters = append(parameters, t)
	}
	return func(fn reflect.Value, args values) values {
		return forge.Cast(fn, signature).Call(castAll(args, parameters))
	}
}

// typedCall gives a call without reflect for the commonest signatures of packages math, strings and unicode, or else nil.
func typedCall(signature reflect.Type) func(fn reflect.Value, args values) values {
	switch reflect.Zero(signature).Interface().(type) {
	case func(float64) float64:
		return callWithOne[float64, float64]
	case func(string) string:
		return callWithOne[string, string]
	case func(string) []string:
		return callWithOne[string, []string]
	case func(rune) bool:
		return callWithOne[rune, bool]
	case func(float64, float64) float64:
		return callWithTwo[float64, float64]
	case func(string, string) bool:
		return callWithTwo[string, bool]
	case func(string, string) int:
		return callWithTwo[string, int]
	case func(string, string) string:
		return callWithTwo[string, string]
	case func(string, string) []string:
		return callWithTwo[string, []string]
	}
	return nil
}

func callWithOne[A, R any](fn reflect.Value, args values) values {
	return give(args, reflect.ValueOf(forge.Load[func(A) R](fn)(forge.Load[A](args[0]))))
}

func callWithTwo[A, R any](fn reflect.Value, args values) values {
	return give(args, reflect.ValueOf(forge.Load[func(A, A) R](fn)(forge.Load[A](args[0]), forge.Load[A](args[1]))))
}
