package aggregate

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
)

// sumState serves both the sum and the mean.
func sumState(c *call) *stateKind {
	t := c.args[0].Type
	return &stateKind{"sum", func() state {
		switch t.Kind {
		case column.Float:
			return new(floatSum)
		case column.Opaque:
			return new(anyDecimalSum)
		}
		return &intSum{typ: t}
	}}
}

// A counter is a state that knows how many rows each group has had.
type counter interface{ counted(group int32) int64 }

func (s *intSum) counted(g int32) int64        { return s.of[g].n }
func (s *floatSum) counted(g int32) int64      { return s.of[g].n }
func (s *anyDecimalSum) counted(g int32) int64 { return s.of[g].n }

// An intSum adds integers, or the coefficients of decimals, in more bits than they can
// fill. So whether a sum overflows does not depend on the order of the rows.
type intSum struct {
	cells[intTotal]
	typ     *column.Type
	fetched int64
	upper   []intTotal // by group, as far as needed: how many times 2^64 to add, from decimals beyond a word
}

type intTotal struct {
	low     uint64
	high, n int64
}

func (c *intTotal) add(low uint64, high, n int64) {
	var carry uint64
	c.low, carry = bits.Add64(c.low, low, 0)
	c.high += high + int64(carry)
	c.n += n
}

func (c *intTotal) addSigned(x decimal.Int128, sign int64) {
	if sign < 0 {
		x = x.Neg()
	}
	c.add(x.Low, x.High, sign)
}

func (c *intTotal) value() decimal.Int128 { return decimal.Int128{High: c.high, Low: c.low} }

// signMask is what to keep of a value's sign when it is widened.
func signMask(t *column.Type) int64 {
	if t.Kind == column.Uint {
		return 0
	}
	return -1
}

func (s *intSum) size() int64 { return 24 * int64(cap(s.of)+cap(s.upper)) }
func (s *intSum) wide() bool  { return s.typ.Precision > narrowDigits }

func (s *intSum) upperOf(g int32) *intTotal {
	if int(g) >= len(s.upper) {
		s.upper = append(s.upper, make([]intTotal, len(s.of)-len(s.upper))...)
	}
	return &s.upper[g]
}

func (s *intSum) add(rows *column.Batch, ids []int32) {
	v := rows.Cols[0]
	totals, values, sign := s.of, v.Ints[:len(ids)], signMask(v.Type)
	switch {
	case v.High != nil:
		for i, g := range ids {
			s.addRow(g, v, i, 1)
		}
	case len(totals) == 1:
		low, high := totals[0].low, uint64(totals[0].high)
		for _, x := range values {
			var carry uint64
			low, carry = bits.Add64(low, uint64(x), 0)
			high, _ = bits.Add64(high, uint64(x>>63&sign), carry)
		}
		totals[0] = intTotal{low, int64(high), totals[0].n + int64(len(ids))}
	default:
		s.fetchTotals(ids)
		for i, g := range ids {
			totals[g].add(uint64(values[i]), values[i]>>63&sign, 1)
		}
	}
}

// fetchTotals reads both ends of each, since one may lie across two lines of the cache.
func (s *intSum) fetchTotals(ids []int32) {
	totals := s.of
	s.fetched = fetch(len(totals), ids, func(g int32) int64 { return int64(totals[g].low) + totals[g].n })
}

func (s *intSum) addRow(g int32, v *column.Vector, i int, sign int64) {
	x := v.Ints[i]
	s.of[g].addSigned(decimal.Int128{High: x >> 63 & signMask(v.Type), Low: uint64(x)}, sign)
	if v.High != nil && v.High[i] != x>>63 {
		s.upperOf(g).addSigned(decimal.Widen(v.High[i]-x>>63), sign)
	}
}

func (s *intSum) step(args []*column.Vector, i int, sign int64) { s.addRow(0, args[0], i, sign) }

func (s *intSum) partial() []*column.Type {
	word := column.Int64Type
	if s.wide() {
		return []*column.Type{word, word, word, word, word}
	}
	return []*column.Type{word, word, word}
}

func (s *intSum) export(groups []int32) []*column.Vector {
	cols := []*column.Vector{
		s.ints(groups, func(c *intTotal) int64 { return int64(c.low) }),
		s.ints(groups, func(c *intTotal) int64 { return c.high }),
		s.ints(groups, func(c *intTotal) int64 { return c.n }),
	}
	if !s.wide() {
		return cols
	}
	low, high := make([]int64, len(groups)), make([]int64, len(groups))
	for k, g := range groups {
		if int(g) < len(s.upper) {
			low[k], high[k] = int64(s.upper[g].low), s.upper[g].high
		}
	}
	return append(cols, column.FromInts(column.Int64Type, low), column.FromInts(column.Int64Type, high))
}

func (s *intSum) merge(cols []*column.Vector, ids []int32) {
	s.fetchTotals(ids)
	for i, g := range ids {
		if cols[0].IsNull(i) {
			continue
		}
		s.of[g].add(uint64(cols[0].Ints[i]), cols[1].Ints[i], cols[2].Ints[i])
		if s.wide() && cols[3].Ints[i]|cols[4].Ints[i] != 0 {
			s.upperOf(g).add(uint64(cols[3].Ints[i]), cols[4].Ints[i], 0)
		}
	}
}

func (s *intSum) total(g int32) *big.Int {
	total := s.of[g].value().Big()
	if int(g) < len(s.upper) {
		upper := s.upper[g].value().Big()
		total.Add(total, upper.Lsh(upper, 64))
	}
	return total
}

func (s *intSum) mean(g int32) float64 {
	const exactFloats = 1 << 53
	c := &s.of[g]
	sum, small := c.value().Int64()
	divisor := float64(c.n) * math.Pow10(s.typ.Scale)
	if small && s.upper == nil && -exactFloats < sum && sum < exactFloats && divisor < exactFloats {
		return float64(sum) / divisor
	}
	return bigMean(s.total(g), s.typ.Scale, c.n)
}

func bigMean(coefficient *big.Int, scale int, n int64) float64 {
	divisor := decimal.Pow10(scale).Big()
	mean, _ := new(big.Rat).SetFrac(coefficient, divisor.Mul(divisor, big.NewInt(n))).Float64()
	return mean
}

func (s *intSum) appender(c *call) appender {
	mean, sign := c.fn.Name == "avg", signMask(c.typ)
	return func(out *column.Vector, g int32) error {
		switch total := &s.of[g]; {
		case total.n == 0:
			out.AppendNull()
		case mean:
			appendFloat(out, s.mean(g))
		case c.typ.Kind == column.Decimal:
			sum, fits := total.value(), true
			if s.upper != nil {
				sum, fits = decimal.FromBig(s.total(g))
			}
			if !fits || !sum.HasDigits(decimal.MaxDigits) {
				return c.overflow()
			}
			out.AppendCoefficient(sum)
		case total.high == int64(total.low)>>63&sign:
			out.AppendInt(int64(total.low))
		default:
			return c.overflow()
		}
		return nil
	}
}

func (s *intSum) result(c *call, groups []int32) (*column.Vector, error) {
	return s.appender(c).each(c.typ, groups)
}

// An anyDecimalSum adds decimals that each have a scale of their own. The sum has the largest of them.
type anyDecimalSum struct{ cells[decimalTotal] }

type decimalTotal struct {
	coefficient *big.Int
	scale       int
	n           int64
}

// add may change coefficient.
func (c *decimalTotal) add(coefficient *big.Int, scale int, n int64) {
	if c.coefficient == nil {
		c.coefficient = new(big.Int)
	}
	if scale > c.scale {
		c.coefficient.Mul(c.coefficient, decimal.Pow10(scale-c.scale).Big())
		c.scale = scale
	} else if scale < c.scale {
		coefficient.Mul(coefficient, decimal.Pow10(c.scale-scale).Big())
	}
	c.coefficient.Add(c.coefficient, coefficient)
	c.n += n
}

func (s *anyDecimalSum) size() int64 { return 112 * int64(cap(s.of)) }

func (s *anyDecimalSum) add(rows *column.Batch, ids []int32) {
	for i, g := range ids {
		d := rows.Cols[0].Decimal(i)
		s.of[g].add(decimal.Coefficient(d).Big(), d.Scale(), 1)
	}
}

func (s *anyDecimalSum) step(args []*column.Vector, i int, sign int64) {
	d := args[0].Decimal(i)
	if sign < 0 {
		d = d.Neg()
	}
	s.of[0].add(decimal.Coefficient(d).Big(), d.Scale(), sign)
	if s.of[0].n == 0 {
		s.of[0] = decimalTotal{}
	}
}

func (s *anyDecimalSum) partial() []*column.Type {
	return []*column.Type{column.BytesType, column.Int64Type, column.Int64Type}
}

func (s *anyDecimalSum) export(groups []int32) []*column.Vector {
	coefficients := column.New(column.BytesType, len(groups))
	for _, g := range groups {
		if c := s.of[g].coefficient; c == nil {
			coefficients.AppendNull()
		} else {
			coefficients.AppendBytes(appendBig(nil, c))
		}
	}
	return []*column.Vector{
		coefficients,
		s.ints(groups, func(c *decimalTotal) int64 { return int64(c.scale) }),
		s.ints(groups, func(c *decimalTotal) int64 { return c.n }),
	}
}

func (s *anyDecimalSum) merge(cols []*column.Vector, ids []int32) {
	var coefficient big.Int
	for i, g := range ids {
		if !cols[0].IsNull(i) {
			readBig(&coefficient, cols[0].Bytes(i))
			s.of[g].add(&coefficient, int(cols[1].Ints[i]), cols[2].Ints[i])
		}
	}
}

func (s *anyDecimalSum) appender(c *call) appender {
	return func(out *column.Vector, g int32) error {
		switch total := &s.of[g]; {
		case total.n == 0:
			out.AppendNull()
		case c.fn.Name == "avg":
			out.AppendFloat(bigMean(total.coefficient, total.scale, total.n))
		default:
			sum, fits := decimal.FromBig(total.coefficient)
			if !fits || !sum.HasDigits(decimal.MaxDigits) {
				return c.overflow()
			}
			out.AppendDecimal(decimal.Of(sum, total.scale))
		}
		return nil
	}
}

func (s *anyDecimalSum) result(c *call, groups []int32) (*column.Vector, error) {
	return s.appender(c).each(c.typ, groups)
}
