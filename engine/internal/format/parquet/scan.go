package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
	"github.com/sluice/sluice/engine/internal/format/parquet/page"
)

// A stretch is the rows from..to of a row group.
type stretch struct{ from, to int64 }

// A window is the rows that are filtered and decoded together.
type window struct {
	first int64
	size  int
	rows  []int32 // those that the filters have left, or nil for all
	left  int
	room  []int32 // the memory of rows
}

// A cursor reads the row groups that it claims.
type cursor struct {
	reader  *reader
	file    *file
	index   int // of the claimed group
	group   *meta.RowGroup
	part    stretch
	columns []*columnReader // as the reader's
	steps   []*step         // in the order in which they are applied

	window  window
	emitted int     // how many of the window's rows earlier batches had
	passing float64 // the share of the latest rows that passed the filters
	fetched []region
}

func (c *cursor) Claim() error {
	r, before := c.reader, c.file
	c.leaveFile()
	if err := r.next(); err != nil {
		return err
	}
	c.file, c.index, c.group, c.part = r.file, r.group, &r.file.Groups[r.group], r.part
	c.file.users.Add(1)
	for k, col := range c.columns {
		if c.file != before {
			col.open(c.file, r.nodes[k], r.request.Borrow)
		}
		for _, l := range col.leaves {
			l.text.reclaim()
			l.locations = nil
		}
	}
	return nil
}

// File implements [source.FileCursor].
func (c *cursor) File() string { return c.file.name }

// Place implements [source.FileCursor].
func (c *cursor) Place(row int) string { return c.place(c.rowInGroup(c.emitted + row)) }

// rowInGroup returns the number of one of the rows that the filters have left in the window.
func (c *cursor) rowInGroup(left int) int64 {
	if c.window.rows != nil {
		left = int(c.window.rows[left])
	}
	return c.window.first + int64(left)
}

// place names a row of the claimed group.
func (c *cursor) place(row int64) string {
	for _, g := range c.file.Groups[:c.index] {
		row += g.Rows
	}
	return fmt.Sprintf("%s, row %d", c.file.name, row+1)
}

func (c *cursor) leaveFile() {
	c.file.release()
	c.file = nil
}

// Close lets go of the claimed file, and of the leaves.
func (c *cursor) Close() error {
	c.leaveFile()
	for _, col := range c.columns {
		for _, l := range col.leaves {
			l.release()
		}
		col.leaves = nil
	}
	return nil
}

// A badRow is a value that does not fit its wanted type.
type badRow struct {
	row int64
	err error
}

func (e *badRow) Error() string { return e.err.Error() }
func (e *badRow) Unwrap() error { return e.err }

func (c *cursor) Read(emit func(*column.Batch) error) error {
	stretches, err := c.prune()
	if err == nil && len(stretches) > 0 {
		err = c.fetch(stretches)
	}
	if err != nil {
		return at(c.file.name, err)
	}
	if len(stretches) == 0 {
		return nil
	}
	if err := c.start(); err != nil {
		return err
	}
	for _, s := range stretches {
		if err := c.scan(s, emit); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) start() error {
	for _, col := range c.columns {
		if err := col.start(c.group, c.fetched); err != nil {
			return c.fail(col, err)
		}
	}
	return nil
}

func (c *cursor) scan(s stretch, emit func(*column.Batch) error) error {
	batchRows, most := c.batchRows()
	for first := s.from; first < s.to; first += int64(c.window.size) {
		if c.reader.ctx.Err() != nil {
			return context.Cause(c.reader.ctx)
		}
		// Where few rows pass, a window is longer, so that batches are not too short.
		size := batchRows
		for 2*size <= most && c.passing*float64(2*size) <= float64(batchRows) {
			size *= 2
		}
		batch, err := c.decode(first, int(min(int64(size), s.to-first)))
		if bad, ok := err.(*badRow); ok { // the rows ahead of it come first
			return cmp.Or(c.rescan(stretch{first, bad.row}, emit), bad.err)
		}
		c.emitted = 0
		switch {
		case err != nil:
		case batch.Len > batchRows:
			for _, part := range batch.Split(batchRows) {
				if err := emit(part); err != nil {
					return err
				}
				c.emitted += part.Len
			}
		case batch.Len > 0:
			err = emit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) rescan(s stretch, emit func(*column.Batch) error) error {
	if err := c.start(); err != nil {
		return err
	}
	return c.scan(s, emit)
}

// batchRows returns the most rows of a batch and of a window. Long values make both short.
func (c *cursor) batchRows() (batch, window int) {
	const windowBatches = 4
	bytes := 1.0
	for _, col := range c.columns {
		for _, l := range col.leaves {
			bytes += float64(max(l.chunk.Uncompressed, 0))
		}
	}
	batch = cmp.Or(c.reader.request.BatchRows, column.BatchRows)
	fitting := 1 + float64(c.group.Rows)/bytes*column.MaxBatchBytes
	return int(min(float64(batch), fitting)), int(min(float64(windowBatches*batch), fitting))
}

// decode returns the rows of a window that pass the filters.
func (c *cursor) decode(first int64, size int) (*column.Batch, error) {
	w := &c.window
	w.first, w.size, w.rows, w.left = first, size, nil, size
	for _, col := range c.columns {
		col.asCodes, col.vector, col.inLeaf = false, nil, false
	}
	if err := c.filter(); err != nil {
		return nil, err
	}
	batch := &column.Batch{Len: w.left}
	if w.left == 0 {
		return batch, nil
	}
	batch.Cols = make([]*column.Vector, 0, len(c.reader.request.Columns))
	for _, col := range c.columns {
		if !col.output {
			continue
		}
		v, err := col.values(w)
		if err != nil {
			return nil, c.fail(col, err)
		}
		if request := &c.reader.request; !request.Borrow && !request.BorrowVectors {
			v = detach(v)
		}
		batch.Cols = append(batch.Cols, v)
	}
	return batch, nil
}

// keep leaves only some of the window's rows that are left, also in the columns that are still needed.
func (c *cursor) keep(rows []int32) {
	w := &c.window
	if len(rows) == w.left {
		return
	}
	w.left = len(rows)
	if w.left == 0 {
		return
	}
	if w.rows == nil {
		w.room = append(w.room[:0], rows...)
		w.rows = w.room
	} else {
		w.rows = page.KeepCodes(w.rows, rows)
	}
	for _, col := range c.columns {
		if col.output || col.filters > 0 {
			col.keep(rows)
		}
	}
}

// fail names the place of an error in a column.
func (c *cursor) fail(col *columnReader, err error) error {
	e, ok := errors.AsType[*column.ValueError](err)
	if ok && e.Row < c.window.left {
		row := c.rowInGroup(e.Row)
		return &badRow{row, fmt.Errorf("%s, column %q: %w", c.place(row), col.known.Name, err)}
	}
	return at(fmt.Sprintf("%s, column %q", c.file.name, col.known.Name), err)
}
