package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/outline"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// filesTold is how many files of an input are told of one by one.
const filesTold = 3

// Notes implements [source.Noter]. The end of a long file is told of once a job has met it.
func (s *Source) Notes() []string {
	notes, all := slices.Clone(s.LayoutNotes), s.Findings.all()
	byName := func(a, b FileID) int { return strings.Compare(a.Name, b.Name) }
	for _, id := range slices.SortedFunc(maps.Keys(all), byName) {
		notes = append(notes, s.about(id, describe(all[id].Parts, all[id].Remarks))...)
	}
	return notes
}

// describe tells of what was left out of a file, and of what might have been.
func describe(parts []outline.Part, remarks []string) []string {
	if text := outline.Describe(parts); text != "" {
		return append([]string{text}, remarks...)
	}
	return slices.Clone(remarks)
}

// notices returns what there is to say of a file once its start has been seen.
func (f *openFile) notices() []string {
	if f.Found == nil {
		return slices.Concat(f.Notices, describe(f.Above, nil))
	}
	return slices.Concat(f.Notices, describe(slices.Concat(f.Above, f.Found.Parts), f.Found.Remarks))
}

// about puts the name of a file before each text, unless it is the whole input.
func (s *Source) about(id FileID, texts []string) []string {
	for k := 0; k < len(texts) && id.Name != s.Input.Location.String(); k++ {
		texts[k] = id.Name + ": " + texts[k]
	}
	return texts
}

// ColumnNote implements [source.Noter].
func (s *Source) ColumnNote(i int) string {
	c := &s.Columns[i]
	if s.Want != nil || c.File || s.AllText && c.Stated == "" {
		return ""
	}
	g := c.Guess
	if styles := s.stylesOf(i); len(styles) > 0 {
		g.Style = styles[0]
	}
	if c.Stated == "" {
		return cmp.Or(cell.Note(&g, c.Reading), s.paddingNote(i), assumedPoint(c.Reading, g.Style, s.Conventions.Mark))
	}
	if g.Currency != "" && c.Stated.Type().IsNumber() {
		return "amounts in " + g.Currency
	}
	return ""
}

// assumedPoint is the note of numbers that look plain, but whose point may part thousands.
func assumedPoint(r scalar.Reading, style scalar.Style, stated scalar.Mark) string {
	if _, assumed, _ := style.Notation(stated); assumed && r.Kind == scalar.Float {
		return "decimal point, assumed"
	}
	return ""
}

// paddingNote points out stray spaces in a CSV file's text, which make equal values differ unseen.
func (s *Source) paddingNote(i int) string {
	if c := &s.Columns[i]; c.Reading.Kind == scalar.Text && 0 < c.Padded && c.Padded <= c.Plain && !s.Headless {
		return "text, with spaces around some values: TrimSpaces removes them"
	}
	return ""
}

// columnNotice returns what the user may want to decide of a column that a job reads as text, or "".
func (s *Source) columnNotice(i int) string {
	c := &s.Columns[i]
	guessed := s.Want == nil && s.guesses(i)
	switch padding := s.paddingNote(i); {
	case guessed && c.Reading.Doubt != "" && !c.Guess.PlainlyText():
		return fmt.Sprintf("column %q is text, since %s", c.Name, cell.Doubt(c.Name, c.Reading))
	case guessed && cell.Spoiled(&c.Guess):
		return fmt.Sprintf("column %q is %s: list such values in Null if they are missing, or give the column's type in Types and set SkipInvalid", c.Name, s.ColumnNote(i))
	case padding != "" && !s.AllText:
		return fmt.Sprintf("column %q is %s", c.Name, padding)
	}
	return ""
}

// layoutNotice points out a TimeLayout that has had no effect, or returns "".
func (s *Source) layoutNotice() string {
	layout := s.Conventions.Layout.Text
	mayUse := func(c Column) bool {
		return c.Reading.Layout.Text != "" || c.Stated != "" || c.Guess.Abbreviation != "" || !c.Guess.Seen() && !c.File
	}
	if layout == "" || s.Want != nil || s.AllText || slices.ContainsFunc(s.Columns, mayUse) {
		return ""
	}
	return fmt.Sprintf("the TimeLayout %q fits no column: give a column the type time.Time{} in Types to see the first value that it does not fit", layout)
}

// notices gathers those of one reading. Each is worded the same in every job, so that the engine can give it just once.
type notices struct {
	mu    sync.Mutex
	texts []string
	files []FileID // those told of
}

func (n *notices) add(text string) {
	const most = 12
	n.mu.Lock()
	defer n.mu.Unlock()
	if text != "" && len(n.texts) < most && !slices.Contains(n.texts, text) {
		n.texts = append(n.texts, text)
	}
}

func (n *notices) addAbout(s *Source, id FileID, texts []string) {
	if len(texts) == 0 {
		return
	}
	n.mu.Lock()
	if len(n.files) < filesTold && !slices.Contains(n.files, id) {
		n.files = append(n.files, id)
	}
	told := slices.Contains(n.files, id)
	n.mu.Unlock()
	if !told {
		n.add(moreFiles)
		return
	}
	for _, text := range s.about(id, texts) {
		n.add(text)
	}
}

const moreFiles = "there is such a note on more of the files. Rejects() lists all the lines that were left out"
