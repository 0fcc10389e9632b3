package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/format/separators"
	"github.com/sluice/sluice/engine/internal/format/table"
)

// A splitter cuts one file into chunks, and chunks into cells.
type splitter struct {
	*scanner
	columns
	// enough, if positive, replaces the rules of columns: a row needs so many fields, and may have any more.
	enough  int
	pad     bool   // rows may be short
	spacers bool   // the file is a report, in which a row of bare delimiters is space, and no row of missing values
	newline []byte // what is counted to number the lines
	lookout watch

	cutIndex separators.Index // cuts are made one at a time
}

// indexable reports whether package separators knows the dialect, as far as data uses it.
func (s *splitter) indexable(data []byte) bool {
	const longest = 4 << 20 // past this, the index of one bad record could take much memory
	return len(data) <= longest && len(s.lineEnd) == 0 && (len(s.delimiter) == 0 || len(s.delimiter) == 1 && s.delimiter[0] != 0) &&
		(len(s.comment) == 0 || !bytes.Contains(data, s.comment)) && (s.escape == 0 || bytes.IndexByte(data, s.escape) < 0)
}

func (s *splitter) index(x *separators.Index, data []byte) {
	delimiter := byte('\n')
	if len(s.delimiter) > 0 {
		delimiter = s.delimiter[0]
	}
	x.Find(data, delimiter, cmp.Or(s.quote, separators.NoQuote))
}

// split finds the cells of a chunk.
func (s *splitter) split(c *chunk.Chunk, found *table.Finding, rows *table.Rows) {
	data, parts := c.Data, partsIn(c, found)
	var rest *outline.Part
	if n := len(parts) - 1; n >= 0 && parts[n].End == outline.ToTheEnd {
		rest, parts = &parts[n], parts[:n]
		data = data[:max(0, rest.Start-c.Offset)]
	}
	// Parts that follow each other up to the end have only empty rows between them.
	body := len(data)
	if c.Last || rest != nil {
		body = s.withoutEmptyRows(data)
		for n := len(parts) - 1; n >= 0 && parts[n].End-c.Offset >= int64(body); n-- {
			body = s.withoutEmptyRows(data[:max(0, parts[n].Start-c.Offset)])
		}
	}
	inBody, _ := slices.BinarySearchFunc(parts, c.Offset+int64(body), func(p outline.Part, offset int64) int { return cmp.Compare(p.Start, offset) })
	rows.Reset(len(s.names))
	if inBody > 0 || !s.splitRegular(data[:body], rows) {
		s.splitSlowly(c, data[:body], parts[:inBody], rows)
	}
	s.lookAtQuotes(c, data[:body], rows)
	s.lookAtEnd(c, data[:body], rows)
	for _, p := range parts[inBody:] {
		s.leaveOut(c, p, rows)
	}
	if rest != nil {
		s.leaveOut(c, *rest, rows)
	}
}

// partsIn returns those that are left out and lie in a chunk, wholly or not.
func partsIn(c *chunk.Chunk, found *table.Finding) []outline.Part {
	if found == nil {
		return nil
	}
	first := sort.Search(len(found.Parts), func(i int) bool { return found.Parts[i].End > c.Offset })
	end := sort.Search(len(found.Parts), func(i int) bool { return found.Parts[i].Start >= c.Offset+int64(len(c.Data)) })
	return found.Parts[first:end]
}

// leaveOut lists the rows of a part that lie in a chunk, and returns where they end.
func (s *splitter) leaveOut(c *chunk.Chunk, p outline.Part, rows *table.Rows) (end int) {
	end = int(min(p.End-c.Offset, int64(len(c.Data))))
	s.rowReader(rows).each(c.Data[:end], int(max(0, p.Start-c.Offset)), c.Offset, func(r record, _ outline.Row) bool {
		fault := table.Fault{Row: rows.Len, Start: r.start, End: r.end, Reason: p.Role.Reason(), LeftOut: true}
		rows.Faults = append(rows.Faults, fault)
		return true
	})
	if p.Start >= c.Offset && !s.startsWith(c.Data[p.Start-c.Offset:end], p) {
		start := int(p.Start - c.Offset)
		changed := table.Fault{Row: rows.Len, Start: start, End: start, Fatal: true, Reason: "the file has changed since it was first read: call ReadCSV again"}
		rows.Faults = append(rows.Faults, changed)
	}
	return end
}

// startsWith reports that data starts with the row that a survey saw at the start of a part.
func (s *splitter) startsWith(data []byte, p outline.Part) (same bool) {
	rr := rowReader{scanner: s.scanner, newline: s.newline}
	rr.each(data, 0, 0, func(_ record, row outline.Row) bool {
		same = row.Label() == p.Label
		return false
	})
	return same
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
	watched, sentinel := s.lookout.start != nil, max(s.lookout.sentinel, 0)-s.width
	for k := s.width; k < len(x.At); k += s.width {
		end := x.At[k]
		if data[end] != '\n' || returns > 0 && (end == 0 || data[end-1] != '\r') ||
			padding > 0 && s.enough == 0 && end-returns-x.At[k-padding] != uint32(padding) {
			return false
		}
		if cell := x.At[k+sentinel] + 1; !startsValue[data[cell]] && (watched || s.spacers) {
			start, next := int(x.At[k-s.width]+1), int(end+1)
			isEmpty := next-start == s.width+int(returns)
			if isEmpty && s.spacers {
				return false
			}
			if isEmpty || s.isOdd(data[cell:min(x.At[k+sentinel+1], end-returns)], start, next) {
				s.look(data, start, rows)
			}
		}
	}
	rows.Len, rows.At, rows.Stride, rows.Step, rows.Returns, rows.Quoted = x.Feeds, x.At, s.width, 1, returns > 0, x.Quoted
	return true
}

func (s *splitter) splitSlowly(c *chunk.Chunk, data []byte, parts []outline.Part, rows *table.Rows) {
	valid := utf8.Valid(data)
	rows.Quoted = s.quote != 0
	afterGap := false
	for i := 0; i < len(data); {
		if len(parts) > 0 && parts[0].Start-c.Offset <= int64(i) {
			i, parts = max(i, s.leaveOut(c, parts[0], rows)), parts[1:]
			continue
		}
		first := len(rows.At)
		r, at := s.scan(data, i, rows.At)
		i, rows.At = r.next, at[:first]
		if r.comment {
			continue
		}
		blank := s.width > 1 && s.blank(data, r)
		isGap := blank || r.end-r.start == (r.fields-1)*len(s.delimiter)
		if k := first + 2*max(s.lookout.sentinel, 0); isGap && !afterGap || k < len(at) && s.isOdd(data[at[k]+1:at[k+1]], r.start, r.next) {
			s.look(data, r.start, rows)
		}
		afterGap = isGap
		// Empty rows go with a part that they set off, wherever the chunks are cut.
		if isGap && len(parts) > 0 {
			if start := max(int(parts[0].Start-c.Offset), r.start); s.withoutEmptyRows(data[r.start:start]) == 0 {
				i = max(i, start)
				continue
			}
		}
		if blank || isGap && s.spacers && s.width > 1 {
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
			if fault.Remedy != "" && c.Last && r.next == len(c.Data) {
				fault.Remedy += "; SkipFooter: 1 leaves out the last line"
			}
			rows.Faults = append(rows.Faults, fault)
			continue
		}
		at = at[:first+2*min(r.fields, len(s.names))]
		for len(at) < first+2*len(s.names) { // spare fields, padding, or those that As ignores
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
	count := func(field, want int, remedy string) table.Fault {
		fields := fmt.Sprintf("%d fields", r.fields)
		if r.fields == 1 {
			fields = "1 field"
		}
		return table.Fault{Column: s.columnName(field), Remedy: remedy, Reason: fmt.Sprintf("the row %s has %s, not %d", chunk.Excerpt(data[r.start:r.end]), fields, want)}
	}
	switch {
	case r.unclosed > 0:
		return table.Fault{At: r.quoteAt, Column: s.columnName(r.unclosed), Fatal: true, Reason: "the quote that opens the field is never closed: " + s.quoteRemedy(data[r.start:r.end])}
	case r.stray > 0:
		// Text between two unrelated quotes may be many rows, and skipping them as one would hide that.
		spans := bytes.Contains(data[r.quoteAt:s.closingQuote(data, r.quoteAt)], []byte("\n"))
		return table.Fault{At: r.quoteAt, Column: s.columnName(r.stray), Fatal: spans, Reason: "text follows the closing quote: a quote within a quoted field must be doubled, and " + s.quoteRemedy(data[r.start:r.end])}
	case r.fields < cmp.Or(s.enough, len(s.names)-s.spare) && !s.pad:
		return count(r.fields+1, cmp.Or(s.enough, len(s.names)-s.spare), "PadShortRows fills short rows with missing values")
	case s.enough > 0:
		return table.Fault{}
	case r.fields > s.width:
		return count(s.width+1, s.width, fmt.Sprintf("if the further fields are columns, give %d Names and set PadShortRows", r.fields))
	}
	for field := len(s.names); 2*field < len(at); field++ {
		if text := data[at[2*field]+1 : at[2*field+1]]; len(bytes.Trim(text, " \t"+string(rune(s.quote)))) > 0 {
			return table.Fault{Column: s.columnName(field + 1), Reason: chunk.Excerpt(text) + " is in a column that has no name: set Names to name it"}
		}
	}
	return table.Fault{}
}

func (s *splitter) quoteRemedy(record []byte) string {
	if s.escape == 0 && bytes.Contains(record[:min(len(record), 64<<10)], []byte{'\\', s.quote}) {
		return "if a backslash escapes quotes in this file, set Escape to `\\`"
	}
	return "if quotes are plain text in this file, set Quote to engine.NoQuote"
}
