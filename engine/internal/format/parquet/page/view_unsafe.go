package page

import "unsafe"

type number interface{ bool | byte | uint64 | Entry }

// View returns the memory of s as numbers of another type. Parquet is little-endian,
// as is every platform that Sluice runs on, and none of them needs numbers aligned.
func View[To, From number](s []From) []To {
	var from From
	var to To
	n := len(s) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}
