package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	quotedToken           // a name in double quotes
	stringToken
	numberToken
	signToken
)

type token struct {
	kind       tokenKind
	text       string // as written, without quotes and escapes
	key        string // what the grammar matches: a sign, or a word in lower case
	start, end int
}

// signs has the longer ones first.
var signs = strings.Fields(`!~~* ->> ~~* !~~ !~* ~* :: := => -> <= >= <> != == << >> || && // ** ^@ ~~ !~
	+ - * / % ^ = < > ( ) [ ] { } , . ; : ? & | ~ !`)

// scan returns the first token at or after offset.
func (p *parser) scan(offset int) token {
	start := p.skipSpace(offset)
	rest := p.text[start:]
	if rest == "" {
		return token{kind: endToken, start: start, end: start}
	}
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case first == '\'':
		return p.scanQuoted(start, stringToken)
	case first == '"':
		return p.scanQuoted(start, quotedToken)
	case strings.HasPrefix(rest, "e'") || strings.HasPrefix(rest, "E'"):
		return p.scanEscaped(start)
	case strings.HasPrefix(rest, "$$"):
		text, _, closed := strings.Cut(rest[2:], "$$")
		if !closed {
			p.failAt(start, "this text has no closing $$")
		}
		return token{kind: stringToken, text: text, start: start, end: start + len(text) + 4}
	case isDigit(rest, 0) || first == '.' && isDigit(rest, 1):
		return p.scanNumber(start)
	case first == '_' || unicode.IsLetter(first):
		word := rest[:len(rest)-len(strings.TrimLeftFunc(rest, inWord))]
		return token{wordToken, word, strings.ToLower(word), start, start + len(word)}
	}
	for _, sign := range signs {
		if strings.HasPrefix(rest, sign) {
			return token{signToken, sign, sign, start, start + len(sign)}
		}
	}
	switch first {
	case '`':
		p.failAt(start, `SQL has no backquotes: write a name as "name" and text as 'text'`)
	case '#':
		p.failAt(start, "# is not supported: name the column, or in \"order by\" and \"group by\" give its number alone")
	case '$':
		p.failAt(start, "numbered and named parameters are not supported: write ? for each value")
	case '‘', '’', '“', '”':
		p.failAt(start, `%c is a typographic quote: write text as 'text' and a name as "name"`, first)
	}
	p.failAt(start, "unexpected character %q: a name that has it goes in double quotes", first)
	return token{}
}

func inWord(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func isDigit(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }

// skipSpace also skips comments.
func (p *parser) skipSpace(offset int) int {
	rest := p.text[offset:]
	for {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		switch {
		case strings.HasPrefix(rest, "--"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			rest = p.skipComment(rest)
		default:
			return len(p.text) - len(rest)
		}
	}
}

// skipComment returns what follows a /* comment */, which may hold others.
func (p *parser) skipComment(rest string) string {
	depth := 0
	for i := 0; i+1 < len(rest); i++ {
		switch rest[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
		}
		if depth == 0 {
			return rest[i+1:]
		}
	}
	p.failAt(len(p.text)-len(rest), "this comment has no closing */")
	return ""
}

// scanQuoted reads up to the closing quote. Two quotes stand for one.
func (p *parser) scanQuoted(start int, kind tokenKind) token {
	quote := p.text[start : start+1]
	end := start + 1
	for {
		length := strings.Index(p.text[end:], quote)
		if length < 0 {
			p.failAt(start, "this %s is never closed (to put one inside the quotes, write it twice)", quote)
		}
		end += length + 1
		if !strings.HasPrefix(p.text[end:], quote) {
			break
		}
		end++
	}
	text := strings.ReplaceAll(p.text[start+1:end-1], quote+quote, quote)
	if text == "" && kind == quotedToken {
		p.failAt(start, `"" is an empty name: write empty text as ''`)
	}
	return token{kind: kind, text: text, start: start, end: end}
}

// scanEscaped reads e'text', in which a backslash begins an escape.
func (p *parser) scanEscaped(start int) token {
	var text strings.Builder
	for rest := p.text[start+2:]; rest != ""; {
		switch {
		case strings.HasPrefix(rest, "''"):
			text.WriteByte('\'')
			rest = rest[2:]
		case rest[0] == '\'':
			return token{kind: stringToken, text: text.String(), start: start, end: len(p.text) - len(rest) + 1}
		default:
			r, _, tail, err := strconv.UnquoteChar(rest, '\'')
			if err != nil {
				p.failAt(len(p.text)-len(rest), `unknown escape: write a backslash as \\`)
			}
			text.WriteRune(r)
			rest = tail
		}
	}
	p.failAt(start, "this ' is never closed")
	return token{}
}

func (p *parser) scanNumber(start int) token {
	s := p.text
	digits := func(i int) int {
		for isDigit(s, i) || i < len(s) && s[i] == '_' && isDigit(s, i-1) && isDigit(s, i+1) {
			i++
		}
		return i
	}
	end := digits(start)
	if strings.HasPrefix(s[end:], ".") {
		end = digits(end + 1)
	}
	if end < len(s) && s[end]|0x20 == 'e' {
		exponent := end + 1
		if exponent < len(s) && (s[exponent] == '+' || s[exponent] == '-') {
			exponent++
		}
		if isDigit(s, exponent) {
			end = digits(exponent)
		}
	}
	if suffix := s[end : len(s)-len(strings.TrimLeftFunc(s[end:], inWord))]; suffix != "" {
		word := s[start:end] + suffix
		x, err := strconv.ParseUint(word, 0, 64)
		if err != nil {
			p.failAt(start, `%s is not a number: a name that begins with a digit goes in double quotes, as in "%[1]s"`, word)
		}
		return token{kind: numberToken, text: strconv.FormatUint(x, 10), start: start, end: start + len(word)}
	}
	return token{kind: numberToken, text: strings.ReplaceAll(s[start:end], "_", ""), start: start, end: end}
}
