package interp

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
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
		prefix = line
		for _, c := range commands() {
			candidates = append(candidates, "%"+c.name)
		}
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
		return p.members(selector.X)
	}

	names := slices.Concat(types.Universe.Names(), slices.Collect(maps.Keys(s.library.Names())))
	for keyword := token.BREAK; keyword <= token.VAR; keyword++ {
		names = append(names, keyword.String())
	}
	for _, d := range s.scope.Decls() {
		names = append(names, d.Name)
	}
	if p == nil || len(p.path) < 2 {
		return names
	}
	for _, d := range p.Declared() {
		if d.Kind != source.Method {
			names = append(names, d.Name)
		}
	}
	for scope := p.Package.Scope().Innermost(p.path[0].Pos()); scope != nil && scope.Parent() != p.Package.Scope(); scope = scope.Parent() {
		names = append(names, scope.Names()...)
	}
	if literal, ok := p.path[1].(*ast.CompositeLit); ok && p.Info.TypeOf(literal) != nil {
		if fields := p.fields(p.Info.TypeOf(literal), 0); len(fields) > 0 && strings.HasSuffix(strings.TrimSpace(code), "{") {
			return fields
		} else {
			names = append(names, fields...)
		}
	}
	return names
}

// members gives what may follow x and a dot.
func (p *probe) members(x ast.Expr) []string {
	if name, ok := x.(*ast.Ident); ok {
		if imported, ok := p.Info.Uses[name].(*types.PkgName); ok {
			return slices.DeleteFunc(imported.Imported().Scope().Names(), func(name string) bool { return !token.IsExported(name) })
		}
	}
	t := p.Info.TypeOf(x)
	if t == nil {
		return nil
	}
	names := p.fields(t, 4)
	for _, method := range typeutil.IntuitiveMethodSet(t, nil) {
		if p.canName(method.Obj()) {
			names = append(names, method.Obj().Name())
		}
	}
	return names
}

func (p *probe) canName(obj types.Object) bool { return obj.Exported() || obj.Pkg() == p.Package }

// fields gives the fields of t, and those promoted through some levels of embedding.
func (p *probe) fields(t types.Type, levels int) (names []string) {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	record, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	for field := range record.Fields() {
		if p.canName(field) {
			names = append(names, field.Name())
		}
		if field.Embedded() && levels > 0 {
			names = append(names, p.fields(field.Type(), levels-1)...)
		}
	}
	return names
}

// stringsFor gives what may stand in a string that opens after code: columns in a DataSet's call, else paths.
func (s *Session) stringsFor(code, prefix string) []string {
	s.compiling.Lock()
	var expressions []string
	if p := s.probe(code + `""`); p != nil {
		expressions = p.dataSetsInView()
	}
	s.compiling.Unlock()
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
		subject := receiver(call)
		if callee.Signature().Recv() == nil && len(call.Args) > 1 {
			subject = call.Args[0] // as in plot.Bar(ds, x, y)
		}
		for subject != nil {
			if t := p.Info.TypeOf(subject); t != nil && t.String() == "*"+library.EnginePath+".DataSet" && p.onlyPlans(subject) {
				expressions = append(expressions, p.textOf(subject))
			}
			inner, _ := subject.(*ast.CallExpr)
			if subject = receiver(inner); inner != nil && len(inner.Args) > 1 && p.Info.TypeOf(subject) == nil {
				subject = inner.Args[0]
			}
		}
		if len(expressions) > 0 || callee.Pkg().Name() != "agg" {
			break
		}
	}
	return expressions
}

func receiver(call *ast.CallExpr) ast.Expr {
	if call != nil {
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
			return selector.X
		}
	}
	return nil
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
	listed := folder + "."
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(folder, "~/") {
		listed = home + listed[1:]
	}
	entries, _ := os.ReadDir(listed)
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
