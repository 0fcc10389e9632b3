package rt

import (
	"reflect"

	"github.com/sluice/sluice/interp/internal/forge"
)

// Each function gives the Op for maps of type t.

// MakeMap is the Op of make.
func MakeMap(t reflect.Type) Op {
	return func(args values) values { return give(args, reflect.MakeMap(t)) }
}

// Lookup is the Op of m[k]. It gives the value and whether it was found.
func Lookup(t reflect.Type) Op {
	key, zero := t.Key(), reflect.Zero(t.Elem())
	return func(args values) values {
		value := forge.Cast(args[0], t).MapIndex(forge.Cast(args[1], key))
		if !value.IsValid() {
			return give(args, zero, reflect.ValueOf(false))
		}
		return give(args, value, reflect.ValueOf(true))
	}
}

// Update is the Op of m[k] = v and, without a v, of delete.
func Update(t reflect.Type) Op {
	key, elem := t.Key(), t.Elem()
	return func(args values) values {
		var value reflect.Value
		if len(args) > 2 {
			value = forge.Cast(args[2], elem)
		}
		forge.Cast(args[0], t).SetMapIndex(forge.Cast(args[1], key), value)
		return nil
	}
}

// RangeMap is the Op that starts a range.
func RangeMap(t reflect.Type) Op {
	return func(args values) values {
		return give(args, reflect.ValueOf(forge.FromWord(forge.Word(args[0]), t).MapRange()))
	}
}

// NextEntry is the Op that gives whether there is another entry, and its key and value.
func NextEntry(t reflect.Type) Op {
	return func(args values) values {
		entries := (*reflect.MapIter)(forge.Word(args[0]))
		if !entries.Next() {
			return give(args, reflect.ValueOf(false), reflect.Zero(t.Key()), reflect.Zero(t.Elem()))
		}
		return give(args, reflect.ValueOf(true), entries.Key(), entries.Value())
	}
}

// Len is the Op of len, here for any type.
func Len(t reflect.Type) Op {
	return func(args values) values { return give(args, reflect.ValueOf(forge.Cast(args[0], t).Len())) }
}

// Cap is the Op of cap, for any type.
func Cap(t reflect.Type) Op {
	return func(args values) values { return give(args, reflect.ValueOf(forge.Cast(args[0], t).Cap())) }
}

// Clear is the Op of clear, also for slices.
func Clear(t reflect.Type) Op {
	return func(args values) values {
		forge.Cast(args[0], t).Clear()
		return nil
	}
}
