package flink

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/flink/rest"
	"github.com/sluice/sluice/engine/internal/flink/ship"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/format/output"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/physical"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/rules"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/spill"
)

// An execution is one run of a plan, as one Flink job or, with loops, as several.
type execution struct {
	cluster *Cluster
	options Options
	client  *rest.Client
	job     *job.Job

	roots    []*plan.Node         // of the finished plan, as workers see it
	sinks    map[int64]plan.Write // the user's, by their nodes
	caches   []*plan.Store        // whose rows it takes from the cluster
	supplied map[int64][]*column.Batch
	work     work
	files    []byte

	figures *job.Attempt
	kept    map[stage.Slot]stage.Kept
	owned   []stage.Kept // those to delete at the end
	tally   tally
}

func (e *execution) run(ctx context.Context) error {
	bound, err := e.job.Sinks()
	if err != nil {
		return err
	}
	if err := e.checkCallback(ctx, bound); err != nil {
		return err
	}
	p, release := exec.Start(ctx, bound, e.job)
	defer release()
	rules.Apply(p, e.job.RulesOff)
	target := physical.Target{Cluster: true, Parallelism: e.job.Parallelism, BroadcastLimit: e.options.BroadcastLimit, Placement: e.placement}
	if err := physical.Finish(p, target); err != nil {
		return err
	}
	e.roots, e.sinks, e.figures = p.Roots, map[int64]plan.Write{}, e.job.Begin(0, "", p.Nodes())
	for _, root := range e.roots {
		e.sinks[root.ID] = root.Op.(plan.Write)
	}
	e.kept, e.supplied, e.work.Job = map[stage.Slot]stage.Kept{}, map[int64][]*column.Batch{}, newJobID()
	defer func() { deleteDataSets(e.client, e.owned...) }()
	defer e.removeStaged(ctx)

	if err := e.prepare(ctx); err != nil {
		return err
	}
	for _, n := range plan.Walk(e.roots...) {
		if op, loops := n.Op.(plan.Iterate); loops {
			if err := e.loop(ctx, n, op.Max); err != nil {
				return err
			}
		}
	}
	last, err := e.submit(ctx, stage.Goal{})
	if err != nil {
		return err
	}
	if err := e.commit(ctx, last); err != nil {
		return err
	}
	e.keepCaches()
	e.tally.deliver(e.job)
	return nil
}

// checkCallback refuses a Scan that the embedded executor would run sequentially, since a cluster would give other rows.
func (e *execution) checkCallback(ctx context.Context, roots []*plan.Node) error {
	session, ok := e.job.Host.(host.Session)
	if !ok || e.job.Callback == nil {
		return nil
	}
	lifted, inStep, err := session.LiftCode(ctx, exec.CodeOf(roots, e.job.Callback))
	if err != nil {
		return err
	}
	lifted.Close()
	if inStep {
		return errors.New("this Scan cannot run on a cluster: its function and the job's have a variable in common that one may change, and each worker has its own copy; use separate variables, or a local environment")
	}
	return nil
}

// prepare puts stand-ins in the place of the sources and sinks that only the client has, and packs the plan.
func (e *execution) prepare(ctx context.Context) error {
	for _, n := range e.roots {
		write := e.sinks[n.ID]
		if file := e.folderOf(n); file != nil {
			// This refuses a wrong target before any work is done, and makes the folder for the parts.
			trial, err := file.Part(e.work.Job, 0).Open(ctx, write.Schema)
			if err != nil {
				return err
			}
			trial.Abort()
			continue
		}
		standIn := stage.ToClient{Name: write.Sink.String(), Most: plan.NoLimit}
		if header, ok := write.Sink.(sink.Header); ok {
			standIn.Most = int64(header.Most())
		}
		write.Sink = standIn
		n.Op = write
	}
	for _, n := range plan.Walk(e.roots...) {
		if read, reads := n.Op.(plan.Read); reads && !ship.Portable(read.Source) {
			if err := e.readOwnSource(ctx, n, read); err != nil {
				return err
			}
			read.Source = stage.Elsewhere{Name: read.Source.String(), Fields: read.Source.Schema(), Bytes: read.Source.Size()}
			n.Op = read
		}
	}
	return e.describeWork(ctx)
}

// folderOf returns the sink of a root if workers write it, and else nil.
func (e *execution) folderOf(root *plan.Node) *output.File {
	if file, ok := e.sinks[root.ID].Sink.(*output.File); ok && file.Location.Scheme != "pipe" {
		return file
	}
	return nil
}

// mostSupplied bounds the rows that travel in a job's jar, which every TaskManager gets whole.
const mostSupplied = 256 << 20

// readOwnSource reads a source that only the client has.
func (e *execution) readOwnSource(ctx context.Context, n *plan.Node, read plan.Read) (err error) {
	if kept := e.keptHere(read.Source); kept != nil {
		e.kept[stage.Slot{Node: n.ID}], e.caches = kept.rows, append(e.caches, kept.store)
		return nil
	}
	rows := n
	if read.Limit > 0 { // the source may be endless
		rows = plan.Above(n, plan.Limit{N: read.Limit})
		rows.Columns = n.Columns
	}
	_, version := read.Latest.Get()
	unlessWidened := func() (*plan.Node, error) {
		if _, now := read.Latest.Get(); now != version {
			return nil, errReplan
		}
		return rows, nil
	}
	if e.supplied[n.ID], err = gather(ctx, exec.Local{}, e.job, unlessWidened, mostSupplied); err != nil {
		return err
	}
	for _, b := range e.supplied[n.ID] {
		declareTypes(e.job, n.Schema(), b)
	}
	return nil
}

// gather runs a job of its own for the rows of a node, which must not take more than so many bytes.
func gather(ctx context.Context, executor job.Executor, parent *job.Job, rows func() (*plan.Node, error), limit int64) ([]*column.Batch, error) {
	into := &gatherer{limit: limit}
	err := executor.Execute(ctx, subJob(parent, func() ([]*plan.Node, error) {
		n, err := rows()
		if err != nil {
			return nil, err
		}
		into.name = n.Title()
		return []*plan.Node{plan.NewWrite(plan.Write{Sink: into}, n)}, nil
	}))
	return into.batches, err
}

// subJob returns a job that runs in the name of another.
func subJob(parent *job.Job, sinks func() ([]*plan.Node, error)) *job.Job {
	j := &job.Job{
		ID: parent.ID, Name: parent.Name, Sinks: sinks, Settings: parent.Settings,
		Host: parent.Host, Notice: parent.Notice, BeforeOutput: parent.BeforeOutput,
	}
	j.CachedFiles = nil
	return j
}

// A gatherer is a sink that holds its rows in memory.
type gatherer struct {
	name        string
	batches     []*column.Batch
	size, limit int64
}

func (g *gatherer) String() string                             { return "Gather" }
func (g *gatherer) NewEncoder() sink.Encoder                   { return g }
func (g *gatherer) Encode(b *column.Batch) (sink.Block, error) { return b.Clone(), nil }
func (g *gatherer) Finish() error                              { return nil }
func (g *gatherer) Commit() error                              { return nil }
func (g *gatherer) Abort()                                     {}

func (g *gatherer) Open(context.Context, column.Schema) (sink.Writer, error) {
	g.batches, g.size = nil, 0
	return g, nil
}

func (g *gatherer) Write(block sink.Block) error {
	b := block.(*column.Batch)
	g.batches, g.size = append(g.batches, b), g.size+b.Used()
	if g.size > g.limit {
		return fmt.Errorf("%s: more than %s of rows would pass through this process: write them to a file that the cluster can see, and read that",
			g.name, spill.FormatSize(g.limit))
	}
	return nil
}

// loop runs the jobs of an iteration, and leaves its result kept.
func (e *execution) loop(ctx context.Context, n *plan.Node, most int) error {
	for superstep, over := 0, false; superstep <= most && !over; {
		before := maps.Clone(e.kept)
		done, err := e.submit(ctx, stage.Goal{Loop: n.ID, Superstep: superstep})
		if err != nil {
			return err
		}
		for slot := range done.graph.Keeps {
			if old, replaced := before[slot]; replaced {
				e.disown(old)
				deleteDataSets(e.client, old)
			}
		}
		superstep += max(done.graph.Steps, 1)
		e.tally.supersteps += done.graph.Steps
		over = done.graph.Criterion != nil && done.sent[done.graph.Criterion.Channel] == 0
	}
	e.kept[stage.Slot{Node: n.ID}] = e.kept[stage.Result(n)]
	return nil
}

// commit runs the client's sinks, and then makes the folders of parts appear.
func (e *execution) commit(ctx context.Context, last *outcome) error {
	for _, n := range e.roots {
		if file := e.folderOf(n); file != nil {
			if parts, err := file.Location.StagedParts(ctx, e.work.Job); len(parts) != last.graph.Parts[n.ID] {
				return unseenParts(file.Location, len(parts), last.graph.Parts[n.ID], err)
			}
		}
	}
	if err := e.collect(ctx, last); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, n := range e.roots {
		if file := e.folderOf(n); file != nil {
			if err := file.CommitParts(ctx, e.work.Job); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeStaged removes whatever the workers have written that was not committed.
func (e *execution) removeStaged(ctx context.Context) {
	for _, n := range e.roots {
		if file := e.folderOf(n); file != nil {
			file.AbortParts(ctx, e.work.Job)
		}
	}
	if e.work.Staging.Path != "" {
		_ = e.work.Staging.AbortParts(ctx, e.work.Job) // what stays is hidden, and named for the job
	}
}
