package aggregate

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// Window returns a vector for each of specs, with a value for each row of b. The batch
// holds whole groups, each sorted by orders; group g is rows bounds[g] to bounds[g+1].
func Window(b *column.Batch, schema column.Schema, bounds []int32, orders []key.Order, specs []Spec) ([]*column.Vector, error) {
	w := window{b, schema, bounds, make([]int32, b.Len)}
	for g := range len(bounds) - 1 {
		for i := bounds[g]; i < bounds[g+1]; i++ {
			w.ids[i] = int32(g)
		}
	}
	cols := make([]*column.Vector, len(specs))
	for k, spec := range specs {
		t, err := ResultType(spec, schema)
		if err != nil {
			return nil, err
		}
		switch spec.Func {
		case Rank, RowNumber:
			cols[k] = w.rank(spec.Func == Rank, orders)
		case Lag:
			cols[k] = w.lag(spec)
		case Share:
			cols[k] = w.share(b.Cols[spec.Col])
		case CumSum:
			cols[k], err = w.cumSum(spec, t)
		default:
			cols[k], err = w.ofGroup(spec, t)
		}
		if err != nil {
			return nil, err
		}
	}
	return cols, nil
}

type window struct {
	batch       *column.Batch
	schema      column.Schema
	bounds, ids []int32
}

func (w window) starts(row int) bool { return int32(row) == w.bounds[w.ids[row]] }

func (w window) ofGroup(spec Spec, t *column.Type) (*column.Vector, error) {
	l := &layout{input: w.schema}
	l.require(spec)
	s := l.newState(l.needs[0])
	s.grow(len(w.bounds)-1, len(w.bounds)-1)
	s.add(w.batch, w.ids, 0)
	if values, ok := s.(*bag); ok {
		values.seal()
	}
	return s.result(spec, t, w.ids)
}

func (w window) rank(ties bool, orders []key.Order) *column.Vector {
	ranks := make([]int64, w.batch.Len)
	for i, g := range w.ids {
		ranks[i] = int64(i) - int64(w.bounds[g]) + 1
		if ties && !w.starts(i) && key.CompareRows(w.batch, i-1, w.batch, i, orders) == 0 {
			ranks[i] = ranks[i-1]
		}
	}
	return column.FromInts(column.Int64Type, ranks)
}

func (w window) lag(spec Spec) *column.Vector {
	rows := make([]int32, w.batch.Len)
	for i, g := range w.ids {
		rows[i] = -1
		if spec.N <= i-int(w.bounds[g]) && spec.N > i-int(w.bounds[g+1]) {
			rows[i] = int32(i - spec.N)
		}
	}
	return w.batch.Cols[spec.Col].TakeOrNull(rows)
}

// share is missing in a group whose total is zero.
func (w window) share(v *column.Vector) *column.Vector {
	values, totals := asFloats(v), make([]float64, len(w.bounds))
	for i, x := range values {
		if !v.IsNull(i) {
			totals[w.ids[i]] += x
		}
	}
	out := column.New(column.Float64Type, v.Len)
	for i, x := range values {
		if total := totals[w.ids[i]]; v.IsNull(i) || total == 0 {
			out.AppendNull()
		} else {
			out.AppendFloat(x / total)
		}
	}
	return out
}

// cumSum carries the sum so far over missing values.
func (w window) cumSum(spec Spec, t *column.Type) (*column.Vector, error) {
	v, out := w.batch.Cols[spec.Col], column.New(t, w.batch.Len)
	var whole intTotal
	var sum float64
	for i := range v.Len {
		if w.starts(i) {
			whole, sum = intTotal{}, 0
		}
		switch {
		case v.IsNull(i):
		case t.Kind == column.Float:
			sum += v.Floats[i]
			whole.n++
		default:
			whole.add(uint64(v.Ints[i]), v.Ints[i]>>63&signMask(t), 1)
		}
		switch {
		case whole.n == 0:
			out.AppendNull()
		case t.Kind == column.Float:
			out.AppendFloat(sum)
		case whole.fits(t):
			out.AppendInt(int64(whole.low))
		default:
			return nil, overflow(spec, t)
		}
	}
	return out, nil
}
