package lower

import (
	"fmt"
	"go/constant"
	"go/types"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// neverBlocks lists packages whose calls return soon, so that no stop can have come meanwhile.
var neverBlocks = []string{"strings", "strconv", "math", "math/bits", "unicode", "unicode/utf8", "bytes", "errors"}

// compiled gives the Go function behind fn, or the zero Value if fn has to be lowered.
func (p *Program) compiled(fn *ssa.Function) reflect.Value {
	if _, known := p.library[fn]; !known {
		p.library[fn] = p.findCompiled(fn)
	}
	return p.library[fn]
}

func (p *Program) findCompiled(fn *ssa.Function) reflect.Value {
	object := Declaration(fn)
	switch {
	case object == nil:
		return reflect.Value{}
	case object.Pkg() == p.Unit.Package:
		return reflect.ValueOf(p.intrinsics[object.Name()])
	case !p.isCompiled(object):
		return reflect.Value{}
	case p.Replacements[object.FullName()] != nil:
		return reflect.ValueOf(p.Replacements[object.FullName()])
	case fn.Signature.Recv() == nil && len(fn.TypeArgs()) > 0:
		instance, _ := p.Types.Instance(object, fn.TypeArgs())
		return instance
	case fn.Signature.Recv() == nil:
		return p.librarySymbol(object)
	}
	receiver := p.Types.Type(fn.Signature.Recv().Type())
	named := receiver
	if named.Name() == "" {
		named = named.Elem()
	}
	isForged := p.Types.IsForged(named)
	if isForged && len(fn.TypeArgs()) > 0 { // The session has instantiated its type.
		return reflect.Value{}
	}
	if !isForged && object.Exported() {
		method, _ := receiver.MethodByName(object.Name())
		return method.Func
	}
	if len(fn.TypeArgs()) > 0 { // The compiler's instance keeps its private methods to itself.
		return reflect.Value{}
	}
	return p.librarySymbol(object)
}

// call writes a call, a go or a defer.
func (w *printer) call(in ssa.CallInstruction) {
	c := in.Common()
	w.moveTo(c.Pos())
	plain, _ := in.(*ssa.Call)
	args := c.Args
	var op rt.Op
	var callee *types.Func // of a library
	switch target := c.Value.(type) {
	case *ssa.Builtin:
		if plain != nil && w.inlineBuiltin(plain, target.Name()) {
			return
		}
		op = w.builtin(target.Name(), c)
	case *ssa.Function:
		if fn := w.compiled(target); fn.IsValid() {
			callee = Declaration(target)
			call := rt.CallCompiled(w.signature(target.Signature))
			op = func(args []reflect.Value) []reflect.Value { return call(fn, args) }
		} else {
			op = w.slot(target).Call
		}
	default:
		op = rt.CallValue(w.dynamicSignature(c))
	}
	if c.IsInvoke() {
		op, callee = rt.Invoke(w.real(c.Value), c.Method.Name()), c.Method
	}
	if _, isBuiltin := c.Value.(*ssa.Builtin); c.IsInvoke() || !isBuiltin && !isFunction(c.Value) {
		args = slices.Insert(slices.Clone(args), 0, c.Value)
	}
	watched := callee != nil && !c.IsInvoke() && callee.Pkg() == w.Unit.Package // an intrinsic
	if callee != nil && library.IsOwn(callee.Pkg()) {
		op, watched = w.watchEngine(op, in, callee)
	}
	// A cell that was abandoned in a call must not go on when the call returns.
	_, isBuiltin := c.Value.(*ssa.Builtin)
	polls := !isBuiltin && (callee == nil && !isFunction(c.Value) || callee != nil && mayBlock(callee))
	mayRecover := c.IsInvoke() || callee == nil
	if w.listing != nil {
		w.listing.Calls[in] = Call{Upcall: w.upcall(op, args, nil), Watched: watched, Polls: polls, MayRecover: mayRecover}
	}

	switch in := in.(type) {
	case *ssa.Go:
		w.checkCallee(c)
		w.op(rt.Go(op), in, args...)
	case *ssa.Defer:
		if c.IsInvoke() {
			w.checkCallee(c)
		}
		w.op(rt.Defer(op, in.DeferStack != nil, mayRecover), in, append([]ssa.Value{in.DeferStack}, args...)...)
	case *ssa.Call:
		w.op(op, in, args...)
		w.code.Tasks[len(w.code.Tasks)-1].Polls = polls
	}
}

func isFunction(v ssa.Value) bool {
	_, ok := v.(*ssa.Function)
	return ok
}

// mayBlock leaves out taking a lock, so that a stop cannot come between that and deferring its release.
func mayBlock(f *types.Func) bool {
	if f.Name() == "Lock" || f.Name() == "RLock" {
		return false
	}
	return f.Pkg() != nil && !slices.Contains(neverBlocks, f.Pkg().Path())
}

func (w *printer) dynamicSignature(c *ssa.CallCommon) reflect.Type {
	s := c.Signature()
	return typemap.FuncOf(w.Types.Tuple(s.Params()), w.Types.Tuple(s.Results()), false)
}

// checkCallee fails at once for a nil function or interface whose call comes later.
func (w *printer) checkCallee(c *ssa.CallCommon) {
	switch c.Value.(type) {
	case *ssa.Builtin, *ssa.Function:
	default:
		callee := w.value(c.Value).text
		if c.IsInvoke() {
			callee += ".F0"
		}
		w.failIf(callee+" == nil", rt.NilDereference)
	}
}

var (
	errorType   = reflect.TypeFor[error]()
	failingType = reflect.TypeFor[interface{ Err() error }]()
)

// watchEngine makes a call of Sluice's own packages fail the cell, where its error would go unseen.
func (w *printer) watchEngine(op rt.Op, in ssa.CallInstruction, callee *types.Func) (wrapped rt.Op, watched bool) {
	results, receiver := w.Types.Tuple(callee.Signature().Results()), callee.Signature().Recv()
	if len(results) == 0 {
		return op, false
	}
	if len(results) == 1 && results[0].Kind() == reflect.Pointer && results[0].Implements(failingType) {
		isSource := receiver != nil && w.Types.Type(receiver.Type()).String() == "*engine.Environment"
		return rt.FailOnBadPlan(op, results[0], isSource, isChained(in.Value())), true
	}
	if results[len(results)-1] == errorType && w.dropped[in.Common().Pos()] {
		op, watched = rt.FailOnError(op), true
	}
	// Only a job gives back values of the session's, and only a method runs one.
	if receiver == nil || !slices.ContainsFunc(results, mayHoldInterface) {
		return op, watched
	}
	return w.Runtime.RenewResults(op, results), true
}

func mayHoldInterface(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer
}

// isChained reports whether a call's result is used only as the receiver of the next.
func isChained(call *ssa.Call) bool {
	if call == nil || len(*call.Referrers()) != 1 {
		return false
	}
	next, ok := (*call.Referrers())[0].(*ssa.Call)
	if !ok || next.Call.StaticCallee() == nil {
		return false
	}
	method := Declaration(next.Call.StaticCallee())
	return method != nil && library.IsOwn(method.Pkg()) && method.Signature().Recv() != nil && next.Call.Args[0] == call &&
		method.Signature().Results().Len() > 0
}

// inlineBuiltin writes the built-in calls that yaegi does itself.
func (w *printer) inlineBuiltin(call *ssa.Call, name string) bool {
	if name == "Sizeof" || name == "Alignof" { // They are not constants in a generic function.
		t := w.real(call.Call.Args[0])
		size := map[string]uintptr{"Sizeof": t.Size(), "Alignof": uintptr(t.Align())}[name]
		w.named[call] = w.constant(constant.MakeUint64(uint64(size)), w.shadow(call.Type()))
		return true
	}
	if name != "len" && name != "cap" {
		return false
	}
	if kind := w.real(call.Call.Args[0]).Kind(); kind != reflect.Slice && kind != reflect.String {
		return false
	}
	w.line("%s = %s(%s)", w.define(call), name, w.value(call.Call.Args[0]))
	return true
}

func (w *printer) builtin(name string, c *ssa.CallCommon) rt.Op {
	var args []reflect.Type
	for _, arg := range c.Args {
		args = append(args, w.real(arg))
	}
	result := func() reflect.Type { return w.shadow(c.Signature().Results().At(0).Type()) }
	switch name {
	case "len":
		return rt.Len(args[0])
	case "cap":
		return rt.Cap(args[0])
	case "append":
		return rt.Append
	case "copy":
		return rt.Copy
	case "clear":
		return rt.Clear(args[0])
	case "delete":
		return rt.Update(args[0])
	case "close":
		return rt.Close(args[0])
	case "min", "max":
		return rt.Extreme(name == "max")
	case "complex", "real", "imag":
		return rt.Complex(name, result())
	case "print", "println":
		return rt.Print(args, name == "println")
	case "panic":
		return rt.Raise
	case "recover":
		return rt.Recover
	case "ssa:deferstack":
		return rt.DeferStack
	case "ssa:wrapnilchk":
		return rt.CheckReceiver(args[0], constant.StringVal(c.Args[2].(*ssa.Const).Value))
	}
	if op := rt.Unsafe(name, result()); op != nil {
		return op
	}
	panic(typemap.Refusal(fmt.Sprintf("the built-in %s is not available here in a session", name)))
}
