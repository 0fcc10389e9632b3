package key

import (
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
)

// An Index finds rows of a batch by their keys. Unlike a [Table] it knows all of them from the start:
// so it has its size at once, keeps no copy of them, and is filled by several goroutines.
//
// One of the rows that have a key stands for them all. It is called their head.
type Index struct {
	keys *column.Batch

	// Keys that are one integer of a narrow range index an array of heads plus one.
	dense   []int32
	low     int64
	missing int32 // the head of missing values, or -1

	// Others are hashed. A slot has 32 bits of the hash, and then the head plus one.
	slots []uint64
}

// A Runner runs task(0) to task(n-1), perhaps at the same time.
type Runner func(n int, task func(i int) error) error

// NewIndex indexes keys. It also returns the head of each row, or nil if all keys differ.
func NewIndex(keys *column.Batch, run Runner) (x *Index, heads []int32, err error) {
	x = &Index{keys: keys, missing: -1}
	if !x.makeDense() {
		// A small index is kept sparse, since there room is cheap and a second probe is not.
		x.slots = zeros[uint64](max(keys.Len*7/4, min(8*keys.Len, 1<<16)) + 1)
	}
	const stretch = 16 * column.BatchRows
	repeats := make([][]int32, (keys.Len+stretch-1)/stretch) // the heads of each stretch, unless they are its rows
	err = run(len(repeats), func(k int) error {
		from := k * stretch
		found := make([]int32, min(stretch, keys.Len-from))
		var hashes []uint64
		for at := 0; at < len(found); at += column.BatchRows {
			heads := found[at:min(at+column.BatchRows, len(found))]
			if x.dense != nil {
				x.insertDense(from+at, heads)
			} else {
				hashes = x.insertHashed(from+at, heads, hashes)
			}
		}
		for i, head := range found {
			if int(head) != from+i {
				repeats[k] = found
				break
			}
		}
		return nil
	})
	for k, found := range repeats {
		if found != nil && heads == nil {
			heads = column.Sequence(keys.Len)
		}
		if found != nil {
			copy(heads[k*stretch:], found)
		}
	}
	return x, heads, err
}

func (x *Index) makeDense() bool {
	if len(x.keys.Cols) != 1 || !x.keys.Cols[0].Type.Integral() {
		return false
	}
	v := x.keys.Cols[0]
	low, high := wordRange(v)
	if uint64(high-low) > uint64(max(8*v.Len, min(256*v.Len, 1<<20))) {
		return false
	}
	x.dense, x.low, x.missing = zeros[int32](int(high-low+1)), low, int32(slices.Index(v.Null, true))
	return true
}

// Size returns the bytes that the index takes beside the keys.
func (x *Index) Size() int64 { return int64(4*len(x.dense) + 8*len(x.slots)) }

// insertDense adds the rows that start at from, and sets their heads.
func (x *Index) insertDense(from int, heads []int32) {
	v := x.keys.Cols[0].Slice(from, from+len(heads))
	for i, value := range v.Ints { // a loop of its own, so that the cache misses overlap
		if !v.IsNull(i) {
			heads[i] = atomic.LoadInt32(&x.dense[value-x.low])
		}
	}
	for i, value := range v.Ints {
		if v.IsNull(i) {
			heads[i] = x.missing
			continue
		}
		slot := &x.dense[value-x.low]
		if atomic.LoadInt32(slot) == 0 {
			atomic.CompareAndSwapInt32(slot, 0, int32(from+i+1))
		}
		heads[i] = atomic.LoadInt32(slot) - 1
	}
}

// home uses the low bits of a hash, since the rows of one spilled partition share the high ones.
func (x *Index) home(hash uint64) int { return int(uint64(uint32(hash)) * uint64(len(x.slots)) >> 32) }

func (x *Index) after(slot int) int {
	if slot+1 == len(x.slots) {
		return 0
	}
	return slot + 1
}

func tag(hash uint64) uint64 { return hash * golden >> 32 }

func (x *Index) insertHashed(from int, heads []int32, scratch []uint64) (hashes []uint64) {
	keys := x.keys.Slice(from, from+len(heads))
	hashes = Hash(keys.Cols, keys.Len, scratch)
	for i, hash := range hashes { // only to fetch the slots
		heads[i] = int32(atomic.LoadUint64(&x.slots[x.home(hash)]))
	}
	for i, hash := range hashes {
		for at := x.home(hash); ; at = x.after(at) {
			slot := &x.slots[at]
			if atomic.LoadUint64(slot) == 0 && atomic.CompareAndSwapUint64(slot, 0, tag(hash)<<32|uint64(from+i+1)) {
				heads[i] = int32(from + i)
				break
			}
			if held := atomic.LoadUint64(slot); held>>32 == tag(hash) && x.isAt(keys, i, int32(held)-1) {
				heads[i] = int32(held) - 1
				break
			}
		}
	}
	return hashes
}

// isAt reports whether key i is that of a row.
func (x *Index) isAt(keys *column.Batch, i int, row int32) bool {
	for c, v := range keys.Cols {
		if Compare(v, i, x.keys.Cols[c], int(row)) != 0 {
			return false
		}
	}
	return true
}

// A Searcher looks up keys in an [Index] for one goroutine.
type Searcher struct {
	*Index
	memo           memo
	same           comparer
	hashes, firsts []uint64
	pending        []int32
}

// Searcher returns a new Searcher.
func (x *Index) Searcher() *Searcher { return &Searcher{Index: x} }

// Find returns the head for each of keys, or -1, in heads if that has room.
func (s *Searcher) Find(keys *column.Batch, heads []int32) []int32 {
	heads = column.Grow(heads[:0], keys.Len)[:keys.Len]
	if s.dense == nil {
		s.memo.lookUp(keys, heads, s.findHashed)
		return heads
	}
	v, dense, low := keys.Cols[0], s.dense, s.low
	for i, value := range v.Ints[:len(heads)] {
		head := int32(0)
		if at := uint64(value - low); at < uint64(len(dense)) {
			head = dense[at]
		}
		heads[i] = head - 1
	}
	for i, missing := range v.Null {
		if missing {
			heads[i] = s.missing
		}
	}
	return heads
}

func (s *Searcher) findHashed(keys *column.Batch, heads []int32) {
	n := keys.Len
	s.hashes = Hash(keys.Cols, n, s.hashes)
	s.firsts, s.pending = column.Grow(s.firsts[:0], n)[:n], column.Grow(s.pending[:0], n)[:n]
	hashes, firsts, pending, slots := s.hashes[:n], s.firsts, s.pending, s.slots
	for i, hash := range hashes {
		firsts[i] = slots[uint64(uint32(hash))*uint64(len(slots))>>32]
	}
	// Most keys are resolved by their first slot, and without a branch.
	unsettled := 0
	for i, held := range firsts {
		heads[i], pending[unsettled] = int32(held)-1, int32(i)
		unsettled += number(held != 0) & number(held>>32 != tag(hashes[i]))
	}
	for _, i := range pending[:unsettled] {
		at, wanted := s.after(s.home(hashes[i])), tag(hashes[i])
		for slots[at] != 0 && slots[at]>>32 != wanted {
			at = s.after(at)
		}
		heads[i] = int32(slots[at]) - 1
	}
	if s.same.keys(keys, s.keys, heads) {
		return
	}
	for i, hash := range hashes {
		for at := s.home(hash); heads[i] >= 0 && !s.isAt(keys, i, heads[i]); at = s.after(at) {
			heads[i] = int32(slots[at]) - 1
		}
	}
}
