// Package group holds the operators that see whole groups, which they get by sorting:
// [Grouper] and [CoGrouper]. [Distinct] keeps one row of each, and [First] a few.
//
// The input may be of any size, but one group must fit in memory, except for those two.
package group

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A Grouper gives its input by key, in batches of whole groups. [Bounds] finds them.
type Grouper = sorter.Sorter

// New returns a grouper. The rows of a group come by order, and then as in the input.
func New(space *spill.Space, schema column.Schema, keys []int, order []key.Order) *Grouper {
	return sorter.NewGrouped(space, schema, keys, order)
}

// Bounds returns the row at which each group of b starts, and then b.Len.
func Bounds(b *column.Batch, keys []int) []int32 { return key.Bounds(b, keys) }

// inInputOrder sorts a stream by its last column, a position, and drops that.
func inInputOrder(space *spill.Space, schema column.Schema, stream column.Stream, parallelism int) (column.Stream, error) {
	back := sorter.NewByPosition(space, schema)
	if err := space.Feed(parallelism, stream, back.Writer); err != nil {
		return nil, err
	}
	return back.Finish(parallelism)
}

// A Distinct gives the earliest row of each key, in input order.
type Distinct struct {
	space    *spill.Space
	schema   column.Schema
	earliest *aggregate.Aggregator
	cols     []int // where the aggregator's output has each column, and then the position if order matters
}

// NewDistinct returns a Distinct.
func NewDistinct(space *spill.Space, schema column.Schema, keys []int) *Distinct {
	return newDistinct(space, schema, keys, true)
}

// NewUnorderedDistinct returns a Distinct that gives its rows in any order, which spares a sort.
func NewUnorderedDistinct(space *spill.Space, schema column.Schema, keys []int) *Distinct {
	return newDistinct(space, schema, keys, len(keys) == 0)
}

func newDistinct(space *spill.Space, schema column.Schema, keys []int, ordered bool) *Distinct {
	d := &Distinct{space: space, schema: schema}
	var specs []aggregate.Spec
	for c := range schema {
		at := slices.Index(keys, c)
		if at < 0 {
			at, specs = len(keys)+len(specs), append(specs, aggregate.Spec{Func: "first", Args: []int{c}})
		}
		d.cols = append(d.cols, at)
	}
	if ordered {
		d.cols, specs = append(d.cols, len(keys)+len(specs)), append(specs, aggregate.Spec{Func: aggregate.Position})
	}
	d.earliest, _ = aggregate.New(space, schema, keys, specs) // these apply to any column
	return d
}

// Writer returns a writer for one goroutine.
func (d *Distinct) Writer() column.Writer { return d.earliest.Writer() }

// Finish ends the input and returns the result.
func (d *Distinct) Finish(parallelism int) (column.Stream, error) {
	rows, err := d.earliest.Finish(parallelism)
	if err != nil {
		return nil, err
	}
	if len(d.cols) == len(d.schema) {
		return rows.Map(func(b *column.Batch) *column.Batch { return b.Pick(d.cols) }), nil
	}
	return inInputOrder(d.space, d.schema, rows.Map(func(b *column.Batch) *column.Batch {
		b = b.Pick(d.cols)
		if positions := b.Cols[len(d.schema)]; positions.Null != nil { // the group of no keys and no rows
			return b.Take(positions.Present())
		}
		return b
	}), parallelism)
}
