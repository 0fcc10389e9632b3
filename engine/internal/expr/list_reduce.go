package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/key"
)

func init() {
	// reducing is a function of the elements that are present, of which there is at least one.
	reducing := func(name string, result func(elem *column.Type) *column.Type, f func(out, elems *column.Vector, rows []int32) error, help string) function {
		build := func(args []*Expr) (*Expr, error) {
			t := result(args[0].Type.Elem)
			if t == nil {
				return nil, fmt.Errorf("%s does not take a list of %s", name, args[0].Type.Elem)
			}
			return apply(name, t, args...), nil
		}
		reduce := func(out *column.Vector, c *call, i int) error {
			elems := c.args[0].Elems(i)
			if rows := elems.Present(); len(rows) > 0 {
				return f(out, elems, rows)
			}
			return errNull
		}
		fails := func(e *Expr) bool { return name == "list_sum" && e.Type.Kind != column.Float }
		return function{names: name, takes: "(l list) any", nulls: makesNulls, build: build, kernel: anyRows(reduce), fails: fails, help: help}
	}
	counting := func(name string, rows func(*column.Vector) []int32, help string) function {
		return function{names: name, takes: "(l list) integer", help: help, kernel: intRows(func(c *call, i int) (int64, error) {
			return int64(len(rows(c.args[0].Elems(i)))), nil
		})}
	}
	define("Lists and structs",
		reducing("list_min", orderedType, extremeElement(-1), "The smallest element."),
		reducing("list_max", orderedType, extremeElement(1), "The largest element."),
		reducing("list_sum", sumType, sumElements, "The sum of the elements."),
		reducing("list_avg", meanType, meanOfElements, "The mean of the elements."),
		counting("list_count", (*column.Vector).Present, "The number of elements that are not missing."),
		counting("list_unique", distinctRows, "The number of different elements that are not missing."),
		function{
			names: "list_aggregate, list_aggr, array_aggregate, array_aggr", takes: "(l list, name text) any", build: buildListAggregate,
			help: "The 'min', 'max', 'sum', 'avg' or 'count' of the elements.",
		},
	)
}

func buildListAggregate(args []*Expr) (*Expr, error) {
	name, _ := constantText(args[1])
	name = strings.ToLower(name)
	if !slices.Contains([]string{"min", "max", "sum", "avg", "count"}, name) {
		return nil, errors.New("the aggregate must be 'min', 'max', 'sum', 'avg' or 'count': for others, use unnest")
	}
	return Call("list_"+name, args[0])
}

func orderedType(elem *column.Type) *column.Type {
	if key.Check(elem) != nil || classOf(elem) == otherClass {
		return nil
	}
	return elem
}

func sumType(elem *column.Type) *column.Type {
	switch {
	case !isNumber(elem):
		return nil
	case elem.Kind == column.Decimal || isUint64(elem):
		return column.DecimalOf(decimal.MaxDigits, elem.Scale)
	}
	return signedType(elem)
}

func meanType(elem *column.Type) *column.Type {
	if !isNumber(elem) {
		return nil
	}
	return column.Float64Type
}

func extremeElement(wanted int) func(out, elems *column.Vector, rows []int32) error {
	return func(out, elems *column.Vector, rows []int32) error {
		best, order := int(rows[0]), orderOf(elems.Type)
		for _, row := range rows[1:] {
			if order(elems, int(row), elems, best)*wanted > 0 {
				best = int(row)
			}
		}
		out.AppendFrom(elems, best)
		return nil
	}
}

func floatSum(elems *column.Vector, rows []int32) (sum float64) {
	for _, row := range rows {
		sum += elems.NearestFloat(int(row))
	}
	return sum
}

func sumElements(out, elems *column.Vector, rows []int32) error {
	if out.Type.Kind == column.Float {
		out.AppendFloat(floatSum(elems, rows))
		return nil
	}
	var sum decimal.Decimal
	for _, row := range rows {
		var fits bool
		sum, fits = decimal.Sum(sum, elems.Decimal(int(row)))
		if !fits {
			return overflow(out.Type)
		}
	}
	return appendRounded(out, sum)
}

func meanOfElements(out, elems *column.Vector, rows []int32) error {
	out.AppendFloat(floatSum(elems, rows) / float64(len(rows)))
	return nil
}
