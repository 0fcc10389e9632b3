package language_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// The generator writes functions from Row to string, in the terms of testdata/prelude.go.txt.
// Their results are defined by the language: expressions neither write nor panic, no
// pointer, map or function is nil, no slice is empty, and capacities are never seen.

type kind int

const (
	integer kind = iota
	float
	complexNumber
	boolean
	text
	record
	array
	slice
	table // a map with int8 keys
	pointer
	function // from int
	scorer
	anything
)

type typ struct {
	name   string
	kind   kind
	bits   int
	elem   *typ
	fields []variable
}

func (t *typ) signed() bool { return t.name[0] != 'u' }

// isValue reports whether a copy of t shares nothing with the original.
func (t *typ) isValue() bool { return t.kind <= record || t.kind == array && t.elem.isValue() }

// A variable is any expression that can be assigned.
type variable struct {
	name string
	typ  *typ
}

var allTypes, named = makeTypes()

func makeTypes() (all []*typ, named map[string]*typ) {
	named = map[string]*typ{}
	add := func(t typ) { all, named[t.name] = append(all, &t), &t }
	for _, bits := range []int{8, 16, 32, 64} {
		add(typ{name: fmt.Sprint("int", bits), bits: bits})
		add(typ{name: fmt.Sprint("uint", bits), bits: bits})
	}
	for _, t := range []typ{
		{name: "int", bits: 64}, {name: "uint", bits: 64}, {name: "uintptr", bits: 64}, {name: "Level", bits: 16},
		{name: "float32", kind: float}, {name: "float64", kind: float}, {name: "complex128", kind: complexNumber},
		{name: "bool", kind: boolean}, {name: "string", kind: text}, {name: "Scorer", kind: scorer}, {name: "any", kind: anything},
	} {
		add(t)
	}
	derive := func(k kind, prefix string, elems ...string) {
		for _, elem := range elems {
			add(typ{name: prefix + elem, kind: k, elem: named[elem]})
		}
	}
	addRecord := func(name string, fields ...string) {
		t := typ{name: name, kind: record}
		for field := range slices.Chunk(fields, 2) {
			t.fields = append(t.fields, variable{field[0], named[field[1]]})
		}
		add(t)
	}
	derive(array, "[2]", "uint16", "bool", "any")
	addRecord("Point", "A", "int8", "B", "string", "C", "[2]uint16", "F", "float64")
	addRecord("Box", "Point", "Point", "level", "Level", "ok", "bool")
	addRecord("Pair[string, float32]", "Key", "string", "Value", "float32")
	derive(array, "[2]", "Point", "[2]uint16")
	derive(pointer, "*", "int", "bool", "string", "Point", "Box", "[2]uint16")
	derive(slice, "[]", "int", "uint8", "string", "bool", "Point", "Scorer", "[]int")
	derive(table, "map[int8]", "int", "string", "Point", "[2]uint16")
	derive(function, "func(int) ", "int", "string", "Point")
	return all, named
}

type generator struct {
	*rand.Rand
	out     strings.Builder
	scope   []variable
	helpers []helper
	loops   []string // the labels that may be left or continued
	result  *typ     // of the function being written, where it may return
	names   int
}

// A helper is a function whose parameters are values, so that calling it changes nothing.
type helper struct {
	name       string
	parameters []*typ
	result     *typ
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) typeWhere(fits func(*typ) bool) *typ {
	for {
		if t := pick(g, allTypes...); fits(t) {
			return t
		}
	}
}

func (g *generator) typeOf(kinds ...kind) *typ {
	return g.typeWhere(func(t *typ) bool { return slices.Contains(kinds, t.kind) })
}

func (g *generator) name(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

// index gives a valid index into the array, slice or string x.
func (g *generator) index(x string) string {
	counters := slices.DeleteFunc(slices.Clone(g.scope), func(v variable) bool { return v.typ.kind != integer })
	if len(counters) == 0 || g.IntN(3) == 0 {
		return pick(g, "0", "len("+x+")-1")
	}
	return fmt.Sprintf("%s(%s)%%%[1]s(len(%[3]s))", pick(g, "uint", "uint8", "uint64"), pick(g, counters...).name, x)
}

// place gives a variable of type t, or a part of one.
func (g *generator) place(t *typ) (name string, found bool) {
	var places []string
	var visit func(v variable)
	visit = func(v variable) {
		if v.typ == t {
			places = append(places, v.name)
		}
		switch v.typ.kind {
		case array, slice:
			visit(variable{v.name + "[" + g.index(v.name) + "]", v.typ.elem})
		case pointer:
			visit(variable{"(*" + v.name + ")", v.typ.elem})
		}
		for _, f := range v.typ.fields {
			visit(variable{v.name + "." + f.name, f.typ})
		}
	}
	for _, v := range g.scope {
		visit(v)
	}
	if len(places) == 0 {
		return "", false
	}
	return pick(g, places...), true
}

func (g *generator) constant(t *typ) string {
	switch t.kind {
	case integer:
		all := ^uint64(0) >> (64 - t.bits)
		n := pick(g, 0, 1, 2, 7, all, all>>1, all>>1+1, g.Uint64()&all, g.Uint64N(100))
		if t.signed() {
			return fmt.Sprintf("%s(%d)", t.name, int64(n<<(64-t.bits))>>(64-t.bits))
		}
		return fmt.Sprintf("%s(%d)", t.name, n)
	case float:
		return t.name + "(" + pick(g, "0", "1", "-1", "0.1", "2.5", "1e30", "-1e-30", "16777217", "1.0/3") + ")"
	case complexNumber:
		return "complex128(" + pick(g, "0", "1i", "2-0.5i") + ")"
	case boolean:
		return pick(g, "true", "false")
	}
	return strconv.Quote(pick(g, "", "a", "Go", "héé", "世界", "\xff\x00", `q"\`))
}

// operand gives an expression that may be a constant.
func (g *generator) operand(t *typ, depth int) string {
	if t.kind <= text && g.IntN(4) == 0 {
		return g.constant(t)
	}
	return g.expr(t, depth)
}

// expr gives an expression of type t that is not a constant, so that it may overflow.
func (g *generator) expr(t *typ, depth int) string {
	if depth <= 0 || g.IntN(5) == 0 {
		if place, found := g.place(t); found {
			return place
		} else if t.kind <= text {
			return "same(" + g.constant(t) + ")"
		}
		return g.composite(t, 0)
	}
	depth--
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf("either[%s](%s, %s, %s)", t.name, g.expr(named["bool"], depth), g.operand(t, depth), g.operand(t, depth))
	case 1:
		for _, h := range g.helpers {
			if h.result == t {
				return h.name + "(" + g.list(depth, h.parameters...) + ")"
			}
		}
	case 2:
		if m := named["map[int8]"+t.name]; m != nil {
			return g.expr(m, depth) + "[" + g.key() + "]"
		}
	case 3:
		if f := named["func(int) "+t.name]; f != nil {
			return g.expr(f, depth) + "(" + g.operand(named["int"], depth) + ")"
		}
	}
	if t.kind <= text {
		return g.scalar(t, depth)
	}
	return g.composite(t, depth)
}

func (g *generator) key() string { return g.expr(named["int8"], 0) + "&3" }

func (g *generator) list(depth int, types ...*typ) string {
	var parts []string
	for _, t := range types {
		parts = append(parts, g.operand(t, depth))
	}
	return strings.Join(parts, ", ")
}

// fill expands a template chosen at random. $x is an expression of type t, $y an
// operand, $T the type's name, and $<name> an expression of the named type.
func (g *generator) fill(t *typ, depth int, templates ...string) string {
	pieces := strings.Split(pick(g, templates...), "$")
	for i, piece := range pieces[1:] {
		with, rest := t.name, piece[1:]
		switch piece[0] {
		case 'x':
			with = g.expr(t, depth)
		case 'y':
			with = g.operand(t, depth)
		case '<':
			with, rest, _ = strings.Cut(rest, ">")
			with = g.expr(named[with], depth)
		}
		pieces[i+1] = with + rest
	}
	return strings.Join(pieces, "")
}

func (g *generator) scalar(t *typ, depth int) string {
	someInteger, someFloat := "$<"+g.typeOf(integer).name+">", "$<"+g.typeOf(float).name+">"
	switch t.kind {
	case integer:
		return g.fill(t, depth, "($x + $y)", "($y - $x)", "($x * $y)", "($x / ($y | 1))", "($x % ($y | 1))", "($x & $y)", "($x | $y)",
			"($x ^ $y)", "($x &^ $y)", "(- $x)", "(^$x)", "($x << ("+someInteger+" & 71))", "($x >> ("+someInteger+" & 71))",
			"($x << 3)", "($x >> $<uint64>)", "min($x, $y)", "max($y, $x, $y)", "total($x, $y)", "$T("+someInteger+")", "$T("+someInteger+")",
			"$T(tame(float64("+someFloat+")))", "$T(len($<string>))", "$T(len($<map[int8]int>))", "$T($<Scorer>.Score($<int>))",
			"$T(Box.Score($<Box>, 2))", "$T(($<string> + \"z\")[0])")
	case float: // The conversions keep the compiler from fusing a multiplication with an addition.
		return g.fill(t, depth, "($x + $y)", "($y - $x)", "$T($x * $y)", "$T($y / $x)", "(- $x)", "min($x, $y)", "max($x, $y)", "total($x, $y)",
			"$T("+someInteger+")", "$T("+someFloat+")", "$T(math.Sqrt($<float64>))", "$T(real($<complex128>))", "$T(imag($<complex128>))")
	case complexNumber:
		return g.fill(t, depth, "($x + $y)", "($x - $y)", "(- $x)", "complex($<float64>, $<float64>)")
	case boolean:
		ordered := g.typeOf(integer, float, text)
		equal := g.typeWhere(func(t *typ) bool { return t.kind != slice && t.kind != table && t.kind != function })
		return pick(g, g.fill(t, depth, "($x && $y)", "($y || $x)", "(!$x)", "strings.Contains($<string>, $<string>)"),
			g.fill(ordered, depth, "($x < $y)", "($x <= $y)", "($y > $x)", "($x >= $y)"), g.fill(equal, depth, "($x == $y)", "($y != $x)"))
	}
	return g.fill(t, depth, "clip($x + $y)", "clip($y + $x + $y)", "($x + \"ab\")[1:]", "string(rune("+someInteger+"))", "string($<[]uint8>)",
		"string([]rune($x))", "strings.ToUpper($x)", "min($x, $y)", "clip(fmt.Sprint($<any>))", "$<Level>.String()")
}

func (g *generator) composite(t *typ, depth int) string {
	switch t.kind {
	case record:
		if strings.HasPrefix(t.name, "Pair") && depth > 0 {
			return g.fill(t, depth-1, "$x.With($<float32>)")
		}
		var fields []string
		for _, f := range t.fields {
			if g.IntN(4) > 0 {
				fields = append(fields, f.name+": "+g.operand(f.typ, depth))
			}
		}
		return "(" + t.name + "{" + strings.Join(fields, ", ") + "})"
	case array, slice:
		if t.kind == slice && depth > 0 && g.IntN(2) == 0 {
			return g.fill(t, depth-1, "tail(append(slices.Clip($x), $<"+t.elem.name+">))", "$x[:1]", "tail(slices.Concat($x, $x))", "slices.Clone($x)")
		}
		return "(" + t.name + "{" + g.list(depth, t.elem, t.elem) + "})"
	case table:
		return fmt.Sprintf("(%s{%d: %s})", t.name, g.IntN(4), g.operand(t.elem, depth))
	case pointer:
		if place, found := g.place(t.elem); found && g.IntN(4) > 0 {
			return "(&" + place + ")"
		}
		return "new(" + g.operand(t.elem, depth) + ")"
	case function:
		if t.elem == named["int"] && g.IntN(2) == 0 {
			return g.fill(t, depth, "$<Point>.Score", "$<Scorer>.Score", "$<*Box>.Score", "same[int]")
		}
		defer g.enter()()
		n := g.declare(named["int"])
		return fmt.Sprintf("(func(%s int) %s { return %s })", n, t.elem.name, g.operand(t.elem, depth))
	case scorer:
		return g.fill(t, depth, "Scorer($<Point>)", "Scorer($<Level>)", "Scorer($<Box>)")
	}
	return "any(" + g.expr(g.typeWhere(func(t *typ) bool { return t.isValue() || t.kind == scorer }), depth) + ")"
}
