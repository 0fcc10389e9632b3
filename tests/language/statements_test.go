package language_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// generate writes the function caseN and its helpers. The same n gives the same text.
func generate(n int) string {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(n), 0))}
	for i := range g.IntN(3) {
		g.helper(fmt.Sprintf("help%d_%d", n, i))
	}
	g.line("func case%d(r Row) (out string) {", n)
	g.scope = []variable{{"r.N", named["int64"]}, {"r.Small", named["uint8"]}, {"r.X", named["float64"]}, {"r.Text", named["string"]}, {"r.Flag", named["bool"]}}
	for range 5 {
		g.definition()
	}
	for range 10 {
		g.statement(3)
	}
	for _, v := range g.scope {
		g.show(v)
	}
	g.line("return out\n}")
	return g.out.String()
}

func (g *generator) line(format string, args ...any) { fmt.Fprintf(&g.out, format+"\n", args...) }

// enter opens a scope.
func (g *generator) enter() (leave func()) {
	outer := len(g.scope)
	return func() { g.scope = g.scope[:outer] }
}

func (g *generator) declare(t *typ) string {
	g.scope = append(g.scope, variable{g.name("v"), t})
	return g.scope[len(g.scope)-1].name
}

func (g *generator) helper(name string) {
	defer g.enter()()
	h := helper{name: name, result: g.typeWhere((*typ).isValue)}
	var parameters []string
	for range 1 + g.IntN(3) {
		t := g.typeWhere((*typ).isValue)
		h.parameters, parameters = append(h.parameters, t), append(parameters, g.declare(t)+" "+t.name)
	}
	g.line("func %s(%s) (%s %s) {\nout := \"\"\n_ = out", name, strings.Join(parameters, ", "), g.declare(h.result), h.result.name)
	g.result = h.result
	g.block(2)
	g.line("return %s\n}", pick(g, "", g.expr(h.result, 2)))
	g.result, g.helpers = nil, append(g.helpers, h)
}

func (g *generator) show(v variable) {
	switch v.typ.kind {
	case pointer:
		v.name = "*" + v.name
	case function:
		v.name += "(3)"
	}
	g.line(`out += fmt.Sprintf("%s;", %s)`, pick(g, "%v", "%+v", "%#v", "%[1]T %[1]v"), v.name)
}

func (g *generator) definition() {
	t := pick(g, allTypes...)
	value := g.operand(t, 3)
	name := g.declare(t)
	switch {
	case t.isValue() && g.IntN(5) == 0:
		g.line("var %s %s", name, t.name)
	default:
		g.line("%s := %s", name, value)
	}
	g.line("_ = %s", name)
}

// target gives something to assign, of a type that fits.
func (g *generator) target(fits func(*typ) bool) variable {
	for range 20 {
		t := g.typeWhere(fits)
		if place, found := g.place(t); found {
			return variable{place, t}
		}
	}
	t := g.typeWhere(fits)
	value := g.operand(t, 1)
	name := g.declare(t)
	g.line("%s := %s\n_ = %[1]s", name, value)
	return variable{name, t}
}

func (g *generator) targetOf(kinds ...kind) variable {
	return g.target(func(t *typ) bool { return slices.Contains(kinds, t.kind) })
}

// assignable leaves out functions, which could then call themselves for ever.
func assignable(t *typ) bool { return t.kind != function }

func (g *generator) block(depth int) {
	defer g.enter()()
	for range 1 + g.IntN(3) {
		g.statement(depth - 1)
	}
}

// closure writes the body of a function literal without results.
func (g *generator) closure(depth int) {
	loops, result := g.loops, g.result
	g.loops, g.result = nil, nil
	g.block(depth)
	g.loops, g.result = loops, result
}

func (g *generator) condition() string { return g.expr(named["bool"], 2) }

func (g *generator) statement(depth int) {
	if depth > 0 && g.IntN(2) == 0 {
		pick(g, g.branch, g.branch, g.loop, g.loop, g.calls)(depth)
		return
	}
	switch g.IntN(12) {
	case 0, 1:
		g.definition()
	case 2, 3:
		v := g.target(assignable)
		g.line("%s = %s", v.name, g.operand(v.typ, 3))
	case 4:
		v := g.targetOf(integer)
		g.line("%s%s", v.name, g.fill(v.typ, 2, "++", "--", " += $y", " *= $y", " ^= $y", " <<= 2", " /= $y | 1"))
	case 5:
		a := g.target(func(t *typ) bool { return t.isValue() })
		b := g.target(func(t *typ) bool { return t == a.typ })
		g.line("%s, %s = %s, %[1]s", a.name, b.name, pick(g, b.name, g.expr(a.typ, 2)))
	case 6:
		m := g.targetOf(table)
		switch key := g.key(); g.IntN(3) {
		case 0:
			g.line("delete(%s, %s)", m.name, key)
		case 1:
			g.line("%s, %s := %s[%s]\n_, _ = %[1]s, %[2]s", g.declare(m.typ.elem), g.declare(named["bool"]), m.name, key)
		default:
			g.line("%s[%s] = %s", m.name, key, g.operand(m.typ.elem, 2))
		}
	case 7:
		s := g.targetOf(slice)
		g.line("copy(%s[%s:], %s)", s.name, g.index(s.name), g.expr(s.typ, 1))
	case 8:
		p := g.target(func(t *typ) bool { return strings.HasSuffix(t.name, "Box") || t.name == "Point" })
		g.line("%s.Move(%s)", p.name, g.operand(named["int8"], 1))
	case 9:
		t, x := g.typeWhere((*typ).isValue), g.expr(named["any"], 1)
		g.line("%s, %s := %s.(%s)\n_, _ = %[1]s, %[2]s", g.declare(t), g.declare(named["bool"]), x, t.name)
	case 10:
		if len(g.loops) > 0 {
			g.line("if %s { %s %s }", g.condition(), pick(g, "break", "continue"), pick(g, g.loops...))
		} else if g.result != nil {
			g.line("if %s { return %s }", g.condition(), g.operand(g.result, 2))
		}
	default:
		t := pick(g, allTypes...)
		g.show(variable{g.expr(t, 3), t})
	}
}

func (g *generator) branch(depth int) {
	clause := func(format string, args ...any) {
		g.line(format, args...)
		g.block(depth)
	}
	switch g.IntN(5) {
	case 0:
		clause("if %s {", g.condition())
		clause("} else if %s {", g.condition())
		clause("} else {")
	case 1:
		clause("switch {\ndefault:")
		clause("case %s, %s:", g.condition(), g.condition())
		clause("case %s:", g.condition())
	case 2:
		clause("switch %s & 3 {\ncase 0, 2:", g.expr(g.typeOf(integer), 2))
		clause("%s\ncase 1:", pick(g, "", "fallthrough"))
		clause("default:")
	case 3:
		x := g.name("x")
		g.line("switch %s := %s.(type) {", x, g.expr(named["any"], 2))
		for _, t := range []*typ{g.typeOf(integer), g.typeOf(record), named["Scorer"], named["string"]} {
			g.scope = append(g.scope, variable{x, t})
			clause("case %s:\n_ = %s", t.name, x)
			g.scope = g.scope[:len(g.scope)-1]
		}
		clause("case nil, bool:")
	default:
		label := g.name("skip")
		clause("{\nif %s { goto %s }\n{", g.condition(), label)
		g.line("}\n%s:", label)
	}
	g.line("}")
}

func (g *generator) loop(depth int) {
	defer g.enter()()
	label, i, counter := g.name("loop"), g.name("i"), g.typeOf(integer)
	if g.IntN(7) == 0 {
		g.line("{\n%s := 0\n%s:\n{", i, label)
		g.block(depth)
		g.line("}\nif %s++; %[1]s < 3 { goto %s }\n}", i, label)
		return
	}
	over := g.typeOf(array, slice)
	sequence, word := g.expr(over, 1), g.expr(named["string"], 1)
	g.line("%s:", label)
	pair := func(second *typ, x string) {
		g.line("for %s, %s := range %s {\n_, _ = %[1]s, %[2]s", g.declare(named["int"]), g.declare(second), x)
	}
	switch g.IntN(5) {
	case 0:
		g.line("for %s := %s(0); %[1]s < 3; %[1]s++ {\n%[3]s := %[1]s\n_ = %[3]s", i, counter.name, g.declare(counter))
	case 1:
		g.line("for %s := range %s(3) {\n_ = %[1]s", g.declare(counter), counter.name)
	case 2:
		pair(over.elem, sequence)
	case 3:
		pair(named["int32"], "clip("+word+")")
	default:
		pair(named["string"], "upTo(3)")
	}
	g.line("if len(out) > 5000 { break %s }", label)
	g.loops = append(g.loops, label)
	g.block(depth)
	g.loops = g.loops[:len(g.loops)-1]
	g.line("}")
}

// calls writes closures that change what they capture, deferred calls, and faults that are recovered.
func (g *generator) calls(depth int) {
	switch g.IntN(3) {
	case 0:
		f := g.name("f")
		g.line("%s := func() {", f)
		g.closure(depth)
		g.line("}\n%s()", f)
		g.statement(0)
		g.line("%s()", f)
	case 1:
		t := g.typeWhere((*typ).isValue)
		argument := g.expr(t, 2)
		leave := g.enter()
		g.line("defer func(%s %s) {", g.declare(t), t.name)
		g.show(g.scope[len(g.scope)-1])
		g.closure(depth)
		leave()
		g.line("}(%s)", argument)
	default:
		g.line("func() {\ndefer func() { out += fmt.Sprint(recover()) }()")
		g.closure(depth)
		g.line("%s", g.fill(g.typeOf(integer), 1, "panic($<Point>)", "out += fmt.Sprint($<[]int>[$x])", "out += fmt.Sprint($x / ($x & 1))",
			"out += fmt.Sprint($<int> << $x)", "out += $<string>[$<int8>:]", "out += $<any>.(string)", "either($<bool>, nil, $<*Point>).A++",
			"either($<bool>, nil, $<map[int8]int>)[1] = 1", "out += fmt.Sprint([2]int($<[]int>))"))
		g.closure(depth)
		g.line("}()")
	}
}
