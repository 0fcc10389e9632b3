package parquet

import (
	"context"
	"encoding/binary"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/engine/internal/format/parquet/arrow"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// magic begins and ends a file. Before the last stands the size of the footer.
const magic, trailerSize = "PAR1", 8

// durationsKey lists the leaves that hold a time.Duration, in files that version 1 of Sluice wrote.
const durationsKey = "sluice.durations"

var (
	errEncrypted = errors.New("encrypted Parquet is not supported")
	errForeign   = errors.New("this is not a Parquet file")
)

// A file is open while the reader or any cursor uses it. Its footer outlasts that.
type file struct {
	*meta.Footer
	name            string
	columns, leaves []*Node
	rows            int64

	stored vfs.RandomAccess
	remote bool
	end    int64 // of the pages and indexes
	users  atomic.Int32

	// indexes returns the part of the file that holds the page indexes. It is read once, when first needed.
	indexes func() (region, error)
}

// A region is a part of a file, in memory.
type region struct {
	offset int64
	data   []byte
}

// from returns the bytes from an offset on, which are none if the region lacks it.
func (r region) from(offset int64) []byte {
	if offset < r.offset || offset > r.offset+int64(len(r.data)) {
		return nil
	}
	return r.data[offset-r.offset:]
}

func (f *file) release() {
	if f != nil && f.users.Add(-1) == 0 {
		f.stored.Close()
	}
}

// damaged reports data that contradicts the format, or itself.
func damaged(format string, args ...any) error {
	return fmt.Errorf("the data is damaged: "+format, args...)
}

// at names the place of err, unless the store has done so.
func at(place string, err error) error {
	if _, named := errors.AsType[*vfs.Error](err); named {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}

func openFile(ctx context.Context, place vfs.File) (*file, error) {
	f, err := openStored(ctx, place, place.OpenAt)
	if errors.Is(err, errForeign) && place.Compressed() { // usually such a name tells only of the pages
		return openStored(ctx, place, place.Unpack)
	}
	return f, err
}

func openStored(ctx context.Context, place vfs.File, open func(context.Context) (vfs.RandomAccess, error)) (*file, error) {
	stored, err := open(ctx)
	if err != nil {
		return nil, err
	}
	f := &file{name: place.String(), stored: stored, remote: place.Remote()}
	f.users.Store(1)
	f.indexes = sync.OnceValues(f.readIndexes)
	if err := f.readFooter(); err != nil {
		f.release()
		return nil, at(f.name, err)
	}
	return f, nil
}

// readAt fills p from the file.
func (f *file) readAt(p []byte, offset int64) error {
	n, err := f.stored.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == io.EOF:
		return errors.New("the file has become shorter while it was being read")
	}
	return err
}

// read returns a range that the footer has named.
func (f *file) read(r meta.Range) ([]byte, error) {
	if !f.holds(r) {
		return nil, damaged("the footer points outside the file")
	}
	data := make([]byte, r.Size)
	return data, f.readAt(data, r.Offset)
}

func (f *file) holds(r meta.Range) bool {
	return r.Offset >= int64(len(magic)) && r.Size >= 0 && r.Size <= f.end-r.Offset
}

func (f *file) readFooter() error {
	encoded, err := f.footerBytes()
	if err != nil {
		return err
	}
	if f.Footer, err = meta.ReadFooter(encoded); err == nil && f.Encrypted {
		return errEncrypted
	}
	if err == nil {
		err = f.readColumns()
	}
	if err == nil {
		err = f.countRows()
	}
	if err != nil {
		return fmt.Errorf("the Parquet file is cut short or damaged: %w", err)
	}
	return nil
}

func (f *file) footerBytes() ([]byte, error) {
	size, guess := f.stored.Size(), int64(16<<10)
	if f.remote {
		guess = 256 << 10 // each read is a request
	}
	tail := make([]byte, min(size, guess))
	if err := f.readAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	if len(tail) < len(magic)+trailerSize || string(tail[len(tail)-len(magic):]) != magic {
		return nil, f.explainEnd()
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerSize:]))
	tail, f.end = tail[:len(tail)-trailerSize], size-trailerSize-length
	switch lacking := length - int64(len(tail)); {
	case f.end < int64(len(magic)):
		return nil, f.explainEnd()
	case lacking > 0:
		whole := make([]byte, length)
		copy(whole[lacking:], tail)
		return whole, f.readAt(whole[:lacking], f.end)
	default:
		return tail[-lacking:], nil
	}
}

// explainEnd says why a file does not end in a footer.
func (f *file) explainEnd() error {
	start := make([]byte, min(int64(len(magic)), f.stored.Size()))
	if err := f.readAt(start, 0); err != nil {
		return err
	}
	switch string(start) {
	case magic:
		return errors.New("the Parquet file is cut short or damaged: it does not end in a footer")
	case "PARE":
		return errEncrypted
	}
	return errForeign
}

func (f *file) readColumns() (err error) {
	if f.columns, f.leaves, err = readSchema(f.Schema); err != nil {
		return err
	}
	if encoded := f.Pairs.Lookup(arrow.Key); encoded != "" {
		fields, err := arrow.Decode(encoded)
		if err != nil {
			return err
		}
		annotate(f.columns, fields)
	}
	// Another tool may carry the list over to a file with other leaves.
	if listed := f.Pairs.Lookup(durationsKey); listed != "" && strings.Contains(f.CreatedBy, "parquet-go") {
		var durations []int
		if err := stdjson.Unmarshal([]byte(listed), &durations); err != nil {
			return fmt.Errorf("its list of durations: %w", err)
		}
		for _, k := range durations {
			if k >= 0 && k < len(f.leaves) && f.leaves[k].Kind == intKind {
				f.leaves[k].makeDuration(time.Nanosecond)
			}
		}
	}
	return nil
}

// countRows adds up the row groups. A count reads nothing else, so it is checked against the first chunks.
func (f *file) countRows() error {
	for _, g := range f.Groups {
		if len(g.Chunks) != len(f.leaves) {
			return errors.New("a row group has other columns than the schema")
		}
		if g.Rows > math.MaxInt64-f.rows || len(g.Chunks) > 0 && !f.leaves[0].hasRows(&g.Chunks[0], g.Rows) {
			return errRows
		}
		f.rows += g.Rows
	}
	return nil
}

var errRows = errors.New("a row group has another number of rows than its columns")

// hasRows reports whether the chunk of a leaf can have so many rows.
func (n *Node) hasRows(chunk *meta.Chunk, rows int64) bool {
	return chunk.Entries == rows || n.rep > 0 && chunk.Entries > rows
}

// readIndexes leaves out indexes that are spread so widely that reading them would not pay.
func (f *file) readIndexes() (region, error) {
	const most = 32 << 20
	first, end := f.end, int64(0)
	for _, g := range f.Groups {
		for k := range g.Chunks {
			for _, r := range [...]meta.Range{g.Chunks[k].ColumnIndex, g.Chunks[k].OffsetIndex} {
				if r.Size > 0 && f.holds(r) {
					first, end = min(first, r.Offset), max(end, r.End())
				}
			}
		}
	}
	if end <= first || end-first > most {
		return region{}, nil
	}
	data, err := f.read(meta.Range{Offset: first, Size: end - first})
	return region{first, data}, err
}
