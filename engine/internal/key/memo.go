package key

import "github.com/sluice/sluice/engine/internal/column"

// A memo remembers the ids of keys whose columns each have few possible values: dictionary
// codes, or integers of a narrow range. Such a key is a cell of an array, and needs no hash.
type memo struct {
	axes    []axis
	known   []int32 // by cell: the id plus two, or 0
	resting int     // batches to leave alone, since one did not suit

	cells, missed, missedIDs []int32
	gatherer                 column.BatchGatherer
}

// An axis is the values of one column. Its last place is for a missing value.
type axis struct {
	dictionary *column.Vector
	low, size  int64
}

const (
	maxCells    = 1 << 17
	restBatches = 16
)

// lookUp sets ids, asking find about the keys that it does not know. An id must never change.
func (m *memo) lookUp(keys *column.Batch, ids []int32, find func(keys *column.Batch, ids []int32)) {
	if m.resting > 0 {
		m.resting--
	} else if !m.locate(keys) && (!m.plan(keys) || !m.locate(keys)) {
		m.axes, m.resting = nil, restBatches
	}
	if m.axes == nil {
		find(keys, ids)
		return
	}
	known, least := m.known, int32(0)
	for i, cell := range m.cells {
		ids[i] = known[cell] - 2
		least = min(least, ids[i])
	}
	if least > -2 {
		return
	}
	m.missed = m.missed[:0]
	for i, cell := range m.cells {
		if known[cell] == 0 {
			known[cell], m.missed = 1, append(m.missed, int32(i))
		}
	}
	m.missedIDs = column.Grow(m.missedIDs[:0], len(m.missed))[:len(m.missed)]
	find(m.gatherer.Gather(keys, m.missed), m.missedIDs)
	for k, i := range m.missed {
		known[m.cells[i]] = m.missedIDs[k] + 2
	}
	for i, cell := range m.cells {
		ids[i] = known[cell] - 2
	}
}

// locate sets the cell of each key, or reports that some have none.
func (m *memo) locate(keys *column.Batch) bool {
	if m.axes == nil {
		return false
	}
	cells := column.Grow(m.cells[:0], keys.Len)[:keys.Len]
	m.cells = cells
	clear(cells)
	for c, v := range keys.Cols {
		a := m.axes[c]
		size := int32(a.size)
		switch {
		case a.dictionary != dictionaryOf(v) || a.dictionary == nil && !isWord(v):
			return false
		case a.dictionary != nil && v.Null == nil:
			for i, code := range v.Codes[:len(cells)] {
				cells[i] = cells[i]*size + code
			}
		case a.dictionary != nil:
			for i, code := range v.Codes[:len(cells)] {
				if v.Null[i] {
					code = size - 1
				}
				cells[i] = cells[i]*size + code
			}
		default:
			for i, x := range v.Ints[:len(cells)] {
				place := uint64(x - a.low)
				if v.Null != nil && v.Null[i] {
					place = uint64(size - 1)
				} else if place >= uint64(size-1) {
					return false
				}
				cells[i] = cells[i]*size + int32(place)
			}
		}
	}
	return true
}

func dictionaryOf(v *column.Vector) *column.Vector {
	if len(v.Codes) != v.Len {
		return nil
	}
	return v.Dictionary
}

// plan starts again with axes that suit these keys too, or reports that there would be too many cells.
func (m *memo) plan(keys *column.Batch) bool {
	axes, cells := make([]axis, len(keys.Cols)), int64(1)
	for c, v := range keys.Cols {
		switch dictionary := dictionaryOf(v); {
		case dictionary != nil:
			axes[c] = axis{dictionary: dictionary, size: int64(dictionary.Len) + 1}
		case isWord(v):
			low, high := wordRange(v)
			if m.axes != nil && m.axes[c].dictionary == nil {
				low, high = min(low, m.axes[c].low), max(high, m.axes[c].low+m.axes[c].size-2)
			}
			if uint64(high-low) > maxCells {
				return false
			}
			axes[c] = axis{low: low, size: high - low + 2}
		default:
			return false
		}
		cells *= axes[c].size
		if cells > min(maxCells, 64*int64(keys.Len)) {
			return false
		}
	}
	m.axes, m.known = axes, column.Grow(m.known[:0], int(cells))[:cells]
	clear(m.known)
	return true
}

// wordRange returns the least and greatest of the Ints that are not missing, or zeros.
func wordRange(v *column.Vector) (low, high int64) {
	low, high = 1<<63-1, -1<<63
	for i, x := range v.Ints {
		if v.Null == nil || !v.Null[i] {
			low, high = min(low, x), max(high, x)
		}
	}
	if low > high {
		return 0, 0
	}
	return low, high
}
