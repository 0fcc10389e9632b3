package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/table"
)

// NoQuote is the Quote of a file in which quotes are plain text.
const NoQuote = "none"

// Format holds what the user said of a CSV input. The rest is worked out for each file.
type Format struct {
	Delimiter, LineDelimiter, Quote, Comment string

	Names            []string
	SkipLines        int
	Header, NoHeader bool
	// Without either of these, text is trimmed only in a file with a space after each delimiter.
	TrimSpaces, KeepSpaces bool
	// Detected marks a NoHeader that the first file decided.
	Detected bool
}

// Name implements [table.Format].
func (Format) Name() string { return "ReadCSV" }

// Check refuses options that cannot work.
func (f Format) Check() error {
	switch quote := cmp.Or(f.Quote, `"`); {
	case quote != NoQuote && (len(quote) != 1 || quote[0] <= ' ' || quote[0] > '~'):
		return fmt.Errorf("the Quote must be one ASCII character or engine.NoQuote, not %q", quote)
	case f.Delimiter == `\t` || f.LineDelimiter == `\n`:
		return errors.New(`the delimiter is a backslash and a letter: write "\t" or "\n" in double quotes`)
	case f.LineDelimiter == "" && strings.ContainsAny(f.Delimiter, "\r\n"), f.Delimiter != "" && f.Delimiter == f.LineDelimiter:
		return fmt.Errorf("the Delimiter %q also ends lines", f.Delimiter)
	case quote != NoQuote && strings.Contains(f.Delimiter+f.LineDelimiter, quote):
		return fmt.Errorf("a delimiter holds the Quote %q", quote)
	case f.SkipLines < 0:
		return errors.New("SkipLines is negative")
	case f.TrimSpaces && f.KeepSpaces:
		return errors.New("both TrimSpaces and KeepSpaces are set")
	case f.Header && f.NoHeader:
		return errors.New("both Header and NoHeader are set")
	}
	for i, name := range f.Names {
		if name == "" || slices.Contains(f.Names[:i], name) {
			return fmt.Errorf("in Names, %q is empty or repeated", name)
		}
	}
	return nil
}

const (
	sniffBytes   = 64 << 10
	sniffRecords = 128
)

// Frame implements [table.Format].
func (f Format) Frame(file *chunk.File, enough int) (*table.Layout, error) {
	if f.LineDelimiter == "\n" || f.LineDelimiter == "\r\n" || f.LineDelimiter == "\r" {
		f.LineDelimiter = ""
	}
	for size := sniffBytes; ; size *= 8 {
		head, whole, err := file.Peek(min(size, chunk.MaxRecord))
		if err != nil {
			return nil, err
		}
		best := f.sniff(head, whole)
		// A few rows are needed to tell a header from a title, but an unclosed quote must not be followed for ever.
		if n := len(best.rows); whole || n >= 4 || n >= 1 && size >= 4<<20 {
			layout, err := f.layout(best, head, enough)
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

const tooLong = ": is a quote left unclosed? If quotes are plain text in this file, set Quote to engine.NoQuote"

// skipLines returns the offset after SkipLines lines, in which quotes mean nothing.
func (f Format) skipLines(head []byte) (offset int) {
	lines := newScanner("", f.LineDelimiter, "", 0)
	for n := 0; n < f.SkipLines && offset < len(head); n++ {
		r, _ := lines.scan(head, offset, nil)
		offset = r.next
	}
	return offset
}

// sniff reads the head in each dialect that the options leave open, and returns the best reading.
func (f Format) sniff(head []byte, whole bool) *sample {
	start := f.skipLines(head)
	delimiters := []string{"\t", ";", "|", ","}
	// Excel reads and writes a first line that names the delimiter.
	if r, _ := newScanner("", "", "", 0).scan(head[:min(len(head), start+8)], start, nil); r.end-r.start == 5 && bytes.HasPrefix(head[start:], []byte("sep=")) {
		delimiters, start = []string{string(head[start+4])}, r.next
	}
	if f.Delimiter != "" {
		delimiters = []string{f.Delimiter}
	}
	quote := cmp.Or(f.Quote, `"`)[0]
	if f.Quote == NoQuote {
		quote = 0
	}
	read := func(delimiter string, quote byte) *sample {
		s := readSample(newScanner(delimiter, f.LineDelimiter, f.Comment, quote), head, start, whole)
		s.findTable(f)
		return s
	}
	var best *sample
	var doubt bool
	for _, delimiter := range delimiters {
		if len(delimiters) > 1 && (delimiter == f.LineDelimiter || !bytes.Contains(head[start:], []byte(delimiter))) {
			continue
		}
		s := read(delimiter, quote)
		if s.badQuotes && f.Quote == "" && delimiter == "\t" { // tab-separated files often know no quoting
			if plain := read(delimiter, 0); plain.matching == len(plain.rows)-plain.first {
				s = plain
			}
		}
		doubt = doubt || s.titleInDoubt
		if best == nil || s.betterThan(best) {
			best = s
		}
	}
	if len(delimiters) > 1 && (best == nil || best.matching == 0) {
		best = read("", quote) // one column, in which any delimiter is text
		best.titleInDoubt = doubt
	}
	best.trim = f.TrimSpaces || !f.KeepSpaces && best.spacedDelimiters()
	return best
}

func (f Format) layout(s *sample, head []byte, enough int) (*table.Layout, error) {
	lineEnd := cmp.Or(f.LineDelimiter, chunk.LineEnd(head))
	split := &splitter{scanner: s.scanner, columns: columns{names: f.Names, width: len(f.Names)}, enough: enough}
	layout := &table.Layout{
		Framing: chunk.Framing{Skip: len(head), LineEnd: lineEnd, Cut: split.cut, TooLong: tooLong},
		Names:   f.Names, Positional: f.NoHeader, Quote: s.quote, Trim: s.trim, Padding: !f.KeepSpaces, Semicolons: string(s.delimiter) == ";", Split: split.split,
	}
	if len(s.rows) == 0 {
		return layout, nil
	}
	first := s.rows[s.first]
	line := 1 + bytes.Count(head[:first.start], []byte(lineEnd))
	header := f.Header || !f.NoHeader && s.hasHeader()
	if err := s.checkFirstRow(head, header); err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	var err error
	if split.columns, err = s.columns(header, f.Names); err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	layout.Names, layout.Spare, layout.Positional, layout.Skip = split.names, split.spare, !header, first.start

	settled := f
	settled.Header, settled.NoHeader, settled.Detected = header, !header, f.Detected || !header && !f.NoHeader
	layout.Settled = settled
	layout.Notes = []string{s.describe(), "no header"}
	if header {
		layout.Skip, layout.Notes[1] = first.next, "header on line "+strconv.Itoa(line)
	}
	if s.first > 0 {
		title := s.rows[0]
		layout.Notices = append(layout.Notices, fmt.Sprintf("the header is on line %d, so the title above it was skipped: %s", line, chunk.Excerpt(head[title.start:title.end])))
	}
	if settled.Detected && f.Names == nil {
		layout.Notices = append(layout.Notices, fmt.Sprintf("line %d looks like data, so the columns are Column1, Column2...: set Header if it names them, or NoHeader if not", line))
	}
	layout.Notes = append(layout.Notes, layout.Notices...)
	return layout, nil
}

func (s *sample) checkFirstRow(head []byte, header bool) error {
	first := s.rows[s.first]
	text := head[first.start:first.end]
	switch reason := chunk.NotUTF8(text); {
	case first.fields > chunk.MaxColumns:
		return fmt.Errorf("the row has %d fields, more than the limit of %d columns", first.fields, chunk.MaxColumns)
	case s.titleInDoubt:
		return fmt.Errorf("%s could be a title above a table, or the header of one column: set SkipLines to leave it out, or a Delimiter that the file does not hold to keep one column", chunk.Excerpt(text))
	case !header:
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
	if s.trim {
		note += ", spaces around unquoted values removed"
	}
	return note
}
