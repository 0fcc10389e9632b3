package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// A plan says how to parse one column of the schema.
type plan struct {
	from     int // in Source.Columns
	typ      *column.Type
	guessed  bool
	nested   bool   // its cells hold JSON
	unseen   bool   // it is text only until a value shows its type
	assumed  bool   // the decimal mark of some file rests on hints
	required string // the Go type that cannot hold a missing value, or ""
	age      column.Age
}

// plans returns those of some columns of the schema.
func (s *Source) plans(columns []int) []*plan {
	schema, plans := s.Schema(), make([]*plan, len(columns))
	for k, i := range columns {
		t := schema[i].Type
		p := &plan{from: i, typ: t, nested: !t.Scalar() && !t.Unmarshals() && !t.IsDecimal()}
		if s.Want == nil {
			p.guessed, p.unseen = s.Columns[i].Stated == "", schema[i].Blank
		} else {
			p.from = s.From[i]
			if !schema[i].Nullable {
				p.required = t.String()
			}
		}
		if c := &s.Columns[p.from]; s.Want != nil && c.Stated == "" {
			p.age = column.AgeOf(t.MayBeUnderlying(cell.TypeOf(c.Reading)), c.Name, schema[i].Name)
		}
		p.assumed = slices.ContainsFunc(s.stylesOf(p.from), func(style scalar.Style) bool { return s.assumes(p, style) })
		plans[k] = p
	}
	return plans
}

// parser returns that of a column in a file whose numbers have the given style.
func (s *Source) parser(p *plan, style scalar.Style) (*cell.Parser, error) {
	c := &s.Columns[p.from]
	if p.guessed {
		reading := c.Reading
		reading.Notation, _, _ = style.Notation(s.Conventions.Mark)
		return cell.Guessed(reading, s.Zone.Location()), nil
	}
	g := c.Guess
	g.Style = style
	parser, err := cell.Declared(p.typ, &g, &s.Conventions, s.Zone.Location())
	if err == nil && s.assumes(p, style) {
		if doubt := scalar.PoolOf(s.stylesOf(p.from)).Doubt(style, s.Conventions.Mark); doubt != "" {
			err = errors.New(doubt)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s, column %q: %w", s.Input.Location, c.Name, err)
	}
	parser.Age, parser.Days = p.age, c.Stated == "" && c.Reading.Date
	parser.Narrowed = s.Want == nil && (p.typ.Kind == column.Decimal || p.typ.Logical == column.DateTime)
	return parser, nil
}

// raisesDoubt reports whether a further file, whose numbers have the given style, makes a guessed column ambiguous.
func (s *Source) raisesDoubt(p *plan, style scalar.Style) bool {
	styles := []scalar.Style{style}
	if p.assumed || s.assumes(p, style) {
		styles = append(s.stylesOf(p.from), style)
	}
	return s.Columns[p.from].Guess.Decide(&s.Conventions, styles...).Doubt != ""
}

// checkDeclared refuses a type that the user has chosen for a column whose values are ambiguous.
func (s *Source) checkDeclared() error {
	for _, p := range s.plans(column.Range(0, len(s.Schema()))) {
		if p.guessed {
			continue
		}
		for _, style := range append(s.stylesOf(p.from), scalar.Style{}) {
			if _, err := s.parser(p, style); err != nil {
				return err
			}
		}
	}
	return nil
}

// styleOf returns what is known of the numbers of column i in a file.
func (s *Source) styleOf(file *openFile, i int) scalar.Style {
	if styles := s.Styles[file.id]; i < len(styles) && styles[i].Count > 0 {
		return styles[i]
	}
	return scalar.Style{Delimiter: file.Delimiter, Points: file.Points}
}

// stylesOf returns the styles of column i in the files that have numbers there.
func (s *Source) stylesOf(i int) []scalar.Style {
	var styles []scalar.Style
	for _, id := range s.Order {
		if all := s.Styles[id]; i < len(all) && all[i].Count > 0 {
			styles = append(styles, all[i])
		}
	}
	return styles
}

// setStyles replaces those of a file.
func (s *Source) setStyles(id FileID, styles []scalar.Style) {
	if _, known := s.Styles[id]; !known {
		s.Order = append(slices.Clip(s.Order), id)
	}
	s.Styles[id] = styles
}

// readsAlike reports whether s and other parse column i in the same way, in every file.
func (s *Source) readsAlike(other *Source, i int) bool {
	a, b := &s.Columns[i], &other.Columns[i]
	sameNotation := func(x, y scalar.Style) bool {
		first, firstAssumed, _ := x.Notation(s.Conventions.Mark)
		second, secondAssumed, _ := y.Notation(s.Conventions.Mark)
		return first == second && (!firstAssumed && !secondAssumed || x.Clues == y.Clues)
	}
	if a.Stated != "" {
		mine := cell.Narrow(a.Stated.Type(), &a.Guess, &s.Conventions, s.stylesOf(i)...)
		return mine.Equal(cell.Narrow(b.Stated.Type(), &b.Guess, &s.Conventions, other.stylesOf(i)...))
	}
	return a.Reading == b.Reading && a.Guess.Seen() == b.Guess.Seen() && a.Guess.Looks == b.Guess.Looks &&
		(a.Reading.Kind == scalar.Text || slices.EqualFunc(s.stylesOf(i), other.stylesOf(i), sameNotation))
}
