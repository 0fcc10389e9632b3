package lower

import (
	"fmt"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strconv"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// An operand is an expression of the printed function, with its shadow type.
type operand struct {
	text string
	typ  reflect.Type
	// index is its place in the Code's Variables, if it is just a variable.
	index int
}

func (o operand) String() string { return o.text }

func indexes(operands []operand) []int {
	list := make([]int, len(operands))
	for i, o := range operands {
		list[i] = o.index
	}
	return list
}

func (w *printer) real(v ssa.Value) reflect.Type { return w.Types.Type(v.Type()) }

func (w *printer) shadow(t types.Type) reflect.Type { return w.shadows.of(w.Types.Type(t)) }

func (w *printer) typeName(t reflect.Type) string {
	if scalars[t.Kind()] != nil {
		return t.Name()
	}
	if w.typeNames[t] == "" {
		name := "T" + strconv.Itoa(len(w.code.Types))
		w.code.Types[name], w.typeNames[t] = reflect.Zero(reflect.PointerTo(t)), "rt."+name
	}
	return w.typeNames[t]
}

func (w *printer) input(v ssa.Value) {
	w.named[v] = w.register(w.shadow(v.Type()))
	w.code.Inputs = append(w.code.Inputs, w.named[v].index)
}

func (w *printer) register(t reflect.Type) operand {
	fitting(t)
	index := len(w.code.Variables)
	w.code.Variables = append(w.code.Variables, rt.Variable{TypeName: w.typeName(t)})
	return operand{"v" + strconv.Itoa(index), t, index}
}

// fitting gives t, or refuses a variable that the machine could not hold.
func fitting(t reflect.Type) reflect.Type {
	if t.Size() > rt.LargestAllocation() {
		panic(typemap.Refusal(fmt.Sprintf("a variable of %d bytes does not fit in this machine's memory", t.Size())))
	}
	return t
}

// A role is what a variable that all instructions share is for.
type role struct {
	purpose string
	typ     reflect.Type
}

// scratch gives a register for use within one instruction.
func (w *printer) scratch(t reflect.Type, purpose string) operand {
	key := role{purpose, t}
	if w.shared[key].typ == nil {
		w.shared[key] = w.register(t)
	}
	return w.shared[key]
}

func (w *printer) phi(v *ssa.Phi) operand {
	if _, named := w.named[v]; !named {
		w.named[v] = w.register(w.shadow(v.Type()))
	}
	return w.named[v]
}

// define gives the register for the value of an instruction.
func (w *printer) define(v ssa.Value) operand {
	t := w.shadow(v.Type())
	last, local := lastUseInBlock(v.(ssa.Instruction), *v.Referrers())
	if free := w.free[t]; local && len(free) > 0 {
		w.named[v], w.free[t] = free[len(free)-1], free[:len(free)-1]
	} else {
		w.named[v] = w.register(t)
	}
	if local {
		w.lastUse[last] = append(w.lastUse[last], v)
	}
	return w.named[v]
}

// lastUseInBlock gives the instruction after which a value is dead, if all its uses are in its own block.
func lastUseInBlock(definition ssa.Instruction, uses []ssa.Instruction) (last ssa.Instruction, local bool) {
	if len(uses) == 0 {
		return definition, true
	}
	for _, use := range uses {
		if _, isPhi := use.(*ssa.Phi); isPhi || use.Block() != definition.Block() {
			return nil, false
		}
	}
	if len(uses) > 1 {
		for _, instruction := range slices.Backward(definition.Block().Instrs) {
			if slices.Contains(uses, instruction) {
				uses = []ssa.Instruction{instruction}
				break
			}
		}
	}
	// An address may be folded into the instruction after it, which then reads this value.
	if address, ok := uses[0].(ssa.Value); ok && isAddress(address) && len(*address.Referrers()) == 1 {
		if user := (*address.Referrers())[0]; IsAccess(user, address) && user.Block() == definition.Block() {
			return user, true
		}
	}
	return uses[0], true
}

// results gives the registers for an instruction's value, which may be a tuple.
func (w *printer) results(v ssa.Value) []operand {
	tuple, ok := v.Type().(*types.Tuple)
	if !ok {
		return []operand{w.define(v)}
	}
	for part := range tuple.Variables() {
		w.tuples[v] = append(w.tuples[v], w.register(w.shadow(part.Type())))
	}
	return w.tuples[v]
}

// value gives a variable that holds v.
func (w *printer) value(v ssa.Value) operand {
	if o, named := w.named[v]; named {
		return o
	}
	switch v := v.(type) {
	case *ssa.Phi:
		return w.phi(v)
	case *ssa.Const:
		return w.constant(v.Value, w.shadow(v.Type()))
	}
	content := w.Fixed(v)
	w.named[v] = w.register(w.shadow(v.Type()))
	w.code.Variables[w.named[v].index].Constant = forge.Cast(content, w.named[v].typ)
	return w.named[v]
}

// Fixed gives the value of a constant or a function, or the address of a package's variable.
func (p *Program) Fixed(v ssa.Value) reflect.Value {
	switch v := v.(type) {
	case *ssa.Const:
		return constantValue(v.Value, p.shadows.of(p.Types.Type(v.Type())))
	case *ssa.Global:
		return p.global(v)
	case *ssa.Function:
		if compiled := p.compiled(v); compiled.IsValid() {
			return compiled
		}
		return p.slot(v).Value()
	}
	panic(fmt.Sprintf("%s is used before it is defined", v.Name()))
}

// constant gives a variable that holds value or, for nil, a zero. yaegi would fold a real constant by rules of its own.
func (w *printer) constant(value constant.Value, t reflect.Type) operand {
	purpose := "zero"
	if value != nil {
		purpose = "constant " + value.ExactString()
	}
	o := w.scratch(t, purpose)
	w.code.Variables[o.index].Constant = constantValue(value, t)
	return o
}

func (w *printer) operands(values ...ssa.Value) []operand {
	var operands []operand
	for _, v := range values {
		if v != nil {
			operands = append(operands, w.value(v))
		}
	}
	return operands
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr }

func isSigned(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64 }

func constantValue(value constant.Value, t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case value == nil:
	case t.Kind() == reflect.Bool:
		v.SetBool(constant.BoolVal(value))
	case t.Kind() == reflect.String:
		v.SetString(constant.StringVal(value))
	case v.CanInt():
		n, _ := constant.Int64Val(constant.ToInt(value))
		v.SetInt(n)
	case v.CanUint():
		n, _ := constant.Uint64Val(constant.ToInt(value))
		v.SetUint(n)
	case t.Kind() == reflect.Pointer: // an unsafe.Pointer
		return forge.Cast(rt.IntegerToPointer([]reflect.Value{constantValue(value, reflect.TypeFor[uintptr]())})[0], t)
	case v.CanFloat():
		v.SetFloat(floatValue(value, t.Size()))
	default:
		v.SetComplex(complex(floatValue(constant.Real(value), t.Size()/2), floatValue(constant.Imag(value), t.Size()/2)))
	}
	return v
}

// floatValue rounds once, to the size that is wanted. A constant is never a negative zero.
func floatValue(value constant.Value, size uintptr) float64 {
	f, _ := constant.Float64Val(constant.ToFloat(value))
	if size == 4 {
		narrow, _ := constant.Float32Val(constant.ToFloat(value))
		f = float64(narrow)
	}
	return f + 0
}

// global gives the address of a session's or a library's variable.
func (p *Program) global(g *ssa.Global) reflect.Value {
	if d := p.Unit.Decl(g.Object()); d != nil {
		return d.Value
	}
	return p.librarySymbol(g.Object())
}

func (p *Program) librarySymbol(obj types.Object) reflect.Value {
	var symbol any
	if f, isFunc := obj.(*types.Func); !isFunc || f.Signature().Recv() == nil {
		symbol = p.Library.Symbols(obj.Pkg().Path())[obj.Name()]
	}
	if symbol == nil {
		var err error
		if symbol, err = p.Library.Private(obj); err != nil {
			panic(typemap.Refusal(fmt.Sprintf("a generic cannot reach %s.%s: %v", obj.Pkg().Name(), obj.Name(), err)))
		}
	}
	if symbol == nil {
		panic(typemap.Refusal(fmt.Sprintf("%s.%s is not available in a session", obj.Pkg().Name(), obj.Name())))
	}
	return reflect.ValueOf(symbol)
}

// assign copies a value, whose shadow may differ where Go's types are merely assignable.
func (w *printer) assign(to, from operand) {
	switch {
	case to.typ == from.typ:
		w.line("%s = %s", to, from)
	case to.index > 0 && from.index > 0:
		w.apply(rt.Same, []operand{to}, from)
	default: // A task reaches only variables.
		cast := w.scratch(to.typ, "cast")
		if from.index == 0 {
			cast = w.scratch(from.typ, "cast")
		}
		w.assign(cast, from)
		w.assign(to, cast)
	}
}

// ask gives the statement that has a task done.
func (w *printer) ask(task rt.Task) string {
	task.Place = w.at
	w.code.Tasks = append(w.code.Tasks, task)
	return "v0 = " + strconv.Itoa(len(w.code.Tasks))
}

// apply writes a call of op.
func (w *printer) apply(op rt.Op, results []operand, args ...operand) {
	w.line("%s", w.ask(rt.Task{Op: op, Args: indexes(args), Results: indexes(results)}))
}

// op writes the Op of an instruction.
func (w *printer) op(op rt.Op, instruction ssa.Instruction, args ...ssa.Value) {
	operands := w.operands(args...)
	var results []operand
	if v, ok := instruction.(ssa.Value); ok {
		results = w.results(v)
	}
	w.apply(op, results, operands...)
	if w.listing != nil {
		w.listing.Upcalls[instruction] = w.upcall(op, args, results)
	}
}
