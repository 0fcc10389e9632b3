package outline

import (
	"bytes"
	"slices"
)

// mostTitles is how far down a header is looked for.
const mostTitles = 64

// Start returns the place of the table's first row among the first rows of a file. Those before it are titles.
func Start(rows []Row, o Options) (first int) {
	if o.NoHeader || o.AtTop || o.HeaderRows > 0 {
		return 0
	}
	if namesIndex(rows) {
		return 1
	}
	for h := 1; h < min(len(rows), mostTitles); h++ {
		if startsTable(rows[h:], rows[first:h]) {
			first = h
		}
	}
	return first
}

// startsTable reports whether the table starts at rows[0] rather than in the rows above it.
// To drop a row of data would be far worse than to fail at a title, so it takes evidence.
func startsTable(rows, above []Row) bool {
	r, previous := rows[0], above[len(above)-1]
	if len(r.Cells) == 1 {
		return r.Gap != NoGap && isProse(above[0], 2) && !slices.ContainsFunc(above, Row.hasValue) && namesOneColumn(rows)
	}
	if r.repeatsUnder(previous) {
		return !isTable(above, r)
	}
	filled := r.Filled()
	if len(r.Cells) == 2 && r.lead() == 1 && candidateAt(rows).namesValues() { // the labels have no name
		filled = 2
	}
	sparser := !slices.ContainsFunc(above, func(title Row) bool { return title.Filled() >= filled && !title.commented() })
	if filled < max(2, (r.Used()+1)/2) || !sparser && r.Gap == NoGap && len(above) > 1 {
		return false
	}
	// Most tables start at once, and then the second row has values like the third.
	if len(rows) > 1 && !sparser && r.Gap == NoGap && r.hasValue() && !r.isSeries() && r.hasKindsOf(rows[1]) {
		return false
	}
	c := candidateAt(rows)
	underYears := previous.hasValue() && c.isGroupedBy(previous) // where "units" is a name
	switch {
	case !c.fitsItsBody() || isTable(above, r):
		return false
	case r.commented() && len(rows) > 1 && candidateAt(rows[1:]).couldName():
		return false
	case !c.couldName():
		return c.isDataUnder(above)
	case c.namesValues() && r.Gap == NoGap && c.isUnitsOf(previous) && !underYears:
		return false
	case c.namesValues() && c.names > 1 && previous.hasValue() && previous.Used() > len(r.Cells) && len(above) == 1:
		return true // an instrument's line about itself
	case c.namesValues():
		return sparser || r.Gap != NoGap && !r.sameText(above[0]) && len(above) < 2+len(c.body) || c.isGroupedBy(previous) || c.isCaptionedBy(previous)
	}
	prose := isProse(previous, 2) && len(r.Cells) > 2 || isProse(previous, 3) && len(previous.Cells) == len(r.Cells)
	padded := previous.Filled() == 1 && len(previous.text(0)) > 0 && len(previous.Cells) == len(r.Cells)
	captioned := padded && (2*r.commonNames() >= filled || c.fillsColumnsOf(previous))
	return sparser && (captioned || r.Gap != NoGap && len(previous.text(0)) > 0 || prose || previous.commented() && len(previous.Cells) != len(r.Cells))
}

// fillsColumnsOf reports a full table of text below a row with one cell, which as a header would leave most of it without names.
func (c candidate) fillsColumnsOf(upper Row) bool {
	isFull := c.Filled() == len(c.Cells) && 2*c.columns[len(c.Cells)-1][Empty] < len(c.body)
	return isFull && !c.hasValue() && !isCommonName(upper.text(0)) && (len(c.Cells) > 2 || isProse(upper, 2))
}

// isProse reports a row with only one text, at its start, of at least so many words.
func isProse(r Row, words int) bool { return r.Filled() == 1 && countWords(r.text(0)) >= words }

// namesOneColumn reports a word above several values, and above no other word.
func namesOneColumn(rows []Row) bool {
	c := candidateAt(rows)
	return c.kind(0) == Word && len(c.body) > 1 && len(c.body[0].Cells) == 1 && c.columns[0].typed() && c.columns[0][Word] == 0
}

// fitsItsBody reports that the rows below are as wide as this one, or wider by a column that lacks its name.
func (c candidate) fitsItsBody() bool {
	if len(c.body) == 0 {
		return true
	}
	width := UsualWidth(c.body)
	return c.Used() <= width && width <= len(c.Cells)+1 || c.namesValues() && len(c.body[0].Cells) == len(c.Cells)
}

// isTable reports whether some rows are a table of their own, rather than titles and
// pairs of a key and its value, above the table that has the header next.
func isTable(rows []Row, next Row) bool {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.Filled() < 2 || r.commented() })
	if len(rows) < 2 {
		return false
	}
	const mostPairs = 24
	c := candidateAt(rows)
	narrower := c.Used() < next.Used()
	switch {
	case len(rows) > mostPairs, c.commonNames() == c.Filled() && len(c.body) > 1:
		return true
	case c.Used() > 2:
		return len(c.body) > 1 || !narrower && (c.namesValues() || c.values > 0 || len(c.Cells) == len(next.Cells))
	}
	// The values of pairs are of all kinds, and those of a column of one, though totals and notes may follow.
	kinds := &c.columns[1]
	oneKind := 4*slices.Max(kinds[Word:]) > 3*(len(c.body)-kinds[Empty]-kinds[Missing]) && !bytes.HasSuffix(c.text(0), []byte(":"))
	if !narrower {
		return oneKind && (c.namesValues() || len(c.body) > 1) || c.namesValues() && 2*slices.Max(kinds[Number:]) > len(c.body)
	}
	period := len(c.body) == 2 && kinds[Date] == 2 // from and to
	return oneKind && len(c.body) > 1 && !period && (c.namesValues() && c.kind(1) == Word || kinds.holds(c.kind(1)))
}

// isDataUnder reports a table without a header, below lines that can only be titles.
func (c candidate) isDataUnder(above []Row) bool {
	isTitle := func(r Row) bool {
		return len(r.Cells) == 1 && r.kind(0) == Word && (r.commented() || bytes.Contains(r.text(0), []byte(" ")))
	}
	// Under the name of one column, 1,5 is a number and "12, High Street" an address.
	surelyColumns := len(c.Cells) > 2
	return surelyColumns && c.names == 0 && c.values > 0 && !slices.ContainsFunc(above, func(r Row) bool { return !isTitle(r) })
}

// isGroupedBy reports that this row names every typed column, while upper has one name for several.
func (c candidate) isGroupedBy(upper Row) bool {
	spans := false
	for k := 1; k < len(c.columns); k++ {
		shared := len(upper.text(k)) == 0 || bytes.Equal(upper.text(k), upper.text(k-1))
		spans = spans || shared && c.columns[k].typed() && c.columns[k-1].typed()
	}
	unnamedIndex := c.kind(0) == Empty && c.columns[0].typed() && c.names == c.typed-1
	return spans && len(upper.Cells) == len(c.Cells) && (c.series || c.names == c.typed || unnamedIndex && c.names > 1)
}

// repeatsUnder reports a row that has the same numbers, such as months, under each name of a grouping row.
func (r Row) repeatsUnder(upper Row) bool {
	if r.Gap != NoGap || len(r.Cells) != len(upper.Cells) || r.Filled() < len(r.Cells)-1 || !upper.hasOnlyYears() || !r.hasValue() {
		return false
	}
	starts, bothLabelled := upper.groupStarts(), upper.lead() == 0 && r.lead() == 0
	if len(starts) < 2 || bothLabelled && !r.isSeries() {
		return false
	}
	size := starts[1] - starts[0]
	for i, start := range starts {
		if start != starts[0]+i*size {
			return false
		}
	}
	for k := starts[1]; k < len(r.Cells); k++ {
		if !bytes.Equal(r.text(k), r.text(k-size)) {
			return false
		}
	}
	return size > 1 && starts[0]+len(starts)*size == len(r.Cells) && !bytes.Equal(r.text(starts[0]), r.text(starts[0]+1))
}

// groupStarts returns the columns after the first at which a grouping row has a new name.
func (r Row) groupStarts() (starts []int) {
	for k := 1; k < len(r.Cells); k++ {
		if len(r.text(k)) > 0 && !bytes.Equal(r.text(k), r.text(k-1)) {
			starts = append(starts, k)
		}
	}
	return starts
}

// isCaptionedBy reports a line such as "Exported:,2024-03-25", which is neither a header nor like the data.
func (c candidate) isCaptionedBy(upper Row) bool {
	if upper.Used() != 2 || c.columns.contrast(upper).values > 0 {
		return false
	}
	return bytes.HasSuffix(upper.text(0), []byte(":")) || upper.kind(0) == Word && upper.kind(1) == Date && c.Used() == 2
}
