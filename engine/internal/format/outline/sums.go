package outline

import (
	"cmp"
	"math"
	"slices"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// A figure is the number in a cell, read with a decimal point and with a decimal comma.
// Which is right is not known here, and totals prove themselves under either. It is NaN where it cannot be read.
type figure [2]float64

// value returns the number with a decimal point, or else with a comma.
func (x figure) value() float64 {
	if math.IsNaN(x[0]) {
		return x[1]
	}
	return x[0]
}

func figureOf(text []byte) (figure, bool) {
	if whole, ok := scalar.PlainInt(text); ok {
		return figure{float64(whole), float64(whole)}, true
	}
	x := figure{math.NaN(), math.NaN()}
	if len(text) == 0 {
		return x, false
	}
	for m, mark := range [...]scalar.Mark{scalar.Point, scalar.Comma} {
		if value, plain := scalar.PlainFloat(text, mark); plain && (len(text) < 5 || text[len(text)-4] != byte(mark)) {
			x[m] = value
			return x, true
		}
	}
	found := false
	for m, mark := range [...]scalar.Mark{scalar.Point, scalar.Comma} {
		var n scalar.Number
		if !n.ParseAmount(text, mark) {
			continue
		}
		if value, ok := n.Float(64); ok && !math.IsNaN(value) && !math.IsInf(value, 0) {
			x[m], found = value, true
		}
	}
	return x, found
}

// A tally sums up the numbers of a column under one decimal mark.
type tally struct {
	sum, size    float64 // size is the sum of their magnitudes
	most, latest float64
	peak, second float64 // the two greatest of those magnitudes
	count, terms int     // terms are those that are not 0
	doublings    int     // the latest terms that were each the sum of those before
}

func (t *tally) add(x float64) {
	if math.IsNaN(x) {
		return
	}
	if x != 0 && t.is(x) {
		t.doublings++
	} else if x != 0 {
		t.doublings = 0
	}
	t.sum, t.size, t.most = t.sum+x, t.size+math.Abs(x), max(t.most, x)
	t.peak, t.second = max(t.peak, math.Abs(x)), max(t.second, min(t.peak, math.Abs(x)))
	t.count++
	if x != 0 {
		t.terms, t.latest = t.terms+1, x
	}
}

// is reports that x is the sum, but for the rounding of floats.
func (t *tally) is(x float64) bool { return t.terms > 0 && math.Abs(x-t.sum) <= 1e-11*t.size }

// isSwamped reports that a huge term, such as a mark for no value, hides the others. Then x passes
// for the sum merely by being that term again, or by being small where such terms cancel out.
func (t *tally) isSwamped(x float64) bool {
	noise := 1e-9 * t.size
	return t.terms > 1 && (math.Abs(math.Abs(x)-t.peak) <= noise || x != 0 && math.Abs(x) <= noise)
}

// isNear is a quick test that every x passes which is the sum, or about it.
func (t *tally) isNear(x float64) bool {
	return t.terms > 0 && math.Abs(x-t.sum) <= math.Abs(x)/50+1e-11*t.size
}

// plus returns the tally of the terms of t and then those of later.
func (t *tally) plus(later tally) tally {
	later.sum, later.size, later.most = later.sum+t.sum, later.size+t.size, max(later.most, t.most)
	later.count, later.terms, later.latest = later.count+t.count, later.terms+t.terms, cmp.Or(later.latest, t.latest)
	later.peak = max(later.peak, t.peak)
	return later
}

func addFigures(tallies [][2]tally, figures []figure) {
	for k, x := range figures {
		tallies[k][0].add(x[0])
		tallies[k][1].add(x[1])
	}
}

func addTallies(tallies, later [][2]tally) {
	for k := range tallies {
		tallies[k] = [2]tally{tallies[k][0].plus(later[k][0]), tallies[k][1].plus(later[k][1])}
	}
}

// isAbout reports that x is the sum, if each term was rounded to a unit before it was written.
func (t *tally) isAbout(x, unit float64) bool {
	slack := unit * min(float64(t.terms+1)/2, 1+math.Sqrt(float64(t.terms)))
	return t.terms > 1 && math.Abs(x-t.sum) <= min(slack, math.Abs(x)/50)
}

// isProgression reports terms whose next is their sum by nature: 1, 2, 3 and 1, 1, 2, 4.
func (t *tally) isProgression() bool {
	near := func(x, y float64) bool { return math.Abs(x-y) <= 1e-9*t.size }
	return t.terms == 2 && near(3*t.latest, 2*t.sum) || t.doublings > 1
}

// sums are the tallies of a body: of all of it, and of the group of rows since its latest totals.
type sums struct {
	all, group [][2]tally
	figures    []figure // of the row in hand
	groupRows  int
	ended      int // the groups so far

	// first is a row of totals above the data, and doubted one that is labelled so but is no sum.
	first, doubted *Row
	// passedOver says that data followed such a row, which would have been in doubt as the last.
	passedOver bool
	// top is the first row of data, which may yet prove to be the sum of the others, and topFigures are its numbers.
	top        *Row
	topFigures []figure
	// plain marks, by their Start, the totals that differ from data only by a common label.
	plain map[int64]bool
}

func newSums(width int) sums {
	return sums{all: make([][2]tally, width), group: make([][2]tally, width), figures: make([]figure, width), plain: map[int64]bool{}}
}

// read puts the numbers of a row in s.figures, and reports whether it has any.
func (s *sums) read(r Row, columns profiles) (found bool) {
	for k := range s.figures {
		p := &columns[k]
		s.figures[k] = figure{math.NaN(), math.NaN()}
		if textual := p[Number]+p[Percent] == 0 && p[Word]+p[Date]+p[Code] > 0; !textual {
			var ok bool
			s.figures[k], ok = figureOf(r.text(k))
			found = found || ok
		}
	}
	return found
}

// add counts the row that was read last.
func (s *sums) add() {
	addFigures(s.all, s.figures)
	addFigures(s.group, s.figures)
	s.groupRows++
}

// keepTop takes the row that was read last for the top one.
func (s *sums) keepTop(r Row) {
	top := r.clone()
	s.top, s.topFigures = &top, slices.Clone(s.figures)
}

// belowTop returns the tallies of the rows after the top one.
func (s *sums) belowTop() [][2]tally {
	below := slices.Clone(s.all)
	for k, figure := range s.topFigures {
		for m, x := range figure {
			if t := &below[k][m]; !math.IsNaN(x) && x != 0 {
				t.sum, t.count, t.terms, t.peak = t.sum-x, t.count-1, t.terms-1, t.second
			}
		}
	}
	return below
}

// topMayBeTotals reports that some number of the top row is more than the sum of those below it so far.
func (s *sums) topMayBeTotals() bool {
	below := s.belowTop()
	for k, figure := range s.topFigures {
		for m, x := range figure {
			t := below[k][m]
			if unsigned := t.sum+x >= t.size*(1-1e-9); unsigned && t.terms > 2 && x >= t.sum {
				return true
			}
		}
	}
	return false
}

func (s *sums) endGroup() {
	clear(s.group)
	s.groupRows, s.ended = 0, s.ended+1
}

// justEnded reports that no data has come since the latest totals.
func (s *sums) justEnded() bool { return s.ended > 0 && s.groupRows == 0 }

// mayBeSummedBy reports whether a row could be the sum of about count rows: these, some at the end, and those between.
// It may also be that of a last group, whose like were too long for the start to show one.
// A sum of terms with both signs could be anything, so it counts only for a row that has just one label.
func (s *sums) mayBeSummedBy(r Row, end []Row, count float64, oneLabel bool) bool {
	const few = 10_000 // rows, which are quick to follow
	likely, unlikely := 0, 0
	for k, start := range s.all {
		x, ok := figureOf(r.text(k))
		if !ok {
			continue
		}
		var last [2]tally
		for _, other := range end {
			y, _ := figureOf(other.text(k))
			last[0].add(y[0])
			last[1].add(y[1])
		}
		fits, signed := false, false
		for m := range x {
			size, seen := start[m].size+last[m].size, float64(start[m].count+last[m].count)
			leastMean := min(start[m].size/float64(max(start[m].count, 1)), last[m].size/float64(max(last[m].count, 1)))
			if size*(1-1e-9) > math.Abs(start[m].sum+last[m].sum) {
				signed = true
				fits = fits || oneLabel && (count < few || math.Abs(x[m]) > size/seen*math.Sqrt(count)/20)
			} else {
				ofAll, ofGroup := max(start[m].size, leastMean*count/20), max(start[m].size/2, last[m].size)
				fits = fits || size > 0 && math.Abs(x[m]) >= min(ofAll, ofGroup)
			}
		}
		switch {
		case fits && !signed:
			return true
		case fits:
			likely++
		case !signed:
			unlikely++
		}
	}
	return likely > 0 && likely >= unlikely
}
