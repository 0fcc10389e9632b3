package editor

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/clipperhouse/displaywidth"
	"golang.org/x/term"
)

const (
	bracketPastes   = "\x1b[?2004h"
	unbracketPastes = "\x1b[?2004l"
	eraseBelow      = "\x1b[J"
	tabCells        = 4
	mostMatchRows   = 10
)

// A view draws an entry. It wraps lines itself, short of the last column, so that
// it always knows where the cursor is.
type view struct {
	out                  *os.File
	prompt, continuation string

	shown     []string // the rows on the screen
	cursorRow int      // which of them holds the cursor
	atEnd     bool     // the cursor follows the last of them
}

func newView(c Config) view {
	enableEscapes(c.Out)
	return view{out: c.Out, prompt: c.Prompt, continuation: c.Continuation}
}

// write ignores errors: when the terminal has gone, reading from it fails too.
func (v *view) write(s string) { _, _ = v.out.WriteString(s) }

func (v *view) size() (width, height int) {
	width, height, err := term.GetSize(int(v.out.Fd()))
	if err != nil || width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}

// freshLine writes a row of spaces, which wraps only if something stands before it.
func (v *view) freshLine() {
	width, _ := v.size()
	v.write(strings.Repeat(" ", width) + "\r" + eraseBelow)
}

func (v *view) begin() {
	v.freshLine()
	v.write(bracketPastes)
	v.shown, v.cursorRow = nil, 0
}

func (v *view) clearScreen() {
	v.write("\x1b[H\x1b[2J")
	v.shown, v.cursorRow = nil, 0
}

// end leaves the whole entry on the screen, wrapped by the terminal so that it copies as it was typed.
func (v *view) end(text []rune, mark string) {
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = v.promptOf(i) + visible(line)
	}
	lines[len(lines)-1] += mark
	v.write(unbracketPastes + v.repaint(lines) + "\r\n")
}

func (v *view) promptOf(line int) string {
	if line == 0 {
		return v.prompt
	}
	return v.continuation
}

// draw shows the entry, and under it a note or the matches of a completion.
func (v *view) draw(n entry, note string, matches []string) {
	width, height := v.size()
	rows, row, column := v.layOut(n, width-1)
	below := columns(matches, width-1, min(mostMatchRows, max(height/2, 2)))
	if note != "" {
		below = append(below, displaywidth.TruncateString(visible(note), width-1, "…"))
	}
	// Rows that have scrolled off cannot be redrawn, so a tall entry shows the part around the cursor.
	if room := max(height-len(below), 1); len(rows) > room {
		first := min(max(row-room/2, 0), len(rows)-room)
		rows, row = rows[first:first+room], row-first
	}
	rows = append(rows, below...)

	out := v.repaint(rows)
	last := len(rows) - 1
	v.shown, v.cursorRow = rows, row
	v.atEnd = row == last && column == displaywidth.String(rows[last])
	if !v.atEnd {
		out += move(last-row, 'A') + "\r" + move(column, 'C')
	}
	v.write(out)
}

// repaint returns what replaces the rows on the screen, leaving the cursor after
// the new ones. For typing at the end, that is only what was typed.
func (v *view) repaint(rows []string) string {
	text := strings.Join(rows, "\r\n")
	if v.shown == nil {
		return text
	}
	if added, ok := strings.CutPrefix(text, strings.Join(v.shown, "\r\n")); ok && v.atEnd {
		return added
	}
	return "\r" + move(v.cursorRow, 'A') + eraseBelow + text
}

func move(cells int, direction rune) string {
	if cells <= 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", cells, direction)
}

// layOut breaks the entry into rows of at most width cells, and finds the cursor's row and column.
func (v *view) layOut(n entry, width int) (rows []string, cursorRow, cursorColumn int) {
	before := string(n.text[:n.cursor])
	cursorLine := strings.Count(before, "\n")
	cursorOffset := len(visible(before[strings.LastIndexByte(before, '\n')+1:]))

	for i, line := range strings.Split(string(n.text), "\n") {
		row, column, offset := v.promptOf(i), displaywidth.String(v.prompt), 0
		mark := func() {
			if i == cursorLine && offset <= cursorOffset {
				cursorRow, cursorColumn = len(rows), column
			}
		}
		for glyphs := displaywidth.StringGraphemes(visible(line)); glyphs.Next(); {
			if column+glyphs.Width() > width {
				rows, row, column = append(rows, row), "", 0
			}
			mark()
			row, column, offset = row+glyphs.Value(), column+glyphs.Width(), offset+len(glyphs.Value())
		}
		mark()
		rows = append(rows, row)
	}
	return rows, cursorRow, cursorColumn
}

// visible gives a line as it is drawn: tabs as spaces, other control characters as escapes.
func visible(line string) string {
	var b strings.Builder
	for _, r := range line {
		switch {
		case r == '\t':
			b.WriteString(strings.Repeat(" ", tabCells))
		case unicode.IsControl(r):
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// columns lays out words in at most height rows, the last of which counts any that do not fit.
func columns(words []string, width, height int) []string {
	cell := 1
	for _, word := range words {
		cell = max(cell, displaywidth.String(visible(word))+2)
	}
	across := max(width/cell, 1)
	var rows []string
	for len(words) > 0 {
		if len(rows) == height-1 && len(words) > across {
			return append(rows, fmt.Sprintf("… %d more", len(words)))
		}
		row, n := "", min(across, len(words))
		for _, word := range words[:n] {
			row += visible(word) + strings.Repeat(" ", cell-displaywidth.String(visible(word)))
		}
		rows, words = append(rows, displaywidth.TruncateString(strings.TrimRight(row, " "), width, "…")), words[n:]
	}
	return rows
}
