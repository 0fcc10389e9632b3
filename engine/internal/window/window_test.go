package window_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/optest"
	"github.com/sluice/sluice/engine/internal/window"
)

// The rows have two more columns, for the bounds of a range of Small.
var (
	schema                 = optest.Schema.With(optest.Schema[optest.Small], optest.Schema[optest.Small])
	startColumn, endColumn = len(optest.Schema), len(optest.Schema) + 1
)

func randomFrame(r *rand.Rand, order []key.Order) window.Frame {
	f := window.Frame{
		Mode:  window.Mode(r.IntN(3)),
		Start: window.Bound{Kind: window.BoundKind(r.IntN(4)), Offset: r.Int64N(6), Col: startColumn},
		End:   window.Bound{Kind: window.BoundKind(1 + r.IntN(4)), Offset: r.Int64N(6), Col: endColumn},
	}
	if f.Mode == window.Range && (len(order) != 1 || order[0].Col != optest.Small) {
		f.Start.Kind, f.End.Kind = f.Start.Kind&^1, (f.End.Kind+1)&^1 // those without an offset
	}
	if r.IntN(3) == 0 {
		f.Exclude = window.Exclusion(r.IntN(4))
	}
	return f
}

func randomSpec(r *rand.Rand, order []key.Order) window.Spec {
	spec := window.Spec{Spec: optest.Spec(r), Frame: randomFrame(r, order)}
	if spec.Func == "quantile_disc" && spec.Distinct {
		spec.Args[0] = optest.Text // which of two equal values that look different it gives is not promised
	}
	if r.IntN(3) > 0 {
		return spec
	}
	value, n := r.IntN(optest.ID), []any{r.IntN(7) - 2}
	own := []aggregate.Spec{
		{Func: "row_number"}, {Func: "rank"}, {Func: "dense_rank"},
		{Func: "lag", Args: []int{value}, Params: n}, {Func: "lead", Args: []int{optest.Wide, optest.Small, optest.ID}},
		{Func: "first_value", Args: []int{value}}, {Func: "last_value", Args: []int{value}}, {Func: "nth_value", Args: []int{value}, Params: n},
	}
	spec.Spec = own[r.IntN(len(own))]
	spec.IgnoreNulls = len(spec.Args) > 0 && r.IntN(2) == 0
	return spec
}

// A partition is the model: sorted rows, each with the number of its set of peers.
type partition struct {
	rows   [][]any
	groups []int
	order  []key.Order
}

// side says whether row j lies before, at or after a bound of row i.
func (p partition) side(mode window.Mode, b window.Bound, i, j int) int {
	offset := int(b.Offset) * (int(b.Kind) - int(window.CurrentRow))
	switch {
	case b.Kind == window.UnboundedPreceding || b.Kind == window.UnboundedFollowing:
		return 0
	case mode == window.Rows:
		return j - i - offset
	case mode == window.Groups || b.Kind == window.CurrentRow:
		return p.groups[j] - p.groups[i] - offset
	}
	moved := slices.Clone(p.rows[i])
	moved[optest.Small] = moved[b.Col]
	return optest.By(p.order)(p.rows[j], moved)
}

func (p partition) frame(f window.Frame, i int) (rows [][]any) {
	for j, row := range p.rows {
		peer := p.groups[i] == p.groups[j]
		excluded := []bool{false, i == j, peer, peer && i != j}[f.Exclude]
		if !excluded && p.side(f.Mode, f.Start, i, j) >= 0 && p.side(f.Mode, f.End, i, j) <= 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

func (p partition) value(spec window.Spec, i int) any {
	nth := func(rows [][]any, n int, fromEnd bool, otherwise any) any {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row []any) bool { return spec.IgnoreNulls && row[spec.Args[0]] == nil })
		if fromEnd {
			slices.Reverse(rows)
		}
		if n < 1 || n > len(rows) {
			return otherwise
		}
		return rows[n-1][spec.Args[0]]
	}
	shifted := func(by int, otherwise any) any {
		switch {
		case by < 0:
			return nth(p.rows[:i], -by, true, otherwise)
		case by > 0:
			return nth(p.rows[i+1:], by, false, otherwise)
		}
		return p.rows[i][spec.Args[0]]
	}
	switch spec.Func {
	case "row_number":
		return i + 1
	case "rank":
		return slices.Index(p.groups, p.groups[i]) + 1
	case "dense_rank":
		return p.groups[i] + 1
	case "lag":
		return shifted(-spec.Params[0].(int), nil)
	case "lead":
		if by, ok := p.rows[i][optest.Small].(int16); ok {
			return shifted(int(by), p.rows[i][optest.ID])
		}
		return nil
	case "first_value", "last_value":
		return nth(p.frame(spec.Frame, i), 1, spec.Func == "last_value", nil)
	case "nth_value":
		return nth(p.frame(spec.Frame, i), spec.Params[0].(int), false, nil)
	}
	return optest.Aggregate(spec.Spec, p.frame(spec.Frame, i))
}

func TestWindowsMatchModel(t *testing.T) {
	optest.Each(t, 240, func(run *optest.Run) {
		r := run.Rand
		rows, keys, order := optest.Rows(r, run.Size(160)), optest.Keys(r, 0, 1), optest.Orders(r, 0, 2)
		if r.IntN(2) == 0 {
			order = optest.Orders(r, 1, 1)
			order[0].Col = optest.Small
		}
		for i, row := range rows {
			rows[i] = append(row, nil, nil)
			if x, ok := row[optest.Small].(int16); ok { // bounds that sometimes step back
				rows[i][startColumn], rows[i][endColumn] = x-int16(r.IntN(6))+1, x+int16(r.IntN(6))-1
			}
		}
		specs, inInputOrder := make([]window.Spec, 6), r.IntN(2) == 0
		for k := range specs {
			specs[k] = randomSpec(r, order)
			run.Logf("column %d: %+v", len(schema)+k, specs[k])
		}
		w, err := window.New(run.Space, schema, keys, order, specs, inInputOrder)
		run.OK(err)
		run.Feed(optest.Batch(run, schema, rows), w.Writer)
		var want [][]any
		for _, group := range optest.Groups(rows, keys) {
			p := partition{optest.Sorted(group, order), make([]int, len(group)), order}
			for i := 1; i < len(group); i++ {
				p.groups[i] = p.groups[i-1] + min(1, optest.By(order)(p.rows[i], p.rows[i-1]))
			}
			for i, row := range p.rows {
				row = slices.Clone(row)
				for _, spec := range specs {
					row = append(row, p.value(spec, i))
				}
				want = append(want, row)
			}
		}
		got := run.Drain(w.Finish(run.Workers))
		if inInputOrder {
			want = optest.Sorted(want, []key.Order{{Col: optest.ID}})
		} else {
			got = optest.Sorted(got, key.Ascending(keys))
		}
		optest.Near(run, got, want)
	})
}

func TestTopRanksAreThoseOfAllRows(t *testing.T) {
	optest.Each(t, 120, func(run *optest.Run) {
		r := run.Rand
		rows, keys, order := optest.Rows(r, run.Size(600)), optest.Keys(r, 0, 1), optest.Orders(r, 1, 2)
		spec, top := window.Spec{Spec: aggregate.Spec{Func: []string{"rank", "dense_rank"}[r.IntN(2)]}}, 1+r.IntN(5)
		ranked := func(newWriter func(*window.Window) column.Writer) [][]any {
			w, err := window.New(run.Space, optest.Schema, keys, order, []window.Spec{spec}, true)
			run.OK(err)
			run.Feed(optest.Batch(run, optest.Schema, rows), func() column.Writer { return newWriter(w) })
			out := run.Drain(w.Finish(run.Workers))
			return slices.DeleteFunc(out, func(row []any) bool { return optest.Compare(row[len(optest.Schema)], int64(top)) > 0 })
		}
		got := ranked(func(w *window.Window) column.Writer { return w.TopWriter(top) })
		optest.Equal(run, got, ranked((*window.Window).Writer))
	})
}

func TestRowsBehindTheTopRanksAreNotHeld(t *testing.T) {
	run, rank := optest.NewRun(t, 0, 1<<30), window.Spec{Spec: aggregate.Spec{Func: "rank"}}
	w, err := window.New(run.Space, column.Schema{column.PositionField}, nil, []key.Order{{}}, []window.Spec{rank}, true)
	run.OK(err)
	run.OK(w.TopWriter(2).Add(&column.Batch{Len: 1000, Cols: []*column.Vector{column.Positions(10, 1000)}}, 0))
	optest.Equal(t, run.Drain(w.Finish(1)), [][]any{{10, 1}, {11, 2}})
}

func of(function string, frame window.Frame, params ...any) window.Spec {
	return window.Spec{Spec: aggregate.Spec{Func: function, Args: []int{0}, Params: params}, Frame: frame}
}

func preceding(n int64) window.Frame {
	return window.Frame{Start: window.Bound{Kind: window.Preceding, Offset: n}, End: window.Bound{Kind: window.CurrentRow}}
}

// If the cost grew with the frame, this would take ten billion steps.
func TestWideFramesOfAPartitionLargerThanMemory(t *testing.T) {
	optest.Large(t)
	const n, width, limit = 200_000, 50_000, 256 << 10
	run := optest.NewRun(t, 1, limit)
	everything := window.Frame{End: window.Bound{Kind: window.UnboundedFollowing}}
	specs := []window.Spec{of("sum", preceding(width)), of("min", preceding(width)), of("lag", everything, width), of("median", everything), of("median", preceding(width))}
	w, err := window.New(run.Space, column.Schema{column.PositionField}, nil, []key.Order{{}}, specs, false)
	run.OK(err)
	run.Feed(&column.Batch{Len: n, Cols: []*column.Vector{column.Positions(0, n)}}, w.Writer)
	stream, err := w.Finish(run.Workers)
	run.OK(err)
	row := int64(0)
	run.OK(stream.Each(func(b *column.Batch) error {
		for i := range b.Len {
			low := max(row-width, 0)
			lagged := b.Cols[3].IsNull(i) == (row < width) && (row < width || b.Cols[3].Ints[i] == low)
			medians := b.Cols[4].Floats[i] == (n-1)/2.0 && b.Cols[5].Floats[i] == float64(low+row)/2
			if b.Cols[1].Ints[i] != (low+row)*(row-low+1)/2 || b.Cols[2].Ints[i] != low || !lagged || !medians {
				t.Fatalf("row %d is %v", row, b.Row(i))
			}
			row++
		}
		return nil
	}))
	if row != n || run.Budget.Spilled() < 8*n {
		t.Errorf("got %d rows, and spilled %d bytes", row, run.Budget.Spilled())
	}
}

func TestAFloatThatLeftTheFrameLeavesNoTrace(t *testing.T) {
	run := optest.NewRun(t, 1, 0)
	values := column.FromFloats([]float64{1e300, 0.25, 0.5, math.Inf(1), math.NaN(), 1e-300, 1e-300})
	w, err := window.New(run.Space, column.Schema{{Type: values.Type}}, nil, nil, []window.Spec{of("sum", preceding(1)), of("var_pop", preceding(1))}, true)
	run.OK(err)
	run.Feed(&column.Batch{Len: values.Len, Cols: []*column.Vector{values}}, w.Writer)
	got := run.Drain(w.Finish(1))
	optest.Equal(t, [][]any{got[2], got[3], got[6]}, [][]any{{0.5, 0.75, 0.015625}, {"+Inf", "+Inf", "NaN"}, {1e-300, 2e-300, 0}})
}

func TestRefusals(t *testing.T) {
	ranged := preceding(1)
	ranged.Mode = window.Range
	for want, spec := range map[string]window.Spec{
		"negative offset":           of("count", preceding(-1)),
		"exactly one key":           of("count", ranged),
		"cannot start at":           of("count", window.Frame{}),
		"write rank()":              of("rank", ranged),
		"a whole number, not x":     of("lag", ranged, "x"),
		"needs a whole number":      of("ntile", ranged),
		"no aggregate function foo": of("foo", ranged),
	} {
		_, err := window.New(optest.NewRun(t, 1, 0).Space, optest.Schema, nil, nil, []window.Spec{spec}, true)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
