package cell

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// Refusal says why the parser did not take text.
func (p *Parser) Refusal(text []byte) string {
	text = scalar.Trim(text)
	value := chunk.Excerpt(text)
	var n scalar.Number
	switch kind := p.Type.Kind; {
	case p.Type.Unmarshals():
		if err := p.checkOwn(text); err != nil {
			return fmt.Sprintf("%s %v", value, err)
		}
		return fmt.Sprintf("%s is not a %s: %v", value, p.Type, p.appendOwn(column.New(p.Type, 1), text))
	case kind == column.Bool:
		return value + " is not true or false"
	case kind == column.Bytes:
		return value + " is not base64"
	case kind == column.Time:
		return value + " " + p.timeRefusal(text)
	case !p.Type.IsNumber() || p.Type.Go == column.DurationType.Go:
		return fmt.Sprintf("%s is not a %s", value, p.Type)
	case p.number(&n, text):
		return fmt.Sprintf("%s does not fit %s", value, p.Type)
	case n.ParseAmount(text, p.Mark) && n.Currency != nil && p.Currency != "" && string(n.Currency) != p.Currency:
		return fmt.Sprintf("%s is not in %s, as the column's other amounts are", value, p.Currency)
	case n.ParseAmount(text, scalar.Point) && n.ParseAmount(text, scalar.Comma):
		return value + " could have a fraction or thousands: set DecimalComma or DecimalPoint"
	case n.ParseAmount(text, scalar.Point+scalar.Comma-p.Mark) || n.ParseAmount(text, p.Mark):
		return fmt.Sprintf("%s is not a number with the decimal mark %q: set DecimalComma or DecimalPoint", value, rune(p.Mark))
	}
	return value + " is not a number"
}

func (p *Parser) timeRefusal(text []byte) string {
	const fixed = "set Location to a time.FixedZone if the file's clocks were never changed"
	switch _, fault := p.parseTime(text); {
	case fault == repeated:
		return fmt.Sprintf("came twice in %s, when the clocks were put back, and the order of the rows does not say which is meant: %s", p.Zone, fixed)
	case fault == skipped:
		return fmt.Sprintf("never came in %s, where the clocks were put forward: %s", p.Zone, fixed)
	case fault == unknownZone && p.Zone != nil:
		return fmt.Sprintf("has a zone that %s does not have: set Location to one that does", p.Zone)
	case fault == unknownZone:
		return "has a zone that could be that of several places: set Location to the one that is meant"
	case fault == tooPrecise:
		return fmt.Sprintf("does not fit %s: declare it as time.Time", p.Type)
	case p.Layout.Text != "":
		return fmt.Sprintf("is not a time in the TimeLayout %q", p.Layout.Text)
	case p.Layouts.Single():
		return fmt.Sprintf("is not a date or time in the column's layout, %s: TimeLayout sets another", p.Layouts)
	}
	return "is not a date or time in a known layout: set TimeLayout to how the time 2006-01-02 15:04:05 would look in this column"
}

// Lacking gives a message another remedy, if it names one of some options that the reader lacks.
func Lacking(message string, options ...string) string {
	at := strings.LastIndex(message, ": ") + 1
	for _, option := range options {
		switch {
		case at == 0 || !strings.Contains(message[at:], option):
		case option == "TimeLayout":
			return message[:at] + " read the column as text, and parse it with strptime()"
		default:
			return message[:at] + " read the column as text, and cast it after replace()"
		}
	}
	return message
}

// Doubt says why a column is text and must not be ordered, and what the user can do. It is empty if there is no doubt.
func Doubt(name string, r scalar.Reading) string {
	if r.Doubt == "" {
		return ""
	}
	return fmt.Sprintf(`%s, or set Types: map[string]any{%q: ""} to take it as text`, r.Doubt, name)
}

// Note says in a few words what a guess decided, where the type alone does not tell. Numbers are described as g.Style has them.
func Note(g *scalar.Guess, r scalar.Reading) string {
	switch {
	case r.Doubt != "":
		return "text, since " + r.Doubt
	case !g.Seen():
		return "no values seen"
	case r.Kind == scalar.Text && isCode(g.Example):
		return fmt.Sprintf("text, to keep the digits of %q", g.Example)
	case r.Kind == scalar.Text && Spoiled(g):
		return fmt.Sprintf("text, because of the value %q", g.Example)
	case r.Kind == scalar.Time:
		return "layout " + cmp.Or(r.Layout.Text, r.Layouts.String())
	case r.Kind == scalar.Text || r.Kind == scalar.Bool:
		return ""
	}
	var notes []string
	switch {
	case r.Currency != "":
		notes = append(notes, "amounts in "+r.Currency)
	case r.Kind == scalar.Decimal:
		notes = append(notes, "amounts")
	case r.Percent:
		notes = append(notes, "percentages, as fractions")
	}
	if style := g.Style.Describe(r.Mark); style != "" {
		notes = append(notes, style)
	}
	return strings.Join(notes, ", ")
}

// Spoiled reports a column of numbers or dates that is text only for the sake of a few values that are no codes.
func Spoiled(g *scalar.Guess) bool {
	return g.Example != "" && g.Fits > 1 && g.Fits >= 2*g.Misfits-1 && !g.Affirmed && !isCode(g.Example)
}

// isCode reports digits that a number's type would change: 007, or more than a float keeps.
func isCode(text string) bool {
	var n scalar.Number
	return n.Parse([]byte(text), scalar.Point) && (n.Code || n.Digits > 15)
}
