package table

import "github.com/sluice/sluice/engine/internal/scalar"

// marks are the user's words for a missing value.
type marks struct {
	texts []string // without spaces around them
	// Those that are numbers, as they read beside a decimal point and beside a decimal comma.
	withPoint, withComma []scalar.Number
}

func marksOf(lists ...[]string) (m marks) {
	for _, list := range lists {
		for _, text := range list {
			trimmed := scalar.Trim([]byte(text))
			m.texts = append(m.texts, string(trimmed))
			var point, comma scalar.Number
			if (point.Parse(trimmed, scalar.Point) || point.Parse(trimmed, scalar.Comma)) && !point.Code {
				if !comma.Parse(trimmed, scalar.Comma) {
					comma = point
				}
				m.withPoint, m.withComma = append(m.withPoint, point), append(m.withComma, comma)
			}
		}
	}
	return m
}

// numbers returns the marks that are numbers, in a column with this decimal mark.
func (m *marks) numbers(decimalMark scalar.Mark) []scalar.Number {
	if decimalMark == scalar.Comma {
		return m.withComma
	}
	return m.withPoint
}

// spell reports whether text is one of the marks, but for spaces around it.
func (m *marks) spell(text []byte) bool {
	text = scalar.Trim(text)
	for _, mark := range m.texts {
		if string(text) == mark {
			return true
		}
	}
	return false
}

// match is like spell, but also takes a number that equals a mark under every decimal mark that can read it.
func (m *marks) match(text []byte) bool {
	if m.spell(text) {
		return true
	}
	for k := range m.withPoint {
		equal, unequal := false, false
		for _, decimalMark := range [...]scalar.Mark{scalar.Point, scalar.Comma} {
			var n scalar.Number
			if n.Parse(scalar.Trim(text), decimalMark) && !n.Code {
				got, ok := n.Float(64)
				want, fits := m.numbers(decimalMark)[k].Float(64)
				same := ok && fits && got == want && !n.LosesDigits()
				equal, unequal = equal || same, unequal || !same
			}
		}
		if equal && !unequal {
			return true
		}
	}
	return false
}
