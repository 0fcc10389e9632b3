package interp

import (
	"fmt"
	"go/format"
	"go/token"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/engine"
)

// dataSet evaluates a command's argument.
func (s *Session) dataSet(in input) (*engine.DataSet, error) {
	value, err := s.evaluate(in)
	if err != nil {
		return nil, err
	}
	ds, ok := value.(*engine.DataSet)
	if !ok || ds == nil {
		return nil, fmt.Errorf("%s is not a DataSet (it is %T)", in.text, value)
	}
	return ds, ds.Err()
}

func (s *Session) schema(in input) error {
	ds, err := s.dataSet(in)
	if err != nil {
		return err
	}
	header := []string{"Column", "Type"}
	noted := slices.ContainsFunc(ds.Schema(), func(c engine.Column) bool { return c.Note != "" })
	if noted {
		header = append(header, "Note")
	}
	var rows [][]string
	for _, c := range ds.Schema() {
		rows = append(rows, []string{c.Name, c.Type, c.Note}[:len(header)])
	}
	if err := display.Table(header, rows); err != nil {
		return err
	}
	for _, note := range ds.SourceNotes() {
		fmt.Println(note)
	}
	return nil
}

func (s *Session) explain(in input) error {
	ds, err := s.dataSet(in)
	if err != nil {
		return err
	}
	_, err = fmt.Println(strings.TrimRight(ds.Explain(), "\n"))
	return err
}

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

func (s *Session) structFields(columns []engine.Column) string {
	alike := map[string]int{}
	for _, c := range columns {
		alike[strings.ToLower(fieldName(c.Name))]++
	}
	var text string
	taken := map[string]bool{}
	for _, c := range columns {
		name := fieldName(c.Name)
		tagged := alike[strings.ToLower(name)] > 1
		if !token.IsExported(name) {
			name, tagged = "X"+name, true
		}
		for base, n := name, 2; taken[name]; n++ {
			name, tagged = base+strconv.Itoa(n), true
		}
		taken[name] = true

		t := c.Go
		// A missing number or time needs a pointer. Missing text reads as "", and the other kinds have a nil.
		if c.Nullable && (t.Kind() <= reflect.Complex128 || t.Kind() == reflect.Struct) {
			t = reflect.PointerTo(t)
		}
		text += name + " " + s.runtime.Types.Text(t).String()
		if tag := "col:" + strconv.Quote(c.Name); tagged && strconv.CanBackquote(tag) {
			text += " `" + tag + "`"
		} else if tagged {
			text += " " + strconv.Quote(tag)
		}
		text += "\n"
	}
	return text
}

// fieldName turns "body_mass (g)" into BodyMassG, which the engine matches with it.
func fieldName(column string) string {
	var name string
	for _, word := range strings.FieldsFunc(column, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(word)
		if letters[0] = unicode.ToUpper(letters[0]); slices.Contains([]string{"id", "url", "ip"}, word) {
			letters = []rune(strings.ToUpper(word))
		}
		name += string(letters)
	}
	return name
}

// mostJobs is how many jobs %jobs lists.
const mostJobs = 10

func (s *Session) jobs(input) error {
	jobs := engine.Jobs()
	if len(jobs) == 0 {
		display.Notice("no job has run yet")
		return nil
	}
	var rows [][]string
	var failures string
	for _, job := range jobs[max(0, len(jobs)-mostJobs):] {
		rows = append(rows, []string{job.Name, job.State, "", brief(job.Elapsed)})
		if failure, _, _ := strings.Cut(job.Failure, "\n"); failure != "" {
			failures += job.Name + " failed: " + failure + "\n"
		}
		for _, op := range job.Operators {
			rows = append(rows, []string{"· " + op.Name, "", strconv.FormatInt(op.Rows, 10), brief(op.Time)})
		}
	}
	if err := display.Table([]string{"Job and operators", "State", "Rows", "Time"}, rows); err != nil {
		return err
	}
	_, err := fmt.Print(failures)
	return err
}
