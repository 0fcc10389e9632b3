package library

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"runtime"
	"slices"
	"strings"
)

// A Source is an added package that has generics. It is compiled, but a session can instantiate those itself.
type Source struct {
	Generic
	pkg *types.Package
	// uses lists the compiled functions and variables that the generics may need, by LinkName, and values holds them.
	uses   []types.Object
	values []any
}

// addSource checks a package's declarations and the bodies of its generics, and reports whether they are sound.
func (l *Library) addSource(path string, files []string, goVersion string) bool {
	s := &Source{Generic: Generic{Info: NewInfo()}}
	for _, text := range files {
		file, err := parser.ParseFile(l.Fset, path, text, parser.SkipObjectResolution)
		if err != nil {
			return false
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && !isGeneric(f) {
				f.Body = nil
			}
		}
		s.Files = append(s.Files, file)
	}
	sound := true
	config := types.Config{
		Importer: l, GoVersion: goVersion, Sizes: types.SizesFor("gc", runtime.GOARCH),
		// The soft errors are for the imports that only the other bodies used.
		Error: func(err error) { sound = sound && err.(types.Error).Soft },
	}
	s.pkg, _ = config.Check(path, l.Fset, s.Files, s.Info)
	if !sound {
		return false
	}
	s.uses = l.usesOf(s)
	l.compiled[path], l.imported[path], l.sources = s.pkg, s.pkg, append(l.sources, s)
	return true
}

func isGeneric(f *ast.FuncDecl) bool {
	if f.Recv == nil {
		return f.Type.TypeParams != nil
	}
	for n := range ast.Preorder(f.Recv) {
		switch n.(type) {
		case *ast.IndexExpr, *ast.IndexListExpr:
			return true
		}
	}
	return false
}

// usesOf finds what generics name, and the methods of the types of their expressions.
func (l *Library) usesOf(s *Source) []types.Object {
	uses := map[string]types.Object{}
	add := func(obj types.Object) {
		if name := LinkName(obj); name != "" && (obj.Pkg() == s.pkg || !l.isBuiltIn(obj.Pkg().Path())) {
			uses[name] = obj
		}
	}
	addMethods := func(t types.Type) {
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem()
		}
		for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
			add(selection.Obj())
		}
	}
	seen := map[types.Type]bool{}
	for _, file := range s.Files {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Body == nil || isVar(decl) {
				continue
			}
			for n := range ast.Preorder(decl) {
				if id, ok := n.(*ast.Ident); ok && s.Info.Uses[id] != nil {
					add(s.Info.Uses[id])
				}
				if expression, ok := n.(ast.Expr); ok && s.Info.TypeOf(expression) != nil && !seen[s.Info.TypeOf(expression)] {
					seen[s.Info.TypeOf(expression)] = true
					addMethods(s.Info.TypeOf(expression))
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(uses), func(a, b types.Object) int { return cmp.Compare(LinkName(a), LinkName(b)) })
}

func isVar(decl ast.Decl) bool {
	general, ok := decl.(*ast.GenDecl)
	return ok && general.Tok == token.VAR
}

// isBuiltIn reports whether a path is of the standard library, whose names the linker does not hand out.
func (l *Library) isBuiltIn(path string) bool {
	root, _, _ := strings.Cut(path, "/")
	_, listed := l.entries[path]
	return listed && l.addedDocs[path] == nil || slices.Contains([]string{"internal", "testing", "embed", "plugin", "expvar", "runtime", "syscall"}, root)
}

// LinkName gives the linker's name for a package's variable, function or method. It gives "" for anything else, and for a generic.
func LinkName(obj types.Object) string {
	if obj.Pkg() == nil || obj.Name() == "_" {
		return ""
	}
	path := obj.Pkg().Path()
	last := strings.LastIndex(path, "/") + 1
	prefix := path[:last] + strings.ReplaceAll(path[last:], ".", "%2e") + "."
	f, isFunc := obj.(*types.Func)
	if _, isVar := obj.(*types.Var); obj.Parent() == obj.Pkg().Scope() && (isVar || isFunc && f.Signature().TypeParams() == nil) {
		return prefix + obj.Name()
	}
	if !isFunc || f.Signature().Recv() == nil {
		return ""
	}
	receiver, format := types.Unalias(f.Signature().Recv().Type()), "%s.%s"
	if pointer, ok := receiver.(*types.Pointer); ok {
		receiver, format = types.Unalias(pointer.Elem()), "(*%s).%s"
	}
	named, ok := receiver.(*types.Named)
	if !ok || named.TypeParams() != nil || types.IsInterface(named) {
		return ""
	}
	return prefix + fmt.Sprintf(format, named.Obj().Name(), f.Name())
}

// Source gives the source of an added package that has generics, or else nil.
func (l *Library) Source(pkg *types.Package) *Source {
	if i := slices.IndexFunc(l.sources, func(s *Source) bool { return s.pkg == pkg }); i >= 0 {
		return l.sources[i]
	}
	return nil
}

// Private gives a function, or the address of a variable, that some generic uses and that no table of symbols has.
// Its type is not the object's. It is nil if no generic uses the object.
func (l *Library) Private(obj types.Object) (any, error) {
	name := LinkName(obj)
	for _, s := range l.sources {
		i, found := slices.BinarySearchFunc(s.uses, name, func(use types.Object, name string) int { return cmp.Compare(LinkName(use), name) })
		if !found {
			continue
		}
		if err := l.LoadPrivate(s); err != nil {
			return nil, err
		}
		return s.values[i], nil
	}
	return nil, nil
}

// LoadPrivate loads all that the generics of a package use, and so the types that those use.
func (l *Library) LoadPrivate(s *Source) (err error) {
	if s.values == nil && len(s.uses) > 0 {
		s.values, err = l.Reach(s.pkg.Path(), s.uses)
	}
	return err
}
