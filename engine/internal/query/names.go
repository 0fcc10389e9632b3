package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A level is the names that one query, or one clause of it, adds to those around it.
type level struct {
	outer    *level
	with     map[string]*plan.Node  // by their names in lower case
	written  []*syntax.CTE          // of with, in order
	from     *relation              // may be nil
	groups   *build.Groups          // if not nil, the rows of from have been aggregated
	owner    *syntax.Select         // that could compute an aggregate for a subquery here; may be nil
	alias    aliasFinder            // may be nil
	hasAlias func(name string) bool // whether alias would find it
	finds    int                    // how often a name has meant something that varies with its rows
}

// matching returns the columns that have a name: exactly if any has, and else in any letter case.
func matching(columns []expr.Column, name string) (found []expr.Column) {
	for _, c := range columns {
		if strings.EqualFold(c.Name, name) {
			found = append(found, c)
		}
	}
	if exact := slices.DeleteFunc(slices.Clone(found), func(c expr.Column) bool { return c.Name != name }); len(exact) == 1 {
		return exact
	}
	return found
}

// find returns the one of some columns that a name finds, loosely if need be.
func (r *relation) find(columns []expr.Column, name string) (expr.Column, error) {
	found := matching(columns, name)
	if found == nil {
		c, err := plan.SchemaOf(columns).Index().Find(name)
		if err != nil {
			return expr.Column{}, err
		}
		found = matching(columns, columns[c].Name)
	}
	if len(found) == 1 {
		return found[0], nil
	}
	var qualified []string
	for _, t := range r.tables {
		for _, c := range matching(t.columns, found[0].Name) {
			qualified = append(qualified, t.name+"."+c.Name)
		}
	}
	return expr.Column{}, fmt.Errorf("%q could mean %s: put its table's name before it", name, strings.Join(qualified, " or "))
}

// columnsOf returns those of the tables that have a name.
func (r *relation) columnsOf(name string) (columns []expr.Column, known bool) {
	for _, t := range r.tables {
		if strings.EqualFold(t.name, name) {
			columns, known = append(columns, t.columns...), true
		}
	}
	return columns, known
}

// lookUp finds a dotted name at this level. Unless loosely is set, it reports that no parts were used if no column has just that name.
func (l *level) lookUp(parts []string, loosely bool) (c expr.Column, used int, err error) {
	if l.from == nil {
		return c, 0, nil
	}
	columns, known := l.from.columnsOf(parts[0])
	if known && len(parts) > 1 && (loosely || matching(columns, parts[1]) != nil) {
		c, err = l.from.find(columns, parts[1])
		return c, 2, err
	}
	if loosely || matching(l.from.columns, parts[0]) != nil {
		c, err = l.from.find(l.from.columns, parts[0])
		meansTable := len(parts) > 1 && (err != nil || !hasField(c, parts[1])) && l.hasTable(parts[0])
		if !meansTable {
			return c, 1, err
		}
	}
	c, used = l.from.byFunctionName(parts)
	return c, used, nil
}

// byFunctionName finds the column of a table function by the name that it had before an alias named it.
func (r *relation) byFunctionName(parts []string) (c expr.Column, used int) {
	for _, t := range r.tables {
		switch {
		case len(parts) > 1 && strings.EqualFold(t.name, parts[0]) && strings.EqualFold(t.function, parts[1]):
			used = 2
		case strings.EqualFold(t.function, parts[0]):
			used = 1
		default:
			continue
		}
		c = t.columns[0]
		c.Name = t.function
		return c, used
	}
	return c, 0
}

func hasField(c expr.Column, name string) bool {
	_, err := expr.Member(expr.Ref(c), name)
	return err == nil && !c.Type.Scalar()
}

// hasTable reports whether this level, or one around it, has a table of that name.
func (l *level) hasTable(name string) bool { return l.withTable(name) != nil }

// withTable returns the nearest level that has a table of that name, or nil.
func (l *level) withTable(name string) *level {
	for ; l != nil; l = l.outer {
		if l.from != nil && slices.ContainsFunc(l.from.tables, func(t table) bool { return strings.EqualFold(t.name, name) }) {
			return l
		}
	}
	return nil
}

// row returns the columns of one of this level's tables as a struct, which is what the table's bare name stands for.
func (l *level) row(table string, fromSubquery bool) (build.Term, error) {
	columns, _ := l.from.columnsOf(table)
	row, err := expr.NamedStruct(plan.SchemaOf(columns).Names(), plan.Refs(columns))
	if err != nil {
		return build.Term{}, err
	}
	return l.term(build.Term{Field: build.FieldFor(table, row), Expr: row}, fromSubquery)
}

// An aliasFinder returns what the select list has under a name, if anything.
type aliasFinder func(name string) (t build.Term, found bool, err error)

// find looks for a column of this query, then for an alias, and then does so in the queries
// around it. Only if none has the very name does it take a column that the name finds loosely.
func (l *level) find(parts []string) (t build.Term, used int, err error) {
	var notFound error
	for _, loosely := range []bool{false, true} {
		for at := l; at != nil; at = at.outer {
			c, used, err := at.lookUp(parts, loosely)
			if _, missing := errors.AsType[*names.NotFoundError](err); missing {
				if notFound == nil || used == 2 {
					notFound = err
				}
				continue
			}
			if used > 0 && err == nil {
				t, err = at.term(build.Term{Field: c.Field, Expr: expr.Ref(c)}, at != l)
			}
			if used > 0 {
				return t, used, err
			}
			if loosely || at.alias == nil || len(parts) > 1 && l.hasTable(parts[0]) {
				continue
			}
			if t, found, err := at.alias(parts[0]); found {
				return t, 1, err
			}
		}
	}
	if notFound == nil {
		notFound = &names.NotFoundError{Name: parts[0]}
	}
	if at := l.withTable(parts[0]); at != nil && len(parts) == 1 {
		t, err = at.row(parts[0], at != l)
		return t, 1, err
	}
	if missing, _ := errors.AsType[*names.NotFoundError](notFound); len(parts) > 1 && missing.Name == parts[0] {
		return t, 0, fmt.Errorf("there is no table %s here, and %w", parts[0], notFound)
	}
	return t, 0, notFound
}

// term notes that a name has meant a value of this level's rows. A subquery of its groups sees only their keys.
func (l *level) term(t build.Term, fromSubquery bool) (_ build.Term, err error) {
	l.finds++
	if fromSubquery && l.groups != nil {
		t.Expr, err = l.groups.Result(t.Expr)
	}
	return t, err
}
