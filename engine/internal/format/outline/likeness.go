package outline

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// A first row that passes for a header may still be data, with a stand-in where the rows below have
// a value: <0.5, 12kg, "free". So each of its cells is compared with its column, and the signs of data add up.

// The scores that call for a remark, for asking the user, and for reading the row as data.
const (
	mayBeData    = 1
	likelyIsData = 2
	surelyIsData = 4
)

var (
	bound = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:[<>]=?|[≤≥~≈±]|ca?\. ?|approx\.? ?) ?\p{Sc}?-?\d[\d.,]* ?[%\p{Sc}]?|\p{Sc}?-?\d[\d.,]* ?(?:\+|\*+|[†‡]|\(\pL\)))$`)
	})
	// measure matches a number and its unit.
	measure = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+]?\p{Sc}?\d+([.,]\d+)* ?[^\d ]{1,5}\d?$`) })
	// mark matches the forms of a mark for no value: (blank), <none>, #NUM, n/v, s.o.
	mark = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[(\[<]\pL[\pL ]*[)\]>]|#\p{Lu}[\p{Lu}/]+[!?]?|[nNsk][/.] ?\pL\.?)$`)
	})
	// stateWord matches words that stand in for a value, but as often name a column that counts such cases.
	stateWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:free|unknown|pending|missing|absent|closed|cancell?ed|withheld|suppressed|refused|unavailable|ongoing|error|frei)$`)
	})
	standInWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:nil|void|trace|confidential|unlimited|never|varies|sold out|undefined|tb[adc]|dn[fsq]|nd|bdl|< ?lo[dq]|(?:not|no) \pL+|on request|` +
			`gratis|gratuite?|kostenlos|unbekannt|inconnue?|desconocid[oa]|sconosciut[oa]|onbekend|ukjent|okänd|нет данных|不明|未知)$`)
	})
	startsWithYear = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:19|20)\d\d`) })
	smallWords     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\p{Ll}{3,}(?: [\pL\d.]+)*$`) })
)

// likeness adds up the signs that the row is data. surelyNames reports signs of a header beyond one word above values.
func (c candidate) likeness() (score int, surelyNames bool) {
	if c.series {
		return c.seriesSigns(), true
	}
	standIns, weakest, last, capitals, named := map[string]bool{}, math.MaxInt, 0, false, false
	for k := range c.columns {
		switch column := &c.columns[k]; {
		case k == 0 && isCommonName(c.text(k)), column.typed() && isMeasureName(c.text(k)) && c.recurrences(k) == 0:
			return 0, true
		case isCommonName(c.text(k)):
			named = true
		case column.namedBy(c.kind(k)):
			standIns[string(c.text(k))], weakest, last = true, min(weakest, c.standInSigns(k)), k
		case column.typed() || column[Word] == 0 || c.kind(k) == Empty:
		case c.hasOwnCase(k):
			return 0, true
		case c.standsOutFromTexts(k):
			named = true
		default:
			score = max(score, c.textSigns(k))
			capitals = capitals || letterCase(c.text(k))&(capitalised|inCapitals) != 0
		}
	}
	// A text that looks like a name outweighs all but a sure stand-in: Control,<0.5 may be data.
	switch {
	case named && len(standIns) == 1 && weakest >= surelyIsData:
		return likelyIsData, false
	case named:
		return 0, true
	case len(standIns) == 0:
		return score, false
	}
	// Data has one word for what is missing, and a header a different one for each column.
	score += weakest - 2*(len(standIns)-1)
	if c.values > 0 && !c.valuesCouldName() && (weakest > 0 || !c.valuesRise()) {
		score += 2
	}
	if len(standIns) == 1 && capitals {
		score += c.loneWordSigns(last)
	}
	return score, len(standIns) > 1 && score < mayBeData
}

// seriesSigns weighs a row of years. Just two that are also round prices, beside a text like the data, are a slight sign.
func (c candidate) seriesSigns() int {
	prices := 0
	for _, cell := range c.Cells {
		if year, whole := scalar.PlainInt(cell.Text); whole && (year%50 == 0 || year%100 == 99) {
			prices++
		}
	}
	isLikeData := c.kind(0) == Word && !isCommonName(c.text(0)) && !c.hasOwnCase(0)
	if prices == 2 && c.values == 2 && isLikeData {
		return mayBeData
	}
	return 0
}

// loneWordSigns weighs the only word of a row that stands above values, beside capitalised text that is like the data.
func (c candidate) loneWordSigns(k int) (score int) {
	// A header's names are written alike, but for those that a program adds, such as "count".
	oddCase := smallWords().Match(c.text(k)) && labelOf(c.text(k)) == noLabel
	if oddCase || c.columns[k][Word] > 0 && c.recurrences(k) == 0 && !c.hasOwnCase(k) {
		score++
	}
	// It is there twice, or beside a missing value.
	if c.names > 1 || c.names+c.values < c.typed && c.kind(0) != Empty {
		score++
	}
	return score
}

// standInSigns weighs a cell that stands out from the values of its column.
func (c candidate) standInSigns(k int) (score int) {
	text, kind := c.text(k), c.kind(k)
	if c.recurrences(k) > 0 {
		score = 2
	}
	parts := measure().FindSubmatch(text)
	switch {
	case bound().Match(text), parts != nil && len(parts[1]) > 0 && kind != Percent:
		return score + 4
	case c.columns[k][Date] > 0 && kind != Word: // a date that lacks its day, say
		return score + 3
	case kind == Date || startsWithYear().Match(text):
		return score
	case parts != nil && !bytes.ContainsAny(text, ":-–"):
		return score + 3
	case standInWord().Match(text), mark().Match(text):
		return score + 2
	case stateWord().Match(text), text[0]-'0' <= 9 && !c.Cells[k].Quoted: // the latter a range or a time, say
		return score + 1
	}
	return score
}

// textSigns weighs a cell above a column of words.
func (c candidate) textSigns(k int) int {
	text := c.text(k)
	// A survey's column of ticks has its own name for each tick.
	isTicks := c.recurrences(k) == c.columns[k][Word] && c.columns[k][Empty] > 0
	switch {
	case c.kind(k) == Missing:
		return 2
	case len(text) > 1 && c.recurrences(k) > 0 && !isTicks: // weak, since a column Smoker has the value Smoker
		return 1
	}
	if !numerals.Match(text) {
		return 0
	}
	// Numbered names such as f0 and f1 are like each other, and numbered data like its column.
	for other := range c.Cells {
		if other != k && stemOf(c.text(other)) == stemOf(text) {
			return 0
		}
	}
	switch {
	case text[0]-'0' <= 9 && c.isLikeMost(k, startOf):
		return 3
	case c.isLikeMost(k, stemOf):
		return 4
	case c.isLikeMost(k, patternOf):
		return 1
	}
	return 0
}

// stemOf returns a text with 0 for each of its numbers, and patternOf that with a for each of its words.
func stemOf(text []byte) string    { return string(numerals.ReplaceAll(text, []byte("0"))) }
func patternOf(text []byte) string { return letters().ReplaceAllString(stemOf(text), "a") }

// startOf returns the first byte of a text's stem.
func startOf(text []byte) string { return stemOf(text[:min(1, len(text))]) }

// isLikeMost reports that cell k has the form of most cells below it.
func (c candidate) isLikeMost(k int, formOf func([]byte) string) bool {
	own, alike := formOf(c.text(k)), 0
	for _, r := range c.body {
		if formOf(r.text(k)) == own {
			alike++
		}
	}
	return 2*alike > len(c.body)
}

// recurrences counts the rows of data that have the same text in column k. A row after a gap may be another header.
func (c candidate) recurrences(k int) (n int) {
	for i, r := range c.body {
		if r.Gap != NoGap && i > 0 {
			break
		}
		mayBeHeader := r.sameText(c.Row) || !c.columns[k].typed() && c.typed > 0 && !r.hasValue()
		if bytes.Equal(r.text(k), c.text(k)) && !mayBeHeader {
			n++
		}
	}
	return n
}

// hasOwnCase reports a word with a letter case that none below it has.
func (c candidate) hasOwnCase(k int) bool {
	hasIt := func(r Row) bool { return len(r.text(k)) > 0 && letterCase(r.text(k)) == letterCase(c.text(k)) }
	return c.kind(k) != Missing && !slices.ContainsFunc(c.body, hasIt)
}

// standsOutFromTexts reports a word above texts that all have numbers, as web1 and db2 do, or that is new to a column whose texts nearly all repeat.
func (c candidate) standsOutFromTexts(k int) bool {
	const least = 10 // rows for each text that comes only once
	uses, numbered, texts := map[string]int{}, 0, 0
	for _, r := range c.body {
		if text := r.text(k); len(text) > 0 {
			uses[string(text)]++
			texts++
			if bytes.ContainsAny(text, "0123456789") {
				numbered++
			}
		}
	}
	rare := 1
	for _, n := range uses {
		if n == 1 {
			rare++
		}
	}
	lacksNumber := numbered == texts && texts > 1 && !bytes.ContainsAny(c.text(k), "0123456789")
	return c.kind(k) == Word && uses[string(c.text(k))] == 0 && (lacksNumber || texts >= least*rare)
}

// valuesRise reports that the cells which are like their columns are one whole number or a scale, such as doses.
func (c candidate) valuesRise() bool {
	previous := math.Inf(-1)
	for k, cell := range c.Cells {
		if !c.columns[k].holds(c.kind(k)) {
			continue
		}
		x, isNumber := figureOf(cell.Text)
		value := x.value()
		if !isNumber || value <= previous || c.values == 1 && value != math.Trunc(value) {
			return false
		}
		previous = value
	}
	return true
}
