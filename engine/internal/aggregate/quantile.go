package aggregate

import (
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
)

// locate says where quantile q of n sorted values lies: so far from one of them towards the next.
// A negative q counts from the greatest.
func (c *call) locate(n int64, q float64) (below int64, fraction float64) {
	if c.interpolates {
		if q < 0 {
			q++
		}
		whole, fraction := math.Modf(float64(q * float64(n-1)))
		return int64(whole), fraction
	}
	// Going by the values above keeps 0.3 of 10 from being a little over 3.
	above := int64(float64(n) - float64(float64(n)*math.Abs(q)))
	if q < 0 {
		return min(above, n-1), 0
	}
	return max(n-above, 1) - 1, 0
}

// interpolate converts each product, so that it is rounded on every processor.
func interpolate(low, high, fraction float64) float64 {
	switch {
	case fraction == 0 || low == high:
		return low + 0 // without the sign of a zero, which depends on the order of equal values
	case math.IsInf(high-low, 0):
		return float64(low*(1-fraction)) + float64(high*fraction)
	}
	return low + float64((high-low)*fraction)
}

// A value is one row of a vector.
type value struct {
	v *column.Vector
	i int
}

// appendBetween appends the quantile that lies so far from low towards high.
func (c *call) appendBetween(out *column.Vector, low, high value, fraction float64) {
	switch kind := out.Type.Kind; {
	case c.interpolates && kind != column.Decimal && kind != column.Time:
		appendFloat(out, interpolate(low.v.NearestFloat(low.i), high.v.NearestFloat(high.i), fraction))
	case fraction == 0:
		out.AppendFrom(low.v, low.i)
	case kind == column.Time:
		seconds := float64(float64(high.v.Ints[high.i]-low.v.Ints[low.i]) * fraction)
		whole := math.Floor(seconds)
		step := float64(float64(high.v.Nano(high.i)-low.v.Nano(low.i))*fraction) + float64((seconds-whole)*1e9)
		if low.v.Nano(low.i)%1000 == 0 && high.v.Nano(high.i)%1000 == 0 {
			step = math.Round(step/1000) * 1000 // no finer than the values, where a float's error would show
		}
		at := low.v.Time(low.i).Add(time.Duration(math.Round(step)))
		out.AppendInstant(at.Unix()+int64(whole), int32(at.Nanosecond()), low.v.ZoneAt(low.i))
	default:
		// As in DuckDB, the digits beyond the column's scale are cut off.
		from, to := low.v.Coefficient(low.i).Big(), high.v.Coefficient(high.i).Big()
		const parts = 1e9
		to.Sub(to, from).Mul(to, big.NewInt(int64(math.Round(fraction*parts))))
		from.Mul(from, big.NewInt(parts)).Add(from, to).Quo(from, big.NewInt(parts))
		coefficient, _ := decimal.FromBig(from)
		out.AppendCoefficient(coefficient)
	}
}

// appendQuantiles appends the result for n values, of which one appends a quantile.
func (c *call) appendQuantiles(out *column.Vector, n int64, one func(out *column.Vector, below int64, fraction float64)) {
	if n == 0 {
		out.AppendNull()
		return
	}
	elems := out
	if c.listed {
		elems = out.Children[0]
	}
	for _, q := range c.quantiles {
		below, fraction := c.locate(n, q)
		one(elems, below, fraction)
	}
	if c.listed {
		out.EndList(len(c.quantiles))
	}
}

// quantiles read their answers off the values as those pass by in order.
type quantiles struct {
	answers
	call   *call
	counts []int64
	passed int64           // of the current group
	wanted []int64         // its ranks that are needed, in order
	found  map[int64]value // by rank
}

func newQuantiles(c *call, counts []int64) folder {
	return &quantiles{answers: newAnswers(c, len(counts)), call: c, counts: counts, found: map[int64]value{}}
}

func (s *quantiles) add(rows *column.Batch, ids []int32) {
	for i := 0; i < len(ids); {
		n := s.counts[ids[i]]
		if s.passed == 0 {
			s.want(n)
		}
		here := min(n-s.passed, int64(len(ids)-i))
		for _, rank := range s.wanted {
			if at := rank - s.passed; at >= 0 && at < here {
				s.found[rank] = value{rows.Cols[0], i + int(at)}
			}
		}
		s.passed += here
		if s.passed == n {
			s.call.appendQuantiles(s.next(ids[i]), n, func(out *column.Vector, below int64, fraction float64) {
				s.call.appendBetween(out, s.found[below], s.found[min(below+1, n-1)], fraction)
			})
			s.passed = 0
		}
		i += int(here)
	}
}

func (s *quantiles) want(n int64) {
	clear(s.found)
	s.wanted = s.wanted[:0]
	for _, q := range s.call.quantiles {
		below, _ := s.call.locate(n, q)
		s.wanted = append(s.wanted, below, below+1)
	}
}

// selectQuantile reorders values, and returns what lies so far from the one of this rank towards the next.
func selectQuantile(values []float64, below int64, fraction float64) float64 {
	numbers := 0 // NaN is greatest, so it goes to the end
	for i, x := range values {
		if x == x {
			values[i], values[numbers] = values[numbers], x
			numbers++
		}
	}
	k := int(below)
	if k >= numbers {
		return math.NaN()
	}
	selectNth(values[:numbers], k)
	next := math.NaN()
	if k+1 < numbers {
		next = slices.Min(values[k+1 : numbers])
	}
	return interpolate(values[k], next, fraction)
}

// selectNth moves the value of rank k to index k, with none greater before it and none less after.
func selectNth(values []float64, k int) {
	// Past so many rounds the pivots are poor, and a sort bounds the time.
	for rounds := 0; len(values) > 16 && rounds < 64; rounds++ {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		i, j := 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case k <= j:
			values = values[:j+1]
		case k >= i:
			values, k = values[i:], k-i
		default:
			return
		}
	}
	slices.Sort(values)
}
