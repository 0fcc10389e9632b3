// Package symbolic reads a simple function as an expression, which the engine computes without calling it.
//
// It runs the function's SSA form with a host.Term for each value. Captured variables are constants, the
// session's own functions are stepped into, and a branch on a parameter is followed both ways. Each way ends
// in a result, in a failure, or at an instruction that cannot be read. For
//
//	func(a, b int) bool { return a > limit && a/b < 3 }
//
// with limit at 10, the result is `a > 10 && a/b < 3`, and it fails where `a > 10 && b == 0`.
//
//   - symbolic.go follows the ways through a function, and calls.go into other functions.
//   - operators.go reads arithmetic, memory.go variables and structs, and tables.go searches in captured maps and slices.
//   - terms.go makes terms, and branches.go turns nested branches back into && and ||.
package symbolic

import (
	"go/token"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/rt"
)

// These keep reading to a few milliseconds, and an expression cheaper than a call.
const (
	mostSteps    = 10_000 // instructions, over all ways
	mostBranches = 64     // on one way
	mostCalls    = 8      // inside one another
	mostTerms    = 600    // in what is read, counting each use
	mostEntries  = 10_000 // of a captured map or slice that is searched
)

// A value is a *host.Term, or a record, address, list or closure. It is nil if it cannot be read.
type value any

// An outcome is what the rest of a function gives. Its result is nil if it always fails.
type outcome struct{ result, fails *host.Term }

// A frame is one call of a function.
type frame struct {
	*lower.Function
	values  map[ssa.Value]value
	depth   int
	returns func(results []value) outcome // goes on with the caller
}

type reader struct {
	terms
	view    *rt.View
	library host.Library

	steps, branches int
	partial         bool
	tests           bool // whether the function's result is a bool

	facts  map[*host.Term]bool // the conditions that are known on this way
	checks []*host.Term        // the conditions on which the present instruction panics
	undo   []func()            // takes back what this way has set
	tables map[*host.Term]table
}

// Read returns what fn computes with the variables as view has them now, or nil. last has the values
// of its last parameters, if any are known. The caller holds the lock on what cells were lowered from.
func Read(fn reflect.Value, last []reflect.Value, view *rt.View, library host.Library) *host.Reading {
	t := fn.Type()
	fallible := t.NumOut() == 2 && t.Out(1) == reflect.TypeFor[error]()
	if t.NumOut() != 1 && !fallible {
		return nil
	}
	r := &reader{
		terms: newTerms(), view: view, library: library, tests: t.Out(0).Kind() == reflect.Bool,
		facts: map[*host.Term]bool{}, tables: map[*host.Term]table{},
	}
	var parameters []value
	for i := range t.NumIn() - len(last) {
		parameters = append(parameters, r.term(host.Term{Op: host.Parameter, Type: t.In(i), Index: i}))
	}
	for _, known := range last {
		parameters = append(parameters, r.constant(known))
	}
	whole, read := r.call(r.constant(fn), parameters, 0, r.finish)
	if !read || r.steps > mostSteps || whole.result == nil {
		return nil
	}
	reading := &host.Reading{Result: r.tidy(whole.result), Fails: r.tidy(whole.fails), Partial: r.partial}
	if r.size(reading.Result)+r.size(reading.Fails) > mostTerms || r.partial && reading.Result == r.bool(true) {
		return nil
	}
	return reading
}

// finish gives the outcome of the function's own return.
func (r *reader) finish(results []value) outcome {
	if len(results) == 2 {
		switch r.isNil(results[1]) {
		case r.bool(true):
		case r.bool(false):
			return r.failure()
		default:
			return r.unknown()
		}
	}
	result := r.export(results[0], 0)
	if result == nil {
		return r.unknown()
	}
	return outcome{result, r.bool(false)}
}

func (r *reader) failure() outcome { return outcome{fails: r.bool(true)} }

// unknown is the outcome of a way that cannot be read. Only a condition is of use in spite of one.
func (r *reader) unknown() outcome {
	r.partial = true
	if !r.tests {
		r.steps += mostSteps
		return r.failure()
	}
	return outcome{r.bool(true), r.bool(false)}
}

// run follows all the ways from an instruction of a block.
func (r *reader) run(f *frame, b *ssa.BasicBlock, at int) outcome {
	for r.steps <= mostSteps {
		if len(r.checks) > 0 {
			return r.checked(func() outcome { return r.run(f, b, at) })
		}
		r.steps++
		instruction := b.Instrs[at]
		at++
		switch in := instruction.(type) {
		case *ssa.Jump:
			b, at = r.enter(f, b, 0)
		case *ssa.If:
			condition := r.termOf(f, in.Cond)
			holds, known := r.known(condition)
			if !known {
				return r.branch(f, b, condition)
			}
			b, at = r.enter(f, b, successor(holds))
		case *ssa.Return:
			return f.returns(r.valuesOf(f, in.Results))
		case *ssa.Panic:
			return r.failure()
		case *ssa.Call:
			rest, read := r.callInstruction(f, in, func() outcome { return r.run(f, b, at) })
			if !read {
				return r.stopAt(f, b)
			}
			return rest
		default:
			if !r.step(f, in) {
				return r.stopAt(f, b)
			}
		}
	}
	return r.unknown()
}

func successor(holds bool) int {
	if holds {
		return 0
	}
	return 1
}

// step reads an instruction that leads on to the next, and reports whether it could.
func (r *reader) step(f *frame, instruction ssa.Instruction) bool {
	if store, ok := instruction.(*ssa.Store); ok {
		return lower.IsBlank(store.Addr) || r.store(r.valueOf(f, store.Addr), r.valueOf(f, store.Val))
	}
	in, gives := instruction.(ssa.Value)
	if !gives {
		return false
	}
	v := r.compute(f, in)
	if term, isTerm := v.(*host.Term); v == nil || isTerm && term == nil {
		return false
	}
	r.set(f, in, v)
	return true
}

// stopAt gives the outcome of a way that cannot be read beyond some place in a block.
// What a block does on its way to a failure, such as making the message, is left to the call.
func (r *reader) stopAt(f *frame, b *ssa.BasicBlock) outcome {
	r.checks = nil
	switch last := b.Instrs[len(b.Instrs)-1].(type) {
	case *ssa.Panic:
		return r.failure()
	case *ssa.Return:
		if f.depth == 0 && len(last.Results) == 2 && isNewError(last.Results[1]) {
			return r.failure()
		}
	}
	return r.unknown()
}

func isNewError(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.MakeInterface:
		return true
	case *ssa.Call:
		name := libraryName(v.Call.StaticCallee())
		return name == "errors.New" || name == "fmt.Errorf"
	}
	return false
}

// enter goes from a block to one of its successors, and returns that with the place after its phis.
func (r *reader) enter(f *frame, from *ssa.BasicBlock, successor int) (*ssa.BasicBlock, int) {
	to := from.Succs[successor]
	edge := slices.Index(to.Preds, from)
	var values []value
	for _, in := range to.Instrs {
		if phi, ok := in.(*ssa.Phi); ok {
			values = append(values, r.valueOf(f, phi.Edges[edge]))
		}
	}
	for i, v := range values {
		r.set(f, to.Instrs[i].(*ssa.Phi), v)
	}
	return to, len(values)
}

// branch follows both ways out of a block.
func (r *reader) branch(f *frame, b *ssa.BasicBlock, condition *host.Term) outcome {
	startsLoop := slices.ContainsFunc(b.Preds, b.Dominates)
	if condition == nil || startsLoop || r.branches == mostBranches {
		return r.unknown()
	}
	follow := func(holds bool) outcome {
		mark := len(r.undo)
		r.assume(condition, holds)
		next, at := r.enter(f, b, successor(holds))
		rest := r.run(f, next, at)
		for _, undo := range slices.Backward(r.undo[mark:]) {
			undo()
		}
		r.undo = r.undo[:mark]
		return rest
	}
	r.branches++
	yes, no := follow(true), follow(false)
	r.branches--
	return outcome{r.choose(condition, yes.result, no.result), r.choose(condition, yes.fails, no.fails)}
}

// failIf notes a condition on which the present instruction panics.
func (r *reader) failIf(condition *host.Term) {
	if holds, known := r.known(condition); holds || !known {
		r.checks = append(r.checks, condition)
	}
}

// checked gives the outcome of the checks so far, and of the rest where they pass.
func (r *reader) checked(rest func() outcome) outcome {
	checks := r.checks
	r.checks = nil
	for _, condition := range checks {
		if holds, _ := r.known(condition); holds {
			return r.failure()
		}
		r.assume(condition, false)
	}
	whole := rest()
	for _, condition := range slices.Backward(checks) {
		whole.fails = r.choose(condition, r.bool(true), whole.fails)
	}
	return whole
}

// known reports whether a condition has one value on this way.
func (r *reader) known(condition *host.Term) (holds, known bool) {
	switch {
	case condition == nil:
		return false, false
	case condition.Op == host.Constant:
		return condition.Value.Bool(), true
	case isNot(condition):
		holds, known = r.known(condition.Args[0])
		return known && !holds, known
	}
	holds, known = r.facts[condition]
	return holds, known
}

func (r *reader) assume(condition *host.Term, holds bool) {
	if isNot(condition) {
		condition, holds = condition.Args[0], !holds
	}
	r.facts[condition] = holds
	r.undo = append(r.undo, func() { delete(r.facts, condition) })
}

func (r *reader) set(f *frame, name ssa.Value, v value) {
	old := f.values[name]
	f.values[name] = v
	if old != nil { // only a loop sets a value again
		r.undo = append(r.undo, func() { f.values[name] = old })
	}
}

func (r *reader) valueOf(f *frame, v ssa.Value) value {
	switch v := v.(type) {
	case *ssa.Const:
		return r.constant(cast(f.Fixed(v), f.typeOf(v)))
	case *ssa.Function:
		return closure{origin: f.Function, function: v}
	case *ssa.Global:
		// A library may change its own variables at any time.
		isZone := v.Pkg.Pkg.Path() == "time"
		if f.Unit.Decl(v.Object()) == nil && !isZone {
			return nil
		}
		return r.constant(r.view.Variable(f.Fixed(v)))
	}
	return f.values[v]
}

func (r *reader) valuesOf(f *frame, list []ssa.Value) []value {
	values := make([]value, len(list))
	for i, v := range list {
		values[i] = r.valueOf(f, v)
	}
	return values
}

// termOf returns nil unless the value is a term.
func (r *reader) termOf(f *frame, v ssa.Value) *host.Term {
	term, _ := r.valueOf(f, v).(*host.Term)
	return term
}

func (f *frame) typeOf(v ssa.Value) reflect.Type { return f.Types.Type(v.Type()) }

// compute gives the value of an instruction that is no call.
func (r *reader) compute(f *frame, instruction ssa.Value) value {
	switch in := instruction.(type) {
	case *ssa.BinOp:
		// A comparison may have a type of the user's.
		return r.convert(r.binary(in.Op, r.valueOf(f, in.X), r.valueOf(f, in.Y)), f.typeOf(in))
	case *ssa.UnOp:
		if in.Op == token.MUL {
			return r.load(r.valueOf(f, in.X))
		}
		return r.unary(in.Op, r.termOf(f, in.X))
	case *ssa.Convert:
		return r.convert(r.termOf(f, in.X), f.typeOf(in))
	case *ssa.ChangeType:
		return r.changeType(r.valueOf(f, in.X), f.typeOf(in))
	case *ssa.Extract:
		return r.part(r.valueOf(f, in.Tuple), in.Index)
	case *ssa.MakeClosure:
		return closure{f.Function, in.Fn.(*ssa.Function), r.valuesOf(f, in.Bindings)}

	case *ssa.Alloc:
		return r.allocate(f.typeOf(in).Elem())
	case *ssa.Field:
		return r.part(r.valueOf(f, in.X), in.Field)
	case *ssa.FieldAddr:
		return r.partAddress(r.valueOf(f, in.X), in.Field)
	case *ssa.Index:
		return r.element(r.valueOf(f, in.X), r.termOf(f, in.Index))
	case *ssa.IndexAddr:
		return r.elementAddress(r.valueOf(f, in.X), r.termOf(f, in.Index))
	case *ssa.Lookup:
		return r.lookUp(r.termOf(f, in.X), r.termOf(f, in.Index), in.CommaOk)
	case *ssa.Slice:
		return r.slice(f, in)
	}
	return nil
}
