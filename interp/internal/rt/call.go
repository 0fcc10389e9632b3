package rt

import (
	"fmt"
	"reflect"
	"runtime"

	"github.com/sluice/sluice/interp/internal/forge"
)

// StackLimit is where recursion counts as endless, in bytes of stack or of frames.
// The runtime's own limit, which ends the process, is four times this.
const StackLimit = 240 << 20

// interpretedStackLimit is lower, because interpreted calls take longer to fill a stack. It holds about 200,000.
const interpretedStackLimit = StackLimit / 2

// A deferredCall may be made by either tier, in the same layout. While panicking, call
// must go through [Closure.invoke] if it may lead to a recover.
type deferredCall struct {
	call func(panicking bool)
	// mayRecover is false for a library's function, which would pass the right on to its callbacks.
	mayRecover bool
}

type deferredCalls []deferredCall

func (list *deferredCalls) pop() deferredCall {
	last := len(*list) - 1
	call := (*list)[last]
	(*list)[last], *list = deferredCall{}, (*list)[:last]
	return call
}

// A Panic is a panic on its way through the user's frames. Compiled code sees only its Value.
type Panic struct {
	Value     any
	Trace     []Step
	recovered bool
}

// caught gives the Panic for what recover returned.
func (t *thread) caught(value any) *Panic {
	if p, ok := value.(*Panic); ok {
		return p
	}
	if p := t.escaped; p != nil && !p.recovered && forge.WordsOf(p.Value) == forge.WordsOf(value) {
		return p // It has only passed through a library.
	}
	return &Panic{Value: value, Trace: t.trace()}
}

// catch is deferred. It stops a panic, stores it in p, and makes top the running frame again.
func (t *thread) catch(top *frame, p **Panic) {
	if value := recover(); value != nil {
		*p = t.caught(value)
		t.top = top
	}
}

// try calls work, and gives its panic if any.
func (t *thread) try(work func()) (p *Panic) {
	defer t.catch(t.top, &p)
	work()
	return nil
}

// escape passes a panic on to compiled code.
func (t *thread) escape(p *Panic) {
	t.escaped = p
	panic(p.Value)
}

// enter is the way in from compiled code.
func (c *Closure) enter(args values) values {
	t := currentThread()
	foreign := t == nil
	if foreign {
		t = register(c.Func.runtime.runOfForeign())
		defer t.unregister()
	}
	t.admit()
	if t.view != nil {
		defer t.enterFormat(c, args)()
	}
	results, p := c.call(t, args)
	if p != nil && foreign { // A library started this goroutine, and may not recover.
		t.run.fail(&Failure{Panic: p, Trace: p.Trace})
		runtime.Goexit()
	}
	if p != nil {
		t.escape(p)
	}
	return castAll(results, c.Func.results)
}

// invoke is the way in from an Op.
func (c *Closure) invoke(args values) values {
	results, p := c.call(currentThread(), args)
	if p != nil {
		panic(p)
	}
	return results
}

// call gives results that last until the thread's next call returns.
func (c *Closure) call(t *thread, args values) (results values, p *Panic) {
	code, variables := c.Func.Code(), c.variables
	if view := t.view; view != nil {
		code, variables = view.Code(code), view.variablesOf(c)
	}
	if code.native.Load() == nil && !code.RunsOnce {
		t.warm(code)
	}
	// Only the interpreter recovers, so a call that a panic makes stays in it.
	if native := code.native.Load(); native != nil && !code.RunsOnce && t.offered == nil {
		return c.callNative(t, native, variables, args)
	}
	f := t.push(code)
	for i := range code.Captures {
		forge.Store(f.slots[code.Inputs[i]], code.capture(variables, i))
	}
	f.set(code.Inputs[len(code.Captures):], args)
	return t.interpret(f, c.Func.results)
}

// interpret runs the frame that was pushed last. A trace counts on one call of it for each frame.
func (t *thread) interpret(f *frame, resultTypes []reflect.Type) (results values, p *Panic) {
	returned := false
	defer func() {
		if !returned {
			t.top = f
			t.abandon(&f.deferred)
		}
		t.top = f.caller
	}()
	if p = f.run(t); p == nil {
		results = f.get(f.code.Outputs)
	} else if p = t.unwind(&f.deferred, p); p == nil {
		results = f.recoveredResults(resultTypes)
	}
	returned = true
	if t.spent != nil {
		t.spent.release()
	}
	t.spent = f
	return results, p
}

func (t *thread) push(code *Code) *frame {
	if code.once.Do(code.load); code.err != nil {
		t.stop(fmt.Errorf("the interpreter could not load %s, which is a fault in Sluice: %w", Step{Function: code.Name, Place: code.Places[0]}, code.err))
	}
	var depth uintptr
	if t.top != nil {
		depth = t.top.depth
	}
	switch used := max(depth/2, forge.StackUsed()); {
	case used > interpretedStackLimit:
		t.stop(ErrOverflow)
	case used > interpretedStackLimit/4 && code.Heat != nil: // Compiled calls go much deeper.
		code.Heat.Compiler.Await(t.run.ctx)
	}
	if t.run.stopped.Load() {
		t.poll()
	}
	f := code.frame()
	f.caller, f.depth, t.top = t.top, depth+min(code.frameSize, StackLimit/16), f
	if !code.Wrapper {
		f.handles, t.offered = t.offered, nil
	}
	return f
}

// abandon makes the deferred calls of a frame whose goroutine is exiting.
func (t *thread) abandon(deferred *deferredCalls) {
	if t.skipsDefers {
		return
	}
	if p := t.unwind(deferred, nil); p != nil && !t.run.stopped.Load() {
		t.run.fail(&Failure{Panic: p, Trace: p.Trace})
	}
}

// unwind makes the deferred calls that a frame has left, and gives the panic that remains.
func (t *thread) unwind(deferred *deferredCalls, p *Panic) *Panic {
	if len(*deferred) == 0 {
		return p
	}
	defer t.unwind(deferred, nil) // It finds calls left only if one of them ended the goroutine.
	for len(*deferred) > 0 {
		call := deferred.pop()
		if call.mayRecover {
			t.offered = p
		}
		next := t.try(func() { call.call(p != nil) })
		t.offered = nil
		if next != nil {
			p = next
		} else if p != nil && p.recovered {
			p = nil
		}
	}
	return p
}

func (f *frame) recoveredResults(types []reflect.Type) values {
	results := make(values, len(types))
	for i, t := range types {
		results[i] = reflect.Zero(t)
		if i < len(f.results) && f.results[i].IsValid() {
			results[i] = f.results[i].Elem()
		}
	}
	return results
}

// KeepResult is the Op that notes the address of result i of n, for a return by recovery.
func KeepResult(i, n int) Op {
	return func(args values) values {
		f := currentThread().top
		if f.results == nil {
			f.results = make(values, n)
		}
		f.results[i] = cloned(args)[0]
		return nil
	}
}

// DeferStack is the Op that gives the running frame's deferred calls, for the body of a range over a function to add to.
func DeferStack(args values) values {
	return give(args, reflect.ValueOf(&currentThread().top.deferred))
}

// Defer is the Op that defers op. With toStack, its first argument is the DeferStack to add to.
func Defer(op Op, toStack, mayRecover bool) Op {
	return func(args values) values {
		var deferred *deferredCalls
		if toStack {
			deferred, args = (*deferredCalls)(forge.Word(args[0])), args[1:]
		} else {
			deferred = &currentThread().top.deferred
		}
		copies := cloned(args)
		*deferred = append(*deferred, deferredCall{func(bool) { op(copies) }, mayRecover})
		return nil
	}
}

// RunDefers is the Op that makes the deferred calls before a return.
func RunDefers(values) values {
	for f := currentThread().top; len(f.deferred) > 0; {
		f.deferred.pop().call(false)
	}
	return nil
}

// Raise is the Op of panic.
func Raise(args values) values {
	value := forge.InterfaceWords(args[0]).Any()
	if value == nil {
		value = new(runtime.PanicNilError)
	}
	panic(raised(value))
}

// raised gives the Panic of a value, at the running line.
func raised(value any) *Panic { return &Panic{Value: value, Trace: currentThread().trace()} }

// Recover is the Op of recover.
func Recover(values) values {
	var value any
	t := currentThread()
	// A panic is on offer only in `defer recover()`, which recovers nothing while panicking.
	if p := t.top.handles; p != nil && !p.recovered && t.offered == nil {
		value, p.recovered = p.Value, true
	}
	return values{reflect.ValueOf(&value).Elem()}
}
