package separators

import (
	"encoding/binary"
	"math/bits"
)

const (
	ones     = 0x0101010101010101
	highBits = 0x8080808080808080
)

// matches returns one bit for each byte of word that equals b.
func matches(word uint64, b byte) uint64 {
	x := word ^ uint64(b)*ones
	zero := ^(x&^highBits + 0x7F*ones | x) & highBits
	return zero >> 7 * 0x0102040810204080 >> 56
}

func findPortable(blocks []byte, base uint32, delimiter, quote byte, out []uint32, t *tally) (n int) {
	for ; len(blocks) >= BlockSize; blocks, base = blocks[BlockSize:], base+BlockSize {
		var delimiters, feeds, returns, quotes uint64
		for i := 0; i < BlockSize; i += 8 {
			word := binary.LittleEndian.Uint64(blocks[i:])
			delimiters |= matches(word, delimiter) << i
			feeds |= matches(word, '\n') << i
			returns |= matches(word, '\r') << i
			quotes |= matches(word, quote) << i
			t.high |= word & highBits
		}
		breaks := delimiters | feeds | returns | quotes

		inside := quotes
		for shift := 1; shift < 64; shift *= 2 {
			inside ^= inside << shift
		}
		inside ^= t.inside
		opening, closing := quotes&inside, quotes&^inside
		t.misplaced |= opening&^(breaks<<1|t.afterBreak) | (closing<<1|t.afterClose)&^breaks
		t.inside, t.afterBreak, t.afterClose = -(inside >> 63), breaks>>63, closing>>63
		t.quotes |= quotes

		t.feeds += uint64(bits.OnesCount64(feeds &^ inside))
		t.returns += uint64(bits.OnesCount64(returns &^ inside))
		for found := (delimiters | feeds) &^ inside; found != 0; found &= found - 1 {
			out[n] = base + uint32(bits.TrailingZeros64(found))
			n++
		}
	}
	return n
}
