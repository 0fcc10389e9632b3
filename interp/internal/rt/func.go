// Package rt runs lowered code: yaegi runs the body of each function, and this
// package does all that yaegi cannot be trusted with.
//
// A body is flat Go with one variable for each value, and it calls out through an
// [Op] for anything but arithmetic, loads, stores and jumps. Each body is a yaegi
// program of its own, compiled when first called.
//
//   - func.go: functions and closures, and loading a body into yaegi.
//   - call.go: frames, defer, panic and recover, and the user's trace.
//   - thread.go: goroutines, and the [Run] that can stop them.
//   - ops_*.go: the operations, by the kind of value.
//   - library.go: the library functions that must not end or block the process.
//   - renew.go: moving values to types that have gained methods.
//
// An Op's arguments and results have the right layout but any type, so it casts
// what it needs with forge.Cast.
package rt

import (
	"fmt"
	"io"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/traefik/yaegi/interp"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/source"
)

// An Op is a step of a body that runs compiled.
type Op = forge.Body

type values = []reflect.Value

// Bind makes op callable from yaegi as a function of the given type.
func Bind(signature reflect.Type, op Op) reflect.Value {
	results := make([]reflect.Type, signature.NumOut())
	for i := range results {
		results[i] = signature.Out(i)
	}
	return reflect.MakeFunc(signature, func(args values) values { return castAll(op(args), results) })
}

func castAll(list values, to []reflect.Type) values {
	for i, t := range to {
		list[i] = forge.Cast(list[i], t)
	}
	return list[:len(to)]
}

// Code is the lowered body of a function.
type Code struct {
	// Name is what traces call the function. It is empty for a cell's statements.
	Name string
	// Source declares func Body(at *int, stop *bool, captured..., parameters..., registers...).
	// Callers leave out the registers, which yaegi then makes as zero values.
	Source string
	// Symbols are those of the package rt that Source imports.
	Symbols map[string]reflect.Value
	// Constants are the values of the variables that Source declares.
	Constants map[string]reflect.Value
	// Inputs are the types that Body gives to captured variables and parameters.
	Inputs []reflect.Type
	// Places are the lines that *at counts through.
	Places []source.Place
	// Wrapper is set if the function only passes a call on, and is not the user's.
	Wrapper bool
	// Origin is for whoever lowered it.
	Origin any

	load sync.Once
	body forge.Body
	err  error
}

// compile hands the body to yaegi.
func (c *Code) compile() {
	defer func() {
		if r := recover(); r != nil {
			c.err = fmt.Errorf("%v", r)
		}
	}()
	y := interp.New(interp.Options{Stdout: io.Discard, Stderr: io.Discard})
	if c.err = y.Use(interp.Exports{"rt/rt": c.Symbols}); c.err != nil {
		return
	}
	if _, c.err = y.Eval(c.Source); c.err != nil {
		return
	}
	globals := y.Globals()
	for name, value := range c.Constants {
		globals[name].Set(value)
	}
	c.body = forge.BodyOf(forge.Word(y.Symbols("main")["main"]["Body"]))
	c.Source, c.Symbols, c.Constants = "", nil, nil
}

// A Func is the slot through which a function is called. A method that is declared again keeps its slot.
type Func struct {
	// Signature has any receiver as its first parameter.
	Signature reflect.Type

	runtime *Runtime
	results []reflect.Type
	code    atomic.Pointer[Code]
	plain   Closure
	value   func() reflect.Value
}

// NewFunc returns a slot that must be given its code before it is called.
func (r *Runtime) NewFunc(signature reflect.Type) *Func {
	f := &Func{Signature: signature, runtime: r}
	for t := range signature.Outs() {
		f.results = append(f.results, t)
	}
	f.plain.Func = f
	f.value = sync.OnceValue(f.plain.value)
	return f
}

// Code gives the function's code, or nil.
func (f *Func) Code() *Code { return f.code.Load() }

// SetCode makes later calls run code.
func (f *Func) SetCode(code *Code) { f.code.Store(code) }

// Value gives the Go function for an f that captures nothing.
func (f *Func) Value() reflect.Value { return f.value() }

// Call is the Op that calls an f that captures nothing.
func (f *Func) Call(args values) values { return f.plain.invoke(args) }

// MakeClosure is the Op that binds f to the addresses of the variables it captures.
func (f *Func) MakeClosure(captured values) values {
	return values{(&Closure{Func: f, Captured: captured}).value()}
}

// A Closure is what a Go function value from a session leads to.
type Closure struct {
	Func *Func
	// Captured holds the addresses of variables or, for a method value, the receiver.
	Captured []reflect.Value
}

func (c *Closure) value() reflect.Value { return reflect.MakeFunc(c.Func.Signature, c.enter) }

var anyClosure Op = new(Closure).enter

// ClosureOf gives the closure behind a function value, or nil if it is compiled.
func ClosureOf(fn reflect.Value) *Closure {
	return forge.ReceiverOf[Closure](forge.BodyOf(forge.Word(fn)), anyClosure)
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
	var parameters []reflect.Type
	for t := range signature.Ins() {
		parameters = append(parameters, t)
	}
	return func(fn reflect.Value, args values) values {
		return forge.Cast(fn, signature).Call(castAll(args, parameters))
	}
}
