package secrets

import (
	"go/scanner"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// A word is a token. The zero value stands for none, or for an expression of several.
type word struct {
	kind     token.Token
	text     string
	offset   int
	constant bool // it is in a declaration of constants
}

// value returns the text of a string, or "".
func (w word) value() string {
	if w.kind != token.STRING {
		return ""
	}
	text, _ := strconv.Unquote(w.text) // one that is not closed has no value
	return text
}

type words []word

func scan(code string) (all words) {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(code))
	s.Init(file, []byte(code), nil, 0)
	depth, constantsAt := 0, -1
	for {
		pos, kind, text := s.Scan()
		switch kind {
		case token.EOF:
			all.qualifyLocals()
			return all
		case token.CONST:
			constantsAt = depth
		case token.LPAREN:
			depth++
		case token.RPAREN:
			depth--
		case token.SEMICOLON:
			if depth <= constantsAt {
				constantsAt = -1
			}
		}
		all = append(all, word{kind, text, file.Offset(pos), constantsAt >= 0})
	}
}

func (all words) at(i int) word {
	if i < 0 || i >= len(all) {
		return word{}
	}
	return all[i]
}

func depthChange(kind token.Token) int {
	switch kind {
	case token.LPAREN, token.LBRACE, token.LBRACK:
		return 1
	case token.RPAREN, token.RBRACE, token.RBRACK:
		return -1
	}
	return 0
}

// closing returns the place of the bracket that closes word i, or the end.
func (all words) closing(i int) int {
	for depth := 0; i < len(all); i++ {
		depth += depthChange(all[i].kind)
		if depth <= 0 {
			return i
		}
	}
	return len(all)
}

// operandAt returns the string, name or called function that starts at i, also within url.QueryEscape or its kin, and where it ends.
func (all words) operandAt(i int) (operand word, end int) {
	if all.at(i).text == "url" && strings.HasSuffix(all.at(i+2).text, "Escape") {
		operand, end = all.operandAt(i + 4)
		return operand, end + 1
	}
	start := i
	for all.at(i).kind == token.IDENT && all.at(i+1).kind == token.PERIOD { // a field goes by its own name
		i += 2
	}
	if i == start && all.at(i).kind == token.IDENT && all.at(i+1).kind == token.LPAREN {
		return all[i], all.closing(i+1) + 1
	}
	return all.at(i), i + 1
}

// listAt returns the operand of each of the expressions that start at i, between commas.
func (all words) listAt(i int) (list []word) {
	for start, depth := i, 0; ; i++ {
		kind := all.at(i).kind
		depth += depthChange(kind)
		ends := depth < 0 || depth == 0 && kind == token.SEMICOLON || i >= len(all)
		if !ends && (depth > 0 || kind != token.COMMA) {
			continue
		}
		operand, end := all.operandAt(start)
		if end != i {
			operand = word{}
		}
		list, start = append(list, operand), i+1
		if ends {
			return list
		}
	}
}

// assignedAt returns the values that word i gives to names, if it is the sign of an assignment or a field's colon.
func (all words) assignedAt(i int) map[string]word {
	if all[i].kind == token.COLON && all.at(i-1).kind == token.IDENT {
		if next := all.at(i + 2).kind; next == token.COMMA || next == token.RBRACE {
			return map[string]word{all[i-1].text: all[i+1]}
		}
	}
	if all[i].kind != token.ASSIGN && all[i].kind != token.DEFINE {
		return nil
	}
	last := i - 1
	if all.at(last).text == "string" {
		last--
	}
	assigned := map[string]word{}
	for _, value := range slices.Backward(all.listAt(i + 1)) {
		assigned[all.at(last).text] = value
		for all.at(last-1).kind == token.PERIOD {
			last -= 2
		}
		last -= 2
	}
	return assigned
}
