package expr

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/column"
)

func init() {
	formatting := func(name string, parse func(string) ([]placeholder, error), help string) function {
		return function{
			names: name, takes: "(format text, x?... any) text", fails: always, help: help,
			build: checking(name, column.StringType, 0, parse), kernel: parsing(0, parse, appendFormatted),
		}
	}
	define("Text",
		formatting("format", parseBraces, "The format with each {}, {0}, {:.2f}, {:>8} or {:,} replaced by a value."),
		formatting("printf", parsePercents, "The format with each %s, %d, %05d, %.2f, %x or %,d replaced by a value."),
	)
}

// A placeholder is the place of one value in a format, with the text before it.
type placeholder struct {
	before           string
	argument         int // from 1; 0 for the text at the end
	fill, align      string
	sign, verb       string
	width, precision int // the precision is -1 if none is given
	thousands        bool
}

var (
	braces = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\{\{|\}\}|\{(\d{0,3})(?::(?:([^{}])?([<>^]))?([+ ]?)(0?)(\d{0,4})(,?)(?:\.(\d{1,3}))?([sdxXobfeEgG]?))?\}|[{}]`)
	})
	percents = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`%%|%([-+ 0,]*)(\d{0,4})(?:\.(\d{1,3}))?l{0,2}([sdixXobfeEgG])|%`)
	})
)

// parseFormat cuts a format at the matches of pattern. One of a single sign is a mistake, and that sign twice is itself.
func parseFormat(format string, pattern *regexp.Regexp, read func(groups []string) placeholder) ([]placeholder, error) {
	var all []placeholder
	texts, before := pattern.Split(format, -1), ""
	for k, groups := range pattern.FindAllStringSubmatch(format, -1) {
		before += texts[k]
		switch match := groups[0]; {
		case len(match) == 1:
			return nil, fmt.Errorf("the format %q has a %s that is no placeholder: for the sign itself, write it twice", format, match)
		case len(match) == 2 && match[0] == match[1]:
			before += match[:1]
		default:
			p := read(groups)
			p.before, p.argument, before = before, cmp.Or(p.argument, len(all)+1), ""
			all = append(all, p)
		}
	}
	return append(all, placeholder{before: before + texts[len(texts)-1]}), nil
}

func numberOr(digits string, otherwise int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return otherwise
}

func parseBraces(format string) ([]placeholder, error) {
	return parseFormat(format, braces(), func(g []string) placeholder {
		return placeholder{
			argument: numberOr(g[1], -1) + 1, fill: cmp.Or(g[2], g[5]), align: g[3], sign: g[4],
			width: numberOr(g[6], 0), thousands: g[7] != "", precision: numberOr(g[8], -1), verb: g[9],
		}
	})
}

func parsePercents(format string) ([]placeholder, error) {
	return parseFormat(format, percents(), func(g []string) placeholder {
		p := placeholder{align: ">", width: numberOr(g[2], 0), precision: numberOr(g[3], -1), verb: strings.Replace(g[4], "i", "d", 1)}
		for _, flag := range g[1] {
			switch {
			case flag == '-':
				p.align, p.fill = "<", ""
			case flag == '0' && p.align != "<":
				p.align, p.fill = "", "0"
			case flag == ',':
				p.thousands = true
			case flag != '0':
				p.sign = string(flag)
			}
		}
		return p
	})
}

func appendFormatted(out *column.Vector, c *call, i int, placeholders []placeholder) error {
	var text strings.Builder
	for _, p := range placeholders {
		text.WriteString(p.before)
		if p.argument == 0 {
			break
		}
		if p.argument >= len(c.args) {
			return errors.New("the format has more placeholders than there are values")
		}
		v := c.args[p.argument]
		value, err := p.spell(v, i)
		if err != nil {
			return err
		}
		text.WriteString(p.pad(value, isNumber(v.Type)))
	}
	out.AppendString(text.String())
	return nil
}

func (p placeholder) spell(v *column.Vector, i int) (string, error) {
	text, isPlain := string(appendText(nil, v, i)), p.verb == "" || p.verb == "s"
	switch {
	case isPlain && !isNumber(v.Type):
		if p.precision >= 0 {
			text = text[:offsetOf(text, int64(p.precision))]
		}
		return text, nil
	case isPlain && p.precision < 0, p.verb == "d" && classOf(v.Type) == integerClass:
	case strings.Contains("xXob", p.verb) && !isPlain && classOf(v.Type) == integerClass:
		text = fmt.Sprintf("%"+p.verb, v.Decimal(i).Rat().Num())
	case !isNumber(v.Type) || !isPlain && !strings.Contains("feEgG", p.verb):
		return "", fmt.Errorf("the format's %q does not suit a value of type %s", p.verb, v.Type)
	case isFinite(v.NearestFloat(i)):
		precision := p.precision
		if precision < 0 {
			precision = 6
		}
		text = strconv.FormatFloat(v.NearestFloat(i), cmp.Or(strings.Trim(p.verb, "s"), "g")[0], precision, 64)
	}
	digits, negative := strings.CutPrefix(text, "-")
	if p.thousands {
		for at := len(digits) - len(strings.TrimLeft(digits, "0123456789")) - 3; at > 0; at -= 3 {
			digits = digits[:at] + "," + digits[at:]
		}
	}
	if negative {
		return "-" + digits, nil
	}
	return p.sign + digits, nil
}

func (p placeholder) pad(text string, isNumber bool) string {
	lacking := max(p.width-utf8.RuneCountInString(text), 0)
	filler := func(n int) string { return strings.Repeat(cmp.Or(p.fill, " "), n) }
	switch {
	case p.align == "^":
		return filler(lacking/2) + text + filler(lacking-lacking/2)
	case p.align == "<" || p.align == "" && !isNumber:
		return text + filler(lacking)
	case p.align == "" && p.fill == "0":
		digits := strings.TrimLeft(text, "+- ")
		return text[:len(text)-len(digits)] + filler(lacking) + digits
	}
	return filler(lacking) + text
}
