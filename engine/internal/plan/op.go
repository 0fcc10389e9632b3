package plan

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
)

// An Op says what a node does. It is plain data, so it can be sent to another process.
// Where an operator holds rows, its expressions are mere references to columns.
type Op interface {
	// Label gives the operator's name, and its arguments in brief.
	Label() (name, detail string)

	// Input says what the operator does with input i, and where it needs those rows.
	Input(i int) Input

	// Gives says in what order its rows come.
	Gives() Ordering

	// Rewrite returns the operator with each expression, and each column that it defines, replaced.
	Rewrite(r Rewriter) Op

	// Run calls the method of r that is named for the operator.
	Run(r Runner, n *Node) (Rows, error)
}

// A Splitter is an operator that can lessen each subtask's rows before they are exchanged.
type Splitter interface {
	Op

	// Split returns the partial half, and the final half that takes its rows.
	Split(newColumn func(column.Field) expr.Column) (partial, final Op, ok bool)
}

// A Pruner is an operator that can do without some of the columns that it defines.
type Pruner interface {
	Op

	// Prune returns the operator without the work for columns that are not needed.
	Prune(needed Set) Op
}

// An Input is what an operator declares about one of its inputs.
type Input struct {
	Place Place
	Keys  []Order        // of ByKeys
	As    []*column.Type // if not nil, the types in which the keys are compared
	Order Use

	Passed   bool // its columns can be among the operator's own
	Streamed bool // its rows go on as they come, so reading stops when the operator's readers have enough
	OneToOne bool // each of its rows gives one row
}

// A Place says in which subtasks an operator needs its rows.
type Place uint8

// The places.
const (
	Anywhere     Place = iota
	Counted            // anywhere, if each subtask knows how many rows come before its own
	InPartitions       // as the user has partitioned them, or else in even stretches
	InTurn             // each input in its own stretch of the subtasks
	ByKeys             // equal keys in one subtask
	Together           // all in one subtask
	Everywhere         // all in every subtask
)

// A Use says what becomes of the order of an input.
type Use uint8

// The uses.
const (
	Ignored   Use = iota // it leaves no trace
	Preserved            // it shows in the order of the operator's rows
	Used                 // it decides which rows the operator gives
)

// An Ordering is the order in which an operator gives its rows.
type Ordering uint8

// The orderings.
const (
	InputOrder Ordering = iota
	KeyOrder
	NoOrder // which may differ from run to run, so a Sort must follow where it would be seen
)

// Seen says how much the order of a node's rows matters to the job.
type Seen uint8

// The degrees, from least to most.
const (
	Unseen   Seen = iota
	Shown         // a sink gets the rows in that order
	Decisive      // which rows a sink gets depends on it
)

// Of returns how much the order of an input matters, given that of the operator's own rows.
func (u Use) Of(own Seen) Seen {
	return map[Use]Seen{Ignored: Unseen, Preserved: own, Used: Decisive}[u]
}

// Rows stands for a node's rows in whatever form a [Runner] likes.
type Rows any

// A Runner has a method for each operator, so an executor that lacks one does not compile.
type Runner interface {
	Read(*Node, Read) (Rows, error)
	Write(*Node, Write) (Rows, error)
	Cache(*Node, Cache) (Rows, error)
	Share(*Node, Share) (Rows, error)
	Reuse(*Node, Reuse) (Rows, error)

	Project(*Node, Project) (Rows, error)
	Filter(*Node, Filter) (Rows, error)
	Unnest(*Node, Unnest) (Rows, error)
	Expand(*Node, Expand) (Rows, error)

	Limit(*Node, Limit) (Rows, error)
	Number(*Node, Number) (Rows, error)
	Sample(*Node, Sample) (Rows, error)
	SampleWithSize(*Node, SampleWithSize) (Rows, error)

	Sort(*Node, Sort) (Rows, error)
	Distinct(*Node, Distinct) (Rows, error)
	GroupFirst(*Node, GroupFirst) (Rows, error)
	Aggregate(*Node, Aggregate) (Rows, error)
	Merge(*Node, Merge) (Rows, error)
	Window(*Node, Window) (Rows, error)

	FlatMap(*Node, FlatMap) (Rows, error)
	MapPartition(*Node, MapPartition) (Rows, error)
	Reduce(*Node, Reduce) (Rows, error)
	ReduceGroup(*Node, ReduceGroup) (Rows, error)
	CoGroup(*Node, CoGroup) (Rows, error)

	Join(*Node, Join) (Rows, error)
	Union(*Node, Union) (Rows, error)
	Exchange(*Node, Exchange) (Rows, error)
	LoopVar(*Node, LoopVar) (Rows, error)
	Iterate(*Node, Iterate) (Rows, error)
}

// inInputOrder is embedded in the operators that give their rows in that order, and inKeyOrder likewise.
type (
	inInputOrder struct{}
	inKeyOrder   struct{}
)

func (inInputOrder) Gives() Ordering { return InputOrder }
func (inKeyOrder) Gives() Ordering   { return KeyOrder }

// A Def is a column, and how it is computed.
type Def struct {
	Column expr.Column
	Expr   *expr.Expr
}

// An Order is one key of a sort. Missing values come last unless it says otherwise.
type Order struct {
	Expr       *expr.Expr
	Desc       bool
	NullsFirst bool
}

func (o Order) String() string {
	text := o.Expr.String()
	if o.Desc {
		text += " desc"
	}
	if o.NullsFirst {
		text += " nulls first"
	}
	return text
}

// Ascending orders by each of keys.
func Ascending(keys []*expr.Expr) []Order {
	return each(keys, func(e *expr.Expr) Order { return Order{Expr: e} })
}

// KeysOf returns the expressions of orders.
func KeysOf(orders []Order) []*expr.Expr {
	return each(orders, func(o Order) *expr.Expr { return o.Expr })
}

// ExprsOf returns the expressions of defs.
func ExprsOf(defs []Def) []*expr.Expr { return each(defs, func(d Def) *expr.Expr { return d.Expr }) }

// ColumnsOf returns the columns of defs.
func ColumnsOf(defs []Def) []expr.Column {
	return each(defs, func(d Def) expr.Column { return d.Column })
}

// A Rewriter replaces the parts of an operator. Either function may be nil.
type Rewriter struct {
	Expr   func(*expr.Expr) *expr.Expr
	Column func(expr.Column) expr.Column
}

func (r Rewriter) expr(e *expr.Expr) *expr.Expr {
	if r.Expr == nil || e == nil {
		return e
	}
	return r.Expr(e)
}

func (r Rewriter) column(c expr.Column) expr.Column {
	if r.Column == nil || c.ID == 0 {
		return c
	}
	return r.Column(c)
}

func (r Rewriter) exprs(es []*expr.Expr) []*expr.Expr     { return each(es, r.expr) }
func (r Rewriter) columns(cs []expr.Column) []expr.Column { return each(cs, r.column) }

func (r Rewriter) defs(defs []Def) []Def {
	return each(defs, func(d Def) Def {
		d.Expr = r.expr(d.Expr)
		d.Column = r.column(d.Column)
		return d
	})
}

func (r Rewriter) orders(orders []Order) []Order {
	return each(orders, func(o Order) Order {
		o.Expr = r.expr(o.Expr)
		return o
	})
}

// each returns f of each element, and nil for nil.
func each[T, U any](from []T, f func(T) U) []U {
	if from == nil {
		return nil
	}
	out := make([]U, len(from))
	for i, x := range from {
		out[i] = f(x)
	}
	return out
}

// pick returns the elements at some places.
func pick[T any](from []T, places []int) []T { return each(places, func(i int) T { return from[i] }) }

// neededAmong lists the places of the columns that are needed.
func neededAmong(columns []expr.Column, needed Set) []int {
	places := []int{}
	for i, c := range columns {
		if needed.Has(c.ID) {
			places = append(places, i)
		}
	}
	return places
}

// list spells the items of a label, and cuts a long list short.
func list[T fmt.Stringer](items []T) string {
	return spell(items, T.String)
}

func spell[T any](items []T, text func(T) string) string {
	const most = 20
	shown := strings.Join(each(items[:min(len(items), most)], text), ", ")
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", shown, len(items)-most)
	}
	return shown
}

func namesOf(columns []expr.Column) string {
	return spell(columns, func(c expr.Column) string { return c.Name })
}

// after spells a word and a list, or nothing if the list is empty.
func after[T fmt.Stringer](word string, items []T) string {
	if len(items) == 0 {
		return ""
	}
	return " " + word + " " + list(items)
}
