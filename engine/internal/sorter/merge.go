package sorter

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// maxMerged is the most runs that are merged at once.
const maxMerged = 256

// reduce merges runs into longer ones until one merge can take them all.
func (s *Sorter) reduce(runs []*run, parallelism int) ([]*run, error) {
	for len(runs) > maxMerged && (s.space.Limit() < 8*int64(len(runs))*s.blockBytes()) {
		groups := slices.Collect(slices.Chunk(runs, min(maxMerged, max(2, 2*len(runs)/maxMerged+1))))
		longer := make([]*run, len(groups))
		err := s.space.Parallel(parallelism, len(groups), func(i int) error {
			longer[i] = s.newRun()
			return column.Stream(s.newMerge(groups[i], false).next).Each(func(b *column.Batch) error {
				return s.extend(longer[i], b, column.Sequence(b.Len), s.blockBytes())
			})
		})
		if err != nil {
			return nil, err
		}
		runs = longer
	}
	return runs, nil
}

// A merge loads the blocks of all runs in the order of their first rows. Whatever
// it has loaded that comes before the next block's first row is ready to go out.
type merge struct {
	*Sorter
	blocks  []*spill.Block
	firsts  *column.Batch
	queue   []int32         // the blocks still to load
	loaded  []*column.Batch // what is left of the others
	runs    int
	grouped bool
	left    int64 // of the limit
	sorters sync.Pool
}

func (s *Sorter) newMerge(runs []*run, grouped bool) *merge {
	m := &merge{Sorter: s, runs: len(runs), grouped: grouped, left: s.limit, firsts: s.newRun().firsts}
	m.sorters.New = func() any { return new(key.Sorter) }
	for _, r := range runs {
		m.blocks = append(m.blocks, r.blocks...)
		m.firsts.AppendRows(r.firsts, column.Sequence(r.firsts.Len))
	}
	// Spread the keys out again, so that the sorter's orders apply to them.
	spread := &column.Batch{Len: m.firsts.Len, Cols: make([]*column.Vector, len(s.schema))}
	for i, o := range s.orders {
		spread.Cols[o.Col] = m.firsts.Cols[i]
	}
	m.firsts, m.queue = spread, key.Sort(spread, s.orders)
	return m
}

func (m *merge) next() (column.Part, error) {
	most := int64(math.MaxInt64)
	if m.grouped {
		most = max(m.space.Limit(), spill.DefaultLimit()) / 2
	}
	ready, tooLarge, err := m.advance(most)
	if tooLarge {
		return nil, fmt.Errorf("one group takes more than %s, and this step needs a whole group in memory: use Agg, or a finer key", spill.FormatSize(most))
	}
	if len(ready) == 0 {
		return nil, err
	}
	return m.part(ready, m.grouped), nil
}

// step is how many bytes to load for one part.
func (m *merge) step() int64 { return min(m.space.Quota()/4, max(2<<20, int64(m.runs)<<15)) }

// advance loads blocks until some rows are ready, or more than most bytes are not. It gives none at the end.
func (m *merge) advance(most int64) (ready []*column.Batch, tooLarge bool, err error) {
	orders := m.orders
	if m.grouped {
		orders = orders[:len(m.whole)]
	}
	for size := int64(0); len(ready) == 0; {
		if m.left == 0 || len(m.queue)+len(m.loaded) == 0 {
			m.loaded = nil
			return nil, false, nil
		}
		if size > most {
			return nil, true, nil
		}
		more, err := m.load(max(min(size, most-size), m.step()))
		if err != nil {
			return nil, false, err
		}
		size += more
		ready = m.cut(orders)
	}
	return ready, false, nil
}

// part returns the part that sorts ready rows.
func (m *merge) part(ready []*column.Batch, grouped bool) column.Part {
	rows := int64(0)
	for _, b := range ready {
		rows += int64(b.Len)
	}
	if m.left > 0 {
		rows = min(rows, m.left)
		m.left -= rows
	}
	return func(emit func(*column.Batch) error) error { return m.emit(ready, int(rows), grouped, emit) }
}

// load takes blocks from the queue until they come to size bytes.
func (m *merge) load(size int64) (loaded int64, err error) {
	for len(m.queue) > 0 && loaded < size {
		block := m.blocks[m.queue[0]]
		b, err := block.Load()
		if err != nil {
			return 0, err
		}
		block.Free()
		m.queue, m.loaded, loaded = m.queue[1:], append(m.loaded, b), loaded+block.Size
	}
	return loaded, m.space.Err()
}

// cut removes and returns the loaded rows that no block in the queue can precede.
func (m *merge) cut(orders []key.Order) []*column.Batch {
	return m.cutAt(func(b *column.Batch) int {
		if len(m.queue) == 0 {
			return b.Len
		}
		return sort.Search(b.Len, func(i int) bool { return key.CompareRows(b, i, m.firsts, int(m.queue[0]), orders) >= 0 })
	})
}

// cutAt removes and returns so many rows from the start of each loaded batch.
func (m *merge) cutAt(count func(b *column.Batch) int) (ready []*column.Batch) {
	var rest []*column.Batch
	for _, b := range m.loaded {
		at := count(b)
		if at > 0 {
			ready = append(ready, b.Slice(0, at))
		}
		if at < b.Len {
			rest = append(rest, b.Slice(at, b.Len))
		}
	}
	m.loaded = rest
	return ready
}

// emit sorts pieces of runs together, and passes on the first n rows.
func (m *merge) emit(pieces []*column.Batch, n int, grouped bool, emit func(*column.Batch) error) error {
	all := column.ConcatBatches(m.schema, pieces...)
	clear(pieces)
	sorter := m.sorters.Get().(*key.Sorter)
	defer m.sorters.Put(sorter)
	rows := sorter.Sort(all, m.orders)[:n]
	for len(rows) > 0 {
		end := min(column.BatchRows, len(rows))
		if grouped {
			last, rest := int(rows[end-1]), rows[end:]
			end += sort.Search(len(rest), func(i int) bool {
				return key.CompareRows(all, last, all, int(rest[i]), m.orders[:len(m.whole)]) != 0
			})
		}
		if err := emit(all.Take(rows[:end])); err != nil {
			return err
		}
		rows = rows[end:]
	}
	return nil
}
