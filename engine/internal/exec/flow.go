package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/values"
)

// A push takes a batch, whose vectors last until it returns and whose text lasts to the end of
// the chunk. It has the Columns of a node.
type push = func(*column.Batch) error

// A flow is the rows of a node, not yet run. It can be run once. If the
// node is partitioned, there is one segment, with a chunk for each partition.
type flow struct {
	segments []segment // in order
}

// A segment is a reader and the transforms that follow it.
type segment struct {
	node       *plan.Node
	open       func(ctx context.Context, workers int, borrow bool) (source.Reader, error)
	replays    bool // whether its rows have been counted already, or will be
	transforms []*transform
	over       func(error) // if not nil, hears how the segment went

	// deferred, if not nil, stands in for open. It gives a whole flow when the segment's turn comes.
	deferred func() (flow, error)
}

// A transform is one node's work on each batch.
type transform struct {
	node *plan.Node
	// start makes one worker's instance, which passes its rows to next. That is nil at the end of a flow.
	start func(w *worker, next push) push

	calls     bool        // whether it calls Go functions
	keepsText bool        // whether strings may outlive their chunk
	partial   bool        // whether its rows are not yet the node's
	renumbers bool        // whether it makes a [rowError] that of its own input
	satisfied func() bool // if not nil, says that it takes no more rows
}

// then returns f followed by more transforms.
func (f flow) then(more ...*transform) flow {
	f.segments = slices.Clone(f.segments)
	for i := range f.segments {
		f.segments[i].transforms = append(slices.Clip(f.segments[i].transforms), more...)
	}
	return f
}

// streamFlow returns the flow of a stream of n's rows, which is opened when its turn comes.
func streamFlow(n *plan.Node, open func() (column.Stream, error)) flow {
	return flow{segments: []segment{{node: n, open: func(context.Context, int, bool) (source.Reader, error) {
		stream, err := open()
		return &values.StreamReader{Stream: stream}, err
	}}}}
}

// deferredFlow returns a flow that is made when its turn comes.
func deferredFlow(start func() (flow, error)) flow {
	return flow{segments: []segment{{deferred: start}}}
}

// A scope is a whole attempt, or one step of a loop in it.
type scope struct {
	*attempt
	ctx      context.Context
	space    *spill.Space
	shared   map[*plan.Node]*stored
	narrowed map[*plan.Node]narrowing // what the joins above a source or a solution set need of it

	loop      *loop // nil outside a loop
	superstep int
}

var _ plan.Runner = (*scope)(nil)

func (a *attempt) newScope(ctx context.Context, l *loop) *scope {
	return &scope{
		attempt: a, ctx: ctx, loop: l, space: spill.NewSpace(ctx, a.job.Budget, a.job.Codecs),
		shared: map[*plan.Node]*stored{}, narrowed: map[*plan.Node]narrowing{},
	}
}

// flowOf returns the rows of n. It runs now whatever must see all its input first, unless a union defers that.
func (s *scope) flowOf(n *plan.Node) (flow, error) {
	if s.loop != nil && n.Loop == 0 {
		return s.loop.outer.flowOf(n)
	}
	rows, err := n.Op.Run(s, n)
	if err != nil {
		return flow{}, err
	}
	return rows.(flow), nil
}

// following returns the rows of n's first input, followed by a transform.
func (s *scope) following(n *plan.Node, tr *transform) (flow, error) {
	in, err := s.flowOf(n.Inputs[0])
	return in.then(tr), err
}

// eachBatch returns a transform without state, which gives a row for each row.
func eachBatch(n *plan.Node, f func(*column.Batch) *column.Batch) *transform {
	return &transform{node: n, renumbers: true, start: func(_ *worker, next push) push {
		return func(b *column.Batch) error { return next(f(b)) }
	}}
}

// picking returns the transform that picks n's columns from batches that have these.
func picking(n *plan.Node, have []expr.ID) *transform {
	at := places(plan.IDs(n.Columns), have)
	return eachBatch(n, func(b *column.Batch) *column.Batch { return b.Pick(at) })
}

// drain runs f into a last transform.
func (s *scope) drain(f flow, end *transform) error {
	chunks := int64(0)
	for waiting := slices.Clone(f.segments); len(waiting) > 0; {
		seg := waiting[0]
		waiting[0], waiting = segment{}, waiting[1:] // so that what it holds can be collected
		if slices.ContainsFunc(seg.transforms, func(tr *transform) bool { return tr.satisfied != nil && tr.satisfied() }) {
			continue
		}
		if seg.deferred != nil {
			inner, err := seg.deferred()
			if err != nil {
				return err
			}
			waiting = slices.Concat(inner.then(seg.transforms...).segments, waiting)
			continue
		}
		n, err := s.runSegment(seg, end, chunks)
		if seg.over != nil {
			seg.over(err)
		}
		if err != nil {
			return err
		}
		chunks += n
	}
	return nil
}

// drainInto runs input i of n into an operator, as the columns of l.
func (s *scope) drainInto(n *plan.Node, i int, l *plan.Layout, newWriter func() column.Writer) error {
	in, err := s.flowOf(n.Inputs[i])
	if err != nil {
		return err
	}
	return s.feed(n, in, placesIn(n.Inputs[i], l.Refs), newWriter)
}

// feed runs some columns of a flow into an operator of n.
func (s *scope) feed(n *plan.Node, in flow, at []int, newWriter func() column.Writer) error {
	var writers []column.Writer // by worker, for all segments
	return s.drain(in, &transform{node: n, start: func(w *worker, _ push) push {
		if w.index == len(writers) {
			writers = append(writers, newWriter())
		}
		writer := writers[w.index]
		add := inPieces(4*column.MaxBatchBytes, func(b *column.Batch) error { return w.add(n, writer, b) })
		return func(b *column.Batch) error { return add(b.Pick(at)) }
	}})
}

// add gives the rows that reach the end of a flow to an operator of n.
func (w *worker) add(n *plan.Node, to column.Writer, b *column.Batch) error {
	pos, err := w.position(b.Len)
	if err != nil {
		return err
	}
	return within(n, to.Add(b, pos))
}

// within says which operator an error of the operator's own comes from.
func within(n *plan.Node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", n.Title(), err)
}

// An operator takes all its input before it gives a row.
type operator interface {
	Writer() column.Writer
	Finish(parallelism int) (column.Stream, error)
}

// through runs the first input of n through an operator, and returns its output.
func (s *scope) through(n *plan.Node, l *plan.Layout, op operator) (column.Stream, error) {
	if err := s.drainInto(n, 0, l, op.Writer); err != nil {
		return nil, err
	}
	return s.finish(n, op.Finish)
}

func (s *scope) finish(n *plan.Node, finish func(parallelism int) (column.Stream, error)) (column.Stream, error) {
	defer s.figures.Of(n).Work()()
	stream, err := finish(s.parallelism(n))
	return stream, within(n, err)
}

// output returns the flow of n's rows, from a stream that has these columns.
func output(n *plan.Node, stream column.Stream, have []expr.ID) flow {
	at := places(plan.IDs(n.Columns), have)
	return streamFlow(n, func() (column.Stream, error) {
		return stream.Map(func(b *column.Batch) *column.Batch { return b.Pick(at) }), nil
	})
}

// rawFlow returns the flow of an operator's output, which a further transform makes into n's rows.
func rawFlow(n *plan.Node, stream column.Stream) flow {
	f := streamFlow(n, func() (column.Stream, error) { return stream, nil })
	f.segments[0].replays = true
	return f
}

// carry adds to l the columns of n that it passes on from input i, and returns their places.
func carry(l *plan.Layout, n *plan.Node, i int) (at []int) {
	given := plan.Uses(plan.Refs(n.Inputs[i].Columns)...)
	for _, c := range n.Columns {
		if given.Has(c.ID) {
			at = append(at, l.Add(expr.Ref(c)))
		}
	}
	return at
}

func idsOf(refs []*expr.Expr) []expr.ID {
	ids := make([]expr.ID, len(refs))
	for i, ref := range refs {
		ids[i] = ref.ID
	}
	return ids
}

// placesIn returns where the batches of n have the columns that refs name.
func placesIn(n *plan.Node, refs []*expr.Expr) []int { return places(idsOf(refs), plan.IDs(n.Columns)) }

// places returns where each of want is among have.
func places(want, have []expr.ID) []int {
	placeOf := make(map[expr.ID]int, len(have))
	for place, id := range have {
		placeOf[id] = place
	}
	at := make([]int, len(want))
	for i, id := range want {
		place, found := placeOf[id]
		if !found {
			panic(fmt.Sprintf("exec: the plan has lost column %d", id))
		}
		at[i] = place
	}
	return at
}

// keep returns the rows of b that are listed, in ascending order. That may be all.
func keep(b *column.Batch, rows []int32) *column.Batch {
	if len(rows) == b.Len {
		return b
	}
	return b.Take(rows)
}

func slice(b *column.Batch, from, to int) *column.Batch {
	if to-from == b.Len {
		return b
	}
	return b.Slice(from, to)
}

// inPieces passes batches on in pieces that weigh at most so many bytes.
func inPieces(bytes int64, next push) push {
	return func(b *column.Batch) error {
		for from, to := range b.Pieces(bytes) {
			if err := next(slice(b, from, to)); err != nil {
				return inSlice(from, err)
			}
		}
		return nil
	}
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
