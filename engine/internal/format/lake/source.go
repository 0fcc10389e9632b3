// Package lake makes columns of folders named like year=2024, as Hive lays a table out. Such a column is a partition key, a [Key].
//
// A [Source] wraps the source of any file format. For each job it lists the files, drops those whose
// folders fail the job's filters, and has the inner source read the rest (reader.go). folder.go spells
// and reads the folders' names, key.go types their values, and statistics.go sums them up.
// Package output writes such folders.
package lake

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// A Source is files together with the columns that their folders give.
// It survives encoding/gob unless it is typed: see [Source.Untyped].
type Source struct {
	Inner     source.Source // its cursors are [source.FileCursor] values
	Location  vfs.Location
	Recursive bool

	Keys    []Key
	Columns []Column
	// Files and Bytes count all the files, and Shown and ShownBytes those that Inner knows of.
	Files, Shown      int
	Bytes, ShownBytes int64

	// Want, if not nil, holds the declared columns, and Base is the source before Typed(Want, From).
	Want column.Schema
	From []int
	Base *Source
}

// A Column is one of the inner source's columns, or a key.
type Column struct {
	Index int
	IsKey bool
}

var (
	_ source.Typer    = (*Source)(nil)
	_ source.Growing  = (*Source)(nil)
	_ source.Filterer = (*Source)(nil)
	_ source.Pruner   = (*Source)(nil)
	_ source.Skipper  = (*Source)(nil)
	_ source.Noter    = (*Source)(nil)
	_ source.Surveyor = (*Source)(nil)
)

// An Opener makes the source of a format, with these samples for its option Types.
type Opener func(ctx context.Context, types map[string]any) (source.Source, error)

// New returns the source that open makes of the files at a location, with any columns that their folders add.
func New(ctx context.Context, at vfs.Location, recursive bool, types map[string]any, open Opener) (source.Source, error) {
	files, err := at.Files(ctx, recursive)
	if err != nil {
		return nil, err
	}
	s := &Source{Location: at, Recursive: recursive}
	s.observe(files)
	if len(s.Keys) == 0 || at.Scheme == "pipe" {
		return open(at.WithFiles(ctx, files), types)
	}
	if _, err := cell.TypesOf(types); err != nil {
		return nil, err
	}
	// A job may need few of the files. So the others should cost no requests, and a damaged one should fail only a job that reads it.
	first, last := files[:1], files[len(files)-1:]
	samples := [][]vfs.File{files, first, last}
	if at.Remote() {
		samples[0] = first
	}
	var failure error
	for _, sample := range samples {
		inner, err := s.openInner(at.WithFiles(ctx, sample), types, open)
		if err == nil {
			s.adopt(inner, sample)
			return s, nil
		}
		if failure == nil {
			failure = err
		}
	}
	return nil, failure
}

// openInner gives the keys their stated types, and the inner source the rest.
func (s *Source) openInner(ctx context.Context, types map[string]any, open Opener) (source.Source, error) {
	stated, _ := cell.TypesOf(types) // New has checked them
	rest := maps.Clone(types)
	for name := range types {
		if key := s.keyNamed(name); key != nil {
			key.Stated = stated[name]
			delete(rest, name)
		}
	}
	inner, err := open(ctx, rest)
	if err != nil {
		return nil, err
	}
	before := len(rest)
	for name, sample := range types {
		if inner.Schema().Index().Same(name) >= 0 { // the files' own column takes the key's place
			rest[name] = sample
		}
	}
	if len(rest) == before {
		return inner, nil
	}
	return open(ctx, rest)
}

func (s *Source) clone() *Source {
	out := *s
	out.Keys, out.Columns = slices.Clone(s.Keys), slices.Clone(s.Columns)
	for k := range out.Keys {
		out.Keys[k].Values = maps.Clone(out.Keys[k].Values)
	}
	return &out
}

func sizeOf(files []vfs.File) (size int64) {
	for _, f := range files {
		size += max(f.Size, 0)
	}
	return size
}

// observe adds what the folders of all the files say to s.Keys.
func (s *Source) observe(files []vfs.File) {
	s.Files, s.Bytes = len(files), sizeOf(files)
	named := map[string]int{}
	for _, f := range files {
		for _, p := range pairsOf(s.Location, f) {
			k := slices.IndexFunc(s.Keys, func(k Key) bool { return k.Name == p.name })
			if k < 0 {
				k, s.Keys = len(s.Keys), append(s.Keys, Key{Name: p.name})
			}
			s.Keys[k].observe(p)
			named[p.name]++
		}
	}
	for k, key := range s.Keys {
		s.Keys[k].Nullable = key.Nullable || named[key.Name] < len(files)
	}
}

// adopt takes an inner source that knows of some files, and adds the columns that are new in it or in s.Keys.
// A column of the files takes the place of a key of its name: it may say more, as a time does beside date=2024-03-25.
// The key then only fills in for it: see fillOf.
func (s *Source) adopt(inner source.Source, shown []vfs.File) {
	s.Inner, s.Shown, s.ShownBytes = inner, len(shown), sizeOf(shown)
	fields := inner.Schema()
	for i, f := range fields {
		own := Column{Index: i}
		namesake := slices.IndexFunc(s.Columns, func(c Column) bool { return c.IsKey && names.Same(s.Keys[c.Index].Name, f.Name) })
		switch {
		case namesake >= 0:
			s.Columns[namesake] = own
		case !slices.Contains(s.Columns, own):
			s.Columns = append(s.Columns, own)
		}
	}
	for k, key := range s.Keys {
		own := Column{Index: k, IsKey: true}
		taken := slices.ContainsFunc(fields, func(f column.Field) bool { return names.Same(f.Name, key.Name) })
		if !taken && !slices.Contains(s.Columns, own) {
			s.Columns = append(s.Columns, own)
		}
	}
}

// Schema implements [source.Source].
func (s *Source) Schema() column.Schema {
	if s.Want != nil {
		return s.Want
	}
	inner, schema := s.Inner.Schema(), make(column.Schema, len(s.Columns))
	for i, c := range s.Columns {
		if c.IsKey {
			schema[i] = s.Keys[c.Index].field()
		} else {
			schema[i] = inner[c.Index]
			schema[i].Blank = schema[i].Blank && s.keyNamed(schema[i].Name) == nil
		}
	}
	return schema
}

func (s *Source) keyNamed(name string) *Key {
	if k := slices.IndexFunc(s.Keys, func(k Key) bool { return names.Same(k.Name, name) }); k >= 0 {
		return &s.Keys[k]
	}
	return nil
}

// fillOf returns the key that has the name of column i, which the files have too, or nil.
// It gives the values that a file lacks, since writers differ in whether they store such a column.
func (s *Source) fillOf(i int) *Key {
	switch c := s.Columns[i]; {
	case s.Want != nil:
		return s.Base.fillOf(s.From[i])
	case c.IsKey:
		return nil
	default:
		return s.keyNamed(s.Inner.Schema()[c.Index].Name)
	}
}

func (s *Source) String() string { return s.Inner.String() }

// Settle implements [source.Guesser].
func (s *Source) Settle(ctx context.Context, columns []int) (source.Source, error) {
	return s.SettleFor(ctx, columns, nil)
}

// SettleFor implements [source.Pruner].
func (s *Source) SettleFor(ctx context.Context, columns []int, filters []source.Filter) (source.Source, error) {
	if s.Want != nil {
		return s, nil
	}
	files, err := s.Location.Files(ctx, s.Recursive)
	if err != nil {
		return nil, err
	}
	settled := s.withKeysOf(files)
	if settled.Schema().Equal(s.Schema()) { // or else the filters are of other types
		if files, err = s.prune(files, filters); err != nil {
			return nil, err
		}
	}
	guesser, guesses := s.Inner.(source.Guesser)
	if !guesses || len(files) == 0 {
		return settled, nil
	}
	inner, err := guesser.Settle(s.Location.WithFiles(ctx, files), s.innerColumns(columns))
	if err != nil {
		return nil, err
	}
	settled.adopt(inner, files)
	return settled, nil
}

// withKeysOf returns s with keys that fit the files as they are now.
func (s *Source) withKeysOf(files []vfs.File) *Source {
	wider := s.clone()
	wider.observe(files)
	wider.adopt(s.Inner, nil)
	wider.Shown, wider.ShownBytes = s.Shown, s.ShownBytes
	return wider
}

// innerColumns returns those of the given columns that are the inner source's, as its own ascending indexes.
func (s *Source) innerColumns(columns []int) (inner []int) {
	for _, i := range columns {
		if c := s.Columns[i]; !c.IsKey {
			inner = append(inner, c.Index)
		}
	}
	slices.Sort(inner)
	return inner
}

// MayHaveMoreColumns implements [source.Growing].
func (s *Source) MayHaveMoreColumns() bool {
	inner, grows := s.Inner.(source.Growing)
	return s.Want == nil && (s.Shown < s.Files || grows && inner.MayHaveMoreColumns())
}

// Positional implements [source.Typer].
func (s *Source) Positional() bool {
	inner, ok := s.Inner.(source.Typer)
	return ok && s.Want == nil && inner.Positional()
}

// Typed implements [source.Typer].
func (s *Source) Typed(want column.Schema, from []int) (source.Source, error) {
	typer, ok := s.Inner.(source.Typer)
	if !ok || s.Want != nil || len(want) != len(from) {
		return nil, nil
	}
	typed := s.clone()
	typed.Want, typed.From, typed.Base, typed.Columns = slices.Clone(want), slices.Clone(from), s, nil
	innerWant, innerFrom := column.Schema{}, []int{}
	for i, f := range want {
		c := s.Columns[from[i]]
		if c.IsKey && !parses(f.Type) {
			return nil, nil
		}
		if !c.IsKey {
			f.Nullable = f.Nullable || s.fillOf(from[i]) != nil
			innerWant, innerFrom = append(innerWant, f), append(innerFrom, c.Index)
			c.Index = len(innerFrom) - 1
		}
		typed.Columns = append(typed.Columns, c)
	}
	var err error
	typed.Inner, err = typer.Typed(innerWant, innerFrom)
	if err != nil || typed.Inner != nil {
		return typed, err
	}
	return s.typedKeys(typed), nil
}

// typedKeys completes typed where the inner source leaves conversions to the engine, which parses
// no text. So if a key such as month=03 is declared a number, the reader converts the other columns.
func (s *Source) typedKeys(typed *Source) source.Source {
	schema, needed := s.Schema(), false
	for i, f := range typed.Want {
		c, have := s.Columns[typed.From[i]], schema[typed.From[i]].Type
		fits := column.CanStore(have, f.Type.Go) == nil
		if !fits && !c.IsKey {
			return nil
		}
		needed = needed || !fits
		typed.Columns[i] = c
	}
	if !needed {
		return nil
	}
	typed.Inner = s.Inner
	return typed
}

// Untyped takes a typed source apart, since Go types cannot pass through encoding/gob.
// Typed(want, from) on base puts it together again. want is nil if s is not typed.
func (s *Source) Untyped() (base source.Source, want column.Schema, from []int) {
	if s.Want == nil {
		return s, nil, nil
	}
	return s.Base, s.Want, s.From
}

// Skips implements [source.Skipper].
func (s *Source) Skips() bool {
	inner, ok := s.Inner.(source.Skipper)
	return ok && inner.Skips()
}

// Omits implements [source.Omitter].
func (s *Source) Omits() bool {
	inner, ok := s.Inner.(source.Omitter)
	return ok && inner.Omits()
}

// Rejects implements [source.Skipper].
func (s *Source) Rejects() source.Source { return s.Inner.(source.Skipper).Rejects() }

// Notes implements [source.Noter].
func (s *Source) Notes() (notes []string) {
	if inner, ok := s.Inner.(source.Noter); ok && s.Shown == s.Files { // or else it would count only some
		notes = slices.Clone(inner.Notes())
	}
	for k, key := range s.Keys {
		if s.Want == nil && !slices.Contains(s.Columns, Column{Index: k, IsKey: true}) {
			notes = append(notes, fmt.Sprintf("the files have a column %q, so the folders of that name only give its missing values", key.Name))
		}
	}
	return notes
}

// ColumnNote implements [source.Noter].
func (s *Source) ColumnNote(i int) string {
	c := s.Columns[i]
	if c.IsKey {
		return "from the folders' names"
	}
	if inner, ok := s.Inner.(source.Noter); ok {
		return inner.ColumnNote(c.Index)
	}
	return ""
}
