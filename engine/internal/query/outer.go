package query

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// An outerAggregate stands in a subquery, but reads nothing but the columns of a query around that.
// SQL computes it in that query, as in "having exists (from u where k = max(t.a))".
//
// That is found only when the owner's groups have been formed. So it goes up as an error, and the owner is bound again.
type outerAggregate struct {
	call  *syntax.Call
	owner *syntax.Select // nil if the subquery stands in a clause that has no aggregates
}

func (*outerAggregate) Error() string {
	return `this aggregates an outer query's columns alone, so its subquery must stand in that query's select list or "having"`
}

func (b *binder) belongsOutside(call *syntax.Call) bool {
	return slices.ContainsFunc(b.moved, func(moved *outerAggregate) bool { return moved.call == call })
}

// outerAggregate returns the result of a call that an outer query computes, or nil for one of this query's own.
func (s *site) outerAggregate(call *syntax.Call) (*expr.Expr, error) {
	if s.belongsOutside(call) {
		if call == s.aggregate {
			return nil, nil
		}
		return s.aggregates[call], nil
	}
	reads := map[*level]bool{}
	for _, name := range syntax.Names(call, true) {
		reads[s.names.holder(name)] = true
	}
	for at := s.names; at != nil && !reads[s.names]; at = at.outer {
		if reads[at] && hasSubquery(call) {
			return nil, syntax.Errorf(call, "an aggregate of a subquery needs a column of its own query in it")
		}
		if reads[at] {
			return nil, &outerAggregate{call, at.owner}
		}
	}
	return nil, nil
}

// holder returns the level in which [level.find] would find a name, or nil.
func (l *level) holder(parts []string) *level {
	for _, loosely := range []bool{false, true} {
		for at := l; at != nil; at = at.outer {
			if _, used, err := at.lookUp(parts, loosely); used > 0 && (err == nil || !loosely) {
				return at
			}
			if !loosely && at.hasAlias != nil && at.hasAlias(parts[0]) && (len(parts) == 1 || !l.hasTable(parts[0])) {
				return at
			}
		}
	}
	return l.withTable(parts[0])
}
