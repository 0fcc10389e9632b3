package interp

import (
	"fmt"
	"go/format"
	"go/token"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp/internal/source"
)

func (s *Session) declareStruct(in input) error {
	cut := strings.LastIndexFunc(in.text, unicode.IsSpace)
	name := in.text[cut+1:]
	if !token.IsIdentifier(name) {
		return fmt.Errorf("%s cannot name a type; usage: %%struct DS NAME", name)
	}
	in.text = in.text[:cut]
	ds, err := s.dataSet(in)
	if err != nil {
		return err
	}
	text, err := format.Source([]byte("type " + name + " struct {\n" + s.structFields(ds.Schema()) + "}\n"))
	if err != nil {
		return err
	}
	in.text = string(text)
	if err := s.runAndKeep(in); err != nil {
		return err
	}
	_, err = fmt.Print(in.text)
	return err
}

// unspeakable matches what counts in a column's name and is lost in a field's: a sign such as %, or a gap between digits.
var unspeakable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[%％‰‱'′\p{Sm}]|\p{Pd}\PL*$|^\PL*\p{Pd}| \p{Pd}\S|\pN[^\pL\pN]+\pN|^\PL*\pL[^\pL\pN]+$`)
})

func (s *Session) structFields(columns []engine.Column) string {
	alike := map[string]int{}
	for _, c := range columns {
		alike[strings.ToLower(fieldName(c.Name))]++
	}
	var text string
	taken := map[string]bool{}
	for _, c := range columns {
		name := fieldName(c.Name)
		tagged := alike[strings.ToLower(name)] > 1 || unspeakable().MatchString(c.Name)
		if !token.IsExported(name) {
			name, tagged = "X"+name, true
		}
		for base, n := name, 2; taken[name]; n++ {
			name, tagged = base+strconv.Itoa(n), true
		}
		taken[name] = true

		text += name + " " + s.fieldType(c)
		if tag := "col:" + strconv.Quote(c.Name); tagged && strconv.CanBackquote(tag) {
			text += " `" + tag + "`"
		} else if tagged {
			text += " " + strconv.Quote(tag)
		}
		text += "\n"
	}
	return text
}

// fieldType spells the type of a field that takes a column. An object with known fields becomes a struct.
func (s *Session) fieldType(c engine.Column) string {
	spelled := s.runtime.Types.Text(c.Go)
	text, kind := spelled.String(), c.Go.Kind()
	switch {
	case c.Go == reflect.TypeFor[engine.Decimal]() || c.Go == reflect.TypeFor[engine.Date]():
		text = "engine." + c.Go.Name()
	case kind == reflect.Map && len(c.Fields) > 0:
		text, kind = "struct {\n"+s.structFields(c.Fields)+"}", reflect.Struct
	case c.Go == reflect.TypeFor[[]any]() && c.Elem != nil:
		text = "[]" + s.fieldType(*c.Elem)
	case slices.ContainsFunc(spelled, cannotBeNamed):
		return "any"
	}
	// A missing number, time or object needs a pointer. Missing text reads as "", and the other kinds have a nil.
	if c.Nullable && (kind <= reflect.Complex128 || kind == reflect.Struct) {
		return "*" + text
	}
	return text
}

func cannotBeNamed(piece source.Piece) bool {
	switch piece.(type) {
	case source.Hidden, source.Local:
		return true
	}
	return false
}

// fieldName turns "body_mass (g)" into BodyMassG, which the engine matches with it.
func fieldName(column string) string {
	var name string
	for _, word := range strings.FieldsFunc(column, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(word)
		letters[0] = unicode.ToUpper(letters[0])
		if slices.Contains([]string{"id", "url", "ip"}, word) {
			letters = []rune(strings.ToUpper(word))
		}
		name += string(letters)
	}
	return name
}
