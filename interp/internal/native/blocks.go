package native

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

// A writer writes the statements of one function or, if loop is set, of that loop alone.
type writer struct {
	*generator
	*lower.Listing
	code *rt.Code
	loop *lower.Loop

	// texts gives the variable or the expression for each value. places gives, for an address, what it is the address of.
	texts  map[part]string
	places map[ssa.Value]string
	// given holds the variables that are declared outside the statements.
	given map[*ssa.Alloc]bool
	// done holds the instructions that an earlier one has written.
	done map[ssa.Instruction]bool

	// head holds the declarations, which no goto may jump over.
	head, lines []line
	variables   int
	assignments map[string]int
	frameSize   uintptr
	polls       bool
	taken       []int // the interpreter's variables that a loop uses

	at ssa.Instruction
}

type line struct {
	directive, text string
	declares        string // a variable, which Go insists must be used
}

func (g *generator) newWriter(b *body, listing *lower.Listing, loop *lower.Loop) *writer {
	return &writer{
		generator: g, Listing: listing, code: b.code, loop: loop,
		texts: map[part]string{}, places: map[ssa.Value]string{}, given: map[*ssa.Alloc]bool{},
		done: map[ssa.Instruction]bool{}, assignments: map[string]int{},
	}
}

// holds reports whether a block is among those being written.
func (w *writer) holds(b *ssa.BasicBlock) bool { return w.loop == nil || w.loop.Holds[b] }

func (w *writer) writeBlocks() {
	for _, b := range w.SSA.DomPreorder() { // Values are defined before they are used.
		if b == w.SSA.Recover || !w.holds(b) {
			continue
		}
		opening := "{"
		if len(b.Preds) > 0 {
			opening = fmt.Sprintf("b%d: {", b.Index)
		}
		w.lines = append(w.lines, line{text: opening})
		for i, in := range b.Instrs {
			w.at = in
			if !w.done[in] {
				w.instruction(in, b.Instrs[i+1:])
			}
		}
		w.lines = append(w.lines, line{text: "}"})
	}
}

func (w *writer) directive(step rt.Step) string {
	file := rt.FunctionFile
	if w.loop != nil {
		file = rt.LoopFile
	}
	if w.code.Wrapper {
		step = rt.Step{}
	}
	return fmt.Sprintf("//line %s:%d\n", file, w.lineOf(step))
}

// statement writes one line, which a trace shows as that of the current instruction.
func (w *writer) statement(format string, args ...any) {
	step := rt.Step{Function: w.code.Name, Place: w.Places[w.at]}
	w.lines = append(w.lines, line{directive: w.directive(step), text: fmt.Sprintf(format, args...)})
}

// newVariable gives a name. Its mark is in no other text, since strings are quoted in ASCII.
func (w *writer) newVariable(t reflect.Type) string {
	w.variables++
	w.frameSize += t.Size()
	return fmt.Sprint(source.Mark, w.variables)
}

var variableName = regexp.MustCompile(source.Mark + `\d+`)

func (w *writer) text() string {
	lines := slices.Concat(w.head, w.lines)
	mentions := map[string]int{}
	for _, l := range lines {
		for _, name := range variableName.FindAllString(l.text, -1) {
			mentions[name]++
		}
	}
	var text strings.Builder
	if w.polls {
		text.WriteString("var seen uint32\n")
	}
	for _, l := range lines {
		text.WriteString(l.directive + l.text)
		if l.declares != "" && mentions[l.declares] <= 1+w.assignments[l.declares] {
			text.WriteString("; _ = " + l.declares)
		}
		text.WriteString("\n")
	}
	return text.String() + glue + "\n"
}

// assigned notes that a statement is about to assign to some variables, and gives its left side.
func (w *writer) assigned(names ...string) string {
	for _, name := range names {
		w.assignments[name]++
	}
	return assigning(names, " = ")
}

func (w *writer) branch(in *ssa.If) {
	from := in.Block()
	w.statement("if %s {", w.value(in.Cond))
	w.jump(from, from.Succs[0])
	w.statement("}")
	w.jump(from, from.Succs[1])
}

// jump writes the way from one block to another: the values of the phis, a check if it leads back, and a goto.
func (w *writer) jump(from, to *ssa.BasicBlock) {
	if !w.holds(to) {
		w.handBack(from)
		return
	}
	edge := slices.Index(to.Preds, from)
	var targets, sources []string
	for _, in := range to.Instrs {
		if phi, ok := in.(*ssa.Phi); ok && phi.Edges[edge] != phi {
			targets, sources = append(targets, w.value(phi)), append(sources, w.valueAs(phi.Edges[edge], w.shadowOf(phi)))
		}
	}
	if len(targets) > 0 {
		w.statement("%s%s", w.assigned(targets...), commas(sources))
	}
	if w.LeadsBack(from, to) {
		w.polls = true
		w.statement("if alerted(seen) { seen = h.Poll() }")
	}
	w.statement("goto b%d", to.Index)
}
