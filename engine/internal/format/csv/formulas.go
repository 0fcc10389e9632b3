package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/chunk"
)

// mayStartFormula marks the bytes that a formula may start with, and the spaces that a spreadsheet may drop before one.
var mayStartFormula = [256]bool{'=': true, '+': true, '-': true, '@': true, ' ': true, '\t': true, '\r': true, '\n': true}

// formula matches text that a spreadsheet would run. After = that is nearly anything. After +, - or @ it takes a call, a
// reference to a cell, a sheet or a program, or arithmetic, none of which -5, @name, "- a note" or +49 (0)30 123-456 has.
var formula = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:=[^=].*[\pL\d"]|=[\pL\d]|[-+@](?:` +
		`(?:.*[-+*/^&=<>(,;@])?\s*[A-Za-z_][\w.]*(?:\(|\s+\(\s*(?:"|\$?[A-Z]{1,3}\$?\d))|` +
		`[-+( ]*\$?[A-Z]{1,3}\$?\d{1,7}\)*(?:$|\s*[-+*/^&:=<>])|` +
		`.*\|.*!|.*!\$?[A-Za-z]{1,3}\$?\d|` +
		`[-+( ]*[\d.]+\)*\s*[+*^&]\s*[-(]*(?:\d|"|\$?[A-Z]{1,3}\$?\d)))`)
})

func isFormula(text []byte) bool {
	if len(text) < 2 || !mayStartFormula[text[0]] {
		return false
	}
	// Most such text is a negative number or a telephone number.
	isNumeric := text[0] != '=' && len(bytes.TrimLeft(text[1:], "0123456789 .,-/()")) == 0
	return !isNumeric && formula().Match(text)
}

// firstFormula returns the first row of a vector of text that has one, or -1.
func firstFormula(v *column.Vector) int {
	for i, s := range v.Spans[:v.Len] {
		if s.Len > 1 && mayStartFormula[v.Data[s.Off]] && !v.IsNull(i) && isFormula(v.Bytes(i)) {
			return i
		}
	}
	return -1
}

func formulaError(name string, text []byte) error {
	return fmt.Errorf("column %q: a spreadsheet would run %s as a formula: set Spreadsheet in WriteOptions to put an apostrophe before such text, or Verbatim to write it as it is",
		name, chunk.Excerpt(text))
}

// escapesFormula reports whether text gets an apostrophe for a spreadsheet, which would also turn +49 30 into a sum or an error.
func escapesFormula(text []byte) bool {
	trimmed := bytes.TrimLeft(text, " \n")
	return len(trimmed) > 0 && mayStartFormula[trimmed[0]]
}
