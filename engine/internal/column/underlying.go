package column

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"go/token"
	"reflect"
	"strconv"
	"time"
)

// Version 1 ignored a type's methods, and wrote what the type is underneath: 4 for slog.LevelWarn, and 1234 for
// 12.34 in cents. Its files bear no mark, so such text is told by its form. Where the method refuses
// it, it is read as version 1 meant it. Where the method makes another value of it, [Type.CheckOwn] refuses to choose.

// MayBeUnderlying reports whether a column for which a reader guessed that type could be of what t is underneath.
// Text always could, which says nothing, so there the method has the last word.
func (t *Type) MayBeUnderlying(guessed *Type) bool {
	switch t.Kind {
	case Int, Uint:
		return guessed.Kind == Int
	case Float:
		return guessed.Numeric()
	case Bool:
		return guessed.Kind == Bool
	}
	return t.Kind != String
}

// An Age says how much a column looks like one that version 1 wrote.
type Age uint8

// The ages.
const (
	NotOld    Age = iota
	MaybeOld      // by the form of its values, and a name that a Go field could have
	LikelyOld     // by that form, and just the name of the field that it fills
)

// AgeOf returns the age of a column that fills a field. Under a name such as "amount", whole numbers are what any program writes.
func AgeOf(mayBeUnderlying bool, name, field string) Age {
	switch {
	case !mayBeUnderlying:
		return NotOld
	case name == field:
		return LikelyOld
	case token.IsExported(name) && token.IsIdentifier(name):
		return MaybeOld
	}
	return NotOld
}

// CheckOwn refuses text that is one value of t underneath and another to t's method, unless t writes that other value so.
// A type that only reads itself exists for other programs' text, so there the column must be [LikelyOld]. inJSON says that text is JSON.
func (t *Type) CheckOwn(text []byte, inJSON bool, age Age) error {
	if age == NotOld || age == MaybeOld && !t.writesItself(inJSON) {
		return nil
	}
	old := t.underlying(text)
	if old == nil || t.Kind == Time {
		return nil
	}
	own := t.tryRead(text, inJSON)
	if own == nil || sameValue(own, old) {
		return nil
	}
	// No method writes these by chance, though one that only passes its text on would write them back.
	telling := t.Kind == Bytes || !inJSON && !t.Scalar()
	if !telling && t.writesItself(inJSON) && bytes.Equal(own.trySpell(inJSON), text) {
		return nil
	}
	if inJSON && !t.Scalar() && t.underlying(old.trySpell(inJSON)) != nil {
		return nil // its JSON looks as it did, and the method only adds to that
	}
	plain := "a type without methods"
	if t.Kind == Bytes {
		plain = "type []byte"
	} else if t.Scalar() {
		plain = "type " + t.Go.Kind().String()
	}
	return fmt.Errorf(`is one value to the method of %s, and another if version 1 wrote it, which used no method: `+
		`for the method's, give the column the type "" in Types; for version 1's, read it into a field of %s first`, t, plain)
}

// appendUnderlying is for text that a type's own method has refused. It appends what the
// text is underneath, if the methods take that value there and back, and so hold it valid.
func (v *Vector) appendUnderlying(text []byte) bool {
	old := v.Type.underlying(text)
	if old == nil {
		return false
	}
	back := v.Type.tryRead(old.trySpell(true), true)
	if back == nil || !sameValue(back, old) {
		return false
	}
	v.AppendFrom(old, 0)
	return true
}

var goRawMessage = reflect.TypeFor[json.RawMessage]()

// underlying returns the one value that version 1 would have written as text, or nil.
func (t *Type) underlying(text []byte) *Vector {
	var x any
	switch {
	case t.Kind == String || t.Kind == Opaque || t.Kind == Bytes && t.Go != goRawMessage:
		return nil
	case json.Valid(text):
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&x) // it is valid
	case t.Kind == Time:
		x = string(text)
	}
	v := New(t, 1)
	if x == nil || !v.appendPlain(x) {
		return nil
	}
	return v
}

// appendPlain appends a value as package json has decoded it, heeding no method or tag. After a failure v is of no use.
func (v *Vector) appendPlain(x any) bool {
	switch x := x.(type) {
	case nil:
		v.AppendNull()
		return true
	case bool:
		return v.Type.Kind == Bool && v.AppendValue(x) == nil
	case json.Number:
		return v.appendPlainNumber(string(x))
	case string:
		if v.Type.Kind == String {
			v.AppendString(x)
			return true
		}
		if v.Type.Kind == Bytes {
			raw, err := base64.StdEncoding.DecodeString(x)
			v.AppendBytes(raw)
			return err == nil && (v.Type.Go != goRawMessage || json.Valid(raw))
		}
		at, err := time.Parse(time.RFC3339Nano, x)
		return v.Type.Kind == Time && err == nil && v.AppendValue(at) == nil
	case []any:
		if v.Type.Kind != List {
			return false
		}
		for _, item := range x {
			if !v.Children[0].appendPlain(item) {
				return false
			}
		}
		v.EndList(len(x))
	case map[string]any:
		if v.Type.Kind != Struct || len(x) != len(v.Type.Fields) {
			return false
		}
		for k, f := range v.Type.Fields {
			member, present := x[f.Name]
			if !present || !v.Children[k].appendPlain(member) {
				return false
			}
		}
		v.EndStruct()
	}
	return true
}

func (v *Vector) appendPlainNumber(text string) bool {
	switch v.Type.Kind {
	case Int:
		n, err := strconv.ParseInt(text, 10, v.Type.Go.Bits())
		v.AppendInt(n)
		return err == nil
	case Uint:
		n, err := strconv.ParseUint(text, 10, v.Type.Go.Bits())
		v.AppendInt(int64(n))
		return err == nil
	case Float:
		x, err := strconv.ParseFloat(text, v.Type.Go.Bits())
		v.AppendFloat(x)
		return err == nil
	}
	return false
}
