package table

import (
	"strings"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/sluice/sluice/display/internal/pretty"
)

// cellLimits bound a nested value in a table that is fitted to a screen.
var cellLimits = pretty.Limits{Elements: 100, Bytes: 500}

// Text draws the table in lines of at most width cells, or in full if width is 0.
func (t *Table) Text(width int) (string, error) {
	limits := cellLimits
	if width == 0 {
		limits = pretty.Whole
	}
	cells, styles := t.format(limits)
	var text strings.Builder
	shown := 0
	for _, b := range t.fit(cells, width) {
		drawn, err := t.draw(cells, styles, b)
		if err != nil {
			return "", err
		}
		text.WriteString(drawn)
		shown = b.next()
	}
	for _, summary := range []string{t.rowSummary(), t.columnSummary(shown)} {
		if summary != "" {
			text.WriteString(wrap(summary, width) + "\n")
		}
	}
	return text.String(), nil
}

func (t *Table) draw(cells [][]cell, styles []style, b block) (string, error) {
	// Cells go in at their final width, so tablewriter has nothing to trim or wrap.
	fill := func(i int, s string) string {
		return pad(cut(s, b.widths[i]), b.widths[i], styles[b.columns[i]].numbers)
	}
	header := make([]string, len(b.columns))
	for i, c := range b.columns {
		header[i] = fill(i, pretty.Text(t.Columns[c].Name))
		if typ := t.Columns[c].Type; typ != "" {
			header[i] += "\n" + fill(i, pretty.Text(typ))
		}
	}
	padding := tw.PaddingDefault
	if b.tight {
		padding = tw.PaddingNone
	}

	var out strings.Builder
	writer := tablewriter.NewTable(&out,
		tablewriter.WithSymbols(tw.NewSymbols(tw.StyleLight)),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithTrimLine(tw.Off),
		tablewriter.WithHeaderAlignment(tw.AlignLeft),
		tablewriter.WithPadding(padding),
	)
	writer.Header(header)
	for _, row := range cells {
		texts := make([]string, len(b.columns))
		for i, c := range b.columns {
			texts[i] = fill(i, row[c].text)
		}
		if err := writer.Append(texts); err != nil {
			return "", err
		}
	}
	err := writer.Render()
	return out.String(), err
}

// widthOf measures s as tablewriter will. s holds no control characters.
func widthOf(s string) int {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return twwidth.Width(s)
		}
	}
	return len(s)
}

func cut(s string, width int) string {
	if widthOf(s) <= width {
		return s
	}
	return twwidth.Truncate(s, width, "…")
}

func pad(s string, width int, alignRight bool) string {
	spaces := strings.Repeat(" ", max(width-widthOf(s), 0))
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
		if last := len(lines) - 1; last >= 0 && widthOf(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, cut(word, width))
		}
	}
	return strings.Join(lines, "\n")
}
