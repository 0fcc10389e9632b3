package lift

import (
	"errors"
	"reflect"
	"slices"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/rt"
)

// A converter copies the session's values into a plugin's types. It shares whatever it can, since compiled functions only read them.
type converter struct {
	source *generated
	kinds  portability
	types  map[reflect.Type]reflect.Type // from the session's to the plugin's
	makers []func() (any, []any)
	done   map[place]reflect.Value
}

func newConverter(l *Lifter, g *generated, types []any, makers []func() (any, []any)) *converter {
	c := &converter{source: g, kinds: portability{types: l.Types}, types: map[reflect.Type]reflect.Type{}, makers: makers, done: map[place]reflect.Value{}}
	for i, t := range g.types {
		c.types[t] = reflect.TypeOf(types[i]).Elem()
	}
	return c
}

// exposed lifts the bar on a lower-case field.
func exposed(field reflect.Value) reflect.Value { return forge.Cast(field, field.Type()) }

func (c *converter) fill(addresses []any, values []reflect.Value) {
	for i, address := range addresses {
		c.convert(reflect.ValueOf(address).Elem(), values[i])
	}
}

// convert sets to, which is zero, from its twin in the session.
func (c *converter) convert(to, from reflect.Value) {
	if c.kinds.of(from.Type()) == 0 {
		to.Set(forge.Cast(from, to.Type()))
		return
	}
	switch from.Kind() {
	case reflect.Struct:
		for i := range from.NumField() {
			c.convert(exposed(to.Field(i)), exposed(from.Field(i)))
		}
	case reflect.Array:
		for i := range from.Len() {
			c.convert(to.Index(i), from.Index(i))
		}
	case reflect.Interface:
		if from.IsNil() {
			return
		}
		content := from.Elem()
		t := c.types[content.Type()]
		if t == nil {
			t = content.Type()
		}
		to.Set(c.converted(t, content))
	default:
		if !from.IsNil() {
			c.reference(to, from)
		}
	}
}

func (c *converter) converted(t reflect.Type, from reflect.Value) reflect.Value {
	to := reflect.New(t).Elem()
	c.convert(to, from)
	return to
}

// reference converts a pointer, slice, map or function once, however many places hold it.
func (c *converter) reference(to, from reflect.Value) {
	key := placeOf(from)
	if twin, done := c.done[key]; done {
		to.Set(forge.Cast(twin, to.Type()))
		return
	}
	set := func(twin reflect.Value) {
		c.done[key] = forge.Cast(twin, to.Type())
		to.Set(c.done[key])
	}
	switch from.Kind() {
	case reflect.Pointer:
		set(reflect.New(to.Type().Elem()))
		c.convert(to.Elem(), from.Elem())
	case reflect.Slice:
		set(reflect.MakeSlice(to.Type(), from.Len(), from.Cap()))
		for i := range from.Len() {
			c.convert(to.Index(i), from.Index(i))
		}
	case reflect.Map:
		set(reflect.MakeMapWithSize(to.Type(), from.Len()))
		for k, v := range from.Seq2() {
			to.SetMapIndex(c.converted(to.Type().Key(), k), c.converted(to.Type().Elem(), v))
		}
	case reflect.Func:
		closure := rt.ClosureOf(from)
		if closure == nil {
			set(from)
			return
		}
		made, addresses := c.makers[slices.Index(c.source.makers, closure.Func)]()
		set(reflect.ValueOf(made))
		c.fill(addresses, capturedBy(closure))
	}
}

// errorBack gives an error from the plugin the session's types, for errors.Is and errors.As to find.
func (c *converter) errorBack(err error) error {
	if err == nil || len(c.types) == 0 {
		return err
	}
	for session, plugin := range c.types {
		if plugin == reflect.TypeOf(err) && c.kinds.of(session)&(hasComplexKey|hasForeign) == 0 {
			return forge.Cast(reflect.ValueOf(err), c.kinds.types.Current(session)).Interface().(error)
		}
	}
	wrapped := []error{errors.Unwrap(err)}
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		wrapped = slices.Clone(several.Unwrap())
	}
	if len(wrapped) == 0 || wrapped[0] == nil {
		return err
	}
	for i := range wrapped {
		wrapped[i] = c.errorBack(wrapped[i])
	}
	return &returnedError{err, wrapped}
}

// A returnedError is a library's error from a plugin, with what it wraps converted.
type returnedError struct {
	error
	wrapped []error
}

func (e *returnedError) Unwrap() []error { return append(slices.Clone(e.wrapped), e.error) }
