package outline

import (
	"bytes"
	"slices"
)

// mayHead reports a row that could be the header of another table, depending on the row after it.
func (f *Follower) mayHead(r Row) bool {
	apart := f.isApart(r)
	if !apart && len(r.Cells) == f.width && f.hasData(r) && !f.repeatsHeader(r) || r.Filled() < 2 {
		return false
	}
	switch c := f.columns.contrast(r); {
	case f.repeatsHeader(r):
		return true
	case !apart:
		return c.values == 0 && (c.names > 1 || len(r.Cells) != f.width)
	case c.values == 0:
		return c.names > 0 || c.typed == 0 || len(r.Cells) != f.width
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

// resemblesHeader is for a row after a gap in a table of words, where no value can tell a header from data.
// A text that its column has had speaks for data. The name of a column speaks for a header, and so do a title and a change of letter case.
func (f *Follower) resemblesHeader(r Row) bool {
	alike, unlikeData, named := 0, 0, false
	for k := range f.texts {
		text, name := r.text(k), f.header.text(k)
		if len(text) == 0 || len(name) == 0 {
			return false
		}
		if bytes.Equal(text, name) {
			return true
		}
		if letterCase(text) == letterCase(name) {
			alike++
		}
		if f.texts[k].cases&letterCase(text) == 0 {
			unlikeData++
		}
		named = named || isCommonName(text) || slices.ContainsFunc(f.header.Cells, func(c Cell) bool { return bytes.EqualFold(c.Text, text) })
	}
	// A row of bare delimiters is also how a row of missing values is written, so it says less than a blank line.
	setOff := r.Gap == BlankLine && f.spaced == 0 && unlikeData == f.width || len(f.lone) > 0 && alike == f.width
	return alike == f.width && unlikeData > 1 || !f.hasKnownText(r) && (named || setOff)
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
	typed := f.columns.contrast(heading).typed > 0
	namesAll := fits && c.names > 1 && f.columns.namesAll(heading)
	part := partOf(NextTable, heading)
	onlyYears := !otherWidth && c.names == 0 && f.hasOddYears(heading) && !f.continuesSeries(heading) && f.columns.contrast(heading).values > 0
	switch {
	case onlyYears && (!parted || !fits || next.years() > 0):
		f.place(heading)
	case onlyYears && !titled && (heading.years() == 1 || f.expectsYears(heading)):
		f.unclear = &part
	case f.repeatsHeader(heading), titled && namesAll,
		parted && fits && (c.names > 0 || otherWidth || typed && c.values > 0 || !typed && len(f.pending) > 0):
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
	case namesAll && !f.options.SkipInvalid, !typed && parted && fits && f.resemblesHeader(heading):
		f.unclear = &part
	default:
		isNew := heading.Filled() == f.width && !f.hasKnownText(heading)
		f.place(heading)
		if !typed && heading.Gap != NoGap && parted && f.spaced == 1 && isNew {
			f.remark("line %d follows an empty line, and was read as data: if another table starts there, set SkipFooter to the number of its lines", heading.Line)
		}
	}
}
