package flink

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/flink/rest"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/values"
)

// cleanUpTime bounds each wait for the cluster to tidy up.
const cleanUpTime = 5 * time.Second

// cached is the source of the rows that a Cache keeps on a cluster.
type cached struct {
	stage.Elsewhere
	cluster *Cluster
	rows    stage.Kept
	job     *job.Job // lends its settings
}

// Open fetches the rows, for a job that runs somewhere else.
func (c *cached) Open(ctx context.Context, request source.Request) (source.Reader, error) {
	n, err := plan.New(plan.Read{Source: c})
	if err != nil {
		return nil, err
	}
	batches, err := gather(ctx, c.cluster, c.job, n, exec.MostInMemory(c.job.Budget.Limit()))
	rows := column.StreamOf(batches...).Map(func(b *column.Batch) *column.Batch { return b.Pick(request.Columns) })
	return &values.StreamReader{Stream: rows}, err
}

// keepCaches hands each Cache the rows that this execution has computed for it.
func (e *execution) keepCaches() {
	sizes := plan.Optimize(e.sinks, false)
	for _, n := range sizes.Nodes {
		cache, caches := n.Op.(plan.Cache)
		rows, computed := e.kept[stage.Slot{Node: n.ID}]
		if !caches || !computed {
			continue
		}
		e.disown(rows)
		lender := subJob(e.job)
		lender.BeforeOutput = func() {}
		standIn := stage.Elsewhere{Name: "Cache kept on the cluster", Fields: n.Schema, Bytes: int64(min(sizes.Of(n).Size(), 1<<60))}
		client := e.client
		release := sync.OnceFunc(func() {
			deleteDataSets(client, rows)
			pending.Delete(rows.Channel)
		})
		pending.Store(rows.Channel, release)
		cache.Store.Keep(&cached{standIn, e.cluster, rows, lender}, func() { go release() })
	}
}

// dropCaches empties the caches whose rows this execution has taken from the cluster, and reports whether there were any.
func (e *execution) dropCaches() (dropped bool) {
	used := map[int64]bool{}
	for _, n := range plan.Walk(e.sinks...) {
		read, _ := n.Op.(plan.Read)
		_, used[n.ID] = read.Source.(*cached)
	}
	for _, n := range plan.Walk(e.job.Sinks...) {
		if cache, caches := n.Op.(plan.Cache); caches && used[n.ID] {
			cache.Store.Clear()
			dropped = true
		}
	}
	return dropped
}

func (e *execution) disown(rows stage.Kept) {
	e.owned = slices.DeleteFunc(e.owned, func(k stage.Kept) bool { return k.Channel == rows.Channel })
}

func deleteDataSets(client *rest.Client, all ...stage.Kept) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTime)
	defer cancel()
	for _, rows := range all {
		_ = client.DeleteDataSet(ctx, rows.DataSet()) // at worst they go with their TaskManagers
	}
}

// pending holds a func() for each thing that the process must tidy up before it ends.
var pending sync.Map

// track returns the context of a job, which [ReleaseAll] cancels. That then waits for the call of finished.
func track(parent context.Context) (ctx context.Context, finished func()) {
	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	pending.Store(done, func() {
		cancel(errors.New("the session has ended"))
		select {
		case <-done:
		case <-time.After(2 * cleanUpTime):
		}
	})
	return ctx, func() {
		pending.Delete(done)
		cancel(nil)
		close(done)
	}
}

// ReleaseAll cancels the jobs of this process on clusters, and frees all that it keeps there.
func ReleaseAll() {
	var releasing sync.WaitGroup
	for _, release := range pending.Range {
		releasing.Go(release.(func()))
	}
	releasing.Wait()
}
