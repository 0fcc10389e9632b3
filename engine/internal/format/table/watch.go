package table

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// Some decisions can be overturned by a value that parses well. 9:05 is text as 10:15 is, but ends the order of
// their column, and 776 is a float as 12.345 is, but suggests that the point parts thousands.

// A watch looks for such a value. Only the few columns that could have one pay for it.
type watch struct {
	overturns func(text []byte) bool
	passed    [256]uint64 // the shapes of some values that do not, each in one of two places
}

// watchFor returns that of a column in a file whose numbers have the given style, or nil if it needs none.
func (s *Source) watchFor(p *plan, style scalar.Style) *watch {
	switch c := &s.Columns[p.from]; {
	case p.guessed && s.isProvisional(p.from):
		return &watch{overturns: func(text []byte) bool { return c.Guess.Overturns(text, &s.Conventions) }}
	case !s.assumes(p, style):
		return nil
	case p.guessed:
		return &watch{overturns: style.Changes}
	}
	return &watch{overturns: style.Contradicts}
}

// isProvisional reports a column of guessed text that a later value could make ambiguous.
func (s *Source) isProvisional(i int) bool { return s.guesses(i) && s.Columns[i].Guess.Provisional() }

// assumes reports whether a column's decimal mark rests on hints. Declared integers have none.
func (s *Source) assumes(p *plan, style scalar.Style) bool {
	_, assumed, _ := style.Notation(s.Conventions.Mark)
	return assumed && p.typ.IsNumber() && (p.guessed || !p.typ.Integral())
}

// firstSurprise returns the first row of the vector in hand that overturns its reading, or -1.
func (f *filler) firstSurprise(c *cells) int {
	w := f.watch
	for i := 0; w != nil && i < f.v.Len; i++ {
		text := c.text(i)
		if len(text) == 0 {
			continue
		}
		shape := shapeOf(text)
		place := &w.passed[shape>>56]
		if *place != shape && *place != 0 {
			place = &w.passed[byte(shape>>48)]
		}
		if *place == shape || f.v.IsNull(i) || f.notText.match(text) {
			continue
		}
		if w.overturns(text) && !slices.Contains(f.refused, i) {
			return i
		}
		*place = shape
	}
	return -1
}

// shapeOf hashes a cell without its digits, but for a zero at either end, which tells 0 from 7 and 1.200 from 1.204.
// It reads past the cell, into [chunk.Slack].
func shapeOf(text []byte) uint64 {
	const ones, highBits, odd = 0x0101010101010101, 0x8080808080808080, 0x9E3779B97F4A7C15
	n := len(text)
	isZero := func(b byte) uint64 { return (uint64(b^'0') - 1) >> 63 }
	first := text[0]
	if first == '-' && n > 1 {
		first = text[1]
	}
	shape := (uint64(n)<<2 | isZero(first)<<1 | isZero(text[n-1])) * odd
	for at := 0; at < n; at += 8 {
		word := (binary.LittleEndian.Uint64(text[at:at+8]) ^ '0'*ones) << (64 - 8*min(n-at, 8))
		notDigits := (word + 0x76*ones | word) & highBits >> 7 * 0xFF
		shape = (shape ^ shape>>32 ^ word&notDigits) * odd
	}
	return shape
}

// contradiction is the reason to stop at a value of a declared column, whose earlier values may have been misread.
func contradiction(text []byte) string {
	return fmt.Sprintf("%s casts doubt on how the numbers before it were read: set DecimalComma or DecimalPoint", chunk.Excerpt(text))
}
