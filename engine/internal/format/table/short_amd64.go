package table

import "golang.org/x/sys/cpu"

func shortNumbers(data []byte, at []uint32, stride int, cut uint32, mark byte, out []int64) (others bool) {
	if n := len(out) &^ 3; n > 0 && cpu.X86.HasAVX2 {
		others = shortNumbersAVX2(data, at[:(n-1)*stride+2], stride, cut, mark, out[:n])
		at, out = at[min(n*stride, len(at)):], out[n:]
	}
	return shortNumbersPortable(data, at, stride, cut, mark, out) || others
}

// shortNumbersAVX2 needs a multiple of four cells.
//
//go:noescape
func shortNumbersAVX2(data []byte, at []uint32, stride int, cut uint32, mark byte, out []int64) bool
