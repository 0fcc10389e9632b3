// Package exec runs plans in this process.
//
// A node's rows are a flow: one or more segments, each a reader followed by transforms that
// turn one batch into others. Building the flow of a node adds a transform to its input's, so
// neighbouring ones fuse, or drains the input into an operator and starts anew from that.
//
//	executor.go   attempts: planning, restarts, widened types
//	flow.go       flows, and the way into and out of the operators that hold rows
//	segment.go    the workers of a segment, their turns, and which failure counts
//	read.go       sources, with progress.go
//	sink.go       ordered writing, and commit
//	held.go       holding rows back from sinks that cannot forget them
//	stored.go     rows that are read again: shared branches and caches
//	function.go   calling Go functions, with meter.go
//	place.go      where in its file a row has failed
//	narrow.go     a join's keys as a filter on its other side
//
// The other files hold the methods of [plan.Runner], grouped as in package plan.
package exec

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/physical"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/reading"
	"github.com/sluice/sluice/engine/internal/rules"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/task"
	"github.com/sluice/sluice/engine/internal/values"
)

// Local is the embedded executor.
type Local struct{}

// Execute implements [job.Executor].
func (Local) Execute(ctx context.Context, j *job.Job) error {
	defer spill.TuneCollector(j.Budget)()
	files, removeFiles, err := job.CopyFiles(j.CachedFiles)
	if err != nil {
		return err
	}
	defer removeFiles()
	e := &execution{job: j, files: files, settled: map[sourceColumns]bool{}}
	defer e.dropFunctions()
	return e.runAttempts(ctx)
}

// CodeOf lists the user's code in a plan.
func CodeOf(roots []*plan.Node, callback any) host.Code {
	code := host.Code{Funcs: plan.Functions(roots...), Callback: callback}
	for _, n := range plan.Walk(roots...) {
		read, _ := n.Op.(plan.Read)
		if generator, ok := read.Source.(*values.Generator); ok {
			code.Sources = append(code.Sources, generator.Code)
		}
	}
	return code
}

// An execution is what the attempts of one job share.
type execution struct {
	job        *job.Job
	files      map[string]string
	lifted     host.Lifted // nil in a compiled program
	funcIndex  map[reflect.Value]int
	sequential bool                   // whether a function writes shared state, so that the job must run sequentially
	inStep     bool                   // whether each row must reach the callback before the next is read
	settled    map[sourceColumns]bool // those whose types cannot widen any more
}

// sourceColumns names some columns of a source, from one attempt to the next.
type sourceColumns struct {
	source  *plan.LatestSource
	columns string
}

// plan returns the plan of the next attempt, on the sources as they have widened. It lasts until release is called.
func (e *execution) plan(ctx context.Context) (p *plan.Plan, release func(), err error) {
	roots, err := e.job.Sinks()
	if err != nil {
		return nil, func() {}, err
	}
	if e.job.Subtask != nil { // the client has planned
		return &plan.Plan{Roots: roots}, func() {}, e.lift(ctx, roots)
	}
	p, release = Start(ctx, roots, e.job)
	if err := e.lift(ctx, p.Roots); err != nil {
		return nil, release, err
	}
	p.Sequential = e.sequential
	return p, release, Finish(p, e.job.Settings)
}

// Start returns a job's own plan of some bound nodes, with the simple Go functions read as expressions. It lasts until release is called.
func Start(ctx context.Context, roots []*plan.Node, j *job.Job) (p *plan.Plan, release func()) {
	p, release = rules.Copy(roots)
	if !j.RulesOff {
		reading.Apply(ctx, p, j.Host, CodeOf(p.Roots, j.Callback))
	}
	return p, release
}

// Finish makes a plan from [Start] ready for this executor.
func Finish(p *plan.Plan, s job.Settings) error {
	rules.Apply(p, s.RulesOff)
	return physical.Finish(p, physical.Target{Parallelism: s.Parallelism, OneWorker: s.OneWorker, Placement: placement})
}

func placement(src source.Source) (subtasks int, partitioned bool) {
	stored, _ := src.(values.Stored)
	return stored.Partitions, stored.Partitions > 0
}

// lift prepares a plan's functions, in view of the rest of the user's code in it, unless an earlier attempt has.
func (e *execution) lift(ctx context.Context, roots []*plan.Node) (err error) {
	code := CodeOf(roots, e.job.Callback)
	isNew := func(f reflect.Value) bool {
		_, known := e.funcIndex[f]
		return !known
	}
	if !slices.ContainsFunc(code.Funcs, isNew) && (code.Callback == nil || e.funcIndex != nil) {
		return nil
	}
	e.dropFunctions()
	if session, ok := e.job.Host.(host.Session); ok {
		e.lifted, e.inStep, err = session.LiftCode(ctx, code)
	} else {
		e.lifted, err = e.job.Host.Lift(ctx, code.Funcs)
	}
	if err != nil {
		return err
	}
	e.funcIndex, e.sequential = map[reflect.Value]int{}, e.inStep
	for i, f := range code.Funcs {
		e.funcIndex[f] = i
		e.sequential = e.sequential || e.lifted != nil && e.lifted.WritesShared(i)
	}
	return nil
}

func (e *execution) dropFunctions() {
	if e.lifted != nil {
		e.lifted.Close()
	}
	e.lifted = nil
}

// errReplan asks for another run on sources that have widened. It is no failure.
var errReplan = errors.New("a source has widened")

func (e *execution) runAttempts(ctx context.Context) error {
	backoff := job.Backoff{Restart: e.job.Restart}
	number, failure, widened := 0, "", ""
	for {
		a := &attempt{execution: e, task: e.job.Task(number, e.files), read: map[*plan.Node]bool{}}
		err := a.planAndRun(ctx, number, failure)
		wider, isWider := errors.AsType[*source.WidenError](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case a.final || e.job.Subtask != nil || errors.Is(err, ErrGoexit) || e.sequential && !errors.Is(err, errReplan):
			return because(widened, err)
		case isWider:
			widened = wider.Reason
			continue
		case errors.Is(err, errReplan):
			continue
		}
		delay, again := backoff.Failed(time.Now())
		if !again && number > 0 {
			return fmt.Errorf("after %d attempts: %w", number+1, err)
		} else if !again {
			return because(widened, err)
		}
		a.figures.SetStatus(job.Status{Restarts: number, Restarting: true, Failure: err.Error()})
		number, failure = number+1, err.Error()
		firstLine, _, _ := strings.Cut(failure, "\n")
		e.job.Notice(fmt.Sprintf("attempt %d failed, and the job restarts in %v: %s", number, delay.Round(time.Millisecond), firstLine))
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// because adds to err the late value that changed a column's type, which may well be its cause.
func because(widened string, err error) error {
	if widened == "" {
		return err
	}
	return fmt.Errorf("%w\n  note: %s", err, widened)
}

// An attempt is one run of a job.
type attempt struct {
	*execution
	plan    *plan.Plan
	figures *job.Attempt
	task    *task.Job

	final      bool                // whether it must not run again
	read       map[*plan.Node]bool // the reads that are over
	supersteps int
	caches     []filledCache

	readersLeft map[*plan.Node]int  // of each Share; where that is not known, it never comes to 0
	caching     map[*plan.Node]bool // the nodes whose computing fills a cache

	mu           sync.Mutex
	accumulators task.Accumulators
	notices      []string
}

func (a *attempt) planAndRun(ctx context.Context, number int, failure string) error {
	p, release, err := a.execution.plan(ctx)
	defer release()
	if err != nil {
		a.final = true
		return err
	}
	a.plan, a.figures = p, a.job.Begin(number, failure, p.Nodes())
	a.readersLeft, a.caching = countReaders(p), findCaching(p)
	return a.run(ctx)
}

func (a *attempt) run(ctx context.Context) error {
	if a.sequential {
		if err := a.settle(ctx); err != nil {
			return err
		}
	}
	root := a.newScope(ctx, nil)
	defer root.space.Close()
	succeeded := false
	defer func() { a.endCaches(succeeded) }()

	if err := root.writeAll(); err != nil {
		return err
	}
	succeeded = true
	a.job.Accumulators, a.job.Supersteps = a.accumulators.Values(), a.supersteps
	if a.job.Subtask != nil {
		a.job.Subtask.Accumulators = a.accumulators.ByName
	}
	for _, text := range a.notices {
		a.job.Notice(text)
	}
	return nil
}

// settle makes sure that no type widens from here on. It returns errReplan if one has just done so.
func (a *attempt) settle(ctx context.Context) error {
	for _, n := range a.plan.Nodes() {
		read, _ := n.Op.(plan.Read)
		guesser, guesses := read.Source.(source.Guesser)
		what := sourceColumns{read.Latest, fmt.Sprint(read.From, read.Filters, read.Skips)}
		if !guesses || read.As != nil || a.settled[what] || a.hasRead(n) {
			continue
		}
		settled, err := settleFor(ctx, guesser, read)
		if err != nil {
			return err
		}
		a.settled[what] = true
		if !reflect.DeepEqual(settled, read.Source) {
			read.Latest.Set(settled)
			return errReplan // another reading of this source would settle it from how it was
		}
	}
	return nil
}

func settleFor(ctx context.Context, guesser source.Guesser, read plan.Read) (source.Source, error) {
	if pruner, ok := guesser.(source.Pruner); ok {
		return pruner.SettleFor(ctx, read.From, filtersOf(read))
	}
	return guesser.Settle(ctx, read.From)
}

func (a *attempt) hasRead(n *plan.Node) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.read[n]
}

func (a *attempt) notice(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(a.notices, text) { // a file may be read more than once
		a.notices = append(a.notices, text)
	}
}

// parallelism returns the number of subtasks of n.
func (a *attempt) parallelism(n *plan.Node) int {
	switch {
	case a.sequential || a.job.OneWorker:
		return 1
	case n.Parallelism > 0:
		return n.Parallelism
	}
	return a.job.Parallelism
}

// batchRows returns how many rows a transform handles at a time.
func (a *attempt) batchRows() int {
	if a.sequential {
		return 1
	}
	return a.job.BatchRows
}
