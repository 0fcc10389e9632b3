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
	cluster     *Cluster
	store       *plan.Store // that holds it
	rows        stage.Kept
	partitioned bool
	job         *job.Job // lends its settings
}

// Open fetches the rows, for a job that runs somewhere else.
func (c *cached) Open(ctx context.Context, request source.Request) (source.Reader, error) {
	read := func() (*plan.Node, error) { return plan.NewRead(plan.Read{Source: c}, nil), nil }
	batches, err := gather(ctx, c.cluster, c.job, read, exec.MostInMemory(c.job.Budget.Limit()))
	rows := column.StreamOf(batches...).Map(func(b *column.Batch) *column.Batch { return b.Pick(request.Columns) })
	return &values.StreamReader{Stream: rows}, err
}

// keepCaches hands each Cache the rows that this execution has computed for it.
func (e *execution) keepCaches() {
	for _, n := range plan.Walk(e.roots...) {
		cache, caches := n.Op.(plan.Cache)
		rows, computed := e.kept[stage.Slot{Node: n.ID}]
		if !caches || !computed {
			continue
		}
		e.disown(rows)
		lender := subJob(e.job, nil)
		lender.BeforeOutput = func() {}
		schema := plan.SchemaOf(plan.ColumnsOf(cache.Defs))
		standIn := stage.Elsewhere{Name: "Cache kept on the cluster", Fields: schema, Bytes: int64(min(n.Rows*plan.Width(schema), 1<<60))}
		client := e.client
		release := sync.OnceFunc(func() {
			deleteDataSets(client, rows)
			pending.Delete(rows.Channel)
		})
		pending.Store(rows.Channel, release)
		store := cache.Owner.Store
		store.Keep(&cached{standIn, e.cluster, store, rows, n.Partitioned, lender}, func() { go release() })
	}
}

// keptHere returns the source if it is rows that a Cache keeps on this cluster, and else nil.
func (e *execution) keptHere(src source.Source) *cached {
	if kept, ok := src.(*cached); ok && kept.cluster.Address == e.cluster.Address && kept.cluster.Path == e.cluster.Path {
		return kept
	}
	return nil
}

func (e *execution) placement(src source.Source) (subtasks int, partitioned bool) {
	if kept := e.keptHere(src); kept != nil {
		return kept.rows.Parts, kept.partitioned
	}
	return 0, false
}

// dropCaches empties the caches whose rows this execution has taken from the cluster, and reports whether there were any.
func (e *execution) dropCaches() (dropped bool) {
	for _, store := range e.caches {
		store.Clear()
	}
	return len(e.caches) > 0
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
