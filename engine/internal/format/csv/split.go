package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/separators"
	"github.com/sluice/sluice/engine/internal/format/table"
)

// A splitter cuts one file into chunks, and chunks into cells.
type splitter struct {
	*scanner
	columns
	// enough, if positive, replaces the rules of columns: a row needs so many fields, and may have any more.
	enough int

	cutIndex separators.Index // cuts are made one at a time
}

// indexable reports whether package separators knows the dialect, as far as data uses it.
func (s *splitter) indexable(data []byte) bool {
	const longest = 4 << 20 // past this, the index of one bad record could take much memory
	return len(data) <= longest && len(s.lineEnd) == 0 && (len(s.delimiter) == 0 || len(s.delimiter) == 1 && s.delimiter[0] != 0) &&
		(len(s.comment) == 0 || !bytes.Contains(data, s.comment))
}

func (s *splitter) index(x *separators.Index, data []byte) {
	delimiter := byte('\n')
	if len(s.delimiter) > 0 {
		delimiter = s.delimiter[0]
	}
	x.Find(data, delimiter, cmp.Or(s.quote, separators.NoQuote))
}

// cut returns the length of the whole records that data starts with. It holds back
// empty rows at their end, so that those at the end of the file all come in its last chunk.
func (s *splitter) cut(data []byte) int {
	if len(s.lineEnd) > 0 {
		return s.cutSlowly(data)
	}
	data = bytes.TrimSuffix(data, []byte("\r")) // a line feed may follow
	data = data[:bytes.LastIndexAny(data, "\r\n")+1]
	if s.quote == 0 || bytes.IndexByte(data, s.quote) < 0 {
		return s.withoutEmptyRows(data)
	}
	if s.indexable(data) {
		x := &s.cutIndex
		s.index(x, data)
		for k := len(x.At) - 1; k > 0 && !x.Misplaced; k-- {
			if data[x.At[k]] == '\n' {
				return s.withoutEmptyRows(data[:x.At[k]+1])
			}
		}
	}
	return s.withoutEmptyRows(data[:s.cutSlowly(data)])
}

func (s *splitter) cutSlowly(data []byte) (end int) {
	var at []uint32
	for end < len(data) {
		var r record
		// A delimiter or line end of several bytes may be cut short at the end of data, and read as another.
		if r, at = s.scan(data, end, at[:0]); r.next == r.end || len(s.lineEnd) > 0 && r.next+len(s.delimiter) > len(data) {
			break
		}
		end = r.next
	}
	return end
}

// withoutEmptyRows returns the length of whole records without the empty rows at their end.
func (s *splitter) withoutEmptyRows(data []byte) int {
	if len(s.lineEnd) > 0 {
		return len(data)
	}
	content := len(bytes.TrimRight(data, " \t\r\n\x1a"+string(s.delimiter)))
	end := bytes.IndexAny(data[content:], "\r\n")
	switch {
	case content == 0:
		return 0
	case end < 0:
		return len(data)
	}
	return content + end + s.lineEndAt(data, content+end)
}

// split finds the cells of a chunk.
func (s *splitter) split(c *chunk.Chunk, rows *table.Rows) {
	data := c.Data
	if c.Last {
		data = data[:s.withoutEmptyRows(data)]
	}
	rows.Reset(len(s.names))
	if !s.splitRegular(data, rows) {
		s.splitSlowly(data, rows)
	}
	if c.Last && s.enough == 0 {
		s.noticeTotals(c, data, rows)
	}
}

// splitRegular succeeds if every line is a valid row, ended in the same way.
func (s *splitter) splitRegular(data []byte, rows *table.Rows) bool {
	if len(data) == 0 || data[len(data)-1] != '\n' || !s.indexable(data) || s.width < s.enough {
		return false
	}
	x := separators.Index{At: rows.At}
	s.index(&x, data)
	rows.At = x.At[:0]
	if x.Misplaced || x.Open || len(x.At)-1 != x.Feeds*s.width || x.Returns != 0 && x.Returns != x.Feeds || !x.ASCII && !utf8.Valid(data) {
		return false
	}
	returns := uint32(min(x.Returns, 1))
	padding := s.width - len(s.names)
	for k := s.width; k < len(x.At); k += s.width {
		end := x.At[k]
		if data[end] != '\n' || returns > 0 && (end == 0 || data[end-1] != '\r') ||
			padding > 0 && s.enough == 0 && end-returns-x.At[k-padding] != uint32(padding) {
			return false
		}
	}
	rows.Len, rows.At, rows.Stride, rows.Step, rows.Returns, rows.Quoted = x.Feeds, x.At, s.width, 1, returns > 0, x.Quoted
	return true
}

func (s *splitter) splitSlowly(data []byte, rows *table.Rows) {
	valid := utf8.Valid(data)
	rows.Quoted = s.quote != 0
	for i := 0; i < len(data); {
		first := len(rows.At)
		r, at := s.scan(data, i, rows.At)
		i, rows.At = r.next, at[:first]
		if r.comment || s.width > 1 && s.blank(data, r) {
			continue
		}
		fault := s.check(data, r, at[first:])
		if !valid && !fault.Fatal {
			if reason := chunk.NotUTF8(data[r.start:r.end]); reason != "" {
				fault = table.Fault{Reason: reason}
			}
		}
		if fault.Reason != "" {
			fault.Row, fault.Start, fault.End = rows.Len, r.start, r.end
			rows.Faults = append(rows.Faults, fault)
			continue
		}
		at = at[:first+2*min(r.fields, len(s.names))]
		for len(at) < first+2*len(s.names) { // spare fields, or those that As ignores
			at = table.AppendPair(at, r.end, r.end)
		}
		if r.next == r.end && s.isMissingRow(data[r.start:r.end]) {
			at[first+1] = uint32(r.start)
		}
		rows.At = table.AppendPair(at, r.start, r.end)
		rows.Len++
	}
}

// isMissingRow recognises how the writer ends a file whose last row has only missing values: see formatter.ending.
func (s *splitter) isMissingRow(text []byte) bool {
	rest, quoted := bytes.CutPrefix(text, []byte{s.quote, s.quote})
	return quoted && len(bytes.Trim(rest, string(s.delimiter))) == 0
}

func (s *splitter) columnName(field int) string {
	if field <= len(s.names) {
		return s.names[field-1]
	}
	return "Column" + strconv.Itoa(field)
}

// check returns what is wrong with a record, if anything.
func (s *splitter) check(data []byte, r record, at []uint32) table.Fault {
	const noQuote = "if quotes are plain text in this file, set Quote to engine.NoQuote"
	count := func(field, want int) table.Fault {
		fields := fmt.Sprintf("%d fields", r.fields)
		if r.fields == 1 {
			fields = "1 field"
		}
		return table.Fault{Column: s.columnName(field), Reason: fmt.Sprintf("the row %s has %s, not %d", chunk.Excerpt(data[r.start:r.end]), fields, want)}
	}
	switch {
	case r.unclosed > 0:
		return table.Fault{At: r.quoteAt, Column: s.columnName(r.unclosed), Fatal: true, Reason: "the quote that opens the field is never closed: " + noQuote}
	case r.stray > 0:
		// Text between two unrelated quotes may be many rows, and skipping them as one would hide that.
		spans := bytes.Contains(data[r.quoteAt:s.closingQuote(data, r.quoteAt)], []byte("\n"))
		return table.Fault{At: r.quoteAt, Column: s.columnName(r.stray), Fatal: spans, Reason: "text follows the closing quote: a quote within a quoted field must be doubled, and " + noQuote}
	case r.fields < cmp.Or(s.enough, len(s.names)-s.spare):
		return count(r.fields+1, cmp.Or(s.enough, len(s.names)-s.spare))
	case s.enough > 0:
		return table.Fault{}
	case r.fields > s.width:
		return count(s.width+1, s.width)
	}
	for field := len(s.names); 2*field < len(at); field++ {
		if text := data[at[2*field]+1 : at[2*field+1]]; len(bytes.Trim(text, " \t"+string(rune(s.quote)))) > 0 {
			return table.Fault{Column: s.columnName(field + 1), Reason: chunk.Excerpt(text) + " is in a column that has no name: set Names to name it"}
		}
	}
	return table.Fault{}
}

// noticeTotals points out a last row that looks like a spreadsheet's totals. It stays a row, since it may be one.
func (s *splitter) noticeTotals(c *chunk.Chunk, data []byte, rows *table.Rows) {
	if rows.Len == 0 || len(s.names) < 2 {
		return
	}
	start := int(rows.At[(rows.Len-1)*rows.Stride] + 1)
	text := data[start:min(len(data), start+32)]
	if !bytes.ContainsAny(text[:min(len(text), 2)], "TtGgSs") {
		return
	}
	if m := regexp.MustCompile(`^(?i)("?(?:(?:grand )?totals?|summe|sum|gesamt)):?"?[,;|\t]`).FindSubmatch(text); m != nil {
		rows.Notice = fmt.Sprintf("line %d looks like a row of totals, and was read as data: Comment: %q leaves it out", c.Line(start), m[1])
	}
}
