// Package native is the second tier: it has the Go toolchain compile the code that the interpreter runs.
//
// It starts from the same SSA form as the interpreter, and prints it as flat Go for a plugin.
// The plugin has nothing of its own that a program could see: no type, no variable, and no
// method. It works on the session's memory through stand-in types of the same layout, and
// takes addresses, functions and the first words of interfaces from a table. So a value is the
// same in both tiers, either may call the other, and one may take over from the other in mid-loop.
//
//   - compiler.go runs the builds, and cell.go starts one when a cell's code grows hot.
//   - unit.go gathers one plugin's source and table; link.go loads it and hands its code to package rt.
//   - function.go writes a function, its closures, and each of its loops once more, to be entered
//     from an interpreted frame; rows.go writes the batch loop around a row function.
//   - blocks.go, values.go, instructions.go, calls.go, interfaces.go and maps.go write the statements.
//     What is rare, or has rules of the session's, is an upcall: a call of the interpreter's own Op.
//   - shadow.go spells the stand-in types, and prelude.go is the fixed start of every plugin.
package native

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/sluice/sluice/interp/internal/plugins"
	"github.com/sluice/sluice/interp/internal/rt"
)

// A Mode is a value of the --native flag.
type Mode string

// The modes.
const (
	Auto   Mode = "auto"
	Always Mode = "always"
	Off    Mode = "off"
)

// A Compiler serves one session.
type Compiler struct {
	Mode      Mode
	runtime   *rt.Runtime
	toolchain *plugins.Toolchain
	// compiling guards the library and what cells were lowered from.
	compiling sync.Locker
	notice    func(string)

	// Builds outlive the code that asked for them, to serve its next run. They end with the session.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	builds  map[string]*task
	noticed map[string]bool
}

// New returns a Compiler. An empty mode is Auto.
func New(mode Mode, runtime *rt.Runtime, toolchain *plugins.Toolchain, compiling sync.Locker, notice func(string)) (*Compiler, error) {
	switch mode {
	case "":
		mode = Auto
	case Auto, Always, Off:
	default:
		return nil, fmt.Errorf("the native mode is %q; want auto, always or off", mode)
	}
	c := &Compiler{
		Mode: mode, runtime: runtime, toolchain: toolchain, compiling: compiling, notice: notice,
		builds: map[string]*task{}, noticed: map[string]bool{},
	}
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// Context ends with the session.
func (c *Compiler) Context() context.Context { return c.life }

// Close stops any build that is still running.
func (c *Compiler) Close() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.running.Wait()
}

// A task is work in the background.
type task struct {
	done chan struct{}
	err  error
}

// start runs work in the background, unless the session has ended. The caller holds mu.
func (c *Compiler) start(work func() error) *task {
	t := &task{done: make(chan struct{}), err: c.life.Err()}
	if t.err != nil {
		close(t.done)
		return t
	}
	c.running.Go(func() {
		defer close(t.done)
		t.err = work()
	})
	return t
}

func (t *task) wait(ctx context.Context) error {
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// failure gives the error of a task that has ended.
func (t *task) failure() error {
	select {
	case <-t.done:
		return t.err
	default:
		return nil
	}
}

// Build has the Unit's plugin in the cache when it returns nil. A build that has failed is not tried again.
func (c *Compiler) Build(ctx context.Context, u *Unit) error {
	if plugins.Cached(u.Source) {
		return nil
	}
	c.mu.Lock()
	if c.builds[u.Name] == nil {
		c.builds[u.Name] = c.start(func() error { return c.build(u.Source) })
	}
	build := c.builds[u.Name]
	c.mu.Unlock()
	return build.wait(ctx)
}

func (c *Compiler) build(source plugins.Source) error {
	if err := c.toolchain.Build(c.life, source); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.builds, source.Name)
	return nil
}

// Obstacle gives why a Unit that is not in the cache cannot be built, or nil.
func (c *Compiler) Obstacle(u *Unit) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if build := c.builds[u.Name]; build != nil {
		return build.failure()
	}
	return plugins.Unavailable()
}

// NoticeOnce says a thing once in a session.
func (c *Compiler) NoticeOnce(text string) {
	c.mu.Lock()
	said := c.noticed[text]
	c.noticed[text] = true
	c.mu.Unlock()
	if !said {
		c.notice(text)
	}
}

// FirstLine shortens an error for a notice.
func FirstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
