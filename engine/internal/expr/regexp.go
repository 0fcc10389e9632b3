package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
)

func init() {
	const test = "(s text, pattern text, options? text) bool"
	matches := func(out *column.Vector, c *call, i int, p pattern) error {
		out.AppendBool(p.MatchString(c.text(0, i)))
		return nil
	}
	define("Patterns",
		regexpFunction("regexp_matches", test, 2, matches,
			`Whether a part of s matches. Also written "s ~ pattern". The options are i (ignore case), s (. matches a newline) and l (the pattern is plain text).`),
		regexpFunction("regexp_full_match", test, 2, matches, `Whether all of s matches. Also written "s similar to pattern".`),
		regexpFunction("regexp_extract", "(s text, pattern text, group? integer, options? text) text | (s text, pattern text, names list, options? text) struct", 3, extract,
			"The first match, or a group of it, or '' if there is none. With a list of names, a struct of the groups."),
		regexpFunction("regexp_extract_all", "(s text, pattern text, group? integer, options? text) text[]", 3, extractAll, "Every match, or a group of each."),
		regexpFunction("regexp_replace", "(s text, pattern text, new text, options? text) text", 3, replaceMatches,
			`s with the first match replaced, or all with the option g. In new, \1 is the first group.`),
		regexpFunction("regexp_split_to_array, string_split_regex, str_split_regex", "(s text, pattern text, options? text) text[]", 2,
			func(out *column.Vector, c *call, i int, p pattern) error {
				appendTexts(out, p.Split(c.text(0, i), -1))
				return nil
			}, "The parts between matches."),
		function{
			names: "regexp_escape", takes: "(s text) text", help: "The pattern that matches just s.",
			kernel: textRows(func(dst []byte, c *call, i int) ([]byte, error) {
				return append(dst, regexp.QuoteMeta(c.text(0, i))...), nil
			}),
		},
	)
}

type pattern struct {
	*regexp.Regexp
	everyMatch bool
}

// patternParser returns how the call e compiles its pattern. Its options, if any, are argument k.
func patternParser(e *Expr, k int) (func(string) (pattern, error), error) {
	options, known := "", true
	if k < len(e.Args) {
		options, known = constantText(e.Args[k])
	}
	if !known {
		return nil, errors.New("the options of a regular expression must be a constant")
	}
	if strings.Trim(options, "cilsmnpg") != "" || strings.Contains(options, "g") && !e.is("regexp_replace") {
		return nil, fmt.Errorf("%q has an unknown option: they are i, c, s, l, and g for regexp_replace", options)
	}
	flags := ""
	if strings.LastIndex(options, "i") > strings.LastIndex(options, "c") {
		flags += "i"
	}
	if strings.LastIndex(options, "s") > strings.LastIndexAny(options, "mnp") {
		flags += "s"
	}
	return func(text string) (pattern, error) {
		if strings.Contains(options, "l") {
			text = regexp.QuoteMeta(text)
		}
		re, err := regexp.Compile(text) // alone first, so that a message shows what the user wrote
		text = "(?" + flags + ":" + text + ")"
		if e.is("regexp_full_match") {
			text = "^" + text + "$"
		}
		if err == nil && (flags != "" || e.is("regexp_full_match")) {
			re, err = regexp.Compile(text)
		}
		return pattern{re, strings.Contains(options, "g")}, err
	}, nil
}

func regexpFunction(names, takes string, options int, f func(*column.Vector, *call, int, pattern) error, help string) function {
	first, _, _ := strings.Cut(takes, " | ")
	result := resultTypes[parseSignature(first).result]
	build := func(args []*Expr) (*Expr, error) {
		e := apply(firstName(names), result, args...)
		parse, err := patternParser(e, options)
		if err == nil && len(args) > 2 && args[2].Type.Kind == column.List {
			e.Type, err = structOfGroups(fold(args[2]))
		}
		if err != nil {
			return nil, err
		}
		return e, checkConstant(args, 1, func(text string) (pattern, error) {
			p, err := parse(text)
			if err == nil {
				err = checkGroups(e, p)
			}
			return p, err
		})
	}
	newKernel := func(e *Expr) kernel {
		parse, _ := patternParser(e, options) // build has checked
		return parsing(1, parse, f)(e)
	}
	return function{names: names, takes: takes, build: build, kernel: newKernel, fails: unlessConstant(1, options), help: help}
}

func structOfGroups(list *Expr) (*column.Type, error) {
	if !list.isValue() || list.Type.Elem.Kind != column.String {
		return nil, errors.New("the names of the groups must be a constant list of text")
	}
	var fields column.Schema
	names := list.Value.Elems(0)
	for i := range names.Len {
		fields = append(fields, column.Field{Name: names.Str(i), Type: column.StringType, Nullable: true})
	}
	return column.StructOf(fields), checkFieldNames(fields)
}

// checkGroups checks what a call says of the groups of its pattern, where that is constant.
func checkGroups(e *Expr, p pattern) error {
	if len(e.Args) < 3 {
		return nil
	}
	if template, ok := constantText(e.Args[2]); ok && e.is("regexp_replace") {
		_, err := p.expand(nil, template, "", make([]int, 2*p.NumSubexp()+2))
		return err
	}
	if group, ok := constantInt(e.Args[2]); ok {
		return p.checkGroup(group)
	}
	return p.checkGroup(int64(len(e.Type.Fields)))
}

func (p pattern) checkGroup(group int64) error {
	if group < 0 || group > int64(p.NumSubexp()) {
		return fmt.Errorf("the pattern has no group %d: a group is a part in parentheses, and it has %d", group, p.NumSubexp())
	}
	return nil
}

// groupOf returns "" for a group that took no part in the match.
func groupOf(s string, match []int, group int) string {
	if match == nil || match[2*group] < 0 {
		return ""
	}
	return s[match[2*group]:match[2*group+1]]
}

func extract(out *column.Vector, c *call, i int, p pattern) error {
	s, isStruct := c.text(0, i), c.typ.Kind == column.Struct
	group := int64(len(out.Children))
	if !isStruct {
		group = c.integerOr(2, i, 0)
	}
	if err := p.checkGroup(group); err != nil {
		return err
	}
	match := p.FindStringSubmatchIndex(s)
	if !isStruct {
		out.AppendString(groupOf(s, match, int(group)))
		return nil
	}
	for k, child := range out.Children {
		child.AppendString(groupOf(s, match, k+1))
	}
	out.EndStruct()
	return nil
}

func extractAll(out *column.Vector, c *call, i int, p pattern) error {
	s, group := c.text(0, i), c.integerOr(2, i, 0)
	if err := p.checkGroup(group); err != nil {
		return err
	}
	matches := p.FindAllStringSubmatchIndex(s, -1)
	for _, match := range matches {
		if match[2*group] < 0 {
			out.Children[0].AppendNull()
		} else {
			out.Children[0].AppendString(groupOf(s, match, int(group)))
		}
	}
	out.EndList(len(matches))
	return nil
}

func replaceMatches(out *column.Vector, c *call, i int, p pattern) (err error) {
	s, most := c.text(0, i), 1
	if p.everyMatch {
		most = -1
	}
	var text []byte
	end := 0
	for _, match := range p.FindAllStringSubmatchIndex(s, most) {
		if text, err = p.expand(append(text, s[end:match[0]]...), c.text(2, i), s, match); err != nil {
			return err
		}
		end = match[1]
	}
	out.AppendBytes(append(text, s[end:]...))
	return nil
}

// expand appends a template in which \0 to \9 are groups, and \\ is a backslash.
func (p pattern) expand(dst []byte, template, s string, match []int) ([]byte, error) {
	for {
		before, after, found := strings.Cut(template, `\`)
		dst = append(dst, before...)
		switch {
		case !found:
			return dst, nil
		case strings.HasPrefix(after, `\`):
			dst = append(dst, '\\')
		case after == "" || !isDigit(after[0]):
			return nil, errors.New(`in the replacement, a backslash must come before a digit or another backslash`)
		default:
			group := int(after[0] - '0')
			if err := p.checkGroup(int64(group)); err != nil {
				return nil, err
			}
			dst = append(dst, groupOf(s, match, group)...)
		}
		template = after[1:]
	}
}
