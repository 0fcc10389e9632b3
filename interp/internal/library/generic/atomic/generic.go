// Package atomic is the source that sessions run for the generics of the standard package sync/atomic.
package atomic

import (
	"sync/atomic"
	"unsafe"
)

type Pointer[T any] struct{ target unsafe.Pointer }

func (x *Pointer[T]) Load() *T { return (*T)(atomic.LoadPointer(&x.target)) }

func (x *Pointer[T]) Store(val *T) { x.Swap(val) }

func (x *Pointer[T]) Swap(val *T) (old *T) {
	return (*T)(atomic.SwapPointer(&x.target, unsafe.Pointer(val)))
}

func (x *Pointer[T]) CompareAndSwap(old, val *T) (swapped bool) {
	return atomic.CompareAndSwapPointer(&x.target, unsafe.Pointer(old), unsafe.Pointer(val))
}
