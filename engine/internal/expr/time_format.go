package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
)

func init() {
	const parse = "(s text, format text) time | (s text, formats list) time"
	define("Times",
		function{
			names: "strftime", takes: "(t time, format text) text | (format text, t time) text", build: buildStrftime, fails: unlessConstant(1, 2),
			kernel: strftimeKernel, help: "t as text, by a format such as '%Y-%m-%d %H:%M'.",
		},
		function{
			names: "strptime", takes: parse, build: buildStrptime("strptime"), kernel: strptimeKernel, fails: always,
			help: "The datetime that s spells in the format, or in the first of a list that fits. With %z or %Z it is an instant.",
		},
		function{
			names: "try_strptime", takes: parse, build: buildStrptime("try_strptime"), kernel: strptimeKernel, nulls: makesNulls,
			help: "As strptime, but missing where s does not fit.",
		},
	)
}

// A timeFormat is plain text and directives in turn.
type timeFormat []directive

type directive struct {
	text   string // or else
	letter byte
	padded bool
}

// A timeField is what a directive that is a number stands for.
type timeField struct {
	width, least, most int
	of                 func(time.Time) int
}

var timeFields = map[byte]timeField{
	'Y': {4, 0, 9999, time.Time.Year},
	'y': {2, 0, 99, func(t time.Time) int { return t.Year() % 100 }},
	'm': {2, 1, 12, func(t time.Time) int { return int(t.Month()) }},
	'd': {2, 1, 31, time.Time.Day},
	'j': {3, 1, 366, time.Time.YearDay},
	'H': {2, 0, 23, time.Time.Hour},
	'I': {2, 1, 12, func(t time.Time) int { return (t.Hour()+11)%12 + 1 }},
	'M': {2, 0, 59, time.Time.Minute},
	'S': {2, 0, 59, time.Time.Second},
	'g': {3, 0, 999, func(t time.Time) int { return t.Nanosecond() / 1e6 }},
	'f': {6, 0, 999_999, func(t time.Time) int { return t.Nanosecond() / 1e3 }},
	'n': {9, 0, 999_999_999, time.Time.Nanosecond},
	'w': {1, 0, 6, func(t time.Time) int { return int(t.Weekday()) }},
	'u': {1, 1, 7, func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }},
	'U': {2, 0, 53, func(t time.Time) int { return (t.YearDay() + 6 - int(t.Weekday())) / 7 }},
	'W': {2, 0, 53, func(t time.Time) int { return (t.YearDay() + 6 - (int(t.Weekday())+6)%7) / 7 }},
	'V': {2, 1, 53, func(t time.Time) int { return yearWeek(t) % 100 }},
	'G': {4, 0, 9999, func(t time.Time) int { return yearWeek(t) / 100 }},
}

// timeWords has Go's layouts for the directives that are words.
var timeWords = map[byte]string{'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'p': "PM", 'Z': "MST", 'z': "-07"}

var shorthands = strings.NewReplacer("%%", "%%", "%c", "%Y-%m-%d %H:%M:%S", "%x", "%Y-%m-%d", "%F", "%Y-%m-%d", "%X", "%H:%M:%S", "%T", "%H:%M:%S")

func parseTimeFormat(text string) (format timeFormat, _ error) {
	rest := shorthands.Replace(text)
	for {
		before, after, found := strings.Cut(rest, "%")
		if before != "" {
			format = append(format, directive{text: before})
		}
		if !found {
			return format, nil
		}
		after, unpadded := strings.CutPrefix(after, "-")
		switch {
		case strings.HasPrefix(after, "%"):
			format = append(format, directive{text: "%"})
		case after == "" || timeFields[after[0]].of == nil && timeWords[after[0]] == "":
			return nil, fmt.Errorf("the format %q has the unknown directive %%%.1s: the usual ones are %%Y %%m %%d %%H %%M %%S", text, after)
		default:
			format = append(format, directive{letter: after[0], padded: !unpadded})
		}
		rest = after[1:]
	}
}

func (f timeFormat) has(letters string) bool {
	return slices.ContainsFunc(f, func(d directive) bool { return strings.IndexByte(letters, d.letter) >= 0 })
}

func buildStrftime(args []*Expr) (*Expr, error) {
	if args[0].Type.Kind != column.Time {
		slices.Reverse(args)
	}
	format, _ := constantText(args[1])
	if err := checkPercents(format); err != nil {
		return nil, err
	}
	return checking("strftime", column.StringType, 1, parseTimeFormat)(args)
}

// checkPercents refuses a format in another language's notation, which would stand for itself.
func checkPercents(format string) error {
	switch {
	case strings.Contains(format, "%"):
	case strings.Contains(format, "2006"):
		return errors.New("the format is a layout of Go's: in SQL, write it as in '%Y-%m-%d %H:%M:%S'")
	case strings.Contains(strings.ToLower(format), "yyyy"):
		return errors.New("the format has no % in it: write it as in '%Y-%m-%d %H:%M:%S'")
	}
	return nil
}

func strftimeKernel(e *Expr) kernel {
	parse := remember(parseTimeFormat)
	return textRows(func(dst []byte, c *call, i int) ([]byte, error) {
		format, err := parse(c.text(1, i))
		at := c.args[0].Time(i)
		for _, d := range format {
			dst = d.append(dst, at)
		}
		return dst, err
	})(e)
}

func (d directive) append(dst []byte, at time.Time) []byte {
	if d.letter == 0 {
		return append(dst, d.text...)
	}
	field := timeFields[d.letter]
	switch {
	case d.letter == 'z':
		return appendOffset(dst, at)
	case d.letter == 'Z' && at.Location().String() != "Local" && at.Location().String() != "":
		return append(dst, at.Location().String()...)
	case field.of == nil:
		return at.AppendFormat(dst, timeWords[d.letter])
	}
	var room [20]byte
	x := field.of(at)
	digits := strconv.AppendInt(room[:0], int64(x), 10)
	if d.padded && x >= 0 && len(digits) < field.width {
		dst = append(dst, "000000000"[:field.width-len(digits)]...)
	}
	return append(dst, digits...)
}

// formatsOf parses the constant that is strptime's second argument.
func formatsOf(e *Expr) (formats []timeFormat, _ error) {
	e = fold(e)
	if e.Kind != Constant {
		return nil, errors.New("the format must be a constant")
	}
	texts := e.Value
	if e.Type.Kind == column.List {
		texts = texts.Elems(0)
	}
	if texts.Type.Kind != column.String {
		return nil, errors.New("the formats must be text")
	}
	for _, i := range texts.Present() {
		text := texts.Str(int(i))
		format, err := parseTimeFormat(text)
		switch err = cmp.Or(err, checkPercents(text)); {
		case err != nil:
			return nil, err
		case format.has("UWVG"):
			return nil, errors.New("strptime does not read the numbers of weeks: add to_weeks(n) to the year's first Monday")
		}
		formats = append(formats, format)
	}
	return formats, nil
}

func buildStrptime(name string) func([]*Expr) (*Expr, error) {
	return func(args []*Expr) (*Expr, error) {
		formats, err := formatsOf(args[1])
		if slices.ContainsFunc(formats, func(f timeFormat) bool { return f.has("zZ") }) {
			return apply(name, column.TimeType, args...), err
		}
		return apply(name, column.DateTimeType, args...), err
	}
}

func strptimeKernel(e *Expr) kernel {
	formats, _ := formatsOf(e.Args[1]) // build has checked
	want := "a time of the form " + e.Args[1].String()
	return timeRows(func(c *call, i int) (time.Time, error) {
		for _, format := range formats {
			if at, ok := format.parse(c.text(0, i)); ok {
				return at, nil
			}
		}
		if e.is("try_strptime") {
			return time.Time{}, errNull
		}
		return time.Time{}, unreadable{c.text(0, i), want}
	})(e)
}

// timeValues holds what each directive has read, by its letter.
type timeValues [128]int32

func (f timeFormat) parse(s string) (time.Time, bool) {
	r := timeReader{rest: strings.TrimSpace(s)}
	values := timeValues{'Y': 1900, 'm': 1, 'd': 1}
	var zone *time.Location
	for _, d := range f {
		switch d.letter {
		case 0:
			r.literal(d.text)
		case 'z':
			zone = r.offset()
		case 'Z':
			zone = r.zoneName()
		default:
			r.field(d.letter, &values)
		}
	}
	hour := values['H']
	if values['I'] != 0 {
		hour = values['I']
	}
	if values['p'] != 0 {
		r.bad = r.bad || hour > 12
		hour = hour%12 + 12*(values['p']-1)
	}
	at := time.Date(int(values['Y']), time.Month(values['m']), int(values['d']), int(hour), int(values['M']), int(values['S']), int(values['n']), time.UTC)
	exists := at.Day() == int(values['d'])
	if values['j'] != 0 {
		at = at.AddDate(0, 0, int(values['j'])-at.YearDay())
		exists = at.Year() == int(values['Y'])
	}
	return inZone(at, zone), exists && !r.bad && r.rest == ""
}

// literal takes text, in which a space stands for any run of them.
func (r *timeReader) literal(text string) {
	for i := range len(text) {
		switch {
		case text[i] != ' ':
			r.expect(text[i : i+1])
		case (i == 0 || text[i-1] != ' ') && r.rest != "":
			r.expect(" \t")
			r.rest = strings.TrimLeft(r.rest, " \t")
		}
	}
}

func (r *timeReader) field(letter byte, values *timeValues) {
	switch letter {
	case 'a', 'A':
		r.word(7, func(k int) string { return time.Weekday(k).String() }, letter == 'a')
	case 'b', 'h', 'B':
		values['m'] = r.word(12, func(k int) string { return time.Month(k + 1).String() }, letter != 'B')
	case 'p':
		values['p'] = r.word(2, func(k int) string { return [...]string{"AM", "PM"}[k] }, false)
	case 'g', 'f', 'n':
		values['n'] = int32(r.fraction())
	default:
		field := timeFields[letter]
		values[letter] = int32(r.number(field.width, field.least, field.most))
	}
	if letter == 'y' {
		const firstYear = 1969
		values['Y'] = firstYear + (values['y']+100-firstYear%100)%100
	}
}

// word takes one of so many words, or its first three letters, and returns which it is, from 1.
func (r *timeReader) word(count int, spell func(int) string, short bool) int32 {
	for k := range count {
		word := spell(k)
		if short {
			word = word[:3]
		}
		if len(r.rest) >= len(word) && strings.EqualFold(r.rest[:len(word)], word) {
			r.rest = r.rest[len(word):]
			return int32(k + 1)
		}
	}
	r.bad = true
	return 1
}
