package scalar

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// The functions here read only numbers in their plainest form, and quickly: an optional
// minus and at most 19 digits, with no leading zeros. [Number] reads the rest.

// digitRun adds the digits at text[i:] to v, which may overflow, and returns where they end.
func digitRun(text []byte, i int, v uint64) (uint64, int) {
	for ; i+8 <= len(text); i += 8 {
		eight, ok := ShortDigits(binary.LittleEndian.Uint64(text[i:]), 8)
		if !ok {
			break
		}
		v = v*1e8 + eight
	}
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		v = v*10 + uint64(text[i]-'0')
	}
	return v, i
}

// PlainInt reads a plain integer.
func PlainInt(text []byte) (int64, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	v, end := digitRun(text, 0, 0)
	ok := end == len(text) && 1 <= end && end <= 19 && v < 1<<63 && (text[0] != '0' || end == 1)
	if negative {
		return -int64(v), ok
	}
	return int64(v), ok
}

// PlainFloat reads a plain decimal, but no integer that a float64 might change.
func PlainFloat(text []byte, mark Mark) (float64, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	v, whole := digitRun(text, 0, 0)
	end, places := whole, 0
	if whole < len(text) && text[whole] == byte(mark) {
		v, end = digitRun(text, whole+1, v)
		places = end - whole - 1
	}
	if end != len(text) || whole == 0 || whole+places > 19 || text[0] == '0' && whole > 1 || places == 0 && v > maxExact {
		return 0, false
	}
	f := Scale(v, uint(places))
	if v > maxExact {
		f = divide(v, uint64(powersOfTen[places]))
	}
	if negative {
		f = -f
	}
	return f, true
}

// divide returns a/b correctly rounded. Neither may be 0.
func divide(a, b uint64) float64 {
	shiftA, shiftB := bits.LeadingZeros64(a), bits.LeadingZeros64(b)
	a, b = a<<shiftA, b<<shiftB
	quotient, remainder := bits.Div64(a>>2, a<<62, b) // 62 or 63 bits
	if remainder != 0 {
		quotient |= 1 // so that the conversion does not take it for a tie
	}
	return float64(int64(quotient)) * math.Float64frombits(uint64(1023+shiftB-shiftA-62)<<52)
}
