package window

import (
	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
)

// A counter moves over rows, and counts those that a function sees: all, or those with a value.
type counter struct {
	rows       *pages
	col        int // that must not be missing, or -1
	row, count int64
}

func (s *scan) newCounter(spec Spec) counter {
	if spec.SkipMissing {
		return counter{rows: s.rows, col: spec.Args[0]}
	}
	return counter{col: -1}
}

func (c *counter) sees(row int64) int64 {
	if b, i := c.rows.At(row); b.Cols[c.col].IsNull(i) {
		return 0
	}
	return 1
}

// before returns how many rows count before this one.
func (c *counter) before(row int64) int64 {
	if c.col < 0 {
		return row
	}
	for ; c.row < row; c.row++ {
		c.count += c.sees(c.row)
	}
	for ; c.row > row; c.row-- {
		c.count -= c.sees(c.row - 1)
	}
	return c.count
}

// find returns the row that counts and has n such before it. There must be one.
func (c *counter) find(n int64) int64 {
	if c.col < 0 {
		return n
	}
	for c.count > n {
		c.before(c.row - 1)
	}
	for c.count < n || c.sees(c.row) == 0 {
		c.before(c.row + 1)
	}
	return c.row
}

// A spanCounter follows a span as it moves.
type spanCounter struct{ from, to, found counter }

func (s *scan) newSpanCounter(spec Spec) spanCounter {
	c := s.newCounter(spec)
	return spanCounter{c, c, c}
}

// nth returns the nth row that counts in a span, from 1, or else -1 and how many there are.
func (c *spanCounter) nth(span aggregate.Span, n int64, fromEnd bool) (row, count int64) {
	if span.From >= span.To {
		return -1, 0
	}
	first, end := c.from.before(span.From), c.to.before(span.To)
	switch {
	case n < 1 || n > end-first:
		return -1, end - first
	case fromEnd:
		return c.found.find(end - n), n
	}
	return c.found.find(first + n - 1), n
}

// shifted makes lag, with direction -1, and lead.
func shifted(direction int64) func(*scan, Spec) evaluator {
	return func(s *scan, spec Spec) evaluator {
		earlier, later := s.newSpanCounter(spec), s.newSpanCounter(spec)
		return func(b *column.Batch, places []place) (*column.Vector, error) {
			offsets, rows := spec.numbers(1, b), make([]int64, b.Len)
			for i, p := range places {
				switch offset := offsets.Ints[i] * direction; {
				case offsets.IsNull(i):
					rows[i] = -1
				case !spec.SkipMissing && offset >= p.partition.From-p.row && offset < p.partition.To-p.row:
					rows[i] = p.row + offset
				case offset < 0:
					rows[i], _ = earlier.nth(aggregate.Span{From: p.partition.From, To: p.row}, -offset, true)
				case offset > 0:
					rows[i], _ = later.nth(aggregate.Span{From: p.row + 1, To: p.partition.To}, offset, false)
				default:
					rows[i] = p.row
				}
			}
			found := s.rows.take(spec.Args[0], rows)
			if len(spec.Args) < 3 {
				return found, nil
			}
			out := column.New(found.Type, b.Len)
			for i, row := range rows {
				if row < 0 && !offsets.IsNull(i) {
					out.AppendFrom(b.Cols[spec.Args[2]], i)
				} else {
					out.AppendFrom(found, i)
				}
			}
			return out, nil
		}
	}
}

// nth makes the functions that count from one end of the frame.
func nth(fromEnd bool) func(*scan, Spec) evaluator {
	return func(s *scan, spec Spec) evaluator {
		frames, c := s.newFramer(spec.Frame), s.newSpanCounter(spec)
		counters := [...]spanCounter{c, c, c}
		return func(b *column.Batch, places []place) (*column.Vector, error) {
			wanted, rows := spec.numbers(1, b), make([]int64, b.Len)
			for i, frame := range frames.of(b, places) {
				rows[i] = -1
				n := wanted.Ints[i]
				for k := 0; k < len(frame) && rows[i] < 0 && n > 0 && !wanted.IsNull(i); k++ {
					at := k
					if fromEnd {
						at = len(frame) - 1 - k
					}
					row, passed := counters[at].nth(frame[at], n, fromEnd)
					rows[i], n = row, n-passed
				}
			}
			return s.rows.take(spec.Args[0], rows), nil
		}
	}
}
