package join

import (
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A table finds the rows of the build side, or of a piece of it, by key.
type table struct {
	*Join
	rows    *column.Batch
	keys    *key.Table
	keyCols []int
	ids     []int32 // of each row's key
	// The rows of key id are members[starts[id]:starts[id+1]]. Both are nil if all keys differ, and id is the row.
	starts, members []int32
	matched         []atomic.Bool // by id, if unmatched rows are kept
}

func (j *Join) newTable(rows *column.Batch) (*table, error) {
	t := &table{Join: j, rows: rows, keys: key.NewTable(j.common), keyCols: column.Range(0, len(j.common)), ids: make([]int32, rows.Len)}
	const step = 16 * column.BatchRows
	for i, keys := range rows.Pick(t.keyCols).Split(step) {
		if err := j.space.Err(); err != nil {
			return nil, err
		}
		t.keys.Insert(keys, t.ids[i*step:])
	}
	if j.build.outer {
		t.matched = make([]atomic.Bool, t.keys.Len())
	}
	if t.keys.Len() == rows.Len {
		return t, nil
	}
	t.starts, t.members = make([]int32, t.keys.Len()+2), make([]int32, rows.Len)
	for _, id := range t.ids {
		t.starts[id+2]++
	}
	for id := 2; id < len(t.starts); id++ {
		t.starts[id] += t.starts[id-1]
	}
	for row, id := range t.ids {
		t.members[t.starts[id+1]] = int32(row)
		t.starts[id+1]++
	}
	return t, nil
}

func (t *table) size() int64 {
	return t.rows.Size() + t.keys.Size() + 4*int64(len(t.ids)+len(t.starts)+len(t.members)+len(t.matched))
}

// unmatched returns the rows that are kept although no probe found them.
func (t *table) unmatched() (rows []int32) {
	for row := 0; t.matched != nil && row < len(t.ids); row++ {
		if !t.matched[t.ids[row]].Load() {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// A matcher probes a table for one goroutine.
type matcher struct {
	*table
	finder                      *key.Finder
	found, probeRows, buildRows []int32
}

func (t *table) newMatcher() *matcher { return &matcher{table: t, finder: t.keys.Finder()} }

// find returns the id of each row's key, or -1.
func (m *matcher) find(rows *column.Batch) []int32 {
	keys := rows.Pick(m.keyCols)
	m.found = m.finder.Find(keys, m.found)
	for _, v := range keys.Cols {
		for i, missing := range v.Null {
			if missing {
				m.found[i] = -1
			}
		}
	}
	for i := 0; m.matched != nil && i < len(m.found); i++ {
		if id := m.found[i]; id >= 0 && !m.matched[id].Load() {
			m.matched[id].Store(true)
		}
	}
	return m.found
}

// probe passes on the pairs of rows that belong in the output, a batch's worth at a time.
// If the table is one of several pieces, earlier records which rows have found a match
// so far, and last says whether this is their last chance.
func (m *matcher) probe(rows *column.Batch, earlier []bool, last bool, emit func(probe, build []int32) error) error {
	probe, build := m.probeRows[:0], m.buildRows[:0]
	flush := func() error {
		m.probeRows, m.buildRows = probe, build
		if probe, build = probe[:0], build[:0]; len(m.probeRows) == 0 {
			return nil
		}
		if err := m.space.Err(); err != nil {
			return err
		}
		return emit(m.probeRows, m.buildRows)
	}
	kind, keepUnmatched := m.spec.Kind, m.Join.probe.outer && last
	for i, id := range m.find(rows) {
		before := earlier != nil && earlier[i]
		if earlier != nil && id >= 0 {
			earlier[i] = true
		}
		switch {
		case id < 0:
			if keepUnmatched && !before {
				probe, build = append(probe, int32(i)), append(build, -1)
			}
		case kind == Anti || kind == Semi && before:
		case m.starts == nil:
			probe, build = append(probe, int32(i)), append(build, id)
		case kind == Semi:
			probe, build = append(probe, int32(i)), append(build, m.members[m.starts[id]])
		default:
			for _, row := range m.members[m.starts[id]:m.starts[id+1]] {
				if len(probe) >= column.BatchRows {
					if err := flush(); err != nil {
						return err
					}
				}
				probe, build = append(probe, int32(i)), append(build, row)
			}
		}
	}
	return flush()
}

// shareRepeats stores each text of a long column once, if there are few different ones, as with a
// category. Probes fetch rows at random, and the steps after them then find the text in the cache.
func shareRepeats(v *column.Vector) *column.Vector {
	const longColumn, fewTexts = 1 << 16, 1 << 11
	if v.Type.Kind != column.String || v.Len < longColumn {
		return v
	}
	texts, ids := key.NewTable(column.Schema{{Type: v.Type}}), make([]int32, v.Len)
	for i, some := range (&column.Batch{Len: v.Len, Cols: []*column.Vector{v}}).Split(column.BatchRows) {
		if texts.Insert(some, ids[i*column.BatchRows:]); texts.Len() > fewTexts {
			return v
		}
	}
	shared := texts.Keys().Cols[0]
	for i, id := range ids {
		v.Spans[i] = shared.Spans[id]
	}
	v.Data = shared.Data
	return v
}
