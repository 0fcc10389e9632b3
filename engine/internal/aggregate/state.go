package aggregate

import (
	"fmt"
	"math"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
)

// A folder reduces the rows of each group to the results of one or more calls.
type folder interface {
	// add takes in rows of the columns that it reads. Row i belongs to group ids[i]. It must copy what it keeps.
	add(rows *column.Batch, ids []int32)
	// result returns an aggregate of some groups. Calls may overlap.
	result(c *call, groups []int32) (*column.Vector, error)
}

// A state is a folder that takes its rows in any order, and can be merged with others.
type state interface {
	folder
	// grow extends the state to so many groups. If that takes new memory, it is enough for room.
	grow(groups, room int)
	// partial gives the types of export's vectors.
	partial() []*column.Type
	// export returns the state of some groups.
	export(groups []int32) []*column.Vector
	// merge takes in exported rows, and skips those that are missing.
	merge(cols []*column.Vector, ids []int32)
	size() int64
}

// An invertible state can drop a row again, and leave no trace of it.
type invertible interface {
	state
	// step adds row i of args to group 0 if sign is 1, and drops it if sign is -1.
	step(args []*column.Vector, i int, sign int64)
	// appender returns a function for one goroutine.
	appender(c *call) appender
}

// An appender appends the result of a group.
type appender func(out *column.Vector, g int32) error

func (f appender) each(t *column.Type, groups []int32) (*column.Vector, error) {
	out := column.New(t, len(groups))
	for _, g := range groups {
		if err := f(out, g); err != nil {
			return nil, &ResultError{int(g), err}
		}
	}
	return out, nil
}

// A ResultError says which group has no result, or which of the frames that were asked for.
type ResultError struct {
	Index int
	error
}

// InGroup adds to an error the keys of its group, which are one row of a batch.
func InGroup(err error, schema column.Schema, keys *column.Batch, row int) error {
	if len(schema) == 0 {
		return err
	}
	parts := make([]string, len(schema))
	for c, f := range schema {
		parts[c] = f.Name + ": " + keys.Cols[c].Show(row)
	}
	return fmt.Errorf("%w\n  group: %s", err, strings.Join(parts, ", "))
}

// A stateKind makes states. Calls on the same rows share a state if their kinds have the same name.
type stateKind struct {
	name string
	new  func() state
}

// cells is the array behind a state of fixed size.
type cells[T any] struct{ of []T }

func (c *cells[T]) grow(groups, room int) {
	if groups > cap(c.of) {
		c.of = column.Grow(c.of, room-len(c.of))
	}
	c.of = c.of[:groups]
}

// fetch brings the cells of some groups into the cache, if there are many, by a loop
// so short that its misses overlap. read must be simple enough to be inlined.
func fetch(groups int, ids []int32, read func(g int32) int64) (ignored int64) {
	for i := 0; groups > 1<<12 && i < len(ids); i++ {
		ignored += read(ids[i])
	}
	return ignored
}

// ints makes a vector of one number from each group's cell.
func (c *cells[T]) ints(groups []int32, get func(*T) int64) *column.Vector {
	values := make([]int64, len(groups))
	for k, g := range groups {
		values[k] = get(&c.of[g])
	}
	return column.FromInts(column.Int64Type, values)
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

type count struct{ cells[int64] }

func countState(*call) *stateKind { return &stateKind{"count", func() state { return new(count) }} }

func (s *count) size() int64                                { return 8 * int64(cap(s.of)) }
func (s *count) partial() []*column.Type                    { return []*column.Type{column.Int64Type} }
func (s *count) step(_ []*column.Vector, _ int, sign int64) { s.of[0] += sign }

func (s *count) add(_ *column.Batch, ids []int32) {
	counts := s.of
	if len(counts) == 1 {
		counts[0] += int64(len(ids))
		return
	}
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

func (s *count) result(_ *call, groups []int32) (*column.Vector, error) {
	return s.export(groups)[0], nil
}

func (s *count) appender(*call) appender {
	return func(out *column.Vector, g int32) error {
		out.AppendInt(s.of[g])
		return nil
	}
}

// words is a state of one word for each group that has any value.
type words struct {
	cells[word]
	typ *column.Type
}

type word struct {
	bits int64
	seen bool
}

func (s *words) size() int64             { return 16 * int64(cap(s.of)) }
func (s *words) partial() []*column.Type { return []*column.Type{s.typ} }

// vector returns the values of some groups, whose words have these bits flipped.
func (s *words) vector(groups []int32, flip int64) *column.Vector {
	out := column.New(s.typ, len(groups))
	for _, g := range groups {
		switch c := s.of[g]; {
		case !c.seen:
			out.AppendNull()
		case s.typ.Kind == column.Float:
			out.AppendFloat(math.Float64frombits(uint64(mirror(c.bits ^ flip))))
		default:
			out.AppendInt(c.bits ^ flip)
		}
	}
	return out
}

// An extreme is the least or greatest of values that each fit a word.
type extreme struct {
	words
	flip    int64 // makes the wanted value the least as an int64
	fetched int64
}

func leastState(c *call) *stateKind    { return extremeState("min", c.args[0].Type, 0) }
func greatestState(c *call) *stateKind { return extremeState("max", c.args[0].Type, -1) }

// narrowDigits is the most digits of a decimal that always fits a word.
const narrowDigits = 18

func extremeState(name string, t *column.Type, flip int64) *stateKind {
	narrowDecimal := t.Kind == column.Decimal && t.Precision <= narrowDigits
	if !t.Integral() && t.Kind != column.Float && !t.IsDate() && !narrowDecimal {
		return nil
	}
	if t.Kind == column.Uint {
		flip ^= math.MinInt64
	}
	return &stateKind{name, func() state { return &extreme{words: words{typ: t}, flip: flip} }}
}

// mirror maps the bits of floats to integers of the same order, and back.
func mirror(x int64) int64 { return x ^ x>>63&math.MaxInt64 }

func (s *extreme) add(rows *column.Batch, ids []int32) { s.merge(rows.Cols, ids) }

func (s *extreme) merge(cols []*column.Vector, ids []int32) {
	v, ids := present(cols[0], ids)
	of, flip := s.of, s.flip
	s.fetched = fetch(len(of), ids, func(g int32) int64 { return of[g].bits })
	offer := func(g int32, x int64) {
		if c := &of[g]; x^flip < c.bits || !c.seen {
			*c = word{x ^ flip, true}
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
	return []*column.Vector{s.vector(groups, s.flip)}
}

func (s *extreme) result(_ *call, groups []int32) (*column.Vector, error) {
	return s.vector(groups, s.flip), nil
}

// A bitwise state combines integers by an operation on their bits.
type bitwise struct {
	words
	combine func(a, b uint64) uint64
}

func bitState(c *call) *stateKind {
	return &stateKind{c.fn.Name, func() state { return &bitwise{words{typ: c.typ}, c.fn.combine} }}
}

func (s *bitwise) add(rows *column.Batch, ids []int32) { s.merge(rows.Cols, ids) }

func (s *bitwise) merge(cols []*column.Vector, ids []int32) {
	v, ids := present(cols[0], ids)
	for i, x := range v.Ints {
		c := &s.of[ids[i]]
		if c.seen {
			x = int64(s.combine(uint64(c.bits), uint64(x)))
		}
		*c = word{x, true}
	}
}

func (s *bitwise) export(groups []int32) []*column.Vector {
	return []*column.Vector{s.vector(groups, 0)}
}

func (s *bitwise) result(_ *call, groups []int32) (*column.Vector, error) {
	return s.vector(groups, 0), nil
}
