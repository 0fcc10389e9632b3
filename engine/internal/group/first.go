package group

import (
	"math"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A First gives the first rows of each group, by key and then by order. Ties go by input order.
//
// Each writer keeps the best rows that it has seen of each group in a heap, with the worst
// of them on top: a further row must beat that. Only what the writers are left with is sorted.
type First struct {
	space   *spill.Space
	schema  column.Schema
	keys    []int
	order   []key.Order // with the position
	n       int64
	sorted  groupSorter
	writers spill.Workers[*firstWriter]
}

// A groupSorter is a grouped [sorter.Sorter], or a [sorter.Hashed].
type groupSorter interface {
	Writer() column.Writer
	FinishGroups(parallelism int, whole sorter.WholeGroups, large sorter.LargeGroup) (column.Stream, error)
	Close()
}

// NewFirst returns a First that keeps n rows of each group.
func NewFirst(space *spill.Space, schema column.Schema, keys []int, order []key.Order, n int64) *First {
	return newFirst(space, schema, keys, order, n, sorter.NewGrouped(space, schema, keys, order))
}

// NewUnorderedFirst returns a First that gives its groups in any order, which is faster for many.
func NewUnorderedFirst(space *spill.Space, schema column.Schema, keys []int, order []key.Order, n int64) *First {
	return newFirst(space, schema, keys, order, n, sorter.NewHashed(space, schema, keys, order))
}

func newFirst(space *spill.Space, schema column.Schema, keys []int, order []key.Order, n int64, sorted groupSorter) *First {
	f := &First{space: space, schema: schema, keys: keys, n: n, sorted: sorted}
	f.order = append(append(f.order, order...), key.Order{Col: len(schema)})
	return f
}

type firstWriter struct {
	*First
	out     column.Writer
	account *spill.Account
	bypass  int64 // how many more rows go straight to the sorter, since too few were dropped

	groups  *key.Table
	heaps   []heap // by group
	entries []entry
	live    int           // entries in all heaps
	kept    *column.Batch // the input's columns and the position; rows that lost stay until it is compacted
	taken   int64

	adding     *column.Batch // the rows being added, of which those in rows will follow the kept ones
	ids, rows  []int32
	words      []uint64
	positioner column.Positioner
	fetched    uint64 // keeps the compiler from dropping the fetches
}

// A heap is entries[start:][:len], and has room there for cap.
type heap struct {
	start, len, cap int32
	cutoff          uint64 // no row with a greater word can enter
}

type entry struct {
	word uint64 // of the order's first key
	row  int32
}

// Writer returns a writer for one goroutine.
func (f *First) Writer() column.Writer {
	w := &firstWriter{First: f, out: f.sorted.Writer(), account: f.space.Account()}
	w.reset()
	return f.writers.Add(w)
}

func (w *firstWriter) reset() {
	w.groups = key.NewTable(w.schema.Pick(w.keys))
	w.kept = column.NewBatch(w.schema.With(column.PositionField), 0)
	w.heaps, w.entries, w.live, w.taken = nil, nil, 0, 0
	w.account.Release()
}

func (w *firstWriter) Add(b *column.Batch, pos int64) error {
	if w.n <= 0 {
		return nil
	}
	if w.bypass > 0 {
		w.bypass -= int64(b.Len)
		return w.out.Add(b, pos)
	}
	w.take(b.With(w.positioner.Positions(pos, b.Len)))
	if w.kept.Len > 2*w.live+column.BatchRows {
		w.compact()
	}
	const manyRows = 1 << 20
	size := w.kept.Size() + w.groups.Size() + 24*int64(cap(w.heaps)) + 16*int64(cap(w.entries))
	futile := int64(w.live) > w.taken/8*7
	if size < column.MaxData/2 && w.account.Work(2*size) && (!futile || w.live < manyRows) {
		return nil
	}
	if int64(w.live) > w.taken/2 {
		w.bypass = 32 * w.taken
	}
	return w.flush()
}

func (w *firstWriter) take(b *column.Batch) {
	first := w.order[0]
	w.ids, w.words = w.groups.Insert(b.Pick(w.keys), w.ids), first.Words(b.Cols[first.Col], w.words)
	w.heaps = column.Grow(w.heaps, w.groups.Len()-len(w.heaps))
	for len(w.heaps) < w.groups.Len() {
		w.heaps = append(w.heaps, heap{cutoff: math.MaxUint64})
	}
	w.adding, w.rows, w.taken = b, w.rows[:0], w.taken+int64(b.Len)
	hopeful := make([]bool, b.Len)
	for i, g := range w.ids {
		hopeful[i] = w.words[i] <= w.heaps[g].cutoff
	}
	candidates := column.Selected(hopeful, nil)
	for _, i := range candidates { // a loop of its own, so that the cache misses overlap
		if h := &w.heaps[w.ids[i]]; h.len > 0 {
			w.fetched += w.entries[h.start].word
		}
	}
	for _, i := range candidates {
		w.rows = append(w.rows, i)
		if !w.offer(&w.heaps[w.ids[i]], entry{w.words[i], int32(w.kept.Len + len(w.rows) - 1)}) {
			w.rows = w.rows[:len(w.rows)-1]
		}
	}
	w.kept.AppendRows(b, w.rows)
	w.adding = nil
}

func (w *firstWriter) at(e entry) (*column.Batch, int) {
	if added := int(e.row) - w.kept.Len; added >= 0 {
		return w.adding, int(w.rows[added])
	}
	return w.kept, int(e.row)
}

func (w *firstWriter) before(a, b entry) bool {
	if a.word != b.word {
		return a.word < b.word
	}
	x, i := w.at(a)
	y, j := w.at(b)
	return key.CompareRows(x, i, y, j, w.order) < 0
}

// offer adds e to a heap, unless that is full of better ones.
func (w *firstWriter) offer(h *heap, e entry) bool {
	if int64(h.len) < w.n {
		w.push(h, e)
		return true
	}
	entries, at := w.entries[h.start:][:h.len], 0
	if !w.before(e, entries[0]) {
		return false
	}
	for child := 1; child < len(entries); child = 2*at + 1 {
		if child+1 < len(entries) && w.before(entries[child], entries[child+1]) {
			child++
		}
		if !w.before(e, entries[child]) {
			break
		}
		entries[at], at = entries[child], child
	}
	entries[at] = e
	h.cutoff = entries[0].word
	return true
}

func (w *firstWriter) push(h *heap, e entry) {
	if h.len == h.cap {
		start, room := len(w.entries), int(min(max(2*int64(h.cap), 4), w.n))
		w.entries = column.Grow(w.entries, room)[:start+room]
		copy(w.entries[start:], w.entries[h.start:][:h.len])
		h.start, h.cap = int32(start), int32(room)
	}
	entries, at := w.entries[h.start:], h.len
	for ; at > 0 && w.before(entries[(at-1)/2], e); at = (at - 1) / 2 {
		entries[at] = entries[(at-1)/2]
	}
	entries[at] = e
	h.len++
	w.live++
	if int64(h.len) == w.n {
		h.cutoff = entries[0].word
	}
}

// compact drops the kept rows that are in no heap.
func (w *firstWriter) compact() {
	rows := make([]int32, 0, w.live)
	for _, h := range w.heaps {
		for k := range h.len {
			e := &w.entries[h.start+k]
			rows = append(rows, e.row)
			e.row = int32(len(rows) - 1)
		}
	}
	old := w.kept
	w.kept = column.NewBatch(w.schema.With(column.PositionField), len(rows))
	w.kept.AppendRows(old, rows)
}

func (w *firstWriter) flush() error {
	defer w.reset()
	w.compact()
	for _, b := range w.kept.Split(column.BatchRows) {
		if err := w.out.Add(b, 0); err != nil {
			return err
		}
	}
	return nil
}

// Finish ends the input and returns the result.
func (f *First) Finish(parallelism int) (column.Stream, error) {
	writers := f.writers.Take()
	if err := f.space.Parallel(parallelism, len(writers), func(i int) error { return writers[i].flush() }); err != nil {
		return nil, err
	}
	return f.sorted.FinishGroups(parallelism, f.ofGroups, f.ofLargeGroup)
}

func (f *First) ofGroups(b *column.Batch, emit func(*column.Batch) error) error {
	var rows []int32
	bounds := Bounds(b, f.keys)
	for g, first := range bounds[:len(bounds)-1] {
		for row := first; row < bounds[g+1] && int64(row-first) < f.n; row++ {
			rows = append(rows, row)
		}
	}
	return emit(b.Pick(column.Range(0, len(f.schema))).Take(rows))
}

func (f *First) ofLargeGroup(group column.Stream) (column.Stream, error) {
	head := spill.NewBuffer(f.space, f.schema)
	writer, pos := head.Writer(), int64(0)
	err := group.Each(func(b *column.Batch) error {
		b = b.Pick(column.Range(0, len(f.schema))).Slice(0, int(min(int64(b.Len), f.n-pos)))
		pos += int64(b.Len)
		return writer.Add(b, pos-int64(b.Len))
	})
	if err != nil {
		return nil, err
	}
	return head.Finish(1)
}

// Close frees the rows before the space is closed.
func (f *First) Close() { f.sorted.Close() }
