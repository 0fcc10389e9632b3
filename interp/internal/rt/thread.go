package rt

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
)

// A thread is the state of a goroutine that is in the user's code.
type thread struct {
	goroutine unsafe.Pointer
	run       *Run
	// view is the Run's, except in a call that is exempt from it.
	view *View
	top  *frame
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
	// noted is the value of Note.
	noted any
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
	t := &thread{goroutine: forge.Goroutine()}
	threads.all.Store(t.goroutine, t)
	t.moveTo(run)
	return t
}

// moveTo makes the thread one of run's, or for nil of none.
func (t *thread) moveTo(run *Run) {
	if old := t.run; old != nil {
		old.change(func() { old.threads-- })
	}
	forge.Dismiss(t.goroutine)
	t.run = run
	if run != nil {
		run.change(func() { run.threads++ })
		t.setView(run.view)
	}
}

func (t *thread) setView(view *View) {
	forge.Dismiss(t.goroutine)
	t.view = view
	t.admit()
}

// admit lets the goroutine call compiled closures directly. With a View it must not, since they use the session's variables.
func (t *thread) admit() {
	if t.view == nil {
		forge.Admit(t.goroutine)
	}
}

func (t *thread) unregister() {
	t.moveTo(nil)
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
		parent := currentThread()
		run, view, args := parent.run, parent.view, cloned(args)
		go func() {
			t := register(run)
			t.setView(view)
			defer t.unregister()
			if p := t.try(func() { op(args) }); p != nil {
				run.fail(&Failure{Panic: p, Trace: p.Trace})
			}
		}()
		return nil
	}
}
