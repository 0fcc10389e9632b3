// A session has its own source for the standard library's generics. This tries each on many inputs.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unique"
)

var random = rand.New(rand.NewPCG(1, 2))

// try prints what f gives, or that it panicked.
func try(name string, f func() any) {
	defer func() {
		if recover() != nil {
			fmt.Println(name, "panics")
		}
	}()
	fmt.Printf("%s %#v\n", name, f())
}

func both[A, B any](a A, b B) any { return []any{a, b} }

func some[E any](from []E) []E {
	size := []int{-1, 0, 1, 2, 5, 9, 30}[random.IntN(7)]
	if size < 0 {
		return nil
	}
	list := make([]E, size, size+random.IntN(4))
	for i := range list {
		list[i] = from[random.IntN(len(from))]
	}
	return list
}

func trySlices[E cmp.Ordered](from ...E) {
	a, b, v := some(from), some(from), from[random.IntN(len(from))]
	i, j := random.IntN(len(a)+2), random.IntN(len(a)+2)
	// coarse makes ties between elements that differ, so that their order shows.
	coarse := func(x, y E) int { return len(fmt.Sprint(x))%2 - len(fmt.Sprint(y))%2 }
	near := func(x, y E) bool { return coarse(x, y) == 0 }
	below := func(x E) bool { return x < v }
	// change also shows what became of the original's memory.
	change := func(name string, f func(s []E) []E) {
		s := append(make([]E, 0, cap(a)), a...)
		if a == nil {
			s = nil
		}
		try(name, func() any { return both(f(s), s[:cap(s)]) })
	}
	change("Insert", func(s []E) []E { return slices.Insert(s, i, b...) })
	change("Insert itself", func(s []E) []E { return slices.Insert(s, i, s[len(s)/2:]...) })
	change("Delete", func(s []E) []E { return slices.Delete(s, i, j) })
	change("Replace", func(s []E) []E { return slices.Replace(s, i, j, b...) })
	change("DeleteFunc", func(s []E) []E { return slices.DeleteFunc(s, below) })
	change("Compact", slices.Compact)
	change("CompactFunc", func(s []E) []E { return slices.CompactFunc(s, near) })
	change("Reverse", func(s []E) []E { slices.Reverse(s); return nil })
	change("Sort", func(s []E) []E { slices.Sort(s); return nil })
	change("SortFunc", func(s []E) []E { slices.SortFunc(s, coarse); return nil })
	change("SortStableFunc", func(s []E) []E { slices.SortStableFunc(s, coarse); return nil })
	change("Grow", func(s []E) []E { return slices.Grow(s, i-1) })
	change("AppendSeq", func(s []E) []E { return slices.AppendSeq(s, slices.Values(b)) })
	change("Clip", func(s []E) []E { return append(slices.Clip(s), v) })
	change("Clone", slices.Clone)
	change("Concat", func(s []E) []E { return slices.Concat(s, b) })
	change("Repeat", func(s []E) []E { return slices.Repeat(s, i%4-1) })
	try("Min", func() any {
		return []E{slices.Min(a), slices.Max(a), slices.MinFunc(a, coarse), slices.MaxFunc(a, coarse)}
	})
	try("Chunk", func() any { return slices.Collect(slices.Chunk(a, i)) })
	sorted := slices.Sorted(slices.Values(a))
	try("Sorted", func() any { return sorted })
	try("SortedFunc", func() any {
		return both(slices.SortedFunc(slices.Values(a), coarse), slices.SortedStableFunc(slices.Values(a), coarse))
	})
	try("BinarySearch", func() any {
		return both(both(slices.BinarySearch(sorted, v)), both(slices.BinarySearchFunc(a, v, coarse)))
	})
	fmt.Println(slices.Index(a, v), slices.IndexFunc(a, below), slices.Contains(a, v), slices.ContainsFunc(a, below),
		slices.Equal(a, b), slices.Equal(a, a), slices.EqualFunc(a, b, near), slices.Compare(a, b), slices.CompareFunc(a, b, coarse),
		slices.IsSorted(a), slices.IsSorted(sorted), slices.IsSortedFunc(a, coarse), cmp.Or(a...))
	for _, x := range from {
		fmt.Print(cmp.Compare(x, v), cmp.Less(x, v), " ")
	}
	for at, x := range slices.Backward(a) {
		if fmt.Print(at, x, " "); at == i {
			break
		}
	}

	m, other := maps.Collect(slices.All(a)), maps.Collect(slices.All(b))
	fmt.Println(m, slices.Sorted(maps.Keys(m)), len(slices.Collect(maps.Values(m))), maps.Equal(m, other), maps.Equal(m, maps.Clone(m)), maps.EqualFunc(m, other, near))
	maps.Copy(m, other)
	maps.DeleteFunc(m, func(_ int, x E) bool { return below(x) })
	maps.Insert(other, maps.All(m))
	fmt.Println(m, other, maps.Clone(map[E]E(nil)) == nil)
}

func tryPull() {
	noisy := func(yield func(int) bool) {
		defer fmt.Println("ended")
		for i := 0; i < 3 && yield(i); i++ {
			fmt.Println("after", i)
		}
	}
	for taken := range 6 {
		next, stop := iter.Pull(noisy)
		for range taken {
			fmt.Println(next())
		}
		stop()
		stop()
		fmt.Println(next())
	}
	next, stop := iter.Pull2(func(yield func(string, int) bool) { yield("a", 1); panic("broken") })
	fmt.Println(next())
	try("Pull2", func() any { _, _, ok := next(); return ok })
	fmt.Println(next())
	stop()
	fmt.Println(slices.Collect(strings.SplitSeq("a,b", ",")))
}

type code int

func (c code) Error() string { return fmt.Sprint("code ", int(c)) }

func tryOthers() {
	_, missing := os.Open("no such file")
	for _, err := range []error{nil, code(1), missing, fmt.Errorf("in: %w", code(2)), errors.Join(missing, code(3))} {
		fmt.Println(both(errors.AsType[code](err)), both(errors.AsType[*fs.PathError](err)))
	}
	calls := 0
	once := sync.OnceValue(func() int { calls++; return calls })
	twice := sync.OnceValues(func() (int, error) { calls++; return calls, code(4) })
	broken := sync.OnceValue(func() int { panic("broken") })
	for range 2 {
		fmt.Println(once(), both(twice()))
		try("OnceValue", func() any { return broken() })
	}
	var p atomic.Pointer[code]
	one, two := new(code(1)), new(code(2))
	fmt.Println(p.Load(), p.CompareAndSwap(one, two), p.CompareAndSwap(nil, one), *p.Swap(two), *p.Load())
	fmt.Println(unique.Make("a") == unique.Make("a"), unique.Make(0) == unique.Handle[int]{}, unique.Make(code(1)).Value())
	fmt.Println(reflect.TypeFor[error](), reflect.TypeFor[[]code](), both(reflect.TypeAssert[error](reflect.ValueOf(code(5)))), both(reflect.TypeAssert[int](reflect.ValueOf(""))))
	fmt.Println(rand.N(uint8(1)))
	try("N", func() any { return rand.N(0) })
}

type level uint8

func main() {
	for range 40 {
		trySlices(-3, 0, 1, 10, 25, 100)
		trySlices("", "a", "ab", "b", "é")
		trySlices(math.NaN(), math.Inf(1), math.Copysign(0, -1), 0, 1.5, -20)
		trySlices[level](0, 7, 30, 255)
	}
	tryPull()
	tryOthers()
}
