package split

import (
	"go/scanner"
	"go/token"
	"regexp"
	"slices"
)

type lexeme struct {
	kind   token.Token
	text   string
	offset int
	depth  int // of brackets, after this token
}

// scan gives the tokens of text, and whether it ends inside a raw string or a comment.
func scan(text string) (tokens []lexeme, unterminated bool) {
	file := token.NewFileSet().AddFile("", -1, len(text))
	var s scanner.Scanner
	s.Init(file, []byte(text), func(_ token.Position, message string) {
		unterminated = unterminated || message == "raw string literal not terminated" || message == "comment not terminated"
	}, 0)
	for depth := 0; ; {
		pos, kind, literal := s.Scan()
		switch kind {
		case token.EOF:
			return tokens, unterminated
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
		case token.RPAREN, token.RBRACK, token.RBRACE:
			depth--
		}
		tokens = append(tokens, lexeme{kind, literal, file.Offset(pos), depth})
	}
}

// Open reports whether text needs more lines, and how deep in brackets it ends.
func Open(text string) (open bool, depth int) {
	tokens, unterminated := scan(text)
	if unterminated || len(tokens) == 0 {
		return unterminated, 0
	}
	if slices.ContainsFunc(tokens, func(t lexeme) bool { return t.depth < 0 || isBrokenString(t) }) {
		return false, 0 // No further line can correct it.
	}
	last := tokens[len(tokens)-1]
	if last.kind == token.SEMICOLON {
		return last.depth > 0, last.depth
	}
	return last.kind != token.ILLEGAL, max(last.depth, 1)
}

var closedString = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"$`)

func isBrokenString(t lexeme) bool {
	return t.kind == token.STRING && t.text[0] == '"' && !closedString.MatchString(t.text)
}

// Closers gives what closes the brackets that text leaves open.
func Closers(text string) string {
	tokens, _ := scan(text)
	var closers []byte
	for _, t := range tokens {
		switch t.kind {
		case token.LPAREN:
			closers = append(closers, ')')
		case token.LBRACK:
			closers = append(closers, ']')
		case token.LBRACE:
			closers = append(closers, '}')
		case token.RPAREN, token.RBRACK, token.RBRACE:
			closers = closers[:max(0, len(closers)-1)]
		}
	}
	slices.Reverse(closers)
	return string(closers)
}

// OpenString gives the offset of the quote of a string that text ends in, or -1.
func OpenString(text string) int {
	tokens, unterminated := scan(text)
	for _, t := range slices.Backward(tokens) {
		if t.kind == token.SEMICOLON && t.offset == len(text) {
			continue
		}
		if isBrokenString(t) || unterminated && t.kind == token.STRING {
			return t.offset
		}
		break
	}
	return -1
}
