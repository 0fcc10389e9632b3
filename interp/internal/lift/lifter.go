// Package lift takes the functions that reach the engine out of the interpreter.
// Its [Lifter] is the session's host.Host.
//
//  1. gather.go finds all that a function can reach: declarations, variables, and
//     the closures and types in the values that it captures.
//  2. generate.go and loop.go write that as a plugin, with a batch loop around each function.
//  3. job.go has it built once the job proves long, and native.go loads it.
//  4. convert.go gives the plugin the captured values.
//
// A plugin declares the session's types anew, so they are different types with the
// same layout. Plain data is shared as it is. Whatever depends on a type's identity
// (an interface's content, the hash of a struct key) is converted if it is captured,
// and keeps the function interpreted if it is in the records (portable.go). So does
// code that could tell a copy from its original by its address (identity.go).
//
// pack.go, encode.go and decode.go ship the same source and values to another process.
package lift

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/modules"
	"github.com/sluice/sluice/interp/internal/plugins"
	"github.com/sluice/sluice/interp/internal/rt"
)

// The values of the --native flag.
const (
	modeAuto   = "auto"
	modeAlways = "always"
	modeOff    = "off"
)

// A Lifter serves the jobs of one session.
type Lifter struct {
	*rt.Runtime
	mode         string
	library      *library.Library
	modules      *modules.Set
	replacements map[string]any
	// compiling guards the library and what cells were lowered from.
	compiling sync.Locker
	notice    func(string)

	// builds outlive the job that asked for them, to serve the next; they end with the session.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	builds  map[string]*build
	noticed map[string]bool
	shipped map[uintptr]*shippedFunc
}

// New returns a Lifter. mode is auto (or empty), always or off.
func New(mode string, lib *library.Library, outside *modules.Set, runtime *rt.Runtime, compiling sync.Locker, notice func(string)) (*Lifter, error) {
	switch mode {
	case "":
		mode = modeAuto
	case modeAuto, modeAlways, modeOff:
	default:
		return nil, fmt.Errorf("the native mode is %q; want auto, always or off", mode)
	}
	l := &Lifter{
		Runtime: runtime, mode: mode, library: lib, modules: outside, replacements: runtime.Replacements(), compiling: compiling, notice: notice,
		builds: map[string]*build{}, noticed: map[string]bool{}, shipped: map[uintptr]*shippedFunc{},
	}
	l.life, l.end = context.WithCancel(context.Background())
	return l, nil
}

// Close stops any compiler that is still running.
func (l *Lifter) Close() {
	l.end()
	l.running.Wait()
}

// Trace implements host.Host.
func (l *Lifter) Trace() []string {
	var lines []string
	for _, step := range append(rt.Escaped(), nativeTrace()...) {
		lines = append(lines, step.String())
	}
	return lines
}

// Explain implements host.Host.
func (l *Lifter) Explain(fn reflect.Value, all []reflect.Value) string {
	funcs := all
	at := indexOf(funcs, fn)
	if at < 0 {
		funcs, at = append(funcs[:len(funcs):len(funcs)], fn), len(funcs)
	}
	p := l.prepare(funcs)
	f := p.functions[at]
	tier := "native"
	switch {
	case f.obstacle != "":
		tier = "interpreted: " + f.obstacle
	case plugins.Cached(p.plugin.Source):
		tier += ", cached"
	case plugins.Unavailable() != nil:
		tier = "interpreted: " + plugins.Unavailable().Error()
	case l.failureOf(p.plugin.Source) != nil:
		tier = "interpreted: " + firstLine(l.failureOf(p.plugin.Source))
	case l.mode == modeAuto:
		tier = "interpreted at first, native once the job proves long"
	}
	return f.title + ": " + tier
}

// A build is one run of the compiler.
type build struct {
	done chan struct{}
	err  error
}

// startBuild has a plugin compiled, unless that is under way or has failed.
func (l *Lifter) startBuild(source plugins.Source) *build {
	l.mu.Lock()
	defer l.mu.Unlock()
	if b := l.builds[source.Name]; b != nil {
		return b
	}
	b := &build{done: make(chan struct{})}
	l.builds[source.Name] = b
	l.running.Go(func() {
		defer close(b.done)
		err := plugins.Build(l.life, source)
		l.mu.Lock()
		defer l.mu.Unlock()
		if b.err = err; err == nil {
			delete(l.builds, source.Name)
		}
	})
	return b
}

// buildAndWait has a plugin in the cache when it returns nil.
func (l *Lifter) buildAndWait(ctx context.Context, source plugins.Source) error {
	if plugins.Cached(source) {
		return nil
	}
	b := l.startBuild(source)
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *Lifter) failureOf(source plugins.Source) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if b := l.builds[source.Name]; b != nil {
		return b.err
	}
	return nil
}

// noticeOnce says a thing once in a session.
func (l *Lifter) noticeOnce(text string) {
	l.mu.Lock()
	said := l.noticed[text]
	l.noticed[text] = true
	l.mu.Unlock()
	if !said {
		l.notice(text)
	}
}
