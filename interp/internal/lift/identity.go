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
	s[t] = true
	if t.Kind() == reflect.Struct || t.Kind() == reflect.Array {
		for _, part := range library.Parts(t) {
			s.addWhole(part)
		}
	}
}

// addresses finds the code that could tell copies of the captured values from the originals.
type addresses struct {
	lent     typeSet // in a captured variable whose address is taken
	compared typeSet // pointers to it are compared or looked up
}

func newAddresses() addresses { return addresses{typeSet{}, typeSet{}} }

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

// checkComparisons finds the code that another process could not run with copies.
func (g *gathering) checkComparisons() {
	for t := range g.addresses.compared {
		if g.addresses.lent[t] {
			g.lacksSource("it compares pointers to captured variables, of which other code has copies; compare values, or pointers made with new")
		}
	}
}
