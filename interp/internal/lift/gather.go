package lift

import (
	"fmt"
	"go/token"
	"go/types"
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
	// captured holds pointers to the variables, and the receivers of method values.
	captured []reflect.Value
	// closures gives the source of the functions that are values already.
	closures  map[*rt.Func]*closureSource
	held      []*rt.Func
	methods   map[*rt.Func]string
	boxed     map[reflect.Type]bool
	dynamic   []reflect.Type // found in interfaces
	seen      map[place]bool
	kinds     portability
	addresses addresses

	// obstacle is the first reason found why the code cannot be compiled. unspeakable
	// is the first why it has no source at all, which also keeps it from being shipped.
	obstacle, unspeakable string
	// comparesTypes is set if the code's outcome may depend on the identity of a type that a plugin would make anew.
	comparesTypes bool
	// These two are as in effects.Function. opaqueState is set if it holds a library's closure, which may change itself.
	opaqueWriter, opaqueMethods, opaqueState bool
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

func (l *Lifter) newGathering() *gathering {
	return &gathering{
		Lifter: l, funcs: map[*rt.Func]bool{}, bodies: map[*source.Decl]bool{}, closures: map[*rt.Func]*closureSource{},
		methods: map[*rt.Func]string{}, boxed: map[reflect.Type]bool{}, seen: map[place]bool{}, kinds: portability{types: l.Types},
		addresses: newAddresses(),
	}
}

func (g *gathering) block(format string, args ...any) {
	if g.obstacle == "" {
		g.obstacle = fmt.Sprintf(format, args...)
	}
}

func (g *gathering) lacksSource(format string, args ...any) {
	if g.block(format, args...); g.unspeakable == "" {
		g.unspeakable = fmt.Sprintf(format, args...)
	}
}

// root gathers a row function.
func (g *gathering) root(fn reflect.Value) {
	for _, t := range operandTypes(fn.Type()) {
		if g.kinds.of(t)&hasInterface != 0 { // The records may hold any type.
			g.boxAll()
		}
	}
	g.funcValue(fn, true)
}

func (g *gathering) judge(fn reflect.Value) effects.Verdict {
	closure := rt.ClosureOf(fn)
	if closure == nil {
		return effects.Verdict{Shared: g.opaqueState, Args: g.opaqueWriter}
	}
	verdict := effects.Judge(effects.Function{Root: closure.Func, Held: g.held, Methods: g.methods, OpaqueWriter: g.opaqueWriter, OpaqueMethods: g.opaqueMethods})
	// Nothing is known of a function that arrives in a record.
	holdsFunc := slices.ContainsFunc(operandTypes(fn.Type()), func(t reflect.Type) bool {
		if isYield(t) {
			t = t.In(0)
		}
		return g.kinds.of(t)&hasFunc != 0
	})
	verdict.Shared = verdict.Shared || g.opaqueState || holdsFunc
	return verdict
}

// obstacleTo gives why the gathered function cannot be compiled.
func (g *gathering) obstacleTo(fn reflect.Value) string {
	signature := fn.Type()
	for _, t := range operandTypes(signature) {
		switch kinds := g.kinds.of(t); {
		case kinds&hasComplexKey != 0:
			g.block("its records hold a map whose keys are not numbers or text")
		case kinds&(hasFunc|hasForeign) != 0:
			g.block("its records hold functions, channels or a library's generic type")
		case kinds&hasOwnInterface != 0 || kinds&hasInterface != 0 && g.comparesTypes:
			g.block("its records hold interfaces, in which it may meet the session's types")
		}
	}
	g.checkComparisons()
	if g.checkOutputs(signature); g.obstacle == "" {
		g.generate([]reflect.Value{fn}, asPlugin) // Writing the source finds what it cannot name.
		g.checkNameable(g.Types.Text(signature))
	}
	return g.obstacle
}

func (g *gathering) funcValue(fn reflect.Value, isRoot bool) {
	closure := rt.ClosureOf(fn)
	if closure == nil {
		name, declared := compiledName(fn)
		g.opaqueState = g.opaqueState || !declared
		g.opaqueWriter = g.opaqueWriter || !effects.OnlyReads(name) && g.takesPointers(fn.Type())
		return
	}
	if !isRoot {
		g.held = append(g.held, closure.Func)
	}
	origin := lower.FunctionOf(closure.Func)
	if g.closures[closure.Func] == nil {
		g.closures[closure.Func] = g.sourceOf(origin)
		g.addresses.noteCaptured(origin)
	}
	g.function(closure.Func)
	for i, t := range origin.CapturedTypes() {
		g.captured = append(g.captured, forge.Cast(closure.Captured[i], t))
	}
	for _, variable := range capturedBy(closure) {
		g.value(variable)
	}
}

func (g *gathering) takesPointers(signature reflect.Type) bool {
	return slices.ContainsFunc(slices.Collect(signature.Ins()), func(t reflect.Type) bool {
		return t.Kind() > reflect.Complex128 && t.Kind() != reflect.String
	})
}

// capturedBy gives a closure's captured variables, or the receiver of a method value.
func capturedBy(c *rt.Closure) []reflect.Value {
	origin := lower.FunctionOf(c.Func)
	variables := make([]reflect.Value, len(c.Captured))
	for i, t := range origin.CapturedTypes() {
		if variables[i] = forge.Cast(c.Captured[i], t); !isMethodValue(origin.SSA) {
			variables[i] = variables[i].Elem()
		}
	}
	return variables
}

// value gathers the functions and dynamic types in v.
func (g *gathering) value(v reflect.Value) {
	kinds := g.kinds.of(v.Type())
	if kinds&hasForeign != 0 {
		g.block("it captures a %s, which compiled code cannot share", v.Type())
	}
	if kinds != 0 && (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice) {
		g.addresses.copied.addWhole(v.Type().Elem())
	}
	if kinds&(hasInterface|hasFunc) == 0 {
		return
	}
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
	case reflect.Pointer:
		g.value(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			g.value(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			g.value(exposed(v.Field(i)))
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			g.value(key)
			g.value(element)
		}
	}
}

// dynamicValue gathers the content of an interface.
func (g *gathering) dynamicValue(v reflect.Value) {
	g.dynamicType(v.Type())
	g.comparesTypes = g.comparesTypes || !g.isSameInPlugins(v.Type())
	g.box(v.Type())
	g.value(v)
	if !isOwn(v.Type()) {
		g.wrappedErrors(v.Interface())
	}
}

func isOwn(t reflect.Type) bool { return forge.DeclaringPackage(t) == "main" }

// wrappedErrors gathers what a library's error wraps. A plugin shares that error as it is, with nothing in it converted.
func (g *gathering) wrappedErrors(x any) {
	var wrapped []error
	switch x := x.(type) {
	case interface{ Unwrap() error }:
		wrapped = []error{x.Unwrap()}
	case interface{ Unwrap() []error }:
		wrapped = x.Unwrap()
	}
	for _, err := range wrapped {
		if err == nil {
			continue
		}
		if g.dynamicValue(reflect.ValueOf(err)); isOwn(reflect.TypeOf(err)) {
			g.block("it captures an error that wraps one of the session's, which compiled code could not recognise")
		}
	}
}

func (g *gathering) dynamicType(t reflect.Type) {
	if !slices.Contains(g.dynamic, t) {
		g.dynamic = append(g.dynamic, t)
	}
}

// box gathers the methods that may be called once a t is in an interface. fmt and the encoders call those of its parts too.
func (g *gathering) box(t reflect.Type) {
	if t = g.Types.Current(t); g.boxed[t] {
		return
	}
	g.boxed[t] = true
	forged := g.Types.Forged(t)
	if forged == nil && t.Name() != "" {
		g.opaqueMethods = g.opaqueMethods || hasWritingMethod(t)
		return
	}
	if forged != nil {
		for _, m := range slices.Concat(forged.Methods, forged.PointerMethods) {
			method := rt.ClosureOf(m.Func).Func
			g.methods[method] = m.Name
			g.function(method)
		}
	}
	for _, part := range library.Parts(t) {
		g.box(part)
	}
}

// hasWritingMethod reports whether a library's type may be changed through an interface that the session declares.
func hasWritingMethod(t reflect.Type) bool {
	if t.Kind() <= reflect.Complex128 || t.Kind() == reflect.Interface || t.PkgPath() == "time" || reflect.PointerTo(t).Implements(reflect.TypeFor[error]()) {
		return false
	}
	for m := range reflect.PointerTo(t).Methods() {
		if !effects.OnlyReads(fmt.Sprintf("(*%s.%s).%s", t.PkgPath(), t.Name(), m.Name)) {
			return true
		}
	}
	return false
}

// boxAll lets the analysis of writes see every method that the session has.
// Compiled code needs none of them: it calls the interpreted ones.
func (g *gathering) boxAll() {
	for _, forged := range g.Types.All() {
		for _, m := range slices.Concat(forged.Methods, forged.PointerMethods) {
			g.methods[rt.ClosureOf(m.Func).Func] = m.Name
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
	case *ssa.Go, *ssa.Select, *ssa.Send:
		g.block("it uses goroutines or channels")
	case *ssa.UnOp:
		if in.Op == token.ARROW {
			g.block("it uses goroutines or channels")
		}
	case *ssa.MakeInterface:
		t := origin.Types.Type(in.X.Type())
		if g.box(t); t.Implements(errorType) { // It may come back as the job's error.
			g.dynamicType(t)
		}
		g.comparesTypes = g.comparesTypes || !g.isSameInPlugins(t) && !isOnlyShown(in)
	case *ssa.TypeAssert:
		t := origin.Types.Type(in.AssertedType)
		g.comparesTypes = g.comparesTypes || !g.isSameInPlugins(t)
	}
	g.addresses.noteComparison(origin, in)
	for _, operand := range in.Operands(nil) {
		switch v := (*operand).(type) {
		case *ssa.Function:
			if slot := origin.Funcs[v]; slot != nil {
				g.function(slot)
			} else {
				g.libraryObject(lower.Declaration(v), lower.Declaration(v).FullName())
			}
		case *ssa.Global:
			if d := origin.Unit.Decl(v.Object()); d == nil {
				g.libraryObject(v.Object(), v.String())
			} else if g.addresses.noteUse(origin, v, in); !slices.Contains(g.variables, d) {
				g.variables, g.captured = append(g.variables, d), append(g.captured, d.Value)
				g.value(d.Value.Elem())
			}
		}
	}
}

// isOnlyShown reports whether a value goes nowhere but into the arguments of fmt's functions.
func isOnlyShown(boxed *ssa.MakeInterface) bool {
	onlyUse := func(v ssa.Value, wanted func(ssa.Instruction) bool) bool {
		return !slices.ContainsFunc(*v.Referrers(), func(use ssa.Instruction) bool { return !wanted(use) })
	}
	toFmt := func(use ssa.Instruction) bool {
		call, ok := use.(*ssa.Call)
		return ok && call.Call.StaticCallee() != nil && strings.HasPrefix(call.Call.StaticCallee().String(), "fmt.")
	}
	return onlyUse(boxed, func(use ssa.Instruction) bool {
		store, _ := use.(*ssa.Store)
		if store == nil {
			return false
		}
		element, _ := store.Addr.(*ssa.IndexAddr)
		if element == nil {
			return false
		}
		list, _ := element.X.(*ssa.Alloc)
		return list != nil && list.Comment == "varargs" && onlyUse(list, func(use ssa.Instruction) bool {
			slice, isSlice := use.(*ssa.Slice)
			return !isSlice || onlyUse(slice, toFmt)
		})
	})
}

// startsGoroutines lists the library functions that call back on a goroutine where compiled code could not be guarded.
var startsGoroutines = []string{"(*sync.WaitGroup).Go", "time.AfterFunc", "context.AfterFunc", "runtime.SetFinalizer"}

func (g *gathering) libraryObject(obj types.Object, name string) {
	switch {
	case library.IsOwn(obj.Pkg()):
		g.lacksSource("it uses package %s", obj.Pkg().Name())
	case slices.Contains(startsGoroutines, name):
		g.block("it uses goroutines or channels")
	case g.replacements[name] != nil && name != "(*os.File).Read" || name == "os.Stdin" && g.Stdin != nil:
		g.block("it uses %s, which the session must watch over", name)
	case obj.Pkg().Path() == "reflect" || name == "errors.As":
		g.comparesTypes = true
	}
}
