package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/format/table"
	"github.com/sluice/sluice/engine/internal/scalar"
)

const tooLong = ": is a quote left unclosed? If quotes are plain text in this file, set Quote to engine.NoQuote"

// Frame implements [table.Format].
func (f Format) Frame(file *chunk.File, enough int, quoting table.Quoting) (*table.Layout, error) {
	if f.LineDelimiter == "\n" || f.LineDelimiter == "\r\n" || f.LineDelimiter == "\r" {
		f.LineDelimiter = ""
	}
	f.AtTop, f.ShortRows = f.SkipLines > 0, f.PadShortRows
	for size := sniffBytes; ; size *= 8 {
		data, whole, err := file.Peek(min(size, chunk.MaxRecord))
		if err != nil {
			return nil, err
		}
		if other := otherText(data); other != "" && f.Delimiter == "" && f.SkipLines == 0 {
			return nil, fmt.Errorf("%s: %s", file, other)
		}
		best := f.sniff(data, whole, quoting)
		// A few rows are needed to tell a header from a title, but an unclosed quote must not be followed for ever.
		if n := len(best.rows); whole || n >= 4 || n >= 1 && size >= 4<<20 {
			layout, err := f.layout(file, best, enough)
			if err != nil {
				return nil, fmt.Errorf("%s, %w", file, err)
			}
			return layout, nil
		}
		if size >= chunk.MaxRecord {
			return nil, fmt.Errorf("%s, line %d: the record is longer than the limit of %d MB%s", file, f.SkipLines+1, chunk.MaxRecord>>20, tooLong)
		}
	}
}

func (f Format) layout(file *chunk.File, s *sample, enough int) (*table.Layout, error) {
	split := &splitter{scanner: s.scanner, columns: columns{names: f.Names, width: len(f.Names)}, enough: enough, pad: f.PadShortRows, newline: s.head.newline}
	layout := &table.Layout{
		Framing: chunk.Framing{Skip: len(s.head.data), LineEnd: string(s.head.newline), Cut: split.cut, NewCut: s.newCut, TooLong: tooLong},
		Names:   f.Names, Positional: f.NoHeader || f.Headless, Quote: s.quote, Escape: s.escape, Trim: s.trim, Padding: !f.KeepSpaces, Split: split.split,
	}
	if len(s.delimiter) > 0 {
		layout.Delimiter = s.delimiter[0]
	}
	if len(s.rows) == 0 {
		return layout, nil
	}
	head, continues, err := f.findHead(s, file.Alone)
	if err != nil {
		return nil, err
	}
	layout.Points = layout.Delimiter == ';' && hasOnlyPoints(s.rows[head.Body:])
	line := s.rows[head.First].Line
	if continues {
		f.Names = f.FirstNames
	}
	if err = s.checkFirstRow(head); err == nil {
		split.columns, err = s.columns(head, f)
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	layout.Names, layout.Spare, layout.Positional = split.names, split.spare, !head.HasHeader && !continues
	layout.Skip, layout.Notes = int(s.rows[head.First].Start), []string{s.describe(), "no header"}
	if head.HasHeader {
		layout.Skip, layout.Notes[1] = int(s.rows[head.Body-1].End), fmt.Sprintf("header on line %d", line)
	}
	others := f.forOtherFiles(head, split.names)
	layout.OtherFiles = others
	switch {
	case continues && !head.Certain:
		layout.Notices = []string{"it has no header like the first file's, so it was read as more of that table: set Header if every file has its own"}
	case others.Headless && f.Names == nil && file.Alone:
		layout.Notices = []string{fmt.Sprintf("line %d looks like data, so the columns are Column1, Column2...: set Header if it names them, or NoHeader if not", line)}
	case others.Headless && f.Names == nil:
		layout.InputNotice = "the first line looks like data, so the columns are Column1, Column2...: set Header if it names them, or NoHeader if not"
	case split.unnamed != "" && f.Names == nil:
		name := map[string]string{"first": split.names[0], "last": split.names[len(split.names)-1]}[split.unnamed]
		layout.Notices = []string{fmt.Sprintf("the rows have one more field than the header has names, so the %s column is %s: set Names if it is another that lacks its name", split.unnamed, name)}
	}
	if head.Remark != "" && file.Alone {
		layout.Notices = append(layout.Notices, head.Remark)
	} else if head.Remark != "" && !continues {
		layout.InputNotice = head.Remark
	}
	if len(s.lineEnd) == 0 && layout.LineEnd == "\n" {
		layout.Sync = split.sync
	}
	split.spacers = slices.ContainsFunc(head.Parts, func(p outline.Part) bool { return p.Role == outline.Title && !strings.HasPrefix(p.Label, "#") })
	layout.Above, layout.AboveLines = head.Parts, s.linesOf(head.Parts, file.String())
	return layout, split.watch(layout, file, s, head, f)
}

// hasOnlyPoints reports whether some column of the rows is of numbers with a decimal point, and none with a decimal comma.
func hasOnlyPoints(rows []outline.Row) (found bool) {
	for k := range outline.UsualWidth(rows) {
		var g scalar.Guess
		for _, r := range rows {
			if k < len(r.Cells) && !g.Hopeless() {
				g.Add(r.Cells[k].Text, &scalar.Conventions{})
			}
		}
		switch g.ProvenMark() {
		case scalar.Comma:
			return false
		case scalar.Point:
			found = true
		}
	}
	return found
}

// forOtherFiles returns the format for the other files of an input whose first has this head.
func (f Format) forOtherFiles(head outline.Head, names []string) Format {
	switch {
	case f.Header || f.NoHeader || f.Headless || f.HeaderRows > 0 || f.FirstHeader != nil:
	case head.HasHeader:
		f.FirstHeader, f.FirstNames = head.Names, names
	default:
		f.Headless = true
	}
	return f
}

// findHead returns the start of the table. continues reports a later part of a file that
// was split in pieces: it is as wide as the first, and lacks its header.
func (f Format) findHead(s *sample, alone bool) (head outline.Head, continues bool, err error) {
	o := f.Options
	head, err = outline.Find(s.rows, o)
	if f.FirstHeader == nil || head.HasHeader && head.Certain {
		return head, false, err
	}
	first, shared := s.rows[head.First], 0
	for _, c := range first.Cells {
		if len(c.Text) > 0 && slices.ContainsFunc(f.FirstHeader, func(name string) bool { return strings.EqualFold(name, string(c.Text)) }) {
			shared++
		}
	}
	asWide := len(first.Cells) == len(f.FirstHeader) || len(first.Cells) == len(f.FirstNames)
	continues = !alone && asWide && (shared == 0 || !head.HasHeader && 2*shared <= first.Filled())
	certain, remark := head.Certain, head.Remark
	o.Header, o.NoHeader = !continues, continues
	head, err = outline.Find(s.rows, o)
	head.Certain, head.Remark = certain, remark
	return head, continues, err
}

// linesOf returns the rows of the sample that some parts leave out.
func (s *sample) linesOf(parts []outline.Part, file string) (lines []*chunk.Problem) {
	for _, p := range parts {
		for i, r := range s.rows {
			if p.Start <= r.Start && r.Start < p.End {
				text := s.head.data[s.records[i].start:s.records[i].end]
				lines = append(lines, &chunk.Problem{File: file, Line: r.Line, Text: string(text), Reason: p.Role.Reason()})
			}
		}
	}
	return lines
}

func (s *sample) checkFirstRow(head outline.Head) error {
	first := s.records[head.First]
	text := s.head.data[first.start:first.end]
	switch reason := chunk.NotUTF8(text); {
	case first.fields > chunk.MaxColumns:
		return fmt.Errorf("the row has %d fields, more than the limit of %d columns", first.fields, chunk.MaxColumns)
	case s.titleInDoubt:
		return fmt.Errorf("%s could be a title above a table, or the header of one column: set SkipLines to %d to leave it out, or Header to keep one column", chunk.Excerpt(text), s.rows[head.First].LastLine)
	case !head.HasHeader:
		return nil
	case reason != "":
		return errors.New(reason)
	case bytes.IndexByte(text, 0) >= 0 && !bytes.Contains(s.delimiter, []byte{0}):
		return errors.New(`the header holds NUL bytes, so this is not UTF-8 text: set Charset to the file's encoding, such as "utf-16le"`)
	case first.unclosed > 0 || first.stray > 0:
		return errors.New("a quote in the header is not closed at the end of its field: set Delimiter if it is not a comma, semicolon, tab or pipe, or Quote to engine.NoQuote if quotes are plain text")
	}
	return nil
}

func (s *sample) describe() string {
	note := fmt.Sprintf("delimiter %q", s.delimiter)
	if len(s.delimiter) == 0 {
		note = "one column, no delimiter"
	}
	if s.quote == 0 {
		note += ", no quoting"
	}
	if s.escape != 0 {
		note += fmt.Sprintf(", quotes escaped by %c", s.escape)
	}
	if s.trim {
		note += ", spaces around unquoted values removed"
	}
	return note
}
