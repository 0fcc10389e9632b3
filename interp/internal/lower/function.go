package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

// A printer writes the body of one function.
type printer struct {
	*Program
	fn   *ssa.Function
	code *rt.Code
	out  strings.Builder

	inputs, registers, globals []string // declarations
	typeNames                  map[reflect.Type]string
	named                      map[ssa.Value]operand
	tuples                     map[ssa.Value][]operand
	// free holds the registers that their values no longer need. yaegi makes every
	// variable at every call, so sharing them is what keeps calls cheap.
	free    map[reflect.Type][]operand
	lastUse map[ssa.Instruction][]ssa.Value
	// folded holds the text of places whose address is only taken for the next load or store.
	folded map[ssa.Value]string
	shared map[string]string // symbols of Ops that need no parameters of their own

	wanted, stored int // indexes into code.Places: of this instruction, and in *at
}

func (p *Program) print(fn *ssa.Function) *rt.Code {
	origin := &Function{Program: p, SSA: fn}
	if object := Declaration(fn); object != nil {
		origin.Decl = p.Unit.Decl(object)
	}
	if fn.Blocks == nil && fn.Pkg != nil {
		fn.Pkg.Build() // A library's source is built only as far as it is used.
	}
	start := p.Unit.Place(fn.Pos())
	if start.Origin != nil {
		p.place = start
	}
	w := &printer{
		Program: p, fn: fn,
		code: &rt.Code{
			Name: title(fn, origin.Decl), Places: []source.Place{start}, Origin: origin,
			Wrapper: fn.Syntax() == nil && fn.Name() != "init",
			Symbols: map[string]reflect.Value{}, Constants: map[string]reflect.Value{},
		},
		typeNames: map[reflect.Type]string{}, named: map[ssa.Value]operand{}, tuples: map[ssa.Value][]operand{},
		free: map[reflect.Type][]operand{}, lastUse: map[ssa.Instruction][]ssa.Value{},
		folded: map[ssa.Value]string{}, shared: map[string]string{},
	}
	for _, v := range fn.FreeVars {
		origin.captured = append(origin.captured, p.Types.Type(v.Type()))
		w.input(v)
	}
	for _, v := range fn.Params {
		w.input(v)
	}
	var results []string
	for i, t := range p.Types.Tuple(fn.Signature.Results()) {
		results = append(results, fmt.Sprintf("r%d %s", i, w.typeName(p.shadows.of(t))))
	}
	for _, block := range fn.DomPreorder() { // Values are defined before they are used.
		if block != fn.Recover {
			w.block(block)
		}
	}

	var text strings.Builder
	text.WriteString("package main\n")
	if len(w.code.Symbols) > 0 {
		text.WriteString("import \"rt\"\n")
	}
	for _, global := range w.globals {
		text.WriteString("var " + global + "\n")
	}
	parameters := slices.Concat([]string{"at *int", "stop *bool"}, w.inputs, w.registers)
	fmt.Fprintf(&text, "func Body(%s) (%s) {\n%sreturn\n}\n", strings.Join(parameters, ", "), strings.Join(results, ", "), &w.out)
	w.code.Source = text.String()
	return w.code
}

// title names a function in traces.
func title(fn *ssa.Function, decl *source.Decl) string {
	switch {
	case decl != nil:
		return decl.Title()
	case fn.Parent() != nil:
		return "func literal"
	case fn.Name() == check.Entry:
		return ""
	}
	return strings.Split(fn.Name(), "#")[0]
}

func (w *printer) line(format string, args ...any) {
	fmt.Fprintf(&w.out, format+"\n", args...)
}

func (w *printer) block(b *ssa.BasicBlock) {
	if len(b.Preds) > 0 {
		w.line("b%d:\n_ = 0", b.Index) // yaegi mishandles a label on some statements.
	}
	w.stored = -1
	for i, instruction := range b.Instrs {
		w.moveTo(instruction.Pos())
		var next ssa.Instruction
		if i+1 < len(b.Instrs) {
			next = b.Instrs[i+1]
		}
		w.instruction(instruction, next)
		for _, v := range w.lastUse[instruction] {
			w.free[w.named[v].typ] = append(w.free[w.named[v].typ], w.named[v])
		}
	}
}

func (w *printer) moveTo(pos token.Pos) {
	place := w.Unit.Place(pos)
	if place.Origin == nil || place == w.code.Places[w.wanted] {
		return
	}
	w.place, w.wanted = place, len(w.code.Places)
	w.code.Places = append(w.code.Places, place)
}

// mark records the line in the frame, before something that may panic or call.
func (w *printer) mark() {
	if w.stored != w.wanted && w.code.Places[w.wanted].Origin != nil {
		w.line("*at = %d", w.wanted)
		w.stored = w.wanted
	}
}

// failIf writes a check whose Op raises the error.
func (w *printer) failIf(condition, name string, op rt.Op, args ...operand) {
	w.line("if %s { *at = %d; %s(%s) }", condition, w.wanted, w.sharedSymbol(name, op, args), list(args))
}

func (w *printer) poll() { w.failIf("*stop", "poll", rt.Poll) }

// jump writes the way from one block to another: a check if it leads back, the values of the phis, and a goto.
func (w *printer) jump(from, to *ssa.BasicBlock) {
	if to.Index <= from.Index {
		if len(from.Instrs) == 1 && from == to {
			w.moveTo(emptyLoop(w.fn))
		}
		w.poll()
	}
	edge := slices.Index(to.Preds, from)
	var targets, sources []operand
	for _, instruction := range to.Instrs {
		if phi, ok := instruction.(*ssa.Phi); ok && phi.Edges[edge] != phi {
			targets, sources = append(targets, w.phi(phi)), append(sources, w.literal(phi.Edges[edge]))
		}
	}
	for i, s := range sources { // The phis take their values at once.
		if slices.Contains(targets[:i], s) {
			sources[i] = w.register(s.typ)
			w.assign(sources[i], s)
		}
	}
	for i, target := range targets {
		w.assign(target, sources[i])
	}
	w.line("goto b%d", to.Index)
}

// emptyLoop finds `for {}`, which has no instruction to give it a line.
func emptyLoop(fn *ssa.Function) (pos token.Pos) {
	if fn.Syntax() != nil {
		ast.Inspect(fn.Syntax(), func(n ast.Node) bool {
			if loop, ok := n.(*ast.ForStmt); ok && loop.Cond == nil && len(loop.Body.List) == 0 && !pos.IsValid() {
				pos = loop.Pos()
			}
			return true
		})
	}
	return pos
}
