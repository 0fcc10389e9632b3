package sorter

import (
	"sort"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// maxGroupBytes is the most of one group that is worth sorting in one piece.
const maxGroupBytes = 16 << 20

// WholeGroups passes on the output for a batch of whole groups. Calls may overlap.
type WholeGroups func(groups *column.Batch, emit func(*column.Batch) error) error

// LargeGroup returns the output for a group that is too large for a batch. It must read all of it first.
type LargeGroup func(group column.Stream) (column.Stream, error)

// FinishGroups is [Sorter.FinishWithPositions] for a grouped sorter whose groups need not fit in memory.
func (s *Sorter) FinishGroups(parallelism int, whole WholeGroups, large LargeGroup) (column.Stream, error) {
	runs, err := s.finishRuns(parallelism)
	if err != nil {
		return nil, err
	}
	m, current := s.newMerge(runs, true), column.StreamOf()
	return func() (column.Part, error) {
		for {
			if part, err := current(); part != nil || err != nil {
				return part, err
			}
			ready, tooLarge, err := m.advance(min(s.space.Quota(), maxGroupBytes))
			if !tooLarge {
				if len(ready) == 0 {
					return nil, err
				}
				part := m.part(ready, true)
				return func(emit func(*column.Batch) error) error {
					return part(func(b *column.Batch) error { return whole(b, emit) })
				}, nil
			}
			if current, err = large(m.group()); err != nil {
				return nil, err
			}
		}
	}, nil
}

// group returns the rows of the group in which the next block starts. No row may be left before it.
func (m *merge) group() column.Stream {
	keys, first, ended := m.orders[:len(m.whole)], int(m.queue[0]), false
	return func() (column.Part, error) {
		var ready []*column.Batch
		for len(ready) == 0 && !ended {
			if _, err := m.load(m.step()); err != nil {
				return nil, err
			}
			ended = len(m.queue) == 0 || key.CompareRows(m.firsts, int(m.queue[0]), m.firsts, first, keys) != 0
			if !ended {
				ready = m.cut(m.orders)
				continue
			}
			ready = m.cutAt(func(b *column.Batch) int {
				return sort.Search(b.Len, func(i int) bool { return key.CompareRows(b, i, m.firsts, first, keys) > 0 })
			})
		}
		if len(ready) == 0 {
			return nil, nil
		}
		return m.part(ready, false), nil
	}
}
