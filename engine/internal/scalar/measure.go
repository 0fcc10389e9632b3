package scalar

import (
	"bytes"
	"slices"
	"strings"
)

// Some units may stand right behind a number. Others need a space, since 720p and 12B are names.
var (
	closeUnits = strings.Fields(`mg g kg lb lbs oz mm cm m km mi ft m2 m² m³ sqft ml mL l L ms s sec min h hr hrs kB KB MB GB TB KiB MiB GiB TiB
		W kW MW Wh kWh MWh mAh Hz kHz MHz GHz mph km/h m/s °C °F ‰ ¢ k K M bn DR CR Dr Cr`)
	spacedUnits = strings.Fields(`p t in B V mins minute minutes second seconds hour hours day days week weeks month months year years`)
	// These signs of currencies also start the names of rooms and releases, so they never make a number.
	doubtfulCurrencies = strings.Fields(`R RM S/ S/. Ksh KSh N`)
)

// A measure is a number that stays text for the sake of its unit or its currency: 9 kg, 12.00 DR, RM9.00, $1.2M.
type measure struct {
	unit []byte
	// width counts the digits before the decimal mark, and the bytes up to the number's end. Measures of one unit and one width sort as text.
	width    [2]int
	negative bool
}

// IsMeasure reports a number with a unit, or with a currency that [Number.ParseAmount] does not take.
func IsMeasure(text []byte) bool {
	_, ok := measureOf(text)
	return ok
}

func measureOf(text []byte) (m measure, ok bool) {
	const longest = 32
	start := bytes.IndexAny(text[:min(len(text), longest)], "0123456789")
	if start < 0 || len(text) > longest {
		return m, false
	}
	end := len(text) - len(bytes.TrimLeft(text[start:], "0123456789.,"))
	before, digits, after := Trim(text[:start]), text[start:end], Trim(text[end:])
	var n Number
	if !n.Parse(digits, Point) && !n.Parse(digits, Comma) {
		return m, false
	}
	before, m.negative = bytes.CutPrefix(before, []byte("-"))
	m.width = [2]int{n.Digits, end}
	if len(after) == 0 {
		m.unit = before
		hasCents := n.Places == 2 || n.Grouped
		return m, hasCents && (isCurrencyWord(before) || slices.Contains(doubtfulCurrencies, view(before)))
	}
	m.unit = after
	isSetApart := len(after) < len(text)-end || len(before) > 0
	isUnit := slices.Contains(closeUnits, view(after)) || isSetApart && slices.Contains(spacedUnits, view(after))
	return m, isUnit && currencyBefore(before) == len(before)
}
