package column

// A Gatherer is [Vector.Take] with memory that is used again: a result lasts until the next call.
type Gatherer struct {
	out, buffers Vector
}

// Gather returns the values of v at rows.
func (g *Gatherer) Gather(v *Vector, rows []int32) *Vector {
	if v.Type.Kind == Struct || v.Type.Kind == Opaque || v.Zones != nil || v.High != nil {
		return v.Take(rows)
	}
	g.out = *v
	g.out.Len = len(rows)
	g.out.Null, g.out.Ints = GatherInto(&g.buffers.Null, v.Null, rows), GatherInto(&g.buffers.Ints, v.Ints, rows)
	g.out.Floats, g.out.Spans = GatherInto(&g.buffers.Floats, v.Floats, rows), GatherInto(&g.buffers.Spans, v.Spans, rows)
	g.out.Codes, g.out.Nanos = GatherInto(&g.buffers.Codes, v.Codes, rows), GatherInto(&g.buffers.Nanos, v.Nanos, rows)
	return &g.out
}

// GatherInto returns the values at rows, in the memory of buffer. No values give none.
func GatherInto[T any](buffer *[]T, values []T, rows []int32) []T {
	if len(values) == 0 {
		return nil
	}
	*buffer = appendTaken((*buffer)[:0], values, rows)
	return (*buffer)[:len(rows):len(rows)]
}

// A BatchGatherer is a [Gatherer] for each column. A nil one takes new memory each time.
type BatchGatherer struct {
	columns []Gatherer
	valid   []int32
	absent  []bool
}

// Gather returns some rows of b, whose values last until the next call.
func (g *BatchGatherer) Gather(b *Batch, rows []int32) *Batch {
	if g == nil {
		return b.Take(rows)
	}
	if len(g.columns) < len(b.Cols) {
		g.columns = make([]Gatherer, len(b.Cols))
	}
	out := &Batch{Len: len(rows), Cols: make([]*Vector, len(b.Cols))}
	for c, v := range b.Cols {
		out.Cols[c] = new(*g.columns[c].Gather(v, rows))
	}
	return out
}

// GatherOrNull is Gather, except that a negative row gives missing values.
func (g *BatchGatherer) GatherOrNull(b *Batch, rows []int32) *Batch {
	if g == nil || b.Len == 0 {
		return b.TakeOrNull(rows)
	}
	g.valid, g.absent = Grow(g.valid[:0], len(rows))[:len(rows)], Grow(g.absent[:0], len(rows))[:len(rows)]
	valid, absent := g.valid, g.absent[:len(rows):len(rows)]
	for k, i := range rows {
		valid[k], absent[k] = max(i, 0), i < 0
	}
	out := g.Gather(b, valid)
	for c, v := range out.Cols {
		out.Cols[c] = v.WithNulls(absent)
	}
	return out
}
