// Package sync is the source that sessions run for the generics of the standard package sync.
package sync

import "sync"

func OnceValue[T any](f func() T) func() T {
	var value T
	fill := sync.OnceFunc(func() { value = f() })
	return func() T { fill(); return value }
}

func OnceValues[T1, T2 any](f func() (T1, T2)) func() (T1, T2) {
	var first T1
	var second T2
	fill := sync.OnceFunc(func() { first, second = f() })
	return func() (T1, T2) { fill(); return first, second }
}
