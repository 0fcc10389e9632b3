package exec

import (
	"fmt"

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

// reduce folds each chunk by itself, then groups those partial results in the order
// of their chunks and folds them. So the function need not be commutative.
func (s *scope) reduce(n *plan.Node, in flow) (flow, error) {
	f, err := s.prepare(n)
	if err != nil {
		return flow{}, err
	}
	var keys layout
	keys.addAll(n.Keys[0])
	// A partial result is the keys, then the record.
	record := bind.Columns(n.Record)
	partial := append(append(column.Schema{}, keys.schema...), record...)
	partialKeys := firstColumns(len(keys.schema))
	grouper := group.New(s.space, partial, partialKeys, nil)

	whole := &folder{keySchema: keys.schema} // a plain loop has one worker, and must not regroup its calls
	err = s.drain(in, f.stage(func(c *caller, _ push) push {
		if s.plainLoop {
			return c.inSlices(func(b *column.Batch) error { return whole.add(c, n.Args[0], keys.of(b), b) })
		}
		return c.combiner(&keys, grouper.Writer())
	}))
	if err == nil && whole.groups > 0 {
		err = within(n, grouper.Writer().Add(whole.take(n), 0))
	}
	if err != nil {
		return flow{}, err
	}
	grouped, err := s.finish(n, grouper.Finish)
	if err != nil {
		return flow{}, err
	}
	records, err := bind.Bind(n.Record, record, n.Record)
	if err != nil {
		return flow{}, err
	}
	return rawFlow(n, grouped).then(f.stage(func(c *caller, next push) push {
		final := &folder{keySchema: keys.schema}
		return func(b *column.Batch) error {
			rows := &column.Batch{Len: b.Len, Cols: b.Cols[len(partialKeys):]}
			for from := 0; from < b.Len; from += s.job.BatchRows {
				to := min(from+s.job.BatchRows, b.Len)
				if err := final.add(c, records, b.Pick(partialKeys).Slice(from, to), rows.Slice(from, to)); err != nil {
					return err
				}
			}
			out := final.take(n)
			results := &column.Batch{Len: out.Len, Cols: out.Cols[len(partialKeys):]}
			if s.job.Share.Place(n.ID).WithKeys {
				results = results.With(out.Cols[:len(partialKeys)]...)
			}
			return next(results)
		}
	})), nil
}

// combiner returns the first half of a reduce, for one worker.
func (c *caller) combiner(keys *layout, to column.Writer) push {
	n, w := c.node, c.worker
	chunk, seen, folded, resting := &folder{keySchema: keys.schema}, 0, 0, 0
	flush := func() error {
		if chunk.groups == 0 {
			return nil
		}
		if chunk.groups > folded*3/4 {
			resting = restBatches
		}
		folded = 0
		return w.add(n, to, chunk.take(n))
	}
	w.onChunkEnd(func(failed bool) error {
		if seen = 0; failed {
			return nil
		}
		return flush()
	})
	return c.inSlices(func(b *column.Batch) error {
		if seen += b.Len; seen <= fewRows || resting > 0 {
			resting = max(resting-1, 0)
			records := chunk.rows.Reserve(n.Record, b.Len)
			if _, err := n.Args[0].Store(b, records, false); err != nil {
				return within(n, err)
			}
			return w.add(n, to, keys.of(b).With(bind.Load(records, b.Len, nil).Cols...))
		}
		folded += b.Len
		if err := chunk.add(c, n.Args[0], keys.of(b), b); err != nil || chunk.groups < mostFolded {
			return err
		}
		return flush()
	})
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
	return err
}

// take returns the keys and their records, and starts afresh.
func (f *folder) take(n *plan.Node) *column.Batch {
	out := f.table.Keys().With(bind.Load(f.folded.Reserve(n.Record, f.groups), f.groups, nil).Cols...)
	f.table, f.groups = nil, 0
	return out
}
