package exec

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/group"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sorter"
)

func (l *layout) addOrder(orders []plan.Order) []key.Order {
	keys := make([]key.Order, len(orders))
	for i, o := range orders {
		keys[i] = key.Order{Col: l.add(o.Ref), Desc: o.Desc}
	}
	return keys
}

func (l *layout) addAggregates(aggregates []plan.Aggregate) []aggregate.Spec {
	specs := make([]aggregate.Spec, len(aggregates))
	for i, a := range aggregates {
		if specs[i] = a.Spec; a.Spec.Col >= 0 {
			specs[i].Col = l.add(a.Of)
		}
	}
	return specs
}

// firstColumns returns 0 to n-1.
func firstColumns(n int) []int {
	at := make([]int, n)
	for c := range at {
		at[c] = c
	}
	return at
}

func (s *scope) sort(n *plan.Node, op plan.Sort, in flow) (flow, error) {
	if op.Within {
		return s.sortPartition(n, in)
	}
	var l layout
	orders, at := l.addOrder(n.Order[0]), s.carry(&l, n, 0)
	sorted, err := s.through(n, in, &l, sorter.New(s.space, l.schema, orders, s.plan.Of(n).Limit))
	return output(n, sorted, at), err
}

func (s *scope) distinct(n *plan.Node, in flow) (flow, error) {
	var l layout
	keys, at := l.addAll(n.Keys[0]), s.carry(&l, n, 0)
	newDistinct := group.NewDistinct
	if s.plan.Of(n).AnyOrder {
		newDistinct = group.NewUnorderedDistinct
	}
	rows, err := s.through(n, in, &l, newDistinct(s.space, l.schema, keys))
	return output(n, rows, at), err
}

// aggregated runs n's aggregates, and more after them.
func (s *scope) aggregated(n *plan.Node, in flow, more ...aggregate.Spec) (column.Stream, error) {
	var l layout
	keys, specs := l.addAll(n.Keys[0]), l.addAggregates(n.Aggregates)
	aggregator, err := aggregate.New(s.space, l.schema, keys, append(specs, more...))
	if err != nil {
		return nil, within(n, err)
	}
	if err := s.pour(n, in, &l, aggregator.Writer); err != nil {
		return nil, err
	}
	if s.plan.Of(n).AnyOrder {
		return s.finish(n, aggregator.FinishUnordered)
	}
	return s.finish(n, aggregator.Finish)
}

func (s *scope) aggregate(n *plan.Node, op plan.Agg, in flow) (flow, error) {
	if !op.SkipEmpty || len(op.Keys) > 0 {
		rows, err := s.aggregated(n, in)
		return output(n, rows, firstColumns(len(n.Schema))), err
	}
	row, err := s.aggregated(n, in, aggregate.Spec{Func: aggregate.Count, Col: -1})
	unlessEmpty := func(b *column.Batch) *column.Batch { return b.Slice(0, int(min(b.Cols[len(n.Schema)].Ints[0], 1))) }
	return output(n, row.Map(unlessEmpty), firstColumns(len(n.Schema))), err
}

func (s *scope) describe(n *plan.Node, in flow) (flow, error) {
	row, err := s.aggregated(n, in)
	if err != nil {
		return flow{}, err
	}
	out := column.NewBatch(n.Schema, 0)
	err = row.Each(func(b *column.Batch) error {
		for c, f := range n.Inputs[0].Schema {
			cells := map[string]any{"Column": f.Name, "Type": f.Type.String()}
			for i, a := range n.Aggregates {
				if a.Spec.Col >= 0 && a.Of.Col == c {
					cells[a.Spec.Name] = b.Cols[i].Value(0)
				}
			}
			cells["Missing"] = b.Cols[0].Ints[0] - cells["Count"].(int64)
			for i, statistic := range n.Schema {
				if err := out.Cols[i].AppendValue(cells[statistic.Name]); err != nil {
					return err
				}
			}
			out.Len++
		}
		return nil
	})
	return output(n, column.StreamOf(out), firstColumns(len(n.Schema))), within(n, err)
}

func (s *scope) window(n *plan.Node, in flow) (flow, error) {
	var l layout
	keys, orders, specs, at := l.addAll(n.Keys[0]), l.addOrder(n.Order[0]), l.addAggregates(n.Aggregates), s.carry(&l, n, 0)
	for i := range specs {
		at[len(at)-len(specs)+i] = len(l.schema) + i
	}
	window, err := group.NewWindow(s.space, l.schema, keys, orders, specs)
	if err != nil {
		return flow{}, within(n, err)
	}
	rows, err := s.through(n, in, &l, window)
	return output(n, rows, at), err
}

func (s *scope) groupFirst(n *plan.Node, op plan.GroupFirst, in flow) (flow, error) {
	var l layout
	keys, orders, at := l.addAll(n.Keys[0]), l.addOrder(n.Order[0]), s.carry(&l, n, 0)
	grouper := group.New(s.space, l.schema, keys, orders)
	err := s.drain(in, &stage{node: n, start: func(w *worker, _ push) push {
		writer := grouper.Writer()
		candidates := &leaders{keys: keys, keySchema: l.schema.Pick(keys), orders: orders, n: op.N}
		return func(b *column.Batch) error { return w.add(n, writer, candidates.of(l.of(b))) }
	}})
	if err != nil {
		return flow{}, err
	}
	grouped, err := s.finish(n, grouper.Finish)
	return output(n, grouped.Map(func(b *column.Batch) *column.Batch {
		var rows []int32
		bounds := group.Bounds(b, keys)
		for g, first := range bounds[:len(bounds)-1] {
			for row := first; row < bounds[g+1] && int64(row-first) < op.N; row++ {
				rows = append(rows, row)
			}
		}
		return keep(b, rows)
	}), at), err
}

// leaders drops the rows of a batch that cannot be among the first n of their group, so that fewer are sorted.
type leaders struct {
	keys      []int
	keySchema column.Schema
	orders    []key.Order
	n         int64
	ids       []int32
	resting   int // batches to pass on unseen, since one had too many groups
}

func (l *leaders) of(b *column.Batch) *column.Batch {
	const mostTracked = 32
	if l.resting = max(l.resting-1, 0); l.n > mostTracked || l.n == 0 || l.resting > 0 {
		return b
	}
	table := key.NewTable(l.keySchema)
	l.ids = table.Insert(b.Pick(l.keys), l.ids)
	n := int(l.n)
	if table.Len()*n > b.Len/2 {
		l.resting = restBatches * b.Len / column.BatchRows
		return b
	}
	// Each group has n places in best, of which the first counts[id] are in use, in order.
	best, counts := make([]int32, table.Len()*n), make([]int, table.Len())
	for row, id := range l.ids {
		places := best[int(id)*n:][:n]
		at := counts[id]
		for at > 0 && key.CompareRows(b, row, b, int(places[at-1]), l.orders) < 0 {
			at--
		}
		if at < n {
			copy(places[at+1:], places[at:])
			places[at], counts[id] = int32(row), min(counts[id]+1, n)
		}
	}
	var rows []int32
	for id, count := range counts {
		rows = append(rows, best[id*n:][:count]...)
	}
	slices.Sort(rows)
	return b.Take(rows)
}

func (s *scope) reduceGroup(n *plan.Node, in flow) (flow, error) {
	f, err := s.prepare(n)
	if err != nil {
		return flow{}, err
	}
	var l layout
	keys, orders, at := l.addAll(n.Keys[0]), l.addOrder(n.Order[0]), l.addColumns(n.Inputs[0].Schema, usedColumns(n, 0))
	grouped, err := s.through(n, in, &l, group.New(s.space, l.schema, keys, orders))
	return rawFlow(n, grouped).then(f.stage(func(c *caller, next push) push {
		return func(b *column.Batch) error {
			return c.callGroups(false, next, groups{spread(b, at), group.Bounds(b, keys)})
		}
	})), err
}

// rawFlow returns the flow of an operator's output, which a further stage makes into n's rows.
func rawFlow(n *plan.Node, stream column.Stream) flow {
	return silent(streamFlow(n, func() (column.Stream, error) { return stream, nil }))
}

func (s *scope) coGroup(n *plan.Node) (flow, error) {
	f, err := s.prepare(n)
	if err != nil {
		return flow{}, err
	}
	var layouts [2]layout
	var sides [2]group.Side
	var at [2][]int
	for i := range sides {
		l := &layouts[i]
		sides[i] = group.Side{Keys: l.addAll(n.Keys[i]), Order: l.addOrder(n.Order[i])}
		at[i] = l.addColumns(n.Inputs[i].Schema, usedColumns(n, i))
		sides[i].Schema = l.schema
	}
	grouper, err := group.NewCo(s.space, sides[0], sides[1])
	if err != nil {
		return flow{}, within(n, err)
	}
	for i, writer := range []func() column.Writer{grouper.Left, grouper.Right} {
		in, err := s.flowOf(n.Inputs[i])
		if err == nil {
			err = s.pour(n, in, &layouts[i], writer)
		}
		if err != nil {
			return flow{}, err
		}
	}
	grouped, err := s.finish(n, grouper.Finish)
	return rawFlow(n, grouped).then(f.stage(func(c *caller, next push) push {
		return func(b *column.Batch) error {
			left, right, leftBounds, rightBounds := grouper.Split(b)
			return c.callGroups(false, next, groups{spread(left, at[0]), leftBounds}, groups{spread(right, at[1]), rightBounds})
		}
	})), err
}
