package column

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/names"
)

// storeObjects is the slow way, for values whose types are known only one at a time.
func storeObjects(v *Vector, dst Slots) error {
	for i := range v.Len {
		if err := storeObject(v.Value(i), Slots{Type: dst.Type, Base: dst.at(i)}); err != nil {
			return relocate(err, "", func(int) int { return i })
		}
	}
	return nil
}

func storeObject(x any, dst Slots) error {
	slot, value, want := dst.Value(0), reflect.ValueOf(x), TypeOf(dst.Type)
	switch {
	case x == nil && want.Kind == Opaque && !Nilable(dst.Type):
		return missingError(0, dst.Type)
	case x == nil && want.Kind == Opaque:
		slot.SetZero()
	case x == nil:
		return Store(Nulls(want, 1), dst)
	case value.Type().AssignableTo(dst.Type):
		slot.Set(value)
	case value.Kind() == reflect.Pointer && value.IsNil():
		return storeObject(nil, dst)
	case value.Kind() == reflect.Pointer && value.Type().Elem().AssignableTo(dst.Type):
		slot.Set(value.Elem())
	case slot.Kind() == reflect.Pointer:
		slot.Set(reflect.New(dst.Type.Elem()))
		return storeObject(x, Slots{Type: dst.Type.Elem(), Base: slot.UnsafePointer()})
	case value.Type() == reflect.TypeFor[json.Number]() && want.IsNumber() && !want.Unmarshals():
		return storeNumber(x.(json.Number), want, dst)
	case value.Kind() == reflect.Map && slot.Kind() == reflect.Map:
		return storeMap(value, slot)
	case want.UnmarshalsJSON() && !want.Scalar() && !want.Unmarshals() && value.Type().PkgPath() == "":
		return storeAsJSON(x, slot)
	case value.Type() == goObject && want.Kind == Struct:
		return storeMembers(x.(map[string]any), want, dst)
	case want.Unmarshals() && value.CanInt() && !want.Numeric(), readsText(want) && value.Kind() == reflect.String:
		slot.SetZero()
		if err := slot.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(fmt.Append(nil, x)); err != nil {
			return valueError(0, "%#v does not fit %s: %v", x, GoName(dst.Type), err)
		}
	case want.Kind != Opaque && TypeOf(value.Type()).Kind != Opaque, storable(TypeOf(value.Type()), want):
		return Store(single(x), dst)
	default:
		return valueError(0, "%s does not convert to %s", GoName(value.Type()), GoName(dst.Type))
	}
	return nil
}

// storeNumber stores a number of JSON as it would a decimal. A float also takes a fraction that is too long for one.
func storeNumber(n json.Number, want *Type, dst Slots) error {
	if d, err := decimal.Parse(string(n)); err == nil {
		return Store(single(d), dst)
	}
	if f, err := n.Float64(); err == nil && want.Kind == Float && strings.ContainsAny(string(n), ".eE") {
		return Store(single(f), dst)
	}
	return valueError(0, "%s does not fit %s", n, GoName(dst.Type))
}

// storeAsJSON gives a value that was read from JSON to a variable's own UnmarshalJSON.
func storeAsJSON(x any, slot reflect.Value) error {
	text, err := json.Marshal(x)
	if err == nil {
		slot.SetZero()
		err = json.Unmarshal(text, slot.Addr().Interface())
	}
	if err != nil {
		return valueError(0, "%s does not fit %s: %v", text, GoName(slot.Type()), err)
	}
	return nil
}

func storeMap(from, slot reflect.Value) error {
	slot.Set(reflect.MakeMapWithSize(slot.Type(), from.Len()))
	key, elem := MakeSlots(slot.Type().Key(), 1), MakeSlots(slot.Type().Elem(), 1)
	for k, x := range from.Seq2() {
		if x.Interface() == nil && !Nilable(elem.Type) {
			continue // a map says that a value is missing by not having it
		}
		if err := storeObject(k.Interface(), key); err != nil {
			return err
		}
		if err := storeObject(x.Interface(), elem); err != nil {
			return err
		}
		slot.SetMapIndex(key.Value(0), elem.Value(0))
	}
	return nil
}

func storeMembers(object map[string]any, want *Type, dst Slots) error {
	members := slices.Collect(maps.Keys(object))
	index := names.NewIndex(members)
	for _, f := range want.Fields {
		var x any
		at, err := index.FindField(f.Key())
		if err != nil && f.Tag.Key != "" {
			at, err = index.FindField(f.Name)
		}
		if _, ambiguous := errors.AsType[*names.AmbiguousError](err); ambiguous {
			return valueError(0, "more than one member matches the field %s", f.Name)
		}
		if err == nil {
			x = object[members[at]]
		}
		if x == nil && f.Tag.Optional() {
			dst.Field(f).Value(0).SetZero()
			continue
		}
		if err := storeObject(x, dst.Field(f)); err != nil {
			return relocate(err, f.Name, func(int) int { return 0 })
		}
	}
	return nil
}
