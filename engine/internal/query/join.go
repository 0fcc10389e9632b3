package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

var joinKinds = map[string]plan.JoinKind{
	"cross": plan.Inner, "inner": plan.Inner, "left": plan.LeftOuter, "right": plan.RightOuter, "full": plan.FullOuter,
	"semi": plan.Semi, "anti": plan.Anti, "positional": plan.FullOuter,
}

// join joins the right table of tree to the rows so far.
func (b *binder) join(left *relation, tree *syntax.Join, outer *level) (*relation, error) {
	if call, is := tree.Right.(*syntax.TableCall); is && tree.Kind == "cross" && readers[build.FunctionName(call.Call)] == "" {
		return b.tableFunction(call, left, outer)
	}
	right, err := b.table(tree.Right, &level{outer: outer, from: left})
	if err != nil {
		return nil, err
	}
	op := plan.Join{Kind: joinKinds[tree.Kind], Dependent: b.dependsOn(right.rows, left.rows)}
	if op.Dependent && (op.MayLack(0) || tree.AsOf) {
		return nil, syntax.Errorf(tree, "the right side of this kind of join cannot refer to the left side")
	}
	both := &relation{rows: left.rows, tables: slices.Concat(left.tables, right.tables), columns: slices.Concat(left.columns, right.columns)}
	shared, err := sharedColumns(left, right, tree)
	if err != nil {
		return nil, err
	}
	if tree.Kind == "positional" {
		var f build.Formula
		op.Conditions = []*expr.Expr{f.Call("=", f.Keep(overAllRows("row_number", left.rows)), f.Keep(overAllRows("row_number", right.rows)))}
		if f.Err != nil {
			return nil, f.Err
		}
	}
	for i, pair := range shared {
		comparison := "="
		if tree.AsOf && i == len(shared)-1 {
			comparison = ">="
		}
		condition, err := resolve.Binary(comparison, expr.Ref(pair[0]), expr.Ref(pair[1]))
		if err != nil {
			return nil, syntax.Errorf(tree, "column %q: %w", pair[0].Name, err)
		}
		op.Conditions = append(op.Conditions, condition)
	}
	// Subqueries are best computed for the rows that the other conditions have left.
	afterwards := tree.On != nil && op.Kind == plan.Inner && !tree.AsOf && hasSubquery(tree.On)
	names := &level{outer: outer, from: both}
	if tree.On != nil && !afterwards {
		site := b.newSite(left.rows, names, "a join's condition")
		site.other = right.rows
		condition, err := site.scope.Condition(tree.On)
		if err != nil {
			return nil, err
		}
		op.Conditions = expr.Conjuncts(condition)
		if !op.Dependent && b.dependsOn(right.rows, left.rows) {
			if op.MayLack(0) || tree.AsOf {
				return nil, syntax.Errorf(tree.On, "a subquery in the condition of this kind of join can refer to only one of its sides: use a left join")
			}
			// The other conditions go in too, so that the subquery is computed for their pairs only.
			right.rows.Then(plan.Filter{Condition: condition})
			op.Dependent, op.Conditions = true, nil
		}
	}
	if tree.AsOf && !op.Tests() { // there is a nearest match if there is any
		if op, err = asOf(op, left.rows, right.rows); err != nil {
			return nil, syntax.Locate(tree, err)
		}
	}
	left.rows.Then(op, right.rows)
	if afterwards {
		err = b.newSite(left.rows, names, "a join's condition").filter(tree.On)
	}
	if op.Tests() || err != nil {
		return left, err
	}
	return both, syntax.Locate(tree, both.merge(op, len(left.tables), len(left.columns), shared))
}

// sharedColumns returns the pairs that "using" or "natural" joins on.
func sharedColumns(left, right *relation, tree *syntax.Join) (pairs [][2]expr.Column, _ error) {
	using := tree.Using
	for _, c := range left.columns {
		if tree.Natural && len(matching(right.columns, c.Name)) > 0 {
			using = append(using, &syntax.Name{Pos: tree.Pos, Parts: []string{c.Name}})
		}
	}
	if tree.Natural && using == nil {
		return nil, syntax.Errorf(tree, "the two sides of the natural join have no column in common: for all pairs, write cross join")
	}
	for _, name := range using {
		var pair [2]expr.Column
		for i, side := range []*relation{left, right} {
			var err error
			if pair[i], err = side.find(side.columns, name.Parts[0]); err != nil {
				return nil, syntax.Errorf(name, "%s side: %w", []string{"left", "right"}[i], err)
			}
		}
		if names.Differ(pair[0].Name, pair[1].Name) {
			return nil, syntax.Errorf(name, "this finds %q on the left and %q on the right, which are different things", pair[0].Name, pair[1].Name)
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

// asOf takes the one inequality out of a join's conditions.
func asOf(op plan.Join, left, right *build.Rows) (plan.Join, error) {
	if op.Kind != plan.Inner && op.Kind != plan.LeftOuter {
		return op, errors.New("an asof join cannot be a right or a full join: use a left join, and add the rest with an anti join")
	}
	var others []*expr.Expr
	for _, c := range op.Conditions {
		if nearest, err := build.RangeOf(c, left.Node(), right.Node()); err == nil {
			op.AsOf = append(op.AsOf, nearest)
		} else {
			others = append(others, c)
		}
	}
	op.Conditions = others
	if len(op.AsOf) != 1 {
		return op, errors.New("an asof join needs exactly one inequality between its sides, such as trades.at >= quotes.at")
	}
	rights := plan.IDs(right.Node().Columns)
	if slices.ContainsFunc(columnsRead(op.AsOf[0].Sides[1]), func(id expr.ID) bool { return !slices.Contains(rights, id) }) {
		return op, errors.New("the right side of an asof join's inequality cannot refer to an outer query: move that term to the left side")
	}
	return op, nil
}

// merge notes which columns an outer join may leave missing, and makes one column of each shared pair.
// The left side has so many of the tables and of the columns.
func (r *relation) merge(op plan.Join, leftTables, leftColumns int, shared [][2]expr.Column) error {
	for i := range r.tables {
		if i < leftTables && op.MayLack(0) || i >= leftTables && op.MayLack(1) {
			r.tables[i].columns = build.Nullable(r.tables[i].columns)
		}
	}
	for c := range r.columns {
		r.columns[c].Nullable = r.columns[c].Nullable || c < leftColumns && op.MayLack(0) || c >= leftColumns && op.MayLack(1)
	}
	for _, pair := range shared {
		place := slices.Index(plan.IDs(r.columns), pair[0].ID)
		if place < 0 {
			return fmt.Errorf("column %q is named twice", pair[0].Name)
		}
		either := expr.Ref(pair[1])
		if op.Kind == plan.FullOuter {
			var err error
			if either, err = expr.Call("coalesce", expr.Ref(pair[0]), either); err != nil {
				return err
			}
		}
		r.columns = slices.DeleteFunc(r.columns, func(c expr.Column) bool { return c.ID == pair[1].ID })
		if op.MayLack(0) {
			r.columns[place] = r.rows.Define(build.FieldFor(pair[0].Name, either), either)
		}
	}
	return nil
}
