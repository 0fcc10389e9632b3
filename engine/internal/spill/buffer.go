package spill

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
)

// A Buffer keeps rows so that they can be read any number of times, in input order.
type Buffer struct {
	store   *Store
	schema  column.Schema
	writers Workers[*bufferWriter]
	blocks  []placedBlock
	rows    int64
}

type placedBlock struct {
	*Block
	pos int64
}

// NewBuffer returns an empty buffer.
func NewBuffer(space *Space, schema column.Schema) *Buffer {
	return &Buffer{store: NewStore(space, schema), schema: schema}
}

// Writer returns a writer for one goroutine.
func (b *Buffer) Writer() column.Writer {
	return b.writers.Add(&bufferWriter{buffer: b, dictionaries: map[int]keptDictionary{}})
}

// A bufferWriter joins small batches that follow on from each other.
type bufferWriter struct {
	buffer *Buffer
	blocks []placedBlock
	open   *column.Batch
	pos    int64 // of open

	dictionaries map[int]keptDictionary // the latest of each column
}

type keptDictionary struct{ original, copy *column.Vector }

func (w *bufferWriter) Add(b *column.Batch, pos int64) error {
	const enoughRows, enoughBytes = column.BatchRows / 4, 256 << 10
	if b.Len == 0 {
		return nil
	}
	if w.open != nil && (pos != w.pos+int64(w.open.Len) || b.Len >= enoughRows) {
		if err := w.flush(); err != nil {
			return err
		}
	}
	if b.Len >= enoughRows {
		w.open, w.pos = &column.Batch{Len: b.Len, Cols: make([]*column.Vector, len(w.buffer.schema))}, pos
		for c := range w.open.Cols {
			w.open.Cols[c] = w.copyOf(c, b.Cols[c])
		}
		return w.flush()
	}
	if w.open == nil {
		w.open, w.pos = column.NewBatch(w.buffer.schema, b.Len), pos
	}
	// A function may have returned what the program goes on to change.
	w.open.AppendRows(b.Snapshot(), column.Sequence(b.Len))
	if w.open.Len >= enoughRows || w.open.Size() >= enoughBytes {
		return w.flush()
	}
	return nil
}

// copyOf returns a copy of column c of a batch. Text with a small dictionary keeps its codes, which make it quick to filter and group.
func (w *bufferWriter) copyOf(c int, v *column.Vector) *column.Vector {
	const mostBytesPerRow = 4
	if v.Dictionary == nil || v.Dictionary.Len == 0 || len(v.Dictionary.Data) > mostBytesPerRow*v.Len {
		copied := column.New(w.buffer.schema[c].Type, v.Len)
		copied.AppendRows(v.Snapshot(), column.Sequence(v.Len))
		return copied
	}
	if w.dictionaries[c].original != v.Dictionary {
		w.dictionaries[c] = keptDictionary{v.Dictionary, v.Dictionary.Clone().Retype(w.buffer.schema[c].Type)}
	}
	dictionary, codes := w.dictionaries[c].copy, slices.Clone(v.Codes[:v.Len])
	for i, missing := range v.Null {
		if missing {
			codes[i] = 0
		}
	}
	copied := dictionary.Take(codes)
	copied.Null, copied.Codes, copied.Dictionary = slices.Clone(v.Null), codes, dictionary
	return copied
}

func (w *bufferWriter) flush() error {
	if w.open == nil {
		return nil
	}
	block, err := w.buffer.store.Put(w.open)
	w.open = nil
	if err == nil {
		w.blocks = append(w.blocks, placedBlock{block, w.pos})
	}
	return err
}

// Finish ends the input, and returns the first [Buffer.Stream].
func (b *Buffer) Finish(int) (column.Stream, error) {
	for _, w := range b.writers.Take() {
		if err := w.flush(); err != nil {
			return nil, err
		}
		b.blocks = append(b.blocks, w.blocks...)
	}
	slices.SortFunc(b.blocks, func(x, y placedBlock) int { return cmp.Compare(x.pos, y.pos) })
	b.rows = 0
	for _, block := range b.blocks {
		b.rows += int64(block.Rows)
	}
	return b.Stream(), nil
}

// Rows returns the number of rows, after Finish.
func (b *Buffer) Rows() int64 { return b.rows }

// Stream reads the rows, also after the context of the buffer's space has ended.
func (b *Buffer) Stream() column.Stream { return b.stream(false) }

// Drain is the last [Buffer.Stream]. It frees the rows as it goes.
func (b *Buffer) Drain() column.Stream { return b.stream(true) }

func (b *Buffer) stream(frees bool) column.Stream {
	const blocksPerPart = 4
	parts := slices.Collect(slices.Chunk(b.blocks, blocksPerPart))
	return column.Parts(len(parts), func(i int, emit func(*column.Batch) error) error {
		for _, block := range parts[i] {
			batch, err := block.Load()
			if frees {
				block.Free()
			}
			if err == nil {
				err = emit(batch)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Close frees the buffer before its space is closed.
func (b *Buffer) Close() { b.store.Close() }
