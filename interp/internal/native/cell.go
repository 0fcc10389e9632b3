package native

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/plugins"
	"github.com/sluice/sluice/interp/internal/rt"
)

// These count steps of the interpreter, each of which takes some 200 ns.
const (
	// warmSteps is when the cache is searched. That costs about as much as the steps did.
	warmSteps = 1 << 11
	// hotSteps is when a build starts.
	hotSteps = 1 << 17
	// slowSteps is when the user is told why no build has come.
	slowSteps = 1 << 23
)

// longCell is how long a cell with loops runs before the cache is searched, so that loading is over before they begin.
const longCell = 10 * time.Millisecond

// A Cell compiles all the code of one cell, once any of it is hot. So a cell with several
// hot spots takes one build, and its plugin does not depend on which of them came first.
type Cell struct {
	*Compiler
	program *lower.Program

	searched, built func() *task
}

// Commit makes a program the session's, with a Cell to watch its heat.
func (c *Compiler) Commit(program *lower.Program) *Cell {
	cell := &Cell{Compiler: c, program: program}
	once := func(mayBuild bool) func() *task {
		return sync.OnceValue(func() *task {
			c.mu.Lock()
			defer c.mu.Unlock()
			return c.start(func() error { return cell.compile(mayBuild) })
		})
	}
	cell.searched, cell.built = once(false), once(true)
	if c.Mode == Off {
		program.Commit(nil)
	} else {
		program.Commit(cell)
	}
	return cell
}

// Run runs the cell's statements, on a goroutine of the runtime's.
func (c *Cell) Run() {
	hasLoops := func(code *rt.Code) bool { return lower.OriginOf(code).HasLoops() }
	if c.Mode == Auto && slices.ContainsFunc(c.program.Codes, hasLoops) {
		defer time.AfterFunc(longCell, func() { c.searched() }).Stop()
	}
	c.program.Run()
}

// Warm implements rt.Compiler.
func (c *Cell) Warm(ctx context.Context, steps int64) error {
	switch {
	case c.Mode == Always:
		if err := c.built().wait(ctx); err != nil && ctx.Err() == nil {
			return fmt.Errorf("--native always: %w", err)
		}
	case steps == warmSteps:
		_ = c.searched().wait(ctx) // Loading is soon done, and a build would say what is wrong.
	case steps == hotSteps:
		c.built()
	case steps >= slowSteps && c.built().failure() != nil:
		c.NoticeOnce("this code is interpreted, which is slow, because " + FirstLine(c.built().failure()))
	}
	return nil
}

// Await implements rt.Compiler.
func (c *Cell) Await(ctx context.Context) {
	_ = c.built().wait(ctx) // The interpreter goes on as far as it can.
}

func (c *Cell) compile(mayBuild bool) error {
	c.compiling.Lock()
	unit, err := c.Generate(c.program.Codes, nil)
	c.compiling.Unlock()
	if err != nil || !mayBuild && !plugins.Cached(unit.Source) {
		return err
	}
	if err := c.Build(c.life, unit); err != nil {
		return err
	}
	unit.program = c.program
	_, err = unit.Link(nil)
	return err
}

var _ rt.Compiler = (*Cell)(nil)
