package bind

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/names"
)

// MatchFields finds the column of s for each field of the struct row, whatever their types.
//
// Fields go by their names. Columns that were read from JSON go by json tags first, and there
// a field that is tagged "-", omitempty or omitzero needs no column: its Ref is then Absent.
func MatchFields(row reflect.Type, s column.Schema) ([]Ref, error) {
	fields := column.TypeOf(row).Fields
	m := matcher{Resolver: NewResolver(s), claimed: map[int]bool{}, hasJSON: hasJSON(s)}
	tagged := make([]int, len(fields))
	for i, f := range fields {
		tagged[i] = -1
		if f.Tag.Key != "" && !f.Tag.Hidden {
			tagged[i] = m.index.Same(f.Tag.Key)
		}
		if tagged[i] >= 0 && s[tagged[i]].Origin == column.FromJSON {
			m.claimed[tagged[i]] = true
		}
	}
	refs := make([]Ref, len(fields))
	for i, f := range fields {
		var err error
		if refs[i], err = m.match(f, tagged[i]); err != nil {
			return nil, FieldError(row, f.Name, err)
		}
	}
	return refs, nil
}

func hasJSON(s column.Schema) bool {
	return slices.ContainsFunc(s, func(f column.Field) bool { return f.Origin == column.FromJSON })
}

// ReadsWhole reports whether values of the struct row take all of s as one JSON object, as by UnmarshalJSON.
func ReadsWhole(row reflect.Type, s column.Schema) bool {
	return hasJSON(s) && IsRow(row) && json.NeedsWholeRecords(column.TypeOf(row), s.Names())
}

type matcher struct {
	*Resolver
	claimed map[int]bool // the columns from JSON that a tag names
	hasJSON bool
}

// match finds the column of f. tagged is the one that its json tag names, or -1.
func (m matcher) match(f column.Field, tagged int) (Ref, error) {
	if m.claimed[tagged] {
		return RefTo(m.schema, tagged), nil
	}
	ref, err := m.Field(f.Name)
	if err == nil && ref.Field.Origin == column.FromJSON {
		// The exact name still serves a tagged field, since version 1 wrote it under that.
		otherKey := f.Tag.Key != "" && ref.Field.Name != f.Name && !names.Same(f.Tag.Key, f.Name)
		if f.Tag.Hidden || otherKey || m.claimed[ref.Col] && ref.Path == nil {
			err = &names.NotFoundError{Name: f.Key()}
		}
	}
	switch {
	case err == nil:
		return ref, nil
	case tagged >= 0:
		return RefTo(m.schema, tagged), nil
	case !m.hasJSON || !isNotFound(err):
		return Ref{}, err
	case f.Tag.Optional():
		return Ref{Absent: true, Field: column.Field{Name: f.Name, Type: f.Type, Origin: column.FromJSON}}, nil
	}
	if at := m.index.Same(f.Key()); m.claimed[at] {
		return Ref{}, fmt.Errorf("the json tag of another field names the column %q: give this one a tag too", m.schema[at].Name)
	}
	return Ref{}, &names.NotFoundError{Name: f.Key(), Have: m.schema.Names()}
}

// FitsField says why the column from cannot fill the Go field or variable to.
func FitsField(from, to column.Field) error {
	switch {
	case wasOwnText(from, to) && to.Type.MindsSpelling(from.Type, false):
		return fmt.Errorf("column %q: %s does not convert to %s, which minds how it is spelt: to read the file's own text, call As straight after the reader",
			from.Name, from.Type, to.Type)
	case wasOwnText(from, to):
		return nil
	case !json.NeedsRereading(from, to):
		return Fits(from, to.Go)
	}
	if err := json.CanReread(from, to); err != nil {
		return fmt.Errorf("column %q: %w", from.Name, err)
	}
	return nil
}

// wasOwnText reports whether a reader has taken for numbers or the like what is the text of to's type.
func wasOwnText(from, to column.Field) bool {
	return from.Origin == column.FromText && from.Type.Scalar() && from.Type.Kind != column.String && to.Type.Unmarshals() && from.Type.Go != to.Type.Go
}

// Zeroes reports whether a missing value of from is the zero of to, by its json tag.
func Zeroes(from, to column.Field) bool {
	return from.Origin == column.FromJSON && to.JSON().Optional() && !to.Nullable
}

// StoresPlainly reports whether the values of the column from fill the Go field to without any method of its type, or a second look at their text.
func StoresPlainly(from, to column.Field) bool {
	return !json.NeedsRereading(from, to) && (!to.Type.Unmarshals() || from.Type.Go == to.Type.Go)
}

// ConvertField is [column.Convert] for the values v of the column from, as As converts them.
func ConvertField(v *column.Vector, from, to column.Field) (_ *column.Vector, err error) {
	switch {
	case json.NeedsRereading(from, to):
		v, err = json.Reread(v, from, to)
	case wasOwnText(from, to):
		v, err = fromOwnText(spelt(v), from, to)
	default:
		v, err = column.Convert(v, to.Type)
	}
	if err != nil || v.Null == nil || !Zeroes(from, to) {
		return v, err
	}
	zero := column.New(to.Type, 1)
	zero.AppendZero()
	return column.Coalesce(v, zero.Take(make([]int32, v.Len))), nil
}

// fromOwnText gives texts to the method of to's type, unless version 1 may have written them without it.
func fromOwnText(texts *column.Vector, from, to column.Field) (*column.Vector, error) {
	if age := column.AgeOf(to.Type.MayBeUnderlying(from.Type), from.Name, to.Name); age != column.NotOld {
		for _, i := range texts.Present() {
			if err := to.Type.CheckOwn(texts.Bytes(int(i)), false, age); err != nil {
				return nil, &column.ValueError{Row: int(i), Reason: fmt.Sprintf("%s %v", texts.Str(int(i)), err)}
			}
		}
	}
	return column.Convert(texts, to.Type)
}

func spelt(v *column.Vector) *column.Vector {
	texts := column.New(column.StringType, v.Len)
	for i := range v.Len {
		if v.IsNull(i) {
			texts.AppendNull()
		} else {
			texts.AppendBytes(cell.Format(nil, v, i))
		}
	}
	return texts
}

// storeField is [column.Store] for the values v of the column from.
func storeField(v *column.Vector, from, to column.Field, dst column.Slots) (err error) {
	if json.NeedsRereading(from, to) || wasOwnText(from, to) || Zeroes(from, to) {
		if v, err = ConvertField(v, from, to); err != nil {
			return err
		}
	}
	return column.Store(v, dst)
}
