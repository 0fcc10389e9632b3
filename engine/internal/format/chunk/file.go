// Package chunk cuts text files into runs of whole records, for workers to parse side by side.
//
// Cutting is sequential, and each format says where its last whole record ends,
// so no cut rests on an unchecked guess. [Input] names the files, and [File] is one that is open and decoded
// (file.go, charset.go). formats.go recognises files that are not text. [Reader] hands out the [Chunk] values
// of an [InputSplit] (reader.go, split.go), and [Problem] is an invalid row (problem.go).
package chunk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/engine/internal/vfs"
)

// Limits of every text format.
const (
	MaxRecord  = 128 << 20
	MaxColumns = 100_000
)

// An Input is the text files at a location. It survives encoding/gob.
type Input struct {
	Location  vfs.Location
	Recursive bool
	Charset   string
	// ChunkSize, if not 0, replaces the usual size of a chunk. It never changes the rows.
	ChunkSize int
	// Undivided keeps each file in one [InputSplit].
	Undivided bool
}

// Files lists the input's files.
func (in Input) Files(ctx context.Context) ([]vfs.File, error) {
	return in.Location.Files(ctx, in.Recursive)
}

// Sampled returns those of the input's files that a plan looks into.
func (in Input) Sampled(files []vfs.File) []vfs.File {
	if in.Location.Remote() {
		return files[:min(len(files), 32)]
	}
	return files[:min(len(files), 1000)]
}

// EstimateSize estimates the bytes of text in files.
func EstimateSize(files []vfs.File) (size int64) {
	const usualRatio = 4
	for _, f := range files {
		if f.Compressed() {
			f.Size *= usualRatio
		}
		size += max(f.Size, 0)
	}
	return size
}

// A File is an open file, as UTF-8 without a byte-order mark.
type File struct {
	vfs.File
	ctx     context.Context
	input   Input
	stream  *vfs.Stream
	text    io.Reader
	head    []byte           // peeked at, and not yet read
	ended   bool             // text has no more
	decoded bool             // offsets in the text are not those of the stored file
	bom     int64            // or else they are, but for so many bytes
	stored  vfs.RandomAccess // if the file has been entered in its middle
}

// Open opens one of the input's files.
func (in Input) Open(ctx context.Context, file vfs.File) (*File, error) {
	stated, err := charset(in.Charset)
	if err != nil {
		return nil, err
	}
	stream, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	f := &File{File: file, ctx: ctx, input: in, stream: stream, text: stream, decoded: file.Compressed()}
	start, _, err := f.Peek(signatureBytes)
	if other := OtherFormat(start); err == nil && other != "" {
		err = fmt.Errorf("%s: %s", file, other)
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	// Plain UTF-8 bypasses the decoder, which would copy it through a small buffer.
	if rest, marked := bytes.CutPrefix(start, []byte("\uFEFF")); marked || stated == encoding.Nop && (len(start) == 0 || start[0] < 0xFE) {
		f.head, f.bom = rest, int64(len(start)-len(rest))
		return f, nil
	}
	f.text = transform.NewReader(io.MultiReader(bytes.NewReader(start), stream), newStrictDecoder(stated, start))
	f.head, f.ended, f.decoded = nil, false, true
	return f, nil
}

// Peek returns the next n bytes without using them up, or all that remain, and then whole is true.
func (f *File) Peek(n int) (head []byte, whole bool, err error) {
	for len(f.head) < n && !f.ended && err == nil {
		have := len(f.head)
		room := min(n-have, max(3*have, 16<<10)) // most files are far shorter than n
		f.head = slices.Grow(f.head, room)
		var got int
		got, err = f.fill(f.head[have : have+room])
		f.head = f.head[:have+got]
	}
	return f.head[:min(n, len(f.head))], f.ended && len(f.head) <= n, err
}

// read fills p, unless the file ends first.
func (f *File) read(p []byte) (int, error) {
	n := copy(p, f.head)
	f.head = f.head[n:]
	if len(f.head) == 0 {
		f.head = nil
	}
	more, err := f.fill(p[n:])
	return n + more, err
}

func (f *File) fill(p []byte) (n int, err error) {
	for n < len(p) && !f.ended && err == nil {
		var got int
		got, err = f.text.Read(p[n:])
		n += got
		if err == io.EOF {
			f.ended, err = true, nil
		}
	}
	return n, err
}

// Close releases the file.
func (f *File) Close() error {
	if f.stored != nil {
		return errors.Join(f.stream.Close(), f.stored.Close())
	}
	return f.stream.Close()
}

// LineEnd returns what ends the lines of a file that starts with head: a line feed,
// or a carriage return if head holds only those.
func LineEnd(head []byte) string {
	if bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head[:max(0, len(head)-1)], '\r') >= 0 {
		return "\r"
	}
	return "\n"
}
