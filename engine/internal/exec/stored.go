package exec

import (
	"context"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/values"
)

// stored is the rows of a node, kept so that they can be read again.
type stored struct {
	layout
	at          []int           // the place of each of the node's columns
	buffers     []*spill.Buffer // one, or one for each partition
	partitioned bool
}

func newStored(space *spill.Space, schema column.Schema, need []bool, partitions int) *stored {
	rows := &stored{partitioned: partitions > 0}
	rows.at = rows.addColumns(schema, need)
	for range max(partitions, 1) {
		rows.buffers = append(rows.buffers, spill.NewBuffer(space, rows.schema))
	}
	return rows
}

// store runs f, which is the rows of n, and keeps the columns that are needed.
func (s *scope) store(space *spill.Space, n *plan.Node, f flow) (*stored, error) {
	rows := newStored(space, n.Schema, s.plan.Of(n).Need, f.partitions)
	return rows, s.fill(rows, n, f)
}

// fill runs f into rows, on behalf of n.
func (s *scope) fill(rows *stored, n *plan.Node, f flow) error {
	err := s.drain(f, &stage{node: n, start: func(w *worker, _ push) push {
		writers := rows.writers()
		return func(b *column.Batch) error { return w.add(n, writers[w.chunk%int64(len(writers))], rows.of(b)) }
	}})
	if err != nil {
		return err
	}
	return within(n, rows.finish())
}

func (r *stored) writers() []column.Writer {
	writers := make([]column.Writer, len(r.buffers))
	for i, buffer := range r.buffers {
		writers[i] = buffer.Writer()
	}
	return writers
}

func (r *stored) finish() error {
	for _, buffer := range r.buffers {
		if _, err := buffer.Finish(1); err != nil {
			return err
		}
	}
	return nil
}

func (r *stored) close() {
	for _, buffer := range r.buffers {
		buffer.Close()
	}
}

func (r *stored) count() (rows int64) {
	for _, buffer := range r.buffers {
		rows += buffer.Rows()
	}
	return rows
}

// stream gives the rows with the node's columns.
func (r *stored) stream() column.Stream {
	stream := r.buffers[0].Stream()
	if r.partitioned {
		stream = column.Parts(len(r.buffers), func(i int, emit push) error { return r.buffers[i].Stream().Each(emit) })
	}
	return stream.Map(func(b *column.Batch) *column.Batch { return spread(b, r.at) })
}

func (r *stored) partitions() int {
	if !r.partitioned {
		return 0
	}
	return len(r.buffers)
}

// flow reads again rows that were counted as n's when they were stored.
func (r *stored) flow(n *plan.Node) flow {
	f := r.firstFlow(n)
	f.segments[0].replays = true
	return f
}

// firstFlow reads rows that become n's by being read.
func (r *stored) firstFlow(n *plan.Node) flow {
	f := streamFlow(n, func() (column.Stream, error) { return r.stream(), nil })
	f.partitions = r.partitions()
	return f
}

// A filledCache waits for its job to succeed. Until then a restart must
// compute its rows again, or their accumulator counts would be lost.
type filledCache struct {
	store *plan.Store
	space *spill.Space
	rows  values.Kept
}

func (s *scope) cache(n *plan.Node, op plan.Cache, in flow) (flow, error) {
	space := spill.NewSpace(context.WithoutCancel(s.ctx), s.job.Budget, s.job.Codecs)
	s.caches = append(s.caches, filledCache{store: op.Store, space: space})
	i := len(s.caches) - 1
	rows, err := s.store(space, n.Inputs[0], in)
	if err != nil {
		return flow{}, err
	}
	s.caches[i].rows = values.Kept{Fields: n.Schema, Rows: rows.count(), Stream: rows.stream, Partitions: rows.partitions()}
	return rows.firstFlow(n), nil
}

func (a *attempt) endCaches(succeeded bool) {
	for _, c := range a.caches {
		if succeeded {
			c.store.Keep(c.rows, c.space.Close)
		} else {
			c.space.Close()
		}
	}
}
