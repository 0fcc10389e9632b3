package scalar

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// ParseAmount is like [Number.Parse], but also takes the signs that reports put around a
// number: a currency, a percent sign, a dash or a space with its sign, and brackets or a minus behind it for a loss.
func (n *Number) ParseAmount(text []byte, mark Mark) bool {
	if n.Parse(text, mark) {
		return true
	}
	if len(text) == 0 || text[0]-'0' <= 9 && text[len(text)-1]-'0' <= 9 { // there is no sign to strip
		return false
	}
	var signs Number
	signed, dashed := false, false
	for stripped := true; stripped && len(text) > 0; text = Trim(text) {
		last := len(text) - 1
		before, after := currencyBefore(text), currencyAfter(text)
		minus, dashes := minusBefore(text), dashForCents(text, mark)
		switch {
		case signs.Currency != nil && string(text) == "-": // how a spreadsheet's accounting format shows 0
			text = []byte("0")
		case signs.Currency == nil && after > 0:
			signs.Currency, text = text[len(text)-after:], text[:len(text)-after]
		case !signed && last > 0 && text[0] == '(' && text[last] == ')':
			signed, signs.negative, signs.Bracketed, text = true, true, true, text[1:last]
		case !signed && minus > 0:
			signed, signs.negative, text = true, true, text[minus:]
		case !signed && text[0] == '+':
			signed, text = true, text[1:]
		case signs.Currency == nil && before > 0:
			signs.Currency, text = text[:before], text[before:]
		case !signs.Percent && text[last] == '%':
			signs.Percent, text = true, text[:last]
		case dashes > 0:
			dashed, text = true, text[:len(text)-dashes]
		case !signed && text[last] == '-' && bytes.IndexByte(text, byte(mark)) >= 0:
			signed, signs.negative, signs.Bracketed, text = true, true, true, text[:last]
		default:
			stripped = false
		}
	}
	isAmount := signs.Currency != nil || signed || dashed
	startsWell := len(text) > 0 && (text[0]-'0' <= 9 || text[0] == byte(mark))
	if !isAmount && !signs.Percent || signs.Percent && signs.Currency != nil || !startsWell || bytes.ContainsAny(text, "eE") || !n.Parse(text, mark) {
		return false
	}
	n.negative, n.Currency, n.Percent, n.Bracketed = signs.negative, signs.Currency, signs.Percent, signs.Bracketed
	n.Code = n.Code && (text[0] == '0' || n.Currency == nil)
	isTelephone := signed && !n.negative && n.Currency == nil && n.Whole && n.Digits >= 8
	n.Code = n.Code || isTelephone
	if n.Percent {
		n.exponent, n.Places, n.Whole = n.exponent-2, n.Places+2, false
	}
	return true
}

// dashForCents returns the length of the dashes that end a whole price such as 12,- and are no minus, or 0.
func dashForCents(text []byte, mark Mark) int {
	if text[len(text)-1]-'0' <= 9 {
		return 0
	}
	rest := bytes.TrimRight(text, "-–—")
	if n := len(rest); n < 2 || rest[n-1] != byte(mark) || rest[n-2]-'0' > 9 {
		return 0
	}
	return len(text) - len(rest)
}

func minusBefore(text []byte) int {
	if r, size := utf8.DecodeRune(text); r == '-' || r == '−' || r == '–' || r == '‐' {
		return size
	}
	return 0
}

// isCurrencyWord knows the commonest currencies that are written in letters. The full
// list of codes would not do, since it has ALL, TOP, CUP and PHP.
func isCurrencyWord(word []byte) bool {
	switch string(word) {
	case "USD", "EUR", "GBP", "JPY", "CNY", "RMB", "CHF", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "RON", "INR", "BRL",
		"MXN", "ZAR", "SGD", "HKD", "KRW", "RUB", "UAH", "ILS", "AED", "IDR", "THB",
		"TRY", "BGN", "ISK", "ARS", "CLP", "COP", "MYR", "TWD", "VND", "PKR", "SAR", "EGP", "NGN", "KES",
		"kr", "kr.", "zł", "Kč", "Ft", "lei", "Fr.", "Rs", "Rs.", "Rp", "TL", "руб.", "грн":
		return true
	}
	return false
}

// currencyBefore returns the length of the currency that text starts with, or 0. A word needs a space after it.
func currencyBefore(text []byte) int {
	capitals := 0
	for capitals < min(len(text), 3) && text[capitals]-'A' < 26 {
		capitals++
	}
	if r, size := utf8.DecodeRune(text[capitals:]); unicode.Is(unicode.Sc, r) {
		return capitals + size
	}
	if end := bytes.IndexFunc(text, unicode.IsSpace); end > 0 && isCurrencyWord(text[:end]) {
		return end
	}
	return 0
}

// currencyAfter returns the length of the currency that text ends with, or 0.
func currencyAfter(text []byte) int {
	if r, size := utf8.DecodeLastRune(text); unicode.Is(unicode.Sc, r) || r == '円' || r == '元' || r == '원' {
		return size
	}
	if end := bytes.LastIndexFunc(text, func(r rune) bool { return unicode.IsSpace(r) || '0' <= r && r <= '9' }); end >= 0 {
		_, size := utf8.DecodeRune(text[end:])
		word := text[end+size:]
		if isFeet := string(word) == "Ft" && text[end]-'0' <= 9; isCurrencyWord(word) && !isFeet {
			return len(word)
		}
	}
	return 0
}

// usesPoint reports a currency of the countries that write 1,234.5.
func usesPoint(currency []byte) bool {
	switch string(currency) {
	case "$", "US$", "USD", "£", "GBP", "¥", "￥", "円", "元", "JPY", "₹", "INR", "₩", "원":
		return true
	}
	return false
}
