// Package text reads and writes lines: plain, under a regular expression, or as single values.
//
// text.go splits lines into cells for package table, matcher.go runs the regular expression, and write.go writes.
package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/separators"
	"github.com/sluice/sluice/engine/internal/format/table"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// Format describes a text input.
type Format struct {
	// LineDelimiter ends lines. If empty, a line feed does, with or without a carriage return before it.
	LineDelimiter string
	Comment       string
	SkipLines     int
	// Pattern, if not empty, gives a column for each of its named groups.
	Pattern string
	// Primitives trims each line, and leaves out those that are empty.
	Primitives bool
}

// Name implements [table.Format].
func (f Format) Name() string {
	if f.Primitives {
		return "ReadPrimitives"
	}
	return "ReadText"
}

type splitter struct {
	Format
	lineEnd []byte
	pattern *matcher
	groups  [][]int // for each column, the groups of that name
}

// Check refuses options that cannot work.
func (f Format) Check() error {
	if f.SkipLines < 0 {
		return errors.New("SkipLines is negative")
	}
	_, _, err := f.newSplitter()
	return err
}

func (f Format) newSplitter() (s *splitter, names []string, err error) {
	s = &splitter{Format: f}
	if f.Pattern == "" {
		return s, []string{"Value"}, nil
	}
	if s.pattern, err = newMatcher(f.Pattern); err != nil {
		return nil, nil, fmt.Errorf("the Pattern is not valid: %w", err)
	}
	for group, name := range s.pattern.SubexpNames() {
		if k := slices.Index(names, name); k >= 0 {
			s.groups[k] = append(s.groups[k], group)
		} else if name != "" {
			names, s.groups = append(names, name), append(s.groups, []int{group})
		}
	}
	if names == nil {
		return nil, nil, errors.New(`the Pattern has no named groups: write each column as (?P<name>...)`)
	}
	return s, names, nil
}

// Frame implements [table.Format].
func (f Format) Frame(file *chunk.File, _ int, _ table.Quoting) (*table.Layout, error) {
	s, names, err := f.newSplitter()
	if err != nil {
		return nil, err
	}
	layout := &table.Layout{Names: names, Verbatim: s.pattern == nil, Split: s.split}
	for size := 64 << 10; ; size *= 8 {
		head, whole, err := file.Peek(min(size, chunk.MaxRecord))
		if err != nil {
			return nil, err
		}
		s.lineEnd = []byte(cmp.Or(f.LineDelimiter, chunk.LineEnd(head)))
		skip, skipped := 0, 0
		for ; skipped < f.SkipLines && skip < len(head); skipped++ {
			_, skip = s.line(head, skip)
		}
		if whole || skip < len(head) {
			layout.Framing = chunk.Framing{Skip: skip, LineEnd: string(s.lineEnd), Cut: s.cut, TooLong: ": set LineDelimiter if something else ends its lines"}
			if len(s.lineEnd) == 1 {
				layout.Sync = chunk.SyncLines(s.lineEnd[0])
			}
			return layout, nil
		}
		if size >= chunk.MaxRecord {
			return nil, fmt.Errorf("%s: SkipLines passes more than the limit of %d MB", file, chunk.MaxRecord>>20)
		}
	}
}

// line returns where the line at data[start] ends, and where the next one starts.
func (s *splitter) line(data []byte, start int) (end, next int) {
	n := bytes.Index(data[start:], s.lineEnd)
	end, next = start+n, start+n+len(s.lineEnd)
	if n < 0 {
		end, next = len(data), len(data)
	}
	if s.LineDelimiter == "" && end > start && data[end-1] == '\r' {
		end--
	}
	return end, next
}

func (s *splitter) cut(data []byte) (end int) {
	if len(s.lineEnd) == 1 {
		return bytes.LastIndexByte(data, s.lineEnd[0]) + 1
	}
	for { // from the front, since a delimiter such as "||" can overlap itself
		n := bytes.Index(data[end:], s.lineEnd)
		if n < 0 {
			return end
		}
		end += n + len(s.lineEnd)
	}
}

func (s *splitter) split(c *chunk.Chunk, _ *table.Finding, rows *table.Rows) {
	data := c.Data
	rows.Reset(max(1, len(s.groups)))
	if s.splitPlain(data, rows) {
		return
	}
	valid := utf8.Valid(data)
	for start, next := 0, 0; start < len(data); start = next {
		var end int
		end, next = s.line(data, start)
		line, reason := data[start:end], ""
		if s.Comment != "" && bytes.HasPrefix(line, []byte(s.Comment)) || (s.Primitives || s.pattern != nil) && len(scalar.Trim(line)) == 0 {
			continue
		}
		if !valid {
			reason = chunk.NotUTF8(line)
		}
		switch {
		case reason != "":
		case s.pattern != nil:
			if !s.match(line, start, rows) {
				reason = "the line " + chunk.Excerpt(line) + " does not match the Pattern"
			}
		case s.Primitives:
			lead := len(line) - len(bytes.TrimLeft(line, " \t\r\n"))
			rows.At = table.AppendPair(rows.At, start+lead, start+len(bytes.TrimRight(line, " \t\r\n")))
		default:
			rows.At = table.AppendPair(rows.At, start, end)
		}
		if reason != "" {
			rows.Faults = append(rows.Faults, table.Fault{Row: rows.Len, Start: start, End: end, Reason: reason})
			continue
		}
		rows.At = table.AppendPair(rows.At, start, end)
		rows.Len++
	}
}

// splitPlain succeeds if all lines are valid and end in a bare line feed.
func (s *splitter) splitPlain(data []byte, rows *table.Rows) bool {
	if s.pattern != nil || s.Primitives || s.Comment != "" || string(s.lineEnd) != "\n" || !bytes.HasSuffix(data, s.lineEnd) {
		return false
	}
	x := separators.Index{At: rows.At}
	x.Find(data, '\n', separators.NoQuote)
	rows.At = x.At[:0]
	if x.Returns > 0 || !x.ASCII && !utf8.Valid(data) {
		return false
	}
	rows.Len, rows.At, rows.Stride, rows.Step = x.Feeds, x.At, 1, 1
	return true
}

// match adds the cells of a line, which starts at offset, if it matches the pattern.
func (s *splitter) match(line []byte, offset int, rows *table.Rows) bool {
	memory, _ := rows.Scratch.(*search)
	if memory == nil {
		memory = &search{}
		rows.Scratch = memory
	}
	found := s.pattern.find(line, memory)
	if found == nil {
		return false
	}
	for _, groups := range s.groups {
		start, end := 0, 0
		for _, g := range groups {
			if found[2*g] >= 0 {
				start, end = found[2*g], found[2*g+1]
				break
			}
		}
		rows.At = table.AppendPair(rows.At, offset+start, offset+end)
	}
	return true
}
