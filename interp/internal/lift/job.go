package lift

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/effects"
	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/plugins"
)

const (
	// longJob is how long functions are interpreted before the compiler is started.
	longJob = 25 * time.Millisecond
	// rest is how long a goroutine leaves its core to the compiler.
	rest = 5 * time.Millisecond
	// slowJob is how long they are interpreted, with no compiler coming, before the user is told why.
	slowJob = 2 * time.Second
)

// A function is one of a job's.
type function struct {
	value reflect.Value
	title string
	effects.Verdict
	// obstacle is why it cannot be compiled, if so. Otherwise root is its index in the plugin.
	obstacle string
	root     int
}

// A preparation is a job's functions, analysed.
type preparation struct {
	functions []function
	plugin    *generated // nil if none can be compiled
}

func indexOf(funcs []reflect.Value, fn reflect.Value) int {
	return slices.IndexFunc(funcs, func(other reflect.Value) bool { return forge.Word(other) == forge.Word(fn) })
}

func (l *Lifter) prepare(funcs []reflect.Value) *preparation {
	l.compiling.Lock()
	defer l.compiling.Unlock()
	p := &preparation{functions: make([]function, len(funcs))}
	sequential := ""
	for i, fn := range funcs {
		g := l.newGathering()
		g.root(fn)
		p.functions[i] = function{value: fn, title: titleOf(fn), Verdict: g.judge(fn), obstacle: g.obstacleTo(fn)}
		if p.functions[i].Shared {
			sequential = p.functions[i].title
		}
	}

	g := l.newGathering()
	var roots []reflect.Value
	for i := range p.functions {
		switch f := &p.functions[i]; {
		case f.Shared:
			f.obstacle = "it may change a captured variable, so the job runs row by row on one goroutine"
		case sequential != "": // A plugin has copies of the variables, and would not see the changes.
			f.obstacle = "the job runs row by row on one goroutine, because " + sequential + " may change a captured variable"
		case l.mode == modeOff:
			f.obstacle = "--native is off"
		case f.obstacle == "":
			f.root, roots = len(roots), append(roots, f.value)
			g.root(f.value)
		}
	}
	if len(roots) > 0 {
		p.plugin = g.generate(roots, asPlugin)
	}
	return p
}

// Lift implements host.Host.
func (l *Lifter) Lift(ctx context.Context, funcs []reflect.Value) (host.Lifted, error) {
	if j := l.liftShipped(ctx, funcs); j != nil {
		return j, nil
	}
	j := &job{lifter: l, preparation: l.prepare(funcs)}
	j.ctx, j.cancel = context.WithCancel(ctx)
	if j.plugin == nil || l.mode == modeAuto && !plugins.Cached(j.plugin.Source) {
		return j, nil
	}
	if err := j.goNative(); err != nil && l.mode == modeAlways {
		j.Close()
		if ctx.Err() != nil {
			return nil, err
		}
		return nil, fmt.Errorf("--native always: %w", err)
	}
	return j, nil
}

// A job implements host.Lifted.
type job struct {
	*preparation
	lifter *Lifter
	ctx    context.Context
	cancel context.CancelFunc

	loops    atomic.Pointer[[]host.Loop]
	building atomic.Bool
	resting  sync.Mutex
	watching sync.Once
	watcher  sync.WaitGroup
	release  func()
}

func (j *job) WritesShared(i int) bool { return j.functions[i].Shared }
func (j *job) WritesArgs(i int) bool   { return j.functions[i].Args }

func (j *job) Loop(i int) host.Loop {
	if loops := j.loops.Load(); loops != nil && j.functions[i].obstacle == "" {
		return (*loops)[j.functions[i].root]
	}
	if j.lifter.mode != modeOff {
		j.watching.Do(func() { j.watcher.Go(j.watch) })
		j.yieldToCompiler()
	}
	return nil
}

// yieldToCompiler rests one of the job's goroutines at a time while the plugin is built, so that
// the compiler has a core. They take turns, so a job that is nearly done is not held up for long.
func (j *job) yieldToCompiler() {
	if j.building.Load() && j.resting.TryLock() {
		defer j.resting.Unlock()
		j.wait(time.After(rest))
	}
}

// goNative builds the plugin if need be, and loads it.
func (j *job) goNative() error {
	if err := j.lifter.buildAndWait(j.ctx, j.plugin.Source); err != nil {
		return j.plugin.inUsersTerms(err)
	}
	native, err := j.lifter.load(j.plugin)
	if err != nil || native == nil {
		return err
	}
	unwatch := native.watch(j.ctx)
	j.release = func() { unwatch(); native.release() }
	j.loops.Store(&native.loops)
	return nil
}

// watch runs from when the first function is interpreted.
func (j *job) watch() {
	slow := time.After(slowJob)
	var reason string
	if j.plugin != nil && j.loops.Load() == nil && j.wait(time.After(longJob)) {
		j.building.Store(true)
		err := j.goNative()
		if j.building.Store(false); err != nil {
			reason = "this job's functions are interpreted, which is slow, because " + firstLine(err)
		}
	}
	// The function that holds a job to one goroutine matters more than those it holds back.
	for _, f := range slices.Backward(j.functions) {
		if f.Shared || f.obstacle != "" && reason == "" {
			reason = f.title + " is interpreted, which is slow: " + f.obstacle
		}
	}
	if reason != "" && j.wait(slow) {
		j.lifter.noticeOnce(reason)
	}
}

// wait reports whether the job is still running when the timer fires.
func (j *job) wait(timer <-chan time.Time) bool {
	select {
	case <-timer:
		return j.ctx.Err() == nil
	case <-j.ctx.Done():
		return false
	}
}

func (j *job) Close() {
	j.cancel()
	j.watching.Do(func() {})
	j.watcher.Wait()
	if j.release != nil {
		j.release()
		j.release = nil
	}
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
