package table

import (
	"encoding/binary"
	"math"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// Most numbers in files have at most eight characters: an optional minus, digits with
// no leading zero, and for a float one decimal mark. Such a cell is read as one word,
// with no branch on its length. short_amd64.s reads four at a time, and this is its twin.

// notShort stands in the output for any other cell. As a float it is a NaN.
const notShort = 0x7FF8000000000001

// shortNumbersPortable fills out with int64 values if mark is 0, and else with the bits of
// float64 values. It reports whether any is notShort.
func shortNumbersPortable(data []byte, at []uint32, stride int, cut uint32, mark byte, out []int64) (others bool) {
	for i := range out {
		start, end := at[i*stride]+1, at[i*stride+1]-cut
		word, n, minus := binary.LittleEndian.Uint64(data[start:]), uint(end-start), uint64(0)
		fits := n <= 8
		if byte(word) == '-' {
			minus = 1
		}
		word, n = word>>(8*minus), n-uint(minus)
		leadingZero := uint16(word)&0xF0FF == '0'|'0'<<8 && n > 1
		whole, count := n, n
		if mark != 0 {
			word, whole = scalar.CutMark(word, n, scalar.Mark(mark))
			count = max(whole, n-1)
		}
		v, ok := scalar.ShortDigits(word, count)
		switch {
		case !ok || !fits || count-1 >= 8 || leadingZero:
			out[i], others = notShort, true
		case mark == 0:
			out[i] = int64(v ^ -minus + minus)
		default:
			out[i] = int64(math.Float64bits(scalar.Scale(v, count-whole)) | minus<<63)
		}
	}
	return others
}
