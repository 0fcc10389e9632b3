package flink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/flink/block"
	"github.com/sluice/sluice/engine/internal/flink/bridge"
	"github.com/sluice/sluice/engine/internal/flink/ship"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/vfs"
)

const (
	// mostReported is the most bytes of rows in one report. With the rest, and as
	// base64, they must fit in one message of Flink's, which is 10 MiB unless it is set.
	mostReported = 6 << 20
	mostPrinted  = 4 << 10
)

// A Builder is what a worker needs of package engine.
type Builder interface {
	ship.Builder

	// WhyStopped says why the context of the host has ended.
	WhyStopped() error
}

// A worker runs one subtask.
type worker struct {
	folder                         string
	stage, subtask, attempt, slots int
	builder                        Builder
	work                           work
	roots                          []*plan.Node
}

// RunWorker runs the subtask that the bridge's arguments name, and returns the exit status.
func RunWorker(args []string, builder Builder) int {
	w := &worker{builder: builder}
	if err := w.parse(args); err != nil {
		fmt.Fprintln(os.Stderr, "sluice: the worker command is for a Flink cluster to run; use --remote HOST:PORT")
		return 2
	}
	// The TaskManager holds the other end of standard input for as long as it wants the task.
	lifeline := os.Stdin
	os.Stdin, _ = os.Open(os.DevNull)
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		os.Exit(1)
	}()
	// The job's plugin is loaded from the cache folder, and must go when the task's folder does.
	_ = os.Setenv("XDG_CACHE_HOME", w.path("cache"))

	err := w.run(context.Background())
	if err == nil {
		return 0
	}
	f, status := w.describe(err)
	if data, err := ship.Marshal(f); err != nil || os.WriteFile(w.path(bridge.FailureFile), data, 0o600) != nil {
		fmt.Fprintln(os.Stderr, f.Message)
	}
	return status
}

func (w *worker) parse(args []string) (err error) {
	numbers := []*int{&w.stage, &w.subtask, &w.attempt, &w.slots}
	if len(args) != 1+len(numbers) {
		return errors.New("wrong number of arguments")
	}
	w.folder = args[0]
	for i := 0; i < len(numbers) && err == nil; i++ {
		*numbers[i], err = strconv.Atoi(args[1+i])
	}
	return err
}

func (w *worker) path(name string) string { return filepath.Join(w.folder, name) }

// A finalError is one that another attempt would meet again.
type finalError struct{ error }

func (w *worker) describe(err error) (failure, int) {
	f := failure{Message: err.Error(), Attempt: w.attempt}
	if wider, ok := errors.AsType[*source.WidenError](err); ok {
		for _, n := range plan.Walk(w.roots...) {
			read, _ := n.Op.(plan.Read)
			if latest, _ := read.Latest.Get(); latest != nil {
				f.Message, f.Node, f.Wider = wider.Reason, n.ID, ship.WithoutTypes(wider.Wider)
			}
		}
		return f, bridge.FailedForGood
	}
	if _, ours := errors.AsType[*vfs.Error](err); ours && errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ship.ErrUnseen) {
		f.Message = fmt.Sprintf("a worker cannot see %v\n  %v", err, ship.ErrUnseen)
		return f, bridge.FailedForGood
	}
	if _, final := errors.AsType[finalError](err); final || errors.Is(err, ship.ErrUnseen) {
		return f, bridge.FailedForGood
	}
	return f, bridge.Failed
}

var errOtherVersion = errors.New("the program of sluice.flink.worker is not of the client's version")

// load returns the subtask's stage.
func (w *worker) load(ctx context.Context) (*stage.Stage, error) {
	data, err := os.ReadFile(w.path(bridge.WorkFile))
	if err != nil {
		return nil, err
	}
	if err := ship.Unmarshal(data, &w.work); err != nil {
		return nil, finalError{fmt.Errorf("%w: %w", errOtherVersion, err)}
	}
	time.Local = w.work.Zone.location()
	if w.roots, err = w.work.Plan.Unpack(w.builder); err != nil {
		return nil, err
	}
	graph := stage.Cut(w.roots, w.work.Goal)
	if !reflect.DeepEqual(graph.Bridged(), w.work.Stages) {
		return nil, finalError{errOtherVersion}
	}
	s := graph.Stages[w.stage]
	for _, n := range plan.Walk(s.Roots...) {
		if err := w.work.Plan.CheckFiles(ctx, n.ID); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (w *worker) run(ctx context.Context) error {
	s, err := w.load(ctx)
	if err != nil {
		return err
	}
	r := &report{Sent: map[uint64]int64{}, Figures: map[int64]figures{}, Folder: filepath.ToSlash(filepath.Dir(w.folder))}
	j, err := w.newJob(s, r)
	if err != nil {
		return err
	}
	// The process ends with the task, and that closes these.
	input, err := os.Open(w.path(bridge.InputFile))
	if err != nil {
		return err
	}
	output, err := os.Create(w.path(bridge.OutputFile))
	if err != nil {
		return err
	}
	results := &resultWriter{ctx: ctx, worker: w}
	compressor := s2.NewWriter(results, s2.WriterConcurrency(1), s2.WriterBetterCompression())
	port := &stage.Port{
		Job: w.work.Job, Subtask: w.subtask, Out: block.NewOutbox(output), ToClient: compressor,
		Space: spill.NewSpace(ctx, j.Budget, j.Codecs), Codecs: j.Codecs, Sent: r.Sent,
	}
	if port.In, err = block.NewInbox(input, w.subtask); err != nil {
		return err
	}
	if j.Subtask, err = s.Connect(port); err != nil {
		return err
	}
	j.Subtask.Attempt = w.attempt
	if err := w.execute(j); err != nil {
		return err
	}
	if err := errors.Join(port.Out.Finish(), output.Close(), compressor.Close()); err != nil {
		return err
	}
	if err := results.finish(r); err != nil {
		return err
	}
	return w.report(r, s, j)
}

func (w *worker) newJob(s *stage.Stage, r *report) (j *job.Job, err error) {
	limit := w.work.MemoryLimit
	if limit == 0 {
		limit = spill.DefaultLimit() / int64(max(w.slots, 1))
	}
	j = &job.Job{
		ID: w.work.Job, Name: w.work.Name, Sinks: func() ([]*plan.Node, error) { return s.Roots, nil }, Host: w.builder.Host(),
		Notice: func(text string) { r.Notices = append(r.Notices, text) }, BeforeOutput: func() {},
	}
	j.Settings = job.Settings{
		Parallelism: 1, OneWorker: true, BatchRows: w.work.BatchRows,
		Budget: spill.NewBudget(limit), Codecs: w.builder.Codecs(), Parameters: w.work.Parameters,
	}
	if info, missing := os.Stat(w.path(bridge.FilesFile)); missing == nil && info.Size() > 0 {
		j.CachedFiles, err = extractFiles(w.path(bridge.FilesFile), w.path("cached"), w.work.CachedFiles)
	}
	return j, err
}

// execute runs a job on a goroutine of its own, which the user's code may end.
func (w *worker) execute(j *job.Job) error {
	ctx, ended, err := j.Host.Context(), make(chan struct{}), exec.ErrGoexit
	go func() {
		defer close(ended)
		defer j.Host.Attach(ctx)()
		err = bind.Guard(j.Host, func() error { return exec.Local{}.Execute(ctx, j) })
	}()
	select {
	case <-ended:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		select {
		case <-ended:
		case <-time.After(exec.Grace):
		}
	}
	return finalError{w.builder.WhyStopped()}
}

func (w *worker) report(r *report, s *stage.Stage, j *job.Job) error {
	r.Accumulators = j.Subtask.Accumulators
	for _, n := range plan.Walk(s.Roots...) {
		if n.ID != 0 {
			own, sum := j.Current().Of(n), r.Figures[n.ID]
			r.Figures[n.ID] = figures{sum.Rows + own.Rows.Load(), sum.Nanos + int64(own.Time())}
		}
	}
	if log, err := os.Open(w.path(bridge.LogFile)); err == nil {
		printed, _ := io.ReadAll(io.LimitReader(log, mostPrinted+1)) // it is only for the user's eyes
		r.Printed = strings.TrimSuffix(string(printed), "\n")
		if len(printed) > mostPrinted {
			r.Printed = strings.ToValidUTF8(string(printed[:mostPrinted]), "") + "…"
		}
	}
	data, err := ship.Marshal(r)
	if err != nil {
		return err
	}
	if len(data) > mostReported+mostReported/8 {
		return finalError{errors.New("the accumulators of a subtask are too large for a message of Flink's: use GroupBy to count so many things")}
	}
	return os.WriteFile(w.path(bridge.ReportFile), data, 0o600)
}

// A resultWriter holds the rows for the client, and turns to the staging folder when they are too many for a report.
type resultWriter struct {
	ctx    context.Context
	worker *worker
	held   bytes.Buffer
	staged *vfs.Target
}

func (r *resultWriter) Write(p []byte) (n int, err error) {
	if r.staged != nil {
		return r.staged.Write(p)
	}
	r.held.Write(p)
	if r.held.Len() <= mostReported {
		return len(p), nil
	}
	w := r.worker
	if w.work.Staging.Path == "" {
		return 0, finalError{fmt.Errorf("the result is too large to come back through Flink, which takes %s of compressed rows from each subtask: "+
			"use First or a Write method, or set sluice.flink.staging to a folder or URI that the cluster shares with this machine", spill.FormatSize(mostReported))}
	}
	const mostSubtasks = 1 << 12
	if r.staged, err = w.work.Staging.CreatePart(r.ctx, w.work.Job, w.stage*mostSubtasks+w.subtask, ".rows", vfs.Replacing{Overwrite: true}); err != nil {
		return 0, fmt.Errorf("sluice.flink.staging: %w", err)
	}
	_, err = r.held.WriteTo(r.staged)
	return len(p), err
}

func (r *resultWriter) finish(into *report) error {
	into.Rows, into.Staged = r.held.Bytes(), r.staged != nil
	if r.staged == nil {
		return nil
	}
	if err := r.staged.Finish(); err != nil {
		return err
	}
	return r.staged.Commit()
}
