// Package plan describes a job as a graph of operators.
//
// A [Node] is an [Op] with its inputs. Operators know columns only by their IDs, and a node may
// pass on any column of its input. A plan goes through three states:
//
//  1. Packages build and query bind the user's calls and SQL into nodes, which never change. A
//     node's Columns are what the user sees, and a node may have many readers.
//  2. Package rules copies the nodes of one job into a [Plan] of trees, and rewrites that.
//     Rows with several readers are a [Share], which each reads through a [Reuse].
//  3. Package physical adds what an executor needs, going by what each operator declares in
//     its [Input]s. [Plan.Prune] then makes each node's Columns the layout of its batches.
//
// The files:
//
//	op.go         what every operator declares, and the [Runner] that an executor implements
//	plan.go       a job's trees, and their unused columns
//	order.go      where the order of rows matters
//	ends.go       sources, sinks, and rows that are read again
//	rows.go       the operators on each row
//	counted.go    the operators that go by the rows' numbers
//	keyed.go      sorts, and the first rows of each key
//	aggregate.go  aggregates and windows
//	calls.go      the operators that give records to a Go function
//	join.go       joins and unions
//	exchange.go   moving rows between subtasks
//	loop.go       iterations
//	store.go      what a DataSet remembers from one job to the next
//	explain.go    plans as text, with json.go
package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
)

// A Node is one operator of a plan.
type Node struct {
	Op     Op
	Inputs []*Node
	// Broadcasts has the columns of each of the last inputs, which a Go function takes whole.
	Broadcasts [][]*expr.Expr

	Columns []expr.Column
	Record  reflect.Type // the Go type of the records, or nil if they have none
	Loop    int64        // the open loop whose variables it depends on, or 0
	// Correlated says that it, or a node before it, refers to the left side of a dependent join.
	Correlated bool

	Call        string // that made it, if that is not the operator's own name
	Name        string // given by the user, or ""
	Parallelism int    // given by the user, or 0

	// What the planner finds out.
	ID          int64   // its number in a finished plan
	Rows        float64 // an estimate
	Seen        Seen    // how much the order of its rows matters
	Likely      int64   // if positive, reading may well stop after so many rows
	Subtasks    int     // on a cluster, or where the rows are partitioned
	Partitioned bool    // whether it counts which subtask has which rows
}

// Schema returns the names and types of the node's columns.
func (n *Node) Schema() column.Schema { return SchemaOf(n.Columns) }

// SchemaOf returns the names and types of columns.
func SchemaOf(columns []expr.Column) column.Schema {
	schema := make(column.Schema, len(columns))
	for c := range columns {
		schema[c] = columns[c].Field
	}
	return schema
}

// IDs returns those of columns.
func IDs(columns []expr.Column) []expr.ID {
	ids := make([]expr.ID, len(columns))
	for c := range columns {
		ids[c] = columns[c].ID
	}
	return ids
}

// Refs returns a reference to each of columns.
func Refs(columns []expr.Column) []*expr.Expr {
	refs := make([]*expr.Expr, len(columns))
	for c := range columns {
		refs[c] = expr.Ref(columns[c])
	}
	return refs
}

// Operands returns the inputs that are not broadcast sets.
func (n *Node) Operands() []*Node { return n.Inputs[:len(n.Inputs)-len(n.Broadcasts)] }

// Input says what the node does with input i.
func (n *Node) Input(i int) Input {
	if i >= len(n.Operands()) {
		return Input{Place: Everywhere, Order: Used}
	}
	return n.Op.Input(i)
}

// Rewrite replaces the node's expressions, and the columns that it defines.
func (n *Node) Rewrite(r Rewriter) {
	n.Op, n.Broadcasts = n.Op.Rewrite(r), each(n.Broadcasts, r.exprs)
}

// Expressions lists those of the node.
func (n *Node) Expressions() (all []*expr.Expr) {
	copied := *n
	copied.Rewrite(Rewriter{Expr: func(e *expr.Expr) *expr.Expr {
		all = append(all, e)
		return e
	}})
	return all
}

// Defines lists the columns that the node makes.
func (n *Node) Defines() (columns []expr.Column) {
	n.Op.Rewrite(Rewriter{Column: func(c expr.Column) expr.Column {
		columns = append(columns, c)
		return c
	}})
	return columns
}

// GoCalls lists the node's calls of Go functions.
func (n *Node) GoCalls() (calls []*expr.Expr) {
	for _, e := range n.Expressions() {
		e.Walk(func(e *expr.Expr) {
			if e.Kind == expr.GoCall {
				calls = append(calls, e)
			}
		})
	}
	return calls
}

// TakesContext reports whether one of the node's functions takes a runtime context.
func (n *Node) TakesContext() bool {
	return slices.ContainsFunc(n.GoCalls(), func(e *expr.Expr) bool { return e.Go.Func.Context >= 0 })
}

// HasEffects reports whether it could be noticed if the node were given fewer rows than the user wrote.
func (n *Node) HasEffects() bool {
	return slices.ContainsFunc(n.Expressions(), (*expr.Expr).HasEffects)
}

// Configured reports whether the user has given the node a name or a parallelism, so that it must stay a node.
func (n *Node) Configured() bool { return n.Name != "" || n.Parallelism > 0 }

// Label gives the name of the call that made the node, and its arguments in brief.
func (n *Node) Label() (name, detail string) {
	name, detail = n.Op.Label()
	return cmp.Or(n.Call, name), strings.TrimSpace(detail)
}

// Title names the node in messages.
func (n *Node) Title() string {
	name := n.Call
	if name == "" {
		name, _ = n.Op.Label()
	}
	if n.Name != "" {
		return fmt.Sprintf("%s %q", name, n.Name)
	}
	return name
}

// Walk lists the nodes that roots depend on, each once, after its inputs.
func Walk(roots ...*Node) []*Node {
	var nodes []*Node
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, in := range n.Inputs {
			visit(in)
		}
		nodes = append(nodes, n)
	}
	for _, root := range roots {
		visit(root)
	}
	return nodes
}

// Functions lists the user's functions in a plan, each once, but for those that are called only to fail.
func Functions(roots ...*Node) (funcs []reflect.Value) {
	seen := map[reflect.Value]bool{}
	for _, n := range Walk(roots...) {
		for _, call := range n.GoCalls() {
			if f := call.Go.Func.Value; !seen[f] && !call.Go.OnlyFails {
				seen[f] = true
				funcs = append(funcs, f)
			}
		}
	}
	return funcs
}

// Width estimates the bytes of a row.
func Width(schema column.Schema) float64 {
	const number, other = 8, 24
	width := 1.0
	for _, f := range schema {
		if f.Type.Scalar() && f.Type.Kind != column.String && f.Type.Kind != column.Bytes {
			width += number
		} else {
			width += other
		}
	}
	return width
}

// Bytes estimates the size of the node's rows.
func (n *Node) Bytes() float64 { return n.Rows * Width(n.Schema()) }
