package exec

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/group"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
)

const (
	// mostFolded is how many groups a worker folds at once before it passes them on.
	mostFolded = 1 << 15
	// fewRows is how many rows of a chunk are not worth folding ahead of the final fold.
	fewRows = 256
	// restBatches is how many batches go straight on, after combining has hardly lessened the rows.
	restBatches = 64
)

// Reduce folds each chunk by itself, then groups those partial results in the order
// of their chunks and folds them. So the function need not be commutative.
func (s *scope) Reduce(n *plan.Node, op plan.Reduce) (plan.Rows, error) {
	f, err := s.prepare(n)
	if err != nil {
		return nil, err
	}
	in, err := s.flowOf(n.Inputs[0])
	if err != nil {
		return nil, err
	}
	// A partial result is the keys, then the record.
	partial := slices.Concat(plan.ColumnsOf(op.Keys), op.Output)
	keySchema := plan.SchemaOf(partial[:len(op.Keys)])
	keys, record := column.Range(0, len(op.Keys)), column.Range(len(op.Keys), len(partial))
	grouper := group.New(s.space, plan.SchemaOf(partial), keys, nil)
	keysAt, argsAt := placesIn(n.Inputs[0], plan.ExprsOf(op.Keys)), placesIn(n.Inputs[0], op.Call.Args)

	whole := &folder{keySchema: keySchema} // a sequential job has one worker, and must not regroup its calls
	err = s.drain(in, f.transform(func(w *worker, _ push) push {
		c := f.newCaller(w, op.Call)
		fold := func(keys, args *column.Batch) error { return whole.add(c, c.bound.Args[0], keys, args) }
		if !s.sequential {
			fold = c.combiner(keySchema, grouper.Writer())
		}
		return f.inSlices(w, []*caller{c}, func(b *column.Batch) error { return fold(b.Pick(keysAt), b.Pick(argsAt)) })
	}))
	if err == nil && whole.groups > 0 {
		err = within(n, grouper.Writer().Add(whole.take(op.Again.Type), 0))
	}
	if err != nil {
		return nil, err
	}
	grouped, err := s.finish(n, grouper.Finish)
	at := places(plan.IDs(n.Columns), plan.IDs(partial))
	return rawFlow(n, grouped).then(f.transform(func(w *worker, next push) push {
		c, final := f.newCaller(w, op.Call), &folder{keySchema: keySchema}
		return func(b *column.Batch) error {
			for _, some := range b.Split(s.job.BatchRows) {
				if err := final.add(c, op.Again, some.Pick(keys), some.Pick(record)); err != nil {
					return err
				}
			}
			return next(final.take(op.Again.Type).Pick(at))
		}
	})), err
}

// combiner returns the first half of a reduce, for one worker.
func (c *caller) combiner(keySchema column.Schema, to column.Writer) func(keys, args *column.Batch) error {
	n, w, binding := c.node, c.worker, c.bound.Args[0]
	chunk, seen, folded, resting := &folder{keySchema: keySchema}, 0, 0, 0
	flush := func() error {
		if chunk.groups == 0 {
			return nil
		}
		if chunk.groups > folded*3/4 {
			resting = restBatches
		}
		folded = 0
		return w.add(n, to, chunk.take(binding.Type))
	}
	w.onChunkEnd(func(failed bool) error {
		seen = 0
		if failed {
			return nil
		}
		return flush()
	})
	return func(keys, b *column.Batch) error {
		seen += b.Len
		if seen <= fewRows || resting > 0 {
			resting = max(resting-1, 0)
			records := chunk.rows.Reserve(binding.Type, b.Len)
			if _, err := binding.Store(b, records, false); err != nil {
				return within(n, err)
			}
			return w.add(n, to, keys.With(bind.Load(records, b.Len, nil).Cols...))
		}
		folded += b.Len
		if err := chunk.add(c, binding, keys, b); err != nil || chunk.groups < mostFolded {
			return err
		}
		return flush()
	}
}

// A folder holds a record for each key, and folds more into them in place.
type folder struct {
	keySchema column.Schema
	table     *key.Table
	groups    int
	folded    bind.Array // by id

	rows            bind.Array
	ids, into, from []int32
}

func (f *folder) add(c *caller, records *bind.Binding, keys, b *column.Batch) error {
	if f.table == nil {
		f.table = key.NewTable(f.keySchema)
	}
	rows := f.rows.Reserve(records.Type, b.Len)
	if at, err := records.Store(b, rows, c.unshare); err != nil {
		return within(c.node, fmt.Errorf("%w\n  record: %s", err, records.Show(b, at)))
	}
	f.ids = f.table.Insert(keys, f.ids)
	folded := f.folded.Reserve(records.Type, f.table.Len())
	f.into, f.from = f.into[:0], f.from[:0]
	for row, id := range f.ids {
		if int(id) == f.groups {
			f.folded.At(f.groups).Set(f.rows.At(row))
			f.groups++
		} else {
			f.into, f.from = append(f.into, id), append(f.from, int32(row))
		}
	}
	c.SetOperand(c.Params[0], folded, f.into)
	c.SetOperand(c.Params[1], rows, f.from)
	c.SetOperand(c.Result, folded, f.into)
	_, err := c.call(len(f.from), func(i int) string { return "record: " + records.Show(b, int(f.from[i])) })
	return within(c.node, err)
}

// take returns the keys and their records, and starts afresh.
func (f *folder) take(record reflect.Type) *column.Batch {
	out := f.table.Keys().With(bind.Load(f.folded.Reserve(record, f.groups), f.groups, nil).Cols...)
	f.table, f.groups = nil, 0
	return out
}
