package outline

import (
	"bytes"
	"cmp"
	"slices"
)

// mayHead reports a row that could be the header of another table, depending on the row after it.
func (f *Follower) mayHead(r Row) bool {
	apart := f.isApart(r)
	lacksFirstName := apart && f.width == 2 && r.Used() == 2
	if !apart && len(r.Cells) == f.width && f.hasData(r) && !f.repeatsHeader(r) || r.Filled() < 2 && !lacksFirstName {
		return false
	}
	switch c := f.columns.contrast(r); {
	case f.repeatsHeader(r):
		return true
	case !apart:
		return c.values == 0 && (c.names > 1 || len(r.Cells) != f.width)
	case c.values == 0:
		return c.names > 0 || c.typed == 0 || len(r.Cells) != f.width || r.Gap != NoGap && f.sparse == 0
	}
	// Its numbers may be years that name the columns.
	return f.continuesSeries(r) || f.hasOddYears(r)
}

// continuesSeries reports a row with numbers that is like the header, or that is a series under a title.
func (f *Follower) continuesSeries(r Row) bool {
	return r.isSeries() && (f.header.isSeries() || len(f.pending) > 0) || r.kind(0) == Word && bytes.Equal(r.text(0), f.header.text(0)) && f.columns[0][Word] > 0
}

// hasOddYears reports a row after a gap whose values are years, where the data has none.
func (f *Follower) hasOddYears(r Row) bool {
	if r.Gap == NoGap || f.yearly {
		return false
	}
	years := r.years()
	for k := range f.texts {
		if p := &f.texts[k]; r.kind(k) == Number && p.years > 0 && p.years == len(p.seen) {
			years--
		}
	}
	return years > 1 || years == 1 && r.Gap == BlankLine && !f.expectsYears(r)
}

// expectsYears reports that some number of a row lies in a column that has numbers as large as years.
func (f *Follower) expectsYears(r Row) bool {
	for k := range f.texts {
		if f.texts[k].nearYears && r.kind(k) == Number {
			return true
		}
	}
	return false
}

// resemblesHeader is for a row after a gap that has words only where the data has, so that no value tells a header
// from data. next is the row after it, which may be unknown and so have no cells.
func (f *Follower) resemblesHeader(r, next Row) bool {
	const mostWords = 3 // of a name
	likeHeader, unlikeData, named, likeData := 0, 0, false, f.hasKnownText(r)
	for k := range min(r.Used(), f.width) {
		text, name := r.text(k), f.header.text(k)
		if len(text) == 0 || len(f.header.Cells) == 0 {
			return false
		}
		// A table that is padded to the width of a wider one has columns with nothing in them.
		if bytes.Equal(text, name) || len(name) == 0 && f.columns[k][Empty] > 0 && f.texts[k].cases == 0 && !f.columns[k].typed() {
			return true
		}
		if letterCase(text) == letterCase(name) {
			likeHeader++
		}
		if f.texts[k].cases&letterCase(text) == 0 {
			unlikeData++
		}
		named = named || isCommonName(text) || slices.ContainsFunc(f.header.Cells, func(c Cell) bool { return bytes.EqualFold(c.Text, text) })
		likeData = likeData || bytes.Equal(text, next.text(k)) || countWords(text) > mostWords || r.kind(k) != Word
	}
	allLikeHeader := likeHeader == r.Used()
	narrower := r.Used() < f.width && f.columns[r.Used()][Empty] == 0 && next.Used() <= r.Used() && f.rows > 1
	// A row of bare delimiters is also how a row of missing values is written, so it does not set off a table by itself.
	setOff := f.isSetOff(r) && (r.Gap >= SheetRow || narrower) && (allLikeHeader || unlikeData == r.Used())
	return allLikeHeader && unlikeData > 1 || !f.hasKnownText(r) && named || !likeData && (setOff || len(f.lone)+len(f.pending) > 0 && allLikeHeader)
}

// hasKnownText reports a row with some text that its column has had before.
func (f *Follower) hasKnownText(r Row) bool {
	for k := range f.texts {
		if f.texts[k].times(r.text(k)) > 0 {
			return true
		}
	}
	return false
}

// hasHoles reports that the data has both texts and empty cells in some column.
func (f *Follower) hasHoles() bool {
	return slices.ContainsFunc(f.columns, func(p profile) bool { return p[Empty] > 0 && p[Word] > 0 })
}

// isAllNames reports a row whose texts are short, new and different from each other, where no value has had a word in its place.
func (f *Follower) isAllNames(r Row) bool {
	const mostWords = 6
	seen := map[string]bool{}
	for k, c := range r.Cells {
		wordsAreUsual := k < f.width && f.columns[k].typed() && f.columns[k][Word] > 0
		if countWords(c.Text) > mostWords || seen[string(c.Text)] || wordsAreUsual {
			return false
		}
		seen[string(c.Text)] = len(c.Text) > 0
	}
	return !f.hasKnownText(r)
}

// hasNewValues reports a row with a value in a column that has had none.
func (f *Follower) hasNewValues(r Row) bool {
	for k := range r.Cells {
		if r.kind(k).isValue() && (k >= f.width || f.columns[k].values() == 0) {
			return true
		}
	}
	return false
}

// judgeHeading decides, by the row that follows it, whether the heading starts another table.
func (f *Follower) judgeHeading(next Row) {
	heading := *f.heading
	f.heading = nil
	below := profilesOf([]Row{next}, len(heading.Cells))
	c := below.contrast(heading)
	fits := next.Filled() > 1 && len(next.Cells) == len(heading.Cells)
	otherWidth := len(heading.Cells) != f.width
	parted := f.isParted(heading)
	titled := len(f.pending) > 0 || len(f.lone) > 0 && (f.parted || heading.Gap == NoGap)
	above := f.columns.contrast(heading)
	typed, onlyText := above.typed > 0, above.names+above.values == 0
	namesAll := fits && c.names > 1 && f.columns.namesAll(heading) && (parted || f.isAllNames(heading))
	part := f.footerPart(NextTable, heading)
	if titled && len(f.lone) > 0 {
		part.footer = min(f.lone[0].Line, cmp.Or(f.footer, heading.Line))
	}
	// A row of text goes on with the data if it repeats some of that, or if the gap may be one more row of missing values.
	likeData := onlyText && !otherWidth && f.hasKnownText(heading)
	mayBeMissingRow := heading.Gap <= EmptyCells && f.hasHoles()
	onlyYears := !otherWidth && c.names == 0 && f.hasOddYears(heading) && !f.continuesSeries(heading) && above.values > 0
	namesValues := c.names > 0 && (!onlyText || f.hasNewValues(next))
	followsNotes := !typed && len(f.pending) > 0 && !mayBeMissingRow
	startsOther := namesValues || otherWidth || typed && c.values > 0 || followsNotes
	switch {
	case onlyYears && (!parted || !fits || next.years() > 0):
		f.place(heading)
	case onlyYears && !titled && (heading.years() == 1 || f.expectsYears(heading)):
		f.unclear = &part
	case f.repeatsHeader(heading), titled && namesAll, parted && fits && !likeData && startsOther:
		if titled {
			f.pending = append(f.lone, f.pending...)
		}
		part.LastLine = 0
		f.pending, f.done = append(f.pending, part), f.unclear == nil
		if f.unclear != nil {
			f.unclear.Role, f.nextTable = NextTable, heading.Line
		}
	case fits && otherWidth && c.names > 0 && c.values == 0 && f.sparse == 0:
		// Two invalid rows look the same, so it takes the end of the file to bear this out.
		f.pending = append(f.pending, part)
	case namesAll && !f.options.SkipInvalid, onlyText && parted && fits && !f.isNote(heading) && f.resemblesHeader(heading, next):
		f.unclear = &part
	case likeData && fits && namesValues && heading.Gap >= SheetRow: // a table of fields, say, and then one that has such a field
		f.unclear = &part
	default:
		isNew := f.isSetOff(heading) && heading.Filled() == heading.Used() && !f.hasKnownText(heading)
		f.place(heading)
		if onlyText && fits && isNew && len(f.pending) == 0 {
			f.remark("line %d follows an empty line, and was read as data: if another table starts there, set SkipFooter to the number of its lines", heading.Line)
		}
	}
}
