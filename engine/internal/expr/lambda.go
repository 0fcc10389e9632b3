package expr

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
)

// A call that takes a lambda has three arguments: the list, the names of the lambda's
// parameters, and its body. So the rules see the columns and calls of a body like any others.
func init() {
	define("Lists and structs",
		function{
			names: "list_transform, list_apply, array_transform, array_apply", takes: "(l list, f lambda) list", nulls: seesNulls,
			help: "f of each element, as in list_transform(l, lambda x: x + 1) or [x + 1 for x in l]. A second parameter is the element's place, from 1.",
		},
		function{
			names: "list_filter, array_filter", takes: "(l list, f lambda) list", nulls: seesNulls,
			help: "The elements for which f is true, as in list_filter(l, lambda x: x > 0) or [x for x in l if x > 0].",
		},
		function{names: lambdaParameter, nulls: seesNulls},
	)
}

// lambdaParameter names the function that stands for a parameter in a body. Its argument is the parameter's name.
const lambdaParameter = "lambda parameter"

// CallWithLambda returns a call of list_transform or list_filter, by any of their names.
// makeBody is given an expression for each of the lambda's parameters.
func CallWithLambda(name string, list *Expr, parameters []string, makeBody func([]*Expr) (*Expr, error)) (*Expr, error) {
	if list.isBlank() {
		list = blankAs(list, column.ListOf(column.Int64Type))
	}
	if list.Type.Kind != column.List {
		return nil, fmt.Errorf("%s takes a list, and %s is %s", name, list.brief(), describe(list))
	}
	types := []*column.Type{list.Type.Elem, column.Int64Type}
	if len(parameters) > len(types) {
		return nil, fmt.Errorf("the lambda of %s takes an element and perhaps its place, not %d parameters", name, len(parameters))
	}
	refs := make([]*Expr, len(parameters))
	for i, parameter := range parameters {
		refs[i] = apply(lambdaParameter, types[i], Text(parameter))
		refs[i].Nullable = i == 0
	}
	body, err := makeBody(refs)
	if err != nil {
		return nil, err
	}
	names, err := ValueOf(parameters)
	if err != nil {
		return nil, err
	}
	if table[strings.ToLower(name)].name == "list_transform" {
		return apply("list_transform", column.ListOf(body.Type), list, names, body), nil
	}
	if body, err = Condition(body); err != nil {
		return nil, err
	}
	return apply("list_filter", anyLength(list), list, names, body), nil
}

// parameterNames returns those of the lambda that e takes.
func (e *Expr) parameterNames() []string { return e.Args[1].Value.Value(0).([]string) }

// parameterName returns the name of a lambdaParameter.
func (e *Expr) parameterName() string { return e.Args[0].Value.Str(0) }

// A lambdaNode computes a body for the elements of lists. The body's rows are the elements,
// and its columns are the element, its place, and then what it captures from the list's row.
type lambdaNode struct {
	expr     *Expr
	list     node
	body     node
	captured []node

	gatherers []column.Gatherer // for the elements, and then for what is captured
}

func (c *compiler) lambda(e *Expr) node {
	const own = 2
	n := &lambdaNode{expr: e, list: c.value(e.Args[0])}
	inner := &compiler{layout: Layout{}, parameters: map[string]int{}, goKernels: c.goKernels, useDictionaries: c.useDictionaries}
	for i, name := range e.parameterNames() {
		inner.parameters[name] = i
	}
	e.Args[2].Walk(func(ref *Expr) {
		place := own + len(n.captured)
		switch {
		case ref.Kind == ColumnRef && inner.layout[ref.ID] == 0:
			inner.layout[ref.ID] = place
		case ref.is(lambdaParameter) && c.hasParameter(ref) && !inner.hasParameter(ref):
			inner.parameters[ref.parameterName()] = place
		default:
			return
		}
		n.captured = append(n.captured, c.value(ref))
	})
	n.body, n.gatherers = inner.value(e.Args[2]), make([]column.Gatherer, 1+len(n.captured))
	return n
}

func (c *compiler) hasParameter(ref *Expr) bool {
	_, has := c.parameters[ref.parameterName()]
	return has
}

// An elementBatch is some elements of a frame's lists, in order.
type elementBatch struct {
	owners []int32 // the positions of their lists
	rows   []int32 // where they are among the elements of all lists
	places []int64 // in their own lists, from 1
}

// elementBatches cuts the elements of lists into batches, however long a list is.
func elementBatches(lists *column.Vector) iter.Seq[elementBatch] {
	return func(yield func(elementBatch) bool) {
		var b elementBatch
		for i, span := range lists.Spans[:lists.Len] {
			for k := uint32(0); k < span.Len && !lists.IsNull(i); k++ {
				b.owners, b.rows, b.places = append(b.owners, int32(i)), append(b.rows, int32(span.Off+k)), append(b.places, int64(k)+1)
				if len(b.rows) < column.BatchRows {
					continue
				}
				if !yield(b) {
					return
				}
				b = elementBatch{b.owners[:0], b.rows[:0], b.places[:0]}
			}
		}
		if len(b.rows) > 0 {
			yield(b)
		}
	}
}

func (n *lambdaNode) eval(f frame) (*column.Vector, *Error) {
	lists, failure := n.list.eval(f)
	captured := make([]*column.Vector, len(n.captured))
	for k, value := range n.captured {
		captured[k], _ = value.eval(f) // a column cannot fail
	}
	out, lengths := column.New(n.expr.Type, lists.Len), make([]int, lists.Len)
	for b := range elementBatches(lists) {
		cols := []*column.Vector{n.gatherers[0].Gather(lists.Children[0], b.rows), column.FromInts(column.Int64Type, b.places)}
		for k, v := range captured {
			cols = append(cols, n.gatherers[1+k].Gather(v, b.owners))
		}
		results, failed := n.body.eval(frame{cols: cols, n: len(b.rows)})
		values, kept := n.kept(cols[0], results)
		out.Children[0].AppendRows(values, kept)
		for _, k := range kept {
			lengths[b.owners[k]]++
		}
		if failed != nil {
			owner := int(b.owners[failed.Row])
			failure, lengths = n.explain(failed, cols, f.row(owner)), lengths[:owner]
			break
		}
	}
	first := 0
	for i, length := range lengths {
		if lists.IsNull(i) {
			out.AppendNull()
			continue
		}
		out.EndList(length)
		out.Spans[i].Off = uint32(first)
		first += length
	}
	return out, failure
}

// kept returns the values that go into the new lists, as some rows of a vector.
func (n *lambdaNode) kept(elements, results *column.Vector) (*column.Vector, []int32) {
	if n.expr.is("list_transform") {
		return results, frame{n: results.Len}.list()
	}
	return elements, slices.DeleteFunc(results.Present(), func(k int32) bool { return results.Ints[k] == 0 })
}

// explain makes the failure of an element into that of its list's row.
func (n *lambdaNode) explain(failure *Error, cols []*column.Vector, row int) *Error {
	var values []string
	for i, name := range n.expr.parameterNames() {
		values = append(values, quoteName(name)+" = "+ConstantOf(cols[i], failure.Row).brief())
	}
	failure.Row, failure.Values = row, append(values, failure.Values...)
	return failure
}
