// Package extract reads what a session needs to know of a compiled package: a
// table of its symbols, as Go source, and summaries of its documentation.
package extract

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/doc"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"strings"
)

// Symbols gives the entries of a map[string]any literal for a package imported as
// alias: functions by value, variables by address, and types as nil pointers.
// Generics and constants have no value to list. A nil allowed allows every name.
func Symbols(pkg *types.Package, alias string, allowed map[string]bool) string {
	var out strings.Builder
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) || allowed != nil && !allowed[name] {
			continue
		}
		switch obj := pkg.Scope().Lookup(name).(type) {
		case *types.Func:
			if obj.Signature().TypeParams() == nil {
				fmt.Fprintf(&out, "%q: %s.%[1]s,\n", name, alias)
			}
		case *types.Var:
			fmt.Fprintf(&out, "%q: &%s.%[1]s,\n", name, alias)
		case *types.TypeName:
			if holdsValues(obj.Type()) {
				fmt.Fprintf(&out, "%q: (*%s.%[1]s)(nil),\n", name, alias)
			}
		}
	}
	return out.String()
}

func holdsValues(t types.Type) bool {
	if generic, ok := t.(interface{ TypeParams() *types.TypeParamList }); ok && generic.TypeParams() != nil {
		return false
	}
	constraint, ok := t.Underlying().(*types.Interface)
	return !ok || constraint.IsMethodSet()
}

// OnAllPlatforms gives the names that the package in dir declares on every system that Sluice builds for.
func OnAllPlatforms(dir string) (map[string]bool, error) {
	var common map[string]bool
	declared := map[string][]string{}
	for _, platform := range [][2]string{{"linux", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}} {
		context := build.Default
		context.GOOS, context.GOARCH, context.CgoEnabled = platform[0], platform[1], false
		pkg, err := context.ImportDir(dir, 0)
		if err != nil {
			return nil, err
		}
		here := map[string]bool{}
		for _, name := range pkg.GoFiles {
			if declared[name] == nil {
				if declared[name], err = topLevelNames(filepath.Join(dir, name)); err != nil {
					return nil, err
				}
			}
			for _, symbol := range declared[name] {
				here[symbol] = true
			}
		}
		if common == nil {
			common = here
		}
		maps.DeleteFunc(common, func(name string, _ bool) bool { return !here[name] })
	}
	return common, nil
}

func topLevelNames(path string) ([]string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var names []string
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if n.Recv == nil {
				names = append(names, n.Name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, n.Name.Name)
		case *ast.ValueSpec:
			for _, name := range n.Names {
				names = append(names, name.Name)
			}
		}
		return false
	})
	return names, nil
}

// summaryBytes is where a long comment is cut, at the end of a paragraph.
const summaryBytes = 600

// Docs maps "" (the package), "Name" and "Type.Member" to the start of their comments.
func Docs(path string, fileNames []string) (map[string]string, error) {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, name := range fileNames {
		file, err := parser.ParseFile(fset, name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	pkg, err := doc.NewFromFiles(fset, files, path, doc.AllMethods)
	if err != nil {
		return nil, err
	}
	docs := map[string]string{}
	add := func(name, comment string) {
		text := string(pkg.Text(comment))
		if len(text) > summaryBytes {
			if end := strings.Index(text[summaryBytes:], "\n\n"); end >= 0 {
				text = text[:summaryBytes+end]
			}
		}
		text = strings.TrimSpace(text)
		if text != "" {
			docs[name] = text
		}
	}
	addAll := func(prefix string, funcs []*doc.Func, values ...[]*doc.Value) {
		for _, f := range funcs {
			add(prefix+f.Name, f.Doc)
		}
		for _, group := range values {
			for _, v := range group {
				for _, name := range v.Names {
					add(name, v.Doc)
				}
			}
		}
	}
	add("", pkg.Doc)
	addAll("", pkg.Funcs, pkg.Consts, pkg.Vars)
	for _, t := range pkg.Types {
		add(t.Name, t.Doc)
		addAll("", t.Funcs, t.Consts, t.Vars)
		addAll(t.Name+".", t.Methods)
		for n := range ast.Preorder(t.Decl) {
			if member, ok := n.(*ast.Field); ok && len(member.Names) > 0 {
				add(t.Name+"."+member.Names[0].Name, member.Doc.Text()+member.Comment.Text())
			}
		}
	}
	return docs, nil
}
