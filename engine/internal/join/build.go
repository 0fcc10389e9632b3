package join

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

const (
	// tableBytes is what a table needs for each row, apart from the row.
	tableBytes = 48
	// maxBuildBytes keeps a table's text within what one vector can hold.
	maxBuildBytes = 7 << 30
)

// cost is the memory that a table of these rows takes while it is built, when they are held twice.
func cost(rows int, size int64) int64 { return 2*size + tableBytes*int64(rows) }

type writer struct {
	*Join
	batches []placed
	out     *spill.PartitionWriter

	// If only the keys matter, a table drops repeats for as long as it finds enough.
	seen  *key.Table
	taken int
	ids   []int32
}

type placed struct {
	rows *column.Batch
	pos  int64
}

// Writer returns a writer of the build side for one goroutine.
func (j *Join) Writer() column.Writer {
	if j.turned != nil {
		return j.stored.Writer()
	}
	w := &writer{Join: j, out: j.build.partitions.Writer()}
	if j.spec.Kind.testsExistence() && !j.spec.BuildLeft && !j.hasConditions() {
		w.seen = key.NewTable(j.common)
	}
	return j.writers.Add(w)
}

func (w *writer) Add(b *column.Batch, pos int64) error {
	rows := w.build.held(b)
	if w.seen != nil {
		rows = w.newKeys(rows)
	}
	if rows.Len == 0 {
		return nil
	}
	w.buildRows.Add(int64(rows.Len))
	if !w.overflow.Load() {
		rows = rows.Clone()
		held := w.held.Add(cost(rows.Len, rows.Size()))
		if held > maxBuildBytes || !w.account.Keep(held) && held > w.space.Quota() {
			w.overflow.Store(true)
		}
	}
	w.batches = append(w.batches, placed{rows, pos})
	if w.overflow.Load() {
		return w.spill()
	}
	return nil
}

// newKeys returns those that this writer has not passed on lately.
func (w *writer) newKeys(keys *column.Batch) *column.Batch {
	const manyKeys = 1 << 17
	before := w.seen.Len()
	w.ids, w.taken = w.seen.Insert(keys, w.ids), w.taken+keys.Len
	added := w.seen.Keys().Slice(before, w.seen.Len())
	switch full := w.seen.Size() > w.space.Quota(); {
	case (full || w.seen.Len() > manyKeys) && w.seen.Len() > w.taken/8*7:
		w.seen = nil
	case full:
		w.seen, w.taken = key.NewTable(w.common), 0
	}
	return added
}

func (w *writer) spill() error {
	for i, b := range w.batches {
		if err := w.out.Add(b.rows.With(column.Positions(b.pos, b.rows.Len))); err != nil {
			return err
		}
		w.batches[i].rows = nil
	}
	w.batches = nil
	return nil
}

// Built ends the build side.
func (j *Join) Built(parallelism int) error {
	if j.turned != nil {
		_, err := j.stored.Finish(parallelism)
		j.buildRows.Store(j.stored.Rows())
		return err
	}
	writers := j.writers.Take()
	if j.overflow.Load() {
		return j.builtSpilled(writers, parallelism)
	}
	var batches []placed
	for _, w := range writers {
		batches, w.batches, w.seen = append(batches, w.batches...), nil, nil
	}
	slices.SortFunc(batches, func(a, b placed) int { return cmp.Compare(a.pos, b.pos) })
	rows := &column.Batch{Len: int(j.buildRows.Load()), Cols: make([]*column.Vector, len(j.build.schema))}
	err := j.space.Parallel(parallelism, len(rows.Cols), func(c int) error {
		parts := make([]*column.Vector, len(batches))
		for i, b := range batches {
			parts[i], b.rows.Cols[c] = b.rows.Cols[c], nil
		}
		t := j.build.schema[c].Type
		if t.Kind == column.String {
			rows.Cols[c] = withDictionary(t, parts, rows.Len)
		}
		if rows.Cols[c] == nil {
			rows.Cols[c] = column.Concat(t, parts...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if j.table, err = j.newTable(rows, parallelism); err != nil {
		return err
	}
	j.account.Force(j.table.size())
	return nil
}

func (j *Join) builtSpilled(writers []*writer, parallelism int) error {
	if err := j.space.Parallel(parallelism, len(writers), func(i int) error { return writers[i].spill() }); err != nil {
		return err
	}
	j.account.Release()
	if err := j.build.partitions.Finish(); err != nil || !j.isOrderedCross() {
		return err
	}
	return j.storeInOrder(parallelism)
}

// withDictionary joins vectors of n texts in all, and stores each text once. It returns nil unless there are
// few different ones, as with a category. The steps after the join then find them in the cache, or go by their codes.
func withDictionary(t *column.Type, parts []*column.Vector, n int) *column.Vector {
	const fewTexts = 1 << 14
	texts := key.NewTable(column.Schema{{Type: t}})
	var codes, ids []int32
	for _, v := range parts {
		ids = texts.Insert(&column.Batch{Len: v.Len, Cols: []*column.Vector{v}}, ids)
		if texts.Len() > fewTexts {
			return nil
		}
		if len(codes) > 4*fewTexts {
			codes = column.Grow(codes, n-len(codes))
		}
		codes = append(codes, ids...)
	}
	dictionary := texts.Keys().Cols[0]
	v := dictionary.Take(codes)
	if n > 0 {
		v.Codes, v.Dictionary = codes, dictionary
	}
	return v
}
