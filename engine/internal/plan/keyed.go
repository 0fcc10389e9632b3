package plan

import (
	"fmt"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
)

// Sort orders the rows, stably.
type Sort struct {
	inKeyOrder
	Keys   []Order
	Limit  int64 // if positive, only so many of its first rows are read
	Within bool  // whether it orders each partition by itself
	Total  bool  // whether the keys are known to tell all rows apart
}

// Label implements [Op].
func (op Sort) Label() (string, string) {
	if op.Within {
		return "SortPartition", list(op.Keys)
	}
	return "OrderBy", list(op.Keys)
}

// Input implements [Op].
func (op Sort) Input(int) Input {
	in := Input{Place: ByKeys, Keys: op.Keys, Order: Preserved, Passed: true}
	switch {
	case op.Within:
		in.Place = InPartitions
	case op.Limit > 0:
		in.Place = Together
	}
	return in
}

// Rewrite implements [Op].
func (op Sort) Rewrite(r Rewriter) Op {
	op.Keys = r.orders(op.Keys)
	return op
}

// Run implements [Op].
func (op Sort) Run(r Runner, n *Node) (Rows, error) { return r.Sort(n, op) }

// Split implements [Splitter].
func (op Sort) Split(func(column.Field) expr.Column) (partial, final Op, ok bool) {
	return op, op, op.Limit > 0
}

// Distinct keeps the earliest row of each key.
type Distinct struct {
	inInputOrder
	Keys []*expr.Expr
	// Alike says that the rows of a key cannot be told apart, so that any will do.
	Alike bool
}

// Label implements [Op].
func (op Distinct) Label() (string, string) { return "Distinct", list(op.Keys) }

// Input implements [Op].
func (op Distinct) Input(int) Input {
	in := Input{Place: ByKeys, Keys: Ascending(op.Keys), Order: Used, Passed: true}
	if op.Alike {
		in.Order = Preserved
	}
	return in
}

// Rewrite implements [Op].
func (op Distinct) Rewrite(r Rewriter) Op {
	op.Keys = r.exprs(op.Keys)
	return op
}

// Run implements [Op].
func (op Distinct) Run(r Runner, n *Node) (Rows, error) { return r.Distinct(n, op) }

// Split implements [Splitter].
func (op Distinct) Split(func(column.Field) expr.Column) (partial, final Op, ok bool) {
	return op, op, len(op.Keys) > 0
}

// GroupFirst keeps the first N rows of each group.
type GroupFirst struct {
	inKeyOrder
	Keys  []*expr.Expr
	Order []Order
	N     int64
}

// Label implements [Op].
func (op GroupFirst) Label() (string, string) {
	return "First", fmt.Sprint(op.N) + after("by", op.Keys) + after("in order of", op.Order)
}

// Input implements [Op].
func (op GroupFirst) Input(int) Input {
	return Input{Place: ByKeys, Keys: Ascending(op.Keys), Order: Used, Passed: true}
}

// Rewrite implements [Op].
func (op GroupFirst) Rewrite(r Rewriter) Op {
	op.Keys, op.Order = r.exprs(op.Keys), r.orders(op.Order)
	return op
}

// Run implements [Op].
func (op GroupFirst) Run(r Runner, n *Node) (Rows, error) { return r.GroupFirst(n, op) }

// Split implements [Splitter].
func (op GroupFirst) Split(func(column.Field) expr.Column) (partial, final Op, ok bool) {
	return op, op, true
}
