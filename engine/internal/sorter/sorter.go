// Package sorter is the stable sort, of any size, and top-k.
//
// Each writer sorts its rows into runs of a size that suits the cache and the budget. A run is
// a list of blocks, each in memory or spilled. The merge then cuts all runs at the same keys,
// so that every part of the output can be sorted and passed on by a different worker.
// A row's input position is its last key: that makes the sort stable, and all keys distinct.
//
// [Hashed] sorts only within groups, which is faster where their order does not matter.
package sorter

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A Sorter orders its input.
type Sorter struct {
	space   *spill.Space
	schema  column.Schema // the input's columns, then the position
	orders  []key.Order   // the keys, then the position
	limit   int64
	whole   []int // columns whose runs of equal values stay in one batch
	grouped bool
	store   *spill.Store
	writers spill.Workers[*writer]
}

// New returns a sorter that gives the first limit rows, or all if limit is negative.
func New(space *spill.Space, schema column.Schema, orders []key.Order, limit int64) *Sorter {
	s := &Sorter{space: space, schema: schema.With(column.PositionField), limit: limit}
	s.orders = append(append(s.orders, orders...), key.Order{Col: len(schema)})
	s.store = spill.NewStore(space, s.schema)
	return s
}

// NewGrouped returns a sorter by keys and then by orders, which never divides
// the rows of one key between batches.
func NewGrouped(space *spill.Space, schema column.Schema, keys []int, orders []key.Order) *Sorter {
	s := New(space, schema, append(key.Ascending(keys), orders...), -1)
	s.whole, s.grouped = keys, true
	return s
}

// NewByPosition returns a sorter that restores input order. The batches that it is
// given have one more column than schema, with their rows' original positions.
func NewByPosition(space *spill.Space, schema column.Schema) *Sorter {
	return New(space, schema, nil, -1)
}

// A run is sorted rows.
type run struct {
	blocks []*spill.Block
	firsts *column.Batch // the keys of each block's first row, in the order of Sorter.orders
}

const (
	minRunBytes  = 2 << 20
	maxRunBytes  = 24 << 20
	maxTopRows   = 1 << 16
	sortingBytes = 36 // for each row, in key.Sorter
)

type writer struct {
	*Sorter
	account    *spill.Account
	buffered   *column.Batch
	cutoff     *column.Batch // a row that limit rows come no later than
	sorter     key.Sorter
	positioner column.Positioner
	rows       []int32
	words      []uint64
	runs       []*run
	flushed    int64 // the size of their rows
}

// Writer returns a writer for one goroutine.
func (s *Sorter) Writer() column.Writer {
	return s.writers.Add(&writer{Sorter: s, account: s.space.Account(), buffered: column.NewBatch(s.schema, 0)})
}

func (w *writer) Add(b *column.Batch, pos int64) error {
	if w.limit == 0 {
		return nil
	}
	w.findCandidates(b)
	if len(w.rows) == 0 {
		return nil
	}
	if len(b.Cols) < len(w.schema) {
		b = b.With(w.positioner.Positions(pos, b.Len))
	}
	if w.cutoff != nil {
		w.rows = slices.DeleteFunc(w.rows, func(i int32) bool { return key.CompareRows(b, int(i), w.cutoff, 0, w.orders) >= 0 })
	}
	w.buffered.AppendRows(b, w.rows)
	if w.limit > 0 && w.limit <= maxTopRows && int64(w.buffered.Len) >= 2*w.limit+column.BatchRows/4 {
		w.buffered = w.buffered.Take(w.sorted()).Compact()
	}
	size := w.buffered.Used() + sortingBytes*int64(w.buffered.Len)
	w.account.Force(size)
	// Runs get longer as they go on, so that the memory for sorting one stays small beside the rows.
	if size >= min(w.space.Quota(), max(w.flushed/8, minRunBytes), maxRunBytes) {
		w.flushed += size
		return w.flush()
	}
	return nil
}

// findCandidates sets rows to those of b that a quick look does not put after the cutoff.
func (w *writer) findCandidates(b *column.Batch) {
	w.rows = w.rows[:0]
	if w.cutoff == nil || len(w.orders) == 1 {
		for i := range b.Len {
			w.rows = append(w.rows, int32(i))
		}
		return
	}
	first := w.orders[0]
	last := first.Words(w.cutoff.Cols[first.Col], w.words)[0]
	w.words = first.Words(b.Cols[first.Col], w.words)
	for i, word := range w.words {
		if word <= last {
			w.rows = append(w.rows, int32(i))
		}
	}
}

// sorted returns the order of the buffered rows that can be within the limit.
func (w *writer) sorted() []int32 {
	rows := w.sorter.Sort(w.buffered, w.orders)
	if w.limit > 0 && int64(len(rows)) >= w.limit {
		rows = rows[:w.limit]
		w.cutoff = w.buffered.Take(rows[len(rows)-1:]).Clone()
	}
	return rows
}

// flush turns the buffered rows into a run.
func (w *writer) flush() error {
	if w.buffered.Len == 0 {
		return nil
	}
	const blocksPerRun = 32 // at least, since a merge holds one of each
	r := w.newRun()
	if err := w.extend(r, w.buffered, w.sorted(), min(w.blockBytes(), max(w.buffered.Used()/blocksPerRun, 16<<10))); err != nil {
		return err
	}
	w.runs = append(w.runs, r)
	w.buffered.Reset()
	return w.space.Err()
}

func (s *Sorter) newRun() *run {
	return &run{firsts: column.NewBatch(s.schema.Pick(key.Columns(s.orders)), 0)}
}

// blockBytes is small enough that a merge can hold a block of each of maxMerged runs.
func (s *Sorter) blockBytes() int64 { return min(max(s.space.Limit()/8/maxMerged, 4<<10), 256<<10) }

// extend copies rows of b to the end of a run, in blocks of about so many bytes.
func (s *Sorter) extend(r *run, b *column.Batch, rows []int32, blockBytes int64) error {
	keys := b.Pick(key.Columns(s.orders))
	step := int(min(max(blockBytes*int64(b.Len)/max(b.Used(), 1), 1), column.BatchRows))
	for len(rows) > 0 {
		some := rows[:min(step, len(rows))]
		copied := column.NewBatch(s.schema, len(some))
		copied.AppendRows(b, some)
		// Rows that shared large values may come apart in sorting. A block may still hold several such values.
		if size := copied.Used(); size > 4*blockBytes && size > 8*copied.Weight()/int64(len(some)) && step > 1 {
			step /= 2
			continue
		}
		rows = rows[len(some):]
		block, err := s.store.Put(copied)
		if err != nil {
			return err
		}
		r.blocks = append(r.blocks, block)
		r.firsts.AppendRows(keys, some[:1])
	}
	return nil
}

// Finish ends the input and returns the sorted rows.
func (s *Sorter) Finish(parallelism int) (column.Stream, error) {
	stream, err := s.FinishWithPositions(parallelism)
	if err != nil {
		return nil, err
	}
	input := column.Range(0, len(s.schema)-1)
	return stream.Map(func(b *column.Batch) *column.Batch { return b.Pick(input) }), nil
}

// FinishWithPositions is Finish with one more column: each row's position in the input.
func (s *Sorter) FinishWithPositions(parallelism int) (column.Stream, error) {
	runs, err := s.finishRuns(parallelism)
	if err != nil {
		return nil, err
	}
	return s.newMerge(runs, s.grouped).next, nil
}

// finishRuns ends the input, and returns runs that one merge can take.
func (s *Sorter) finishRuns(parallelism int) ([]*run, error) {
	writers := s.writers.Take()
	err := s.space.Parallel(parallelism, len(writers), func(i int) error { return writers[i].flush() })
	var runs []*run
	for _, w := range writers {
		runs = append(runs, w.runs...)
		w.account.Release()
		*w = writer{}
	}
	if err != nil {
		return nil, err
	}
	return s.reduce(runs, parallelism)
}

// Close frees the sorter before its space is closed.
func (s *Sorter) Close() {
	for _, w := range s.writers.Take() {
		w.account.Release()
	}
	s.store.Close()
}
