package sorter

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// Hashed is a grouped sorter that gives its groups in no order. It divides the rows by the hash of their keys,
// and sorts each partition alone, so there are no runs to merge and the keys are never compared.
type Hashed struct {
	space      *spill.Space
	schema     column.Schema // of the input
	keys       []int
	orders     []key.Order
	partitions *spill.Partitions

	// Few keys would fill few partitions. The first batch decides whether all rows go to this sorter instead.
	choose sync.Once
	few    *Sorter

	sorters sync.Pool
}

// NewHashed is [NewGrouped] for a caller that needs no order among the groups.
func NewHashed(space *spill.Space, schema column.Schema, keys []int, orders []key.Order) *Hashed {
	h := &Hashed{space: space, schema: schema, keys: keys, orders: orders}
	h.partitions = spill.NewPartitions(space, schema.With(column.PositionField), keys)
	h.sorters.New = func() any { return new(key.Sorter) }
	return h
}

type hashedWriter struct {
	*Hashed
	toPartitions *spill.PartitionWriter
	toFew        column.Writer
	positioner   column.Positioner
}

// Writer returns a writer for one goroutine.
func (h *Hashed) Writer() column.Writer {
	return &hashedWriter{Hashed: h, toPartitions: h.partitions.Writer()}
}

func (w *hashedWriter) Add(b *column.Batch, pos int64) error {
	w.choose.Do(func() {
		if _, groups := w.groupsOf(b); groups < spill.Fanout {
			w.few = NewGrouped(w.space, w.schema, w.keys, w.orders)
		}
	})
	if len(b.Cols) == len(w.schema) { // it may have its positions already
		b = b.With(w.positioner.Positions(pos, b.Len))
	}
	if w.few == nil {
		return w.toPartitions.Add(b)
	}
	if w.toFew == nil {
		w.toFew = w.few.Writer()
	}
	return w.toFew.Add(b, pos)
}

// groupsOf numbers the different keys of b, and returns the number of each row.
func (h *Hashed) groupsOf(b *column.Batch) (ids []int32, groups int) {
	table := key.NewTable(h.schema.Pick(h.keys))
	ids = table.Insert(b.Pick(h.keys), nil)
	return ids, table.Len()
}

// FinishGroups is [Sorter.FinishGroups].
func (h *Hashed) FinishGroups(parallelism int, whole WholeGroups, large LargeGroup) (column.Stream, error) {
	if h.few != nil {
		return h.few.FinishGroups(parallelism, whole, large)
	}
	if err := h.partitions.Finish(); err != nil {
		return nil, err
	}
	next, current := 0, column.StreamOf()
	return func() (column.Part, error) {
		for ; ; next++ {
			part, err := current()
			if part != nil || err != nil || next == spill.Fanout {
				return part, err
			}
			if current, err = h.finishPartition(next, parallelism, whole, large); err != nil {
				return nil, err
			}
		}
	}, nil
}

// finishPartition sorts one partition in a piece, or with a [Sorter] if it is too large for that.
func (h *Hashed) finishPartition(part, parallelism int, whole WholeGroups, large LargeGroup) (column.Stream, error) {
	const mostBytes = 128 << 20
	blocks, rows := h.partitions.Blocks(part), int64(h.partitions.Rows(part))
	if 2*h.partitions.Size(part)+sortingBytes*rows <= min(h.space.Quota(), mostBytes) {
		return column.Parts(min(len(blocks), 1), func(_ int, emit func(*column.Batch) error) error {
			return h.sortBlocks(blocks, func(groups *column.Batch) error { return whole(groups, emit) })
		}), nil
	}
	stored := column.Parts(len(blocks), func(i int, emit func(*column.Batch) error) error {
		defer blocks[i].Free()
		return spill.EachBatch(blocks[i:i+1], emit)
	})
	sorter := NewGrouped(h.space, h.schema, h.keys, h.orders)
	if err := h.space.Feed(parallelism, stored, sorter.Writer); err != nil {
		return nil, err
	}
	sorted, err := sorter.FinishGroups(parallelism, whole, large)
	return sorted.Then(func() (column.Part, error) {
		sorter.Close()
		return nil, nil
	}), err
}

// sortBlocks passes on the rows of some blocks, group by group, as one batch.
func (h *Hashed) sortBlocks(blocks []*spill.Block, emit func(*column.Batch) error) error {
	var pieces []*column.Batch
	if err := spill.Consume(blocks, func(b *column.Batch) { pieces = append(pieces, b) }); err != nil {
		return err
	}
	all := column.ConcatBatches(h.schema.With(column.PositionField), pieces...)
	clear(pieces)
	ids, groups := h.groupsOf(all)
	sorter := h.sorters.Get().(*key.Sorter)
	defer h.sorters.Put(sorter)
	rows := sorter.SortGroups(all, ids, groups, slices.Concat(h.orders, []key.Order{{Col: len(h.schema)}}))
	for c, v := range all.Cols {
		all.Cols[c] = v.Take(rows)
	}
	return emit(all)
}

// Close frees the rows before the space is closed.
func (h *Hashed) Close() {
	h.partitions.Close()
	if h.few != nil {
		h.few.Close()
	}
}
