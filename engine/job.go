package engine

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/plan"
)

// ErrCanceled is the error of a job that [JobClient.Cancel] has stopped.
var ErrCanceled = errors.New("the job was canceled")

// A JobExecutionResult describes a job that has succeeded.
type JobExecutionResult struct {
	id           string
	runtime      time.Duration
	accumulators map[string]any
	supersteps   int
}

// JobID identifies the job, as in [Jobs].
func (r *JobExecutionResult) JobID() string { return r.id }

// NetRuntime is how long the job ran, restarts included.
func (r *JobExecutionResult) NetRuntime() time.Duration { return r.runtime }

// Accumulator returns an int64, a float64 or a map[int]int64, or nil if no function added to that name.
func (r *JobExecutionResult) Accumulator(name string) any { return r.accumulators[name] }

// Accumulators returns them all.
func (r *JobExecutionResult) Accumulators() map[string]any { return maps.Clone(r.accumulators) }

// Supersteps counts the steps that the job's loops took.
func (r *JobExecutionResult) Supersteps() int { return r.supersteps }

// String describes the result in one line.
func (r *JobExecutionResult) String() string {
	text := fmt.Sprintf("job %s finished in %v", r.id, r.runtime.Round(time.Millisecond/10))
	for _, name := range slices.Sorted(maps.Keys(r.accumulators)) {
		text += fmt.Sprintf(", %s = %v", name, r.accumulators[name])
	}
	return text
}

// A JobClient watches and controls a job.
type JobClient struct {
	id, name string
	started  time.Time
	host     host.Host
	ctx      context.Context
	cancel   context.CancelCauseFunc
	calls    chan func() // what the job wants run on the goroutine that waits for it
	done     chan struct{}
	progress progressLine

	mu     sync.Mutex
	job    *job.Job  // until it ends, so that a finished job holds no plan
	final  JobStatus // from then on
	result *JobExecutionResult
	err    error
}

// A submission is a job about to start.
type submission struct {
	name     string
	sinks    []*DataSet
	executor job.Executor
	callback callback // of Scan
	detached bool     // whether it outlasts the code that starts it
	unlisted bool     // whether it is a part of another job
	aside    bool     // whether it is a mere look, of which listeners and LastJobExecutionResult do not hear
}

func (e *Environment) submit(s submission) *JobClient {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // it never fails
	c := &JobClient{id: hex.EncodeToString(id), name: s.name, started: time.Now(), calls: s.callback.calls, done: make(chan struct{})}
	h, console := e.currentHost(), e.currentConsole()
	c.host = h
	origin := h.Context()
	parent := origin
	if s.detached {
		parent = context.WithoutCancel(origin)
		if session, ok := h.(host.Session); ok {
			roots, _ := rootsOf(s.sinks) // the job will report their error
			code := exec.CodeOf(roots, nil)
			code.Formats = formatsOf(roots)
			h = session.Snapshot(code)
		}
	}
	c.ctx, c.cancel = e.within(parent)
	j := &job.Job{ID: c.id, Name: s.name, Sinks: func() ([]*plan.Node, error) { return rootsOf(s.sinks) }, Settings: e.jobSettings(), Host: h, Callback: s.callback.function, Notice: e.notices.once(console.Notice)}
	j.BeforeOutput = func() { c.progress.finish() }
	c.job, c.progress.console = j, console
	if !s.unlisted {
		listJob(c)
	}
	go func() {
		err := exec.ErrGoexit
		defer func() {
			// The host ends a goroutine only after a context, whose cause says why.
			if err != nil && c.ctx.Err() != nil {
				err = context.Cause(c.ctx)
			} else if errors.Is(err, exec.ErrGoexit) && origin.Err() != nil {
				err = context.Cause(origin)
			}
			c.end(err, func(r *JobExecutionResult) {
				if !s.aside {
					e.mu.Lock()
					defer e.mu.Unlock()
					e.last = r
				}
			})
		}()
		if c.ctx.Err() != nil {
			return
		}
		defer h.Attach(c.ctx)()
		err = bind.Guard(h, func() error { return s.executor.Execute(c.ctx, j) })
	}()
	return c
}

// end sets the job's outcome, unless it has one.
func (c *JobClient) end(err error, succeeded func(*JobExecutionResult)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.job == nil {
		return
	}
	c.final, c.err = c.liveStatus(), err
	switch {
	case err == nil:
		c.final.State = JobFinished
		c.result = &JobExecutionResult{id: c.id, runtime: c.final.Elapsed, accumulators: c.job.Accumulators, supersteps: c.job.Supersteps}
		succeeded(c.result)
	case c.ctx.Err() != nil:
		c.final.State, c.final.Failure = JobCanceled, err.Error()
	default:
		c.final.State, c.final.Failure = JobFailed, err.Error()
	}
	c.job = nil
	close(c.done)
	c.cancel(nil)
}

// JobID identifies the job, as in [Jobs].
func (c *JobClient) JobID() string { return c.id }

// Status is [JobRunning], [JobRestarting], [JobFinished], [JobFailed] or [JobCanceled].
func (c *JobClient) Status() string {
	c.yield()() // the caller may be polling
	return c.status().State
}

// yield lets the formats of an asynchronous job use the session's variables, while the caller waits for it.
func (c *JobClient) yield() (resume func()) {
	c.mu.Lock()
	j := c.job
	c.mu.Unlock()
	if j != nil {
		if session, ok := j.Host.(host.Session); ok {
			return session.Yield()
		}
	}
	return func() {}
}

// String describes the job in one line.
func (c *JobClient) String() string { return fmt.Sprintf("job %s %q: %s", c.id, c.name, c.Status()) }

// Cancel stops the job, if it is running, and waits for that. It leaves no file behind.
func (c *JobClient) Cancel() {
	defer c.yield()()
	c.cancel(ErrCanceled)
	c.awaitStop()
}

// awaitStop waits for a job whose context has ended. A function that cannot be stopped is left behind.
func (c *JobClient) awaitStop() {
	select {
	case <-c.done:
	case <-time.After(exec.Grace + exec.Grace/2):
		c.end(context.Cause(c.ctx), nil)
	}
}

// Wait returns the job's outcome when it has one. An interrupt ends the wait, and leaves a job of ExecuteAsync running.
func (c *JobClient) Wait() (*JobExecutionResult, error) {
	const quietFor, interval = 500 * time.Millisecond, 100 * time.Millisecond
	defer c.yield()()
	interrupt := c.host.Context()
	tick := time.NewTimer(quietFor - time.Since(c.started))
	defer tick.Stop()
	defer c.progress.finish()
	for {
		select {
		case <-c.ctx.Done():
			c.awaitStop()
			return c.result, c.err
		case <-interrupt.Done():
			if c.ctx.Err() == nil {
				return nil, context.Cause(interrupt)
			}
		case call := <-c.calls:
			call()
		case <-tick.C:
			c.showProgress()
			tick.Reset(interval)
		}
	}
}

func (c *JobClient) showProgress() {
	c.mu.Lock()
	j := c.job
	c.mu.Unlock()
	if j != nil {
		p := Progress{Job: c.name, Rows: j.Current().RowsRead.Load(), Elapsed: time.Since(c.started)}
		p.Done, p.Total = j.Current().Progress()
		if slow := j.Current().Slow(); slow != nil {
			p.Operator, p.Rows = slow.Name, slow.Called.Load()
			p.Done = int64(float64(p.Done) * float64(p.Rows) / float64(slow.Due.Load()))
		}
		c.progress.show(p)
	}
}

// A progressLine passes a job's progress to the console until it is finished.
type progressLine struct {
	console  Console
	mu       sync.Mutex
	last     *Progress
	finished bool
}

func (l *progressLine) show(p Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.finished {
		l.last = &p
		l.console.Progress(p)
	}
}

func (l *progressLine) finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last != nil && !l.finished {
		l.last.Finished = true
		l.console.Progress(*l.last)
	}
	l.finished = true
}

// A JobListener hears of an environment's jobs, on the goroutine that starts them. Exactly one
// argument of each call is nil. OnJobExecuted is not called for ExecuteAsync.
type JobListener interface {
	OnJobSubmitted(client *JobClient, err error)
	OnJobExecuted(result *JobExecutionResult, err error)
}

// JobListenerFuncs is a [JobListener] made of functions, either of which may be nil.
type JobListenerFuncs struct {
	Submitted func(client *JobClient, err error)
	Executed  func(result *JobExecutionResult, err error)
}

// OnJobSubmitted calls Submitted.
func (l JobListenerFuncs) OnJobSubmitted(client *JobClient, err error) {
	if l.Submitted != nil {
		l.Submitted(client, err)
	}
}

// OnJobExecuted calls Executed.
func (l JobListenerFuncs) OnJobExecuted(result *JobExecutionResult, err error) {
	if l.Executed != nil {
		l.Executed(result, err)
	}
}

// RegisterJobListener adds a listener, which is called after those that were added before it.
func (e *Environment) RegisterJobListener(listener JobListener) error {
	if listener == nil {
		return errors.New("RegisterJobListener: the listener is nil")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listeners = append(slices.Clip(e.listeners), listener)
	return nil
}

// ClearJobListeners removes all listeners.
func (e *Environment) ClearJobListeners() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listeners = nil
}

// tell calls each listener, until one panics.
func (e *Environment) tell(s submission, call func(JobListener)) error {
	e.mu.Lock()
	listeners := e.listeners
	e.mu.Unlock()
	if s.aside {
		return nil
	}
	err := bind.Guard(e.currentHost(), func() error {
		for _, l := range listeners {
			call(l)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("job listener: %w", err)
	}
	return nil
}

// start submits a job and tells the listeners.
func (e *Environment) start(s submission) (*JobClient, error) {
	c := e.submit(s)
	if err := e.tell(s, func(l JobListener) { l.OnJobSubmitted(c, nil) }); err != nil {
		c.Cancel()
		return nil, err
	}
	return c, nil
}

// run starts a job and waits for it.
func (e *Environment) run(s submission) (*JobExecutionResult, error) {
	c, err := e.start(s)
	if err != nil {
		return nil, err
	}
	defer c.Cancel() // in case the wait is cut short
	result, err := c.Wait()
	if err == nil {
		err = e.tell(s, func(l JobListener) { l.OnJobExecuted(result, nil) })
	}
	if err != nil {
		_ = e.tell(s, func(l JobListener) { l.OnJobExecuted(nil, err) }) // the first failure is the one to report
		return nil, err
	}
	return result, nil
}

// LastJobExecutionResult returns the result of the last job that succeeded, or nil. Previews do not count.
func (e *Environment) LastJobExecutionResult() *JobExecutionResult {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.last
}
