package rt

import (
	"fmt"
	"reflect"
	"runtime"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/source"
)

// StackLimit is where recursion counts as endless, in bytes of stack or of frames.
// The runtime's own limit, which ends the process, is four times this.
const StackLimit = 240 << 20

// interpretedStackLimit is lower, because interpreted calls take longer to fill a stack. It holds about 200,000.
const interpretedStackLimit = StackLimit / 2

type deferredCall struct {
	op   Op
	args values
	// mayRecover is false for a library's function, which would pass the right on to its callbacks.
	mayRecover bool
}

// A Step is one line of a trace.
type Step struct {
	Function string
	Place    source.Place
	Times    int // for which it repeats
}

func (s Step) String() string {
	text := s.Place.String()
	if s.Function != "" {
		text = s.Function + " (" + text + ")"
	}
	if s.Times > 1 {
		text += fmt.Sprintf(", %d times", s.Times)
	}
	return text
}

// mostSteps bounds a trace. Its last step is always the outermost.
const mostSteps = 12

// AddStep extends a trace outwards.
func AddStep(trace []Step, step Step) []Step {
	last := len(trace) - 1
	switch {
	case last >= 0 && trace[last].Place == step.Place && trace[last].Function == step.Function:
		trace[last].Times++
		return trace
	case len(trace) == mostSteps:
		trace = trace[:last]
	}
	step.Times = 1
	return append(trace, step)
}

func (t *thread) trace() []Step {
	var trace []Step
	for f := t.top; f != nil; f = f.caller {
		if place := f.code.Places[f.at]; place.Origin != nil && !f.code.Wrapper {
			trace = AddStep(trace, Step{Function: f.code.Name, Place: place})
		}
	}
	return trace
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

// try calls op, and gives its panic if any.
func (t *thread) try(op Op, args values) (p *Panic) {
	defer t.catch(t.top, &p)
	op(args)
	return nil
}

// enter is the way in from compiled code.
func (c *Closure) enter(args values) values {
	t := currentThread()
	foreign := t == nil
	if foreign {
		t = register(c.Func.runtime.currentRun())
		defer t.unregister()
	}
	results, p := c.call(t, args)
	if p == nil {
		return castAll(results, c.Func.results)
	}
	if foreign { // A library started this goroutine, and may not recover.
		t.run.fail(&Failure{Panic: p, Trace: p.Trace})
		runtime.Goexit()
	}
	t.escaped = p
	panic(p.Value)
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
	f := t.push(c.Func.Code())
	captured := len(c.Captured)
	f.set(f.code.Inputs[:captured], c.Captured)
	f.set(f.code.Inputs[captured:], args)

	returned := false
	defer func() {
		if !returned {
			t.abandon(f)
		}
		t.top = f.caller
	}()
	if p = f.run(t); p == nil {
		results = f.get(f.code.Outputs)
	} else if p = t.unwind(f, p); p == nil {
		results = f.recoveredResults(c.Func.results)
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
	if depth > StackLimit || forge.StackUsed() > interpretedStackLimit {
		t.stop(ErrOverflow)
	}
	if t.run.stopped {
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
func (t *thread) abandon(f *frame) {
	if t.top = f; t.skipsDefers {
		return
	}
	if p := t.unwind(f, nil); p != nil && !t.run.stopped {
		t.run.fail(&Failure{Panic: p, Trace: p.Trace})
	}
}

// unwind makes the deferred calls that f has left, and gives the panic that remains.
func (t *thread) unwind(f *frame, p *Panic) *Panic {
	if len(f.deferred) == 0 {
		return p
	}
	defer t.unwind(f, nil) // It finds calls left only if one of them ended the goroutine.
	for len(f.deferred) > 0 {
		call := f.pop()
		if call.mayRecover {
			t.offered = p
		}
		next := t.try(call.op, call.args)
		t.offered = nil
		if next != nil {
			p = next
		} else if p != nil && p.recovered {
			p = nil
		}
	}
	return p
}

func (f *frame) pop() deferredCall {
	call := f.deferred[len(f.deferred)-1]
	f.deferred = f.deferred[:len(f.deferred)-1]
	return call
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
		f.results[i] = kept(args)[0]
		return nil
	}
}

// Frame is the Op that gives the running frame, for the body of a range over a function to defer to.
func Frame(args values) values { return give(args, reflect.ValueOf(currentThread().top)) }

// Defer is the Op that defers op. With toFrame, its first argument is the frame to defer to.
func Defer(op Op, toFrame, mayRecover bool) Op {
	return func(args values) values {
		f := currentThread().top
		if toFrame {
			f, args = (*frame)(forge.Word(args[0])), args[1:]
		}
		f.deferred = append(f.deferred, deferredCall{op, kept(args), mayRecover})
		return nil
	}
}

// RunDefers is the Op that makes the deferred calls before a return.
func RunDefers(values) values {
	for f := currentThread().top; len(f.deferred) > 0; {
		call := f.pop()
		call.op(call.args)
	}
	return nil
}

// Raise is the Op of panic.
func Raise(args values) values {
	value := forge.InterfaceWords(args[0]).Any()
	if value == nil {
		value = new(runtime.PanicNilError)
	}
	panic(&Panic{Value: value, Trace: currentThread().trace()})
}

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
