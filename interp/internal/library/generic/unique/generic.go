// Package unique is the source that sessions run for the generics of the standard package unique.
package unique

// Handle compares by value, which gives the answers of the standard one without sharing memory.
type Handle[T comparable] struct {
	value T
	made  bool
}

func Make[T comparable](value T) Handle[T] { return Handle[T]{value, true} }

func (h Handle[T]) Value() T { return h.value }
