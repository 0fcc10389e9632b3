package column

import (
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/sluice/sluice/engine/internal/date"
	"github.com/sluice/sluice/engine/internal/decimal"
)

// Store sets the first v.Len variables of dst to v's values. The error is a [*ValueError].
//
// Numbers convert where nothing is lost, and nested fields match by name. A missing
// value becomes nil, or "" in a string, and is an error in any other variable.
// Strings and Opaque values are shared with v; slices and pointers are new.
func Store(v *Vector, dst Slots) error {
	if v.Len == 0 {
		return nil
	}
	to := dst.Type
	switch {
	case v.Type.Kind == Opaque && !v.Type.IsDecimal() || to.Kind() == reflect.Interface || to.Kind() == reflect.Map:
		return storeObjects(v, dst)
	case to.Kind() == reflect.Pointer:
		return storePointers(v, dst)
	}
	want := TypeOf(to)
	if unmarshals(v.Type, want) {
		read, err := unmarshal(v, want)
		if err != nil {
			return err
		}
		return Store(read, dst)
	}
	if (want.Unmarshals() || readsText(want) && v.Type.Kind == String) && !storable(v.Type, want) {
		return storeObjects(v, dst)
	}
	if !storable(v.Type, want) {
		return &ValueError{Reason: mismatch(v.Type, to).Error()}
	}
	if want.Kind != String && want.Kind != Struct && !Nilable(to) {
		if row := slices.Index(v.Null, true); row >= 0 {
			return missingError(row, to)
		}
	}
	switch want.Kind {
	case Bool:
		narrow[uint8](v.Ints, dst)
	case Int, Uint, Float:
		converted, err := convertNumbers(v, want)
		if err != nil {
			return err
		}
		storeNumbers(converted, dst)
	case Opaque:
		return storeDecimals(v, dst)
	case String:
		if v.Type.IsDecimal() {
			v = decimalsAsText(v, want)
		}
		storeStrings(v, dst)
	case Bytes:
		storeBytes(v, dst)
	case Time:
		return storeTimes(v, want, dst)
	case Struct:
		return storeStructs(v, want, dst)
	case List:
		return storeLists(v, dst)
	}
	return nil
}

func storeBytes(v *Vector, dst Slots) {
	var seen repeats[Span]
	for i, s := range v.Spans {
		slot := (*[]byte)(dst.at(i))
		if v.IsNull(i) {
			*slot = nil
			continue
		}
		if dst.ReadOnly && s.Len >= longText {
			if earlier, found := seen.find(s, uint32(i)); found {
				*slot = *(*[]byte)(dst.at(int(earlier)))
				continue
			}
		}
		*slot = slices.Clip(append([]byte{}, v.Bytes(i)...))
	}
}

func storeTimes(v *Vector, want *Type, dst Slots) error {
	if !want.IsDate() {
		for i := range v.Len {
			*(*time.Time)(dst.at(i)) = v.Time(i)
		}
		return nil
	}
	days, err := convertTimes(v, want)
	for i := 0; i < v.Len && err == nil; i++ {
		*(*date.Date)(dst.at(i)) = date.FromUnix(days.Ints[i])
	}
	return err
}

func storeDecimals(v *Vector, dst Slots) (err error) {
	if v.Type.Kind == Float {
		v, err = convertNumbers(v, AnyDecimalType)
	}
	for i := 0; err == nil && i < v.Len; i++ {
		*(*decimal.Decimal)(dst.at(i)) = v.Decimal(i)
	}
	return err
}

func storeNumbers(v *Vector, dst Slots) {
	switch size := dst.Type.Size(); {
	case v.Type.Kind == Float && size == 8:
		narrow[float64](v.Floats, dst)
	case v.Type.Kind == Float:
		narrow[float32](v.Floats, dst)
	case size == 8:
		narrow[int64](v.Ints, dst)
	case size == 4:
		narrow[int32](v.Ints, dst)
	case size == 2:
		narrow[int16](v.Ints, dst)
	default:
		narrow[int8](v.Ints, dst)
	}
}

func narrow[To integer | float32 | float64, From int64 | float64](values []From, dst Slots) {
	base, stride := dst.Base, dst.Stride
	for i, x := range values {
		*(*To)(unsafe.Add(base, uintptr(i)*stride)) = To(x)
	}
}

func storeStrings(v *Vector, dst Slots) {
	text := asString(v.Data)
	for i, s := range v.Spans {
		*(*string)(dst.at(i)) = text[s.Off : s.Off+s.Len]
	}
	for i, missing := range v.Null {
		if missing {
			*(*string)(dst.at(i)) = ""
		}
	}
}

func storePointers(v *Vector, dst Slots) error {
	rows := v.Present()
	values := MakeSlots(dst.Type.Elem(), len(rows))
	values.ReadOnly = dst.ReadOnly
	if err := Store(v.Take(rows), values); err != nil {
		return relocate(err, "", func(row int) int { return int(rows[row]) })
	}
	for i := range v.Null {
		*(*unsafe.Pointer)(dst.at(i)) = nil
	}
	for k, i := range rows {
		*(*unsafe.Pointer)(dst.at(int(i))) = values.at(k)
	}
	return nil
}

func storeStructs(v *Vector, want *Type, dst Slots) error {
	places, err := PlacesOfFields(v.Type, want)
	if err != nil {
		return &ValueError{Reason: err.Error()}
	}
	for i, f := range want.Fields {
		if err := Store(v.Children[places[i]], dst.Field(f)); err != nil {
			return relocate(err, f.Name, func(row int) int { return row })
		}
	}
	return nil
}

func storeLists(v *Vector, dst Slots) error {
	flatten := v.Flatten
	if dst.ReadOnly {
		flatten = v.Elements
	}
	spans, rows := flatten()
	elems := reflect.MakeSlice(reflect.SliceOf(dst.Type.Elem()), len(rows), len(rows)+1)
	slots := SlotsOf(elems)
	slots.ReadOnly = dst.ReadOnly
	if err := Store(v.Children[0].Take(rows), slots); err != nil {
		return relocate(err, "", func(elem int) int {
			return slices.IndexFunc(spans, func(s Span) bool { return elem < int(s.Off+s.Len) })
		})
	}
	for i, s := range spans {
		list, slot := elems.Slice3(int(s.Off), int(s.Off+s.Len), int(s.Off+s.Len)), dst.Value(i)
		switch {
		case v.IsNull(i):
			slot.SetZero()
		case slot.Kind() == reflect.Slice:
			slot.Set(list)
		case slot.Len() == list.Len():
			reflect.Copy(slot, list)
		default:
			return valueError(i, "a list of %d does not fit %s", list.Len(), GoName(dst.Type))
		}
	}
	return nil
}
