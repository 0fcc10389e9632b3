package exec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/reading"
	"github.com/sluice/sluice/engine/internal/task"
)

// functions are the Go functions of a node, if it has any, ready for its workers.
type functions struct {
	scope      *scope
	node       *plan.Node
	calls      []*expr.Expr
	broadcasts []broadcast
}

// A broadcast is a whole DataSet, as a function's argument.
type broadcast struct {
	rows  *column.Batch
	slice reflect.Value
}

// A broadcastID names one of a node's broadcast sets.
type broadcastID struct {
	node *plan.Node
	set  int
}

// prepare computes the broadcast sets of n's function.
func (s *scope) prepare(n *plan.Node) (*functions, error) {
	f := &functions{scope: s, node: n, calls: n.GoCalls()}
	for k, refs := range n.Broadcasts {
		in, id := n.Inputs[len(n.Operands())+k], broadcastID{n, k}
		if s.loop != nil && s.loop.broadcasts[id].rows != nil {
			f.broadcasts = append(f.broadcasts, s.loop.broadcasts[id])
			continue
		}
		rows, err := s.gather(in)
		if err != nil {
			return nil, err
		}
		set := broadcast{rows: rows.Pick(placesIn(in, refs))}
		call := f.broadcastCall()
		if set.slice, err = call.Broadcasts[k].Slice(set.rows, s.writesArgs(call)); err != nil {
			return nil, within(n, fmt.Errorf("broadcast set %d: %w", k+1, err))
		}
		f.broadcasts = append(f.broadcasts, set)
		if s.loop != nil && in.Loop == 0 {
			s.loop.broadcasts[id] = set
		}
	}
	return f, nil
}

// read returns the expressions to compute in place of the node's own, if its function can be read now that its broadcast sets are known.
func (f *functions) read() map[*expr.Expr]*expr.Expr {
	s := f.scope
	// In a loop it would be read again at each step, while compiled code is made once.
	if f.broadcasts == nil || s.job.RulesOff || s.job.Subtask != nil || s.sequential || s.loop != nil {
		return nil
	}
	call := f.broadcastCall()
	if s.writesArgs(call) { // the sets may change from one call to the next
		return nil
	}
	var sets []reflect.Value
	for k, set := range f.broadcasts {
		sets = append(sets, set.slice.Convert(call.Func.Operands[call.Func.Broadcasts[k]]))
	}
	return reading.WithSets(f.node, s.job.Host, call, sets)
}

// broadcastCall returns the call that takes the broadcast sets.
func (f *functions) broadcastCall() *bind.Call {
	return f.calls[slices.IndexFunc(f.calls, func(e *expr.Expr) bool { return e.Go.Broadcasts != nil })].Go
}

func (s *scope) writesArgs(call *bind.Call) bool {
	return s.lifted == nil || call.OnlyFails || s.lifted.WritesArgs(s.funcIndex[call.Func.Value])
}

// gather returns all the rows of n as one batch.
func (s *scope) gather(n *plan.Node) (*column.Batch, error) {
	rows, err := s.store(s.space, n)
	if err != nil {
		return nil, err
	}
	defer rows.close()
	var parts []*column.Batch
	size := int64(0)
	err = rows.stream().Each(func(b *column.Batch) error {
		parts, size = append(parts, b), size+b.Size()
		if size > MostInMemory(s.job.Budget.Limit()) {
			return fmt.Errorf("the rows of %s are too many to broadcast within the memory limit: use a join", plan.Visible(n).Title())
		}
		return nil
	})
	return column.ConcatBatches(n.Schema(), parts...), err
}

// MostInMemory returns how many bytes may go to rows that cannot spill, under a memory limit.
func MostInMemory(limit int64) int64 { return max(limit, 64<<20) }

// transform returns a transform that may call the functions.
func (f *functions) transform(start func(w *worker, next push) push) *transform {
	seesText := slices.ContainsFunc(f.calls, func(call *expr.Expr) bool {
		return slices.ContainsFunc(call.Args, func(arg *expr.Expr) bool {
			return !arg.Type.Scalar() || arg.Type.Kind == column.String || arg.Type.Kind == column.Bytes
		})
	})
	return &transform{node: f.node, calls: len(f.calls) > 0, keepsText: seesText, start: start}
}

// inSlices passes batches on in pieces of a bounded weight, and to callers in short slices. Those start
// shorter if few rows may be enough, and stay short where the records that the callers make are large.
func (f *functions) inSlices(w *worker, callers []*caller, next push) push {
	if len(callers) == 0 {
		return inPieces(column.MaxBatchBytes, next)
	}
	most := f.scope.batchRows()
	rows := most
	if likely := f.node.Likely; likely > 0 {
		rows = int(min(likely, int64(most)))
	}
	return inPieces(column.MaxBatchBytes, func(b *column.Batch) error {
		for from := 0; from < b.Len; rows = min(2*rows, most) {
			to := min(from+rows, b.Len)
			for _, c := range callers {
				if c.makesRecords {
					to = from + c.Sizer.Rows(to-from)
				}
			}
			if err := firstError(w.ctx.Err(), next(slice(b, from, to))); err != nil {
				return inSlice(from, err)
			}
			from = to
		}
		return nil
	})
}

// A caller is one worker's instance of a function.
type caller struct {
	*functions
	*bind.Caller
	meter
	bound   *bind.Call
	name    string // by which an expression calls it, or ""
	unshare bool   // whether it may write into its arguments
	worker  *worker
	context *task.Context

	makesRecords bool // whether each call returns something whose size the Sizer learns
}

func (f *functions) newCaller(w *worker, call *expr.Expr) *caller {
	s, n := f.scope, f.node
	var compiled func() host.Loop
	if s.lifted != nil && !call.Go.OnlyFails {
		i := s.funcIndex[call.Go.Func.Value]
		compiled = func() host.Loop { return s.lifted.Loop(i) }
	}
	c := &caller{functions: f, worker: w, bound: call.Go, unshare: s.writesArgs(call.Go)}
	c.Caller, c.figures = bind.NewCaller(w.ctx, s.job.Host, call.Go.Func, compiled), s.figures.Of(n)
	_, folds := n.Op.(plan.Reduce)
	c.makesRecords = c.Emit < 0 && !folds && call.Type.Kind != column.Bool && !call.Go.OnlyFails
	if call.Name != plan.Literal {
		c.name = call.Name
	}
	c.context = &task.Context{Job: s.task, Of: s.parallelism(n), Step: s.superstep, Accumulators: &w.accumulators}
	if subtask := s.job.Subtask; subtask != nil {
		c.context.Index, c.context.Of, c.context.Step = subtask.Index, subtask.Count, subtask.Place(n).Superstep
	}
	if c.Context >= 0 {
		c.SetConstant(c.Context, reflect.ValueOf(c.context))
	}
	for k, binding := range call.Go.Broadcasts {
		set := f.broadcasts[k]
		if c.unshare {
			set.slice, _ = binding.Slice(set.rows, true) // it has fitted once
		}
		operand := c.Broadcasts[k]
		c.SetConstant(operand, set.slice.Convert(c.Operands[operand]))
	}
	return c
}

// call makes n calls, and returns how many succeeded. show spells the arguments of one for a message.
func (c *caller) call(n int, show func(i int) string) (int, error) {
	if c.scope.job.Subtask == nil {
		c.context.Index = int(c.worker.chunk % int64(c.context.Of))
	}
	done, err := c.measure(c.Caller, n)
	if err != nil {
		err = c.failure(err, show(done))
	}
	return done, err
}

func (c *caller) failure(err error, arguments string) error {
	if c.name != "" {
		err = fmt.Errorf("%s: %w", c.name, err)
	}
	return fmt.Errorf("%w\n  %s", err, arguments)
}

// results is an [expr.GoKernel].
func (c *caller) results(b *column.Batch) (*column.Vector, error) {
	args, called := c.rowsWithArguments(b)
	calls, unfit := c.storeArguments(args)
	results := c.Slots(c.Result, calls)
	switch c.node.Op.(type) {
	case plan.Filter:
		if c.name == "" {
			c.made = rowsKept(results)
		}
	case plan.Project:
		c.made = c.recordsMade(results, false)
	}
	done, failure := c.call(calls, func(i int) string { return c.show(args, i) })
	made := &column.Batch{Len: done, Cols: []*column.Vector{column.Load(results, done)}}
	c.Sizer.Saw(made)
	v, failure := c.own(made).Cols[0], firstError(failure, unfit)
	if called == nil {
		return v, failure
	}
	rows := b.Len
	if failure != nil {
		rows = int(called[done])
	}
	resultOf := slices.Repeat([]int32{-1}, rows)
	for i, row := range called[:done] {
		resultOf[row] = int32(i)
	}
	return v.TakeOrNull(resultOf), failure
}

// own returns what the function has made, safe from its later calls if it has state.
func (c *caller) own(made *column.Batch) *column.Batch {
	if c.scope.sequential {
		return made.Snapshot()
	}
	return made
}

// rowsWithArguments returns the rows that have a value for each plain parameter that a column
// fills, and lists them. The list is nil if that is all of them.
func (c *caller) rowsWithArguments(b *column.Batch) (*column.Batch, []int32) {
	var present []bool
	for _, arg := range c.bound.Args {
		if !c.bound.Named || column.Nilable(arg.Type) {
			continue
		}
		for i, missing := range arg.Refs[0].In(b).Null {
			if missing && present == nil {
				present = slices.Repeat([]bool{true}, b.Len)
			}
			if missing {
				present[i] = false
			}
		}
	}
	if present == nil {
		return b, nil
	}
	rows := column.Selected(present, nil)
	return b.Take(rows), rows
}

// storeArguments fills the parameters from b, and returns for how many rows it could.
func (c *caller) storeArguments(b *column.Batch) (rows int, failure error) {
	for i, arg := range c.bound.Args {
		var err error
		if present := c.presence(i, b); present != nil {
			rows, err = c.storeSide(i, b, present.Present())
		} else {
			rows, err = arg.Store(b, c.Slots(c.Params[i], b.Len), c.unshare)
		}
		if err != nil {
			b, failure = slice(b, 0, rows), c.failure(err, c.show(b, rows))
		}
	}
	return b.Len, failure
}

// presence returns the column that is missing where parameter i has no record, or nil.
func (c *caller) presence(i int, b *column.Batch) *column.Vector {
	if c.bound.Present == nil || c.bound.Present[i] < 0 {
		return nil
	}
	return b.Cols[c.bound.Present[i]]
}

// storeSide fills the parameter for one side of an outer join, which is nil but in the rows listed.
func (c *caller) storeSide(side int, b *column.Batch, present []int32) (int, error) {
	index := slices.Repeat([]int32{int32(b.Len)}, b.Len)
	for i, row := range present {
		index[row] = int32(i)
	}
	slots := c.Slots(c.Params[side], b.Len+1)
	slots.Value(b.Len).SetZero()
	c.SetOperand(c.Params[side], slots, index)
	if stored, err := c.bound.Args[side].Store(keep(b, present), slots, c.unshare); err != nil {
		return int(present[stored]), err
	}
	return b.Len, nil
}

func (c *caller) show(b *column.Batch, row int) string {
	var parts []string
	for i, arg := range c.bound.Args {
		text := arg.Show(b, row)
		if c.bound.Named {
			text = arg.Refs[0].Field.Name + ": " + text
		} else if present := c.presence(i, b); present != nil && present.IsNull(row) {
			text = "nil"
		}
		parts = append(parts, text)
	}
	return "record: " + strings.Join(parts, ", ")
}
