package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// mostPivotColumns stops a pivot on a column of identifiers early.
const mostPivotColumns = 10_000

// A cell is one value of each key of a pivot.
type cell struct {
	labels     []string
	conditions []syntax.Expr
}

// pivot binds the select that has, for each cell, the aggregates with a filter for that cell's rows.
func (b *binder) pivot(tree *syntax.Pivot, outer *level) (*plan.Node, error) {
	from, err := b.table(tree.From, outer)
	if err != nil {
		return nil, err
	}
	cells, err := b.cells(tree, outer)
	if err != nil {
		return nil, err
	}
	using := tree.Using
	if using == nil {
		using = []*syntax.Item{{X: &syntax.Call{Pos: tree.Pos, Name: []string{"count"}, Star: true}}}
	}
	wide := &syntax.Select{Pos: tree.Pos, GroupBy: []syntax.Expr{}}
	for _, key := range pivotGroups(tree, from) {
		wide.Items, wide.GroupBy = append(wide.Items, &syntax.Item{Pos: tree.Pos, X: key}), append(wide.GroupBy, key)
	}
	for _, c := range cells {
		for _, measure := range using {
			if aggregatesIn(measure.X) == nil {
				return nil, syntax.Errorf(measure, "a pivot needs an aggregate here, such as first(%s)", measure.Text)
			}
			labels := c.labels
			if measure.Alias != "" || len(using) > 1 {
				labels = append(slices.Clip(labels), cmp.Or(measure.Alias, measure.Text))
			}
			// The name is given as the item's text, so that no later item takes it for an alias.
			wide.Items = append(wide.Items, &syntax.Item{Pos: tree.Pos, X: filtered(measure.X, c.conditions), Text: cmp.Or(strings.Join(labels, "_"), `""`)})
		}
	}
	rows, err := b.selectFrom(from, wide, nil, outer)
	if err != nil {
		return nil, err
	}
	return rows.Result()
}

// pivotGroups returns the keys of a pivot's rows. Unless they are listed, they are the columns that it does not read.
func pivotGroups(tree *syntax.Pivot, from *relation) (keys []*syntax.Name) {
	if tree.GroupBy != nil {
		return tree.GroupBy
	}
	var read []syntax.Expr
	for _, key := range tree.On {
		read = append(read, key.X)
	}
	for _, measure := range tree.Using {
		read = append(read, measure.X)
	}
	for _, c := range from.without(read) {
		keys = append(keys, &syntax.Name{Pos: tree.Pos, Parts: from.pathOf(c)})
	}
	return keys
}

// without returns the columns that none of some expressions names.
func (r *relation) without(trees []syntax.Expr) []expr.Column {
	named, names := map[expr.ID]bool{}, &level{from: r}
	for _, tree := range trees {
		for _, name := range syntax.Names(tree, false) {
			if c, used, err := names.lookUp(name, true); used > 0 && err == nil {
				named[c.ID] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(r.columns), func(c expr.Column) bool { return named[c.ID] })
}

// filtered returns a copy of an expression whose aggregates take only the rows that meet some conditions.
func filtered(tree syntax.Expr, conditions []syntax.Expr) syntax.Expr {
	tree = syntax.Replace(tree, func(syntax.Expr) syntax.Expr { return nil })
	for _, call := range aggregatesIn(tree) {
		all := conditions
		if call.Filter != nil {
			all = append(slices.Clip(all), call.Filter)
		}
		call.Filter = &syntax.Logical{Pos: call.Pos, Op: "and", Args: all}
	}
	return tree
}

// cells returns each way to take one value of each key.
func (b *binder) cells(tree *syntax.Pivot, outer *level) ([]cell, error) {
	cells := []cell{{}}
	for _, key := range tree.On {
		own, err := b.cellsOf(key, tree.From, outer)
		if err != nil {
			return nil, syntax.Locate(key, err)
		}
		if len(cells)*len(own) > mostPivotColumns {
			return nil, syntax.Errorf(key, `the pivot would have more than %d columns: list the values that you want, with "in"`, mostPivotColumns)
		}
		var longer []cell
		for _, c := range cells {
			for _, o := range own {
				longer = append(longer, cell{slices.Concat(c.labels, o.labels), slices.Concat(c.conditions, o.conditions)})
			}
		}
		cells = longer
	}
	return cells, nil
}

// cellsOf returns those of one key. Unless its values are listed, it runs a job to find them.
func (b *binder) cellsOf(key *syntax.PivotKey, from syntax.Table, outer *level) (cells []cell, _ error) {
	add := func(label string, x, value syntax.Expr) {
		cells = append(cells, cell{[]string{label}, []syntax.Expr{&syntax.Binary{Pos: key.Pos, Op: "is not distinct from", X: x, Y: value}}})
	}
	for _, written := range key.Values {
		value := written.X
		if name, is := value.(*syntax.Name); is && len(name.Parts) == 1 { // a bare word is text here
			value = &syntax.Literal{Pos: name.Pos, Kind: syntax.String, Text: name.Parts[0]}
		}
		label, err := b.constant(asText(value), "a pivot")
		switch {
		case err != nil:
			return nil, err
		case label.IsNullConstant():
			add(cmp.Or(written.Alias, "NULL"), key.X, value)
		default:
			add(cmp.Or(written.Alias, label.Value.Str(0)), key.X, value)
		}
	}
	if key.Values != nil {
		return cells, nil
	}
	switch node, err := b.result(labelsQuery(key, from, nil), outer); {
	case err != nil:
		return nil, err
	case len(b.freeColumns(node)) > 0:
		return nil, errors.New(`a pivot that refers to an outer query must list its values, with "in"`)
	}
	labels, err := b.tables.Labels(key.Offset, mostPivotColumns+1, func(step *build.Step, tables Tables) (*plan.Node, error) {
		return bindTree(step, tables, labelsQuery(key, from, outer), b.values)
	})
	for _, label := range labels {
		add(label, asText(key.X), &syntax.Literal{Pos: key.Pos, Kind: syntax.String, Text: label})
	}
	return cells, err
}

func asText(x syntax.Expr) syntax.Expr {
	return &syntax.Cast{Pos: x.Position(), X: x, Type: &syntax.Type{Pos: x.Position(), Name: "varchar"}}
}

// labelsQuery returns the query of a key's values as text, within each "with" that stands around the pivot.
func labelsQuery(key *syntax.PivotKey, from syntax.Table, outer *level) *syntax.Query {
	present := &syntax.Unary{Pos: key.Pos, Op: "not", X: &syntax.Unary{Pos: key.Pos, Op: "is null", X: key.X}}
	items := []*syntax.Item{{Pos: key.Pos, X: asText(key.X), Text: "label"}}
	q := &syntax.Query{
		Pos: key.Pos, Body: &syntax.Select{Pos: key.Pos, Distinct: true, Items: items, From: []syntax.Table{from}, Where: present},
		OrderBy: []*syntax.Order{{Pos: key.Pos}},
	}
	for l := outer; l != nil; l = l.outer {
		q = &syntax.Query{Pos: key.Pos, With: l.written, Body: q}
	}
	return q
}

// unpivot gives a row for each of some columns, with its name and its value in their place.
func (b *binder) unpivot(tree *syntax.Unpivot, outer *level) (*plan.Node, error) {
	from, err := b.table(tree.From, outer)
	if err != nil {
		return nil, err
	}
	s := &selection{binder: b, tree: &syntax.Select{Pos: tree.Pos, Items: tree.Columns}, from: from, outer: outer}
	if err := s.listItems(); err != nil {
		return nil, err
	}
	site, others := s.rowSite("unpivot"), slices.Clone(from.columns)
	var labels []string
	var values []*expr.Expr
	for _, it := range s.items {
		t, err := s.bindItem(it, site)
		if err != nil {
			return nil, err
		}
		ids := columnsRead(t.Expr)
		read := slices.DeleteFunc(slices.Clone(from.columns), func(c expr.Column) bool { return !slices.Contains(ids, c.ID) })
		if len(read) != 1 {
			return nil, fmt.Errorf("each entry of an unpivot must read one column of its table, and %s reads %d", it.name, len(read))
		}
		if !it.aliased {
			t.Field.Name = read[0].Name
		}
		others = slices.DeleteFunc(others, func(c expr.Column) bool { return c.ID == read[0].ID })
		labels, values = append(labels, t.Field.Name), append(values, t.Expr)
	}
	value, values, err := unite(tree.Value, values)
	if err != nil {
		return nil, fmt.Errorf("unpivot: %w", err)
	}
	op := plan.Expand{Columns: []expr.Column{
		{ID: expr.NewID(), Field: column.Field{Name: tree.Name, Type: column.StringType}}, {ID: expr.NewID(), Field: value},
	}}
	for i, label := range labels {
		op.Copies = append(op.Copies, []*expr.Expr{expr.Text(label), values[i]})
	}
	from.rows.Then(op).Call = "Unpivot"
	if !tree.IncludeNulls {
		site.keep(expr.Not(expr.IsNull(expr.Ref(op.Columns[1]))))
	}
	from.rows.Show(slices.Concat(others, op.Columns), nil)
	return from.rows.Result()
}
