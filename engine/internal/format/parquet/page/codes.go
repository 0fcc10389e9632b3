package page

import "github.com/sluice/sluice/engine/internal/column"

// An Entry is what a vector holds of a value.
type Entry interface {
	int32 | int64 | float64 | column.Span
}

// Gather sets out[i] to entries[codes[i]]. The codes must be in range, since it may not check them.
func Gather[T Entry](out, entries []T, codes []int32) {
	done := 0
	if _, narrow := any(out).([]int32); !narrow {
		done = gatherEights(View[int64](out), View[int64](entries), codes)
	}
	gatherPortable(out[done:], entries, codes[done:])
}

func gatherPortable[T any](out, entries []T, codes []int32) {
	out = out[:len(codes)]
	for i, code := range codes {
		out[i] = entries[code]
	}
}

// KeepCodes is [Keep], and faster where many are kept.
func KeepCodes(codes, picks []int32) []int32 {
	done := keepEights(codes, picks)
	gatherPortable(codes[done:], codes, picks[done:])
	return codes[:len(picks)]
}

// A CodeSet is a set of dictionary codes.
type CodeSet struct {
	words []uint32 // a bit for each code
}

// Reset makes the set empty, with room for the codes below size.
func (s *CodeSet) Reset(size int) {
	s.words, _ = Extend(s.words[:0], max(size/32+1, 8))
	clear(s.words)
}

// Add adds a code.
func (s *CodeSet) Add(code int32) {
	s.words[code/32] |= 1 << (code % 32)
}

// Select lists the places of the codes that are in the set, in the memory of scratch if that has room.
func (s *CodeSet) Select(scratch, codes []int32) []int32 {
	out, _ := Extend(scratch[:0], len(codes))
	done, n := s.selectEights(out, codes)
	return out[:n+s.selectPortable(out[n:], codes, done)]
}

// selectPortable looks at the codes from the first on, and returns how many places it has listed.
func (s *CodeSet) selectPortable(out, codes []int32, first int) (n int) {
	for i := first; i < len(codes); i++ {
		code := uint32(codes[i])
		out[n] = int32(i)
		n += int(s.words[code/32] >> (code % 32) & 1)
	}
	return n
}
