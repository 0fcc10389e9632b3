package aggregate

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A table is groups and their states. Without keys it has exactly one group.
type table struct {
	*layout
	groups *key.Table
	states []state
	bags   []*bag // those among the states
	ids    []int32
	taken  int64  // rows so far
	moved  []bool // by group, if not nil: whether another table has absorbed it
}

func (l *layout) newTable() *table { return l.tableOf(key.NewTable(l.rows[:l.keys])) }

// tableOf returns a table around an empty table of keys.
func (l *layout) tableOf(groups *key.Table) *table {
	t := &table{layout: l, groups: groups}
	for _, n := range l.needs {
		s := n.new()
		t.states = append(t.states, s)
		if values, ok := s.(*bag); ok {
			t.bags = append(t.bags, values)
		}
	}
	if l.keys == 0 {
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

// assign sets ids to the group of each row of a batch that starts with the keys.
func (t *table) assign(b *column.Batch) {
	if t.keys == 0 {
		t.ids = column.Grow(t.ids[:0], b.Len)[:b.Len] // all zeros
	} else {
		t.ids = t.groups.Insert(&column.Batch{Len: b.Len, Cols: b.Cols[:t.keys]}, t.ids)
	}
	t.taken += int64(b.Len)
	t.grow()
}

// add takes in a batch of the layout's rows.
func (t *table) add(rows *column.Batch) {
	t.assign(rows)
	for k, s := range t.states {
		t.needs[k].feed(s, rows, t.ids)
	}
}

// merge takes in a batch of the partial schema.
func (t *table) merge(b *column.Batch) {
	t.assign(b)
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

// absorbCommon merges only the groups that both tables have, and leaves the other table the rest. Neither may have bags.
func (t *table) absorbCommon(other *table, stop func() error) error {
	other.moved = make([]bool, other.groups.Len())
	finder := t.groups.Finder()
	var found, from, to []int32
	for first := 0; first < len(other.moved); first += column.BatchRows {
		found = finder.Find(other.groups.Keys().Slice(first, min(first+column.BatchRows, len(other.moved))), found)
		from, to = from[:0], to[:0]
		for i, g := range found {
			if g >= 0 {
				from, to, other.moved[first+i] = append(from, int32(first+i)), append(to, g), true
			}
		}
		for k := 0; k < len(t.states) && len(from) > 0; k++ {
			t.states[k].merge(other.states[k].export(from), to)
		}
		if err := stop(); err != nil {
			return err
		}
	}
	return nil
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
			for _, f := range t.partial[t.keys:] {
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

// results passes on the output rows of the groups from to to. The bags must have been sealed.
func (t *table) results(from, to int, emit func(*column.Batch) error) error {
	groups := make([]int32, 0, column.BatchRows)
	for ; from < to; from += column.BatchRows {
		groups = groups[:0]
		for g := from; g < min(from+column.BatchRows, to); g++ {
			if t.moved == nil || !t.moved[g] {
				groups = append(groups, int32(g))
			}
		}
		if len(groups) == 0 {
			continue
		}
		b := &column.Batch{Len: len(groups), Cols: make([]*column.Vector, len(t.outputs))}
		for c := range t.outputs {
			var err error
			if b.Cols[c], err = t.output(c, groups); err != nil {
				return err
			}
		}
		if err := emit(b); err != nil {
			return err
		}
	}
	return nil
}

// output returns one column of the output for ascending groups.
func (t *table) output(c int, groups []int32) (*column.Vector, error) {
	out := t.outputs[c]
	if out.need < 0 {
		keys, first, last := t.groups.Keys().Cols[c], int(groups[0]), int(groups[len(groups)-1])
		if last-first+1 == len(groups) {
			return keys.Slice(first, last+1), nil
		}
		return keys.Take(groups), nil
	}
	v, err := t.states[out.need].result(out.call, groups)
	if failed, is := errors.AsType[*ResultError](err); is {
		return nil, InGroup(err, t.rows[:t.keys], t.groups.Keys(), failed.Index)
	}
	if sum := t.needs[out.need].leansOn; sum != nil {
		counts := t.states[slices.Index(t.needs, sum)].(counter)
		for k, g := range groups {
			v.Ints[k] += counts.counted(g)
		}
	}
	return v, err
}

// OfGroups returns an aggregate of each of so many groups, where row i of b belongs to group ids[i].
func OfGroups(space *spill.Space, spec Spec, schema column.Schema, b *column.Batch, ids []int32, groups int) (*column.Vector, error) {
	l, err := newLayout(schema, nil, []Spec{spec})
	if err != nil {
		return nil, err
	}
	s := l.needs[0].new()
	s.grow(groups, groups)
	l.needs[0].feed(s, l.narrow(b, 0, new(column.Positioner)), ids)
	if values, ok := s.(*bag); ok {
		if err := values.seal(space, 1); err != nil {
			return nil, err
		}
	}
	return s.result(l.outputs[0].call, column.Sequence(groups))
}
