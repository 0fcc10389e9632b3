package aggregate

import (
	"cmp"
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A replay passes on all rows of a bag.
type replay func(visit func(rows *column.Batch)) error

// seal works out the answers, once all values are in.
func (s *bag) seal(space *spill.Space, parallelism int) error {
	batches, distinct := s.batches(), s.seen != nil
	s.log, s.seen = nil, nil
	if s.name == inAnyOrder {
		return s.sealDistinct(space, batches, distinct, parallelism)
	}
	s.counts = make([]int64, s.groups)
	for _, b := range batches {
		for _, g := range b.Cols[0].Ints {
			s.counts[g]++
		}
	}
	rows := func(visit func(*column.Batch)) error {
		for k, b := range batches {
			batches[k] = nil
			visit(b)
		}
		return space.Err()
	}
	if s.name == asFloatSet {
		return s.sealFloats(space, rows, parallelism)
	}
	return s.sealSorted(space, rows)
}

// sealFrom is seal for a bag that has only counted its values, which again takes them in once more.
// Knowing the counts, quantiles need just one number for each value. Failing that, a sorter takes them.
func (s *bag) sealFrom(space *spill.Space, again func() error) error {
	rows := func(visit func(*column.Batch)) error {
		s.divert = visit
		return again()
	}
	account := space.Account()
	defer account.Release()
	if s.name == asFloatSet && account.Work(8*s.rows) {
		return s.sealFloats(space, rows, 1)
	}
	return s.sealSorted(space, rows)
}

// startFolders makes the folder of each call, and returns a function that feeds them rows of the log.
func (s *bag) startFolders() func(rows *column.Batch) {
	s.answers = map[*call]folder{}
	for _, c := range s.calls {
		if c.fn.fold != nil {
			s.answers[c] = c.fn.fold(c, s.counts)
			continue
		}
		inner := c.fn.state(c).new()
		inner.grow(s.groups, s.groups)
		s.answers[c] = inner
	}
	var ids []int32
	return func(rows *column.Batch) {
		ids = column.Grow(ids[:0], rows.Len)[:rows.Len]
		for i, g := range rows.Cols[0].Ints {
			ids[i] = int32(g)
		}
		for _, f := range s.answers {
			f.add(&column.Batch{Len: rows.Len, Cols: rows.Cols[1:]}, ids)
		}
	}
}

// sealFloats puts the values of each group side by side, and selects its quantiles without sorting.
func (s *bag) sealFloats(space *spill.Space, rows replay, parallelism int) error {
	ends, total := make([]int64, s.groups), int64(0)
	for g, n := range s.counts {
		ends[g], total = total, total+n
	}
	values := make([]float64, total)
	err := rows(func(b *column.Batch) {
		for i, x := range asFloats(b.Cols[1]) {
			end := &ends[b.Cols[0].Ints[i]]
			values[*end] = x
			*end++
		}
	})
	if err != nil {
		return err
	}
	tasks := min(s.groups, 4*parallelism)
	s.answers = map[*call]folder{}
	for _, c := range s.calls {
		parts := make([]*column.Vector, tasks)
		err := space.Parallel(parallelism, tasks, func(task int) error {
			parts[task] = column.New(c.typ, s.groups/tasks+1)
			for g := task * s.groups / tasks; g < (task+1)*s.groups/tasks; g++ {
				c.appendQuantiles(parts[task], s.counts[g], func(out *column.Vector, below int64, fraction float64) {
					appendFloat(out, selectQuantile(values[ends[g]-s.counts[g]:ends[g]], below, fraction))
				})
			}
			return nil
		})
		if err != nil {
			return err
		}
		s.answers[c] = computed{column.Concat(c.typ, parts...)}
	}
	return nil
}

// computed is a folder whose results, by group, are already known.
type computed struct{ byGroup *column.Vector }

func (computed) add(*column.Batch, []int32) {}

func (f computed) result(_ *call, groups []int32) (*column.Vector, error) {
	return f.byGroup.Take(groups), nil
}

// sealDistinct feeds each row to the folders once. distinct says that there are no repeats.
func (s *bag) sealDistinct(space *spill.Space, log []*column.Batch, distinct bool, parallelism int) error {
	feed := s.startFolders()
	if distinct {
		for _, b := range log[0].Split(column.BatchRows) {
			feed(b)
		}
		return nil
	}
	// Divide the log by hash, so that each bucket's table stays in the cache.
	const bucketBits = 8
	var pieces []*column.Batch
	for _, whole := range log {
		pieces = append(pieces, whole.Split(16*column.BatchRows)...)
	}
	clear(log)
	divided := make([][1 << bucketBits]*column.Batch, len(pieces))
	err := space.Parallel(parallelism, len(pieces), func(k int) error {
		b := pieces[k]
		pieces[k] = nil
		order, starts := key.ByTopBits(key.Hash(b.Cols, b.Len, nil), bucketBits)
		b = b.Take(order)
		for bucket := range divided[k] {
			divided[k][bucket] = b.Slice(int(starts[bucket]), int(starts[bucket+1]))
		}
		return nil
	})
	if err != nil {
		return err
	}
	var feeding sync.Mutex
	tables := sync.Pool{New: func() any { return key.NewTable(s.schema) }}
	return space.Parallel(parallelism, 1<<bucketBits, func(bucket int) error {
		table := tables.Get().(*key.Table)
		defer tables.Put(table)
		table.Reset()
		var ids []int32
		for k := range divided {
			ids = table.Insert(divided[k][bucket], ids)
		}
		feeding.Lock()
		defer feeding.Unlock()
		feed(table.Keys())
		return nil
	})
}

// sealSorted feeds the folders from a sorter.
func (s *bag) sealSorted(space *spill.Space, rows replay) error {
	values := key.Ascending(column.Range(0, len(s.schema)-len(s.orders))) // with the group
	var ties []key.Order
	for _, o := range s.orders {
		o.Col++
		ties = append(ties, o)
	}
	wanted := slices.Concat(values, ties)
	if s.name == byRow {
		wanted = slices.Concat(values[:1], ties)
	}
	if s.distinct {
		rows = withoutRepeats(s.sorted(space, rows, slices.Concat(values, ties)), values)
	}
	if s.name == inAnyOrder {
		return rows(s.startFolders())
	}
	// The sorter has seen every row, and so the counts are complete, before it passes any on.
	clear(s.counts)
	counted := func(visit func(*column.Batch)) error {
		return rows(func(b *column.Batch) {
			for _, g := range b.Cols[0].Ints {
				s.counts[g]++
			}
			visit(b)
		})
	}
	return s.sorted(space, counted, wanted)(s.startFolders())
}

func (s *bag) sorted(space *spill.Space, rows replay, orders []key.Order) replay {
	return func(visit func(*column.Batch)) error {
		sort := sorter.New(space, s.schema, orders, -1)
		defer sort.Close()
		var failure error
		writer, pos := sort.Writer(), int64(0)
		err := rows(func(b *column.Batch) {
			for _, some := range b.Split(column.BatchRows) {
				if failure == nil {
					failure = writer.Add(some, pos)
					pos += int64(some.Len)
				}
			}
		})
		if err := cmp.Or(err, failure); err != nil {
			return err
		}
		stream, err := sort.Finish(1)
		if err != nil {
			return err
		}
		return stream.Each(func(b *column.Batch) error {
			visit(b)
			return nil
		})
	}
}

// withoutRepeats keeps the first of each run of sorted rows that are equal in these columns.
func withoutRepeats(sorted replay, cols []key.Order) replay {
	return func(visit func(*column.Batch)) error {
		var previous *column.Batch
		var previousRow int
		return sorted(func(b *column.Batch) {
			var firsts []int32
			for i := range b.Len {
				if previous == nil || key.CompareRows(b, i, previous, previousRow, cols) != 0 {
					firsts = append(firsts, int32(i))
				}
				previous, previousRow = b, i
			}
			if len(firsts) > 0 {
				visit(b.Take(firsts))
			}
		})
	}
}

func (s *bag) result(c *call, groups []int32) (*column.Vector, error) {
	return s.answers[c].result(c, groups)
}
