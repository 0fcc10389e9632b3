package aggregate

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

// MaxSorted is the most groups that come sorted by key. More come in order of hash.
const MaxSorted = 100_000

// maxTableBytes keeps a table's text within what one vector can hold.
const maxTableBytes = 3 << 30

// An Aggregator gives one row for each key: the keys, then the aggregates.
// Without keys it gives one row, even for no input.
type Aggregator struct {
	*layout
	space      *spill.Space
	writers    spill.Workers[*writer]
	partitions *spill.Partitions
	divided    atomic.Bool // whether any groups have gone to the partitions
}

// New returns an aggregator, or the error of [ResultType].
func New(space *spill.Space, schema column.Schema, keys []int, specs []Spec) (*Aggregator, error) {
	for _, spec := range specs {
		if spec.Func.WindowOnly() {
			return nil, fmt.Errorf("%s has a value for each row, so it belongs in Window", spec.Func)
		}
	}
	l, err := newLayout(schema, keys, specs)
	if err != nil {
		return nil, err
	}
	return &Aggregator{layout: l, space: space, partitions: spill.NewPartitions(space, l.partial, column.Range(0, len(keys)))}, nil
}

type writer struct {
	*Aggregator
	table   *table
	merges  bool
	account *spill.Account
	out     *spill.PartitionWriter
	passing bool // whether its table is kept small, only to merge the commonest keys
}

func (a *Aggregator) newWriter(merges bool) *writer {
	return a.writers.Add(&writer{a, a.newTable(), merges, a.space.Account(), a.partitions.Writer(), false})
}

// Writer returns a writer of input rows for one goroutine.
func (a *Aggregator) Writer() column.Writer { return a.newWriter(false) }

// PartialWriter returns a writer for the batches of another aggregator's [Aggregator.Export].
func (a *Aggregator) PartialWriter() column.Writer { return a.newWriter(true) }

// PartialSchema describes the batches of [Aggregator.Export]. It starts with the keys.
func (a *Aggregator) PartialSchema() column.Schema { return a.partial }

func (w *writer) Add(b *column.Batch, pos int64) error {
	if w.merges {
		w.table.merge(b)
	} else {
		w.table.add(b, pos)
	}
	const smallTable = 1 << 14
	groups := w.table.groups
	if !groups.Dense() && futile(groups.Len(), w.table.rows) {
		w.passing = true
		return w.divide()
	}
	if w.passing && groups.Len() > smallTable {
		w.divided.Store(true)
		err := w.table.export(w.out.Add)
		groups.Reset()
		w.table = w.tableOf(groups)
		return err
	}
	// Any array of the table may double with the next batch.
	if size := w.table.size(); size < maxTableBytes && w.account.Work(2*size) {
		return nil
	}
	w.passing = w.passing || int64(groups.Len()) > w.table.rows/2
	return w.divide()
}

// divide moves the table's groups to the partitions.
func (w *writer) divide() error {
	w.divided.Store(true)
	err := w.table.export(w.out.Add)
	w.table = w.newTable()
	w.account.Release()
	return err
}

// Export ends the input, as Finish does, but passes on partial state. A key may come more than once.
func (a *Aggregator) Export(emit func(*column.Batch) error) error {
	for _, w := range a.writers.Take() {
		if err := w.table.export(emit); err != nil {
			return err
		}
		w.account.Release()
	}
	defer a.partitions.Close()
	err := a.partitions.Finish()
	for part := 0; part < spill.Fanout && err == nil; part++ {
		err = spill.EachBatch(a.partitions.Blocks(part), emit)
	}
	return err
}

// Finish ends the input and returns the result, in an order that depends only on the keys.
func (a *Aggregator) Finish(parallelism int) (column.Stream, error) {
	return a.finish(parallelism, true)
}

// FinishUnordered is Finish for a caller that has no use for the order.
func (a *Aggregator) FinishUnordered(parallelism int) (column.Stream, error) {
	return a.finish(parallelism, false)
}

func (a *Aggregator) finish(parallelism int, ordered bool) (column.Stream, error) {
	writers, total := a.writers.Take(), int64(0)
	for _, w := range writers {
		total += w.table.size()
	}
	if a.divided.Load() || total >= maxTableBytes {
		return a.finishDivided(writers, parallelism, ordered)
	}
	if len(writers) == 0 {
		writers = []*writer{a.newWriter(false)}
	}
	t, err := a.combine(writers, parallelism)
	if err != nil {
		return nil, err
	}
	if err := a.space.Parallel(parallelism, len(t.bags), func(i int) error { t.bags[i].seal(); return nil }); err != nil {
		return nil, err
	}
	var parts int
	var groups func(part int) []int32
	if ordered && t.groups.Len() > MaxSorted {
		parts, groups = t.hashOrder()
	} else {
		all := column.Sequence(t.groups.Len())
		if ordered {
			all = key.Sort(t.groups.Keys(), a.keyOrder())
		}
		chunks := slices.Collect(slices.Chunk(all, 2*column.BatchRows))
		parts, groups = len(chunks), func(part int) []int32 { return chunks[part] }
	}
	stream := column.Parts(parts, func(part int, emit func(*column.Batch) error) error { return t.results(groups(part), emit) })
	account := writers[0].account
	account.Force(t.size())
	return stream.Then(func() (column.Part, error) { account.Release(); return nil, nil }), nil
}

// combine merges the workers' tables in pairs until one is left.
func (a *Aggregator) combine(writers []*writer, parallelism int) (*table, error) {
	slices.SortStableFunc(writers, func(x, y *writer) int { return y.table.groups.Len() - x.table.groups.Len() })
	for len(writers) > 1 {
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
	t := writers[0].table
	writers[0].table = nil
	return t, nil
}

func (a *Aggregator) finishDivided(writers []*writer, parallelism int, ordered bool) (column.Stream, error) {
	if err := a.space.Parallel(parallelism, len(writers), func(i int) error { return writers[i].divide() }); err != nil {
		return nil, err
	}
	if err := a.partitions.Finish(); err != nil {
		return nil, err
	}
	stream := column.Parts(spill.Fanout, func(part int, emit func(*column.Batch) error) error {
		return a.finishPartition(a.partitions, part, ordered, emit)
	})
	if !ordered {
		return stream, nil
	}
	return a.sortIfFew(stream, parallelism)
}

// sortIfFew reads ahead until it knows whether there are more than MaxSorted groups.
func (a *Aggregator) sortIfFew(stream column.Stream, parallelism int) (column.Stream, error) {
	var schema column.Schema
	for _, out := range a.outputs {
		schema = append(schema, column.Field{Name: out.spec.Name, Type: out.typ})
	}
	var groups atomic.Int64
	ahead := spill.NewBuffer(a.space, schema)
	err := a.space.Pour(parallelism, func() (column.Part, error) {
		if groups.Load() > MaxSorted {
			return nil, nil
		}
		return stream.Map(func(b *column.Batch) *column.Batch { groups.Add(int64(b.Len)); return b })()
	}, ahead.Writer)
	if err != nil {
		return nil, err
	}
	head, err := ahead.Finish(parallelism)
	if err != nil || groups.Load() > MaxSorted {
		return head.Then(stream), err
	}
	defer ahead.Close()
	byKey := sorter.New(a.space, schema, a.keyOrder(), -1)
	if err := a.space.Pour(parallelism, head, byKey.Writer); err != nil {
		return nil, err
	}
	return byKey.Finish(parallelism)
}

var errTooLarge = errors.New("the partition must be split")

// finishPartition merges one partition and passes on its groups, or splits it if it does not fit.
func (a *Aggregator) finishPartition(p *spill.Partitions, part int, ordered bool, emit func(*column.Batch) error) error {
	if len(p.Blocks(part)) == 0 {
		return nil
	}
	defer p.Free(part)
	if err := a.tryPartition(p, part, ordered, emit); !errors.Is(err, errTooLarge) {
		return err
	}
	finer, err := p.Split(part)
	if err != nil {
		return err
	}
	defer finer.Close()
	for part := 0; part < spill.Fanout && err == nil; part++ {
		err = a.finishPartition(finer, part, ordered, emit)
	}
	return err
}

// seal seals the bags of a table into which blocks have been merged, one bag at a time.
func (a *Aggregator) seal(t *table, blocks []*spill.Block) (err error) {
	for k := 0; k < len(t.states) && err == nil; k++ {
		switch values, ok := t.states[k].(*bag); {
		case !ok:
		case values.divert == nil:
			values.seal()
		default:
			err = values.sealFrom(a.space, func() error {
				return spill.EachBatch(blocks, func(b *column.Batch) error {
					t.assign(&column.Batch{Len: b.Len, Cols: b.Cols[:len(t.keys)]})
					values.merge(b.Cols[t.needs[k].at:], t.ids)
					return nil
				})
			})
		}
	}
	return err
}

func (a *Aggregator) tryPartition(p *spill.Partitions, part int, ordered bool, emit func(*column.Batch) error) error {
	t, account := a.newTable(), a.space.Account()
	defer account.Release()
	t.groups.Reserve(min(p.Rows(part), int(a.space.Share()/256), 1<<17))
	if len(t.bags) > 0 && !account.Work(4*p.Size(part)) {
		for _, b := range t.bags {
			b.onlyCount()
		}
	}
	err := spill.EachBatch(p.Blocks(part), func(b *column.Batch) error {
		t.merge(b)
		const fewGroups, smallTable = 16, 256 << 10 // splitting gains nothing below these
		size := t.size()
		if fits := size < maxTableBytes && account.Work(2*size); !fits && p.CanSplit() && t.groups.Len() > fewGroups && size > smallTable {
			return errTooLarge
		}
		return nil
	})
	if err == nil {
		err = a.seal(t, p.Blocks(part))
	}
	if err != nil {
		return err
	}
	if !ordered {
		return t.results(column.Sequence(t.groups.Len()), emit)
	}
	stretches, sorted := t.hashOrder()
	for i := 0; i < stretches && err == nil; i++ {
		err = t.results(sorted(i), emit)
	}
	return err
}
