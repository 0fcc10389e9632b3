package scalar

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"time"
)

// eightDigits spreads v, below 10^8, over the bytes of a little-endian word, most significant first.
func eightDigits(v uint64) uint64 {
	x := v/10000 | v%10000<<32
	hundreds := x * 10486 >> 20 & 0x0000007F0000007F
	x = hundreds | (x-hundreds*100)<<16
	tens := x * 103 >> 10 & 0x000F000F000F000F
	return tens | (x-tens*10)<<8
}

// appendWord appends the first n bytes of a little-endian word.
func appendWord(dst []byte, word uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+n]
}

// AppendInt appends v in decimal.
func AppendInt(dst []byte, v int64) []byte {
	if uint64(v) >= 1e8 {
		return strconv.AppendInt(dst, v, 10)
	}
	digits := eightDigits(uint64(v))
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return appendWord(dst, (digits+'0'*ones)>>(8*zeros&63), 8-zeros)
}

// AppendFloat appends the shortest text that reads back as f, a float of the given size in bits.
func AppendFloat(dst []byte, f float64, size int) []byte {
	abs := math.Abs(f)
	// Most floats in files were typed with a few decimals. Two decimals of under
	// 15 digits never share a float64, so one that reads back as f is the shortest.
	if scaled := uint64(abs*1e4 + 0.5); size == 64 && abs < 1e10 && Scale(scaled, 4) == abs {
		if math.Signbit(f) {
			dst = append(dst, '-')
		}
		dst = AppendInt(dst, int64(scaled/1e4))
		fraction := eightDigits(scaled%1e4) >> 24
		return appendWord(dst, fraction+('0'*ones&^0xFF|'.'), (bits.Len64(fraction)+7)/8)
	}
	if abs != 0 && abs < 1e-6 || abs >= 1e16 {
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, size)
}

// AppendTime appends an instant in RFC 3339 in UTC, or only its date.
func AppendTime(dst []byte, seconds int64, nanos int, dateOnly bool) []byte {
	const year0, year10000 = -62167219200, 253402300800
	if seconds < year0 || seconds >= year10000 || nanos != 0 {
		layout := time.RFC3339Nano
		if dateOnly {
			layout = time.DateOnly
		}
		return time.Unix(seconds, int64(nanos)).UTC().AppendFormat(dst, layout)
	}
	since := uint64(seconds + epochDay*86400)
	days, clock := since/86400, since%86400
	century, day := (4*days+3)/146097, (4*days+3)%146097|3
	year, day := century*100+day/1461-400, day%1461/4
	month := (5*day + 461) / 153 // March is 3, and the next February 14
	day -= (153*month-457)/5 - 1
	year, month = year+month/13, month-month/13*12

	dst = slices.Grow(dst, 32)
	date := eightDigits(year*10000+month*100+day) + '0'*ones
	dst = appendWord(dst, date&0xFFFFFFFF|'-'<<32|date>>32&0xFFFF<<40|'-'<<56, 8)
	if dateOnly {
		return appendWord(dst, date>>48, 2)
	}
	dst = appendWord(dst, date>>48|'T'<<16, 3)
	hms := (eightDigits(clock/3600*10000+clock/60%60*100+clock%60) + '0'*ones) >> 16
	dst = appendWord(dst, hms&0xFFFF|':'<<16|hms>>16&0xFFFF<<24|':'<<40|hms>>32<<48, 8)
	return append(dst, 'Z')
}
