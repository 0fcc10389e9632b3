// Package values has the sources whose rows come from the program, not from files:
// slices, sequences, rows that an earlier job kept, and the user's own generators.
package values

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/source"
)

// A StreamReader reads a stream, with a chunk for each part.
type StreamReader struct {
	Stream column.Stream
	Total  int64  // rows, or 0 if unknown
	Stop   func() // called by Close; may be nil
	done   atomic.Int64
}

// NewCursor implements [source.Reader].
func (r *StreamReader) NewCursor() source.Cursor { return &streamCursor{reader: r} }

// Progress implements [source.Reader].
func (r *StreamReader) Progress() (done, total int64) { return r.done.Load(), r.Total }

// Close implements [source.Reader].
func (r *StreamReader) Close() error {
	if r.Stop != nil {
		r.Stop()
	}
	return nil
}

type streamCursor struct {
	reader *StreamReader
	part   column.Part
}

func (c *streamCursor) Claim() (err error) {
	if c.part, err = c.reader.Stream(); c.part == nil && err == nil {
		return io.EOF
	}
	return err
}

func (c *streamCursor) Read(emit func(*column.Batch) error) error {
	return c.part(func(b *column.Batch) error {
		c.reader.done.Add(int64(b.Len))
		return emit(b)
	})
}

// readRange cuts the rows 0 to total into chunks, enough for every worker to have one.
func readRange(total uint64, request source.Request, batch func(from uint64, n int) *column.Batch) source.Reader {
	const batchesPerChunk = 16
	next, end := uint64(0), total
	if parts := uint64(request.Parts); parts > 1 {
		cut := func(i uint64) uint64 { return total/parts*i + min(i, total%parts) }
		next, end = cut(uint64(request.Part)), cut(uint64(request.Part)+1)
	}
	rows, unfed := uint64(request.BatchRows), uint64(max(request.Workers, 1))
	return &StreamReader{Total: int64(min(end-next, 1<<62)), Stream: func() (column.Part, error) {
		if next == end {
			return nil, nil
		}
		from := next
		to := from + min(batchesPerChunk*rows, (end-from-1)/unfed+1)
		next, unfed = to, max(unfed-1, 1)
		return func(emit func(*column.Batch) error) error {
			for ; from < to; from += min(rows, to-from) {
				if err := emit(batch(from, int(min(rows, to-from)))); err != nil {
					return err
				}
			}
			return nil
		}, nil
	}}
}

// A Collection is rows held in memory.
type Collection struct {
	Call   string
	Fields column.Schema
	Rows   *column.Batch
}

// FromSlice copies the elements of a slice.
func FromSlice(call string, slice reflect.Value) Collection {
	records := column.SlotsOf(slice)
	if slice.Len() == 0 {
		records = column.MakeSlots(records.Type, 0)
	}
	rows := bind.Load(records, slice.Len(), nil).Snapshot()
	return Collection{Call: call, Fields: bind.Columns(records.Type), Rows: rows}
}

// Schema implements [source.Source].
func (c Collection) Schema() column.Schema { return c.Fields }

func (c Collection) String() string {
	if c.Rows.Len == 1 {
		return c.Call + " 1 record"
	}
	return fmt.Sprintf("%s %d records", c.Call, c.Rows.Len)
}

// Statistics implements [source.Surveyor].
func (c Collection) Statistics() source.Statistics {
	return source.Statistics{Rows: int64(max(c.Rows.Len, 1))}
}

// Size implements [source.Source].
func (c Collection) Size() int64 { return c.Rows.Size() + 1 }

// Open implements [source.Source].
func (c Collection) Open(_ context.Context, request source.Request) (source.Reader, error) {
	rows := c.Rows.Pick(request.Columns)
	return readRange(uint64(rows.Len), request, func(from uint64, n int) *column.Batch {
		return rows.Slice(int(from), int(from)+n)
	}), nil
}

// A Sequence is the integers From to To, both included. There must be fewer than 1<<64.
type Sequence struct{ From, To int64 }

// Schema implements [source.Source].
func (Sequence) Schema() column.Schema { return bind.Columns(column.Int64Type.Go) }

func (s Sequence) String() string { return fmt.Sprintf("GenerateSequence %d to %d", s.From, s.To) }

func (s Sequence) count() uint64 { return uint64(s.To-s.From) + 1 }

// Size implements [source.Source].
func (s Sequence) Size() int64 { return int64(min(s.count(), 1<<56)) * 8 }

// Open implements [source.Source].
func (s Sequence) Open(_ context.Context, request source.Request) (source.Reader, error) {
	return readRange(s.count(), request, func(from uint64, n int) *column.Batch {
		b := &column.Batch{Len: n}
		if len(request.Columns) > 0 {
			b.Cols = []*column.Vector{column.Positions(s.From+int64(from), n)}
		}
		return b
	}), nil
}

// Stored is rows that a job has computed, as a source.
type Stored struct {
	Fields     column.Schema
	Rows       int64
	Stream     func() column.Stream
	Partitions int // if positive, the stream has a part for each partition
}

// Schema implements [source.Source].
func (s Stored) Schema() column.Schema { return s.Fields }

func (s Stored) String() string { return fmt.Sprintf("Cache %d rows kept", s.Rows) }

// Statistics implements [source.Surveyor].
func (s Stored) Statistics() source.Statistics { return source.Statistics{Rows: max(s.Rows, 1)} }

// Size implements [source.Source].
func (s Stored) Size() int64 { return s.Rows*int64(len(s.Fields))*8 + 1 }

// Open implements [source.Source].
func (s Stored) Open(_ context.Context, request source.Request) (source.Reader, error) {
	if request.Part > 0 {
		return &StreamReader{Stream: column.StreamOf()}, nil
	}
	pick := func(b *column.Batch) *column.Batch { return b.Pick(request.Columns) }
	return &StreamReader{Total: s.Rows, Stream: s.Stream().Map(pick)}, nil
}
