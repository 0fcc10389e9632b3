package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
)

// A GoKernel calls a Go function for each row of args. After a failure it gives the
// results before it, so the vector's Len is the row that failed.
type GoKernel func(args *column.Batch) (*column.Vector, error)

// A Layout says where in a batch each column is. Any number of expressions may be compiled on one, by any goroutines.
type Layout map[ID]int

// NewLayout returns the layout of batches that have these columns.
func NewLayout(ids []ID) Layout {
	layout := make(Layout, len(ids))
	for i, id := range slices.Backward(ids) {
		layout[id] = i
	}
	return layout
}

// Compile is [Layout.Compile] for a single expression.
func Compile(e *Expr, layout []ID, goCalls func(*Expr) GoKernel) *Evaluator {
	return NewLayout(layout).Compile(e, goCalls)
}

// Compile returns an evaluator for one worker. goCalls is asked once for each GoCall, and may be nil if there is none.
func (l Layout) Compile(e *Expr, goCalls func(*Expr) GoKernel) *Evaluator {
	kernels := map[*Expr]GoKernel{}
	e = e.Replace(func(e *Expr) *Expr {
		if e.Kind != GoCall {
			return foldCall(e)
		}
		// A node that stands in two places needs two kernels, or one's results would overwrite the other's.
		own := e.withArgs(e.Args...)
		kernels[own] = goCalls(e)
		return own
	})
	return &Evaluator{expr: e, compiler: compiler{layout: l, goKernels: kernels, useDictionaries: true}}
}

// An Evaluator runs an expression on batches. Its results last until its next call,
// and may share memory with the batch. The bytes of text are never overwritten.
//
// Where a row fails, the error is an [*Error] about the earliest such row, and the result covers the rows before it.
// The error of a [GoKernel] is passed on as it is.
type Evaluator struct {
	expr     *Expr
	compiler compiler
	value    node
	filter   filter
	failed   int
}

// FailedRow returns the row that the last error was about.
func (ev *Evaluator) FailedRow() int { return ev.failed }

// Eval returns the value for each row.
func (ev *Evaluator) Eval(b *column.Batch) (*column.Vector, error) {
	if ev.value == nil {
		ev.value = ev.compiler.value(ev.expr)
	}
	v, failure := ev.value.eval(frame{cols: b.Cols, n: b.Len})
	return v, ev.explain(failure, b)
}

// Select returns the rows for which a condition is true. They must not be changed.
func (ev *Evaluator) Select(b *column.Batch) ([]int32, error) {
	if ev.filter == nil {
		ev.filter = ev.compiler.filter(asBool(ev.expr))
	}
	rows, failure := ev.filter.filter(frame{cols: b.Cols, n: b.Len})
	return rows, ev.explain(failure, b)
}

// An Error is the failure of an expression on one row.
type Error struct {
	Row    int      // of the batch
	Expr   *Expr    // the part that failed
	Values []string // of that part's columns, such as "b = 'x'"
	Err    error
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	if e.Values == nil {
		return fmt.Sprintf("%s: %v", e.Expr.brief(), e.Err)
	}
	return fmt.Sprintf("%s, where %s: %v", e.Expr.brief(), strings.Join(e.Values, ", "), e.Err)
}

func (ev *Evaluator) explain(failure *Error, b *column.Batch) error {
	if failure == nil {
		return nil
	}
	ev.failed = failure.Row
	if failure.Expr.Kind == GoCall || failure.Expr.is("as") {
		return failure.Err
	}
	const most = 8
	var seen []ID
	failure.Expr.Walk(func(e *Expr) {
		if e.Kind == ColumnRef && len(seen) < most && !slices.Contains(seen, e.ID) {
			seen = append(seen, e.ID)
			failure.Values = append(failure.Values, e.String()+" = "+ConstantOf(b.Cols[ev.compiler.layout[e.ID]], failure.Row).brief())
		}
	})
	return failure
}

// A frame is the rows of a batch that a node is asked about.
type frame struct {
	cols []*column.Vector
	rows []int32 // ascending; nil stands for the first n
	n    int
}

// row returns the batch's row at a position of the frame.
func (f frame) row(position int) int {
	if f.rows == nil {
		return position
	}
	return int(f.rows[position])
}

// only returns the frame of some of f's rows.
func (f frame) only(rows []int32) frame {
	if len(rows) == 0 || int(rows[len(rows)-1]) == len(rows)-1 {
		return frame{cols: f.cols, n: len(rows)}
	}
	return frame{f.cols, rows, len(rows)}
}

// first returns the frame of f's first n rows.
func (f frame) first(n int) frame {
	if f.rows != nil {
		f.rows = f.rows[:n]
	}
	f.n = n
	return f
}

// before returns the frame of the rows before the one that failed, if one did.
func (f frame) before(failure *Error) frame {
	if failure == nil {
		return f
	}
	n, _ := slices.BinarySearch(f.list(), int32(failure.Row))
	return f.first(n)
}

// list returns the rows. They must not be changed.
func (f frame) list() []int32 {
	if f.rows != nil {
		return f.rows
	}
	return column.FirstRows(f.n)
}

// A node computes one value for each row of a frame, or for those before the first that fails.
// Each operand is asked only about the rows that those before it got through, so the last failure met is the earliest.
type node interface {
	eval(f frame) (*column.Vector, *Error)
}

type compiler struct {
	layout          Layout
	parameters      map[string]int // in a lambda's body: where a frame has each
	goKernels       map[*Expr]GoKernel
	useDictionaries bool
	shared          *sharedNode // the innermost around what is being compiled
}

func (c *compiler) value(e *Expr) node {
	switch e.Kind {
	case ColumnRef:
		return &columnNode{index: c.index(e)}
	case Constant:
		return &constantNode{value: e.Value}
	case GoCall:
		return &callNode{expr: e, args: c.values(e.Args), kernel: goKernel(c.goKernels[e]), call: call{typ: e.Type}}
	}
	if n := c.byDictionary(e); n != nil {
		return n
	}
	if n := c.control(e); n != nil {
		return n
	}
	f := table[e.Name]
	return &callNode{expr: e, args: c.values(e.Args), kernel: f.kernel(e), strict: f.isStrict(), call: call{typ: e.Type}}
}

func (c *compiler) values(es []*Expr) []node {
	nodes := make([]node, len(es))
	for i, e := range es {
		nodes[i] = c.value(e)
	}
	return nodes
}

func (c *compiler) index(ref *Expr) int {
	index, ok := c.layout[ref.ID]
	if !ok {
		panic(fmt.Sprintf("expr: column %s (%d) is not in the layout", ref.Name, ref.ID))
	}
	return index
}

func goKernel(run GoKernel) kernel {
	return func(c *call) (*column.Vector, error) {
		v, err := run(&column.Batch{Len: c.n, Cols: c.args})
		if v == nil {
			v = column.New(c.typ, 0)
		}
		return v, err
	}
}

type columnNode struct {
	index int
	column.Gatherer
}

func (n *columnNode) eval(f frame) (*column.Vector, *Error) {
	if f.rows == nil {
		return head(f.cols[n.index], f.n), nil
	}
	return n.Gather(f.cols[n.index], f.rows), nil
}

func head(v *column.Vector, n int) *column.Vector {
	if v.Len == n {
		return v
	}
	return v.Slice(0, n)
}

// A constantNode repeats its value once, for all batches.
type constantNode struct {
	value, repeated, last *column.Vector
}

func (n *constantNode) eval(f frame) (*column.Vector, *Error) {
	if n.repeated == nil || n.repeated.Len < f.n {
		n.repeated = n.value.Take(make([]int32, f.n))
		n.last = n.repeated
	}
	if n.last.Len != f.n {
		n.last = head(n.repeated, f.n)
	}
	return n.last, nil
}

type callNode struct {
	expr   *Expr
	args   []node
	kernel kernel
	strict bool
	call   call
}

func (n *callNode) eval(f frame) (*column.Vector, *Error) {
	var failure *Error
	c := &n.call
	c.args = c.args[:0]
	for _, arg := range n.args {
		v, failed := arg.eval(f)
		if failed != nil {
			failure, f = failed, f.first(v.Len)
		}
		c.args = append(c.args, v)
	}
	if f.n == 0 {
		return column.New(c.typ, 0), failure
	}
	c.n = f.n
	for k, v := range c.args {
		c.args[k] = head(v, f.n)
	}
	if n.strict {
		c.findNulls()
	}
	out, err := n.kernel(c)
	if err != nil {
		failure = &Error{Row: f.row(min(out.Len, f.n-1)), Expr: n.expr, Err: err}
		out = head(out, min(out.Len, f.n-1))
	}
	return out, failure
}
