package rt

import (
	"context"
	"errors"
	"io"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"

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

	current  atomic.Pointer[Run]
	dynamics dynamics
	turns    turns
}

// New returns a Runtime for the types of a session.
func New(types *typemap.Map) *Runtime {
	return &Runtime{Types: types, turns: turns{taken: make(chan struct{}, 1)}}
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

// attention tells compiled code, which cannot afford to find its own Run, that some Run is stopping.
var attention struct {
	sync.Mutex
	// stopping counts the stopped Runs that still have threads.
	stopping int
	// signal is 0 while there are none, and otherwise changes with each new one. Every Image has a copy.
	signal atomic.Uint32
	serial uint32
}

// change alters the Run, and tells compiled code if it has begun or ceased to be stopping.
func (run *Run) change(alter func()) {
	attention.Lock()
	defer attention.Unlock()
	isStopping := func() bool { return run.threads > 0 && run.stopped.Load() }
	was := isStopping()
	alter()
	switch is := isStopping(); {
	case is && !was:
		attention.stopping++
		attention.serial++
		signalImages(attention.serial)
	case was && !is:
		attention.stopping--
		if attention.stopping == 0 {
			signalImages(0)
		}
	}
}

func (run *Run) halt() { run.change(func() { run.stopped.Store(true) }) }

// A Run is one execution of a cell, with the goroutines and jobs that it starts.
// They outlive a Run that ends well, and are stopped with one that is interrupted.
type Run struct {
	runtime *Runtime
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stopped atomic.Bool
	// threads counts the goroutines that run for it, under attention's lock.
	threads int
	// view is set if its code runs on copies of its variables.
	view *View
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
		run.halt()
		run = run.cell
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	switch {
	case run.ended && run.failure == nil:
		go run.runtime.Report(f)
	case run.failure == nil:
		run.failure = f
		run.halt()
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
	isCell := r.current.CompareAndSwap(nil, run) // A late failure is worded while another cell runs.
	if isCell {
		defer r.current.Store(nil)
	}
	defer context.AfterFunc(ctx, func() { run.fail(&Failure{Err: ErrInterrupted}) })()

	done := make(chan *Failure, 1)
	blockedTrace := make(chan func() []Step, 1)
	var main atomic.Pointer[thread]
	defer func() { r.turns.release(main.Load()) }() // It may have been left in a call.
	go func() {
		t := register(run)
		main.Store(t)
		title := goroutineTitle()
		blockedTrace <- func() []Step { return t.traceWith(blockedSites(title)) }
		failure := &Failure{Err: errGoexit}
		defer func() { r.turns.release(t); t.unregister(); done <- failure }()
		if isCell && !t.takeTurn(nil) { // The user has interrupted the wait, and the next cell need not wait for the same call.
			r.turns.release(r.turns.holder.Load())
			return
		}
		if p := t.try(code); p != nil {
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
			run.noteTrace(<-blockedTrace) // It is blocked, so its frames stand still.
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
// view may be nil.
func (r *Runtime) Attach(ctx context.Context, view *View) (detach func()) {
	job := &Run{runtime: r, ctx: ctx, cell: r.currentRun(), view: view}
	for job.cell.cell != nil {
		job.cell = job.cell.cell
	}
	release := context.AfterFunc(ctx, job.halt)
	t := currentThread()
	disown := func() {}
	if view != nil {
		disown = job.adoptChildren()
	}
	if t == nil {
		t = register(job)
		return func() { disown(); release(); t.unregister() }
	}
	outer := t.run
	t.moveTo(job)
	return func() { disown(); release(); t.moveTo(outer) }
}

// adopters holds the Runs of asynchronous jobs, by the profiler labels of their goroutines.
var adopters sync.Map

// adoptChildren gives the Run the goroutines that libraries start for the calling one, as
// WaitGroup.Go does, so that they too use its View. Labels are all that a goroutine inherits.
func (run *Run) adoptChildren() (disown func()) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("job", "asynchronous")))
	labels := forge.Labels()
	adopters.Store(labels, run)
	return func() { adopters.Delete(labels) }
}

// runOfForeign gives the Run for a goroutine that a library has started.
func (r *Runtime) runOfForeign() *Run {
	if run, adopted := adopters.Load(forge.Labels()); adopted {
		return run.(*Run)
	}
	return r.currentRun()
}

// Escaped gives the trace of the last panic that left the user's code on the calling goroutine.
func Escaped() []Step {
	if t := currentThread(); t != nil && t.escaped != nil {
		trace := t.escaped.Trace
		t.escaped = nil
		return trace
	}
	return callerSteps()
}

// callerSteps gives the user's lines among the calling goroutine's compiled frames.
func callerSteps() []Step { return new(thread).trace() }
