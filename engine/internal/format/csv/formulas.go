package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/chunk"
)

// mayStartFormula marks the bytes that a formula may start with, and the spaces that a spreadsheet may drop before one.
var mayStartFormula = [256]bool{'=': true, '+': true, '-': true, '@': true, ' ': true, '\t': true, '\r': true, '\n': true, wideSignStart: true}

// wideSignStart is the first byte of ＝, ＋, － and ＠, which East Asian spreadsheets take for the plain signs.
const wideSignStart = 0xEF

// withPlainSign returns text with a plain sign for a wide one that it starts with.
func withPlainSign(text []byte) []byte {
	if r, size := utf8.DecodeRune(text); r == '＝' || r == '＋' || r == '－' || r == '＠' {
		return append([]byte{byte(r - '＝' + '=')}, text[size:]...)
	}
	return text
}

// formula matches text that a spreadsheet would run. After = that is nearly anything. After +, - or @ it takes a call in any language,
// a reference to a cell, a sheet or a program, or arithmetic, none of which -5, @name, "- a note" or +49 (0)30 123-456 has.
var formula = sync.OnceValue(func() *regexp.Regexp {
	const (
		cell, anyCell = `\$?[A-Z]{1,3}\$?\d{1,7}`, `(?i:\$?[A-Z]{1,3}\$?\d{1,7})`
		signs         = `[-+( ]*`

		call       = `(?:.*[-+*/^&=<>(,;@])?\s*[\pL_][\pL\d_.]*(?:\(|\s+\(\s*(?:"|` + cell + `))`
		onCells    = signs + `(?:` + cell + `\)*\s*[-+*/^&:=<>]|` + anyCell + `\)*\s*[-+*/^&:]\s*` + anyCell + `\)*(?:$|\s*[-+*/^&]))`
		elsewhere  = `.*\|.*!|.*!(?:` + anyCell + `|\$?[A-Z]{1,3}:)`
		arithmetic = signs + `(?:[\d.]+|"[^"]*")\)*\s*[+*^&]\s*[-(]*(?:\d|"|` + cell + `)`
		// @BBC1 is a name, and -j4 an option.
		oneCell = `[-+]` + signs + cell + `\)*$|\+` + anyCell + `$`
	)
	return regexp.MustCompile(`^\s*(?:=[^=].*[\pL\d"]|=[\pL\d]|` + oneCell + `|[-+@](?:` + call + `|` + onCells + `|` + elsewhere + `|` + arithmetic + `))`)
})

func isFormula(text []byte) bool {
	text = withPlainSign(text)
	if len(text) < 2 || !mayStartFormula[text[0]] || text[0] == wideSignStart {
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
	trimmed := withPlainSign(bytes.TrimLeft(text, " \n"))
	return len(trimmed) > 0 && mayStartFormula[trimmed[0]] && trimmed[0] != wideSignStart
}
