// Package aggregate computes aggregates by group, and over the moving frames of a window.
//
// Each worker fills a table of its own: a [key.Table] for the groups, and for each
// aggregate a state that is an array by group. That is the partial half. A table exports
// its state as batches, and the final half merges those: straight into another table,
// or after a shuffle, or by hash partition when the groups are too many for the cache
// or the budget. Partitions spill if they must. No result depends on how the rows were divided.
//
//	functions.go   the table of functions, with their result types in types.go
//	spec.go        a call of one
//	state.go       what a state is; counts, extremes and bits
//	sum.go         sums of integers and decimals
//	float.go       sums and moments of floats, on the exact arithmetic of exact.go and grid.go
//	pick.go        states that keep one row
//	bag.go         states that keep every value, and sort on disk if they must
//	seal.go        their answers, with fold.go and quantile.go
//	layout.go      which states some calls need
//	table.go       groups with their states
//	aggregator.go  the operator, with partition.go and shard.go
//	slide.go       moving frames, with queue.go and multiset.go
package aggregate

import (
	"fmt"
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A Spec is one aggregate.
type Spec struct {
	Func   string // the name of a [Function]
	Args   []int  // columns; count(*) has none
	Params []any  // the constants that follow, as Go scalars or []any of them

	Distinct    bool
	Filter      *int // a Bool column: only the rows where it is true count
	SkipMissing bool // leave out missing values even in first, last and list
	Order       []key.Order

	Name string // for messages
}

// ResultType returns the type of an aggregate, or says why it does not apply to its columns.
func ResultType(spec Spec, schema column.Schema) (*column.Type, error) {
	c, err := newCall(spec, schema)
	if err != nil {
		return nil, err
	}
	return c.typ, nil
}

// A call is a Spec that has been checked, less whatever makes no difference to its function.
type call struct {
	Spec
	fn   *Function
	args column.Schema
	typ  *column.Type

	quantiles    []float64
	interpolates bool // whether a quantile may lie between two values
	listed       bool // whether the quantiles were given as a list
}

func newCall(spec Spec, schema column.Schema) (*call, error) {
	fn := Lookup(spec.Func)
	if spec.Func == Position {
		fn = &position
	}
	if fn == nil {
		return nil, fmt.Errorf("there is no aggregate function %s", spec.Func)
	}
	c := &call{Spec: spec, fn: fn, args: schema.Pick(spec.Args)}
	if c.Name == "" {
		c.Name = spec.Func
	}
	countsRows := fn.Name == "count" && len(spec.Args) == 0 && !spec.Distinct
	if len(spec.Args) != fn.Args && !countsRows || len(spec.Params) < fn.MinParams || len(spec.Params) > fn.MaxParams {
		return nil, fmt.Errorf("%s has the wrong number of arguments: write %s", c.Name, fn.Usage)
	}
	if spec.Filter != nil && schema[*spec.Filter].Type.Kind != column.Bool {
		return nil, fmt.Errorf("the filter of %s is %s, but must be a condition", c.Name, schema[*spec.Filter].Type)
	}
	c.Distinct = spec.Distinct && !fn.ignoresRepeats || fn.alwaysDistinct
	if !fn.ByOrder {
		c.Order = nil
	}
	var compared column.Schema
	if c.Distinct {
		compared = c.args
	} else if fn.Compares {
		compared = c.args[len(c.args)-1:]
	}
	for _, o := range c.Order {
		compared = compared.With(schema[o.Col])
	}
	for _, f := range compared {
		if err := key.Check(f.Type); err != nil {
			return nil, fmt.Errorf("%s of column %q: %w", spec.Func, f.Name, err)
		}
	}
	var err error
	c.typ, err = fn.result(c)
	return c, err
}

// A selection says which rows a call takes in.
type selection struct {
	filter   int   // a column that must be true, or -1
	required []int // columns that must not be missing
}

func (c *call) selection() selection {
	s := selection{filter: -1}
	if c.Filter != nil {
		s.filter = *c.Filter
	}
	if !c.fn.keepsMissing || c.SkipMissing {
		s.required = c.Args
	}
	return s
}

func (s selection) equal(other selection) bool {
	return s.filter == other.filter && slices.Equal(s.required, other.required)
}

func (s selection) takes(b *column.Batch, i int) bool {
	for _, c := range s.required {
		if b.Cols[c].IsNull(i) {
			return false
		}
	}
	return s.filter < 0 || b.Cols[s.filter].Ints[i] != 0 && !b.Cols[s.filter].IsNull(i)
}

// A scratch is the memory in which rows are selected.
type scratch struct {
	rows    []int32
	dropped []bool
	values  column.BatchGatherer
}

var spareScratch = sync.Pool{New: func() any { return new(scratch) }}

// of lists the rows that are taken, or reports that all are.
func (s selection) of(b *column.Batch, room *scratch) (rows []int32, all bool) {
	var dropped []bool
	drop := func(more []bool) {
		switch {
		case dropped == nil:
			dropped = more
		case more != nil:
			room.dropped = append(room.dropped[:0], dropped...)
			dropped = room.dropped
			for i, m := range more {
				dropped[i] = dropped[i] || m
			}
		}
	}
	if s.filter >= 0 {
		room.dropped = column.Grow(room.dropped[:0], b.Len)[:b.Len]
		dropped = room.dropped
		for i, x := range b.Cols[s.filter].Ints {
			dropped[i] = x == 0
		}
		drop(b.Cols[s.filter].Null)
	}
	for _, c := range s.required {
		drop(b.Cols[c].Null)
	}
	if dropped == nil {
		return nil, true
	}
	room.rows = column.Unselected(dropped[:b.Len], room.rows)
	return room.rows, len(room.rows) == b.Len
}
