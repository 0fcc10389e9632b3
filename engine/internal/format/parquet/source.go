package parquet

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// durationsKey is the metadata that lists the leaves that hold a time.Duration, for which Parquet has no type.
const durationsKey = "sluice.durations"

// Options say what to read.
type Options struct {
	Location   vfs.Location
	Recursive  bool
	FileColumn string
}

// A Source is Parquet files. It survives encoding/gob unless it is typed: see [Source.Untyped].
type Source struct {
	Options
	Columns []*Node
	// Whole says that Columns cover every file.
	Whole       bool
	Bytes, Rows int64
	Files       int

	// Want, if not nil, holds the declared columns, and From where each is in Columns.
	Want column.Schema
	From []int
}

var (
	_ source.Typer   = (*Source)(nil)
	_ source.Guesser = (*Source)(nil)
	_ source.Noter   = (*Source)(nil)
)

// New reads the footers of the first files, and returns their source.
func New(ctx context.Context, options Options) (*Source, error) {
	files, err := options.Location.Files(ctx, options.Recursive)
	if err != nil {
		return nil, err
	}
	sampled := chunk.Input{Location: options.Location}.Sampled(files)
	s := &Source{Options: options, Whole: len(sampled) == len(files), Bytes: 2 * chunk.EstimateSize(files), Files: len(files)}
	if err := s.learn(ctx, sampled); err != nil {
		return nil, err
	}
	if s.FileColumn != "" {
		if slices.ContainsFunc(s.Columns, s.isFile) {
			return nil, fmt.Errorf("%s has a column %q already: choose another FileColumn", s.Location, s.FileColumn)
		}
		s.Columns = append(s.Columns, &Node{Name: s.FileColumn, Kind: stringKind})
	}
	return s, nil
}

func (s *Source) isFile(n *Node) bool { return s.FileColumn != "" && n.Name == s.FileColumn }

func (s *Source) learn(ctx context.Context, files []vfs.File) error {
	s.Rows = 0
	for _, at := range files {
		f, err := openFile(ctx, at)
		if err != nil {
			return err
		}
		s.Columns, s.Rows = unite(s.Columns, f.columns, f.name), s.Rows+f.NumRows()
		f.release()
	}
	return nil
}

// Settle implements [source.Guesser].
func (s *Source) Settle(ctx context.Context, _ []int) (source.Source, error) {
	files, err := s.Location.Files(ctx, s.Recursive)
	if err != nil {
		return nil, err
	}
	settled := *s
	settled.Whole, settled.Files = true, len(files)
	return &settled, settled.learn(ctx, files)
}

// MayHaveMoreColumns reports that Settle could find columns that the first files lack.
func (s *Source) MayHaveMoreColumns() bool { return !s.Whole && s.Want == nil }

// Schema implements [source.Source].
func (s *Source) Schema() column.Schema {
	if s.Want != nil {
		return s.Want
	}
	return schemaOf(s.Columns)
}

func (s *Source) String() string { return "ReadParquet " + s.Location.String() }

// Size implements [source.Source].
func (s *Source) Size() int64 { return s.Bytes }

// Notes implements [source.Noter].
func (s *Source) Notes() (notes []string) {
	if s.Whole {
		notes = append(notes, fmt.Sprintf("Parquet, %d rows", s.Rows))
	}
	if s.Files > 1 {
		notes = append(notes, fmt.Sprintf("%d files, matched by column name", s.Files))
	}
	return notes
}

// ColumnNote implements [source.Noter].
func (s *Source) ColumnNote(i int) string {
	if s.Want != nil {
		return ""
	}
	if s.Columns[i].Kind == decimalKind {
		return fmt.Sprintf("a decimal of %d places; a string field in As keeps every digit", s.Columns[i].Scale)
	}
	return s.Columns[i].problem()
}

// Positional implements [source.Typer].
func (s *Source) Positional() bool { return false }

// Typed implements [source.Typer]. It leaves to the engine all that needs no exact decimals.
func (s *Source) Typed(want column.Schema, from []int) (source.Source, error) {
	if s.Want != nil || len(slices.Compact(slices.Sorted(slices.Values(from)))) < len(from) {
		return nil, nil
	}
	needed := false
	var misfit error
	for k, f := range want {
		n := s.Columns[from[k]].clone()
		needed = n.declare(f.Type) || needed
		if err := column.CanStore(n.columnType(), f.Type.Go); err != nil {
			misfit = fmt.Errorf("%s, column %q: %w", s.Location, n.Name, err)
		}
	}
	if !needed {
		return nil, nil
	}
	typed := *s
	typed.Want, typed.From = slices.Clone(want), slices.Clone(from)
	return &typed, misfit
}

// Untyped takes a typed source apart, since Go types cannot pass through encoding/gob.
// Typed(want, from) on base puts it together again. want is nil if s is not typed.
func (s *Source) Untyped() (base source.Source, want column.Schema, from []int) {
	plain := *s
	plain.Want, plain.From = nil, nil
	return &plain, s.Want, s.From
}

// A file is open while the reader or any cursor uses it.
type file struct {
	*parquet.File
	name    string
	stored  vfs.RandomAccess
	columns []*Node
	users   atomic.Int32
}

func (f *file) release() {
	if f != nil && f.users.Add(-1) == 0 {
		f.stored.Close()
	}
}

// guard turns a panic over damaged data into an error.
func guard(do func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the data is damaged: %v", p)
		}
	}()
	return do()
}

const magic = "PAR1"

var errEncrypted = errors.New("encrypted Parquet is not supported")

func openFile(ctx context.Context, at vfs.File) (*file, error) {
	stored, err := at.OpenAt(ctx)
	if err != nil {
		return nil, err
	}
	start := make([]byte, len(magic))
	if _, err := stored.ReadAt(start, 0); err != nil && stored.Size() >= int64(len(start)) {
		stored.Close()
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	if string(start) != magic && at.Compressed() { // usually such a name tells only of the pages
		stored.Close()
		if stored, err = at.Unpack(ctx); err != nil {
			return nil, err
		}
		_, _ = stored.ReadAt(start, 0) // a short file fails the next check
	}
	f := &file{name: at.String(), stored: stored}
	f.users.Store(1)
	switch string(start) {
	case magic:
		if err = guard(func() error { return f.readFooter(at.Remote()) }); err != nil && strings.Contains(err.Error(), "Decryption") {
			err = errEncrypted
		} else if err != nil {
			err = fmt.Errorf("the Parquet file is cut short or damaged: %w", err)
		}
	case "PARE":
		err = errEncrypted
	default:
		err = errors.New("this is not a Parquet file")
	}
	if err != nil {
		f.release()
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	return f, nil
}

func (f *file) readFooter(remote bool) (err error) {
	buffer := 16 << 10
	if remote {
		buffer = 512 << 10 // each read is a request
	}
	f.File, err = parquet.OpenFile(f.stored, f.stored.Size(),
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(buffer))
	if err != nil {
		return err
	}
	var durations []int
	if listed, ok := f.Lookup(durationsKey); ok {
		_ = stdjson.Unmarshal([]byte(listed), &durations) // without the list they are integers
	}
	f.columns, err = readSchema(f.Metadata().Schema, durations)
	return err
}
