package group

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A Side is one input of a [CoGrouper].
type Side struct {
	Schema column.Schema
	Keys   []int
	Order  []key.Order // within a group
}

// A CoGrouper brings together the rows of two inputs that have the same key. A key
// with a missing value matches nothing: its rows form a group on their own side.
//
// It sorts the rows of both as one set, each with the other side's columns missing.
type CoGrouper struct {
	sides  [2]Side
	starts [2]int // where each side's columns are
	common []*column.Type
	schema column.Schema
	keys   []int
	side   int // the column that tells the sides apart
	groups *Grouper
}

// NewCo returns a CoGrouper, or says why the keys cannot be compared.
func NewCo(space *spill.Space, left, right Side) (*CoGrouper, error) {
	if len(left.Keys) != len(right.Keys) {
		return nil, errors.New("the two sides have different numbers of keys")
	}
	c := &CoGrouper{sides: [2]Side{left, right}}
	for k, at := range left.Keys {
		t, err := key.Common(left.Schema[at].Type, right.Schema[right.Keys[k]].Type)
		if err != nil {
			return nil, fmt.Errorf("key %s: %w", left.Schema[at].Name, err)
		}
		c.common = append(c.common, t)
		c.schema = append(c.schema, column.Field{Name: left.Schema[at].Name, Type: t})
	}
	c.schema = append(c.schema, column.Field{Name: "unmatched key", Type: column.BytesType})
	c.keys, c.side = column.Range(0, len(c.schema)), len(c.schema)
	c.schema = append(c.schema, column.Field{Name: "side", Type: column.BoolType})
	order := []key.Order{{Col: c.side}}
	for s, side := range c.sides {
		c.starts[s] = len(c.schema)
		for _, o := range side.Order {
			o.Col += len(c.schema)
			order = append(order, o)
		}
		c.schema = append(c.schema, side.Schema...)
	}
	c.groups = New(space, c.schema, c.keys, order)
	return c, nil
}

// Left returns a writer of the left input for one goroutine.
func (c *CoGrouper) Left() column.Writer { return &sideWriter{c, 0, c.groups.Writer()} }

// Right returns a writer of the right input for one goroutine.
func (c *CoGrouper) Right() column.Writer { return &sideWriter{c, 1, c.groups.Writer()} }

type sideWriter struct {
	*CoGrouper
	which int
	out   column.Writer
}

func (w *sideWriter) Add(b *column.Batch, pos int64) error {
	keys := b.Pick(w.sides[w.which].Keys)
	both, alone := &column.Batch{Len: b.Len}, make([]bool, b.Len)
	for k, v := range keys.Cols {
		aligned, lost := key.Align(v, w.common[k])
		aligned = aligned.WithNulls(lost)
		for i, missing := range aligned.Null {
			alone[i] = alone[i] || missing
		}
		both.Cols = append(both.Cols, aligned)
	}
	// A key that can match nothing is set apart by its side and its own value.
	unmatched := column.New(column.BytesType, b.Len)
	var encoded []byte
	for i := range b.Len {
		encoded = encoded[:0]
		if alone[i] {
			encoded = append(encoded, byte(w.which))
			for _, v := range keys.Cols {
				encoded = key.AppendOrdered(encoded, v, i, false)
			}
		}
		unmatched.AppendBytes(encoded)
	}
	both = both.With(unmatched, column.FromInts(column.BoolType, slices.Repeat([]int64{int64(w.which)}, b.Len)))
	for s, side := range w.sides {
		for c, f := range side.Schema {
			if s == w.which {
				both.Cols = append(both.Cols, b.Cols[c])
			} else {
				both.Cols = append(both.Cols, column.Nulls(f.Type, b.Len))
			}
		}
	}
	return w.out.Add(both, pos)
}

// Finish ends both inputs, and returns batches of whole groups for [CoGrouper.Split].
func (c *CoGrouper) Finish(parallelism int) (column.Stream, error) {
	return c.groups.Finish(parallelism)
}

// Split takes a batch of Finish apart. Group g is the rows lb[g] to lb[g+1] of l, and rb[g] to rb[g+1] of r.
func (c *CoGrouper) Split(b *column.Batch) (l, r *column.Batch, lb, rb []int32) {
	var rows [2][]int32
	starts := Bounds(b, c.keys)
	for g, start := range starts {
		lb, rb = append(lb, int32(len(rows[0]))), append(rb, int32(len(rows[1])))
		for i := start; g+1 < len(starts) && i < starts[g+1]; i++ {
			side := b.Cols[c.side].Ints[i]
			rows[side] = append(rows[side], i)
		}
	}
	of := func(s int) *column.Batch {
		return b.Pick(column.Range(c.starts[s], c.starts[s]+len(c.sides[s].Schema))).Take(rows[s])
	}
	return of(0), of(1), lb, rb
}
