package csv

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// columns describes the fields of a row.
type columns struct {
	names []string
	// spare counts the last names that are blank in the header. A row may lack their fields.
	spare int
	// width is the number of fields. Any past the names come from a delimiter that ends each row, and must be empty.
	width int
}

// columns works out the fields from the table's first row, and the names that the user gave, if any.
func (s *sample) columns(header bool, given []string) (columns, error) {
	first, below := s.rows[s.first], s.rows[s.first+1:]
	c := columns{width: first.fields}
	switch usual := usualWidth(below); {
	case !header || usual <= first.fields:
	case !slices.ContainsFunc(below, func(r row) bool { return r.fields != usual || r.used() > first.fields }):
		c.width = usual
	case s.hasRowNames():
		first.cells = slices.Insert(slices.Clone(first.cells), 0, field{})
		c.width++
	}
	if given != nil {
		if c.names = given; len(given) < first.used() || len(given) > c.width {
			return c, fmt.Errorf("the row has %d fields, but Names has %d", first.fields, len(given))
		}
		return c, nil
	}
	written := make([]string, len(first.cells))
	if header {
		c.spare = len(first.cells) - max(first.used(), 1)
		for k, cell := range first.cells {
			if len(scalar.Trim(cell.text)) > 0 {
				written[k] = string(cell.text)
			}
		}
	}
	c.names = uniqueNames(written)
	return c, nil
}

// hasRowNames recognises a table written by R, whose header has no field for the quoted name that starts each row.
func (s *sample) hasRowNames() bool {
	header, below := s.rows[s.first], s.rows[s.first+1:]
	return !slices.ContainsFunc(header.cells, func(c field) bool { return !c.quoted }) &&
		!slices.ContainsFunc(below, func(r row) bool { return r.fields != header.fields+1 || r.used() != r.fields || !r.cells[0].quoted })
}

// uniqueNames names a blank column after its place, and numbers a repeated name.
func uniqueNames(written []string) []string {
	names, taken := make([]string, len(written)), make(map[string]bool, len(written))
	for k, name := range written {
		if name != "" && !taken[name] {
			names[k], taken[name] = name, true
		}
	}
	repeats := map[string]int{}
	for k, base := range written {
		if base == "" {
			base = "Column" + strconv.Itoa(k+1)
		}
		for name := base; names[k] == ""; {
			if taken[name] {
				repeats[base]++
				name = base + "_" + strconv.Itoa(repeats[base]+1)
			} else {
				names[k], taken[name] = name, true
			}
		}
	}
	return names
}
