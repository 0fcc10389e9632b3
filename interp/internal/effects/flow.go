package effects

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/lower"
)

// A flow follows the pointers of one function, regardless of the order of its statements.
type flow struct {
	*analysis
	fn *lower.Function
	summary

	points   map[ssa.Value]*set // the objects that a value points to directly
	contents map[int]*set       // the objects that an object's own pointers lead to
	sites    map[ssa.Instruction]int
	outside  int // objects from here on are the function's own
}

func newFlow(a *analysis, fn *lower.Function) *flow {
	f := &flow{
		analysis: a, fn: fn, points: map[ssa.Value]*set{}, sites: map[ssa.Instruction]int{},
		contents: map[int]*set{shared: setOf(shared), passed: setOf(passed)},
	}
	var inputs []ssa.Value
	for _, v := range fn.SSA.FreeVars {
		inputs = append(inputs, v)
	}
	for _, v := range fn.SSA.Params {
		inputs = append(inputs, v)
	}
	for i, v := range inputs {
		f.point(v, setOf(near(i)))
		f.contents[near(i)], f.contents[far(i)] = setOf(far(i)), setOf(far(i))
	}
	f.outside = near(len(inputs))
	return f
}

// refers reports whether a value of type t can lead to memory that may be written.
// What a function value captures is accounted for where the closure is made.
func refers(t types.Type) bool {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.String() == "time.Time" {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	case *types.Signature:
		return false
	case *types.Array:
		return refers(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(v *types.Var) bool { return refers(v.Type()) })
	case *types.Tuple:
		return slices.ContainsFunc(slices.Collect(t.Variables()), func(v *types.Var) bool { return refers(v.Type()) })
	}
	return true
}

// holds reports whether a value of type t can lead to one of some types.
func holds(t types.Type, wanted func(types.Type) bool) bool {
	seen := map[types.Type]bool{}
	var search func(t types.Type) bool
	search = func(t types.Type) bool {
		if t = t.Underlying(); seen[t] || wanted(t) {
			return !seen[t]
		}
		seen[t] = true
		switch t := t.(type) {
		case *types.Map:
			return search(t.Key()) || search(t.Elem())
		case interface{ Elem() types.Type }:
			return search(t.Elem())
		case *types.Struct:
			return slices.ContainsFunc(slices.Collect(t.Fields()), func(v *types.Var) bool { return search(v.Type()) })
		case *types.Tuple:
			return slices.ContainsFunc(slices.Collect(t.Variables()), func(v *types.Var) bool { return search(v.Type()) })
		}
		return false
	}
	return search(t)
}

func isFunc(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

// isCode reports whether a t may be called, or have its methods called. reflect.Value holds an unsafe.Pointer.
func isCode(t types.Type) bool {
	return isFunc(t) || types.IsInterface(t) || t == types.Typ[types.UnsafePointer]
}

func (f *flow) grow(s, by *set) { f.changed = s.add(by) || f.changed }

func (f *flow) point(v ssa.Value, objects *set) {
	if _, isRange := v.(*ssa.Range); !isRange && !refers(v.Type()) {
		return
	}
	if f.points[v] == nil {
		f.points[v] = setOf()
	}
	f.grow(f.points[v], objects)
}

// targets gives the objects that the values point to.
func (f *flow) targets(values ...ssa.Value) *set {
	objects := setOf()
	for _, v := range values {
		if g, ok := v.(*ssa.Global); ok {
			objects.add(f.variable(g))
		} else if known := f.points[v]; known != nil {
			objects.add(known)
		}
	}
	return objects
}

// variable gives the object for a package-level variable. The standard library's are its own affair: os.Stdout, time.UTC, io.EOF.
func (f *flow) variable(g *ssa.Global) *set {
	switch d := f.fn.Unit.Decl(g.Object()); {
	case f.ignored[d]: // Other code may still find there what is put into it.
		return setOf(passed)
	case d != nil || g.Object() != nil && f.isImported(g.Object().Pkg().Path()):
		return setOf(shared)
	}
	return setOf()
}

// inside gives the objects that the pointers in some objects lead to.
func (f *flow) inside(objects *set) *set {
	result := setOf()
	for o := range objects.all {
		if f.contents[o] != nil {
			result.add(f.contents[o])
		}
	}
	return result
}

// reach gives some objects and all that they lead to.
func (f *flow) reach(objects *set) *set {
	result := setOf()
	for grew := result.add(objects); grew; {
		grew = result.add(f.inside(result))
	}
	return result
}

// visible leaves out the function's own objects.
func (f *flow) visible(objects *set) *set {
	return setOf(slices.DeleteFunc(slices.Collect(objects.all), func(o int) bool { return o >= f.outside })...)
}

// fresh gives the object that stands for all that an instruction allocates.
func (f *flow) fresh(in ssa.Instruction) *set {
	if f.sites[in] == 0 {
		f.sites[in] = f.outside + len(f.sites)
	}
	return setOf(f.sites[in])
}

// madeByCall is fresh for a call, whose objects may lead to each other.
func (f *flow) madeByCall(in ssa.Instruction) *set {
	made := f.fresh(in)
	f.write(made, made)
	return made
}

// write notes that pointers to the stored objects may be put into the written ones.
func (f *flow) write(written, stored *set) {
	f.grow(&f.writes, f.visible(written))
	if written.has(passed) { // Whoever passed it finds them there.
		f.grow(&f.passes, f.visible(f.reach(stored)))
	}
	for o := range written.all {
		if o < f.outside {
			f.grow(&f.stores, f.visible(f.reach(stored)))
			if !f.storesNew && stored.bits.BitLen() > f.outside {
				f.storesNew, f.changed = true, true
			}
		}
		if f.contents[o] == nil {
			f.contents[o] = setOf()
		}
		f.grow(f.contents[o], stored)
	}
}

func (f *flow) pass() {
	for _, block := range f.fn.SSA.Blocks {
		for _, in := range block.Instrs {
			f.noteFunctionValues(in)
			f.instruction(in)
		}
	}
}

func operands(in ssa.Instruction) (values []ssa.Value) {
	for _, operand := range in.Operands(nil) {
		if *operand != nil {
			values = append(values, *operand)
		}
	}
	return values
}

// noteFunctionValues finds the functions that an instruction uses other than by calling them.
func (f *flow) noteFunctionValues(in ssa.Instruction) {
	values := operands(in)
	switch in.(type) {
	case ssa.CallInstruction, *ssa.MakeClosure:
		values = values[1:]
	}
	for _, v := range values {
		fn, ok := v.(*ssa.Function)
		if !ok {
			continue
		}
		if slot := f.fn.Funcs[fn]; slot != nil {
			f.changed = f.changed || !f.values[slot]
			f.values[slot] = true
			continue
		}
		name := lower.Declaration(fn).FullName()
		f.noteLibraryValue(name)
		f.opaqueWriter = f.opaqueWriter || !OnlyReads(name) && refers(fn.Signature.Params())
	}
}

func (f *flow) instruction(in ssa.Instruction) {
	switch in := in.(type) {
	case ssa.CallInstruction:
		if result := f.call(in); in.Value() != nil {
			f.point(in.Value(), result)
		}
	case *ssa.MakeClosure: // Taken as a call, with whatever an unknown caller may pass.
		callee := f.flowOf(f.fn.Funcs[in.Fn.(*ssa.Function)])
		args := f.each(in.Bindings)
		for range callee.fn.SSA.Params {
			args = append(args, setOf(passed))
		}
		f.grow(&f.passes, f.visible(f.reach(f.apply(in, &callee.summary, args))))
	case *ssa.Return:
		results := f.targets(in.Results...)
		f.grow(&f.returns, f.visible(results))
		for o := range results.all {
			if o >= f.outside {
				f.grow(&f.holds, f.visible(f.reach(setOf(o))))
			}
		}
	case *ssa.Panic:
		f.grow(&f.passes, f.visible(f.reach(f.targets(in.X))))
	case *ssa.Store:
		f.noteLibraryVariable(in.Addr)
		f.write(f.targets(in.Addr), f.targets(in.Val))
	case *ssa.MapUpdate:
		f.noteLibraryVariable(in.Map)
		f.write(f.targets(in.Map), f.targets(in.Key, in.Value))
	case *ssa.Send:
		f.useChannel(in.Chan, in.X)
	case *ssa.Select:
		for _, state := range in.States {
			f.useChannel(state.Chan, state.Send)
			f.point(in, f.inside(f.targets(state.Chan)))
		}
	case *ssa.UnOp:
		if in.Op == token.ARROW {
			f.useChannel(in.X, nil)
		}
		if libraryOwner(f.fn, in.X) != nil && holds(in.Type(), isFunc) && !types.IsInterface(in.Type()) {
			f.noteOpaque(in.Type())
		}
		f.point(in, f.inside(f.targets(in.X)))
	case *ssa.Convert:
		if refers(in.Type()) && !refers(in.X.Type()) { // Text is copied, and a number may be any address.
			f.point(in, f.madeFrom(in))
		}
		f.point(in, f.targets(in.X))
	case *ssa.Lookup:
		f.point(in, f.inside(f.targets(in.X)))
	case *ssa.Next:
		f.point(in, f.inside(f.targets(in.Iter)))
	case *ssa.Alloc, *ssa.MakeSlice, *ssa.MakeMap, *ssa.MakeChan:
		f.point(in.(ssa.Value), f.fresh(in))
	case ssa.Value: // It points wherever its operands do.
		f.point(in, f.targets(operands(in.(ssa.Instruction))...))
	}
}

func (f *flow) useChannel(channel, sent ssa.Value) {
	if !f.sparesLocks {
		f.write(f.targets(channel), f.targets(sent))
	}
}

func (f *flow) madeFrom(in *ssa.Convert) *set {
	if _, isSlice := in.Type().Underlying().(*types.Slice); isSlice {
		return f.fresh(in)
	}
	return setOf(shared)
}

// noteLibraryVariable counts a write of the user's own into a library's variable.
func (f *flow) noteLibraryVariable(address ssa.Value) {
	if libraryOwner(f.fn, address) != nil {
		f.grow(&f.writes, setOf(shared))
	}
}

func (f *flow) each(values []ssa.Value) []*set {
	sets := make([]*set, len(values))
	for i, v := range values {
		sets[i] = f.targets(v)
	}
	return sets
}

// call gives the objects that the results of a call point to.
func (f *flow) call(in ssa.CallInstruction) *set {
	c := in.Common()
	switch target := c.Value.(type) {
	case *ssa.Builtin:
		return f.builtin(in, target.Name(), c.Args)
	case *ssa.Function:
		if slot := f.fn.Funcs[target]; slot != nil {
			return f.apply(in, &f.flowOf(slot).summary, f.each(c.Args))
		}
		return f.library(in, lower.Declaration(target), c.Args)
	}
	args, result := append([]ssa.Value{c.Value}, c.Args...), f.fresh(in)
	if c.IsInvoke() {
		f.invoke(c.Method.Name())
		if c.Method.Pkg() != f.fn.Unit.Package {
			result = f.library(in, c.Method, args)
		} else if f.opaqueMethods {
			f.opaqueWriter = true
		}
	}
	f.callsValues = f.callsValues || !c.IsInvoke() && refers(c.Signature().Params())
	if f.opaqueFuncs && !c.IsInvoke() && holds(c.Signature().Params(), isCode) {
		f.invoke(anyExported)
	}
	f.grow(&f.passes, f.visible(f.reach(f.targets(args...))))
	for o := range f.reach(f.targets(c.Args...)).all { // The callee may fill in the caller's own objects.
		if o >= f.outside {
			f.write(setOf(o), setOf(passed))
		}
	}
	result.add(setOf(passed))
	return result
}

// apply acts out a callee's summary.
func (f *flow) apply(in ssa.Instruction, callee *summary, args []*set) *set {
	translate := func(theirs *set) *set {
		ours := setOf()
		for o := range theirs.all {
			switch i := (o - firstInput) / 2; {
			case o < firstInput:
				ours.add(setOf(o))
			case o == near(i):
				ours.add(args[i])
			default:
				ours.add(f.reach(f.inside(args[i])))
			}
		}
		return ours
	}
	result, stored := f.madeByCall(in), translate(&callee.stores)
	f.write(result, translate(&callee.holds))
	if callee.storesNew {
		f.write(result, stored)
		stored.add(result)
	}
	f.write(translate(&callee.writes), stored)
	f.grow(&f.passes, f.visible(f.reach(translate(&callee.passes))))
	result.add(translate(&callee.returns))
	return result
}

func (f *flow) builtin(in ssa.Instruction, name string, args []ssa.Value) *set {
	switch name {
	case "append", "copy":
		result := f.fresh(in)
		result.add(f.targets(args[0]))
		stored := setOf()
		if list, ok := args[0].Type().Underlying().(*types.Slice); ok && refers(list.Elem()) {
			stored = f.inside(f.targets(args...))
		}
		f.write(result, stored)
		return result
	case "close":
		f.useChannel(args[0], nil)
	case "delete", "clear":
		f.noteLibraryVariable(args[0])
		f.write(f.targets(args[0]), setOf())
	case "recover":
		return setOf(passed)
	}
	return f.targets(args...)
}
