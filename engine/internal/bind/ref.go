// Package bind is the border between columns and the user's Go functions.
//
//   - A [Ref] is a column, or a field nested in one, found by name with [Resolve].
//   - A [Binding] ties a Go type to columns, and stores batches into arrays of it.
//     [Columns] and [Load] go the other way.
//   - A [Func] is a user's function with its parameters sorted into their roles.
//   - A [Caller] calls one over arrays, through the host's compiled loop when there
//     is one, and turns its panics into errors.
package bind

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/names"
)

// Hidden begins the names of columns that only the engine sees, such as the results
// of a key function. They come after all others.
const Hidden = "\x00"

// Visible returns s without its hidden columns.
func Visible(s column.Schema) column.Schema {
	if i := slices.IndexFunc(s, func(f column.Field) bool { return strings.HasPrefix(f.Name, Hidden) }); i >= 0 {
		return s[:i:i]
	}
	return s
}

// A Ref names a column of a batch, or a field nested in it.
type Ref struct {
	Col   int
	Path  []int
	Field column.Field // a nested one is named by its whole path
}

// RefTo returns the Ref of a whole column.
func RefTo(s column.Schema, col int) Ref {
	f := s[col]
	f.Name = strings.TrimPrefix(f.Name, Hidden)
	return Ref{Col: col, Field: f}
}

// In returns the values that r names in b.
func (r Ref) In(b *column.Batch) *column.Vector {
	v := b.Cols[r.Col]
	for _, child := range r.Path {
		v = v.Children[child]
	}
	if r.Field.Blank && v.Type.Kind != r.Field.Type.Kind {
		return column.Nulls(r.Field.Type, v.Len)
	}
	return v
}

// Adapted returns r as missing values of type t, if its column is blank and text would not do.
func (r Ref) Adapted(t *column.Type) Ref {
	if r.Field.Blank && column.CanStore(r.Field.Type, t.Go) != nil {
		r.Field.Type = t
	}
	return r
}

// Same reports whether r and other name the same values.
func (r Ref) Same(other Ref) bool {
	return r.Col == other.Col && slices.Equal(r.Path, other.Path) && (!r.Field.Blank || r.Field.Type == other.Field.Type)
}

// Resolve finds a name, which may be a dotted path, in s.
func Resolve(s column.Schema, name string) (Ref, error) {
	if col := slices.Index(s.Names(), name); col >= 0 {
		return RefTo(s, col), nil
	}
	s = Visible(s)
	var nestedErr error
	for dot := range len(name) {
		if name[dot] != '.' {
			continue
		}
		col, err := names.Find(name[:dot], s.Names())
		if err != nil || s[col].Type.Kind != column.Struct {
			if err == nil && s[col].Type.Kind == column.List {
				nestedErr = fmt.Errorf("column %q is a list, so it has no field %q: Unnest it first", s[col].Name, name[dot+1:])
			}
			continue
		}
		inner, err := Resolve(s[col].Type.Fields, name[dot+1:])
		if err != nil {
			nestedErr = fmt.Errorf("in %q: %w", s[col].Name, err)
			continue
		}
		inner.Field.Name = s[col].Name + "." + inner.Field.Name
		inner.Field.Nullable = inner.Field.Nullable || s[col].Nullable
		return Ref{Col: col, Path: append([]int{inner.Col}, inner.Path...), Field: inner.Field}, nil
	}
	col, err := names.Find(name, s.Names())
	if err == nil {
		return RefTo(s, col), nil
	}
	if len(s) == 1 && s[0].Name == ValueColumn && s[0].Type.Kind == column.Struct {
		// The fields of records that are pointers to structs can be named without "Value.".
		if inner, err := Resolve(s[0].Type.Fields, name); err == nil {
			return Ref{Path: append([]int{inner.Col}, inner.Path...), Field: inner.Field}, nil
		}
	}
	if nestedErr != nil {
		return Ref{}, nestedErr
	}
	return Ref{}, err
}

// ResolveAll is [Resolve] for each name.
func ResolveAll(s column.Schema, columns []string) ([]Ref, error) {
	refs := make([]Ref, len(columns))
	for i, name := range columns {
		var err error
		if refs[i], err = Resolve(s, name); err != nil {
			return nil, err
		}
	}
	return refs, nil
}

func isNotFound(err error) bool {
	_, ok := errors.AsType[*names.NotFoundError](err)
	return ok
}
