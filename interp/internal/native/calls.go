package native

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/source"
)

// A callee is a call with its arguments apart, since a defer evaluates those earlier.
type callee struct {
	args []string
	// spell gives the statement. left gives its left side, each time that it is written.
	spell func(left func() string, args []string) string
}

func (w *writer) call(in *ssa.Call) {
	if builtin, ok := in.Call.Value.(*ssa.Builtin); ok {
		w.builtin(in, builtin.Name())
		return
	}
	if w.Calls[in].Watched {
		w.upcall(in)
	} else {
		c, results := w.callee(in), w.results(in)
		w.statement("%s", c.spell(func() string { return w.assigned(results...) }, c.args))
	}
	if w.Calls[in].Polls {
		w.statement("if alerted(0) { h.Poll() }")
	}
}

func (w *writer) callee(in ssa.CallInstruction) callee {
	c := in.Common()
	signature := c.Signature()
	parameters := w.Types.Tuple(signature.Params())
	if signature.Recv() != nil && !c.IsInvoke() {
		parameters = slices.Insert(parameters, 0, w.Types.Type(signature.Recv().Type()))
	}
	takes, gives := w.shadowsOf(parameters), w.shadowsOf(w.Types.Tuple(signature.Results()))
	args := w.valuesAs(c.Args, takes)
	through := func(word string, takes, args []string) string {
		return w.cast(word, "P", funcText(takes, gives)) + "(" + commas(args) + ")"
	}
	plain := func(args []string, call func(args []string) string) callee {
		return callee{args, func(left func() string, args []string) string { return left() + call(args) }}
	}

	if c.IsInvoke() { // An itab's entry is the address of code, and so its own address is a function value.
		method, _ := w.real(c.Value).MethodByName(c.Method.Name())
		return plain(slices.Insert(args, 0, w.value(c.Value)), func(args []string) string {
			entry := fmt.Sprintf("P(&(*[%d]uintptr)(%s.t)[%d])", method.Index+4, args[0], method.Index+3)
			return through(entry, slices.Insert(slices.Clone(takes), 0, "P"), slices.Concat([]string{args[0] + ".d"}, args[1:]))
		})
	}
	if closure := w.directClosure(in); closure != nil {
		b := w.include(w.Funcs[closure.Fn.(*ssa.Function)].Code())
		return plain(append(w.valuesAs(closure.Bindings, w.shadowsOf(b.code.Captures)), args...), b.call)
	}
	fn, isStatic := c.Value.(*ssa.Function)
	switch {
	case !isStatic:
		return plain(slices.Insert(args, 0, w.value(c.Value)), func(args []string) string { return through(args[0], takes, args[1:]) })
	case w.Funcs[fn] == nil && isIntrinsic(lower.Declaration(fn)):
		object := lower.Declaration(fn)
		w.imports[object.Pkg().Path()] = true
		return plain(args, func(args []string) string {
			return object.Pkg().Name() + "." + object.Name() + "(" + commas(args) + ")"
		})
	case w.Funcs[fn] == nil:
		return plain(args, func(args []string) string { return through(w.value(fn), takes, args) })
	}
	b := w.include(w.Funcs[fn].Code())
	if d := lower.OriginOf(b.code).Decl; d == nil || d.Kind != source.Method {
		return plain(args, b.call)
	}
	return callee{args, func(left func() string, args []string) string { // A method may be declared again.
		return fmt.Sprintf("if *(*uint32)(%s) == 0 { %s%s } else { %s%s }",
			pointer(w.generator, &b.code.Replaced), left(), b.call(args), left(), through(w.value(fn), takes, args))
	}}
}

func (b *body) call(args []string) string {
	return fmt.Sprintf("f%d(%s)", b.index, commas(slices.Concat([]string{"e"}, args)))
}

// isIntrinsic reports whether a plugin calls a function by its name, so that the compiler may
// put an instruction in its place. These packages have no types, and add little to a build.
func isIntrinsic(f *types.Func) bool {
	return f.Pkg() != nil && slices.Contains([]string{"math", "math/bits", "unicode/utf8"}, f.Pkg().Path())
}

// directClosure gives the closure of a call that needs no function value, or else nil.
func (w *writer) directClosure(in ssa.Instruction) *ssa.MakeClosure {
	call, ok := in.(ssa.CallInstruction)
	if !ok {
		return nil
	}
	closure, ok := call.Common().Value.(*ssa.MakeClosure)
	if !ok || !w.holds(closure.Block()) || !w.holds(in.Block()) {
		return nil
	}
	switch in := in.(type) {
	case *ssa.Go:
		return nil
	case *ssa.Defer:
		if !w.defersItself(in) || mayRecover(closure.Fn.(*ssa.Function)) {
			return nil
		}
	}
	return closure
}

// mayRecover reports whether fn calls recover, or only passes a call on to a function that may.
func mayRecover(fn *ssa.Function) bool {
	for _, b := range fn.Blocks {
		for _, in := range b.Instrs {
			if call, ok := in.(ssa.CallInstruction); ok && isBuiltin(call, "recover") {
				return true
			}
		}
	}
	return fn.Parent() == nil
}

func isBuiltin(in ssa.CallInstruction, name string) bool {
	builtin, ok := in.Common().Value.(*ssa.Builtin)
	return ok && builtin.Name() == name
}

func (w *writer) makeClosure(in *ssa.MakeClosure) {
	slot := w.Funcs[in.Fn.(*ssa.Function)]
	b := w.include(slot.Code())
	onlyCalled := all(*in.Referrers(), func(use ssa.Instruction) bool {
		return w.directClosure(use) == in && !slices.Contains(use.(ssa.CallInstruction).Common().Args, ssa.Value(in))
	})
	if onlyCalled {
		return
	}
	captures := w.shadowsOf(b.code.Captures)
	w.statement("{ c := &struct{ closure; v %s }{v: %[1]s{%s}}; %sc.init(e, %s, P(&c.v), paths%d) }",
		capturesText(captures), commas(w.valuesAs(in.Bindings, captures)), w.assigned(w.results(in)...), pointer(w.generator, slot), b.index)
}

// checkCallee fails at once for a nil function or interface whose call comes later.
func (w *writer) checkCallee(c *ssa.CallCommon) {
	switch c.Value.(type) {
	case *ssa.Builtin, *ssa.Function, *ssa.MakeClosure:
	default:
		word := w.value(c.Value)
		if c.IsInvoke() {
			word += ".t"
		}
		w.statement("_ = *(*byte)(%s)", word)
	}
}

// defersItself reports whether a defer is to a compiled frame of the function's own.
func (w *writer) defersItself(in *ssa.Defer) bool { return w.loop == nil && in.DeferStack == nil }

func (w *writer) deferCall(in *ssa.Defer) {
	if in.Call.IsInvoke() {
		w.checkCallee(&in.Call)
	}
	if w.loop == nil && isBuiltin(in, "recover") { // As with a call of recover, there is nothing to stop.
		return
	}
	if !w.defersItself(in) {
		w.upcall(in)
		return
	}
	call := w.Calls[in]
	_, builtin := in.Call.Value.(*ssa.Builtin)
	var args []string
	var spell func(copies []string) string
	byOp := func(copies []string) string { return w.do(call.Upcall, copies, nil, nil) }
	recovers := call.MayRecover && w.directClosure(in) == nil
	if builtin || call.Watched {
		args, spell = w.operands(call.Upcall), byOp
	} else {
		c := w.callee(in)
		args, spell = c.args, func(copies []string) string {
			direct := c.spell(func() string { return "" }, copies)
			if !recovers {
				return direct
			}
			return "if panicking " + byOp(copies) + " else { " + direct + " }"
		}
	}
	copies, _ := numbered("d", args)
	w.statement("{ %s%s; s.deferred = append(s.deferred, deferred{/*%s*/func(panicking bool) { %s }, %t}) }",
		assigning(copies, " := "), commas(args), strings.TrimPrefix(glue, "//"), spell(copies), recovers)
}

func (w *writer) builtin(in *ssa.Call, name string) {
	args := in.Call.Args
	var kind reflect.Kind
	if len(args) > 0 {
		kind = w.real(args[0]).Kind()
	}
	spelled := func() string {
		var texts []string
		for _, arg := range args {
			texts = append(texts, w.variable(arg))
		}
		return name + "(" + commas(texts) + ")"
	}
	switch {
	case (name == "len" || name == "cap") && (kind == reflect.Slice || kind == reflect.String),
		name == "min", name == "max", name == "real", name == "imag", name == "complex":
		w.definePure(in, spelled())
	case name == "len" && kind == reflect.Map:
		w.define(in, "len("+w.cast(w.value(args[0]), "P", "map[int]int")+")")
	case name == "copy":
		w.define(in, spelled())
	case name == "clear" && kind == reflect.Slice:
		w.statement("%s", spelled())
	case name == "append":
		w.define(in, "append("+w.value(args[0])+", "+w.appended(in)+")")
	case name == "delete":
		w.deleteKey(args[0], args[1])
	case name == "Sizeof":
		w.define(in, fmt.Sprintf("uintptr(%d)", w.real(args[0]).Size()))
	case name == "Alignof":
		w.define(in, fmt.Sprintf("uintptr(%d)", w.real(args[0]).Align()))
	case name == "Add":
		w.definePure(in, "unsafe."+spelled())
	case name == "ssa:wrapnilchk":
		w.statement("if %s == nil %s", w.value(args[0]), w.upcallText(in, nil))
		w.definePure(in, w.value(args[0]))
	case name == "recover" && w.loop == nil: // A call that a panic makes is interpreted, so there is none to stop.
		w.define(in, "I{}")
	case name == "ssa:deferstack" && w.loop == nil:
		w.define(in, w.deferStack())
	default:
		w.upcall(in)
	}
}

func (w *writer) deferStack() string {
	if w.SSA.Recover == nil { // Nothing is deferred to it.
		return "P(nil)"
	}
	return "P(&s.deferred)"
}

// mostListed bounds the elements that an append names one by one.
const mostListed = 8

// appended gives the arguments of append after the first. SSA puts them into a slice, which would be copied by a call.
func (w *writer) appended(in *ssa.Call) string {
	more := in.Call.Args[1]
	var list *ssa.Alloc
	if slice, ok := more.(*ssa.Slice); ok {
		list, _ = slice.X.(*ssa.Alloc)
	}
	if list == nil || list.Comment != "varargs" || list.Block() != in.Block() || w.real(list).Elem().Len() > mostListed {
		return w.value(more) + "..."
	}
	var elements []string
	for i := range w.real(list).Elem().Len() {
		elements = append(elements, fmt.Sprintf("%s[%d]", w.place(list), i))
	}
	return commas(elements)
}
