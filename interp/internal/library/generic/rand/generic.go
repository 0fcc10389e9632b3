// Package rand is the source that sessions run for the generics of the standard package math/rand/v2.
package rand

import "math/rand/v2"

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

func N[Int integer](n Int) Int {
	if n < 1 {
		panic("invalid argument to N")
	}
	return Int(rand.Uint64N(uint64(n)))
}
