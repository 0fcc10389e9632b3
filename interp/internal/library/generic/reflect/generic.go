// Package reflect is the source that sessions run for the generics of the standard package reflect.
package reflect

import "reflect"

func TypeFor[T any]() reflect.Type { return reflect.TypeOf(new(T)).Elem() }

func TypeAssert[T any](v reflect.Value) (T, bool) {
	value, ok := v.Interface().(T)
	return value, ok
}
