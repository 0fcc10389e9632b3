package aggregate

import (
	"math"
	"math/bits"

	"github.com/sluice/sluice/engine/internal/column"
)

// A state holds what one or more aggregates know of each group.
type state interface {
	// grow extends the state to so many groups. If that takes new memory, it is enough for room.
	grow(groups, room int)
	// add takes in input rows. Row i is at pos+i and belongs to group ids[i].
	add(b *column.Batch, ids []int32, pos int64)
	// partial gives the types of export's vectors.
	partial() []*column.Type
	// export returns the state of some groups.
	export(groups []int32) []*column.Vector
	// merge takes in exported rows, and skips those that are missing.
	merge(cols []*column.Vector, ids []int32)
	// result returns an aggregate of some groups. Calls may overlap.
	result(spec Spec, t *column.Type, groups []int32) (*column.Vector, error)
	size() int64
}

// cells is the array behind a state of fixed size.
type cells[T any] struct{ of []T }

func (c *cells[T]) grow(groups, room int) {
	if groups > cap(c.of) {
		c.of = column.Grow(c.of, room-len(c.of))
	}
	c.of = c.of[:groups]
}

// ints and floats make a vector of one number from each group's cell.
func (c *cells[T]) ints(groups []int32, get func(*T) int64) *column.Vector {
	values := make([]int64, len(groups))
	for k, g := range groups {
		values[k] = get(&c.of[g])
	}
	return column.FromInts(column.Int64Type, values)
}

func (c *cells[T]) floats(groups []int32, get func(*T) float64) *column.Vector {
	values := make([]float64, len(groups))
	for k, g := range groups {
		values[k] = get(&c.of[g])
	}
	return column.FromFloats(values)
}

// missingWhere marks the values of v whose groups have too little input.
func (c *cells[T]) missingWhere(v *column.Vector, groups []int32, lacking func(*T) bool) *column.Vector {
	for k, g := range groups {
		if lacking(&c.of[g]) {
			if v.Null == nil {
				v.Null = make([]bool, v.Len)
			}
			v.Null[k] = true
		}
	}
	return v
}

// present drops the missing values of v, and their ids.
func present(v *column.Vector, ids []int32) (*column.Vector, []int32) {
	if v.Null == nil {
		return v, ids
	}
	rows := v.Present()
	v = v.Take(rows)
	for k, i := range rows {
		rows[k] = ids[i]
	}
	v.Null = nil
	return v, rows
}

// asFloats returns the values of a numeric vector.
func asFloats(v *column.Vector) []float64 {
	if v.Type.Kind == column.Float {
		return v.Floats
	}
	values := make([]float64, v.Len)
	for i, x := range v.Ints {
		if values[i] = float64(x); v.Type.Kind == column.Uint {
			values[i] = float64(uint64(x))
		}
	}
	return values
}

// typed gives a computed float the type t, which is float64 or a Duration.
func typed(v *column.Vector, t *column.Type) *column.Vector {
	if t.Kind == column.Float {
		return v.Retype(t)
	}
	out := &column.Vector{Type: t, Len: v.Len, Null: v.Null, Ints: make([]int64, v.Len)}
	for i, x := range v.Floats {
		if out.Ints[i] = int64(math.Round(x)); x >= math.MaxInt64 {
			out.Ints[i] = math.MaxInt64
		}
	}
	return out
}

// A count of all rows leans on a sum if there is one, which counts its values anyway. It
// then has only to count the rows that the sum skips, and is spared a cache miss for the rest.
type count struct {
	cells[int64]
	col int
	sum summer
}

type summer interface {
	column() int
	counted(group int32) int64
}

func (s *floatSum) column() int           { return s.col }
func (s *floatSum) counted(g int32) int64 { return s.of[g].n }
func (s *intSum) column() int             { return s.col }
func (s *intSum) counted(g int32) int64   { return s.of[g].n }

func (s *count) size() int64             { return 8 * int64(cap(s.of)) }
func (s *count) partial() []*column.Type { return []*column.Type{column.Int64Type} }

func (s *count) add(b *column.Batch, ids []int32, _ int64) {
	if s.sum != nil {
		for i, missing := range b.Cols[s.sum.column()].Null {
			if missing {
				s.of[ids[i]]++
			}
		}
		return
	}
	if s.col >= 0 {
		_, ids = present(b.Cols[s.col], ids)
	}
	counts := s.of
	for _, g := range ids {
		counts[g]++
	}
}

func (s *count) export(groups []int32) []*column.Vector {
	return []*column.Vector{column.FromInts(column.Int64Type, s.of).Take(groups)}
}

func (s *count) merge(cols []*column.Vector, ids []int32) {
	v, ids := present(cols[0], ids)
	for i, g := range ids {
		if n := v.Ints[i]; n > 0 {
			s.of[g] += n
		}
	}
}

func (s *count) result(_ Spec, _ *column.Type, groups []int32) (*column.Vector, error) {
	v := s.export(groups)[0]
	for k := 0; s.sum != nil && k < len(groups); k++ {
		v.Ints[k] += s.sum.counted(groups[k])
	}
	return v, nil
}

type floatSum struct {
	cells[floatTotal]
	col int
}

type floatTotal struct {
	sum float64
	n   int64
}

func (s *floatSum) size() int64 { return 16 * int64(cap(s.of)) }

func (s *floatSum) partial() []*column.Type {
	return []*column.Type{column.Float64Type, column.Int64Type}
}

func (s *floatSum) add(b *column.Batch, ids []int32, _ int64) {
	v, ids := present(b.Cols[s.col], ids)
	totals, values := s.of, v.Floats[:len(ids)]
	for i, g := range ids {
		total := &totals[g]
		total.sum += values[i]
		total.n++
	}
}

func (s *floatSum) export(groups []int32) []*column.Vector {
	return []*column.Vector{
		s.floats(groups, func(c *floatTotal) float64 { return c.sum }),
		s.ints(groups, func(c *floatTotal) int64 { return c.n }),
	}
}

func (s *floatSum) merge(cols []*column.Vector, ids []int32) {
	for i, g := range ids {
		if !cols[0].IsNull(i) {
			s.of[g].sum += cols[0].Floats[i]
			s.of[g].n += cols[1].Ints[i]
		}
	}
}

func (s *floatSum) result(spec Spec, t *column.Type, groups []int32) (*column.Vector, error) {
	v := s.floats(groups, func(c *floatTotal) float64 {
		if spec.Func == Mean {
			return c.sum / float64(c.n)
		}
		return c.sum
	})
	return s.missingWhere(v, groups, func(c *floatTotal) bool { return c.n == 0 }).Retype(t), nil
}

// An intSum has 128 bits, so whether it overflows does not depend on the order of the rows.
type intSum struct {
	cells[intTotal]
	col int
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

// signMask is what to keep of a value's sign when it is widened.
func signMask(t *column.Type) int64 {
	if t.Kind == column.Uint {
		return 0
	}
	return -1
}

func (c *intTotal) fits(t *column.Type) bool { return c.high == int64(c.low)>>63&signMask(t) }

func (c *intTotal) float() float64 {
	if c.fits(column.Int64Type) {
		return float64(int64(c.low))
	}
	return float64(c.high)*(1<<64) + float64(c.low)
}

func (s *intSum) size() int64 { return 24 * int64(cap(s.of)) }

func (s *intSum) partial() []*column.Type {
	return []*column.Type{column.Int64Type, column.Int64Type, column.Int64Type}
}

func (s *intSum) add(b *column.Batch, ids []int32, _ int64) {
	v, ids := present(b.Cols[s.col], ids)
	totals, values, sign := s.of, v.Ints[:len(ids)], signMask(v.Type)
	for i, g := range ids {
		totals[g].add(uint64(values[i]), values[i]>>63&sign, 1)
	}
}

func (s *intSum) export(groups []int32) []*column.Vector {
	return []*column.Vector{
		s.ints(groups, func(c *intTotal) int64 { return int64(c.low) }),
		s.ints(groups, func(c *intTotal) int64 { return c.high }),
		s.ints(groups, func(c *intTotal) int64 { return c.n }),
	}
}

func (s *intSum) merge(cols []*column.Vector, ids []int32) {
	for i, g := range ids {
		if !cols[0].IsNull(i) {
			s.of[g].add(uint64(cols[0].Ints[i]), cols[1].Ints[i], cols[2].Ints[i])
		}
	}
}

func (s *intSum) result(spec Spec, t *column.Type, groups []int32) (v *column.Vector, err error) {
	if spec.Func == Mean {
		v = typed(s.floats(groups, func(c *intTotal) float64 { return c.float() / float64(c.n) }), t)
	} else {
		v = s.ints(groups, func(c *intTotal) int64 {
			if !c.fits(t) {
				err = overflow(spec, t)
			}
			return int64(c.low)
		}).Retype(t)
	}
	return s.missingWhere(v, groups, func(c *intTotal) bool { return c.n == 0 }), err
}

// An extreme is the least or greatest of a column of numbers.
type extreme struct {
	cells[extremeCell]
	col  int
	typ  *column.Type
	flip int64 // makes the wanted value the least as an int64
}

type extremeCell struct {
	least int64
	seen  bool
}

func newExtreme(spec Spec, t *column.Type) *extreme {
	s := &extreme{col: spec.Col, typ: t}
	if t.Kind == column.Uint {
		s.flip = math.MinInt64
	}
	if spec.Func == Max {
		s.flip = ^s.flip
	}
	return s
}

// mirror maps the bits of floats to integers of the same order, and back.
func mirror(x int64) int64 { return x ^ x>>63&math.MaxInt64 }

func (s *extreme) size() int64             { return 16 * int64(cap(s.of)) }
func (s *extreme) partial() []*column.Type { return []*column.Type{s.typ} }

func (s *extreme) add(b *column.Batch, ids []int32, _ int64) { s.merge(b.Cols[s.col:], ids) }

func (s *extreme) merge(cols []*column.Vector, ids []int32) {
	v, ids := present(cols[0], ids)
	offer := func(g int32, x int64) {
		if c := &s.of[g]; x^s.flip < c.least || !c.seen {
			*c = extremeCell{x ^ s.flip, true}
		}
	}
	for i, x := range v.Ints {
		offer(ids[i], x)
	}
	for i, x := range v.Floats {
		if x != x {
			x = math.NaN() // the one without a sign, which is greatest
		}
		offer(ids[i], mirror(int64(math.Float64bits(x))))
	}
}

func (s *extreme) export(groups []int32) []*column.Vector {
	var v *column.Vector
	if s.typ.Kind == column.Float {
		v = s.floats(groups, func(c *extremeCell) float64 { return math.Float64frombits(uint64(mirror(c.least ^ s.flip))) })
	} else {
		v = s.ints(groups, func(c *extremeCell) int64 { return c.least ^ s.flip })
	}
	return []*column.Vector{s.missingWhere(v, groups, func(c *extremeCell) bool { return !c.seen }).Retype(s.typ)}
}

func (s *extreme) result(_ Spec, _ *column.Type, groups []int32) (*column.Vector, error) {
	return s.export(groups)[0], nil
}

// A deviation keeps squared distances from a running mean, which unlike
// a sum of squares stays accurate for values far from zero.
type deviation struct {
	cells[moments]
	col int
}

type moments struct{ n, mean, squares float64 }

func (c *moments) merge(other moments) {
	n, gap := c.n+other.n, other.mean-c.mean
	c.mean += gap * (other.n / n)
	c.squares += other.squares + gap*(c.n*other.n/n)*gap
	c.n = n
}

func (s *deviation) size() int64 { return 24 * int64(cap(s.of)) }

func (s *deviation) partial() []*column.Type {
	return []*column.Type{column.Float64Type, column.Float64Type, column.Float64Type}
}

func (s *deviation) add(b *column.Batch, ids []int32, _ int64) {
	v, ids := present(b.Cols[s.col], ids)
	for i, x := range asFloats(v) {
		s.of[ids[i]].merge(moments{1, x, x - x}) // NaN for an infinity, in any order of rows
	}
}

func (s *deviation) export(groups []int32) []*column.Vector {
	return []*column.Vector{
		s.floats(groups, func(c *moments) float64 { return c.n }),
		s.floats(groups, func(c *moments) float64 { return c.mean }),
		s.floats(groups, func(c *moments) float64 { return c.squares }),
	}
}

func (s *deviation) merge(cols []*column.Vector, ids []int32) {
	for i, g := range ids {
		if !cols[0].IsNull(i) && cols[0].Floats[i] > 0 {
			s.of[g].merge(moments{cols[0].Floats[i], cols[1].Floats[i], cols[2].Floats[i]})
		}
	}
}

func (s *deviation) result(_ Spec, t *column.Type, groups []int32) (*column.Vector, error) {
	v := s.floats(groups, func(c *moments) float64 { return math.Sqrt(c.squares / (c.n - 1)) })
	return s.missingWhere(typed(v, t), groups, func(c *moments) bool { return c.n < 2 }), nil
}
