package flink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/flink/block"
	"github.com/sluice/sluice/engine/internal/flink/bridge"
	"github.com/sluice/sluice/engine/internal/flink/rest"
	"github.com/sluice/sluice/engine/internal/flink/ship"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/task"
	"github.com/sluice/sluice/engine/internal/values"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// A report is what a worker that has succeeded tells the client.
type report struct {
	Accumulators map[string]*task.Accumulator
	Figures      map[int64]figures // by node
	Sent         map[uint64]int64  // rows, by channel
	Notices      []string
	Printed      string
	Folder       string // that holds the worker program

	Rows   []byte // compressed blocks for the client, unless they are staged
	Staged bool
}

type figures struct{ Rows, Nanos int64 }

// A failure is what a worker that has failed tells it.
type failure struct {
	Message string
	Attempt int
	Node    int64         // if Wider is not nil, the one that reads it
	Wider   source.Source // as in source.WidenError
}

// An outcome is what a Flink job that has succeeded leaves.
type outcome struct {
	graph   *stage.Graph
	sent    map[uint64]int64
	folders []string
	rows    [][]byte
	staged  int
}

// A tally adds up the reports of an execution.
type tally struct {
	accumulators task.Accumulators
	supersteps   int
	notices      []string
	printed      []string
}

func (e *execution) readReports(graph *stage.Graph, bridged *bridge.Graph, result *rest.Result) (*outcome, error) {
	reports, err := bridged.Reports(result.Accumulators)
	if err != nil {
		return nil, err
	}
	done, nodes := &outcome{graph: graph, sent: map[uint64]int64{}}, plan.Walk(e.roots...)
	for number, s := range graph.Stages {
		for index := range s.Parallelism {
			var r report
			if err := ship.Unmarshal(reports[bridge.Subtask{Stage: number, Index: index}], &r); err != nil {
				return nil, fmt.Errorf("a worker's report is not of this version of Sluice: %w", err)
			}
			if err := e.tally.add(&r); err != nil {
				return nil, err
			}
			e.count(nodes, r.Figures)
			for channel, rows := range r.Sent {
				done.sent[channel] += rows
			}
			done.folders, done.rows = append(done.folders, r.Folder), append(done.rows, r.Rows)
			if r.Staged {
				done.staged++
			}
		}
	}
	return done, nil
}

func (e *execution) count(nodes []*plan.Node, reported map[int64]figures) {
	for _, n := range nodes {
		e.figures.Of(n).Rows.Add(reported[n.ID].Rows)
		e.figures.Of(n).Add(time.Duration(reported[n.ID].Nanos))
		if _, reads := n.Op.(plan.Read); reads {
			e.figures.RowsRead.Add(reported[n.ID].Rows)
		}
	}
}

func (t *tally) add(r *report) error {
	t.notices = append(t.notices, r.Notices...)
	if r.Printed != "" {
		t.printed = append(t.printed, r.Printed)
	}
	return t.accumulators.Merge(&task.Accumulators{ByName: r.Accumulators})
}

func (t *tally) deliver(j *job.Job) {
	j.Accumulators, j.Supersteps = t.accumulators.Values(), t.supersteps
	if len(t.printed) > 0 {
		j.Notice("functions printed on the cluster:\n" + strings.Join(t.printed, "\n"))
	}
	for _, text := range chunk.MergeNotices(t.notices) {
		j.Notice(text)
	}
}

// explain turns the stack trace of a job's failure into an error for the user.
func (e *execution) explain(what, trace string) error {
	cause := bridge.Explain(trace)
	var f failure
	switch {
	case cause.NoWorker:
		return errNoWorker
	case cause.LostDataSet:
		return errLost
	case cause.Failure == nil || ship.Unmarshal(cause.Failure, &f) != nil:
		return fmt.Errorf("%s: %s", what, cause.Message)
	case f.Wider != nil:
		nodes := plan.Walk(e.roots...)
		read := nodes[slices.IndexFunc(nodes, func(n *plan.Node) bool { return n.ID == f.Node })].Op.(plan.Read)
		wider, err := ship.WithTypesOf(f.Wider, read.Source)
		if err != nil {
			return err
		}
		read.Latest.Set(wider)
		return &source.WidenError{Wider: wider, Reason: f.Message}
	case f.Attempt > 0:
		return fmt.Errorf("after %d attempts: %s", f.Attempt+1, f.Message)
	}
	return errors.New(f.Message)
}

func unseenParts(at vfs.Location, found, written int, err error) error {
	if err != nil && at.Remote() {
		return err
	}
	return fmt.Errorf("%s: this machine sees %d of the %d parts that the workers wrote\n  %w", at, found, written, ship.ErrUnseen)
}

// collect passes the rows that came back to the client's sinks, as one local job.
func (e *execution) collect(ctx context.Context, last *outcome) error {
	if len(last.graph.Collected) == 0 {
		return nil
	}
	file, err := os.CreateTemp("", "sluice-results-")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	if err := e.fetchRows(ctx, last, file); err != nil {
		return err
	}
	inbox, err := block.NewInbox(file, 0)
	if err != nil {
		return err
	}
	var roots, collected []*plan.Node
	var afterwards []func()
	for _, n := range e.roots {
		write, edge := e.sinks[n.ID], last.graph.Collected[n.ID]
		if edge == nil {
			continue
		}
		rows, err := edge.Stream(inbox, e.job.Codecs, e.job.BatchRows)
		if err != nil {
			return err
		}
		withheld := last.sent[edge.Channel]
		e.figures.Of(n).Rows.Store(withheld)
		counted := rows.Map(func(b *column.Batch) *column.Batch { withheld -= int64(b.Len); return b })
		if header, ok := write.Sink.(sink.Header); ok {
			afterwards = append(afterwards, func() { header.Withheld(withheld) })
		}
		kept := values.Stored{Fields: write.Schema, Stream: func() column.Stream { return counted }}
		roots, collected = append(roots, plan.NewWrite(write, plan.NewRead(plan.Read{Source: kept}, nil))), append(collected, n)
	}
	local := subJob(e.job, func() ([]*plan.Node, error) { return roots, nil })
	local.OneWorker, local.Restart = true, job.Restart{}
	if err := (exec.Local{}).Execute(ctx, local); err != nil {
		return err
	}
	for i, n := range collected {
		e.figures.Of(n).Add(local.Current().Operators[2*i+1].Time()) // each sink follows its source
	}
	for _, f := range afterwards {
		f()
	}
	return nil
}

// fetchRows writes all the blocks for the client to w.
func (e *execution) fetchRows(ctx context.Context, last *outcome, w io.Writer) error {
	decompressor := s2.NewReader(nil)
	unpack := func(compressed io.Reader) error {
		decompressor.Reset(compressed)
		_, err := io.Copy(w, decompressor)
		return err
	}
	for _, rows := range last.rows {
		if err := unpack(bytes.NewReader(rows)); err != nil {
			return err
		}
	}
	if last.staged == 0 {
		return nil
	}
	parts, err := e.work.Staging.StagedParts(ctx, e.work.Job)
	if len(parts) != last.staged {
		return fmt.Errorf("sluice.flink.staging: %w", unseenParts(e.work.Staging, len(parts), last.staged, err))
	}
	for _, part := range parts {
		stream, err := part.Open(ctx)
		if err != nil {
			return err
		}
		if err := errors.Join(unpack(stream), stream.Close()); err != nil {
			return err
		}
	}
	return nil
}
