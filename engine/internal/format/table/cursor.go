package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/source"
)

type cursor struct {
	reader  *reader
	chunk   chunk.Chunk
	rows    Rows
	fillers []*filler
	faults  []fault
	first   int    // of the batch in hand, among the chunk's rows
	keep    []bool // which of that batch's rows are valid, or nil for all
	// previous is closed once the chunk before this one is clear, and cleared once this one is.
	previous, cleared chan struct{}
}

// A fault is a record that the format refused, or a row with a value that filler refused.
type fault struct {
	Fault
	filler *filler
	widens bool
}

func (c *cursor) Claim() error {
	err := c.reader.Next(&c.chunk)
	if errors.Is(err, chunk.ErrBadSplit) {
		c.reader.source.Findings.undivided.Store(true)
		return c.reader.again(err.Error())
	}
	if err != nil {
		return err
	}
	c.previous, c.cleared = c.reader.cleared, make(chan struct{})
	c.reader.cleared = c.cleared
	return nil
}

// File implements [source.FileCursor].
func (c *cursor) File() string { return c.chunk.File }

// Place implements [source.FileCursor].
func (c *cursor) Place(row int) string {
	if c.reader.rejects {
		return "the rejects of " + c.chunk.File
	}
	if c.keep != nil {
		row = int(column.Selected(c.keep, nil)[row])
	}
	start, _ := c.rows.Record(c.first + row)
	return fmt.Sprintf("%s, line %d", c.chunk.File, c.chunk.Line(start))
}

// split finds the rows of the chunk that are data.
func (c *cursor) split(file *openFile) error {
	defer close(c.cleared)
	r, used := c.reader, file.found.Load()
	file.Split(&c.chunk, used, &c.rows)
	select {
	case <-c.previous:
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
	alone := r.request.Parts <= 1
	if !alone && len(c.rows.Faults) > 0 && !r.source.SkipInvalid && file.Survey != nil {
		c.rows.Suspicion |= OddRow // the table may have ended in another process's part
	}
	err := file.clear(&c.chunk, &c.rows, used, alone)
	if errors.Is(err, errReadAgain) {
		return r.again(fmt.Sprintf("%s: %v", c.chunk.File, err))
	}
	if found := file.found.Load(); found != nil && found != file.Found && (found != used || c.chunk.First) {
		r.notices.addAbout(r.source, file.id, describe(found.Parts, found.Remarks))
	}
	return err
}

// again returns the error that has the job start again, now that there is a finding.
func (r *reader) again(reason string) error {
	s := r.source.clone()
	if r.rejects {
		return &source.WidenError{Wider: s.Rejects(), Reason: reason}
	}
	return &source.WidenError{Wider: s, Reason: reason}
}

func (c *cursor) Read(emit func(*column.Batch) error) error {
	file := c.chunk.Layout.(*openFile)
	if err := c.split(file); err != nil {
		return err
	}
	if k := file.usedSpare(&c.chunk, &c.rows); k >= 0 {
		return c.reader.addColumn(c.chunk.File, file.Names[k])
	}
	if c.reader.rejects && c.chunk.First && len(file.AboveLines) > 0 {
		if err := emit(chunk.RejectsBatch(file.AboveLines, c.reader.request.Columns)); err != nil {
			return err
		}
	}
	for k, f := range c.fillers {
		f.parser, f.verbatim, f.ordered = file.parsers[k], file.Verbatim, false
		f.watch = c.reader.source.watchFor(f.plan, file.styles[k])
	}
	// Even batches, rather than full ones and a remnant.
	most := cmp.Or(c.reader.request.BatchRows, column.BatchRows)
	size := max(1, (c.rows.Len+c.rows.Len/most)/(c.rows.Len/most+1))
	pending := c.rows.Faults
	for first := 0; first < c.rows.Len || len(pending) > 0; first += size {
		n := min(size, c.rows.Len-first)
		c.faults = c.faults[:0]
		for len(pending) > 0 && (pending[0].Row < first+n || first+n == c.rows.Len) {
			c.faults, pending = append(c.faults, fault{Fault: pending[0]}), pending[1:]
		}
		batch, err := c.parse(file, first, n)
		if err != nil {
			return err
		}
		if err := c.deliver(batch, first, emit); err != nil {
			return err
		}
	}
	return nil
}

// parse returns n rows, and adds those with bad values to c.faults.
func (c *cursor) parse(file *openFile, first, n int) (*column.Batch, error) {
	batch := &column.Batch{Len: n, Cols: make([]*column.Vector, len(c.fillers))}
	for k, f := range c.fillers {
		described, place := &c.reader.source.Columns[f.from], file.at[f.from]
		var cells cells
		surprise := -1
		f.refused = f.refused[:0]
		switch {
		case described.File:
			name := c.chunk.File
			f.v = &column.Vector{Type: f.parser.Type, Len: n, Data: []byte(name), Spans: slices.Repeat([]column.Span{{Len: uint32(len(name))}}, n)}
		case place < 0 || n == 0:
			f.v = column.Nulls(f.parser.Type, n)
		default:
			cells = c.rows.cells(&c.chunk, file.Layout, place, first)
			f.fill(&cells, n)
			surprise = f.firstSurprise(&cells)
			if err := c.parseRepeated(file, k, &cells); err != nil {
				return nil, err
			}
		}
		batch.Cols[k] = f.v
		refuse := func(i int, reason string, widens bool) {
			start, end := c.rows.Record(first + i)
			at := start
			if cells.at != nil {
				at = max(start, int(cells.at[i*cells.stride]+1))
			}
			c.faults = append(c.faults, fault{Fault{Row: first + i, Start: start, End: end, At: at, Column: described.Name, Reason: reason}, f, widens})
		}
		if surprise >= 0 {
			refuse(surprise, contradiction(cells.text(surprise)), f.guessed)
			c.faults[len(c.faults)-1].Fatal = true // to skip it would leave the others misread
		}
		for _, i := range f.refused {
			widens := f.parser.Widens(cells.text(i))
			refuse(i, f.refusal(&cells, i), widens)
			if widens && !c.reader.rejects {
				break
			}
		}
		if f.required == "" || f.v.Null == nil {
			continue
		}
		for i, missing := range f.v.Null {
			if missing && f.v.Type.Kind == column.String {
				f.v.Spans[i].Len = 0
			} else if missing {
				refuse(i, source.MissingError(described.Name, f.required).Error(), false)
			}
		}
		if f.v.Type.Kind == column.String {
			f.v.Null = nil
		}
	}
	return batch, nil
}

// parseRepeated reads the times that filler k has refused because their hour came twice, where the rows' order decides them.
func (c *cursor) parseRepeated(file *openFile, k int, cells *cells) (err error) {
	f := c.fillers[k]
	if !slices.ContainsFunc(f.refused, func(i int) bool { return f.parser.Repeats(cells.text(i)) }) {
		return nil
	}
	if !f.ordered {
		order := cell.Order{Parser: f.parser, Partial: !c.chunk.First || !c.chunk.Last}
		file.order(&order, &c.chunk, &c.rows, file.at[f.from])
		var complete bool
		f.runs, complete = order.Finish()
		if !complete {
			f.runs, err = file.orderAll(&c.chunk, file.at[f.from], f.parser)
		}
		f.ordered = true
	}
	f.refused = slices.DeleteFunc(f.refused, func(i int) bool {
		value, ok := f.runs.Parse(f.parser, c.chunk.Offset+int64(cells.at[i*cells.stride]+1), cells.text(i))
		if ok {
			f.set(i, value)
		}
		return ok
	})
	return err
}

// deliver emits a batch that starts at row first, and deals with its faults.
func (c *cursor) deliver(batch *column.Batch, first int, emit func(*column.Batch) error) error {
	slices.SortStableFunc(c.faults, func(a, b fault) int { return cmp.Compare(a.Start, b.Start) })
	var keep []bool
	var problems []*chunk.Problem
	var failure error
	told := -1
	for _, f := range c.faults {
		if f.LeftOut && !c.reader.rejects || f.widens && c.reader.rejects {
			continue
		}
		if f.widens || f.Fatal || !c.reader.source.SkipInvalid && !c.reader.rejects {
			failure, batch = c.fail(f, c.chunk.First && first == 0 && c.allInvalid(batch.Len)), batch.Slice(0, f.Row-first)
			break
		}
		if f.Start == told {
			continue // a second fault of one row
		}
		told = f.Start
		if c.reader.rejects {
			problems = append(problems, c.problem(f))
			continue
		}
		c.reader.skipped.Add(1)
		if f.filler != nil {
			if keep == nil {
				keep = slices.Repeat([]bool{true}, batch.Len)
			}
			keep[f.Row-first] = false
		}
	}
	if c.reader.rejects {
		batch = chunk.RejectsBatch(problems, c.reader.request.Columns)
	} else if keep != nil {
		batch = batch.Filter(keep)
	}
	if r := c.reader; !r.rejects && len(r.columns) > len(r.request.Columns) {
		var wanted []int
		for _, i := range r.request.Columns {
			wanted = append(wanted, slices.Index(r.columns, i))
		}
		batch = batch.Pick(wanted)
	}
	c.first, c.keep = first, keep
	if batch.Len > 0 {
		if err := emit(batch); err != nil {
			return err
		}
	}
	return failure
}

// allInvalid reports that the batch in hand has a fault in each row. c.faults must be sorted.
func (c *cursor) allInvalid(rows int) bool {
	refused, last := 0, -1
	for _, f := range c.faults {
		if f.filler != nil && f.Start != last {
			refused, last = refused+1, f.Start
		}
	}
	return refused == rows
}

func (c *cursor) problem(f fault) *chunk.Problem {
	text := c.chunk.Data[f.Start:f.End]
	if f.Fatal {
		text = nil
	}
	return &chunk.Problem{
		File: c.chunk.File, Line: c.chunk.Line(max(f.Start, f.At)), Column: f.Column,
		Text: string(text), Reason: f.Reason, Remedy: f.Remedy, Fatal: f.Fatal,
	}
}

func (c *cursor) fail(f fault, usual bool) error {
	p := c.problem(f)
	p.Usual = usual
	if !f.widens {
		return p
	}
	file := c.chunk.Layout.(*openFile)
	cells := c.rows.cells(&c.chunk, file.Layout, file.at[f.filler.from], 0)
	return c.reader.widen(&c.chunk, &c.rows, f.filler.from, p, cells.text(f.Row))
}
