// Package task implements the runtime context that user functions see, and the
// accumulators that they fill through it.
package task

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/engine/internal/names"
)

// Job is what all the contexts of one attempt share.
type Job struct {
	Name        string
	Attempt     int
	Parameters  map[string]string
	CachedFiles map[string]string // name to local path
}

// A Context implements engine.RuntimeContext for one function on one worker.
type Context struct {
	Job          *Job
	Index, Of    int // the subtask, and how many there are
	Step         int
	Accumulators *Accumulators // the worker's own
}

// Subtask numbers this instance of the function from 0.
func (c *Context) Subtask() int { return c.Index }

// Parallelism is the number of subtasks.
func (c *Context) Parallelism() int { return c.Of }

// Attempt counts the failed runs before this one.
func (c *Context) Attempt() int { return c.Job.Attempt }

// Superstep counts a loop's steps from 1.
func (c *Context) Superstep() int { return c.Step }

// JobName is the name of the job.
func (c *Context) JobName() string { return c.Job.Name }

// JobParameter returns one global job parameter.
func (c *Context) JobParameter(name string) string { return c.Job.Parameters[name] }

// JobParameters returns a copy of the global job parameters.
func (c *Context) JobParameters() map[string]string { return maps.Clone(c.Job.Parameters) }

// CachedFile returns the local path of a registered file.
func (c *Context) CachedFile(name string) (string, error) {
	if path, ok := c.Job.CachedFiles[name]; ok {
		return path, nil
	}
	if len(c.Job.CachedFiles) == 0 {
		return "", fmt.Errorf("no cached file %q: none was given to RegisterCachedFile", name)
	}
	return "", fmt.Errorf("no cached file %q; the registered ones are %s", name, names.List(slices.Sorted(maps.Keys(c.Job.CachedFiles))))
}

// AddLong adds to an int64 sum.
func (c *Context) AddLong(name string, n int64) {
	c.Accumulators.add(name, Accumulator{Kind: Long, N: n})
}

// AddDouble adds to a float64 sum.
func (c *Context) AddDouble(name string, x float64) {
	c.Accumulators.add(name, Accumulator{Kind: Double, X: x})
}

// AddMin offers a value to a minimum.
func (c *Context) AddMin(name string, x float64) {
	c.Accumulators.add(name, Accumulator{Kind: Min, X: x})
}

// AddMax offers a value to a maximum.
func (c *Context) AddMax(name string, x float64) {
	c.Accumulators.add(name, Accumulator{Kind: Max, X: x})
}

// AddAverage adds a value to a mean.
func (c *Context) AddAverage(name string, x float64) {
	c.Accumulators.add(name, Accumulator{Kind: Average, N: 1, X: x})
}

// AddHistogram counts a value.
func (c *Context) AddHistogram(name string, value int) {
	if a := c.Accumulators.add(name, Accumulator{Kind: Histogram}); a.Kind == Histogram {
		a.Counts[value]++
	}
}
