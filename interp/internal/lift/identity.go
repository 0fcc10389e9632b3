package lift

import (
	"go/token"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/lower"
)

// A typeSet stands for all the values of some types.
type typeSet map[reflect.Type]bool

// addWhole adds t and what lies within a t's own memory.
func (s typeSet) addWhole(t reflect.Type) {
	if s[t] {
		return
	}
	if s[t] = true; t.Kind() == reflect.Struct || t.Kind() == reflect.Array {
		for _, part := range library.Parts(t) {
			s.addWhole(part)
		}
	}
}

// isReachedFrom reports whether a t may hold a pointer to, or a slice of, one of the types.
func (s typeSet) isReachedFrom(t reflect.Type, seen typeSet) bool {
	if seen[t] {
		return false
	}
	if seen[t] = true; (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) && s[t.Elem()] {
		return true
	}
	return slices.ContainsFunc(library.Parts(t), func(part reflect.Type) bool { return s.isReachedFrom(part, seen) })
}

// addresses finds the code that could tell a plugin's copies of the captured values from the originals.
type addresses struct {
	lent     typeSet // in a captured variable whose address is taken
	copied   typeSet // in a captured value that is converted
	compared typeSet // pointers to it are compared or looked up
}

func newAddresses() addresses { return addresses{typeSet{}, typeSet{}, typeSet{}} }

func (a addresses) noteComparison(origin *lower.Function, in ssa.Instruction) {
	var operand ssa.Value
	switch in := in.(type) {
	case *ssa.BinOp:
		_, constantX := in.X.(*ssa.Const)
		_, constantY := in.Y.(*ssa.Const)
		if constantX || constantY || in.Op != token.EQL && in.Op != token.NEQ {
			return
		}
		operand = in.X
	case *ssa.Lookup:
		operand = in.Index
	default:
		return
	}
	parts := typeSet{}
	parts.addWhole(origin.Types.Type(operand.Type()))
	for t := range parts {
		if t.Kind() == reflect.Pointer {
			a.compared[t.Elem()] = true
		}
	}
}

// noteCaptured follows the variables of a closure that exists before the job. One that
// the function makes itself captures the function's own variables, which are never copied.
func (a addresses) noteCaptured(origin *lower.Function) {
	if isMethodValue(origin.SSA) {
		return
	}
	for _, variable := range origin.SSA.FreeVars {
		a.noteUses(origin, variable)
	}
}

func (a addresses) noteUses(origin *lower.Function, address ssa.Value) {
	for _, use := range *address.Referrers() {
		a.noteUse(origin, address, use)
	}
}

// noteUse follows an address in a captured variable to where it is used for more than a load.
func (a addresses) noteUse(origin *lower.Function, address ssa.Value, use ssa.Instruction) {
	switch use := use.(type) {
	case *ssa.UnOp, *ssa.DebugRef:
		return
	case *ssa.MakeClosure: // A literal's own uses count.
		if inner := use.Fn.(*ssa.Function); !isMethodValue(inner) {
			a.noteUses(origin, inner.FreeVars[slices.Index(use.Bindings, address)])
			return
		}
	case *ssa.FieldAddr, *ssa.IndexAddr:
		a.noteUses(origin, use.(ssa.Value))
		return
	}
	a.lent.addWhole(origin.Types.Type(address.Type()).Elem())
}

// checkComparisons finds the code that neither a plugin nor another process could run with copies.
func (g *gathering) checkComparisons() {
	for t := range g.addresses.compared {
		if g.addresses.lent[t] || g.addresses.copied[t] {
			g.block("it compares pointers to captured variables, of which compiled code has copies")
		}
		if g.addresses.lent[t] {
			g.lacksSource("it compares pointers to captured variables, of which other code has copies; compare values, or pointers made with new")
		}
	}
}

// checkOutputs finds the records that would outlive a plugin's copies of the variables.
func (g *gathering) checkOutputs(signature reflect.Type) {
	outputs, _ := valueResults(signature)
	for t := range signature.Ins() {
		if isEmit(t) {
			outputs = append(outputs, t.In(0))
		}
	}
	if slices.ContainsFunc(outputs, func(t reflect.Type) bool { return g.kinds.of(t)&hasInterface != 0 }) {
		for t := range g.boxed {
			outputs = append(outputs, t)
		}
	}
	if slices.ContainsFunc(outputs, func(t reflect.Type) bool { return g.addresses.lent.isReachedFrom(t, typeSet{}) }) {
		g.block("its records may point into captured values, of which compiled code has copies")
	}
}
