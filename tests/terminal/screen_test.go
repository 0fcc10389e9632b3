//go:build unix

package terminal_test

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// A screen is what a terminal shows after some output, with its scrollback.
type screen struct {
	width, height int
	rows          [][]string // a cell each; a wide character is followed by an empty one
	row, column   int
}

var controlSequence = regexp.MustCompile(`^\x1b\[([?\d;]*)([A-Za-z])`)

func render(output string, width, height int) *screen {
	s := &screen{width: width, height: height, rows: [][]string{nil}}
	for output != "" {
		if m := controlSequence.FindStringSubmatch(output[:min(len(output), 16)]); m != nil {
			s.control(m[1], m[2])
			output = output[len(m[0]):]
			continue
		}
		r, size := utf8.DecodeRuneInString(output)
		output = output[size:]
		switch r {
		case '\r':
			s.column = 0
		case '\n':
			s.down()
		case '\t':
			s.column += 8 - s.column%8
		default:
			s.put(r)
		}
	}
	return s
}

func (s *screen) down() {
	if s.row++; s.row == len(s.rows) {
		s.rows = append(s.rows, nil)
	}
}

func (s *screen) put(r rune) {
	cells := displaywidth.Rune(r)
	if cells == 0 {
		return
	}
	if s.column+cells > s.width {
		s.column = 0
		s.down()
	}
	for len(s.rows[s.row]) < s.column+cells {
		s.rows[s.row] = append(s.rows[s.row], " ")
	}
	copy(s.rows[s.row][s.column:s.column+cells], []string{string(r), ""})
	s.column += cells
}

func (s *screen) control(parameter, command string) {
	n, _ := strconv.Atoi(parameter)
	top := max(len(s.rows)-s.height, 0)
	switch command {
	case "A":
		s.row = max(s.row-max(n, 1), top)
	case "C":
		s.column += max(n, 1)
	case "H":
		s.row, s.column = top, 0
	case "J":
		clear(s.rows[s.row+1:])
		fallthrough
	case "K":
		s.rows[s.row] = s.rows[s.row][:min(s.column, len(s.rows[s.row]))]
	}
}

// text is the screen with ▌ at the cursor.
func (s *screen) text() string {
	lines := make([]string, len(s.rows))
	for i, cells := range s.rows {
		line := strings.Join(cells, "")
		if i == s.row {
			at := min(s.column, len(cells))
			line = strings.Join(cells[:at], "") + strings.Repeat(" ", s.column-at) + "▌" + strings.Join(cells[at:], "")
		}
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}
