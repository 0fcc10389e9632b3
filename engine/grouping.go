package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/agg"
	"github.com/sluice/sluice/engine/internal/plan"
)

// A Grouping is a DataSet divided by key. Its methods make a DataSet again.
type Grouping struct {
	set   *DataSet
	keys  []any // nil for one group of the whole set
	order []string
	err   error
}

// GroupBy groups the records by column names, or by a key function whose result
// gives the column Key or its struct's fields. Missing keys form one group.
//
//	keys: "City", "Payment"
//	keys: func(T) K
func (d *DataSet) GroupBy(keys ...any) *Grouping {
	return (&Grouping{set: d, keys: append([]any{}, keys...)}).checked("GroupBy")
}

func (d *DataSet) whole() *Grouping { return &Grouping{set: d} }

func (g *Grouping) checked(call string) *Grouping {
	keyed, keys := g.keyed()
	g.err = keyed.apply(plan.Grouped{Call: call, Keys: keys, Order: g.order}).Err()
	return g
}

// Err returns the first mistake made in building the grouping.
func (g *Grouping) Err() error { return g.err }

// String says what a grouping is, for one that is printed.
func (g *Grouping) String() string {
	return "Grouping of " + g.set.String() + ": call Count, Agg or Reduce on it to get rows"
}

// keyed returns the rows, and the names of their keys.
func (g *Grouping) keyed() (*DataSet, []string) {
	switch {
	case g.err != nil:
		return g.set.derived(nil, g.err, 0), nil
	case g.keys == nil:
		return g.set, nil
	}
	return g.set.keyed("GroupBy", g.keys)
}

// sorted returns g with its order applied to the whole set, for operators that follow the input's order.
func (g *Grouping) sorted() *Grouping {
	if len(g.order) == 0 {
		return g
	}
	return &Grouping{set: g.set.OrderBy(g.order...), keys: g.keys, err: g.err}
}

// SortGroup orders the records within each group, by keys such as "At desc". A second call adds lesser keys.
func (g *Grouping) SortGroup(keys ...string) *Grouping {
	return (&Grouping{set: g.set, keys: g.keys, order: slices.Concat(g.order, keys), err: g.err}).checked("SortGroup")
}

// followsOrder reports whether an aggregate depends on the order of the rows.
func followsOrder(a agg.Aggregate) bool {
	return a.Func == "First" || a.Func == "Last" || a.Func == "List"
}

func (g *Grouping) aggregate(op plan.Agg) *DataSet {
	if slices.ContainsFunc(op.Aggregates, followsOrder) {
		g = g.sorted()
	}
	keyed, keys := g.keyed()
	op.Keys = append(keys, op.Keys...)
	return keyed.apply(op)
}

// Agg gives a row for each group: its keys, then the aggregates.
func (g *Grouping) Agg(aggregates ...agg.Aggregate) *DataSet {
	return g.aggregate(plan.Agg{Call: "Agg", Aggregates: slices.Clone(aggregates)})
}

// Count gives each group's keys and its number of records, as Count.
func (g *Grouping) Count() *DataSet {
	return g.aggregate(plan.Agg{Call: "Count", Aggregates: []agg.Aggregate{agg.Count()}})
}

func (g *Grouping) each(call string, of func(string) agg.Aggregate, columns []string) *DataSet {
	op := plan.Agg{Call: call, SkipEmpty: true}
	for _, name := range columns {
		op.Aggregates = append(op.Aggregates, of(name))
	}
	return g.aggregate(op)
}

// Sum gives each group's keys and its sum of each named column.
func (g *Grouping) Sum(columns ...string) *DataSet { return g.each("Sum", agg.Sum, columns) }

// Min gives each group's keys and its least value of each named column.
func (g *Grouping) Min(columns ...string) *DataSet { return g.each("Min", agg.Min, columns) }

// Max gives each group's keys and its greatest value of each named column.
func (g *Grouping) Max(columns ...string) *DataSet { return g.each("Max", agg.Max, columns) }

// MinBy keeps the record of each group that is least in the named columns. The earliest wins a tie.
func (g *Grouping) MinBy(columns ...string) *DataSet { return g.extreme("MinBy", columns, " asc") }

// MaxBy keeps the record of each group that is greatest in the named columns. The earliest wins a tie.
func (g *Grouping) MaxBy(columns ...string) *DataSet { return g.extreme("MaxBy", columns, " desc") }

func (g *Grouping) extreme(call string, columns []string, direction string) *DataSet {
	if len(columns) == 0 {
		return g.set.fail(call, errors.New("name at least one column"))
	}
	var order []string
	for _, name := range columns {
		order = append(order, name+direction)
	}
	return g.first(call, append(order, g.order...), 1)
}

// First keeps the first n records of each group, in the order of SortGroup or else of the input.
func (g *Grouping) First(n int) *DataSet { return g.first("First", g.order, n) }

func (g *Grouping) first(call string, order []string, n int) *DataSet {
	keyed, keys := g.keyed()
	first := keyed.apply(plan.GroupFirst{Call: call, Keys: keys, Order: order, N: int64(n)})
	if g.keys == nil && len(order) > 0 && first.Err() == nil {
		return keyed.OrderBy(order...).First(n)
	}
	return first
}

// Reduce folds each group's records into one, in order. f must be associative, since stretches of a group are folded apart.
//
//	f: func(a, b T) T
func (g *Grouping) Reduce(f any, broadcasts ...any) *DataSet {
	keyed, keys := g.sorted().keyed()
	return keyed.withFunction(f, broadcasts, func(f plan.Function) plan.Op { return plan.Reduce{Keys: keys, Function: f} })
}

// ReduceGroup calls f with each group's records, which must fit in memory.
//
//	f: func([]T) U
//	f: func([]T, emit func(U))
func (g *Grouping) ReduceGroup(f any, broadcasts ...any) *DataSet {
	return g.reduceGroup(f, broadcasts, false)
}

// CombineGroup is [Grouping.ReduceGroup], except that f may be given a group in several parts.
func (g *Grouping) CombineGroup(f any, broadcasts ...any) *DataSet {
	return g.reduceGroup(f, broadcasts, true)
}

func (g *Grouping) reduceGroup(f any, broadcasts []any, partial bool) *DataSet {
	keyed, keys := g.keyed()
	return keyed.withFunction(f, broadcasts, func(f plan.Function) plan.Op {
		return plan.ReduceGroup{Keys: keys, Order: g.order, Function: f, Partial: partial}
	})
}

// Window keeps every row, in input order, and adds aggregates of its group.
func (g *Grouping) Window(aggregates ...agg.Aggregate) *DataSet {
	keyed, keys := g.keyed()
	return keyed.apply(plan.Window{Keys: keys, Order: g.order, Aggregates: slices.Clone(aggregates)})
}

// mostPivotColumns stops a pivot on a column of identifiers early.
const mostPivotColumns = 10_000

// Pivot gives each group's keys, and the aggregate for each value of a column, in ascending order.
// It runs a job now, to find those values. The missing one makes the last column, named null.
func (g *Grouping) Pivot(column string, aggregate agg.Aggregate) *DataSet {
	cells := g.aggregate(plan.Agg{Call: "Pivot", Keys: []string{column}, Aggregates: []agg.Aggregate{aggregate.As("Pivot " + aggregate.String())}})
	if cells.Err() != nil {
		return cells
	}
	found, err := g.set.GroupBy(column).Count().Preview(mostPivotColumns)
	if err == nil && found.More {
		err = fmt.Errorf("column %q has more than %d different values, and each would be a column", column, mostPivotColumns)
	}
	if err != nil {
		return cells.fail("Pivot", err)
	}
	var spread plan.Spread
	for _, row := range found.Values {
		spread.Labels = append(spread.Labels, row[0])
	}
	wide := cells.apply(spread)
	node, err := wide.current()
	if err != nil {
		return wide
	}
	names := node.Schema.Names()
	op := plan.Agg{Call: "Pivot", Keys: names[:len(names)-len(spread.Labels)]}
	for _, name := range names[len(op.Keys):] {
		op.Aggregates = append(op.Aggregates, agg.First(name).As(name))
	}
	if len(op.Aggregates) == 0 {
		return wide // of no rows
	}
	wide = wide.apply(op)
	if aggregate.Func == "Count" || aggregate.Func == "CountDistinct" {
		wide = wide.apply(plan.FillNull{Columns: names[len(op.Keys):], Value: 0})
	}
	return wide
}

// SortGroup orders the whole set as one group, for Window, ReduceGroup and the like.
func (d *DataSet) SortGroup(keys ...string) *Grouping { return d.whole().SortGroup(keys...) }

// Agg gives one row of aggregates of the whole set, even if that is empty.
func (d *DataSet) Agg(aggregates ...agg.Aggregate) *DataSet { return d.whole().Agg(aggregates...) }

// Sum gives one row with the sum of each named column, or none if the set is empty.
func (d *DataSet) Sum(columns ...string) *DataSet { return d.whole().Sum(columns...) }

// Min gives one row with the least value of each named column, or none if the set is empty.
func (d *DataSet) Min(columns ...string) *DataSet { return d.whole().Min(columns...) }

// Max gives one row with the greatest value of each named column, or none if the set is empty.
func (d *DataSet) Max(columns ...string) *DataSet { return d.whole().Max(columns...) }

// MinBy is [Grouping.MinBy] for the whole set.
func (d *DataSet) MinBy(columns ...string) *DataSet { return d.whole().MinBy(columns...) }

// MaxBy is [Grouping.MaxBy] for the whole set.
func (d *DataSet) MaxBy(columns ...string) *DataSet { return d.whole().MaxBy(columns...) }

// Reduce is [Grouping.Reduce] for the whole set. It gives no record if that is empty.
func (d *DataSet) Reduce(f any, broadcasts ...any) *DataSet {
	return d.whole().Reduce(f, broadcasts...)
}

// ReduceGroup is [Grouping.ReduceGroup] for the whole set. f is not called if that is empty.
func (d *DataSet) ReduceGroup(f any, broadcasts ...any) *DataSet {
	return d.whole().ReduceGroup(f, broadcasts...)
}

// CombineGroup is [Grouping.CombineGroup] for the whole set.
func (d *DataSet) CombineGroup(f any, broadcasts ...any) *DataSet {
	return d.whole().CombineGroup(f, broadcasts...)
}

// Window is [Grouping.Window] for the whole set.
func (d *DataSet) Window(aggregates ...agg.Aggregate) *DataSet {
	return d.whole().Window(aggregates...)
}

// Pivot is [Grouping.Pivot] for the whole set.
func (d *DataSet) Pivot(column string, aggregate agg.Aggregate) *DataSet {
	return d.whole().Pivot(column, aggregate)
}
