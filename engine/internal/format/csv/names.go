package csv

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// columns describes the fields of a row.
type columns struct {
	names []string
	// spare counts the last names that are blank in the header. A row may lack their fields.
	spare int
	// width is the number of fields. Any past the names come from a delimiter that ends each row, and must be empty.
	width int
	// unnamed is "first" or "last" if the header is one name short, and that column was taken to lack it.
	unnamed string
}

// columns works out the fields from the table's first rows, and any names that the user gave.
func (s *sample) columns(head outline.Head, f Format) (columns, error) {
	first, below := s.rows[head.First], head.Sample
	written := s.written(head)
	c := columns{width: len(first.Cells)}
	switch usual := outline.UsualWidth(below); {
	case !head.HasHeader && f.PadShortRows:
		for _, r := range below {
			c.width = max(c.width, len(r.Cells))
		}
		written = make([]string, c.width)
	case !head.HasHeader || usual <= c.width || !mostlyHave(below, usual):
	case !slices.ContainsFunc(below, func(r outline.Row) bool { return len(r.Cells) == usual && r.Used() > c.width }):
		c.width = usual
	case hasRowNames(first, below):
		written, c.width = slices.Insert(written, 0, ""), usual
	case usual == len(f.Names):
		c.width = usual
	case usual != c.width+1 || !s.lacksOneName(head):
	case head.LacksFirstName():
		written, c.width, c.unnamed = slices.Insert(written, 0, ""), usual, "first"
	default:
		written, c.width, c.unnamed = append(written, ""), usual, "last"
	}
	if f.Names != nil {
		c.names = f.Names
		if f.PadShortRows {
			c.width = max(c.width, len(c.names))
		}
		if len(c.names) < first.Used() || len(c.names) > c.width {
			return c, fmt.Errorf("the row has %d fields, but Names has %d: name each field, or set PadShortRows if only some rows have more", len(first.Cells), len(c.names))
		}
		return c, nil
	}
	for head.HasHeader && c.unnamed == "" && c.spare < len(written)-1 && written[len(written)-1-c.spare] == "" {
		c.spare++
	}
	c.names = names.Unique(written)
	return c, nil
}

// written returns the header's names, which are empty if there is none. Quotes keep the spaces around a name.
func (s *sample) written(head outline.Head) []string {
	names := make([]string, len(s.rows[head.First].Cells))
	copy(names, head.Names)
	_, at := s.scan(s.head.data, s.records[head.First].start, nil)
	for k := 0; k < len(head.Names) && 2*k < len(at); k++ {
		text, quoted := s.content(s.head.data[at[2*k]+1 : at[2*k+1]])
		if quoted && names[k] != "" && names[k] == string(scalar.Trim(text)) {
			names[k] = string(text)
		}
	}
	return names
}

// mostlyHave reports that the first of some rows has so many fields, and so have nearly all.
func mostlyHave(rows []outline.Row, fields int) bool {
	others := 0
	for _, r := range rows {
		if len(r.Cells) != fields {
			others++
		}
	}
	return len(rows[0].Cells) == fields && 4*others <= len(rows)
}

// hasRowNames recognises a table written by R, whose header has no field for the quoted name that starts each row.
func hasRowNames(header outline.Row, below []outline.Row) bool {
	return !slices.ContainsFunc(header.Cells, func(c outline.Cell) bool { return !c.Quoted }) &&
		!slices.ContainsFunc(below, func(r outline.Row) bool { return len(r.Cells) != len(header.Cells)+1 || !r.Cells[0].Quoted })
}

// lacksOneName tells a header that is short from rows that each have a delimiter within a field, as in 2,50 or in "Lee, Bo" without its quotes.
func (s *sample) lacksOneName(head outline.Head) bool {
	if len(head.Sample) < 2 || slices.Contains(s.spaced[head.Body], true) && !s.trim {
		return false
	}
	for k := 1; k < len(head.Sample[0].Cells) && string(s.delimiter) == ","; k++ {
		cents, padded := true, false
		for _, r := range head.Sample {
			cents = cents && k < len(r.Cells) && len(r.Cells[k].Text) == 2 && isInteger(r.Cells[k].Text) && isInteger(r.Cells[k-1].Text)
			padded = padded || cents && r.Cells[k].Text[0] == '0'
		}
		if cents && padded {
			return false
		}
	}
	return true
}

func isInteger(text []byte) bool {
	var n scalar.Number
	return n.Parse(text, scalar.Comma) && n.Whole
}
