package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/shorthand"
)

// Describe gives a row of statistics for each column.
func (s *Step) Describe(in *plan.Node) (*plan.Node, error) {
	r := s.Start(in)
	groups := r.GroupBy(nil, nil)
	rows, _ := groups.Add(plan.Call{Func: "count", Text: "count(*)"}) // it applies to any rows
	var op plan.Expand
	for _, f := range []column.Field{
		{Name: "Column", Type: column.StringType}, {Name: "Type", Type: column.StringType},
		{Name: "Count", Type: column.Int64Type}, {Name: "Missing", Type: column.Int64Type},
		{Name: "Distinct", Type: column.Int64Type, Nullable: true},
		{Name: "Mean", Type: column.Float64Type, Nullable: true}, {Name: "StdDev", Type: column.Float64Type, Nullable: true},
		{Name: "Min", Type: column.AnyType, Nullable: true}, {Name: "Median", Type: column.Float64Type, Nullable: true},
		{Name: "Max", Type: column.AnyType, Nullable: true},
	} {
		op.Columns = append(op.Columns, newColumn(f))
	}
	for _, c := range r.Columns {
		statistics, err := describe(c, groups, rows)
		if err != nil {
			return nil, err
		}
		op.Copies = append(op.Copies, statistics)
	}
	groups.Compute(r.Main)
	r.Then(op)
	return r.finishWith(op.Columns)
}

// describe returns the row of one column. A statistic that does not apply to it is missing.
func describe(c expr.Column, groups *Groups, rows *expr.Expr) ([]*expr.Expr, error) {
	var failure error
	// As an any, a datetime would be an instant in UTC, and a time of day a duration.
	hasNoGoType := c.Type.Logical == column.DateTime || c.Type.Logical == column.TimeOfDay
	statistic := func(function string, applies bool, as *column.Type) *expr.Expr {
		if !applies || failure != nil {
			return expr.Null(as)
		}
		written := shorthand.Call{Func: function, Columns: []string{c.Name}}
		call, err := sqlCall(written, shorthands[function], []Term{termOf(c)}, groups.rows)
		var e *expr.Expr
		if err == nil {
			e, err = groups.Add(call)
		}
		if err == nil && as == column.Float64Type {
			e, err = asFloat(e)
		}
		if err == nil && as == column.AnyType && hasNoGoType {
			e, err = expr.Cast(e, column.StringType)
		}
		if failure = err; err != nil {
			return expr.Null(as)
		}
		return expr.Convert(e, as)
	}
	compares := c.Type.Scalar() || c.Type.IsDecimal()
	ordered, numbers := compares && c.Doubt == "", c.Type.IsNumber() && !hasNoGoType || c.Type.Kind == column.Bool
	count := statistic("Count", true, column.Int64Type)
	missing, err := expr.Call("-", rows, count)
	return []*expr.Expr{
		expr.Text(c.Name), expr.Text(c.Type.String()), count, missing, statistic("CountDistinct", compares, column.Int64Type),
		statistic("Mean", numbers, column.Float64Type), statistic("StdDev", numbers, column.Float64Type),
		statistic("Min", ordered, column.AnyType), statistic("Median", numbers, column.Float64Type), statistic("Max", ordered, column.AnyType),
	}, cmp.Or(failure, err)
}

// Pivot gives each group's keys, and the aggregate for each of the labels that another column has.
func (s *Step) Pivot(in *plan.Node, grouping Grouping, by string, call shorthand.Call, labels []any) (*plan.Node, error) {
	g, err := s.group(in, grouping)
	if err != nil {
		return nil, err
	}
	label, err := g.key(by)
	if err != nil {
		return nil, err
	}
	keys := len(g.keys)
	g.keys, call.Name = append(g.keys, label), "Pivot "+call.String()
	if err := g.aggregate([]shorthand.Call{call}, false); err != nil {
		return nil, err
	}
	cellLabel, value := g.Columns[keys], g.Columns[keys+1]
	values, err := column.FromValues(cellLabel.Type, labels...)
	if err != nil || len(labels) == 0 {
		g.err = cmp.Or(err, g.err)
		return g.finishWith(g.Columns[:keys])
	}
	var rowKeys []Term
	for _, c := range g.Columns[:keys] {
		rowKeys = append(rowKeys, termOf(c))
	}
	wide := g.GroupBy(rowKeys, nil)
	columns := wide.Keys()
	taken := namerOf(columns)
	cells := make([]Term, len(labels))
	for i := range labels {
		has, err := expr.Call("is not distinct from", expr.Ref(cellLabel), expr.ConstantOf(values, i))
		if err != nil {
			return nil, err
		}
		name := taken.unused(labelText(values, i))
		first, err := wide.Add(plan.Call{Text: name, Func: "any_value", Args: []*expr.Expr{expr.Ref(value)}, Filter: has})
		if err == nil && !value.Nullable { // it is a count
			first, err = expr.Call("coalesce", first, expr.Int(0))
		}
		if err != nil {
			return nil, err
		}
		cells[i] = Term{column.Field{Name: name, Type: first.Type, Nullable: value.Nullable}, first}
	}
	wide.Compute(g.Then)
	wide.Sort()
	for _, t := range cells {
		columns = append(columns, g.keep(t))
	}
	return g.finishWith(columns)
}

func (r *Rows) key(text string) (Term, error) {
	terms, err := r.keys([]string{text})
	if err != nil {
		return Term{}, err
	}
	return terms[0], nil
}

func labelText(labels *column.Vector, i int) string {
	switch t := labels.Type; {
	case labels.IsNull(i):
		return "null"
	case t.Kind == column.Time:
		return string(cell.Format(nil, labels, i))
	}
	return cmp.Or(fmt.Sprint(labels.Value(i)), `""`)
}

// Unpivot gives a row for each of some columns, with its name and its value in their place.
func (s *Step) Unpivot(in *plan.Node, nameColumn, valueColumn string, texts []string) (*plan.Node, error) {
	r := s.Start(in)
	terms, err := r.terms(texts)
	if err = cmp.Or(err, checkName(nameColumn), checkName(valueColumn)); err != nil {
		return nil, err
	}
	if len(terms) == 0 {
		return nil, errors.New("name at least one column to turn into rows")
	}
	common, err := commonField(terms)
	if err != nil {
		return nil, fmt.Errorf("the columns %s have no type in common: cast them, as in %q", names.List(texts), texts[0]+"::varchar as "+texts[0])
	}
	value := column.Field{Name: valueColumn, Type: common.Type, Nullable: common.Nullable, Doubt: common.Doubt}
	op := plan.Expand{Columns: []expr.Column{newColumn(column.Field{Name: nameColumn, Type: column.StringType}), newColumn(value)}}
	turned := map[string]bool{}
	for _, t := range terms {
		turned[t.Field.Name] = true
		op.Copies = append(op.Copies, []*expr.Expr{expr.Text(t.Field.Name), t.converted(value.Type).Expr})
	}
	r.Main(op)
	others := slices.DeleteFunc(slices.Clone(r.Columns), func(c expr.Column) bool { return turned[c.Name] })
	return r.finishWith(append(others, op.Columns...))
}
