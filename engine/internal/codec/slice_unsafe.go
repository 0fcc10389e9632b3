package codec

import (
	"unsafe"

	"github.com/sluice/sluice/engine/internal/column"
)

// plain types hold no pointers, so their memory is their encoding. That is little-endian
// on every platform that can load the session's plugins or run its workers.
type plain interface {
	bool | byte | int32 | int64 | float64 | column.Span
}

func memoryOf[T plain](s []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(zero)))
}

func putSlice[T plain](e *encoder, s []T) {
	e.count(len(s))
	e.out = append(e.out, memoryOf(s)...)
}

func getSlice[T plain](d *decoder) []T {
	var zero T
	n := d.count()
	data := d.bytes(n * int(unsafe.Sizeof(zero)))
	if len(data) == 0 {
		return nil
	}
	s := make([]T, n)
	copy(memoryOf(s), data)
	return s
}
