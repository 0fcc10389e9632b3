package aggregate

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/spill"
)

// maxTableBytes keeps a table's text within what one vector can hold.
const maxTableBytes = 3 << 30

// An Aggregator gives one row for each key: the keys, then the aggregates.
// Without keys it gives one row, even for no input.
type Aggregator struct {
	*layout
	space      *spill.Space
	writers    spill.Workers[*writer]
	partitions partitions
	shards     [spill.Fanout]shard
	spare      sync.Pool   // tables of keys that a partition is done with
	divided    atomic.Bool // whether any groups have gone to the partitions
}

// New returns an aggregator, or the error of [ResultType].
func New(space *spill.Space, schema column.Schema, keys []int, specs []Spec) (*Aggregator, error) {
	l, err := newLayout(schema, keys, specs)
	if err != nil {
		return nil, err
	}
	first := column.Range(0, len(keys))
	p := partitions{spill.NewPartitions(space, l.partial, first), spill.NewPartitions(space, l.rows, first)}
	return &Aggregator{layout: l, space: space, partitions: p}, nil
}

// PartialSchema is [Aggregator.PartialSchema] without an aggregator.
func PartialSchema(schema column.Schema, keys []int, specs []Spec) (column.Schema, error) {
	l, err := newLayout(schema, keys, specs)
	if err != nil {
		return nil, err
	}
	return l.partial, nil
}

type writer struct {
	*Aggregator
	table            *table
	merges           bool
	account          *spill.Account
	toStates, toRows *spill.PartitionWriter
	bypass           int64 // how many more rows go straight to the partitions, since a table merged too few
	hasDivided       bool
	positioner       column.Positioner
}

func (a *Aggregator) newWriter(merges bool) *writer {
	return a.writers.Add(&writer{
		Aggregator: a, table: a.newTable(), merges: merges, account: a.space.Account(),
		toStates: a.partitions.states.Writer(), toRows: a.partitions.rows.Writer(),
	})
}

// Writer returns a writer of input rows for one goroutine.
func (a *Aggregator) Writer() column.Writer { return a.newWriter(false) }

// PartialWriter returns a writer for the batches of another aggregator's [Aggregator.Export].
func (a *Aggregator) PartialWriter() column.Writer { return a.newWriter(true) }

// Schema describes the result.
func (a *Aggregator) Schema() column.Schema {
	schema := slices.Clone(a.rows[:a.keys])
	for _, out := range a.outputs[a.keys:] {
		schema = append(schema, column.Field{Name: out.call.Name, Type: out.call.typ})
	}
	return schema
}

// PartialSchema describes the batches of [Aggregator.Export]. It starts with the keys.
func (a *Aggregator) PartialSchema() column.Schema { return a.partial }

func (w *writer) Add(b *column.Batch, pos int64) error {
	take, pass := w.table.merge, w.toStates
	if !w.merges {
		b, take, pass = w.narrow(b, pos, &w.positioner), w.table.add, w.toRows
	}
	if w.bypass > 0 {
		w.bypass -= int64(b.Len)
		if err := pass.Add(b); err != nil {
			return err
		}
		return w.fillShards()
	}
	before := w.table.groups.Len()
	take(b)
	groups, taken, size := int64(w.table.groups.Len()), w.table.taken, w.table.size()
	slow := w.isSlow(2*(int(groups)-before) > b.Len)
	// Any array of the table may double with the next batch.
	if !slow && size < maxTableBytes && w.account.Work(2*size) {
		return nil
	}
	if slow || w.keys > 0 && groups > taken/2 {
		w.bypass = 128 * taken // then it tries again, in case the keys have changed
	}
	if slow && groups <= cachedGroups {
		w.bypass = 16 * taken
	}
	if err := w.divide(); err != nil {
		return err
	}
	return w.fillShards()
}

// cachedGroups is about how many fit the cache. One more batch would double the slots of their table.
const cachedGroups = 1<<17 - column.BatchRows

// isSlow reports whether the table merges so few of its rows that dividing them by hash first is faster.
// mostlyNew says that most of the latest keys were new, so that at least as many again are likely to come.
func (w *writer) isSlow(mostlyNew bool) bool {
	const earlyGroups = 1<<15 - column.BatchRows
	groups, taken := int64(w.table.groups.Len()), w.table.taken
	switch {
	case w.table.groups.Local():
		return false
	case groups > 2*cachedGroups || groups > cachedGroups && mostlyNew:
		return groups > taken/3
	}
	// Keys that have hardly repeated will most likely outgrow the cache. But they may come in rounds, so this guess is made once.
	return !w.hasDivided && groups > earlyGroups && groups > taken-taken/32
}

// divide moves the table's groups to the partitions.
func (w *writer) divide() error {
	w.divided.Store(true)
	w.hasDivided = true
	err := w.table.export(w.toStates.Add)
	w.table = w.newTable()
	w.account.Release()
	return err
}

// Export ends the input, as Finish does, but gives partial state. A key may come more than once.
func (a *Aggregator) Export(int) (column.Stream, error) {
	writers := a.writers.Take()
	tables := column.Parts(len(writers), func(i int, emit func(*column.Batch) error) error {
		w := writers[i]
		defer func() { w.table = nil; w.account.Release() }()
		return w.table.export(emit)
	})
	if !a.divided.Load() {
		return tables, nil
	}
	return tables.Then(column.Parts(spill.Fanout, a.exportPartition)), a.partitions.finish()
}

// Finish ends the input and returns the result, in any order.
func (a *Aggregator) Finish(parallelism int) (column.Stream, error) {
	writers, total := a.writers.Take(), int64(0)
	for _, w := range writers {
		total += w.table.size()
	}
	if a.divided.Load() || total >= maxTableBytes {
		return a.finishDivided(writers, parallelism)
	}
	if len(writers) == 0 {
		writers = []*writer{a.newWriter(false)}
	}
	writers, err := a.combine(writers, parallelism)
	if err != nil {
		return nil, err
	}
	all := column.StreamOf()
	for _, w := range writers {
		stream, err := w.results(parallelism)
		if err != nil {
			return nil, err
		}
		all = all.Then(stream)
	}
	return all, nil
}

// combine merges the workers' tables in pairs. It leaves one or two, which have no group in common.
func (a *Aggregator) combine(writers []*writer, parallelism int) ([]*writer, error) {
	const fewGroups = 4 * column.BatchRows
	slices.SortStableFunc(writers, func(x, y *writer) int { return y.table.groups.Len() - x.table.groups.Len() })
	for len(writers) > 1 {
		// Moving the other groups too would take the most time and memory in the last step, which has one thread.
		if last := writers[1].table; len(writers) == 2 && len(last.bags) == 0 && last.groups.Len() > fewGroups {
			return writers, writers[0].table.absorbCommon(last, a.space.Err)
		}
		half := (len(writers) + 1) / 2
		err := a.space.Parallel(parallelism, len(writers)-half, func(i int) error {
			into, from := writers[i], writers[half+i]
			defer func() { from.table = nil; from.account.Release() }()
			return into.table.absorb(from.table, a.space.Err)
		})
		if err != nil {
			return nil, err
		}
		writers = writers[:half]
	}
	return writers, nil
}

// results returns the output of the writer's table, which it takes away.
func (w *writer) results(parallelism int) (column.Stream, error) {
	t := w.table
	w.table = nil
	err := w.space.Parallel(parallelism, len(t.bags), func(i int) error {
		return t.bags[i].seal(w.space, max(parallelism/len(t.bags), 1))
	})
	const partRows = 2 * column.BatchRows
	groups := t.groups.Len()
	stream := column.Parts((groups+partRows-1)/partRows, func(part int, emit func(*column.Batch) error) error {
		return t.results(part*partRows, min((part+1)*partRows, groups), emit)
	})
	w.account.Force(t.size())
	return stream.Then(func() (column.Part, error) { w.account.Release(); return nil, nil }), err
}

// Close removes the aggregator's files before its space is closed.
func (a *Aggregator) Close() { a.partitions.close() }
