// Corners of the language that the generator does not reach.
package main

import (
	"fmt"
	"unsafe"
)

func layout[T any](x T) (size, align uintptr) { return unsafe.Sizeof(x), unsafe.Alignof(x) }

func deferredRecover() {
	defer func() { fmt.Println("outer", recover()) }()
	defer func() {
		defer func() { fmt.Println("inner", recover()) }()
		defer recover()
		panic(2)
	}()
	panic(1)
}

func badMake(n int) {
	defer func() { fmt.Println(recover()) }()
	fmt.Println(make([]int, n, 1))
}

var padded = struct{ a, _, c int }{1, 2, 3}

func main() {
	fmt.Println(padded)
	fmt.Println(layout([3]int16{}))
	fmt.Println(unsafe.Pointer(uintptr(0)))
	deferredRecover()
	badMake(1)
	badMake(2)
}
