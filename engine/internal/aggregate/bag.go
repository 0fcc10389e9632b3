package aggregate

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A bag keeps every value of each group, for an aggregate that has no smaller state.
// Its partial state is lists of values, and a large group has many such rows.
type bag struct {
	*need
	groups int
	schema column.Schema // of the log: the group, the arguments, and the columns of the need's orders
	log    []*column.Batch
	full   int64 // the size of all but the last of log

	// A bag of distinct values keeps a table in place of the log, as long as that drops enough repeats.
	seen *key.Table
	ids  []int32
	rows int64 // taken in so far

	// In the final half, a bag whose values may not fit only counts them at first: see sealFrom.
	divert func(rows *column.Batch)
	counts []int64

	answers map[*call]folder // once sealed
}

// The names of needs for bags, which say how their calls want the values of a group.
const (
	inAnyOrder = "values"
	asFloatSet = "floats" // all at once, to select quantiles
	byValue    = "sorted values"
	byRow      = "values in row order"
)

// bagKind returns how c wants its values, and the order of rows as far as that matters.
func bagKind(c *call) (name string, orders []key.Order) {
	in := c.args[0].Type
	switch {
	case c.fn.fold == nil:
		return inAnyOrder, nil
	case c.fn.ByOrder && !c.fn.Compares:
		return byRow, earliest(c)
	case c.interpolates && !c.Distinct && isNumber(in) && in.Kind != column.Decimal:
		return asFloatSet, nil
	case c.fn.ByOrder || !key.Identical(in):
		return byValue, earliest(c)
	}
	return byValue, nil
}

func newBag(n *need, cols column.Schema) *bag {
	s := &bag{need: n, schema: column.Schema{{Name: "group", Type: column.Int64Type}}.With(cols...)}
	if n.distinct && len(n.orders) == 0 {
		s.seen = key.NewTable(s.schema)
	}
	return s
}

// onlyCount has the bag forget its values.
func (s *bag) onlyCount() {
	s.seen, s.counts = nil, make([]int64, s.groups)
	s.divert = func(rows *column.Batch) {
		for _, g := range rows.Cols[0].Ints {
			s.counts[g]++
		}
	}
}

func (s *bag) grow(groups, _ int) {
	s.groups = groups
	if s.divert != nil {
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

func (s *bag) add(rows *column.Batch, ids []int32) {
	if rows.Len == 0 {
		return
	}
	groups := make([]int64, len(ids))
	for i, g := range ids {
		groups[i] = int64(g)
	}
	s.record(&column.Batch{Len: rows.Len, Cols: append([]*column.Vector{column.FromInts(column.Int64Type, groups)}, rows.Cols...)})
}

// futile reports whether a table of so many values has outgrown the cache while dropping few of its rows.
func futile(values int, rows int64) bool {
	return values > 1<<18 && int64(values) > rows/8*7 || values > 1<<20 && int64(values) > rows/2
}

func (s *bag) record(rows *column.Batch) {
	switch {
	case s.divert != nil:
		s.divert(rows)
	case s.seen != nil:
		s.ids = s.seen.Insert(rows, s.ids)
		if futile(s.seen.Len(), s.rows) {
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
