package table

import (
	"fmt"
	"html"
	"strings"

	"github.com/sluice/sluice/display/internal/pretty"
)

const (
	htmlColumns   = 50
	htmlCellWidth = 200
)

// The styles name no colour, so the table takes the page's, light or dark. They
// are inline because viewers drop <style> from notebooks they do not trust.
const (
	cellStyle    = "white-space:pre;padding:0.25em 0.75em;text-align:"
	typeStyle    = "font-weight:normal;font-size:85%;opacity:0.7"
	missingStyle = "font-style:italic;opacity:0.55"
	summaryStyle = "font-size:85%;opacity:0.7;margin:0.25em 0.75em"
)

// HTML draws the table for a notebook. Names and values stay text.
func (t *Table) HTML() string {
	cells, styles := t.format(cellLimits)
	shown := min(len(t.Columns), htmlColumns)
	align := func(c int) string {
		if styles[c].numbers {
			return cellStyle + "right"
		}
		return cellStyle + "left"
	}

	var b strings.Builder
	// The classes keep MathJax from reading what lies between two dollar signs as a formula.
	b.WriteString(`<div class="sluice-table tex2jax_ignore mathjax_ignore" style="overflow-x:auto">` + "\n")
	b.WriteString(`<table style="border-collapse:collapse;margin:0;font-variant-numeric:tabular-nums">` + "\n<thead><tr>")
	for c, column := range t.Columns[:shown] {
		fmt.Fprintf(&b, `<th style="%s">%s`, align(c), htmlText(pretty.Text(column.Name)))
		if column.Type != "" {
			fmt.Fprintf(&b, `<br><span style="%s">%s</span>`, typeStyle, htmlText(pretty.Text(column.Type)))
		}
		b.WriteString("</th>")
	}
	b.WriteString("</tr></thead>\n<tbody>\n")
	for _, row := range cells {
		b.WriteString("<tr>")
		for c, cell := range row[:shown] {
			style := align(c)
			if cell.kind == missingCell {
				style += ";" + missingStyle
			}
			fmt.Fprintf(&b, `<td style="%s">%s</td>`, style, htmlText(cell.text))
		}
		b.WriteString("</tr>\n")
	}
	b.WriteString("</tbody>\n</table>\n")
	for _, summary := range []string{t.rowSummary(), t.columnSummary(shown)} {
		if summary != "" {
			fmt.Fprintf(&b, "<p style=\"%s\">%s</p>\n", summaryStyle, html.EscapeString(summary))
		}
	}
	b.WriteString("</div>")
	return b.String()
}

func htmlText(s string) string { return html.EscapeString(cut(s, htmlCellWidth)) }
