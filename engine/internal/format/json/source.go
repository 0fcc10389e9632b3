package json

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/scalar"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// The sample is larger than for CSV, since it finds the columns as well as their types.
const sampleBytes, slowSampleBytes = 16 << 20, 2 << 20

// Options say what to read.
type Options struct {
	Input       chunk.Input
	Conventions scalar.Conventions
	Zone        cell.Zone
	Types       cell.Types
	FileColumn  string
	AllText     bool
	SkipInvalid bool
}

// A Source is JSON records in files. It survives encoding/gob unless it is typed: see [Source.Untyped].
type Source struct {
	Options
	// Root has a field for each column. If Bare is set the records are no objects, and are its one field, Value.
	Root *Shape
	Bare bool
	// Whole says that Root has seen all of the input.
	Whole     bool
	Bytes     int64
	Layout    string
	Widenings int

	// Want, if not nil, holds the declared columns, and From where each is in Root, or -1.
	Want column.Schema
	From []int
}

var (
	_ source.Typer   = (*Source)(nil)
	_ source.Guesser = (*Source)(nil)
	_ source.Skipper = (*Source)(nil)
	_ source.Noter   = (*Source)(nil)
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
	options.Conventions.Mark = scalar.Point
	sampled := options.Input.Sampled(files)
	s := &Source{Options: options, Root: &Shape{}, Bytes: chunk.EstimateSize(files), Whole: len(sampled) == len(files)}
	for _, file := range sampled {
		size := sampleBytes
		if file.Compressed() || file.Scheme != "" {
			size = slowSampleBytes
		}
		if err := s.learn(ctx, file, size/len(sampled)); err != nil {
			return nil, err
		}
	}
	if s.FileColumn != "" {
		known := len(s.Root.Fields)
		place := s.Root.field([]byte(s.FileColumn), 0) // which adds it
		if place < known {
			return nil, fmt.Errorf("%s has a column %q already: choose another FileColumn", s.Input.Location, s.FileColumn)
		}
	}
	return s.withTypes(ctx)
}

// learn adds the records in about the first size bytes of a file to s.Root.
func (s *Source) learn(ctx context.Context, file vfs.File, size int) error {
	input := s.Input
	input.ChunkSize = min(size, 256<<10)
	reader := input.NewReader(ctx, []vfs.File{file}, chunk.InputSplit{}, frame)
	defer reader.Close()
	var c chunk.Chunk
	for read := 0; read < size; read += len(c.Data) {
		err := reader.Next(&c)
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = s.observe(&c)
		}
		if _, invalid := err.(*chunk.Problem); invalid && s.Root.Present > 0 {
			break // a job reports it when it gets there
		}
		if err != nil {
			return err
		}
	}
	s.Whole = s.Whole && c.Last
	return nil
}

// observe adds the valid records of a chunk to s.Root, up to one that cannot be skipped.
func (s *Source) observe(c *chunk.Chunk) error {
	records := newRecords(c)
	if s.Layout == "" {
		s.Layout = records.kind.String()
	}
	for {
		// What a shape has seen cannot be taken back, so a record that may be skipped is checked first.
		careful, start := s.SkipInvalid || s.Root.Present == 0, 0
		f, ok := records.read(func(l *lexer) error {
			start = l.at
			switch {
			case s.Root.Present > 0 && !s.Bare && l.peek() != '{':
				return errors.New("the record is not an object")
			case careful:
				return l.skip()
			}
			return s.observeRecord(l)
		})
		if ok && f == nil && careful {
			_ = s.observeRecord(&lexer{data: c.Data, at: start}) // its syntax is known to be right
		}
		switch {
		case !ok:
			return nil
		case s.Root.Wide:
			return fmt.Errorf("%s, line %d: the records have more keys than the limit of %d columns", c.File, c.Line(start), chunk.MaxColumns)
		case f != nil && (f.fatal || !s.SkipInvalid):
			return f.problem(c)
		}
	}
}

func (s *Source) observeRecord(l *lexer) error {
	if s.Root.Present == 0 && l.peek() != '{' && len(s.Root.Fields) == 0 {
		s.Bare, s.Root.Fields = true, []*Shape{{Name: "Value"}}
	}
	if !s.Bare {
		return s.Root.observe(l, &s.Options)
	}
	s.Root.Present++
	return s.Root.Fields[0].observe(l, &s.Options)
}

func (s *Source) clone() *Source {
	out := *s
	out.Root = s.Root.clone()
	return &out
}

// Settle implements [source.Guesser].
func (s *Source) Settle(ctx context.Context, _ []int) (source.Source, error) {
	if s.Want != nil {
		return s, nil
	}
	files, err := s.Input.Files(ctx)
	if err != nil {
		return nil, err
	}
	settled := s.clone()
	settled.Whole = true
	for _, file := range files {
		if err := settled.learn(ctx, file, math.MaxInt); err != nil {
			return nil, err
		}
	}
	return settled, nil
}

// MayHaveMoreColumns reports that Settle could find keys that the start of the input lacks.
func (s *Source) MayHaveMoreColumns() bool { return !s.Whole && !s.Bare && s.Want == nil }

// fileColumn returns the place in Root of the column that holds each row's file, or -1.
func (s *Source) fileColumn() int {
	return slices.IndexFunc(s.Root.Fields, func(f *Shape) bool { return f.Name == s.FileColumn && f.Name != "" })
}

// fileColumnIn returns where some columns of the schema have that of each row's file, or -1.
func (s *Source) fileColumnIn(columns []int) int {
	file := s.fileColumn()
	return slices.IndexFunc(columns, func(i int) bool {
		if s.Want != nil {
			i = s.From[i]
		}
		return i == file && file >= 0
	})
}

// Schema implements [source.Source].
func (s *Source) Schema() column.Schema {
	if s.Want != nil {
		return s.Want
	}
	schema := s.Root.schema(&s.Options)
	for k, f := range s.Root.Fields {
		schema[k].Blank = f.Kinds == 0 && !s.AllText && f.Given == ""
	}
	if k := s.fileColumn(); k >= 0 {
		schema[k] = column.Field{Name: schema[k].Name, Type: column.StringType}
	}
	return schema
}

func (s *Source) String() string { return "ReadJSON " + s.Input.Location.String() }

// Size implements [source.Source].
func (s *Source) Size() int64 { return s.Bytes }

// Notes implements [source.Noter].
func (s *Source) Notes() []string {
	if s.MayHaveMoreColumns() {
		return []string{s.Layout, "keys that first appear later become further columns when a job meets them"}
	}
	return []string{s.Layout}
}

// ColumnNote implements [source.Noter].
func (s *Source) ColumnNote(i int) string {
	if s.Want != nil || i == s.fileColumn() {
		return ""
	}
	return s.Root.Fields[i].note(&s.Options)
}

// Positional implements [source.Typer].
func (s *Source) Positional() bool { return false }

// Typed implements [source.Typer].
func (s *Source) Typed(want column.Schema, from []int) (source.Source, error) {
	present := slices.DeleteFunc(slices.Sorted(slices.Values(from)), func(i int) bool { return i < 0 })
	repeats := len(slices.Compact(slices.Clone(present))) < len(present)
	file := -1
	if slices.Contains(present, s.fileColumn()) {
		file = slices.Index(from, s.fileColumn())
	}
	if s.Want != nil || repeats || file >= 0 && want[file].Type.Kind != column.String {
		return nil, nil
	}
	typed := s.clone()
	typed.Want, typed.From = slices.Clone(want), slices.Clone(from)
	typed.From = append(typed.From, slices.Repeat([]int{-1}, len(want)-len(from))...)
	for i, f := range want {
		isFile := typed.From[i] < 0 && s.FileColumn != "" && f.Type.Kind == column.String && names.Same(f.Name, s.FileColumn)
		if isFile && !slices.Contains(typed.From, s.fileColumn()) {
			typed.From[i] = s.fileColumn()
		}
		if typed.From[i] >= 0 || f.JSON().Hidden {
			continue
		}
		// A key that the start of the input lacks may yet come, so it is added.
		known := len(typed.Root.Fields)
		place := typed.Root.field([]byte(f.Key()), 0)
		if place == known {
			typed.From[i] = known
		}
	}
	if _, err := typed.rootDecoder(column.Range(0, len(want))); err != nil {
		return nil, err
	}
	return typed, nil
}

// Untyped takes a typed source apart, since Go types cannot pass through encoding/gob.
// Typed(want, from) on base puts it together again. want is nil if s is not typed.
func (s *Source) Untyped() (base source.Source, want column.Schema, from []int) {
	plain := *s
	plain.Want, plain.From = nil, nil
	return &plain, s.Want, s.From
}

// Skips implements [source.Skipper].
func (s *Source) Skips() bool { return s.SkipInvalid }

// Rejects implements [source.Skipper].
func (s *Source) Rejects() source.Source { return &chunk.Rejects{Of: s} }

// wholeRecord returns the declared type of the records if it [NeedsWholeRecords], and otherwise nil.
func (s *Source) wholeRecord() *column.Type {
	var keys []string
	for _, f := range s.Root.Fields {
		if f.Present > 0 {
			keys = append(keys, f.Name)
		}
	}
	if record := s.Want.Record(); record != nil && NeedsWholeRecords(record, keys) {
		return record
	}
	return nil
}

// rootDecoder returns the decoder of records, as structs of some columns.
func (s *Source) rootDecoder(columns []int) (_ *decoder, err error) {
	if record := s.wholeRecord(); record != nil {
		return declaredDecoder(s.Root, column.Field{Type: record}, "", &s.Options)
	}
	schema, file := s.Schema().Pick(columns), s.fileColumn()
	// A job that wants no column has no use for a new one either.
	root := &decoder{typ: column.StructOf(schema), options: &s.Options, guessed: s.Want == nil && len(columns) > 0}
	for i, f := range s.Root.Fields {
		root.addMember(member{key: f.Name, field: -1, isFileColumn: i == file})
	}
	for k, i := range columns {
		var d *decoder
		if s.Want != nil {
			i = s.From[i]
		}
		shape := &Shape{Name: schema[k].Key()}
		if i >= 0 {
			shape = s.Root.Fields[i]
		}
		switch {
		case i == file && i >= 0:
			d = &decoder{typ: schema[k].Type} // the reader fills it in
		case s.Want == nil:
			d, err = guessedDecoder(shape, schema[k].Type, shape.Name, &s.Options)
		default:
			d, err = declaredDecoder(shape, schema[k], shape.Name, &s.Options)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, %w", s.Input.Location, err)
		}
		root.fields = append(root.fields, d)
		if i != file && i >= 0 {
			root.members[i].field = k
		}
	}
	return root, nil
}
