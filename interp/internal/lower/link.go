// Package lower turns a checked cell into the tiny subset of Go that yaegi runs correctly.
//
// It builds the cell's SSA form with generics instantiated, and prints each
// function flat: a variable for each value, and gotos. yaegi sees no methods,
// interfaces, maps, channels, closures or defers; those become calls into package rt.
//
//   - link.go decides which functions to print, and ties them to earlier cells'.
//   - function.go prints a function's frame and blocks; values.go names its operands.
//   - instructions.go and calls.go print the instructions.
//   - loops.go finds the loops, where compiled code may take over, and listing.go describes a body to its compiler.
//   - order.go evaluates in the compiler's order where SSA has another.
//   - shadow.go gives the stand-in types that yaegi sees.
package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// A Linker lowers the cells of one session. It is not safe for concurrent use.
type Linker struct {
	Library *library.Library
	Runtime *rt.Runtime
	// Replacements stand in for library functions, by their full names.
	Replacements map[string]any

	slots   map[string]any // of methods and of the library's generics
	shadows shadows
}

// NewLinker returns a Linker with no functions yet.
func NewLinker(lib *library.Library, runtime *rt.Runtime) *Linker {
	return &Linker{Library: lib, Runtime: runtime, Replacements: runtime.Replacements(), slots: map[string]any{}, shadows: shadows{}}
}

// A Program is a lowered cell. Until Commit it has changed nothing.
type Program struct {
	*Linker
	Unit  *check.Unit
	Types *typemap.Realizer
	// Funcs gives the slots of the SSA functions that the cell defines or uses.
	Funcs map[*ssa.Function]*rt.Func
	// Codes holds what the cell defines, in an order that depends only on its text.
	Codes []*rt.Code

	library     map[*ssa.Function]reflect.Value
	pkg         *ssa.Package
	intrinsics  map[string]any
	dropped     map[token.Pos]bool
	prefixes    map[token.Pos]prefix
	unevaluated map[token.Pos]bool
	undo        []func() // of the changes to syntax trees
	queue       []*ssa.Function
	added       map[string]*rt.Func
	code        map[*rt.Func]*rt.Code
	place       source.Place // of what is being lowered
}

// A Function is the Origin of each rt.Code that lower makes.
type Function struct {
	*Program
	SSA *ssa.Function
	// Decl is set for a declared function or method, or an instance of one.
	Decl *source.Decl
}

// FunctionOf gives what f was lowered from.
func FunctionOf(f *rt.Func) *Function { return OriginOf(f.Code()) }

// OriginOf gives what code was lowered from.
func OriginOf(code *rt.Code) *Function { return code.Origin.(*Function) }

// Lower lowers a unit. intrinsics gives the Go functions behind the names that
// package check adds, and renewed the types to forge again.
func (l *Linker) Lower(unit *check.Unit, intrinsics map[string]any, renewed map[reflect.Type]bool) (p *Program, err error) {
	p = &Program{
		Linker: l, Unit: unit, intrinsics: intrinsics,
		Types: l.Runtime.Types.Realizer(unit.Package, unit.Decl, renewed),
		Funcs: map[*ssa.Function]*rt.Func{}, added: map[string]*rt.Func{}, code: map[*rt.Func]*rt.Code{},
		library: map[*ssa.Function]reflect.Value{},
		dropped: unit.DroppedCalls(), unevaluated: map[token.Pos]bool{}, prefixes: map[token.Pos]prefix{},
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case typemap.Refusal:
			err = &source.Error{Place: p.place, Message: string(r)}
		default:
			err = &source.Error{Place: p.place, Message: fmt.Sprintf("a session cannot run this code: %v", r)}
		}
	}()
	p.place = unit.Place(unit.Package.Scope().Lookup(check.Entry).Pos())
	defer p.restoreSyntax()
	p.buildSSA()
	p.addRoots()
	for {
		if unbound, found := p.Types.NextUnbound(); found {
			unbound.Forged.SetMethods(p.methods(unbound.Checked), p.methods(types.NewPointer(unbound.Checked)))
		} else if len(p.queue) > 0 {
			fn := p.queue[0]
			p.queue = p.queue[1:]
			code := p.print(fn, nil).code
			p.code[p.Funcs[fn]], p.Codes = code, append(p.Codes, code)
		} else {
			return p, nil
		}
	}
}

func (p *Program) restoreSyntax() {
	for _, undo := range p.undo {
		undo()
	}
	p.undo = nil
}

func (p *Program) buildSSA() {
	program := ssa.NewProgram(p.Library.Fset, ssa.InstantiateGenerics|ssa.BareInits)
	p.Unit.Package.SetImports(nil)
	sources := []*library.Generic{{Files: []*ast.File{p.Unit.File}, Info: p.Unit.Info}}
	p.pkg = program.CreatePackage(p.Unit.Package, sources[0].Files, p.Unit.Info, false)
	used := map[*types.Package][]types.Object{}
	for i := 0; i < len(sources); i++ {
		for _, obj := range sources[i].Info.Uses {
			pkg := obj.Pkg()
			if _, isConst := obj.(*types.Const); isConst || pkg == nil || program.Package(pkg) != nil {
				continue
			}
			if generic := p.sourceOf(pkg); generic != nil {
				program.CreatePackage(pkg, generic.Files, generic.Info, false)
				sources = append(sources, generic)
			} else if obj.Parent() == pkg.Scope() {
				used[pkg] = append(used[pkg], obj)
			}
		}
	}
	for pkg, objects := range used {
		createCompiled(program, pkg, objects)
	}
	echo := p.Unit.Package.Scope().Lookup(check.Echo)
	for _, s := range sources {
		for _, file := range s.Files {
			noteCallPrefixes(p.prefixes, file, s.Info)
			noteUnevaluatedLoads(p.unevaluated, file, s.Info)
			p.undo = append(p.undo, addDefers(file, s.Info, echo))
		}
	}
	p.pkg.Build()
}

// createCompiled adds a library's package with only the functions and variables among objects. SSA would make
// a member of all that is in the package's scope, and each cell's code would keep hundreds of kilobytes of them.
func createCompiled(program *ssa.Program, pkg *types.Package, objects []types.Object) {
	if pkg == types.Unsafe { // All sessions share it.
		program.CreatePackage(pkg, nil, nil, false)
		return
	}
	narrow := types.NewPackage(pkg.Path(), pkg.Name())
	for _, obj := range objects {
		if _, isType := obj.(*types.TypeName); !isType {
			narrow.Scope().Insert(obj)
		}
	}
	whole := *pkg // SSA finds a package by its address.
	*pkg = *narrow
	defer func() { *pkg = whole }()
	program.CreatePackage(pkg, nil, nil, false)
}

// sourceOf gives the source of a library's generics, or nil.
func (p *Program) sourceOf(pkg *types.Package) *library.Generic {
	if added := p.Library.Source(pkg); added != nil {
		return &added.Generic
	}
	return p.Library.Generic(pkg)
}

// addRoots queues what must exist although the cell may not use it.
func (p *Program) addRoots() {
	p.Funcs[p.pkg.Func(check.Init)] = p.slot(p.pkg.Func("init"))
	p.slot(p.pkg.Func(check.Entry))
	for _, d := range p.Unit.Declared() {
		p.place = d.Place
		switch d.Kind {
		case source.Var:
			d.Value = reflect.New(fitting(p.Types.Type(p.Unit.Object(d).Type())))
		case source.Const:
			p.Types.Type(p.Unit.Object(d).Type())
		}
	}
	for _, obj := range p.Unit.Roots() {
		p.place = p.Unit.Place(obj.Pos())
		if f, ok := obj.(*types.Func); ok {
			p.slot(p.pkg.Prog.FuncValue(f))
		} else {
			p.Types.Type(obj.Type())
		}
	}
}

func (p *Program) methods(t types.Type) []forge.Method {
	var methods []forge.Method
	for selection := range p.pkg.Prog.MethodSets.MethodSet(t).Methods() {
		object := selection.Obj().(*types.Func)
		if !object.Exported() && p.isCompiled(object) && !types.IsInterface(object.Signature().Recv().Type()) && !p.isOfGenerics(t, object) {
			continue // Nothing outside its package can call it.
		}
		method := p.Types.Method(object)
		method.Func = p.Fixed(p.pkg.Prog.MethodValue(selection))
		methods = append(methods, method)
	}
	return methods
}

// isOfGenerics reports whether a method is on a type of its own package, whose generics the session runs.
func (p *Program) isOfGenerics(t types.Type, method *types.Func) bool {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, ok := t.(*types.Named)
	return p.Library.Source(method.Pkg()) != nil && (method.Origin() != method || ok && named.Obj().Pkg() == method.Pkg())
}

func (p *Program) isCompiled(obj types.Object) bool {
	return obj.Pkg() != p.Unit.Package && p.Library.Generic(obj.Pkg()) == nil
}

// Declaration gives the function or method that fn is, or is an instance of. It gives nil for a literal or a wrapper.
func Declaration(fn *ssa.Function) *types.Func {
	if fn.Synthetic != "" && !strings.HasPrefix(fn.Synthetic, "instance of") && !strings.HasPrefix(fn.Synthetic, "from type information") {
		return nil
	}
	object, _ := fn.Object().(*types.Func)
	if object == nil {
		return nil
	}
	return object.Origin()
}

// slot gives the slot of fn, and queues fn if the slot lacks its code.
func (p *Program) slot(fn *ssa.Function) *rt.Func {
	if f := p.Funcs[fn]; f != nil {
		return f
	}
	var key string
	var decl *source.Decl
	if object := Declaration(fn); object != nil {
		arguments := typemap.Key(p.Types.List(fn.TypeArgs()))
		switch decl = p.Unit.Decl(object); {
		case decl != nil:
			key = fmt.Sprint(decl.Link, " ", arguments)
		case object.Pkg() != p.Unit.Package:
			key = object.FullName() + " " + arguments
		}
	}
	f, _ := p.slotsFor(decl)[key].(*rt.Func)
	if twin := p.added[key]; twin != nil {
		p.Funcs[fn] = twin
		return twin
	}
	if f == nil || FunctionOf(f).Decl != decl {
		if f == nil {
			f = p.Runtime.NewFunc(p.signature(fn.Signature))
		}
		p.queue = append(p.queue, fn)
		if key != "" {
			p.added[key] = f
		}
	}
	p.Funcs[fn] = f
	return f
}

// slotsFor gives the table for the slots of decl, which may be nil.
func (l *Linker) slotsFor(decl *source.Decl) map[string]any {
	if decl == nil || decl.Kind != source.Func {
		return l.slots
	}
	if decl.Slots == nil {
		decl.Slots = map[string]any{}
	}
	return decl.Slots
}

// signature gives the type of a function with its receiver first, and a slice for its variadic parameter.
func (p *Program) signature(s *types.Signature) reflect.Type {
	parameters := p.Types.Tuple(s.Params())
	if s.Recv() != nil {
		parameters = slices.Insert(parameters, 0, p.Types.Type(s.Recv().Type()))
	}
	return typemap.FuncOf(parameters, p.Types.Tuple(s.Results()), false)
}

// Commit makes the cell's functions and types the session's. Without a compiler, its code never grows hot.
func (p *Program) Commit(compiler rt.Compiler) {
	p.Types.Commit()
	if compiler != nil {
		heat := &rt.Heat{Compiler: compiler}
		for _, code := range p.Codes {
			code.Heat = heat
		}
	}
	for f, code := range p.code {
		if f.Code() == nil {
			f.SetCode(code)
		}
	}
	for f, code := range p.code { // Replaced methods last: running goroutines may call them at once.
		f.SetCode(code)
	}
	for key, f := range p.added {
		p.slotsFor(FunctionOf(f).Decl)[key] = f
	}
	p.code, p.added, p.prefixes = nil, nil, nil
}

// TypeText spells a type that the cell uses.
func (p *Program) TypeText(t types.Type) source.Text { return p.Types.Text(p.Types.Type(t)) }

// Run runs the cell's statements, on a goroutine of the runtime's.
func (p *Program) Run() {
	entry := p.Funcs[p.pkg.Func(check.Entry)]
	defer entry.Code().Retire()
	entry.Call(nil)
}
