package aggregate

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// Rows are numbered rows, which may be in several batches.
type Rows interface {
	At(row int64) (b *column.Batch, i int)
}

// A Span is the rows From to To, without To. It is empty unless From is less than To.
type Span struct{ From, To int64 }

// A Frame is the rows that one result is about: up to three spans, in order.
type Frame [3]Span

// A Slider computes an aggregate of one frame after another. Its work for each
// is in proportion to the rows that enter and leave, except for lists and joined text.
type Slider struct {
	space  *spill.Space
	schema column.Schema
	call   *call
	rows   Rows
	frame  Frame
	moving accumulator // nil if each frame is gathered anew
}

// An accumulator knows the aggregate of the current frame.
type accumulator interface {
	move(from, to *Frame)
	appendTo(out *column.Vector) error
}

// NewSlider returns a slider over rows, or the error of [ResultType].
func NewSlider(space *spill.Space, spec Spec, schema column.Schema, rows Rows) (*Slider, error) {
	c, err := newCall(spec, schema)
	if err != nil {
		return nil, err
	}
	return &Slider{space: space, schema: schema, call: c, rows: rows, moving: newAccumulator(c, rows)}, nil
}

func newAccumulator(c *call, rows Rows) accumulator {
	var members set
	switch {
	case c.fn.rank != nil:
		return &leaders{call: c, taken: c.selection(), rows: rows, orders: c.fn.rank(c)}
	case c.fn.combine != nil && !c.Distinct:
		return &queues{call: c, taken: c.selection(), rows: rows}
	case c.quantiles != nil:
		members = newSortedValues(c)
	case c.fn.Name == "mode" && !c.Distinct:
		members = newFrequencies(c)
	case c.fn.combine == nil && c.fn.state != nil:
		s := c.fn.state(c).new().(invertible)
		s.grow(1, 1)
		members = &totals{call: c, state: s, appender: s.appender(c), args: make([]*column.Vector, len(c.Args))}
	default:
		return nil
	}
	if c.Distinct {
		members = &distinctSet{set: members, args: c.Args, counts: map[string]*int64{}}
	}
	return &differences{members, c.selection(), rows}
}

// Next returns the aggregate of each frame.
func (s *Slider) Next(frames []Frame) (*column.Vector, error) {
	if s.moving == nil {
		return s.gather(frames)
	}
	out := column.New(s.call.typ, len(frames))
	for i := range frames {
		s.moving.move(&s.frame, &frames[i])
		s.frame = frames[i]
		if err := s.moving.appendTo(out); err != nil {
			return nil, &ResultError{i, err}
		}
	}
	return out, nil
}

// gather makes a group of each different frame.
func (s *Slider) gather(frames []Frame) (*column.Vector, error) {
	cols := append([]int{}, s.call.Args...)
	spec := s.call.Spec
	spec.Args, spec.Order = column.Range(0, len(cols)), nil
	for _, o := range s.call.Order {
		cols = append(cols, o.Col)
		o.Col = len(cols) - 1
		spec.Order = append(spec.Order, o)
	}
	spec.Filter = nil
	schema, taken := s.schema.Pick(cols), s.call.selection()
	var parts []*column.Vector
	for len(frames) > 0 {
		rows, groups := column.NewBatch(schema, 0), int32(0)
		var ids, results []int32
		for ; len(results) < len(frames) && rows.Len < 16*column.BatchRows; results = append(results, groups-1) {
			k := len(results)
			if k > 0 && frames[k] == frames[k-1] {
				continue
			}
			for _, span := range frames[k] {
				for row := span.From; row < span.To; row++ {
					if b, i := s.rows.At(row); taken.takes(b, i) {
						for c, v := range rows.Cols {
							v.AppendFrom(b.Cols[cols[c]], i)
						}
						rows.Len, ids = rows.Len+1, append(ids, groups)
					}
				}
			}
			groups++
		}
		byGroup, err := OfGroups(s.space, spec, schema, rows, ids, int(groups))
		if err != nil {
			return nil, err
		}
		parts, frames = append(parts, byGroup.Take(results)), frames[len(results):]
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return column.Concat(s.call.typ, parts...), nil
}

// A member is a row of a frame.
type member struct {
	b   *column.Batch
	i   int
	row int64
}

// A set is told of each row that enters the frame, with sign 1, or leaves it, with sign -1.
type set interface {
	step(m member, sign int64)
	appendTo(out *column.Vector) error
}

// differences is the accumulator of a set.
type differences struct {
	set
	taken selection
	rows  Rows
}

func (d *differences) move(from, to *Frame) {
	for k := range from {
		d.stepOutside(from[k], to[k], -1)
	}
	for k := range to {
		d.stepOutside(to[k], from[k], 1)
	}
}

// stepOutside steps through the rows of span that are not in other.
func (d *differences) stepOutside(span, other Span, sign int64) {
	for row := span.From; row < span.To; row++ {
		if other.From <= row && row < other.To {
			row = other.To - 1
		} else if b, i := d.rows.At(row); d.taken.takes(b, i) {
			d.step(member{b, i, row}, sign)
		}
	}
}

// totals is the set of an invertible state.
type totals struct {
	call     *call
	state    invertible
	appender appender
	of       *column.Batch
	args     []*column.Vector
}

func (t *totals) step(m member, sign int64) {
	if m.b != t.of {
		t.of = m.b
		for k, c := range t.call.Args {
			t.args[k] = m.b.Cols[c]
		}
	}
	t.state.step(t.args, m.i, sign)
}

func (t *totals) appendTo(out *column.Vector) error { return t.appender(out, 0) }

// A distinctSet passes on only the first row of a value to enter, and the last to leave.
type distinctSet struct {
	set
	args    []int
	counts  map[string]*int64
	encoded []byte
}

func (d *distinctSet) step(m member, sign int64) {
	d.encoded = d.encoded[:0]
	for _, c := range d.args {
		d.encoded = key.AppendOrdered(d.encoded, m.b.Cols[c], m.i, false)
	}
	m.row = 0 // any row may stand for the value
	count := d.counts[string(d.encoded)]
	if count == nil {
		count = new(int64)
		d.counts[string(d.encoded)] = count
		d.set.step(m, 1)
	}
	*count += sign
	if *count == 0 {
		delete(d.counts, string(d.encoded))
		d.set.step(m, -1)
	}
}
