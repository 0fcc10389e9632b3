// Package json reads and writes JSON.
//
// lexer.go is the syntax. records.go finds the records of a file: lines, the elements
// of one array, or whole values. shape.go works out types from them, and types.go applies the option Types.
// decode.go and object.go parse them into columns, with fast paths in plain.go, and hours.go places
// the times of an hour that a zone repeats. source.go and reader.go put these together.
// write.go formats values, and convert.go takes values of guessed types to Go's by way of JSON.
//
// A Go type's json tags and methods hold as they do in encoding/json.
package json

import (
	"bytes"
	"encoding/binary"
	stdjson "encoding/json"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 500

// The escapes of one letter, and what they stand for.
const escaped, unescaped = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// A lexer reads JSON, and also NaN, Infinity and -Infinity. It does not check that strings are UTF-8.
type lexer struct {
	data    []byte
	at      int
	depth   int
	scratch []byte
	exact   bool // see DecodeExactly
}

type syntaxError struct {
	at     int
	reason string
	short  bool // the data ended too soon
}

func (e *syntaxError) Error() string { return e.reason }

func (l *lexer) expected(what string) error {
	if l.at >= len(l.data) {
		return &syntaxError{len(l.data), "the JSON ends where " + what + " should follow", true}
	}
	found, _, _ := bytes.Cut(l.data[l.at:min(len(l.data), l.at+24)], []byte("\n"))
	return &syntaxError{at: l.at, reason: fmt.Sprintf("the JSON is not valid: %s should come, not %s", what, chunk.Excerpt(l.data[l.at:l.at+max(1, len(found))]))}
}

// peek passes white space and returns the next byte, or 0 at the end.
func (l *lexer) peek() byte {
	for ; l.at < len(l.data); l.at++ {
		if c := l.data[l.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (l *lexer) done() bool { return l.peek() == 0 && l.at == len(l.data) }

// enter passes the bracket that opens an array or object, and reports whether an item follows.
func (l *lexer) enter(closer byte) (more bool, err error) {
	l.depth++
	if l.depth > MaxDepth {
		return false, &syntaxError{at: l.at, reason: fmt.Sprintf("the JSON is nested deeper than the limit of %d", MaxDepth)}
	}
	l.at++
	if l.peek() != closer {
		return true, nil
	}
	l.at, l.depth = l.at+1, l.depth-1
	return false, nil
}

// next passes what follows an item, and reports whether there is another.
func (l *lexer) next(closer byte) (more bool, err error) {
	switch l.peek() {
	case ',':
		l.at++
		return true, nil
	case closer:
		l.at, l.depth = l.at+1, l.depth-1
		return false, nil
	}
	return false, l.expected("a comma or " + string(closer))
}

// key reads a member's key and its colon. The key is valid until the next string is read.
func (l *lexer) key() ([]byte, error) {
	if l.peek() != '"' {
		return nil, l.expected("a key in double quotes")
	}
	key, err := l.text()
	if err == nil && l.peek() != ':' {
		return nil, l.expected("a colon")
	}
	l.at++
	return key, err
}

// plainRun returns where the first quote, backslash or control character is from i on, or len(data).
func plainRun(data []byte, i int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		if found := ((word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones) | (word - ' '*ones)) &^ word & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && data[i] != '"' && data[i] != '\\' && data[i] >= ' ' {
		i++
	}
	return i
}

// text reads the string that starts at l.at. It is valid until the next string is read.
func (l *lexer) text() ([]byte, error) {
	start := l.at + 1
	l.at = plainRun(l.data, start)
	if l.at < len(l.data) && l.data[l.at] == '"' {
		l.at++
		return l.data[start : l.at-1], nil
	}
	for l.scratch = l.scratch[:0]; ; l.at = plainRun(l.data, start) {
		l.scratch = append(l.scratch, l.data[start:l.at]...)
		if l.at == len(l.data) || l.data[l.at] < ' ' {
			return nil, l.expected("a closing quote")
		}
		l.at++
		if l.data[l.at-1] == '"' {
			return l.scratch, nil
		}
		if err := l.escape(); err != nil {
			return nil, err
		}
		start = l.at
	}
}

// escape reads what follows a backslash into l.scratch.
func (l *lexer) escape() error {
	if l.at < len(l.data) {
		if k := strings.IndexByte(escaped, l.data[l.at]); k >= 0 {
			l.scratch, l.at = append(l.scratch, unescaped[k]), l.at+1
			return nil
		}
	}
	r, ok := hexEscape(l.data[l.at-1:])
	if !ok {
		if len(l.data)-l.at < len("u0000") && bytes.IndexByte(l.data[l.at:], '"') < 0 {
			l.at = len(l.data)
		}
		return l.expected(`an escape such as \n or \u00e9`)
	}
	l.at += len("u0000")
	if low, ok := hexEscape(l.data[l.at:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		r, l.at = utf16.DecodeRune(r, low), l.at+len(`\u0000`)
	}
	l.scratch = utf8.AppendRune(l.scratch, r)
	return nil
}

func hexEscape(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	r, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(r), err == nil
}

// digitRun returns where the first byte that is no digit is from i on, or len(data).
func digitRun(data []byte, i int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for room := data[:cap(data)]; i < len(data) && i+8 <= len(room); i += 8 {
		values := binary.LittleEndian.Uint64(room[i:]) ^ '0'*ones
		if found := (values + (0x80-10)*ones | values) & highBits; found != 0 {
			return min(i+bits.TrailingZeros64(found)/8, len(data))
		}
	}
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	return min(i, len(data))
}

func (l *lexer) digits() bool {
	start := l.at
	l.at = digitRun(l.data, start)
	return l.at > start
}

func (l *lexer) take(c byte) bool {
	ok := l.at < len(l.data) && l.data[l.at] == c
	if ok {
		l.at++
	}
	return ok
}

// atom reads the number, true, false or null that starts at l.at.
func (l *lexer) atom() ([]byte, error) {
	start := l.at
	l.take('-')
	if l.take('0') || l.digits() {
		ok := !l.take('.') || l.digits()
		if ok && (l.take('e') || l.take('E')) {
			_ = l.take('+') || l.take('-')
			ok = l.digits()
		}
		if !ok {
			return nil, l.expected("a digit")
		}
		return l.data[start:l.at], nil
	}
	l.at = start
	rest := l.data[start:]
	for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
		if n := min(len(word), len(rest)); string(rest[:n]) == word[:n] {
			l.at += n
			if n == len(word) {
				return rest[:n], nil
			}
			break
		}
	}
	return nil, l.expected("a value")
}

// skip passes one value, and checks its syntax.
func (l *lexer) skip() (err error) {
	var more bool
	switch c := l.peek(); c {
	case '"':
		_, err = l.text()
	case '{', '[':
		closer := c + 2 // as ASCII has them
		for more, err = l.enter(closer); more; more, err = l.next(closer) {
			if c == '{' {
				if _, err := l.key(); err != nil {
					return err
				}
			}
			if err := l.skip(); err != nil {
				return err
			}
		}
	default:
		if end, ok := plainNumber(l.data, l.at); ok {
			l.at = end
			return nil
		}
		_, err = l.atom()
	}
	return err
}

// raw passes one value, and returns its text.
func (l *lexer) raw() ([]byte, error) {
	l.peek()
	start := l.at
	if err := l.skip(); err != nil {
		return nil, err
	}
	return l.data[start:l.at], nil
}

// scalar reads a value of the given kind: a string's text, or any other value as it stands.
func (l *lexer) scalar(kind kinds) ([]byte, error) {
	if kind == isText {
		return l.text()
	}
	return l.raw()
}

// value reads one value as encoding/json would, except that an integer is an
// int64, and a number that neither that nor a float64 holds is a string.
func (l *lexer) value() (_ any, err error) {
	var more bool
	switch l.peek() {
	case '"':
		text, err := l.text()
		return string(text), err
	case '[':
		list := []any{}
		for more, err = l.enter(']'); more; more, err = l.next(']') {
			item, err := l.value()
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, err
	case '{':
		object := map[string]any{}
		for more, err = l.enter('}'); more; more, err = l.next('}') {
			key, err := l.key()
			if name := string(key); err == nil {
				object[name], err = l.value()
			}
			if err != nil {
				return nil, err
			}
		}
		return object, err
	}
	text, err := l.atom()
	switch {
	case err != nil || text[0] == 'n':
		return nil, err
	case text[0] == 't' || text[0] == 'f':
		return text[0] == 't', nil
	}
	var n scalar.Number
	parsed := n.Parse(text, scalar.Point)
	if i, ok := n.Int(); parsed && ok && n.Whole {
		return i, nil
	}
	if f, ok := n.Float(64); parsed && ok && !n.Whole && (!l.exact || spellsFloat(text, f)) {
		return f, nil
	}
	if l.exact {
		return stdjson.Number(text), nil
	}
	return string(text), nil
}

// spellsFloat reports whether f, which was read from text, is written with the same digits again.
func spellsFloat(text []byte, f float64) bool {
	digits := func(number []byte) []byte {
		if exponent := bytes.IndexAny(number, "eE"); exponent >= 0 {
			number = number[:exponent]
		}
		return bytes.Trim(bytes.ReplaceAll(number, []byte("."), nil), "-0")
	}
	return math.IsNaN(f) || math.IsInf(f, 0) || bytes.Equal(digits(text), digits(strconv.AppendFloat(nil, f, 'e', -1, 64)))
}

// Decode reads one JSON text as a value of a column of type any.
func Decode(text []byte) (any, error) { return (&lexer{data: text}).only() }

// DecodeExactly is Decode, but a number that neither int64 nor float64 keeps is a json.Number.
func DecodeExactly(text []byte) (any, error) { return (&lexer{data: text, exact: true}).only() }

// only reads a value that nothing may follow.
func (l *lexer) only() (any, error) {
	x, err := l.value()
	if err == nil && !l.done() {
		err = l.expected("nothing more")
	}
	return x, err
}
