package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// keyValue returns the value that a file's folders give column i, which is a key.
func (s *Source) keyValue(file vfs.File, i int, t *column.Type) (*column.Vector, error) {
	v, err := valueOf(pairsOf(s.Location, file), s.Keys[s.Columns[i].Index].Name, t)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	// Where As wants plain text, a missing value is "", and a filter must see it so.
	if s.Want != nil && !s.Want[i].Nullable && v.IsNull(0) && t.Kind == column.String {
		v = column.New(t, 1)
		v.AppendString("")
	}
	return v, nil
}

// fillValue returns the value that a file's folders give in place of a missing one of type t, or nil. A date is no time of day.
func (s *Source) fillValue(file vfs.File, key *Key, t *column.Type) *column.Vector {
	if !parses(t) || t.Kind == column.Time && !t.IsDate() && key.field().Type.IsDate() {
		return nil
	}
	v, err := valueOf(pairsOf(s.Location, file), key.Name, t)
	if err != nil { // the folder and the column share only their name
		return nil
	}
	return v
}

// prune returns the files that may hold rows that meet the filters.
func (s *Source) prune(files []vfs.File, filters []source.Filter) ([]vfs.File, error) {
	schema, isKey := s.Schema(), func(i int) bool { return s.Columns[i].IsKey }
	for _, filter := range filters {
		columns := filter.Columns()
		if !slices.ContainsFunc(columns, isKey) {
			continue
		}
		onlyKeys := !slices.ContainsFunc(columns, func(i int) bool { return !isKey(i) })
		selector := filter.NewSelector()
		values, ranges := make([]*column.Vector, len(columns)), make([]source.Range, len(columns))
		var kept []vfs.File
		for _, file := range files {
			for k, i := range columns {
				if !isKey(i) {
					continue
				}
				v, err := s.keyValue(file, i, schema[i].Type)
				if err != nil {
					return nil, err
				}
				values[k], ranges[k] = v, rangeOf(v)
			}
			if onlyKeys && len(selector(values, 1)) > 0 || !onlyKeys && filter.MayMatch(ranges) {
				kept = append(kept, file)
			}
		}
		files = kept
	}
	return files, nil
}

func rangeOf(value *column.Vector) source.Range {
	switch {
	case value.IsNull(0):
		return source.Range{AllMissing: true}
	case value.Type.Kind == column.Float && value.Floats[0] != value.Floats[0]:
		return source.Range{NoneMissing: true}
	}
	return source.Range{Bounds: value.Take([]int32{0, 0}), NoneMissing: true}
}

// Open implements [source.Source].
func (s *Source) Open(ctx context.Context, request source.Request) (source.Reader, error) {
	files, err := s.Location.Files(ctx, s.Recursive)
	if err != nil {
		return nil, err
	}
	if s.Want == nil {
		if wider := s.withKeysOf(files); !wider.Schema().Equal(s.Schema()) {
			return noRows{&source.WidenError{Wider: wider, Reason: fmt.Sprintf("%s has new folders, which add a column or widen one", s.Location)}}, nil
		}
	}
	if files, err = s.prune(files, request.Filters); err != nil || len(files) == 0 {
		return noRows{io.EOF}, err
	}
	r := &reader{source: s, schema: s.Schema(), columns: request.Columns, files: files, named: map[string]vfs.File{}}
	for _, i := range request.Columns {
		r.fills = append(r.fills, s.fillOf(i))
	}
	for _, f := range files {
		r.named[f.String()] = f
	}
	r.innerColumns = slices.Compact(s.innerColumns(request.Columns))
	request.Columns, request.Filters = r.innerColumns, s.innerFilters(request.Filters)
	r.Reader, err = s.Inner.Open(s.Location.WithFiles(ctx, files), request)
	if err != nil {
		return nil, r.widened(err)
	}
	return r, nil
}

// Applies implements [source.Filterer].
func (s *Source) Applies(columns []int) bool {
	if len(columns) > 0 && !slices.ContainsFunc(columns, func(i int) bool { return !s.Columns[i].IsKey }) {
		return true
	}
	inner, filters := s.Inner.(source.Filterer)
	moved, ok := s.moved(columns)
	return filters && ok && !s.fillsAny(columns) && inner.Applies(moved)
}

func (s *Source) fillsAny(columns []int) bool {
	return slices.ContainsFunc(columns, func(i int) bool { return s.fillOf(i) != nil })
}

// moved returns the inner source's indexes of some columns, if it has just the same values in them.
func (s *Source) moved(columns []int) (inner []int, ok bool) {
	outer, fields := s.Schema(), s.Inner.Schema()
	for _, i := range columns {
		c := s.Columns[i]
		if c.IsKey || !fields[c.Index].Type.Equal(outer[i].Type) || s.Want != nil && !outer[i].Nullable {
			return nil, false
		}
		inner = append(inner, c.Index)
	}
	return inner, slices.IsSorted(inner)
}

// innerFilters returns the filters that the inner source can use, on its own columns.
func (s *Source) innerFilters(filters []source.Filter) (inner []source.Filter) {
	for _, filter := range filters {
		switch columns, ok := s.moved(filter.Columns()); {
		case ok && s.fillsAny(filter.Columns()):
			inner = append(inner, skipFilter{movedFilter{filter, columns}})
		case ok:
			inner = append(inner, movedFilter{filter, columns})
		}
	}
	return inner
}

type movedFilter struct {
	source.Filter
	columns []int
}

func (f movedFilter) Columns() []int { return f.columns }

// A skipFilter is on a column whose missing values are yet to be filled. It only skips stretches that have none.
type skipFilter struct{ movedFilter }

func (f skipFilter) MayMatch(ranges []source.Range) bool {
	return slices.ContainsFunc(ranges, func(r source.Range) bool { return !r.NoneMissing }) || f.Filter.MayMatch(ranges)
}

func (skipFilter) NewSelector() source.Selector {
	return func(_ []*column.Vector, n int) []int32 { return column.Sequence(n) }
}

// noRows is a reader whose first claim ends it.
type noRows struct{ err error }

func (r noRows) NewCursor() source.Cursor           { return r }
func (r noRows) Claim() error                       { return r.err }
func (noRows) Read(func(*column.Batch) error) error { return nil }
func (noRows) Progress() (done, total int64)        { return 0, 0 }
func (noRows) Close() error                         { return nil }

type reader struct {
	source.Reader
	source                *Source
	schema                column.Schema
	columns, innerColumns []int
	fills                 []*Key // for each of columns
	files                 []vfs.File
	named                 map[string]vfs.File
}

// widened wraps an inner source that has widened, and leaves other errors as they are.
func (r *reader) widened(err error) error {
	inner, ok := errors.AsType[*source.WidenError](err)
	if !ok {
		return err
	}
	if r.source.Want == nil {
		wider := r.source.clone()
		wider.adopt(inner.Wider, r.files)
		return &source.WidenError{Wider: wider, Reason: inner.Reason}
	}
	base := r.source.Base.clone()
	plain := inner.Wider
	if typed, ok := plain.(interface {
		Untyped() (source.Source, column.Schema, []int)
	}); ok {
		plain, _, _ = typed.Untyped()
	}
	base.adopt(plain, r.files)
	wider, err := base.Typed(r.source.Want, r.source.From)
	if wider == nil || err != nil {
		return fmt.Errorf("%s, which As cannot take", inner.Reason)
	}
	return &source.WidenError{Wider: wider, Reason: inner.Reason}
}

func (r *reader) NewCursor() source.Cursor {
	return &cursor{reader: r, inner: r.Reader.NewCursor().(source.FileCursor)}
}

type cursor struct {
	reader *reader
	inner  source.FileCursor
}

func (c *cursor) Claim() error { return c.reader.widened(c.inner.Claim()) }

// File implements [source.FileCursor].
func (c *cursor) File() string { return c.inner.File() }

// Place implements [source.FileCursor].
func (c *cursor) Place(row int) string { return c.inner.Place(row) }

func (c *cursor) Close() error {
	if closer, ok := c.inner.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (c *cursor) Read(emit func(*column.Batch) error) error {
	r := c.reader
	file := r.named[c.inner.File()]
	keys := make([]*column.Vector, len(r.columns))
	for k, i := range r.columns {
		if !r.source.Columns[i].IsKey {
			continue
		}
		var err error
		if keys[k], err = r.source.keyValue(file, i, r.schema[i].Type); err != nil {
			return err
		}
	}
	var stopped error
	err := c.inner.Read(func(b *column.Batch) error {
		whole, err := r.complete(b, file, keys)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		stopped = emit(whole)
		return stopped
	})
	if stopped != nil {
		return stopped
	}
	return r.widened(err)
}

// complete returns the wanted columns, from a batch of the inner source and the values of its file's keys.
func (r *reader) complete(b *column.Batch, file vfs.File, keys []*column.Vector) (_ *column.Batch, err error) {
	whole := &column.Batch{Len: b.Len, Cols: make([]*column.Vector, len(r.columns))}
	for k, i := range r.columns {
		if keys[k] != nil {
			whole.Cols[k] = keys[k].Take(make([]int32, b.Len))
		} else {
			whole.Cols[k] = b.Cols[slices.Index(r.innerColumns, r.source.Columns[i].Index)]
		}
		if own := whole.Cols[k]; r.fills[k] != nil && slices.Contains(own.Null, true) {
			if fill := r.source.fillValue(file, r.fills[k], own.Type); fill != nil {
				whole.Cols[k] = column.Coalesce(own, fill.Take(make([]int32, b.Len)))
			}
		}
		if r.source.Want == nil {
			continue
		}
		if whole.Cols[k], err = declared(whole.Cols[k], r.schema[i]); err != nil {
			return nil, err
		}
	}
	return whole, nil
}

// declared holds a vector to a field of As, by the rules of [source.Typer].
func declared(v *column.Vector, f column.Field) (_ *column.Vector, err error) {
	if !v.Type.Equal(f.Type) {
		if v, err = column.Convert(v, f.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	switch {
	case f.Nullable || !slices.Contains(v.Null, true):
		return v, nil
	case f.Type.Kind != column.String:
		return nil, source.MissingError(f.Name, f.Type.String())
	}
	empty := column.New(f.Type, 1)
	empty.AppendString("")
	return column.Coalesce(v, empty.Take(make([]int32, v.Len))), nil
}
