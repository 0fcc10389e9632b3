package flink

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/engine/internal/flink/bridge"
	"github.com/sluice/sluice/engine/internal/flink/rest"
	"github.com/sluice/sluice/engine/internal/flink/ship"
)

// runJar runs a job to its end. Whatever else happens, it leaves neither the jar nor the job on the cluster.
func (e *execution) runJar(ctx context.Context, id string, jar *bridge.Jar, tasks int) (*rest.Result, error) {
	uploaded, err := e.client.Upload(ctx, jar.Write)
	if err != nil {
		return nil, err
	}
	// To give up on these requests would leave a job that nobody watches.
	lasting := context.WithoutCancel(ctx)
	err = e.start(lasting, uploaded, id, restartConfig(e.job.Restart, tasks))
	_ = e.client.DeleteJar(lasting, uploaded) // the job has its own copy
	state := ""
	if err == nil {
		state, err = e.await(ctx, id, tasks)
	}
	if err != nil {
		e.cancel(lasting, id)
		return nil, err
	}
	if state == rest.Canceled {
		return nil, errors.New("the job was canceled on the cluster")
	}
	result, err := e.fetchResult(ctx, id)
	if err == nil && state == rest.Failed {
		return nil, e.explain("the job failed on the cluster", result.Failure.Trace)
	}
	return result, err
}

// start submits a job. A failed request does not show that there is none, since the answer may have been
// lost or late, so the cluster is asked for the id. Flink takes an id once, which makes it safe to submit again.
func (e *execution) start(ctx context.Context, jar, id string, config map[string]string) error {
	err := e.client.Run(ctx, jar, bridge.EntryClass, id, config)
	for pause := 250 * time.Millisecond; err != nil; pause *= 2 {
		if state, unknown := e.client.State(ctx, id); unknown == nil && state != rest.Failed {
			return nil
		}
		if !mayYetStart(err) || pause > 2*time.Second {
			break
		}
		time.Sleep(pause)
		if rest.Transient(err) {
			err = e.client.Run(ctx, jar, bridge.EntryClass, id, config)
		}
	}
	if refusal, ok := errors.AsType[*rest.RefusalError](err); ok && refusal.Text != "" {
		return e.explain("the cluster refused the job", refusal.Text)
	}
	return err
}

// mayYetStart reports whether the cluster could still be at work on a submission that has failed.
func mayYetStart(err error) bool {
	refusal, refused := errors.AsType[*rest.RefusalError](err)
	if !refused {
		return rest.Transient(err)
	}
	// Flink answers 400 also when its own wait for the dispatcher has run out.
	return rest.Transient(err) || refusal.Status >= http.StatusInternalServerError || strings.Contains(refusal.Text, "TimeoutException")
}

// fetchResult waits for the outcome of a job that has ended.
func (e *execution) fetchResult(ctx context.Context, id string) (*rest.Result, error) {
	heard := time.Now()
	for {
		result, err := e.client.Result(ctx, id)
		pause := longestPoll
		switch {
		case err == nil && result != nil:
			return result, nil
		case err == nil:
			heard, pause = time.Now(), shortestPoll
		case ctx.Err() != nil:
			return nil, err
		case time.Since(heard) > longestSilence:
			return nil, fmt.Errorf("job %s has ended, but its result cannot be fetched: %w", id, err)
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

const (
	shortestPoll, longestPoll = 20 * time.Millisecond, 500 * time.Millisecond
	lookInterval              = time.Second
	longestSilence            = 30 * time.Second
)

func hasEnded(state string) bool {
	return state == rest.Finished || state == rest.Failed || state == rest.Canceled
}

// await returns the state in which a job ends.
func (e *execution) await(ctx context.Context, id string, tasks int) (string, error) {
	var finished atomic.Int64
	defer e.figures.Watch(func() (int64, int64) { return finished.Load(), int64(tasks) })()
	started := time.Now()
	heard, looked, slots := started, started, slotWait{since: started}
	for {
		state, err := e.client.State(ctx, id)
		switch {
		case err == nil && hasEnded(state):
			finished.Store(int64(tasks))
			return state, nil
		case err == nil:
			heard = time.Now()
			status := e.figures.Status()
			if state == rest.Restarting && !status.Restarting {
				e.job.Notice("a part of the job has failed, and the cluster restarts it")
			}
			if state != rest.Restarting && status.Restarting {
				status.Restarts++
			}
			status.Restarting = state == rest.Restarting
			e.figures.SetStatus(status)
		case time.Since(heard) > longestSilence:
			return "", fmt.Errorf("job %s may still be running: %w", id, err)
		}
		if err == nil && time.Since(looked) > lookInterval {
			if counts, err := e.client.Tasks(ctx, id); err == nil {
				finished.Store(int64(counts.Finished))
				if err := slots.check(ctx, e, counts); err != nil {
					return "", err
				}
			}
			e.noteFailures(ctx, id)
			looked = time.Now()
		}
		if err := sleep(ctx, min(max(time.Since(started)/40, shortestPoll), longestPoll)); err != nil {
			return "", err
		}
	}
}

// noteFailures shows, among the job's figures, why the cluster has last restarted a part of it.
func (e *execution) noteFailures(ctx context.Context, id string) {
	if !e.job.Restart.Allowed() && !e.figures.Status().Restarting {
		return
	}
	traces, err := e.client.Failures(ctx, id)
	if err != nil || len(traces) == 0 {
		return
	}
	status, cause := e.figures.Status(), bridge.Explain(traces[0])
	status.Failure = cause.Message
	if f := new(failure); cause.Failure != nil && ship.Unmarshal(cause.Failure, f) == nil {
		status.Failure = f.Message
	}
	if !status.Restarting { // A quick restart may have gone unseen.
		status.Restarts = max(status.Restarts, len(traces))
	}
	e.figures.SetStatus(status)
}

// A slotWait watches for a job that gets no slot. One is enough, since tasks can take turns.
type slotWait struct {
	since    time.Time
	finished int
	told     bool
}

func (w *slotWait) check(ctx context.Context, e *execution, tasks rest.Tasks) error {
	const quietFor = 5 * time.Second
	if tasks.Waiting == 0 || tasks.Running > 0 || tasks.Finished != w.finished {
		w.since, w.finished = time.Now(), tasks.Finished
		return nil
	}
	waited := time.Since(w.since)
	if waited < e.options.SlotTimeout && (waited < quietFor || w.told) {
		return nil
	}
	overview, err := e.client.Overview(ctx)
	switch {
	case err != nil || overview.FreeSlots > 0 && waited < e.options.SlotTimeout+quietFor: // the count of tasks is a little old
		return nil
	case waited >= e.options.SlotTimeout:
		return fmt.Errorf("the job got no slot in %v, and %d of the cluster's %d are free: start a TaskManager, end other jobs, or raise sluice.flink.slot-timeout",
			e.options.SlotTimeout, overview.FreeSlots, overview.Slots)
	}
	w.told = true
	e.job.Notice(fmt.Sprintf("waiting for a slot: none of the cluster's %d is free", overview.Slots))
	return nil
}

// cancel stops a job, and waits a little for its workers to end, so that none writes a part after the clean-up.
func (e *execution) cancel(ctx context.Context, id string) {
	ctx, stop := context.WithTimeout(ctx, cleanUpTime)
	defer stop()
	for err := e.client.Cancel(ctx, id); err == nil; {
		var state string
		if state, err = e.client.State(ctx, id); err == nil && !hasEnded(state) {
			err = sleep(ctx, shortestPoll)
			continue
		}
		return
	}
}
