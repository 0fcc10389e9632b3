package join

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A matcher probes a table for one goroutine.
type matcher struct {
	*Join
	table    *table
	searcher *key.Searcher
	residual func(*column.Batch) ([]int32, error)

	heads      []int32
	cursors    []cursor
	hit        []bool
	found, out pairs
}

func (j *Join) newMatcher(t *table) *matcher {
	m := &matcher{Join: j, table: t}
	if t != nil {
		m.searcher = t.index.Searcher()
	}
	if j.spec.Residual != nil {
		m.residual = j.spec.Residual.NewSelector()
	}
	return m
}

func (m *matcher) lend() {
	for _, p := range []*pairs{&m.found, &m.out} {
		p.probeRoom, p.buildRoom = new(column.BatchGatherer), new(column.BatchGatherer)
	}
}

// probe passes on the pairs of rows that belong in the output, a batch's worth at a time.
// If the table is one of several pieces, earlier records which rows have found a match
// so far, and last says whether this is their last chance.
func (m *matcher) probe(rows *column.Batch, earlier []bool, last bool, emit func(pairs) error) error {
	heads, t := m.findHeads(rows), m.table
	m.found.probe, m.found.build, m.out.probe, m.out.build = rows, t.rows, rows, t.rows
	existence := m.spec.Kind.testsExistence()
	var err error
	switch {
	case existence && m.spec.BuildLeft && !m.hasConditions():
		return m.mark(heads)
	case existence && m.spec.BuildLeft:
		return m.eachMatch(heads, func() error { return m.mark(m.found.buildRows) })
	case m.hasConditions() && (existence || m.spec.AsOf != nil || t.members == nil):
		err = m.keepFirstMatch(heads)
	case t.members != nil:
		return m.emitAll(heads, earlier, last, emit)
	}
	if err == nil {
		err = m.mark(heads)
	}
	if err != nil {
		return err
	}
	return m.emitOneEach(heads, earlier, last, emit)
}

// findHeads returns the head of each row's key, or -1.
func (m *matcher) findHeads(rows *column.Batch) []int32 {
	m.heads = m.searcher.Find(&column.Batch{Len: rows.Len, Cols: rows.Cols[:len(m.common)]}, m.heads)
	drop := func(col int) {
		for i, missing := range rows.Cols[col].Null {
			if missing {
				m.heads[i] = -1
			}
		}
	}
	for _, k := range m.strict {
		drop(k)
	}
	for _, b := range m.bounds {
		drop(b.probe)
	}
	return m.heads
}

// mark records that some rows of the table have a match. It skips -1.
func (m *matcher) mark(rows []int32) error {
	matched := m.table.matched
	for i := 0; matched != nil && i < len(rows); i++ {
		if rows[i] < 0 {
			continue
		}
		again := matched[rows[i]].Load() || matched[rows[i]].Swap(true)
		if again && m.spec.Kind == Single {
			return ErrSeveralMatches
		}
	}
	return nil
}

// emitOneEach passes on the output for rows that have at most one match here: a row of the table, or -1.
func (m *matcher) emitOneEach(matches []int32, earlier []bool, last bool, emit func(pairs) error) error {
	kind, out, n := m.spec.Kind, &m.out, 0
	if earlier == nil && kind != Mark && kind != Anti && len(matches) > 0 && !anyAbsent(matches) {
		all := *out
		all.probeRows, all.buildRows, all.oneToOne = column.FirstRows(len(matches)), matches, true
		return emit(all)
	}
	out.reserve(len(matches))
	probe, build := out.probeRows[:len(matches)], out.buildRows[:len(matches)]
	keepsMatched, keepsUnmatched := number(kind != Anti), number(m.Join.probe.outer && last)
	if kind == Mark {
		out.marks = make([]int64, len(matches))
	}
	if earlier == nil && kind != Mark {
		for i, row := range matches {
			probe[n], build[n] = int32(i), row
			unmatched := int(row >> 31)
			n += keepsMatched&^unmatched | keepsUnmatched&unmatched
		}
		matches = nil
	}
	for i, row := range matches {
		probe[n], build[n] = int32(i), row
		before := earlier != nil && earlier[i]
		matched := before || row >= 0
		if earlier != nil {
			earlier[i] = matched
		}
		switch {
		case kind == Mark:
			out.marks[i] = int64(number(matched))
			n += number(last)
		case !matched:
			n += keepsUnmatched
		case row < 0 || kind == Semi && before:
		case before && kind == Single && !m.spec.BuildLeft:
			return ErrSeveralMatches
		default:
			n += keepsMatched
		}
	}
	out.probeRows, out.buildRows = probe[:n], build[:n]
	return m.flush(emit)
}

// reserve empties p, and makes room for n pairs.
func (p *pairs) reserve(n int) {
	p.probeRows, p.buildRows = column.Grow(p.probeRows[:0], n), column.Grow(p.buildRows[:0], n)
}

func (p *pairs) add(probe, build int32) {
	p.probeRows, p.buildRows = append(p.probeRows, probe), append(p.buildRows, build)
}

func (m *matcher) flush(emit func(pairs) error) error {
	if len(m.out.probeRows) == 0 {
		return nil
	}
	err := emit(m.out)
	m.out.reserve(0)
	return err
}

// emitAll passes on every match of each row.
func (m *matcher) emitAll(heads []int32, hit []bool, last bool, emit func(pairs) error) error {
	if hit == nil {
		m.hit = column.Grow(m.hit[:0], len(heads))[:len(heads)]
		hit = m.hit
		clear(hit)
	}
	keepsUnmatched, passed := m.Join.probe.outer && last, int32(0)
	skipTo := func(row int32) {
		for ; keepsUnmatched && passed < row; passed++ {
			if !hit[passed] {
				m.out.add(passed, -1)
			}
		}
	}
	m.out.reserve(0)
	err := m.eachMatch(heads, func() error {
		if err := m.mark(m.found.buildRows); err != nil {
			return err
		}
		if !m.Join.probe.outer {
			return emit(m.found)
		}
		for k, i := range m.found.probeRows {
			if hit[i] && m.spec.Kind == Single {
				return ErrSeveralMatches
			}
			skipTo(i)
			hit[i] = true
			m.out.add(i, m.found.buildRows[k])
		}
		return m.flush(emit)
	})
	if err != nil {
		return err
	}
	skipTo(int32(len(heads)))
	return m.flush(emit)
}

// A cursor is the members that are still to be tried for a row of the probe side.
type cursor struct{ row, from, to int32 }

// candidates returns a cursor for each row that has a head.
func (m *matcher) candidates(heads []int32) []cursor {
	t, cursors, n := m.table, column.Grow(m.cursors[:0], len(heads))[:len(heads)], 0
	for i, head := range heads {
		cursors[n] = cursor{int32(i), head, head + 1}
		n += number(head >= 0)
	}
	m.cursors = cursors[:n]
	for k := 0; t.members != nil && k < n; k++ {
		c := &cursors[k]
		c.from, c.to = t.starts[c.from], t.starts[c.to]
	}
	for k := 0; t.ranges != nil && k < n; k++ {
		c := &cursors[k]
		c.from, c.to = t.ranges.narrow(c.from, c.to, m.found.probe, int(c.row))
	}
	return m.cursors
}

// advance adds up to n of a cursor's candidates to found.
func (m *matcher) advance(c *cursor, n int) {
	t := m.table
	switch {
	case t.members == nil:
		m.found.add(c.row, c.from)
		c.from++
	case t.ranges != nil && t.ranges.seconds != nil:
		for ; n > 0 && c.from < c.to; n-- {
			c.from = t.ranges.next(c.from, c.to, m.found.probe, int(c.row))
			if c.from < c.to {
				m.found.add(c.row, t.members[c.from])
				c.from++
			}
		}
	default:
		some := t.members[c.from:min(int(c.from)+n, int(c.to))]
		for _, row := range some {
			m.found.add(c.row, row)
		}
		c.from += int32(len(some))
	}
}

// eachMatch calls visit whenever found holds some more matches, in order.
func (m *matcher) eachMatch(heads []int32, visit func() error) error {
	flush := func() error {
		all := m.found
		defer m.found.reserve(0)
		for from := 0; from < len(all.probeRows); from += column.BatchRows {
			to := min(from+column.BatchRows, len(all.probeRows))
			m.found.probeRows, m.found.buildRows = all.probeRows[from:to], all.buildRows[from:to]
			if err := m.filter(&m.found); err != nil {
				return err
			}
			if len(m.found.probeRows) == 0 {
				continue
			}
			if err := visit(); err != nil {
				return err
			}
		}
		m.found = all
		return nil
	}
	m.found.reserve(0)
	sorts, cursors := m.table.ranges != nil && m.spec.Ordered, m.candidates(heads)
	for k := range cursors {
		for c := &cursors[k]; c.from < c.to; {
			if before := len(m.found.buildRows); sorts {
				m.advance(c, int(c.to-c.from))
				slices.Sort(m.found.buildRows[before:])
			} else {
				m.advance(c, column.BatchRows-before)
			}
			if len(m.found.buildRows) < column.BatchRows {
				continue
			}
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// keepFirstMatch replaces each head by the first of its members that is a match, or by -1.
// Each round tries twice as many for the rows that have none yet.
func (m *matcher) keepFirstMatch(heads []int32) error {
	cursors := m.candidates(heads)
	for i := range heads {
		heads[i] = -1
	}
	done := func(c cursor) bool { return c.from >= c.to || heads[c.row] >= 0 }
	for n := 1; len(cursors) > 0; n = min(2*n, column.BatchRows) {
		for k := 0; k < len(cursors); {
			m.found.reserve(0)
			for ; k < len(cursors) && len(m.found.buildRows) < column.BatchRows; k++ {
				m.advance(&cursors[k], n)
			}
			if err := m.filter(&m.found); err != nil {
				return err
			}
			for at, i := range slices.Backward(m.found.probeRows) {
				heads[i] = m.found.buildRows[at]
			}
		}
		cursors = slices.DeleteFunc(cursors, done)
	}
	return nil
}

// filter drops the pairs that fail the conditions which the table does not apply.
func (m *matcher) filter(p *pairs) error {
	if m.table != nil && m.table.ranges != nil {
		for _, b := range m.table.ranges.others {
			build, probe, n := p.build.Cols[b.build], p.probe.Cols[b.probe], 0
			for k, row := range p.buildRows {
				p.probeRows[n], p.buildRows[n] = p.probeRows[k], row
				n += number(b.op.holds(key.Compare(build, int(row), probe, int(p.probeRows[k]))))
			}
			p.probeRows, p.buildRows = p.probeRows[:n], p.buildRows[:n]
		}
	}
	if m.residual == nil || len(p.probeRows) == 0 {
		return m.space.Err()
	}
	kept, err := m.residual(m.columns(*p, m.Join.probe.residual, m.build.residual))
	if err != nil {
		return err
	}
	for n, k := range kept {
		p.probeRows[n], p.buildRows[n] = p.probeRows[k], p.buildRows[k]
	}
	p.probeRows, p.buildRows = p.probeRows[:len(kept)], p.buildRows[:len(kept)]
	return m.space.Err()
}
