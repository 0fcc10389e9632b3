package syntax

// pivotStatement parses "pivot t on ... using ... group by ...".
func (p *parser) pivotStatement() *Pivot {
	pivot := &Pivot{Pos: p.pos()}
	p.expect("pivot")
	pivot.From = p.joins()
	p.expect("on")
	pivot.On = list(p, p.pivotKey)
	if p.accept("using") {
		pivot.Using = list(p, p.aliasedExpr)
	}
	p.pivotGroups(pivot)
	return pivot
}

// pivotClause parses "pivot (sum(x) for k in (...))" after a table.
func (p *parser) pivotClause(from Table) *Pivot {
	pivot := &Pivot{Pos: p.pos(), From: from}
	p.expect("pivot", "(")
	pivot.Using = list(p, p.aliasedExpr)
	p.expect("for")
	for len(pivot.On) == 0 || !p.atAny("group", ")") {
		pivot.On = append(pivot.On, p.pivotKey())
	}
	p.pivotGroups(pivot)
	p.expect(")")
	pivot.Alias = p.alias()
	return pivot
}

func (p *parser) pivotKey() *PivotKey {
	key := &PivotKey{Pos: p.pos(), X: p.binary(otherLevel)}
	if _, isRow := key.X.(*Row); isRow {
		p.failAt(key.Offset, "a pivot on a row of values is not supported: join them into one text with ||")
	}
	if !p.accept("in") {
		return key
	}
	if p.atEnclosedQuery() {
		p.fail(`a pivot takes no subquery for its values: list them, or leave "in" out for all`)
	}
	key.Values = enclosedList(p, p.aliasedExpr)
	return key
}

func (p *parser) pivotGroups(pivot *Pivot) {
	if p.accept("group", "by") {
		pivot.GroupBy = list(p, p.dottedName)
	}
}

func (p *parser) aliasedExpr() *Item {
	if p.atStar() {
		p.unexpected("an expression")
	}
	return p.item(true)
}

// unpivotStatement parses "unpivot t on ... into name n value v".
func (p *parser) unpivotStatement() *Unpivot {
	u := &Unpivot{Pos: p.pos(), Name: "name", Value: "value"}
	p.expect("unpivot")
	u.From = p.joins()
	p.expect("on")
	u.Columns = list(p, p.unpivotColumn)
	if p.accept("into") {
		p.expect("name")
		u.Name = p.labelOrString()
		p.expect("value")
		u.Value = p.labelOrString()
	}
	return u
}

// unpivotClause parses "unpivot (v for n in (...))" after a table.
func (p *parser) unpivotClause(from Table) *Unpivot {
	u := &Unpivot{Pos: p.pos(), From: from}
	p.expect("unpivot")
	u.IncludeNulls = p.accept("include", "nulls")
	if !u.IncludeNulls {
		p.accept("exclude", "nulls")
	}
	p.expect("(")
	p.refuseValuePairs()
	u.Value = p.labelOrString()
	p.expect("for")
	u.Name = p.labelOrString()
	p.expect("in")
	u.Columns = enclosedList(p, p.unpivotColumn)
	p.expect(")")
	u.Alias = p.alias()
	return u
}

func (p *parser) unpivotColumn() *Item {
	p.refuseValuePairs()
	item := p.item(true)
	if text, is := item.X.(*Literal); is && text.Kind == String { // it is a name here
		item.X = &Name{Pos: text.Pos, Parts: []string{text.Text}}
	}
	return item
}

func (p *parser) refuseValuePairs() {
	if p.at("(") && p.peek(2).key == "," {
		p.fail("an unpivot into several columns of values is not supported: join with lateral (values (...), (...))")
	}
}
