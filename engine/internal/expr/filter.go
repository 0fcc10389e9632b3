package expr

import (
	"math"

	"github.com/sluice/sluice/engine/internal/column"
)

// A filter lists the rows of a frame where a condition is true, up to the first that fails.
// Unlike a node it need not tell false from missing, and it reads columns where they lie.
type filter interface {
	filter(f frame) ([]int32, *Error)
}

func (c *compiler) filter(e *Expr) filter {
	switch {
	case e.is("checked"):
		return c.filter(e.Args[0])
	case e.is("and"):
		return andFilter(c.filters(e.Args))
	case e.is("or") && c.dictionaryColumn(e) == nil:
		return &orFilter{args: c.filters(e.Args)}
	}
	general := &valueFilter{value: c.value(e)}
	if isComparison(e) && e.Args[0].Kind == ColumnRef && e.Args[1].isValue() {
		if r := newRangeFilter(e.Name, e.Args[1].Value); r != nil {
			r.index, r.valueFilter = c.index(e.Args[0]), general
			return r
		}
	}
	if op, is := goComparison(e); is && e.Args[0].Kind == ColumnRef && e.Args[1].isValue() {
		if r := newFloatFilter(op, e.Args[1].Value.Floats[0]); r != nil {
			r.index, r.valueFilter = c.index(e.Args[0]), general
			return r.withoutNaN()
		}
	}
	return general
}

func (c *compiler) filters(es []*Expr) []filter {
	filters := make([]filter, len(es))
	for i, e := range es {
		filters[i] = c.filter(e)
	}
	return filters
}

type valueFilter struct {
	value node
	kept  []int32
}

func (n *valueFilter) filter(f frame) ([]int32, *Error) {
	v, failure := n.value.eval(f)
	kept, count := resize(&n.kept, v.Len), 0
	rows := f.list()[:v.Len]
	values := v.Ints[:len(rows)]
	if v.Null == nil {
		for k, row := range rows {
			kept[count] = row
			count += int(values[k] & 1)
		}
	} else {
		for k, row := range rows {
			kept[count] = row
			count += int(values[k] & bit(!v.Null[k]))
		}
	}
	return kept[:count], failure
}

type andFilter []filter

func (n andFilter) filter(f frame) (rows []int32, failure *Error) {
	for _, arg := range n {
		var failed *Error
		rows, failed = arg.filter(f)
		if failed != nil {
			failure = failed
		}
		f = f.only(rows)
		if f.n == 0 {
			break
		}
	}
	return rows, failure
}

type orFilter struct {
	args       []filter
	open, kept remainder
}

func (n *orFilter) filter(f frame) ([]int32, *Error) {
	var failure *Error
	open := f
	for _, arg := range n.args {
		rows, failed := arg.filter(open)
		if failed != nil {
			failure = failed
		}
		if len(rows) > 0 {
			open = f.only(n.open.without(open.list(), rows))
		}
		open = open.before(failed)
		if open.n == 0 {
			break
		}
	}
	return n.kept.without(f.before(failure).list(), open.list()), failure
}

// A rangeFilter compares a column with a constant. Every comparison comes to asking whether a value is in a range.
type rangeFilter struct {
	index        int
	*valueFilter // for vectors whose values are more than one word

	low, width          uint64 // of Ints; the range may wrap around
	lowFloat, highFloat float64
	outside             int64 // 1 to keep the floats that are not in the range, as NaN never is
}

// newRangeFilter returns nil if the constant does not suit.
func newRangeFilter(op string, value *column.Vector) *rangeFilter {
	if value.Type.Kind == column.Float {
		return newFloatFilter(op, value.Floats[0])
	}
	if !isOneWord(value) || value.Ints[0] == math.MinInt64 || value.Ints[0] == math.MaxInt64 {
		return nil
	}
	x := value.Ints[0]
	ends := map[string][2]int64{
		"=": {x, x}, "<>": {x + 1, x - 1},
		"<": {math.MinInt64, x - 1}, "<=": {math.MinInt64, x}, ">": {x + 1, math.MaxInt64}, ">=": {x, math.MaxInt64},
	}[op]
	return &rangeFilter{low: uint64(ends[0]), width: uint64(ends[1] - ends[0])}
}

func newFloatFilter(op string, x float64) *rangeFilter {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	r := &rangeFilter{lowFloat: math.Inf(-1), highFloat: x, outside: bit(op == "<>" || op == ">" || op == ">=")}
	switch op {
	case "=", "<>":
		r.lowFloat = x
	case "<", ">=":
		r.highFloat = math.Nextafter(x, math.Inf(-1))
	}
	return r
}

// withoutNaN turns a filter for the floats above a range into one for the range that they make up.
func (r *rangeFilter) withoutNaN() *rangeFilter {
	if r.outside == 1 {
		r.lowFloat, r.highFloat, r.outside = math.Nextafter(r.highFloat, math.Inf(1)), math.Inf(1), 0
	}
	return r
}

// isOneWord reports whether the values of v have the order of its Ints.
func isOneWord(v *column.Vector) bool {
	switch v.Type.Kind {
	case column.Bool, column.Int, column.Uint:
		return !isUint64(v.Type)
	case column.Decimal, column.Time:
		return v.High == nil && v.Nanos == nil
	}
	return false
}

func (r *rangeFilter) filter(f frame) ([]int32, *Error) {
	v := f.cols[r.index]
	kept := resize(&r.kept, f.n)
	switch {
	case v.Type.Kind == column.Float:
		kept = r.keepFloats(kept, v.Floats, f.list())
	case isOneWord(v):
		kept = r.keepInts(kept, v.Ints, f.list())
	default:
		return r.valueFilter.filter(f)
	}
	if v.Null == nil {
		return kept, nil
	}
	count := 0
	for _, row := range kept {
		kept[count] = row
		count += int(bit(!v.Null[row]))
	}
	return kept[:count], nil
}

func (r *rangeFilter) keepInts(kept []int32, values []int64, rows []int32) []int32 {
	low, width, count := r.low, r.width, 0
	for _, row := range rows {
		kept[count] = row
		count += int(bit(uint64(values[row])-low <= width))
	}
	return kept[:count]
}

func (r *rangeFilter) keepFloats(kept []int32, values []float64, rows []int32) []int32 {
	low, high, outside, count := r.lowFloat, r.highFloat, r.outside, 0
	for _, row := range rows {
		kept[count] = row
		count += int(bit(values[row] >= low)&bit(values[row] <= high) ^ outside)
	}
	return kept[:count]
}
