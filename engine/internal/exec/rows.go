package exec

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// A compiler makes one worker's evaluators, for batches that have the columns it was made for.
type compiler func(*expr.Expr) *expr.Evaluator

// evaluating returns the rows of n, from a transform that evaluates expressions over these columns.
func (s *scope) evaluating(n *plan.Node, have []expr.ID, start func(compile compiler, next push) push) (flow, error) {
	f, err := s.prepare(n)
	if err != nil {
		return flow{}, err
	}
	layout, read := expr.NewLayout(have), f.read()
	tr := f.transform(func(w *worker, next push) push {
		var callers []*caller
		kernel := func(call *expr.Expr) expr.GoKernel {
			c := f.newCaller(w, call)
			callers = append(callers, c)
			return c.results
		}
		evaluate := start(func(e *expr.Expr) *expr.Evaluator { return layout.Compile(cmp.Or(read[e], e), kernel) }, next)
		return f.inSlices(w, callers, evaluate)
	})
	tr.renumbers = true
	return s.following(n, tr)
}

func (s *scope) Project(n *plan.Node, op plan.Project) (plan.Rows, error) {
	have := plan.IDs(slices.Concat(n.Inputs[0].Columns, plan.ColumnsOf(op.Defs)))
	at := places(plan.IDs(n.Columns), have)
	return s.evaluating(n, have, func(compile compiler, next push) push {
		evaluators := make([]*expr.Evaluator, len(op.Defs))
		for i, d := range op.Defs {
			evaluators[i] = compile(d.Expr)
		}
		return func(in *column.Batch) (failure error) {
			b := &column.Batch{Len: in.Len, Cols: append(make([]*column.Vector, 0, len(have)), in.Cols...)}
			for _, evaluator := range evaluators {
				v, err := evaluator.Eval(b)
				if err != nil { // the rows before it go on
					b, failure = b.Slice(0, v.Len), atRow(v.Len, within(n, err))
				}
				if b.Len == 0 {
					return failure
				}
				b.Cols = append(b.Cols, v)
			}
			return firstError(next(b.Pick(at)), failure)
		}
	})
}

func (s *scope) Filter(n *plan.Node, op plan.Filter) (plan.Rows, error) {
	have := plan.IDs(n.Inputs[0].Columns)
	at := places(plan.IDs(n.Columns), have)
	return s.evaluating(n, have, func(compile compiler, next push) push {
		condition := compile(op.Condition)
		var gatherer column.BatchGatherer
		return func(b *column.Batch) error {
			rows, failure := condition.Select(b)
			passed := b.Pick(at)
			if len(rows) < b.Len {
				passed = gatherer.Gather(passed, rows)
			}
			return firstError(inRows(rows, next(passed)), atRow(condition.FailedRow(), within(n, failure)))
		}
	})
}

func (s *scope) Unnest(n *plan.Node, op plan.Unnest) (plan.Rows, error) {
	var passed plan.Layout
	carry(&passed, n, 0)
	from, listsAt := placesIn(n.Inputs[0], passed.Refs), placesIn(n.Inputs[0], plan.ExprsOf(op.Lists))
	at := places(plan.IDs(n.Columns), append(idsOf(passed.Refs), plan.IDs(plan.ColumnsOf(op.Lists))...))
	return s.following(n, &transform{node: n, renumbers: true, start: func(w *worker, next push) push {
		var owners, indexes []int32 // of each output row: its input row, and its place in that row's lists
		return func(b *column.Batch) error {
			rows, lists := b.Pick(from), b.Pick(listsAt).Cols
			flush := func() error {
				out := rows.Take(owners)
				for _, list := range lists {
					out = out.With(elementsAt(list, owners, indexes))
				}
				err := inRows(owners, next(out.Pick(at)))
				owners, indexes = owners[:0], indexes[:0]
				return firstError(w.ctx.Err(), err)
			}
			for row := range b.Len {
				for index := range longest(lists, row) {
					owners, indexes = append(owners, int32(row)), append(indexes, int32(index))
					if len(owners) < s.batchRows() {
						continue
					}
					if err := flush(); err != nil {
						return err
					}
				}
			}
			return flush()
		}
	}})
}

func longest(lists []*column.Vector, row int) (length uint32) {
	for _, list := range lists {
		if !list.IsNull(row) {
			length = max(length, list.Spans[row].Len)
		}
	}
	return length
}

// elementsAt returns an element of each of some rows' lists, which is missing where the list is too short.
func elementsAt(list *column.Vector, rows, indexes []int32) *column.Vector {
	elements := make([]int32, len(rows))
	for i, row := range rows {
		elements[i] = -1
		if span := list.Spans[row]; !list.IsNull(int(row)) && uint32(indexes[i]) < span.Len {
			elements[i] = int32(span.Off) + indexes[i]
		}
	}
	return list.Children[0].TakeOrNull(elements)
}

func (s *scope) Expand(n *plan.Node, op plan.Expand) (plan.Rows, error) {
	var passed plan.Layout
	carry(&passed, n, 0)
	from, at := placesIn(n.Inputs[0], passed.Refs), places(plan.IDs(n.Columns), append(idsOf(passed.Refs), plan.IDs(op.Columns)...))
	copies := len(op.Copies)
	step := max(s.batchRows()/max(copies, 1), 1)
	return s.evaluating(n, plan.IDs(n.Inputs[0].Columns), func(compile compiler, next push) push {
		evaluators := make([][]*expr.Evaluator, len(op.Columns))
		for _, values := range op.Copies {
			for c, e := range values {
				evaluators[c] = append(evaluators[c], compile(e))
			}
		}
		expand := func(b *column.Batch) error {
			// Each column's values are computed copy by copy, and then put row by row.
			owners, order := make([]int32, b.Len*copies), make([]int32, b.Len*copies)
			for i := range owners {
				owners[i], order[i] = int32(i/copies), int32(i%copies*b.Len+i/copies)
			}
			out := b.Pick(from).Take(owners)
			for c, made := range op.Columns {
				parts := make([]*column.Vector, copies)
				for k, evaluator := range evaluators[c] {
					var err error
					if parts[k], err = evaluator.Eval(b); err != nil {
						return atRow(parts[k].Len, within(n, err))
					}
				}
				out = out.With(column.Concat(made.Type, parts...).Take(order))
			}
			return inRows(owners, next(out.Pick(at)))
		}
		return func(b *column.Batch) (err error) {
			for first := 0; first < b.Len && err == nil; first += step {
				err = inSlice(first, expand(slice(b, first, min(first+step, b.Len))))
			}
			return err
		}
	})
}

// Union starts on each input only when the one before has ended, so that they do not hold their memory together.
// One that fills a cache starts at once, since a First may never come to it.
func (s *scope) Union(n *plan.Node, op plan.Union) (plan.Rows, error) {
	var all flow
	own := places(plan.IDs(n.Columns), plan.IDs(op.Columns))
	for i, in := range n.Inputs {
		f := deferredFlow(func() (flow, error) { return s.flowOf(in) })
		if s.caching[in] {
			var err error
			if f, err = s.flowOf(in); err != nil {
				return nil, err
			}
		}
		from := placesIn(in, op.From[i])
		f = f.then(eachBatch(n, func(b *column.Batch) *column.Batch { return b.Pick(from).Pick(own) }))
		all.segments = append(all.segments, f.segments...)
	}
	return all, nil
}
