package table

import (
	"bufio"
	"io"
	"strings"

	"github.com/sluice/sluice/display/internal/pretty"
)

// measuredRows is how many rows a [Stream] holds to choose its columns' widths.
const measuredRows = 1000

// A Stream writes a table of any length in bounded memory, with nothing cut. A
// late value that is wider than its column pushes the rest of its line to the right.
type Stream struct {
	// Markdown, if set before the first row, makes it a table of Markdown.
	Markdown bool

	out     *bufio.Writer
	head    Table
	columns func() []Column

	// These are set once the head is written.
	styles []style
	widths []int
	bottom string
}

// NewStream starts a table. Nothing is written before the head is full or [Stream.Close] is called.
// Only then is columns called, since reading the data may settle their types.
func NewStream(w io.Writer, columns func() []Column) *Stream {
	return &Stream{out: bufio.NewWriterSize(w, 64<<10), columns: columns}
}

// Add writes a row. It does not keep the slice.
func (s *Stream) Add(row []any) error {
	if s.widths == nil {
		s.head.Rows = append(s.head.Rows, append([]any(nil), row...))
		if len(s.head.Rows) == measuredRows {
			return s.writeHead()
		}
		return nil
	}
	return s.writeLine(func(c int) string { return formatCell(row[c], s.styles[c], pretty.Whole).text })
}

// writeLine writes a row of the body, for which tablewriter would take some 30 µs.
func (s *Stream) writeLine(textOf func(column int) string) error {
	rule := "│"
	if s.Markdown {
		rule = "|"
	}
	for c, width := range s.widths {
		text := textOf(c)
		if s.Markdown {
			text = markdownText(text)
		}
		_, _ = s.out.WriteString(rule + " " + pad(text, width, s.styles[c].numbers) + " ")
	}
	_, err := s.out.WriteString(rule + "\n") // a bufio.Writer keeps its first error
	return err
}

// Close ends the table.
func (s *Stream) Close() error {
	if s.widths == nil {
		if err := s.writeHead(); err != nil {
			return err
		}
	}
	_, _ = s.out.WriteString(s.bottom)
	return s.out.Flush()
}

func (s *Stream) writeHead() error {
	s.head.Columns = s.columns()
	cells, styles := s.head.format(pretty.Whole)
	blocks := s.head.fit(cells, 0)
	if blocks == nil {
		return nil // there are no columns
	}
	s.styles, s.widths = styles, blocks[0].widths
	if s.Markdown {
		return s.writeMarkdownHead(cells)
	}
	drawn := min(len(cells), 1) // one row brings the rule under the header
	text, err := s.head.draw(cells[:drawn], styles, blocks[0])
	if err != nil {
		return err
	}
	lastLine := strings.LastIndexByte(strings.TrimSuffix(text, "\n"), '\n') + 1
	s.bottom, s.head.Rows = text[lastLine:], nil
	_, err = s.out.WriteString(text[:lastLine])
	for i := drawn; i < len(cells) && err == nil; i++ {
		err = s.writeLine(func(c int) string { return cells[i][c].text })
	}
	return err
}
