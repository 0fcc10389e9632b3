package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/query"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// SQL returns the DataSet of a query in DuckDB's dialect. Its question marks take the values. A table is a
// DataSet variable of the session, a name from [Environment.RegisterTable], or a path in single quotes.
//
//	env.SQL("select city, count(*) from trips where km > ? group by all", 2)
func (e *Environment) SQL(text string, values ...any) *DataSet {
	values = build.Capture(values, isDataSet)
	return e.newDataSet(call{step: build.Step{Call: "SQL"}, bind: func(s *build.Step, _ []*plan.Node) (*plan.Node, error) {
		return query.Bind(s, s.Catalog.(*catalog), text, values)
	}})
}

// RegisterTable lets queries read a DataSet by this name, in any letter case. A session's own variables need no registering.
func (e *Environment) RegisterTable(name string, d *DataSet) error {
	switch {
	case d.Err() != nil:
		return d.Err()
	case d.env.shared != e.shared:
		return errors.New("RegisterTable: the DataSet belongs to another environment")
	case name == "":
		return errors.New("RegisterTable: the name is empty")
	}
	e.tables.Store(strings.ToLower(name), d)
	return nil
}

// Table implements [query.Tables].
func (c *catalog) Table(name string) (*plan.Node, error) {
	return c.remembered("table "+name, func() (*DataSet, error) { return c.set.env.findTable(name) })
}

// File implements [query.Tables].
func (c *catalog) File(file query.File) (*plan.Node, error) {
	return c.remembered(fmt.Sprintf("%#v", file), func() (*DataSet, error) { return c.set.env.readFile(file) })
}

// Labels implements [query.Tables].
func (c *catalog) Labels(place, most int, bind func(*build.Step, query.Tables) (*plan.Node, error)) ([]string, error) {
	key := fmt.Sprint("labels ", place)
	if labels, known := c.set.call.named[key].([]string); known {
		return labels, nil
	}
	rows, err := c.set.env.newDataSet(call{step: build.Step{Call: "Pivot"}, bind: func(s *build.Step, _ []*plan.Node) (*plan.Node, error) {
		return bind(s, s.Catalog.(*catalog))
	}}).Preview(most)
	if err != nil {
		return nil, err
	}
	var labels []string
	for _, row := range rows.Values {
		labels = append(labels, fmt.Sprint(row[0]))
	}
	c.set.call.named[key] = labels
	return labels, nil
}

// remembered returns the rows that find gives the first time that it is asked for a key.
func (c *catalog) remembered(key string, find func() (*DataSet, error)) (*plan.Node, error) {
	named := c.set.call.named
	if named[key] == nil {
		d, err := find()
		if err != nil {
			return nil, err
		}
		named[key] = d
	}
	return c.Rows(named[key])
}

func (e *Environment) findTable(name string) (*DataSet, error) {
	var variable any
	if namer, ok := e.currentHost().(host.Namer); ok {
		var err error
		if variable, err = lookUpTable(namer, name); err != nil {
			return nil, err
		}
	}
	own, isSet := variable.(*DataSet)
	registered, isRegistered := e.tables.Load(strings.ToLower(name))
	switch {
	case isSet && isRegistered && registered != own:
		return nil, fmt.Errorf("%s is a variable, and also another DataSet that was registered: give one of them a new name", name)
	case isSet:
		return own, nil
	case isRegistered:
		return registered.(*DataSet), nil
	case variable != nil:
		return nil, fmt.Errorf("%s is %s, and a table must be a DataSet: for a slice, use env.FromCollection", name, bind.TypeName(variable))
	}
	if at, err := vfs.Parse(name); err == nil && formats[at.Extension()] != "" { // as in from "trips.csv"
		return e.readFile(query.File{Path: name})
	}
	var known []string
	if namer, ok := e.currentHost().(host.Namer); ok {
		known, _ = namer.Names()
	}
	for name := range e.tables.Range {
		known = append(known, name.(string))
	}
	slices.Sort(known)
	if nearest := names.Nearest(name, known); nearest != "" {
		return nil, fmt.Errorf("there is no table %s: did you mean %s?", name, nearest)
	}
	return nil, fmt.Errorf("there is no table %s: a table is a DataSet variable, a name given to RegisterTable, or a path in single quotes", name)
}

// lookUpTable returns what has the very name, or else the one table that has it in another letter case.
func lookUpTable(namer host.Namer, name string) (any, error) {
	if variable, err := namer.Lookup(name); variable != nil || err != nil {
		return variable, err
	}
	tables, _ := namer.Names()
	tables = slices.DeleteFunc(tables, func(table string) bool { return !strings.EqualFold(table, name) })
	if len(tables) != 1 {
		return nil, nil
	}
	return namer.Lookup(tables[0])
}
