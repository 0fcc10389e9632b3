// Package outline finds the table that a person sees in a file. It works on rows of
// cells, so it serves delimited text and worksheets alike.
//
// A file is some of these parts, in this order:
//
//	titles            Sales by region
//	a grouping row    ,2023,,2024,
//	the header        region,units,value,units,value
//	a row of units    ,t,EUR,t,EUR
//	the body          North,12,1204.50,14,1380.00
//	totals            Total,31,2950.00,35,3300.25
//	notes             Source: the sales office
//	further tables
//
// The body is the data, and may have subtotals and repeats of the header within it. Every other
// row is left out, as a [Part]. That takes evidence, and the evidence is always a contrast
// with the body: a word above a column of numbers, a number that is the sum of its column,
// a sentence among names. A row without such evidence is data. A row with some, but not
// enough, is an error that names the option which decides it. One with so little that chance
// is the likelier cause stays what it seems, with a remark.
//
// [Find] takes the first rows and says where the body starts (head.go, header.go, likeness.go).
// A [Follower] is then given the rows from there on, and says where it ends (follow.go,
// totals.go, sums.go, groups.go, notes.go, next.go). Both judge a row by the columns' profiles (profile.go)
// and by its words (labels.go). row.go has what they are given, and part.go the options and what is left out.
package outline

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// A Kind is what a cell looks like.
type Kind uint8

// The kinds. All but Empty, Missing and Word are values.
const (
	Unknown Kind = iota // not yet worked out from the text
	Empty
	Missing // a mark such as NA or a dash
	Word
	Number // also an amount of money
	Percent
	Date
	Bool
	Code // mostly digits, such as 10:30 or 2024-Q1, or an address or a hash
)

func (k Kind) isValue() bool { return k != Empty && k != Missing && k != Word }

// A Cell is one field of a row.
type Cell struct {
	// Text has no spaces around it. That of a Number must spell it, in any usual way.
	Text []byte
	// Kind may be left Unknown, as it is for text.
	Kind Kind
	// Quoted marks text that was written as text, whatever it looks like.
	Quoted bool
}

func (c *Cell) kind() Kind {
	if c.Kind == Unknown {
		c.Kind = KindOf(c.Text)
	}
	return c.Kind
}

// KindOf returns the kind of a trimmed text.
func KindOf(text []byte) Kind {
	if len(text) == 0 {
		return Empty
	}
	if _, plain := scalar.PlainFloat(text, scalar.Point); plain {
		return Number
	}
	if _, plain := scalar.ParseISO(text); plain {
		return Date
	}
	digits, letters := 0, 0
	for _, r := range string(text) {
		if '0' <= r && r <= '9' {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	if digits == 0 || scalar.IsPlaceholder(text) {
		return kindWithoutDigits(text)
	}
	var n scalar.Number
	var stamp scalar.Stamp
	switch {
	case n.ParseAmount(text, scalar.Point) || n.ParseAmount(text, scalar.Comma):
		if n.Percent {
			return Percent
		}
		return Number
	case stamp.ParseShort(text):
		return Date
	case digits > letters || isAddress(text) || len(text) >= 16 && len(bytes.Trim(text, "0123456789abcdefABCDEF-")) == 0:
		return Code
	}
	return Word
}

func kindWithoutDigits(text []byte) Kind {
	var n scalar.Number
	_, isBool := scalar.ParseBool(text, false)
	switch {
	case scalar.IsMissing(text) || n.ParseAmount(text, scalar.Point) || scalar.IsPlaceholder(text):
		return Missing
	case isBool:
		return Bool
	case isAddress(text):
		return Code
	}
	return Word
}

// isAddress reports a URL or an e-mail address.
func isAddress(text []byte) bool {
	at := bytes.IndexByte(text, '@')
	mail := at > 0 && bytes.IndexByte(text[at:], '.') > 1
	return (mail || bytes.HasPrefix(text, []byte("http://")) || bytes.HasPrefix(text, []byte("https://"))) && bytes.IndexByte(text, ' ') < 0
}

// A Gap is what stands between a row and the one before it.
type Gap uint8

// The gaps.
const (
	NoGap      Gap = iota
	EmptyCells     // a row of bare delimiters, which may also be a row of missing values
	SheetRow       // such a row that ends in CR LF, as a spreadsheet writes the empty row between two tables
	BlankLine      // a line, or a worksheet's row, with nothing in it
)

// A Row is a row that has something in it.
type Row struct {
	// Cells are all that the file has. A worksheet's rows should all be as wide as the sheet.
	Cells []Cell
	// Line is the number of its first line, and LastLine that of its last.
	Line, LastLine int64
	// Start and End are its place, in any unit that grows from row to row. They come back in a [Part].
	Start, End int64
	Gap        Gap
}

// Filled counts the cells that are not empty.
func (r Row) Filled() (n int) {
	for _, c := range r.Cells {
		if len(c.Text) > 0 {
			n++
		}
	}
	return n
}

// Used returns the number of cells up to the last that is not empty.
func (r Row) Used() int {
	n := len(r.Cells)
	for n > 0 && len(r.Cells[n-1].Text) == 0 {
		n--
	}
	return n
}

// kind returns that of cell k, which is Empty if the row is shorter.
func (r Row) kind(k int) Kind {
	if k >= len(r.Cells) {
		return Empty
	}
	return r.Cells[k].kind()
}

func (r Row) text(k int) []byte {
	if k >= len(r.Cells) {
		return nil
	}
	return r.Cells[k].Text
}

// lead returns the place of the first cell that is not empty, or 0.
func (r Row) lead() int {
	return max(0, slices.IndexFunc(r.Cells, func(c Cell) bool { return len(c.Text) > 0 }))
}

// commented reports a row that starts as comments usually do.
func (r Row) commented() bool {
	return bytes.HasPrefix(r.text(0), []byte("#")) && !r.Cells[0].Quoted
}

func (r Row) sameText(other Row) bool {
	return slices.EqualFunc(r.Cells[:r.Used()], other.Cells[:other.Used()], func(a, b Cell) bool { return bytes.Equal(a.Text, b.Text) })
}

// clone returns a row that outlasts the memory of r.
func (r Row) clone() Row {
	r.Cells = slices.Clone(r.Cells)
	for k := range r.Cells {
		r.Cells[k].Text = bytes.Clone(r.Cells[k].Text)
	}
	return r
}

// UsualWidth returns the commonest number of cells, and on a tie the later one.
func UsualWidth(rows []Row) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		counts[len(r.Cells)]++
		if counts[len(r.Cells)] >= counts[width] {
			width = len(r.Cells)
		}
	}
	return width
}
