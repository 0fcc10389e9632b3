package aggregate

import (
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A shard is the table of one partition, which all writers fill while the input goes on. It takes many
// rows at a time, and so is in the cache for most of them. Memory then follows the groups, not the rows.
//
// A shard that merges too few rows, or does not fit, is closed. Its partition then waits for the end of the input.
type shard struct {
	sync.Mutex
	table   *table // nil before its first rows, and once it is closed
	account *spill.Account
	groups  atomic.Int64
	closed  atomic.Bool
}

// leastFill is how many rows make it worth fetching a shard into the cache, if it has fewer groups than that.
const leastFill = 4 * column.BatchRows

// fillShards hands each shard the rows that the writer has for it, if they are enough.
func (w *writer) fillShards() error {
	if len(w.table.bags) > 0 { // these keep every value, so nothing would be saved
		return nil
	}
	for part := range w.shards {
		s := &w.shards[part]
		if s.closed.Load() || w.toRows.Stored(part)+w.toStates.Stored(part) < max(leastFill, s.groups.Load()) {
			continue
		}
		if err := w.fill(s, part); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) fill(s *shard, part int) error {
	if !s.TryLock() { // the next batch tries again
		return nil
	}
	defer s.Unlock()
	if s.closed.Load() {
		return nil
	}
	if s.table == nil {
		groups := key.NewTable(w.rows[:w.keys])
		groups.Reserve(leastFill / 8)
		s.table, s.account = w.tableOf(groups), w.space.Account()
	}
	if err := s.take(w.toStates.Withdraw(part), w.toRows.Withdraw(part)); err != nil {
		return err
	}
	groups, size := int64(s.table.groups.Len()), s.table.size()
	s.groups.Store(groups)
	// Any array of the table may double with the next rows.
	if groups < s.table.taken/8*7 && size < maxTableBytes/8 && s.account.Keep(2*size) {
		return nil
	}
	return s.close(w.toStates.Add)
}

// take merges blocks of states and of rows, and frees them.
func (s *shard) take(states, rows []*spill.Block) error {
	if err := spill.Consume(states, s.table.merge); err != nil {
		return err
	}
	return spill.Consume(rows, s.table.add)
}

// close passes on the shard's state, if it has any.
func (s *shard) close(emit func(*column.Batch) error) error {
	s.closed.Store(true)
	if s.table == nil {
		return nil
	}
	defer s.drop()
	return s.table.export(emit)
}

func (s *shard) drop() {
	s.table = nil
	s.account.Release()
}

// finishShard passes on the groups of a shard that is open. The writers had few rows left for it, so they need no budget.
func (a *Aggregator) finishShard(part int, emit func(*column.Batch) error) error {
	s := &a.shards[part]
	defer s.drop()
	if err := s.take(a.partitions.states.Blocks(part), a.partitions.rows.Blocks(part)); err != nil {
		return err
	}
	return s.table.results(0, s.table.groups.Len(), emit)
}
