package lower

import (
	"reflect"
	"strconv"
	"sync/atomic"

	"github.com/sluice/sluice/interp/internal/forge"
)

// shadows maps types to the ones that yaegi sees in their place. A shadow has its
// type's layout, but no methods or lower-case fields, and nothing that yaegi treats
// specially: a map, channel or function is one opaque word, and an interface two.
type shadows map[reflect.Type]reflect.Type

type (
	opaque   = *byte
	twoWords struct{ F0, F1 opaque }
)

var (
	opaqueType = reflect.TypeFor[opaque]()
	intType    = reflect.TypeFor[int]()
	boolType   = reflect.TypeFor[bool]()

	scalars = [reflect.UnsafePointer + 1]any{
		reflect.Bool: false, reflect.String: "", reflect.Uintptr: uintptr(0),
		reflect.Int: 0, reflect.Int8: int8(0), reflect.Int16: int16(0), reflect.Int32: int32(0), reflect.Int64: int64(0),
		reflect.Uint: uint(0), reflect.Uint8: uint8(0), reflect.Uint16: uint16(0), reflect.Uint32: uint32(0), reflect.Uint64: uint64(0),
		reflect.Float32: float32(0), reflect.Float64: 0.0, reflect.Complex64: complex64(0), reflect.Complex128: 0i,
	}
	drafts atomic.Int64
)

func (s shadows) of(t reflect.Type) reflect.Type {
	if flat := flatShadow(t); flat != nil {
		return flat
	}
	if known := s[t]; known != nil {
		return known
	}
	if t.Name() == "" {
		s[t] = s.structure(t)
		return s[t]
	}
	// Only a named type can contain itself, so its shadow is named before it is filled.
	draft := forge.NewDraft(forge.Spec{Text: "rt.S" + strconv.FormatInt(drafts.Add(1), 10), PkgPath: "rt", Layout: t})
	s[t] = draft.Type
	if t.Kind() == reflect.Struct {
		draft.FillStruct(s.fields(t))
	} else {
		draft.Fill(s.structure(t))
	}
	return draft.Type
}

// flatShadow gives the shadow of a type that has no parts for yaegi, or else nil.
func flatShadow(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Map, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return opaqueType
	case reflect.Interface:
		return reflect.TypeFor[twoWords]()
	}
	return reflect.TypeOf(scalars[t.Kind()])
}

func (s shadows) structure(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Pointer:
		return reflect.PointerTo(s.of(t.Elem()))
	case reflect.Slice:
		return reflect.SliceOf(s.of(t.Elem()))
	case reflect.Array:
		return reflect.ArrayOf(t.Len(), s.of(t.Elem()))
	}
	return reflect.StructOf(s.fields(t))
}

func (s shadows) fields(t reflect.Type) []reflect.StructField {
	fields := make([]reflect.StructField, t.NumField())
	for i := range fields {
		fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: s.of(t.Field(i).Type)}
	}
	return fields
}
