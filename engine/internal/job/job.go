// Package job holds one run of a plan: what to run, how, and how it is going.
// An [Executor] runs it, and keeps its figures up to date meanwhile.
package job

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/task"
)

// An Executor runs jobs.
type Executor interface {
	// Execute runs j to its end, restarts included, and sets its result. It has a goroutine
	// to itself, which is attached to the host and which the user's code may end.
	Execute(ctx context.Context, j *Job) error
}

// A Job is a plan on its way to a result.
type Job struct {
	ID, Name string
	// Sinks binds the job's calls to its sources as they are now. Each node is a plan.Write.
	Sinks func() ([]*plan.Node, error)
	Settings
	Subtask *Subtask // nil unless this process is a worker of a cluster

	Host         host.Host
	Callback     any // the function of Scan, or nil
	Notice       func(text string)
	BeforeOutput func() // to be called before a sink.Direct is opened

	// The result, once Execute has succeeded.
	Accumulators map[string]any
	Supersteps   int

	mu      sync.Mutex
	attempt *Attempt
}

// Settings are what an environment decides for its jobs.
type Settings struct {
	Parallelism int
	OneWorker   bool // use one goroutine, whatever any operator asks for
	RulesOff    bool // run the plan as it was written
	BatchRows   int
	Restart     Restart
	Budget      *spill.Budget
	Codecs      *codec.Registry
	Parameters  map[string]string
	CachedFiles []CachedFile
	Registered  []any // the arguments of each call of RegisterType, from which Codecs can be made again
}

// A CachedFile is a file that functions can find by name.
type CachedFile struct {
	Name, Path string
	Executable bool
}

// An Attempt holds the live figures of one run of a job.
type Attempt struct {
	Operators []*Operator
	RowsRead  atomic.Int64

	byNode map[*plan.Node]*Operator
	mu     sync.Mutex
	inputs []func() (done, total int64)
	status Status
}

// A Status says how an attempt stands to the job's failures.
type Status struct {
	Restarts   int
	Restarting bool   // whether it has failed, and another is to come
	Failure    string // the latest, which is that of the attempt before until this one fails
}

// Status returns the attempt's status.
func (a *Attempt) Status() Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.status
}

// SetStatus changes it.
func (a *Attempt) SetStatus(s Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.status = s
}

// Begin starts the figures of an attempt to run these nodes, inputs first.
func (j *Job) Begin(number int, failure string, nodes []*plan.Node) *Attempt {
	a := &Attempt{status: Status{Restarts: number, Failure: failure}, byNode: map[*plan.Node]*Operator{}}
	for _, n := range nodes {
		op := &Operator{ID: len(a.Operators) + 1}
		a.byNode[n] = op
		if plan.Visible(n) != n {
			continue
		}
		op.Name, op.Detail = n.Label()
		if n.Name != "" {
			op.Name, op.Detail = n.Name, op.Name+" "+op.Detail
		}
		for _, in := range n.Inputs {
			op.Inputs = append(op.Inputs, a.byNode[plan.Visible(in)].ID)
		}
		a.Operators = append(a.Operators, op)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.attempt = a
	return a
}

// Current returns the latest attempt, which is empty before the first.
func (j *Job) Current() *Attempt {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.attempt == nil {
		return &Attempt{}
	}
	return j.attempt
}

// Task returns what the runtime contexts of an attempt share.
func (j *Job) Task(attempt int, cachedFiles map[string]string) *task.Job {
	if j.Subtask != nil {
		attempt = j.Subtask.Attempt
	}
	return &task.Job{Name: j.Name, Attempt: attempt, Parameters: j.Parameters, CachedFiles: cachedFiles}
}

// Of returns the figures of n.
func (a *Attempt) Of(n *plan.Node) *Operator { return a.byNode[n] }

// Watch adds an input to the attempt's progress. Its figures stay as they are when stop is called.
func (a *Attempt) Watch(progress func() (done, total int64)) (stop func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := len(a.inputs)
	a.inputs = append(a.inputs, progress)
	return func() {
		done, total := progress()
		a.mu.Lock()
		defer a.mu.Unlock()
		a.inputs[i] = func() (int64, int64) { return done, max(done, total) }
	}
}

// Progress adds up the inputs opened so far. The total is 0 if any of theirs is unknown.
func (a *Attempt) Progress() (done, total int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	known := true
	for _, progress := range a.inputs {
		d, t := progress()
		done, total, known = done+d, total+t, known && (t > 0 || d == 0)
	}
	if !known {
		total = 0
	}
	return done, total
}
