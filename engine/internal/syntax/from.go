package syntax

// joins parses a table and whatever is joined to it.
func (p *parser) joins() Table {
	defer p.restoreDepth(p.depth)
	p.descend()
	left := p.table()
	for count := 0; p.atAny("join", "inner", "left", "right", "full", "cross", "semi", "anti", "natural", "asof", "positional"); count++ {
		if count == maxChain {
			p.fail("more than %d tables are joined", maxChain)
		}
		left = p.join(left)
	}
	return left
}

func (p *parser) join(left Table) *Join {
	j := &Join{Pos: p.pos(), Left: left}
	if p.accept("positional") {
		p.expect("join")
		j.Kind, j.Right = "positional", p.table()
		return j
	}
	j.Natural = p.accept("natural")
	j.AsOf = !j.Natural && p.accept("asof")
	j.Kind = p.joinKind()
	if j.Kind == "cross" && (j.Natural || j.AsOf) {
		p.failAt(j.Offset, "a cross join has no condition, so it cannot be natural or asof")
	}
	p.expect("join")
	j.Right = p.table()
	if j.Natural || j.Kind == "cross" {
		return j
	}
	// In "a join b join c on x on y", the right side is a join itself.
	for p.atAny("join", "inner", "left", "right", "full", "cross") {
		p.descend()
		j.Right = p.join(j.Right)
	}
	switch {
	case p.accept("on"):
		j.On = p.expr()
	case p.accept("using"):
		j.Using = enclosedList(p, func() *Name { return &Name{Pos: p.pos(), Parts: []string{p.name()}} })
	default:
		p.unexpected(`"on" or "using"`)
	}
	return j
}

func (p *parser) joinKind() string {
	kind := p.acceptAny("inner", "left", "right", "full", "cross", "semi", "anti")
	switch {
	case kind == "":
		return "inner"
	case kind == "left" && p.atAny("semi", "anti"):
		return p.take().key
	case kind == "left" || kind == "right" || kind == "full":
		p.accept("outer")
	}
	return kind
}

func (p *parser) table() Table {
	defer p.restoreDepth(p.depth)
	t := p.tableWithAlias()
	for {
		switch {
		case p.at("pivot"):
			t = p.pivotClause(t)
		case p.at("unpivot"):
			t = p.unpivotClause(t)
		case p.at("tablesample") || p.at("using", "sample"):
			p.refuseSample()
		default:
			return t
		}
		p.descend()
	}
}

func (p *parser) tableWithAlias() Table {
	alias := p.alias
	if p.peek(0).isName() && p.peek(1).key == ":" { // as in "t: trips"
		prefix := Alias{As: p.name()}
		p.take()
		alias = func() Alias { return prefix }
	}
	p.accept("lateral")
	pos := p.pos()
	switch {
	case p.peek(0).kind == stringToken:
		path := p.take().text
		return &TablePath{pos, alias(), path}
	case p.atEnclosedQuery():
		q := p.enclosedQuery()
		return &TableQuery{pos, alias(), q}
	case p.at("values", "("):
		q := &Query{Pos: pos, Body: p.values()}
		return &TableQuery{pos, alias(), q}
	case p.accept("("):
		inner := p.joins()
		p.expect(")")
		return withAlias(pos, inner, alias())
	case p.at("?"):
		p.fail("a table cannot be a parameter: give it a name with env.RegisterTable")
	}
	name := p.dottedName()
	if !p.at("(") {
		return &TableName{pos, alias(), name.Parts}
	}
	call := p.call(pos, name.Parts)
	if !call.IsPlain() {
		p.failAt(pos.Offset, "a function that gives a table takes only arguments")
	}
	ordinality := p.accept("with", "ordinality")
	return &TableCall{pos, alias(), call, ordinality}
}

// withAlias makes joins that have an alias into a subquery.
func withAlias(pos Pos, joins Table, alias Alias) Table {
	if alias.As == "" {
		return joins
	}
	return &TableQuery{pos, alias, &Query{Pos: pos, Body: selectAll(pos, joins)}}
}

func (p *parser) alias() (a Alias) {
	switch {
	case p.accept("as"):
		a.As = p.labelOrString()
	case p.atBareAlias():
		a.As = p.name()
	default:
		return a
	}
	if p.at("(") {
		a.Columns = enclosedList(p, p.label)
	}
	return a
}
