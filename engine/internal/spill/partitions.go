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
	blockSize, held := min(max(w.to.store.space.Quota()/Fanout/2, 8<<10), 256<<10), int64(0)
	for part, rows := range w.rows {
		open := w.open[part]
		if len(rows) > 0 {
			if open == nil {
				w.open[part] = column.NewBatch(w.to.schema, 0)
			} else if open.Used() >= blockSize || open.Len+len(rows) > column.BatchRows {
				if err := w.flush(part, true); err != nil {
					return err
				}
			}
			w.open[part].AppendRows(b, rows)
			w.rows[part] = rows[:0]
		}
		if open != nil {
			held += w.open[part].Size()
		}
	}
	w.account.Force(held)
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

// flush stores the rows of one partition. more says that as many again are likely to follow.
func (w *PartitionWriter) flush(part int, more bool) error {
	if w.open[part] == nil || w.open[part].Len == 0 {
		return nil
	}
	b := w.open[part]
	block, err := w.to.store.Put(b)
	if err != nil {
		return err
	}
	w.blocks[part], w.open[part] = append(w.blocks[part], block), nil
	w.stored[part] += int64(block.Rows)
	if more && block.OnDisk() {
		b.Reset()
		w.open[part] = b
	} else if more {
		w.open[part] = b.Like()
	}
	return nil
}

// Finish ends the input.
func (p *Partitions) Finish() error {
	for _, w := range p.writers.Take() {
		for part := range Fanout {
			if err := w.flush(part, false); err != nil {
				return err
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
