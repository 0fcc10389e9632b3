// Package window computes window functions: a value for each row, from the other rows of its partition.
//
// The rows of each partition are brought together and sorted. Batches of whole partitions are then evaluated in
// parallel. A partition that is too large for that is stored in pages, which may spill, and is
// evaluated from start to end. Either way a function only moves cursors over numbered rows, so
// its cost does not grow with the frame.
//
//	window.go     the operator
//	top.go        dropping rows that cannot have a high rank
//	pages.go      numbered rows
//	scan.go       where each row stands in its partition
//	frame.go      frames
//	functions.go  the table of functions, and the ranks
//	values.go     functions that fetch another row's value
package window

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A Spec is one window function, or any aggregate.
type Spec struct {
	aggregate.Spec
	IgnoreNulls bool
	Frame       Frame // for aggregates, and functions that say so
}

// A Window gives each row, followed by a column for each of its specs.
type Window struct {
	space         *spill.Space
	input, output column.Schema
	partition     []int
	order         []key.Order
	specs         []Spec
	sortsBack     bool
	sorted        *sorter.Hashed
}

// New returns a window, or says what is wrong with a spec.
// Unless inInputOrder is set, the rows come a partition at a time, each in its order.
func New(space *spill.Space, schema column.Schema, partition []int, order []key.Order, specs []Spec, inInputOrder bool) (*Window, error) {
	w := &Window{space: space, input: schema, output: schema, partition: partition, order: order, specs: specs}
	w.sortsBack = inInputOrder && len(partition)+len(order) > 0
	for _, spec := range specs {
		t, err := ResultType(spec, schema)
		if err == nil && spec.usesFrame() {
			err = spec.Frame.check(spec.name(), schema, order)
		}
		if err != nil {
			return nil, err
		}
		w.output = w.output.With(column.Field{Name: spec.name(), Type: t})
	}
	w.sorted = sorter.NewHashed(space, schema, partition, order)
	return w, nil
}

// Writer returns a writer for one goroutine.
func (w *Window) Writer() column.Writer { return w.sorted.Writer() }

// Finish ends the input and returns the result.
func (w *Window) Finish(parallelism int) (column.Stream, error) {
	large := func(partition column.Stream) (column.Stream, error) {
		return w.evaluateLarge(w.ahead(partition, parallelism))
	}
	stream, err := w.sorted.FinishGroups(parallelism, w.evaluateBatch, large)
	if err != nil || !w.sortsBack {
		return stream, err
	}
	defer w.sorted.Close()
	back := sorter.NewByPosition(w.space, w.output)
	if err := w.space.Feed(parallelism, stream, back.Writer); err != nil {
		return nil, err
	}
	return back.Finish(parallelism)
}

// evaluateBatch passes on the output for whole partitions.
func (w *Window) evaluateBatch(b *column.Batch, emit func(*column.Batch) error) error {
	var bounds []int64
	for _, start := range key.Bounds(b, w.partition) {
		bounds = append(bounds, int64(start))
	}
	stream, err := w.evaluate(&pages{only: b}, bounds)
	if err != nil {
		return err
	}
	return stream.Each(emit)
}

// ahead returns the same rows for one goroutine to read, and runs several parts at a time for it.
func (w *Window) ahead(stream column.Stream, parallelism int) column.Stream {
	return func() (column.Part, error) {
		var parts []column.Part
		for len(parts) < max(parallelism, 1) {
			part, err := stream()
			if err != nil {
				return nil, err
			}
			if part == nil {
				break
			}
			parts = append(parts, part)
		}
		if len(parts) == 0 {
			return nil, nil
		}
		batches := make([][]*column.Batch, len(parts))
		err := w.space.Parallel(parallelism, len(parts), func(i int) error {
			return parts[i](func(b *column.Batch) error {
				batches[i] = append(batches[i], b)
				return nil
			})
		})
		return column.StreamOf(slices.Concat(batches...)...).Each, err
	}
}

// evaluateLarge returns the output for one partition.
func (w *Window) evaluateLarge(partition column.Stream) (column.Stream, error) {
	rows, err := storePages(w.space, w.input.With(column.PositionField), partition)
	if err != nil {
		return nil, err
	}
	stream, err := w.evaluate(rows, []int64{0, rows.count})
	return stream.Then(func() (column.Part, error) {
		rows.store.Close()
		return nil, nil
	}), err
}

// evaluate returns the output for the partitions that start at bounds; the last of those is the end.
// The work is done in the calls of the stream, since each stretch of rows continues from the one before.
func (w *Window) evaluate(rows *pages, bounds []int64) (column.Stream, error) {
	s := &scan{Window: w, rows: rows, bounds: bounds, findsPeers: slices.ContainsFunc(w.specs, Spec.needsPeers)}
	evaluators := make([]evaluator, len(w.specs))
	for k, spec := range w.specs {
		var err error
		if evaluators[k], err = s.newEvaluator(spec); err != nil {
			return nil, err
		}
	}
	return func() (column.Part, error) {
		b, places := s.next()
		if b == nil {
			return nil, rows.err
		}
		out := &column.Batch{Len: b.Len, Cols: b.Cols[:len(w.input)]}
		for _, evaluate := range evaluators {
			v, err := evaluate(b, places)
			if rows.err != nil {
				return nil, rows.err
			}
			if err != nil {
				return nil, err
			}
			out = out.With(v)
		}
		if w.sortsBack {
			out = out.With(b.Cols[len(w.input)])
		}
		return func(emit func(*column.Batch) error) error { return emit(out) }, w.space.Err()
	}, nil
}
