package scalar

import (
	"bytes"
	"fmt"
	"math/bits"
	"regexp"
	"sync"
)

// Some values stay text although they stand for quantities: 9:30 may be a time of day or minutes and seconds, and
// 1 204 a number or a code. A column of them has the order of its text only while they are all written alike.

// Looks sum up such values among a column's.
type Looks struct {
	// Spaced has a bit for the length of each number such as 1 204, and NotSpaced says that some value is no number at all.
	Spaced    uint32
	NotSpaced bool
	// Clocks has a bit for each form of clock time, and NotClocks says that some value is none.
	Clocks    clockForms
	NotClocks bool
	// OddDate is the first value that looks like a date but is in no known layout, and NotDates says that some is not even that.
	OddDate  string
	NotDates bool
	// Measure is the first value such as 9 kg, and NotMeasures says that some value is neither that nor a number.
	// UnevenMeasures says that some are negative, or differ from it in Unit or Width.
	Measure, Unit               string
	Width                       [2]int
	NotMeasures, UnevenMeasures bool
}

func (l *Looks) add(text []byte, fits kinds) {
	if fits&asNumber == 0 && !l.NotSpaced {
		var n Number
		l.NotSpaced = !n.Parse(text, Point) || !n.Spaced || text[0] == '+'
		l.Spaced |= 1 << min(n.Digits, 31)
	}
	if !l.NotClocks {
		form := clockFormOf(text)
		l.Clocks, l.NotClocks = l.Clocks|form, form == 0
	}
	if fits&asNumber == 0 && !l.NotMeasures {
		l.addMeasure(text)
	}
	if !l.NotDates && fits&(asTime|asLayout) == 0 {
		var s Stamp
		isDate := s.Parse(text) || isEastAsianDate(text) && bytes.Index(text, []byte("日")) == len("2024年03月25")
		isOdd := !isDate && (isPeriod(text) || isEastAsianDate(text) || hasYear(text) && yearLast().Match(text))
		l.NotDates = !isDate && !isOdd
		if isOdd && l.OddDate == "" {
			l.OddDate = string(text)
		}
	}
}

func (l *Looks) addMeasure(text []byte) {
	m, ok := measureOf(text)
	if !ok {
		l.NotMeasures = true
		return
	}
	if l.Measure == "" {
		l.Measure, l.Unit, l.Width = string(text), string(m.unit), m.width
	}
	l.UnevenMeasures = l.UnevenMeasures || m.negative || m.width != l.Width || string(m.unit) != l.Unit
}

// isPeriod reports a date that lacks its day or its year: Mar-24, March 2024, 03/2024 or 5-Mar.
func isPeriod(text []byte) bool {
	c, lead, other := cursor{text: text}, 0, 0
	switch {
	case !c.number(&lead, 1, 2):
		return nameIndex(c.word(), months[:]) > 0 && c.skip(" -/.,'") && c.number(&other, 1, 4) && c.done()
	case c.take('/'):
		return 1 <= lead && lead <= 12 && c.number(&other, 4, 4) && hasYear(text) && c.done()
	}
	return c.skip(" -") && nameIndex(c.word(), months[:]) > 0 && c.done()
}

// isEastAsianDate reports one such as 2024年3月25日, which sorts as text only with two digits for both month and day.
func isEastAsianDate(text []byte) bool {
	c, part := cursor{text: text}, 0
	return c.number(&part, 4, 4) && c.skip("年") && c.number(&part, 1, 2) && c.skip("月") && c.number(&part, 1, 2) && c.skip("日")
}

// hasYear spares most files the cost of compiling yearLast.
func hasYear(text []byte) bool {
	return bytes.Contains(text, []byte("20")) || bytes.Contains(text, []byte("19")) || bytes.Contains(text, []byte("0000"))
}

// yearLast matches dates that do not sort as text, in any language of Latin, Greek or Cyrillic letters, and with any clock and zone.
var yearLast = sync.OnceValue(func() *regexp.Regexp {
	const day, month = `\d\d?(?:st|nd|rd|th|\.)?`, `[A-Za-z\x{C0}-\x{52F}]{3,12}\.?`
	const unix = `[A-Z][a-z]{2} [A-Z][a-z]{2} +\d\d? [\d:]{8}(?: \S+)?` // Mon Mar 25 09:30:00 UTC
	return regexp.MustCompile(`^(?:` + unix + `|\d\d?[./-] ?\d\d?[./-]|` + day + `[ -]?` + month + `-?|` + month + ` ` + day + `,?) ?(?:19\d\d|20\d\d|0000)\.?(?:,? \d\d?[:.]\d\d.{0,20})?$`)
})

// plain reports that more values would not put the column in doubt: it has other text, or is in doubt already.
func (l *Looks) plain() bool {
	return l.NotSpaced && l.NotClocks && (l.NotMeasures || l.UnevenMeasures) && (l.NotDates || l.OddDate != "")
}

type clockForms uint8

const (
	twoParts   clockForms = 1 << iota // 09:30
	threeParts                        // 09:30:00
	unpadded                          // 9:30, 109:30, -01:30 or 09:30 PM
	suffixed                          // 09:30 PM, 09:30 Uhr or 09:58.3, which are no intervals
)

// sortAsText reports whether clock times of these forms have the order of their text.
func (forms clockForms) sortAsText() bool {
	return forms&unpadded == 0 && forms&(twoParts|threeParts) != twoParts|threeParts
}

var clock = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([-+]?\d+):\d\d(:\d\d(?:\.\d+)?)?((?:[.,]\d+)?\pZ?(?:([AaPp]\.?\pZ?[Mm]\.?)|Uhr|h)?)$`)
})

// clockFormOf returns the form of a clock time, or 0.
func clockFormOf(text []byte) clockForms {
	if bytes.IndexByte(text, ':') <= 0 {
		return 0
	}
	parts := clock().FindSubmatch(text)
	if parts == nil {
		return 0
	}
	hours, seconds, suffix, halfOfDay := parts[1], parts[2], parts[3], parts[4]
	form := twoParts
	switch {
	case len(hours) != 2 || hours[0] < '0' || len(halfOfDay) > 0:
		form = unpadded
	case len(seconds) > 0:
		form = threeParts
	}
	if len(suffix) > 0 {
		form |= suffixed
	}
	return form
}

// isStandIn is like [IsPlaceholder], but also takes what could be a column's name in a header: the marks
// that statistics offices have for a withheld value, such as x, [c] or (D), and a bound such as <5.
func isStandIn(text []byte) bool {
	last := len(text) - 1
	switch first := text[0]; {
	case first-'0' <= 9:
		return false
	case first == '<' || first == '>':
		var n Number
		bound := Trim(bytes.TrimPrefix(text[1:], []byte("=")))
		return n.ParseAmount(bound, Point) || n.ParseAmount(bound, Comma)
	case first == '[' && text[last] == ']', first == '(' && text[last] == ')':
		c := cursor{text: text, at: 1}
		return len(c.word()) == last-1 && last <= len("[NA")
	case first == '#':
		return text[last] == '!' || text[last] == '?' || text[last] == '#' || bytes.HasPrefix(text, []byte("#N/")) || IsPlaceholder(text)
	}
	return string(text) == "x" || string(text) == "/" || string(text) == "NaT" || IsPlaceholder(text)
}

// Provisional reports a column of text that sorts as such only so far: one more value could make it ambiguous.
func (g *Guess) Provisional() bool {
	return g.Seen() && g.Fits == 0 && !g.Looks.plain() && g.textDoubt() == ""
}

// textDoubt says why a column that no reading takes has no order, or is "".
func (g *Guess) textDoubt() string {
	switch l := &g.Looks; {
	case !l.NotDates && l.OddDate != "":
		return fmt.Sprintf("%q is a date in no known layout: list it in Null if it is missing, or set TimeLayout, or use replace() and strptime()", l.OddDate)
	case !l.NotDates && g.Fits > 0:
		return "its dates are in several layouts: parse them with try_strptime()"
	case !l.NotClocks && !l.Clocks.sortAsText() && l.Clocks&suffixed != 0:
		return "times such as 9:30 PM or 9:58.3 do not sort as text: parse them with strptime() and a format such as '%I:%M %p' or '%M:%S.%f'"
	case !l.NotClocks && !l.Clocks.sortAsText():
		return "times such as 9:30 and 10:15 do not sort as text: cast them with ::interval, or parse them with strptime()"
	case !l.NotSpaced && l.Spaced != 0 && (g.Fits > 0 || bits.OnesCount32(l.Spaced) > 1): // codes would be all of one length
		return "a value such as 1 234 could be a number or a code: give the column a number's type in Types"
	case !l.NotMeasures && l.Measure != "" && (g.Fits > 0 || l.UnevenMeasures):
		return fmt.Sprintf("values such as %q do not sort as text: make numbers of them with replace() and a cast, all in one unit", l.Measure)
	}
	return ""
}

// PlainlyText reports a column of periods or measures. Nobody expects a type of it, so its doubt can wait until it is sorted.
func (g *Guess) PlainlyText() bool {
	return g.Fits == 0 && (!g.Looks.NotMeasures || isPeriod([]byte(g.Looks.OddDate)))
}

// Overturns reports whether one more value would tell more of a column that is [Guess.Provisional].
func (g Guess) Overturns(text []byte, c *Conventions) bool {
	before := g.Looks
	g.Add(text, c)
	return g.Looks != before || g.Fits > 0
}
