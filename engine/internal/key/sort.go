package key

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
)

// Sort returns the rows of b in order. Equal rows keep their order.
func Sort(b *column.Batch, orders []Order) []int32 { return new(Sorter).Sort(b, orders) }

// A Sorter sorts batches, reusing its working memory.
//
// It reduces the first key to a word that has the same order, radix-sorts the words, and
// goes on to the next word (of the same text or time, or of the next key) only among ties.
type Sorter struct {
	batch        *column.Batch
	orders       []Order
	items, spare []item
	rows         []int32
}

type item struct {
	word uint64
	row  int32
}

// Sort is the function [Sort], but the result is valid only until the next call.
func (s *Sorter) Sort(b *column.Batch, orders []Order) []int32 {
	s.start(b, orders)
	for i := range s.items {
		s.items[i].row = int32(i)
	}
	s.byKey(s.items, 0)
	return s.finish()
}

// SortGroups is Sort for rows that go by their ids first, which are below groups.
func (s *Sorter) SortGroups(b *column.Batch, ids []int32, groups int, orders []Order) []int32 {
	s.start(b, orders)
	ends := make([]int32, groups)
	for _, g := range ids {
		ends[g]++
	}
	at := int32(0)
	for g, n := range ends {
		ends[g], at = at, at+n
	}
	for i, g := range ids {
		s.items[ends[g]].row = int32(i)
		ends[g]++
	}
	from := int32(0)
	for _, to := range ends {
		s.byKey(s.items[from:to], 0)
		from = to
	}
	return s.finish()
}

func (s *Sorter) start(b *column.Batch, orders []Order) {
	s.batch, s.orders = b, orders
	s.items, s.spare = slices.Grow(s.items[:0], b.Len)[:b.Len], slices.Grow(s.spare[:0], b.Len)[:b.Len]
}

func (s *Sorter) finish() []int32 {
	s.batch, s.rows = nil, slices.Grow(s.rows[:0], len(s.items))[:len(s.items)]
	for i, it := range s.items {
		s.rows[i] = it.row
	}
	return s.rows
}

// byKey sorts items that tie on the keys before level.
func (s *Sorter) byKey(items []item, level int) {
	if len(items) < 2 || level == len(s.orders) {
		return
	}
	v := s.batch.Cols[s.orders[level].Col]
	if !v.Type.Scalar() || v.High != nil {
		s.byComparing(items, level)
		return
	}
	if v.Null != nil {
		present, missing := items[:0], s.spare[:0]
		for _, it := range items {
			if v.Null[it.row] {
				missing = append(missing, it)
			} else {
				present = append(present, it)
			}
		}
		gap := items[len(present):]
		if s.orders[level].NullsFirst {
			copy(items[len(missing):], present)
			gap, present = items[:len(missing)], items[len(missing):]
		}
		copy(gap, missing)
		s.byKey(gap, level+1)
		items = present
	}
	s.byWord(items, level, 0)
}

func (s *Sorter) byComparing(items []item, level int) {
	slices.SortStableFunc(items, func(a, b item) int {
		return CompareRows(s.batch, int(a.row), s.batch, int(b.row), s.orders[level:])
	})
}

// A word of text is seven bytes of it, then how many of them are real: eight if more follow.
const (
	wordText = 7
	maxWords = 16 // text that ties for longer is compared whole
)

// byWord sorts items that also tie on the words of this key before depth.
func (s *Sorter) byWord(items []item, level, depth int) {
	order := s.orders[level]
	v, flip := s.batch.Cols[order.Col], -uint64(number(order.Desc))
	fillWords(items, v, depth, flip)
	radixSort(items, s.spare[:len(items)])
	text := v.Type.Kind == column.String || v.Type.Kind == column.Bytes
	for from, to := 0, 0; from < len(items); from = to {
		word := items[from].word
		for to = from + 1; to < len(items) && items[to].word == word; {
			to++
		}
		switch ties := items[from:to]; {
		case len(ties) == 1:
		case text && depth == maxWords:
			s.byComparing(ties, level)
		case text && byte(word^flip) > wordText, v.Nanos != nil && depth == 0:
			s.byWord(ties, level, depth+1)
		default:
			s.byKey(ties, level+1)
		}
	}
}

func fillWords(items []item, v *column.Vector, depth int, flip uint64) {
	switch kind := v.Type.Kind; {
	case kind == column.Float:
		for i, it := range items {
			items[i].word = floatWord(v.Floats[it.row]) ^ flip
		}
	case kind == column.String || kind == column.Bytes:
		for i, it := range items {
			items[i].word = textWord(v.Data, v.Spans[it.row], depth*wordText) ^ flip
		}
	case depth > 0:
		for i, it := range items {
			items[i].word = uint64(v.Nanos[it.row]) ^ flip
		}
	default:
		if kind != column.Uint {
			flip ^= signBit
		}
		for i, it := range items {
			items[i].word = uint64(v.Ints[it.row]) ^ flip
		}
	}
}

func textWord(data []byte, s column.Span, skip int) uint64 {
	text, left := data[int(s.Off)+skip:], uint(int(s.Len)-skip)
	if len(text) < 8 {
		var padded [8]byte
		copy(padded[:], text)
		text = padded[:]
	}
	keep := ^(^uint64(0) >> (8 * min(left, wordText)))
	return binary.BigEndian.Uint64(text)&keep | uint64(min(left, wordText+1))
}

// radixSort is a stable sort by word that spreads items over buckets by the top bits of their range.
func radixSort(items, spare []item) {
	const fewItems, maxBits = 32, 11
	if len(items) <= fewItems {
		insertionSort(items)
		return
	}
	low, high, unsorted := items[0].word, items[0].word, 0
	for _, it := range items {
		unsorted |= number(it.word < high)
		low, high = min(low, it.word), max(high, it.word)
	}
	if unsorted == 0 {
		return
	}
	width := min(maxBits, bits.Len(uint(len(items)))-1)
	shift := uint(max(0, bits.Len64(high-low)-width)) & 63
	var ends []int32
	if width <= 8 { // two sizes, since the array is cleared on every call
		ends = make([]int32, 1<<8)[:1<<width]
	} else {
		ends = make([]int32, 1<<maxBits)[:1<<width]
	}
	for _, it := range items {
		ends[(it.word-low)>>shift]++
	}
	at := int32(0)
	for k, n := range ends {
		ends[k], at = at, at+n
	}
	for _, it := range items {
		k := (it.word - low) >> shift
		spare[ends[k]] = it
		ends[k]++
	}
	copy(items, spare)
	for k, from := 0, int32(0); shift > 0 && k < len(ends); k, from = k+1, ends[k] {
		if to := ends[k]; to-from > 1 {
			radixSort(items[from:to], spare[from:to])
		}
	}
}

func insertionSort(items []item) {
	for i := 1; i < len(items); i++ {
		it, k := items[i], i
		for ; k > 0 && items[k-1].word > it.word; k-- {
			items[k] = items[k-1]
		}
		items[k] = it
	}
}

// Bounds returns where each run of equal keys starts in b, and then b.Len.
func Bounds(b *column.Batch, keys []int) []int32 {
	starts := make([]bool, b.Len+1)
	starts[0], starts[b.Len] = true, true
	for _, c := range keys {
		v := b.Cols[c]
		if v.Null == nil && isWord(v) {
			for i := 1; i < len(v.Ints); i++ {
				starts[i] = number(starts[i])|number(v.Ints[i] != v.Ints[i-1]) != 0
			}
			continue
		}
		for i := 1; i < b.Len; i++ {
			starts[i] = starts[i] || Compare(v, i-1, v, i) != 0
		}
	}
	return column.Selected(starts, nil)
}

// isWord reports whether each value of v is told apart by its entry of Ints alone.
func isWord(v *column.Vector) bool {
	return v.Type.Integral() || v.Type.Kind == column.Time && v.Nanos == nil || v.Type.Kind == column.Decimal && v.High == nil
}

// Words returns a word for each value of v, in dst if that has room. A value whose word is
// less than another's comes before it. Those with equal words have yet to be compared.
func (o Order) Words(v *column.Vector, dst []uint64) []uint64 {
	words, flip := column.Grow(dst[:0], v.Len)[:v.Len], -uint64(number(o.Desc))
	switch kind := v.Type.Kind; {
	case !v.Type.Scalar():
		clear(words)
	case kind == column.Float:
		for i, x := range v.Floats[:len(words)] {
			words[i] = floatWord(x) ^ flip
		}
	case kind == column.String || kind == column.Bytes:
		for i, s := range v.Spans[:len(words)] {
			words[i] = textWord(v.Data, s, 0) ^ flip
		}
	default:
		signed := flip ^ uint64(number(kind != column.Uint))<<63
		for i, x := range v.Ints[:len(words)] {
			words[i] = uint64(x) ^ signed
		}
		for i, high := range v.High {
			if high != v.Ints[i]>>63 {
				words[i] = ^uint64(high>>63) ^ flip
			}
		}
	}
	for i, missing := range v.Null {
		if missing {
			words[i] = -uint64(number(!o.NullsFirst))
		}
	}
	return words
}
