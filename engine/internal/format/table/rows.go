// Package table is the source for text that splits into rows of cells: CSV, lines, and lines under a pattern.
//
// A [Format] finds the cells (rows.go). [New] looks at the start of the input and guesses
// the types (guess.go), and gives a [Source] (source.go). In a job, each cursor (reader.go)
// parses only the wanted columns, one column at a time (columns.go).
package table

import (
	"github.com/sluice/sluice/engine/internal/format/chunk"
)

// A Format splits one kind of text. Its concrete type must survive encoding/gob.
type Format interface {
	// Name is that of the call that reads it, such as ReadCSV.
	Name() string

	// Frame peeks at the start of a file and works out its layout. If enough is
	// positive, a row needs only so many cells, and any others are ignored.
	Frame(file *chunk.File, enough int) (*Layout, error)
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
	// Semicolons reports that delimiter, which hints at decimal commas.
	Semicolons bool
	// Notes tell what was decided. Notices are those that each job repeats.
	Notes, Notices []string
	// Settled is the format for the input's other files, with what they must share decided. It may be nil.
	Settled Format

	// Quote, if not 0, encloses a cell that starts with it, and is doubled within.
	Quote byte
	// Trim removes spaces around text that is not quoted. Padding says that they are worth a notice if they stay.
	Trim, Padding bool
	// Verbatim makes an empty cell empty text rather than missing.
	Verbatim bool

	// Split finds the cells of a chunk. Several workers call it at once, each with its own rows.
	Split func(c *chunk.Chunk, rows *Rows)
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
	// Notice is for the user, if it is not empty.
	Notice string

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

// A Fault is an invalid record.
type Fault struct {
	// Row is the number of valid rows before it.
	Row        int
	Start, End int
	// At is the offset of the fault, if that is not 0.
	At     int
	Column string
	Reason string
	// Fatal marks a fault after which no record can be found.
	Fatal bool
}

// record returns the bounds of a row.
func (r *Rows) record(row int) (start, end int) {
	k := (row + 1) * r.Stride
	if r.Step == 2 {
		return int(r.At[k-2] + 1), int(r.At[k-1])
	}
	if end = int(r.At[k]); r.Returns {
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
	trim   bool
}

func (r *Rows) cells(c *chunk.Chunk, layout *Layout, column, firstRow int) cells {
	out := cells{data: c.Data[:len(c.Data)+chunk.Slack], at: r.At[firstRow*r.Stride+column*r.Step:], stride: r.Stride, trim: layout.Trim}
	if r.Returns && column == r.Stride-1 {
		out.cut = 1
	}
	if r.Quoted {
		out.quote = layout.Quote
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

// Unescape appends the inside of a quoted cell to dst, with each doubled quote made single.
// dst may be text[:0].
func Unescape(dst, text []byte, quote byte) []byte {
	for i := 0; i < len(text); i++ {
		if dst = append(dst, text[i]); text[i] == quote {
			i++
		}
	}
	return dst
}
