package outline

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// A verdict says whether a row is totals.
type verdict uint8

const (
	notTotals     verdict = iota
	remarkIfLast          // data, since such sums are often chance
	surelyTotals          // wherever it stands
	totalsIfFirst         // if it proves to be the sum of the rows below it
	totalsIfLast          // if no data follows
	unclearIfLast
	summary // an average or the like, next to totals, if no data follows
)

func (v verdict) isData() bool { return v == notTotals || v == remarkIfLast }

// A shape says how a row differs from the data, apart from its numbers.
type shape uint8

const (
	likeData    shape = iota
	hasHole           // it leaves a column empty that the data always fills
	hasOddLabel       // it has a word in a column of values
)

// evidence is what the shape adds to the score of a row's sums.
func (s shape) evidence() int { return [...]int{likeData: 0, hasHole: 1, hasOddLabel: 2}[s] }

func (f *Follower) shape(r Row) shape {
	found := likeData
	for k := range f.columns {
		p, text := &f.columns[k], r.text(k)
		switch {
		case len(text) == 0:
			if f.rows > 0 && p[Empty] == 0 {
				found = hasHole
			}
		case p[Word] == 0 && p.values() > 0 && (r.kind(k) == Word || r.kind(k) == Code && p[Code] == 0):
			return hasOddLabel
		}
	}
	return found
}

// A proof weighs the numbers of a row against some tallies.
type proof struct {
	sums, others int // the columns in which it has their sum, and those in which it has another number
	terms        int // the most that any of those sums has
	digits       int // the significant digits of the sums: the more, the less likely a coincidence
	largest      float64
	exceeds      bool // some number is nearly a sum, or more
	varied       bool // some sum has terms that differ: three times a price is a sum too
	means        int
	rounded      int // of the others, those that would be sums if the terms were rounded
}

// prove weighs the figures of r. A labelled row may have sums that were rounded, and a count.
func prove(r Row, figures []figure, tallies [][2]tally, labelled bool) (p proof) {
	for k, x := range figures {
		isSum, isNumber, saysNothing, term := false, false, false, 0.0
		for m := 0; m < len(x) && !isSum; m++ {
			t := &tallies[k][m]
			if math.IsNaN(x[m]) || t.count == 0 {
				continue
			}
			isNumber = isNumber || x[m] != 0 || t.terms > 0
			isSum = t.is(x[m]) && (labelled || !t.isProgression() && !t.isSwamped(x[m]))
			saysNothing = saysNothing || t.is(x[m]) && t.isProgression()
			if labelled {
				unit := unitOf(r.text(k), m)
				isSum = isSum || t.isAbout(x[m], unit)
				p.exceeds = p.exceeds || t.terms > 1 && x[m] > t.most && x[m] >= 0.8*t.sum
				if t.count > 1 && math.Abs(x[m]-t.sum/float64(t.count)) <= unit/2 {
					p.means++
				}
			}
			if isSum {
				p.terms, p.largest, term = max(p.terms, t.terms), max(p.largest, math.Abs(x[m])), t.latest
				p.varied = p.varied || math.Abs(t.sum-t.latest*float64(t.terms)) > 1e-9*t.size
			}
		}
		if isSum {
			// A round sum of terms that are not round is no likelier than another.
			p.digits += max(significantDigits(r.text(k)), significantDigits(strconv.AppendFloat(nil, term, 'f', -1, 64)))
			p.sums++
		} else if isNumber && !saysNothing {
			p.others++
		}
	}
	for k := 0; k < len(figures) && p.sums > 0 && !labelled; k++ {
		isAbout := func(m int) bool {
			return !tallies[k][m].is(figures[k][m]) && tallies[k][m].isAbout(figures[k][m], unitOf(r.text(k), m))
		}
		if isAbout(0) || isAbout(1) && math.IsNaN(figures[k][0]) {
			p.rounded++
		}
	}
	return p
}

// freshFigures returns those of a row without the ones that their columns have had more than own times. Where a few amounts
// come again and again, as in a ledger, some add up to another sooner or later, however many digits they have.
func freshFigures(r Row, figures []figure, texts []textProfile, own int) []figure {
	fresh := slices.Clone(figures)
	for k := range fresh {
		if texts[k].times(r.text(k)) > own {
			fresh[k] = figure{math.NaN(), math.NaN()}
		}
	}
	return fresh
}

// score is the evidence of some sums. Each point makes a coincidence about ten times less likely.
func (p proof) score() int {
	score := p.digits + p.sums - 1 + p.rounded
	if p.terms > 2 {
		score++
	}
	return score
}

// unitOf returns the worth of a number's last digit, under decimal mark m of a figure.
func unitOf(text []byte, m int) float64 {
	var n scalar.Number
	n.ParseAmount(text, [...]scalar.Mark{scalar.Point, scalar.Comma}[m])
	return math.Pow10(-n.Places)
}

func significantDigits(text []byte) int {
	digits := bytes.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
	return len(bytes.Trim(digits, "0"))
}

// judgeTotals weighs the evidence that a row is totals. It leaves the row's numbers in f.sums.
func (f *Follower) judgeTotals(r Row) verdict {
	s := &f.sums
	hasFigures, label := s.read(r, f.columns), totalsLabel(r)
	calledTotals := label == totalsAlone && f.rows > 1
	switch {
	case len(r.Cells) > f.width+1:
		return notTotals
	case calledTotals && f.shape(r) == hasOddLabel && slices.ContainsFunc(r.Cells, isSumFormula):
		return surelyTotals
	case calledTotals && !hasFigures && s.doubted == nil && slices.ContainsFunc(r.Cells, isQuantity):
		doubted := r.clone()
		s.doubted = &doubted
		return unclearIfLast
	case !hasFigures:
		return notTotals
	}
	if f.rows == 0 {
		if label != totalsAlone || s.first != nil {
			return notTotals
		}
		first := r.clone()
		s.first = &first
		return totalsIfFirst
	}
	p := prove(r, s.figures, s.all, label != noLabel)
	if s.ended > 0 {
		if ofGroup := prove(r, s.figures, s.group, label != noLabel); ofGroup.sums > p.sums {
			p = ofGroup
		}
	}
	switch {
	case (label == mean || label == statistic) && f.followsTotals(),
		label == mean && p.means > 0 && p.means >= p.others && (f.rows > 2 || f.shape(r) != likeData):
		return summary
	case (label == mean || label == statistic) && f.rows > 1 && f.isSetOff(r):
		return unclearIfLast
	case label == totalsAlone || label == totalsAmong:
		return f.judgeLabelled(r, label, p)
	case p.sums == 0 || p.terms < 2:
		return notTotals
	case s.ended == 0 && f.shape(r) == likeData && prove(r, freshFigures(r, s.figures, f.texts, 0), s.all, false).sums == 0:
		return notTotals
	}
	v := f.judgeUnlabelled(r, p)
	if v == totalsIfLast && f.hasOwnKey(r) {
		return unclearIfLast
	}
	return v
}

// hasOwnKey reports a row that follows the data at once, with a new date or the next number of a count, as
// a payment has that settles the rows above it. Totals have neither.
func (f *Follower) hasOwnKey(r Row) bool {
	if r.Gap != NoGap || f.shape(r) != likeData {
		return false
	}
	for k := range f.columns {
		t, x := &f.sums.all[k][0], f.sums.figures[k][0]
		isNext := t.count > 1 && x == t.latest+1 && t.sum == float64(t.count)*(t.latest-float64(t.count-1)/2)
		if isNext || r.kind(k) == Date && f.columns[k].holds(Date) && f.texts[k].times(r.text(k)) == 0 && f.rows <= profiledRows {
			return true
		}
	}
	return false
}

var (
	sumFormula = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^=\pL+\((?:\d+[,;])?\$?[A-Z]+\$?\d+:`) })
	duration   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+(?::\d\d){1,2}$`) })
)

func isSumFormula(c Cell) bool { return sumFormula().Match(c.Text) }

// isQuantity reports what a person can add up, and a tally cannot: 1:30, or 9 kg.
func isQuantity(c Cell) bool { return duration().Match(c.Text) || scalar.IsMeasure(c.Text) }

// followsTotals reports that the latest row is totals, or may be.
func (f *Follower) followsTotals() bool {
	return f.sums.justEnded() || f.groups.justEnded() || f.unclear != nil || len(f.pending) > 0 && f.pending[len(f.pending)-1].Role == Totals
}

// judgeLabelled is judgeTotals for a row that calls itself so. That alone is no proof: Total is also a company.
func (f *Follower) judgeLabelled(r Row, label label, p proof) verdict {
	s, shape := &f.sums, f.shape(r)
	standsOut := label == totalsAlone || shape != likeData || s.ended > 0
	mayCount := shape != likeData && (f.rows > 1 || label == totalsAlone || shape == hasOddLabel)
	hasCount := slices.ContainsFunc(s.figures, func(x figure) bool { return x[0] == float64(f.rows) })
	isCount := mayCount && hasCount && p.others <= 1
	// Among numbers that are no sums, one may well repeat a lone term, or be a small sum by chance. That is not enough for Total Recall.
	outnumbered := p.others > p.sums || p.others == p.sums && shape != hasOddLabel
	repeats := p.terms < 2 && (outnumbered || !standsOut)
	fewDigits := p.largest < 100 && (p.digits < 2 || p.digits < 3 && p.others > p.sums)
	isSmall := label == totalsAmong && outnumbered && s.ended == 0 && fewDigits
	if p.sums > 0 && !repeats && !isSmall || isCount {
		s.plain[r.Start] = label == totalsAlone && shape == likeData
		return surelyTotals
	}
	repeated := s.doubted != nil || s.first != nil
	if label == totalsAlone && s.doubted == nil {
		doubted := r.clone()
		s.doubted = &doubted
	}
	mayBeSum := p.sums > 0 && f.rows > 1
	switch {
	case shape == hasOddLabel, !repeated && standsOut && p.exceeds:
		return unclearIfLast
	case !repeated && label == totalsAlone && (shape == hasHole || mayBeSum):
		return unclearIfLast
	case mayBeSum:
		return remarkIfLast
	}
	return notTotals
}

// judgeUnlabelled is judgeTotals for a row with sums, and a label in an unknown language or none.
func (f *Follower) judgeUnlabelled(r Row, p proof) verdict {
	shape, others := f.shape(r), p.others-p.rounded
	score := p.score() + shape.evidence()
	if f.isSetOff(r) {
		score = max(score, min(score+1, 3)) // a gap may raise a doubt, but proves nothing
	}
	unnamed := shape == likeData && !hasWord(r)
	// Its other numbers may be averages or rates, but each was also one more chance of a coincidence.
	outnumbered := shape == likeData && p.sums <= others || shape == hasHole && p.sums < others
	switch {
	case unnamed && others == 0 && p.terms > 2 && score >= 5:
		return unclearIfLast
	case unnamed, outnumbered && (p.terms < 3 || p.digits < 3):
		return notTotals
	case outnumbered && p.digits == 3:
		return unclearIfLast
	case outnumbered:
		return totalsIfLast
	case score >= 5 && shape != likeData:
		return surelyTotals
	case score >= 4 && shape == likeData && !p.varied:
		return unclearIfLast
	case score >= 4:
		return totalsIfLast
	case others == 0 && (score == 3 || p.terms > 2 && p.largest >= 10):
		return unclearIfLast
	case others == 0 && p.varied && (p.terms > 2 || p.largest >= 10):
		return remarkIfLast
	}
	return notTotals
}

// mostTrailing is how many rows, such as an average or a tax, may follow totals and pass for data.
const mostTrailing = 2

// A trailed row may be totals, as long as only a few rows follow it, and none of them is as great.
type trailed struct {
	Part
	verdict   verdict
	figures   []figure
	followers int
}

// trail takes each row that is no note. Its numbers are in f.sums.
func (f *Follower) trail(r Row, v verdict) {
	t, figures := f.trailed, f.sums.figures
	switch {
	case v == surelyTotals, v == totalsIfFirst:
		f.trailed = nil
	case v == summary && (t != nil || !f.isSetOff(r)):
	case v != notTotals && (t == nil || v != remarkIfLast):
		f.trailed = &trailed{Part: f.footerPart(Totals, r), verdict: v, figures: slices.Clone(figures)}
		if totalsLabel(r) == noLabel && (f.hasOwnKey(r) || !prove(r, figures, f.sums.all, false).varied) { // a payment, or two of a thing
			f.trailed = nil
		}
	case t != nil:
		t.followers++
		asGreat := slices.EqualFunc(figures, t.figures, func(x, y figure) bool { return !(math.Abs(x[0]) < math.Abs(y[0]) || math.Abs(x[1]) < math.Abs(y[1])) })
		if t.followers > mostTrailing || t.verdict == remarkIfLast || asGreat && t.verdict != summary {
			f.sums.passedOver = f.sums.passedOver || f.sums.doubted != nil && f.sums.doubted.Start == t.Start
			f.trailed = nil
		}
	}
}

// judgeTrailed is for the end of the body.
func (f *Follower) judgeTrailed() {
	t := f.trailed
	switch {
	case t == nil || slices.ContainsFunc(f.parts, func(p Part) bool { return p.Start == t.Start }):
	case t.verdict == remarkIfLast:
		f.remark("line %d is the sum of the rows above it, which may be chance, so it was read as data: "+
			"set SkipFooter to %d if it is totals, or KeepFooter if not", t.Line, f.lastLine-t.Line+1)
	case t.followers > 0 && f.unclear == nil:
		f.unclear = &t.Part
	}
}

// remarkOnRowsAfterTotals tells of a few rows, such as a tax or a budget, below the one total of a table.
func (f *Follower) remarkOnRowsAfterTotals() {
	const most = 4
	s := &f.sums
	if s.ended != 1 || s.groupRows == 0 || s.groupRows > most || s.doubted != nil || s.first != nil || len(f.parts) != 1 || f.parts[0].LastLine > f.lastData {
		return
	}
	if totals := f.parts[0]; !slices.ContainsFunc(f.pending, func(p Part) bool { return p.Role == Totals }) {
		f.remark("the rows below the totals on line %d were read as data: set SkipFooter to %d if they are not", totals.Line, f.lastLine-totals.Line+1)
	}
}

// judgeFirst refuses a first row that is labelled as totals and is great enough, but is no sum.
func (f *Follower) judgeFirst() error {
	s := &f.sums
	if s.first == nil || s.doubted != nil || s.ended > 0 || len(f.header.Cells) == 0 {
		return nil
	}
	s.read(*s.first, f.columns)
	if p := prove(*s.first, s.figures, s.all, true); p.sums > 0 || !p.exceeds {
		return nil
	}
	return fmt.Errorf("line %d: the row that starts with %q could be totals, but its numbers do not prove it: set %s to leave it out, or KeepFooter to read it as data",
		s.first.Line, s.first.Label(), f.skipTop)
}

// finishTotals returns f.parts, as the body as a whole bears them out. Where some rows
// that are labelled Total are no sums, the label is a category of the data, and all of them stay.
func (f *Follower) finishTotals() []Part {
	s := &f.sums
	if s.first != nil {
		s.read(*s.first, f.columns)
		if p := prove(*s.first, s.figures, s.all, true); p.sums > 0 && p.terms > 1 && s.doubted == nil {
			return append(f.parts, partOf(Totals, *s.first))
		}
	}
	if s.top != nil && s.ended == 0 {
		p := prove(*s.top, freshFigures(*s.top, s.topFigures, f.texts, 1), s.belowTop(), false)
		if p.terms > 1 && p.score() >= 5 && (p.terms > 2 || p.sums > 1) {
			return append(f.parts, partOf(Totals, *s.top))
		}
	}
	if s.first == nil && s.doubted == nil {
		return f.parts
	}
	kept := slices.DeleteFunc(slices.Clone(f.parts), func(p Part) bool { return p.Role == Totals && s.plain[p.Start] })
	if s.first != nil && s.doubted != nil || len(kept) < len(f.parts) || s.passedOver {
		labelled := s.first
		if labelled == nil {
			labelled = s.doubted
		}
		f.remark("rows such as line %d are labelled as totals, but not all are the sums of the rows above them, so they were read as data: filter them out before a Sum", labelled.Line)
	}
	return kept
}
