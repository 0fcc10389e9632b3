package csv

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/format/table"
)

const (
	sniffBytes   = 64 << 10
	sniffRecords = 128
)

// A head is the start of a file.
type head struct {
	data    []byte
	whole   bool
	start   int // past the lines that the user skips
	newline []byte
}

func (h head) lineAt(offset int) int64 { return 1 + int64(bytes.Count(h.data[:offset], h.newline)) }

// A sample is the first rows of a file, read in one dialect.
type sample struct {
	*scanner
	head    head
	rows    []outline.Row
	records []record
	spaced  [][]bool // for each cell, whether a space comes before it
	trim    bool

	first        int  // the table's first row; those before it are titles
	matching     int  // the rows from first on that are as wide as it, or 0 if it has one field
	prose        int  // those of them that look like sentences cut at their commas
	titleInDoubt bool // the first row has one field and all others more, and nothing says which is wrong
}

func readSample(s *scanner, h head) *sample {
	out := &sample{scanner: s, head: h, rows: make([]outline.Row, 0, sniffRecords), records: make([]record, 0, sniffRecords), spaced: make([][]bool, 0, sniffRecords)}
	rr := rowReader{scanner: s, newline: h.newline, line: h.lineAt(h.start)}
	rr.each(h.data, h.start, 0, func(r record, row outline.Row) bool {
		if !h.whole && (r.next == len(h.data) || r.unclosed > 0) {
			return false
		}
		spaced := make([]bool, len(row.Cells))
		for k := range spaced {
			start := rr.at[2*k] + 1
			spaced[k] = start < rr.at[2*k+1] && h.data[start] == ' '
		}
		row.Cells = slices.Clone(row.Cells)
		out.rows, out.records, out.spaced = append(out.rows, row), append(out.records, r), append(out.spaced, spaced)
		return len(out.rows) < sniffRecords
	})
	return out
}

// skipLines returns the offset after SkipLines lines, in which quotes mean nothing.
func (f Format) skipLines(data []byte) (offset int) {
	lines := newScanner("", f.LineDelimiter, "", 0)
	for n := 0; n < f.SkipLines && offset < len(data); n++ {
		r, _ := lines.scan(data, offset, nil)
		offset = r.next
	}
	return offset
}

// sniff reads the start of a file in each dialect that the options leave open, and returns the best reading.
func (f Format) sniff(data []byte, whole bool, known table.Quoting) *sample {
	h := head{data: data, whole: whole, start: f.skipLines(data), newline: []byte(cmp.Or(f.LineDelimiter, chunk.LineEnd(data)))}
	delimiters := []string{"\t", ";", "|", ","}
	// Excel reads and writes a first line that names the delimiter.
	if r, _ := newScanner("", "", "", 0).scan(data[:min(len(data), h.start+8)], h.start, nil); r.end-r.start == 5 && bytes.HasPrefix(data[h.start:], []byte("sep=")) {
		delimiters, h.start = []string{string(data[h.start+4])}, r.next
	}
	if f.Delimiter != "" {
		delimiters = []string{f.Delimiter}
	}
	read := func(delimiter string) *sample {
		s := readSample(f.scanner(delimiter, h, known), h)
		s.findTable(f)
		return s
	}
	var best *sample
	var doubt bool
	for _, delimiter := range delimiters {
		if len(delimiters) > 1 && (delimiter == f.LineDelimiter || !bytes.Contains(data[h.start:], []byte(delimiter))) {
			continue
		}
		s := read(delimiter)
		doubt = doubt || s.titleInDoubt
		if best == nil || s.betterThan(best) {
			best = s
		}
	}
	if len(delimiters) > 1 && (best == nil || best.matching == 0) {
		best = read("") // one column, in which any delimiter is text
		best.titleInDoubt = doubt
	}
	best.trim = f.TrimSpaces || !f.KeepSpaces && best.spacedDelimiters()
	return best
}

// findsQuoting reports that the user has left the quoting open.
func (f Format) findsQuoting() bool { return f.Quote == "" && f.Escape == "" }

// scanner returns that of a delimiter, with the quoting that is stated, known or found.
func (f Format) scanner(delimiter string, h head, known table.Quoting) *scanner {
	s := newScanner(delimiter, f.LineDelimiter, f.Comment, cmp.Or(f.Quote, `"`)[0])
	s.null = f.Null
	switch {
	case f.Quote == NoQuote:
		return s.under(plainQuotes)
	case f.Escape != "" && f.Escape[0] != s.quote:
		return s.withQuotes(s.quote, f.Escape[0])
	case !f.findsQuoting():
		return s
	case known != 0:
		return s.under(known)
	}
	return s.under(s.findQuoting(h.data[h.start:], h.whole))
}

// findTable sets first, matching, prose and titleInDoubt.
func (s *sample) findTable(f Format) {
	if len(s.rows) == 0 {
		return
	}
	s.first = outline.Start(s.rows, f.Options)
	first, rest := s.rows[s.first], s.rows[s.first+1:]
	if len(first.Cells) == 1 {
		s.titleInDoubt = !f.NoHeader && !f.Header && f.HeaderRows == 0 && f.Delimiter == "" && f.SkipLines == 0 && s.mayBeTable(s.first+1)
		return
	}
	width := len(first.Cells)
	if outline.UsualWidth(rest) == width+1 && !s.isProse(s.first+1) {
		width++ // a header that is one name short
	}
	for i, r := range s.rows[s.first:] {
		fits := i == 0 || len(r.Cells) == width || len(r.Cells) > 1 && r.Used() == first.Used()
		if record := s.records[s.first+i]; fits && record.stray == 0 && record.unclosed == 0 {
			s.matching++
			if s.isProse(s.first + i) {
				s.prose++
			}
		}
	}
	s.matching = max(s.matching, 1)
}

// mayBeTable reports that the rows from i on could be a header and its body, up to any notes or further tables.
func (s *sample) mayBeTable(i int) bool {
	rows := s.rows[i:]
	for k := 2; k < len(rows); k++ {
		if rows[k].MayEndTable() {
			rows = rows[:k]
		}
	}
	if len(rows) < 2 || len(rows[0].Cells) < 2 || s.spaced[i][1] {
		return false
	}
	isValue := func(c outline.Cell) bool { return outline.KindOf(c.Text) == outline.Number }
	return !slices.ContainsFunc(rows[0].Cells, isValue) && !slices.ContainsFunc(rows, func(r outline.Row) bool { return len(r.Cells) != len(rows[0].Cells) })
}

// isProse reports that a space follows each delimiter of row i.
func (s *sample) isProse(i int) bool {
	return len(s.spaced[i]) > 1 && !slices.Contains(s.spaced[i][1:], false)
}

// betterThan prefers the dialect that gives more regular rows, of which sentences count last, and then the one that gives more numbers and dates.
func (s *sample) betterThan(other *sample) bool {
	solid := func(s *sample) int {
		if n := s.matching - s.prose; n > 1 {
			return n
		}
		return 0
	}
	order := cmp.Compare(solid(s), solid(other))
	if solid(s) == 0 {
		order = cmp.Or(order, cmp.Compare(s.matching, other.matching))
	}
	return order > 0 || order == 0 && s.typedText() > other.typedText()
}

// typedText counts the bytes of the cells that are numbers or dates.
func (s *sample) typedText() (n int) {
	for _, r := range s.rows {
		for _, c := range r.Cells {
			if kind := outline.KindOf(c.Text); kind == outline.Number || kind == outline.Percent || kind == outline.Date {
				n += len(c.Text)
			}
		}
	}
	return n
}

// spacedDelimiters reports a file that is written with a space after each delimiter, as its first rows show.
func (s *sample) spacedDelimiters() bool {
	spaced := 0
	for i := s.first; i < min(len(s.rows), s.first+8); i++ {
		if i > s.first+1 && s.rows[i].Gap != outline.NoGap {
			break
		}
		for k, c := range s.rows[i].Cells {
			if k > 0 && !c.Quoted && len(c.Text) > 0 {
				if !s.spaced[i][k] {
					return false
				}
				spaced++
			}
		}
	}
	return spaced > 1
}

var (
	startsAsJSON = regexp.MustCompile(`^\s*(?:(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\[\s*\[|\[ ?(?:-?\d|")[^\n]*,[^\n]*[\d"] ?\]\r?(?:\n|$))`)
	startsAsHTML = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i)\s*<(?:!doctype html|(?:html|table|head|meta|style)[\s>]|\?xml\s)`)
	})
)

// otherText says what a text is instead of CSV, or returns "".
func otherText(start []byte) string {
	start = start[:min(len(start), 4<<10)]
	switch {
	case startsAsJSON.Match(start):
		return "this is JSON: use ReadJSON, or set Delimiter to read it as CSV all the same"
	case startsAsHTML().Match(start):
		return "this is a web page or XML, and no table: if it was downloaded, look for a link to the raw file; if it is a spreadsheet's export, save it as CSV there. ReadText reads its lines"
	case bytes.HasPrefix(start, []byte("version https://git-lfs.")):
		return "this is Git LFS's pointer to a file: fetch that with git lfs pull"
	}
	return ""
}
