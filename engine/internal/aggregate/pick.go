package aggregate

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A pick keeps some columns of the one row of each group that its rule prefers.
type pick struct {
	cells[pickCell]
	rule    Func  // Earliest, or First, Last, ArgMin or ArgMax of cols[0]
	cols    []int // of the input
	schema  column.Schema
	kept    *column.Batch // cols, then the position; rows that lost stay until it is compacted
	touched []int32
	end     int64 // no row that was taken in has this position or a later one
}

// Both are a row plus one, or 0 for none.
type pickCell struct {
	kept  int32
	rival int32 // the best of the batch being merged, if it beats the kept row
}

func newPick(rule Func, cols []int, input column.Schema) *pick {
	schema := input.Pick(cols).With(column.PositionField)
	return &pick{rule: rule, cols: cols, schema: schema, kept: column.NewBatch(schema, 0)}
}

func (s *pick) size() int64 { return 8*int64(cap(s.of)) + s.kept.Size() }

func (s *pick) partial() (types []*column.Type) {
	for _, f := range s.schema {
		types = append(types, f.Type)
	}
	return types
}

func (s *pick) add(b *column.Batch, ids []int32, pos int64) {
	if s.rule != Earliest && s.rule != First || pos < s.end {
		s.merge(b.Pick(s.cols).With(column.Positions(pos, b.Len)).Cols, ids)
		return
	}
	// These rows come after all others, so they can win only where there is none yet.
	s.end, s.touched = pos+int64(b.Len), s.touched[:0]
	for i, g := range ids {
		if c := &s.of[g]; c.kept == 0 && (s.rule == Earliest || !b.Cols[s.cols[0]].IsNull(i)) {
			s.touched = append(s.touched, int32(i))
			c.kept = int32(s.kept.Len + len(s.touched))
		}
	}
	if len(s.touched) > 0 {
		s.kept.AppendRows(b.Pick(s.cols).With(column.Positions(pos, b.Len)), s.touched)
	}
}

func (s *pick) merge(cols []*column.Vector, ids []int32) {
	rows := &column.Batch{Len: len(ids), Cols: cols[:len(s.schema)]}
	needed := cols[0]
	if s.rule == Earliest {
		needed = cols[len(s.cols)]
	}
	for _, pos := range cols[len(s.cols)].Ints {
		s.end = max(s.end, pos+1)
	}
	s.touched = s.touched[:0]
	for i, g := range ids {
		switch c := &s.of[g]; {
		case needed.IsNull(i):
		case c.rival > 0:
			if s.beats(rows, i, rows, int(c.rival-1)) {
				c.rival = int32(i + 1)
			}
		case c.kept == 0 || s.beats(rows, i, s.kept, int(c.kept-1)):
			c.rival, s.touched = int32(i+1), append(s.touched, g)
		}
	}
	winners := s.touched // each group is replaced by its row
	for k, g := range s.touched {
		winners[k], s.of[g] = s.of[g].rival-1, pickCell{kept: int32(s.kept.Len + k + 1)}
	}
	s.kept.AppendRows(rows, winners)
	if s.kept.Len > 2*len(s.of)+column.BatchRows/4 {
		s.compact()
	}
}

func (s *pick) beats(a *column.Batch, i int, b *column.Batch, j int) bool {
	if s.rule == ArgMin || s.rule == ArgMax {
		if c := key.Compare(a.Cols[0], i, b.Cols[0], j); c != 0 {
			return (c < 0) == (s.rule == ArgMin)
		}
	}
	position := len(s.cols)
	return (a.Cols[position].Ints[i] < b.Cols[position].Ints[j]) != (s.rule == Last)
}

func (s *pick) compact() {
	var live []int32
	for g, c := range s.of {
		if c.kept > 0 {
			live = append(live, c.kept-1)
			s.of[g].kept = int32(len(live))
		}
	}
	old := s.kept
	s.kept = column.NewBatch(s.schema, len(live))
	s.kept.AppendRows(old, live)
}

func (s *pick) rowsOf(groups []int32) []int32 {
	rows := make([]int32, len(groups))
	for k, g := range groups {
		rows[k] = s.of[g].kept - 1
	}
	return rows
}

func (s *pick) export(groups []int32) []*column.Vector {
	return s.kept.TakeOrNull(s.rowsOf(groups)).Cols
}

func (s *pick) result(spec Spec, _ *column.Type, groups []int32) (*column.Vector, error) {
	at := len(s.cols)
	if spec.Func != Position {
		at = slices.Index(s.cols, spec.Col)
	}
	return s.kept.Cols[at].TakeOrNull(s.rowsOf(groups)), nil
}
