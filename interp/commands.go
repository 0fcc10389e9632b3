package interp

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

// A command is a line that begins with %.
type command struct {
	name, arguments, summary string
	run                      func(*Session, input) error
}

func commands() []command {
	return []command{
		{"help", "", "show this page", (*Session).help},
		{"doc", "NAME", "show the signature and documentation of a name, such as strings.Cut, GroupBy or date_trunc", (*Session).doc},
		{"sql", "QUERY", "show the result of a query, which ends at a semicolon or an empty line", (*Session).sql},
		{"vars", "", "list the session's variables, constants, functions and types", (*Session).vars},
		{"schema", "DS", "show a DataSet's columns, and what its reader decided", (*Session).schema},
		{"struct", "DS NAME", "declare and print a struct for a DataSet's columns", (*Session).declareStruct},
		{"explain", "DS", "show a DataSet's plan, and the tier of each function", (*Session).explain},
		{"time", "CODE", "run code and say how long it took", (*Session).timeCode},
		{"jobs", "", "show the recent jobs, with rows and time for each operator", (*Session).jobs},
		{"load", "FILE", "run a script in this session", (*Session).load},
		{"save", "FILE", "write the cells that succeeded as a script", (*Session).save},
		{"require", "MODULE@VERSION", "let cells import a module's packages; no go.mod is changed", (*Session).require},
		{"reset", "", "forget everything that was declared", func(s *Session, _ input) error { return s.reset() }},
	}
}

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, "%"+c.name)
	}
	return names
}

func (s *Session) runCommand(name string, in input) error {
	if name == "!" {
		return s.shellOrCode(in)
	}
	i := slices.IndexFunc(commands(), func(c command) bool { return c.name == name })
	if i < 0 {
		return fmt.Errorf("unknown command %%%s%s", name, cmp.Or(check.Suggest("%"+name, commandNames()), "; %help lists the commands"))
	}
	c := commands()[i]
	if given := len(strings.Fields(in.text)); given < len(strings.Fields(c.arguments)) || c.arguments == "" && given > 0 {
		return fmt.Errorf("usage: %s", strings.TrimSpace("%"+c.name+" "+c.arguments))
	}
	if name != "time" && name != "sql" {
		in.text = strings.TrimSpace(in.text)
	}
	return c.run(s, in)
}

const introduction = `Type Go. env makes DataSets, and standard packages need no import.

    trips := env.ReadCSV("trips.csv")
    trips
    trips.GroupBy("city").Agg("count(*) as trips", "avg(fare) as fare")

`

func (s *Session) help(input) error {
	text := introduction
	for _, c := range commands() {
		text += fmt.Sprintf("%-24s %s\n", "%"+c.name+" "+c.arguments, c.summary)
	}
	text += fmt.Sprintf("%-24s %s\n", "!COMMAND", "run a shell command")
	_, err := fmt.Print(text, "\nTab completes names, columns and paths. Ctrl-C stops a cell. Try %doc DataSet, %doc agg and %doc functions.\n")
	return err
}

// docOwners are what %doc puts before a name that the session does not know, so that `DataSet.Map` and `GroupBy` are enough.
var docOwners = []string{"", "engine.", "engine.DataSet.", "engine.Environment.", "engine.Grouping.", "engine.Join.", "agg.", "plot.", "plot.Chart.", "display."}

func (s *Session) doc(in input) error {
	name := strings.TrimSuffix(in.text, "()")
	for _, c := range commands() {
		if name == "%"+c.name {
			_, err := fmt.Printf("%s %s\n\n%s\n", name, c.arguments, c.summary)
			return err
		}
	}
	if receiver, ok := strings.CutPrefix(name, "(*"); ok {
		name = strings.Replace(receiver, ")", "", 1)
	}
	if text := s.documentation(name); text != "" {
		_, err := fmt.Println(text)
		return err
	}
	word := lastWord(name)
	known := s.documentedNames(strings.TrimSuffix(name, word))
	return fmt.Errorf("nothing is known of %s%s", name, cmp.Or(check.Suggest(word, known), "; %vars lists the session's names"))
}

// documentedNames gives the names that %doc knows after a qualifier such as "DataSet.", which may be empty.
func (s *Session) documentedNames(qualifier string) (names []string) {
	if qualifier == "" {
		names = functionNames()
	}
	for _, owner := range docOwners {
		names = append(names, s.namesFor(owner+qualifier)...)
	}
	return names
}

// documentation describes a name of Go's, a function of SQL's, or both if they are spelled alike.
func (s *Session) documentation(name string) string {
	if name == "functions" {
		if _, declared := s.Inspect(name, len(name)); !declared {
			return listFunctions()
		}
	}
	var parts []string
	for _, owner := range docOwners {
		if text, found := s.Inspect(owner+name, len(owner+name)); found {
			parts = append(parts, text)
			break
		}
	}
	if text := describeFunction(name); text != "" && (parts == nil || name == strings.ToLower(name)) {
		parts = append([]string{text}, parts...)
	}
	return strings.Join(parts, "\n\n")
}

func (s *Session) vars(in input) error {
	s.compiling.Lock()
	decls := s.scope.Decls()
	s.compiling.Unlock()
	var rows [][]string
	for _, d := range decls {
		// A declaration's text is its keyword, its name and the rest.
		keyword, rest, _ := strings.Cut(signature(d), " ")
		row := []string{d.Name, keyword, strings.Join(strings.Fields(strings.TrimPrefix(rest, d.Name)), " "), ""}
		switch d.Kind {
		case source.Var:
			row[3] = summary(d.Value.Elem())
		case source.Const:
			row[2], row[3] = d.Shape, d.Summary
		case source.Func:
			row[2] = "func" + row[2]
		}
		if d.Kind != source.Import && d.Name != check.Last {
			rows = append(rows, row)
		}
	}
	return display.Table([]string{"Name", "Kind", "Type", "Value"}, rows)
}

// summary describes a value in a few words, without running the user's code.
func summary(v reflect.Value) string {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return fmt.Sprintf("%.60q", v.String())
	case kind == reflect.Slice || kind == reflect.Map || kind == reflect.Array:
		return fmt.Sprint("length ", v.Len())
	case kind <= reflect.Complex128 && v.Type().PkgPath() == "main":
		return fmt.Sprintf("%#v", v)
	case kind <= reflect.Complex128 || v.Type() == reflect.TypeFor[time.Time]():
		return fmt.Sprint(v)
	}
	return ""
}

func (s *Session) timeCode(in input) error {
	start := time.Now()
	if err := s.runAndKeep(in); err != nil {
		return err
	}
	display.Notice("took " + brief(time.Since(start)))
	return nil
}

// brief gives a duration to three or four digits.
func brief(d time.Duration) string {
	unit := time.Microsecond
	for d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}

// shellOrCode runs a line that begins with !, which is Go if it compiles.
func (s *Session) shellOrCode(in input) error {
	line := strings.TrimSpace(in.text)
	in.text = "!" + in.text
	if code, err := split.Parse(in.text, in.place); err == nil {
		s.compiling.Lock()
		_, err = s.scope.Check(code, nil)
		s.compiling.Unlock()
		// `!true` compiles, and is meant as Go too.
		if err == nil {
			return s.runAndKeep(in)
		}
	}
	shell := exec.CommandContext(in.ctx, "sh", "-c", line)
	if runtime.GOOS == "windows" {
		shell = exec.CommandContext(in.ctx, "cmd", "/C", line)
	}
	shell.Stdout, shell.Stderr = os.Stdout, os.Stderr
	if s.options.Stdin == nil && s.runtime.Stdin != nil { // Only a terminal: a pipe holds the next cells.
		shell.Stdin = os.Stdin
	}
	switch err := shell.Run(); {
	case in.ctx.Err() != nil:
		return ErrInterrupted
	case err != nil:
		return errors.New("the shell command failed: " + err.Error())
	}
	s.keep(in.text, false)
	return nil
}
