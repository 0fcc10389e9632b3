package rt

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
)

// A View has some code run on copies of its variables, on the goroutines that are attached with it.
// Functions and types keep their identity. It is filled before its first use. A nil View has no copies.
type View struct {
	variables map[unsafe.Pointer]unsafe.Pointer
	closures  map[*Closure]unsafe.Pointer
	codes     map[*Code]func() *Code
	formats   map[formatCall]format
	// awaited is closed once a goroutine that is no cell's own waits for the job.
	awaited      chan struct{}
	closeAwaited func()
}

// A formatCall is a way for the engine to call an input or output format: a function, and the format's word in an interface.
type formatCall struct {
	fn   *Func
	word unsafe.Pointer
}

// A format says how such a call is made: on the copy of its receiver or, without one, outside the View.
type format struct {
	receiver   unsafe.Pointer
	takesTurns bool
}

// NewView returns a View for some functions.
func NewView(funcs []*Func) *View {
	v := &View{
		variables: map[unsafe.Pointer]unsafe.Pointer{}, closures: map[*Closure]unsafe.Pointer{}, codes: map[*Code]func() *Code{},
		formats: map[formatCall]format{}, awaited: make(chan struct{}),
	}
	v.closeAwaited = sync.OnceFunc(func() { close(v.awaited) })
	for _, f := range funcs {
		code := f.Code()
		v.codes[code] = sync.OnceValue(func() *Code { return v.redirect(code) })
	}
	return v
}

// SetVariable gives the copy of one of the session's variables. Both are addresses.
func (v *View) SetVariable(original, copied reflect.Value) {
	v.variables[forge.Word(original)] = forge.Word(copied)
}

// SetCaptured gives what a closure captures in the View.
func (v *View) SetCaptured(c *Closure, captured []reflect.Value) {
	v.closures[c] = c.Func.Code().keep(captured)
}

// SetReceiver has some methods of a format run on its copy.
func (v *View) SetReceiver(methods []*Func, original, copied any) {
	if word := forge.WordsOf(original).Data; word != nil {
		for _, method := range methods {
			v.formats[formatCall{method, word}] = format{receiver: forge.WordsOf(copied).Data}
		}
	}
}

// Exempt has an output format, which is a function or has these methods, run on the session's own variables.
// With takesTurns, each call is made between cells, or while the cell waits.
func (v *View) Exempt(methods []*Func, original any, takesTurns bool) {
	word := forge.WordsOf(original).Data
	if fn := reflect.ValueOf(original); len(methods) == 0 && fn.Kind() == reflect.Func && ClosureOf(fn) != nil {
		methods = []*Func{ClosureOf(fn).Func}
	}
	for _, method := range methods {
		v.formats[formatCall{method, word}] = format{takesTurns: takesTurns}
	}
}

// enterFormat prepares a call from outside, if it is of a format.
func (t *thread) enterFormat(c *Closure, args values) (leave func()) {
	view := t.view
	f, found := view.formats[formatCall{c.Func, unsafe.Pointer(c)}]
	if !found && len(args) > 0 && forge.IsDirect(args[0].Type()) {
		f, found = view.formats[formatCall{c.Func, forge.Word(args[0])}]
	}
	switch {
	case !found:
		return func() {}
	case f.receiver != nil:
		args[0] = forge.FromWord(f.receiver, args[0].Type())
		return func() {}
	}
	if f.takesTurns && !t.takeTurn(view.awaited) && t.run.ctx.Err() != nil && !t.exiting { // One that is exiting still closes the format.
		t.exit()
	}
	t.setView(nil)
	return func() {
		t.run.runtime.turns.release(t)
		t.setView(view)
	}
}

// Yield lets the output formats of the View's job run, while the calling goroutine waits for that job.
func (v *View) Yield() (resume func()) {
	if v == nil {
		return func() {}
	}
	t := currentThread()
	resume, had := t.yield()
	if t != nil && !had { // The cell may be waiting for this goroutine in turn.
		v.closeAwaited()
	}
	return resume
}

// Variable gives the address that stands for that of a session's variable.
func (v *View) Variable(address reflect.Value) reflect.Value {
	if v == nil || v.variables[forge.Word(address)] == nil {
		return address
	}
	return forge.FromWord(v.variables[forge.Word(address)], address.Type())
}

// Captured is [Closure.Captured] in the View.
func (v *View) Captured(c *Closure) []reflect.Value { return c.Func.Code().captured(v.variablesOf(c)) }

// Binding gives what a compiled form of c captures in the View.
func (v *View) Binding(c *Closure, link *Link) *Binding {
	return &Binding{link.Table, v.variablesOf(c)}
}

func (v *View) variablesOf(c *Closure) unsafe.Pointer {
	if v == nil || v.closures[c] == nil {
		return c.variables
	}
	return v.closures[c]
}

// Code gives what runs in the place of code.
func (v *View) Code(code *Code) *Code {
	if v == nil || v.codes[code] == nil {
		return code
	}
	return v.codes[code]()
}

// redirect gives the same body with other addresses among its constants.
func (v *View) redirect(c *Code) *Code {
	c.once.Do(c.load)
	twin := &Code{
		Name: c.Name, Tasks: c.Tasks, Inputs: c.Inputs, Outputs: c.Outputs, Places: c.Places, Wrapper: c.Wrapper, Captures: c.Captures, Origin: c.Origin,
		err: c.err, graph: c.graph, constants: slices.Clone(c.constants), mostArgs: c.mostArgs, frameSize: c.frameSize,
	}
	twin.once.Do(func() {})
	for i, constant := range twin.constants {
		if constant.Kind() == reflect.Pointer {
			twin.constants[i] = v.Variable(constant)
		}
	}
	return twin
}
