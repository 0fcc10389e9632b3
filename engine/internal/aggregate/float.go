package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/sluice/sluice/engine/internal/column"
)

// A floatSum is exact until its result is rounded.
type floatSum struct {
	cells[floatTotal]
	fetched int64
	rests   remainders
	grid    grid
}

type floatTotal struct {
	exact
	n int64
}

func (s *floatSum) size() int64             { return 32*int64(cap(s.of)) + s.rests.bytes }
func (s *floatSum) partial() []*column.Type { return []*column.Type{column.BytesType} }

func (s *floatSum) add(rows *column.Batch, ids []int32) {
	values, totals := rows.Cols[0].Floats, s.of
	s.fetched = fetch(len(totals), ids, func(g int32) int64 { return totals[g].n })
	for from := 0; from < len(ids); from += gridValues {
		to := min(from+gridValues, len(ids))
		if !s.addOnGrid(values[from:to], ids[from:to]) {
			s.addEach(values[from:to], ids[from:to])
		}
	}
}

func (s *floatSum) addEach(values []float64, ids []int32) {
	for len(ids) > 0 {
		done := addNearby(s.of, ids, values)
		if done == len(ids) {
			return
		}
		s.rests.addFloat(&s.of[ids[done]].exact, values[done], 1)
		ids, values = ids[done+1:], values[done+1:]
	}
}

// addNearby adds values up to the first that does not suit its sum as that stands, and returns the
// index of that one, which it has counted. It calls nothing, so that all stays in registers.
func addNearby(totals []floatTotal, ids []int32, values []float64) int {
	values = values[:len(ids)]
	for i, g := range ids {
		total, word := &totals[g], math.Float64bits(values[i])
		total.n++
		if word == 0 {
			continue
		}
		exp := uint32(word >> fractionBits & exponentMask)
		shift := exp - exponentBias - uint32(total.exp)
		if shift >= 64 || exp-1 >= exponentMask-1 || total.full() {
			return i
		}
		sign := int64(word) >> 63
		total.addShifted(int64(word&(1<<fractionBits-1)|1<<fractionBits)^sign-sign, shift)
	}
	return len(ids)
}

func (s *floatSum) step(args []*column.Vector, i int, sign int64) {
	s.of[0].n += sign
	s.rests.addFloat(&s.of[0].exact, args[0].Floats[i], sign)
}

func (s *floatSum) export(groups []int32) []*column.Vector {
	out := column.New(column.BytesType, len(groups))
	out.Data = make([]byte, 0, 22*len(groups))
	var encoded []byte
	for _, g := range groups {
		encoded = s.rests.encode(binary.AppendVarint(encoded[:0], s.of[g].n), &s.of[g].exact)
		out.AppendBytes(encoded)
	}
	return []*column.Vector{out}
}

func (s *floatSum) merge(cols []*column.Vector, ids []int32) {
	v, ids := present(cols[0], ids)
	s.fetched = fetch(len(s.of), ids, func(g int32) int64 { return s.of[g].n })
	for i, g := range ids {
		n, data := readVarint(v.Bytes(i))
		s.of[g].n += n
		s.rests.mergeEncoded(&s.of[g].exact, data)
	}
}

func (s *floatSum) appender(c *call) appender {
	var scratch [2]dyadic
	mean := c.fn.Name == "avg"
	return func(out *column.Vector, g int32) error {
		switch total := &s.of[g]; {
		case total.n == 0:
			out.AppendNull()
		case mean:
			out.AppendFloat(s.rests.over(&total.exact, total.n, &scratch))
		default:
			out.AppendFloat(s.rests.over(&total.exact, 1, &scratch))
		}
		return nil
	}
}

func (s *floatSum) result(c *call, groups []int32) (*column.Vector, error) {
	return s.appender(c).each(c.typ, groups)
}

// moments are exact sums of one or two columns, y and x, and of their squares and products.
// A variance is a difference of such sums, which loses nothing since they are exact.
type moments struct {
	counts  cells[int64]
	sums    cells[exact] // width of them for each group
	width   int
	fetched int64
	rests   remainders
}

// The places of a group's sums. A product takes two, for its upper and its lower bits.
const (
	sumY, sumYY, oneColumn          = 0, 1, 3
	sumX, sumXX, sumXY, bothColumns = 3, 4, 6, 8
)

// A statistic is computed from the moments of a group, unless it is missing.
type statistic func(m *groupMoments) (x float64, present bool)

func momentState(c *call) *stateKind {
	width := oneColumn
	if len(c.Args) == 2 {
		width = bothColumns
	}
	return &stateKind{"moments", func() state { return &moments{width: width} }}
}

func (s *moments) grow(groups, room int) {
	s.counts.grow(groups, room)
	s.sums.grow(groups*s.width, room*s.width)
}

func (s *moments) size() int64 {
	return 8*int64(cap(s.counts.of)) + 24*int64(cap(s.sums.of)) + s.rests.bytes
}

func (s *moments) partial() []*column.Type { return []*column.Type{column.BytesType} }
func (s *moments) of(g int32) []exact      { return s.sums.of[int(g)*s.width:][:s.width] }

func (s *moments) add(rows *column.Batch, ids []int32) {
	counts, sums, width := s.counts.of, s.sums.of, s.width
	s.fetched = fetch(len(counts)*width, ids, func(g int32) int64 {
		return counts[g] + sums[int(g)*width].high + sums[int(g)*width+oneColumn-1].high
	})
	y, x := rows.Cols[0], rows.Cols[len(rows.Cols)-1]
	if areSmallIntegers(y) && (x == y || areSmallIntegers(x)) {
		s.addIntegers(y.Ints, x.Ints, ids)
		return
	}
	ys := asFloats(y)
	xs := ys
	if x != y {
		xs = asFloats(x)
	}
	for i, g := range ids {
		s.addPair(g, ys[i], xs[i], 1)
	}
}

// areSmallIntegers reports whether v has integers so small that the product of two is one term.
func areSmallIntegers(v *column.Vector) bool {
	const limit = 1 << (fractionBits / 2)
	if v.Type.Kind != column.Int {
		return false
	}
	var union uint64
	for _, x := range v.Ints {
		union |= uint64(x + limit)
	}
	return union < 2*limit
}

func (s *moments) addIntegers(ys, xs []int64, ids []int32) {
	add := func(e *exact, m int64) {
		if !e.tryAdd(m, 0) {
			s.rests.addTerm(e, m, 0)
		}
	}
	for i, g := range ids {
		sums, y, x := s.of(g), ys[i], xs[i]
		s.counts.of[g]++
		add(&sums[sumY], y)
		add(&sums[sumYY], y*y)
		if len(sums) == bothColumns {
			add(&sums[sumX], x)
			add(&sums[sumXX], x*x)
			add(&sums[sumXY], x*y)
		}
	}
}

func (s *moments) step(args []*column.Vector, i int, sign int64) {
	s.addPair(0, args[0].NearestFloat(i), args[len(args)-1].NearestFloat(i), sign)
}

func (s *moments) addPair(g int32, y, x float64, sign int64) {
	s.counts.of[g] += sign
	sums := s.of(g)
	if !isFinite(y) || !isFinite(x) {
		s.rests.addFloat(&sums[sumY], math.NaN(), sign)
		return
	}
	my, ey := split(y)
	s.rests.addTerm(&sums[sumY], my*sign, ey)
	s.addProduct(sums[sumYY:], my*sign, my, 2*ey)
	if s.width == bothColumns {
		mx, ex := split(x)
		s.rests.addTerm(&sums[sumX], mx*sign, ex)
		s.addProduct(sums[sumXX:], mx*sign, mx, 2*ex)
		s.addProduct(sums[sumXY:], mx*sign, my, ex+ey)
	}
}

func (s *moments) addProduct(halves []exact, a, b int64, exp int32) {
	const half = fractionBits + 1
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	sign := (a^b)>>63 | 1
	upper, lower := sign*int64(high<<(64-half)|low>>half), sign*int64(low&(1<<half-1))
	if !halves[0].tryAdd(upper, exp+half) {
		s.rests.addTerm(&halves[0], upper, exp+half)
	}
	if !halves[1].tryAdd(lower, exp) {
		s.rests.addTerm(&halves[1], lower, exp)
	}
}

func (s *moments) export(groups []int32) []*column.Vector {
	out := column.New(column.BytesType, len(groups))
	out.Data = make([]byte, 0, (2+20*s.width)*len(groups))
	var encoded []byte
	for _, g := range groups {
		encoded = binary.AppendVarint(encoded[:0], s.counts.of[g])
		for k := range s.width {
			encoded = s.rests.encode(encoded, &s.of(g)[k])
		}
		out.AppendBytes(encoded)
	}
	return []*column.Vector{out}
}

func (s *moments) merge(cols []*column.Vector, ids []int32) {
	v, ids := present(cols[0], ids)
	for i, g := range ids {
		n, data := readVarint(v.Bytes(i))
		s.counts.of[g] += n
		for k := range s.width {
			data = s.rests.mergeEncoded(&s.of(g)[k], data)
		}
	}
}

func (s *moments) appender(c *call) appender {
	m := &groupMoments{rests: &s.rests}
	return func(out *column.Vector, g int32) error {
		m.n, m.sums = s.counts.of[g], s.of(g)
		if m.n == 0 {
			out.AppendNull()
			return nil
		}
		switch x, present := c.fn.statistic(m); {
		case !present:
			out.AppendNull()
		case x != x:
			appendFloat(out, math.NaN()) // processors differ in the sign of theirs
		default:
			appendFloat(out, x)
		}
		return nil
	}
}

func (s *moments) result(c *call, groups []int32) (*column.Vector, error) {
	return s.appender(c).each(c.typ, groups)
}

// groupMoments are the moments of one group, with room to work. The statistics only multiply,
// divide and take roots of floats, so no processor can fuse two steps and round them otherwise.
type groupMoments struct {
	n     int64
	sums  []exact
	rests *remainders

	a, b, product, scratch, result, other dyadic
}

func (m *groupMoments) load(d *dyadic, place int) *dyadic {
	return m.rests.load(d, &m.sums[place], &m.scratch)
}

// central sets d to n times the sum of the products of two columns' distances from their means.
func (m *groupMoments) central(d *dyadic, products, first, second int) *dyadic {
	m.load(&m.a, products).add(m.load(&m.b, products+1))
	m.b.n.SetInt64(m.n)
	m.b.exp = 0
	d.setProduct(&m.a, &m.b)
	m.subtractProduct(d, m.load(&m.a, first), m.load(&m.b, second))
	return d
}

func (m *groupMoments) subtractProduct(d, a, b *dyadic) {
	m.product.setProduct(a, b)
	m.product.n.Neg(&m.product.n)
	d.add(&m.product)
}

// round returns d/n, or NaN if any value was not finite.
func (m *groupMoments) round(d *dyadic, n int64) scaled {
	if m.rests.special(&m.sums[sumY]) != 0 {
		return scaled{frac: math.NaN()}
	}
	return d.over(n)
}

func (m *groupMoments) yy() scaled { return m.round(m.central(&m.result, sumYY, sumY, sumY), 1) }
func (m *groupMoments) xx() scaled { return m.round(m.central(&m.result, sumXX, sumX, sumX), 1) }
func (m *groupMoments) xy() scaled { return m.round(m.central(&m.result, sumXY, sumX, sumY), 1) }

// covariance is the variance if there is one column. lost is 1 for a sample, and 0 for a population.
func (m *groupMoments) covariance(lost int64) scaled {
	products, second := sumYY, sumY
	if len(m.sums) == bothColumns {
		products, second = sumXY, sumX
	}
	d := m.central(&m.result, products, sumY, second)
	if m.n < 1<<31 {
		return m.round(d, m.n*(m.n-lost))
	}
	return m.round(d, m.n).over(scaled{frac: float64(m.n - lost)})
}

func covariance(lost int64) statistic {
	return func(m *groupMoments) (float64, bool) { return m.covariance(lost).float(), m.n > lost }
}

func deviation(lost int64) statistic {
	return func(m *groupMoments) (float64, bool) { return m.covariance(lost).sqrt().float(), m.n > lost }
}

func correlation(m *groupMoments) (float64, bool) {
	return max(-1, min(m.xy().over(m.xx().times(m.yy()).sqrt()).float(), 1)), true
}

func slope(m *groupMoments) (float64, bool) { return m.xy().over(m.xx()).float(), true }

func intercept(m *groupMoments) (float64, bool) {
	xx := m.xx()
	m.central(&m.other, sumXX, sumX, sumX)
	m.result.setProduct(m.load(&m.a, sumY), &m.other)
	m.central(&m.other, sumXY, sumX, sumY)
	m.subtractProduct(&m.result, m.load(&m.a, sumX), &m.other)
	return m.round(&m.result, m.n).over(xx).float(), xx.frac != 0
}

func determination(m *groupMoments) (float64, bool) {
	xx, yy, xy := m.xx(), m.yy(), m.xy()
	if yy.frac == 0 {
		return 1, xx.frac != 0
	}
	return min(xy.times(xy).over(xx.times(yy)).float(), 1), xx.frac != 0
}
