package flink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/sluice/sluice/engine/internal/flink/bridge"
	"github.com/sluice/sluice/engine/internal/flink/ship"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/job"
)

var (
	errLost     = errors.New("the cluster has lost rows that it kept from an earlier step")
	errNoWorker = errors.New("a TaskManager has lost the worker program")
)

func newJobID() string {
	return fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64())
}

// submit runs the Flink job that reaches a goal.
func (e *execution) submit(ctx context.Context, goal stage.Goal) (*outcome, error) {
	program, err := e.program()
	if err != nil {
		return nil, err
	}
	done, err := e.submitWith(ctx, goal, program, !program.everywhere(ctx, e.client))
	if errors.Is(err, errNoWorker) {
		done, err = e.submitWith(ctx, goal, program, true)
	}
	return done, err
}

func (e *execution) submitWith(ctx context.Context, goal stage.Goal, program *program, send bool) (*outcome, error) {
	id := newJobID()
	goal.Seed, goal.Kept = rand.Uint64(), e.kept
	graph := stage.Cut(e.roots, goal)
	jar, err := e.makeJar(goal, graph)
	if err != nil {
		return nil, err
	}
	jar.Graph.Worker = program.Hash
	if send {
		jar.Program = program.Program
	}
	tasks := 0
	for _, s := range graph.Stages {
		tasks += s.Parallelism
	}
	for _, k := range graph.Keeps {
		e.owned = append(e.owned, k)
	}
	result, err := e.runJar(ctx, id, jar, tasks)
	if err != nil {
		return nil, err
	}
	done, err := e.readReports(graph, jar.Graph, result)
	if err != nil {
		return nil, err
	}
	program.foundIn(done.folders)
	maps.Copy(e.kept, graph.Keeps)
	return done, nil
}

func (e *execution) makeJar(goal stage.Goal, graph *stage.Graph) (jar *bridge.Jar, err error) {
	name := e.job.Name
	if goal.Loop != 0 {
		name += fmt.Sprintf(" (superstep %d)", goal.Superstep)
	}
	jar = &bridge.Jar{
		Graph: &bridge.Graph{Name: name, Retries: retries(e.job.Restart), Stages: graph.Bridged()},
		Files: e.files, Rows: map[bridge.Subtask][]byte{},
	}
	for node, edge := range graph.Supplied {
		number, files, err := graph.Supply(edge, e.supplied[node], e.job.Codecs)
		if err != nil {
			return nil, err
		}
		for index, file := range files {
			jar.Rows[bridge.Subtask{Stage: number, Index: index}] = file
		}
	}
	e.work.Goal, e.work.Stages = goal, jar.Graph.Stages
	jar.Work, err = ship.Marshal(e.work)
	return jar, err
}

// retries returns how often a subtask whose worker fails may run again.
func retries(r job.Restart) int {
	switch {
	case !r.Allowed():
		return 0
	case r.Kind == job.FailureRate && float64(r.Attempts)*float64(r.Delay) > float64(r.Interval):
		return math.MaxInt32 // its failures are too far apart to add up
	}
	return min(r.Attempts, math.MaxInt32)
}

// restartConfig spells a strategy for Flink. That counts a failure for each task that one mishap hits,
// and another for each lost result, so it is allowed more. The bridge holds each subtask to the user's number.
func restartConfig(r job.Restart, tasks int) map[string]string {
	if !r.Allowed() {
		return map[string]string{"restart-strategy.type": job.NoRestart}
	}
	failures := strconv.Itoa(int(min(float64(r.Attempts)*2*float64(tasks), math.MaxInt32)))
	millis := func(d time.Duration) string { return fmt.Sprintf("%d ms", max(d.Milliseconds(), 1)) }
	config := map[string]string{"restart-strategy.type": r.Kind}
	for name, value := range map[string]map[string]string{
		job.FixedDelay:  {"attempts": failures, "delay": millis(r.Delay)},
		job.FailureRate: {"max-failures-per-interval": failures, "failure-rate-interval": millis(r.Interval), "delay": millis(r.Delay)},
		job.ExponentialDelay: {
			"attempts-before-reset-backoff": failures, "reset-backoff-threshold": millis(r.Interval),
			"initial-backoff": millis(r.Delay), "max-backoff": millis(max(r.MaxDelay, r.Delay)),
			"backoff-multiplier": fmt.Sprint(max(r.Multiplier, 1)), "jitter-factor": fmt.Sprint(r.Jitter),
		},
	}[r.Kind] {
		config["restart-strategy."+r.Kind+"."+name] = value
	}
	return config
}
