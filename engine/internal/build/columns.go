package build

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// Select keeps columns, nested fields or expressions, in the order given.
func (s *Step) Select(in *plan.Node, texts []string) (*plan.Node, error) {
	if len(texts) == 0 {
		return nil, errors.New("name at least one column")
	}
	r := s.Start(in)
	var columns []expr.Column
	for _, text := range texts {
		terms, err := r.selected(text)
		if err != nil {
			return nil, err
		}
		for _, t := range terms {
			columns = append(columns, r.keep(t))
		}
	}
	return r.finishWith(columns)
}

// selected is term, for a string that may also be a star.
func (r *Rows) selected(text string) ([]Term, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "*") || r.spells(text) {
		t, err := r.term(text)
		return []Term{t}, err
	}
	item, err := syntax.ParseItem(text)
	if err != nil {
		return nil, err
	}
	star, isStar := item.X.(*syntax.Star)
	if !isStar || item.Alias != "" {
		return nil, syntax.Errorf(item, "a * stands alone, or before exclude, replace or rename")
	}
	terms := make([]Term, len(r.Columns))
	for c := range terms {
		terms[c] = termOf(r.Columns[c])
	}
	index := r.Schema().Index()
	for _, replacement := range star.Replace {
		c, err := index.Find(replacement.Alias)
		if err == nil {
			terms[c], err = r.NewScope(nil).item(replacement)
		}
		if err != nil {
			return nil, syntax.Locate(replacement, err)
		}
	}
	for _, renaming := range star.Rename {
		c, err := index.Find(strings.Join(renaming.X.(*syntax.Name).Parts, "."))
		if err != nil {
			return nil, syntax.Locate(renaming, err)
		}
		terms[c].Field.Name = renaming.Alias
	}
	for _, name := range star.Exclude {
		c, err := index.Find(strings.Join(name.Parts, "."))
		if err != nil {
			return nil, syntax.Locate(name, err)
		}
		terms[c].Expr = nil
	}
	terms = slices.DeleteFunc(terms, func(t Term) bool { return t.Expr == nil })
	if len(terms) == 0 {
		return nil, errNoColumns
	}
	return terms, nil
}

var errNoColumns = errors.New("no column would be left")

// Drop leaves out columns, or nested fields.
func (s *Step) Drop(in *plan.Node, dropped []string) (*plan.Node, error) {
	r := s.Start(in)
	refs, err := bind.ResolveAll(r.Schema(), dropped)
	if err != nil {
		return nil, err
	}
	paths := map[int][][]int{}
	for _, ref := range refs {
		paths[ref.Col] = append(paths[ref.Col], ref.Path)
	}
	var columns []expr.Column
	for c := range r.Columns {
		if t, left := without(termOf(r.Columns[c]), paths[c]); left {
			columns = append(columns, r.keep(t))
		}
	}
	if len(columns) == 0 {
		return nil, errNoColumns
	}
	return r.finishWith(columns)
}

// Rename gives a column another name. A nested field leaves its object, and becomes a column.
func (s *Step) Rename(in *plan.Node, from, to string) (*plan.Node, error) {
	r := s.Start(in)
	ref, err := r.names().Find(from)
	if err = cmp.Or(err, checkName(to)); err != nil {
		return nil, err
	}
	var made []expr.Column
	if rest, left := without(termOf(r.Columns[ref.Col]), [][]int{ref.Path}); left {
		made = append(made, r.keep(rest))
	}
	renamed := r.At(ref)
	renamed.Field.Name = to
	return r.finishWith(slices.Concat(r.Columns[:ref.Col], made, []expr.Column{r.keep(renamed)}, r.Columns[ref.Col+1:]))
}

// fieldsOf returns the fields of an object.
func fieldsOf(t Term) []Term {
	fields := make([]Term, len(t.Field.Type.Fields))
	for k, f := range t.Field.Type.Fields {
		fields[k] = Term{f, expr.Field(t.Expr, k)}
	}
	return fields
}

// objectOf returns an object in the place of like. With sameType it has like's Go type, and else none.
func objectOf(like Term, fields []Term, missing *expr.Expr, sameType bool) Term {
	if !sameType {
		schema := make(column.Schema, len(fields))
		for k, f := range fields {
			schema[k] = f.Field
		}
		like.Field = column.Field{Name: like.Field.Name, Type: column.StructOf(schema), Nullable: like.Field.Nullable, Origin: like.Field.Origin, Tag: like.Field.Tag}
	}
	return Term{like.Field, expr.Struct(like.Field.Type, missing, exprsOf(fields)...)}
}

// without returns t less the fields at paths in it, and whether anything is left.
func without(t Term, paths [][]int) (_ Term, left bool) {
	if len(paths) == 0 || slices.ContainsFunc(paths, func(path []int) bool { return len(path) == 0 }) {
		return t, len(paths) == 0
	}
	var fields []Term
	for k, field := range fieldsOf(t) {
		var rest [][]int
		for _, path := range paths {
			if path[0] == k {
				rest = append(rest, path[1:])
			}
		}
		if field, left := without(field, rest); left {
			fields = append(fields, field)
		}
	}
	if fields == nil {
		return t, false
	}
	return objectOf(t, fields, expr.IsNull(t.Expr), false), true
}

// replaced returns t with by at a path in it. An object that has a field is not missing. It stays of its Go type if it can.
func replaced(t Term, path []int, by Term) Term {
	if len(path) == 0 {
		by.Field.Name = t.Field.Name
		by.Field.TakeTag(t.Field)
		return by
	}
	fields := fieldsOf(t)
	old := fields[path[0]].Field
	fields[path[0]] = replaced(fields[path[0]], path[1:], by)
	now := fields[path[0]].Field
	sameType := now.Type.Equal(old.Type) && (old.Nullable || !now.Nullable)
	return objectOf(t, fields, expr.And(expr.IsNull(t.Expr), expr.IsNull(by.Expr)), sameType)
}

// WithColumn adds the results of a function or an expression, or puts them in place of a column or nested field.
func (s *Step) WithColumn(in *plan.Node, name string, f Function) (*plan.Node, error) {
	r := s.Start(in)
	made, err := r.computed(name, f)
	if err = cmp.Or(err, checkName(name)); err != nil {
		return nil, err
	}
	ref, replaces := r.names().Replaced(name)
	columns := slices.Clone(r.Columns)
	switch {
	case !replaces:
		columns = append(columns, made)
	case ref.Path == nil:
		made.TakeTag(columns[ref.Col].Field)
		columns[ref.Col] = made
	default:
		columns[ref.Col] = r.keep(replaced(termOf(columns[ref.Col]), ref.Path, termOf(made)))
	}
	return r.finishWith(columns)
}

func (r *Rows) computed(name string, f Function) (expr.Column, error) {
	if text, isText := f.Func.(string); isText {
		t, err := r.expression(text, f.Args)
		if err != nil {
			return expr.Column{}, err
		}
		t.Field.Name = name
		return r.keep(t), nil
	}
	c, err := r.perRow(f, mapShape)
	if err != nil {
		return expr.Column{}, err
	}
	d := plan.Def{Column: newColumn(bind.FieldOf(name, c.Func.Output())), Expr: c.expr(plan.Literal)}
	d.Column.Nullable = d.Expr.Nullable
	r.withSets(r.Main(plan.Project{Defs: []plan.Def{d}}), c)
	return d.Column, nil
}

// DropNull leaves out the rows that miss a value in any of the columns, or in any at all.
func (s *Step) DropNull(in *plan.Node, required []string) (*plan.Node, error) {
	r := s.Start(in)
	if len(required) == 0 {
		required = r.Schema().Names()
	}
	refs, err := bind.ResolveAll(r.Schema(), required)
	if err != nil {
		return nil, err
	}
	columns := slices.Clone(r.Columns)
	var present []*expr.Expr
	for _, ref := range refs {
		present, columns[ref.Col].Nullable = append(present, expr.Not(expr.IsNull(r.At(ref).Expr))), false
	}
	r.Main(plan.Filter{Condition: expr.And(present...)})
	r.Show(columns, r.Record)
	return r.Finish()
}

// FillNull replaces the missing values of a column or nested field.
func (s *Step) FillNull(in *plan.Node, name string, value any) (*plan.Node, error) {
	r := s.Start(in)
	ref, err := r.names().Find(name)
	if err != nil {
		return nil, err
	}
	t, err := filled(r.At(ref), value)
	if err != nil {
		return nil, err
	}
	columns, record := slices.Clone(r.Columns), r.Record
	if !t.Field.Type.Equal(ref.Field.Type) && !ref.Field.Type.IsDate() {
		record = nil
	}
	columns[ref.Col] = r.keep(replaced(termOf(columns[ref.Col]), ref.Path, t))
	r.Show(columns, record)
	return r.Finish()
}

// filled returns t with value for each that is missing. A fraction widens integers, and a time of day dates.
func filled(t Term, value any) (Term, error) {
	if value == nil {
		return t, errors.New("the value is nil, which is missing itself")
	}
	t = t.adapted(column.TypeOf(reflect.TypeOf(value)))
	if x, ok := value.(float64); ok && x != math.Trunc(x) && t.Field.Type.Go == column.Int64Type.Go {
		t = t.converted(column.Float64Type)
	}
	if at, ok := value.(time.Time); ok && t.Field.Type.IsDate() && !column.IsDay(at) {
		t = t.converted(column.TimeType)
	}
	filler, err := column.FromValues(t.Field.Type, value)
	if err != nil {
		return t, fmt.Errorf("column %q is %s: %w", t.Field.Name, t.Field.Type, err)
	}
	typed := *t.Expr
	typed.Untyped = false
	t.Field.Nullable, t.Field.Blank = false, false
	t.Expr, err = expr.Call("coalesce", &typed, expr.ConstantOf(filler, 0))
	return t, err
}

// Unnest gives a row for each element of a list, and a column for each field of an object.
func (s *Step) Unnest(in *plan.Node, name string) (*plan.Node, error) {
	r := s.Start(in)
	ref, err := r.names().Find(name)
	if err != nil {
		return nil, err
	}
	t := r.At(ref)
	switch t.Field.Type.Kind {
	case column.List:
		element := newColumn(column.Field{Name: t.Field.Name, Type: t.Field.Type.Elem, Origin: t.Field.Origin})
		r.Main(plan.Unnest{Lists: []plan.Def{{Column: element, Expr: r.Ref(t.Expr)}}})
		t = termOf(element)
	case column.Struct:
	default:
		return nil, fmt.Errorf("column %q is %s, not a list or an object", t.Field.Name, t.Field.Type)
	}
	made := []Term{t}
	if t.Field.Type.Kind == column.Struct {
		made = fieldsOf(t)
	}
	before := r.Columns[:ref.Col+1]
	if ref.Path == nil {
		before = r.Columns[:ref.Col]
	}
	columns, taken := slices.Clone(before), namerOf(before, r.Columns[ref.Col+1:])
	for _, field := range made {
		if taken[field.Field.Name] {
			field.Field.Name = t.Field.Name + "." + field.Field.Name
		}
		field.Field.Nullable = true
		columns = append(columns, r.keep(field))
	}
	return r.finishWith(append(columns, r.Columns[ref.Col+1:]...))
}

// Bin adds a column that numbers the intervals of equal width that values fall in.
func (s *Step) Bin(in *plan.Node, name, of string, origin, width float64) (*plan.Node, error) {
	r := s.Start(in)
	t, err := r.term(of)
	if err != nil {
		return nil, err
	}
	if !t.Field.Type.IsNumber() && t.Field.Type.Kind != column.Time && !t.Field.Blank {
		return nil, fmt.Errorf("column %q is %s, want numbers, times or durations", t.Field.Name, t.Field.Type)
	}
	number := func(x float64) *expr.Expr { return expr.ConstantOf(column.FromFloats([]float64{x}), 0) }
	bin, err := expr.Call("bin", t.Expr, number(origin), number(width))
	if err = cmp.Or(err, checkName(name)); err != nil {
		return nil, err
	}
	return r.finishWith(append(slices.Clone(r.Columns), r.Define(column.Field{Name: name, Type: bin.Type, Nullable: true}, bin)))
}
