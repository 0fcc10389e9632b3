package interp

import (
	"go/ast"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

// A Completion offers replacements for code[Start:End].
type Completion struct {
	Start, End int
	Matches    []string
}

// An offer is the candidates for the text that ends at the cursor.
type offer struct {
	prefix     string
	candidates []string
	spell      func(string) string // if not nil, gives what to insert for a candidate
}

// Complete offers the names, commands, columns or paths that fit at cursor, a byte offset in code.
func (s *Session) Complete(code string, cursor int) Completion {
	cursor = max(0, min(cursor, len(code)))
	o := s.offerAt(code, cursor)
	matches := o.matches()
	return Completion{Start: cursor - len(o.prefix), End: cursor + tailLength(o.prefix, code[cursor:], matches), Matches: matches}
}

func (s *Session) offerAt(code string, cursor int) offer {
	before := code[:cursor]
	line := strings.TrimLeft(before[strings.LastIndex(before, "\n")+1:], " \t")
	word := lastWord(before)
	goCode, command := codeBefore(before)
	query, rest, inQuery := queryAt(code, cursor)
	switch quote := split.OpenString(goCode); {
	case line == "%"+word:
		return offer{prefix: line, candidates: commandNames()}
	case inQuery:
		return s.offerInSQL(s.queryAfter(goCode, query, rest))
	case command == "load" || command == "save" || command == "!":
		return paths(line[strings.LastIndexAny(line, " \t!\"")+1:])
	case quote >= 0:
		return s.offerInString(goCode[:quote], goCode[quote:], code[cursor:])
	case command == "doc":
		return offer{prefix: word, candidates: s.documentedNames(strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(line, "%doc"), word)))}
	case strings.HasSuffix(goCode, word):
		return offer{prefix: word, candidates: s.namesFor(strings.TrimSuffix(goCode, word))}
	}
	return offer{prefix: word}
}

func lastWord(text string) string { return text[len(strings.TrimRightFunc(text, isNameLetter)):] }

func firstWord(text string) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, isNameLetter))]
}

// matches gives the candidates that begin with the prefix: in its case if there are any, and else in any.
func (o offer) matches() []string {
	matching := func(fold func(string) string) []string {
		return slices.DeleteFunc(slices.Clone(o.candidates), func(c string) bool {
			return !strings.HasPrefix(fold(c), fold(o.prefix)) || strings.Contains(c, source.Mark)
		})
	}
	matches := matching(func(text string) string { return text })
	if len(matches) == 0 {
		matches = matching(strings.ToLower)
	}
	for i := 0; i < len(matches) && o.spell != nil; i++ {
		matches[i] = o.spell(matches[i])
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}

// tailLength gives how much of the text after the cursor belongs to what is being completed:
// the rest of the word, or more if that spells a match such as "cost total" or data/trips.csv.
func tailLength(prefix, after string, matches []string) (length int) {
	if lastWord(prefix) != "" && len(matches) > 0 {
		length = len(firstWord(after))
	}
	for _, match := range matches {
		rest := match[min(len(prefix), len(match)):]
		if len(rest) <= len(after) && strings.EqualFold(after[:len(rest)], rest) {
			word := 0
			if lastWord(rest) != "" {
				word = len(firstWord(after[len(rest):]))
			}
			length = max(length, len(rest)+word)
		}
	}
	return length
}

// namesFor gives the names that may follow code.
func (s *Session) namesFor(code string) []string {
	s.compiling.Lock()
	p := s.probe(code + source.Mark + "here")
	names := s.namesAt(p, code)
	planning, side := p.recordParameter()
	s.compiling.Unlock()

	inputs := s.inputsOf(planning)
	if len(inputs) == 0 {
		return names
	}
	var fields []string
	for _, column := range inputs[min(side, len(inputs)-1)].Schema() {
		fields = append(fields, fieldName(column.Name))
	}
	return slices.DeleteFunc(fields, func(name string) bool { return !token.IsExported(name) })
}

func (s *Session) namesAt(p *probe, code string) []string {
	if strings.HasSuffix(strings.TrimSpace(code), ".") {
		if p == nil || len(p.path) < 2 {
			return nil
		}
		selector, ok := p.path[1].(*ast.SelectorExpr)
		if !ok {
			return nil
		}
		return p.Members(selector.X)
	}

	var names []string
	for keyword := token.BREAK; keyword <= token.VAR; keyword++ {
		names = append(names, keyword.String())
	}
	if p == nil || len(p.path) < 2 {
		return append(names, s.scope.Names()...)
	}
	names = append(names, p.NamesAt(p.path[0].Pos())...)
	if literal, ok := p.path[1].(*ast.CompositeLit); ok && p.Info.TypeOf(literal) != nil {
		fields := p.Fields(p.Info.TypeOf(literal), 0)
		if len(fields) > 0 && strings.HasSuffix(strings.TrimSpace(code), "{") {
			return fields
		}
		names = append(names, fields...)
	}
	return names
}

// recordParameter looks for a cursor at a field's name in `ds.Filter(func(r struct{ Name`.
// It gives the planning of ds, and which side of a join the parameter takes.
func (p *probe) recordParameter() (planning string, side int) {
	if p == nil || len(p.path) < 4 {
		return "", 0
	}
	field, isField := p.path[1].(*ast.Field)
	_, inStruct := p.path[3].(*ast.StructType)
	a := p.argumentAt()
	if !isField || !inStruct || a == nil || len(field.Names) > 0 && field.Type == p.path[0] {
		return "", 0
	}
	for _, n := range p.path {
		if function, ok := n.(*ast.FuncType); ok {
			side = max(0, slices.IndexFunc(function.Params.List, func(f *ast.Field) bool { return f.End() >= field.End() }))
		}
	}
	if a.callee.Name() == "EqualTo" {
		side = 1
	}
	return p.planning(p.subjectOf(a)), side
}

// A stringArgument is what is known of a string that the cursor is in.
type stringArgument struct {
	isPath, isQuery bool
	columns         []engine.Column // that it may name
}

// stringAfter describes a string that opens after code.
func (s *Session) stringAfter(code string) stringArgument {
	s.compiling.Lock()
	var a *argument
	var planning string
	p := s.probe(code + `""`)
	if p != nil {
		a = p.argumentAt()
	}
	if a != nil {
		planning = p.planning(p.subjectOf(a))
	}
	s.compiling.Unlock()

	switch {
	case a != nil && a.callee.Name() == "SQL":
		return stringArgument{isQuery: a.index == 0}
	case a == nil || strings.Contains(strings.ToLower(a.parameter()), "path"):
		return stringArgument{isPath: true}
	case slices.Contains([]string{"As", "Name", "Title"}, a.callee.Name()):
		return stringArgument{}
	case planning == "":
		return stringArgument{isPath: true}
	}
	var described stringArgument
	for _, ds := range sidesFor(a.callee.Name(), s.inputsOf(planning)) {
		described.columns = append(described.columns, ds.Schema()...)
	}
	return described
}

// sidesFor picks, from the inputs of a join or CoGroup, those whose columns a method takes.
func sidesFor(method string, inputs []*engine.DataSet) []*engine.DataSet {
	switch {
	case len(inputs) < 2 || method == "On":
		return inputs
	case method == "EqualTo" || method == "SortSecondGroup":
		return inputs[1:]
	}
	return inputs[:1]
}

// offerInString completes a string. open is its quote and its text up to the cursor, and after the rest of the cell.
func (s *Session) offerInString(code, open, after string) offer {
	described, text := s.stringAfter(code), open[1:]
	if described.isPath {
		return paths(text)
	}
	whole := offer{prefix: text, candidates: columnNames(described.columns, text)}
	if !described.isQuery && (len(whole.matches()) > 0 || len(described.columns) == 0) {
		return whole
	}
	return s.offerInSQL(s.sqlInString(code, open, after, described))
}

var restOfString = regexp.MustCompile(`^(?:[^"\\\n]|\\.)*`)

// sqlInString describes the expression or query in a string.
func (s *Session) sqlInString(code, open, after string, described stringArgument) sqlText {
	before, escaped := open[1:], open[0] == '"'
	if escaped {
		plain := strings.NewReplacer(`\"`, `"`, `\n`, "\n", `\t`, "\t")
		before, after = plain.Replace(before), plain.Replace(restOfString.FindString(after))
	} else {
		after, _, _ = strings.Cut(after, "`")
	}
	q := sqlText{before: before, after: after, columns: described.columns}
	if described.isQuery {
		q = s.queryAfter(code, before, after)
	} else {
		_, q.functions = s.namedInSQL(code)
	}
	q.escaped = escaped
	return q
}

// columnNames gives the names of the columns, and of the nested fields of those that prefix goes into.
func columnNames(columns []engine.Column, prefix string) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
		n := len(column.Name) + 1
		if len(prefix) >= n && strings.EqualFold(prefix[:n], column.Name+".") {
			for _, nested := range columnNames(column.Fields, prefix[n:]) {
				names = append(names, column.Name+"."+nested)
			}
		}
	}
	return names
}

// paths offers the entries of the folder that prefix is in.
func paths(prefix string) offer {
	folder, name := filepath.Split(prefix)
	entries, _ := os.ReadDir(pathOf(folder + "."))
	o := offer{prefix: prefix}
	for _, entry := range entries {
		path := folder + entry.Name()
		if entry.IsDir() {
			path += "/"
		}
		if strings.HasPrefix(name, ".") || !strings.HasPrefix(entry.Name(), ".") {
			o.candidates = append(o.candidates, path)
		}
	}
	return o
}
