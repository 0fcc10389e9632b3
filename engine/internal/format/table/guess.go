package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/scalar"
	"github.com/sluice/sluice/engine/internal/vfs"
)

const (
	// sampleBytes is how much text the types are guessed from, shared among the files.
	sampleBytes = 1 << 20
	// A column that is still empty or ambiguous is followed further, as far as is quick.
	searchBytes, slowSearchBytes = 32 << 20, 2 << 20
)

// New looks at the start of the input, and returns its source.
func New(ctx context.Context, options Options) (*Source, error) {
	if err := scalar.CheckLayout(options.Conventions.Layout.Text); err != nil {
		return nil, err
	}
	files, err := options.Input.Files(ctx)
	if err != nil {
		return nil, err
	}
	findings := &Findings{}
	s, err := untilSure(func() (*Source, error) {
		s := &Source{Options: options, Styles: map[FileID][]scalar.Style{}, Findings: findings, Bytes: chunk.EstimateSize(files)}
		return s, s.sampleAll(ctx, files)
	})
	if err != nil {
		return nil, err
	}
	if len(s.Columns) == 0 {
		return nil, fmt.Errorf("%s is empty, and so has no columns: set Names to read it as a table of no rows", s.Input.Location)
	}
	if len(files) > 1 {
		s.LayoutNotes = append(s.LayoutNotes, fmt.Sprintf("%d files, matched by column name", len(files)))
	}
	if s.FileColumn != "" {
		if slices.ContainsFunc(s.Columns, func(c Column) bool { return c.Name == s.FileColumn }) {
			return nil, fmt.Errorf("%s has a column %q already: choose another FileColumn", s.Input.Location, s.FileColumn)
		}
		s.Columns = append(s.Columns, Column{Name: s.FileColumn, File: true})
	}
	stated, err := s.Types.For(s.Schema().Names())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Input.Location, err)
	}
	for i := range s.Columns {
		if !s.Columns[i].File {
			s.Columns[i].Stated = stated[i]
		}
	}
	s.decide(s.all())
	if err := s.checkDeclared(); err != nil {
		return nil, err
	}
	return s, nil
}

// untilSure calls look until it has no more to read again. Each time, there is one more finding.
func untilSure(look func() (*Source, error)) (*Source, error) {
	for {
		s, err := look()
		if !errors.Is(err, errReadAgain) {
			return s, err
		}
	}
}

// A tally counts what the sample has held.
type tally struct {
	rows, bytes int64
	ends        int // the files that were read to their end
	told        int // those that have a note
}

func (t *tally) add(c *chunk.Chunk, rows *Rows) {
	t.rows, t.bytes = t.rows+int64(rows.Len), t.bytes+int64(len(c.Data))
	if c.Last {
		t.ends++
	}
}

func (s *Source) sampleAll(ctx context.Context, files []vfs.File) error {
	seen, sampled := &tally{}, s.Input.Sampled(files)
	s.tally = seen
	for _, file := range sampled {
		if err := s.sample(ctx, file, len(sampled)); err != nil {
			return err
		}
	}
	s.Rows, s.tally = seen.rows, nil
	if seen.bytes > 0 && seen.ends < len(files) {
		s.Rows = max(s.Rows, int64(float64(seen.rows)*float64(s.Bytes)/float64(seen.bytes)))
	}
	return nil
}

// sample looks at the start of one of so many files, and goes on for the columns that need it.
func (s *Source) sample(ctx context.Context, file vfs.File, files int) error {
	size, limit := sampleBytes/files, searchBytes/files
	if file.Compressed() || file.Scheme != "" {
		limit = slowSearchBytes / files
	}
	input := s.Input
	input.ChunkSize = min(max(size, 4<<10), 256<<10)
	return s.learn(ctx, input, []vfs.File{file}, false, func(read int) []int {
		switch {
		case read < size:
			return s.all()
		case read >= limit || s.AllText && len(s.Types) == 0:
			return nil
		case files == 1:
			s.decide(s.all())
		}
		styles := s.Styles[idOf(file)]
		return slices.DeleteFunc(s.all(), func(i int) bool {
			c := &s.Columns[i]
			unsure := s.Conventions.Mark == 0 && i < len(styles) && styles[i].Unsure() && c.Guess.Misfits <= c.Guess.Fits
			return !unsure && (files > 1 || !c.undecided())
		})
	})
}

func (s *Source) all() []int { return column.Range(0, len(s.Columns)) }

// learn adds the columns and values of files to s. After each chunk, focus is told
// how many bytes have been read, and returns the columns to go on with, or none to stop.
// With allSpare it goes on while a spare column might yet have a value.
func (s *Source) learn(ctx context.Context, input chunk.Input, files []vfs.File, allSpare bool, focus func(read int) []int) error {
	reader := input.NewReader(ctx, files, chunk.InputSplit{}, func(f *chunk.File) (chunk.Framing, error) {
		file, err := s.frame(f, 0)
		if err != nil {
			return chunk.Framing{}, err
		}
		if err := s.adopt(file); err != nil {
			return chunk.Framing{}, fmt.Errorf("%s: %w", f, err)
		}
		s.place(file)
		for i, k := range file.at {
			if g := &s.Columns[i].Guess; k < 0 && len(file.Names) > 0 && !s.Columns[i].File {
				g.Missing, g.Empty = true, true
			}
		}
		return file.framing(false), nil
	})
	defer reader.Close()
	var c chunk.Chunk
	var rows Rows
	var file *openFile
	for read := 0; read == 0 || len(focus(read)) > 0 || allSpare && len(file.spare) > 0; read += len(c.Data) + 1 {
		if err := reader.Next(&c); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		file = c.Layout.(*openFile)
		found := file.found.Load()
		file.Split(&c, found, &rows)
		if err := file.clear(&c, &rows, found, true); err != nil {
			return err
		}
		if s.tally != nil {
			s.tally.add(&c, &rows)
		}
		for k := file.usedSpare(&c, &rows); k >= 0; k = file.usedSpare(&c, &rows) {
			s.Columns = append(s.Columns, Column{Name: file.Names[k], Guess: scalar.Guess{Missing: true, Empty: true}})
			file.at, file.spare = append(file.at, k), slices.DeleteFunc(file.spare, func(spare int) bool { return spare == k })
		}
		if columns := focus(read); read > sampleBytes {
			s.observe(&c, &rows, s.surprised(&c, &rows, columns))
		} else {
			s.observe(&c, &rows, columns)
		}
	}
	return nil
}

// surprised returns those of some columns whose reading a chunk could change. Parsing
// under the reading so far is many times faster than trying every reading.
func (s *Source) surprised(c *chunk.Chunk, rows *Rows, columns []int) []int {
	s.decide(columns)
	file := c.Layout.(*openFile)
	f := &filler{null: marksOf(s.Null), notText: marksOf(s.Null, s.NotText), borrow: true}
	return slices.DeleteFunc(slices.Clone(columns), func(i int) bool {
		known := &s.Columns[i]
		if known.Stated != "" {
			return false
		}
		if known.Reading.Kind == scalar.Text && !s.isProvisional(i) || file.at[i] < 0 || rows.Len == 0 {
			return !known.undecided()
		}
		cells := rows.cells(c, file.Layout, file.at[i], 0)
		f.plan = &plan{from: i, typ: cell.TypeOf(known.Reading), guessed: true}
		f.parser, _ = s.parser(f.plan, s.styleOf(file, i)) // only a declared type can fail
		f.watch = s.watchFor(f.plan, s.styleOf(file, i))
		f.fill(&cells, rows.Len)
		known.Guess.Missing = known.Guess.Missing || f.v.Null != nil
		return len(f.refused) == 0 && f.firstSurprise(&cells) < 0
	})
}

// adopt adds a file's new columns. The first file with any decides what the others share.
func (s *Source) adopt(file *openFile) error {
	layout, first := file.Layout, len(s.Columns) == 0
	if first && len(layout.Names) > 0 {
		s.Headless, s.LayoutNotes, s.Outlined = layout.Positional, layout.Notes, layout.Survey != nil
		if layout.OtherFiles != nil {
			s.Format = layout.OtherFiles
		}
	}
	if notices := file.notices(); s.tally != nil && len(notices) > 0 {
		s.tally.told++
		if s.tally.told <= filesTold {
			s.LayoutNotes = append(s.LayoutNotes, s.about(file.id, notices)...)
		} else if s.tally.told == filesTold+1 {
			s.LayoutNotes = append(s.LayoutNotes, moreFiles)
		}
	}
	unknown := s.place(file)
	for _, k := range unknown {
		if !first && layout.Names[k] == s.FileColumn {
			return fmt.Errorf("it has a column %q already: choose another FileColumn", s.FileColumn)
		}
		s.Columns = append(s.Columns, Column{Name: layout.Names[k], Guess: scalar.Guess{Missing: !first, Empty: !first}})
	}
	if len(s.Columns) > chunk.MaxColumns {
		return fmt.Errorf("more than the limit of %d columns", chunk.MaxColumns)
	}
	return nil
}

// observe adds a chunk's values to the guesses of some columns.
func (s *Source) observe(c *chunk.Chunk, rows *Rows, columns []int) {
	file := c.Layout.(*openFile)
	null, notText := marksOf(s.Null), marksOf(s.Null, s.NotText)
	styles := make([]scalar.Style, len(s.Columns))
	copy(styles, s.Styles[file.id])
	for _, i := range columns {
		if i >= len(file.at) || file.at[i] < 0 || rows.Len == 0 {
			continue
		}
		g, cells := &s.Columns[i].Guess, rows.cells(c, file.Layout, file.at[i], 0)
		g.Style = s.styleOf(file, i)
		for row := range rows.Len {
			start, end, quoted := cells.bounds(row)
			text := c.Data[start:end]
			if file.Padding && !quoted && len(text) > 0 && (isSpace(text[0]) || isSpace(text[len(text)-1])) {
				s.Columns[i].Padded++
			} else {
				s.Columns[i].Plain++
			}
			switch {
			case len(text) == 0 && file.Verbatim:
			case len(text) == 0 || null.spell(text):
				g.Missing, g.Empty = true, true
			case len(notText.texts) > 0 && notText.match(text):
				g.Missing = true
			case !g.Hopeless() || s.Columns[i].Stated != "":
				g.Add(text, &s.Conventions)
			}
		}
		styles[i], g.Style = g.Style, scalar.Style{}
	}
	s.setStyles(file.id, styles)
}

// decide turns the guesses of some columns into readings.
func (s *Source) decide(columns []int) {
	for _, i := range columns {
		c := &s.Columns[i]
		c.Reading = scalar.Reading{}
		if s.guesses(i) {
			c.Reading = c.Guess.Decide(&s.Conventions, s.stylesOf(i)...)
		}
	}
}
