package table

import (
	"github.com/sluice/sluice/display/internal/pretty"
)

const (
	roomyFrame = 3  // a rule and two spaces for each column
	tightFrame = 1  // only the rule
	leastText  = 20 // text is not cut shorter than this to make room for further columns
	frameLines = 5  // the lines of a block besides its rows
	mostLines  = 60 // of a table that is continued in further blocks
)

// A block is the columns that are drawn side by side.
type block struct {
	columns []int // ascending
	widths  []int
	tight   bool
}

// next returns the first column after the block.
func (b block) next() int { return b.columns[len(b.columns)-1] + 1 }

// An extent is how wide a column is when cut as far as it may be, and when whole.
type extent struct{ least, full int }

// fit arranges the columns for a width, which is unlimited if 0. It cuts long text,
// and drops the padding if all columns then fit. Failing that, a short table with no
// hidden rows is continued in further blocks, and any other loses its last columns.
func (t *Table) fit(cells [][]cell, width int) []block {
	extents := t.measure(cells)
	if len(extents) == 0 {
		return nil
	}
	if width == 0 {
		var whole block
		for c, e := range extents {
			whole.columns, whole.widths = append(whole.columns, c), append(whole.widths, e.full)
		}
		return []block{whole}
	}

	blocks := []block{pack(extents, 0, width, roomyFrame)}
	if tight := pack(extents, 0, width, tightFrame); blocks[0].next() < len(extents) && tight.next() == len(extents) {
		return []block{tight}
	}
	for t.Total == int64(len(cells)) && (len(blocks)+1)*(len(cells)+frameLines) <= mostLines {
		next := blocks[len(blocks)-1].next()
		if next == len(extents) {
			break
		}
		blocks = append(blocks, pack(extents, next, width, roomyFrame))
	}
	return blocks
}

func (t *Table) measure(cells [][]cell) []extent {
	extents := make([]extent, len(t.Columns))
	for c, column := range t.Columns {
		least := max(widthOf(pretty.Text(column.Name)), 1)
		full := max(least, widthOf(pretty.Text(column.Type)))
		for _, row := range cells {
			w := widthOf(row[c].text)
			full = max(full, w)
			if row[c].kind != textCell {
				least = max(least, w)
			}
		}
		extents[c] = extent{max(least, min(full, leastText)), full}
	}
	return extents
}

// pack fills a block with columns, starting at from. A later block repeats the
// table's first column, which usually names the row.
func pack(extents []extent, from, width, frame int) block {
	b := block{tight: frame == tightFrame}
	room := width - 1
	add := func(c int) {
		b.columns, b.widths = append(b.columns, c), append(b.widths, extents[c].least)
		room -= extents[c].least + frame
	}
	if from > 0 && extents[0].least+extents[from].least+2*frame <= room {
		add(0)
	}
	for c := from; c < len(extents) && extents[c].least+frame <= room; c++ {
		add(c)
	}
	if b.columns == nil {
		b.columns, b.widths = []int{from}, []int{max(room-frame, 1)}
		return b
	}

	// What is left goes round the columns that are cut.
	for grew := true; grew; {
		grew = false
		for i, c := range b.columns {
			if room > 0 && b.widths[i] < extents[c].full {
				b.widths[i]++
				room--
				grew = true
			}
		}
	}
	return b
}
