package exec

import (
	"fmt"
	"reflect"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/group"
	"github.com/sluice/sluice/engine/internal/plan"
)

// A producer calls a function that makes new records, and passes those on as its node's rows.
type producer struct {
	*caller
	load    func(records column.Slots, n int) error
	scratch bind.Array
}

// producing returns a transform with a producer for each worker.
func (f *functions) producing(function plan.Function, start func(*producer) push) *transform {
	at, need := places(plan.IDs(f.node.Columns), plan.IDs(function.Output)), make([]bool, len(function.Output))
	for _, c := range at {
		need[c] = true
	}
	return f.transform(func(w *worker, next push) push {
		p := &producer{caller: f.newCaller(w, function.Call)}
		p.load = func(records column.Slots, n int) error {
			p.hold(0)
			return next(p.own(p.Load(records, n, need).Pick(at)))
		}
		if p.Emit >= 0 {
			p.OnEmit(f.scope.batchRows(), p.load)
		}
		return start(p)
	})
}

// produce makes n calls. With flatten, a result is a slice of records. The records of the calls before a failure go first.
func (p *producer) produce(n int, flatten bool, show func(int) string) error {
	var results column.Slots
	if p.Emit < 0 {
		results = p.Slots(p.Result, n)
	}
	p.made = p.recordsMade(results, flatten)
	done, failure := p.call(n, show)
	var err error
	switch {
	case p.Emit >= 0:
		err = p.FlushEmitted()
	case flatten:
		err = bind.Flatten(results, done, p.scope.batchRows(), &p.scratch, p.load)
	default:
		err = p.load(results, done)
	}
	return firstError(err, within(p.node, failure))
}

func (s *scope) FlatMap(n *plan.Node, op plan.FlatMap) (plan.Rows, error) {
	f, err := s.prepare(n)
	if err != nil {
		return nil, err
	}
	at := placesIn(n.Inputs[0], op.Call.Args)
	return s.following(n, f.producing(op.Function, func(p *producer) push {
		return f.inSlices(p.worker, []*caller{p.caller}, func(b *column.Batch) error {
			args, _ := p.rowsWithArguments(b.Pick(at))
			calls, unfit := p.storeArguments(args)
			return firstError(p.produce(calls, true, func(i int) string { return p.show(args, i) }), within(n, unfit))
		})
	}))
}

// groups is one input's records, as whole groups.
type groups struct {
	rows   *column.Batch // the function's arguments
	bounds []int32       // group g is the rows from bounds[g] to bounds[g+1]
}

// callGroups calls a function of slices for each group, with a slice from each side.
func (p *producer) callGroups(flatten bool, sides ...groups) error {
	n := len(sides[0].bounds) - 1
	lists := make([]column.Slots, len(sides))
	for i, side := range sides {
		records, err := p.bound.Args[i].Slice(side.rows, p.unshare) // new memory, since the function may keep it
		if err != nil {
			return within(p.node, err)
		}
		lists[i] = column.SlotsOf(records)
	}
	for from := 0; from < n; from += p.scope.batchRows() {
		to := min(from+p.scope.batchRows(), n)
		for i, side := range sides {
			bind.SetGroups(p.Slots(p.Params[i], to-from), lists[i], side.bounds[from:to+1])
		}
		show := func(g int) string {
			for i, side := range sides {
				if first, end := side.bounds[from+g], side.bounds[from+g+1]; first < end {
					return fmt.Sprintf("records: %d, starting with %s", end-first, p.bound.Args[i].Show(side.rows, int(first)))
				}
			}
			return "records: none"
		}
		if err := p.produce(to-from, flatten, show); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) MapPartition(n *plan.Node, op plan.MapPartition) (plan.Rows, error) {
	f, err := s.prepare(n)
	if err != nil {
		return nil, err
	}
	var l plan.Layout
	args := l.AddAll(op.Call.Args)
	from, flatten := placesIn(n.Inputs[0], l.Refs), op.Call.Go.Func.Output().Kind() == reflect.Slice
	return s.inEachPartition(n, f.producing(op.Function, func(p *producer) push {
		var parts []*column.Batch
		p.worker.onChunkEnd(func(failed bool) error {
			if failed {
				return nil
			}
			rows := column.ConcatBatches(l.Schema, parts...).Pick(args)
			parts = nil
			return p.callGroups(flatten, groups{rows, []int32{0, int32(rows.Len)}})
		})
		return func(b *column.Batch) error {
			parts = append(parts, b.Pick(from).Clone())
			return nil
		}
	}))
}

func (s *scope) ReduceGroup(n *plan.Node, op plan.ReduceGroup) (plan.Rows, error) {
	f, err := s.prepare(n)
	if err != nil {
		return nil, err
	}
	var l plan.Layout
	keys, orders, args := l.AddAll(op.Keys), l.AddOrder(op.Order), l.AddAll(op.Call.Args)
	grouped, err := s.through(n, &l, group.New(s.space, l.Schema, keys, orders))
	return rawFlow(n, grouped).then(f.producing(op.Function, func(p *producer) push {
		return func(b *column.Batch) error { return p.callGroups(false, groups{b.Pick(args), group.Bounds(b, keys)}) }
	})), err
}

func (s *scope) CoGroup(n *plan.Node, op plan.CoGroup) (plan.Rows, error) {
	f, err := s.prepare(n)
	if err != nil {
		return nil, err
	}
	var layouts [2]plan.Layout
	var sides [2]group.Side
	var args [2][]int
	for i := range sides {
		l := &layouts[i]
		sides[i] = group.Side{Keys: l.AddAll(plan.KeysOfSide(op.Keys, i)), Order: l.AddOrder(op.Order[i])}
		args[i] = argumentsOfSide(l, op.Call, i)
		sides[i].Schema = l.Schema
	}
	grouper, err := group.NewCo(s.space, sides[0], sides[1])
	if err != nil {
		return nil, within(n, err)
	}
	for i, writer := range []func() column.Writer{grouper.Left, grouper.Right} {
		if err := s.drainInto(n, i, &layouts[i], writer); err != nil {
			return nil, err
		}
	}
	grouped, err := s.finish(n, grouper.Finish)
	return rawFlow(n, grouped).then(f.producing(op.Function, func(p *producer) push {
		return func(b *column.Batch) error {
			left, right, leftBounds, rightBounds := grouper.Split(b)
			return p.callGroups(false, groups{left.Pick(args[0]), leftBounds}, groups{right.Pick(args[1]), rightBounds})
		}
	})), err
}

// argumentsOfSide adds the arguments that parameter i takes to l. It returns the place of
// each of the call's arguments, where any place will do for those of the other parameter.
func argumentsOfSide(l *plan.Layout, call *expr.Expr, i int) []int {
	at := make([]int, len(call.Args))
	for _, ref := range call.Go.Args[i].Refs {
		if !ref.Absent {
			at[ref.Col] = l.Add(call.Args[ref.Col])
		}
	}
	return at
}
