package scalar

import (
	"cmp"
	"fmt"
)

// Kind is a guessed type.
type Kind uint8

// The kinds.
const (
	Text Kind = iota
	Bool
	Int
	Float
	Time
	Decimal
)

// Conventions are what the user has said of a whole input.
type Conventions struct {
	// Mark is the decimal mark, or 0.
	Mark   Mark
	Layout Layout
	// Located reports that there is a zone for the times that state none.
	Located bool
}

// kinds is a set of ways to read a value.
type kinds uint8

const (
	asBool kinds = 1 << iota
	asNumber
	asTime
	asShortTime // if years of two digits are allowed
	asLayout    // in Conventions.Layout
)

// A Guess sums up the values of a column that have been seen. Values only ever rule
// readings out, so a guess can widen only a few times. The zero Guess has seen nothing.
type Guess struct {
	RuledOut kinds
	// Evidence is gathered from the values that are numbers or dates, even among
	// others that are not, since it also serves a type that the user declares.
	// Style is that of one file: whoever reads several keeps one for each, and puts it here in turn.
	Style                   Style
	Currency, OtherCurrency string
	NotLayouts              Layouts
	Clock, Zoned            bool
	Abbreviation            string // of a zone that only a Location could explain
	Affirmed                bool   // a bool other than "no", which is also Norway
	Fits, Misfits           int    // values that some reading took, and that none did
	Missing, Empty          bool   // any missing value, and one that is missing as text too
	// Example is the first value that ruled out all the readings that were left.
	Example string
	// StandIn is the first value such as "-", which stands where there is none. Those rule nothing out.
	StandIn string
	Looks   Looks
}

// Seen reports whether any value has been added that is not missing.
func (g *Guess) Seen() bool { return g.Fits+g.Misfits > 0 || g.StandIn != "" }

// Hopeless reports that the column is text, and that more values would tell nothing.
func (g *Guess) Hopeless() bool { return g.Misfits > 64+g.Fits && g.Looks.plain() }

// MayClear reports whether more values could clear a doubt, and give the column a type.
func (g *Guess) MayClear() bool { return g.Misfits == 0 && g.StandIn == "" }

// Add takes a value into account.
func (g *Guess) Add(text []byte, c *Conventions) {
	text = Trim(text)
	if IsMissing(text) {
		g.Missing, g.Empty = true, g.Empty || len(text) == 0
		return
	}
	if isStandIn(text) {
		if g.StandIn == "" {
			g.StandIn = string(text[:min(len(text), 80)])
		}
		return
	}
	fits := g.addLayout(text, c)
	if currency, isNumber := g.Style.add(text); isNumber {
		fits |= asNumber
		g.addCurrency(currency)
	} else if _, isBool := ParseBool(text, false); isBool {
		fits, g.Affirmed = fits|asBool, g.Affirmed || len(text) > len("no")
	} else {
		fits |= g.addStamp(text)
	}
	g.Looks.add(text, fits)
	if fits == 0 {
		g.Misfits++
	} else {
		g.Fits++
	}
	g.RuledOut |= ^fits
	noNumber := g.RuledOut&asNumber != 0 || !g.Style.mayHoldNumbers()
	if g.Example == "" && noNumber && g.RuledOut|asNumber == ^kinds(0) {
		g.Example = string(text[:min(len(text), 80)])
	}
}

// ProvenMark returns the decimal mark of a column of numbers, if one of them can be read in no other way, or else 0.
func (g *Guess) ProvenMark() Mark {
	switch s := &g.Style; {
	case g.RuledOut&asNumber != 0:
	case s.has(provesComma) && !s.mayBeLists():
		return Comma
	case s.has(provesPoint):
		return Point
	}
	return 0
}

func (s *Style) mayHoldNumbers() bool {
	left := ^(s.Point.RuledOut & s.Comma.RuledOut)
	return left&(asInt|asFloat|asPercent) != 0 || left&asDecimal != 0 && s.has(money|bracketed)
}

func (g *Guess) addCurrency(currency []byte) {
	switch {
	case currency == nil || string(currency) == g.Currency:
	case g.Currency == "":
		g.Currency = string(currency)
	case g.OtherCurrency == "":
		g.OtherCurrency = string(currency)
	}
}

func (g *Guess) addStamp(text []byte) kinds {
	var s Stamp
	isDate := s.ParseShort(text)
	if !isDate || s.Layouts&^g.NotLayouts == 0 {
		return 0
	}
	g.NotLayouts |= allLayouts &^ s.Layouts
	g.Clock, g.Zoned = g.Clock || s.HasClock, g.Zoned || s.HasZone
	if s.ShortYear {
		return asShortTime
	}
	return asTime | asShortTime
}

func (g *Guess) addLayout(text []byte, c *Conventions) kinds {
	if c.Layout.Text == "" {
		return 0
	}
	var s Stamp
	if t, ok, known := c.Layout.Parse(text, nil); ok {
		g.Clock, g.Zoned = g.Clock || c.Layout.HasClock, g.Zoned || c.Layout.HasZone && c.Layout.HasClock
		if !known && !c.Located && g.Abbreviation == "" {
			g.Abbreviation = fmt.Sprintf("%q", t.Location())
		}
	} else if c.Layout.InOrder(&s, text) {
		g.Clock, g.Zoned = g.Clock || s.HasClock, g.Zoned || s.HasZone
	} else {
		return 0
	}
	return asLayout
}

// A Reading says how to read a column's values.
type Reading struct {
	Kind Kind

	// Notation is that of the first file, or the only one.
	Notation
	// Percent reports floats that are written as 12.5%.
	Percent bool
	// Currency is that of every amount that states one.
	Currency         string
	Precision, Scale int // of decimals

	// Layouts are the ways in which dates may be written, unless Layout is set.
	Layouts Layouts
	Layout  Layout
	// Date reports times without a clock, and Instant those that have a zone.
	Date, Instant bool

	// Doubt, if not empty, says how the values are ambiguous, and how the user can resolve that.
	Doubt string
}

// Decide returns the narrowest reading that takes every value that was seen. styles
// are those of the column in each of several files. Without any, there is just g.Style.
func (g *Guess) Decide(c *Conventions, styles ...Style) Reading {
	left := ^g.RuledOut
	var r Reading
	switch {
	case g.Fits+g.Misfits == 0:
	case left&asBool != 0 && g.Affirmed:
		r.Kind = Bool
	case left&(asLayout|asTime|asShortTime) != 0:
		r = g.AsTime(c)
	case left&asNumber != 0:
		r = g.asGuessedNumber(c, styles)
	default:
		r.Doubt = g.textDoubt()
	}
	switch {
	case g.StandIn == "" || r.Kind == Text:
	case r.Kind == Bool:
		r.Kind = Text
	case r.Kind == Time:
		r.Doubt = fmt.Sprintf("it has %q among its dates: list such values in Null if they are missing", g.StandIn)
	default:
		r.Doubt = fmt.Sprintf("it has %q among its numbers: list such values in Null if they are missing", g.StandIn)
	}
	if r.Doubt != "" || r.Kind == Text {
		return Reading{Doubt: r.Doubt}
	}
	return r
}

func (g *Guess) asGuessedNumber(c *Conventions, styles []Style) Reading {
	r, all, seen := g.numbers(c, styles)
	left := ^all.RuledOut
	switch {
	case left&asInt != 0:
		r.Kind = Int
	case left&asFloat != 0:
		r.Kind = Float
	case left&asPercent != 0:
		r.Kind, r.Percent = Float, true
	case left&asDecimal != 0 && seen&(money|bracketed) != 0 && seen&notJustMarks != 0 && all.Digits+all.Places <= mostDigits:
		r.Kind = Decimal
		return r
	case left&asDecimal != 0 && seen&bracketed != 0 && seen&notJustMarks == 0:
		return Reading{Doubt: "a value such as (1) could be a loss or a note's mark: give the column a number's type in Types"}
	case seen&percent != 0:
		return Reading{Doubt: "it has percentages among other numbers: give the column the type 0.0 in Types if 5% is 0.05"}
	case seen&provesPoint != 0 && seen&provesComma != 0:
		return Reading{Doubt: "it has both decimal points and decimal commas: make them alike with replace(), and cast the result"}
	case seen&provesPoint != 0 && seen&noList != 0 && c.Mark == Comma:
		return Reading{Doubt: "its numbers do not fit DecimalComma: leave that out, or cast them, after replace() if they have commas"}
	case seen&provesComma != 0 && seen&(noList|unlikeList) != 0 && c.Mark == Point:
		return Reading{Doubt: "its numbers do not fit DecimalPoint: leave that out, or cast them after replace()"}
	default:
		return Reading{}
	}
	r.Precision, r.Scale = 0, 0
	for _, s := range g.orOwn(styles) {
		if c.Mark == 0 && s.mayBeLists() {
			r.Doubt = "a value such as 1,10 could be a number or a list: set DecimalComma if it is a number"
		}
		if c.Mark == 0 && s.mayBeLists() && s.has(lakhs) {
			r.Doubt = "a value such as 12,34,567 could be a number or a list: set DecimalPoint if it is a number"
		}
		if c.Mark == 0 && s.mayBeRows() {
			r.Doubt = "a value such as 103,104,105 could be a number or a list: set DecimalPoint if it is a number"
		}
	}
	return r
}

func (g *Guess) orOwn(styles []Style) []Style {
	if len(styles) == 0 {
		return []Style{g.Style}
	}
	return styles
}

// numbers brings together the numbers of all files, each read in its own notation.
func (g *Guess) numbers(c *Conventions, styles []Style) (r Reading, all Extent, seen clues) {
	r = Reading{Kind: Float, Currency: g.Currency}
	pool := PoolOf(styles)
	for i, s := range g.orOwn(styles) {
		notation, _, doubt := s.Notation(c.Mark)
		if i == 0 {
			r.Notation = notation
		}
		own := s.Point
		if notation.Mark == Comma {
			own = s.Comma
		}
		all = Extent{all.RuledOut | own.RuledOut, max(all.Digits, own.Digits), max(all.Places, own.Places)}
		r.Doubt, seen = cmp.Or(r.Doubt, doubt, pool.Doubt(s, c.Mark)), seen|s.Clues
	}
	// Eighteen digits fit one word.
	r.Precision, r.Scale = 18, int(all.Places)
	if all.Digits+all.Places > 18 {
		r.Precision, r.Scale = mostDigits, min(r.Scale, mostDigits-int(all.Digits))
	}
	if g.OtherCurrency != "" {
		r.Doubt = fmt.Sprintf("it has amounts in both %s and %s, which cannot be compared: take them apart with a function", g.Currency, g.OtherCurrency)
	}
	return r, all, seen
}

// AsNumber returns the reading of a column that is known to hold numbers, or with whole, integers.
// Its Notation is that of g.Style, and its Precision and Scale hold the numbers of all the styles.
func (g *Guess) AsNumber(c *Conventions, whole bool, styles ...Style) Reading {
	r, _, _ := g.numbers(c, styles)
	notation, _, doubt := g.Style.Notation(c.Mark)
	if whole {
		notation, doubt = g.Style.wholeNotation(c.Mark)
	}
	r.Notation = notation
	if g.OtherCurrency == "" {
		r.Doubt = doubt
	}
	return r
}

// AsTime returns the reading of a column that is known to hold times.
func (g *Guess) AsTime(c *Conventions) Reading {
	r := Reading{Kind: Time, Layouts: allLayouts &^ g.NotLayouts, Date: !g.Clock, Instant: g.Zoned || c.Located}
	left := ^g.RuledOut
	switch {
	case c.Layout.Text != "" && (left&asLayout != 0 || left&(asTime|asShortTime) == 0):
		r.Layout, r.Layouts = c.Layout, 0
		if g.Abbreviation != "" {
			r.Doubt = fmt.Sprintf("the zone %s could be that of several places: set Location to the one that is meant", g.Abbreviation)
		}
	case g.NotLayouts == 0:
		r.Layouts &^= dayFirst | monthFirst
	case left&(asTime|asShortTime) == asShortTime:
		r.Doubt = "its dates have years of two digits: set TimeLayout to " + suggest(r.Layouts, true)
	case !r.Layouts.Single():
		r.Doubt = "its dates could be day-first or month-first: set TimeLayout to " + suggest(r.Layouts, false)
	}
	return r
}
