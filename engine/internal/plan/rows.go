package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
)

// rowByRow is the input of an operator that needs nothing but each row.
var rowByRow = Input{Order: Preserved, Passed: true, Streamed: true}

// Project adds columns. Each may be computed from those before it.
type Project struct {
	inInputOrder
	Defs []Def
}

// Label implements [Op].
func (op Project) Label() (string, string) {
	defs := op.Defs
	if len(defs) > 0 && defs[0].Column.Name == "" { // a function's records, and then their fields
		return "Compute", defs[0].Expr.String()
	}
	return "Compute", spell(defs, func(d Def) string {
		if text := d.Expr.String(); text != d.Column.Name {
			return d.Column.Name + " = " + text
		}
		return d.Column.Name
	})
}

// Input implements [Op].
func (Project) Input(int) Input {
	in := rowByRow
	in.OneToOne = true
	return in
}

// Rewrite implements [Op].
func (op Project) Rewrite(r Rewriter) Op {
	op.Defs = r.defs(op.Defs)
	return op
}

// Run implements [Op].
func (op Project) Run(r Runner, n *Node) (Rows, error) { return r.Project(n, op) }

// Prune implements [Pruner].
func (op Project) Prune(needed Set) Op {
	needed = slices.Clone(needed)
	var kept []Def
	for _, d := range slices.Backward(op.Defs) {
		if needed.Has(d.Column.ID) || d.Expr.HasEffects() {
			kept = append(kept, d)
			needed.AddAll(Uses(d.Expr))
		}
	}
	slices.Reverse(kept)
	return Project{Defs: kept}
}

// Filter keeps the rows for which its condition is true.
type Filter struct {
	inInputOrder
	Condition *expr.Expr
}

// Label implements [Op].
func (op Filter) Label() (string, string) { return "Filter", op.Condition.String() }

// Input implements [Op].
func (Filter) Input(int) Input { return rowByRow }

// Rewrite implements [Op].
func (op Filter) Rewrite(r Rewriter) Op {
	op.Condition = r.expr(op.Condition)
	return op
}

// Run implements [Op].
func (op Filter) Run(r Runner, n *Node) (Rows, error) { return r.Filter(n, op) }

// Unnest gives a row for each element of the longest of some lists. The shorter ones go on as missing values.
type Unnest struct {
	inInputOrder
	Lists []Def // whose columns are the elements
}

// Label implements [Op].
func (op Unnest) Label() (string, string) { return "Unnest", list(ExprsOf(op.Lists)) }

// Input implements [Op].
func (Unnest) Input(int) Input { return rowByRow }

// Rewrite implements [Op].
func (op Unnest) Rewrite(r Rewriter) Op {
	op.Lists = r.defs(op.Lists)
	return op
}

// Run implements [Op].
func (op Unnest) Run(r Runner, n *Node) (Rows, error) { return r.Unnest(n, op) }

// Expand gives each row several times, each time with other values in some new columns.
type Expand struct {
	inInputOrder
	Columns []expr.Column
	Copies  [][]*expr.Expr // for each copy, a value for each of Columns
}

// Label implements [Op].
func (op Expand) Label() (string, string) {
	return "Expand", fmt.Sprintf("%s, %d times", namesOf(op.Columns), len(op.Copies))
}

// Input implements [Op].
func (Expand) Input(int) Input { return rowByRow }

// Rewrite implements [Op].
func (op Expand) Rewrite(r Rewriter) Op {
	op.Copies, op.Columns = each(op.Copies, r.exprs), r.columns(op.Columns)
	return op
}

// Run implements [Op].
func (op Expand) Run(r Runner, n *Node) (Rows, error) { return r.Expand(n, op) }

// Prune implements [Pruner].
func (op Expand) Prune(needed Set) Op {
	places := neededAmong(op.Columns, needed)
	op.Columns = pick(op.Columns, places)
	op.Copies = each(op.Copies, func(values []*expr.Expr) []*expr.Expr { return pick(values, places) })
	return op
}
