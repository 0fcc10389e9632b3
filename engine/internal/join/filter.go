package join

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/source"
)

// maxSieveBytes keeps a sieve well faster than the table that it spares.
const maxSieveBytes = 8 << 20

// KeyFilter returns, after Built, a filter that the probe side's rows must pass to be in the output.
// It reads key k, which is that column of their source. It may pass rows that have no match, and
// is nil if it could drop none.
func (j *Join) KeyFilter(k, sourceColumn int) source.Filter {
	if j.table == nil || j.probe.outer || !slices.Contains(j.strict, k) || !j.common[k].Type.Scalar() {
		return nil
	}
	keys := j.table.rows.Cols[k]
	f := &keyFilter{column: sourceColumn, common: j.common[k].Type, extremes: key.Extremes(keys)}
	f.sieve = key.NewSieve(keys, int(min(maxSieveBytes, j.space.Quota())))
	return f
}

type keyFilter struct {
	column   int
	common   *column.Type
	extremes *column.Vector // nil if there are no keys
	sieve    *key.Sieve     // nil if there are too many
}

func (f *keyFilter) Columns() []int { return []int{f.column} }

func (f *keyFilter) MayMatch(ranges []source.Range) bool {
	r := ranges[0]
	if f.extremes == nil || r.AllMissing {
		return false
	}
	if r.Bounds == nil || r.Bounds.Type.Kind == column.Float { // which leave out NaN
		return true
	}
	bounds, lost := key.Align(r.Bounds, f.common)
	return lost != nil || key.Compare(bounds, 0, f.extremes, 1) <= 0 && key.Compare(bounds, 1, f.extremes, 0) >= 0
}

// NewSelector returns one that takes a rest whenever nearly all of a sample has passed.
func (f *keyFilter) NewSelector() source.Selector {
	const sampleRows, restRows = 4 * column.BatchRows, 128 * column.BatchRows
	var all []int32
	var tried, passed, resting int
	var sift func(*column.Vector) []int32
	if f.sieve != nil {
		sift = f.sieve.NewSelector()
	}
	return func(cols []*column.Vector, n int) []int32 {
		if sift == nil || resting > 0 {
			resting -= n
			if len(all) < n {
				all = column.Sequence(n)
			}
			return all[:n]
		}
		v, lost := key.Align(cols[0], f.common)
		rows := sift(v.WithNulls(lost))
		tried, passed = tried+n, passed+len(rows)
		if tried >= sampleRows {
			if passed > tried/4*3 {
				resting = restRows
			}
			tried, passed = 0, 0
		}
		return rows
	}
}
