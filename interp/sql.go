package interp

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

var dataSetType = reflect.TypeFor[*engine.DataSet]()

// sql shows the result of a query. A script prints it.
func (s *Session) sql(in input) error {
	written, previewed := in.text, in.echo == EchoPreview
	if first, rest, _ := strings.Cut(in.text, "\n"); strings.TrimSpace(first) == "" {
		in.text = rest
		in.place.Line++
	}
	query := strings.TrimRight(strings.TrimLeft(in.text, " "), " \t\r\n")
	literal := "`" + query + "`" // It keeps the query's lines, for messages.
	if strings.ContainsAny(query, "`\r\x00\ufeff") {
		literal = strconv.Quote(query)
	}
	in.text, in.echo = s.environment()+".SQL("+literal+")", cmp.Or(in.echo, EchoPrint)
	if _, err := s.runCode(in, in.echo.show); err != nil {
		return err
	}
	s.keep("%sql"+written, previewed)
	return nil
}

// environment gives an expression for the session's environment, even if the name env has been given to something else.
func (s *Session) environment() string {
	s.compiling.Lock()
	defer s.compiling.Unlock()
	if d := s.scope.Lookup("env"); d.Kind == source.Var && d.Value.Type().Elem() == reflect.TypeOf(s.env) {
		return "env"
	}
	return "engine.GetEnvironment()"
}

// describeFunction gives the help of a function of SQL, or "".
func describeFunction(name string) string {
	name = strings.ToLower(name)
	var parts []string
	for _, f := range engine.SQLFunctions() {
		if f.Name != name && !slices.Contains(f.Aliases, name) {
			continue
		}
		text := "SQL: " + strings.Join(f.Usage, "\nSQL: ") + "\n\n" + f.Help
		if len(f.Aliases) > 0 {
			text += "\nAlso named " + strings.Join(f.Aliases, ", ") + "."
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n\n")
}

func functionNames() (names []string) {
	for _, f := range engine.SQLFunctions() {
		names = append(append(names, f.Name), f.Aliases...)
	}
	return names
}

// listFunctions gives the names of SQL's functions, by group.
func listFunctions() string {
	const width = 100
	var lines []string
	group := ""
	for _, f := range engine.SQLFunctions() {
		if f.Group != group {
			group, lines = f.Group, append(lines, "", f.Group, "   ")
		} else if len(lines[len(lines)-1])+len(f.Name) >= width {
			lines = append(lines, "   ")
		}
		lines[len(lines)-1] += " " + f.Name
	}
	return "The functions of expressions and queries. %doc NAME describes one.\n" + strings.Join(lines, "\n")
}

// An sqlText is an expression or a query that the cursor is in, with what it can name.
type sqlText struct {
	before, after string
	isQuery       bool
	escaped       bool // whether it is in a Go string that escapes double quotes
	columns       []engine.Column
	aliases       []engine.Column // the tables of a query, with their columns as fields
	tables        []string
	functions     []string // the user's
}

// These match in the outline of a query, where closed brackets are blank.
var (
	// tableInQuery matches a name, path, call or subquery that may be a table, and the word after it.
	tableInQuery = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(\b(?:from|join|pivot|unpivot)\s+|,\s*)([\pL_][\pL\pN_]*(?:\(\s*\))?|'[^']+'|\(\s*\))(?:\s+as\b)?`)
	})
	// commonTable matches one part of a with clause.
	commonTable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:\bwith\s+(?:recursive\s+)?|,\s*)(([\pL_][\pL\pN_]*)\s*(?:\(\s*\))?\s+as\s*(?:not\s+)?(?:materialized\s*)?\(\s*\))`)
	})
)

// commonTables gives the names that a query's with clauses define before the cursor, and one clause that defines them all.
func commonTables(query, outline string, cursor int) (names []string, clause string) {
	var definitions []string
	for _, at := range commonTable().FindAllStringSubmatchIndex(outline[:cursor], -1) {
		names, definitions = append(names, query[at[4]:at[5]]), append(definitions, query[at[2]:at[3]])
	}
	switch {
	case len(names) == 0:
		return nil, ""
	case strings.Contains(strings.ToLower(outline), "recursive"):
		return names, "with recursive " + strings.Join(definitions, ", ") + " "
	}
	return names, "with " + strings.Join(definitions, ", ") + " "
}

// queryAfter describes a query that stands after some code: the call's opening, or the lines above a %sql.
func (s *Session) queryAfter(code, before, after string) sqlText {
	q := sqlText{before: before, after: after, isQuery: true}
	q.tables, q.functions = s.namedInSQL(code)
	whole, planned := before+after, map[string]bool{}
	outline := split.Outline(whole, len(before))
	common, with := commonTables(whole, outline, len(before))
	q.tables = append(q.tables, common...)
	for _, at := range tableInQuery().FindAllStringSubmatchIndex(outline, -1) {
		table, listed := whole[at[4]:at[5]], whole[at[2]] == ','
		underCursor := at[4] <= len(before) && len(before) <= at[5]
		defined := strings.HasPrefix(strings.TrimSpace(outline[at[1]:]), "(")
		if underCursor || listed && (defined || !slices.Contains(q.tables, table)) {
			continue
		}
		s.compiling.Lock()
		planning := s.planningOfQuery(code, with+"from "+table)
		s.compiling.Unlock()
		for _, ds := range s.inputsOf(planning) {
			alias := firstWord(strings.TrimSpace(whole[at[1]:]))
			q.aliases = append(q.aliases, engine.Column{Name: table, Fields: ds.Schema()}, engine.Column{Name: alias, Fields: ds.Schema()})
			if !planned[table] {
				q.columns, planned[table] = append(q.columns, ds.Schema()...), true
			}
		}
	}
	return q
}

// hasEffect matches SQL whose planning reads standard input, or runs a job.
var hasEffect = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)'-'|\bpivot\b`) })

// planningOfQuery gives the planning of a query that is made where code ends.
func (s *Session) planningOfQuery(code, query string) string {
	if hasEffect().MatchString(query) {
		return ""
	}
	p := s.probe(code + "env.SQL(" + strconv.Quote(query))
	if p == nil || len(p.path) < 2 {
		return ""
	}
	call, _ := p.path[1].(ast.Expr)
	return p.planning(call)
}

// namedInSQL gives the DataSets and the functions that are in view where code ends.
func (s *Session) namedInSQL(code string) (tables, functions []string) {
	tables, functions = namingHost{session: s}.Names()
	registeredTables, registeredFunctions := s.env.Registered()
	tables, functions = append(tables, registeredTables...), append(functions, registeredFunctions...)
	s.compiling.Lock()
	defer s.compiling.Unlock()
	p := s.probe(code + source.Mark + "here")
	if p == nil || len(p.path) == 0 {
		return tables, functions
	}
	at := p.path[0].Pos()
	for _, name := range p.NamesAt(at) {
		if _, obj := p.Package.Scope().Innermost(at).LookupParent(name, at); obj != nil && obj.Pkg() == p.Package {
			if _, isFunction := obj.Type().(*types.Signature); isFunction {
				functions = append(functions, name)
			} else if check.HoldsPlan(obj.Type()) {
				tables = append(tables, name)
			}
		}
	}
	return tables, functions
}

var keywords = strings.Fields(`and asc between case desc distinct else except exclude exists filter from group having ilike
	intersect interval join left like limit null nulls offset order over partition qualify replace select then union using when where with`)

var (
	tableComes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(from|join|pivot|unpivot)\s+$`) })
	// fieldOfTime matches the from in extract(year from at) and its like, which no table follows.
	fieldOfTime = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(\(\s*\w+|\bdistinct)\s+from\s+$`) })
)

// offerInSQL completes the name that the cursor is at.
func (s *Session) offerInSQL(q sqlText) offer {
	quoted := func(name string) string {
		if q.escaped {
			return strings.ReplaceAll(engine.QuoteName(name), `"`, `\"`)
		}
		return engine.QuoteName(name)
	}
	if at := split.OpenQuote(q.before); at >= 0 {
		if q.before[at] == '\'' && tableComes().MatchString(q.before[:at]) {
			return paths(q.before[at+1:])
		}
		o := offer{prefix: q.before[at+1:]}
		if q.before[at] == '"' {
			o.candidates = columnNames(q.columns, "")
		}
		return o
	}

	prefix := q.before[len(strings.TrimRightFunc(q.before, isDotted)):]
	lead := strings.TrimSuffix(q.before, prefix)
	if q.isQuery && tableComes().MatchString(lead) && !fieldOfTime().MatchString(lead) {
		return offer{prefix: prefix, candidates: q.tables}
	}
	if owner, member, dotted := cutLast(prefix, "."); dotted {
		o := offer{prefix: member, spell: quoted}
		if column := findColumn(slices.Concat(q.aliases, q.columns), owner); column != nil {
			o.candidates = columnNames(column.Fields, "")
		} else {
			o.candidates, o.spell = s.namesFor(owner+"."), nil
		}
		return o
	}
	// Columns come alone while any fits, since they are few and wanted most.
	if columns := (offer{prefix, columnNames(q.columns, ""), quoted}); len(columns.matches()) > 0 && (len(prefix) < 3 || !beginsAFunction(prefix)) {
		return columns
	}
	names := slices.Concat(columnNames(q.columns, ""), functionNames(), q.functions, keywords, q.tables)
	return offer{prefix, names, func(name string) string {
		if slices.ContainsFunc(q.columns, func(c engine.Column) bool { return c.Name == name }) {
			return quoted(name)
		}
		return name
	}}
}

func beginsAFunction(prefix string) bool {
	return slices.ContainsFunc(functionNames(), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

func isDotted(r rune) bool { return isNameLetter(r) || r == '.' }

func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

// openCall matches the innermost call that SQL ends within, once the brackets that are closed have been taken out.
var openCall, closedBrackets = regexp.MustCompile(`([\pL_][\pL\pN_.]*)\s*\([^(]*$`), regexp.MustCompile(`\([^()]*\)`)

// inspectSQL describes the column, table or function at the cursor, or else the function whose call it is in.
func (s *Session) inspectSQL(q sqlText) string {
	rest := firstWord(q.after)
	name := q.before[len(strings.TrimRightFunc(q.before, isDotted)):] + rest
	called := strings.HasPrefix(strings.TrimSpace(q.after[len(rest):]), "(")
	for _, name := range []string{q.before + q.after, name} {
		if column := findColumn(slices.Concat(q.columns, q.aliases), name); column != nil && column.Type != "" && !called {
			return strings.TrimSpace(fmt.Sprintf("column %s %s\n%s", name, column.Type, column.Note))
		}
	}
	names, outer := []string{name}, q.before
	for closedBrackets.MatchString(outer) {
		outer = closedBrackets.ReplaceAllString(outer, "")
	}
	if match := openCall.FindStringSubmatch(outer); match != nil {
		names = append(names, match[1])
	}
	for _, name := range names {
		if text := describeFunction(name); text != "" {
			return text
		}
		if slices.Contains(q.functions, name) || slices.Contains(q.tables, name) || strings.Contains(name, ".") {
			if text, found := s.Inspect(name, len(name)); found {
				return text
			}
		}
	}
	return ""
}
