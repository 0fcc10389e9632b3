// Package aggregate computes aggregates by group.
//
// Each worker fills a table of its own: a [key.Table] for the groups, and for each
// aggregate a state that is an array by group. That is the partial half. A table exports
// its state as batches, and the final half merges those: straight into another table,
// or after a shuffle, or by hash partition when the groups are too many for the cache
// or the budget. Partitions spill if they must.
//
//	spec.go        the functions, and what they accept and give
//	numbers.go     states of a fixed size: counts, sums, extremes, deviations
//	pick.go        states that keep one row
//	bag.go         states that keep every value, and sort on disk if they must
//	seal.go        their answers, with quantile.go
//	table.go       groups with their states
//	aggregator.go  the operator
//	window.go      aggregates beside each row
package aggregate

import (
	"fmt"
	"reflect"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A Func is an aggregate function. Unless noted, it skips missing values, and is missing if there are no others.
type Func uint8

// The functions.
const (
	Count         Func = iota // of rows if Col is -1; 0 for none
	CountDistinct             // 0 for none
	Sum
	Mean
	Min
	Max
	StdDev // of a sample
	Quantile
	First
	Last
	List
	ArgMin   // Col of the earliest row where By is least
	ArgMax   // likewise, greatest
	Earliest // Col of the earliest row, missing or not
	Position // of the earliest row

	// Only for [Window]:
	Rank
	RowNumber
	Share
	CumSum
	Lag
)

func (f Func) String() string {
	return [...]string{
		"Count", "CountDistinct", "Sum", "Mean", "Min", "Max", "StdDev", "Quantile", "First", "Last", "List",
		"MinBy", "MaxBy", "Earliest", "Position", "Rank", "RowNumber", "Share", "CumSum", "Lag",
	}[f]
}

// ByOrder reports whether f depends on the order of a group's rows.
func (f Func) ByOrder() bool { return f >= First }

// WindowOnly reports whether f has a value for each row rather than for each group.
func (f Func) WindowOnly() bool { return f >= Rank }

// A Spec is one aggregate.
type Spec struct {
	Func Func
	Col  int
	Q    float64 // for Quantile
	N    int     // for Lag; a negative one looks ahead
	By   int     // for ArgMin and ArgMax
	Name string  // of the result
}

// ResultType returns the type of an aggregate, or says why it does not apply to its column.
func ResultType(spec Spec, schema column.Schema) (*column.Type, error) {
	switch spec.Func {
	case Count, Position, Rank, RowNumber:
		return column.Int64Type, nil
	}
	in := schema[spec.Col]
	t := in.Type
	switch spec.Func {
	case First, Last, Earliest, Lag:
		return t, nil
	case List:
		if t.Kind == column.Struct && t.Go.Kind() == reflect.Map {
			return column.ListOf(t), nil
		}
		return &column.Type{Kind: column.List, Go: reflect.SliceOf(t.Go), Elem: t}, nil
	case Min, Max:
		return t, checkComparable(spec.Func, in)
	case ArgMin, ArgMax:
		return t, checkComparable(spec.Func, schema[spec.By])
	case CountDistinct:
		return column.Int64Type, checkComparable(spec.Func, in)
	}
	switch {
	case !t.Numeric() && t.Kind != column.Bool:
		return nil, fmt.Errorf("column %q is %s, but %s needs numbers", in.Name, t, spec.Func)
	case spec.Func == Quantile && !(spec.Q >= 0 && spec.Q <= 1):
		return nil, fmt.Errorf("the quantile of column %q must be from 0 to 1, not %v", in.Name, spec.Q)
	case spec.Func == Sum || spec.Func == CumSum:
		return sumType(t), nil
	case t.Go == column.DurationType.Go && spec.Func != Share:
		return t, nil
	}
	return column.Float64Type, nil
}

func checkComparable(f Func, in column.Field) error {
	if err := key.Check(in.Type); err != nil {
		return fmt.Errorf("%s of column %q: %w", f, in.Name, err)
	}
	return nil
}

// sumType widens narrow numbers, and leaves others as they were declared.
func sumType(t *column.Type) *column.Type {
	switch {
	case t.Go.Size() == 8:
		return t
	case t.Kind == column.Float:
		return column.Float64Type
	case t.Kind == column.Uint:
		return column.Uint64Type
	}
	return column.Int64Type
}

func overflow(spec Spec, t *column.Type) error {
	return fmt.Errorf("%s overflows %s: convert the column to float64 first", spec.Name, t)
}
