package chunk

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/vfs"
)

const (
	// usualSize keeps a chunk, its index and its columns in one core's cache.
	usualSize = 256 << 10

	// Slack is how far past its length a chunk's Data can be read, so that parsers may load whole words.
	Slack = 32
)

// A Framing says where the records of one file are.
type Framing struct {
	// Skip is the number of bytes before the first record, all of which have been peeked at.
	Skip int
	// LineEnd is what is counted to number the lines.
	LineEnd string
	// Cut returns the length of the whole records that data starts with, which may be 0.
	// data starts at a record, and more may follow it.
	Cut func(data []byte) int
	// NewCut, if Cut has memory of its own, returns one for another reading.
	NewCut func() func(data []byte) int
	// Sync, if not nil, returns the offset of a record that starts in data, or 0. data starts anywhere.
	// It may be mistaken, where only the file's start can tell. LineEnd must then be one byte.
	Sync func(data []byte) int
	// Tail is the least that the file's last chunk holds, so that the file's end is seen in one piece.
	Tail int
	// Unwanted, if not nil, reports that nothing is wanted of the file from an offset on.
	Unwanted func(offset int64) bool
	// TooLong adds a likely cause to the refusal of a record above MaxRecord.
	TooLong string
	// Layout is the format's own, and comes back with each chunk.
	Layout any
}

// A Chunk is whole records of one file. Its memory serves the next call of [Reader.Next].
type Chunk struct {
	Data   []byte
	File   string // the name to show
	Layout any
	// First and Last mark the file's first and last chunk. The last may be empty, and may lack a line end.
	First, Last bool
	// Offset is where Data starts in the file's text, and Lines counts its line ends.
	Offset int64
	Lines  int

	file        *File
	framing     Framing
	lineEnd     []byte
	firstLine   int64
	linesBefore func() int64 // those before the split, if firstLine counts from its start
	// The latest answer of Line, since questions mostly come in order.
	knownOffset int
	knownLine   int64
}

// Line returns the number of the line that holds Data[offset], counted from 1.
func (c *Chunk) Line(offset int) int64 {
	if offset < c.knownOffset {
		c.knownOffset, c.knownLine = 0, c.firstLine
	}
	c.knownLine += int64(bytes.Count(c.Data[c.knownOffset:offset], c.lineEnd))
	c.knownOffset = offset
	if c.linesBefore != nil {
		return c.linesBefore() + c.knownLine
	}
	return c.knownLine
}

// A Reader gives the chunks of an [InputSplit] of some files, in order. Only Progress may be called concurrently.
type Reader struct {
	ctx   context.Context
	input Input
	files []vfs.File // not yet opened
	frame func(*File) (Framing, error)
	split InputSplit

	total, before int64 // the stored bytes of all files, and of those before the open one
	done          atomic.Int64

	file    *File
	framing Framing
	carry   []byte // read, but past the last cut
	offset  int64
	line    int64
	// linesBefore is as in Chunk. endsEarly says that the split ends before the file does.
	linesBefore func() int64
	endsEarly   bool
}

// NewReader returns a reader of files. It calls frame as it opens each.
func (in Input) NewReader(ctx context.Context, files []vfs.File, split InputSplit, frame func(*File) (Framing, error)) *Reader {
	r := &Reader{ctx: ctx, input: in, files: files, frame: frame, split: split}
	for _, f := range files {
		r.total += max(f.Size, 0)
	}
	return r
}

// Progress returns the stored bytes that have been read, and their total, or 0 if that is unknown.
func (r *Reader) Progress() (done, total int64) { return r.done.Load(), r.total }

// Next fills c with the next chunk, or returns io.EOF.
func (r *Reader) Next(c *Chunk) error {
	for {
		if r.file == nil {
			if err := r.openNext(); err != nil {
				return err
			}
		}
		if unwanted := r.framing.Unwanted; unwanted != nil && r.offset > 0 && unwanted(int64(r.framing.Skip)+r.offset) {
			if err := r.endFile(); err != nil {
				return err
			}
			continue
		}
		return r.cut(c)
	}
}

// openNext opens the next file that has records in the split.
func (r *Reader) openNext() error {
	start, end := r.split.bounds(r.total)
	for len(r.files) > 0 && r.before < end {
		next, from, to := r.files[0], start-r.before, end-r.before
		r.files = r.files[1:]
		if from > 0 && (from >= next.Size || !r.input.mayDivide(next)) {
			r.before += max(next.Size, 0)
			continue
		}
		file, err := r.input.Open(r.ctx, next)
		if err != nil {
			return err
		}
		r.file, r.carry, r.offset, r.linesBefore, r.endsEarly = file, r.carry[:0], 0, nil, false
		if r.framing, err = r.frame(file); err != nil {
			return err
		}
		r.line = 1 + int64(bytes.Count(file.head[:r.framing.Skip], []byte(r.framing.LineEnd)))
		file.head = file.head[r.framing.Skip:]
		if found, err := r.enter(from, to); found || err != nil {
			return err
		}
		if err := r.endFile(); err != nil {
			return err
		}
	}
	return io.EOF
}

func (r *Reader) cut(c *Chunk) error {
	data, held := c.Data[:0], r.carry
	size := len(held) + cmp.Or(r.input.ChunkSize, usualSize)
	if r.file.ended { // a small file needs no large buffer
		size = min(size, len(held)+len(r.file.head)+1)
	}
	var end int
	var last bool
	for {
		if cap(data) < size+Slack {
			data = make([]byte, 0, size+min(size/16, usualSize)+Slack)
		}
		data = append(data[:0], held...)
		n, err := r.file.read(data[len(data):size])
		if err != nil {
			return err
		}
		data = data[:len(data)+n]
		end, last = len(data), len(data) < size
		if !last {
			end = r.framing.Cut(data[:max(0, len(data)-r.framing.Tail)])
		}
		if end > 0 || last {
			break
		}
		if size > MaxRecord {
			start := Chunk{lineEnd: []byte(r.framing.LineEnd), knownLine: r.line, linesBefore: r.linesBefore}
			return fmt.Errorf("%s, line %d: the record is longer than the limit of %d MB%s", r.file, start.Line(0), MaxRecord>>20, r.framing.TooLong)
		}
		held, size = data, 4*size
		if size > MaxRecord/2 {
			size = MaxRecord + r.framing.Tail + 2 // and its line end
		}
	}
	if last && r.endsEarly && r.framing.Cut(data) != len(data) {
		return fmt.Errorf("%s: %w", r.file, ErrBadSplit)
	}
	r.carry = append(r.carry[:0], data[end:]...)
	*c = Chunk{
		Data: data[:end], File: r.file.String(), Layout: r.framing.Layout, First: r.offset == 0, Last: last && !r.endsEarly,
		file: r.file, framing: r.framing, Offset: int64(r.framing.Skip) + r.offset,
		lineEnd: append(c.lineEnd[:0], r.framing.LineEnd...), firstLine: r.line, knownLine: r.line, linesBefore: r.linesBefore,
	}
	r.offset += int64(end)
	c.Lines = bytes.Count(c.Data, c.lineEnd)
	r.line += int64(c.Lines)
	r.done.Store(r.before + r.file.stream.Consumed())
	if r.file.stored != nil {
		r.done.Store(r.before + r.offset)
	}
	if last {
		return r.endFile()
	}
	return nil
}

func (r *Reader) endFile() error {
	r.before += max(r.file.Size, 0)
	return r.Close()
}

// Again reads the file once more from its start, beside any other reading, and
// passes its chunks to visit until that returns false.
func (f *File) Again(framing Framing, visit func(*Chunk) bool) error {
	reader := f.input.NewReader(f.ctx, []vfs.File{f.File}, InputSplit{}, func(again *File) (Framing, error) {
		head, _, err := again.Peek(framing.Skip)
		if err == nil && len(head) < framing.Skip {
			err = fmt.Errorf("%s: the file changed while it was being read", f)
		}
		return framing, err
	})
	defer reader.Close()
	var c Chunk
	for {
		if err := reader.Next(&c); err != nil {
			return err
		}
		if !visit(&c) || c.Last {
			return nil
		}
	}
}

// Again is [File.Again] for the chunk's file, which it cuts in the same way.
func (c *Chunk) Again(visit func(*Chunk) bool) error {
	framing := c.framing
	if framing.NewCut != nil {
		framing.Cut = framing.NewCut()
	}
	return c.file.Again(framing, visit)
}

// Sample returns a chunk of the file's first records, of about size bytes, without using them up.
func (f *File) Sample(framing Framing, size int) (*Chunk, error) {
	head, whole, err := f.Peek(framing.Skip + size)
	if err != nil {
		return nil, err
	}
	data := head[framing.Skip:]
	if !whole {
		data = data[:framing.Cut(data)]
	}
	data = append(make([]byte, 0, len(data)+Slack), data...)
	return &Chunk{Data: data, File: f.String(), Layout: framing.Layout, First: true, Last: whole, Offset: int64(framing.Skip)}, nil
}

// Close releases the open file.
func (r *Reader) Close() error {
	file := r.file
	r.file = nil
	if file == nil {
		return nil
	}
	return file.Close()
}
