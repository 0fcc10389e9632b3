package column

// BatchRows is the usual length of a batch: its vectors stay in the processor's cache.
const BatchRows = 4096

// A Batch is Len rows, as one vector for each column of a [Schema] that travels apart.
// It may have no columns.
type Batch struct {
	Len  int
	Cols []*Vector
}

// NewBatch returns an empty batch with room for capacity rows, to be appended to.
func NewBatch(s Schema, capacity int) *Batch {
	b := &Batch{Cols: make([]*Vector, len(s))}
	for c, f := range s {
		b.Cols[c] = New(f.Type, capacity)
	}
	return b
}

func (b *Batch) each(n int, f func(*Vector) *Vector) *Batch {
	out := &Batch{Len: n, Cols: make([]*Vector, len(b.Cols))}
	for c, v := range b.Cols {
		out.Cols[c] = f(v)
	}
	return out
}

// Pick returns the given columns.
func (b *Batch) Pick(cols []int) *Batch { return &Batch{Len: b.Len, Cols: pick(b.Cols, cols)} }

// With returns b with more columns after its own.
func (b *Batch) With(cols ...*Vector) *Batch {
	return &Batch{Len: b.Len, Cols: append(b.Cols[:len(b.Cols):len(b.Cols)], cols...)}
}

// Slice is [Vector.Slice] for every column.
func (b *Batch) Slice(from, to int) *Batch {
	return b.each(to-from, func(v *Vector) *Vector { return v.Slice(from, to) })
}

// Take is [Vector.Take] for every column.
func (b *Batch) Take(rows []int32) *Batch {
	return b.each(len(rows), func(v *Vector) *Vector { return v.Take(rows) })
}

// TakeOrNull is [Vector.TakeOrNull] for every column.
func (b *Batch) TakeOrNull(rows []int32) *Batch {
	return b.each(len(rows), func(v *Vector) *Vector { return v.TakeOrNull(rows) })
}

// Filter returns the rows where keep is true.
func (b *Batch) Filter(keep []bool) *Batch {
	rows := Selected(keep[:b.Len], nil)
	if len(rows) == b.Len {
		return b
	}
	return b.Take(rows)
}

// Selected lists the rows where keep is true, in scratch if that has room.
func Selected(keep []bool, scratch []int32) []int32 { return rowsWhere(keep, true, scratch) }

// Unselected lists the other rows.
func Unselected(drop []bool, scratch []int32) []int32 { return rowsWhere(drop, false, scratch) }

func rowsWhere(marks []bool, wanted bool, scratch []int32) []int32 {
	rows, n := Grow(scratch[:0], len(marks))[:len(marks)], 0
	for i, mark := range marks {
		rows[n] = int32(i)
		step := 0 // spelt so that it compiles without a branch
		if mark == wanted {
			step = 1
		}
		n += step
	}
	return rows[:n]
}

// Compact is [Vector.Compact] for every column.
func (b *Batch) Compact() *Batch { return b.each(b.Len, (*Vector).Compact) }

// AppendRows is [Vector.AppendRows] for every column.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	for c, v := range b.Cols {
		v.AppendRows(src.Cols[c], rows)
	}
	b.Len += len(rows)
}

// Row returns [Vector.Value] of every column.
func (b *Batch) Row(i int) []any {
	row := make([]any, len(b.Cols))
	for c, v := range b.Cols {
		row[c] = v.Value(i)
	}
	return row
}

// Size is the sum of [Vector.Size].
func (b *Batch) Size() (size int64) {
	for _, v := range b.Cols {
		size += v.Size()
	}
	return size
}

// ConcatBatches copies batches of schema s into one.
func ConcatBatches(s Schema, parts ...*Batch) *Batch {
	out := &Batch{Cols: make([]*Vector, len(s))}
	for _, p := range parts {
		out.Len += p.Len
	}
	for c, f := range s {
		out.Cols[c] = Concat(f.Type, columnOf(parts, c)...)
	}
	return out
}

func columnOf(parts []*Batch, c int) []*Vector {
	vectors := make([]*Vector, len(parts))
	for i, p := range parts {
		vectors[i] = p.Cols[c]
	}
	return vectors
}

// Split cuts b into batches of at most n rows, which share its memory.
func (b *Batch) Split(n int) []*Batch {
	var parts []*Batch
	for from := 0; from < b.Len; from += n {
		parts = append(parts, b.Slice(from, min(from+n, b.Len)))
	}
	return parts
}

// Clone is [Vector.Clone] for every column.
func (b *Batch) Clone() *Batch { return b.each(b.Len, (*Vector).Clone) }

// Used is the sum of [Vector.Used].
func (b *Batch) Used() (size int64) {
	for _, v := range b.Cols {
		size += v.Used()
	}
	return size
}

// Like is [Vector.Like] for every column.
func (b *Batch) Like(rows int) *Batch {
	return b.each(0, func(v *Vector) *Vector { return v.Like(rows) })
}

// Reset is [Vector.Reset] for every column.
func (b *Batch) Reset() {
	for _, v := range b.Cols {
		v.Reset()
	}
	b.Len = 0
}
