package syntax

import (
	"strconv"
	"strings"
)

func (p *parser) primary() Expr {
	pos, t := p.pos(), p.peek(0)
	switch {
	case t.kind == numberToken:
		return &Literal{pos, Number, p.take().text}
	case t.kind == stringToken:
		return &Literal{pos, String, p.take().text}
	case p.accept("null"):
		return &Literal{pos, Null, ""}
	case p.atAny("true", "false"):
		return &Literal{pos, Bool, p.take().key}
	case p.accept("?"):
		p.parameters++
		return &Parameter{pos, p.parameters - 1}
	case p.at("("):
		return p.parenthesized()
	case p.accept("[") || p.accept("array", "["):
		return p.listLiteral(pos)
	case p.accept("{"):
		return &Struct{pos, listUntil(p, "}", p.structField)}
	case p.accept("case"):
		return p.caseExpr(pos)
	case p.at("cast", "(") || p.at("try_cast", "("):
		return p.cast()
	case p.at("exists", "("):
		p.take()
		return &Exists{pos, p.enclosedQuery()}
	case p.at("array", "("):
		p.take()
		return &Subquery{pos, p.enclosedQuery(), true}
	case p.atColumns():
		return p.columns()
	case p.at("row", "("):
		p.take()
		return &Row{pos, enclosedList(p, p.expr)}
	case p.at("map", "{"):
		p.fail("map literals are not supported: write a struct, as in {'a': 1}")
	case p.at("interval") && p.startsInterval(p.peek(1)):
		return p.interval()
	case p.atTypedLiteral():
		typ := p.typeName()
		if p.peek(0).kind != stringToken {
			p.unexpected("text in single quotes")
		}
		return &Cast{Pos: pos, Type: typ, X: p.primary()}
	case !t.isName():
		p.unexpectedKeyword("an expression")
	}
	name := p.dottedName()
	if p.at("(") {
		return p.call(pos, name.Parts)
	}
	return name
}

func (p *parser) dottedName() *Name {
	name := &Name{Pos: p.pos(), Quoted: p.peek(0).kind == quotedToken}
	name.Parts = []string{p.name()}
	for p.accept(".") {
		name.Parts = append(name.Parts, p.label())
	}
	return name
}

func (p *parser) parenthesized() Expr {
	pos := p.pos()
	if q := p.tryEnclosedQuery(); q != nil {
		return &Subquery{pos, q, false}
	}
	items := enclosedList(p, p.expr)
	if len(items) > 1 {
		return &Row{pos, items}
	}
	p.enclosed[items[0]] = true
	return items[0]
}

func (p *parser) structField() *NamedArg {
	field := &NamedArg{Pos: p.pos(), Name: p.labelOrString()}
	p.expect(":")
	field.X = p.expr()
	return field
}

func (p *parser) labelOrString() string {
	if t := p.peek(0); t.kind == stringToken && t.text != "" {
		return p.take().text
	}
	return p.label()
}

func (p *parser) caseExpr(pos Pos) Expr {
	c := &Case{Pos: pos}
	if !p.at("when") {
		c.Operand = p.expr()
	}
	for len(c.Whens) == 0 || p.at("when") {
		p.expect("when")
		c.Whens = append(c.Whens, p.expr())
		p.expect("then")
		c.Thens = append(c.Thens, p.expr())
	}
	if p.accept("else") {
		c.Else = p.expr()
	}
	p.expect("end")
	return c
}

func (p *parser) cast() Expr {
	c := &Cast{Pos: p.pos()}
	c.Try = p.take().key == "try_cast"
	p.expect("(")
	c.X = p.expr()
	p.expect("as")
	c.Type = p.typeName()
	p.expect(")")
	return c
}

var literalTypes = wordSet(`date time timestamp timestamptz datetime json uuid blob bool boolean decimal numeric
	int integer bigint smallint double real float text varchar duration`)

// atTypedLiteral reports whether something like date '2024-03-25' comes next.
func (p *parser) atTypedLiteral() bool {
	if !literalTypes[p.peek(0).key] {
		return false
	}
	after := p.peek(1)
	return after.kind == stringToken || (after.key == "with" || after.key == "without") && p.peek(2).key == "time"
}

func (p *parser) typeName() *Type {
	defer p.restoreDepth(p.depth)
	t := &Type{Pos: p.pos()}
	if p.peek(0).kind != wordToken {
		p.unexpected("a type")
	}
	if p.atAny("struct", "map", "union", "enum", "row") {
		p.fail("a cast to %s is not supported: build the value, as in {'a': x::integer}", p.peek(0).key)
	}
	t.Name = p.take().key
	if t.Name == "double" {
		p.accept("precision")
	}
	if (t.Name == "character" || t.Name == "char") && p.accept("varying") {
		t.Name = "varchar"
	}
	if p.at("(") {
		t.Args = enclosedList(p, p.smallNumber)
	}
	if t.Name == "timestamp" || t.Name == "time" {
		if p.accept("with", "time", "zone") {
			t.Name += "tz"
		} else {
			p.accept("without", "time", "zone")
		}
	}
	for p.accept("[", "]") {
		p.descend()
		t = &Type{Pos: t.Pos, Elem: t}
	}
	if p.at("[") {
		p.fail("arrays of a fixed length are not supported: write [] for a list")
	}
	return t
}

func (p *parser) smallNumber() int {
	n, err := strconv.Atoi(p.peek(0).text)
	if err != nil || p.peek(0).kind != numberToken {
		p.unexpected("a whole number")
	}
	p.take()
	return n
}

var intervalUnits = wordSet(`millennium millennia century centuries decade decades year years quarter quarters month months
	week weeks day days hour hours minute minutes second seconds millisecond milliseconds microsecond microseconds`)

// startsInterval tells the keyword from a column named interval, by the token after it.
func (p *parser) startsInterval(t token) bool {
	if t.key == "-" {
		return p.peek(2).kind == numberToken && intervalUnits[p.peek(3).key]
	}
	return t.kind == stringToken || t.kind == numberToken || t.key == "(" || t.key == "?" || t.isName() && intervalUnits[p.peek(2).key]
}

func (p *parser) interval() Expr {
	in := &Interval{Pos: p.pos()}
	p.expect("interval")
	quoted := p.peek(0).kind == stringToken || p.at("?")
	in.X = p.signedPrimary()
	switch {
	case intervalUnits[p.peek(0).key]:
		in.Unit = p.take().key
	case !quoted:
		p.unexpected("a unit such as day or hour")
	}
	if p.at("to") && intervalUnits[p.peek(1).key] {
		p.fail("a range of units is not supported: write the units in the text, as in interval '1 day 2 hours'")
	}
	return in
}

// call parses from the opening parenthesis on.
func (p *parser) call(pos Pos, name []string) *Call {
	c := &Call{Pos: pos, Name: name}
	chained := p.next >= 2 && p.tokens[p.next-2].key == "."
	p.expect("(")
	if c.TakesLambda() {
		c.Args = p.lambdaArguments(chained)
	} else if len(name) > 1 || !p.keywordArguments(c) {
		p.arguments(c)
	}
	p.expect(")")
	if p.accept("within", "group") {
		p.withinGroup(c)
	}
	if p.accept("filter", "(") {
		p.accept("where")
		c.Filter = p.expr()
		p.expect(")")
	}
	if p.peek(1).key == "nulls" && p.peek(2).key == "over" { // without a window, it belongs to a call around this one
		p.nullTreatment(c)
	}
	if p.accept("over") {
		c.Over = p.window()
	}
	return c
}

// withinGroup makes a call into the plain form that means the same.
func (p *parser) withinGroup(c *Call) {
	p.expect("(", "order", "by")
	order := p.order()
	p.expect(")")
	name := strings.ToLower(strings.Join(c.Name, "."))
	kind, isQuantile := strings.CutPrefix(strings.Replace(name, "percentile_", "quantile_", 1), "quantile_")
	switch {
	case c.IsPlain() && name == "mode" && len(c.Args) == 0:
		c.Args, c.OrderBy = []Expr{order.X}, []*Order{order}
	case !c.IsPlain() || !isQuantile || len(c.Args) != 1:
		p.failAt(c.Offset, `"within group" is for percentile_cont(q), percentile_disc(q) and mode(): write %s(x order by ...)`, name)
	default:
		c.Name, c.Args, c.OrderBy = []string{"quantile_" + kind}, []Expr{order.X, c.Args[0]}, []*Order{order}
	}
}

func (p *parser) arguments(c *Call) {
	if !p.atColumns() && p.accept("*") {
		c.Star = true
		return
	}
	c.Distinct = p.acceptAny("distinct", "all") == "distinct"
	if c.Distinct || !p.at(")") && !p.at("order") {
		c.Args = list(p, p.argument)
	}
	p.nullTreatment(c)
	if p.accept("order", "by") {
		c.OrderBy = list(p, p.order)
	}
	p.nullTreatment(c)
}

func (p *parser) nullTreatment(c *Call) {
	if p.accept("ignore", "nulls") {
		c.IgnoreNulls = true
	} else if !c.IgnoreNulls {
		p.accept("respect", "nulls")
	}
}

func (p *parser) argument() Expr {
	if p.at("lambda") && p.peek(1).isName() {
		return p.lambda()
	}
	if after := p.peek(1).key; after == ":=" || after == "=>" {
		arg := &NamedArg{Pos: p.pos(), Name: p.label()}
		p.take()
		arg.X = p.expr()
		return arg
	}
	return p.expr()
}

// keywordArguments parses the arguments of a function that has keywords between them, if c is one.
func (p *parser) keywordArguments(c *Call) bool {
	switch strings.ToLower(c.Name[0]) {
	case "extract":
		part := &Literal{p.pos(), String, p.labelOrString()}
		p.expect("from")
		c.Name, c.Args = []string{"date_part"}, []Expr{part, p.expr()}
	case "position":
		needle := p.binary(otherLevel)
		p.expect("in")
		c.Name, c.Args = []string{"strpos"}, []Expr{p.expr(), needle}
	case "substring", "substr":
		p.substringArguments(c)
	case "trim":
		p.trimArguments(c)
	default:
		return false
	}
	return true
}

func (p *parser) substringArguments(c *Call) {
	c.Args = listOrNone(p)
	if len(c.Args) != 1 {
		return
	}
	if p.accept("from") {
		c.Args = append(c.Args, p.expr())
	} else if p.at("for") {
		c.Args = append(c.Args, &Literal{p.pos(), Number, "1"})
	}
	if p.accept("for") {
		c.Args = append(c.Args, p.expr())
	}
}

func (p *parser) trimArguments(c *Call) {
	switch p.acceptAny("leading", "trailing", "both") {
	case "leading":
		c.Name = []string{"ltrim"}
	case "trailing":
		c.Name = []string{"rtrim"}
	}
	if !p.at("from") {
		c.Args = listOrNone(p)
	}
	if p.accept("from") {
		c.Args = append([]Expr{p.expr()}, c.Args...)
	}
}

func listOrNone(p *parser) []Expr {
	if p.at(")") {
		return nil
	}
	return list(p, p.expr)
}
