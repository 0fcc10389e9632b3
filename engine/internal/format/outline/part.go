package outline

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Options are the user's word on where the table is. Messages use these names, so readers should too.
type Options struct {
	// Header and NoHeader say whether the table's first row names the columns.
	Header, NoHeader bool
	// Headless is NoHeader for a table that may still have titles above it.
	Headless bool
	// AtTop says that no titles come before the table, as when the user has skipped them.
	AtTop bool
	// HeaderRows, if positive, says that the first row is the header, and the body starts so many rows from it.
	HeaderRows int
	// SkipFooter, if positive, leaves out so many lines at the end. KeepFooter leaves out none.
	// With either, all other rows below the header are data.
	SkipFooter int
	KeepFooter bool
	// SkipInvalid says that rows of words are expected among the numbers.
	SkipInvalid bool
	// ShortRows says that rows of data may lack their last cells.
	ShortRows bool
}

// Check refuses options that cannot work.
func (o Options) Check() error {
	switch {
	case o.NoHeader && (o.Header || o.HeaderRows > 0):
		return errors.New("NoHeader is set together with Header or HeaderRows")
	case o.HeaderRows < 0 || o.HeaderRows > mostTitles:
		return fmt.Errorf("HeaderRows is %d, and must be from 0 to %d", o.HeaderRows, mostTitles)
	case o.SkipFooter < 0:
		return errors.New("SkipFooter is negative: KeepFooter keeps every row")
	case o.SkipFooter > 0 && o.KeepFooter:
		return errors.New("both SkipFooter and KeepFooter are set")
	}
	return nil
}

// A Role is what a [Part] is to the table.
type Role uint8

// The roles.
const (
	Title Role = iota
	Grouping
	Units
	IndexNames
	RepeatedHeader
	Totals
	Notes
	NextTable
	HeaderRest // what HeaderRows leaves out
	Footer     // what SkipFooter leaves out
)

func (r Role) String() string {
	return [...]string{"a title", "a grouping row above the header", "a row of units below the header", "the names of the first columns",
		"a repeat of the header", "totals", "notes", "another table", "more of the header", "the footer"}[r]
}

// Reason says why a line is among the rejects.
func (r Role) Reason() string { return "left out as " + r.String() }

// ToTheEnd is the End of a part that nothing follows.
const ToTheEnd = math.MaxInt64

// A Part is a run of rows that are left out.
type Part struct {
	Role Role
	// Line and LastLine are its first and last line. LastLine is 0 if the rest of the file was not read.
	Line, LastLine int64
	// Start is that of its first row, and End that of its last, or ToTheEnd.
	Start, End int64
	// Label is the first text in it.
	Label string

	// footer is the first of the lines up to this one that are no data. It is set for a part that is in doubt.
	footer int64
}

// Label returns the start of the row's first text.
func (r Row) Label() string {
	const most = 40
	label := string(r.text(r.lead()))
	if len(label) > most {
		label = strings.ToValidUTF8(label[:most], "") + "…"
	}
	return label
}

func partOf(role Role, r Row) Part {
	return Part{Role: role, Line: r.Line, LastLine: r.LastLine, Start: r.Start, End: r.End, Label: r.Label()}
}

// appendPart adds a row to parts, as one with the last if both belong to the same run of lines.
func appendPart(parts []Part, role Role, r Row) []Part {
	if n := len(parts) - 1; n >= 0 && parts[n].Role == role && (role == Title || role == Notes || role == HeaderRest) {
		parts[n].LastLine, parts[n].End = r.LastLine, r.End
		return parts
	}
	return append(parts, partOf(role, r))
}

// String says where and what it is, as in `lines 8-9 (notes, "Source: the sales office")`.
func (p Part) String() string {
	lines := fmt.Sprintf("lines %d-%d", p.Line, p.LastLine)
	switch p.LastLine {
	case 0:
		lines = fmt.Sprintf("all from line %d", p.Line)
	case p.Line:
		lines = fmt.Sprintf("line %d", p.Line)
	}
	return fmt.Sprintf("%s (%s, %q)", lines, p.Role, p.Label)
}

// Describe lists parts in one line, with the options that overrule them. It is empty if the user chose them all.
func Describe(parts []Part) string {
	const most = 5
	var listed, remedies []string
	remedy := func(text string) {
		if !slices.Contains(remedies, text) {
			remedies = append(remedies, text)
		}
	}
	for _, p := range parts {
		switch p.Role {
		case Footer, HeaderRest:
			continue
		case Title, Grouping:
			remedy("HeaderRows: 1 makes the first line the header")
		case Units, IndexNames:
			remedy(keepUnits(parts, p))
		case NextTable:
			remedy(fmt.Sprintf("SkipLines: %d reads the other table", p.Line-1))
		default:
			remedy("KeepFooter keeps every row below the header")
		}
		listed = append(listed, p.String())
	}
	if len(listed) == 0 {
		return ""
	}
	if more := len(listed) - most; more > 1 {
		listed = append(listed[:most], fmt.Sprintf("%d more", more))
	}
	return "left out " + strings.Join(listed, ", ") + ". Rejects() lists the lines; " + strings.Join(remedies, "; ")
}

// keepUnits names the options that make the row below the header data.
func keepUnits(parts []Part, units Part) string {
	if parts[0].Line < units.Line {
		return fmt.Sprintf("SkipLines: %d with HeaderRows: 1 keeps line %d", units.Line-2, units.Line)
	}
	return fmt.Sprintf("HeaderRows: 1 keeps line %d", units.Line)
}
