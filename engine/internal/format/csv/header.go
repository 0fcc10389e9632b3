package csv

import (
	"bytes"
	"cmp"
	"slices"
	"unicode"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/table"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// A sample is the first rows of a file, read in one dialect.
type sample struct {
	*scanner
	rows      []row // without comments and empty rows
	badQuotes bool
	trim      bool

	first        int  // the table's first row; those before it are titles
	matching     int  // the rows from first on that are as wide as it, or 0 if it has one field
	titleInDoubt bool // the first row has one field and all others more, and nothing says which is wrong
}

type row struct {
	record
	cells    []field
	filled   int  // cells that are not empty
	afterGap bool // an empty row comes before it
}

type field struct {
	text           []byte
	quoted, spaced bool
	typed          bool // a number or a date
}

func readSample(s *scanner, head []byte, start int, whole bool) *sample {
	out := &sample{scanner: s}
	var at []uint32
	for i, gap := start, false; i < len(head) && len(out.rows) < sniffRecords; {
		var r record
		if r, at = s.scan(head, i, at[:0]); r.next == len(head) && !whole {
			out.badQuotes = out.badQuotes || r.unclosed > 0 && len(head)-r.quoteAt > len(head)/2
			break
		}
		if i = r.next; r.comment {
			continue
		}
		next := row{record: r, afterGap: gap}
		for k := 0; k < min(len(at), 2*chunk.MaxColumns); k += 2 {
			f := s.field(head[at[k]+1 : at[k+1]])
			if next.cells = append(next.cells, f); len(f.text) > 0 {
				next.filled++
			}
		}
		out.badQuotes = out.badQuotes || r.stray > 0 || r.unclosed > 0
		if gap = next.filled == 0 && r.unclosed == 0 && (s.quote == 0 || bytes.IndexByte(head[r.start:r.end], s.quote) < 0); !gap {
			out.rows = append(out.rows, next)
		}
	}
	return out
}

func (s *scanner) field(raw []byte) field {
	f := field{text: scalar.Trim(raw), spaced: len(raw) > 0 && raw[0] == ' '}
	if len(raw) >= 2 && s.quote != 0 && raw[0] == s.quote {
		f.text, f.quoted = table.Unescape(nil, raw[1:len(raw)-1], s.quote), true
	}
	f.typed = looksTyped(f.text)
	return f
}

func looksTyped(text []byte) bool {
	var n scalar.Number
	var stamp scalar.Stamp
	text = scalar.Trim(text)
	return bytes.ContainsAny(text, "0123456789") && (n.Parse(text, scalar.Point) || n.Parse(text, scalar.Comma) || stamp.Parse(text))
}

// word reports text that could name a column of numbers, unlike NA, NaN or a dash.
func (f field) word() bool {
	var n scalar.Number
	return !f.typed && !scalar.IsMissing(f.text) && !n.Parse(f.text, scalar.Point) && bytes.ContainsFunc(f.text, unicode.IsLetter)
}

// commented reports a row that starts as comments usually do.
func (r row) commented() bool {
	return !r.cells[0].quoted && bytes.HasPrefix(r.cells[0].text, []byte("#"))
}

// usualWidth returns the commonest number of fields, and on a tie the later one.
func usualWidth(rows []row) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		if counts[r.fields]++; counts[r.fields] >= counts[width] {
			width = r.fields
		}
	}
	return width
}

// findTable sets first, matching and titleInDoubt.
func (s *sample) findTable(f Format) {
	if len(s.rows) == 0 {
		return
	}
	if !f.NoHeader && f.SkipLines == 0 {
		s.first = s.countTitles()
	}
	rows := s.rows[s.first:]
	if rows[0].fields == 1 {
		s.titleInDoubt = !f.NoHeader && !f.Header && f.Delimiter == "" && f.SkipLines == 0 && len(rows) > 2 && s.couldName(1) && rows[1].fields > 1 && !rows[1].cells[1].spaced &&
			!slices.ContainsFunc(rows[1:], func(r row) bool { return r.fields != rows[1].fields })
		return
	}
	for _, r := range rows {
		if r.stray == 0 && r.unclosed == 0 && (r.fields == rows[0].fields || r.fields > 1 && r.used() == rows[0].used()) {
			s.matching++
		}
	}
	s.matching = max(s.matching, 1)
}

// used returns the number of cells up to the last that is not empty.
func (r row) used() int {
	n := len(r.cells)
	for n > 0 && len(r.cells[n-1].text) == 0 {
		n--
	}
	return n
}

// betterThan prefers the dialect that gives more regular rows, and then the one that gives more numbers and dates.
func (s *sample) betterThan(other *sample) bool {
	return cmp.Or(cmp.Compare(s.matching, other.matching), cmp.Compare(s.typedText(), other.typedText())) > 0
}

// typedText counts the bytes of the cells that are numbers or dates.
func (s *sample) typedText() (n int) {
	for _, r := range s.rows {
		for _, c := range r.cells {
			if c.typed {
				n += len(c.text)
			}
		}
	}
	return n
}

// countTitles returns the number of rows above the header. Dropping a row of data
// would be far worse than failing at a title, so it takes evidence.
func (s *sample) countTitles() int {
	const mostTitles = 64
	width := usualWidth(s.rows)
	for h := 1; h < min(len(s.rows), mostTitles); h++ {
		header, above := s.rows[h], s.rows[h-1]
		commented := above.commented()
		if !commented && above.fields == width && above.filled > max(1, above.fields/2) {
			return 0
		}
		if header.fields != width || header.filled < max(2, (header.used()+1)/2) || header.commented() && h+1 < len(s.rows) && s.couldName(h+1) {
			continue
		}
		titles := s.rows[:h]
		sparse := !slices.ContainsFunc(titles, func(r row) bool {
			return r.filled >= header.filled && !r.commented()
		})
		if !sparse || !s.couldName(h) {
			continue
		}
		prose := above.filled == 1 && width > 2 && bytes.Contains(above.cells[0].text, []byte(" "))
		if s.namesValues(h) || header.afterGap && len(above.cells[0].text) > 0 || (commented || prose) && above.fields != width {
			return h
		}
		return 0
	}
	return 0
}

// typedBelow reports whether column k holds numbers or dates under row h, with few exceptions.
func (s *sample) typedBelow(h, k int) bool {
	typed, text := 0, 0
	for _, r := range s.rows[h+1:] {
		switch {
		case k >= len(r.cells) || scalar.IsMissing(r.cells[k].text):
		case r.cells[k].typed:
			typed++
		default:
			text++
		}
	}
	return typed > text
}

// couldName reports whether row h has no values that look like data.
func (s *sample) couldName(h int) bool {
	return !slices.ContainsFunc(s.rows[h].cells, func(c field) bool { return c.typed }) || s.namesPeriods(h)
}

// namesValues reports whether row h has a word above a column of numbers or dates.
func (s *sample) namesValues(h int) bool {
	for k, c := range s.rows[h].cells {
		if c.word() && s.typedBelow(h, k) {
			return true
		}
	}
	return s.namesPeriods(h)
}

// namesPeriods recognises the header of a wide table: rising years or dates, or the
// numbers from 0, above a row that is not like that.
func (s *sample) namesPeriods(h int) bool {
	series := func(r row) bool {
		var previous int64
		count, periods, counting := 0, true, true
		for _, c := range r.cells {
			if !c.typed {
				continue
			}
			value, isInt := scalar.PlainInt(c.text)
			var stamp scalar.Stamp
			isDate := !isInt && stamp.Parse(c.text) && !stamp.HasClock
			periods = periods && (isDate || isInt && 1800 <= value && value <= 2200 && value > previous)
			counting = counting && isInt && value == int64(count)
			previous = value
			count++
		}
		return periods && count >= 2 || counting && count >= 3
	}
	return h+1 < len(s.rows) && series(s.rows[h]) && !slices.ContainsFunc(s.rows[h+1:], series)
}

// hasHeader reports false only if the table's first row has numbers or dates where the other rows do.
func (s *sample) hasHeader() bool {
	if s.first > 0 || s.namesValues(0) {
		return true
	}
	for k, c := range s.rows[0].cells {
		if len(s.rows) == 1 && c.typed && !c.quoted {
			return false
		}
		// The writer quotes a name that looks like a number.
		if c.typed && s.typedBelow(0, k) && (!c.quoted || k < len(s.rows[1].cells) && s.rows[1].cells[k].quoted) {
			return false
		}
	}
	return true
}

// spacedDelimiters reports a file that is written with a space after each delimiter, as its first rows show.
func (s *sample) spacedDelimiters() bool {
	spaced := 0
	for _, r := range s.rows[s.first:min(len(s.rows), s.first+8)] {
		for k, c := range r.cells {
			if k > 0 && !c.quoted && len(c.text) > 0 {
				if !c.spaced {
					return false
				}
				spaced++
			}
		}
	}
	return spaced > 1
}
