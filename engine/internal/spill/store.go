package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/column"
)

// A Store keeps batches of one schema, in memory while the budget allows and in a
// file after that. It may be used by several goroutines at once.
type Store struct {
	space   *Space
	codec   *codec.Codec
	account *Account

	mu     sync.Mutex
	held   int64
	file   *os.File // made when first needed
	end    int64
	closed bool
}

// NewStore returns an empty store.
func NewStore(space *Space, schema column.Schema) *Store {
	s := &Store{space: space, codec: codec.NewLocal(schema, space.codecs), account: space.Account()}
	space.mu.Lock()
	defer space.mu.Unlock()
	space.stores[s] = true
	return s
}

// A Block is one batch in a [Store].
type Block struct {
	Rows int
	Size int64 // in memory

	store          *Store
	batch          *column.Batch // nil if it is in the file
	offset, length int64
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Put adds b, which the store now owns.
func (s *Store) Put(b *column.Batch) (*Block, error) {
	size := b.Size()
	s.mu.Lock()
	fits := s.account.Keep(s.held + size)
	if fits {
		s.held += size
	}
	s.mu.Unlock()
	if !fits {
		return s.Write(b)
	}
	return &Block{Rows: b.Len, Size: size, store: s, batch: b}, nil
}

// Write adds b to the file, whatever room there is in memory, and does not keep it.
func (s *Store) Write(b *column.Batch) (*Block, error) {
	if err := s.space.Err(); err != nil {
		return nil, err
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	data, err := s.codec.Append((*buffer)[:0], b)
	if err != nil {
		return nil, fmt.Errorf("the rows exceed the memory limit of %s and must go to disk: %w", FormatSize(s.space.Limit()), err)
	}
	*buffer = data
	file, offset, err := s.extend(int64(len(data)))
	if err == nil {
		_, err = file.WriteAt(data, offset)
	}
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // the file has no name that the user could find
		}
		return nil, fmt.Errorf("cannot spill rows to %s: %w (make room there, set TMPDIR to another folder, or raise the memory limit of %s)",
			os.TempDir(), err, FormatSize(s.space.Limit()))
	}
	s.space.budget.spilled.Add(int64(len(data)))
	return &Block{Rows: b.Len, Size: max(int64(len(data)), b.Size()/2), store: s, offset: offset, length: int64(len(data))}, nil
}

// extend reserves a range at the end of the file.
func (s *Store) extend(length int64) (file *os.File, offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, 0, fs.ErrClosed
	}
	if s.file == nil {
		if s.file, err = createFile(); err != nil {
			return nil, 0, err
		}
	}
	s.end += length
	return s.file, s.end - length, nil
}

// Close gives back the store's memory and removes its file.
func (s *Store) Close() {
	s.mu.Lock()
	s.closed, s.held = true, 0
	s.account.Release()
	if s.file != nil {
		s.file.Close()
	}
	s.mu.Unlock()
	s.space.mu.Lock()
	defer s.space.mu.Unlock()
	delete(s.space.stores, s)
}

// OnDisk reports whether loading the block takes new memory.
func (b *Block) OnDisk() bool { return b.length > 0 }

// Load returns the batch.
func (b *Block) Load() (*column.Batch, error) {
	if !b.OnDisk() {
		return b.batch, nil
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = column.Grow((*buffer)[:0], int(b.length))[:b.length]
	if _, err := b.store.file.ReadAt(*buffer, b.offset); err != nil {
		return nil, fmt.Errorf("cannot read spilled rows back: %w", err)
	}
	return b.store.codec.Decode(*buffer)
}

// Free gives back the block's memory. It cannot be loaded afterwards.
func (b *Block) Free() {
	if b.batch == nil {
		return
	}
	b.batch = nil
	s := b.store
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = max(0, s.held-b.Size)
	s.account.Force(s.held)
}

// EachBatch loads the blocks in turn, until the job ends or visit fails.
func EachBatch(blocks []*Block, visit func(*column.Batch) error) error {
	for _, block := range blocks {
		if err := block.store.space.Err(); err != nil {
			return err
		}
		b, err := block.Load()
		if err == nil {
			err = visit(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Consume is [EachBatch] for blocks that are needed no more, and frees each in turn.
func Consume(blocks []*Block, visit func(*column.Batch)) error {
	next := 0
	return EachBatch(blocks, func(b *column.Batch) error {
		visit(b)
		blocks[next].Free()
		next++
		return nil
	})
}
