package parquet

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/parquet/page"
)

// taken is what a leaf has kept of its latest rows, and the memory of the vector that it makes of them.
type taken struct {
	entries    int
	defs, reps []int32 // defs leaves out any entries at the end that are known to have values
	gaps       []bool  // the same for each slot, as whether it is missing; a whole column has only these
	zoneCodes  []int32

	// The values that are present are those of aside, and then either codes or values.
	aside  []*column.Vector
	codes  []int32
	values page.Values

	missing  []bool // the gaps, or nil if there are none
	gathered column.Vector
	nanos    []int32
}

func (t *taken) reset() {
	t.entries, t.aside, t.missing, t.gaps = 0, nil, nil, t.gaps[:0]
	t.defs, t.reps, t.zoneCodes, t.codes = t.defs[:0], t.reps[:0], t.zoneCodes[:0], t.codes[:0]
	t.values.Reset()
}

// fillDefs makes defs cover every entry.
func (l *leaf) fillDefs() {
	var added []int32
	l.defs, added = page.Extend(l.defs, l.entries-len(l.defs))
	page.Fill(added, l.node.def)
}

// fillGaps makes the gaps of a whole column cover every entry.
func (l *leaf) fillGaps() {
	var added []bool
	l.gaps, added = page.Extend(l.gaps, l.entries-len(l.gaps))
	clear(added)
}

// setAside makes a vector of the codes or values so far, to make room for those of the other sort.
func (l *leaf) setAside() error {
	v, err := l.present()
	if err == nil {
		l.aside, l.codes = append(l.aside, detach(v)), l.codes[:0]
		l.values.Reset()
	}
	return err
}

// present returns a vector of the codes or of the values.
func (l *leaf) present() (*column.Vector, error) {
	if len(l.codes) > 0 {
		return l.gather(), nil
	}
	return l.node.interpret(l.typ, &l.values, &l.nanos)
}

// coded reports whether every value is one of codes.
func (l *leaf) coded() bool { return len(l.codes) > 0 && l.aside == nil }

// markMissing works out which slots are missing. If the leaf is coded, those get the code after the dictionary's last.
func (l *leaf) markMissing() {
	switch {
	case len(l.gaps) > 0:
		l.fillGaps()
	case len(l.defs) > 0:
		l.gapsFromDefs()
	}
	if !slices.Contains(l.gaps, true) {
		return
	}
	l.missing = l.gaps
	if l.coded() {
		l.codes = page.Spread(l.codes, l.missing, int32(l.dictionary.Len))
	}
}

func (l *leaf) gapsFromDefs() {
	l.fillDefs()
	gaps, _ := page.Extend(l.gaps, len(l.defs))
	slots, slot, def := 0, l.node.slot, l.node.def
	for _, level := range l.defs {
		gaps[slots] = level < def
		slots += int(uint32(slot-1-level) >> 31)
	}
	l.gaps = gaps[:slots]
}

// keepCodes leaves only some rows of a flat leaf that is coded.
func (l *leaf) keepCodes(rows []int32) {
	l.codes, l.missing = page.KeepCodes(l.codes, rows), page.Keep(l.missing, rows)
}

// vector returns the leaf's slots. Its memory is the leaf's, until that reads again.
func (l *leaf) vector() (v *column.Vector, err error) {
	if l.coded() {
		if l.missing != nil {
			page.Clamp(l.codes, int32(l.dictionary.Len-1))
		}
		v = l.gather()
	} else if v, err = l.spreadValues(); err != nil {
		return nil, err
	}
	v.Null = l.missing
	if l.node.Kind == instantKind {
		l.setZones(v)
	}
	return v, nil
}

func number(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (l *leaf) spreadValues() (*column.Vector, error) {
	v, err := l.present()
	if err != nil {
		return nil, err
	}
	if l.aside != nil {
		v = column.Concat(l.typ, append(l.aside, v)...)
	}
	if l.missing == nil {
		return v, nil
	}
	if v.Len == 0 {
		return column.Nulls(l.typ, len(l.missing)), nil
	}
	missing := l.missing
	v.Len, v.Ints, v.High, v.Floats = len(missing), page.Spread(v.Ints, missing, 0), page.Spread(v.High, missing, 0), page.Spread(v.Floats, missing, 0)
	v.Nanos, v.Spans = page.Spread(v.Nanos, missing, 0), page.Spread(v.Spans, missing, column.Span{})
	return v, nil
}

// gather looks the codes up.
func (l *leaf) gather() *column.Vector {
	d, codes, room := l.dictionary, l.codes, &l.gathered
	v := &column.Vector{
		Type: l.typ, Len: len(codes), Data: d.Data,
		Ints: lookUp(&room.Ints, d.Ints, codes), High: lookUp(&room.High, d.High, codes),
		Floats: lookUp(&room.Floats, d.Floats, codes), Nanos: lookUp(&room.Nanos, d.Nanos, codes),
		Spans: lookUp(&room.Spans, d.Spans, codes),
	}
	if v.Spans != nil && l.repeats() {
		v.Codes, v.Dictionary = codes, d
	}
	return v
}

// repeats reports whether the dictionary is so short that work on it saves work on the rows.
func (l *leaf) repeats() bool { return 2*int64(l.dictionary.Len) <= l.chunk.Entries }

func lookUp[T page.Entry](room *[]T, entries []T, codes []int32) []T {
	if len(entries) == 0 {
		return nil
	}
	*room, _ = page.Extend((*room)[:0], len(codes))
	page.Gather(*room, entries, codes)
	return *room
}

// keep leaves only some rows of a vector that a leaf has returned, in the same memory.
func keep(v *column.Vector, rows []int32) *column.Vector {
	out := *v
	out.Len, out.Null, out.Ints, out.High = len(rows), page.Keep(v.Null, rows), page.Keep(v.Ints, rows), page.Keep(v.High, rows)
	out.Floats, out.Nanos, out.Zones = page.Keep(v.Floats, rows), page.Keep(v.Nanos, rows), page.Keep(v.Zones, rows)
	out.Spans, out.Codes = page.Keep(v.Spans, rows), page.Keep(v.Codes, rows)
	return &out
}

// detach returns a copy of v that shares only text and dictionaries with the leaves.
func detach(v *column.Vector) *column.Vector {
	out := *v
	out.Null, out.Ints, out.High, out.Floats = slices.Clone(v.Null), slices.Clone(v.Ints), slices.Clone(v.High), slices.Clone(v.Floats)
	out.Nanos, out.Spans, out.Codes = slices.Clone(v.Nanos), slices.Clone(v.Spans), slices.Clone(v.Codes)
	out.Children = slices.Clone(v.Children)
	for k, child := range v.Children {
		out.Children[k] = detach(child)
	}
	return &out
}
