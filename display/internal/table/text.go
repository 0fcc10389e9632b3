package table

import (
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/sluice/sluice/display/internal/pretty"
)

const (
	columnFrame = 3  // a rule and two spaces
	leastText   = 16 // text is not cut shorter than this to make room for further columns
)

// cellLimits bound a nested value in a table that is fitted to a screen.
var cellLimits = pretty.Limits{Elements: 100, Bytes: 500}

// Text draws the table in lines of at most width cells, or in full if width is 0.
// To fit, it first cuts long text and then hides columns from the right.
func (t *Table) Text(width int) (string, error) {
	limits := cellLimits
	if width == 0 {
		limits = pretty.Whole
	}
	cells, styles := t.format(limits)
	widths := t.fit(cells, width)
	text, err := t.draw(cells, styles, widths)
	for _, summary := range []string{t.rowSummary(), t.columnSummary(len(widths))} {
		if summary != "" {
			text += wrap(summary, width) + "\n"
		}
	}
	return text, err
}

// fit returns the widths of the columns to show.
func (t *Table) fit(cells [][]cell, width int) []int {
	full := make([]int, len(t.Columns))
	least := make([]int, len(t.Columns))
	for c, column := range t.Columns {
		least[c] = max(twwidth.Width(pretty.Text(column.Name)), 1)
		full[c] = max(least[c], twwidth.Width(pretty.Text(column.Type)))
		for _, row := range cells {
			w := twwidth.Width(row[c].text)
			full[c] = max(full[c], w)
			if row[c].kind != textCell {
				least[c] = max(least[c], w)
			}
		}
		least[c] = max(least[c], min(full[c], leastText))
	}
	if width == 0 || len(full) == 0 {
		return full
	}

	room, n := width-1, 0
	for ; n < len(least) && least[n]+columnFrame <= room; n++ {
		room -= least[n] + columnFrame
	}
	if n == 0 {
		return []int{max(room-columnFrame, 1)}
	}
	// What is left goes round the columns that are cut.
	widths := least[:n]
	for room > 0 && !slices.Equal(widths, full[:n]) {
		for c := range widths {
			if room > 0 && widths[c] < full[c] {
				widths[c]++
				room--
			}
		}
	}
	return widths
}

// draw draws the first len(widths) columns.
func (t *Table) draw(cells [][]cell, styles []style, widths []int) (string, error) {
	if len(widths) == 0 {
		return "", nil
	}
	header := make([]string, len(widths))
	alignment := tw.CellAlignment{PerColumn: make([]tw.Align, len(widths))}
	for c, width := range widths {
		// Cells go in at their final width, so tablewriter has nothing to trim or wrap.
		header[c] = pad(cut(pretty.Text(t.Columns[c].Name), width), width, styles[c].numbers)
		if typ := t.Columns[c].Type; typ != "" {
			header[c] += "\n" + pad(cut(pretty.Text(typ), width), width, styles[c].numbers)
		}
		alignment.PerColumn[c] = tw.AlignLeft
	}

	var out strings.Builder
	writer := tablewriter.NewTable(&out,
		tablewriter.WithSymbols(tw.NewSymbols(tw.StyleLight)),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithTrimLine(tw.Off),
		tablewriter.WithHeaderAlignmentConfig(alignment),
		tablewriter.WithRowAlignmentConfig(alignment),
	)
	writer.Header(header)
	for _, row := range cells {
		texts := make([]string, len(widths))
		for c, width := range widths {
			texts[c] = pad(cut(row[c].text, width), width, styles[c].numbers)
		}
		if err := writer.Append(texts); err != nil {
			return "", err
		}
	}
	err := writer.Render()
	return out.String(), err
}

func cut(s string, width int) string {
	if twwidth.Width(s) <= width {
		return s
	}
	return twwidth.Truncate(s, width, "…")
}

func pad(s string, width int, alignRight bool) string {
	spaces := strings.Repeat(" ", max(width-twwidth.WidthNoCache(s), 0))
	if alignRight {
		return spaces + s
	}
	return s + spaces
}

// wrap breaks a sentence between words into lines of at most width cells, or not at all if width is 0.
func wrap(sentence string, width int) string {
	if width == 0 {
		return sentence
	}
	var lines []string
	for word := range strings.SplitSeq(sentence, " ") {
		if last := len(lines) - 1; last >= 0 && twwidth.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, cut(word, width))
		}
	}
	return strings.Join(lines, "\n")
}
