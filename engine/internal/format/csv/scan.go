// Package csv reads and writes delimited text.
//
// scan.go is the definition of the syntax, one record at a time. cut.go finds where a chunk may end, and
// split.go its cells, through package separators where the text is regular. From the options (format.go),
// frame.go works out a file's layout: its dialect (sniff.go, quoting.go) and its columns (names.go).
// Package outline says where the table is, and is given its rows by rows.go and watch.go.
// write.go formats rows, and formulas.go finds the text that a spreadsheet would run.
package csv

import (
	"bytes"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/table"
)

// A scanner finds the fields of records.
//
// A quote opens a field only at its start, after any spaces, and is plain text elsewhere,
// as in 5'10". Within quotes it is doubled, or follows any escape.
// A line feed, a carriage return or both end a record.
type scanner struct {
	null []string // the user's marks for a missing value

	delimiter []byte // empty if each record is one field
	lineEnd   []byte // empty for the usual ones
	comment   []byte
	quote     byte // or 0
	escape    byte // or 0

	stops [256]bool // the bytes at which a field may end
}

func newScanner(delimiter, lineEnd, comment string, quote byte) *scanner {
	s := &scanner{delimiter: []byte(delimiter), lineEnd: []byte(lineEnd), comment: []byte(comment), quote: quote}
	if delimiter != "" {
		s.stops[delimiter[0]] = true
	}
	if lineEnd != "" {
		s.stops[lineEnd[0]] = true
	} else {
		s.stops['\n'], s.stops['\r'] = true, true
	}
	return s
}

func (s *scanner) withQuotes(quote, escape byte) *scanner {
	other := *s
	other.quote, other.escape = quote, escape
	return &other
}

// A record is what the scanner found at one place.
type record struct {
	start, end int // without the line end
	next       int // where the next record starts; equal to end if the text ran out first
	fields     int
	comment    bool
	// stray and unclosed number, from 1, a field with text after its closing quote, and one with no
	// closing quote. quoteAt is where that field starts.
	stray, unclosed int
	quoteAt         int
}

// lineEndAt returns the length of the line end at data[i], or 0.
func (s *scanner) lineEndAt(data []byte, i int) int {
	switch {
	case len(s.lineEnd) > 0:
		if bytes.HasPrefix(data[i:], s.lineEnd) {
			return len(s.lineEnd)
		}
	case data[i] == '\r' && i+1 < len(data) && data[i+1] == '\n':
		return 2
	case data[i] == '\r' || data[i] == '\n':
		return 1
	}
	return 0
}

func (s *scanner) skipSpaces(data []byte, i int) int {
	for i < len(data) && (data[i] == ' ' || data[i] == '\t') && !s.stops[data[i]] {
		i++
	}
	return i
}

// scan reads the record at data[i], and appends the pair of each field to at. A
// quoted field's pair runs from its opening quote to past its closing one.
func (s *scanner) scan(data []byte, i int, at []uint32) (record, []uint32) {
	r := record{start: i}
	r.comment = len(s.comment) > 0 && bytes.HasPrefix(data[i:], s.comment)
	if r.comment {
		for r.end = i; r.end < len(data); r.end++ {
			if n := s.lineEndAt(data, r.end); n > 0 {
				r.next = r.end + n
				return r, at
			}
		}
		r.next = r.end
		return r, at
	}
	for {
		r.fields++
		if r.fields > chunk.MaxColumns+1 {
			at = at[:len(at)-2] // no table is so wide, and the pairs would take eight times the text
		}
		start, closed := i, -1
		if open := s.skipSpaces(data, i); s.quote != 0 && open < len(data) && data[open] == s.quote {
			start, closed = open, s.closingQuote(data, open)
			if closed < 0 {
				r.end, r.next, r.unclosed, r.quoteAt = len(data), len(data), r.fields, open
				return r, table.AppendPair(at, open, open)
			}
			i = s.skipSpaces(data, closed)
		}
		after, separator, last := i, 0, true
		for ; i < len(data); i++ {
			if !s.stops[data[i]] {
				continue
			}
			separator = s.lineEndAt(data, i)
			if separator > 0 {
				break
			}
			if len(s.delimiter) == 1 && data[i] == s.delimiter[0] || len(s.delimiter) > 1 && bytes.HasPrefix(data[i:], s.delimiter) {
				separator, last = len(s.delimiter), false
				break
			}
		}
		if closed < 0 {
			at = table.AppendPair(at, start, i)
		} else {
			at = table.AppendPair(at, start, closed)
			if i > after && r.stray == 0 {
				r.stray, r.quoteAt = r.fields, start
			}
		}
		if last {
			r.end, r.next = i, i+separator
			return r, at
		}
		i += separator
	}
}

// closingQuote returns the offset after the quote that closes the one at open, or -1.
func (s *scanner) closingQuote(data []byte, open int) int {
	for i := open + 1; ; i++ {
		n := bytes.IndexByte(data[i:], s.quote)
		if n < 0 {
			return -1
		}
		from := i
		i += n + 1
		if s.escape != 0 && s.isEscaped(data[from:i-1]) {
			i--
		} else if i == len(data) || data[i] != s.quote {
			return i
		}
	}
}

// isEscaped reports whether text ends in an escape that is not escaped itself.
func (s *scanner) isEscaped(text []byte) bool {
	return (len(text)-len(bytes.TrimRight(text, string(rune(s.escape)))))%2 == 1
}

// blank reports a line with nothing but spaces.
func (s *scanner) blank(data []byte, r record) bool {
	return r.fields == 1 && len(bytes.Trim(data[r.start:r.end], " \t\r\n\x1a")) == 0
}
