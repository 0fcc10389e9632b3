// Package table is the source for text that splits into rows of cells: CSV, lines, and lines under a pattern.
//
// A [Format] finds the cells (rows.go). [New] looks at the start of the input and guesses
// the types (guess.go), and gives a [Source] (source.go, notes.go). A job's reader (reader.go) makes
// a parser for each wanted column of each file (parsers.go), and its cursors (cursor.go) parse
// one column at a time (columns.go), with fast paths in fast.go and short.go. marks.go matches the user's
// words for a missing value. A late value that does not fit a guessed type restarts the job (widen.go), and so
// does one that fits but overturns the guess (watch.go). Where a long file's table ends is found on the way (findings.go).
package table

import (
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/outline"
)

// A Format splits one kind of text. Its concrete type must survive encoding/gob.
type Format interface {
	// Name is that of the call that reads it, such as ReadCSV.
	Name() string

	// Frame peeks at the start of a file and works out its layout. If enough is positive, a row needs
	// only so many cells, and any others are ignored. quoting is that of an earlier [Finding], or 0.
	Frame(file *chunk.File, enough int, quoting Quoting) (*Layout, error)
}

// A Layout describes one file.
type Layout struct {
	chunk.Framing
	// Names are those of the columns. An empty file may have none.
	Names []string
	// Spare counts the last names that are columns only once they hold a value: spreadsheets pad rows with empty ones.
	Spare int
	// Positional reports that the file itself names no columns.
	Positional bool
	// Delimiter is the first byte of the file's, or 0. It hints at the decimal mark.
	Delimiter byte
	// Points says that the first rows have decimal points, and no decimal comma. Semicolons are then no such hint.
	Points bool
	// Notes tell what was decided. Notices are those that the user may well want to overrule.
	Notes, Notices []string
	// InputNotice is about all the files of the input, or is "".
	InputNotice string
	// OtherFiles is the format for the input's other files, with what they must have in common decided. It may be nil.
	OtherFiles Format

	// Above are the parts of the file that are left out before the first record, and AboveLines their lines.
	Above      []outline.Part
	AboveLines []*chunk.Problem
	// Found is what is left out after that, if the file is short enough to tell at once.
	Found *Finding
	// Survey reads the whole file to find that out. It is called once a chunk has raised
	// a suspicion, or at once if the start is Eventful. It is nil if there is never any.
	Survey   func(Suspicion) (*Finding, error)
	Eventful bool

	// Quote, if not 0, encloses a cell that starts with it. Within, it is doubled, or follows any Escape.
	Quote, Escape byte
	// Trim removes spaces around text that is not quoted. Padding says that they are worth a notice if they stay.
	Trim, Padding bool
	// Verbatim makes an empty cell empty text rather than missing.
	Verbatim bool

	// Split finds the cells of a chunk, but for what is found to be left out. found may be nil.
	// Several workers call it at once, each with its own rows.
	Split func(c *chunk.Chunk, found *Finding, rows *Rows)
}

// Rows are the cells of one chunk. The memory serves the next chunk.
//
// With k = row*Stride + column*Step, a cell starts just after offset At[k] and ends at At[k+1].
// With a Step of 1 these are the separators themselves. With a Step of 2 each cell has its own pair,
// and one more pair at the end of the row gives the whole record.
type Rows struct {
	Len          int
	At           []uint32
	Stride, Step int
	// Returns says, with a Step of 1, that a carriage return ends each row's last cell.
	Returns bool
	// Quoted says that some cell may be quoted.
	Quoted bool
	// Faults are the records that are not among the rows, in order.
	Faults []Fault
	// Suspicion says why the file should be surveyed, if it is not 0.
	Suspicion Suspicion

	// Scratch is the format's own.
	Scratch any
}

// Reset empties the rows, for cells in pairs.
func (r *Rows) Reset(columns int) {
	*r = Rows{At: r.At[:0], Stride: 2*columns + 2, Step: 2, Faults: r.Faults[:0], Scratch: r.Scratch}
}

// AppendPair adds the pair of a cell or a record to at.
func AppendPair(at []uint32, start, end int) []uint32 {
	return append(at, uint32(start-1), uint32(end))
}

// A Fault is a record that gives no row.
type Fault struct {
	// Row is the number of valid rows before it.
	Row        int
	Start, End int
	// At is the offset of the fault, if that is not 0.
	At     int
	Column string
	Reason string
	Remedy string // as in chunk.Problem
	// LeftOut marks a line that is no part of the table, and so is no error.
	LeftOut bool
	// Fatal marks a fault after which no record can be found.
	Fatal bool
}

// Record returns the bounds of a row.
func (r *Rows) Record(row int) (start, end int) {
	k := (row + 1) * r.Stride
	if r.Step == 2 {
		return int(r.At[k-2] + 1), int(r.At[k-1])
	}
	end = int(r.At[k])
	if r.Returns {
		end--
	}
	return int(r.At[k-r.Stride] + 1), end
}

// cells is one column of some rows.
type cells struct {
	data   []byte // may be read chunk.Slack past any cell
	at     []uint32
	stride int
	cut    uint32 // bytes to drop from the end of each cell
	quote  byte   // 0 if no cell is quoted
	escape byte
	trim   bool
}

func (r *Rows) cells(c *chunk.Chunk, layout *Layout, column, firstRow int) cells {
	out := cells{data: c.Data[:len(c.Data)+chunk.Slack], at: r.At[firstRow*r.Stride+column*r.Step:], stride: r.Stride, trim: layout.Trim}
	if r.Returns && column == r.Stride-1 {
		out.cut = 1
	}
	if r.Quoted {
		out.quote, out.escape = layout.Quote, layout.Escape
	}
	return out
}

// bounds returns where a cell's content is: inside its quotes, or else without the spaces around it.
func (c *cells) bounds(row int) (start, end uint32, quoted bool) {
	start, end = c.at[row*c.stride]+1, c.at[row*c.stride+1]-c.cut
	if start < end && c.quote != 0 && c.data[start] == c.quote {
		return start + 1, end - 1, true
	}
	for c.trim && start < end && isSpace(c.data[start]) {
		start++
	}
	for c.trim && start < end && isSpace(c.data[end-1]) {
		end--
	}
	return start, end, false
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' }

func (c *cells) text(row int) []byte {
	start, end, _ := c.bounds(row)
	return c.data[start:end]
}

// Unescape appends the inside of a quoted cell to dst, with each doubled quote made single,
// and without any escape that comes before a quote or itself. dst may be text[:0].
func Unescape(dst, text []byte, quote, escape byte) []byte {
	for i := 0; i < len(text); i++ {
		escapes := escape != 0 && text[i] == escape && i+1 < len(text) && (text[i+1] == quote || text[i+1] == escape)
		if escapes || text[i] == quote && i+1 < len(text) {
			i++
		}
		dst = append(dst, text[i])
	}
	return dst
}
