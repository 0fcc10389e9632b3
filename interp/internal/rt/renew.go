package rt

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/library"
)

// Renew gives the interface values that can be reached from roots their current
// dynamic types. Other values have no type at run time, and need nothing.
func (r *Runtime) Renew(roots []reflect.Value) {
	r.dynamics.refresh(r.Types)
	w := &renewal{runtime: r, seen: map[visit]bool{}, matters: map[reflect.Type]bool{}}
	for _, root := range roots {
		w.walk(root)
	}
	for len(w.pending) > 0 {
		next := w.pending[len(w.pending)-1]
		w.pending = w.pending[:len(w.pending)-1]
		w.walkTarget(next)
	}
}

// RenewResults wraps the Op of an engine call, whose plan may have been built from stale types.
func (r *Runtime) RenewResults(op Op, types []reflect.Type) Op {
	return func(args values) values {
		results := op(args)
		if r.Types.Generation() > 0 {
			r.Renew(castAll(results, types))
		}
		return results
	}
}

type visit struct {
	address unsafe.Pointer
	typ     reflect.Type
	length  int
}

type renewal struct {
	runtime *Runtime
	seen    map[visit]bool
	matters map[reflect.Type]bool
	// pending holds the references still to be followed. A linked list is too long for recursion.
	pending []reflect.Value
}

// mayHoldInterface leaves out most library types, which other goroutines may be changing.
func (w *renewal) mayHoldInterface(t reflect.Type) bool {
	if answer, known := w.matters[t]; known {
		return answer
	}
	w.matters[t] = true // A type that contains itself is walked.
	path := t.PkgPath()
	open := path == "" || path == "main" || path == "fmt" || path == "errors" || strings.HasPrefix(path, "container/") ||
		slices.Contains([]string{"atomic.Value", "context.valueCtx", "context.withoutCancelCtx"}, t.String())
	w.matters[t] = t == syncMapType || t.Kind() == reflect.Interface || t.Kind() == reflect.Func ||
		open && slices.ContainsFunc(library.Parts(t), w.mayHoldInterface)
	return w.matters[t]
}

func (w *renewal) firstVisit(v reflect.Value, length int) bool {
	key := visit{v.UnsafePointer(), v.Type(), length}
	if v.Kind() == reflect.Func {
		key.address = forge.Word(v)
	}
	first := key.address != nil && !w.seen[key]
	w.seen[key] = true
	return first
}

// walk renews v in place if it is addressable, and in any case what it refers to.
func (w *renewal) walk(v reflect.Value) {
	if !w.mayHoldInterface(v.Type()) {
		return
	}
	v = forge.Cast(v, w.runtime.Types.Current(v.Type()))
	switch v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Func:
		if w.firstVisit(v, 0) {
			w.pending = append(w.pending, v)
		}
	case reflect.Slice:
		if w.firstVisit(v, v.Len()) {
			w.pending = append(w.pending, v)
		}
	case reflect.Array:
		w.walkTarget(v)
	case reflect.Struct:
		if v.Type() == syncMapType && v.CanAddr() {
			w.walkSyncMap(v.Addr().Interface().(*sync.Map))
			return
		}
		for i := range v.NumField() {
			w.walk(v.Field(i))
		}
	case reflect.Interface:
		if !v.IsNil() {
			if renewed := w.copyOf(v.Elem()); v.CanSet() && renewed.Type().Implements(v.Type()) {
				v.Set(renewed)
			}
		}
	}
}

// walkTarget walks what a reference leads to.
func (w *renewal) walkTarget(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		w.walk(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			w.walk(v.Index(i))
		}
	case reflect.Map:
		w.walkMap(v)
	case reflect.Func:
		if c := ClosureOf(v); c != nil {
			for _, captured := range c.Captured() {
				w.walk(captured)
			}
		}
	}
}

func (w *renewal) copyOf(v reflect.Value) reflect.Value {
	t := w.runtime.Types.Current(v.Type())
	renewed := reflect.New(t).Elem()
	renewed.Set(forge.Cast(v, t))
	w.walk(renewed)
	return renewed
}

func (w *renewal) walkMap(m reflect.Value) {
	var entries [][2]reflect.Value
	for key, value := range m.Seq2() {
		entries = append(entries, [2]reflect.Value{w.copyOf(key), w.copyOf(value)})
	}
	m.Clear()
	for _, entry := range entries {
		m.SetMapIndex(forge.Cast(entry[0], m.Type().Key()), forge.Cast(entry[1], m.Type().Elem()))
	}
}

var syncMapType = reflect.TypeFor[sync.Map]()

func (w *renewal) walkSyncMap(m *sync.Map) {
	var entries [][2]any
	for key, value := range m.Range {
		entries = append(entries, [2]any{key, value})
	}
	for _, entry := range entries {
		m.Delete(entry[0])
		w.walk(reflect.ValueOf(&entry).Elem())
		m.Store(entry[0], entry[1])
	}
}

// received renews a value that may have waited in a channel while its type gained a method.
func (r *Runtime) received(v reflect.Value) reflect.Value {
	if r.Types.Generation() == 0 || v.Kind() != reflect.Interface || v.IsNil() || r.Types.Current(v.Elem().Type()) == v.Elem().Type() {
		return v
	}
	renewed := cloned(values{v})
	r.Renew(renewed)
	return renewed[0]
}
