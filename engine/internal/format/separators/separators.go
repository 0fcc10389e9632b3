// Package separators finds the delimiters and line feeds of a text, 64 bytes at a time.
//
// Each block becomes bit masks of its delimiters, line ends and quotes. A running
// XOR over the quote bits marks what lies between quotes. That is only right for
// quotes that stand where the standard puts them, so any other is reported, and
// the caller scans that text byte by byte instead. find_amd64.s does this with
// AVX2, and portable.go does the same in Go.
package separators

import "slices"

// BlockSize is the number of bytes examined at once.
const BlockSize = 64

// NoQuote is a quote byte that UTF-8 text never holds.
const NoQuote = 0xFF

// tally is carried from block to block. The assembly knows its layout through go_asm.h.
type tally struct {
	inside     uint64 // all ones within quotes
	afterBreak uint64 // 1 if the last byte was a separator or quote
	afterClose uint64 // 1 if the last byte closed a quote
	misplaced  uint64 // not zero after a quote in the middle of a field
	quotes     uint64 // not zero after any quote
	high       uint64 // not zero after a byte outside ASCII
	feeds      uint64
	returns    uint64
}

// An Index holds the separators of one text. Its memory serves the next Find.
type Index struct {
	// At holds -1, as if a separator came before the text, and then the offset of
	// each delimiter and line feed outside quotes.
	At []uint32
	// Feeds and Returns count the line feeds and carriage returns outside quotes.
	Feeds, Returns int
	// Quoted reports any quote, and Open that the text ends within quotes.
	Quoted, Open bool
	// Misplaced reports a quote that neither starts nor ends a field. Only ASCII is then reliable.
	Misplaced bool
	// ASCII reports that no byte is above 127.
	ASCII bool
}

// Find indexes text, which starts outside quotes. Neither delimiter nor quote may be 0.
func (x *Index) Find(text []byte, delimiter, quote byte) { x.find(text, delimiter, quote, findBlocks) }

// A kernel indexes whole blocks, which begin at offset base, and returns the
// number of offsets. out has room for one per byte, and BlockSize more.
type kernel func(blocks []byte, base uint32, delimiter, quote byte, out []uint32, t *tally) int

func (x *Index) find(text []byte, delimiter, quote byte, run kernel) {
	const step = 16 << 10 // so that the spare room in At stays small
	t := &tally{afterBreak: 1}
	at := append(x.At[:0], ^uint32(0))
	for base := 0; base < len(text); {
		blocks := text[base:min(len(text), base+step)]
		if len(blocks) >= BlockSize {
			blocks = blocks[:len(blocks)&^(BlockSize-1)]
		} else {
			blocks = append(make([]byte, 0, BlockSize), blocks...)[:BlockSize]
		}
		at = slices.Grow(at, len(blocks)+BlockSize)
		at = at[:len(at)+run(blocks, uint32(base), delimiter, quote, at[len(at):cap(at)], t)]
		base += len(blocks)
	}
	*x = Index{
		At: at, Feeds: int(t.feeds), Returns: int(t.returns),
		Quoted: t.quotes != 0, Open: t.inside != 0, Misplaced: t.misplaced != 0, ASCII: t.high == 0,
	}
}
