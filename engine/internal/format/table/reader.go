package table

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/scalar"
	"github.com/sluice/sluice/engine/internal/source"
)

// An openFile is what a chunk knows of its file.
type openFile struct {
	*Layout
	id    FileID
	at    []int // the place of each column of the source, or -1
	spare []int // the places of the spare columns that the source lacks

	// These serve findings.go.
	found    atomic.Pointer[Finding]
	findings *Findings
	quoting  Quoting
	check    uint32

	// A reader has these for each of its plans.
	parsers []*cell.Parser
	styles  []scalar.Style

	// runs are those of a repeated hour in all of the file, by the column's place, once they are needed.
	mu   sync.Mutex
	runs map[int]cell.Runs
}

// place matches a file's columns to those of s. It returns the places of those that s must add.
func (s *Source) place(file *openFile) (unknown []int) {
	file.at, unknown = s.match(file.Names)
	needed, _ := slices.BinarySearch(unknown, len(file.Names)-file.Spare)
	file.spare = unknown[needed:]
	return unknown[:needed]
}

// framing returns how to cut the file. Unless all is set, that stops where the table ends.
func (f *openFile) framing(all bool) chunk.Framing {
	framing := f.Framing
	framing.Layout = f
	if !all {
		framing.Unwanted = f.ended
	}
	return framing
}

// usedSpare returns the place of a spare column that has a value among rows, or -1.
func (f *openFile) usedSpare(c *chunk.Chunk, rows *Rows) int {
	for _, k := range f.spare {
		if rows.Len == 0 {
			break
		}
		cells := rows.cells(c, f.Layout, k, 0)
		for row := range rows.Len {
			if len(scalar.Trim(cells.text(row))) > 0 {
				return k
			}
		}
	}
	return -1
}

type reader struct {
	*chunk.Reader
	ctx     context.Context
	source  *Source
	request source.Request
	columns []int // those that are parsed, which may be more than are wanted
	plans   []*plan
	rejects bool // it gives the invalid rows instead of the valid ones
	skipped chunk.Skipped
	notices notices
	// cleared is closed once the latest chunk to be claimed has been cleared of suspicion.
	cleared chan struct{}
}

// Open implements [source.Source].
func (s *Source) Open(ctx context.Context, request source.Request) (source.Reader, error) {
	columns := request.Columns
	if s.SkipInvalid && s.Want == nil { // so that the rows do not depend on which columns are wanted
		columns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(columns, s.mayBeInvalid()))))
	}
	return s.open(ctx, request, columns, false)
}

// OpenRejects implements [chunk.Rejecter].
func (s *Source) OpenRejects(ctx context.Context, request source.Request) (source.Reader, error) {
	return s.open(ctx, request, s.mayBeInvalid(), true)
}

// mayBeInvalid returns the columns that can have an invalid value. Others widen.
func (s *Source) mayBeInvalid() (columns []int) {
	for i, f := range s.Schema() {
		if s.Want != nil || s.Columns[i].Stated != "" || f.Type.IsInstant() && s.Conventions.Located {
			columns = append(columns, i)
		}
	}
	return columns
}

func (s *Source) open(ctx context.Context, request source.Request, columns []int, rejects bool) (source.Reader, error) {
	files, err := s.Input.Files(ctx)
	if err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, source: s, request: request, columns: columns, plans: s.plans(columns), rejects: rejects, cleared: make(chan struct{})}
	close(r.cleared)
	for _, p := range r.plans {
		if p.typ.Kind == column.String {
			r.notices.add(s.columnNotice(p.from))
		}
	}
	r.notices.add(s.layoutNotice())
	input := s.Input
	input.Undivided = s.Findings.undivided.Load()
	r.Reader = input.NewReader(ctx, files, chunk.InputSplit{Part: request.Part, Parts: request.Parts}, r.frame)
	return r, nil
}

// frame works out each file's layout anew, since it may have changed since the plan was made.
func (r *reader) frame(f *chunk.File) (chunk.Framing, error) {
	s, enough := r.source, 0
	for _, i := range s.From {
		if s.Headless && !s.Columns[i].File {
			enough = max(enough, i+1)
		}
	}
	file, err := s.frame(f, enough)
	if err != nil {
		return chunk.Framing{}, err
	}
	unknown := s.place(file)
	for _, p := range r.plans {
		if c := &s.Columns[p.from]; f.Alone && len(file.Names) > 0 && file.at[p.from] < 0 && !c.File {
			return chunk.Framing{}, fmt.Errorf("%s no longer has the column %q: call %s again", f, c.Name, s.Format.Name())
		}
	}
	if s.Want != nil || r.rejects {
		file.spare = nil
	} else if len(unknown) > 0 {
		return chunk.Framing{}, r.addColumn(f.String(), file.Names[unknown[0]])
	}
	if err := r.makeParsers(f, file); err != nil {
		return chunk.Framing{}, err
	}
	r.notices.add(file.InputNotice)
	r.notices.addAbout(s, file.id, file.notices())
	return file.framing(r.rejects), nil
}

// makeParsers sets those of a file. If the source has not looked into it, its first rows show how its numbers are written.
func (r *reader) makeParsers(f *chunk.File, file *openFile) error {
	const probeBytes = 16 << 10
	s, probed := r.source, r.source
	var unseen []int
	for _, p := range r.plans {
		if p.typ.IsNumber() && file.at[p.from] >= 0 && s.Conventions.Mark == 0 && s.styleOf(file, p.from).Count == 0 {
			unseen = append(unseen, p.from)
		}
	}
	if len(unseen) > 0 {
		start, err := f.Sample(file.framing(true), probeBytes)
		if err != nil {
			return err
		}
		var rows Rows
		file.Split(start, file.found.Load(), &rows)
		probed = &Source{Options: s.Options, Columns: slices.Clone(s.Columns), Styles: map[FileID][]scalar.Style{file.id: s.Styles[file.id]}}
		probed.observe(start, &rows, unseen)
	}
	for _, p := range r.plans {
		c, style := &s.Columns[p.from], probed.styleOf(file, p.from)
		if p.guessed && slices.Contains(unseen, p.from) && s.raisesDoubt(p, style) {
			return r.settle([]int{p.from}, fmt.Sprintf("%s has numbers in column %q that could be read in two ways", f, c.Name))
		}
		parser, err := s.parser(p, style)
		if err != nil {
			return err
		}
		file.parsers, file.styles = append(file.parsers, parser), append(file.styles, style)
		if s.assumes(p, style) {
			r.notices.add(fmt.Sprintf("in column %q, %s", c.Name, style.Assumption(s.Conventions.Mark)))
		}
	}
	return nil
}

// order adds the values in one column of a chunk to o.
func (f *openFile) order(o *cell.Order, c *chunk.Chunk, rows *Rows, place int) {
	if rows.Len == 0 {
		return
	}
	cells := rows.cells(c, f.Layout, place, 0)
	for row := range rows.Len {
		o.Add(c.Offset+int64(cells.at[row*cells.stride]+1), cells.text(row))
	}
}

// orderAll reads one column of the whole file, for the runs of a repeated hour that no one chunk holds.
func (f *openFile) orderAll(in *chunk.Chunk, place int, parser *cell.Parser) (cell.Runs, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if runs, known := f.runs[place]; known {
		return runs, nil
	}
	order := cell.Order{Parser: parser}
	var rows Rows
	err := in.Again(func(c *chunk.Chunk) bool {
		f.Split(c, f.found.Load(), &rows)
		f.order(&order, c, &rows, place)
		return true
	})
	if err == nil {
		f.runs[place], _ = order.Finish()
	}
	return f.runs[place], err
}

// addColumn returns the error that restarts a job, with a column that the plan had not seen.
func (r *reader) addColumn(file, name string) error {
	return r.settle(nil, fmt.Sprintf("%s adds the column %q", file, name))
}

// settle returns the error that restarts a job, once all of some columns has been looked at.
func (r *reader) settle(columns []int, reason string) error {
	wider, err := r.source.Settle(r.ctx, columns)
	if err != nil {
		return err
	}
	return &source.WidenError{Wider: wider, Reason: reason}
}

func (r *reader) Close() error {
	for _, notice := range r.notices.texts {
		if !r.rejects {
			r.request.Notice(r.source.Input.Location.String() + ": " + notice)
		}
	}
	r.skipped.Report(r.source.Input.Location, r.request.Notice)
	return r.Reader.Close()
}

func (r *reader) NewCursor() source.Cursor {
	c := &cursor{reader: r}
	null, notText := marksOf(r.source.Null), marksOf(r.source.Null, r.source.NotText)
	for _, p := range r.plans {
		f := &filler{plan: p, null: null, notText: notText, borrow: r.request.Borrow}
		if p.nested {
			f.json = json.NewValueParser(p.typ, p.age)
		}
		c.fillers = append(c.fillers, f)
	}
	return c
}
