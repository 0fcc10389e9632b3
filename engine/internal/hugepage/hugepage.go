// Package hugepage gets memory that the system may back with huge pages. Fresh memory otherwise costs a
// fault for every 4 kB, and an array that is read at random spends much of its time translating addresses.
package hugepage

import (
	"runtime"
	"runtime/debug"
)

// Make is make([]T, n, capacity).
func Make[T any](n, capacity int) []T {
	s := make([]T, n, capacity)
	if capacity >= 1<<16 {
		advise(s[:capacity])
	}
	return s
}

// PrepareHeap does the same for the next so many bytes by which the heap grows, whatever they will hold.
//
// The runtime has no setting for that, but keeps the addresses that it once had, and the system keeps the advice
// on them. So this makes one array, never touches it, and frees it. That takes a collection: call it early.
func PrepareHeap(bytes int) {
	if runtime.GOOS != "linux" {
		return
	}
	Make[byte](0, bytes)
	debug.FreeOSMemory()
}
