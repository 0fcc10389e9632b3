package lift

import (
	"cmp"
	"fmt"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/effects"
	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

// A gathering is all that some values can reach, in code and in data.
type gathering struct {
	*Lifter
	funcs     map[*rt.Func]bool
	bodies    map[*source.Decl]bool // the declared functions that may run
	variables []*source.Decl
	// closures are the functions that are values already, and held those of them that are not roots.
	closures []*rt.Closure
	held     []*rt.Func
	// heldLibrary names the library's functions among the values.
	heldLibrary []string
	// given holds the values that were added, and importedVariables the addresses of those of outside packages.
	given, importedVariables []reflect.Value
	methods                  map[*rt.Func]string
	boxed                    map[reflect.Type]bool
	dynamic                  []reflect.Type // found in interfaces
	// pending holds the values still to be looked into. A linked list is too long for recursion.
	pending   []reflect.Value
	seen      map[place]bool
	kinds     kindFinder
	addresses addresses

	// unshippable is the first reason found why the code cannot be written as a program for another process.
	unshippable string
	// reslices is set if the code may look beyond a slice's length.
	reslices bool
	// These two are as in effects.Function. opaqueState is set if it holds a library's closure, which may change itself.
	opaqueWriter, opaqueMethods, opaqueState bool
	sparesLocks                              bool
	anyMethod                                bool // whether boxAll has been called
}

// A place identifies what a pointer, slice, map or function refers to.
type place struct {
	address unsafe.Pointer
	typ     reflect.Type
	length  int
}

func placeOf(v reflect.Value) place {
	if v.Kind() == reflect.Slice {
		return place{v.UnsafePointer(), v.Type(), v.Len()}
	}
	return place{forge.Word(v), v.Type(), 0}
}

// exposed lifts the bar on a lower-case field.
func exposed(field reflect.Value) reflect.Value { return forge.Cast(field, field.Type()) }

func (l *Lifter) newGathering() *gathering {
	return &gathering{
		Lifter: l, funcs: map[*rt.Func]bool{}, bodies: map[*source.Decl]bool{},
		methods: map[*rt.Func]string{}, boxed: map[reflect.Type]bool{}, seen: map[place]bool{}, kinds: kindFinder{types: l.Types},
		addresses: newAddresses(),
	}
}

func (g *gathering) lacksSource(format string, args ...any) {
	if g.unshippable == "" {
		g.unshippable = fmt.Sprintf(format, args...)
	}
}

// root gathers a row function.
func (g *gathering) root(fn reflect.Value) {
	for _, t := range operandTypes(fn.Type()) {
		if g.kinds.of(t)&(hasInterface|hasOpaque) != 0 { // The records may hold any type.
			g.boxAll()
		}
	}
	g.funcValue(fn, true)
	g.finish()
}

// add gathers any other value, such as an iterator or a format.
func (g *gathering) add(x any) {
	if x != nil {
		g.given = append(g.given, reflect.ValueOf(x))
		g.dynamicValue(reflect.ValueOf(x))
		g.finish()
	}
}

func (g *gathering) finish() {
	for len(g.pending) > 0 {
		v := g.pending[len(g.pending)-1]
		g.pending = g.pending[:len(g.pending)-1]
		g.lookInto(v)
	}
}

// captured gives the values that were added, the addresses of the variables, and the receivers of method values.
func (g *gathering) captured() []reflect.Value {
	list := slices.Clone(g.given)
	for _, d := range g.variables {
		list = append(list, g.view.Variable(d.Value))
	}
	for _, closure := range g.closures {
		list = append(list, g.view.Captured(closure)...)
	}
	return list
}

// codes gives the gathered code in an order that does not depend on that of Go's maps, which would change a plugin's name from job to job.
func (g *gathering) codes() (list []*rt.Code) {
	for _, f := range inOrder(slices.Collect(maps.Keys(g.funcs))) {
		list = append(list, f.Code())
	}
	return list
}

func inOrder(funcs []*rt.Func) []*rt.Func {
	slices.SortFunc(funcs, func(a, b *rt.Func) int {
		x, y := lower.FunctionOf(a).SSA, lower.FunctionOf(b).SSA
		return cmp.Or(strings.Compare(x.String(), y.String()), cmp.Compare(x.Pos(), y.Pos()))
	})
	return funcs
}

// subject describes f to package effects.
func (g *gathering) subject(f *rt.Func) effects.Function {
	return effects.Function{
		Root: f, Held: g.held, HeldLibrary: g.heldLibrary, Methods: g.methods, Hooks: g.Hooks, IsImported: g.Modules.Has,
		OpaqueWriter: g.opaqueWriter, OpaqueMethods: g.opaqueMethods, SparesLocks: g.sparesLocks,
	}
}

func (g *gathering) judge(fn reflect.Value) effects.Verdict {
	closure := rt.ClosureOf(fn)
	if closure == nil {
		return effects.Verdict{Shared: g.opaqueState, Args: g.opaqueWriter}
	}
	verdict := effects.Judge(g.subject(closure.Func))
	// Nothing is known of a function that arrives in a record.
	holdsFunc := slices.ContainsFunc(operandTypes(fn.Type()), func(t reflect.Type) bool { return g.kinds.of(t)&hasFunc != 0 })
	verdict.Shared = verdict.Shared || g.opaqueState || holdsFunc
	return verdict
}

func (g *gathering) funcValue(fn reflect.Value, isRoot bool) {
	closure := rt.ClosureOf(fn)
	if closure == nil {
		name, declared := compiledName(fn)
		g.opaqueState, g.heldLibrary = g.opaqueState || !declared, append(g.heldLibrary, name)
		g.opaqueWriter = g.opaqueWriter || !effects.OnlyReads(name) && slices.ContainsFunc(slices.Collect(fn.Type().Ins()), refers)
		return
	}
	if !isRoot {
		g.held = append(g.held, closure.Func)
	}
	g.closures = append(g.closures, closure)
	g.addresses.noteCaptured(lower.FunctionOf(closure.Func))
	g.function(closure.Func)
	for _, variable := range g.capturedBy(closure) {
		g.value(variable)
	}
}

// capturedBy gives a closure's captured variables, or the receiver of a method value.
func (l *Lifter) capturedBy(c *rt.Closure) []reflect.Value {
	variables := l.view.Captured(c)
	if !isMethodValue(lower.FunctionOf(c.Func).SSA) {
		for i, address := range variables {
			variables[i] = address.Elem()
		}
	}
	return variables
}

// value gathers the functions and dynamic types in v.
func (g *gathering) value(v reflect.Value) {
	kinds := g.kinds.of(v.Type())
	if kinds&hasOpaque != 0 {
		g.boxAll()
	}
	if kinds&(hasInterface|hasFunc) != 0 {
		g.pending = append(g.pending, v)
	}
}

func (g *gathering) lookInto(v reflect.Value) {
	if kind := v.Kind(); kind != reflect.Struct && kind != reflect.Array && kind != reflect.Interface {
		if v.IsNil() || g.seen[placeOf(v)] {
			return
		}
		g.seen[placeOf(v)] = true
	}
	switch v.Kind() {
	case reflect.Func:
		g.funcValue(v, false)
	case reflect.Interface:
		if !v.IsNil() {
			g.dynamicValue(v.Elem())
		}
	default:
		eachPart(v, g.value)
	}
}

// eachPart visits what is directly in v, or what v refers to. A slice counts up to its capacity.
func eachPart(v reflect.Value, visit func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			visit(v.Elem())
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice {
			v = v.Slice(0, v.Cap())
		}
		for i := range v.Len() {
			visit(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			visit(exposed(v.Field(i)))
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			visit(key)
			visit(element)
		}
	}
}

// dynamicValue gathers the content of an interface.
func (g *gathering) dynamicValue(v reflect.Value) {
	g.dynamicType(v.Type())
	g.box(v.Type())
	g.value(v)
}

func (g *gathering) dynamicType(t reflect.Type) {
	if !slices.Contains(g.dynamic, t) {
		g.dynamic = append(g.dynamic, t)
	}
}

// box gathers the methods that may be called once a t is in an interface. A library may call
// those of its parts too, and of what those methods return, as a template does.
func (g *gathering) box(t reflect.Type) {
	if t = g.Types.Current(t); g.boxed[t] {
		return
	}
	g.boxed[t] = true
	forged := g.Types.Forged(t)
	if forged == nil && t.Name() != "" {
		g.opaqueMethods = g.opaqueMethods || hasWritingMethod(t)
		g.opaqueWriter = g.opaqueWriter || g.Modules.Has(t.PkgPath()) && hasFormatter(t)
		return
	}
	if forged != nil {
		for _, m := range slices.Concat(forged.Methods, forged.PointerMethods) {
			if method := g.method(m); method != nil {
				g.function(method)
			}
			g.box(m.Type)
		}
	}
	for _, part := range library.Parts(t) {
		g.box(part)
	}
}

// method notes a method, and gives its slot unless it is a library's compiled one.
func (g *gathering) method(m forge.Method) *rt.Func {
	closure := rt.ClosureOf(m.Func)
	if closure == nil {
		g.opaqueMethods = true
		return nil
	}
	g.methods[closure.Func] = m.Name
	return closure.Func
}

// hasWritingMethod reports whether a library's type may be changed through an interface that the session declares.
func hasWritingMethod(t reflect.Type) bool {
	if t.Kind() <= reflect.Complex128 || t.Kind() == reflect.Interface || t.PkgPath() == "time" || reflect.PointerTo(t).Implements(errorType) {
		return false
	}
	for m := range reflect.PointerTo(t).Methods() {
		if !effects.OnlyReads(fmt.Sprintf("(*%s.%s).%s", t.PkgPath(), t.Name(), m.Name)) {
			return refers(t)
		}
	}
	return false
}

// hasFormatter reports whether printing a t runs a method that could change it, such as a String that keeps its result.
func hasFormatter(t reflect.Type) bool {
	for m := range reflect.PointerTo(t).Methods() {
		if _, takesCopy := t.MethodByName(m.Name); effects.IsFormatter(m.Name) && (!takesCopy || refers(t)) {
			return true
		}
	}
	return false
}

// boxAll lets the analysis of writes see every method that the session has.
func (g *gathering) boxAll() {
	if g.anyMethod {
		return
	}
	g.anyMethod = true
	for _, forged := range g.Types.All() {
		for _, m := range slices.Concat(forged.Methods, forged.PointerMethods) {
			g.method(m)
		}
	}
}

// function gathers what the code of f refers to.
func (g *gathering) function(f *rt.Func) {
	if g.funcs[f] {
		return
	}
	g.funcs[f] = true
	origin := lower.FunctionOf(f)
	if origin.Decl != nil {
		g.bodies[origin.Decl] = true
	}
	for _, block := range origin.SSA.Blocks {
		for _, in := range block.Instrs {
			g.instruction(origin, in)
		}
	}
}

func (g *gathering) instruction(origin *lower.Function, in ssa.Instruction) {
	switch in := in.(type) {
	case *ssa.MakeInterface:
		t := origin.Types.Type(in.X.Type())
		if g.box(t); t.Implements(errorType) { // It may come back as the job's error.
			g.dynamicType(t)
		}
	case *ssa.Slice:
		_, ofSlice := in.X.Type().Underlying().(*types.Slice)
		g.reslices = g.reslices || ofSlice && in.High != nil
	case *ssa.Call:
		builtin, _ := in.Call.Value.(*ssa.Builtin)
		g.reslices = g.reslices || builtin != nil && builtin.Name() == "cap"
	}
	g.addresses.noteComparison(origin, in)
	for _, operand := range in.Operands(nil) {
		switch v := (*operand).(type) {
		case *ssa.Function:
			if slot := origin.Funcs[v]; slot != nil {
				g.function(slot)
			} else {
				g.libraryObject(lower.Declaration(v))
			}
		case *ssa.Global:
			g.global(origin, v, in)
		}
	}
}

func (g *gathering) global(origin *lower.Function, v *ssa.Global, use ssa.Instruction) {
	d := origin.Unit.Decl(v.Object())
	if d == nil {
		g.libraryObject(v.Object())
		if g.Modules.Has(v.Object().Pkg().Path()) {
			g.importedVariables = append(g.importedVariables, origin.Fixed(v))
		}
		return
	}
	g.addresses.noteUse(origin, v, use)
	if !slices.Contains(g.variables, d) {
		g.variables = append(g.variables, d)
		g.value(g.view.Variable(d.Value).Elem())
	}
}

func (g *gathering) libraryObject(obj types.Object) {
	if library.IsOwn(obj.Pkg()) && !library.IsOfValues(obj) {
		g.lacksSource("it uses package %s", obj.Pkg().Name())
	}
}
