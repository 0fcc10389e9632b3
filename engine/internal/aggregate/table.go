package aggregate

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A layout says which states the aggregates need. Aggregates share one where they can:
// the Sum and Mean of a column, its quantiles, the columns of a MinBy.
type layout struct {
	input   column.Schema
	keys    []int
	needs   []*need
	outputs []output      // the keys, then the aggregates
	partial column.Schema // the keys, then the columns of each state
}

type need struct {
	fn   Func
	col  int
	cols []int     // of a pick
	qs   []float64 // of a bag
	at   int       // the state's first column in the partial schema
}

type output struct {
	spec Spec
	typ  *column.Type
	need int // -1 for a key that is read from the key table
}

func newLayout(input column.Schema, keys []int, specs []Spec) (*layout, error) {
	l := &layout{input: input, keys: keys, partial: input.Pick(keys)}
	for _, c := range keys {
		// Equal keys may look different, as times in two zones do. The earliest stands for them.
		out := output{Spec{Func: Earliest, Col: c}, input[c].Type, -1}
		if !key.Identical(out.typ) {
			out.need = l.require(out.spec)
		}
		l.outputs = append(l.outputs, out)
	}
	for _, spec := range specs {
		t, err := ResultType(spec, input)
		if err != nil {
			return nil, err
		}
		l.outputs = append(l.outputs, output{spec, t, l.require(spec)})
	}
	for _, n := range l.needs {
		n.at = len(l.partial)
		name := n.fn.String()
		if n.col >= 0 {
			name = input[n.col].Name
		}
		for k, t := range l.newState(n).partial() {
			if k < len(n.cols) {
				name = input[n.cols[k]].Name
			}
			l.partial = append(l.partial, column.Field{Name: name, Type: t})
		}
	}
	return l, nil
}

// require returns the index of the need that serves spec.
func (l *layout) require(spec Spec) int {
	fn, col := spec.Func, spec.Col
	switch fn {
	case Mean:
		fn = Sum
	case Earliest, Position:
		fn, col = Earliest, -1
	case ArgMin, ArgMax:
		col = spec.By
	case Min, Max:
		if l.input[col].Type.Kind > column.Float {
			fn += ArgMin - Min
		}
	}
	at := slices.IndexFunc(l.needs, func(n *need) bool { return n.fn == fn && n.col == col })
	if at < 0 {
		at, l.needs = len(l.needs), append(l.needs, &need{fn: fn, col: col})
	}
	switch n := l.needs[at]; fn {
	case Quantile:
		n.qs = append(n.qs, spec.Q)
	case First, Last, ArgMin, ArgMax, Earliest:
		for _, c := range []int{col, spec.Col} {
			if c >= 0 && spec.Func != Position && !slices.Contains(n.cols, c) {
				n.cols = append(n.cols, c)
			}
		}
	}
	return at
}

func (l *layout) newState(n *need) state {
	switch n.fn {
	case Count:
		return &count{col: n.col}
	case Sum:
		if l.input[n.col].Type.Kind == column.Float {
			return &floatSum{col: n.col}
		}
		return &intSum{col: n.col}
	case Min, Max:
		return newExtreme(Spec{Func: n.fn, Col: n.col}, l.input[n.col].Type)
	case StdDev:
		return &deviation{col: n.col}
	case Quantile, CountDistinct, List:
		return newBag(n.fn, n.col, n.qs, l.input)
	}
	return newPick(n.fn, n.cols, l.input)
}

// A table is groups and their states. Without keys it has exactly one group.
type table struct {
	*layout
	groups *key.Table
	states []state
	bags   []*bag // those among the states
	ids    []int32
	rows   int64 // taken in so far
}

// futile reports whether a table of so many keys has outgrown the cache while merging next to
// none of its rows. Dividing them by hash first is then faster, and takes less memory.
func futile(keys int, rows int64) bool {
	return keys > 1<<18 && int64(keys) > rows/8*7 || keys > 1<<20 && int64(keys) > rows/2
}

func (l *layout) newTable() *table { return l.tableOf(key.NewTable(l.input.Pick(l.keys))) }

// tableOf returns a table around an empty table of keys.
func (l *layout) tableOf(groups *key.Table) *table {
	t := &table{layout: l, groups: groups}
	for _, n := range l.needs {
		s := l.newState(n)
		if t.states = append(t.states, s); n.fn == Quantile || n.fn == CountDistinct || n.fn == List {
			t.bags = append(t.bags, s.(*bag))
		}
	}
	if at := slices.IndexFunc(l.needs, func(n *need) bool { return n.fn == Sum }); at >= 0 {
		for _, s := range t.states {
			if rows, ok := s.(*count); ok && rows.col < 0 {
				rows.sum = t.states[at].(summer)
			}
		}
	}
	if len(l.keys) == 0 {
		t.groups.Insert(&column.Batch{Len: 1}, nil)
		t.grow()
	}
	return t
}

func (t *table) grow() {
	for _, s := range t.states {
		s.grow(t.groups.Len(), t.groups.Room())
	}
}

func (t *table) size() int64 {
	size := t.groups.Size()
	for _, s := range t.states {
		size += s.size()
	}
	return size
}

// assign sets ids to the group of each key.
func (t *table) assign(keys *column.Batch) {
	if len(keys.Cols) == 0 {
		t.ids = column.Grow(t.ids[:0], keys.Len)[:keys.Len] // all zeros
	} else {
		t.ids = t.groups.Insert(keys, t.ids)
	}
	t.rows += int64(keys.Len)
	t.grow()
}

func (t *table) add(b *column.Batch, pos int64) {
	t.assign(b.Pick(t.keys))
	for _, s := range t.states {
		s.add(b, t.ids, pos)
	}
}

// merge takes in a batch of the partial schema.
func (t *table) merge(b *column.Batch) {
	t.assign(&column.Batch{Len: b.Len, Cols: b.Cols[:len(t.keys)]})
	for k, s := range t.states {
		s.merge(b.Cols[t.needs[k].at:], t.ids)
	}
}

// absorb merges another table, which is of no use afterwards.
func (t *table) absorb(other *table, stop func() error) error {
	ids := make([]int32, 0, other.groups.Len())
	err := other.exportGroups(func(b *column.Batch) error {
		t.merge(b)
		ids = append(ids, t.ids...)
		return stop()
	})
	for k := 0; k < len(t.bags) && err == nil; k++ {
		t.bags[k].absorb(other.bags[k], ids)
	}
	return err
}

// exportGroups is export without the values of bags.
func (t *table) exportGroups(emit func(*column.Batch) error) error {
	all := column.Sequence(t.groups.Len())
	for from := 0; from < len(all); from += column.BatchRows {
		to := min(from+column.BatchRows, len(all))
		b := t.groups.Keys().Slice(from, to)
		for _, s := range t.states {
			b.Cols = append(b.Cols, s.export(all[from:to])...)
		}
		if err := emit(b); err != nil {
			return err
		}
	}
	return nil
}

// export passes on the whole state as batches of the partial schema.
func (t *table) export(emit func(*column.Batch) error) error {
	if err := t.exportGroups(emit); err != nil {
		return err
	}
	for k, s := range t.states {
		values, ok := s.(*bag)
		if !ok {
			continue
		}
		err := values.exportValues(func(groups []int32, cols []*column.Vector) error {
			b := t.groups.Keys().Take(groups)
			for _, f := range t.partial[len(t.keys):] {
				b.Cols = append(b.Cols, column.Nulls(f.Type, b.Len))
			}
			copy(b.Cols[t.needs[k].at:], cols)
			return emit(b)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// results passes on the output rows of some groups. The bags must have been sealed.
func (t *table) results(groups []int32, emit func(*column.Batch) error) error {
	for some := range slices.Chunk(groups, column.BatchRows) {
		b := &column.Batch{Len: len(some), Cols: make([]*column.Vector, len(t.outputs))}
		for c, out := range t.outputs {
			var err error
			if out.need < 0 {
				b.Cols[c] = t.groups.Keys().Cols[c].Take(some)
			} else if b.Cols[c], err = t.states[out.need].result(out.spec, out.typ, some); err != nil {
				return err
			}
		}
		if err := emit(b); err != nil {
			return err
		}
	}
	return nil
}

// hashOrder returns the groups in order of hash, in stretches that can be sorted at the same time.
// That order is the same however the groups were divided among workers and partitions.
func (t *table) hashOrder() (stretches int, sorted func(stretch int) []int32) {
	keys := t.groups.Keys()
	hashes := key.Hash(keys.Cols, keys.Len, nil)
	shift := uint(64)
	for keys.Len>>(64-shift) > 4*column.BatchRows && shift > 54 {
		shift--
	}
	members := make([][]int32, 1<<(64-shift))
	for i := range members {
		members[i] = make([]int32, 0, keys.Len/len(members)*17/16)
	}
	for g, h := range hashes {
		members[h>>shift] = append(members[h>>shift], int32(g))
	}
	return len(members), func(stretch int) []int32 {
		groups, words := members[stretch], make([]int64, len(members[stretch]))
		for k, g := range groups {
			words[k] = int64(hashes[g])
		}
		order := key.Sort(&column.Batch{Len: len(words), Cols: []*column.Vector{column.FromInts(column.Uint64Type, words)}}, []key.Order{{}})
		for k, at := range order {
			order[k] = groups[at]
			// Equal hashes are all but unknown, and go by key.
			for j := k; j > 0 && hashes[order[j]] == hashes[order[j-1]]; j-- {
				if key.CompareRows(keys, int(order[j]), keys, int(order[j-1]), t.keyOrder()) < 0 {
					order[j], order[j-1] = order[j-1], order[j]
				}
			}
		}
		return order
	}
}

func (l *layout) keyOrder() []key.Order { return key.Ascending(column.Range(0, len(l.keys))) }
