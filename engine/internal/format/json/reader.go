package json

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/source"
)

type reader struct {
	*chunk.Reader
	ctx      context.Context
	source   *Source
	request  source.Request
	columns  []int // those that are parsed, which may be more than are wanted
	rejects  bool  // it gives the invalid records instead of the valid ones
	skipped  chunk.Skipped
	fileRuns fileRuns
}

// Open implements [source.Source].
func (s *Source) Open(ctx context.Context, request source.Request) (source.Reader, error) {
	columns := request.Columns
	if s.SkipInvalid && s.Want == nil {
		columns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(columns, s.columnsWithTypes()))))
	}
	return s.open(ctx, request, columns, false)
}

// OpenRejects implements [chunk.Rejecter].
func (s *Source) OpenRejects(ctx context.Context, request source.Request) (source.Reader, error) {
	if s.Want == nil && len(s.columnsWithTypes()) > 0 {
		settled, err := s.Settle(ctx, nil) // so that nothing widens
		if err != nil {
			return nil, err
		}
		return settled.(*Source).open(ctx, request, s.columnsWithTypes(), true)
	}
	return s.open(ctx, request, column.Range(0, len(s.Want)), true) // guessed columns widen, and reject nothing
}

func (s *Source) open(ctx context.Context, request source.Request, columns []int, rejects bool) (source.Reader, error) {
	files, err := s.Input.Files(ctx)
	if err != nil {
		return nil, err
	}
	chunks := s.Input.NewReader(ctx, files, chunk.InputSplit{Part: request.Part, Parts: request.Parts}, frame)
	return &reader{Reader: chunks, ctx: ctx, source: s, request: request, columns: columns, rejects: rejects, fileRuns: fileRuns{byPath: map[[2]string]cell.Runs{}}}, nil
}

func (r *reader) Close() error {
	r.skipped.Report(r.source.Input.Location, r.request.Notice)
	return r.Reader.Close()
}

func (r *reader) NewCursor() source.Cursor { return &cursor{reader: r} }

type cursor struct {
	reader *reader
	chunk  chunk.Chunk
	root   *decoder
	hours  hours
	whole  bool           // root gives every declared column
	last   *column.Vector // the last batch
	starts []int          // of its records, in the chunk
}

func (c *cursor) Claim() error { return c.reader.Next(&c.chunk) }

// File implements [source.FileCursor].
func (c *cursor) File() string { return c.chunk.File }

// Place implements [source.FileCursor].
func (c *cursor) Place(row int) string {
	if c.reader.rejects {
		return "the rejects of " + c.chunk.File
	}
	return fmt.Sprintf("%s, line %d", c.chunk.File, c.chunk.Line(c.starts[row]))
}

func (c *cursor) Read(emit func(*column.Batch) error) (err error) {
	if c.root == nil {
		c.whole = c.reader.source.wholeRecord() != nil
		if c.root, err = c.reader.source.rootDecoder(c.reader.columns); err != nil {
			return err
		}
		c.hours = hours{reader: c.reader, chunk: &c.chunk, runs: map[string]cell.Runs{}}
		c.hours.share(c.root)
	}
	clear(c.hours.runs)
	records := newRecords(&c.chunk)
	for more := true; more; {
		var batch *column.Batch
		var failure error
		batch, more, failure = c.parse(records)
		if batch.Len > 0 {
			err = emit(batch)
		}
		if err != nil || failure != nil {
			return cmp.Or(err, failure)
		}
	}
	return nil
}

// parse returns the next batch, and with it the failure that cut it short, if one did.
func (c *cursor) parse(records *records) (batch *column.Batch, more bool, failure error) {
	r := c.reader
	rows := c.emptyRows()
	var problems []*chunk.Problem
	// Every row takes room in every column, so sparse records with many keys make short batches.
	most := min(cmp.Or(r.request.BatchRows, column.BatchRows), 1+1<<20/(1+len(c.root.fields)))
	decode := func(l *lexer) error {
		c.starts = append(c.starts[:rows.Len], l.at)
		return c.decode(l, rows)
	}
	for more = true; more && rows.Len+len(problems) < most; {
		var f *fault
		before := rows.Len
		f, more = records.read(decode)
		if f == nil {
			continue
		}
		truncate(rows, before)
		switch m, _ := f.err.(*misfit); {
		case m != nil && m.widens:
			more, failure = false, c.widen(f.problem(&c.chunk))
		case f.fatal || !r.source.SkipInvalid && !r.rejects:
			more, failure = false, f.problem(&c.chunk)
		case r.rejects:
			problems = append(problems, f.problem(&c.chunk))
		default:
			r.skipped.Add(1)
		}
	}
	if r.rejects {
		return chunk.RejectsBatch(problems, r.request.Columns), more, failure
	}
	c.last = rows
	parsed := r.columns
	if c.whole {
		parsed = column.Range(0, len(r.source.Want))
	}
	if k := r.source.fileColumnIn(parsed); k >= 0 {
		name := c.chunk.File
		spans := slices.Repeat([]column.Span{{Len: uint32(len(name))}}, rows.Len)
		rows.Children[k] = &column.Vector{Type: rows.Children[k].Type, Len: rows.Len, Data: []byte(name), Spans: spans}
	}
	batch = &column.Batch{Len: rows.Len, Cols: rows.Children}
	if c.whole {
		batch = batch.Pick(r.request.Columns)
	} else if len(r.columns) > len(r.request.Columns) {
		var wanted []int
		for _, c := range r.request.Columns {
			k, _ := slices.BinarySearch(r.columns, c)
			wanted = append(wanted, k)
		}
		batch = batch.Pick(wanted)
	}
	return batch, more, failure
}

// emptyRows returns a vector with room for a little more than the last batch had.
func (c *cursor) emptyRows() *column.Vector {
	if c.last == nil {
		return column.New(c.root.typ, 0)
	}
	return c.last.Like(min(c.last.Len+c.last.Len/8, column.BatchRows))
}

// decode appends one record to rows.
func (c *cursor) decode(l *lexer, rows *column.Vector) (err error) {
	if c.whole {
		return c.root.decode(l, rows)
	}
	if !c.reader.source.Bare {
		if l.peek() != '{' {
			return c.root.mismatch(l)
		}
		return c.root.decodeObject(l, rows)
	}
	if k := c.root.members[0].field; k >= 0 {
		err = c.root.fields[k].decode(l, rows.Children[k])
	} else {
		err = l.skip()
	}
	rows.EndStruct()
	return err
}

// widen returns the error that restarts a job, after a value that the shape had not foreseen.
func (c *cursor) widen(p *chunk.Problem) error {
	s := c.reader.source
	wider := s.clone()
	if err := wider.observe(&c.chunk); err != nil && wider.Root.Wide {
		return err
	}
	wider.Widenings++
	switch {
	case wider.Widenings > 32:
		return fmt.Errorf("%s: the file keeps changing while it is being read", p.File)
	case wider.Widenings > 2: // a restart for each new key could take many
		settled, err := wider.Settle(c.reader.ctx, nil)
		if err != nil {
			return err
		}
		wider = settled.(*Source)
	}
	return &source.WidenError{Wider: wider, Reason: fmt.Sprintf("%s, line %d, column %q: %s", p.File, p.Line, p.Column, p.Reason)}
}
