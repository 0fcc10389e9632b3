package rt

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// A Runtime runs the code of one session.
type Runtime struct {
	Types *typemap.Map
	// Stdin, if set, stands in for os.Stdin.
	Stdin io.Reader
	// Report is given the failures of goroutines whose cell has ended.
	Report func(*Failure)

	current atomic.Pointer[Run]
}

// The causes of a Failure, besides a panic and an Exit.
var (
	ErrInterrupted = errors.New("interrupted")
	ErrOverflow    = errors.New("stack overflow: the recursion is endless or too deep")
	errGoexit      = errors.New("the cell's goroutine was ended by runtime.Goexit")
)

// A Failure is why a Run ended early: a Panic, or else Err.
type Failure struct {
	Panic *Panic
	Err   error
	Trace []Step
}

func (f *Failure) Error() string {
	if f.Err != nil {
		return f.Err.Error()
	}
	return "panic"
}

func (f *Failure) Unwrap() error { return f.Err }

// A Run is one execution of a cell, with the goroutines and jobs that it starts.
// They outlive a Run that ends well, and are stopped with one that is interrupted.
type Run struct {
	runtime *Runtime
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// stopped is polled by loops, which cannot afford more than a plain load.
	stopped bool
	// cell is set in the Run of a job's goroutine, which stops when the job does.
	cell *Run

	mu      sync.Mutex
	failure *Failure
	ended   bool
}

func (r *Runtime) newRun() *Run {
	run := &Run{runtime: r}
	run.ctx, run.cancel = context.WithCancelCause(context.Background())
	return run
}

func (r *Runtime) currentRun() *Run {
	if t := currentThread(); t != nil {
		return t.run
	}
	if run := r.current.Load(); run != nil {
		return run
	}
	idle := r.newRun()
	idle.ended = true
	return idle
}

// fail stops the Run for the first cause given to it. The trace of an interrupt
// comes later, from the code that notices it.
func (run *Run) fail(f *Failure) {
	if run.cell != nil {
		run.stopped = true
		run = run.cell
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	switch {
	case run.ended && run.failure == nil:
		go run.runtime.Report(f)
	case run.failure == nil:
		run.failure, run.stopped = f, true
		run.cancel(f)
	}
}

func (run *Run) noteTrace(trace func() []Step) {
	if run.cell != nil {
		run = run.cell
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	if f := run.failure; f != nil && len(f.Trace) == 0 && !run.ended {
		f.Trace = trace()
	}
}

// patience is how long a stopped cell may stay in a call that cannot be woken, before it is abandoned there.
const patience = time.Second

// Run calls code on a goroutine of its own, until it returns or ctx ends.
func (r *Runtime) Run(ctx context.Context, code func()) *Failure {
	run := r.newRun()
	if r.current.CompareAndSwap(nil, run) { // A late failure is worded while another cell runs.
		defer r.current.Store(nil)
	}
	defer context.AfterFunc(ctx, func() { run.fail(&Failure{Err: ErrInterrupted}) })()

	done := make(chan *Failure, 1)
	var main atomic.Pointer[thread]
	go func() {
		t := register(run)
		main.Store(t)
		failure := &Failure{Err: errGoexit}
		defer func() { t.unregister(); done <- failure }()
		if p := t.try(func(values) values { code(); return nil }, nil); p != nil {
			failure = &Failure{Panic: p, Trace: p.Trace}
		} else {
			failure = nil
		}
	}()

	var failure *Failure
	select {
	case failure = <-done:
	case <-run.ctx.Done():
		select {
		case failure = <-done:
		case <-time.After(patience):
			run.noteTrace(main.Load().trace) // It is blocked, so its frames stand still.
		}
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	run.ended = true
	if run.failure != nil {
		return run.failure
	}
	return failure
}

// Context ends when the code that the calling goroutine runs for is stopped.
func (r *Runtime) Context() context.Context { return r.currentRun().ctx }

// Attach makes the calling goroutine one that recovers its own panics, and whose user code stops when ctx ends.
func (r *Runtime) Attach(ctx context.Context) (detach func()) {
	job := &Run{runtime: r, ctx: ctx, cell: r.currentRun()}
	for job.cell.cell != nil {
		job.cell = job.cell.cell
	}
	release := context.AfterFunc(ctx, func() { job.stopped = true })
	t := currentThread()
	if t == nil {
		t = register(job)
		return func() { release(); t.unregister() }
	}
	outer := t.run
	t.run = job
	return func() { release(); t.run = outer }
}

// Escaped gives the trace of the last panic that left the user's code on the calling goroutine.
func Escaped() []Step {
	if t := currentThread(); t != nil && t.escaped != nil {
		trace := t.escaped.Trace
		t.escaped = nil
		return trace
	}
	return nil
}

// Stop ends the calling goroutine from compiled code, whose trace the caller
// gives. A cause fails the cell; without one, the cell or job is already stopping.
func (r *Runtime) Stop(cause error, trace []Step) {
	run := r.currentRun()
	if cause != nil {
		run.fail(&Failure{Err: cause})
	}
	run.noteTrace(func() []Step { return trace })
	runtime.Goexit()
}

// A thread is the state of a goroutine that is in the user's code.
type thread struct {
	goroutine unsafe.Pointer
	run       *Run
	top       *frame
	// spent is the frame that returned last, and still holds its results.
	spent *frame
	// offered is the panic that the next function called may recover.
	offered *Panic
	// escaped is the last panic to pass into compiled code.
	escaped *Panic
	// grace counts the polls left for deferred calls, once the thread has begun to exit.
	grace       int
	exiting     bool
	skipsDefers bool
	// postponed is a reader's error that the engine call it is chained to will report.
	postponed *Panic
}

// threads finds a goroutine's thread. Every call asks, so a small cache stands before the map.
var threads struct {
	cache [256]atomic.Pointer[thread]
	all   sync.Map
}

func cacheSlot(goroutine unsafe.Pointer) *atomic.Pointer[thread] {
	return &threads.cache[uint64(uintptr(goroutine))*0x9e3779b97f4a7c15>>56]
}

func currentThread() *thread {
	goroutine := forge.Goroutine()
	slot := cacheSlot(goroutine)
	if t := slot.Load(); t != nil && t.goroutine == goroutine {
		return t
	}
	found, ok := threads.all.Load(goroutine)
	if !ok {
		return nil
	}
	slot.Store(found.(*thread))
	return found.(*thread)
}

func register(run *Run) *thread {
	t := &thread{goroutine: forge.Goroutine(), run: run}
	threads.all.Store(t.goroutine, t)
	return t
}

func (t *thread) unregister() {
	threads.all.Delete(t.goroutine)
	cacheSlot(t.goroutine).CompareAndSwap(t, nil)
}

// stop fails the Run and ends the goroutine. Unlike a panic, that cannot be recovered.
func (t *thread) stop(cause error) {
	t.run.fail(&Failure{Err: cause, Trace: t.trace()})
	t.exit()
}

func (t *thread) exit() {
	if !t.exiting {
		t.run.noteTrace(t.trace)
		t.exiting, t.grace = true, 10_000
	}
	runtime.Goexit()
}

// poll ends a thread whose Run has stopped. Its deferred calls get a while to unlock and close things.
func (t *thread) poll() {
	if t.grace--; t.grace < 0 {
		t.exit()
	}
}

// Go is the Op that starts op on a new goroutine.
func Go(op Op) Op {
	return func(args values) values {
		run, args := currentThread().run, kept(args)
		go func() {
			t := register(run)
			defer t.unregister()
			if p := t.try(op, args); p != nil {
				run.fail(&Failure{Panic: p, Trace: p.Trace})
			}
		}()
		return nil
	}
}
