package scalar

import "unsafe"

// view passes bytes to a parser of strings that does not keep its argument.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
