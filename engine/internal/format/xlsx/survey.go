package xlsx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// A survey is what one reading of a whole sheet has found. It never changes afterwards.
type survey struct {
	version uint64 // of the workbook
	sheet   sheet
	// first is the first row of data, and parts are the runs of rows that are no data, by their numbers.
	first     int64
	parts     []outline.Part
	hasHeader bool
	rows      int64

	names    []string
	columns  []int // in the sheet
	profiles []profile

	notes, notices []string
}

// isData reports whether a row is in the table's body.
func (s *survey) isData(row int64) bool {
	after, _ := slices.BinarySearchFunc(s.parts, row, func(p outline.Part, row int64) int {
		if p.End <= row {
			return -1
		}
		return 1
	})
	return row >= s.first && (after == len(s.parts) || row < s.parts[after].Start)
}

func sheetNames(sheets []sheet) (all []string) {
	for _, s := range sheets {
		all = append(all, s.name)
	}
	return all
}

// chooseSheet returns the sheet of a name or, without one, the only visible sheet that has data.
func (w *workbook) chooseSheet(name string) (sheet, error) {
	all := sheetNames(w.sheets)
	if name != "" {
		i := slices.Index(all, name)
		if i < 0 {
			i = slices.IndexFunc(all, func(have string) bool { return strings.EqualFold(strings.TrimSpace(have), strings.TrimSpace(name)) })
		}
		if i < 0 {
			return sheet{}, fmt.Errorf("there is no sheet %q, but %s", name, names.List(all))
		}
		return w.sheets[i], nil
	}
	// A sheet of one row, such as a remark, counts only where none has more.
	fullest, most := w.sheets[:1], 0
	for _, s := range w.sheets {
		if s.hidden || len(w.sheets) == 1 {
			continue
		}
		rows, err := w.countRows(s, 2)
		switch {
		case err != nil:
			return sheet{}, err
		case rows > most:
			fullest, most = []sheet{s}, rows
		case rows == most && rows > 0:
			fullest = append(fullest, s)
		}
	}
	if len(fullest) > 1 {
		return sheet{}, fmt.Errorf("several sheets have data: %s. Name one, as in engine.XLSXOptions{Sheet: %q}", names.List(sheetNames(fullest)), fullest[0].name)
	}
	return fullest[0], nil
}

// errEnough ends a reading early.
var errEnough = errors.New("enough rows")

func (w *workbook) countRows(s sheet, most int) (rows int, err error) {
	err = w.eachRow(s, func(r *row) error {
		rows += min(len(r.values), 1)
		if rows == most {
			return errEnough
		}
		return nil
	})
	return rows, err
}

func (w *workbook) eachRow(s sheet, visit func(*row) error) error {
	reader, err := w.openSheet(s)
	if err != nil {
		return err
	}
	defer reader.close()
	for {
		r, err := reader.next()
		if r != nil {
			err = visit(r)
		}
		if err == errEnough {
			return nil
		}
		if r == nil || err != nil {
			return err
		}
	}
}

// A surveyor holds the state of a survey.
type surveyor struct {
	*survey
	book    *workbook
	options *Options
	outline outline.Options

	left, width int // the columns that the first rows use
	header      map[int]string
	byColumn    []profile
	previous    int64 // the latest row that package outline was given
	cells       []outline.Cell
	texts       []byte
}

func (w *workbook) survey(o *Options) (*survey, error) {
	chosen, err := w.chooseSheet(o.Sheet)
	if err != nil {
		return nil, w.fail(err)
	}
	s := &surveyor{survey: &survey{version: w.version, sheet: chosen}, book: w, options: o, outline: o.Outline}
	s.outline.AtTop = o.SkipLines > 0 || w.ours
	if w.ours {
		s.outline.Header, s.outline.KeepFooter = !s.outline.NoHeader, s.outline.SkipFooter == 0
		if s.outline.Header {
			s.outline.HeaderRows = max(s.outline.HeaderRows, 1)
		}
	}
	if err := s.run(); err != nil {
		return nil, w.fail(fmt.Errorf("sheet %q: %w", chosen.name, err))
	}
	return s.survey, nil
}

func (s *surveyor) run() error {
	s.notes = []string{fmt.Sprintf("sheet %q", s.sheet.name)}
	sample, err := s.firstRows()
	if err != nil || len(sample) == 0 {
		s.first = outline.ToTheEnd
		return err
	}
	head, err := outline.Find(sample, s.outline)
	if err != nil {
		return err
	}
	s.first, s.hasHeader, s.header = sample[head.First].Line, head.HasHeader, map[int]string{}
	for k, name := range head.Names {
		if name != "" {
			s.header[s.left+k] = name
		}
	}
	if head.HasHeader {
		s.notes = append(s.notes, fmt.Sprintf("header in row %d", s.first))
		s.first = sample[head.Body-1].End
	} else if !s.outline.NoHeader {
		s.notices = append(s.notices, fmt.Sprintf("row %d looks like data, so the columns are Column1, Column2...: set Header if it names them, or NoHeader if not", s.first))
	}
	if head.Remark != "" {
		s.notices = append(s.notices, head.Remark)
	}
	follower := head.Follow(s.width, s.outline)
	s.previous = s.first - 1
	if err := s.profileBody(follower); err != nil {
		return err
	}
	foot, err := follower.Finish()
	if err != nil {
		return err
	}
	s.parts = slices.Concat(head.Parts, foot.Parts)
	if len(foot.Parts) > 0 { // their cells have been taken for data
		if err := s.profileBody(nil); err != nil {
			return err
		}
	}
	if leftOut := outline.Describe(s.parts); leftOut != "" {
		s.notices = append(s.notices, leftOut)
	}
	s.notices = append(s.notices, foot.Remarks...)
	s.nameColumns()
	return nil
}

// firstRows returns the rows among which the header is, all as wide as the widest.
func (s *surveyor) firstRows() (sample []outline.Row, _ error) {
	const enough = 100
	var rows []row
	s.left = mostColumns
	err := s.book.eachRow(s.sheet, func(r *row) error {
		if r.number <= int64(s.options.SkipLines) || len(r.values) == 0 {
			return nil
		}
		kept := row{number: r.number, values: slices.Clone(r.values)}
		for k := range kept.values {
			kept.values[k].text = slices.Clone(kept.values[k].text)
		}
		rows = append(rows, kept)
		s.left, s.width = min(s.left, r.values[0].column), max(s.width, r.values[len(r.values)-1].column+1)
		if len(rows) == enough {
			return errEnough
		}
		return nil
	})
	s.width -= s.left
	for i := range rows {
		s.cells, s.texts = nil, nil
		if r := s.outlineRow(&rows[i]); r.Filled() > 0 {
			sample = append(sample, r)
		}
	}
	return sample, err
}

var outlineKinds = map[kind]outline.Kind{
	number: outline.Number, boolean: outline.Bool, day: outline.Date, dayAndClock: outline.Date, instant: outline.Date,
	clock: outline.Code, duration: outline.Code, failure: outline.Missing, uncalculated: outline.Missing,
}

// outlineRow returns a row as package outline takes it, in memory that serves the next.
func (s *surveyor) outlineRow(r *row) outline.Row {
	s.cells, s.texts = slices.Grow(s.cells[:0], s.width)[:s.width], s.texts[:0]
	clear(s.cells)
	for _, c := range r.values {
		k, start := c.column-s.left, len(s.texts)
		if k < 0 || k >= s.width {
			continue
		}
		s.texts = c.appendText(s.texts)
		if c.kind == uncalculated {
			s.texts = append(s.texts, '?')
		}
		shown := scalar.Trim(s.texts[start:])
		isMark := scalar.IsMissing(shown) || scalar.IsPlaceholder(shown) // which a sheet can only hold as text
		s.cells[k] = outline.Cell{Text: shown, Kind: outlineKinds[c.kind], Quoted: c.kind == text && !isMark}
	}
	out := outline.Row{Cells: s.cells, Line: r.number, LastLine: r.number, Start: r.number, End: r.number + 1}
	if out.Filled() == 0 {
		return out
	}
	if s.previous > 0 && r.number > s.previous+1 {
		out.Gap = outline.BlankLine
	}
	s.previous = r.number
	return out
}

// profileBody sums up the columns of the rows that count as data so far, and shows those to a follower, if there is one.
func (s *surveyor) profileBody(follower *outline.Follower) error {
	s.byColumn, s.rows = nil, 0
	filled := int64(0)
	return s.book.eachRow(s.sheet, func(r *row) error {
		if !s.isData(r.number) {
			return nil
		}
		s.rows++
		filled += int64(len(r.values))
		// One cell far to the right costs the file nothing, and every row that whole width.
		if area := s.rows * int64(max(s.width, len(s.byColumn))); area > 2*alwaysAllowed && area > mostExpansion*filled {
			return fmt.Errorf("its %d cells are scattered over %d rows of %d columns, which is no table", filled, s.rows, area/s.rows)
		}
		for _, c := range r.values {
			if c.column >= len(s.byColumn) {
				s.byColumn = append(s.byColumn, make([]profile, c.column+1-len(s.byColumn))...)
			}
			s.byColumn[c.column].add(c, r.number, s.book.ours, s.options.Null)
		}
		if follower != nil && !follower.Done() {
			if shown := s.outlineRow(r); shown.Filled() > 0 {
				follower.Add(shown)
			}
		}
		return nil
	})
}

// nameColumns keeps the columns that have a name or a value. It names a blank one after its place, and numbers a repeated name.
func (s *surveyor) nameColumns() {
	for at := range max(s.left+s.width, len(s.byColumn)) {
		var p profile
		if at < len(s.byColumn) {
			p = s.byColumn[at]
		}
		name, named := s.header[at]
		if !named && p.isBlank() && p.failures == 0 {
			continue
		}
		s.names, s.columns, s.profiles = append(s.names, name), append(s.columns, at), append(s.profiles, p)
	}
	s.names = names.Unique(s.names)
}
