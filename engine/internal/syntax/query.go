package syntax

// maxChain limits the queries that set operators join, and the tables that joins do. Each adds a level to the tree.
const maxChain = 10_000

// statements are refused, each with what to do in its place.
var statements = map[string]string{
	"insert":    "add rows with Union, and save them with WriteParquet or WriteDatabase",
	"update":    "select * replace (... as name), or WithColumn, gives the changed rows",
	"merge":     "join the two tables, and save the result with WriteParquet or WriteDatabase",
	"delete":    "select the rows to keep",
	"truncate":  "select the rows to keep",
	"create":    "give the result a name in Go, as in t := env.SQL(...)",
	"alter":     "use Rename, Drop or WithColumn",
	"drop":      "a table is a Go variable, which may be assigned again",
	"copy":      "use WriteCSV, WriteJSON or WriteParquet on the result",
	"export":    "use WriteCSV, WriteJSON or WriteParquet on the result",
	"attach":    "use env.ReadDatabase",
	"describe":  "use Schema on the result",
	"show":      "use Schema on a DataSet",
	"summarize": "use Describe on the result",
	"explain":   "use %explain on the result",
	"set":       "there are only queries", "pragma": "there are only queries", "use": "there are only queries",
	"install": "there are only queries", "load": "there are only queries", "call": "there are only queries",
	"begin": "there are only queries", "commit": "there are only queries", "rollback": "there are only queries",
	"prepare": "pass values for ? to env.SQL", "execute": "pass values for ? to env.SQL",
}

func (p *parser) query() *Query {
	defer p.restoreDepth(p.depth)
	p.descend()
	q := &Query{Pos: p.pos()}
	if p.accept("with") {
		if p.at("recursive") && p.peek(1).isName() {
			p.fail("with recursive is not supported: use Iterate, or a Go loop over DataSets")
		}
		q.With = list(p, p.cte)
	}
	q.Body = p.setOps(p.intersection, "union", "except")
	if p.accept("order") {
		p.expect("by")
		if pos := p.pos(); p.acceptAll() {
			q.OrderBy = []*Order{p.direction(&Order{Pos: pos})}
		} else {
			q.OrderBy = list(p, p.order)
		}
	}
	p.limits(q)
	// As in "(select a from t) order by b", parentheses around a mere body do not hide its tables.
	if inner, is := q.Body.(*Query); is && inner.With == nil && inner.OrderBy == nil && inner.Limit == nil && inner.Offset == nil {
		q.Body = inner.Body
	}
	switch {
	case p.at("for"):
		p.fail("locking clauses are not supported: a query changes nothing")
	case p.at("using", "sample"):
		p.refuseSample()
	}
	return q
}

// acceptAll takes the "all" of "order by" or "group by", in any of its spellings.
func (p *parser) acceptAll() bool {
	return p.accept("all") || p.accept("*") || p.accept("columns", "(", "*", ")")
}

func (p *parser) refuseSample() {
	p.fail("sampling is not supported in a query: use Sample on a DataSet, or where random() < 0.1")
}

func (p *parser) cte() *CTE {
	c := &CTE{Pos: p.pos()}
	c.As = p.name()
	if p.at("(") {
		c.Columns = enclosedList(p, p.label)
	}
	p.expect("as")
	// These only advise a planner, and the rows are the same either way.
	if !p.accept("not", "materialized") {
		p.accept("materialized")
	}
	c.Query = p.enclosedQuery()
	return c
}

func (p *parser) limits(q *Query) {
	limited := false
	for {
		switch {
		case !limited && p.accept("limit"):
			limited = true
			p.limit(q)
		case !limited && p.accept("fetch"):
			limited = true
			q.Limit = p.fetch()
		case q.Offset == nil && p.accept("offset"):
			q.Offset = p.expr()
			p.acceptAny("row", "rows")
		default:
			return
		}
	}
}

// limit parses what follows that word.
func (p *parser) limit(q *Query) {
	q.Percent = p.peek(1).key == "percent" || p.peek(1).key == "%" && p.peek(2).kind != numberToken && p.peek(2).key != "("
	switch {
	case q.Percent:
		q.Limit = p.primary()
		p.take()
	case !p.accept("all"):
		q.Limit = p.expr()
	}
	if p.at(",") {
		p.fail(`write "limit count offset skipped"`)
	}
}

func (p *parser) fetch() Expr {
	if p.acceptAny("first", "next") == "" {
		p.unexpected(`"first" or "next"`)
	}
	var count Expr = &Literal{p.pos(), Number, "1"}
	if !p.atAny("row", "rows") {
		count = p.expr()
	}
	if p.acceptAny("row", "rows") == "" {
		p.unexpected(`"rows"`)
	}
	if p.at("with", "ties") {
		p.fail("with ties is not supported: use qualify rank() over (order by ...) <= n")
	}
	p.expect("only")
	return count
}

func (p *parser) intersection() Body { return p.setOps(p.body, "intersect") }

func (p *parser) setOps(operand func() Body, ops ...string) Body {
	left := operand()
	for count := 0; p.atAny(ops...); count++ {
		if count == maxChain {
			p.fail("more than %d queries are combined: use values, or Union in a loop", maxChain)
		}
		op := &SetOp{Pos: p.pos(), Left: left}
		op.Op = p.take().key
		op.All = p.acceptAny("all", "distinct") == "all"
		op.ByName = p.accept("by", "name")
		op.Right = operand()
		left = op
	}
	return left
}

func (p *parser) body() Body {
	word := p.peek(0).key
	switch {
	case word == "(":
		return p.enclosedQuery()
	case word == "select" || word == "from":
		return p.selectBody()
	case word == "values":
		return p.values()
	case word == "table":
		pos := p.pos()
		p.take()
		return selectAll(pos, p.table())
	case word == "pivot":
		return selectAll(p.pos(), p.pivotStatement())
	case word == "unpivot":
		return selectAll(p.pos(), p.unpivotStatement())
	case statements[word] != "":
		p.fail("%s is not supported: %s", word, statements[word])
	}
	p.unexpected(`a query, which begins with "select", "from", "with" or "values"`)
	return nil
}

func selectAll(pos Pos, from Table) *Select {
	return &Select{Pos: pos, Items: []*Item{{Pos: pos, X: &Star{Pos: pos}, Text: "*"}}, From: []Table{from}}
}

func (p *parser) enclosedQuery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

// tryEnclosedQuery parses a query in parentheses if that comes next, and otherwise returns nil.
func (p *parser) tryEnclosedQuery() *Query {
	if p.atEnclosedQuery() {
		return p.enclosedQuery()
	}
	return nil
}

// afterQuery has what may follow a query in parentheses within another query.
var afterQuery = wordSet(`) union intersect except order limit offset fetch`)

// atEnclosedQuery tells ((select 1) union select 2) from ((select 1) + 2), without parsing anything twice.
func (p *parser) atEnclosedQuery() bool {
	opened := 0
	for opened <= maxDepth && p.peek(opened).key == "(" {
		opened++
	}
	if opened == 0 || !p.startsQuery(opened) {
		return false
	}
	// Each of the inner parentheses must close on something that continues a query.
	depth := opened
	for ahead := opened; opened > 1 && p.peek(ahead).kind != endToken; ahead++ {
		switch p.peek(ahead).key {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth < opened {
			opened = depth
			if !afterQuery[p.peek(ahead+1).key] {
				return false
			}
		}
	}
	return true
}

// startsQuery reports whether a query begins so many tokens ahead. Some of the words that begin one may also name a column.
func (p *parser) startsQuery(ahead int) bool {
	switch p.peek(ahead).key {
	case "select", "from", "with":
		return true
	case "table":
		return p.peek(ahead+1).isName() && p.peek(ahead+2).key == ")"
	case "values":
		return p.peek(ahead+1).key == "("
	case "pivot", "unpivot":
		next := p.peek(ahead + 1)
		return next.isName() && levels[next.key] == 0 || next.kind == stringToken || next.key == "("
	}
	return false
}

func (p *parser) values() *Values {
	v := &Values{Pos: p.pos()}
	p.expect("values")
	width := 0
	for {
		start := p.pos().Offset
		row := enclosedList(p, p.expr)
		if width > 0 && len(row) != width {
			p.failAt(start, "this row has %d values, and the first has %d", len(row), width)
		}
		v.Rows, width = append(v.Rows, row), len(row)
		if !p.at(",", "(") {
			break
		}
		p.take()
	}
	if p.at(",") && (listEnds[p.peek(1).key] || p.peek(1).kind == endToken) {
		p.take()
	}
	return v
}

func (p *parser) selectBody() *Select {
	s := &Select{Pos: p.pos()}
	if p.accept("from") {
		s.From = list(p, p.joins)
	}
	if p.accept("select") {
		p.selectList(s)
	} else {
		s.Items = []*Item{{Pos: s.Pos, X: &Star{Pos: s.Pos}, Text: "*"}}
	}
	if p.at("into") {
		p.fail("select into is not supported: %s", statements["create"])
	}
	if s.From == nil && p.accept("from") {
		s.From = list(p, p.joins)
	}
	if p.accept("where") {
		s.Where = p.expr()
	}
	if p.accept("group") {
		p.expect("by")
		s.GroupByAll = p.acceptAll()
		if !s.GroupByAll {
			s.GroupBy = list(p, p.groupKey)
		}
	}
	if p.accept("having") {
		s.Having = p.expr()
	}
	if p.accept("window") {
		s.Windows = list(p, p.namedWindow)
	}
	if p.accept("qualify") {
		s.Qualify = p.expr()
	}
	if s.Windows == nil && p.accept("window") {
		s.Windows = list(p, p.namedWindow)
	}
	return s
}

func (p *parser) selectList(s *Select) {
	s.Distinct = p.acceptAny("distinct", "all") == "distinct"
	if s.Distinct && p.accept("on") {
		s.DistinctOn = enclosedList(p, p.expr)
	}
	if p.at("top") && p.peek(1).kind == numberToken {
		p.fail(`top is not supported: end the query with "limit n"`)
	}
	s.Items = list(p, func() *Item { return p.item(true) })
}

func (p *parser) item(bareAlias bool) *Item {
	item := &Item{Pos: p.pos()}
	if p.peek(0).isName() && p.peek(1).key == ":" {
		item.Alias = p.name()
		p.take()
	}
	start := p.pos().Offset
	if item.Alias == "" && p.atStar() {
		item.X = p.starItem()
	} else {
		item.X = p.expr()
	}
	_, isStar := item.X.(*Star)
	item.Text = p.textFrom(start)
	switch {
	case isStar || item.Alias != "":
	case p.accept("as"):
		item.Alias = p.labelOrString()
	case bareAlias && p.atBareAlias():
		item.Alias = p.name()
	}
	return item
}

func (p *parser) atBareAlias() bool { return p.peek(0).isName() && !followers[p.peek(0).key] }

func (p *parser) groupKey() Expr {
	defer p.restoreDepth(p.depth)
	p.descend()
	pos := p.pos()
	switch {
	case p.accept("(", ")"):
		return &Row{Pos: pos}
	case p.at("rollup", "(") || p.at("cube", "("):
		op := p.take().key
		return &Grouping{pos, op, enclosedList(p, p.expr)}
	case p.accept("grouping", "sets"):
		return &Grouping{pos, "grouping sets", enclosedList(p, p.groupKey)}
	}
	return p.expr()
}

func (p *parser) namedWindow() *NamedWindow {
	w := &NamedWindow{Pos: p.pos(), Name: p.name()}
	p.expect("as")
	w.Window = p.window()
	return w
}
