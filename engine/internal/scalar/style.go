package scalar

import (
	"bytes"

	"github.com/sluice/sluice/engine/internal/decimal"
)

// forms is a set of the kinds of number that a column could hold.
type forms uint8

const (
	asInt forms = 1 << iota
	asFloat
	asDecimal
	asPercent
)

// clues is a set of things that have been seen among numbers.
type clues uint32

const (
	// These can be seen in any value, and a reader meets each as a value that does not fit.
	provesPoint  clues = 1 << iota // 1.5, or 1,204,500
	provesComma                    // 1,5
	likePoint                      // 1.204, which has either a fraction or thousands
	likeComma                      // 1,204
	grouped                        // thousands separators for certain
	noList                         // 1,05 or -1,5, which list no two numbers
	pointMoney                     // a currency whose users write a decimal point
	money                          // any currency
	bracketed                      // (12)
	lakhs                          // 12,34,567, which is also a list of three numbers
	percent                        // 5%
	notJustMarks                   // anything else, so that (1), (2) are amounts and no footnote marks

	// These are hints. Past the first values they count only while the style is unsure, since a reader then
	// looks out for them. So they do not depend on how far a job has read.
	bare       // a whole number other than 0, without separators
	bareOf3    // one of three digits
	bareOver3  // one of more, which shows that thousands are not separated
	round      // 1.200
	notRound   // 1.204
	onePlace   // 1,5
	paddedZero // 1,50
	unlikeList // 3,1 or 1,75, where choices would rise and be few
	small      // 1.204
	large      // 345.678
	serial     // 1.002 after 1.001
	notSerial
	longRow   // 103,104,105, whose groups all have three digits and rise, as in a list of rooms
	shortRow  // 101,102 or 106
	notInRows // any other number

	hints = bare | bareOf3 | bareOver3 | round | notRound | onePlace | paddedZero | unlikeList | small | large | serial | notSerial |
		longRow | shortRow | notInRows
	hintedRows = 100
)

// mostDigits is what a decimal holds.
const mostDigits = decimal.MaxDigits

// A Style gathers how the numbers of one column of one file are written. Only
// those numbers, the file's dialect and the user decide that.
type Style struct {
	// Delimiter is the file's, or 0. Those who write a decimal comma put semicolons between fields.
	Delimiter byte
	// Points says that the file's first rows have decimal points, whatever its delimiter. A value such as 1.125 then has one too.
	Points bool
	// Point and Comma are what is known under each decimal mark.
	Point, Comma Extent
	Clues        clues
	Count        uint8  // of values, up to hintedRows
	Latest       uint32 // the digits of the latest value like 1.204
}

// An Extent sums up some numbers.
type Extent struct {
	RuledOut       forms
	Digits, Places uint8 // the most before the mark and after it
}

func (s *Style) has(c clues) bool { return s.Clues&c != 0 }

// add takes a value into account, if it is a number. It returns the number's currency.
func (s *Style) add(text []byte) (currency []byte, isNumber bool) {
	if s.hasSeenLike(text) {
		return nil, true
	}
	return s.learn(text)
}

// hasSeenLike is a quick test for a plain number from which there is nothing to learn, as most of a sample are.
func (s *Style) hasSeenLike(text []byte) bool {
	const exactDigits = 15 // that a float64 always holds
	if len(text) > 0 && text[0] == '-' {
		text = text[1:]
	}
	_, digits := digitRun(text, 0, 0)
	if digits == 0 || digits > exactDigits || text[0] == '0' && digits > 1 || s.Count < hintedRows || !s.has(notJustMarks) {
		return false
	}
	places := max(0, len(text)-digits-1)
	covers := func(e Extent, ruledOut forms) bool {
		return e.RuledOut&ruledOut == ruledOut && digits <= int(e.Digits) && places <= int(e.Places)
	}
	if digits == len(text) {
		return covers(s.Point, asPercent) && covers(s.Comma, asPercent) && !s.Unsure()
	}
	_, end := digitRun(text, digits+1, 0)
	provesAgain := text[digits] == '.' && end == len(text) && places != 3 && digits+places <= mostDigits
	return provesAgain && s.has(provesPoint) && s.has(noList) && s.Comma.RuledOut == ^forms(0) && covers(s.Point, asInt|asPercent)
}

func (s *Style) learn(text []byte) (currency []byte, isNumber bool) {
	var point, comma Number
	var asPoint, asComma forms
	if point.ParseAmount(text, Point) {
		asPoint = point.forms()
	}
	if asPoint&asInt != 0 && !point.Grouped {
		comma, asComma = point, asPoint
	} else if comma.ParseAmount(text, Comma) {
		asComma = comma.forms()
	}
	if asPoint|asComma == 0 {
		return nil, false
	}
	s.Point.add(&point, asPoint)
	s.Comma.add(&comma, asComma)
	n, seen := &point, clues(0)
	switch {
	case asComma == 0 && point.mayBeList():
		seen = provesPoint | lakhs
	case asComma == 0:
		seen = provesPoint | noList
	case asPoint == 0:
		n, seen = &comma, provesComma|listClues(&comma)
	case point.Grouped != comma.Grouped:
		seen = likePoint | notRound
		if point.Grouped {
			seen = likeComma | notRound
		}
		if bytes.HasSuffix(point.text, []byte("0")) {
			seen ^= round | notRound
		}
		seen |= s.countClues(uint32(point.digits))
	case !n.Grouped && n.Whole && n.digits != 0:
		seen = bare | [...]clues{3: bareOf3, 4: bareOver3}[min(n.Digits, 4)]
	}
	if n.Grouped && seen&(likePoint|likeComma) == 0 {
		seen |= grouped
	}
	if n.Percent {
		seen |= percent
	}
	if !s.has(notInRows) {
		seen |= rowClues(text)
	}
	s.Clues |= seen&^hints | n.moneyClues()
	switch {
	case s.Count < hintedRows:
		s.Clues, s.Count = s.Clues|seen, s.Count+1
	case seen&^s.Clues != 0 && s.Unsure():
		s.Clues |= seen &^ (serial | notSerial) // which hold only for values in a row
	}
	return n.Currency, true
}

// countClues says what tells a count such as 1.204 from a measure, given its digits.
func (s *Style) countClues(digits uint32) (seen clues) {
	switch {
	case s.Latest == 0:
	case digits == s.Latest+1:
		seen = serial
	default:
		seen = notSerial
	}
	s.Latest = digits
	switch {
	case digits < 10_000:
		seen |= small
	case digits >= 100_000:
		seen |= large
	}
	return seen
}

// rowClues says whether a number could be a list of rising numbers that each have three digits.
func rowClues(text []byte) clues {
	count, previous := 0, int64(99)
	for group := range bytes.SplitSeq(text, []byte(",")) {
		value, isPlain := PlainInt(group)
		if !isPlain || len(group) != 3 || value <= previous {
			return notInRows
		}
		count, previous = count+1, value
	}
	if count > 2 {
		return longRow
	}
	return shortRow
}

// mayBeList reports a number in the Indian style whose groups could each be a number.
func (n *Number) mayBeList() bool {
	return n.lakhs && n.Whole && !n.negative && n.Currency == nil && !bytes.Contains(n.text, []byte(",0"))
}

func (n *Number) moneyClues() (seen clues) {
	switch {
	case n.Currency != nil && usesPoint(n.Currency):
		seen = money | pointMoney
	case n.Currency != nil:
		seen = money
	case n.Bracketed:
		seen = bracketed
	}
	if seen != bracketed || !n.Whole || n.Grouped {
		seen |= notJustMarks
	}
	return seen
}

// listClues says what tells a number with a decimal comma from a list of two choices, such as 1,10.
func listClues(n *Number) (seen clues) {
	const mostChoices = 20
	whole, fraction, _ := bytes.Cut(n.text, []byte(","))
	first, isPlain := PlainInt(whole)
	second, isListed := PlainInt(fraction)
	lopsided := len(whole) >= len(fraction)+2 || len(fraction) >= len(whole)+3
	switch {
	case !isPlain || !isListed || second == 0 || lopsided || n.negative || n.Currency != nil || n.Percent:
		return noList
	case len(fraction) == 1:
		seen = onePlace
	case second%10 == 0:
		seen = paddedZero
	}
	if first > second || second > mostChoices {
		seen |= unlikeList
	}
	return seen
}

// forms returns the kinds of number that a column with this one could hold.
func (n *Number) forms() (fits forms) {
	if n.Code {
		return 0
	}
	if n.special == 0 && n.Digits+n.Places <= mostDigits {
		fits = asDecimal
	}
	if n.Percent {
		return asPercent
	}
	if n.Currency != nil || n.Bracketed {
		return fits
	}
	if _, ok := n.Int(); ok && n.Whole {
		fits |= asInt
	}
	if value, ok := n.Float(64); ok && value == 0 {
		fits |= asFloat | asPercent
	} else if ok && !n.LosesDigits() {
		fits |= asFloat
	}
	return fits
}

func (e *Extent) add(n *Number, fits forms) {
	e.RuledOut |= ^fits
	if fits != 0 && n.Digits+n.Places <= mostDigits {
		e.Digits, e.Places = max(e.Digits, uint8(n.Digits)), max(e.Places, uint8(n.Places))
	}
}

// A Notation says how to read the numbers of one column of one file.
type Notation struct {
	Mark Mark
	// Grouped allows thousands separators.
	Grouped bool
	// Open says that no value so far has had a mark, so that Mark is only the likelier one.
	Open bool
}

const (
	commaDoubt = "a value such as 1,234 could have a decimal comma or a thousands comma: set DecimalComma or DecimalPoint"
	pointDoubt = "a value such as 1.234 could have a decimal point or a thousands point: set DecimalPoint or DecimalComma"
)

// Notation decides how the numbers are read, unless the user has stated the mark.
// doubt, if not empty, says why that cannot be decided. assumed reports that it rests on hints.
func (s *Style) Notation(stated Mark) (n Notation, assumed bool, doubt string) {
	n, assumed, doubt = s.mark(stated)
	n.Grouped = n.Grouped || s.has(grouped)
	return n, assumed, doubt
}

func (s *Style) mark(stated Mark) (n Notation, assumed bool, doubt string) {
	semicolons := s.Delimiter == ';'
	// Small numbers without separators, beside others that always have three digits after one.
	separated := s.has(bareOf3) && !s.has(bareOver3)
	switch {
	case stated != 0:
		return Notation{Mark: stated, Grouped: true}, false, ""
	case s.has(provesPoint):
		return Notation{Mark: Point, Grouped: true}, false, ""
	case s.has(provesComma):
		return Notation{Mark: Comma, Grouped: true}, false, ""
	case s.has(likePoint) && s.has(likeComma):
		return Notation{Mark: Point}, false, commaDoubt
	case s.has(likeComma):
		switch thousands := (Notation{Mark: Point, Grouped: true}); {
		case semicolons && !s.has(bareOf3|pointMoney):
			return Notation{Mark: Comma}, true, ""
		case !semicolons && s.has(pointMoney):
			return thousands, false, ""
		case !semicolons && separated:
			return thousands, true, ""
		}
		return Notation{Mark: Point}, false, commaDoubt
	case s.has(likePoint):
		// Writers that drop the zeros of 776.000 would drop those of 1.200 too.
		mixed := s.has(bare) && !s.has(bareOver3)
		uneven := mixed && s.has(round)
		roundMoney := s.has(money) && !s.has(pointMoney) && !s.has(notRound)
		counts := s.has(small) && s.has(large) || s.has(serial) && !s.has(notSerial)
		switch {
		case s.Points && !uneven && !s.has(money):
			return Notation{Mark: Point}, mixed, ""
		case semicolons && uneven && separated:
			return Notation{Mark: Comma, Grouped: true}, true, ""
		case uneven && (s.Delimiter != ',' || s.has(money)), roundMoney, semicolons && (mixed || counts || s.has(money) || !s.has(notRound)):
			return Notation{Mark: Point}, false, pointDoubt
		}
		return Notation{Mark: Point}, semicolons || s.has(money) && !s.has(pointMoney), ""
	case semicolons:
		return Notation{Mark: Comma, Open: true}, false, ""
	}
	return Notation{Mark: Point, Open: true}, false, ""
}

// A Pool has the clues of one column in several files, by their delimiter. It decides no file's notation, but can
// dispute an assumed one: an export whose March has 1.204.500 or 776 is unlikely to have a fraction in April's 12.345.
type Pool map[byte]clues

// PoolOf leaves out the files that only prove a decimal mark, since they may well come from another writer.
func PoolOf(styles []Style) Pool {
	pool := Pool{}
	for _, s := range styles {
		if s.has(grouped|likePoint|likeComma|provesPoint) || !s.has(provesComma) {
			pool[s.Delimiter] |= s.Clues &^ serial
		}
	}
	return pool
}

// Doubt says why the decimal mark that is assumed for one of the files cannot be relied on, or is "".
func (p Pool) Doubt(s Style, stated Mark) string {
	own, assumed, _ := s.Notation(stated)
	if !assumed {
		return ""
	}
	doubt := pointDoubt
	if s.has(likeComma) {
		doubt = commaDoubt
	}
	s.Clues |= p[s.Delimiter]
	if pooled, _, inDoubt := s.Notation(stated); pooled.Mark == own.Mark && inDoubt == "" {
		return ""
	}
	return "its files differ, and " + doubt
}

// wholeNotation is Notation for a column that is known to hold integers. These
// have no fraction, so the thousands separator of the file's dialect is just that.
func (s *Style) wholeNotation(stated Mark) (n Notation, doubt string) {
	n, assumed, doubt := s.Notation(stated)
	switch semicolons := s.Delimiter == ';'; {
	case !assumed && doubt == "" || s.has(likePoint) && s.has(likeComma):
		return n, doubt
	case semicolons && s.has(likePoint):
		return Notation{Mark: Comma, Grouped: true}, ""
	case semicolons:
		return n, commaDoubt
	case s.has(likeComma):
		return Notation{Mark: Point, Grouped: true}, ""
	}
	return n, doubt
}

// mayBeLists reports values such as 1,3 and 1,10, which could be choices as well as numbers.
// Between commas they are in doubt until one proves otherwise, and elsewhere only if they all look like that.
func (s *Style) mayBeLists() bool {
	if s.mayBeRows() {
		return true
	}
	if !s.has(provesComma|lakhs) || s.has(noList) {
		return false
	}
	return s.has(lakhs) || s.Delimiter == ',' || s.has(onePlace) && s.has(paddedZero) && !s.has(unlikeList)
}

// mayBeRows reports values such as 101,102 and 103,104,105. Quantities that differ so much would have others between them.
func (s *Style) mayBeRows() bool { return s.has(longRow) && s.has(shortRow) && !s.has(notInRows) }

// Unsure reports that more values could change how those so far are read.
func (s *Style) Unsure() bool {
	_, assumed, doubt := s.Notation(0)
	return assumed || doubt != "" || s.mayBeLists()
}

// Changes reports whether one more value would change the notation, or how sure it is.
func (s Style) Changes(text []byte) bool {
	before, wasAssumed, _ := s.Notation(0)
	s.add(Trim(text))
	after, assumed, _ := s.Notation(0)
	return after != before || assumed != wasAssumed
}

// Contradicts reports whether one more value would change the decimal mark, or put it in doubt.
func (s Style) Contradicts(text []byte) bool {
	before, _, _ := s.Notation(0)
	s.add(Trim(text))
	after, _, doubt := s.Notation(0)
	return after.Mark != before.Mark || doubt != ""
}

// Describe says in a few words how the numbers are written, if that is not the plainest way.
func (s *Style) Describe(stated Mark) string {
	switch n, _, _ := s.Notation(stated); {
	case n.Mark == Comma && s.has(provesComma|likeComma):
		return "decimal comma"
	case s.has(grouped) || n.Mark == Comma && s.has(likePoint) || n.Mark == Point && s.has(likeComma):
		return "thousands separators"
	}
	return ""
}

// Assumption says what was assumed of the numbers and what overrules it, or nothing if they are certain.
func (s *Style) Assumption(stated Mark) string {
	n, assumed, _ := s.Notation(stated)
	switch {
	case !assumed:
		return ""
	case n.Mark == Comma && s.has(likePoint):
		return "a value such as 1.234 was read as 1234: set DecimalPoint if it has a fraction, or DecimalComma if that is right"
	case n.Mark == Comma:
		return "a value such as 1,234 was read with a decimal comma: set DecimalPoint if it is 1234, or DecimalComma if that is right"
	case s.has(likeComma):
		return "a value such as 1,234 was read as 1234: set DecimalComma if it has a fraction, or DecimalPoint if that is right"
	case s.Delimiter == ';' && !s.has(money|percent):
		return "a value such as 1.234 was read with a decimal point: if it is 1234, set DecimalComma, or for this column alone give it the type 0 in Types"
	}
	return "a value such as 1.234 was read with a decimal point: set DecimalComma if it is 1234"
}
