package column

import "reflect"

// Unshared returns v with each Opaque value, at any depth, replaced by its [Clone].
func (v *Vector) Unshared() *Vector {
	out := *v
	out.Children, out.Objects = nil, nil
	for _, child := range v.Children {
		out.Children = append(out.Children, child.Unshared())
	}
	for _, x := range v.Objects {
		out.Objects = append(out.Objects, Clone(x))
	}
	return &out
}

// Clone returns a copy of x that shares no slice, map or pointer with it, apart from
// the insides of library types. It is for a function that writes into its arguments.
func Clone(x any) any {
	if x == nil {
		return nil
	}
	out := reflect.New(reflect.TypeOf(x)).Elem()
	out.Set(reflect.ValueOf(x))
	unshare(out, map[visit]reflect.Value{})
	return out.Interface()
}

type visit struct {
	at  uintptr
	typ reflect.Type
	len int
}

// unshare replaces what the variable v refers to by copies.
func unshare(v reflect.Value, copies map[visit]reflect.Value) {
	own := func(x reflect.Value) reflect.Value {
		c := reflect.New(x.Type()).Elem()
		c.Set(x)
		unshare(c, copies)
		return c
	}
	switch kind := v.Kind(); kind {
	case reflect.Struct:
		if TypeOf(v.Type()).Kind == Struct {
			for i := range v.NumField() {
				unshare(Exposed(v, i), copies)
			}
		}
	case reflect.Array:
		for i := range v.Len() {
			unshare(v.Index(i), copies)
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(own(v.Elem()))
		}
	case reflect.Pointer, reflect.Map, reflect.Slice:
		if v.IsNil() || kind == reflect.Pointer && v.Elem().Kind() == reflect.Struct && Sealed(v.Type().Elem()) {
			return
		}
		id := visit{at: v.Pointer(), typ: v.Type()}
		if kind == reflect.Slice {
			id.len = v.Len()
		}
		if c, ok := copies[id]; ok {
			v.Set(c)
			return
		}
		switch kind {
		case reflect.Pointer:
			copies[id] = reflect.New(v.Type().Elem())
			copies[id].Elem().Set(own(v.Elem()))
		case reflect.Map:
			copies[id] = reflect.MakeMapWithSize(v.Type(), v.Len())
			for k, x := range v.Seq2() {
				copies[id].SetMapIndex(k, own(x))
			}
		default:
			copies[id] = reflect.MakeSlice(v.Type(), v.Len(), v.Len())
			for i := range v.Len() {
				copies[id].Index(i).Set(own(v.Index(i)))
			}
		}
		v.Set(copies[id])
	}
}

// objectSize estimates the bytes that a value holds, from a sample of its parts.
func objectSize(v reflect.Value, depth int) int64 {
	const maxDepth, sample = 6, 4
	if !v.IsValid() {
		return 0
	}
	size := int64(v.Type().Size())
	if depth > maxDepth {
		return size
	}
	switch v.Kind() {
	case reflect.String:
		size += int64(v.Len())
	case reflect.Pointer, reflect.Interface:
		size += objectSize(v.Elem(), depth+1)
	case reflect.Struct:
		size = 0
		for i := range v.NumField() {
			size += objectSize(v.Field(i), depth+1)
		}
	case reflect.Slice, reflect.Array:
		n := min(v.Len(), sample)
		for i := range n {
			size += objectSize(v.Index(i), depth+1) * int64(v.Len()) / int64(n)
		}
	case reflect.Map:
		const smallestMap = 256
		n := min(v.Len(), sample)
		size += smallestMap
		for i, entry := 0, v.MapRange(); i < n && entry.Next(); i++ {
			size += (objectSize(entry.Key(), depth+1) + objectSize(entry.Value(), depth+1)) * int64(v.Len()) / int64(n)
		}
	}
	return size
}

// Addressable returns a variable that holds v, as [Exposed] needs.
func Addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}
