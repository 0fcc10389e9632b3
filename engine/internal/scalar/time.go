package scalar

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// Layouts is a set of ways to write a date. A clock time and a zone may follow any of them.
type Layouts uint16

// The layouts that are recognised without being named.
const (
	ISO Layouts = 1 << iota
	yearSlash
	yearDot
	daySlash
	dayDot
	dayDash
	monthSlash
	monthDot
	monthDash
	dayName
	nameDay

	dayFirst   = daySlash | dayDot | dayDash
	monthFirst = monthSlash | monthDot | monthDash
	allLayouts = nameDay<<1 - 1
)

// String shows the first layout of the set in Go's notation.
func (l Layouts) String() string {
	return [...]string{"2006-01-02", "2006/01/02", "2006.01.02", "02/01/2006", "02.01.2006", "02-01-2006",
		"01/02/2006", "01.02.2006", "01-02-2006", "2 Jan 2006", "Jan 2, 2006", 16: ""}[bits.TrailingZeros16(uint16(l))]
}

// Single reports whether the set holds exactly one layout.
func (l Layouts) Single() bool { return bits.OnesCount16(uint16(l)) == 1 }

// A Stamp is a date or time as it was written.
type Stamp struct {
	year, first, second int // first and second are month and day, or the reverse in a day-first layout
	clock, nanos        int // clock counts seconds from midnight

	// Layouts are those in which the text is a valid date.
	Layouts Layouts
	// Offset is the stated zone, in seconds east of UTC.
	Offset            int
	HasClock, HasZone bool
	// ShortYear reports a year of two digits, which is taken to be from 1969 to 2068, as package time does.
	ShortYear bool
}

// Parse reads text into s, and reports whether it is a date in any layout.
func (s *Stamp) Parse(text []byte) bool { return s.parse(text, false) }

// ParseShort is like Parse, but also takes a year of two digits at the end of the date.
func (s *Stamp) ParseShort(text []byte) bool { return s.parse(text, true) }

func (s *Stamp) parse(text []byte, shortYear bool) bool {
	*s = Stamp{}
	c := cursor{text: text}
	if !s.readDate(&c) || s.ShortYear && !shortYear {
		return false
	}
	if !validDate(s.year, s.first, s.second) {
		s.Layouts &= dayFirst
	}
	if !validDate(s.year, s.second, s.first) {
		s.Layouts &^= dayFirst
	}
	return s.Layouts != 0 && (c.done() || s.readClock(&c) && s.readZone(&c) && c.done())
}

// Unix returns the instant, read in one of s.Layouts, and in UTC if the text states no zone.
func (s *Stamp) Unix(layout Layouts) (seconds int64, nanos int) {
	month, day := s.first, s.second
	if layout&dayFirst != 0 {
		month, day = day, month
	}
	return daysSinceEpoch(s.year, month, day)*86400 + int64(s.clock-s.Offset), s.nanos
}

func (s *Stamp) readDate(c *cursor) (ok bool) {
	if word := c.word(); len(word) > 0 {
		if nameIndex(word, weekdays[:]) > 0 && c.skip(", ") {
			word = c.word()
		}
		if len(word) > 0 {
			s.Layouts, s.first = nameDay, nameIndex(word, months[:])
			return c.skip(". ") && c.number(&s.second, 1, 2) && c.skip(", ") && c.number(&s.year, 4, 4)
		}
	}
	start := c.at
	var lead int
	if !c.number(&lead, 1, 4) || c.done() {
		return false
	}
	width, separator := c.at-start, c.text[c.at]
	c.at++
	kind := strings.IndexByte("/.-", separator)
	if word := c.word(); len(word) > 0 {
		s.Layouts, s.first, s.second = dayName, nameIndex(word, months[:]), lead
		return width <= 2 && (kind >= 0 || separator == ' ') && c.take(separator) && s.readYear(c)
	}
	switch {
	case kind < 0 || width == 3:
		return false
	case width == 4:
		s.Layouts, s.year = [...]Layouts{yearSlash, yearDot, ISO}[kind], lead
		least := 1
		if separator == '.' {
			least = 2 // 2024.1.3 is a version
		}
		return c.number(&s.first, least, 2) && c.take(separator) && c.number(&s.second, least, 2)
	}
	s.Layouts, s.first = (daySlash|monthSlash)<<kind, lead
	if !c.number(&s.second, 1, 2) || !c.take(separator) || !s.readYear(c) {
		return false
	}
	return !s.ShortYear || separator == '/' || c.at-start == len("02.01.06") // 1.2.10 is a version
}

func (s *Stamp) readYear(c *cursor) bool {
	start := c.at
	c.number(&s.year, 2, 4)
	s.ShortYear = c.at-start == 2
	if s.ShortYear {
		s.year = 1969 + (s.year+31)%100
	}
	return s.ShortYear || c.at-start == 4
}

func (s *Stamp) readClock(c *cursor) bool {
	var hour, minute, second int
	if !c.take('T') && !c.take(':') && !c.skip(", ") {
		return false
	}
	if !c.number(&hour, 1, 2) || !c.take(':') || !c.number(&minute, 2, 2) {
		return false
	}
	if c.take(':') {
		if !c.number(&second, 2, 2) {
			return false
		}
		if c.take('.') || c.take(',') {
			start := c.at
			if !c.number(&s.nanos, 1, 9) {
				return false
			}
			s.nanos *= int(powersOfTen[9-(c.at-start)])
		}
	}
	before := c.at
	c.skip(" \u202f")
	switch word := c.word(); string(word) {
	case "AM", "am", "PM", "pm":
		if hour < 1 || hour > 12 {
			return false
		}
		hour %= 12
		if word[0]|0x20 == 'p' {
			hour += 12
		}
	default:
		c.at = before
	}
	s.clock, s.HasClock = hour*3600+minute*60+second, true
	return hour < 24 && minute < 60 && second < 60
}

func (s *Stamp) readZone(c *cursor) bool {
	if c.done() {
		return true
	}
	s.HasZone = true
	c.take(' ')
	switch string(c.word()) {
	case "Z", "z", "UTC", "GMT":
		if c.done() {
			return true
		}
	case "":
	default:
		return false // abbreviations such as CST name several zones
	}
	west := c.take('-')
	var hours, minutes int
	if !west && !c.take('+') || !c.number(&hours, 2, 2) {
		return false
	}
	if colon := c.take(':'); !c.number(&minutes, 2, 2) && (colon || minutes != 0) {
		return false
	}
	s.Offset = hours*3600 + minutes*60
	if west {
		s.Offset = -s.Offset
	}
	if c.take(' ') && len(c.word()) == 0 { // Go prints the zone's name after its offset
		return false
	}
	return hours < 24 && minutes < 60
}

// ParseISO is the fast way to read the commonest times: 2006-01-02, and
// 2006-01-02 15:04:05 with a space or T. It returns seconds since 1970 in UTC.
func ParseISO(text []byte) (seconds int64, ok bool) {
	if len(text) != 10 && len(text) != 19 {
		return 0, false
	}
	// XOR with the template leaves each digit's value, and zero for each separator.
	const yearMonth = '0' | '0'<<8 | '0'<<16 | '0'<<24 | '-'<<32 | '0'<<40 | '0'<<48 | '-'<<56
	const clock = '0' | '0'<<8 | ':'<<16 | '0'<<24 | '0'<<32 | ':'<<40 | '0'<<48 | '0'<<56
	a := binary.LittleEndian.Uint64(text) ^ yearMonth
	d := uint64(binary.LittleEndian.Uint16(text[8:])) ^ 0x3030
	var b uint64
	if len(text) == 19 {
		if text[10] != ' ' && text[10] != 'T' {
			return 0, false
		}
		b = binary.LittleEndian.Uint64(text[11:]) ^ clock
	}
	if (a+0x7F76767F76767676|a|(b+0x76767F76767F7676)|b|(d+0x7676)|d)&highBits != 0 {
		return 0, false
	}
	a, b = a*10+a>>8, b*10+b>>8 // each byte now holds itself and the next as two digits
	year, month, day := int(a&0xFF*100+a>>16&0xFF), int(a>>40&0xFF), int(d&0xFF*10+d>>8)
	hour, minute, second := b&0xFF, b>>24&0xFF, b>>48&0xFF
	if !validDate(year, month, day) || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	return daysSinceEpoch(year, month, day)*86400 + int64(hour*3600+minute*60+second), true
}

var monthDays = [...]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func validDate(year, month, day int) bool {
	return uint(month) <= 12 && (uint(day-1) < uint(monthDays[month]) ||
		month == 2 && day == 29 && year%4 == 0 && (year%100 != 0 || year%400 == 0))
}

// Calendar sums count from 1 March of the year -400, so that leap days come last and nothing is negative.
const epochDay = 719468 + 146097

var daysSinceMarch = [16]uint32{0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}

func daysSinceEpoch(year, month, day int) int64 {
	y := uint32(year+400) - uint32(month-3)>>31
	return int64(y*365+y/4-y/100+y/400+daysSinceMarch[month&15]) + int64(day-1-epochDay)
}

var (
	months   = [...]string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	weekdays = [...]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// nameIndex counts from 1 to the name that word spells or shortens, and is 0 for none.
func nameIndex(word []byte, names []string) int {
	for i, name := range names {
		if len(word) >= 3 && len(word) <= len(name) && word[0]|0x20 == name[0] && strings.EqualFold(view(word), name[:len(word)]) {
			return i + 1
		}
	}
	return 0
}

type cursor struct {
	text []byte
	at   int
}

func (c *cursor) done() bool { return c.at == len(c.text) }

func (c *cursor) take(b byte) bool {
	if c.done() || c.text[c.at] != b {
		return false
	}
	c.at++
	return true
}

// skip passes a run of the given characters, and reports whether there was one.
func (c *cursor) skip(set string) bool {
	before := c.at
	c.at = len(c.text) - len(bytes.TrimLeft(c.text[c.at:], set))
	return c.at > before
}

func (c *cursor) word() []byte {
	start := c.at
	for c.at < len(c.text) && c.text[c.at]|0x20-'a' < 26 {
		c.at++
	}
	return c.text[start:c.at]
}

func (c *cursor) number(into *int, least, most int) bool {
	start, v := c.at, 0
	for ; c.at < len(c.text) && c.at-start < most && c.text[c.at]-'0' <= 9; c.at++ {
		v = v*10 + int(c.text[c.at]-'0')
	}
	*into = v
	return c.at-start >= least
}
