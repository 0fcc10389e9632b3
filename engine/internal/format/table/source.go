package table

import (
	"maps"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/scalar"
	"github.com/sluice/sluice/engine/internal/source"
)

// Options say what to read, whatever the format.
type Options struct {
	Input       chunk.Input
	Format      Format
	Conventions scalar.Conventions
	Zone        cell.Zone
	// Null lists further marks for a missing value. NotText lists those that are real text in a text column.
	Null, NotText []string
	Types         cell.Types
	FileColumn    string
	AllText       bool
	SkipInvalid   bool
}

// A Column is one column of the input.
type Column struct {
	Name    string
	Guess   scalar.Guess
	Reading scalar.Reading
	// Stated is the type that the option Types gives it, if any.
	Stated cell.TypeName
	// File marks the column that holds each row's file.
	File bool
	// Padded counts the values seen that have spaces around them and no quotes, and Plain the others.
	Padded, Plain int
}

// undecided reports a column that more values could give a type.
func (c *Column) undecided() bool {
	return !c.Guess.Seen() || c.Reading.Doubt != "" && c.Guess.MayClear()
}

// A Source is a table in text files. It survives encoding/gob unless it is typed: see [Source.Untyped].
type Source struct {
	Options
	Columns []Column
	// Styles has the style of each column's numbers, for each file that has been looked into.
	// The slices never change, and may be shorter than Columns.
	Styles map[FileID][]scalar.Style
	Order  []FileID // the keys of Styles, as they came
	// Findings is shared with every source that is made from this one.
	Findings *Findings
	// Bytes and Rows are estimates.
	Bytes, Rows int64
	Headless    bool
	LayoutNotes []string
	// Outlined says that the format leaves out what is not part of a table.
	Outlined bool
	// Widenings counts the restarts so far.
	Widenings int
	tally     *tally // while the sample is taken

	// Want, if not nil, holds the declared columns, and From where each is in Columns.
	Want column.Schema
	From []int
}

var (
	_ source.Typer    = (*Source)(nil)
	_ source.Guesser  = (*Source)(nil)
	_ source.Skipper  = (*Source)(nil)
	_ source.Noter    = (*Source)(nil)
	_ source.Omitter  = (*Source)(nil)
	_ source.Surveyor = (*Source)(nil)
)

func (s *Source) clone() *Source {
	out := *s
	out.Columns, out.Styles = slices.Clone(s.Columns), map[FileID][]scalar.Style{}
	maps.Copy(out.Styles, s.Styles)
	return &out
}

// Schema implements [source.Source].
func (s *Source) Schema() column.Schema {
	if s.Want != nil {
		return s.Want
	}
	schema := make(column.Schema, len(s.Columns))
	for i, c := range s.Columns {
		blank := !c.Guess.Seen() && s.guesses(i)
		t := cell.TypeOf(c.Reading)
		if c.Stated != "" {
			t = cell.Narrow(c.Stated.Type(), &c.Guess, &s.Conventions, s.stylesOf(i)...)
		}
		missing := c.Guess.Missing && (t.Kind != column.String || c.Guess.Empty) || blank
		schema[i] = column.Field{Name: c.Name, Type: t, Nullable: missing, Blank: blank, Doubt: cell.Doubt(c.Name, c.Reading), Origin: column.FromText}
	}
	return schema
}

func (s *Source) String() string { return s.Format.Name() + " " + s.Input.Location.String() }

// Size implements [source.Source].
func (s *Source) Size() int64 { return s.Bytes }

// Statistics implements [source.Surveyor].
func (s *Source) Statistics() source.Statistics { return source.Statistics{Rows: s.Rows} }

// guesses reports whether the type of column i comes from its values.
func (s *Source) guesses(i int) bool {
	return !s.AllText && !s.Columns[i].File && s.Columns[i].Stated == ""
}

// Positional implements [source.Typer].
func (s *Source) Positional() bool { return s.Headless && s.Want == nil }

// Typed implements [source.Typer].
func (s *Source) Typed(want column.Schema, from []int) (source.Source, error) {
	if s.Want != nil {
		return nil, nil
	}
	for i, f := range want {
		isAny := f.Type.Go.Kind() == reflect.Interface
		if isAny || s.Columns[from[i]].File && f.Type.Kind != column.String {
			return nil, nil
		}
	}
	typed := s.clone()
	typed.Want, typed.From = slices.Clone(want), slices.Clone(from)
	if err := typed.checkDeclared(); err != nil {
		return nil, err
	}
	return typed, nil
}

// Untyped takes a typed source apart, since Go types cannot pass through encoding/gob.
// Typed(want, from) on base puts it together again. want is nil if s is not typed.
func (s *Source) Untyped() (base source.Source, want column.Schema, from []int) {
	plain := s.clone()
	plain.Want, plain.From = nil, nil
	return plain, s.Want, s.From
}

// Skips implements [source.Skipper].
func (s *Source) Skips() bool { return s.SkipInvalid }

// Omits implements [source.Omitter].
func (s *Source) Omits() bool { return s.Outlined }

// Rejects implements [source.Skipper].
func (s *Source) Rejects() source.Source { return &chunk.Rejects{Of: s} }

// match finds the columns of s in a file: at[i] is the place of column i among
// header, or -1. It also returns the places of the names that s lacks.
func (s *Source) match(header []string) (at, unknown []int) {
	var known []string
	for _, c := range s.Columns {
		if !c.File {
			known = append(known, c.Name)
		}
	}
	at, unknown = names.Pair(known, header)
	for i, c := range s.Columns {
		if c.File {
			at = slices.Insert(at, i, -1)
		}
	}
	return at, unknown
}
