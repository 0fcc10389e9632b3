package aggregate

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A bag keeps every value of each group, for Quantile, CountDistinct or List.
// Its partial state is lists of values, and a large group has many such rows.
type bag struct {
	fn     Func
	col    int
	qs     []float64
	groups int
	schema column.Schema // of the log: group, value, and for List the position
	log    []*column.Batch
	full   int64 // the size of all but the last of log

	// CountDistinct keeps a table in place of the log, as long as that drops enough repeats.
	seen *key.Table
	ids  []int32
	rows int64 // taken in so far

	// In the final half, a bag whose values may not fit only counts them at first: see sealFrom.
	divert func(rows *column.Batch)
	counts []int64

	answers []*column.Vector // by group, once sealed; one for each of qs, or just one
}

func newBag(fn Func, col int, qs []float64, input column.Schema) *bag {
	s := &bag{fn: fn, col: col, qs: qs, schema: column.Schema{{Name: "group", Type: column.Int64Type}, input[col]}}
	switch fn {
	case Quantile:
		s.schema[1].Type = column.Float64Type
	case List:
		s.schema = s.schema.With(column.PositionField)
	}
	if fn == CountDistinct {
		s.seen = key.NewTable(s.schema)
	}
	return s
}

// onlyCount has the bag forget its values. A List is its own result, and so cannot.
func (s *bag) onlyCount() {
	if s.fn == List {
		return
	}
	s.seen, s.counts = nil, make([]int64, s.groups)
	s.divert = func(rows *column.Batch) {
		for _, g := range rows.Cols[0].Ints {
			s.counts[g]++
		}
	}
}

func (s *bag) grow(groups, _ int) {
	if s.groups = groups; s.divert != nil {
		s.counts = append(s.counts, make([]int64, groups-len(s.counts))...)
	}
}

func (s *bag) size() int64 {
	if s.seen != nil {
		return s.seen.Size()
	}
	if len(s.log) == 0 {
		return 8 * int64(cap(s.counts))
	}
	return s.full + s.log[len(s.log)-1].Size()
}

func (s *bag) partial() (types []*column.Type) {
	for _, f := range s.schema[1:] {
		types = append(types, column.ListOf(f.Type))
	}
	return types
}

func (s *bag) add(b *column.Batch, ids []int32, pos int64) {
	v := b.Cols[s.col]
	groups := make([]int64, len(ids))
	for i, g := range ids {
		groups[i] = int64(g)
	}
	rows := &column.Batch{Len: b.Len, Cols: []*column.Vector{column.FromInts(column.Int64Type, groups), v}}
	switch s.fn {
	case Quantile:
		rows.Cols[1] = column.FromFloats(asFloats(v))
	case List:
		rows = rows.With(column.Positions(pos, b.Len))
	}
	if v.Null != nil {
		rows = rows.Take(v.Present())
		rows.Cols[1].Null = nil
	}
	s.record(rows)
}

func (s *bag) record(rows *column.Batch) {
	switch {
	case s.divert != nil:
		s.divert(rows)
	case s.seen != nil:
		if s.ids = s.seen.Insert(rows, s.ids); futile(s.seen.Len(), s.rows) {
			s.log, s.seen = s.batches(), nil
		}
	default:
		last := len(s.log) - 1
		if last < 0 || s.log[last].Len+rows.Len > cap(s.log[last].Cols[0].Ints) {
			s.extend(column.NewBatch(s.schema, max(rows.Len, int(min(s.rows, 8*column.BatchRows)))))
			last++
		}
		s.log[last].AppendRows(rows, column.Sequence(rows.Len))
	}
	s.rows += int64(rows.Len)
}

func (s *bag) extend(b *column.Batch) {
	if len(s.log) > 0 {
		s.full += s.log[len(s.log)-1].Size()
	}
	s.log = append(s.log, b)
}

// batches returns all that the bag holds.
func (s *bag) batches() []*column.Batch {
	if s.seen != nil {
		return []*column.Batch{s.seen.Keys()}
	}
	return s.log
}

// absorb takes over the values of another bag, whose group g is ids[g] here.
func (s *bag) absorb(other *bag, ids []int32) {
	if s.seen != nil && other.seen == nil {
		s.log, s.seen = s.batches(), nil
	}
	for _, b := range other.batches() {
		for i, g := range b.Cols[0].Ints {
			b.Cols[0].Ints[i] = int64(ids[g])
		}
		if s.seen != nil {
			s.seen.Insert(b, nil)
		} else {
			s.extend(b)
		}
	}
}

// export gives nothing: the values follow in rows of their own, from exportValues.
func (s *bag) export(groups []int32) (cols []*column.Vector) {
	for _, t := range s.partial() {
		cols = append(cols, column.Nulls(t, len(groups)))
	}
	return cols
}

// starts returns where each group's values would start if they were sorted by group, and then their number.
func (s *bag) starts() []int {
	starts := make([]int, s.groups+1)
	for _, b := range s.log {
		for _, g := range b.Cols[0].Ints {
			starts[g+1]++
		}
	}
	for g := range s.groups {
		starts[g+1] += starts[g]
	}
	return starts
}

// exportValues passes on the log as lists, a few batches' worth of values at a time.
func (s *bag) exportValues(emit func(groups []int32, cols []*column.Vector) error) error {
	var pieces []*column.Batch
	for _, b := range s.batches() {
		pieces = append(pieces, b.Split(4*column.BatchRows)...)
	}
	var byGroup key.Sorter
	for _, b := range pieces {
		values := b.Take(byGroup.Sort(b, []key.Order{{Col: 0}}))
		var groups []int32
		var spans []column.Span
		for i, g := range values.Cols[0].Ints {
			if i == 0 || int32(g) != groups[len(groups)-1] {
				groups, spans = append(groups, int32(g)), append(spans, column.Span{Off: uint32(i)})
			}
			spans[len(spans)-1].Len++
		}
		var cols []*column.Vector
		for k, t := range s.partial() {
			cols = append(cols, &column.Vector{Type: t, Len: len(spans), Spans: spans, Children: values.Cols[k+1 : k+2]})
		}
		if err := emit(groups, cols); err != nil {
			return err
		}
	}
	return nil
}

func (s *bag) merge(cols []*column.Vector, ids []int32) {
	spans, elems := cols[0].Flatten()
	if len(elems) == 0 {
		return
	}
	groups := make([]int64, len(elems))
	for i, span := range spans {
		for k := range span.Len {
			groups[span.Off+k] = int64(ids[i])
		}
	}
	rows := &column.Batch{Len: len(groups), Cols: []*column.Vector{column.FromInts(column.Int64Type, groups)}}
	for _, lists := range cols[:len(s.schema)-1] {
		_, elems := lists.Flatten()
		rows.Cols = append(rows.Cols, lists.Children[0].Take(elems))
	}
	s.record(rows)
}
