package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/window"
)

// RegisterFunction lets expressions and queries call f by this name. A session's own functions need no registering.
func (e *Environment) RegisterFunction(name string, f any) error {
	if fn, err := bind.Inspect(f, 0); err != nil || fn.Result < 0 {
		return fmt.Errorf("RegisterFunction: %w", bind.ShapeError(f, "a function with a fixed number of parameters and one result, and perhaps an error"))
	}
	if lower := strings.ToLower(name); expr.HasFunction(lower) || aggregate.Lookup(lower) != nil || build.LookUpDerived(lower) != nil || window.Lookup(lower) != nil {
		return fmt.Errorf("RegisterFunction: %s is a function of SQL, which would be called instead: choose another name", lower)
	}
	e.functions.Store(name, f)
	return nil
}

// Registered returns the names given to RegisterTable, in lower case, and to RegisterFunction. Both are sorted.
func (e *Environment) Registered() (tables, functions []string) {
	for name := range e.tables.Range {
		tables = append(tables, name.(string))
	}
	for name := range e.functions.Range {
		functions = append(functions, name.(string))
	}
	slices.Sort(tables)
	slices.Sort(functions)
	return tables, functions
}

// lookUps remembers what names have meant, so that a call that is bound again finds the same.
type lookUps map[string]any

// A catalog is the [build.Catalog] of one binding of a DataSet.
type catalog struct {
	set       *DataSet
	nodes     []*plan.Node // of the DataSets that have been asked for
	inherited error        // of the first of those that has one
}

func isDataSet(x any) bool {
	_, is := x.(*DataSet)
	return is
}

func (c *catalog) Rows(x any) (*plan.Node, error) {
	in, is := x.(*DataSet)
	if !is {
		return nil, nil
	}
	node, err := in.current()
	if err != nil {
		c.inherited = cmp.Or(c.inherited, err)
		return nil, err
	}
	if in.env.shared != c.set.env.shared {
		return nil, errors.New("the DataSets belong to different environments")
	}
	c.nodes = append(c.nodes, node)
	c.set.stale = append(c.set.stale, func() bool {
		now, _ := in.current()
		return now != node
	})
	return node, nil
}

func (c *catalog) Function(name string) (any, error) {
	if f, found := c.set.call.named[name]; found {
		return f, nil
	}
	f, _ := c.set.env.functions.Load(name)
	if namer, ok := c.set.env.currentHost().(host.Namer); ok && f == nil {
		var err error
		if f, err = namer.Lookup(name); err != nil {
			return nil, err
		}
	}
	if reflect.ValueOf(f).Kind() != reflect.Func {
		return nil, nil
	}
	c.set.call.named[name] = f
	return f, nil
}

func (c *catalog) FunctionNames(goPackage string) (names []string) {
	namer, inSession := c.set.env.currentHost().(host.Namer)
	switch {
	case inSession && goPackage != "":
		names = namer.Members(goPackage)
	case inSession:
		_, names = namer.Names()
	}
	for name := range c.set.env.functions.Range {
		if goPackage == "" {
			names = append(names, name.(string))
		} else if member, within := strings.CutPrefix(name.(string), goPackage+"."); within {
			names = append(names, member)
		}
	}
	slices.Sort(names)
	return names
}

// callerPlace gives the file and line of a compiled program's call of the engine, as the start of a
// message. A session says that itself.
func (e *Environment) callerPlace() string {
	if _, compiled := e.currentHost().(compiledHost); !compiled {
		return ""
	}
	const mostFrames = 12
	own, pcs := reflect.TypeFor[DataSet]().PkgPath()+".", make([]uintptr, mostFrames)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if !strings.HasPrefix(f.Function, own) {
			return fmt.Sprintf("%s:%d: ", filepath.Base(f.File), f.Line)
		}
	}
	return ""
}
