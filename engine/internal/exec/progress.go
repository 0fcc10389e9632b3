package exec

import (
	"io"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/source"
)

// A progressReader counts a chunk as done when its rows have been dealt with, not when it is claimed.
type progressReader struct {
	source.Reader
	done atomic.Int64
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
	defer c.reader.done.Add(c.claimed)
	return c.Cursor.Read(emit)
}

func (c *progressCursor) Close() error {
	if closer, ok := c.Cursor.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
