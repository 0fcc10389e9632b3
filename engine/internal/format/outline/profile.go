package outline

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// A profile counts the kinds of the cells of one column.
type profile [Code + 1]int

func (p *profile) values() int { return p[Number] + p[Percent] + p[Date] + p[Bool] + p[Code] }

// typed reports a column of numbers, dates or other values, with few exceptions.
func (p *profile) typed() bool { return p.values() > p[Word] }

// holds reports whether a cell of this kind is a value like those of the column.
func (p *profile) holds(kind Kind) bool { return kind.isValue() && p.typed() && p[kind] > 0 }

// namedBy reports whether a cell of this kind stands out from the column's values, as its name does.
func (p *profile) namedBy(kind Kind) bool {
	return p.typed() && kind != Empty && kind != Missing && !p.holds(kind)
}

// profiles has a profile for each column.
type profiles []profile

func profilesOf(rows []Row, width int) profiles {
	columns := make(profiles, width)
	for _, r := range rows {
		for k := range columns {
			columns[k][r.kind(k)]++
		}
	}
	return columns
}

// A contrast counts the cells of a row that lie in typed columns, by how they compare with those.
type contrast struct{ typed, values, names int }

func (columns profiles) contrast(r Row) (c contrast) {
	for k := range columns {
		if !columns[k].typed() {
			continue
		}
		c.typed++
		if kind := r.kind(k); columns[k].holds(kind) {
			c.values++
		} else if columns[k].namedBy(kind) {
			c.names++
		}
	}
	return c
}

// namesAll reports a row with a name above each typed column, and not always the same.
func (columns profiles) namesAll(r Row) bool {
	names := map[string]bool{}
	for k := range columns {
		if columns[k].namedBy(r.kind(k)) {
			names[string(r.text(k))] = true
		}
	}
	c := columns.contrast(r)
	return len(names) > 1 && c.names == c.typed
}

// block returns the rows that would be the body if rows[0] were the header: those up
// to where something else plainly starts, but for lone words, which may be notes.
func block(rows []Row) (body []Row) {
	body = make([]Row, 0, len(rows)-1)
	sawValue := false
	for _, r := range rows[1:] {
		hasValue := r.hasValue()
		if r.Gap != NoGap && len(body) > 0 && (len(r.Cells) != len(body[0].Cells) || sawValue && !hasValue) {
			break
		}
		if loneWord := len(rows[0].Cells) > 1 && r.Filled() == 1 && !hasValue; !loneWord {
			body, sawValue = append(body, r), sawValue || hasValue
		}
	}
	return body
}

func (r Row) hasValue() bool {
	for k := range r.Cells {
		if r.kind(k).isValue() {
			return true
		}
	}
	return false
}

func (r Row) hasKindsOf(other Row) bool {
	for k := range r.Cells {
		if r.kind(k) != other.kind(k) {
			return false
		}
	}
	return true
}

func isYear(n int64) bool { return 1800 <= n && n <= 2200 }

// years counts the values of a row if they are all years, and rise. Otherwise it returns 0.
func (r Row) years() (count int) {
	var previous int64
	for k, c := range r.Cells {
		if !r.kind(k).isValue() {
			continue
		}
		value, whole := scalar.PlainInt(c.Text)
		if !whole || !isYear(value) || value <= previous {
			return 0
		}
		count, previous = count+1, value
	}
	return count
}

// isSeries recognises the header of a wide table: dates, a series of years, or the numbers from 0.
func (r Row) isSeries() bool {
	var years []int64
	count, periods, counting := 0, true, true
	for k, c := range r.Cells {
		kind := r.kind(k)
		if kind != Number && kind != Date {
			continue
		}
		value, isInt := scalar.PlainInt(c.Text)
		var stamp scalar.Stamp
		isDate := kind == Date && stamp.Parse(c.Text) && !stamp.HasClock
		periods = periods && (isDate || isInt && isYear(value))
		counting = counting && isInt && value == int64(count)
		if periods && !isDate {
			years = append(years, value)
		}
		count++
	}
	return periods && count >= 2 && areInSeries(years) || counting && count >= 3
}

// areInSeries reports years that rise, or that fall one by one as in a balance sheet. They may do so again under each name of a grouping row.
func areInSeries(years []int64) bool {
	if len(years) < 2 {
		return true
	}
	run := 1 + slices.Index(years[1:], years[0])
	if run == 0 {
		run = len(years)
	}
	rising, falling := run > 1, run > 1
	for i := 1; i < len(years); i++ {
		if i >= run && years[i] != years[i-run] {
			return false
		}
		if i < run {
			rising, falling = rising && years[i] > years[i-1], falling && years[i] == years[i-1]-1
		}
	}
	return rising || falling
}

// A candidate is a row that may be a header, with what lies below it.
type candidate struct {
	Row
	body    []Row
	columns profiles
	contrast
	// series says that its numbers name the columns.
	series bool
}

func candidateAt(rows []Row) candidate {
	c := candidate{Row: rows[0], body: block(rows)}
	c.columns = profilesOf(c.body, len(c.Cells))
	c.contrast = c.columns.contrast(c.Row)
	namesYears := c.values > 1 && isCommonName(c.text(0)) && c.hasOnlyYears()
	c.series = len(c.body) > 0 && (c.isSeries() || namesYears) && !slices.ContainsFunc(c.body, Row.isSeries) && !c.hasPeriodsBelow()
	return c
}

// hasPeriodsBelow reports that the row's dates stand above dates, and its years above years, so that they name nothing.
// Just two unusual years may be amounts, as 1850 and 2100 are above 3200 and 1400.
func (c candidate) hasPeriodsBelow() (found bool) {
	isLike := isYear
	if c.years() == 2 && c.hasOddYear() {
		isLike = func(n int64) bool { return 100 <= n && n < 20_000 }
	}
	for k := range c.Cells {
		for _, r := range c.body {
			year, _ := scalar.PlainInt(r.text(k))
			switch kind := c.kind(k); {
			case kind != Number && kind != Date || !r.kind(k).isValue():
			case r.kind(k) != kind || kind == Number && !isLike(year):
				return false
			default:
				found = true
			}
		}
	}
	return found
}

// hasOnlyYears reports that any values of a row are years.
func (r Row) hasOnlyYears() bool {
	for k, c := range r.Cells {
		if year, _ := scalar.PlainInt(c.Text); r.kind(k).isValue() && !isYear(year) {
			return false
		}
	}
	return true
}

// hasOddYear reports a number that could be a year, but is seldom that of a table's column.
func (r Row) hasOddYear() bool {
	return slices.ContainsFunc(r.Cells, func(c Cell) bool {
		year, whole := scalar.PlainInt(c.Text)
		return whole && (year < 1950 || year > 2050)
	})
}

// couldName reports that nothing in the row looks like the data below it.
func (c candidate) couldName() bool {
	return c.series || c.values == 0 && (len(c.body) > 0 || !c.hasValue())
}

// namesValues reports that the row names a column of values, and is not like the data in any other.
func (c candidate) namesValues() bool { return c.series || c.values == 0 && c.names > 0 }
