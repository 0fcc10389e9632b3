package rt

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
)

// A Heat counts the steps that the interpreter takes in one cell's code: its calls, and the passes of its loops.
type Heat struct {
	Compiler Compiler
	steps    atomic.Int64
}

// A Compiler gives the code of one cell its [Native] form.
type Compiler interface {
	// Warm hears of each power of two that the count reaches, on the goroutine that runs the code. An error stops its Run.
	Warm(ctx context.Context, steps int64) error
	// Await returns once the code is compiled, or cannot be.
	Await(ctx context.Context)
}

func (t *thread) warm(code *Code) {
	if code.Heat == nil || code.Claims.Load() > 0 {
		return
	}
	steps := code.Heat.steps.Add(1)
	if steps&(steps-1) != 0 {
		return
	}
	if err := code.Heat.Compiler.Warm(t.run.ctx, steps); err != nil {
		t.stop(err)
	}
}

// An Image is a loaded plugin. Its code may be linked many times, each time to other variables, types and lines.
type Image struct {
	signal *uint32
	// steps are those of the Link that was entered last, since a stack does not tell which one a frame is of.
	steps atomic.Pointer[[]Step]
}

var (
	images    sync.Map // by name
	hasImages atomic.Bool
)

// AddImage announces a plugin, whose functions' names begin with name, and which polls signal.
func AddImage(name string, signal *uint32) *Image {
	attention.Lock()
	defer attention.Unlock()
	image := &Image{signal: signal}
	atomic.StoreUint32(signal, attention.signal.Load())
	images.Store(name, image)
	hasImages.Store(true)
	return image
}

func imageNamed(name string) *Image {
	found, _ := images.Load(name)
	image, _ := found.(*Image)
	return image
}

func signalImages(signal uint32) {
	attention.signal.Store(signal)
	for _, image := range images.Range {
		atomic.StoreUint32(image.(*Image).signal, signal)
	}
}

// A Link is one use of an Image.
type Link struct {
	Image *Image
	// Table is the array through which the code reaches all that is outside it.
	Table unsafe.Pointer
	Steps *[]Step
}

// Enter makes traces speak of this Link's lines.
func (l *Link) Enter() {
	if l.Image.steps.Load() != l.Steps {
		l.Image.steps.Store(l.Steps)
	}
}

// A Binding is all that a compiled closure captures.
type Binding struct{ Table, Variables unsafe.Pointer }

// A Native is the compiled form of a Code.
type Native struct {
	*Link
	// Bind gives the function value for a *Binding. It is nil if only the loops are compiled.
	Bind  func(binding unsafe.Pointer) unsafe.Pointer
	Loops []NativeLoop
}

// A NativeLoop takes over an interpreted frame at the start of a pass, and runs until the loop is left.
type NativeLoop struct {
	// Run is given the addresses of Variables, which are indexes into the Code's. It returns the number of the exit taken.
	Run       func(table unsafe.Pointer, variables []unsafe.Pointer) (exit int)
	Variables []int
}

// SetNative makes later calls, and the loops that are running, use the compiled form, unless the code has one.
func (c *Code) SetNative(native *Native) { c.native.CompareAndSwap(nil, native) }

// IsNative reports whether the code has its compiled form.
func (c *Code) IsNative() bool { return c.native.Load() != nil }

func (c *Closure) callNative(t *thread, native *Native, variables unsafe.Pointer, args values) (results values, p *Panic) {
	fast := c.Fast()
	if fast == nil || t.view != nil {
		fast = native.Bind(unsafe.Pointer(&Binding{native.Table, variables}))
	}
	if c.Fast() == nil && t.view == nil {
		c.SetFast(fast)
		if c.Func.Code().native.Load() != native { // The method was declared again meanwhile.
			c.SetFast(nil)
		}
	}
	native.Enter()
	defer t.catch(t.top, &p)
	return c.Func.call()(forge.FromWord(fast, c.Func.Signature), args), nil
}

// repeat is at the way back to the start of a loop. If that is compiled, it runs
// the rest of it, and sets the task's results: that it has done so, and the exit to go on from.
func (f *frame) repeat(t *thread, task *Task) {
	if !f.code.IsNative() {
		t.warm(f.code)
	}
	native := f.code.native.Load()
	if native == nil {
		return
	}
	loop := native.Loops[task.Loop-1]
	variables := make([]unsafe.Pointer, len(loop.Variables))
	for i, variable := range loop.Variables {
		variables[i] = forge.Address(f.slots[f.code.graph.slotOf[variable]])
	}
	native.Enter()
	exit := loop.Run(native.Table, variables)
	f.slots[task.Results[0]].SetBool(true)
	f.slots[task.Results[1]].SetInt(int64(exit))
}

// Guard is deferred around compiled code that the engine calls. It keeps the trace of a panic for [Escaped].
func Guard() {
	value := recover()
	if value == nil {
		return
	}
	if t := currentThread(); t != nil {
		t.escape(t.caught(value))
	}
	panic(value)
}
