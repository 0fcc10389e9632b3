package syntax

import (
	"fmt"
	"slices"
	"strings"
)

// maxDepth limits nesting, so that no later pass over a tree runs out of stack.
const maxDepth = 1000

// ParseExpr parses an expression. The error is an [*Error], here and below.
func ParseExpr(text string) (Expr, error) { return parse(text, (*parser).expr) }

// ParseItem parses an entry of a select list: "expr as name", "expr", "*" or "* exclude (a)".
// The word "as" is required, so that a column's name with a space in it is not read as two.
func ParseItem(text string) (*Item, error) {
	return parse(text, func(p *parser) *Item { return p.item(false) })
}

// ParseQuery parses one query, which may end in a semicolon.
func ParseQuery(text string) (*Query, error) {
	return parse(text, func(p *parser) *Query {
		q := p.query()
		ended := false
		for p.accept(";") {
			ended = true
		}
		if ended && p.peek(0).kind != endToken {
			p.fail("only one query can be run at a time")
		}
		return q
	})
}

// A parser descends recursively. It reports a mistake by a panic with an [*Error], which parse recovers.
type parser struct {
	text       string
	tokens     []token // scanned so far
	next       int
	depth      int
	parameters int
	enclosed   map[Expr]bool // written in parentheses
}

func parse[T any](text string, rule func(*parser) T) (tree T, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	p := &parser{text: text, enclosed: map[Expr]bool{}}
	result := rule(p)
	if p.peek(0).kind != endToken {
		p.unexpected("an operator or the end")
	}
	return result, nil
}

// peek returns the token so many after the next.
func (p *parser) peek(ahead int) token {
	for len(p.tokens) <= p.next+ahead {
		offset := 0
		if len(p.tokens) > 0 {
			offset = p.tokens[len(p.tokens)-1].end
		}
		p.tokens = append(p.tokens, p.scan(offset))
	}
	return p.tokens[p.next+ahead]
}

func (p *parser) take() token {
	t := p.peek(0)
	p.next++
	return t
}

func (p *parser) pos() Pos { return Pos{p.text, p.peek(0).start} }

// textFrom returns the text from an offset to the end of the last token that was taken.
func (p *parser) textFrom(offset int) string { return p.text[offset:p.tokens[p.next-1].end] }

// at reports whether these keywords or signs come next, in this order.
func (p *parser) at(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) atAny(keys ...string) bool { return slices.Contains(keys, p.peek(0).key) }

func (p *parser) accept(keys ...string) bool {
	found := p.at(keys...)
	if found {
		p.next += len(keys)
	}
	return found
}

// acceptAny takes and returns the next token if it is one of keys, and otherwise returns "".
func (p *parser) acceptAny(keys ...string) string {
	if p.atAny(keys...) {
		return p.take().key
	}
	return ""
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.unexpected(`"` + key + `"`)
		}
	}
}

func (p *parser) failAt(offset int, format string, args ...any) {
	panic(&Error{Pos{p.text, offset}, fmt.Errorf(format, args...)})
}

func (p *parser) fail(format string, args ...any) { p.failAt(p.peek(0).start, format, args...) }

func (p *parser) unexpected(want string) {
	t := p.peek(0)
	if t.kind == endToken {
		p.fail("expected %s, but the text ends", want)
	}
	p.fail("expected %s, found %.40s", want, p.text[t.start:t.end])
}

// descend counts one more level of nesting. The caller restores p.depth.
func (p *parser) descend() {
	p.depth++
	if p.depth > maxDepth {
		p.fail("this is nested more than %d deep: compute a part of it first, under a name", maxDepth)
	}
}

func (p *parser) restoreDepth(depth int) { p.depth = depth }

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// reserved words are names only in double quotes, after a dot, or after "as".
var reserved = wordSet(`all and as asc between by case cast desc distinct else end except false fetch from group having
	ilike in intersect into is lateral like limit not null on or order qualify select then true union using when where with`)

// followers may name a column, but are never taken as an alias that has no "as".
var followers = wordSet(`anti asof collate cross for full glob inner isnull join left natural notnull offset outer pivot
	positional right semi similar tablesample unpivot window`)

// IsReserved reports whether a column of this name needs double quotes because it is a keyword.
func IsReserved(name string) bool { return reserved[strings.ToLower(name)] }

func (t token) isName() bool { return t.kind == quotedToken || t.kind == wordToken && !reserved[t.key] }

func (p *parser) name() string {
	if !p.peek(0).isName() {
		p.unexpectedKeyword("a name")
	}
	return p.take().text
}

// label is a name in a place where no keyword could be meant.
func (p *parser) label() string {
	if p.peek(0).kind == wordToken {
		return p.take().text
	}
	return p.name()
}

func (p *parser) unexpectedKeyword(want string) {
	if t := p.peek(0); t.kind == wordToken {
		p.fail(`expected %s, found the keyword %s (as a name, it is written "%[2]s")`, want, t.text)
	}
	p.unexpected(want)
}

// listEnds has what may follow a trailing comma.
var listEnds = wordSet(`) ] } ; from where group having qualify order limit union intersect except`)

// list parses one or more entries with commas between them, and perhaps after them.
func list[T any](p *parser, entry func() T) []T {
	entries := []T{entry()}
	for p.accept(",") && !listEnds[p.peek(0).key] && p.peek(0).kind != endToken {
		entries = append(entries, entry())
	}
	return entries
}

// enclosedList parses a list in parentheses.
func enclosedList[T any](p *parser, entry func() T) []T {
	p.expect("(")
	entries := list(p, entry)
	p.expect(")")
	return entries
}

// listUntil parses a list that may be empty, and the sign that closes it.
func listUntil[T any](p *parser, closing string, entry func() T) (entries []T) {
	if !p.at(closing) {
		entries = list(p, entry)
	}
	p.expect(closing)
	return entries
}
