package exec

import (
	"context"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/values"
)

// stored is rows that are kept so that they can be read again.
type stored struct {
	buffers     []*spill.Buffer // one, or one for each partition
	partitioned bool
}

func newStored(space *spill.Space, schema column.Schema, partitions int) *stored {
	rows := &stored{partitioned: partitions > 0}
	for range max(partitions, 1) {
		rows.buffers = append(rows.buffers, spill.NewBuffer(space, schema))
	}
	return rows
}

// partitionsOf returns the number of n's partitions, which is 0 if it has none or is a subtask of a cluster.
func (s *scope) partitionsOf(n *plan.Node) int {
	if !n.Partitioned || s.job.Subtask != nil {
		return 0
	}
	return n.Subtasks
}

// store computes the rows of n, and keeps them.
func (s *scope) store(space *spill.Space, n *plan.Node) (*stored, error) {
	f, err := s.flowOf(n)
	if err != nil {
		return nil, err
	}
	rows := newStored(space, n.Schema(), s.partitionsOf(n))
	return rows, s.fill(rows, n, f, column.Range(0, len(n.Columns)))
}

// fill runs some columns of f into rows, on behalf of n.
func (s *scope) fill(rows *stored, n *plan.Node, f flow, columns []int) error {
	err := s.drain(f, &transform{node: n, start: func(w *worker, _ push) push {
		writers := rows.writers()
		return func(b *column.Batch) error { return w.add(n, writers[w.chunk%int64(len(writers))], b.Pick(columns)) }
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

// stream gives the rows, with a part for each partition if they have any.
func (r *stored) stream() column.Stream { return r.streamBy((*spill.Buffer).Stream) }

func (r *stored) streamBy(read func(*spill.Buffer) column.Stream) column.Stream {
	if !r.partitioned {
		return read(r.buffers[0])
	}
	return column.Parts(len(r.buffers), func(i int, emit push) error { return read(r.buffers[i]).Each(emit) })
}

// flow reads again rows that were counted as n's when they were stored.
func (r *stored) flow(n *plan.Node) flow { return rawFlow(n, r.stream()) }

func (s *scope) Share(n *plan.Node, op plan.Share) (plan.Rows, error) {
	in := n.Inputs[0]
	if op.Again {
		return s.following(n, picking(n, plan.IDs(in.Columns)))
	}
	if s.shared[n] == nil {
		rows, err := s.store(s.space, in)
		if err != nil {
			return nil, err
		}
		s.shared[n] = rows
	}
	rows := s.shared[n]
	at := places(plan.IDs(n.Columns), plan.IDs(in.Columns))
	return streamFlow(n, func() (column.Stream, error) {
		s.readersLeft[n]--
		read := (*spill.Buffer).Stream
		if s.readersLeft[n] == 0 { // segments run one at a time, so the others have ended
			read = (*spill.Buffer).Drain
		}
		return rows.streamBy(read).Map(func(b *column.Batch) *column.Batch { return b.Pick(at) }), nil
	}), nil
}

// countReaders returns how often each Share will be read, or no counts if some node of the plan may run more than once.
func countReaders(p *plan.Plan) map[*plan.Node]int {
	readers := map[*plan.Node]int{}
	for _, n := range p.Nodes() {
		share, _ := n.Op.(plan.Share)
		if _, loops := n.Op.(plan.Iterate); loops || share.Again {
			return map[*plan.Node]int{}
		}
		for _, in := range n.Inputs {
			readers[in]++
		}
	}
	return readers
}

func (s *scope) Reuse(n *plan.Node, op plan.Reuse) (plan.Rows, error) {
	from, own := placesIn(n.Inputs[0], plan.ExprsOf(op.Defs)), places(plan.IDs(n.Columns), plan.IDs(plan.ColumnsOf(op.Defs)))
	return s.following(n, eachBatch(n, func(b *column.Batch) *column.Batch { return b.Pick(from).Pick(own) }))
}

// A filledCache waits for its job to succeed. Until then a restart must
// compute its rows again, or their accumulator counts would be lost.
type filledCache struct {
	store *plan.Store
	space *spill.Space
	rows  values.Stored
}

func (s *scope) Cache(n *plan.Node, op plan.Cache) (plan.Rows, error) {
	in, err := s.flowOf(n.Inputs[0])
	if err != nil {
		return nil, err
	}
	space := spill.NewSpace(context.WithoutCancel(s.ctx), s.job.Budget, s.job.Codecs)
	s.caches = append(s.caches, filledCache{store: op.Owner.Store, space: space})
	filled, columns := len(s.caches)-1, plan.ColumnsOf(op.Defs)
	rows := newStored(space, plan.SchemaOf(columns), s.partitionsOf(n))
	if err := s.fill(rows, n, in, placesIn(n.Inputs[0], plan.ExprsOf(op.Defs))); err != nil {
		return nil, err
	}
	s.caches[filled].rows = values.Stored{Fields: plan.SchemaOf(columns), Rows: rows.count(), Stream: rows.stream, Partitions: s.partitionsOf(n)}
	return output(n, rows.stream(), plan.IDs(columns)), nil
}

// findCaching marks each Cache, and every node that depends on one.
func findCaching(p *plan.Plan) map[*plan.Node]bool {
	caching := map[*plan.Node]bool{}
	for _, n := range p.Nodes() {
		_, caches := n.Op.(plan.Cache)
		caching[n] = caches || slices.ContainsFunc(n.Inputs, func(in *plan.Node) bool { return caching[in] })
	}
	return caching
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
