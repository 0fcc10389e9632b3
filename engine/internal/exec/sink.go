package exec

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/spill"
)

// writeAll runs every sink of the plan, and commits them together.
func (s *scope) writeAll() error {
	roots := s.plan.Roots
	writers := make([]sink.Writer, 0, len(roots))
	committed := 0
	defer func() {
		for _, w := range writers[committed:] {
			w.Abort()
		}
	}()
	for _, n := range roots {
		w, err := s.openSink(n)
		if err != nil {
			s.final = true // another attempt would be refused in the same way
			return err
		}
		writers = append(writers, w)
	}
	for i, n := range roots {
		if err := s.write(n, writers[i]); err != nil {
			return err
		}
	}
	// Held rows go out after the files are complete, and before they appear: either may still fail.
	for _, held := range []bool{false, true} {
		for i, w := range writers {
			if _, is := w.(*heldWriter); is == held {
				if err := s.timed(roots[i], w.Finish); err != nil {
					return err
				}
			}
		}
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	s.final = true
	for i, w := range writers {
		if err := s.timed(roots[i], w.Commit); err != nil {
			return err
		}
		committed++
	}
	return nil
}

// timed gives the time of work to n.
func (s *scope) timed(n *plan.Node, work func() error) error {
	defer s.figures.Of(n).Work()()
	return work()
}

func (s *scope) openSink(n *plan.Node) (sink.Writer, error) {
	defer s.figures.Of(n).Work()()
	op := n.Op.(plan.Write)
	direct, ok := op.Sink.(sink.Direct)
	if !ok {
		return op.Sink.Open(s.ctx, op.Schema)
	}
	held := &heldWriter{scope: s, figures: s.figures.Of(n), sink: direct, schema: op.Schema, buffer: spill.NewBuffer(s.space, op.Schema)}
	held.rows = held.buffer.Writer()
	held.streams = direct.Streams() && len(s.plan.Roots) == 1 && (!s.job.Restart.Allowed() || s.sequential)
	return held, nil
}

// Write gives no rows: writeAll runs the roots.
func (s *scope) Write(*plan.Node, plan.Write) (plan.Rows, error) { return flow{}, nil }

func (s *scope) write(n *plan.Node, to sink.Writer) error {
	in, err := s.flowOf(n.Inputs[0])
	if err != nil {
		return err
	}
	rows, from := &s.figures.Of(n).Rows, placesIn(n.Inputs[0], n.Op.(plan.Write).From)
	_, countsItself := to.(*heldWriter)
	end := &transform{node: n}
	end.start = func(w *worker, _ push) push {
		encoder := to.NewEncoder()
		write := inOrder(w, end, func(b sink.Block) sink.Block { return b }, to.Write)
		return inPieces(mostHeldBytes/mostHeld, func(b *column.Batch) error {
			block, err := encoder.Encode(b.Pick(from))
			if err != nil {
				return err
			}
			if !countsItself {
				rows.Add(int64(b.Len))
			}
			return write(block)
		})
	}
	return s.drain(in, end)
}
