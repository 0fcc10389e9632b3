package aggregate

import (
	"math"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// The accumulators here cannot take a row out again, and use that frames move forwards.

// follows reports whether a span can be reached from another by dropping rows at the start, and adding at the end.
func (s Span) follows(other Span) bool {
	return other.From <= s.From && s.From < other.To && other.To <= s.To
}

// leaders finds the row of a frame that comes first in an order.
type leaders struct {
	call   *call
	taken  selection
	rows   Rows
	orders []key.Order // the last is the position

	// For each span, the rows that no later one beats; so the first is its best.
	// They are kept as runs, since in sorted input they are all.
	candidates [len(Frame{})][]Span
}

// displaces reports whether row i of b beats an earlier row.
func (l *leaders) displaces(b *column.Batch, i int, earlier int64) bool {
	other, j := l.rows.At(earlier)
	last := len(l.orders) - 1
	c := key.CompareRows(b, i, other, j, l.orders[:last])
	return c < 0 || c == 0 && l.orders[last].Desc
}

func (l *leaders) move(from, to *Frame) {
	for k, span := range to {
		runs, next := l.candidates[k], from[k].To
		if !span.follows(from[k]) {
			runs, next = runs[:0], span.From
		}
		for len(runs) > 0 && runs[0].To <= span.From {
			runs = runs[1:]
		}
		if len(runs) > 0 {
			runs[0].From = max(runs[0].From, span.From)
		}
		for row := next; row < span.To; row++ {
			runs = l.push(runs, row)
		}
		l.candidates[k] = runs
	}
}

func (l *leaders) push(runs []Span, row int64) []Span {
	b, i := l.rows.At(row)
	if !l.taken.takes(b, i) {
		return runs
	}
	for len(runs) > 0 {
		last := &runs[len(runs)-1]
		if !l.displaces(b, i, last.To-1) {
			break
		}
		last.To--
		if last.To == last.From {
			runs = runs[:len(runs)-1]
		}
	}
	if len(runs) > 0 && runs[len(runs)-1].To == row {
		runs[len(runs)-1].To++
		return runs
	}
	return append(runs, Span{row, row + 1})
}

func (l *leaders) appendTo(out *column.Vector) error {
	best := member{}
	for _, runs := range &l.candidates {
		if len(runs) == 0 {
			continue
		}
		if b, i := l.rows.At(runs[0].From); best.b == nil || l.displaces(b, i, best.row) {
			best = member{b, i, runs[0].From}
		}
	}
	if best.b == nil {
		out.AppendNull()
	} else {
		out.AppendFrom(best.b.Cols[l.call.Args[0]], best.i)
	}
	return nil
}

// queues combines the values of a frame by an associative operation.
type queues struct {
	call  *call
	taken selection
	rows  Rows
	spans [len(Frame{})]queue
}

// A queue divides a span in two. It knows the combination of the later part, and of
// each suffix of the earlier. When the earlier part is used up, the later takes its place.
type queue struct {
	suffixes []word // the shortest first
	later    word
}

func (q *queues) join(a, b word) word {
	switch {
	case !a.seen:
		return b
	case !b.seen:
		return a
	}
	return word{int64(q.call.fn.combine(uint64(a.bits), uint64(b.bits))), true}
}

func (q *queues) word(row int64) word {
	b, i := q.rows.At(row)
	switch v := b.Cols[q.call.Args[0]]; {
	case !q.taken.takes(b, i):
		return word{}
	case q.call.typ.Kind == column.Float:
		return word{int64(math.Float64bits(v.NearestFloat(i))), true}
	default:
		return word{v.Ints[i], true}
	}
}

func (q *queues) move(from, to *Frame) {
	for k, span := range to {
		s, next := &q.spans[k], from[k].To
		switch dropped := int(span.From - from[k].From); {
		case !span.follows(from[k]):
			s.suffixes, s.later, next = s.suffixes[:0], word{}, span.From
		case dropped <= len(s.suffixes):
			s.suffixes = s.suffixes[:len(s.suffixes)-dropped]
		default:
			s.suffixes, s.later = s.suffixes[:0], word{}
			var suffix word
			for row := next - 1; row >= span.From; row-- {
				suffix = q.join(q.word(row), suffix)
				s.suffixes = append(s.suffixes, suffix)
			}
		}
		for row := next; row < span.To; row++ {
			s.later = q.join(s.later, q.word(row))
		}
	}
}

func (q *queues) appendTo(out *column.Vector) error {
	var all word
	for _, s := range &q.spans {
		if len(s.suffixes) > 0 {
			all = q.join(all, s.suffixes[len(s.suffixes)-1])
		}
		all = q.join(all, s.later)
	}
	switch {
	case !all.seen:
		out.AppendNull()
	case out.Type.Kind == column.Float:
		out.AppendFloat(math.Float64frombits(uint64(all.bits)))
	default:
		out.AppendInt(all.bits)
	}
	return nil
}
