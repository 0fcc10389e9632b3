package sql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine"
)

func TestGeneratedQueries(t *testing.T) {
	newTrial(t).run(func(g *generator) job {
		g.subqueries = g.IntN(5)
		query := g.query(g.kinds(), scope{}, true).text
		return job{query: query, build: func(env *engine.Environment) *engine.DataSet { return env.SQL(query) }}
	})
}

// kinds returns those of a query's columns.
func (g *generator) kinds() []string {
	kinds := []string{"int"}
	for range g.IntN(4) {
		kinds = append(kinds, g.kind())
	}
	return kinds
}

// query returns one whose columns have some kinds. It may name the outer fields of s.
func (g *generator) query(kinds []string, s scope, outermost bool) table {
	defer func(with []table) { g.with = with }(g.with)
	with := ""
	if g.subqueries > 0 && g.oneIn(6) {
		g.subqueries--
		named := g.query(g.kinds(), s, false)
		name := g.newName("w")
		with, named.text = fmt.Sprintf("with %s as (%s) ", name, named.text), name
		g.with = append(slices.Clip(g.with), named)
	}
	q := g.selection(kinds, s, outermost)
	for g.oneIn(8) {
		operator := pick(g, "union", "union all", "union all", "intersect", "intersect all", "except", "except all")
		q.text = fmt.Sprintf("%s %s %s", q.text, operator, g.selection(kinds, s, false).text)
	}
	limited := g.oneIn(6)
	if limited || outermost && g.oneIn(3) {
		q.text += " order by " + strings.Join(g.sortKeys(q.fields), ", ")
	}
	if limited {
		q.text += fmt.Sprintf(" limit %d%s", g.IntN(6), pick(g, "", "", " offset 1"))
	}
	q.text, q.unique = with+q.text, q.fields
	return q
}

// subquery returns an expression of some kind that is one.
func (g *generator) subquery(kind string, around scope) string {
	s := around.inner(nil)
	if g.oneIn(4) {
		s = scope{}
	}
	if kind == "bool" {
		compared := pick(g, "int", "int", "int", "float", "text", "huge")
		rows := g.query([]string{compared}, s, false).text
		if g.oneIn(3) {
			return fmt.Sprintf("(%s (%s))", pick(g, "exists", "not exists"), rows)
		}
		test := pick(g, "in", "not in", g.expr("compare", s, 0)+pick(g, " any", " all"))
		return fmt.Sprintf("(%s %s (%s))", g.expr(compared, around, 1), test, rows)
	}
	from, conditions := g.from(pick(g, 1, 1, 1, 2), s)
	s.own = from.fields
	where := g.where(conditions, s)
	if g.oneIn(4) {
		return fmt.Sprintf("(select %s from %s%s order by 1%s limit 1)", g.expr(kind, s, 1), from.text, where, g.direction())
	}
	value := g.aggregate(kind, g.aggregated(s))
	if kind == "int" && g.oneIn(3) {
		value = fmt.Sprintf("sum(%s + %s)", from.fields[0].name, g.leaf(kind, scope{outer: s.outer}))
	}
	if g.oneIn(4) {
		value = fmt.Sprintf("coalesce(%s, %s)", value, g.leaf(kind, scope{outer: s.outer}))
	}
	return fmt.Sprintf("(select %s from %s%s)", value, from.text, where)
}

// aggregated returns the scope of an aggregate's arguments. One of nothing but outer fields would belong to the outer query.
func (g *generator) aggregated(s scope) scope { return scope{own: s.own} }

func (g *generator) where(conditions []string, s scope) string {
	if len(s.outer) > 0 && !g.oneIn(4) {
		conditions = append(conditions, g.link(s.own, s.outer))
	}
	for g.oneIn(4) || g.subqueries > 0 && g.oneIn(4) {
		// Conditions that keep most rows leave the operators above them something to get wrong.
		conditions = append(conditions, g.expr("bool", s, 2)+pick(g, "", "", " is not false", " is not true"))
	}
	if conditions == nil {
		return ""
	}
	g.Shuffle(len(conditions), func(i, j int) { conditions[i], conditions[j] = conditions[j], conditions[i] })
	return " where " + strings.Join(conditions, " and ")
}

// link returns a comparison between two sides, which is mostly an equality.
func (g *generator) link(left, right []field) string {
	kind := pick(g, "int", "int", "int", g.kind())
	comparison := pick(g, "=", "=", "=", "=", "=", "is not distinct from", g.expr("compare", scope{}, 0))
	return fmt.Sprintf("(%s %s %s)", g.leaf(kind, scope{own: left}), comparison, g.leaf(kind, scope{own: right}))
}

func (g *generator) selection(kinds []string, s scope, outermost bool) table {
	count := pick(g, 1, 1, 1, 2, 2, 3)
	if outermost && g.oneIn(5) {
		count = 4 + g.IntN(9)
	}
	from, conditions := g.from(count, s)
	s.own = from.fields
	clauses := g.where(conditions, s)
	result, unique := s, from.unique
	var perGroup []field
	if g.oneIn(3) {
		var grouping string
		result.own, perGroup, grouping = g.groupBy(s)
		clauses, unique = clauses+grouping, nil
	}
	// A subquery cannot name an aggregate of the query around it.
	value := func(kind string) string {
		if len(ofKind(perGroup, kind)) == 0 || g.oneIn(3) {
			return g.expr(kind, result, 2)
		}
		return g.plainExpr(kind, scope{slices.Concat(result.own, perGroup), result.outer})
	}
	if perGroup != nil && g.oneIn(3) {
		clauses += " having " + pick(g, value("bool"), g.plainExpr("bool", scope{own: perGroup}))
	}
	window := func(kind string) string {
		defer func(subqueries int) { g.subqueries = subqueries }(g.subqueries)
		g.subqueries = 0
		call := g.window(kind, slices.Concat(result.own, perGroup), unique)
		unique = nil // two such functions might number equal rows in different ways
		return call
	}
	if g.oneIn(12) {
		clauses += fmt.Sprintf(" qualify %s %s 2", window("int"), g.expr("compare", s, 0))
	}
	var q table
	var items []string
	for i, kind := range kinds {
		item, name := "", g.newName("c")
		switch {
		case i == 0 && perGroup != nil && (len(result.own) == 0 || g.oneIn(2)):
			item = g.aggregate(kind, g.aggregated(s))
		case g.oneIn(10):
			item = window(kind)
		default:
			item = value(kind)
		}
		items, q.fields = append(items, item+" as "+name), append(q.fields, field{name, kind})
	}
	q.text = fmt.Sprintf("select %s%s from %s%s", pick(g, "", "", "", "", "distinct "), strings.Join(items, ", "), from.text, clauses)
	return q
}

// plainExpr returns one without subqueries.
func (g *generator) plainExpr(kind string, s scope) string {
	defer func(subqueries int) { g.subqueries = subqueries }(g.subqueries)
	g.subqueries = 0
	return g.expr(kind, s, 1)
}

// groupBy returns the keys, some aggregates, and the clause.
func (g *generator) groupBy(s scope) (keys, perGroup []field, clause string) {
	for _, i := range g.Perm(len(s.own))[:min(g.IntN(4), len(s.own))] {
		keys = append(keys, s.own[i])
	}
	for _, kind := range g.kinds() {
		perGroup = append(perGroup, field{g.aggregate(kind, g.aggregated(s)), kind})
	}
	if keys == nil {
		return nil, perGroup, ""
	}
	list := strings.Join(namesOf(keys), ", ")
	if !g.oneIn(3) {
		return keys, perGroup, " group by " + list
	}
	perGroup = append(perGroup, field{"grouping(" + list + ")", "int"})
	sets := pick(g, "rollup (%s)", "cube (%s)", "grouping sets ((%s), (), ("+keys[0].name+"))", keys[0].name+", rollup (%s)")
	return keys, perGroup, " group by " + fmt.Sprintf(sets, list)
}

// source returns a table under a new name. If it is a subquery, that may name the outer fields of s.
func (g *generator) source(s scope) table {
	t := g.storedTable()
	switch {
	case len(g.with) > 0 && g.oneIn(2):
		t = pick(g, g.with...)
	case g.subqueries > 0 && g.oneIn(4):
		g.subqueries--
		t = g.query(g.kinds(), s, false)
		t.text = "(" + t.text + ")"
	case g.oneIn(8):
		t = g.shortForm(t, s)
	}
	name := g.newName("r")
	qualified := func(fields []field) []field {
		fields = slices.Clone(fields)
		for i := range fields {
			fields[i].name = name + "." + fields[i].name
		}
		return fields
	}
	return table{t.text + " " + name, qualified(t.fields), qualified(t.unique)}
}

// shortForm returns a subquery on a stored table that uses one of the dialect's own forms.
func (g *generator) shortForm(t table, s scope) table {
	s.own = t.fields
	value, other := "0 + "+g.plainExpr("int", s), g.storedTable().text
	t.text = fmt.Sprintf(pick(g,
		"(select distinct on (a) * from %[1]s order by %[2]s, id)",
		"(from %[1]s select * exclude (a), %[2]s as a where id > 0)",
		"(select * replace (%[2]s as b) from %[1]s)",
		"(select * exclude (b), unnest([b, %[2]s]) as b from %[1]s)",
		"(select * exclude (b, u), u as b from %[1]s left join unnest(range(a)) v(u) on u <> %[2]s)",
		"(select * exclude (n, b), n as b from %[1]s asof left join (select id as a, b as n from %[3]s) using (a))",
		"(select * exclude (n, b), n as b from %[1]s full join (select a, id as n from %[3]s) using (a))",
		"(select * exclude (b), count(*) as b from %[1]s group by all)",
		"(select * exclude (k) from (unpivot (select *, %[2]s as c from %[1]s) on b, c into name k value b))",
		"(select * exclude (ones, twos), ones - twos as b from (pivot %[1]s on b in (1 as ones, 2 as twos) using count(*)))",
		"(from %[1]s order by id limit (select count(*) // 2 from %[3]s) offset 1)",
		"(from %[1]s union all by name select a, id from %[3]s)",
	), t.text, value, other)
	t.unique = t.fields
	return t
}

// from joins so many tables. It also returns the conditions that are left for "where".
func (g *generator) from(count int, s scope) (joined table, conditions []string) {
	joined = g.source(s)
	listed := g.oneIn(3)
	g.needsRules = g.needsRules || listed && count > 3
	for range count - 1 {
		kind := pick(g, "inner", "inner", "left", "left", "right", "full", "semi", "anti")
		if count > 3 && !g.oneIn(4) {
			kind = pick(g, "inner", "left", "left")
		}
		visible := s
		if listed || kind == "inner" || kind == "left" {
			visible.outer = slices.Concat(s.outer, joined.fields) // a lateral subquery
		}
		right := g.source(visible)
		on := g.link(joined.fields, right.fields)
		if count > 3 { // few rows have each id
			key := g.leaf("int", scope{own: joined.fields})
			on = fmt.Sprintf("%s = %s", pick(g, key, "coalesce("+key+" % 2, 0)"), right.fields[0].name)
		}
		both := scope{own: slices.Concat(joined.fields, right.fields)}
		switch {
		case !g.oneIn(max(count, 3)):
		case kind == "right" || kind == "full":
			on += pick(g, " and ", " and ", " or ") + g.plainExpr("bool", both)
		default:
			on += " and " + g.expr("bool", scope{both.own, s.outer}, 2)
		}
		if listed {
			joined.text, conditions = joined.text+", "+right.text, append(conditions, "("+on+")")
		} else {
			joined.text += fmt.Sprintf(" %s join %s on %s", kind, right.text, on)
		}
		if listed || kind != "semi" && kind != "anti" {
			joined.fields, joined.unique = both.own, slices.Concat(joined.unique, right.unique)
		}
	}
	return joined, conditions
}
