package page

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// widest is the most bits that fit four bytes wherever in a byte they begin.
const widest = 25

// A layout says where eight packed numbers lie. Each half of a vector is loaded from
// the first byte of its four, and each number then takes its four bytes and is shifted down.
type layout struct {
	bytes  [32]byte
	shifts [8]uint32
}

var layouts = func() (all [widest + 1]layout) {
	for width := range all {
		for i := range 8 {
			bit := i*width - i/4*(width/2*8)
			all[width].shifts[i] = uint32(bit % 8)
			for k := range 4 {
				all[width].bytes[4*i+k] = byte(bit/8 + k)
			}
		}
	}
	return all
}()

// setBits lists, for each byte, the places of its bits that are set.
var setBits = func() (all [256][8]byte) {
	for mask := range all {
		n := 0
		for bit := range 8 {
			all[mask][n] = byte(bit)
			n += mask >> bit & 1
		}
	}
	return all
}()

// unpackEights unpacks as many of the first numbers as it can do quickly, and returns their count and the highest.
func unpackEights(out []int32, src []byte, width uint) (done int, highest uint32) {
	const reach = 32 // past the start of eight numbers
	if !hasAVX2 || width == 0 || width > widest || len(out) < 8 || len(src) < reach {
		return 0, 0
	}
	eights := len(out) / 8
	if (eights-1)*int(width)+reach > len(src) {
		eights = (len(src)-reach)/int(width) + 1
	}
	return 8 * eights, unpackAVX2(&out[0], &src[0], eights, width, &layouts[width])
}

// readShortRuns reads whole runs that have a header of one byte, for as long as it can do so quickly.
// It returns how many numbers they had, and the highest. It may write over the rest of out.
func (r *Runs) readShortRuns(out []int32) (done int, highest uint32) {
	if !hasAVX2 || r.width == 0 || r.width > widest {
		return 0, 0
	}
	done, used, highest := runsAVX2(out, r.data, r.width, &layouts[r.width])
	r.data = r.data[used:]
	return done, highest
}

// sources lists, for each byte of marks for missing values, the value that each of eight places takes.
var sources = func() (all [256][8]byte) {
	for mask := range all {
		n := 0
		for bit := range 8 {
			all[mask][bit] = byte(n)
			n += ^mask >> bit & 1
		}
	}
	return all
}()

// spreadable returns how many of the first of n places spreadEights can fill.
func spreadable(n int) int {
	if !hasAVX2 {
		return 0
	}
	return n &^ 7
}

// spreadEights fills all places of values out of the first left of them.
func spreadEights[T Entry](values []T, left int, missing []bool, filler T) {
	if len(values) == 0 {
		return
	}
	if code, narrow := any(filler).(int32); narrow {
		spreadAVX2(&View[int32](values)[0], left, &missing[0], len(values), code, &sources)
		return
	}
	spreadWideAVX2(&View[int64](values)[0], left, &missing[0], len(values), View[int64]([]T{filler})[0], &sources)
}

// clampEights lowers as many of the first codes as it can do quickly, and returns their count.
func clampEights(codes []int32, highest int32) int {
	if !hasAVX2 || len(codes) < 8 {
		return 0
	}
	clampAVX2(&codes[0], len(codes)/8, highest)
	return len(codes) &^ 7
}

// selectEights looks at as many of the first codes as it can do quickly, and returns their count and that of the places listed.
func (s *CodeSet) selectEights(out, codes []int32) (done, n int) {
	if !hasAVX2 || len(codes) < 8 {
		return 0, 0
	}
	return len(codes) &^ 7, selectAVX2(&out[0], &codes[0], len(codes)/8, s.words, &setBits)
}

func widen(out []int64, words []int32) {
	done := 0
	if hasAVX2 && len(words) >= 8 {
		done = len(words) &^ 7
		widenAVX2(&out[:done][0], &words[0], done/8)
	}
	widenPortable(out[done:], words[done:])
}

// gatherEights looks up as many of the first codes as it can do quickly, and returns their count.
func gatherEights(out, entries []int64, codes []int32) int {
	if !hasAVX2 || len(codes) < 8 {
		return 0
	}
	gatherAVX2(&out[:len(codes)][0], &entries[0], &codes[0], len(codes)/8)
	return len(codes) &^ 7
}

// keepEights moves the codes at as many of the first picks as it can do quickly, and returns their count.
func keepEights(codes, picks []int32) int {
	const reach = 24 // past the first of eight picks
	eights := len(picks) / 8
	if !hasAVX2 || 5*len(picks) < 2*len(codes) {
		return 0
	}
	for eights > 0 && int(picks[8*eights-1])+reach > len(codes) {
		eights--
	}
	if eights > 0 {
		keepAVX2(&codes[0], &picks[0], eights)
	}
	return 8 * eights
}

//go:noescape
func gatherAVX2(out, entries *int64, codes *int32, eights int)

//go:noescape
func keepAVX2(codes, picks *int32, eights int)

//go:noescape
func unpackAVX2(out *int32, src *byte, eights int, width uint, at *layout) uint32

//go:noescape
func selectAVX2(out, codes *int32, eights int, set []uint32, places *[256][8]byte) int

//go:noescape
func widenAVX2(out *int64, words *int32, eights int)

//go:noescape
func runsAVX2(out []int32, data []byte, width uint, at *layout) (done, used int, highest uint32)

//go:noescape
func spreadAVX2(values *int32, left int, missing *bool, n int, filler int32, sources *[256][8]byte)

//go:noescape
func spreadWideAVX2(values *int64, left int, missing *bool, n int, filler int64, sources *[256][8]byte)

//go:noescape
func clampAVX2(codes *int32, eights int, highest int32)
