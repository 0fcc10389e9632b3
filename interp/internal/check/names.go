package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/sluice/sluice/interp/internal/source"
)

// Names gives the names that any cell may use: Go's, the packages' and the session's.
func (s *Scope) Names() []string {
	return slices.Concat(types.Universe.Names(), slices.Collect(maps.Keys(s.library.Names())), slices.Collect(maps.Keys(s.names)))
}

// NamesAt adds to the scope's Names those of the cell that are in view at pos.
func (u *Unit) NamesAt(pos token.Pos) []string {
	names := slices.AppendSeq(u.cell.scope.Names(), maps.Keys(u.cell.byName))
	for scope := u.Package.Scope().Innermost(pos); scope != nil && scope.Parent() != u.Package.Scope() && scope != u.Package.Scope(); scope = scope.Parent() {
		names = append(names, scope.Names()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, source.Mark) })
}

// Members gives what may follow x and a dot.
func (u *Unit) Members(x ast.Expr) []string {
	if name, ok := x.(*ast.Ident); ok {
		if imported, ok := u.Info.Uses[name].(*types.PkgName); ok {
			return slices.DeleteFunc(imported.Imported().Scope().Names(), func(name string) bool { return !token.IsExported(name) })
		}
	}
	t := u.Info.TypeOf(x)
	if t == nil {
		return nil
	}
	names := u.Fields(t, 4)
	for _, method := range typeutil.IntuitiveMethodSet(t, nil) {
		if u.CanName(method.Obj()) {
			names = append(names, method.Obj().Name())
		}
	}
	return names
}

// CanName reports whether the cell may use a field or method.
func (u *Unit) CanName(obj types.Object) bool { return obj.Exported() || obj.Pkg() == u.Package }

// Fields gives the fields of t, and those promoted through some levels of embedding.
func (u *Unit) Fields(t types.Type, levels int) (names []string) {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	record, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	for field := range record.Fields() {
		if u.CanName(field) {
			names = append(names, field.Name())
		}
		if field.Embedded() && levels > 0 {
			names = append(names, u.Fields(field.Type(), levels-1)...)
		}
	}
	return names
}
