package query

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
	"github.com/sluice/sluice/engine/internal/values"
)

// tableFunction adds the rows of a function to each of the rows so far, to whose columns it may refer.
func (b *binder) tableFunction(tree *syntax.TableCall, left *relation, outer *level) (*relation, error) {
	name, call := build.FunctionName(tree.Call), tree.Call
	switch {
	case readers[name] != "":
		return b.reader(tree, readers[name])
	case name != "unnest" && name != "range" && name != "generate_series":
		return nil, syntax.Errorf(call, "there is no table function %s: there are unnest, range, generate_series, read_csv, read_json, read_parquet and read_xlsx", name)
	}
	site := b.newSite(left.rows, &level{outer: outer, from: left}, `"from"`)
	args, err := resolve.Exprs(call.Args, site.scope)
	if err != nil {
		return nil, err
	}
	if ends, is := wholeNumbers(args); is && name != "unnest" {
		return b.series(tree, ends, left)
	}
	lists, err := listsOf(name, args, tree.Ordinality)
	if err != nil {
		return nil, syntax.Locate(call, err)
	}
	var op plan.Unnest
	for i, list := range lists {
		element, err := elementsOf([]string{name, "ordinality"}[i], list)
		if err != nil {
			return nil, syntax.Locate(call, err)
		}
		op.Lists = append(op.Lists, plan.Def{Column: element.Column, Expr: left.rows.Ref(element.Expr)})
	}
	left.rows.Then(op)
	return left, left.addFunction(tree, plan.ColumnsOf(op.Lists))
}

// addFunction is add for a table function. An alias that lists no columns also names the only one.
func (r *relation) addFunction(tree *syntax.TableCall, columns []expr.Column) error {
	name, alias := build.FunctionName(tree.Call), tree.Alias
	if alias.As == "" || alias.Columns != nil || len(columns) > 1 {
		return syntax.Locate(tree, r.add(name, alias, columns))
	}
	err := r.add(name, syntax.Alias{As: alias.As, Columns: []string{alias.As}}, columns)
	r.tables[len(r.tables)-1].function = name
	return err
}

// listsOf returns the list of a table function, and if wanted the list of its elements' numbers.
func listsOf(name string, args []*expr.Expr, numbered bool) (lists []*expr.Expr, err error) {
	var list *expr.Expr
	switch {
	case name != "unnest":
		list, err = expr.Call(name, args...)
	case len(args) != 1:
		err = errors.New("unnest takes one list")
	default:
		list = args[0]
	}
	if err != nil || !numbered {
		return []*expr.Expr{list}, err
	}
	length, err := expr.Call("len", list)
	if err != nil {
		return nil, err
	}
	numbers, err := expr.Call("generate_series", expr.Int(1), length)
	return []*expr.Expr{list, numbers}, err
}

// elementsOf returns a list, with a new column for its elements.
func elementsOf(name string, list *expr.Expr) (plan.Def, error) {
	if hasNoType(list) {
		list = expr.Null(column.ListOf(list.Type))
	}
	if list.Type.Kind != column.List {
		return plan.Def{}, fmt.Errorf("unnest takes a list, and %s is %s: for the fields of an object, write x.*", list, list.Type)
	}
	return plan.Def{Column: expr.Column{ID: expr.NewID(), Field: column.Field{Name: name, Type: list.Type.Elem, Nullable: true}}, Expr: list}, nil
}

// wholeNumbers returns the start, stop and step of a series, if they are such constants. A float may be one, as 1e9 is.
func wholeNumbers(args []*expr.Expr) (ends [3]int64, is bool) {
	if len(args) < 1 || len(args) > len(ends) {
		return ends, false
	}
	ends = [3]int64{0, 0, 1}
	given := ends[max(2-len(args), 0):] // one argument is the stop
	for i, arg := range args {
		arg = expr.Simplify(arg)
		if arg.Kind != expr.Constant || arg.IsNullConstant() {
			return ends, false
		}
		whole := arg.Type.Kind == column.Int && arg.Type.Go != column.DurationType.Go || arg.Type.Kind == column.Uint ||
			arg.Type.Kind == column.Float && arg.Value.Floats[0] == math.Trunc(arg.Value.Floats[0])
		number, err := expr.Cast(arg, column.Int64Type)
		if !whole || err != nil {
			return ends, false
		}
		number = expr.Simplify(number)
		if number.Kind != expr.Constant {
			return ends, false
		}
		given[i] = number.Value.Ints[0]
	}
	return ends, true
}

// series joins a series of whole numbers to the rows so far. It is read as a stream, and never held as a list.
func (b *binder) series(tree *syntax.TableCall, ends [3]int64, left *relation) (*relation, error) {
	name, start, stop, step := build.FunctionName(tree.Call), ends[0], ends[1], ends[2]
	span, stride := uint64(stop-start), uint64(step)
	if step < 0 {
		span, stride = -span, -stride
	}
	empty := start != stop && (start < stop) != (step > 0) || start == stop && name == "range"
	switch {
	case step == 0:
		return nil, syntax.Errorf(tree.Call, "the step of a series cannot be 0")
	case empty:
		span = 0
	case span >= math.MaxInt64:
		return nil, syntax.Errorf(tree.Call, "the ends of the series are too far apart")
	case name == "range":
		span--
	}
	// Where the step is 1 the source has the very numbers, and otherwise it counts the steps.
	direct := step == 1 && !tree.Ordinality
	source := values.Sequence{To: int64(span / stride)}
	if direct {
		source = values.Sequence{From: start, To: start + source.To}
	}
	rows := b.step.Start(plan.NewRead(plan.Read{Source: source}, nil))
	if empty {
		rows.Then(plan.Limit{})
	}
	var f build.Formula
	k := expr.Ref(rows.Columns[0])
	value, number := k, f.Call("+", k, expr.Int(1))
	if !direct {
		value = f.Call("+", expr.Int(start), f.Call("*", k, expr.Int(step)))
	}
	columns := []expr.Column{rows.Define(column.Field{Name: name, Type: column.Int64Type}, value)}
	if tree.Ordinality {
		columns = append(columns, rows.Define(column.Field{Name: "ordinality", Type: column.Int64Type}, number))
	}
	if len(left.tables) == 0 {
		left.rows = rows
	} else {
		left.rows.Then(plan.Join{Kind: plan.Inner}, rows)
	}
	return left, cmp.Or(f.Err, left.addFunction(tree, columns))
}
