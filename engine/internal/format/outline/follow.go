package outline

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// profiledRows is how many rows of the body show what its columns are like.
const profiledRows = 128

// A Follower is given the rows from the start of the body on, and finds those that are not data.
// It holds only a few of them.
//
// A row that may end the body is pending. If data follows it, it was data too, or an invalid row.
// If the file or another table follows it, it is left out.
type Follower struct {
	options Options
	header  Row // with no cells if there is none
	// skipTop names the options that leave out the first row below the header.
	skipTop string
	width   int

	columns profiles
	texts   []textProfile
	sums    sums
	groups  groups
	rows    int // of data
	spaced  int // of them, those after a gap
	sparse  int // those with no value, or too few cells
	// yearly says that a row of data has had years and no other values.
	yearly bool

	parts, pending []Part
	// lone are the latest rows if they were taken for data, but have only a word each, as a padded title has.
	lone []Part
	// parted says that a gap or totals come between the data and the pending or lone rows.
	parted      bool
	heading     *Row     // the latest row, if it may be the header of another table
	inNotes     bool     // a heading such as "Footnotes:" has ended the body
	unclear     *Part    // pending, but on too little evidence
	trailed     *trailed // the latest row that may be totals, though data may follow it
	done        bool
	nextTable   int64 // the line of a header that follows the unclear row, or 0
	paddedNotes int   // those that are pending, and as wide as data
	lastLine    int64
	lastData    int64 // the line of the latest row that was counted
	footer      int64 // the first line after the latest row that was plainly data, or 0
	remarks     []string
}

// Follow returns the follower of a table that has so many columns.
func (h Head) Follow(width int, o Options) *Follower {
	texts := make([]textProfile, width)
	return &Follower{options: o, header: h.header, skipTop: h.leavingOut(1), width: width, columns: make(profiles, width), texts: texts, sums: newSums(width), groups: newGroups(texts)}
}

// Done reports that no further row can change the outcome.
func (f *Follower) Done() bool {
	onlyWords := f.width == 1 && f.rows > 0 && !f.columns[0].typed() // in which no row stands out
	return f.done || f.options.KeepFooter || onlyWords && f.options.SkipFooter == 0
}

// Add takes the next row. It does not keep the row's memory.
func (f *Follower) Add(r Row) {
	f.lastLine = r.LastLine
	switch {
	case f.options.SkipFooter > 0:
		f.pending = append(f.pending, partOf(Footer, r))
		for len(f.pending) > 0 && f.pending[0].LastLine <= r.LastLine-int64(f.options.SkipFooter) {
			f.pending = f.pending[1:]
		}
		return
	case f.unclear != nil && f.unclear.Role == NextTable:
		return
	case f.heading != nil:
		f.judgeHeading(r)
	}
	switch n := len(f.pending) - 1; {
	case f.Done() || f.unclear != nil && f.unclear.Role == NextTable:
	case n >= 0 && f.pending[n].Role == NextTable && len(r.Cells) != f.width:
		f.pending[n].LastLine = r.LastLine
	case f.repeatsHeader(r) && !f.isApart(r) && len(f.lone) == 0:
		f.parts = appendPart(f.parts, RepeatedHeader, r)
	case f.rows > 0 && f.mayHead(r):
		heading := r.clone()
		f.heading = &heading
	default:
		f.place(r)
	}
}

// place takes a row that is no header for totals, a note or data.
func (f *Follower) place(r Row) {
	f.footer = cmp.Or(f.footer, r.Line)
	if f.inNotes {
		f.addNote(r)
		return
	}
	parted := f.isParted(r)
	verdict := f.judgeTotals(r)
	if verdict == notTotals && f.rows > 0 && f.isNote(r) {
		if r.Gap != NoGap && !f.parted {
			f.lone = f.lone[:0]
		}
		f.inNotes, f.parted = f.endsBody(r), parted
		f.addNote(r)
		return
	}
	isLone := f.rows > 0 && r.Filled() == 1 && r.kind(r.lead()) == Word
	if !isLone || !f.parted {
		f.lone = f.lone[:0]
	}
	if isLone {
		f.lone = appendPart(f.lone, Notes, r)
	}
	f.parted = isLone && parted || !verdict.isData()
	if r.Gap != NoGap && len(f.pending) == 0 && verdict.isData() {
		f.spaced++
	}
	ruled := !verdict.isData() && len(f.pending) == 1 && f.pending[0].isRule()
	if ruled && verdict == surelyTotals {
		f.parts = append(f.parts, f.pending[0])
	}
	if verdict != summary && (!ruled || verdict != totalsIfLast) {
		f.pending, f.unclear, f.paddedNotes = f.pending[:0], nil, 0
	}
	f.trail(r, verdict)
	if verdict.isData() {
		f.count(r)
		f.footer = 0
		return
	}
	switch part := f.footerPart(Totals, r); verdict {
	case surelyTotals:
		f.parts = append(f.parts, part)
		f.sums.endGroup()
		f.groups.restart(f.sums.all)
	case summary:
		f.pending = append(f.pending, part)
	case totalsIfLast:
		f.pending = append(f.pending, part)
		f.count(r)
	case unclearIfLast:
		f.unclear = &part
		f.count(r)
	}
}

func (f *Follower) addNote(r Row) {
	f.pending = appendPart(f.pending, Notes, r)
	if len(r.Cells) == f.width {
		f.paddedNotes++
	}
}

// footerPart returns the part of a row that may be in doubt, which knows where the footer would then start.
func (f *Follower) footerPart(role Role, r Row) Part {
	part := partOf(role, r)
	part.footer = f.footer
	return part
}

// count adds a row of data to what is known of the body.
func (f *Follower) count(r Row) {
	f.groups.add(r, f.sums.figures, f.shape)
	if f.rows == 0 && f.sums.first == nil && hasWord(r) {
		f.sums.keepTop(r)
	}
	if f.rows < profiledRows && !f.groups.mayHaveEnded() { // a subtotal must not make its like look usual
		for k := range f.columns {
			f.columns[k][r.kind(k)]++
			f.texts[k].add(r.text(k))
		}
		f.yearly = f.yearly || r.years() > 0
	}
	f.rows, f.lastData = f.rows+1, r.Line
	if len(r.Cells) < f.width || !f.hasData(r) {
		f.sparse++
	}
	f.sums.add()
}

// isParted reports that a gap or totals come between a row and the data above it.
func (f *Follower) isParted(r Row) bool {
	gapsAreUsual := f.spaced > 1 && 4*f.spaced > f.rows
	return r.Gap != NoGap && !gapsAreUsual || f.parted
}

// isSetOff reports a row after a gap, where those are rare.
func (f *Follower) isSetOff(r Row) bool { return r.Gap != NoGap && f.spaced < min(2, f.rows) }

// isApart reports that anything at all comes between a row and the data above it.
func (f *Follower) isApart(r Row) bool { return f.isParted(r) || len(f.pending) > 0 }

func (f *Follower) repeatsHeader(r Row) bool {
	return len(f.header.Cells) > 1 && bytes.Equal(r.text(0), f.header.text(0)) && r.sameText(f.header)
}

func (f *Follower) remark(format string, args ...any) {
	f.remarks = append(f.remarks, fmt.Sprintf(format, args...))
}

// A Foot is what a follower has found.
type Foot struct {
	// Parts are the rows that are left out from the start of the body on, in order.
	Parts []Part
	// Remarks are about rows that were kept, but that the user may want to leave out.
	Remarks []string
}

// Finish returns the outcome, after the last row or once the follower is done. The error is of rows that
// may be data and may not.
func (f *Follower) Finish() (Foot, error) {
	if f.heading != nil {
		f.judgeHeading(Row{})
	}
	if err := f.judgeGroups(); err != nil && f.unclear == nil {
		return Foot{}, err
	}
	f.judgeTrailed()
	f.remarkOnRowsAfterTotals()
	if err := f.judgeFirst(); err != nil && f.unclear == nil {
		return Foot{}, err
	}
	const mostNotes = 100
	if f.paddedNotes > mostNotes && f.unclear == nil {
		f.unclear = &f.pending[0]
	}
	if p := f.unclear; p != nil {
		what, other := "could be totals, but its numbers do not prove it", ""
		if f.nextTable > 0 {
			other = fmt.Sprintf("; another table follows, which SkipLines: %d reads", f.nextTable-1)
		} else if p.Role == NextTable {
			what = "could be data, or the header of another table"
		} else if f.paddedNotes > mostNotes {
			what = "could end the table, with many notes after it, or those could be data with no values"
		}
		return Foot{}, fmt.Errorf("line %d: the row that starts with %q %s: %s%s", p.Line, p.Label, what, f.footerRemedy(p), other)
	}
	if n := len(f.pending); n > 0 {
		if f.options.SkipFooter > 0 {
			f.pending[0].LastLine, n = f.lastLine, 1
		}
		f.pending = f.pending[:n]
		f.pending[n-1].End = ToTheEnd
	}
	parts := slices.Concat(f.finishTotals(), f.pending)
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Compare(a.Start, b.Start) })
	return Foot{Parts: parts, Remarks: f.remarks}, nil
}

// footerRemedy names the options that decide a part in doubt. Either of them also keeps every row above the footer.
func (f *Follower) footerRemedy(p *Part) string {
	from, where := cmp.Or(p.footer, p.Line), "there"
	if from < p.Line {
		where = fmt.Sprint("line ", from)
	}
	remedy := fmt.Sprintf("set SkipFooter to %d to leave out the lines from %s on, or KeepFooter to read them as data", f.lastLine-from+1, where)
	if i := slices.IndexFunc(f.parts, func(other Part) bool { return other.Line < from }); i >= 0 {
		remedy += fmt.Sprintf("; either keeps rows such as %s, so Filter those out", f.parts[i])
	}
	return remedy
}

// The methods below serve a reader that shares a long file among workers, and so would rather not follow
// all of it. It follows the start, and the rest only if that is called for. They change nothing in f.

// Eventful reports that the rows so far call for following the whole file.
func (f *Follower) Eventful() bool {
	return f.done || len(f.parts) > 0 || f.sums.first != nil || f.followsTotals() || f.sums.topMayBeTotals() || f.groups.suspected()
}

// Sentinel returns a column in which data seldom has a word or an empty cell, and other rows mostly do, or -1.
func (f *Follower) Sentinel() int {
	best := -1
	for k := range f.columns {
		if p := &f.columns[k]; p.typed() && p[Bool]+p[Code] == 0 && (best < 0 || p.values() > f.columns[best].values()) {
			best = k
		}
	}
	return best
}

// Suspects reports whether a row from further down may be other than data.
func (f *Follower) Suspects(r Row) bool {
	if f.Done() || f.options.SkipFooter > 0 {
		return false
	}
	c := f.columns.contrast(r)
	afterGap := r.Gap != NoGap && !f.hasData(r) && (c.typed > 0 || f.spaced == 0)
	heading := c.values == 0 && c.names > 1 && !f.options.SkipInvalid
	otherTable := f.hasOddYears(r) || r.Gap != NoGap && c.typed == 0 && f.resemblesHeader(r, Row{})
	return f.repeatsHeader(r) || afterGap || otherTable || heading || totalsLabel(r) != noLabel && f.shape(r) != likeData
}

// SuspectsEnd is Suspects for the last of some rows, which is also the last of the file. count estimates the rows of the whole body.
func (f *Follower) SuspectsEnd(rows []Row, count float64) bool {
	if f.Done() || f.options.SkipFooter > 0 || len(rows) == 0 {
		return f.options.SkipFooter > 0
	}
	last := rows[len(rows)-1]
	unlike := len(last.Cells) != f.width || !f.hasData(last) || f.shape(last) != likeData || startsLikeNote(last.text(last.lead()))
	for i := len(rows) - 1; i >= max(0, len(rows)-1-mostTrailing) && !unlike; i-- {
		r, labels := rows[i], 0
		for k := range f.columns {
			if kind := r.kind(k); kind == Word || kind == Date || kind == Code {
				labels++
			}
		}
		isLast := i == len(rows)-1
		unlike = isLast && totalsLabel(r) != noLabel || hasWord(r) && f.sums.mayBeSummedBy(r, rows[:i], count, labels == 1 && isLast)
	}
	return unlike
}
