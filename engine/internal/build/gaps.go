package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// FillGaps adds a row for each step between a group's least and greatest value of a column that the group lacks.
// The rows come in the order of the keys, and then of that column.
func (s *Step) FillGaps(in *plan.Node, grouping Grouping, name string, step Value) (*plan.Node, error) {
	g, err := s.group(in, Grouping{Keys: grouping.Keys})
	if err != nil {
		return nil, err
	}
	along, err := g.column(name)
	if err = cmp.Or(err, step.Err); err != nil {
		return nil, err
	}
	// The places of the keys among the columns, and last that of the column to fill.
	var places []int
	for _, t := range append(g.keys, along) {
		place := g.placeOf(t)
		if place < 0 || slices.Contains(places, place) {
			return nil, fmt.Errorf("%q must be a column of its own, since the added rows need it: make it one with WithColumn", t.Field.Name)
		}
		places = append(places, place)
	}
	added, err := s.steps(in, places, step.Constant)
	if err != nil {
		return nil, err
	}
	present := s.StartApart(in)
	same, err := SameValues(plan.Refs(added.Columns), plan.Refs(pick(present.Columns, places)))
	if err != nil {
		return nil, err
	}
	added.Then(plan.Join{Kind: plan.Anti, Conditions: same}, present)
	r := s.Start(in)
	columns, gaps := slices.Clone(r.Columns), make([]expr.Column, len(r.Columns))
	for c := range columns {
		if k := slices.Index(places, c); k >= 0 {
			gaps[c] = added.Columns[k]
		} else {
			columns[c].Nullable = true
			gaps[c] = added.Define(columns[c].Field, expr.Null(columns[c].Type))
		}
	}
	r.Show(columns, nil)
	added.Show(gaps, nil)
	r.Unite(r.Main, added)
	r.Then(plan.Sort{Keys: plan.Ascending(plan.Refs(pick(r.Columns, places)))})
	return r.Finish()
}

func pick(columns []expr.Column, places []int) (picked []expr.Column) {
	for _, place := range places {
		picked = append(picked, columns[place])
	}
	return picked
}

// steps returns each group's keys with every step of its values. places are those of the keys and then of the values.
func (s *Step) steps(in *plan.Node, places []int, step *expr.Expr) (*Rows, error) {
	r := s.StartApart(in)
	var keys []Term
	for _, c := range pick(r.Columns, places) {
		keys = append(keys, termOf(c))
	}
	along, groups := keys[len(keys)-1], r.GroupBy(keys[:len(keys)-1], nil)
	if t := along.Field.Type; !t.IsNumber() && t.Kind != column.Time {
		return nil, cmp.Or(CheckOrder(along), fmt.Errorf("column %q is %s, want numbers, dates or times", along.Field.Name, t))
	}
	var ends [2]*expr.Expr
	for i, function := range []string{"min", "max"} {
		var err error
		if ends[i], err = groups.Add(plan.Call{Text: function + "(" + along.Field.Name + ")", Func: function, Args: []*expr.Expr{along.Expr}}); err != nil {
			return nil, err
		}
	}
	groups.Compute(r.Then)
	series := r.numberSteps
	if along.Field.Type.Kind == column.Time {
		series = r.timeSteps
	}
	value, err := series(ends[0], ends[1], step)
	if err != nil {
		return nil, fmt.Errorf("the step %s does not suit column %q, which is %s: %w", step, along.Field.Name, along.Field.Type, err)
	}
	r.Show(append(groups.Keys(), r.Define(along.Field, expr.Convert(value, along.Field.Type))), nil)
	return r, nil
}

// A Formula makes calls one after another, and keeps the first error.
type Formula struct{ Err error }

// Keep returns e, unless there is an error. It then returns a stand-in.
func (f *Formula) Keep(e *expr.Expr, err error) *expr.Expr {
	f.Err = cmp.Or(f.Err, err)
	if f.Err != nil {
		return expr.Null(nil)
	}
	return e
}

// Call is [expr.Call].
func (f *Formula) Call(name string, args ...*expr.Expr) *expr.Expr {
	return f.Keep(expr.Call(name, args...))
}

// check wants a condition on constants to be true.
func (f *Formula) check(condition *expr.Expr, otherwise string) {
	if f.Err == nil && !expr.Simplify(condition).IsBool(true) {
		f.Err = errors.New(otherwise)
	}
}

// each gives a row for each element of a list.
func (r *Rows) each(list *expr.Expr) *expr.Expr {
	element := newColumn(column.Field{Name: "step", Type: list.Type.Elem})
	r.Then(plan.Unnest{Lists: []plan.Def{{Column: element, Expr: r.Ref(list)}}})
	return expr.Ref(element)
}

func (r *Rows) timeSteps(first, last, step *expr.Expr) (*expr.Expr, error) {
	if step.Type.IsNumber() && step.Type.Go != column.DurationType.Go {
		return nil, errors.New(`give a time.Duration, or an interval such as "1 day"`)
	}
	var f Formula
	interval := f.Keep(expr.Cast(step, column.IntervalType))
	epoch := expr.ConstantOf(column.FromInts(column.DateTimeType, []int64{0}), 0)
	next := f.Call("+", epoch, interval)
	f.check(f.Call(">", next, epoch), "it must be above 0")
	if first.Type.IsDate() {
		f.check(f.Call("=", next, f.Call("date_trunc", expr.Text("day"), next)), "it must be whole days")
	}
	series := f.Call("generate_series", first, last, interval)
	if f.Err != nil {
		return nil, f.Err
	}
	return r.each(series), nil
}

// numberSteps counts in decimals, so that three steps of 0.1 are 0.3.
func (r *Rows) numberSteps(first, last, step *expr.Expr) (*expr.Expr, error) {
	if !step.Type.IsNumber() || step.IsNullConstant() {
		return nil, errors.New("give a number")
	}
	if _, err := column.Convert(step.Value, first.Type); err != nil {
		return nil, err
	}
	exact := func(e *expr.Expr) *expr.Expr { return expr.Convert(e, column.AnyDecimalType) }
	var f Formula
	first, last, step = r.Ref(exact(first)), r.Ref(exact(last)), exact(step)
	f.check(f.Call(">", step, expr.Int(0)), "it must be above 0")
	count := f.Call("ceil", f.Call("/", f.Call("-", last, first), step))
	series := f.Call("generate_series", expr.Int(0), expr.Convert(count, column.Int64Type))
	if f.Err != nil {
		return nil, f.Err
	}
	value := r.Ref(f.Call("+", first, f.Call("*", r.each(series), step)))
	r.Then(plan.Filter{Condition: f.Call("<=", value, last)})
	return value, f.Err
}
