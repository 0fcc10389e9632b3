// Package scalar turns single values into text and back, for every text format.
//
// number.go, amount.go, time.go and layout.go parse, with fast paths in plain.go. bool.go reads bools and
// the words for a missing value, and format.go writes. guess.go works out from many values which type
// a column has, style.go how its numbers are written, and text.go, with measure.go, whether its text can be sorted.
// Parsers take bytes that they never keep, and report only whether the text fits: callers know the place.
package scalar

import (
	"bytes"
	"math"
	"math/bits"
	"net/netip"
	"strconv"

	"github.com/sluice/sluice/engine/internal/decimal"
)

// A Mark is the decimal mark of a column. The other of point and comma, a space
// or an apostrophe may stand between groups of three digits.
type Mark byte

// The two decimal marks.
const (
	Point Mark = '.'
	Comma Mark = ','
)

const (
	ones     = 0x0101010101010101
	highBits = 0x8080808080808080

	// maxExact is where float64 begins to skip integers.
	maxExact = 1 << 53
)

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// ShortDigits reads the first n bytes of a little-endian word, 1 to 8, as digits.
func ShortDigits(word uint64, n uint) (value uint64, ok bool) {
	// The shift drops what follows the number, and puts zeros before it.
	word = (word ^ '0'*ones) << ((64 - 8*n) & 63)
	ok = (word+0x76*ones|word)&highBits == 0
	word = (word * (10<<8 + 1) >> 8) & 0x00FF00FF00FF00FF
	word = (word * (100<<16 + 1) >> 16) & 0x0000FFFF0000FFFF
	return word * (10000<<32 + 1) >> 32, ok
}

// CutMark removes the first mark from the first n bytes of a little-endian word.
// It returns the other bytes and where the mark was, or n if there is none.
func CutMark(word uint64, n uint, mark Mark) (rest uint64, at uint) {
	x := word ^ uint64(mark)*ones
	at = min(uint(bits.TrailingZeros64((x-ones)&^x&highBits))/8, n)
	before := uint64(1)<<(8*at) - 1
	return word&before | word>>8&^before, at
}

// Scale returns digits / 10^places, correctly rounded, for digits up to 2^53 and places up to 22.
func Scale(digits uint64, places uint) float64 { return float64(int64(digits)) / powersOfTen[places] }

// A Number is a number as it was written.
type Number struct {
	digits   uint64 // the leading digits that fit
	exponent int    // the value is digits × 10^exponent, unless cut
	cut      bool   // digits were left out
	negative bool
	special  float64 // NaN or an infinity, else 0
	text     []byte
	mark     Mark
	lakhs    bool // grouped as in India

	// Whole reports that it was written with no fraction and no exponent.
	Whole bool
	// Grouped reports that it was written with thousands separators.
	Grouped bool
	// Spaced reports that those are plain spaces, as in codes too.
	Spaced bool
	// Code reports that it looks like a code rather than a quantity: it has leading
	// zeros, or is written like a telephone number or an IP address.
	Code bool
	// Digits and Places count the digits before the decimal mark and after it, once any exponent is applied.
	Digits, Places int

	// ParseAmount sets these. Bracketed reports a loss written as (12.00) or 12.00-.
	Currency           []byte
	Percent, Bracketed bool
}

var typographicMinus = []byte("−")

// Parse reads text into n, and reports whether it is a number. n refers to text.
func (n *Number) Parse(text []byte, mark Mark) bool {
	*n = Number{mark: mark, Whole: true}
	if len(text) == 0 {
		return false
	}
	plus := text[0] == '+'
	switch {
	case plus || text[0] == '-':
		n.negative, text = !plus, text[1:]
	case text[0] == typographicMinus[0]:
		text, n.negative = bytes.CutPrefix(text, typographicMinus)
	}
	n.text = text
	i := n.readDigits(0, false)
	count, codeLike := i, false
	if 1 <= i && i <= 3 && i < len(text) && text[i] != byte(mark) && text[0] != '0' {
		separator := text[i : i+groupSeparator(text[i:])]
		threes := false
		for len(separator) > 0 && bytes.HasPrefix(text[i:], separator) {
			start := i + len(separator)
			i = n.readDigits(start, false)
			// In India the groups before the last have two digits, as in 12,34,567.
			lakhs := i-start == 2 && !threes && (count <= 2 || n.lakhs) && separator[0] == ',' && bytes.HasPrefix(text[i:], separator)
			if i-start != 3 && !lakhs {
				return false
			}
			count, n.Grouped, threes, n.lakhs = count+i-start, true, !lakhs, n.lakhs || lakhs
			n.Spaced = separator[0] == ' '
		}
		if count >= 10 && count <= 12 && string(separator) == "." {
			_, err := netip.ParseAddr(string(text))
			codeLike = err == nil
		}
	}
	n.Code, n.Digits = count > 1 && text[0] == '0', count
	if i < len(text) && text[i] == byte(mark) {
		end := n.readDigits(i+1, true)
		n.Places = end - i - 1
		count, i, n.Whole = count+n.Places, end, false
	}
	if count == 0 {
		return n.readSpecial()
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		exponent, err := strconv.ParseInt(view(text[i+1:]), 10, 16)
		n.exponent, n.Whole = n.exponent+int(exponent), false
		n.Digits, n.Places = max(0, n.Digits+int(exponent)), max(0, n.Places-int(exponent))
		return err == nil
	}
	n.Code = n.Code || n.Whole && (codeLike || n.Spaced || plus && count >= 8)
	return i == len(text)
}

// groupSeparator returns the length of the thousands separator that text starts with, or 0.
func groupSeparator(text []byte) int {
	for _, s := range [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "’"} {
		if len(text) > len(s) && string(text[:len(s)]) == s {
			return len(s)
		}
	}
	return 0
}

func (n *Number) readDigits(i int, fraction bool) int {
	text, digits, start, dropped := n.text, n.digits, i, 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		d := uint64(text[i] - '0')
		if digits < math.MaxUint64/10 || digits == math.MaxUint64/10 && d <= math.MaxUint64%10 && dropped == 0 && n.exponent <= 0 {
			digits = digits*10 + d
			continue
		}
		dropped++
		n.cut = n.cut || d != 0
	}
	n.digits = digits
	n.exponent += dropped
	if fraction {
		n.exponent -= i - start
	}
	return i
}

func (n *Number) readSpecial() bool {
	n.Whole = false
	switch string(n.text) {
	case "NaN", "nan", "NAN":
		n.special = math.NaN()
	case "Inf", "inf", "INF", "Infinity", "infinity", "INFINITY":
		n.special = math.Inf(1)
	default:
		return false
	}
	return true
}

// IsZero reports whether the number is 0.
func (n *Number) IsZero() bool { return n.digits == 0 && n.special == 0 }

// magnitude returns the absolute value if that is exactly an integer, as 12.0 and 1e3 are.
func (n *Number) magnitude() (uint64, bool) {
	if n.cut || n.special != 0 {
		return 0, false
	}
	v := n.digits
	for e := n.exponent; e < 0 && v != 0; e++ {
		if v%10 != 0 {
			return 0, false
		}
		v /= 10
	}
	for e := n.exponent; e > 0 && v != 0; e-- {
		if v > math.MaxUint64/10 {
			return 0, false
		}
		v *= 10
	}
	return v, true
}

// Int returns the number if an int64 holds it exactly.
func (n *Number) Int() (int64, bool) {
	v, ok := n.magnitude()
	if n.negative {
		return -int64(v), ok && v <= 1<<63
	}
	return int64(v), ok && v < 1<<63
}

// Uint returns the number if a uint64 holds it exactly.
func (n *Number) Uint() (uint64, bool) {
	v, ok := n.magnitude()
	return v, ok && (!n.negative || v == 0)
}

// Float returns the nearest float of the given size in bits, unless the number is out of its range.
func (n *Number) Float(size int) (f float64, ok bool) {
	switch {
	case n.special != 0:
		f = n.special
	case size == 64 && !n.cut && n.digits <= maxExact && -22 <= n.exponent && n.exponent <= 0:
		f = Scale(n.digits, uint(-n.exponent))
	default:
		var err error
		if f, err = strconv.ParseFloat(view(n.plain()), size); err != nil || f == 0 && n.digits != 0 {
			return 0, false
		}
	}
	if n.negative {
		f = -f
	}
	return f, true
}

// plain returns the text as strconv reads it.
func (n *Number) plain() []byte {
	if n.mark == Point && !n.Grouped && !n.Percent {
		return n.text
	}
	text := make([]byte, 0, len(n.text))
	for _, c := range n.text {
		switch {
		case c == byte(n.mark):
			text = append(text, '.')
		case c-'0' <= 9 || c|0x20 == 'e' || c == '-':
			text = append(text, c)
		}
	}
	if n.Percent {
		text = append(text, "e-2"...)
	}
	return text
}

// Decimal returns the number with the places that it was written with, if a decimal holds it.
func (n *Number) Decimal() (d decimal.Decimal, ok bool) {
	if n.special != 0 {
		return d, false
	}
	if !n.cut && n.exponent == -n.Places && n.Places <= decimal.MaxDigits {
		d = decimal.Of(decimal.Int128{Low: n.digits}, n.Places)
	} else {
		var err error
		if d, err = decimal.Parse(string(n.plain())); err != nil {
			return d, false
		}
	}
	if n.negative {
		d = d.Neg()
	}
	return d, true
}

// LosesDigits reports whether the number is an integer that a float64 would change.
func (n *Number) LosesDigits() bool {
	if !n.Whole {
		return false
	}
	v, ok := n.magnitude()
	return !ok || v > maxExact && bits.Len64(v)-bits.TrailingZeros64(v) > 53
}
