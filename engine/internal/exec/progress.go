package exec

import (
	"io"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/source"
)

// A progressReader counts a chunk as done when its last rows have been read, not when it is claimed.
type progressReader struct {
	source.Reader
	batchRows int
	done      atomic.Int64
}

func (r *progressReader) Progress() (done, total int64) {
	_, total = r.Reader.Progress()
	return r.done.Load(), total
}

func (r *progressReader) NewCursor() source.Cursor {
	return &progressCursor{Cursor: r.Reader.NewCursor(), reader: r}
}

type progressCursor struct {
	source.Cursor
	reader  *progressReader
	claimed int64
}

func (c *progressCursor) Claim() error {
	before, _ := c.reader.Reader.Progress()
	err := c.Cursor.Claim()
	after, _ := c.reader.Reader.Progress()
	c.claimed = after - before
	return err
}

func (c *progressCursor) Read(emit func(*column.Batch) error) error {
	count := func() {
		c.reader.done.Add(c.claimed)
		c.claimed = 0
	}
	defer count()
	return c.Cursor.Read(func(b *column.Batch) error {
		if b.Len < c.reader.batchRows { // so it is the chunk's last
			count()
		}
		return withPlace(c.Cursor, emit(b))
	})
}

func (c *progressCursor) Close() error {
	if closer, ok := c.Cursor.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
