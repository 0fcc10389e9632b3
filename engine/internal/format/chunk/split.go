package chunk

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/sluice/sluice/engine/internal/vfs"
)

// An InputSplit is one of several parts of an input. The zero InputSplit is all of it.
//
// The parts divide the stored bytes evenly. A file that can be entered in its middle is divided with
// them: each part seeks to its offset, and starts at the record that [Framing.Sync] finds after it.
// The part before finds the same place, reads up to it, and so learns whether it truly is the start
// of a record, which quotes can hide. Any other file is all in the part that has its first byte.
type InputSplit struct{ Part, Parts int }

// ErrBadSplit reports that a part did not end between two records. The input must be read again with Input.Undivided.
var ErrBadSplit = errors.New("a quoted field is too long for the file to be read in parts")

// Of returns the part that holds the byte at offset, among total bytes.
func (s InputSplit) Of(offset, total int64) int {
	if total <= 0 {
		return 0
	}
	return min(int(float64(offset)/float64(total)*float64(s.Parts)), max(s.Parts-1, 0))
}

// bounds returns the offsets at which the split starts and ends, among total bytes.
func (s InputSplit) bounds(total int64) (from, to int64) {
	start := func(part int) int64 {
		switch {
		case part == 0:
			return 0
		case part >= s.Parts || total == 0:
			return math.MaxInt64
		}
		return int64(math.Ceil(float64(total) * float64(part) / float64(s.Parts)))
	}
	return start(s.Part), start(s.Part + 1)
}

// SyncLines returns the Sync of a format whose records are lines that end in one byte.
func SyncLines(lineEnd byte) func([]byte) int {
	return func(data []byte) int { return bytes.IndexByte(data, lineEnd) + 1 }
}

// mayDivide reports whether a file is worth dividing, as far as its name and size tell.
func (in Input) mayDivide(f vfs.File) bool {
	return !in.Undivided && !f.Compressed() && f.Size > 2*int64(cmp.Or(in.ChunkSize, usualSize))
}

// enter narrows the reading of the open file to the records from the offset from to the offset to,
// which are those of stored bytes, and may lie outside the file. It reports whether there are any.
func (r *Reader) enter(from, to int64) (found bool, err error) {
	f := r.file
	inside := from > 0 || to < f.Size
	if !inside || !r.input.mayDivide(f.File) || f.decoded || !f.stream.Plain() || r.framing.Sync == nil {
		return from <= 0, nil
	}
	if f.stored, err = f.OpenAt(f.ctx); err != nil {
		return false, err
	}
	start := int64(r.framing.Skip)
	end, err := r.boundary(to)
	if from > 0 && err == nil {
		start, err = r.boundary(from)
	}
	switch {
	case err != nil || start == end:
		return false, err
	case start > end:
		return false, ErrBadSplit
	}
	var text io.Reader = io.NewSectionReader(f.stored, f.bom+start, min(end, f.Size)-start)
	if f.Remote() {
		text = bufio.NewReaderSize(text, int(min(8<<20, f.Size))) // each read is a request
	}
	f.text, f.head, f.ended = text, nil, false
	r.offset, r.endsEarly = start-int64(r.framing.Skip), end != math.MaxInt64
	if from > 0 {
		lineEnd := r.framing.LineEnd
		r.line, r.linesBefore = 1, sync.OnceValue(func() int64 { return f.countLines(start, lineEnd) })
	}
	return true, nil
}

// boundary returns the place in the text of a record soon after a stored offset, or math.MaxInt64 if the file ends first.
func (r *Reader) boundary(offset int64) (int64, error) {
	f := r.file
	offset = max(offset, f.bom+int64(r.framing.Skip))
	room := f.Size - int64(r.framing.Tail) - offset
	for size := int64(16 << 10); room > 0; size *= 8 {
		window := make([]byte, min(size, room))
		if n, err := f.stored.ReadAt(window, offset); n < len(window) {
			return 0, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		if n := r.framing.Sync(window); n > 0 && int64(n) < room {
			return offset - f.bom + int64(n), nil
		}
		if size >= min(room, MaxRecord) {
			break
		}
	}
	return math.MaxInt64, nil
}

// countLines counts the line ends before an offset in the text. That takes a reading of its own, so it
// is left until a message needs it. If the reading fails, the count is short.
func (f *File) countLines(offset int64, lineEnd string) (lines int64) {
	stream, err := f.Open(f.ctx)
	if err != nil {
		return 0
	}
	defer stream.Close()
	text, buffer := io.LimitReader(stream, f.bom+offset), make([]byte, usualSize)
	for err == nil {
		var n int
		n, err = text.Read(buffer)
		lines += int64(bytes.Count(buffer[:n], []byte(lineEnd)))
	}
	return lines
}
