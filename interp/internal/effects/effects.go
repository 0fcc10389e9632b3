// Package effects finds out whether a row function may write to memory that it
// does not own: captured variables, or what its arguments refer to.
//
// The answer errs towards yes, which costs speed but never correctness. Each
// function gets a summary from a points-to analysis of its SSA form (flow.go), in
// terms of a few kinds of object. Library calls are judged by a list (library.go),
// which a test holds to the library's source. Any other library call may write all that its arguments
// lead to, call any exported method, and run what earlier cells have handed to its package (hooks.go).
package effects

import (
	"go/token"
	"math/big"
	"slices"
	"strings"

	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

// The objects that a summary speaks of. Input i, counting captured variables and then
// parameters, has two more: what it points to, and all that lies beyond.
const (
	// shared is the session's variables and all that they lead to.
	shared = iota
	// passed is whatever goes into or comes out of a call whose target is not known.
	passed
	firstInput
)

func near(input int) int { return firstInput + 2*input }
func far(input int) int  { return near(input) + 1 }

// A set holds objects.
type set struct{ bits big.Int }

func setOf(objects ...int) *set {
	s := new(set)
	for _, o := range objects {
		s.bits.SetBit(&s.bits, o, 1)
	}
	return s
}

func (s *set) has(object int) bool { return s.bits.Bit(object) == 1 }

// add reports whether s grew.
func (s *set) add(other *set) bool {
	var union big.Int
	if union.Or(&s.bits, &other.bits).Cmp(&s.bits) == 0 {
		return false
	}
	s.bits.Set(&union)
	return true
}

func (s *set) all(yield func(int) bool) {
	for o := range s.bits.BitLen() {
		if s.has(o) && !yield(o) {
			return
		}
	}
}

// hasInputs reports whether s holds an object of the inputs in [from, to).
func (s *set) hasInputs(from, to int) bool {
	return slices.ContainsFunc(slices.Collect(s.all), func(o int) bool { return near(from) <= o && o < near(to) })
}

// A summary says what a function does to the objects that its caller can see.
type summary struct {
	writes  set
	stores  set // what it may leave in the objects that it writes
	returns set
	holds   set // what its results may lead to through new objects
	passes  set
	// storesNew is set if it may leave objects of its own making there too.
	storesNew bool
}

// A Function is a row function with all that it can reach.
type Function struct {
	Root *rt.Func
	// IsMethod says that Root's first parameter is its receiver, which counts as captured.
	IsMethod bool
	// Held are the closures in the values that it captures.
	Held []*rt.Func
	// Methods are those of the types that it may put into interfaces or find in them.
	Methods map[*rt.Func]string
	Hooks   Hooks
	// IsImported tells the packages from outside the standard library, whose variables count as the session's.
	IsImported func(path string) bool
	// Ignored holds the variables whose changes are of no interest, and that lead to no memory of the others.
	Ignored map[*source.Decl]bool
	// HeldLibrary has the full names of the library's functions in the values that it captures.
	HeldLibrary []string
	// OpaqueWriter is set if it holds a library's code that may write what is passed to it.
	OpaqueWriter bool
	// OpaqueMethods is set if it may put into an interface a library's value whose methods may.
	OpaqueMethods bool
	// SparesLocks leaves out the use of channels and of packages sync and atomic.
	SparesLocks bool
}

// A Verdict says what a function may write.
type Verdict struct{ Shared, Args bool }

// Judge analyses a function.
func Judge(f Function) Verdict {
	a := &analysis{
		flows: map[*rt.Func]*flow{}, invoked: map[string]bool{}, values: map[*rt.Func]bool{}, hooks: f.Hooks, isImported: f.IsImported, ignored: f.Ignored,
		sparesLocks: f.SparesLocks, opaqueWriter: f.OpaqueWriter, opaqueMethods: f.OpaqueMethods,
	}
	a.flowOf(f.Root)
	for _, name := range f.HeldLibrary {
		a.noteLibraryValue(name)
	}
	for _, held := range f.Held {
		a.values[held] = true
	}
	for a.changed = true; a.changed; {
		a.changed = false
		for method, name := range f.Methods {
			if a.invoked[name] || a.invoked[anyExported] && token.IsExported(name) {
				a.values[method] = true
			}
		}
		for value := range a.values {
			a.flowOf(value)
		}
		for i := 0; i < len(a.order); i++ {
			a.order[i].pass()
		}
	}

	v := Verdict{Shared: a.runsHooks}
	writesPassed, passesShared, passesArgs := a.opaqueWriter || a.opaqueFuncs && a.callsValues, false, false
	note := func(fn *rt.Func, isRoot bool) {
		s, ssa := &a.flows[fn].summary, lower.FunctionOf(fn).SSA
		captured, inputs := len(ssa.FreeVars), len(ssa.FreeVars)+len(ssa.Params)
		if isRoot && f.IsMethod {
			captured++
		}
		touchesShared := func(objects *set) bool { return objects.has(shared) || objects.hasInputs(0, captured) }
		v.Shared = v.Shared || touchesShared(&s.writes)
		writesPassed = writesPassed || s.writes.has(passed) || !isRoot && s.writes.hasInputs(captured, inputs)
		passesShared = passesShared || touchesShared(&s.passes) || !isRoot && (touchesShared(&s.returns) || touchesShared(&s.holds) || touchesShared(&s.stores))
		if isRoot {
			v.Args, passesArgs = s.writes.hasInputs(captured, inputs), s.passes.hasInputs(captured, inputs)
		}
	}
	note(f.Root, true)
	for value := range a.values {
		note(value, false)
	}
	return Verdict{Shared: v.Shared || writesPassed && passesShared, Args: v.Args || writesPassed && passesArgs}
}

type analysis struct {
	flows   map[*rt.Func]*flow
	order   []*flow
	invoked map[string]bool   // the names of the methods called through interfaces
	values  map[*rt.Func]bool // the functions that unknown calls may reach
	changed bool
	hooks   Hooks
	// runsHooks is set if the code may call a package that is among the hooks.
	runsHooks  bool
	isImported func(path string) bool
	ignored    map[*source.Decl]bool

	sparesLocks, opaqueWriter, opaqueMethods bool
	// opaqueFuncs is set if a library may give the code a function that writes what it is
	// passed, and callsValues if the code passes references to any function value.
	opaqueFuncs, callsValues bool
}

// anyExported stands, among the invoked names, for all that a library can see.
const anyExported = "*"

func (a *analysis) invoke(method string) {
	a.changed = a.changed || !a.invoked[method]
	a.invoked[method] = true
}

// noteLibraryValue allows for a library's function that is used as a value, and so may be called with anything.
func (a *analysis) noteLibraryValue(name string) {
	a.runsHooks = a.runsHooks || a.hooks[family(packageOf(name))]
	access := accessOf(name)
	if access <= usesInterface {
		a.invoke(anyExported)
	}
	for _, method := range methodsCalled(access) {
		a.invoke(method)
	}
}

// packageOf gives the path in a function's full name.
func packageOf(name string) string {
	name, _, _ = strings.Cut(strings.TrimLeft(name, "(*"), ")")
	name, _, _ = strings.Cut(name, "[")
	return name[:max(strings.LastIndex(name, "."), 0)]
}

func (a *analysis) flowOf(f *rt.Func) *flow {
	if a.flows[f] == nil {
		a.flows[f] = newFlow(a, lower.FunctionOf(f))
		a.order, a.changed = append(a.order, a.flows[f]), true
	}
	return a.flows[f]
}
