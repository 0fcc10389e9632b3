package aggregate

import (
	"errors"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// partitions hold, by the hash of the keys, exported states and rows that no table has seen.
type partitions struct{ states, rows *spill.Partitions }

func (p partitions) finish() error { return errors.Join(p.states.Finish(), p.rows.Finish()) }

func (p partitions) close() {
	p.states.Close()
	p.rows.Close()
}

func (p partitions) each(part int, states, rows func(*column.Batch) error) error {
	if err := spill.EachBatch(p.states.Blocks(part), states); err != nil {
		return err
	}
	return spill.EachBatch(p.rows.Blocks(part), rows)
}

func (a *Aggregator) finishDivided(writers []*writer, parallelism int) (column.Stream, error) {
	if err := a.space.Parallel(parallelism, len(writers), func(i int) error { return writers[i].divide() }); err != nil {
		return nil, err
	}
	if err := a.partitions.finish(); err != nil {
		return nil, err
	}
	return column.Parts(spill.Fanout, func(part int, emit func(*column.Batch) error) error {
		if a.shards[part].table != nil {
			return a.finishShard(part, emit)
		}
		return a.finishPartition(a.partitions, part, emit)
	}), nil
}

// exportPartition passes on the states of one partition, merged as far as a table of them fits.
func (a *Aggregator) exportPartition(part int, emit func(*column.Batch) error) error {
	p := a.partitions
	if err := a.shards[part].close(emit); err != nil {
		return err
	}
	defer p.states.Free(part)
	defer p.rows.Free(part)
	t, account := a.tableFor(p, part), a.space.Account()
	defer a.spare.Put(t.groups)
	defer account.Release()
	within := func(take func(*table, *column.Batch)) func(*column.Batch) error {
		return func(b *column.Batch) error {
			take(t, b)
			if size := t.size(); size < maxTableBytes && account.Work(2*size) {
				return nil
			}
			full := t
			t = a.newTable()
			return full.export(emit)
		}
	}
	if err := p.each(part, within((*table).merge), within((*table).add)); err != nil || t.taken == 0 {
		return err
	}
	return t.export(emit)
}

var errTooLarge = errors.New("the partition must be split")

// finishPartition merges one partition and passes on its groups, or splits it if it does not fit.
func (a *Aggregator) finishPartition(p partitions, part int, emit func(*column.Batch) error) error {
	if p.states.Rows(part)+p.rows.Rows(part) == 0 {
		return nil
	}
	defer p.states.Free(part)
	defer p.rows.Free(part)
	err := a.tryPartition(p, part, emit)
	if !errors.Is(err, errTooLarge) {
		return err
	}
	var finer partitions
	if finer.states, err = p.states.Split(part); err != nil {
		return err
	}
	if finer.rows, err = p.rows.Split(part); err != nil {
		return err
	}
	defer finer.close()
	for part := 0; part < spill.Fanout && err == nil; part++ {
		err = a.finishPartition(finer, part, emit)
	}
	return err
}

// tableFor returns an empty table for a partition. Its keys are to go back to the spare ones.
func (a *Aggregator) tableFor(p partitions, part int) *table {
	groups, reused := a.spare.Get().(*key.Table)
	if !reused {
		groups = key.NewTable(a.rows[:a.keys])
	}
	groups.Reserve(min(p.states.Rows(part)+p.rows.Rows(part), int(a.space.Quota()/256), min(a.keys, 1)<<18))
	return a.tableOf(groups)
}

func (a *Aggregator) tryPartition(p partitions, part int, emit func(*column.Batch) error) error {
	t, account := a.tableFor(p, part), a.space.Account()
	defer a.spare.Put(t.groups)
	defer account.Release()
	if len(t.bags) > 0 && !account.Work(4*(p.states.Size(part)+p.rows.Size(part))) {
		for _, b := range t.bags {
			b.onlyCount()
		}
	}
	within := func(take func(*column.Batch)) func(*column.Batch) error {
		return func(b *column.Batch) error {
			take(b)
			const fewGroups, smallTable = 16, 256 << 10 // splitting gains nothing below these
			size := t.size()
			fits := size < maxTableBytes && account.Work(2*size)
			if !fits && p.states.CanSplit() && t.groups.Len() > fewGroups && size > smallTable {
				return errTooLarge
			}
			return nil
		}
	}
	if err := p.each(part, within(t.merge), within(t.add)); err != nil {
		return err
	}
	for _, values := range t.bags {
		if err := a.seal(t, values, p, part); err != nil {
			return err
		}
	}
	return t.results(0, t.groups.Len(), emit)
}

// seal seals a bag of the table into which a partition has been merged.
func (a *Aggregator) seal(t *table, values *bag, p partitions, part int) error {
	if values.divert == nil {
		return values.seal(a.space, 1)
	}
	states := func(b *column.Batch) error {
		t.assign(b)
		values.merge(b.Cols[values.at:], t.ids)
		return nil
	}
	rows := func(b *column.Batch) error {
		t.assign(b)
		values.feed(values, b, t.ids)
		return nil
	}
	return values.sealFrom(a.space, func() error { return p.each(part, states, rows) })
}
