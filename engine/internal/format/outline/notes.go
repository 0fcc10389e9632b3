package outline

import (
	"bytes"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// A textProfile says how much the cells of a column look like notes themselves.
type textProfile struct {
	longest, mostWords int
	marked, colons     bool
	digits, sentences  bool
	// cases has a bit for each letterCase among them, and nearYears says that some number is about as large as a year.
	cases     uint8
	nearYears bool
	years     int      // of the texts, those that are years
	seen      []uint32 // a checksum of each text
}

// times counts the cells that have had this text.
func (p *textProfile) times(text []byte) (n int) {
	wanted := crc32.ChecksumIEEE(text)
	for _, sum := range p.seen {
		if sum == wanted {
			n++
		}
	}
	return n
}

// The letter cases, each a bit.
const (
	inSmall uint8 = 1 << iota
	inCapitals
	capitalised
	caseless
)

func letterCase(text []byte) uint8 {
	switch first, _ := utf8.DecodeRune(text); {
	case unicode.IsLower(first):
		return inSmall
	case !unicode.IsUpper(first):
		return caseless
	case bytes.ContainsFunc(text, unicode.IsLower):
		return capitalised
	}
	return inCapitals
}

func (p *textProfile) add(text []byte) {
	if len(text) == 0 {
		return
	}
	p.seen = append(p.seen, crc32.ChecksumIEEE(text))
	p.digits = p.digits || bytes.ContainsAny(text, "0123456789")
	if isDigits(text) {
		x, _ := figureOf(text)
		if year, _ := scalar.PlainInt(text); isYear(year) {
			p.years++
		}
		p.nearYears = p.nearYears || 1000 <= x[0] && x[0] <= 4000 || 1000 <= x[1] && x[1] <= 4000
		return
	}
	p.cases |= letterCase(text)
	p.longest, p.mostWords = max(p.longest, len(text)), max(p.mostWords, countWords(text))
	p.marked, p.colons = p.marked || startsLikeNote(text), p.colons || hasKey(text)
	p.sentences = p.sentences || countWords(text) > 3 && isSentence(text)
}

func countWords(text []byte) int { return 1 + bytes.Count(text, []byte(" ")) }

// isSentence tells a sentence from a long name or title, most of whose words have capitals. It may start with a footnote's number.
func isSentence(text []byte) bool {
	words, small := bytes.Fields(text), 0
	for _, word := range words[min(1, len(words)):] {
		if first, _ := utf8.DecodeRune(word); unicode.IsLower(first) {
			small++
		}
	}
	return len(words) > 3 && 2*small >= len(words)
}

// hasKey reports text such as "Exported by: Ann".
func hasKey(text []byte) bool {
	return bytes.Contains(text, []byte(": ")) || bytes.HasSuffix(text, []byte(":"))
}

const notesWords = `(?:foot)?notes?|sources?|data source|legend|key|remarks?|quellen?|anmerkung(?:en)?|hinweise?|fu(?:ß|ss)noten?|fuentes?|notas?|fonte|bron|noot|` +
	`källa|kilde|lähde|źródło|uwagi|zdroj|forrás|kaynak|источник|примечани[ея]|注|出典|资料来源|来源|출처`

var (
	// noteStart matches a footnote's mark, or a word that introduces a note.
	noteStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:[*†‡©¹²³]+ ?\pL|# |[(\[]?(?:\d{1,2}|[a-z])[)\]] +\pL|\(\d+ \pL+\)$|copyright |[-_=*]{3,}$|` +
			`(?:` + notesWords + `|stand|generated|exported|created|printed|downloaded|last updated?|updated)(?: \pL+| \d)? ?[:：]|` +
			`(?:report )?(?:generated|exported|printed|downloaded) (?:on|at|by|from) |end of (?:report|file|data))`)
	})
	notesHeading = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:` + notesWords + `) ?[:：]?$`) })
)

func startsLikeNote(text []byte) bool {
	// The tests before the pattern's spare most cells its cost.
	if len(text) < 3 {
		return false
	}
	first := [3]byte{text[0] | 0x20, text[1] | 0x20, text[2] | 0x20}
	numbered := text[1] == ')' || text[2] == ')' || text[1] == ']' || text[2] == ']'
	switch {
	case numbered:
	case text[0]-'0' <= 9:
		return false
	case first[0]-'a' < 26 && !hasColon(text) && !strings.Contains("cop rep gen exp pri dow end", string(first[:])):
		return false
	}
	return noteStart().Match(text)
}

func hasColon(text []byte) bool {
	return bytes.IndexByte(text, ':') >= 0 || bytes.Contains(text, []byte("："))
}

// MayEndTable reports a row that follows a gap or starts like a note.
func (r Row) MayEndTable() bool { return r.Gap != NoGap || startsLikeNote(r.text(r.lead())) }

// isRule reports a part that is one line of dashes or the like.
func (p Part) isRule() bool {
	return p.Role == Notes && p.Line == p.LastLine && strings.Trim(p.Label, "-_=*…") == ""
}

// isNotesHeading reports a row such as "Footnotes:", after which a row may look like data and be none.
func isNotesHeading(r Row) bool { return r.Filled() == 1 && notesHeading().Match(r.text(r.lead())) }

// endsBody reports such a heading, unless it may be a row of data that has the word and lacks its values.
func (f *Follower) endsBody(r Row) bool {
	k := r.lead()
	if k >= f.width || !isNotesHeading(r) {
		return false
	}
	standsApart := f.isApart(r) && (r.Gap != EmptyCells || k == f.firstUsed() && f.texts[k].times(r.text(k)) == 0)
	return standsApart || hasColon(r.text(k)) || len(r.Cells) != f.width
}

// firstUsed returns the first column in which the data has anything.
func (f *Follower) firstUsed() int {
	return slices.IndexFunc(f.texts, func(p textProfile) bool { return len(p.seen) > 0 })
}

// countsRows reports a row such as "3 records" or "Total,3", whose one number is that of the rows above it, in a column without digits.
func (f *Follower) countsRows(r Row) (found bool) {
	if f.rows < 2 || r.Filled() > 2 {
		return false
	}
	for k := range min(len(r.Cells), f.width) {
		if !bytes.ContainsAny(r.text(k), "0123456789") {
			continue
		}
		if f.texts[k].digits {
			return false
		}
		number := bytes.TrimFunc(r.text(k), func(r rune) bool { return r < '0' || r > '9' })
		isWhole := slices.ContainsFunc(bytes.Fields(r.text(k)), func(word []byte) bool { return bytes.Equal(word, number) })
		if !isWhole || string(number) != strconv.Itoa(f.rows) {
			return false
		}
		// "Terminator 2" may well follow two other films, and "2 lemons" two other things to buy.
		rest, leads := bytes.CutPrefix(r.text(k), number)
		standsApart := r.Gap != NoGap || f.shape(r) != likeData
		counts := leads && letterCase(bytes.TrimSpace(rest)) == inSmall && standsApart
		found = totalsLabel(r) != noLabel || r.Filled() == 1 && (hasKey(r.text(k)) || counts)
	}
	return found && hasWord(r)
}

// hasData reports whether a row has what the body's rows have, and notes lack: a value in a column that is not of
// words. A small number in the first column counts only if no other is typed, since a footnote has its number there.
func (f *Follower) hasData(r Row) bool {
	typed := false
	for k := len(f.columns) - 1; k >= 0; k-- {
		column, text := &f.columns[k], r.text(k)
		mayNumberNote := k == 0 && typed && len(text) <= 2
		typed = typed || column.typed()
		switch {
		case len(text) == 0 || mayNumberNote || !column.typed() && column[Word] > 0:
		case isDigits(text) || column.holds(r.kind(k)) || !column.typed() && r.kind(k).isValue():
			return true
		}
	}
	return !typed && r.Filled() > 1
}

// isDigits is a quick test for the commonest values.
func isDigits(text []byte) bool {
	for _, b := range text {
		if b < ',' || b > ':' {
			return false
		}
	}
	return text[len(text)-1]-'0' <= 9
}

// isNote reports a row that is a note, provided that no data follows it.
func (f *Follower) isNote(r Row) bool {
	k := r.lead()
	inNotes := len(f.pending) > 0 && f.pending[len(f.pending)-1].Role == Notes
	ragged := len(r.Cells) != f.width
	if k >= f.width {
		return inNotes
	}
	text, usual := r.text(k), &f.texts[k]
	if f.width > 1 && f.countsRows(r) {
		return true
	}
	hasData := f.hasData(r)
	if hasData && !ragged && !inNotes && !hasKey(text) {
		return false
	}
	marked := !usual.marked && startsLikeNote(text)
	switch {
	case hasData:
		// A delimiter within a note may leave a year where a number belongs.
		spilt := ragged || inNotes || f.isApart(r) || r.years() > 0 || bytes.HasSuffix(text, []byte(":"))
		return marked && spilt || inNotes && ragged || ragged && f.isApart(r) && countWords(text) > max(2, usual.mostWords)
	case !ragged && !marked && f.fillsText(r):
		return false
	case marked && (f.width > 1 || f.columns[0][Word] == 0) || inNotes || f.followsTotals() && r.Filled() == 1 && r.kind(k) == Word:
		return true
	}
	misplaced := f.columns[k].typed() && f.columns[k][Word] == 0 && r.kind(k) == Word
	prose := hasKey(text) && !usual.colons || countWords(text) > max(2, usual.mostWords)
	sentence := isSentence(text) && countWords(text) > usual.mostWords && len(text) > usual.longest && f.sparse == 0 &&
		!usual.sentences && k <= f.firstUsed()
	alone := r.Filled() == 1
	if f.width == 1 { // where an empty line is a missing value
		return prose && misplaced && r.Gap != NoGap
	}
	switch apart := f.isApart(r) && (len(f.lone) == 0 || r.Gap != NoGap); {
	case apart && (r.Gap == BlankLine || ragged) && f.sparse == 0:
		likeLabels := len(text) <= usual.longest && !isNotesHeading(r)
		return hasWord(r) && (alone && !likeLabels || ragged || f.columns.contrast(r).names > 0 || prose)
	case apart:
		return prose || misplaced || isNotesHeading(r) || f.sparse == 0 && f.columns.contrast(r).names > 0
	case ragged:
		return k == 0 && f.sparse == 0 && !f.options.ShortRows && (prose || misplaced && alone)
	}
	return alone && (sentence || misplaced && (prose || countWords(text) > 1)) || alone && hasKey(text) && isNotesHeading(r)
}

// fillsText reports a row of data whose values are all missing: it has text in several columns of text, and nowhere else.
func (f *Follower) fillsText(r Row) bool {
	const longestMark = 2 // of a footnote
	return r.Filled() > 1 && len(r.text(r.lead())) > longestMark && f.columns.contrast(r).names == 0 && !hasKey(r.text(r.lead()))
}

func hasWord(r Row) bool {
	for k := range r.Cells {
		if r.kind(k) == Word {
			return true
		}
	}
	return false
}
