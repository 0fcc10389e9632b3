package lower

import (
	"reflect"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

// A Listing says how the interpreter runs a function, so that its compiled form can do the same, and take over a frame.
type Listing struct {
	*Function
	// Places gives the line that a trace shows for each instruction.
	Places map[ssa.Instruction]source.Place
	// Upcalls holds the instructions that are one Op.
	Upcalls map[ssa.Instruction]Upcall
	Calls   map[ssa.CallInstruction]Call
	// Loops are in the order that rt.Task counts them.
	Loops []*Loop
	// Locals gives the variables that are in the frame itself, rather than behind a pointer.
	Locals map[*ssa.Alloc]int

	printer *printer
}

// An Upcall is an Op with its arguments.
type Upcall struct {
	*rt.Upcall
	Operands []ssa.Value
}

// A Call is what a call, a go or a defer calls. Its Upcall drops the results.
type Call struct {
	Upcall
	// Watched is set if the Op does more than call.
	Watched bool
	// Polls is set if a stop may come during the call.
	Polls      bool
	MayRecover bool
}

// Listing prints the function again. Few are ever compiled, so that is cheaper than keeping a Listing for each.
func (f *Function) Listing() *Listing {
	l := &Listing{
		Function: f, Places: map[ssa.Instruction]source.Place{}, Upcalls: map[ssa.Instruction]Upcall{},
		Calls: map[ssa.CallInstruction]Call{}, Locals: map[*ssa.Alloc]int{},
	}
	l.printer = f.print(f.SSA, l)
	l.Loops = l.printer.loops.all
	return l
}

// Variable gives the index in rt.Code's Variables of a value that is used outside its block, or of a part of a tuple.
func (l *Listing) Variable(v ssa.Value, part int) int {
	if parts := l.printer.tuples[v]; parts != nil {
		return parts[part].index
	}
	return l.printer.named[v].index
}

// LeadsBack reports whether a goroutine may be stopped on an edge.
func (l *Listing) LeadsBack(from, to *ssa.BasicBlock) bool {
	return l.printer.loops.leadsBack(from, to)
}

func (w *printer) upcall(op rt.Op, args []ssa.Value, results []operand) Upcall {
	e := Upcall{Upcall: &rt.Upcall{Op: op}}
	for _, v := range args {
		if v != nil {
			e.Operands, e.Args = append(e.Operands, v), append(e.Args, w.shadow(v.Type()))
		}
	}
	e.Gives = make([]reflect.Type, len(results))
	for i, result := range results {
		e.Gives[i] = result.typ
	}
	return e
}
