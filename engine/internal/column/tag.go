package column

import (
	"reflect"
	"slices"
	"strings"
)

// An Origin is the kind of file whose text a column's type was guessed from. A Go type's own
// methods and json tags apply to such a column as they would have to that text.
type Origin uint8

// The origins. The zero value is that of a column whose type was given.
const (
	FromText Origin = iota + 1
	FromJSON
)

// A Tag is what the json tag of a struct's field says.
type Tag struct {
	Column string // the name of the field's column; the tag does not follow it to another
	Key    string // empty if the tag names none

	Hidden, OmitEmpty, OmitZero, Quoted bool
	// Inline marks an embedded pointer to a struct, whose members stand among those of the outer object.
	Inline bool
}

// Optional reports whether JSON may lack the value, which is then its type's zero.
func (t Tag) Optional() bool { return t.Hidden || t.OmitEmpty || t.OmitZero }

func parseTag(f reflect.StructField) Tag {
	text := f.Tag.Get("json")
	if text == "-" {
		return Tag{Hidden: true}
	}
	parts := strings.Split(text, ",")
	key, options := parts[0], parts[1:]
	return Tag{
		Key: key, OmitEmpty: slices.Contains(options, "omitempty"), OmitZero: slices.Contains(options, "omitzero"),
		Quoted: slices.Contains(options, "string"),
	}
}

// JSON returns the tag that holds for the column under its present name.
func (f *Field) JSON() Tag {
	if f.Name == f.Tag.Column {
		return f.Tag
	}
	return Tag{Hidden: f.Tag.Hidden && isMadeOf(f.Name, f.Tag.Column)}
}

// isMadeOf reports a name that the engine, and not the user, has made of another: for a nested field, or after a clash.
func isMadeOf(name, original string) bool {
	if _, suffix, found := strings.Cut("."+name, "."+original+"_"); found {
		return strings.HasPrefix(suffix, "right") || strings.Trim(suffix, "0123456789_") == ""
	}
	return strings.HasSuffix(name, "."+original)
}

// MergeTag is for a column that takes in the values of another. What JSON hides in either stays hidden.
func (f *Field) MergeTag(other Field) {
	if other.JSON().Hidden {
		f.Tag = Tag{Column: f.Name, Hidden: true}
	}
}

// TakeTag is for a column that takes the place of another. It stays hidden, and under the same name keeps its key.
func (f *Field) TakeTag(old Field) {
	if f.Name == old.Name && old.JSON().Column != "" {
		f.Tag = old.JSON()
		f.Tag.Inline = f.Tag.Inline && f.Type.Equal(old.Type)
	}
	f.MergeTag(old)
}

// Key returns the column's name in JSON.
func (f *Field) Key() string {
	if f.Tag.Key != "" && f.Name == f.Tag.Column {
		return f.Tag.Key
	}
	return f.Name
}

// Record returns the type of the Go struct whose fields are exactly these columns, or nil.
func (s Schema) Record() *Type {
	if len(s) == 0 || s[0].Of == nil {
		return nil
	}
	record := TypeOf(s[0].Of)
	if !s.Equal(record.Fields) || slices.ContainsFunc(s, func(f Field) bool { return f.Of != record.Go }) {
		return nil
	}
	return record
}
