package syntax

import "strings"

// A Lambda is "lambda x, i: body", or in the older form "(x, i) -> body". It is an argument of a call.
type Lambda struct {
	Pos
	Parameters []string
	Body       Expr
}

func (*Lambda) isExpr() {}

// takesLambda has the functions in whose arguments an arrow is a lambda's, and not JSON's.
var takesLambda = wordSet("list_transform list_apply list_filter array_transform array_apply array_filter")

// TakesLambda reports whether the call is of a function that takes a list and a lambda.
func (c *Call) TakesLambda() bool { return takesLambda[strings.ToLower(c.Name[len(c.Name)-1])] }

// lambdaArguments parses those of a call that takes a lambda. In a chain of calls, the list came before.
func (p *parser) lambdaArguments(chained bool) []Expr {
	afterList := chained
	return list(p, func() Expr {
		isLambda := afterList && p.atArrowLambda()
		afterList = true
		if !isLambda {
			return p.argument()
		}
		l := &Lambda{Pos: p.pos()}
		if p.at("(") {
			l.Parameters = enclosedList(p, p.name)
		} else {
			l.Parameters = []string{p.name()}
		}
		p.expect("->")
		l.Body = p.expr()
		return l
	})
}

// atArrowLambda reports whether "x ->" or "(x, y) ->" comes next.
func (p *parser) atArrowLambda() bool {
	if !p.at("(") {
		return p.peek(0).isName() && p.peek(1).key == "->"
	}
	ahead := 1
	for p.peek(ahead).isName() && p.peek(ahead+1).key == "," {
		ahead += 2
	}
	return p.peek(ahead).isName() && p.peek(ahead+1).key == ")" && p.peek(ahead+2).key == "->"
}

func (p *parser) lambda() *Lambda {
	l := &Lambda{Pos: p.pos()}
	p.expect("lambda")
	l.Parameters = list(p, p.name)
	p.expect(":")
	l.Body = p.expr()
	return l
}

// listLiteral parses what follows "[". It makes [f(x) for x in l if g(x)] into the calls that mean the same.
func (p *parser) listLiteral(pos Pos) Expr {
	var items []Expr
	if !p.at("]") {
		items = list(p, p.expr)
	}
	if len(items) != 1 || !p.accept("for") {
		p.expect("]")
		return &List{pos, items}
	}
	parameters := []string{p.name()}
	p.expect("in")
	from := p.expr()
	if p.accept("if") {
		from = &Call{Pos: pos, Name: []string{"list_filter"}, Args: []Expr{from, &Lambda{p.pos(), parameters, p.expr()}}}
	}
	p.expect("]")
	return &Call{Pos: pos, Name: []string{"list_transform"}, Args: []Expr{from, &Lambda{pos, parameters, items[0]}}}
}
