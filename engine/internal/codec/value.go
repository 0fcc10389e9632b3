package codec

import (
	"bytes"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
)

// maxDepth is far beyond real nesting, and stops at a value that refers to itself.
const maxDepth = 100_000

func unencodable(t reflect.Type, why string) error {
	return fmt.Errorf("cannot encode %s%s: give it, or a type that holds it, a codec with RegisterType", column.GoName(t), why)
}

// value writes any Go value. Pointers to one variable come back as pointers to copies.
func (e *encoder) value(v reflect.Value) {
	if e.depth++; e.depth > maxDepth {
		e.fail(unencodable(v.Type(), ", which refers to itself"))
	}
	defer func() { e.depth-- }()
	if e.err != nil || column.Nilable(v.Type()) && e.flag(v.IsNil()) {
		return
	}
	if c := e.registry.custom(v.Type()); c != nil {
		e.marshalled(v.Type(), func() ([]byte, error) { return c.encode(v.Interface()) })
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		e.flag(v.Bool())
	case v.CanInt():
		e.word(uint64(v.Int()))
	case v.CanUint():
		e.word(v.Uint())
	case v.CanFloat():
		e.word(math.Float64bits(v.Float()))
	case v.CanComplex():
		e.word(math.Float64bits(real(v.Complex())))
		e.word(math.Float64bits(imag(v.Complex())))
	case kind == reflect.String:
		e.text(v.String())
	case kind == reflect.Pointer:
		e.value(v.Elem())
	case kind == reflect.Interface:
		e.text(e.registry.name(v.Elem().Type(), v.Elem().Type().String()))
		e.value(v.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		e.count(v.Len())
		for i := range v.Len() {
			e.value(v.Index(i))
		}
	case kind == reflect.Map:
		e.count(v.Len())
		for k, x := range v.Seq2() {
			e.value(k)
			e.value(x)
		}
	case kind == reflect.Struct:
		e.structure(column.Addressable(v))
	default:
		e.fail(unencodable(v.Type(), ""))
	}
}

func (e *encoder) marshalled(t reflect.Type, marshal func() ([]byte, error)) {
	data, err := marshal()
	if err != nil {
		e.fail(fmt.Errorf("encoding %s: %w", column.GoName(t), err))
	}
	e.text(string(data))
}

func (e *encoder) structure(v reflect.Value) {
	if v.CanConvert(column.TimeType.Go) {
		t := v.Convert(column.TimeType.Go).Interface().(time.Time)
		e.word(uint64(t.Unix()))
		e.count(t.Nanosecond())
		e.zone(t)
		return
	}
	if marshal, _, ok := ownFormat(v); !ok {
		e.fail(unencodable(v.Type(), ", whose fields are private to its package"))
	} else if marshal != nil {
		e.marshalled(v.Type(), marshal)
	} else {
		for i := range v.NumField() {
			e.value(column.Exposed(v, i))
		}
	}
}

// ownFormat returns the methods by which a library's struct writes and reads itself, or none
// if its fields will do. They will not for a handle, such as a file, whose copy would be broken.
func ownFormat(v reflect.Value) (marshal func() ([]byte, error), unmarshal func([]byte) error, ok bool) {
	if !column.Sealed(v.Type()) {
		return nil, nil, true
	}
	switch x := v.Addr().Interface().(type) {
	case interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}:
		return x.MarshalBinary, x.UnmarshalBinary, true
	case interface {
		GobEncode() ([]byte, error)
		GobDecode([]byte) error
	}:
		return x.GobEncode, x.GobDecode, true
	case interface {
		encoding.TextMarshaler
		encoding.TextUnmarshaler
	}:
		return x.MarshalText, x.UnmarshalText, true
	case interface{ Close() error }:
		return nil, nil, false
	}
	return nil, nil, true
}

// value reads into v, a variable that is zero.
func (d *decoder) value(v reflect.Value) {
	if d.err != nil || column.Nilable(v.Type()) && d.flag() {
		return
	}
	if c := d.registry.custom(v.Type()); c != nil {
		d.custom(c, v)
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(d.flag())
	case v.CanInt():
		v.SetInt(int64(d.word()))
	case v.CanUint():
		v.SetUint(d.word())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(d.word()))
	case v.CanComplex():
		v.SetComplex(complex(math.Float64frombits(d.word()), math.Float64frombits(d.word())))
	case kind == reflect.String:
		v.SetString(d.text())
	case kind == reflect.Pointer:
		v.Set(d.fresh(v.Type().Elem()).Addr())
	case kind == reflect.Interface:
		t, err := d.registry.typeNamed(d.text())
		if d.fail(err); d.err == nil {
			v.Set(d.fresh(t))
		}
	case kind == reflect.Slice || kind == reflect.Array:
		if n := d.count(); kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			d.value(v.Index(i))
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for n := d.count(); n > 0 && d.err == nil; n-- {
			v.SetMapIndex(d.fresh(v.Type().Key()), d.fresh(v.Type().Elem()))
		}
	case kind == reflect.Struct:
		d.structure(v)
	default:
		d.fail(errDamaged)
	}
}

func (d *decoder) fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	d.value(v)
	return v
}

func (d *decoder) custom(c *custom, v reflect.Value) {
	x, err := c.decode(bytes.Clone(d.bytes(d.count())))
	switch {
	case err != nil:
		d.fail(fmt.Errorf("decoding %s: %w", column.GoName(v.Type()), err))
	case x == nil || !reflect.TypeOf(x).AssignableTo(v.Type()):
		d.fail(fmt.Errorf("the decoder registered for %s returned %T", column.GoName(v.Type()), x))
	default:
		v.Set(reflect.ValueOf(x))
	}
}

func (d *decoder) structure(v reflect.Value) {
	if v.CanConvert(column.TimeType.Go) {
		t := time.Unix(int64(d.word()), int64(d.word())).UTC()
		if zone := d.zone(); zone != nil {
			t = t.In(zone)
		}
		v.Set(reflect.ValueOf(t).Convert(v.Type()))
	} else if _, unmarshal, _ := ownFormat(v); unmarshal != nil {
		d.fail(unmarshal(bytes.Clone(d.bytes(d.count()))))
	} else {
		for i := range v.NumField() {
			d.value(column.Exposed(v, i))
		}
	}
}
