package interp

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

// A Completion offers replacements for code[Start:End].
type Completion struct {
	Start, End int
	Matches    []string
}

// Complete offers the names, commands, columns or paths that fit at cursor, a byte offset in code.
func (s *Session) Complete(code string, cursor int) Completion {
	before := code[:max(0, min(cursor, len(code)))]
	line := strings.TrimLeft(before[strings.LastIndex(before, "\n")+1:], " \t")
	prefix := before[len(strings.TrimRightFunc(before, isNameLetter)):]
	goCode, command := codeBefore(before)
	var candidates []string
	switch quote := split.OpenString(goCode); {
	case line == "%"+prefix:
		prefix, candidates = line, commandNames()
	case command == "load" || command == "save" || command == "!":
		prefix = line[strings.LastIndexAny(line, " \t!")+1:]
		candidates = paths(prefix)
	case quote >= 0:
		prefix = goCode[quote+1:]
		candidates = s.stringsFor(goCode[:quote], prefix)
	case strings.HasSuffix(goCode, prefix):
		candidates = s.namesFor(strings.TrimSuffix(goCode, prefix))
	}

	matching := func(fold func(string) string) []string {
		return slices.DeleteFunc(slices.Clone(candidates), func(c string) bool {
			return !strings.HasPrefix(fold(c), fold(prefix)) || strings.Contains(c, source.Mark)
		})
	}
	matches := matching(func(text string) string { return text })
	if len(matches) == 0 {
		matches = matching(strings.ToLower)
	}
	slices.Sort(matches)
	return Completion{Start: len(before) - len(prefix), End: len(before), Matches: slices.Compact(matches)}
}

// namesFor gives the names that may follow code.
func (s *Session) namesFor(code string) []string {
	s.compiling.Lock()
	defer s.compiling.Unlock()
	p := s.probe(code + source.Mark + "here")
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

// stringsFor gives what may stand in a string that opens after code: columns in a DataSet's call, else paths.
func (s *Session) stringsFor(code, prefix string) []string {
	expressions := s.dataSetsBefore(code)
	if len(expressions) == 0 {
		return paths(prefix)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, text := range expressions {
		ds, err := s.dataSet(input{ctx: ctx, text: text, place: source.Place{Origin: &source.Origin{}}})
		if err != nil {
			continue
		}
		var names []string
		for _, column := range ds.Schema() {
			names = append(names, column.Name)
		}
		return names
	}
	return nil
}

func (s *Session) dataSetsBefore(code string) []string {
	s.compiling.Lock()
	defer s.compiling.Unlock()
	if p := s.probe(code + `""`); p != nil {
		return p.dataSetsInView()
	}
	return nil
}

// dataSetsInView gives the DataSets whose columns the string at the cursor may name, best first.
func (p *probe) dataSetsInView() (expressions []string) {
	for _, n := range p.path {
		if _, inFunction := n.(*ast.FuncLit); inFunction {
			break
		}
		call, ok := n.(*ast.CallExpr)
		if !ok {
			continue
		}
		callee, _ := typeutil.Callee(p.Info, call).(*types.Func)
		if callee == nil || !library.IsOwn(callee.Pkg()) || strings.HasPrefix(callee.Name(), "Write") {
			break
		}
		for subject := p.subjectOf(call, callee.Name() == "EqualTo"); subject != nil; {
			if p.isPlan(subject) {
				expressions = append(expressions, p.withDefinitions(subject), p.textOf(subject))
			}
			inner, _ := subject.(*ast.CallExpr)
			subject = p.subjectOf(inner, callee.Name() == "EqualTo" && len(expressions) == 0)
		}
		if len(expressions) > 0 || callee.Pkg().Name() != "agg" {
			break
		}
	}
	return expressions
}

// subjectOf gives what a call works on: its receiver, the ds of plot.Bar(ds, x, y) or, if rightSide, the b of a.Join(b).
func (p *probe) subjectOf(call *ast.CallExpr, rightSide bool) ast.Expr {
	if call == nil {
		return nil
	}
	selector, ok := call.Fun.(*ast.SelectorExpr)
	isMethod := ok && p.Info.Selections[selector] != nil
	switch {
	case len(call.Args) > 0 && (rightSide || !isMethod) && p.isPlan(call.Args[0]):
		return call.Args[0]
	case isMethod:
		return selector.X
	}
	return nil
}

func (p *probe) isPlan(x ast.Expr) bool {
	t := p.Info.TypeOf(x)
	return t != nil && t.String() == "*"+library.EnginePath+".DataSet" && p.onlyPlans(x)
}

// withDefinitions gives an expression for x that first plans the DataSets which the cell names above it.
func (p *probe) withDefinitions(x ast.Expr) string {
	text := "return " + p.textOf(x)
	for _, stmt := range slices.Backward(p.Statements()) {
		assign, ok := stmt.(*ast.AssignStmt)
		if ok && assign.End() < x.Pos() && len(assign.Lhs) == 1 && p.isPlan(assign.Rhs[0]) {
			text = p.textOf(assign.Lhs[0]) + " := " + p.textOf(assign.Rhs[0]) + "\n{" + text + "}"
		}
	}
	return "func() any {" + text + "}()"
}

// onlyPlans reports whether evaluating x would do no more than build a plan.
func (p *probe) onlyPlans(x ast.Expr) bool {
	safe := true
	ast.Inspect(x, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.UnaryExpr:
			safe = safe && n.Op != token.ARROW
		case *ast.CallExpr:
			callee, _ := typeutil.Callee(p.Info, n).(*types.Func)
			safe = safe && callee != nil && library.IsOwn(callee.Pkg()) && callee.Signature().Results().Len() == 1 &&
				!slices.Contains([]string{"Pivot", "Iterate", "IterateDelta", "FromCollection", "Uncache"}, callee.Name()) &&
				callee.Signature().Results().At(0).Type().String() != "error"
		}
		return safe
	})
	return safe
}

// paths gives the entries of the folder that prefix is in.
func paths(prefix string) []string {
	folder, name := filepath.Split(prefix)
	entries, _ := os.ReadDir(pathOf(folder + "."))
	var list []string
	for _, entry := range entries {
		path := folder + entry.Name()
		if entry.IsDir() {
			path += "/"
		}
		if strings.HasPrefix(name, ".") || !strings.HasPrefix(entry.Name(), ".") {
			list = append(list, path)
		}
	}
	return list
}
