package outline

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
)

// A stand-in is what data has in place of a value: a bound such as <0.5, or a word such as "free".
var (
	bound = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:[<>]=?|[≤≥~≈±]|ca?\. ?|approx\.? ?) ?\p{Sc}?-?\d[\d.,]* ?[%\p{Sc}]?|\p{Sc}?-?\d[\d.,]* ?(?:\+|\*+|[†‡]|\(\pL\)))$`)
	})

	standInWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:free|unknown|pending|missing|absent|nil|void|trace|closed|cancell?ed|withheld|suppressed|confidential|refused|` +
			`unlimited|unavailable|never|ongoing|varies|sold out|error|undefined|tb[adc]|dn[fsq]|n\.? ?[ad]\.?|n/[dk]|bdl|< ?lo[dq]|(?:not|no) \pL+|on request|` +
			`gratis|gratuite?|kostenlos|frei|unbekannt|k\. ?a\.|inconnue?|desconocid[oa]|sconosciut[oa]|onbekend|ukjent|okänd|нет данных|不明|未知)$`)
	})
)

// hasStandIns is for a first row in which all that stands out from the columns' values are stand-ins. The
// rest of the row, and the rows below, then say that it is data, or leave that in doubt, or show a header.
func (c candidate) hasStandIns() (isData, inDoubt bool) {
	words, bounds, recurs := map[string]bool{}, map[string]bool{}, false
	for k := range c.columns {
		text := c.text(k)
		switch {
		case !c.columns[k].namedBy(c.kind(k)):
		case bound().Match(text):
			bounds[string(text)], recurs = true, recurs || c.recurs(k)
		case standInWord().Match(text):
			words[string(text)], recurs = true, recurs || c.recurs(k)
		case c.recurs(k):
			words[string(text)] = true
		default:
			return false, false
		}
	}
	if c.names == 0 || c.series {
		return false, false
	}
	for k := range c.columns {
		if !c.columns[k].typed() && c.namesText(k) {
			return false, false
		}
		recurs = recurs || !c.columns[k].typed() && c.recurs(k)
	}
	switch {
	case recurs, c.values > 0 && !c.valuesCouldName(), len(words) == 0 && len(bounds) == 1:
		return true, false
	case len(bounds) == 0 && len(words) > 1: // as a pivot on a status names its columns
		return false, false
	}
	return false, true
}

// recurs reports that a row below, other than a repeat of this one, has the same text in column k.
func (c candidate) recurs(k int) bool {
	return len(c.text(k)) > 0 && slices.ContainsFunc(c.body, func(r Row) bool { return bytes.Equal(r.text(k), c.text(k)) && !r.sameText(c.Row) })
}

// namesText reports a cell above a column of words that is a common name, or has a letter case that none of them has.
func (c candidate) namesText(k int) bool {
	var cases uint8
	for _, r := range c.body {
		if text := r.text(k); len(text) > 0 {
			cases |= letterCase(text)
		}
	}
	text := c.text(k)
	return isCommonName(text) || len(text) > 0 && cases != 0 && cases&letterCase(text) == 0
}
