package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// starColumns returns what a star stands for: all the columns, those of a table, or the fields of an object.
func (s *selection) starColumns(star *syntax.Star) ([]expr.Column, error) {
	if star.Table == nil {
		return s.from.columns, nil
	}
	if columns, known := s.from.columnsOf(star.Table[0]); known && len(star.Table) == 1 {
		return columns, nil
	}
	object, err := resolve.Expr(&syntax.Name{Pos: star.Pos, Parts: star.Table}, s.rowSite("a *").scope)
	if err != nil {
		return nil, err
	}
	if object.Type.Kind != column.Struct {
		return nil, fmt.Errorf("%s is %s, and no table or object", object, object.Type)
	}
	var columns []expr.Column
	for k, f := range object.Type.Fields {
		f.Nullable = f.Nullable || object.Nullable
		columns = append(columns, s.from.rows.Define(f, expr.Field(object, k)))
	}
	return columns, nil
}

func (s *selection) expand(star *syntax.Star) (items []*item, _ error) {
	columns, err := s.starColumns(star)
	if err != nil {
		return nil, err
	}
	// A name without its table means every column that has it.
	named := func(parts []string) ([]expr.ID, error) {
		among := columns
		if len(parts) == 2 {
			among, _ = s.from.columnsOf(parts[0])
		}
		name := parts[len(parts)-1]
		switch {
		case len(parts) > 2 || len(parts) == 2 && len(star.Table) > 0 && !strings.EqualFold(star.Table[0], parts[0]):
			return []expr.ID{0}, fmt.Errorf("%s is none of the columns of this *", strings.Join(parts, "."))
		case len(parts) == 2 && star.Table == nil && s.from.isShared(name):
			return []expr.ID{0}, fmt.Errorf("the join has made one column of each side's %s: name it without a table", name)
		}
		if found := slices.DeleteFunc(slices.Clone(among), func(c expr.Column) bool { return !strings.EqualFold(c.Name, name) }); len(found) > 0 {
			return plan.IDs(found), nil
		}
		c, err := s.from.find(among, name)
		return []expr.ID{c.ID}, err
	}
	changes := map[expr.ID]*syntax.Item{} // nil for one that is left out
	for _, name := range star.Exclude {
		ids, err := named(name.Parts)
		if err != nil {
			return nil, syntax.Locate(name, err)
		}
		for _, id := range ids {
			changes[id] = nil
		}
	}
	for i, change := range slices.Concat(star.Replace, star.Rename) {
		parts := []string{change.Alias}
		if i >= len(star.Replace) {
			parts = change.X.(*syntax.Name).Parts
		}
		ids, err := named(parts)
		if _, changed := changes[ids[0]]; err == nil && (changed || len(ids) > 1) {
			err = fmt.Errorf("%q must name one column, which is not excluded, replaced or renamed already", strings.Join(parts, "."))
		}
		if err != nil {
			return nil, syntax.Locate(change, err)
		}
		changes[ids[0]] = change
	}
	for _, c := range columns {
		change, changed := changes[c.ID]
		path := append(slices.Clip(star.Table), c.Name)
		if star.Table == nil {
			path = s.from.pathOf(c)
		}
		switch {
		case !changed:
			items = append(items, &item{name: c.Name, path: path, term: &build.Term{Field: c.Field, Expr: expr.Ref(c)}})
		case slices.Contains(star.Rename, change):
			renamed := &build.Term{Field: c.Field, Expr: expr.Ref(c)}
			renamed.Field.Name = change.Alias
			items = append(items, &item{name: change.Alias, aliased: true, path: path, term: renamed})
		case change != nil:
			items = append(items, newItem(change))
		}
	}
	return items, nil
}

// isShared reports whether "using" or "natural" has joined on a name.
func (r *relation) isShared(name string) bool {
	var all []expr.Column
	for _, t := range r.tables {
		all = append(all, t.columns...)
	}
	return len(matching(all, name)) > len(matching(r.columns, name))
}
