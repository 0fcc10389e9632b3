package table

import "unsafe"

// bitsOf returns the memory of floats as integers.
func bitsOf(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}
