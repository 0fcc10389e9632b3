package exec

import (
	"fmt"
	"reflect"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sorter"
)

// A dealer gives the partition of each row of a batch.
type dealer func(*column.Batch) ([]int, error)

func (s *scope) partition(n *plan.Node, op plan.Partition, in flow) (flow, error) {
	partitions := s.parallelism(n)
	switch op.Layout {
	case plan.Rebalance:
		if s.plan.Of(n).Bypass {
			return in.then(s.passing(n)), nil
		}
		in, err := s.evenly(n, in)
		return in.then(s.passing(n)), err
	case plan.ByRange:
		return s.partitionByRange(n, in)
	case plan.ByHash:
		var keys layout
		keys.addAll(n.Keys[0])
		return s.deal(n, in, func(start func(*worker, dealer) push) *stage {
			return &stage{node: n, start: func(w *worker, _ push) push {
				return start(w, func(b *column.Batch) ([]int, error) {
					targets := make([]int, b.Len)
					for i, hash := range key.Hash(keys.of(b).Cols, b.Len, nil) {
						targets[i] = int(hash % uint64(partitions))
					}
					return targets, nil
				})
			}}
		})
	}
	f, err := s.prepare(n)
	if err != nil {
		return flow{}, err
	}
	if among := s.job.Share.Place(n.ID).Partitions; among > 0 {
		return in.then(f.stage(func(c *caller, next push) push { return c.inSlices(c.withPartitions(among, next)) })), nil
	}
	return s.deal(n, in, func(start func(*worker, dealer) push) *stage {
		return f.stage(func(c *caller, _ push) push {
			c.SetConstant(c.Params[1], reflect.ValueOf(partitions))
			return c.inSlices(start(c.worker, func(b *column.Batch) ([]int, error) { return c.askPartitions(b, partitions) }))
		})
	})
}

// withPartitions passes rows on with their partitions as the last column.
func (c *caller) withPartitions(partitions int, next push) push {
	c.SetConstant(c.Params[1], reflect.ValueOf(partitions))
	return func(b *column.Batch) error {
		targets, err := c.askPartitions(b, partitions)
		if err != nil {
			return err
		}
		out := c.scope.passed(c.node, b)
		out.Cols[len(out.Cols)-1] = column.Load(column.SlotsOf(reflect.ValueOf(targets)), b.Len)
		return next(out)
	}
}

func (c *caller) askPartitions(b *column.Batch, partitions int) ([]int, error) {
	arg := c.node.Args[0]
	show := func(i int) string { return "key: " + arg.Show(b, i) }
	if _, err := arg.Store(b, c.Slots(c.Params[0], b.Len), c.unshare); err != nil {
		return nil, within(c.node, err)
	}
	targets := make([]int, b.Len)
	c.SetOperand(c.Result, column.SlotsOf(reflect.ValueOf(targets)), nil)
	if _, err := c.call(b.Len, show); err != nil {
		return nil, err
	}
	for i, target := range targets {
		if target < 0 || target >= partitions {
			return nil, within(c.node, fmt.Errorf("the function gave %d, but the partitions are 0 to %d\n  %s", target, partitions-1, show(i)))
		}
	}
	return targets, nil
}

// deal stores each row in a partition of n. makeStage supplies each worker's dealer to start.
func (s *scope) deal(n *plan.Node, in flow, makeStage func(start func(*worker, dealer) push) *stage) (flow, error) {
	rows := newStored(s.space, n.Schema, s.plan.Of(n).Need, s.parallelism(n))
	err := s.drain(in, makeStage(func(w *worker, targetsOf dealer) push {
		writers := rows.writers()
		return func(b *column.Batch) error {
			targets, err := targetsOf(b)
			if err != nil {
				return err
			}
			shares := make([][]int32, len(writers))
			for i, target := range targets {
				shares[target] = append(shares[target], int32(i))
			}
			for target, share := range shares {
				if len(share) > 0 && err == nil {
					err = w.add(n, writers[target], keep(rows.of(b), share))
				}
			}
			return err
		}
	}))
	if err != nil {
		return flow{}, err
	}
	return rows.firstFlow(n), within(n, rows.finish())
}

// partitionByRange sorts the rows, and cuts them into even partitions where the key changes.
func (s *scope) partitionByRange(n *plan.Node, in flow) (flow, error) {
	var l layout
	orders, at := l.addOrder(n.Order[0]), s.carry(&l, n, 0)
	sorted, err := s.through(n, in, &l, sorter.New(s.space, l.schema, orders, plan.NoLimit))
	if err != nil {
		return flow{}, err
	}
	all := newStored(s.space, l.schema, everything(l.schema), 0)
	if err := s.fill(all, n, rawFlow(n, sorted)); err != nil {
		return flow{}, err
	}
	partitions := int64(s.parallelism(n))
	cuts := []int64{0}
	var previous *column.Batch
	index, previousRow := int64(0), 0
	err = all.stream().Each(func(b *column.Batch) error {
		for i := range b.Len {
			due := int64(len(cuts)) < partitions && index >= all.count()*int64(len(cuts))/partitions
			if due && previous != nil && key.CompareRows(previous, previousRow, b, i, orders) != 0 {
				cuts = append(cuts, index)
			}
			previous, previousRow, index = b, i, index+1
		}
		return s.ctx.Err()
	})
	for int64(len(cuts)) <= partitions {
		cuts = append(cuts, index)
	}
	f := output(n, cutAt(all, cuts), at)
	f.partitions = int(partitions)
	return f, err
}

func everything(schema column.Schema) []bool {
	need := make([]bool, len(schema))
	for c := range need {
		need[c] = true
	}
	return need
}

// silent returns f, whose first rows are not to be counted as its node's.
func silent(f flow) flow {
	f.segments[0].replays = true
	return f
}

// evenly cuts the first input of n into partitions of equal size, keeping its order.
func (s *scope) evenly(n *plan.Node, in flow) (flow, error) {
	in.partitions = 0
	all, err := s.store(s.space, n.Inputs[0], in)
	if err != nil {
		return flow{}, err
	}
	cuts := make([]int64, s.parallelism(n)+1)
	for i := range cuts {
		cuts[i] = all.count() * int64(i) / int64(len(cuts)-1)
	}
	f := rawFlow(n, cutAt(all, cuts))
	f.partitions = len(cuts) - 1
	return f, nil
}

// cutAt returns a stream whose part i is the rows from cuts[i] to cuts[i+1].
func cutAt(all *stored, cuts []int64) column.Stream {
	return column.Parts(len(cuts)-1, func(i int, emit push) error {
		index := int64(0)
		return all.stream().Each(func(b *column.Batch) error {
			from, to := max(cuts[i]-index, 0), min(cuts[i+1]-index, int64(b.Len))
			if index += int64(b.Len); from >= to {
				return nil
			}
			return emit(slice(b, int(from), int(to)))
		})
	})
}

// partitioned returns in as it is if it has partitions, and cut evenly if not.
func (s *scope) partitioned(n *plan.Node, in flow) (flow, error) {
	if in.partitions > 0 && (n.Parallelism == 0 || s.parallelism(n) == in.partitions) {
		return in, nil
	}
	if in.partitions > 0 && s.parallelism(n) > 1 {
		return flow{}, within(n, fmt.Errorf("its parallelism is %d, but its input has %d partitions: set the parallelism where the rows are partitioned",
			s.parallelism(n), in.partitions))
	}
	return s.evenly(n, in)
}

func (s *scope) sortPartition(n *plan.Node, in flow) (flow, error) {
	in, err := s.partitioned(n, in)
	var l layout
	orders, at := l.addOrder(n.Order[0]), s.carry(&l, n, 0)
	return in.then(&stage{node: n, start: func(w *worker, next push) push {
		var sort *sorter.Sorter
		var writer column.Writer
		rows := int64(0)
		w.onChunkEnd(func(failed bool) error {
			if sort == nil || failed {
				return nil
			}
			defer sort.Close()
			sorted, err := sort.Finish(1)
			if sort = nil; err != nil {
				return within(n, err)
			}
			return sorted.Each(func(b *column.Batch) error { return next(spread(b, at)) })
		})
		return func(b *column.Batch) error {
			if sort == nil {
				sort = sorter.New(s.space, l.schema, orders, plan.NoLimit)
				writer = sort.Writer()
			}
			rows += int64(b.Len)
			return within(n, writer.Add(l.of(b), rows-int64(b.Len)))
		}
	}}), err
}

func (s *scope) mapPartition(n *plan.Node, in flow) (flow, error) {
	in, err := s.partitioned(n, in)
	if err != nil {
		return flow{}, err
	}
	f, err := s.prepare(n)
	if err != nil {
		return flow{}, err
	}
	var l layout
	at := l.addColumns(n.Inputs[0].Schema, usedColumns(n, 0))
	flatten := n.Func.Output().Kind() == reflect.Slice
	return in.then(f.stage(func(c *caller, next push) push {
		var parts []*column.Batch
		c.worker.onChunkEnd(func(failed bool) error {
			if failed {
				return nil
			}
			rows := spread(column.ConcatBatches(l.schema, parts...), at)
			parts = nil
			return c.callGroups(flatten, next, groups{rows, []int32{0, int32(rows.Len)}})
		})
		return func(b *column.Batch) error {
			parts = append(parts, l.of(b).Clone())
			return nil
		}
	})), nil
}

// usedColumns marks the columns of input i that n's function reads.
func usedColumns(n *plan.Node, i int) []bool {
	used := make([]bool, len(n.Inputs[i].Schema))
	for _, ref := range n.Args[i].Refs {
		used[ref.Col] = true
	}
	return used
}
