package exec

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/group"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/window"
)

func (s *scope) Sort(n *plan.Node, op plan.Sort) (plan.Rows, error) {
	if op.Within {
		return s.sortPartitions(n, op)
	}
	var l plan.Layout
	orders, limit := l.AddOrder(op.Keys), op.Limit
	if limit == 0 {
		limit = plan.NoLimit
	}
	carry(&l, n, 0)
	sorted, err := s.through(n, &l, sorter.New(s.space, l.Schema, orders, limit))
	return output(n, sorted, idsOf(l.Refs)), err
}

func (s *scope) Distinct(n *plan.Node, op plan.Distinct) (plan.Rows, error) {
	var l plan.Layout
	keys := l.AddAll(op.Keys)
	carry(&l, n, 0)
	newDistinct := group.NewDistinct
	if n.Seen == plan.Unseen {
		newDistinct = group.NewUnorderedDistinct
	}
	rows, err := s.through(n, &l, newDistinct(s.space, l.Schema, keys))
	return output(n, rows, idsOf(l.Refs)), err
}

func (s *scope) GroupFirst(n *plan.Node, op plan.GroupFirst) (plan.Rows, error) {
	var l plan.Layout
	keys, orders := l.AddAll(op.Keys), l.AddOrder(op.Order)
	carry(&l, n, 0)
	newFirst := group.NewFirst
	if n.Seen == plan.Unseen {
		newFirst = group.NewUnorderedFirst
	}
	rows, err := s.through(n, &l, newFirst(s.space, l.Schema, keys, orders, op.N))
	return output(n, rows, idsOf(l.Refs)), err
}

func (s *scope) Aggregate(n *plan.Node, op plan.Aggregate) (plan.Rows, error) {
	l, keys, specs := op.Specs()
	aggregator, err := aggregate.New(s.space, l.Schema, keys, specs)
	if err != nil {
		return nil, within(n, err)
	}
	if op.Partial {
		return s.partialAggregate(n, op, l, aggregator)
	}
	groups, err := s.through(n, l, aggregator)
	return output(n, groups, plan.IDs(slices.Concat(plan.ColumnsOf(op.Keys), plan.ResultsOf(op.Calls)))), err
}

func (s *scope) partialAggregate(n *plan.Node, op plan.Aggregate, l *plan.Layout, aggregator *aggregate.Aggregator) (flow, error) {
	newWriter, isEmpty := aggregator.Writer, func() bool { return false }
	if s.job.Subtask != nil { // which has one worker
		first := s.job.Subtask.Place(n).RowsBefore
		rows := &renumbered{Writer: aggregator.Writer(), next: first}
		newWriter, isEmpty = func() column.Writer { return rows }, func() bool { return rows.next == first }
	}
	if err := s.drainInto(n, 0, l, newWriter); err != nil {
		return flow{}, err
	}
	states, err := s.finish(n, aggregator.Export)
	if isEmpty() {
		states = column.StreamOf()
	}
	return output(n, states, plan.IDs(slices.Concat(plan.ColumnsOf(op.Keys), op.States))), err
}

// renumbered gives rows that come in order their positions among those of all subtasks.
type renumbered struct {
	column.Writer
	next int64
}

func (r *renumbered) Add(b *column.Batch, _ int64) error {
	r.next += int64(b.Len)
	return r.Writer.Add(b, r.next-int64(b.Len))
}

func (s *scope) Merge(n *plan.Node, op plan.Merge) (plan.Rows, error) {
	aggregator, err := aggregate.New(s.space, op.Schema, op.KeyPlaces, op.Specs)
	if err != nil {
		return nil, within(n, err)
	}
	// States are known by their places, so a column that serves as two keys comes twice.
	partial := plan.Layout{Refs: slices.Concat(plan.ExprsOf(op.Keys), op.States)}
	if err := s.drainInto(n, 0, &partial, aggregator.PartialWriter); err != nil {
		return nil, err
	}
	finish := aggregator.Finish
	if op.Partial {
		finish = aggregator.Export
	}
	groups, err := s.finish(n, finish)
	return output(n, groups, plan.IDs(slices.Concat(plan.ColumnsOf(op.Keys), op.Results))), err
}

func (s *scope) Window(n *plan.Node, op plan.Window) (plan.Rows, error) {
	var l plan.Layout
	keys, orders := l.AddAll(op.Keys), l.AddOrder(op.Order)
	specs := make([]window.Spec, len(op.Calls))
	for i, c := range op.Calls {
		specs[i] = l.AddWindow(c)
	}
	carry(&l, n, 0)
	windows, err := window.New(s.space, l.Schema, keys, orders, specs, n.Seen != plan.Unseen)
	if err != nil {
		return nil, within(n, err)
	}
	newWriter := windows.Writer
	if op.Top > 0 {
		newWriter = func() column.Writer { return windows.TopWriter(int(op.Top)) }
	}
	if err := s.drainInto(n, 0, &l, newWriter); err != nil {
		return nil, err
	}
	rows, err := s.finish(n, windows.Finish)
	return output(n, rows, append(idsOf(l.Refs), plan.IDs(plan.ResultsOf(op.Calls))...)), err
}
