package native

import (
	"fmt"
	"os"
	"reflect"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/forge"
)

// An interface value is put together from its two words. The first always comes from the
// session, so a value has the same type whichever tier made it, and the same methods.

// dynamicType gives the descriptor of what an interface holds.
func (w *writer) dynamicType(v ssa.Value) string {
	if w.real(v).NumMethod() == 0 {
		return w.value(v) + ".t"
	}
	return "descriptorOf(" + w.value(v) + ".t)"
}

// asAny gives an interface as the compiler's own any.
func (w *writer) asAny(v ssa.Value) string {
	return w.cast(fmt.Sprintf("I{%s, %s.d}", w.dynamicType(v), w.value(v)), "I", "any")
}

func (w *writer) dynamic(concrete, into reflect.Type) string {
	return "(*dynamic)(" + pointer(w.generator, w.runtime.Dynamic(concrete, into)) + ")"
}

// fit gives the first word of what an interface holds, as another interface, or nil.
func (w *writer) fit(v ssa.Value, into reflect.Type) string {
	return "h.Fit(" + pointer(w.generator, w.runtime.NewTarget(into)) + ", " + w.dynamicType(v) + ")"
}

func (w *writer) makeInterface(in *ssa.MakeInterface) {
	from, into := w.real(in.X), w.real(in)
	if from == reflect.TypeFor[*os.File]() { // It may be the session's standard input.
		w.upcall(in)
		return
	}
	data := "dataOf(" + w.value(in.X) + ")"
	if forge.IsDirect(from) {
		data = w.cast(w.value(in.X), w.shadow(from), "P")
	}
	first := w.dynamic(from, into) + ".first"
	if into.NumMethod() > 0 {
		w.statement("if %s == nil %s", first, w.upcallText(in, nil))
	}
	w.define(in, "I{"+first+", "+data+"}")
}

func (w *writer) changeInterface(in, x ssa.Value) {
	results := w.results(in)
	w.statement("if first := %s; first != nil || %s.t == nil { %sI{first, %[2]s.d} } else %[4]s",
		w.fit(x, w.real(in)), w.value(x), w.assigned(results...), w.upcallText(in.(ssa.Instruction), results))
}

func (w *writer) assert(in *ssa.TypeAssert) {
	to := w.Types.Type(in.AssertedType)
	shadow, data := w.shadow(to), w.value(in.X)+".d"
	test, content := "", "*(*"+shadow+")("+data+")"
	if to.Kind() == reflect.Interface {
		test, content = "first := "+w.fit(in.X, to)+"; first != nil", "I{first, "+data+"}"
	} else {
		test = fmt.Sprintf("d, t := %s, %s; t == d.first || d.others != nil && h.Fit(d.others, t) != nil", w.dynamic(to, reflect.TypeFor[any]()), w.dynamicType(in.X))
	}
	if forge.IsDirect(to) {
		content = w.cast(data, "P", shadow)
	}
	results := w.results(in)
	if in.CommaOk {
		w.statement("if %s { %s%s, true } else { %s%s, false }", test, w.assigned(results...), content, w.assigned(results...), zeroOf(shadow))
	} else {
		w.statement("if %s { %s%s } else %s", test, w.assigned(results...), content, w.upcallText(in, results))
	}
}
