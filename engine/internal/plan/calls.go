package plan

import (
	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
)

// Literal is the name of a GoCall whose function was passed as a value.
const Literal = "func"

// A Function is a Go function that makes new records.
type Function struct {
	Call   *expr.Expr    // a GoCall
	Output []expr.Column // of the records
}

func (r Rewriter) function(f Function) Function {
	return Function{r.expr(f.Call), r.columns(f.Output)}
}

// FlatMap calls a function for each row, which returns or emits any number of records.
type FlatMap struct {
	inInputOrder
	Function
}

// Label implements [Op].
func (op FlatMap) Label() (string, string) { return "FlatMap", op.Call.String() }

// Input implements [Op].
func (FlatMap) Input(int) Input { return Input{Order: Preserved, Streamed: true} }

// Rewrite implements [Op].
func (op FlatMap) Rewrite(r Rewriter) Op { return FlatMap{Function: r.function(op.Function)} }

// Run implements [Op].
func (op FlatMap) Run(r Runner, n *Node) (Rows, error) { return r.FlatMap(n, op) }

// MapPartition calls a function with each partition's records, even if there are none.
type MapPartition struct {
	inInputOrder
	Function
}

// Label implements [Op].
func (MapPartition) Label() (string, string) { return "MapPartition", "" }

// Input implements [Op].
func (MapPartition) Input(int) Input { return Input{Place: InPartitions, Order: Used} }

// Rewrite implements [Op].
func (op MapPartition) Rewrite(r Rewriter) Op { return MapPartition{Function: r.function(op.Function)} }

// Run implements [Op].
func (op MapPartition) Run(r Runner, n *Node) (Rows, error) { return r.MapPartition(n, op) }

// Reduce folds each group's records into one, in order. The function must be associative.
type Reduce struct {
	inKeyOrder
	Function
	Keys []Def
	// Again takes the function's own results as its arguments.
	Again *bind.Binding
}

// Label implements [Op].
func (op Reduce) Label() (string, string) { return "Reduce", after("by", ExprsOf(op.Keys)) }

// Input implements [Op].
func (op Reduce) Input(int) Input {
	return Input{Place: ByKeys, Keys: Ascending(ExprsOf(op.Keys)), Order: Used}
}

// Rewrite implements [Op].
func (op Reduce) Rewrite(r Rewriter) Op {
	op.Function, op.Keys = r.function(op.Function), r.defs(op.Keys)
	return op
}

// Run implements [Op].
func (op Reduce) Run(r Runner, n *Node) (Rows, error) { return r.Reduce(n, op) }

// Split implements [Splitter].
func (op Reduce) Split(newColumn func(column.Field) expr.Column) (partial, final Op, ok bool) {
	first := op.Rewrite(Rewriter{Column: func(c expr.Column) expr.Column { return newColumn(c.Field) }}).(Reduce)
	call, bound := *op.Call, *op.Call.Go
	bound.Args = []*bind.Binding{op.Again}
	call.Go, call.Args = &bound, Refs(first.Output)
	second := Reduce{Function: Function{&call, op.Output}, Again: op.Again}
	for k, passed := range first.Keys {
		second.Keys = append(second.Keys, Def{op.Keys[k].Column, expr.Ref(passed.Column)})
	}
	return first, second, len(bound.Broadcasts) == 0
}

// ReduceGroup calls a function with each group's records.
type ReduceGroup struct {
	inKeyOrder
	Function
	Keys  []*expr.Expr
	Order []Order
}

// Label implements [Op].
func (op ReduceGroup) Label() (string, string) { return "ReduceGroup", after("by", op.Keys) }

// Input implements [Op].
func (op ReduceGroup) Input(int) Input {
	return Input{Place: ByKeys, Keys: Ascending(op.Keys), Order: Used}
}

// Rewrite implements [Op].
func (op ReduceGroup) Rewrite(r Rewriter) Op {
	op.Function, op.Keys, op.Order = r.function(op.Function), r.exprs(op.Keys), r.orders(op.Order)
	return op
}

// Run implements [Op].
func (op ReduceGroup) Run(r Runner, n *Node) (Rows, error) { return r.ReduceGroup(n, op) }

// CoGroup calls a function with the records of each key in two inputs.
type CoGroup struct {
	inKeyOrder
	Function
	Keys  []KeyPair
	Order [2][]Order
}

// Label implements [Op].
func (op CoGroup) Label() (string, string) { return "CoGroup", after("on", op.Keys) }

// Input implements [Op].
func (op CoGroup) Input(i int) Input {
	in := byKeyPairs(op.Keys, i)
	in.Order = Used
	return in
}

// Rewrite implements [Op].
func (op CoGroup) Rewrite(r Rewriter) Op {
	op.Function, op.Keys = r.function(op.Function), r.keyPairs(op.Keys)
	op.Order = [2][]Order{r.orders(op.Order[0]), r.orders(op.Order[1])}
	return op
}

// Run implements [Op].
func (op CoGroup) Run(r Runner, n *Node) (Rows, error) { return r.CoGroup(n, op) }
