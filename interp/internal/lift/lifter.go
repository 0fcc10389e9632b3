// Package lift prepares the functions that reach the engine. Its [Lifter] is the session's host.Host.
//
//  1. gather.go finds all that a function can reach: declarations, variables, and
//     the closures and types in the values that it captures.
//  2. job.go asks package effects what that code writes, and has package native compile it once the job proves long.
//  3. sharing.go looks for variables that a job's functions, sources and callback have in common.
//  4. snapshot.go copies what an asynchronous job captures.
//  5. read.go has package symbolic read the simple functions, which then need none of the rest.
//
// For a cluster, generate.go and closure.go write the gathered code as a program, and
// pack.go, encode.go and decode.go ship it with its values to another process.
package lift

import (
	"context"
	"reflect"
	"sync"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/effects"
	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/modules"
	"github.com/sluice/sluice/interp/internal/native"
	"github.com/sluice/sluice/interp/internal/plugins"
	"github.com/sluice/sluice/interp/internal/rt"
)

// A Lifter serves the jobs of one session.
type Lifter struct {
	*rt.Runtime
	Compiler *native.Compiler
	Library  *library.Library
	Modules  *modules.Set
	// Compiling guards the library, Hooks, and what cells were lowered from.
	Compiling sync.Locker
	Hooks     effects.Hooks
	Notice    func(string)

	// view is set in the Lifter of an asynchronous job.
	view *rt.View
	// shipped holds a *shippedFunc for the word of each function from Unpack.
	shipped sync.Map
}

var _ host.Session = (*Lifter)(nil)

// Attach implements host.Host.
func (l *Lifter) Attach(ctx context.Context) (detach func()) { return l.Runtime.Attach(ctx, l.view) }

// Trace implements host.Host.
func (l *Lifter) Trace() []string {
	var lines []string
	for _, step := range rt.Escaped() {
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
	text := p.functions[at].title + ": " + l.tierOf(p)
	if p.functions[at].Shared {
		text += "; " + writesCaptured
	}
	return text
}

func (l *Lifter) tierOf(p *preparation) string {
	if p.obstacle != nil {
		return "interpreted: " + native.FirstLine(p.obstacle)
	}
	if plugins.Cached(p.unit.Source) {
		return "native, cached"
	}
	if err := l.Compiler.Obstacle(p.unit); err != nil {
		return "interpreted: " + native.FirstLine(err)
	}
	if l.Compiler.Mode == native.Auto {
		return "interpreted at first, native once the job proves long"
	}
	return "native"
}
