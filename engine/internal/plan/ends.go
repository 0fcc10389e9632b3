package plan

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/source"
)

// NoLimit stands for all the rows.
const NoLimit = -1

// Read gives the rows of a source.
type Read struct {
	inInputOrder
	Source  source.Source
	Columns []expr.Column
	From    []int // the source's column for each of them, ascending

	As     reflect.Type  // if not nil, the records whose type drives the parsing
	Latest *LatestSource // of a source that may widen; may be nil

	Filters []*expr.Expr // which the source applies
	Skips   []*expr.Expr // by which it may skip input, though a Filter applies them
	Limit   int64        // if positive, only so many of its first rows are read
}

// NewRead returns the node that gives all the columns of op's source.
func NewRead(op Read, record reflect.Type) *Node {
	schema := op.Source.Schema()
	op.From = column.Range(0, len(schema))
	op.Columns = make([]expr.Column, len(schema))
	for c, f := range schema {
		op.Columns[c] = expr.Column{ID: expr.NewID(), Field: f}
	}
	return &Node{Op: op, Columns: op.Columns, Record: record}
}

// Label implements [Op].
func (op Read) Label() (string, string) {
	name, detail, _ := strings.Cut(op.Source.String(), " ")
	if op.As != nil {
		detail += " as " + column.GoName(op.As)
	}
	return name, detail
}

// Input implements [Op].
func (Read) Input(int) Input { return Input{} }

// Rewrite implements [Op].
func (op Read) Rewrite(r Rewriter) Op {
	op.Columns = r.columns(op.Columns)
	op.Filters, op.Skips = r.exprs(op.Filters), r.exprs(op.Skips)
	return op
}

// Run implements [Op].
func (op Read) Run(r Runner, n *Node) (Rows, error) { return r.Read(n, op) }

// Prune implements [Pruner].
func (op Read) Prune(needed Set) Op {
	kept := Uses(slices.Concat(op.Filters, op.Skips)...)
	kept.AddAll(needed)
	for _, c := range op.Columns {
		if op.Checks(c) {
			kept.Add(c.ID)
		}
	}
	places := neededAmong(op.Columns, kept)
	op.Columns, op.From = pick(op.Columns, places), pick(op.From, places)
	return op
}

// Checks reports whether a column must be read even if nothing uses it. A value that does not parse as
// its declared type is an error or a skipped row, and the first value of a blank column changes the plan.
func (op Read) Checks(c expr.Column) bool {
	skipper, canSkip := op.Source.(source.Skipper)
	return c.Blank || op.As != nil && (c.Type.Kind != column.String || canSkip && skipper.Skips())
}

// ColumnsIn returns the columns that e reads, and where the source has them.
func (op Read) ColumnsIn(e *expr.Expr) (ids []expr.ID, from []int) {
	places := neededAmong(op.Columns, Uses(e))
	return IDs(pick(op.Columns, places)), pick(op.From, places)
}

// Write passes its input to a sink. It is the root of a plan.
type Write struct {
	inInputOrder
	Sink   sink.Sink
	Schema column.Schema
	From   []*expr.Expr

	// Preview says that nobody sees the job's accumulators, so a limit may cut any function short.
	Preview bool
}

// NewWrite returns the node that gives op's sink the columns of in.
func NewWrite(op Write, in *Node) *Node {
	op.Schema, op.From = in.Schema(), Refs(in.Columns)
	return &Node{Op: op, Inputs: []*Node{in}, Record: in.Record}
}

// Label implements [Op].
func (op Write) Label() (string, string) {
	name, detail, _ := strings.Cut(op.Sink.String(), " ")
	return name, detail
}

// Input implements [Op].
func (Write) Input(int) Input { return Input{Order: Preserved} }

// Rewrite implements [Op].
func (op Write) Rewrite(r Rewriter) Op {
	op.From = r.exprs(op.From)
	return op
}

// Run implements [Op].
func (op Write) Run(r Runner, n *Node) (Rows, error) { return r.Write(n, op) }

// Cache keeps its input's rows from the first job that succeeds.
type Cache struct {
	inInputOrder
	Owner *StoreOwner
	Defs  []Def // each a mere reference
}

// Label implements [Op].
func (Cache) Label() (string, string) { return "Cache", "" }

// Input implements [Op].
func (Cache) Input(int) Input { return Input{Order: Used} }

// Rewrite implements [Op].
func (op Cache) Rewrite(r Rewriter) Op {
	op.Defs = r.defs(op.Defs)
	return op
}

// Run implements [Op].
func (op Cache) Run(r Runner, n *Node) (Rows, error) { return r.Cache(n, op) }

// Share computes its input once, for each [Reuse] that reads it.
type Share struct {
	inInputOrder
	// Again says that the rows, or the first few that each reader wants, are cheaper to compute again than to keep.
	Again bool
}

// Label implements [Op].
func (Share) Label() (string, string) { return "Share", "" }

// Input implements [Op].
func (op Share) Input(int) Input { return Input{Order: Preserved, Passed: true, Streamed: op.Again} }

// Rewrite implements [Op].
func (op Share) Rewrite(Rewriter) Op { return op }

// Run implements [Op].
func (op Share) Run(r Runner, n *Node) (Rows, error) { return r.Share(n, op) }

// Reuse gives the rows of a [Share], in columns of its own.
type Reuse struct {
	inInputOrder
	Defs []Def // each a mere reference
}

// Label implements [Op].
func (Reuse) Label() (string, string) { return "Reuse", "" }

// Input implements [Op].
func (Reuse) Input(int) Input { return Input{Order: Preserved, Streamed: true} }

// Rewrite implements [Op].
func (op Reuse) Rewrite(r Rewriter) Op {
	op.Defs = r.defs(op.Defs)
	return op
}

// Run implements [Op].
func (op Reuse) Run(r Runner, n *Node) (Rows, error) { return r.Reuse(n, op) }

// Prune implements [Pruner].
func (op Reuse) Prune(needed Set) Op {
	op.Defs = pick(op.Defs, neededAmong(ColumnsOf(op.Defs), needed))
	return op
}
