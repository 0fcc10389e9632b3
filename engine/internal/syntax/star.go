package syntax

func (p *parser) atStar() bool {
	ahead := 0
	for p.peek(ahead).isName() && p.peek(ahead+1).key == "." {
		ahead += 2
	}
	return p.peek(ahead).key == "*"
}

func (p *parser) star() *Star {
	s := &Star{Pos: p.pos()}
	for !p.accept("*") {
		s.Table = append(s.Table, p.name())
		p.expect(".")
	}
	if p.accept("exclude") {
		s.Exclude = oneOrEnclosed(p, p.dottedName)
	}
	if p.accept("replace") {
		s.Replace = oneOrEnclosed(p, p.replacement)
	}
	if p.accept("rename") {
		s.Rename = oneOrEnclosed(p, p.renaming)
	}
	return s
}

func oneOrEnclosed[T any](p *parser, entry func() T) []T {
	if p.at("(") {
		return enclosedList(p, entry)
	}
	return []T{entry()}
}

func (p *parser) replacement() *Item {
	if p.atStar() {
		p.unexpected("an expression")
	}
	item := p.item(false)
	if item.Alias == "" {
		p.unexpected(`"as" and the column to replace`)
	}
	return item
}

func (p *parser) renaming() *Item {
	name := p.dottedName()
	p.expect("as")
	return &Item{Pos: name.Pos, X: name, Alias: p.labelOrString()}
}

// starItem parses a star in a select list. It makes "* like 'a%'" into the columns(...) that means the same.
func (p *parser) starItem() Expr {
	star := p.star()
	if !p.atAny("like", "ilike", "glob", "similar", "not") {
		return star
	}
	if star.Replace != nil || star.Rename != nil {
		p.fail(`a pattern cannot follow "replace" or "rename"`)
	}
	name := []string{"name"}
	return &Columns{Pos: star.Pos, Star: star, Choice: &Lambda{star.Pos, name, p.match(&Name{Pos: star.Pos, Parts: name})}}
}

// atColumns reports whether columns(...), *columns(...) or unpack(columns(...)) comes next.
func (p *parser) atColumns() bool {
	return p.at("columns", "(") || p.at("*", "columns", "(") || p.at("unpack", "(", "columns", "(")
}

func (p *parser) columns() *Columns {
	c := &Columns{Pos: p.pos(), Star: &Star{Pos: p.pos()}}
	enclosed := p.accept("unpack", "(")
	c.Unpacked = enclosed || p.accept("*")
	p.expect("columns", "(")
	switch {
	case p.atStar():
		c.Star = p.star()
	case p.atArrowLambda():
		c.Choice = p.lambdaArguments(true)[0]
	default:
		c.Choice = p.argument()
	}
	p.expect(")")
	if enclosed {
		p.expect(")")
	}
	return c
}
