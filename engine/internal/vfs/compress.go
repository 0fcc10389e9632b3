package vfs

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync/atomic"

	bzip2writer "github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A codec is a compression. Each allows streams to be joined end to end, so
// workers compress their blocks side by side.
type codec struct {
	name   string
	reader func(io.Reader) (io.ReadCloser, error)
	writer func(io.Writer) (io.WriteCloser, error)
}

func (l Location) codec() *codec {
	switch strings.ToLower(path.Ext(l.String())) {
	case ".gz", ".gzip":
		return &codec{"gzip",
			func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
			func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }}
	case ".zst", ".zstd":
		return &codec{"zstd",
			func(r io.Reader) (io.ReadCloser, error) {
				d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
				if err != nil {
					return nil, err
				}
				return d.IOReadCloser(), nil
			},
			func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w, zstd.WithZeroFrames(true)) }}
	case ".bz2":
		return &codec{"bzip2",
			func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
			func(w io.Writer) (io.WriteCloser, error) { return bzip2writer.NewWriter(w, nil) }}
	case ".xz":
		return &codec{"xz",
			newXZReader,
			func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) }}
	}
	return nil
}

// An xzReader checks that the file ends with a stream's footer, because the library
// accepts one that is cut between two blocks.
type xzReader struct {
	*xz.Reader
	last [2]byte // the latest stored bytes, apart from the zeros that may pad a stream
}

func newXZReader(stored io.Reader) (_ io.ReadCloser, err error) {
	r := &xzReader{}
	r.Reader, err = xz.NewReader(bufio.NewReader(io.TeeReader(stored, r)))
	return io.NopCloser(r), err
}

func (r *xzReader) Write(stored []byte) (int, error) {
	content := bytes.TrimRight(stored, "\x00")
	for _, b := range content[max(0, len(content)-2):] {
		r.last = [2]byte{r.last[1], b}
	}
	return len(stored), nil
}

func (r *xzReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err == io.EOF && string(r.last[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Compressed reports whether the name's extension is that of a compression.
func (l Location) Compressed() bool { return l.codec() != nil }

// A Stream gives the content of a file from its start. Its errors name the file.
type Stream struct {
	ctx     context.Context
	file    File
	stored  counter
	content io.ReadCloser
}

type counter struct {
	io.ReadCloser
	n   atomic.Int64
	err error
}

func (c *counter) Read(p []byte) (n int, err error) {
	n, c.err = c.ReadCloser.Read(p)
	c.n.Add(int64(n))
	return n, c.err
}

// Open starts reading the file, and decompresses it if its extension says so.
func (f File) Open(ctx context.Context) (*Stream, error) {
	sys, err := f.system()
	if err != nil {
		return nil, f.fail(err)
	}
	s := &Stream{ctx: ctx, file: f}
	if s.stored.ReadCloser, err = sys.open(ctx, f.Path); err != nil {
		return nil, f.fail(err)
	}
	s.content = io.NopCloser(&s.stored)
	if c := f.codec(); c != nil {
		buffered := bufio.NewReaderSize(&s.stored, 64<<10)
		if _, err = buffered.Peek(1); err == nil { // no compression writes an empty file
			s.content, err = c.reader(buffered)
		}
		if err != nil {
			s.stored.Close()
			return nil, s.explain(err)
		}
	}
	return s, nil
}

func (s *Stream) Read(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	n, err := s.content.Read(p)
	if err != nil && err != io.EOF {
		err = s.explain(err)
	}
	return n, err
}

func (s *Stream) explain(err error) error {
	switch c := s.file.codec(); {
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case err == io.EOF || errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file is cut short (unexpected end of data)")
	case c != nil && (s.stored.err == nil || s.stored.err == io.EOF):
		err = fmt.Errorf("the file is damaged, or is not %s as its name says: %w", c.name, err)
	}
	return s.file.fail(err)
}

// Consumed returns how many stored bytes have been read. It may be called at any time.
func (s *Stream) Consumed() int64 { return s.stored.n.Load() }

// Close releases the file.
func (s *Stream) Close() error { return errors.Join(s.content.Close(), s.stored.Close()) }

// OpenAt opens the file for reading at any offset. It gives the stored bytes, from a copy if need be.
func (f File) OpenAt(ctx context.Context) (RandomAccess, error) {
	sys, err := f.system()
	if err != nil {
		return nil, f.fail(err)
	}
	r, err := sys.openAt(ctx, f.Path)
	return r, f.fail(err)
}

// Unpack decompresses the file into a temporary one, and opens that.
func (f File) Unpack(ctx context.Context) (RandomAccess, error) {
	stream, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	r, err := download(stream)
	return r, f.fail(err)
}
