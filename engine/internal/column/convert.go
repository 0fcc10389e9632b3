package column

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/date"
)

// A ValueError says which value could not be stored or converted.
type ValueError struct {
	Row     int
	Path    string // the nested field at fault, as in "geometry.type"; empty for the value itself
	Missing bool   // the value is missing, and the variable cannot say so
	Reason  string
}

func (e *ValueError) Error() string {
	if e.Path != "" {
		return "field " + e.Path + ": " + e.Reason
	}
	return e.Reason
}

func valueError(row int, format string, args ...any) error {
	return &ValueError{Row: row, Reason: fmt.Sprintf(format, args...)}
}

func missingError(row int, to reflect.Type) error {
	return &ValueError{Row: row, Missing: true, Reason: "a missing value does not fit " + GoName(to)}
}

// relocate restates an error about a nested value in terms of the value that holds it.
func relocate(err error, field string, outerRow func(int) int) error {
	if e, ok := errors.AsType[*ValueError](err); ok {
		e.Row, e.Path = outerRow(e.Row), strings.Trim(field+"."+e.Path, ".")
	}
	return err
}

func mismatch(t *Type, to reflect.Type) error {
	return fmt.Errorf("%s does not convert to %s", t, GoName(to))
}

// PlacesOfFields returns for each field of the Go struct want the field of t that fills it.
func PlacesOfFields(t, want *Type) ([]int, error) {
	places := Range(0, len(want.Fields))
	if t.Go == want.Go {
		return places, nil
	}
	index := t.Fields.Index()
	for i, f := range want.Fields {
		var err error
		if places[i], err = index.FindField(f.Name); err != nil {
			return nil, fmt.Errorf("no single field matches %s among %s", f.Name, strings.Join(t.Fields.Names(), ", "))
		}
	}
	return places, nil
}

// storable reports whether values of one type can be those of another, without a look at their parts.
func storable(from, to *Type) bool {
	switch {
	case from.IsNumber():
		return to.IsNumber() || from.IsDecimal() && to.Kind == String
	case from.Kind == String || from.Kind == Bytes:
		return to.Kind == String || to.Kind == Bytes
	}
	return from.Kind == to.Kind && from.Kind != Opaque
}

// readsText reports whether text converts to t, though t may be no text itself.
func readsText(t *Type) bool { return t.Unmarshals() || t.IsDate() || t.IsDecimal() }

// CanStore says why [Store] would refuse all values of type t for variables of type to.
// Where it returns nil, single values may still be missing or out of range.
func CanStore(t *Type, to reflect.Type) error {
	want := TypeOf(to)
	switch {
	case t.Go.AssignableTo(to) || t.Go.Kind() == reflect.Interface:
		return nil
	case t.Go.Kind() == reflect.Pointer && t.Go.Elem().AssignableTo(to):
		return nil
	case to.Kind() == reflect.Pointer:
		return CanStore(t, to.Elem())
	case t.Go.Kind() == reflect.Map && to.Kind() == reflect.Map:
		return nil
	case t.Kind == Opaque && t.Go == goObject && want.Kind == Struct, t.Kind == String && readsText(want):
		return nil
	case !storable(t, want):
		return mismatch(t, to)
	case t.Kind == List:
		return CanStore(t.Elem, to.Elem())
	}
	places, err := PlacesOfFields(t, want)
	if err != nil {
		return err
	}
	for i, f := range want.Fields {
		if err := CanStore(t.Fields[places[i]].Type, f.Go); err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return nil
}

// Convert returns v's values as type t, by the rules of [Store], except that
// missing values stay missing. The error is a [*ValueError].
func Convert(v *Vector, t *Type) (*Vector, error) {
	from := v.Type
	switch {
	case from.Equal(t):
		return v, nil
	case unmarshals(from, t):
		return unmarshal(v, t)
	case from.Kind == Opaque && t.Kind == Opaque && from.Go == t.Go:
		return v.Retype(t), nil
	case from.IsNumber() && t.IsNumber():
		return convertNumbers(v, t)
	case from.IsDecimal() && t.Kind == String:
		return decimalsAsText(v, t), nil
	case from.Kind == Time && t.Kind == Time:
		return convertTimes(v, t)
	case t.Kind == Decimal:
		loose, err := Convert(v, AnyDecimalType)
		if err != nil {
			return nil, err
		}
		return convertNumbers(loose, t)
	case storable(from, t) && t.Scalar():
		return v.Retype(t), nil
	case from.Kind == List && t.Go == goList:
		spans, rows := v.Elements()
		elems, err := Convert(v.Children[0].Take(rows), t.Elem)
		return &Vector{Type: t, Len: v.Len, Null: v.Null, Spans: spans, Children: []*Vector{elems}}, relocate(err, "", func(int) int { return 0 })
	case from.Kind == Struct && t.Kind == Struct && t.Go == goObject:
		out := &Vector{Type: t, Len: v.Len, Null: v.Null}
		places := t.Fields.Pair(from.Fields)
		for i, f := range t.Fields {
			child := Nulls(f.Type, v.Len)
			if k := places[i]; k >= 0 {
				var err error
				if child, err = Convert(v.Children[k], f.Type); err != nil {
					return nil, relocate(err, f.Name, func(row int) int { return row })
				}
			}
			out.Children = append(out.Children, child)
		}
		return out, nil
	case t.Kind != Opaque && (t.Go == goObject || t.Go == goList):
		return nil, &ValueError{Reason: fmt.Sprintf("%s does not convert to %s", from, t)}
	}
	present := v.Present()
	slots := MakeSlots(t.Go, len(present))
	slots.ReadOnly = true
	if err := Store(v.Take(present), slots); err != nil {
		return nil, relocate(err, "", func(row int) int { return int(present[row]) })
	}
	rows := make([]int32, v.Len)
	for i := range rows {
		rows[i] = -1
	}
	for k, i := range present {
		rows[i] = int32(k)
	}
	return load(t, slots, len(present)).TakeOrNull(rows), nil
}

// convertTimes takes a time without a zone to be in UTC. A date must come of a midnight, in that time's own zone.
func convertTimes(v *Vector, t *Type) (*Vector, error) {
	if !t.IsDate() || v.Type.IsDate() {
		out := v.Retype(t)
		if !t.IsInstant() {
			out.Zone, out.Zones = nil, nil
		}
		return out, nil
	}
	out := &Vector{Type: t, Len: v.Len, Null: v.Null, Ints: make([]int64, v.Len)}
	for _, row := range v.Present() {
		at := v.Time(int(row))
		if !IsDay(at) {
			return nil, valueError(int(row), "%s does not fit date, which has no time of day", at.Format(time.RFC3339Nano))
		}
		out.Ints[row] = date.Of(at).Unix()
	}
	return out, nil
}

// IsDay reports whether t is a midnight, which a date can hold.
func IsDay(t time.Time) bool {
	hour, minute, second := t.Clock()
	return hour|minute|second|t.Nanosecond() == 0
}

func convertNumbers(v *Vector, t *Type) (*Vector, error) {
	out, lost := Narrow(v, t)
	for i, bad := range lost {
		if bad {
			return nil, valueError(i, "%v does not fit %s exactly", v.Value(i), t)
		}
	}
	return out, nil
}

// Narrow converts numbers to the numeric type t. It marks those that have no
// exact value in t as lost, which is nil if there are none. A float may round a decimal's fraction.
func Narrow(v *Vector, t *Type) (out *Vector, lost []bool) {
	if t.IsDecimal() {
		return toDecimals(v, t)
	}
	if v.Type.Kind == t.Kind && v.Type.Go.Size() <= t.Go.Size() {
		return v.Retype(t), nil
	}
	out = &Vector{Type: t, Len: v.Len, Null: v.Null}
	if t.Kind == Float {
		out.Floats = make([]float64, v.Len)
	} else {
		out.Ints = make([]int64, v.Len)
	}
	bits := t.Go.Bits()
	for i := range v.Len {
		var exact bool
		if t.Kind == Float {
			out.Floats[i], exact = v.exactFloat(i)
			x := out.Floats[i]
			exact = exact && (bits == 64 || float64(float32(x)) == x || x != x || v.Type.IsDecimal() && math.Abs(x) < 1<<24)
		} else {
			out.Ints[i], exact = v.exactInt(i, t.Kind)
			exact = exact && Fits(out.Ints[i], t.Kind, bits)
		}
		if !exact && !v.IsNull(i) {
			lost = mark(lost, i, v.Len)
		}
	}
	return out, lost
}

// Fits reports whether x, a value of kind Int or Uint, can be held in so many bits.
func Fits(x int64, kind Kind, bits int) bool {
	if kind == Uint {
		return uint64(x)>>bits == 0
	}
	return x<<(64-bits)>>(64-bits) == x
}

func (v *Vector) exactFloat(i int) (float64, bool) {
	switch v.Type.Kind {
	case Float:
		return v.Floats[i], true
	case Decimal, Opaque:
		return v.decimalAsFloat(i)
	case Uint:
		x := float64(uint64(v.Ints[i]))
		return x, x < 1<<64 && uint64(x) == uint64(v.Ints[i])
	}
	x := float64(v.Ints[i])
	return x, x < 1<<63 && int64(x) == v.Ints[i]
}

func (v *Vector) exactInt(i int, kind Kind) (int64, bool) {
	if v.Type.IsDecimal() {
		return v.decimalAsInt(i, kind)
	}
	if v.Type.Kind != Float {
		return v.Ints[i], v.Type.Kind == kind || v.Ints[i] >= 0
	}
	x := v.Floats[i]
	if kind == Uint {
		return int64(uint64(x)), x == math.Trunc(x) && x >= 0 && x < 1<<64
	}
	return int64(x), x == math.Trunc(x) && x >= -(1<<63) && x < 1<<63
}

// NearestFloat returns value i of a vector of numbers or bools as a float.
func (v *Vector) NearestFloat(i int) float64 {
	switch v.Type.Kind {
	case Float:
		return v.Floats[i]
	case Uint:
		return float64(uint64(v.Ints[i]))
	case Decimal, Opaque:
		return v.Decimal(i).Float64()
	}
	return float64(v.Ints[i])
}
