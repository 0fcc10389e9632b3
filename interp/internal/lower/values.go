package lower

import (
	"fmt"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// An operand is an expression of the printed function, with its shadow type.
type operand struct {
	text string
	typ  reflect.Type
}

func (o operand) String() string { return o.text }

func list(operands []operand) string {
	texts := make([]string, len(operands))
	for i, o := range operands {
		texts[i] = o.text
	}
	return strings.Join(texts, ", ")
}

func typesOf(operands []operand) []reflect.Type {
	list := make([]reflect.Type, len(operands))
	for i, o := range operands {
		list[i] = o.typ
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
		w.typeNames[t] = w.symbol("T", reflect.Zero(reflect.PointerTo(t)))
	}
	return w.typeNames[t]
}

func (w *printer) symbol(prefix string, value reflect.Value) string {
	name := prefix + strconv.Itoa(len(w.code.Symbols))
	w.code.Symbols[name] = value
	return "rt." + name
}

// sharedSymbol names an Op without results once for each list of argument types.
func (w *printer) sharedSymbol(name string, op rt.Op, args []operand) string {
	key := name + typemap.Key(typesOf(args))
	if w.shared[key] == "" {
		w.shared[key] = w.symbol("K", rt.Bind(typemap.FuncOf(typesOf(args), nil, false), op))
	}
	return w.shared[key]
}

func (w *printer) input(v ssa.Value) {
	o := operand{"p" + strconv.Itoa(len(w.inputs)), w.shadow(v.Type())}
	w.named[v] = o
	w.inputs = append(w.inputs, o.text+" "+w.typeName(o.typ))
	w.code.Inputs = append(w.code.Inputs, o.typ)
}

func (w *printer) register(t reflect.Type) operand {
	o := operand{"v" + strconv.Itoa(len(w.registers)), t}
	w.registers = append(w.registers, o.text+" "+w.typeName(t))
	return o
}

// scratch gives a register for use within one instruction.
func (w *printer) scratch(t reflect.Type, purpose string) operand {
	key := "scratch " + purpose + t.String()
	if w.shared[key] == "" {
		w.shared[key] = w.register(t).text
	}
	return operand{w.shared[key], t}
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
		if user := (*address.Referrers())[0]; isAccess(user, address) && user.Block() == definition.Block() {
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
	var content reflect.Value
	switch v := v.(type) {
	case *ssa.Phi:
		return w.phi(v)
	case *ssa.Const:
		content = constantValue(v, w.shadow(v.Type()))
	case *ssa.Function:
		if content = w.compiled(v); !content.IsValid() {
			content = w.slot(v).Value()
		}
	case *ssa.Global:
		content = w.global(v)
	default:
		panic(fmt.Sprintf("%s is used before it is defined", v.Name()))
	}
	w.named[v] = w.constant(forge.Cast(content, w.shadow(v.Type())))
	return w.named[v]
}

// constant gives a variable that holds content. yaegi would fold a real constant by rules of its own.
func (w *printer) constant(content reflect.Value) operand {
	o := operand{"k" + strconv.Itoa(len(w.globals)), content.Type()}
	w.globals = append(w.globals, o.text+" "+w.typeName(o.typ))
	w.code.Constants[o.text] = content
	return o
}

// literal is like value, but spells out the simplest constants. It is for where yaegi cannot fold them.
func (w *printer) literal(v ssa.Value) operand {
	if c, ok := v.(*ssa.Const); ok && c.Value != nil {
		t := w.shadow(c.Type())
		if t.Kind() == reflect.String {
			return operand{strconv.QuoteToASCII(constant.StringVal(c.Value)), t}
		}
		if n, exact := constant.Int64Val(constant.ToInt(c.Value)); isInteger(t) && exact && n >= 0 {
			return operand{strconv.FormatInt(n, 10), t}
		}
	}
	return w.value(v)
}

func (w *printer) operands(values ...ssa.Value) []operand {
	var operands []operand
	for _, v := range values {
		if v != nil {
			operands = append(operands, w.literal(v))
		}
	}
	return operands
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr }

func isSigned(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64 }

func constantValue(c *ssa.Const, t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case c.Value == nil:
	case t.Kind() == reflect.Bool:
		v.SetBool(constant.BoolVal(c.Value))
	case t.Kind() == reflect.String:
		v.SetString(constant.StringVal(c.Value))
	case v.CanInt():
		v.SetInt(c.Int64())
	case v.CanUint():
		v.SetUint(c.Uint64())
	case v.CanFloat():
		v.SetFloat(floatValue(c.Value, t.Size()))
	default:
		v.SetComplex(complex(floatValue(constant.Real(c.Value), t.Size()/2), floatValue(constant.Imag(c.Value), t.Size()/2)))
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
func (w *printer) global(g *ssa.Global) reflect.Value {
	if d := w.Unit.Decl(g.Object()); d != nil {
		return d.Value
	}
	return w.librarySymbol(g.Object())
}

func (p *Program) librarySymbol(obj types.Object) reflect.Value {
	symbol := p.Library.Symbols(obj.Pkg().Path())[obj.Name()]
	if symbol == nil {
		panic(typemap.Refusal(fmt.Sprintf("%s.%s is not available in a session", obj.Pkg().Name(), obj.Name())))
	}
	return reflect.ValueOf(symbol)
}

// assign copies a value, whose shadow may differ where Go's types are merely assignable.
func (w *printer) assign(to, from operand) {
	if to.typ == from.typ {
		w.line("%s = %s", to, from)
	} else {
		w.apply(rt.Same, []operand{to}, from)
	}
}

// apply writes a call of op.
func (w *printer) apply(op rt.Op, results []operand, args ...operand) {
	w.callSymbol(rt.Bind(typemap.FuncOf(typesOf(args), typesOf(results), false), op), results, args)
}

func (w *printer) callSymbol(fn reflect.Value, results, args []operand) {
	if len(results) > 0 {
		w.out.WriteString(list(results) + " = ")
	}
	w.line("%s(%s)", w.symbol("K", fn), list(args))
}

// op writes the Op of an instruction that may panic.
func (w *printer) op(op rt.Op, instruction ssa.Instruction, args ...ssa.Value) {
	w.mark()
	operands := w.operands(args...)
	var results []operand
	if v, ok := instruction.(ssa.Value); ok {
		results = w.results(v)
	}
	w.apply(op, results, operands...)
}
