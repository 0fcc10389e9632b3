package codec

import (
	"bytes"
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
)

// maxDepth is far beyond real nesting, and well within a goroutine's stack.
const maxDepth = 50_000

var goZone = reflect.TypeFor[*time.Location]()

// A value that may be nil, or that may not be encodable, begins with its form.
const (
	formNil     = iota
	formData    // its contents follow
	formKept    // its place among the codec's kept values follows
	formEarlier // and upwards: it refers to the same as the nth pointer, map or slice of the batch
)

// value writes any Go value. What the values of one batch share, they still share afterwards.
func (e *encoder) value(v reflect.Value) {
	if e.err != nil {
		return
	}
	t := v.Type()
	if column.Nilable(t) && v.IsNil() {
		e.count(formNil)
		return
	}
	if c := e.registry.custom(t); c != nil {
		data, err := c.encode(v.Interface())
		if err != nil {
			e.fail(fmt.Errorf("encoding %s: %w", column.GoName(t), err))
		}
		e.count(formData)
		e.text(string(data))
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
	case e.depth >= maxDepth && column.Nilable(t):
		e.keep(v, ", since it is nested too deeply")
	case kind == reflect.Interface:
		e.count(formData)
		e.text(e.registry.name(v.Elem().Type(), v.Elem().Type().String()))
		e.depth++
		e.value(v.Elem())
		e.depth--
	case t == goZone && e.kept == nil:
		e.count(formData)
		e.zone(time.Time{}.In(v.Interface().(*time.Location)))
	case kind == reflect.Array:
		e.elements(v)
	case kind == reflect.Struct:
		e.structure(column.Addressable(v))
	case kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice:
		e.reference(v)
	default:
		e.keep(v, "")
	}
}

// keep deals with a value that no bytes can stand for: it stays in memory if it may, and is refused otherwise.
func (e *encoder) keep(v reflect.Value, why string) {
	if e.kept == nil {
		e.fail(fmt.Errorf("cannot send %s to another process%s: convert it to text first, or give it, or a type that holds it, a codec with RegisterType",
			column.GoName(v.Type()), why))
		return
	}
	e.count(formKept)
	e.count(e.kept.add(v))
}

func (e *encoder) reference(v reflect.Value) {
	t, id := v.Type(), column.ReferenceOf(v)
	if n, written := e.written[id]; written {
		e.count(formEarlier + n)
		return
	}
	switch {
	case e.kept != nil && (column.KnownByAddress(t) || e.inKey):
		e.keep(v, "")
		return
	case t.Kind() == reflect.Pointer && t.Implements(reflect.TypeFor[error]()) && e.registry.custom(t.Elem()) == nil:
		e.keep(v, ", where errors.Is would not know it")
		return
	}
	if e.written == nil {
		e.written = map[column.Reference]int{}
	}
	e.written[id] = len(e.written)
	e.alive = append(e.alive, v.Interface())
	e.count(formData)
	e.depth++
	switch t.Kind() {
	case reflect.Pointer:
		e.value(v.Elem())
	case reflect.Slice:
		e.count(v.Len())
		e.elements(v)
	default:
		e.count(v.Len())
		for k, x := range v.Seq2() {
			e.inKey = true // a map finds a pointer by its address
			e.value(k)
			e.inKey = false
			e.value(x)
		}
	}
	e.depth--
}

func (e *encoder) elements(v reflect.Value) {
	if v.Kind() == reflect.Slice && v.Type().Elem() == reflect.TypeFor[byte]() {
		e.out = append(e.out, v.Bytes()...)
		return
	}
	for i := range v.Len() {
		e.value(v.Index(i))
	}
}

func (e *encoder) structure(v reflect.Value) {
	switch {
	case v.CanConvert(column.TimeType.Go):
		t := v.Convert(column.TimeType.Go).Interface().(time.Time)
		e.word(uint64(t.Unix()))
		e.count(t.Nanosecond())
		e.zone(t)
	case column.IsHandle(v.Type()):
		e.handle(v)
	default:
		for i := range v.NumField() {
			e.value(column.Exposed(v, i))
		}
	}
}

// handle writes a library's struct by its own methods, if those give back exactly what it is.
func (e *encoder) handle(v reflect.Value) {
	if v.IsZero() {
		e.count(formNil)
		return
	}
	if marshal, _ := ownFormat(v); marshal != nil {
		back := reflect.New(v.Type()).Elem()
		_, unmarshal := ownFormat(back)
		data, err := marshal()
		if err == nil && unmarshal(bytes.Clone(data)) == nil && reflect.DeepEqual(v.Addr().Interface(), back.Addr().Interface()) {
			e.count(formData)
			e.text(string(data))
			return
		}
	}
	e.keep(v, ", where a copy would not be the same")
}

// ownFormat returns the methods by which a variable writes and reads itself, if it has any.
func ownFormat(v reflect.Value) (marshal func() ([]byte, error), unmarshal func([]byte) error) {
	switch x := v.Addr().Interface().(type) {
	case interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}:
		return x.MarshalBinary, x.UnmarshalBinary
	case interface {
		GobEncode() ([]byte, error)
		GobDecode([]byte) error
	}:
		return x.GobEncode, x.GobDecode
	case interface {
		encoding.TextMarshaler
		encoding.TextUnmarshaler
	}:
		return x.MarshalText, x.UnmarshalText
	}
	return nil, nil
}

// value reads into v, a variable that is zero.
func (d *decoder) value(v reflect.Value) {
	t, kind := v.Type(), v.Kind()
	c := d.registry.custom(t)
	isTime := kind == reflect.Struct && t.ConvertibleTo(column.TimeType.Go)
	isHandle := !isTime && column.IsHandle(t)
	hasForm := c != nil || isHandle || column.Nilable(t) || kind == reflect.UnsafePointer
	if d.err != nil || hasForm && !d.form(v) {
		return
	}
	switch {
	case c != nil:
		d.custom(c, v)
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
	case kind == reflect.Interface:
		held, err := d.registry.typeNamed(d.text())
		d.fail(err)
		if d.err == nil {
			v.Set(d.fresh(held))
		}
	case kind == reflect.Array:
		d.elements(v)
	case t == goZone:
		v.Set(reflect.ValueOf(cmp.Or(d.zone(), time.UTC)))
	case isTime:
		d.time(v)
	case isHandle:
		_, unmarshal := ownFormat(v)
		d.fail(unmarshal(bytes.Clone(d.bytes(d.count()))))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			d.value(column.Exposed(v, i))
		}
	default:
		d.reference(v)
	}
}

// form reads the form of v, and reports whether its contents follow. If not, it has set v.
func (d *decoder) form(v reflect.Value) bool {
	switch form := d.count(); {
	case form == formData:
		return true
	case form == formNil:
	case form == formKept && d.kept != nil:
		v.Set(d.kept.at(d.count()))
	case form >= formEarlier && form-formEarlier < len(d.read):
		v.Set(d.read[form-formEarlier])
	default:
		d.fail(errDamaged)
	}
	return false
}

// reference notes what v refers to before it reads the parts, which may lead back to it.
func (d *decoder) reference(v reflect.Value) {
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		v.Set(d.note(reflect.New(t.Elem())))
		d.value(v.Elem())
	case reflect.Slice:
		n := d.count()
		v.Set(d.note(reflect.MakeSlice(t, n, n)))
		d.elements(v)
	case reflect.Map:
		v.Set(d.note(reflect.MakeMap(t)))
		for n := d.count(); n > 0 && d.err == nil; n-- {
			v.SetMapIndex(d.fresh(t.Key()), d.fresh(t.Elem()))
		}
	default:
		d.fail(errDamaged)
	}
}

func (d *decoder) note(reference reflect.Value) reflect.Value {
	d.read = append(d.read, reference)
	return reference
}

func (d *decoder) elements(v reflect.Value) {
	if v.Kind() == reflect.Slice && v.Type().Elem() == reflect.TypeFor[byte]() {
		copy(v.Bytes(), d.bytes(v.Len()))
		return
	}
	for i := range v.Len() {
		d.value(v.Index(i))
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

func (d *decoder) time(v reflect.Value) {
	t := time.Unix(int64(d.word()), int64(d.word())).UTC()
	if zone := d.zone(); zone != nil {
		t = t.In(zone)
	}
	v.Set(reflect.ValueOf(t).Convert(v.Type()))
}
