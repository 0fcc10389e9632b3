package lower

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"os"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/rt"
)

// instruction writes one instruction. next is the one after it in the block, if any.
func (w *printer) instruction(instruction, next ssa.Instruction) {
	switch in := instruction.(type) {
	case *ssa.Phi:
		w.phi(in)
	case *ssa.Extract:
		w.named[in] = w.tuples[in.Tuple][in.Index]
	case *ssa.Jump:
		w.jump(in.Block(), in.Block().Succs[0])
	case *ssa.If:
		w.branch(in)
	case *ssa.Return:
		for i, result := range in.Results {
			w.assign(w.outputs[i], w.value(result))
		}
		w.line("return")
	case *ssa.Panic:
		w.op(rt.Raise, in, in.X)
		w.line("return")
	case *ssa.RunDefers:
		w.op(rt.RunDefers, in)
	case ssa.CallInstruction:
		w.call(in)

	case *ssa.Alloc:
		w.alloc(in, next)
	case *ssa.Store:
		if !IsBlank(in.Addr) {
			w.assign(w.deref(in.Addr), w.value(in.Val))
		}
	case *ssa.FieldAddr:
		w.address(in, next, operand{text: w.field(in), typ: w.shadow(in.X.Type()).Elem().Field(in.Field).Type})
	case *ssa.IndexAddr:
		w.address(in, next, w.element(in.X, in.Index))
	case *ssa.Field:
		record := w.value(in.X)
		w.assign(w.define(in), operand{text: fmt.Sprintf("%s.F%d", record, in.Field), typ: record.typ.Field(in.Field).Type})
	case *ssa.Index:
		element := w.element(in.X, in.Index)
		w.assign(w.define(in), element)
	case *ssa.UnOp:
		w.unary(in)
	case *ssa.BinOp:
		w.binary(in)

	case *ssa.ChangeType:
		w.changeType(in)
	case *ssa.Convert:
		w.convert(in)
	case *ssa.SliceToArrayPointer:
		w.op(rt.ArrayPointer(w.real(in).Elem().Len()), in, in.X)
	case *ssa.MakeInterface:
		w.makeInterface(in)
	case *ssa.ChangeInterface:
		w.op(w.Runtime.MakeInterface(w.real(in.X), w.real(in)), in, in.X)
	case *ssa.TypeAssert:
		w.op(w.Runtime.Assert(w.real(in.X), w.Types.Type(in.AssertedType), in.CommaOk), in, in.X)

	case *ssa.MakeClosure:
		w.op(w.slot(in.Fn.(*ssa.Function)).MakeClosure, in, in.Bindings...)
	case *ssa.MakeSlice:
		w.op(rt.MakeSlice(w.real(in)), in, in.Len, in.Cap)
	case *ssa.Slice:
		w.slice(in)
	case *ssa.MakeMap:
		w.op(rt.MakeMap(w.real(in)), in)
	case *ssa.Lookup:
		w.op(rt.Lookup(w.real(in.X)), in, in.X, in.Index)
	case *ssa.MapUpdate:
		w.op(rt.Update(w.real(in.Map)), in, in.Map, in.Key, in.Value)
	case *ssa.Range:
		w.startRange(in)
	case *ssa.Next:
		w.nextInRange(in)
	case *ssa.MakeChan:
		w.op(rt.MakeChan(w.real(in)), in, in.Size)
	case *ssa.Send:
		w.op(rt.Send(w.real(in.Chan)), in, in.Chan, in.X)
	case *ssa.Select:
		var cases []rt.Case
		var args []ssa.Value
		for _, state := range in.States {
			cases = append(cases, rt.Case{Channel: w.real(state.Chan), Sends: state.Send != nil})
			args = append(args, state.Chan, state.Send)
		}
		w.op(w.Runtime.Select(cases, in.Blocking), in, args...)
	default:
		panic(fmt.Sprintf("unknown instruction %T", in))
	}
}

// largestInFrame is the size of the largest local variable that lives in its frame.
const largestInFrame = 512

func (w *printer) alloc(in *ssa.Alloc, next ssa.Instruction) {
	if IsMake(in) {
		return
	}
	t := fitting(w.shadow(in.Type()).Elem())
	if !in.Heap && w.fn.Recover == nil && t.Size() <= largestInFrame && isOnlyAccessed(in) {
		local := w.register(t)
		w.folded[in] = local.text
		if w.listing != nil {
			w.listing.Locals[in] = local.index
		}
		if store, ok := next.(*ssa.Store); !ok || store.Addr != in {
			w.assign(local, w.constant(nil, t))
		}
		return
	}
	variable := w.define(in)
	w.line("%s = new(%s)", variable, w.typeName(t))
	if w.fn.Recover == nil {
		return
	}
	results := RecoveredResults(w.fn)
	if i := slices.Index(results, in); i >= 0 {
		w.apply(rt.KeepResult(i, len(results)), nil, variable)
	}
}

// RecoveredResults gives the variables that a function with defers returns after a recovery. nil stands for a zero.
func RecoveredResults(fn *ssa.Function) []*ssa.Alloc {
	var variables []*ssa.Alloc
	for _, result := range fn.Recover.Instrs[len(fn.Recover.Instrs)-1].(*ssa.Return).Results {
		var variable *ssa.Alloc
		if load, ok := result.(*ssa.UnOp); ok {
			variable, _ = load.X.(*ssa.Alloc)
		}
		variables = append(variables, variable)
	}
	return variables
}

// isOnlyAccessed reports whether no instruction needs a local variable's address as a value.
func isOnlyAccessed(local *ssa.Alloc) bool {
	return !slices.ContainsFunc(*local.Referrers(), func(use ssa.Instruction) bool {
		_, isField := use.(*ssa.FieldAddr)
		return !isField && !IsAccess(use, local)
	})
}

// IsMake reports whether v is the array that SSA slices for a make with a constant capacity.
func IsMake(v ssa.Value) bool {
	alloc, ok := v.(*ssa.Alloc)
	if !ok || alloc.Comment != "makeslice" || len(*alloc.Referrers()) != 1 {
		return false
	}
	slice, ok := (*alloc.Referrers())[0].(*ssa.Slice)
	return ok && slice.Pos() == alloc.Pos()
}

func (w *printer) slice(in *ssa.Slice) {
	if !IsMake(in.X) {
		w.op(rt.Slice(in.Low != nil, in.High != nil, in.Max != nil), in, in.X, in.Low, in.High, in.Max)
		return
	}
	capacity := in.X.Type().(*types.Pointer).Elem().(*types.Array).Len()
	w.op(rt.MakeSlice(w.real(in)), in, in.High, ssa.NewConst(constant.MakeInt64(capacity), types.Typ[types.Int]))
}

func (w *printer) field(in *ssa.FieldAddr) string {
	record := w.folded[in.X]
	if record == "" {
		w.checkNil(in.X)
		record = w.value(in.X).text
	}
	return fmt.Sprintf("%s.F%d", record, in.Field)
}

// IsBlank reports whether address leads into a field named _, which a literal must leave zero.
func IsBlank(address ssa.Value) bool {
	switch v := address.(type) {
	case *ssa.FieldAddr:
		record := v.X.Type().Underlying().(*types.Pointer).Elem().Underlying().(*types.Struct)
		return record.Field(v.Field).Name() == "_" || IsBlank(v.X)
	case *ssa.IndexAddr:
		return IsBlank(v.X)
	}
	return false
}

func isAddress(v ssa.Value) bool {
	switch v.(type) {
	case *ssa.FieldAddr, *ssa.IndexAddr:
		return true
	}
	return false
}

// IsAccess reports whether in does nothing with address but load from it or store to it.
func IsAccess(in ssa.Instruction, address ssa.Value) bool {
	switch in := in.(type) {
	case *ssa.UnOp:
		return in.Op == token.MUL && in.X == address
	case *ssa.Store:
		return in.Addr == address && in.Val != address
	}
	return false
}

// address makes v the address of a place. The types differ where a library's compiled
// type has a part of a generic type that the session has instantiated for itself.
func (w *printer) address(v ssa.Value, next ssa.Instruction, place operand) {
	switch {
	case place.typ != w.shadow(v.Type()).Elem():
		w.assign(w.define(v), operand{text: "&" + place.text, typ: reflect.PointerTo(place.typ)})
	case len(*v.Referrers()) == 1 && IsAccess(next, v):
		w.folded[v] = place.text
	default:
		w.line("%s = &%s", w.define(v), place)
	}
}

// deref gives the place that a pointer leads to.
func (w *printer) deref(pointer ssa.Value) operand {
	t := w.shadow(pointer.Type()).Elem()
	if place := w.folded[pointer]; place != "" {
		return operand{text: place, typ: t}
	}
	w.checkNil(pointer)
	return operand{text: "*" + w.value(pointer).text, typ: t}
}

func (w *printer) checkNil(pointer ssa.Value) {
	switch pointer.(type) {
	case *ssa.Alloc, *ssa.Global, *ssa.FieldAddr, *ssa.IndexAddr:
	default:
		w.failIf(w.value(pointer).text+" == nil", rt.NilDereference)
	}
}

// element checks an index, and gives the element.
func (w *printer) element(of, index ssa.Value) operand {
	x := w.value(of)
	array := x.typ
	if array.Kind() == reflect.Pointer {
		w.checkNil(of)
		array, x.text = array.Elem(), "(*"+x.text+")"
	}
	at := func(i any) operand {
		if array.Kind() == reflect.String {
			return operand{text: fmt.Sprintf("%s[%v]", x, i), typ: reflect.TypeFor[byte]()}
		}
		return operand{text: fmt.Sprintf("%s[%v]", x, i), typ: array.Elem()}
	}
	n, isNatural := naturalConstant(index)
	if isNatural && array.Kind() == reflect.Array && n < int64(array.Len()) {
		return at(n)
	}
	length := w.scratch(intType, "length")
	if array.Kind() == reflect.Array {
		w.line("%s = %d", length, array.Len())
	} else {
		w.line("%s = len(%s)", length, x)
	}
	given := w.value(index)
	i := given
	if i.typ != intType {
		i = w.scratch(intType, "index")
		w.line("%s = int(%s)", i, given)
	}
	w.failIf(fmt.Sprintf("%s >= %s", i, length), rt.OutOfRange, given, length)
	if !isNatural {
		w.failIf(i.text+" < 0", rt.OutOfRange, given, length)
	}
	return at(i)
}

// naturalConstant gives the value of a constant that is not negative, and fits an int64.
func naturalConstant(v ssa.Value) (n int64, ok bool) {
	c, ok := v.(*ssa.Const)
	if !ok || c.Value == nil {
		return 0, ok
	}
	n, ok = constant.Int64Val(constant.ToInt(c.Value))
	return n, ok && n >= 0
}

func (w *printer) unary(in *ssa.UnOp) {
	switch in.Op {
	case token.ARROW:
		w.op(w.Runtime.Receive(w.real(in.X)), in, in.X)
	case token.MUL:
		if w.IsUnevaluated(in) {
			return
		}
		place := w.deref(in.X)
		w.assign(w.define(in), place)
	default:
		w.line("%s = %s%s", w.define(in), in.Op, w.value(in.X))
	}
}

// IsUnevaluated reports whether a load must be left out, since Go does not make it.
func (p *Program) IsUnevaluated(load *ssa.UnOp) bool {
	return len(*load.Referrers()) == 0 && p.unevaluated[load.Pos()]
}

func isNil(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.IsNil()
}

func (w *printer) binary(in *ssa.BinOp) {
	left, right := in.X, in.Y
	if isNil(left) {
		left, right = right, left
	}
	x := w.value(left)
	switch kind := x.typ.Kind(); {
	case isNil(right) && kind == reflect.Struct: // an interface
		w.line("%s = %s.F0 %s nil", w.define(in), x, in.Op)
	case isNil(right):
		w.line("%s = %s %s nil", w.define(in), x, in.Op)
	case kind == reflect.Struct || kind == reflect.Array || x.typ != w.shadow(right.Type()) && kind == reflect.Pointer:
		w.op(rt.Equal(w.real(left)), in, left, right)
		if in.Op == token.NEQ {
			w.line("%s = !%[1]s", w.named[in])
		}
	case in.Op == token.SHL || in.Op == token.SHR:
		count := w.value(right)
		if _, isNatural := naturalConstant(right); isSigned(count.typ) && !isNatural {
			w.failIf(count.text+" < 0", rt.NegativeShift)
		}
		w.line("%s = %s %s %s", w.define(in), x, in.Op, count)
	default:
		if c, isConst := right.(*ssa.Const); isInteger(x.typ) && (in.Op == token.QUO || in.Op == token.REM) && (!isConst || c.Uint64() == 0) {
			w.failIf(w.value(right).text+" == 0", rt.DivideByZero)
		}
		w.line("%s = %s %s %s", w.define(in), x, in.Op, w.value(right))
	}
}

func (w *printer) makeInterface(in *ssa.MakeInterface) {
	from, into := w.real(in.X), w.real(in)
	// A file that is stored in a field stays one: exec.Cmd hands it to the child as it is.
	inField := slices.ContainsFunc(*in.Referrers(), func(use ssa.Instruction) bool {
		store, ok := use.(*ssa.Store)
		return ok && isAddress(store.Addr)
	})
	if from == reflect.TypeFor[*os.File]() && into.NumMethod() > 0 && !inField {
		w.op(w.Runtime.MakeReader(into), in, in.X)
	} else {
		w.op(w.Runtime.MakeInterface(from, into), in, in.X)
	}
}

func (w *printer) changeType(in *ssa.ChangeType) {
	// An interface's first word leads to a table made for its own type.
	if types.IsInterface(in.Type()) && w.real(in).NumMethod() > 0 {
		w.op(w.Runtime.MakeInterface(w.real(in.X), w.real(in)), in, in.X)
		return
	}
	w.assign(w.define(in), w.value(in.X))
}

func (w *printer) convert(in *ssa.Convert) {
	x, to := w.value(in.X), w.shadow(in.Type())
	switch from := x.typ; {
	case from == to || from.Kind() == reflect.Pointer && to.Kind() == reflect.Pointer:
		w.assign(w.define(in), x)
	case from.Kind() == reflect.Pointer:
		w.op(rt.PointerToInteger, in, in.X)
	case to.Kind() == reflect.Pointer:
		w.op(rt.IntegerToPointer, in, in.X)
	case isInteger(from) && (isInteger(to) || to.Kind() == reflect.Float64), from.Kind() == reflect.Float64 && (to == intType || to.Kind() == reflect.Int64):
		w.line("%s = %s(%s)", w.define(in), to.Name(), x)
	default:
		w.op(rt.Convert(to), in, in.X)
	}
}

func (w *printer) startRange(in *ssa.Range) {
	op := rt.RangeString
	if t := w.real(in.X); t.Kind() == reflect.Map {
		op = rt.RangeMap(t)
	}
	w.named[in] = w.register(opaqueType)
	w.apply(op, []operand{w.named[in]}, w.value(in.X))
}

func (w *printer) nextInRange(in *ssa.Next) {
	op, parts := rt.NextRune, []reflect.Type{intType, reflect.TypeFor[rune]()}
	if !in.IsString {
		t := w.real(in.Iter.(*ssa.Range).X)
		op, parts = rt.NextEntry(t), []reflect.Type{t.Key(), t.Elem()}
	}
	for _, t := range slices.Insert(parts, 0, boolType) {
		w.tuples[in] = append(w.tuples[in], w.register(w.shadows.of(t)))
	}
	w.apply(op, w.tuples[in], w.value(in.Iter))
}
