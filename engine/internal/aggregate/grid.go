package aggregate

import (
	"math"

	"github.com/sluice/sluice/engine/internal/decimal"
)

// A grid sums many floats of a few groups exactly, and with no branches.
//
// Adding a large constant rounds a float to that constant's last place, and leaves the count of those places in its
// low bits. Doing so twice cuts it into two integers, a coarse and a fine one, and integers add up without rounding.
// A float that is too large for the grid, or has bits below it, spoils its stretch of values, which then go one by one.
type grid struct {
	coarse, fine float64 // the constants, or 0 before the first values
	exp          int32   // of the last place of fine
	resting      int     // stretches to leave alone, since one did not fit
}

const (
	gridGroups = 256
	gridValues = 4096 // so many integers of 52 bits, their sign included, cannot overflow
	gridBits   = 48   // between the two last places
)

type gridTotal struct{ coarse, fine, n int64 }

// addOnGrid adds a stretch of at most gridValues, or reports that it has not.
func (s *floatSum) addOnGrid(values []float64, ids []int32) bool {
	const valuesPerGroup, rest = 8, 32
	g := &s.grid
	if len(s.of) > gridGroups || len(values) < valuesPerGroup*len(s.of) {
		return false
	}
	if g.resting > 0 {
		g.resting--
		return false
	}
	var totals [gridGroups]gridTotal
	if g.coarse == 0 || !g.cut(values, ids, &totals, len(s.of)) {
		clear(totals[:])
		if !g.fit(values) || !g.cut(values, ids, &totals, len(s.of)) {
			g.resting = rest
			return false
		}
	}
	for group := range s.of {
		t := &totals[group]
		coarse, _ := shiftLeft(decimal.Widen(t.coarse-t.n*int64(math.Float64bits(g.coarse))), gridBits)
		sum, _ := coarse.Add(decimal.Widen(t.fine - t.n*int64(math.Float64bits(g.fine))))
		s.rests.addWide(&s.of[group].exact, sum, g.exp)
		s.of[group].n += t.n
	}
	return true
}

// fit lays the grid under the largest of values, unless that is near the ends of what floats hold.
func (g *grid) fit(values []float64) bool {
	largest := 0.0
	for _, x := range values {
		largest = max(largest, math.Abs(x))
	}
	if !(0x1p-900 < largest && largest < 0x1p900) {
		return false
	}
	_, exp := math.Frexp(largest)
	exp = (exp + 7) &^ 3 // leaves room above, and is often the same for all workers
	g.coarse, g.fine, g.exp = math.Ldexp(1.5, exp), math.Ldexp(1.5, exp-gridBits), int32(exp-gridBits-fractionBits)
	return true
}

// cut adds the bits of each value's two parts to the totals, and reports whether all lay on the grid.
func (g *grid) cut(values []float64, ids []int32, totals *[gridGroups]gridTotal, groups int) bool {
	coarse, fine, coarseBits := g.coarse, g.fine, math.Float64bits(g.coarse)
	var changed, left uint64 // the bits of coarse that some value has changed, and of what some value left over
	parts := func(x float64) (int64, int64) {
		high := x + coarse
		rest := x - (high - coarse)
		low := rest + fine
		changed |= math.Float64bits(high) ^ coarseBits
		left |= math.Float64bits(rest - (low - fine))
		return int64(math.Float64bits(high)), int64(math.Float64bits(low))
	}
	if groups == 1 { // its totals stay in registers
		var highs, lows int64
		for _, x := range values {
			high, low := parts(x)
			highs, lows = highs+high, lows+low
		}
		totals[0] = gridTotal{highs, lows, int64(len(values))}
	} else {
		for i, group := range ids[:len(values)] {
			high, low := parts(values[i])
			t := &totals[uint8(group)]
			t.coarse, t.fine, t.n = t.coarse+high, t.fine+low, t.n+1
		}
	}
	return changed>>fractionBits == 0 && left<<1 == 0
}
