// Package expr has typed scalar expressions, with the meaning that they have in DuckDB's SQL.
//
//   - An [Expr] is plain data, so it can be sent to another process. [Ref], [ValueOf], [Call], [Cast]
//     and the other constructors check types, and insert the casts that an operand needs.
//   - Each function is one entry in a table (table.go), with its signatures, help text and kernel.
//     A kernel computes a whole vector at once (kernel.go). [Functions] lists them.
//   - The planner asks [Expr.CanFail], [Expr.HasEffects] and [Expr.RejectsMissing], rewrites by
//     [Simplify], and skips input by [MayMatch].
//   - The files go_*.go have the functions with Go's meaning, for Go functions that are read as expressions.
//   - [Compile] gives an [Evaluator], which runs an expression on batches (eval.go).
package expr

import (
	"math"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// An ID identifies a column throughout a plan.
type ID int64

var lastID atomic.Int64

// NewID returns an ID that this process has not used.
func NewID() ID { return ID(lastID.Add(1)) }

// A Column is what an expression can refer to.
type Column struct {
	ID ID
	column.Field
}

// Kind tells the nodes of an expression apart.
type Kind uint8

// The kinds of node.
const (
	ColumnRef Kind = iota + 1
	Constant
	FuncCall
	GoCall
)

// An Expr is a node of an expression. It never changes once it is made.
type Expr struct {
	Kind     Kind
	Type     *column.Type
	Nullable bool // advice for display, like that of a column.Field

	// Untyped marks a literal or a Blank column, which takes the type of what stands beside it.
	Untyped bool
	// Doubt is that of a column's Field, or of what a function passes on: the reason why its order as text would mislead.
	Doubt string

	Name   string         // of the function, or of the column (only for messages)
	ID     ID             // of a ColumnRef
	Value  *column.Vector // of a Constant: one value
	Args   []*Expr
	Go     *bind.Call    // of a GoCall
	Fields column.Schema // of the function "as": the column, and the Go field that it is to fill
}

// Ref returns a reference to a column.
func Ref(c Column) *Expr {
	return &Expr{Kind: ColumnRef, Type: c.Type, Nullable: c.Nullable || c.Blank, Untyped: c.Blank, Doubt: c.Doubt, Name: c.Name, ID: c.ID}
}

// Go returns a call of a Go function, which the caller of [Compile] carries out.
func Go(name string, call *bind.Call, result column.Field, args ...*Expr) *Expr {
	return &Expr{Kind: GoCall, Type: result.Type, Nullable: result.Nullable, Name: name, Args: args, Go: call}
}

// apply returns a call whose arguments have the right types already.
func apply(name string, t *column.Type, args ...*Expr) *Expr {
	nullable := table[name].nulls == makesNulls
	if table[name].nulls != neverNull {
		nullable = nullable || slices.ContainsFunc(args, func(a *Expr) bool { return a.Nullable })
	}
	return &Expr{Kind: FuncCall, Type: t, Nullable: nullable, Name: name, Args: args}
}

// is reports whether e calls the named function.
func (e *Expr) is(name string) bool { return e.Kind == FuncCall && e.Name == name }

// isBound reports whether e stands for a value that an expression around it computes.
func (e *Expr) isBound() bool { return e.is("shared value") || e.is(lambdaParameter) }

func (e *Expr) withArgs(args ...*Expr) *Expr {
	out := *e
	out.Args = args
	return &out
}

// Walk calls visit for e and for each node below it.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, a := range e.Args {
		a.Walk(visit)
	}
}

// contains reports whether e or a node below it passes the test.
func (e *Expr) contains(test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(a *Expr) bool { return a.contains(test) })
}

// Replace returns e with each node, from the leaves up, replaced by what f gives for it.
// That must have the node's type. Returning nil, like returning the node, keeps it.
func (e *Expr) Replace(f func(*Expr) *Expr) *Expr {
	out := e
	for i, a := range e.Args {
		replaced := a.Replace(f)
		if replaced == a {
			continue
		}
		if out == e {
			out = e.withArgs(slices.Clone(e.Args)...)
		}
		out.Args[i] = replaced
	}
	if replaced := f(out); replaced != nil {
		return replaced
	}
	return out
}

// Equal reports whether two expressions are the same computation.
func (e *Expr) Equal(o *Expr) bool {
	switch {
	case e == o:
		return true
	case e == nil || o == nil || e.Kind != o.Kind:
		return false
	case e.Kind == ColumnRef:
		return e.ID == o.ID
	case !e.Type.Equal(o.Type):
		return false
	case e.Kind == Constant:
		return identical(e.Value, o.Value)
	}
	return e.Name == o.Name && e.Go.Same(o.Go) && reflect.DeepEqual(e.Fields, o.Fields) && slices.EqualFunc(e.Args, o.Args, (*Expr).Equal)
}

// identical is stricter than the equality of keys: it tells 0 from -0, and one zone from another.
func identical(a, b *column.Vector) bool {
	switch {
	case a.IsNull(0) || b.IsNull(0):
		return a.IsNull(0) == b.IsNull(0)
	case a.Type.Kind == column.Float:
		return math.Float64bits(a.Floats[0]) == math.Float64bits(b.Floats[0])
	case a.Type.Scalar():
		return key.Compare(a, 0, b, 0) == 0 && a.ZoneAt(0) == b.ZoneAt(0)
	}
	return a == b || reflect.DeepEqual(a.Value(0), b.Value(0))
}
