package native

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/rt"
)

// largeFrame is the size from which a frame might step over the stretch of stack that mayBeDeep looks for.
const largeFrame = 8 << 10

// A shape lists the stand-ins of what a function takes and gives.
type shape struct{ captures, parameters, results []string }

// writeFunction writes function i as fi, which takes the table and what it captures before its own parameters.
func (g *generator) writeFunction(b *body, listing *lower.Listing) {
	w := g.newWriter(b, listing, nil)
	fn := listing.SSA
	s := shape{captures: g.shadowsOf(b.code.Captures), results: g.shadowsOf(listing.Types.Tuple(fn.Signature.Results()))}
	inputs, declared := []string{"e"}, []string{"e *table"}
	input := func(v ssa.Value) {
		name := w.newVariable(w.real(v))
		w.texts[part{v, 0}] = name
		inputs, declared = append(inputs, name), append(declared, name+" "+w.shadowOf(v))
	}
	for _, v := range fn.FreeVars {
		input(v)
	}
	for _, v := range fn.Params {
		input(v)
		s.parameters = append(s.parameters, w.shadowOf(v))
	}
	var recovered []*ssa.Alloc
	if fn.Recover != nil {
		recovered = lower.RecoveredResults(fn)
		for i, result := range recovered {
			if result != nil {
				w.places[result], w.given[result] = fmt.Sprintf("(*k%d)", i), true
			}
		}
	}
	w.writeBlocks()

	guard := ""
	checksDepth := w.mayRecur()
	if checksDepth && w.frameSize >= largeFrame {
		guard = w.firstLine() + "h.CheckDepth()\n"
	} else if checksDepth {
		guard = w.firstLine() + "if mayBeDeep() { h.CheckDepth() }\n"
	}
	if fn.Recover == nil {
		b.literal = fmt.Sprintf("(%s) (%s) {\n%s%s}", commas(declared), commas(s.results), guard, w.text())
		g.write("func f%d%s", b.index, b.literal)
	} else {
		g.writeWithDefers(b.index, inputs, declared, s.results, guard+w.text())
	}
	g.writePaths(b, s, !checksDepth)
}

// writeWithDefers writes a function in two halves. The inner one catches a panic and returns, so that
// the deferred calls are made as the interpreter makes them, on a stack that is no deeper than their frame.
func (g *generator) writeWithDefers(index int, inputs, declared, results []string, text string) {
	names, named := numbered("k", results)
	var addresses, pointers []string
	for i, name := range names {
		addresses, pointers = append(addresses, "&"+name), append(pointers, name+" *"+results[i])
	}
	g.write("func inner%d(%s) (%s) {\ndefer s.catch()\n%s}", index, commas(slices.Concat([]string{"s *frame"}, pointers, declared)), commas(results), text)
	g.write("func f%d(%s) (%s) {\nvar s frame", index, commas(declared), commas(results))
	for _, declaration := range named {
		g.write("var %s", declaration)
	}
	returned, _ := numbered("r", results)
	g.write("%sinner%d(%s)", assigning(returned, " := "), index, commas(slices.Concat([]string{"&s"}, addresses, inputs)))
	g.write("if s.panicked != nil { s.unwind(); return %s }\nreturn %s\n}", commas(names), commas(returned))
}

// assigning gives the left side of an assignment to any number of names.
func assigning(names []string, operator string) string {
	if len(names) == 0 {
		return ""
	}
	return commas(names) + operator
}

// capturesText spells the struct of what a closure captures.
func capturesText(captures []string) string {
	_, fields := numbered("c", captures)
	return "struct{" + strings.Join(fields, "; ") + "}"
}

// writePaths writes the makers of the two function values that a closure's switch leads to.
func (g *generator) writePaths(b *body, s shape, polls bool) {
	args, declared := numbered("a", s.parameters)
	signature, head := funcText(s.parameters, s.results), funcText(declared, s.results)+" { "
	give := ""
	if len(s.results) > 0 {
		give = "return "
	}
	inputs := []string{"(*binding)(b).table"}
	for i := range s.captures {
		inputs = append(inputs, fmt.Sprintf("(*%s)((*binding)(b).variables).c%d", capturesText(s.captures), i))
	}
	fast := head
	if polls {
		fast += "if alerted(0) { h.Poll() }; "
	}
	fast += fmt.Sprintf("%sf%d(%s) }", give, b.index, commas(append(inputs, args...)))
	g.write("//go:noinline\nfunc fast%d(b P) P { return %s }", b.index, g.cast(fast, signature, "P"))
	g.entries = append(g.entries, fmt.Sprint("fast", b.index))
	if len(s.captures) == 0 {
		return
	}
	slow := fmt.Sprintf("%s%s%s(%s) }", head, give, g.cast("h.Entrance(c)", "P", signature), commas(args))
	g.write("//go:noinline\nfunc slow%d(c P) P { return %s }", b.index, g.cast(slow, signature, "P"))
	g.write("var paths%d [2]uintptr\nfunc init() { paths%[1]d = [2]uintptr{codeOf(fast%[1]d(nil)), codeOf(slow%[1]d(nil))} }", b.index)
}

// mayRecur reports whether the function makes a call that could lead back to it.
func (w *writer) mayRecur() bool {
	isPlain := func(v ssa.Value) bool {
		t := w.real(v)
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
	}
	for in := range w.Calls {
		switch target := in.Common().Value.(type) {
		case *ssa.Builtin:
		case *ssa.Function:
			if w.Funcs[target] != nil || !all(in.Common().Args, isPlain) {
				return true
			}
		default:
			return true
		}
	}
	return false
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(x T) bool { return !holds(x) })
}

// writeLoop writes one loop as a function that takes over the variables of an interpreted frame.
// It has one way in, so the compiler treats it as well as any other loop.
func (g *generator) writeLoop(b *body, listing *lower.Listing, loop *lower.Loop) {
	w := g.newWriter(b, listing, loop)
	for _, in := range loop.Header.Instrs {
		if phi, ok := in.(*ssa.Phi); ok {
			w.takeOver(part{phi, 0})
		}
	}
	w.writeBlocks()
	name := fmt.Sprintf("loop%d_%d", b.index, len(b.loops))
	g.write("func %s(t P, taken []P) int {\ne := (*table)(t)\n_ = e\n%s}", name, w.text())
	g.entries, b.loops = append(g.entries, name), append(b.loops, w.taken)
}

// slot gives the address of one of the interpreter's variables.
func (w *writer) slot(variable int) string {
	if !slices.Contains(w.taken, variable) {
		w.taken = append(w.taken, variable)
	}
	return fmt.Sprintf("taken[%d]", slices.Index(w.taken, variable))
}

// takeOver starts a variable of a loop with the interpreter's value.
func (w *writer) takeOver(p part) string {
	name := w.newVariable(w.typeOfPart(p))
	var value string
	alloc, _ := p.value.(*ssa.Alloc)
	local, inFrame := w.Locals[alloc]
	switch {
	case inFrame:
		value = w.slot(local)
	case w.shadowOfPart(p) == "runes":
		value = "**(**runes)(" + w.slot(w.Variable(p.value, 0)) + ")"
	default:
		value = "*(*" + w.shadowOfPart(p) + ")(" + w.slot(w.Variable(p.value, p.index)) + ")"
	}
	w.texts[p] = name
	w.head = append(w.head, line{text: name + " := " + value, declares: name})
	return name
}

// handBack gives the interpreter the values that it may use after leaving the loop from a block.
func (w *writer) handBack(from *ssa.BasicBlock) {
	for b := from; w.loop.Holds[b]; b = b.Idom() {
		for _, in := range b.Instrs {
			v, isValue := in.(ssa.Value)
			alloc, _ := in.(*ssa.Alloc)
			if _, inFrame := w.Locals[alloc]; !isValue || inFrame || !w.isUsedAfterLoop(v) {
				continue
			}
			if extract, ok := v.(*ssa.Extract); ok {
				w.handBackPart(part{extract.Tuple, extract.Index})
			} else if _, isTuple := v.Type().(*types.Tuple); !isTuple {
				w.handBackPart(part{v, 0})
			} else {
				for i := range w.partsOf(v) {
					w.handBackPart(part{v, i})
				}
			}
		}
	}
	w.statement("return %d", from.Index)
}

func (w *writer) handBackPart(p part) {
	w.statement("*(*%s)(%s) = %s", w.shadowOfPart(p), w.slot(w.Variable(p.value, p.index)), w.textOf(p))
}

func (w *writer) isUsedAfterLoop(v ssa.Value) bool {
	return !all(*v.Referrers(), func(use ssa.Instruction) bool { return w.holds(use.Block()) })
}

// firstLine gives the directive for the function's own line.
func (w *writer) firstLine() string {
	return w.directive(rt.Step{Function: w.code.Name, Place: w.code.Places[0]})
}
