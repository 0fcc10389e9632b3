package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// A reader parses as it claims, since a sheet can be read only from its start.
type reader struct {
	ctx     context.Context
	source  *Source
	request source.Request
	rejects bool // it gives the rows that are left out, instead of the data
	origins []int
	fillers []*filler
	schema  column.Schema // of the fillers
	files   []vfs.File    // not yet opened

	book    *workbook
	survey  *survey
	sheet   *sheetReader
	columns []int // in the sheet, for each filler; or -1
	last    int64 // the number of the latest row
	waiting *row  // read, but after rows that the sheet leaves out

	runs map[int]cell.Runs // of the open sheet, for the fillers that have met a repeated hour

	done    atomic.Int64
	skipped chunk.Skipped
	notices []string
}

// Open implements [source.Source].
func (s *Source) Open(ctx context.Context, request source.Request) (source.Reader, error) {
	return s.open(ctx, request, false)
}

// OpenRejects implements [chunk.Rejecter].
func (s *Source) OpenRejects(ctx context.Context, request source.Request) (source.Reader, error) {
	return s.open(ctx, request, true)
}

func (s *Source) open(ctx context.Context, request source.Request, rejects bool) (source.Reader, error) {
	columns := request.Columns
	if rejects || s.SkipInvalid { // any column can make a row invalid
		columns = column.Range(0, len(s.Schema()))
	}
	r := &reader{ctx: ctx, source: s, request: request, rejects: rejects, schema: s.Schema().Pick(columns)}
	for k, i := range columns {
		f, err := s.newFiller(r.schema[k], s.origin(i))
		if err != nil {
			return nil, err
		}
		r.origins, r.fillers = append(r.origins, s.origin(i)), append(r.fillers, f)
		if note := s.ColumnNote(i); note != "" {
			r.notify(s.Location.String(), fmt.Sprintf("column %q is %s: list such values in Null if they are missing, or give the column's type in Types and set SkipInvalid", f.field.Name, note))
		}
	}
	var err error
	if request.Part == 0 {
		r.files, err = s.Location.Files(ctx, s.Recursive)
	}
	return r, err
}

func (r *reader) notify(file, text string) {
	const most = 12
	if whole := r.source.Location.String(); file != whole {
		file = whole + ": " + file
	}
	if len(r.notices) < most && !r.rejects {
		r.notices = append(r.notices, file+": "+text)
	}
}

func (r *reader) Progress() (done, total int64) { return r.done.Load(), r.source.Statistics().Rows }

func (r *reader) Close() error {
	r.closeBook()
	for _, notice := range r.notices {
		r.request.Notice(notice)
	}
	r.skipped.Report(r.source.Location, r.request.Notice)
	return nil
}

func (r *reader) closeBook() {
	if r.sheet != nil {
		r.sheet.close()
	}
	if r.book != nil {
		r.book.close()
	}
	r.book, r.sheet = nil, nil
}

func (r *reader) openBook(file vfs.File) (err error) {
	s := r.source
	if r.book, r.survey, err = s.openBook(r.ctx, file); err != nil {
		return err
	}
	if r.survey != s.surveys[r.book.name] && s.want == nil && !r.rejects {
		wider := s.clone()
		wider.add(r.book.name, r.survey)
		if !slices.EqualFunc(wider.Schema(), s.Schema(), func(a, b column.Field) bool { return a.Type.Equal(b.Type) && a.Blank == b.Blank }) {
			return &source.WidenError{Wider: wider, Reason: fmt.Sprintf("%s has further columns, or other types", file)}
		}
	}
	places, _ := names.Pair(s.names, r.survey.names)
	r.columns, r.last = slices.Repeat([]int{-1}, len(r.fillers)), r.survey.first-1
	r.runs = map[int]cell.Runs{}
	for k, origin := range r.origins {
		place := places[origin]
		r.fillers[k].ours = r.book.ours
		switch {
		case origin == s.file:
		case place >= 0:
			r.columns[k] = r.survey.columns[place]
			if err := r.fillers[k].takeNumberStyle(&r.survey.profiles[place]); err != nil {
				return fmt.Errorf("%s, column %q: %w", file, s.names[origin], err)
			}
			if p := &r.survey.profiles[place]; p.failures > 0 {
				r.notify(r.book.name, fmt.Sprintf("column %q has %d cell(s) with an error, such as %s, which are read as missing values", s.names[origin], p.failures, p.failure))
			}
		case file.Alone && len(r.survey.names) > 0:
			return fmt.Errorf("%s no longer has the column %q: call ReadXLSX again", file, s.names[origin])
		}
	}
	for _, notice := range r.survey.notices {
		r.notify(r.book.name, notice)
	}
	if r.sheet, err = r.book.openSheet(r.survey.sheet); err != nil {
		return r.book.fail(err)
	}
	return nil
}

func (r *reader) NewCursor() source.Cursor { return &cursor{reader: r} }

type cursor struct {
	reader *reader
	file   string
	batch  *column.Batch
	rows   []int64 // the numbers of the batch's rows in their sheet
	err    error   // what cut the batch short
}

// File implements [source.FileCursor].
func (c *cursor) File() string { return c.file }

// Place implements [source.FileCursor].
func (c *cursor) Place(row int) string {
	if c.reader.rejects {
		return "the rejects of " + c.file
	}
	return fmt.Sprintf("%s, row %d", c.file, c.rows[row])
}

func (c *cursor) Claim() error {
	r := c.reader
	if r.book == nil {
		if len(r.files) == 0 {
			return io.EOF
		}
		file := r.files[0]
		r.files = r.files[1:]
		if err := r.openBook(file); err != nil {
			return err
		}
	}
	c.file = r.book.name
	c.batch, c.rows, c.err = r.readBatch()
	if c.err != nil {
		r.closeBook()
		r.files = nil
	}
	return nil
}

func (c *cursor) Read(emit func(*column.Batch) error) error {
	if c.batch.Len > 0 {
		if err := emit(c.batch); err != nil {
			return err
		}
	}
	return c.err
}

// nextRow gives the sheet's rows. In a table of one column, those that are empty are missing values.
func (r *reader) nextRow() (next *row, err error) {
	next, r.waiting = r.waiting, nil
	if next == nil {
		if next, err = r.sheet.next(); next == nil {
			return nil, err
		}
	}
	gap := r.last + 1
	if len(r.survey.columns) == 1 && gap < next.number && gap > r.survey.first && r.survey.isData(gap) && r.survey.isData(next.number) && next.number <= mostRows {
		next, r.waiting = &row{number: gap}, next
	}
	r.last = max(r.last, next.number)
	return next, nil
}

// readBatch returns the next rows of the open sheet, their numbers, and the failure that cut them short, if one did.
func (r *reader) readBatch() (_ *column.Batch, numbers []int64, failure error) {
	const mostBytes = 4 << 20
	most, start := cmp.Or(r.request.BatchRows, column.BatchRows), r.sheet.expanded
	b := column.NewBatch(r.schema, min(most, 1+1<<18/(1+len(r.schema))))
	var keep []bool
	var problems []*chunk.Problem
	for failure == nil && len(keep)+len(problems) < most && len(keep)*len(r.schema) < mostBytes && r.sheet.expanded-start < mostBytes {
		next, err := r.nextRow()
		if next == nil {
			if err != nil {
				failure = r.book.fail(err)
			}
			r.closeBook()
			break
		}
		if !r.survey.isData(next.number) {
			within := func(p outline.Part) bool { return p.Start <= next.number && next.number < p.End }
			if i := slices.IndexFunc(r.survey.parts, within); r.rejects && i >= 0 && len(next.values) > 0 {
				problems = append(problems, r.problem(next, "", r.survey.parts[i].Role.Reason()))
			}
			continue
		}
		problem := r.appendRow(b, next)
		keep = append(keep, problem == nil)
		switch {
		case problem == nil:
			numbers = append(numbers, next.number)
		case r.rejects:
			problems = append(problems, problem)
		case r.source.SkipInvalid:
			r.skipped.Add(1)
		default:
			failure = problem
		}
	}
	r.done.Add(int64(len(keep)))
	if r.rejects {
		return chunk.RejectsBatch(problems, r.request.Columns), nil, failure
	}
	b.Len = len(keep)
	if slices.Contains(keep, false) {
		b = b.Filter(keep)
	}
	if r.source.SkipInvalid {
		b = b.Pick(r.request.Columns)
	}
	return b, numbers, failure
}

// appendRow adds a value to every column, and returns what is wrong with the first that has to do without.
func (r *reader) appendRow(b *column.Batch, from *row) (problem *chunk.Problem) {
	for k, f := range r.fillers {
		v, reason := b.Cols[k], ""
		at, found := slices.BinarySearchFunc(from.values, r.columns[k], func(c value, column int) int { return c.column - column })
		switch {
		case r.origins[k] == r.source.file:
			v.AppendString(r.book.name)
		case !found:
			v.AppendNull()
		case from.values[at].kind == uncalculated:
			reason = fmt.Sprintf("cell %s has a formula, but no result was saved with it: open the file in Excel or LibreOffice, and save it", cellName(r.columns[k], from.number))
		case !f.append(v, from.values[at]):
			reason = r.appendRefused(v, k, from.values[at], from.number)
		}
		switch required := r.source.want != nil && !f.field.Nullable; {
		case reason != "":
			v.AppendNull()
		case !required || !v.IsNull(v.Len-1):
		case v.Type.Kind == column.String:
			v.Null[v.Len-1], v.Spans[v.Len-1] = false, column.Span{}
		default:
			reason = source.MissingError(f.field.Name, v.Type.String()).Error()
		}
		if reason != "" && problem == nil {
			problem = r.problem(from, r.source.names[r.origins[k]], reason)
		}
	}
	return problem
}

func (r *reader) problem(from *row, columnName, reason string) *chunk.Problem {
	var cells [][]byte
	for _, c := range from.values {
		cells = append(cells, c.appendText(nil))
	}
	return &chunk.Problem{File: r.book.name, Line: from.number, Column: columnName, Text: string(bytes.Join(cells, []byte(","))), Reason: reason}
}
