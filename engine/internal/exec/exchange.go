package exec

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sorter"
)

// Exchange puts rows into partitions. On a cluster, exchanges are the edges between stages instead.
func (s *scope) Exchange(n *plan.Node, op plan.Exchange) (plan.Rows, error) {
	keys := placesIn(n.Inputs[0], plan.KeysOf(op.Keys))
	switch op.Route {
	case plan.ByHash:
		return s.deal(n, func(b *column.Batch, targets []int) error {
			for i, hash := range key.Hash(b.Pick(keys).Cols, b.Len, nil) {
				targets[i] = int(hash % uint64(n.Subtasks))
			}
			return nil
		})
	case plan.ByColumn:
		return s.deal(n, func(b *column.Batch, targets []int) error { return plan.Targets(b.Cols[keys[0]], n.Subtasks, targets) })
	case plan.ByRange:
		return s.partitionByRange(n, op)
	}
	return s.evenly(n)
}

// deal stores each row in the partition of n that is chosen for it.
func (s *scope) deal(n *plan.Node, choose func(b *column.Batch, targets []int) error) (flow, error) {
	in, err := s.flowOf(n.Inputs[0])
	if err != nil {
		return flow{}, err
	}
	rows, at := newStored(s.space, n.Schema(), n.Subtasks), placesIn(n.Inputs[0], plan.Refs(n.Columns))
	err = s.drain(in, &transform{node: n, start: func(w *worker, _ push) push {
		writers := rows.writers()
		return func(b *column.Batch) error {
			targets := make([]int, b.Len)
			err := within(n, choose(b, targets))
			targetRows := make([][]int32, len(writers))
			for i, target := range targets {
				targetRows[target] = append(targetRows[target], int32(i))
			}
			for target, rows := range targetRows {
				if len(rows) > 0 && err == nil {
					err = w.add(n, writers[target], keep(b.Pick(at), rows))
				}
			}
			return err
		}
	}})
	if err == nil {
		err = within(n, rows.finish())
	}
	return output(n, rows.stream(), plan.IDs(n.Columns)), err
}

// partitionByRange sorts the rows, and cuts them into even partitions where the key changes.
func (s *scope) partitionByRange(n *plan.Node, op plan.Exchange) (flow, error) {
	var l plan.Layout
	orders := l.AddOrder(op.Keys)
	carry(&l, n, 0)
	sorted, err := s.through(n, &l, sorter.New(s.space, l.Schema, orders, plan.NoLimit))
	if err != nil {
		return flow{}, err
	}
	all := newStored(s.space, l.Schema, 0)
	if err := s.fill(all, n, rawFlow(n, sorted), column.Range(0, len(l.Schema))); err != nil {
		return flow{}, err
	}
	partitions := int64(n.Subtasks)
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
	return output(n, cutAt(all, cuts), idsOf(l.Refs)), err
}

// evenly cuts the input of n into partitions of equal size, keeping its order.
func (s *scope) evenly(n *plan.Node) (flow, error) {
	all, err := s.store(s.space, n.Inputs[0])
	if err != nil {
		return flow{}, err
	}
	cuts := make([]int64, n.Subtasks+1)
	for i := range cuts {
		cuts[i] = all.count() * int64(i) / int64(n.Subtasks)
	}
	return output(n, cutAt(all, cuts), plan.IDs(n.Inputs[0].Columns)), nil
}

// cutAt returns a stream whose part i is the rows from cuts[i] to cuts[i+1].
func cutAt(all *stored, cuts []int64) column.Stream {
	return column.Parts(len(cuts)-1, func(i int, emit push) error {
		index := int64(0)
		return all.stream().Each(func(b *column.Batch) error {
			from, to := max(cuts[i]-index, 0), min(cuts[i+1]-index, int64(b.Len))
			index += int64(b.Len)
			if from >= to {
				return nil
			}
			return emit(slice(b, int(from), int(to)))
		})
	})
}

// inEachPartition is following, for a transform that takes each chunk for a partition.
func (s *scope) inEachPartition(n *plan.Node, tr *transform) (flow, error) {
	if s.job.Subtask == nil {
		return s.following(n, tr)
	}
	// A subtask of a cluster is one partition, in however many blocks it has come.
	all, err := s.store(s.space, n.Inputs[0])
	if err != nil {
		return flow{}, err
	}
	return rawFlow(n, cutAt(all, []int64{0, all.count()})).then(tr), nil
}

func (s *scope) sortPartitions(n *plan.Node, op plan.Sort) (flow, error) {
	var l plan.Layout
	orders, at := l.AddOrder(op.Keys), carry(&l, n, 0)
	from := placesIn(n.Inputs[0], l.Refs)
	return s.inEachPartition(n, &transform{node: n, start: func(w *worker, next push) push {
		var sort *sorter.Sorter
		var writer column.Writer
		rows := int64(0)
		w.onChunkEnd(func(failed bool) error {
			if sort == nil || failed {
				return nil
			}
			defer sort.Close()
			sorted, err := sort.Finish(1)
			sort = nil
			if err != nil {
				return within(n, err)
			}
			return sorted.Each(func(b *column.Batch) error { return next(b.Pick(at)) })
		})
		return func(b *column.Batch) error {
			if sort == nil {
				sort = sorter.New(s.space, l.Schema, orders, plan.NoLimit)
				writer = sort.Writer()
			}
			rows += int64(b.Len)
			return within(n, writer.Add(b.Pick(from), rows-int64(b.Len)))
		}
	}})
}
