package spill

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

const fanoutBits = 6

// Fanout is the number of partitions, and MaxDepth how often they can be split again.
const (
	Fanout   = 1 << fanoutBits
	MaxDepth = 4
)

// Partitions divide rows by the hash of their keys, so that each can be dealt with alone.
// Those of depth 0 go by the top bits of the hash, and each further depth by the next bits,
// so taking them in turn visits the keys in order of hash however deep they were split.
type Partitions struct {
	store   *Store
	schema  column.Schema
	keys    []int
	depth   int
	writers Workers[*PartitionWriter]
	blocks  [Fanout][]*Block
}

// NewPartitions returns empty partitions of depth 0.
func NewPartitions(space *Space, schema column.Schema, keys []int) *Partitions {
	return &Partitions{store: NewStore(space, schema), schema: schema, keys: keys}
}

// A PartitionWriter adds rows for one goroutine.
type PartitionWriter struct {
	to      *Partitions
	account *Account
	hashes  []uint64
	rows    [Fanout][]int32
	open    [Fanout]*column.Batch
	blocks  [Fanout][]*Block
	stored  [Fanout]int64 // the rows of those
	room    [Fanout]int   // the rows that each open batch is made for
	added   int64
}

// Writer returns a new writer.
func (p *Partitions) Writer() *PartitionWriter {
	return p.writers.Add(&PartitionWriter{to: p, account: p.store.space.Account()})
}

// Add copies the rows of b to their partitions.
func (w *PartitionWriter) Add(b *column.Batch) error {
	w.hashes = key.Hash(b.Pick(w.to.keys).Cols, b.Len, w.hashes)
	shift := 64 - fanoutBits*(w.to.depth+1)
	for i, h := range w.hashes {
		rows := &w.rows[h>>shift%Fanout]
		*rows = append(*rows, int32(i))
	}
	w.added += int64(b.Len)
	held := int64(0)
	for part, rows := range w.rows {
		if err := w.append(part, b, rows); err != nil {
			return err
		}
		w.rows[part] = rows[:0]
		if w.open[part] != nil {
			held += w.open[part].Size()
		}
	}
	w.account.Force(held)
	return nil
}

// append copies rows of b to one partition.
func (w *PartitionWriter) append(part int, b *column.Batch, rows []int32) error {
	blockSize := min(max(w.to.store.space.Quota()/Fanout/2, 8<<10), 256<<10)
	for len(rows) > 0 {
		if open := w.open[part]; open == nil {
			w.open[part], w.room[part] = column.NewBatch(w.to.schema, 0), leastBlockRows
		} else if open.Len == w.room[part] || open.Used() >= blockSize {
			if err := w.next(part, blockSize); err != nil {
				return err
			}
		}
		fitting := min(len(rows), w.room[part]-w.open[part].Len)
		w.open[part].AppendRows(b, rows[:fitting])
		rows = rows[fitting:]
	}
	return nil
}

const leastBlockRows = 256

// next stores the open batch of a partition, and opens another. Each has its full size from the start, and
// they get longer as the rows go on: so none is copied to grow, and little of the last one is left empty.
func (w *PartitionWriter) next(part int, blockSize int64) error {
	full := w.open[part]
	block, err := w.flush(part)
	if err != nil {
		return err
	}
	fitting := blockSize * int64(full.Len) / max(full.Used(), 1)
	w.room[part] = int(min(max(w.added/Fanout/2, leastBlockRows), max(fitting, 1), column.BatchRows))
	if block.OnDisk() && w.room[part] <= full.Len {
		full.Reset()
		w.open[part] = full
	} else {
		w.open[part] = full.Like(w.room[part])
	}
	return nil
}

// Stored returns how many rows [PartitionWriter.Withdraw] would give.
func (w *PartitionWriter) Stored(part int) int64 { return w.stored[part] }

// Withdraw takes the writer's full blocks out of a partition.
func (w *PartitionWriter) Withdraw(part int) []*Block {
	blocks := w.blocks[part]
	w.blocks[part], w.stored[part] = nil, 0
	return blocks
}

// flush stores the open batch of one partition.
func (w *PartitionWriter) flush(part int) (*Block, error) {
	block, err := w.to.store.Put(w.open[part])
	if err != nil {
		return nil, err
	}
	w.blocks[part], w.open[part] = append(w.blocks[part], block), nil
	w.stored[part] += int64(block.Rows)
	return block, nil
}

// Finish ends the input.
func (p *Partitions) Finish() error {
	for _, w := range p.writers.Take() {
		for part, open := range w.open {
			if open != nil {
				if _, err := w.flush(part); err != nil {
					return err
				}
			}
			p.blocks[part] = append(p.blocks[part], w.blocks[part]...)
		}
		w.account.Release()
		*w = PartitionWriter{}
	}
	return nil
}

// Blocks returns one partition, after Finish.
func (p *Partitions) Blocks(part int) []*Block { return p.blocks[part] }

// Rows returns the number of rows in one partition.
func (p *Partitions) Rows(part int) (rows int) {
	for _, block := range p.blocks[part] {
		rows += block.Rows
	}
	return rows
}

// Size returns the bytes that one partition takes in memory.
func (p *Partitions) Size(part int) (size int64) {
	for _, block := range p.blocks[part] {
		size += block.Size
	}
	return size
}

// Free gives back the memory of a partition that has been dealt with.
func (p *Partitions) Free(part int) {
	for _, block := range p.blocks[part] {
		block.Free()
	}
}

// CanSplit reports whether [Partitions.Split] may be called.
func (p *Partitions) CanSplit() bool { return p.depth < MaxDepth }

// Split divides one partition further. The caller closes the result.
func (p *Partitions) Split(part int) (*Partitions, error) {
	finer := NewPartitions(p.store.space, p.schema, p.keys)
	finer.depth = p.depth + 1
	if err := EachBatch(p.blocks[part], finer.Writer().Add); err != nil {
		return nil, err
	}
	return finer, finer.Finish()
}

// Close removes the partitions' file.
func (p *Partitions) Close() { p.store.Close() }
