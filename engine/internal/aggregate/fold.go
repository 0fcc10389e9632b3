package aggregate

import (
	"math"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// The folders here are fed by a bag: group after group, and each group's rows in the order that they ask for.

// answers are the results of the groups that had any rows.
type answers struct {
	out  *column.Vector
	rows []int32 // by group: its row of out plus one
}

func newAnswers(c *call, groups int) answers {
	return answers{column.New(c.typ, 0), make([]int32, groups)}
}

// next returns the vector to which the result of g must now be appended.
func (a *answers) next(g int32) *column.Vector {
	a.rows[g] = int32(a.out.Len + 1)
	return a.out
}

func (a *answers) result(_ *call, groups []int32) (*column.Vector, error) {
	rows := make([]int32, len(groups))
	for k, g := range groups {
		rows[k] = a.rows[g] - 1
	}
	return a.out.TakeOrNull(rows), nil
}

type list struct{ answers }

func newList(c *call, counts []int64) folder { return &list{newAnswers(c, len(counts))} }

func (s *list) add(rows *column.Batch, ids []int32) {
	elems := s.out.Children[0]
	first := elems.Len
	elems.AppendRows(rows.Cols[0], column.Sequence(rows.Len))
	for i, g := range ids {
		if s.rows[g] == 0 {
			s.next(g).EndList(0)
			s.out.Spans[s.out.Len-1].Off = uint32(first + i)
		}
		s.out.Spans[s.out.Len-1].Len++
	}
}

// A sequence is a folder that steps through a group's rows, and knows the last of them by their count.
type sequence struct {
	answers
	counts []int64 // by group
	step   func(rows *column.Batch, i int, first bool)
	end    func(out *column.Vector)

	passed int64 // of the current group
}

func (s *sequence) add(rows *column.Batch, ids []int32) {
	for i, g := range ids {
		s.step(rows, i, s.passed == 0)
		s.passed++
		if s.passed == s.counts[g] {
			s.end(s.next(g))
			s.passed = 0
		}
	}
}

func newJoined(c *call, counts []int64) folder {
	separator, given := ",", true
	if len(c.Params) > 0 {
		separator, given = c.Params[0].(string)
	}
	var text []byte
	step := func(rows *column.Batch, i int, first bool) {
		if first {
			text = text[:0]
		} else {
			text = append(text, separator...)
		}
		text = append(text, rows.Cols[0].Bytes(i)...)
	}
	end := func(out *column.Vector) {
		if given {
			out.AppendBytes(text)
		} else {
			out.AppendNull()
		}
	}
	return &sequence{answers: newAnswers(c, len(counts)), counts: counts, step: step, end: end}
}

// newProduct keeps the exponent apart, since sorted values could overflow on the way to a modest product.
func newProduct(c *call, counts []int64) folder {
	var product scaled
	step := func(rows *column.Batch, i int, first bool) {
		if first {
			product = scaled{frac: 1}
		}
		factor, exp := math.Frexp(rows.Cols[0].NearestFloat(i))
		frac, carry := math.Frexp(product.frac * factor)
		product = scaled{frac, product.exp + exp + carry}
	}
	end := func(out *column.Vector) { out.AppendFloat(product.float()) }
	return &sequence{answers: newAnswers(c, len(counts)), counts: counts, step: step, end: end}
}

func multiplyBits(a, b uint64) uint64 {
	return math.Float64bits(math.Float64frombits(a) * math.Float64frombits(b))
}

func newMode(c *call, counts []int64) folder {
	type run struct {
		rows   *column.Batch // with its earliest row
		at     int
		length int64
	}
	var best, current run
	ties := earliest(c)
	for k := range ties {
		ties[k].Col = 1 + k
	}
	step := func(rows *column.Batch, i int, first bool) {
		if first {
			best = run{}
		}
		if first || key.Compare(rows.Cols[0], i, current.rows.Cols[0], current.at) != 0 {
			current = run{rows: rows, at: i}
		}
		current.length++
		tied := current.length == best.length
		if current.length > best.length || tied && key.CompareRows(current.rows, current.at, best.rows, best.at, ties) < 0 {
			best = current
		}
	}
	end := func(out *column.Vector) { out.AppendFrom(best.rows.Cols[0], best.at) }
	return &sequence{answers: newAnswers(c, len(counts)), counts: counts, step: step, end: end}
}
