package native

import (
	"fmt"
	"go/token"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/lower"
)

// instruction writes one instruction. rest holds those after it in the block.
func (w *writer) instruction(instruction ssa.Instruction, rest []ssa.Instruction) {
	switch in := instruction.(type) {
	case *ssa.Phi, *ssa.Extract: // They are named where they are used.
	case *ssa.Jump:
		w.jump(in.Block(), in.Block().Succs[0])
	case *ssa.If:
		w.branch(in)
	case *ssa.Return:
		w.statement("return %s", commas(w.valuesAs(in.Results, w.shadowsOf(w.Types.Tuple(w.SSA.Signature.Results())))))
	case *ssa.Panic:
		w.statement("panic(%s)", w.asAny(in.X))
	case *ssa.RunDefers:
		if w.SSA.Recover != nil {
			w.statement("for len(s.deferred) > 0 { s.pop()(false) }")
		}
	case *ssa.Call:
		w.call(in)
	case *ssa.Defer:
		w.deferCall(in)
	case *ssa.Go:
		w.checkCallee(in.Common())
		w.upcall(in)
	case *ssa.MakeClosure:
		w.makeClosure(in)

	case *ssa.Alloc:
		w.alloc(in, rest)
	case *ssa.Store:
		if !lower.IsBlank(in.Addr) {
			w.statement("%s%s", w.assigned(w.place(in.Addr)), w.valueAs(in.Val, w.shadow(w.real(in.Addr).Elem())))
		}
	case *ssa.FieldAddr:
		field := w.real(in.X).Elem().Field(in.Field)
		w.address(in, fmt.Sprintf("%s.F%d", w.place(in.X), in.Field), field.Type, rest, w.places[in.X] != "")
	case *ssa.IndexAddr:
		w.indexAddress(in, rest)
	case *ssa.Field:
		field := w.real(in.X).Field(in.Field)
		w.definePure(in, w.cast(fmt.Sprintf("%s.F%d", w.value(in.X), in.Field), w.shadow(field.Type), w.shadowOf(in)))
	case *ssa.Index:
		w.define(in, w.variable(in.X)+"["+w.variable(in.Index)+"]")
	case *ssa.UnOp:
		w.unary(in, rest)
	case *ssa.BinOp:
		w.binary(in)
	case *ssa.Convert:
		w.convert(in)
	case *ssa.MakeSlice:
		w.makeSlice(in, w.Upcalls[in].Operands)
	case *ssa.Slice:
		w.slice(in)
	case *ssa.Send:
		element := w.shadow(w.real(in.Chan).Elem())
		w.statement("select { case %s <- %s: default: %s }", w.cast(w.value(in.Chan), "P", "chan "+element), w.valueAs(in.X, element), w.upcallText(in, nil))

	case *ssa.ChangeType:
		if t := w.real(in); t.Kind() == reflect.Interface && t.NumMethod() > 0 {
			w.changeInterface(in, in.X)
		} else {
			w.definePure(in, w.cast(w.variable(in.X), w.shadowOf(in.X), w.shadowOf(in)))
		}
	case *ssa.ChangeInterface:
		w.changeInterface(in, in.X)
	case *ssa.MakeInterface:
		w.makeInterface(in)
	case *ssa.TypeAssert:
		w.assert(in)

	case *ssa.MakeMap:
		w.makeMap(in)
	case *ssa.Lookup:
		w.lookup(in, rest)
	case *ssa.MapUpdate:
		w.updateMap(in.Map, in.Key, "=", w.valueAs(in.Value, w.shadow(w.real(in.Map).Elem())))
	case *ssa.Range:
		w.startRange(in)
	case *ssa.Next:
		w.nextInRange(in)
	default:
		w.upcall(in)
	}
}

func (w *writer) valuesAs(values []ssa.Value, shadows []string) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = w.valueAs(v, shadows[i])
	}
	return texts
}

// upcall has the interpreter's Op do an instruction.
func (w *writer) upcall(in ssa.Instruction) {
	v, _ := in.(ssa.Value)
	w.statement("%s", w.upcallText(in, w.results(v)))
}

// upcallText gives a block that does an instruction by its Op, and assigns to results unless that is nil.
func (w *writer) upcallText(in ssa.Instruction, results []string) string {
	e, found := w.Upcalls[in]
	if !found {
		panic(fmt.Sprintf("unknown instruction %T", in))
	}
	var gives []string
	if v, ok := in.(ssa.Value); ok {
		gives = w.shadowsOf(w.partsOf(v))
	}
	return w.do(e, w.operands(e), gives, results)
}

func (w *writer) operands(e lower.Upcall) (args []string) {
	for _, v := range e.Operands {
		args = append(args, w.value(v))
	}
	return args
}

func (w *writer) do(e lower.Upcall, args, gives, results []string) string {
	var fields, values, got []string
	for i, v := range e.Operands {
		fields, values = append(fields, fmt.Sprintf("a%d %s", i, w.shadowOf(v))), append(values, fmt.Sprintf("a%d: %s", i, args[i]))
	}
	for i, shadow := range gives {
		fields, got = append(fields, fmt.Sprintf("r%d %s", i, shadow)), append(got, fmt.Sprint("o.r", i))
	}
	text := fmt.Sprintf("{ o := &struct{%s}{%s}; h.Do(%s, P(o))", strings.Join(fields, "; "), commas(values), pointer(w.generator, e.Upcall))
	if len(results) > 0 {
		text += "; " + w.assigned(results...) + commas(got)
	}
	return text + " }"
}

func (w *writer) indexAddress(in *ssa.IndexAddr, rest []ssa.Instruction) {
	t := w.real(in.X)
	if t.Kind() == reflect.Pointer {
		w.address(in, w.place(in.X)+"["+w.variable(in.Index)+"]", t.Elem().Elem(), rest, false)
	} else {
		w.address(in, w.value(in.X)+"["+w.variable(in.Index)+"]", t.Elem(), rest, false)
	}
}

func (w *writer) unary(in *ssa.UnOp, rest []ssa.Instruction) {
	switch in.Op {
	case token.ARROW:
		w.receive(in)
	case token.MUL:
		store, _ := rest[0].(*ssa.Store)
		isCopy := store != nil && slices.Equal(*in.Referrers(), rest[:1]) && store.Val == in && !lower.IsBlank(store.Addr)
		if isCopy && w.Places[in] == w.Places[store] {
			w.texts[part{in, 0}] = w.place(in.X)
		} else if !w.IsUnevaluated(in) {
			w.define(in, w.cast(w.place(in.X), w.shadow(w.real(in.X).Elem()), w.shadowOf(in)))
		}
	default:
		w.definePure(in, in.Op.String()+w.variable(in.X))
	}
}

// receive leaves waiting to the Op, which a stop can wake.
func (w *writer) receive(in *ssa.UnOp) {
	element := w.real(in.X).Elem()
	if element.Kind() == reflect.Interface { // Its type may have gained a method meanwhile.
		w.upcall(in)
		return
	}
	results := w.results(in)
	channel := w.cast(w.value(in.X), "P", "chan "+w.shadowOfPart(part{in, 0}))
	w.statement("select { case %s<-%s: default: %s }", w.assigned(results...), channel, w.upcallText(in, results))
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr }

func (w *writer) binary(in *ssa.BinOp) {
	if in.Op == token.EQL || in.Op == token.NEQ {
		w.compare(in)
		return
	}
	x, y, mayFail := w.value(in.X), w.value(in.Y), false
	if isConstant(in.Y) {
		x = w.variable(in.X)
	}
	switch in.Op {
	case token.QUO, token.REM:
		if sign, known := signOf(in.Y); !known || sign == 0 {
			y, mayFail = w.variable(in.Y), isInteger(w.real(in))
		}
	case token.SHL, token.SHR:
		if sign, known := signOf(in.Y); !known || sign < 0 {
			y, mayFail = w.variable(in.Y), w.real(in.Y).Kind() <= reflect.Int64
		}
	}
	if expression := x + " " + in.Op.String() + " " + y; mayFail {
		w.define(in, expression)
	} else {
		w.definePure(in, expression)
	}
}

func (w *writer) compare(in *ssa.BinOp) {
	left, right, operator := in.X, in.Y, " "+in.Op.String()+" "
	if isConstant(left) {
		left, right = right, left
	}
	t := w.real(left)
	c, _ := right.(*ssa.Const)
	switch isNil := c != nil && c.IsNil(); {
	case isNil && t.Kind() == reflect.Interface:
		w.definePure(in, w.value(left)+".t"+operator+"nil")
	case isNil:
		w.definePure(in, w.value(left)+operator+"nil")
	case t.Kind() == reflect.Interface:
		w.define(in, w.asAny(left)+operator+w.asAny(right))
	case comparesAsShadow(t):
		w.definePure(in, w.variable(left)+operator+w.valueAs(right, w.shadow(t)))
	default:
		w.statement("{ x, y := %s, %s; %sh.Equal(%s, hide(P(&x)), hide(P(&y)))%strue }",
			w.value(left), w.value(right), w.assigned(w.results(in)...), w.descriptor(t), operator)
	}
}

func (w *writer) convert(in *ssa.Convert) {
	x, from, to := w.variable(in.X), w.shadowOf(in.X), w.shadowOf(in)
	switch {
	case from == to:
		w.definePure(in, x)
	case from == "P":
		w.define(in, to+"(uintptr(leak("+x+")))")
	case to == "P":
		w.define(in, "P(uintptr("+x+"))")
	case to == "[]uint8":
		w.define(in, "bytesOf("+x+")")
	case to == "[]int32":
		w.define(in, "runesOf("+x+")")
	case to == "string":
		w.define(in, "string("+x+")")
	default:
		w.definePure(in, to+"("+x+")")
	}
}

// largestUnchecked is the size of the largest slice that is made without asking whether the machine can hold it.
const largestUnchecked = 64 << 20

func (w *writer) makeSlice(in ssa.Value, bounds []ssa.Value) {
	length, capacity := w.variable(bounds[0]), w.variable(bounds[1])
	most := largestUnchecked / max(w.real(in).Elem().Size(), 1)
	results := w.results(in)
	w.statement("if n, c := int(%s), int(%s); uint(n) <= uint(c) && uint(c) <= %d { %smake(%s, n, c) } else %s",
		length, capacity, most, w.assigned(results...), w.shadowOf(in), w.upcallText(in.(ssa.Instruction), results))
}

func (w *writer) slice(in *ssa.Slice) {
	if lower.IsMake(in.X) {
		w.makeSlice(in, w.Upcalls[in].Operands)
		return
	}
	var x, shadow string
	if t := w.real(in.X); t.Kind() == reflect.Pointer {
		x, shadow = w.place(in.X)+"[:]", "[]"+w.shadow(t.Elem().Elem())
	} else {
		x, shadow = w.variable(in.X), w.shadow(t)
	}
	bound := func(v ssa.Value) string {
		if v == nil {
			return ""
		}
		return "int(" + w.variable(v) + ")"
	}
	bounds := bound(in.Low) + ":" + bound(in.High)
	if in.Max != nil {
		bounds += ":" + bound(in.Max)
	}
	w.define(in, w.cast(x+"["+bounds+"]", shadow, w.shadowOf(in)))
}
