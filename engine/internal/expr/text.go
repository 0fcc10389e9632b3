package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/engine/internal/column"
)

// mostText limits a single value that a function makes from a count.
const mostText = 1 << 30

var errLongText = errors.New("the result would be more than 1 GB of text")

func init() {
	mapping := func(names string, f func(string) string, help string) function {
		return function{names: names, takes: "(s text) text", help: help, kernel: textRows(func(dst []byte, c *call, i int) ([]byte, error) {
			return append(dst, f(c.text(0, i))...), nil
		})}
	}
	test := func(names string, f func(s, part string) bool, help string) function {
		return function{names: names, takes: "(s text, part text) bool", help: help, kernel: boolRows(func(c *call, i int) bool {
			return f(c.text(0, i), c.text(1, i))
		})}
	}
	contains := test("contains", strings.Contains, "Whether text has a part, or a list an element.")
	contains.takes += " | (l list, x any) bool"
	contains.build = func(args []*Expr) (*Expr, error) {
		if args[0].Type.Kind == column.List {
			return Call("list_contains", args...)
		}
		return apply("contains", column.BoolType, args...), nil
	}
	define("Text",
		function{names: "||", takes: "(x any, y any) text", build: buildJoin, kernel: joinKernel},
		function{
			names: "concat", takes: "(x... any) text", nulls: neverNull, build: buildConcat, kernel: textRows(concatenate),
			help: "The values as one text. Unlike ||, it leaves out those that are missing.",
		},
		function{
			names: "concat_ws", takes: "(separator text, x... any) text", nulls: seesNulls, kernel: textRows(concatenateWith),
			help: "As concat, with a separator between the values.",
		},
		function{
			names: "length, len, char_length, character_length, array_length", takes: "(s text) integer | (l list) integer",
			kernel: intRows(length), help: "The number of characters, or of a list's elements.",
		},
		function{
			names: "strlen, octet_length", takes: "(s text) integer | (b bytes) integer", help: "The number of bytes.",
			kernel: intRows(func(c *call, i int) (int64, error) { return int64(c.args[0].Spans[i].Len), nil }),
		},
		function{names: "lower, lcase", takes: "(s text) text", kernel: changeCase('A', unicode.ToLower), passesText: true, help: "In lower case."},
		function{names: "upper, ucase", takes: "(s text) text", kernel: changeCase('a', unicode.ToUpper), passesText: true, help: "In upper case."},
		mapping("reverse", reverse, "The characters in reverse order."),
		mapping("strip_accents", stripAccents, "Without accents."),
		mapping("nfc_normalize", norm.NFC.String, "In Unicode's composed form."),
		contains,
		test("starts_with, prefix, ^@", strings.HasPrefix, "Whether s begins with the part."),
		test("ends_with, suffix", strings.HasSuffix, "Whether s ends with the part."),
		function{
			names: "strpos, instr", takes: "(s text, part text) integer", kernel: intRows(position),
			help: "Where the part first is, counting characters from 1, or else 0. Also written position(part in s).",
		},
		function{
			names: "substring, substr", takes: "(s text, start integer, length? integer) text", kernel: partRows(substring),
			help: "The characters from start, which counts from 1, or from the end if negative.",
		},
		function{
			names: "left", takes: "(s text, n integer) text", help: "The first n characters. If n is negative, all but the last -n.",
			kernel: partRows(func(c *call, i int) (int, int) { return 0, offsetOf(c.text(0, i), c.integer(1, i)) }),
		},
		function{
			names: "right", takes: "(s text, n integer) text", kernel: partRows(right),
			help: "The last n characters. If n is negative, all but the first -n.",
		},
		trimming("trim", true, true, "s without spaces, or the given characters, at its ends."),
		trimming("ltrim", true, false, "As trim, at the start only."),
		trimming("rtrim", false, true, "As trim, at the end only."),
		padding("lpad", true, "s filled at its start, or cut short, to so many characters."),
		padding("rpad", false, "s filled at its end, or cut short, to so many characters."),
		function{names: "repeat", takes: "(s text, count integer) text", kernel: textRows(repeat), fails: always, help: "s so many times."},
		function{
			names: "replace", takes: "(s text, old text, new text) text", kernel: textRows(replace),
			help: "s with every old replaced by new.",
		},
		function{
			names: "translate", takes: "(s text, from text, to text) text", kernel: textRows(translate),
			help: "s with each character of from replaced by that at the same place in to, or dropped if there is none.",
		},
		function{
			names: "split_part", takes: "(s text, separator text, n integer) text", kernel: partRows(splitPart),
			help: "Part n, from 1 or from the end if negative, or '' if there is none.",
		},
		function{
			names: "string_split, str_split, split, string_to_array", takes: "(s text, separator text) text[]", help: "The parts between separators.",
			nulls: seesNulls, kernel: anyRows(splitAll),
		},
		function{names: "ascii", takes: "(s text) integer", kernel: firstCode(0), help: "The code of the first character, or 0."},
		function{names: "unicode, ord", takes: "(s text) integer", kernel: firstCode(-1), help: "The code of the first character, or -1."},
		function{names: "chr", takes: "(code integer) text", kernel: textRows(character), fails: always, help: "The character that has the code."},
		function{
			names: "levenshtein, editdist3", takes: "(a text, b text) integer", kernel: intRows(levenshtein),
			help: "The fewest insertions, deletions and changes of a character that make a into b.",
		},
	)
}

func buildJoin(args []*Expr) (*Expr, error) {
	x, y := args[0], args[1]
	switch {
	case x.Type.Kind == column.Bool || y.Type.Kind == column.Bool:
		return nil, errors.New(`|| joins text in SQL: between conditions, write "or" (concat joins a bool to text)`)
	case x.Type.Kind == column.List || y.Type.Kind == column.List:
		joined, err := Call("list_concat", x, y)
		if err != nil {
			return nil, err
		}
		return apply("||", joined.Type, joined.Args...), nil
	case x.Type.Kind == column.Bytes && y.Type.Kind == column.Bytes:
		return apply("||", column.BytesType, x, y), nil
	}
	return applyOn("||", column.StringType, x, y)
}

func buildConcat(args []*Expr) (*Expr, error) {
	if args[0].Type.Kind == column.List {
		return Call("list_concat", args...)
	}
	return applyOn("concat", column.StringType, args...)
}

func joinKernel(e *Expr) kernel {
	if e.Type.Kind == column.List {
		return anyRows(concatenateLists)(e)
	}
	return textRows(concatenate)(e)
}

func concatenate(dst []byte, c *call, i int) ([]byte, error) {
	for _, v := range c.args {
		if !v.IsNull(i) {
			dst = append(dst, v.Bytes(i)...)
		}
	}
	return dst, nil
}

func concatenateWith(dst []byte, c *call, i int) ([]byte, error) {
	if c.args[0].IsNull(i) {
		return nil, errNull
	}
	separator := ""
	for _, v := range c.args[1:] {
		if !v.IsNull(i) {
			dst, separator = appendText(append(dst, separator...), v, i), c.text(0, i)
		}
	}
	return dst, nil
}

func length(c *call, i int) (int64, error) {
	if v := c.args[0]; v.Type.Kind == column.List {
		return int64(v.Spans[i].Len), nil
	}
	return int64(utf8.RuneCountInString(c.text(0, i))), nil
}

// changeCase flips the 26 ASCII letters from first on by itself, and leaves other characters to change.
func changeCase(first byte, change func(rune) rune) func(*Expr) kernel {
	return textRows(func(dst []byte, c *call, i int) ([]byte, error) {
		start := len(dst)
		dst = append(dst, c.text(0, i)...)
		for k, b := range dst[start:] {
			if b >= utf8.RuneSelf {
				return append(dst[:start], strings.Map(change, c.text(0, i))...), nil
			}
			dst[start+k] = b ^ byte(bit(b-first < 26))<<5
		}
		return dst, nil
	})
}

// reverse keeps each accent after its letter.
func reverse(s string) string {
	out := make([]byte, 0, len(s))
	for s != "" {
		start := max(strings.LastIndexFunc(s, func(r rune) bool { return !unicode.IsMark(r) }), 0)
		out, s = append(out, s[start:]...), s[:start]
	}
	return string(out)
}

func stripAccents(s string) string {
	return norm.NFC.String(string(slices.DeleteFunc([]rune(norm.NFD.String(s)), unicode.IsMark)))
}

func position(c *call, i int) (int64, error) {
	before, _, found := strings.Cut(c.text(0, i), c.text(1, i))
	if !found {
		return 0, nil
	}
	return int64(utf8.RuneCountInString(before)) + 1, nil
}

// offsetOf returns the length in bytes of the first n characters, or of all but the last -n.
func offsetOf(s string, n int64) int {
	if n < 0 {
		n += int64(utf8.RuneCountInString(s))
	}
	if n >= int64(len(s)) {
		return len(s)
	}
	for offset := range s {
		if n <= 0 {
			return offset
		}
		n--
	}
	return len(s)
}

// bounded limits a count to what is beyond any text or list, so that sums of counts cannot overflow.
func bounded(n int64) int64 { return min(max(n, -1<<40), 1<<40) }

// substring takes a negative length backwards from the start.
func substring(c *call, i int) (int, int) {
	s, start, count := c.text(0, i), bounded(c.integer(1, i)), bounded(c.integerOr(2, i, 1<<40))
	if start < 0 {
		start += int64(utf8.RuneCountInString(s)) + 1
	}
	if len(c.args) == 2 {
		return offsetOf(s, max(start-1, 0)), len(s)
	}
	from, to := min(start-1, start-1+count), max(start-1, start-1+count)
	return offsetOf(s, max(from, 0)), offsetOf(s, max(to, 0))
}

func right(c *call, i int) (int, int) {
	s, n := c.text(0, i), bounded(c.integer(1, i))
	if n == 0 {
		return 0, 0
	}
	return offsetOf(s, -n), len(s)
}

func trimming(name string, start, end bool, help string) function {
	isSpace := func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r) }
	trim := func(c *call, i int) (from, to int) {
		s, drops := c.text(0, i), isSpace
		if len(c.args) == 2 {
			drops = func(r rune) bool { return strings.ContainsRune(c.text(1, i), r) }
		}
		if end {
			s = strings.TrimRightFunc(s, drops)
		}
		if start {
			from = len(s) - len(strings.TrimLeftFunc(s, drops))
		}
		return from, len(s)
	}
	return function{names: name, takes: "(s text, characters? text) text", kernel: partRows(trim), passesText: true, help: help}
}

func padding(name string, atStart bool, help string) function {
	pad := func(dst []byte, c *call, i int) ([]byte, error) {
		s, width, filler := c.text(0, i), max(c.integer(1, i), 0), c.textOr(2, i, " ")
		lacking := width - int64(utf8.RuneCountInString(s))
		switch {
		case lacking <= 0:
			return append(dst, s[:offsetOf(s, width)]...), nil
		case filler == "":
			return nil, errors.New("the text to fill with is empty")
		case lacking > mostText:
			return nil, errLongText
		}
		filler = strings.Repeat(filler, int(lacking)/utf8.RuneCountInString(filler)+1)
		filler = filler[:offsetOf(filler, lacking)]
		if atStart {
			return append(append(dst, filler...), s...), nil
		}
		return append(append(dst, s...), filler...), nil
	}
	return function{names: name, takes: "(s text, width integer, filler? text) text", kernel: textRows(pad), fails: always, help: help}
}

func repeat(dst []byte, c *call, i int) ([]byte, error) {
	s, count := c.text(0, i), max(c.integer(1, i), 0)
	if s == "" {
		return dst, nil
	}
	if count > int64(mostText/len(s)) {
		return nil, errLongText
	}
	return append(dst, strings.Repeat(s, int(count))...), nil
}

func replace(dst []byte, c *call, i int) ([]byte, error) {
	s, old := c.text(0, i), c.text(1, i)
	for old != "" {
		before, after, found := strings.Cut(s, old)
		if !found {
			break
		}
		dst, s = append(append(dst, before...), c.text(2, i)...), after
	}
	return append(dst, s...), nil
}

func translate(dst []byte, c *call, i int) ([]byte, error) {
	from, to := []rune(c.text(1, i)), []rune(c.text(2, i))
	for _, r := range c.text(0, i) {
		switch k := slices.Index(from, r); {
		case k < 0:
			dst = utf8.AppendRune(dst, r)
		case k < len(to):
			dst = utf8.AppendRune(dst, to[k])
		}
	}
	return dst, nil
}

// split always gives at least one part.
func split(s, separator string) []string {
	if s == "" {
		return []string{""}
	}
	return strings.Split(s, separator)
}

func splitAll(out *column.Vector, c *call, i int) error {
	switch {
	case c.args[0].IsNull(i):
		return errNull
	case c.args[1].IsNull(i):
		appendTexts(out, []string{c.text(0, i)})
	default:
		appendTexts(out, split(c.text(0, i), c.text(1, i)))
	}
	return nil
}

func splitPart(c *call, i int) (from, to int) {
	s, separator, n := c.text(0, i), c.text(1, i), c.integer(2, i)
	if n < 0 {
		n += int64(len(split(s, separator))) + 1
	}
	for part := range strings.SplitSeq(s, separator) {
		if n == 1 {
			return from, from + len(part)
		}
		from, n = from+len(part)+len(separator), n-1
	}
	return 0, 0
}

func appendTexts(list *column.Vector, texts []string) {
	for _, s := range texts {
		list.Children[0].AppendString(s)
	}
	list.EndList(len(texts))
}

func firstCode(ofEmpty int64) func(*Expr) kernel {
	return intRows(func(c *call, i int) (int64, error) {
		r, size := utf8.DecodeRuneInString(c.text(0, i))
		if size == 0 {
			return ofEmpty, nil
		}
		return int64(r), nil
	})
}

func character(dst []byte, c *call, i int) ([]byte, error) {
	code := c.integer(0, i)
	if code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
		return nil, fmt.Errorf("no character has the code %d", code)
	}
	return utf8.AppendRune(dst, rune(code)), nil
}

func levenshtein(c *call, i int) (int64, error) {
	a, b := []rune(c.text(0, i)), []rune(c.text(1, i))
	costs := column.Sequence(len(b) + 1)
	for j := range len(a) {
		diagonal := costs[0]
		costs[0]++
		for k := range len(b) {
			diagonal, costs[k+1] = costs[k+1], min(costs[k]+1, costs[k+1]+1, diagonal+int32(bit(a[j] != b[k])))
		}
	}
	return int64(costs[len(b)]), nil
}
