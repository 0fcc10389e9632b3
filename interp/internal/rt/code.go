package rt

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/source"
)

// Code is the lowered body of a function.
type Code struct {
	// Name is what traces call the function. It is empty for a cell's statements.
	Name string
	// Source holds the statements. They call Variables[i] vi, and ask for Tasks[i] by setting v0, an int, to i+1.
	Source string
	// Types holds a nil pointer for each type that Source and Variables name in package rt.
	Types     map[string]reflect.Value
	Variables []Variable
	Tasks     []Task
	// Inputs, which are the captured variables and then the parameters, and Outputs are indexes into Variables.
	Inputs, Outputs []int
	// Places are the lines that Tasks refer to. The first is the function's own.
	Places []source.Place
	// Wrapper is set if the function only passes a call on, and is not the user's.
	Wrapper bool
	// Captures has the types of the first Inputs: any number of pointers, or one receiver.
	Captures []reflect.Type
	// Origin is for whoever lowered it.
	Origin any

	// Heat counts the calls and the passes of loops, and may be nil. RunsOnce is set for a cell's own statements.
	Heat     *Heat
	RunsOnce bool
	// Claims counts the jobs that are having it compiled. Meanwhile it gathers no heat.
	Claims atomic.Int32
	// Replaced is set once its Func has other code. Compiled callers read it.
	Replaced atomic.Bool
	native   atomic.Pointer[Native]

	once      sync.Once
	err       error
	graph     graph
	constants values  // by slot
	mostArgs  int     // of any Task
	frameSize uintptr // roughly, in bytes
	frames    sync.Pool
}

// A Variable belongs to a body. Frames are reused, so it holds anything until it is assigned.
type Variable struct {
	TypeName string
	// Constant, if valid, is its value in every frame.
	Constant reflect.Value
}

// A Task is what a body leaves to compiled code.
type Task struct {
	// Op may be nil. Args and Results are indexes into the Code's Variables.
	Op            Op
	Args, Results []int
	// Place is an index into the Code's Places.
	Place int
	// Polls is set if the goroutine should end afterwards, when its Run has stopped.
	Polls bool
	// Loop is i+1 if the task leads back to the start of the body's loop i.
	Loop int
}

// keep copies captured values into new memory, side by side.
func (c *Code) keep(captured values) unsafe.Pointer {
	var variables unsafe.Pointer
	if len(captured) == 1 {
		variables = reflect.New(c.Captures[0]).UnsafePointer()
	} else {
		variables = unsafe.Pointer(unsafe.SliceData(make([]unsafe.Pointer, len(captured))))
	}
	for i, v := range captured {
		forge.Store(c.capture(variables, i), v)
	}
	return variables
}

func (c *Code) capture(variables unsafe.Pointer, i int) reflect.Value {
	return forge.At(unsafe.Add(variables, uintptr(i)*unsafe.Sizeof(variables)), c.Captures[i])
}

func (c *Code) captured(variables unsafe.Pointer) values {
	list := make(values, len(c.Captures))
	for i := range list {
		list[i] = c.capture(variables, i)
	}
	return list
}

// load compiles the body. From then on, indexes count slots rather than Variables.
func (c *Code) load() {
	c.graph, c.err = c.compile()
	if c.err != nil {
		return
	}
	toSlots := func(list []int) {
		for i, variable := range list {
			list[i] = c.graph.slotOf[variable]
		}
	}
	toSlots(c.Inputs)
	toSlots(c.Outputs)
	c.mostArgs = max(len(c.Outputs), 3) // Most Ops give their results in the same room.
	for _, task := range c.Tasks {
		toSlots(task.Args)
		toSlots(task.Results)
		c.mostArgs = max(c.mostArgs, len(task.Args))
	}
	c.constants = make(values, len(c.graph.slots))
	for i, v := range c.Variables {
		c.constants[c.graph.slotOf[i]] = v.Constant
	}
	c.frameSize = unsafe.Sizeof(frame{}) + c.graph.frameType.Size()
	for _, t := range c.graph.slots {
		c.frameSize += unsafe.Sizeof(reflect.Value{}) + t.Size()
	}
	c.Source, c.Types, c.Variables = "", nil, nil
}

// Retire frees the interpreter's form of a body that will never run again.
func (c *Code) Retire() { c.graph, c.Tasks, c.constants = graph{}, nil, nil }

// A frame is one call of a body.
type frame struct {
	code   *Code
	slots  values
	yaegi  unsafe.Pointer
	asked  *int // the variable v0
	args   values
	caller *frame
	// depth is the size of this frame and its callers.
	depth uintptr
	at    int // an index into code.Places
	// deferred holds the calls to make on the way out, and results the addresses of
	// the variables to return after a recovery.
	deferred deferredCalls
	results  values
	// handles is the panic that a recover in this frame would stop.
	handles *Panic
}

func (c *Code) frame() *frame {
	if f, ok := c.frames.Get().(*frame); ok {
		return f
	}
	f := &frame{code: c, slots: slices.Clone(c.constants), args: make(values, c.mostArgs)}
	for i, t := range c.graph.slots {
		if !f.slots[i].IsValid() {
			f.slots[i] = reflect.New(t).Elem()
		}
	}
	f.yaegi, f.asked = c.graph.yaegiFrame(f.slots), (*int)(f.slots[c.graph.slotOf[0]].Addr().UnsafePointer())
	return f
}

func (f *frame) release() {
	f.caller, f.at, f.results, f.handles = nil, 0, nil, nil
	f.code.frames.Put(f)
}

func (f *frame) get(slots []int) values {
	list := f.args[:len(slots)]
	for i, slot := range slots {
		list[i] = f.slots[slot]
	}
	return list
}

func (f *frame) set(slots []int, list values) {
	for i, slot := range slots {
		forge.Store(f.slots[slot], list[i])
	}
}

// run runs the body until it returns or panics.
func (f *frame) run(t *thread) (p *Panic) {
	defer t.catch(f, &p)
	for next := f.code.graph.start; next != nil; {
		next = next(f.yaegi)
		if *f.asked == 0 {
			continue
		}
		task := &f.code.Tasks[*f.asked-1]
		*f.asked, f.at = 0, task.Place
		if task.Op != nil {
			f.set(task.Results, task.Op(f.get(task.Args)))
		}
		if task.Polls && t.run.stopped.Load() {
			t.poll()
		}
		if task.Loop > 0 {
			f.repeat(t, task)
		}
	}
	return nil
}
