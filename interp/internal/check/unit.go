package check

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"runtime"
	"slices"
	"sort"
	"strings"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

// A Unit is a checked cell with its prelude.
type Unit struct {
	Package *types.Package
	File    *ast.File
	Info    *types.Info

	cell      *cell
	names     *source.File
	text      string
	headSize  int // of the text before the first stretch
	tokens    *token.File
	stretches []stretch
	errors    []types.Error
	methods   map[*types.Func]*source.Decl
	changed   []*source.Decl
}

// Check checks code. roots are further types to have in the unit. After a type
// error the unit is still good for reading what was understood.
func (s *Scope) Check(code *split.Code, roots []source.Text) (*Unit, error) {
	c, err := newCell(s, code)
	if err != nil {
		return nil, err
	}
	c.roots = roots
	for {
		u, err := c.assemble().check()
		if err != nil {
			return nil, err
		}
		if u.rewrite() {
			s.library.Fset.RemoveFile(u.tokens)
			continue
		}
		if err := u.failure(); err != nil {
			return u, err
		}
		if !code.Program {
			u.Info.InitOrder = nil // The entry gives variables their values.
		}
		u.linkMethods()
		return u, nil
	}
}

// Import implements types.Importer.
func (a *assembler) Import(path string) (*types.Package, error) {
	if path == hiddenPath {
		a.hidden.MarkComplete()
		return a.hidden, nil
	}
	return a.scope.library.Import(path)
}

func (a *assembler) check() (*Unit, error) {
	// The package is not named main, so that main is a name like any other.
	head := "package session\n" + a.names.Imports()
	u := &Unit{cell: a.cell, names: a.names, text: head + a.out.String(), headSize: len(head), stretches: a.stretches, Info: library.NewInfo()}
	fset := a.scope.library.Fset
	var err error
	if u.File, err = parser.ParseFile(fset, "", u.text, parser.SkipObjectResolution); err != nil {
		return nil, &source.Error{Place: a.code.Start, Message: "syntax error: " + source.Plain(err.Error())}
	}
	u.tokens = fset.File(u.File.Pos())
	config := types.Config{
		Importer: a,
		Sizes:    types.SizesFor("gc", runtime.GOARCH),
		Error:    func(err error) { u.errors = append(u.errors, err.(types.Error)) },
	}
	u.Package, _ = config.Check("main", fset, []*ast.File{u.File}, u.Info)
	return u, nil
}

func (u *Unit) offset(pos token.Pos) int { return int(pos) - u.tokens.Base() }

// Source gives a stretch of the unit's text.
func (u *Unit) Source(start, end token.Pos) string { return u.text[u.offset(start):u.offset(end)] }

// stretchAt gives the stretch that holds pos, advanced to pos.
func (u *Unit) stretchAt(pos token.Pos) stretch {
	at := u.offset(pos) - u.headSize
	if at < 0 || u.offset(pos) > len(u.text) {
		return stretch{offset: -1}
	}
	s := u.stretches[sort.Search(len(u.stretches), func(i int) bool { return u.stretches[i].at > at })-1]
	line := func(offset int) int { return u.tokens.PositionFor(u.tokens.Pos(offset+u.headSize), false).Line }
	s.place.Line += line(at) - line(s.at)
	if s.offset >= 0 {
		s.offset += at - s.at
	}
	return s
}

// Place gives the user's line for pos. Its Origin is nil for code that is not the user's.
func (u *Unit) Place(pos token.Pos) source.Place { return u.stretchAt(pos).place.Home() }

// Offset gives the index of pos in the cell's text, or -1.
func (u *Unit) Offset(pos token.Pos) int {
	if s := u.stretchAt(pos); !s.probe {
		return s.offset
	}
	return -1
}

// Decl gives the session's declaration of a package-level object or a method, or nil.
func (u *Unit) Decl(obj types.Object) *source.Decl {
	if f, ok := obj.(*types.Func); ok && f.Signature().Recv() != nil {
		return u.methods[f.Origin()]
	}
	_, imported := obj.(*types.PkgName)
	if obj == nil || !imported && obj.Parent() != u.Package.Scope() {
		return nil
	}
	d, _ := u.names.Meaning(obj.Name()).(*source.Decl)
	return d
}

// Object gives the object of one of the unit's declarations, other than a method.
func (u *Unit) Object(d *source.Decl) types.Object {
	return u.Package.Scope().Lookup(u.names.Name(d, d.Name))
}

// Qualifier is a types.Qualifier that names packages as the user does.
func (u *Unit) Qualifier(pkg *types.Package) string {
	if pkg == u.Package {
		return ""
	}
	if strings.HasPrefix(pkg.Path(), library.EnginePath+"/internal/") { // Package engine has aliases for its types.
		return "engine"
	}
	return pkg.Name()
}

// Statements gives the body of the Entry, where a definition has become an assignment.
func (u *Unit) Statements() []ast.Stmt {
	return u.File.Decls[len(u.File.Decls)-1].(*ast.FuncDecl).Body.List
}

// Declared gives what the cell declares anew.
func (u *Unit) Declared() []*source.Decl {
	var decls []*source.Decl
	for _, b := range u.cell.bindings {
		if !b.same && (b.decl.Kind != source.Method || b.decl.Receiver != nil) {
			decls = append(decls, b.decl)
		}
	}
	return decls
}

// mostErrors is how many faults of one cell are reported.
const mostErrors = 5

func (u *Unit) failure() error {
	var certain, probed []error
	for _, e := range u.errors {
		s := u.stretchAt(e.Pos)
		unused := e.Soft && strings.Contains(e.Msg, " and not used")
		if unused || strings.HasPrefix(e.Msg, "\t") || s.probe && strings.HasPrefix(e.Msg, "initialization cycle") {
			continue
		}
		if s.place.Origin == nil {
			s.place = u.cell.code.Start
		}
		err := &source.Error{Place: s.place, Message: u.explain(e.Msg) + u.advise(e)}
		if s.probe {
			probed = append(probed, err)
		} else {
			certain = append(certain, err)
		}
	}
	for id, obj := range u.Info.Uses {
		if offset := u.Offset(id.Pos()); offset >= 0 && u.Decl(obj) != nil && u.cell.renames[offset] == nil {
			if _, early := u.cell.resolve(source.Plain(id.Name), offset); early {
				certain = append(certain, &source.Error{Place: u.Place(id.Pos()), Message: "undefined: " + source.Plain(id.Name)})
			}
		}
	}
	if len(certain) == 0 { // A probe mostly repeats the fault of its statement.
		certain = probed
	}
	slices.SortStableFunc(certain, func(a, b error) int { return a.(*source.Error).Place.Line - b.(*source.Error).Place.Line })
	return errors.Join(certain[:min(len(certain), mostErrors)]...)
}

// Roots gives the cell's functions and methods that are not generic, and
// the blank variables that stand for the roots given to Check.
func (u *Unit) Roots() []types.Object {
	var roots []types.Object
	add := func(name *ast.Ident) {
		if d := u.Decl(u.Info.Defs[name]); d != nil && d.Text == nil && !d.Generic {
			roots = append(roots, u.Info.Defs[name])
		}
	}
	for _, decl := range u.File.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Type.TypeParams == nil {
				add(decl.Name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.ValueSpec); ok && u.Place(spec.Pos()).Origin == nil && spec.Names[0].Name == "_" {
					roots = append(roots, u.Info.Defs[spec.Names[0]])
				}
			}
		}
	}
	return roots
}
