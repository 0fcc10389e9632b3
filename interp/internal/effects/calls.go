package effects

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// library acts out a call of a library's function, and gives the objects that its results point to.
func (f *flow) library(in ssa.Instruction, callee *types.Func, args []ssa.Value) *set {
	result, everything := f.madeByCall(in), f.reach(f.targets(args...))
	f.runsHooks = f.runsHooks || callee.Pkg() != nil && f.hooks[family(callee.Pkg().Path())]
	if f.sparesLocks && callee.Pkg() != nil && strings.HasPrefix(callee.Pkg().Path(), "sync") {
		result.add(everything)
		return result
	}
	access := accessOf(callee.FullName())
	f.noteCallbacks(access, callee, args)
	switch access {
	case writesAll, usesInterface:
		if slices.ContainsFunc(args, func(arg ssa.Value) bool { return holds(arg.Type(), givesReferences) }) {
			everything.add(setOf(passed)) // It has whatever its callbacks return.
		}
		everything.add(result)
		f.write(everything, everything)
		return everything
	case writesFirst:
		f.write(f.reach(f.targets(args[0])), setOf())
		if appends(callee) {
			result.add(f.targets(args[0]))
		}
	case writesLast:
		f.write(f.reach(f.targets(args[len(args)-1])), result)
	case reordersFirst:
		f.write(f.targets(args[0]), setOf())
	case unwraps:
		wrapped := f.reach(f.targets(args[0]))
		f.write(f.targets(args[1:]...), wrapped)
		result.add(wrapped)
	case wraps:
		f.write(result, everything)
	case lends:
		f.write(result, everything)
		result.add(everything)
	}
	// Through an interface it may call methods. Through a function that it takes or gives, it may hand out parts of its arguments.
	handsOut := holds(callee.Signature().Results(), isFunc) && access == lends
	for _, arg := range args {
		handsOut = handsOut || isFunc(arg.Type()) && refers(arg.Type().Underlying().(*types.Signature).Params())
	}
	for _, arg := range args {
		list, isSlice := arg.Type().Underlying().(*types.Slice)
		if handsOut || types.IsInterface(arg.Type()) || isSlice && types.IsInterface(list.Elem()) {
			f.grow(&f.passes, f.visible(f.reach(f.targets(arg))))
		}
	}
	return result
}

func givesReferences(t types.Type) bool {
	signature, ok := t.(*types.Signature)
	return ok && slices.ContainsFunc(slices.Collect(signature.Results().Variables()), func(v *types.Var) bool {
		return refers(v.Type()) && !types.Identical(v.Type().Underlying(), errorInterface)
	})
}

// noteCallbacks notes the methods that a library may call, and the code of its own that it may give back.
func (f *flow) noteCallbacks(access access, callee *types.Func, args []ssa.Value) {
	var names []string
	switch access {
	case writesAll:
		names = []string{anyExported}
		f.noteOpaque(callee.Signature().Results())
	case usesInterface:
		for method := range args[0].Type().Underlying().(*types.Interface).Methods() {
			names = append(names, method.Name())
		}
	default:
		names = methodsCalled(access)
	}
	if slices.ContainsFunc(args, func(arg ssa.Value) bool { return holds(arg.Type(), isCode) }) {
		for _, name := range names {
			f.invoke(name)
		}
	}
}

// noteOpaque allows for a library's functions and methods in a value of type t, which may write what they are passed.
func (f *flow) noteOpaque(t types.Type) {
	writer := holds(t, func(t types.Type) bool { return isFunc(t) && refers(t.(*types.Signature).Params()) })
	methods := holds(t, func(t types.Type) bool { return types.IsInterface(t) && !types.Identical(t, errorInterface) })
	f.changed = f.changed || methods && !f.opaqueMethods || writer && !f.opaqueFuncs
	f.opaqueMethods = f.opaqueMethods || methods
	f.opaqueFuncs = f.opaqueFuncs || writer
}

var errorInterface = types.Universe.Lookup("error").Type().Underlying()
