package xlsx

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/scalar"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// Options say what to read.
type Options struct {
	Location  vfs.Location
	Recursive bool
	Sheet     string
	SkipLines int
	Outline   outline.Options

	Types       cell.Types
	Null        []string
	Zone        *time.Location
	FileColumn  string
	AllText     bool
	SkipInvalid bool
}

// A Source is one sheet of each of some workbooks, whose columns are matched by name.
// Each sheet is read through once to make it, since only its end shows its totals and all its types.
type Source struct {
	Options
	surveys  map[string]*survey // by file
	first    *survey
	names    []string
	profiles []profile
	stated   []cell.TypeName
	file     int // the column of FileColumn, or -1
	bytes    int64

	// want, if not nil, holds the declared columns, and from where each is in names.
	want column.Schema
	from []int
}

var (
	_ source.Typer    = (*Source)(nil)
	_ source.Guesser  = (*Source)(nil)
	_ source.Omitter  = (*Source)(nil)
	_ source.Noter    = (*Source)(nil)
	_ source.Surveyor = (*Source)(nil)
)

// New reads the workbooks, and returns their source.
func New(ctx context.Context, options Options) (*Source, error) {
	s, err := (&Source{Options: options, surveys: map[string]*survey{}, file: -1}).learn(ctx)
	if err != nil {
		return nil, err
	}
	if s.FileColumn != "" {
		if slices.Contains(s.names, s.FileColumn) {
			return nil, fmt.Errorf("%s has a column %q already: choose another FileColumn", s.Location, s.FileColumn)
		}
		s.file, s.names, s.profiles = len(s.names), append(s.names, s.FileColumn), append(s.profiles, profile{spelt: setOf(text)})
	}
	if s.stated, err = s.Types.For(s.names); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Location, err)
	}
	return s, s.checkFillers()
}

// learn returns s with what its files hold now.
func (s *Source) learn(ctx context.Context) (*Source, error) {
	files, err := s.Location.Files(ctx, s.Recursive)
	if err != nil {
		return nil, err
	}
	wider := s.clone()
	wider.bytes = chunk.EstimateSize(files) * 4
	for _, file := range files {
		book, found, err := s.openBook(ctx, file)
		if err != nil {
			return nil, err
		}
		book.close()
		wider.add(book.name, found)
	}
	return wider, nil
}

// openBook opens a file, and surveys it unless it is as it was.
func (s *Source) openBook(ctx context.Context, file vfs.File) (*workbook, *survey, error) {
	book, err := openWorkbook(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	found := s.surveys[book.name]
	if found == nil || found.version != book.version {
		if found, err = book.survey(&s.Options); err != nil {
			book.close()
			return nil, nil, err
		}
	}
	return book, found, nil
}

func (s *Source) clone() *Source {
	out := *s
	out.surveys, out.names, out.profiles = maps.Clone(s.surveys), slices.Clone(s.names), slices.Clone(s.profiles)
	return &out
}

// add widens the columns for a sheet.
func (s *Source) add(file string, found *survey) {
	if s.first == nil || s.first == s.surveys[file] {
		s.first = found
	}
	s.surveys[file] = found
	places, unknown := names.Pair(s.names, found.names)
	for i, place := range places {
		if place >= 0 && i != s.file {
			s.profiles[i].merge(&found.profiles[place])
		}
	}
	for _, place := range unknown {
		s.names, s.profiles = append(s.names, found.names[place]), append(s.profiles, found.profiles[place])
	}
}

// Settle implements [source.Guesser].
func (s *Source) Settle(ctx context.Context, _ []int) (source.Source, error) {
	if s.want != nil {
		return s, nil
	}
	return s.learn(ctx)
}

// statedType returns the type that the option Types gives column i, or nil.
func (s *Source) statedType(i int) *column.Type {
	if i >= len(s.stated) || i == s.file {
		return nil
	}
	t, p := s.stated[i].Type(), &s.profiles[i]
	if t == column.TimeType && s.Zone == nil && p.own&setOf(instant) == 0 && !p.texts.Zoned {
		return column.DateTimeType
	}
	return t
}

// Schema implements [source.Source].
func (s *Source) Schema() column.Schema {
	if s.want != nil {
		return s.want
	}
	schema := make(column.Schema, len(s.names))
	for i, name := range s.names {
		f := column.Field{Name: name, Type: s.statedType(i), Nullable: i != s.file}
		switch {
		case f.Type != nil:
		case s.AllText:
			f.Type = column.StringType
		default:
			f.Type, f.Blank = s.profiles[i].guess(s.Zone != nil), s.profiles[i].isBlank()
			f.Blank = f.Blank && !s.profiles[i].unsaved // a job reads a blank column even if it drops it, and would fail
			f.Doubt = cell.Doubt(name, scalar.Reading{Doubt: s.profiles[i].doubt()})
		}
		schema[i] = f
	}
	return schema
}

// origin returns the place in names of column i of the schema.
func (s *Source) origin(i int) int {
	if s.want != nil {
		return s.from[i]
	}
	return i
}

func (s *Source) newFiller(f column.Field, origin int) (_ *filler, err error) {
	out := &filler{field: f, null: s.Null}
	if t := f.Type; !t.Scalar() && !t.IsDecimal() && !t.Unmarshals() {
		out.nested = json.NewValueParser(t, column.NotOld)
	}
	if s.Zone != nil && f.Type.IsInstant() {
		out.clocks, _ = cell.Declared(f.Type, &scalar.Guess{}, &scalar.Conventions{Located: true}, s.Zone) // no values, no doubt
		out.clocks.Days = s.statedType(origin) == nil && s.profiles[origin].guess(true).IsDate()
	}
	if s.want != nil || s.statedType(origin) != nil {
		if out.parser, err = s.profiles[origin].parser(f.Type, s.Zone); err != nil {
			return nil, fmt.Errorf("%s, column %q: %w", s.Location, s.names[origin], err)
		}
		out.parser.Days = out.clocks != nil && out.clocks.Days
	}
	return out, nil
}

func (s *Source) checkFillers() error {
	for i, f := range s.Schema() {
		if _, err := s.newFiller(f, s.origin(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) String() string { return "ReadXLSX " + s.Location.String() }

// Size implements [source.Source].
func (s *Source) Size() int64 { return s.bytes }

// Statistics implements [source.Surveyor].
func (s *Source) Statistics() (all source.Statistics) {
	for _, found := range s.surveys {
		all.Rows += found.rows
	}
	return all
}

// Positional implements [source.Typer].
func (s *Source) Positional() bool { return s.want == nil && !s.first.hasHeader }

// Typed implements [source.Typer].
func (s *Source) Typed(want column.Schema, from []int) (source.Source, error) {
	if s.want != nil || len(want) != len(from) {
		return nil, nil
	}
	for i, f := range want {
		isAny := f.Type.Go.Kind() == reflect.Interface
		if isAny || from[i] == s.file && f.Type.Kind != column.String {
			return nil, nil
		}
	}
	typed := *s
	typed.want, typed.from = slices.Clone(want), slices.Clone(from)
	return &typed, typed.checkFillers()
}

// Skips implements [source.Skipper].
func (s *Source) Skips() bool { return s.SkipInvalid }

// Omits implements [source.Omitter].
func (s *Source) Omits() bool { return true }

// Rejects implements [source.Skipper].
func (s *Source) Rejects() source.Source { return &chunk.Rejects{Of: s} }

// Notes implements [source.Noter].
func (s *Source) Notes() []string {
	notes := slices.Concat(s.first.notes, s.first.notices)
	if len(s.surveys) > 1 {
		notes = append(notes, fmt.Sprintf("%d files, matched by column name", len(s.surveys)))
	}
	return notes
}

// ColumnNote implements [source.Noter].
func (s *Source) ColumnNote(i int) string {
	if s.want != nil || s.AllText || s.statedType(i) != nil {
		return ""
	}
	return s.profiles[i].note()
}
