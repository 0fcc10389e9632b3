package outline

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode"
)

// A subtotal whose label is in no known language looks like any row of data, and one such sum may be chance.
// But subtotals make a pattern: they divide the whole body into groups, and each is the sum of its own. So the
// rows are taken for data as they come, while the evidence for that pattern adds up, and the end of the body decides.

// The scores of a pattern that call for following a long file, for asking the user, and for leaving its rows out.
const (
	suspectGroups = 3
	likelyGroups  = 5
	provenGroups  = 7
)

// mostWeak is how many weak subtotals may wait for a firm one.
const mostWeak = 64

// A match says how well a row sums up a group.
type match uint8

const (
	noMatch   match = iota
	weakMatch       // as data often does: it repeats a lone row, goes on with 1, 2, 3, or is only near
	firmMatch
)

// weigh compares a row with the tallies of a group, and returns the evidence that it is their sum.
func (p *pattern) weigh(r Row, figures []figure, group [][2]tally) (m match, score int) {
	isNear := false
	for k := 0; k < len(figures) && !isNear; k++ {
		isNear = group[k][0].isNear(figures[k][0]) || group[k][1].isNear(figures[k][1])
	}
	if !isNear {
		return noMatch, 0
	}
	keys, walk, swamped := 0, 0, false
	for k, x := range figures {
		t, value := &group[k][0], x[0]
		if math.IsNaN(value) || group[k][1].is(x[1]) {
			t, value = &group[k][1], x[1]
		}
		swamped = swamped || t.isSwamped(value)
		switch {
		case t.is(value) && t.size > math.Abs(t.sum)*(1+1e-9):
			// Terms of both signs keep the sum small, so each row is another chance to meet it.
			walk = int(2 * math.Log10(float64(t.terms)))
		case !t.is(value) && value == t.latest && value != 0:
			keys++ // such as the group's year
		}
	}
	exact := prove(r, figures, group, false)
	others := max(0, exact.others-exact.rounded-keys)
	fresh := prove(r, freshFigures(r, figures, p.texts, p.own), group, false)
	fresh.rounded = exact.rounded
	score = fresh.score() - others - walk
	if fresh.varied && others <= 3*exact.sums && score > min(others, 1) {
		return firmMatch, score
	}
	if loose := prove(r, figures, group, true); loose.sums > max(0, loose.others-keys) || loose.sums > 0 && p.marks(r) {
		if swamped || exact.sums > fresh.sums && !p.marks(r) {
			return weakMatch, 0
		}
		return weakMatch, min(loose.terms-1, 1)
	}
	return noMatch, 0
}

// A pattern is some rows that would be subtotals, and the evidence for that.
type pattern struct {
	// texts are those of the columns, which count a subtotal's own cells so many times by when it is weighed.
	texts []textProfile
	own   int

	latest             *link
	count, score, firm int
	// mark has the words that their labels share, and that no row of data has had.
	mark    [][]byte
	longest int // of the groups, in rows
	// size is that of the latest subtotal's numbers, and varied says that not all have had the same.
	size   float64
	varied bool
}

// A link is a subtotal with those before it, which patterns may share.
type link struct {
	Part
	previous *link
}

func (p *pattern) totals() (parts []Part) {
	for l := p.latest; l != nil; l = l.previous {
		parts = append(parts, l.Part)
	}
	slices.Reverse(parts)
	return parts
}

func (p *pattern) marks(r Row) bool { return slices.ContainsFunc(labelWords(r), p.isMark) }

func (p *pattern) note(r Row, figures []figure, m match, score int) {
	size := 0.0
	for _, x := range figures {
		if value := x.value(); !math.IsNaN(value) {
			size += value
		}
	}
	p.size, p.varied = size, p.varied || p.count > 0 && size != p.size
	own := labelWords(r)
	if p.count > 0 {
		own = slices.DeleteFunc(own, func(word []byte) bool { return !p.isMark(word) })
	}
	for k := 0; k < len(p.texts) && p.count == 0; k++ {
		if p.texts[k].times(r.text(k)) > p.own { // data has had this label before
			own = slices.DeleteFunc(own, func(word []byte) bool { return bytes.Contains(r.text(k), word) })
		}
	}
	p.latest, p.count, p.score, p.mark = &link{partOf(Totals, r), p.latest}, p.count+1, p.score+score, own
	if m == firmMatch {
		p.firm++
	}
}

func (p *pattern) isMark(word []byte) bool {
	return slices.ContainsFunc(p.mark, func(mark []byte) bool { return bytes.Equal(mark, word) })
}

// unmark is for a row of data.
func (p *pattern) unmark(r Row) {
	p.mark = slices.DeleteFunc(p.mark, func(word []byte) bool {
		return slices.ContainsFunc(r.Cells, func(c Cell) bool { return bytes.Contains(c.Text, word) })
	})
}

// isMarked reports a word that sets several subtotals apart from the data.
func (p *pattern) isMarked() bool { return p.count > 1 && len(p.mark) > 0 }

func (p *pattern) evidence() int {
	switch {
	case p.firm == 0 && (!p.varied || p.score < p.count):
		return 0
	case p.firm == 0 && p.isMarked(): // small numbers can raise a doubt, but prove nothing
		return min(p.score+2, likelyGroups)
	case p.firm == 0:
		return min(p.score, likelyGroups)
	case p.isMarked():
		return p.score + 3
	}
	return p.score
}

// labelWords returns copies of the first few words of a row, but for single letters.
func labelWords(r Row) (words [][]byte) {
	const most = 8
	for _, c := range r.Cells {
		for word := range bytes.FieldsFuncSeq(c.Text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }) {
			if len(word) > 1 && len(words) < most {
				words = append(words, bytes.Clone(word))
			}
		}
	}
	return words
}

// A closing is a pattern in which each subtotal follows its group, and totals of those may follow it.
type closing struct {
	pattern
	// open are the tallies of the rows since the latest subtotal, section those of the groups since the latest
	// total of subtotals, and all those of every group.
	open, section, all [][2]tally
	openRows           int
	weak               int // the latest subtotals, which no firm one has borne out
}

func newClosing(texts []textProfile) *closing {
	width := len(texts)
	return &closing{pattern: pattern{texts: texts}, open: make([][2]tally, width), section: make([][2]tally, width), all: make([][2]tally, width)}
}

func (c *closing) fork() *closing {
	other := *c
	other.open, other.section, other.all, other.mark = slices.Clone(c.open), slices.Clone(c.section), slices.Clone(c.all), slices.Clone(c.mark)
	return &other
}

func (c *closing) weighNext(r Row, figures []figure) (match, int) {
	if c.openRows > 0 {
		if m, score := c.weigh(r, figures, c.open); m != noMatch || c.count == 0 {
			return m, score
		}
		// The last group may have no subtotal of its own.
		return c.weighWhole(r, figures)
	}
	if m, score := c.weigh(r, figures, c.section); m != noMatch {
		return m, score
	}
	return c.weigh(r, figures, c.all)
}

// weighWhole compares a row with all the data so far. It knows no weak match.
func (c *closing) weighWhole(r Row, figures []figure) (match, int) {
	for k, x := range figures {
		for m := range x {
			if both := c.all[k][m].plus(c.open[k][m]); both.is(x[m]) {
				all := slices.Clone(c.all)
				addTallies(all, c.open)
				if found, score := c.weigh(r, figures, all); found == firmMatch {
					return found, score
				}
				return noMatch, 0
			}
		}
	}
	return noMatch, 0
}

func (c *closing) addData(r Row, figures []figure) {
	addFigures(c.open, figures)
	c.openRows++
	c.unmark(r)
}

func (c *closing) addTotal(r Row, figures []figure, m match, score int) {
	mark, wasMarked := c.mark, c.isMarked()
	c.note(r, figures, m, score)
	if c.openRows == 0 {
		clear(c.section)
	}
	if c.openRows == 0 && wasMarked { // a grand total need not have the label of the subtotals
		c.mark = mark
	}
	addTallies(c.section, c.open)
	addTallies(c.all, c.open)
	clear(c.open)
	c.longest, c.openRows, c.weak = max(c.longest, c.openRows), 0, c.weak+1
	if m == firmMatch {
		c.weak = 0
	}
}

// evidence is more if the subtotals reach to the end of the body, and less if they stop far short of it.
func (c *closing) evidence() int {
	switch score := c.pattern.evidence(); {
	case c.openRows == 0:
		return score + 1
	case c.openRows > 4*c.longest && !c.isMarked():
		return min(score-3, suspectGroups)
	case c.openRows > c.longest:
		return score - 3
	default:
		return score
	}
}

// An opening is a pattern in which each subtotal stands above its group, as in a pivot table.
type opening struct {
	pattern
	head        *Row // of the group in hand
	headFigures []figure
	open, all   [][2]tally
	weak        int
	broken      bool
}

func (o *opening) add(r Row, figures []figure) {
	const longestGroup = 10_000
	switch {
	case o.broken:
		return
	case o.head == nil && !slices.ContainsFunc(figures, func(x figure) bool { return math.Abs(x[0]) > 0 || math.Abs(x[1]) > 0 }):
		return // the end of a group that is complete without it
	case o.head == nil:
		head := r.clone()
		o.head, o.headFigures, o.longest, o.broken = &head, append(o.headFigures[:0], figures...), 0, !hasWord(r)
		return
	}
	addFigures(o.open, figures)
	o.unmark(r)
	o.longest++
	m, score := o.weigh(*o.head, o.headFigures, o.open)
	if m != noMatch {
		o.note(*o.head, o.headFigures, m, score)
		addTallies(o.all, o.open)
		clear(o.open)
		o.head, o.weak = nil, o.weak+1
	}
	if m == firmMatch {
		o.weak = 0
	}
	o.broken = o.weak > mostWeak || o.longest > longestGroup
}

// finish returns the pattern, if it has several groups and no row is left over but a grand total. top is a row before them, or nil.
func (o *opening) finish(top *Row, topFigures []figure) pattern {
	if o.broken || o.count < 2 || o.head != nil && o.longest > 0 {
		return pattern{}
	}
	for _, grand := range []struct {
		row     *Row
		figures []figure
	}{{top, topFigures}, {o.head, o.headFigures}} {
		if grand.row == nil {
			continue
		}
		m, score := o.weigh(*grand.row, grand.figures, o.all)
		if m == noMatch {
			return pattern{}
		}
		o.note(*grand.row, grand.figures, m, score)
	}
	return o.pattern
}

// groups looks for the patterns of subtotals among the rows that are taken for data.
type groups struct {
	// A weak match may be a subtotal or data, so both are tried: strict has taken none since the latest firm
	// match, and each of eager some. The one that the next firm match bears out replaces the others.
	strict *closing
	eager  []*closing
	// The second of these starts below the top row, which may be a grand total.
	openings [2]opening
	rows     int
	sure     bool // earlier subtotals were plain to see
}

func newGroups(texts []textProfile) groups {
	g, width := groups{strict: newClosing(texts)}, len(texts)
	for i := range g.openings {
		g.openings[i] = opening{pattern: pattern{texts: texts, own: 1}, open: make([][2]tally, width), all: make([][2]tally, width)}
	}
	return g
}

// add takes the next row. Only one that has a word, or is shaped unlike the data, can be a subtotal.
func (g *groups) add(r Row, figures []figure, shapeOf func(Row) shape) {
	const mostTried, longestWait = 8, 1000
	for i := range min(g.rows+1, len(g.openings)) {
		g.openings[i].add(r, figures)
	}
	g.rows++
	var best *closing
	for i, tried := -1, len(g.eager); i < tried; i++ {
		c := g.strict
		if i >= 0 {
			c = g.eager[i]
		}
		if m, score := c.weighNext(r, figures); m != noMatch && (hasWord(r) || shapeOf(r) != likeData) {
			taken := c.fork()
			taken.addTotal(r, figures, m, score+shapeOf(r).evidence())
			if m == weakMatch {
				g.eager = append(g.eager, taken)
			} else if best == nil || taken.evidence() > best.evidence() {
				best = taken
			}
		}
		c.addData(r, figures)
	}
	if best != nil {
		g.strict, g.eager = best, nil
	}
	g.eager = slices.DeleteFunc(g.eager, func(c *closing) bool { return c.weak > mostWeak || c.openRows > longestWait })
	if len(g.eager) > mostTried {
		slices.SortStableFunc(g.eager, func(a, b *closing) int { return cmp.Compare(b.count, a.count) })
		g.eager = g.eager[:mostTried]
	}
}

// restart is for totals that are plain to see. They sum up all the data so far, so none of that was a subtotal.
func (g *groups) restart(all [][2]tally) {
	g.strict, g.eager, g.sure = newClosing(g.strict.texts), nil, true
	copy(g.strict.all, all)
	g.openings[0].broken, g.openings[1].broken = true, true
}

// suspected reports that the rows so far may be the start of a pattern.
func (g *groups) suspected() bool {
	return max(g.strict.pattern.evidence(), g.openings[0].evidence(), g.openings[1].evidence()) >= suspectGroups
}

// mayHaveEnded reports that the latest row is a firm match.
func (g *groups) mayHaveEnded() bool { return g.strict.openRows == 0 && g.strict.count > 0 }

// justEnded reports that the latest row is likely to be one of several subtotals.
func (g *groups) justEnded() bool {
	return g.mayHaveEnded() && g.strict.count > 1 && g.strict.evidence() >= provenGroups
}

// finish returns the likeliest subtotals and the evidence for them, which reaches provenGroups only if none is in doubt.
func (g *groups) finish(s *sums) (totals []Part, score int) {
	c := g.strict
	for _, other := range g.eager {
		plausible := other.weak <= 2 || other.isMarked() || other.firm == 0
		if other.openRows == 0 && plausible && other.evidence() > c.evidence() {
			c = other
		}
	}
	score, count := c.evidence(), c.count
	if g.sure && c.firm > 0 {
		score, count = score+3, count+1
	}
	if count == 1 && c.openRows == 0 { // totals of the whole, which judgeTotals has weighed
		score = 0
	}
	// Only its label can tell a last group of one row and its subtotal from two equal rows of data.
	totals, proven := c.totals(), count > 1 && (c.weak == 0 && c.openRows == 0 || c.isMarked())
	for _, p := range []pattern{g.openings[0].finish(nil, nil), g.openings[1].finish(s.top, s.topFigures)} {
		if p.evidence() > score {
			totals, score, proven = p.totals(), p.evidence(), true
		}
	}
	if !proven {
		score = min(score, likelyGroups)
	}
	return totals, score
}

// judgeGroups leaves out the subtotals that only their pattern shows, or says that it cannot tell.
func (f *Follower) judgeGroups() error {
	s := &f.sums
	totals, score := f.groups.finish(s)
	has := func(start int64) bool {
		return slices.ContainsFunc(totals, func(p Part) bool { return p.Start == start })
	}
	if score < suspectGroups || len(totals) == 0 || s.doubted != nil && !has(s.doubted.Start) && len(s.plain) > 0 { // Total is a category
		return nil
	}
	if score < likelyGroups {
		if len(totals) > 1 && totals[len(totals)-1].Line == f.lastData {
			f.remark("rows such as line %d are the sums of those above them, which may be chance, so they were read as data: filter them out if they are subtotals, or set KeepFooter", totals[0].Line)
			f.trailed = nil
		}
		return nil
	}
	if p := totals[0]; score < provenGroups {
		return fmt.Errorf("line %d: the row that starts with %q could be a subtotal, but its numbers do not prove it: "+
			"set KeepFooter to read every row as data, and Filter out any that are not", p.Line, p.Label)
	}
	if f.unclear != nil && has(f.unclear.Start) {
		f.unclear = nil
	}
	if s.doubted != nil && has(s.doubted.Start) {
		s.doubted = nil
	}
	f.pending = slices.DeleteFunc(f.pending, func(p Part) bool { return has(p.Start) })
	f.parts, s.top = append(f.parts, totals...), nil
	return nil
}
