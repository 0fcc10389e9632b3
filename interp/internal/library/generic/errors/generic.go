// Package errors is the source that sessions run for the generics of the standard package errors.
package errors

import "errors"

func AsType[E error](err error) (found E, ok bool) {
	ok = errors.As(err, &found)
	return found, ok
}
