// Package slices is the source that sessions run for the generics of the standard package slices.
package slices

import (
	"cmp"
	"iter"
	"sort"
)

func All[Slice ~[]E, E any](s Slice) iter.Seq2[int, E] {
	return func(yield func(int, E) bool) {
		for i := 0; i < len(s) && yield(i, s[i]); {
			i++
		}
	}
}

func Backward[Slice ~[]E, E any](s Slice) iter.Seq2[int, E] {
	return func(yield func(int, E) bool) {
		for i := len(s) - 1; i >= 0 && yield(i, s[i]); {
			i--
		}
	}
}

func Values[Slice ~[]E, E any](s Slice) iter.Seq[E] {
	return func(yield func(E) bool) {
		for i := 0; i < len(s) && yield(s[i]); {
			i++
		}
	}
}

func Chunk[Slice ~[]E, E any](s Slice, n int) iter.Seq[Slice] {
	if n < 1 {
		panic("cannot be less than 1")
	}
	return func(yield func(Slice) bool) {
		for rest := s; len(rest) > 0; {
			size := min(n, len(rest))
			if !yield(rest[:size:size]) {
				break
			}
			rest = rest[size:]
		}
	}
}

func AppendSeq[Slice ~[]E, E any](s Slice, seq iter.Seq[E]) Slice {
	seq(func(e E) bool {
		s = append(s, e)
		return true
	})
	return s
}

func Collect[E any](seq iter.Seq[E]) []E { return AppendSeq[[]E](nil, seq) }

func Index[S ~[]E, E comparable](s S, v E) int {
	for i, e := range s {
		if e == v {
			return i
		}
	}
	return -1
}

func IndexFunc[S ~[]E, E any](s S, f func(E) bool) int {
	for i, e := range s {
		if f(e) {
			return i
		}
	}
	return -1
}

func Contains[S ~[]E, E comparable](s S, v E) bool { return Index(s, v) != -1 }

func ContainsFunc[S ~[]E, E any](s S, f func(E) bool) bool { return IndexFunc(s, f) != -1 }

func BinarySearch[S ~[]E, E cmp.Ordered](x S, target E) (int, bool) {
	return BinarySearchFunc(x, target, cmp.Compare[E])
}

func BinarySearchFunc[S ~[]E, E, T any](x S, target T, compare func(E, T) int) (int, bool) {
	at := sort.Search(len(x), func(i int) bool { return compare(x[i], target) >= 0 })
	return at, at < len(x) && compare(x[at], target) == 0
}

func Equal[S ~[]E, E comparable](s1, s2 S) bool {
	return EqualFunc(s1, s2, func(a, b E) bool { return a == b })
}

func EqualFunc[S1 ~[]E1, S2 ~[]E2, E1, E2 any](s1 S1, s2 S2, eq func(E1, E2) bool) bool {
	same := len(s1) == len(s2)
	for i := 0; same && i < len(s1); i++ {
		same = eq(s1[i], s2[i])
	}
	return same
}

func Compare[S ~[]E, E cmp.Ordered](s1, s2 S) int { return CompareFunc(s1, s2, cmp.Compare[E]) }

func CompareFunc[S1 ~[]E1, S2 ~[]E2, E1, E2 any](s1 S1, s2 S2, compare func(E1, E2) int) int {
	for i := range min(len(s1), len(s2)) {
		if order := compare(s1[i], s2[i]); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(s1), len(s2))
}

func Min[S ~[]E, E cmp.Ordered](x S) E { return fold("Min", x, func(a, b E) E { return min(a, b) }) }

func Max[S ~[]E, E cmp.Ordered](x S) E { return fold("Max", x, func(a, b E) E { return max(a, b) }) }

func MinFunc[S ~[]E, E any](x S, compare func(a, b E) int) E {
	return fold("MinFunc", x, func(best, e E) E { return choose(compare(e, best) < 0, e, best) })
}

func MaxFunc[S ~[]E, E any](x S, compare func(a, b E) int) E {
	return fold("MaxFunc", x, func(best, e E) E { return choose(compare(e, best) > 0, e, best) })
}

func choose[E any](first bool, a, b E) E {
	if first {
		return a
	}
	return b
}

func fold[S ~[]E, E any](name string, x S, f func(best, e E) E) E {
	if len(x) == 0 {
		panic("slices." + name + ": empty list")
	}
	best := x[0]
	for _, e := range x[1:] {
		best = f(best, e)
	}
	return best
}

// Package sort has the same algorithms as slices, so equal elements end up
// in the order that compiled code gives them.

func Sort[S ~[]E, E cmp.Ordered](x S) {
	switch x := any([]E(x)).(type) {
	case []int:
		sort.Ints(x)
	case []float64:
		sort.Float64s(x)
	case []string:
		sort.Strings(x)
	case []E:
		SortFunc(x, cmp.Compare[E])
	}
}

func SortFunc[S ~[]E, E any](x S, compare func(a, b E) int) {
	sort.Slice(x, func(i, j int) bool { return compare(x[i], x[j]) < 0 })
}

func SortStableFunc[S ~[]E, E any](x S, compare func(a, b E) int) {
	sort.SliceStable(x, func(i, j int) bool { return compare(x[i], x[j]) < 0 })
}

func Sorted[E cmp.Ordered](seq iter.Seq[E]) []E {
	all := Collect(seq)
	Sort(all)
	return all
}

func SortedFunc[E any](seq iter.Seq[E], compare func(E, E) int) []E {
	all := Collect(seq)
	SortFunc(all, compare)
	return all
}

func SortedStableFunc[E any](seq iter.Seq[E], compare func(E, E) int) []E {
	all := Collect(seq)
	SortStableFunc(all, compare)
	return all
}

func IsSorted[S ~[]E, E cmp.Ordered](x S) bool { return IsSortedFunc(x, cmp.Compare[E]) }

func IsSortedFunc[S ~[]E, E any](x S, compare func(a, b E) int) bool {
	end := len(x) - 1
	for end > 0 && compare(x[end], x[end-1]) >= 0 {
		end--
	}
	return end <= 0
}

func Reverse[S ~[]E, E any](s S) {
	for i := range len(s) / 2 {
		s[i], s[len(s)-1-i] = s[len(s)-1-i], s[i]
	}
}

func Clip[S ~[]E, E any](s S) S { return s[0:len(s):len(s)] }

func Clone[S ~[]E, E any](s S) (clone S) {
	if s != nil {
		clone = append(S{}, s...)
	}
	return clone
}

func Grow[S ~[]E, E any](s S, n int) S {
	if n < 0 {
		panic("cannot be negative")
	}
	if missing := len(s) + n - cap(s); missing > 0 {
		return append(s[:cap(s)], make(S, missing)...)[:len(s)]
	}
	return s
}

func Concat[S ~[]E, E any](slices ...S) (all S) {
	total := 0
	for i := range slices {
		total += len(slices[i])
	}
	all = Grow(all, total)
	for i := range slices {
		all = append(all, slices[i]...)
	}
	return all
}

func Repeat[S ~[]E, E any](x S, count int) S {
	if count < 0 {
		panic("cannot be negative")
	}
	if count > 0 && len(x)*count/count != len(x) {
		panic("the result of (len(x) * count) overflows")
	}
	all := make(S, 0, len(x)*count)
	for len(all) < cap(all) {
		all = append(all, x...)
	}
	return all
}

func Replace[S ~[]E, E any](s S, i, j int, v ...E) S {
	_ = s[i:j:len(s)]
	size := len(s) - (j - i) + len(v)
	var result S
	if size > cap(s) {
		result = append(s[:i], make(S, size-i)...)
	} else {
		result = s[:size]
		v = Clone(v) // It may be a part of s.
	}
	copy(result[i+len(v):], s[j:])
	copy(result[i:], v)
	if size < len(s) {
		clear(s[size:])
	}
	return result
}

func Insert[S ~[]E, E any](s S, i int, v ...E) S { return Replace(s, i, i, v...) }

func Delete[S ~[]E, E any](s S, i, j int) S { return Replace(s, i, j) }

// sift drops the elements at some indexes, which drop is asked for in order.
func sift[S ~[]E, E any](s S, drop func(i int) bool) S {
	kept := 0
	for i := range s {
		if !drop(i) {
			s[kept] = s[i]
			kept++
		}
	}
	clear(s[kept:])
	return s[:kept]
}

func DeleteFunc[S ~[]E, E any](s S, del func(E) bool) S {
	return sift(s, func(i int) bool { return del(s[i]) })
}

func Compact[S ~[]E, E comparable](s S) S {
	return CompactFunc(s, func(a, b E) bool { return a == b })
}

func CompactFunc[S ~[]E, E any](s S, eq func(E, E) bool) S {
	return sift(s, func(i int) bool { return i > 0 && eq(s[i], s[i-1]) })
}
