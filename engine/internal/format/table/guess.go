package table

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/scalar"
	"github.com/sluice/sluice/engine/internal/source"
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
	if err := scalar.CheckLayout(options.Conventions.Layout); err != nil {
		return nil, err
	}
	files, err := options.Input.Files(ctx)
	if err != nil {
		return nil, err
	}
	s := &Source{Options: options, Bytes: chunk.EstimateSize(files)}
	sampled := s.Input.Sampled(files)
	for _, file := range sampled {
		if err := s.sample(ctx, file, sampleBytes/len(sampled), len(sampled) == 1); err != nil {
			return nil, err
		}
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
	s.decide()
	return s, nil
}

// sample looks at about the first size bytes of a file. With search it goes on for the columns that need it.
func (s *Source) sample(ctx context.Context, file vfs.File, size int, search bool) error {
	input := s.Input
	input.ChunkSize = min(max(size, 4<<10), 256<<10)
	limit := searchBytes
	if file.Compressed() || file.Scheme != "" {
		limit = slowSearchBytes
	}
	return s.learn(ctx, input, []vfs.File{file}, false, func(read int) []int {
		switch {
		case read < size:
			return s.all()
		case !search || read >= limit || s.AllText:
			return nil
		}
		s.decide()
		return slices.DeleteFunc(s.all(), func(i int) bool { return s.Columns[i].Guess.Seen() && s.Columns[i].Reading.Doubt == "" })
	})
}

func (s *Source) all() []int {
	all := make([]int, len(s.Columns))
	for i := range all {
		all[i] = i
	}
	return all
}

// learn adds the columns and values of files to s. After each chunk, focus is told
// how many bytes have been read, and returns the columns to go on with, or none to stop.
// With allSpare it goes on while a spare column might yet have a value.
func (s *Source) learn(ctx context.Context, input chunk.Input, files []vfs.File, allSpare bool, focus func(read int) []int) error {
	reader := input.NewReader(ctx, files, chunk.Share{}, func(f *chunk.File) (chunk.Framing, error) {
		layout, err := s.Format.Frame(f, 0)
		if err != nil {
			return chunk.Framing{}, err
		}
		if err := s.adopt(layout); err != nil {
			return chunk.Framing{}, fmt.Errorf("%s: %w", f, err)
		}
		file, _ := s.place(layout)
		for i, k := range file.at {
			if g := &s.Columns[i].Guess; k < 0 && len(layout.Names) > 0 && !s.Columns[i].File {
				g.Missing, g.Empty = true, true
			}
		}
		return file.framing(), nil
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
		file.Split(&c, &rows)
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
	s.decide()
	file := c.Layout.(*openFile)
	f := &filler{null: slices.Concat(s.Null, s.NotText), borrow: true}
	return slices.DeleteFunc(slices.Clone(columns), func(i int) bool {
		known := &s.Columns[i]
		if known.Reading.Kind == scalar.Text || file.at[i] < 0 || rows.Len == 0 {
			return known.Guess.Seen() && known.Reading.Doubt == ""
		}
		cells := rows.cells(c, file.Layout, file.at[i], 0)
		f.plan = &plan{parser: cell.Guessed(known.Reading, s.Zone.Location())}
		f.fill(&cells, rows.Len)
		known.Guess.Missing = known.Guess.Missing || f.v.Null != nil
		return len(f.refused) == 0
	})
}

// adopt adds a file's new columns. The first file with any settles what the others share.
func (s *Source) adopt(layout *Layout) error {
	first := len(s.Columns) == 0
	if first && len(layout.Names) > 0 {
		s.Headless, s.LayoutNotes, s.Conventions.Semicolons = layout.Positional, layout.Notes, layout.Semicolons
		if layout.Settled != nil {
			s.Format = layout.Settled
		}
	}
	_, unknown := s.place(layout)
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
	marks := slices.Concat(s.Null, s.NotText)
	for _, i := range columns {
		if i >= len(file.at) || file.at[i] < 0 || rows.Len == 0 {
			continue
		}
		g, cells := &s.Columns[i].Guess, rows.cells(c, file.Layout, file.at[i], 0)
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
			case len(text) == 0 || isMarked(text, s.Null):
				g.Missing, g.Empty = true, true
			case isMarked(text, marks):
				g.Missing = true
			case !g.Hopeless():
				g.Add(text, &s.Conventions)
			}
		}
	}
}

// decide turns the guesses into readings.
func (s *Source) decide() {
	var points, commas bool
	for _, c := range s.Columns {
		if c.Guess.Misfits == 0 {
			points, commas = points || c.Guess.ProvesPoint, commas || c.Guess.ProvesComma
		}
	}
	switch {
	case points && (!commas || !s.Conventions.Semicolons):
		s.Conventions.Usual = scalar.Point
	case commas && !points:
		s.Conventions.Usual = scalar.Comma
	default:
		s.Conventions.Usual = 0
	}
	for i := range s.Columns {
		if c := &s.Columns[i]; !s.AllText && !c.File {
			c.Reading = c.Guess.Decide(&s.Conventions)
		}
	}
}

// Settle implements [source.Guesser].
func (s *Source) Settle(ctx context.Context, columns []int) (source.Source, error) {
	if s.Want != nil {
		return s, nil
	}
	files, err := s.Input.Files(ctx)
	if err != nil {
		return nil, err
	}
	open := slices.DeleteFunc(slices.Clone(columns), func(i int) bool {
		c := &s.Columns[i]
		return s.AllText || c.File || c.Guess.Seen() && c.Reading.Kind == scalar.Text
	})
	settled := s.clone()
	for _, file := range files {
		// Each file is read as far as its header, and further only for columns that may still change.
		err := settled.learn(ctx, s.Input, []vfs.File{file}, true, func(int) []int {
			if s.AllText {
				return nil
			}
			return slices.Concat(open, settled.all()[len(s.Columns):])
		})
		if err != nil {
			return nil, err
		}
	}
	settled.decide()
	// Values that passed under a column's earlier reading have yet to pass under its new one.
	changed := slices.DeleteFunc(settled.all(), func(i int) bool {
		now := settled.Columns[i].Reading
		return now.Kind == scalar.Text || i < len(s.Columns) && now == s.Columns[i].Reading
	})
	if len(changed) > 0 {
		return settled.Settle(ctx, changed)
	}
	return settled, nil
}

// widen returns the error that restarts a job, after the value at a row of c did not fit column misfit.
func (r *reader) widen(c *chunk.Chunk, rows *Rows, misfit int, place string, text []byte) error {
	wider := r.source.clone()
	wider.observe(c, rows, r.request.Columns)
	wider.decide()
	// A restart for each column could take many, and a value that raises a doubt may be cleared by later ones.
	if wider.Widenings++; wider.Widenings > 2 || wider.Columns[misfit].Reading.Doubt != "" {
		settled, err := r.source.Settle(r.ctx, r.request.Columns)
		if err != nil {
			return err
		}
		wider = settled.(*Source)
	}
	was, now := &r.source.Columns[misfit], &wider.Columns[misfit]
	if was.Reading == now.Reading && was.Guess.Seen() == now.Guess.Seen() {
		return fmt.Errorf("%s: the file changed while it was being read", place)
	}
	return &source.WidenError{Wider: wider, Reason: fmt.Sprintf("%s: %s makes column %q %s", place, chunk.Excerpt(text), now.Name, wider.Schema()[misfit].Type)}
}
