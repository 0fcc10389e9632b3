package outline

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// A Head is the start of a table, among the first rows of its file.
type Head struct {
	// First is the place of the table's first row, and Body that of its first row of data.
	First, Body int
	// HasHeader says that the first row names the columns. Certain says that there is evidence for this
	// answer: a row of words above other words is taken for a header, but might be data.
	HasHeader, Certain bool
	// Remark, if not empty, tells the user of a header that has some signs of data.
	Remark string
	// Names has the header's text for each of its cells. Some may be empty or repeated.
	Names []string
	// Parts are the rows that are left out before the body.
	Parts []Part
	// Sample is the first rows of the body, as far as they are plainly of one table.
	Sample []Row

	header Row
}

// Find works out the head from the first rows of a file, of which there must be one, and a hundred are enough.
// It fills in the kinds of their cells. If the first row has as much of a header as of data, that is an error, and the head is valid as far as Certain.
func Find(rows []Row, o Options) (Head, error) {
	h := Head{First: Start(rows, o)}
	c := candidateAt(rows[h.First:])
	hasIndexRow := h.First == 1 && namesIndex(rows)
	c.series = c.series || hasIndexRow || h.First > 0 && c.repeatsUnder(rows[h.First-1])
	h.HasHeader, h.Certain = !o.NoHeader && !o.Headless, true
	guessed := !o.Header && o.HeaderRows == 0
	if guessed && h.HasHeader {
		h.HasHeader, h.Certain = c.isHeader()
	}
	if guessed && h.HasHeader {
		score, surelyNames := c.likeness()
		h.Certain = h.Certain && surelyNames
		asData := "NoHeader"
		if h.First > 0 { // which would take the titles for data too
			asData += fmt.Sprintf(" with SkipLines: %d", c.Line-1)
		}
		switch {
		case score >= surelyIsData:
			h.HasHeader, h.Certain = false, true
		case score >= likelyIsData:
			return h, fmt.Errorf("line %d: the row could be the header, or data, since it is like the rows below: "+
				"set Header if it names the columns, or %s if not", c.Line, asData)
		case score >= mayBeData:
			h.Remark = fmt.Sprintf("line %d was taken for the header, but is much like the data: set %s if it is data, or Header if not", c.Line, asData)
		}
	}
	h.Body, h.Sample = h.First, c.body
	if h.HasHeader {
		h.Body, h.header = h.Body+1, c.clone()
		for _, cell := range c.Cells {
			h.Names = append(h.Names, string(cell.Text))
		}
	}
	for k, r := range rows[:h.First] {
		role := Title
		if k == h.First-1 && h.HasHeader && c.Gap == NoGap && len(r.Cells) == len(c.Cells) && groupNames(h.Names, r) {
			role = Grouping
		}
		h.Parts = appendPart(h.Parts, role, r)
	}
	for ; h.Body < min(h.First+o.HeaderRows, len(rows)); h.Body++ {
		h.Parts = appendPart(h.Parts, HeaderRest, rows[h.Body])
	}
	if !h.HasHeader || o.HeaderRows > 0 || h.Body == len(rows) {
		return h, nil
	}
	switch below := candidateAt(rows[h.Body:]); {
	case hasIndexRow:
		for k := range below.Filled() {
			h.Names[k] = string(below.text(k))
		}
		h.Parts = appendPart(h.Parts, IndexNames, below.Row)
		h.Body++
	case below.values > 0 || below.Gap != NoGap:
	case below.isUnitsOf(c.Row):
		h.Parts = appendPart(h.Parts, Units, below.Row)
		h.Body++
	case below.sameText(c.Row):
	case !o.SkipInvalid && len(below.body) > 1 && below.columns.namesAll(below.Row):
		more := slices.IndexFunc(rows[h.Body:], func(r Row) bool { return below.columns.contrast(r).values > 0 })
		return h, fmt.Errorf("line %d: the row has words where the rows below have values, so it could be more of the header: "+
			"set %s to leave it out, or to 1 to read it as data", below.Line, h.leavingOut(more))
	}
	return h, nil
}

// namesIndex recognises a table from pandas with two levels of names, whose third row names the first columns.
func namesIndex(rows []Row) bool {
	if len(rows) < 4 {
		return false
	}
	upper, header, third := rows[0], rows[1], rows[2]
	index, width := third.Filled(), len(third.Cells)
	if third.Used() != index || upper.lead() != index || len(upper.Cells) != width || header.Used() != width || !upper.hasOnlyYears() {
		return false
	}
	isHeading := func(r Row) bool { return r.Used() <= index } // of a section, as the third may then be too
	isFull := upper.Filled() == width-index
	return len(upper.groupStarts()) < width-index && (isFull || header.lead() == index) && !slices.ContainsFunc(rows[3:], isHeading)
}

// leavingOut names the options that leave out so many more rows below the header.
func (h Head) leavingOut(more int) string {
	options := fmt.Sprintf("HeaderRows to %d", h.Body-h.First+more)
	if h.header.Line > 1 {
		options += fmt.Sprintf(" with SkipLines: %d", h.header.Line-1)
	}
	return options
}

// isHeader reports whether the row names the columns, and whether there is evidence either way.
func (c candidate) isHeader() (header, certain bool) {
	if c.series {
		return true, true
	}
	values, alike, gaps, firstValue, firstName := 0, 0, 0, len(c.Cells), len(c.Cells)
	for k, cell := range c.Cells {
		column, kind := &c.columns[k], c.kind(k)
		// A writer quotes a name that looks like a value. That tells nothing if it quotes the values too, or had to.
		quotedName := cell.Quoted && !bytes.Contains(cell.Text, []byte(",")) && (len(c.body) == 0 || k >= len(c.body[0].Cells) || !c.body[0].Cells[k].Quoted)
		// Nor does it if the writer quotes all text, and so a mark for a missing value too.
		quotedName = quotedName && (kind.isValue() || kind == Word || !c.quotesWords())
		switch {
		case (kind == Word || kind == Code && !column.holds(kind)) && c.isWrittenLikeItsColumn(k):
			alike++
		case quotedName && kind != Word && kind != Empty && column.typed() || column.namedBy(kind):
			firstName = min(firstName, k)
		case quotedName:
		case column.holds(kind) || len(c.body) == 0 && (kind == Number || kind == Date):
			values, firstValue = values+1, min(firstValue, k)
		case kind == Missing && column.typed() || kind == Empty && column.typed() && k > 0:
			gaps++
		}
	}
	if firstName == len(c.Cells) {
		if values+gaps > 0 && alike == 0 && c.valuesCouldName() && c.commonNames() > 0 { // Country,2020 or Region,NA
			return true, true
		}
		isData := values > 0 || alike > 0 || gaps > 0 && gaps == c.typed
		return !isData, isData
	}
	// A row of data may have a word for a value that is missing. A header has its words first, and then numbers that name columns.
	strayWord := values >= c.names && firstName > 0 && (firstValue < firstName || !c.valuesCouldName())
	return !strayWord || values == 0, true
}

// quotesWords reports a row that has words, all in quotes.
func (r Row) quotesWords() (found bool) {
	for k, cell := range r.Cells {
		if r.kind(k) == Word && !cell.Quoted {
			return false
		}
		found = found || r.kind(k) == Word
	}
	return found
}

// valuesCouldName reports that the cells which are like their columns are years, or several rising whole numbers.
func (c candidate) valuesCouldName() bool {
	count, years, rising, previous := 0, true, true, int64(-1)
	for k, cell := range c.Cells {
		if !c.columns[k].holds(c.kind(k)) {
			continue
		}
		value, whole := scalar.PlainInt(cell.Text)
		years, rising = years && whole && isYear(value), rising && whole && value > previous
		count, previous = count+1, value
	}
	return years || rising && count > 1
}

var (
	// quantity matches text such as "12 kg", "Mon 5 Jan" and "Jan-24".
	quantity = regexp.MustCompile(`^\d|\d \pL|[ ./-]\d\d+$`)
	numerals = regexp.MustCompile(`\d+(?:[.,]\d+)*`)
	letters  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pM]+\.?`) })
)

// isWrittenLikeItsColumn reports a quantity or a date in no known form, above others with the same order of numbers and words.
func (c candidate) isWrittenLikeItsColumn(k int) bool {
	return quantity.Match(c.text(k)) && c.isLikeMost(k, patternOf)
}

// unit matches text in brackets, text with a sign that only units have, and the commonest units.
var unit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[(\[].*[)\]]|[^#<>]*[%‰°=²³µ\p{Sc}].*|in .+|(?:1[ ,.]?)?000s?\b.*|\pL{1,4}\d?/\pL{1,4}\d?|` +
		`[kmcnd]?[gmlLs][23]?|[thKVAWJN]|[kMG]?(?:Wh?|Hz|Pa|B)|hPa|m?bar|psi|pp[mb]|min|sec|mph|kph|ft|lbs?|ha|deg ?[CF]?|degrees?(?:_\w+)?|UTC|EUR|USD|GBP|CHF|JPY|` +
		`(?i:percent|per cent|prozent|anzahl|number|count|index|persons|people|met(?:er|re)s|tonnes|tons|days|hours|years|seconds|dollars|euros?|units|pcs|thousands?|millions?|mio\.?|mill?\.))$`)
})

// isUnitsOf reports that this row gives the units of the typed columns that header has named.
func (c candidate) isUnitsOf(header Row) bool {
	units, words, labels := 0, 0, 0
	for k := range c.columns {
		text := c.text(k)
		isUnit := len(text) > 0 && c.kind(k) != Missing && unit().Match(text)
		switch {
		case !c.columns[k].typed():
			if len(text) > 0 && !isUnit && c.kind(k) != Missing {
				labels++
			}
		case !c.columns[k].namedBy(c.kind(k)):
		case len(header.text(k)) == 0:
			return false
		case isUnit && (c.kind(k) == Word || c.kind(k) == Code):
			units++
		default:
			words++
		}
	}
	if c.values > 0 || len(c.body) == 0 {
		return false
	}
	// Dashes say that no column has a unit, or rule off the header.
	if c.typed > 0 && c.Filled() > 1 && !slices.ContainsFunc(c.Cells, func(cell Cell) bool { return len(bytes.Trim(cell.Text, "-–=")) > 0 }) {
		return true
	}
	// A row of data would have its label.
	unlabelled := labels == 0 && slices.ContainsFunc(c.columns, func(p profile) bool { return !p.typed() && p[Word] == len(c.body) })
	return units > 0 && units >= words && (labels == 0 || units > 1) || unlabelled && (words > 1 || words == 1 && c.names == c.typed) && !c.isGroupedBy(header)
}

// LacksFirstName is for a header that is one name short. It reports that the name which the
// first column would get belongs to the second, as when R or pandas has written the names of the rows.
func (h Head) LacksFirstName() bool {
	first, columns := h.header.text(0), profilesOf(h.Sample, 2)
	if columns[0].typed() {
		isKey := slices.Contains([]string{"id", "code", "key"}, string(appendLower(nil, first[bytes.LastIndexAny(first, " _")+1:])))
		isCounted := string(h.Sample[0].text(0)) == "1" && string(h.Sample[1].text(0)) == "2" || string(h.Sample[0].text(0)) == "0" && string(h.Sample[1].text(0)) == "1"
		return isCounted && !columns[1].typed() && isCommonName(first) && !isKey
	}
	return columns[1].typed() && numerals.Match(first) && patternOf(first) == patternOf(h.header.text(1))
}

// groupNames puts the names of a grouping row before those of a header that need them: the
// empty and the repeated. It reports whether the row is one, rather than a title.
func groupNames(names []string, upper Row) bool {
	if upper.Used() < 2 || bytes.HasSuffix(upper.text(0), []byte(":")) {
		return false
	}
	uses := map[string]int{}
	for _, name := range names {
		uses[name]++
	}
	group := ""
	for k, name := range names {
		own := string(upper.text(k))
		if own != "" {
			group = own
		}
		if name == "" {
			names[k] = own
		} else if uses[name] > 1 && group != "" {
			names[k] = group + " " + name
		}
	}
	return true
}
