package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/values"
)

func (s *scope) Read(n *plan.Node, op plan.Read) (plan.Rows, error) {
	// A column that only the source's own filters read is not asked for.
	wanted := plan.Uses(plan.Refs(n.Columns)...)
	var columns []int
	var ids []expr.ID
	for i, c := range op.Columns {
		if wanted.Has(c.ID) || op.Checks(c) {
			columns, ids = append(columns, op.From[i]), append(ids, c.ID)
		}
	}
	filters := append(filtersOf(op), s.narrowed[n].filters...)
	delete(s.narrowed, n)
	unwatch := func() {}
	open := func(ctx context.Context, workers int, borrow bool) (source.Reader, error) {
		request := source.Request{
			Columns: columns, BatchRows: s.job.BatchRows, Filters: filters, Limit: n.Likely, Borrow: borrow, BorrowVectors: true,
			Workers: workers, Host: s.job.Host, Notice: s.notice,
		}
		if _, users := op.Source.(*values.Generator); users {
			request.BatchRows, request.Workers = s.batchRows(), s.parallelism(n)
			request.Holding = func(change int64) {
				s.figures.Of(n).Rows.Add(change)
				s.figures.RowsRead.Add(change)
			}
		}
		if subtask := s.job.Subtask; subtask != nil {
			request.Part, request.Parts = subtask.Index, subtask.Count
		}
		reader, err := op.Source.Open(ctx, request)
		if err != nil {
			return nil, err
		}
		if _, countsRows := reader.(*values.StreamReader); !countsRows {
			reader = &progressReader{Reader: reader, batchRows: request.BatchRows}
		}
		unwatch = s.figures.Watch(reader.Progress)
		return reader, nil
	}
	over := func(err error) {
		unwatch()
		if wider, ok := errors.AsType[*source.WidenError](err); ok {
			op.Latest.Set(wider.Wider)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.read[n] = true
	}
	at := places(plan.IDs(n.Columns), ids)
	f := flow{segments: []segment{{node: n, open: open, over: over, replays: true}}}
	return f.then(eachBatch(n, func(b *column.Batch) *column.Batch {
		s.figures.RowsRead.Add(int64(b.Len))
		return b.Pick(at)
	})), nil
}

// A sourceFilter is a condition on the columns of a source.
type sourceFilter struct {
	condition *expr.Expr
	ids       []expr.ID
	columns   []int
}

func filtersOf(op plan.Read) (filters []source.Filter) {
	for _, condition := range slices.Concat(op.Filters, op.Skips) {
		ids, columns := op.ColumnsIn(condition)
		filters = append(filters, sourceFilter{condition, ids, columns})
	}
	return filters
}

func (f sourceFilter) Columns() []int { return f.columns }

func (f sourceFilter) MayMatch(ranges []source.Range) bool {
	return expr.MayMatch(f.condition, func(id expr.ID) source.Range { return ranges[slices.Index(f.ids, id)] })
}

func (f sourceFilter) NewSelector() source.Selector {
	evaluator := expr.Compile(f.condition, f.ids, nil)
	return func(cols []*column.Vector, n int) []int32 {
		rows, err := evaluator.Select(&column.Batch{Len: n, Cols: cols})
		if err != nil {
			panic("exec: a condition that cannot fail has failed: " + err.Error())
		}
		return rows
	}
}
