package csv

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/format/table"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// A rowReader turns records into the rows of package outline.
type rowReader struct {
	*scanner
	newline []byte // what is counted to number the lines
	line    int64  // that of the next record
	gap     outline.Gap

	at    []uint32
	cells []outline.Cell
}

// each passes the rows of data from offset i on to visit, until that returns false. data is at offset base in its
// file, and has whole records. Comments and empty rows are left out. A row's memory serves the next.
//
// A quote that is never closed would hide the rest of the file, so its line is taken as if it had no quotes.
func (rr *rowReader) each(data []byte, i int, base int64, visit func(record, outline.Row) bool) {
	for i < len(data) {
		var r record
		r, rr.at = rr.scan(data, i, rr.at[:0])
		if r.unclosed > 0 {
			unclosed, quoteAt := r.unclosed, r.quoteAt
			r, rr.at = rr.withQuotes(0, 0).scan(data, i, rr.at[:0])
			r.unclosed, r.quoteAt = unclosed, quoteAt
		}
		row := outline.Row{Line: rr.line, Start: base + int64(r.start), End: base + int64(r.next), Gap: rr.gap}
		row.LastLine = row.Line + int64(bytes.Count(data[r.start:r.end], rr.newline))
		i, rr.line = r.next, row.LastLine+int64(bytes.Count(data[r.end:r.next], rr.newline))
		if r.comment {
			continue
		}
		row.Cells = rr.cellsOf(data, r)
		switch {
		case rr.blank(data, r):
			rr.gap = outline.BlankLine
		case row.Filled() == 0 && (rr.quote == 0 || bytes.IndexByte(data[r.start:r.end], rr.quote) < 0):
			rr.gap = max(rr.gap, outline.EmptyCells)
			if string(data[r.end:r.next]) == "\r\n" {
				rr.gap = max(rr.gap, outline.SheetRow)
			}
		default:
			rr.gap = outline.NoGap
			if !visit(r, row) {
				return
			}
		}
	}
}

// cellsOf returns the cells of the record that was scanned last.
func (rr *rowReader) cellsOf(data []byte, r record) []outline.Cell {
	rr.cells = rr.cells[:0]
	for k := 0; k < min(len(rr.at), 2*chunk.MaxColumns); k += 2 {
		text, quoted := data[rr.at[k]+1:rr.at[k+1]], false
		if r.unclosed == 0 {
			text, quoted = rr.content(text)
		}
		cell := outline.Cell{Text: scalar.Trim(text), Quoted: quoted}
		if len(rr.null) > 0 && slices.Contains(rr.null, string(cell.Text)) && outline.KindOf(cell.Text) == outline.Word {
			cell.Kind = outline.Missing
		}
		rr.cells = append(rr.cells, cell)
	}
	return rr.cells
}

// content returns a field without its quotes.
func (s *scanner) content(field []byte) (text []byte, quoted bool) {
	if len(field) < 2 || s.quote == 0 || field[0] != s.quote {
		return field, false
	}
	text = field[1 : len(field)-1]
	if s.escape != 0 || bytes.IndexByte(text, s.quote) >= 0 {
		text = table.Unescape(nil, text, s.quote, s.escape)
	}
	return text, true
}
