package aggregate

import (
	"math"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A bag keeps every value of each group, for Quantile, CountDistinct or List.
// Its partial state is lists of values, and a large group has many such rows.
type bag struct {
	fn     Func
	col    int
	qs     []float64
	groups int
	schema column.Schema // of the log: group, value, and for List the position
	log    *column.Batch
	seen   *key.Table // holds the log of CountDistinct
	ids    []int32

	// In the final half of a spilled aggregate the log goes to a sorter, since one group may not fit.
	sorted *sorter.Sorter
	writer column.Writer
	logged int64
	counts []int64
	err    error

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
	if s.log = column.NewBatch(s.schema, 0); fn == CountDistinct {
		s.seen = key.NewTable(s.schema)
		s.log = s.seen.Keys()
	}
	return s
}

// sortOnDisk lets the values outgrow memory. A List is its own result, and so cannot.
func (s *bag) sortOnDisk(space *spill.Space) {
	if s.fn != List {
		s.sorted = sorter.New(space, s.schema, key.Ascending([]int{0, 1}), -1)
		s.writer = s.sorted.Writer()
		s.grow(s.groups, 0)
	}
}

func (s *bag) grow(groups, _ int) {
	if s.groups = groups; s.sorted != nil {
		s.counts = append(s.counts, make([]int64, groups-len(s.counts))...)
	}
}

func (s *bag) size() int64 {
	if s.seen != nil {
		return s.seen.Size()
	}
	return s.log.Size() + 8*int64(cap(s.counts))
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
	case s.err != nil:
	case s.sorted != nil:
		for _, g := range rows.Cols[0].Ints {
			s.counts[g]++
		}
		s.err = s.writer.Add(rows, s.logged)
		s.logged += int64(rows.Len)
	case s.seen != nil:
		s.ids = s.seen.Insert(rows, s.ids)
	default:
		s.log.AppendRows(rows, column.Sequence(rows.Len))
	}
}

// export gives nothing: the values follow in rows of their own, from exportValues.
func (s *bag) export(groups []int32) (cols []*column.Vector) {
	for _, t := range s.partial() {
		cols = append(cols, column.Nulls(t, len(groups)))
	}
	return cols
}

// byGroup returns the rows of the log by group, and where each group's start, and then their number.
func (s *bag) byGroup() (rows, starts []int32) {
	starts, rows = make([]int32, s.groups+2), make([]int32, s.log.Len)
	for _, g := range s.log.Cols[0].Ints {
		starts[g+2]++
	}
	for g := 2; g < len(starts); g++ {
		starts[g] += starts[g-1]
	}
	for i, g := range s.log.Cols[0].Ints {
		rows[starts[g+1]] = int32(i)
		starts[g+1]++
	}
	return rows, starts[:s.groups+1]
}

// exportValues passes on the log as lists, a batch's worth of values at a time.
func (s *bag) exportValues(emit func(groups []int32, cols []*column.Vector) error) error {
	rows, _ := s.byGroup()
	for some := range slices.Chunk(rows, column.BatchRows) {
		values := s.log.Take(some)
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
	var groups []int64
	for i, span := range cols[0].Spans {
		for k := uint32(0); k < span.Len && !cols[0].IsNull(i); k++ {
			groups = append(groups, int64(ids[i]))
		}
	}
	if len(groups) == 0 {
		return
	}
	rows := &column.Batch{Len: len(groups), Cols: []*column.Vector{column.FromInts(column.Int64Type, groups)}}
	for _, lists := range cols[:len(s.schema)-1] {
		_, elems := lists.Flatten()
		rows.Cols = append(rows.Cols, lists.Children[0].Take(elems))
	}
	s.record(rows)
}

// seal works out the answers, once all values are in.
func (s *bag) seal() error {
	switch {
	case s.err != nil:
		return s.err
	case s.sorted != nil:
		return s.sealSorted()
	case s.fn == CountDistinct:
		counts := make([]int64, s.groups)
		for _, g := range s.log.Cols[0].Ints {
			counts[g]++
		}
		s.answers = []*column.Vector{column.FromInts(column.Int64Type, counts)}
	case s.fn == List:
		s.sealLists()
	default:
		rows, starts := s.byGroup()
		values := s.log.Cols[1].Take(rows).Floats
		for _, q := range s.qs {
			answer := column.New(column.Float64Type, s.groups)
			for g := range s.groups {
				if group := values[starts[g]:starts[g+1]]; len(group) == 0 {
					answer.AppendNull()
				} else {
					answer.AppendFloat(quantile(group, q))
				}
			}
			s.answers = append(s.answers, answer)
		}
	}
	s.log, s.seen = column.NewBatch(s.schema, 0), nil
	return nil
}

func (s *bag) sealLists() {
	_, starts := s.byGroup()
	lists := &column.Vector{Len: s.groups, Spans: make([]column.Span, s.groups), Null: make([]bool, s.groups)}
	for g := range s.groups {
		lists.Spans[g] = column.Span{Off: uint32(starts[g]), Len: uint32(starts[g+1] - starts[g])}
		lists.Null[g] = lists.Spans[g].Len == 0
	}
	lists.Type = column.ListOf(s.schema[1].Type)
	lists.Children = []*column.Vector{s.log.Cols[1].Take(key.Sort(s.log, key.Ascending([]int{0, 2})))}
	s.answers = []*column.Vector{lists}
}

// sealSorted reads the answers off the values as they pass by in order.
func (s *bag) sealSorted() error {
	stream, err := s.sorted.Finish(1)
	if err != nil {
		return err
	}
	distinct := make([]int64, s.groups)
	for range s.qs {
		s.answers = append(s.answers, column.Nulls(column.Float64Type, s.groups))
	}
	var previous *column.Batch
	var previousRow int
	var rank int64 // of the value within its group
	err = stream.Each(func(b *column.Batch) error {
		for i, g := range b.Cols[0].Ints {
			if rank++; previous == nil || g != previous.Cols[0].Ints[previousRow] {
				rank = 0
			}
			if s.fn == CountDistinct && (rank == 0 || key.Compare(b.Cols[1], i, previous.Cols[1], previousRow) != 0) {
				distinct[g]++
			}
			for k, q := range s.qs {
				answer := s.answers[k]
				if below, fraction := locate(s.counts[g], q); rank == below {
					answer.Floats[g], answer.Null[g] = b.Cols[1].Floats[i], false
				} else if rank == below+1 {
					answer.Floats[g] = interpolate(answer.Floats[g], b.Cols[1].Floats[i], fraction)
				}
			}
			previous, previousRow = b, i
		}
		return nil
	})
	if s.fn == CountDistinct {
		s.answers = []*column.Vector{column.FromInts(column.Int64Type, distinct)}
	}
	return err
}

func (s *bag) result(spec Spec, t *column.Type, groups []int32) (*column.Vector, error) {
	if s.fn == Quantile {
		return typed(s.answers[slices.Index(s.qs, spec.Q)].Take(groups), t), nil
	}
	return s.answers[0].Take(groups).Retype(t), nil
}

// locate says between which of n sorted values quantile q lies.
func locate(n int64, q float64) (below int64, fraction float64) {
	whole, fraction := math.Modf(q * float64(n-1))
	return int64(whole), fraction
}

func interpolate(low, high, fraction float64) float64 {
	switch {
	case fraction == 0 || low == high:
		return low
	case math.IsInf(high-low, 0):
		return low*(1-fraction) + high*fraction
	}
	return low + (high-low)*fraction
}

// quantile reorders values, of which there is at least one.
func quantile(values []float64, q float64) float64 {
	below, fraction := locate(int64(len(values)), q)
	numbers := 0 // NaN is greatest, so it goes to the end
	for i, x := range values {
		if x == x {
			values[i], values[numbers] = values[numbers], x
			numbers++
		}
	}
	k := int(below)
	if k >= numbers {
		return math.NaN()
	}
	selectNth(values[:numbers], k)
	next := math.NaN()
	if k+1 < numbers {
		next = slices.Min(values[k+1 : numbers])
	}
	return interpolate(values[k], next, fraction)
}

// selectNth moves the value of rank k to index k, with none greater before it and none less after.
func selectNth(values []float64, k int) {
	// Past so many rounds the pivots are poor, and a sort bounds the time.
	for rounds := 0; len(values) > 16 && rounds < 64; rounds++ {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		i, j := 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case k <= j:
			values = values[:j+1]
		case k >= i:
			values, k = values[i:], k-i
		default:
			return
		}
	}
	slices.Sort(values)
}
