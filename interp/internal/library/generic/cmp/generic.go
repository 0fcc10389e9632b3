// Package cmp is the source that sessions run for the generics of the standard package cmp.
package cmp

import "cmp"

func Less[T cmp.Ordered](x, y T) bool { return Compare(x, y) < 0 }

func Compare[T cmp.Ordered](x, y T) int {
	switch {
	case x < y:
		return -1
	case x > y:
		return 1
	case x == y:
		return 0
	}
	// One at least is NaN, which sorts first.
	return isNumber(x) - isNumber(y)
}

func isNumber[T cmp.Ordered](x T) int {
	if same := x; same == x {
		return 1
	}
	return 0
}

func Or[T comparable](vals ...T) (zero T) {
	for i := range vals {
		if vals[i] != zero {
			return vals[i]
		}
	}
	return zero
}
