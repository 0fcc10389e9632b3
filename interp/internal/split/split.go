// Package split cuts input into its parts, keeping every position: a cell into
// commands and code (segments.go, query.go), and code into imports, declarations and statements.
package split

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strings"

	"github.com/sluice/sluice/interp/internal/source"
)

// Code is the parsed Go of a cell. Variables count as statements, except in a program.
type Code struct {
	Text    string
	Start   source.Place
	Program bool // it begins with a package clause, or is a Go file with a main but for that
	Draft   bool // it is still being typed, and will not run
	Imports []*ast.ImportSpec
	Decls   []ast.Decl
	Stmts   []ast.Stmt

	parts []part
}

// Go's parser takes each class of part in another context. It is given the text
// once for each, with the other parts blanked, after a prefix of one length.
const (
	filePrefix = "package p;         "
	bodyPrefix = "package p;func _(){"
)

// Offset gives the index in Code.Text of a position in its trees.
func Offset(pos token.Pos) int { return int(pos) - 1 - len(filePrefix) }

// PlaceAt gives the line of an index in Text.
func (c *Code) PlaceAt(offset int) source.Place {
	offset = max(0, min(offset, len(strings.TrimRight(c.Text, " \t\r\n"))))
	return source.Place{Origin: c.Start.Origin, Line: c.Start.Line + strings.Count(c.Text[:offset], "\n")}
}

// Declares reports whether the code declares a function with a name.
func (c *Code) Declares(name string) bool {
	return slices.ContainsFunc(c.Decls, func(d ast.Decl) bool {
		f, ok := d.(*ast.FuncDecl)
		return ok && f.Recv == nil && f.Name.Name == name
	})
}

// Until gives the code without the statements that begin at offset or later.
// It gives "" for code that runs by being declared: a program, main or init.
func (c *Code) Until(offset int) string {
	if c.Program || c.Declares("main") || c.Declares("init") {
		return ""
	}
	var text strings.Builder
	for _, p := range c.parts {
		if p.class != statement || p.start < offset {
			text.WriteString(c.Text[p.start:p.end])
		}
	}
	return strings.TrimSpace(text.String())
}

type class int

const (
	statement class = iota
	declaration
	importing
	packageClause
)

type part struct {
	class      class
	start, end int
}

// Parse splits and parses text, which begins at start.
func Parse(text string, start source.Place) (*Code, error) { return parse(text, start, false) }

func parse(text string, start source.Place, program bool) (*Code, error) {
	code := &Code{Text: text, Start: start}
	tokens, _ := scan(text)
	hasClause := len(tokens) > 1 && tokens[0].kind == token.PACKAGE
	code.Program = program || hasClause
	if hasClause && tokens[1].text != "main" {
		return nil, &source.Error{Place: code.PlaceAt(tokens[0].offset), Message: "only package main can be run; to use another package, import it"}
	}
	parts, stray := cut(tokens, len(text), code.Program)
	if stray != nil {
		return nil, &source.Error{Place: code.PlaceAt(stray.offset), Message: "syntax error: unexpected " + stray.kind.String()}
	}

	code.parts = parts

	var first *scanner.Error
	parseOnly := func(wanted class, prefix, suffix string) *ast.File {
		file, err := parser.ParseFile(token.NewFileSet(), "", prefix+only(text, parts, wanted)+suffix, parser.ParseComments|parser.SkipObjectResolution)
		var list scanner.ErrorList
		if errors.As(err, &list) && (first == nil || list[0].Pos.Offset < first.Pos.Offset) {
			first = list[0]
		}
		return file
	}
	code.Imports = parseOnly(importing, filePrefix, "").Imports
	code.Decls = parseOnly(declaration, filePrefix, "").Decls
	body := parseOnly(statement, bodyPrefix, "\n}")
	if first != nil {
		offset := first.Pos.Offset - len(filePrefix)
		message := first.Msg
		if looksLikeQuery().MatchString(text) {
			message = "this is SQL, not Go; put %sql before it"
		} else if offset >= len(text) {
			message = "the code ends too soon"
		} else if strings.HasPrefix(message, "expected 1 expression") {
			message += "; to show several values, use fmt.Println"
		} else if strings.HasPrefix(text[max(offset, 0):], ".") && strings.HasPrefix(message, "expected statement") {
			message = "a line cannot begin with a dot; put the dot at the end of the line before"
		}
		return nil, &source.Error{Place: code.PlaceAt(offset), Message: "syntax error: " + message}
	}
	code.Stmts = body.Decls[0].(*ast.FuncDecl).Body.List
	if !code.Program && code.lacksOnlyPackageClause() {
		return parse(text, start, true)
	}
	return code, nil
}

// lacksOnlyPackageClause reports whether code has a main, and no statements but some var declarations.
func (c *Code) lacksOnlyPackageClause() bool {
	isOther := func(stmt ast.Stmt) bool { _, isVar := stmt.(*ast.DeclStmt); return !isVar }
	return c.Declares("main") && len(c.Stmts) > 0 && !slices.ContainsFunc(c.Stmts, isOther)
}

// only blanks all but the wanted parts.
func only(text string, parts []part, wanted class) string {
	out := []byte(text)
	for _, p := range parts {
		if p.class == wanted {
			continue
		}
		for i := p.start; i < p.end; i++ {
			if out[i] != '\n' {
				out[i] = ' '
			}
		}
	}
	return string(out)
}

// cut ends a part at each semicolon outside brackets. That also cuts the clauses
// of a for or an if, but statements are put together again. It stops at a stray closing bracket.
func cut(tokens []lexeme, size int, program bool) (parts []part, stray *lexeme) {
	start, first := 0, 0
	for i, t := range tokens {
		if t.depth < 0 {
			return nil, &tokens[i]
		}
		if t.kind == token.SEMICOLON && t.depth == 0 {
			end := min(t.offset+1, size)
			parts = append(parts, part{classify(tokens[first:i+1], program), start, end})
			start, first = end, i+1
		}
	}
	return append(parts, part{classify(tokens[first:], program), start, size}), nil
}

func classify(tokens []lexeme, program bool) class {
	if len(tokens) < 2 {
		return statement
	}
	switch first := tokens[0].kind; {
	case first == token.PACKAGE && program:
		return packageClause
	case first == token.IMPORT:
		return importing
	case program, first == token.TYPE, first == token.CONST, first == token.FUNC && !isLiteral(tokens):
		return declaration
	}
	return statement
}

// isLiteral tells `func(a T) R {` from `func Name` and `func (r T) Name(`.
func isLiteral(tokens []lexeme) bool {
	if tokens[1].kind != token.LPAREN {
		return false
	}
	for i, t := range tokens {
		if t.kind == token.RPAREN && t.depth == 0 {
			return i+2 >= len(tokens) || tokens[i+1].kind != token.IDENT || tokens[i+2].kind != token.LPAREN
		}
	}
	return true
}
