package bind

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/source"
)

// ValueColumn names the one column of a record that is not a struct.
const ValueColumn = "Value"

var objectType = reflect.TypeFor[map[string]any]()

// IsRow reports whether t is a struct whose fields are columns.
func IsRow(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && column.TypeOf(t).Kind == column.Struct
}

// FieldOf returns a column that holds values of type t.
func FieldOf(name string, t reflect.Type) column.Field {
	return column.Field{Name: name, Type: column.TypeOf(t), Nullable: column.Nilable(t), Go: t}
}

// Columns returns the columns of records of type t.
func Columns(t reflect.Type) column.Schema {
	if IsRow(t) {
		return column.TypeOf(t).Fields
	}
	return column.Schema{FieldOf(ValueColumn, t)}
}

// Load copies n records into a batch. If need is not nil, the columns that it does not mark are left nil.
func Load(records column.Slots, n int, need []bool) *column.Batch {
	fields := Columns(records.Type)
	b := &column.Batch{Len: n, Cols: make([]*column.Vector, len(fields))}
	for c, f := range fields {
		if need == nil || need[c] {
			b.Cols[c] = column.LoadField(records, f, n)
		}
	}
	return b
}

// A Binding says how to fill Go values of one type from the columns of a batch.
type Binding struct {
	Type reflect.Type
	Refs []Ref // the columns that it reads

	fields column.Schema // where each goes in a struct; nil if the value is filled whole
	whole  *column.Type  // if not nil, the columns make up one value of this type
}

// Fields says where each of Refs goes in a struct. It gives nil if one column fills the value,
// or if all are first made into one value, which whole reports.
func (b *Binding) Fields() (fields column.Schema, whole bool) { return b.fields, b.whole != nil }

// Bind ties t to the rows of s, whose records have type record, which may be nil.
// A struct takes columns by name. Any other type takes the only column.
func Bind(t reflect.Type, s column.Schema, record reflect.Type) (*Binding, error) {
	row := t
	if t.Kind() == reflect.Pointer {
		row = t.Elem()
	}
	switch {
	case ReadsWhole(row, s):
		return BindObject(t, s), nil
	case IsRow(row):
		b, err := bindFields(t, row, s)
		if len(s) == 1 && row != record && (isNotFound(err) || s[0].Type.Go == row) && column.CanStore(s[0].Type, t) == nil {
			return BindColumn(t, RefTo(s, 0))
		}
		return b, err
	case t.Kind() == reflect.Interface && record != nil && IsRow(record):
		if !record.Implements(t) {
			return nil, fmt.Errorf("the records are %s, which is not a %s", column.GoName(record), column.GoName(t))
		}
		return bindWhole(t, s, column.TypeOf(record)), nil
	case len(s) == 1 && column.CanStore(s[0].Type, t) == nil:
		return BindColumn(t, RefTo(s, 0))
	case objectType.AssignableTo(t):
		return BindObject(t, s), nil
	case len(s) == 1:
		return BindColumn(t, RefTo(s, 0))
	}
	return nil, fmt.Errorf("%s cannot take the %d columns %s: use a struct, or name a column after the function",
		column.GoName(t), len(s), names.List(s.Names()))
}

// BindColumn ties t to one column.
func BindColumn(t reflect.Type, ref Ref) (*Binding, error) {
	ref = ref.Adapted(column.TypeOf(t))
	return &Binding{Type: t, Refs: []Ref{ref}}, FitsField(ref.Field, FieldOf("", t))
}

// Fits says why column f cannot fill a variable of type t.
func Fits(f column.Field, t reflect.Type) error {
	err := column.CanStore(f.Type, t)
	if err == nil {
		return nil
	}
	if text := f.Type.Kind == column.String; text != (column.TypeOf(t).Kind == column.String) && f.Type.Scalar() {
		return fmt.Errorf("column %q: %w; to read a file's column as another type, call As straight after the reader", f.Name, err)
	}
	return fmt.Errorf("column %q: %w", f.Name, err)
}

func bindFields(t, row reflect.Type, s column.Schema) (*Binding, error) {
	refs, err := MatchFields(row, s)
	if err != nil {
		return nil, err
	}
	b := &Binding{Type: t, Refs: refs, fields: append(column.Schema{}, column.TypeOf(row).Fields...)}
	for i, f := range b.fields {
		refs[i] = refs[i].Adapted(f.Type)
		if err := FitsField(refs[i].Field, f); err != nil {
			return nil, FieldError(row, f.Name, err)
		}
	}
	return b, nil
}

// FieldError says which field of a struct err is about.
func FieldError(row reflect.Type, field string, err error) error {
	if absent, ok := errors.AsType[*names.NotFoundError](err); ok {
		if signed := names.WithSigns(absent.Name, absent.Have); signed != "" {
			err = fmt.Errorf("no column %q; if %q is meant, tag the field with `col:%q`", absent.Name, signed, signed)
		}
	}
	if row.Name() == "" {
		return fmt.Errorf("field %s: %w", field, err)
	}
	return fmt.Errorf("field %s of %s: %w", field, column.GoName(row), err)
}

// BindObject ties t to all the columns of s, as a map[string]any.
func BindObject(t reflect.Type, s column.Schema) *Binding { return bindWhole(t, s, column.StructOf(s)) }

func bindWhole(t reflect.Type, s column.Schema, as *column.Type) *Binding {
	b := &Binding{Type: t, whole: as}
	for c := range s {
		b.Refs = append(b.Refs, RefTo(s, c))
	}
	return b
}

// Store fills dst from the rows of batch. With unshare, the values share nothing
// with it or with each other; without, they must not be written into. If a row does not fit, the rows before it are stored and counted.
func (b *Binding) Store(batch *column.Batch, dst column.Slots, unshare bool) (rows int, err error) {
	vectors := make([]*column.Vector, len(b.Refs))
	for i, ref := range b.Refs {
		vectors[i] = ref.In(batch)
		if unshare {
			vectors[i] = vectors[i].Unshared()
		}
	}
	dst.ReadOnly = !unshare
	for rows = batch.Len; rows > 0; {
		failed, failure := b.store(vectors, rows, dst)
		if failure == nil {
			break
		}
		rows, err = failed, failure
		for i, v := range vectors {
			vectors[i] = v.Slice(0, rows)
		}
	}
	return rows, err
}

func (b *Binding) store(vectors []*column.Vector, n int, dst column.Slots) (failed int, err error) {
	switch {
	case b.whole != nil:
		var from column.Field
		if hasJSON(b.whole.Fields) {
			from.Origin = column.FromJSON
		}
		return Explain(storeField(&column.Vector{Type: b.whole, Len: n, Children: vectors}, from, FieldOf("", b.Type), dst), "", b.Type)
	case b.fields == nil:
		return Explain(storeField(vectors[0], b.Refs[0].Field, FieldOf("", b.Type), dst), b.Refs[0].Field.Name, b.Type)
	case b.Type.Kind() == reflect.Pointer:
		dst = pointAtNew(dst, n)
	}
	for i, f := range b.fields {
		if err := storeField(vectors[i], b.Refs[i].Field, f, dst.Field(f)); err != nil {
			return Explain(err, b.Refs[i].Field.Name, f.Go)
		}
	}
	return 0, nil
}

// Explain restates the error of storing a column in type t for the user, and gives its row.
func Explain(err error, name string, t reflect.Type) (row int, _ error) {
	bad, ok := errors.AsType[*column.ValueError](err)
	if !ok {
		return 0, err
	}
	name = strings.Trim(name+"."+bad.Path, ".")
	switch {
	case bad.Missing && bad.Path == "" && !column.Nilable(t):
		return bad.Row, source.MissingError(name, column.GoName(t))
	case bad.Missing:
		return bad.Row, fmt.Errorf("column %q: %s: use a pointer, or call DropNull or FillNull first", name, bad.Reason)
	}
	return bad.Row, fmt.Errorf("column %q: %s", name, bad.Reason)
}

// Slice returns all the rows of batch as a new slice of the binding's type.
func (b *Binding) Slice(batch *column.Batch, unshare bool) (reflect.Value, error) {
	records := reflect.MakeSlice(reflect.SliceOf(b.Type), batch.Len, batch.Len)
	_, err := b.Store(batch, column.SlotsOf(records), unshare)
	return records, err
}

// Show spells one row for a message.
func (b *Binding) Show(batch *column.Batch, row int) string {
	if b.fields == nil && b.whole == nil {
		return b.Refs[0].In(batch).Show(row)
	}
	parts := make([]string, len(b.Refs))
	for i, ref := range b.Refs {
		parts[i] = ref.Field.Name + ": " + ref.In(batch).Show(row)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
