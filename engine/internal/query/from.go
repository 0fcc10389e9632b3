package query

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A relation is the rows of "from", or of a part of it.
type relation struct {
	rows    *build.Rows
	tables  []table
	columns []expr.Column // that * gives, and that a name finds without its table's
}

// A table is the columns that one name qualifies.
type table struct {
	name     string
	columns  []expr.Column
	function string // that has given its one column, if an alias has named that
}

// from joins the tables of a query. Each may refer to those before it.
func (b *binder) from(tables []syntax.Table, outer *level) (*relation, error) {
	if len(tables) == 0 {
		return &relation{rows: b.oneRow()}, nil
	}
	joined, err := b.table(tables[0], outer)
	for i := 1; i < len(tables) && err == nil; i++ {
		joined, err = b.join(joined, &syntax.Join{Pos: tables[i].Position(), Kind: "cross", Right: tables[i]}, outer)
	}
	return joined, err
}

func (b *binder) table(tree syntax.Table, outer *level) (*relation, error) {
	var node *plan.Node
	var alias syntax.Alias
	var err error
	line, column := tree.Position().LineColumn()
	name := fmt.Sprintf("(the table at line %d, column %d)", line, column) // unless it has one
	switch tree := tree.(type) {
	case *syntax.Join:
		left, err := b.table(tree.Left, outer)
		if err != nil {
			return nil, err
		}
		return b.join(left, tree, outer)
	case *syntax.TableCall:
		return b.tableFunction(tree, &relation{rows: b.oneRow()}, outer)
	case *syntax.TableName:
		alias, name = tree.Alias, tree.Parts[len(tree.Parts)-1]
		node, err = b.named(strings.Join(tree.Parts, "."), outer)
	case *syntax.TablePath:
		alias, name = tree.Alias, stem(tree.Path)
		node, err = b.outside(b.tables.File(File{Path: tree.Path}))
	case *syntax.TableQuery:
		alias = tree.Alias
		node, err = b.result(tree.Query, outer)
	case *syntax.Pivot:
		alias = tree.Alias
		node, err = b.pivot(tree, outer)
	case *syntax.Unpivot:
		alias = tree.Alias
		node, err = b.unpivot(tree, outer)
	}
	if err != nil {
		return nil, syntax.Locate(tree, err)
	}
	rows := b.step.StartApart(node)
	r := &relation{rows: rows}
	return r, syntax.Locate(tree, r.add(name, alias, rows.Columns))
}

// stem returns the name that a file's table has unless it is given one: "trips" for "data/trips.csv.gz".
func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(filepath.ToSlash(file)), ".")
	return name
}

func (b *binder) named(name string, outer *level) (*plan.Node, error) {
	for l := outer; l != nil; l = l.outer {
		if node := l.with[strings.ToLower(name)]; node != nil {
			return node, nil
		}
	}
	return b.outside(b.tables.Table(name))
}

// outside notes that a node comes from outside the query, and so refers to none of its columns.
func (b *binder) outside(node *plan.Node, err error) (*plan.Node, error) {
	b.free[node] = nil
	return node, err
}

// add adds the columns of a table, under its alias or else its own name.
func (r *relation) add(name string, alias syntax.Alias, columns []expr.Column) error {
	columns, err := renamed(withDistinctNames(columns), alias)
	r.tables, r.columns = append(r.tables, table{name: cmp.Or(alias.As, name), columns: columns}), slices.Concat(r.columns, columns)
	return err
}

// pathOf returns a dotted name that finds one of the columns. It has the table's name if it can, so that no alias is found instead.
func (r *relation) pathOf(c expr.Column) []string {
	for _, t := range r.tables {
		if slices.Contains(plan.IDs(t.columns), c.ID) {
			return []string{t.name, c.Name}
		}
	}
	return []string{c.Name}
}

// renamed gives the first columns the names that an alias lists.
func renamed(columns []expr.Column, alias syntax.Alias) ([]expr.Column, error) {
	if len(alias.Columns) > len(columns) {
		return nil, fmt.Errorf("%s has %d columns, but %d names are given", alias.As, len(columns), len(alias.Columns))
	}
	columns = slices.Clone(columns)
	for c, name := range alias.Columns {
		columns[c].Name = name
	}
	return columns, nil
}
