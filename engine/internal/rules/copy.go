package rules

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/values"
)

// Copy returns the plan of some bound nodes, which it leaves as they are. A Cache that
// has its rows becomes a Read of them, and they last until release is called.
func Copy(roots []*plan.Node) (p *plan.Plan, release func()) {
	c := &copier{
		plan: new(plan.Plan), renamed: map[expr.ID]expr.ID{},
		readers: map[*plan.Node][]*plan.Node{}, cached: map[*plan.Node]source.Source{}, shares: map[*plan.Node]share{},
	}
	for _, root := range roots {
		c.findReaders(root, root)
	}
	for _, root := range roots {
		c.plan.Roots = append(c.plan.Roots, c.copy(root))
	}
	return c.plan, func() {
		for _, release := range c.releases {
			release()
		}
	}
}

type copier struct {
	plan     *plan.Plan
	renamed  map[expr.ID]expr.ID // what a bound column is in the latest copy of its node
	readers  map[*plan.Node][]*plan.Node
	shares   map[*plan.Node]share
	cached   map[*plan.Node]source.Source
	releases []func()
}

type share struct {
	node    *plan.Node
	columns []expr.ID
}

func (c *copier) findReaders(n, reader *plan.Node) {
	c.readers[n] = append(c.readers[n], reader)
	if len(c.readers[n]) > 1 && !n.Correlated || c.findCached(n) {
		return
	}
	for _, in := range n.Inputs {
		c.findReaders(in, n)
	}
}

func (c *copier) findCached(n *plan.Node) bool {
	cache, caches := n.Op.(plan.Cache)
	if !caches {
		return false
	}
	rows, release := cache.Owner.Store.Hold()
	c.releases = append(c.releases, release)
	// A source may have gained a column since the rows were kept.
	if rows != nil && rows.Schema().Equal(n.Schema()) {
		c.cached[n] = rows
	}
	return c.cached[n] != nil
}

// input returns the copy of input i of n.
func (c *copier) input(n *plan.Node, i int) *plan.Node {
	in := n.Inputs[i]
	loop, closes := n.Op.(plan.Iterate)
	everyStep := in.Loop == 0 && (n.Loop != 0 || closes && loop.InStep(i))
	switch readers := c.readers[in]; {
	case in.Correlated: // rows that depend on those of an outer query cannot be computed once
	case !everyStep && len(readers) < 2:
	case everyStep || !c.cheapToRepeat(in):
		return c.reuse(in, plan.Share{})
	case mayRollUp(readers): // which needs them to meet, but not their rows to be kept
		return c.reuse(in, plan.Share{Again: true})
	}
	return c.copy(in)
}

// cheapToRepeat reports whether each reader of n is better off with a copy of its own, into which it can push its filters.
func (c *copier) cheapToRepeat(n *plan.Node) bool {
	const mostSteps = 12
	for range mostSteps {
		if c.cached[n] != nil {
			return true
		}
		switch op := n.Op.(type) {
		case plan.LoopVar:
			return true
		case plan.Read:
			_, filters := op.Source.(source.Filterer)
			_, counts := op.Source.(values.Sequence)
			return filters || counts
		case plan.Project, plan.Filter:
			if n.HasEffects() {
				return false
			}
			n = n.Inputs[0]
		default:
			return false
		}
	}
	return false
}

func (c *copier) reuse(n *plan.Node, how plan.Share) *plan.Node {
	shared, made := c.shares[n]
	if !made {
		shared = share{plan.Above(c.copy(n), how), c.current(n.Columns)}
		c.shares[n] = shared
	}
	var op plan.Reuse
	for i, old := range n.Columns {
		from := expr.Ref(expr.Column{ID: shared.columns[i], Field: old.Field})
		op.Defs = append(op.Defs, plan.Def{Column: c.define(old), Expr: from})
	}
	return plan.Above(shared.node, op)
}

func (c *copier) copy(n *plan.Node) *plan.Node {
	copied := *n
	copied.Inputs, copied.Columns = nil, nil
	if rows := c.cached[n]; rows != nil {
		copied.Op = plan.Read{Source: rows, Columns: n.Columns, From: column.Range(0, len(n.Columns))}
	} else {
		c.copyInputs(n, &copied)
	}
	copied.Rewrite(plan.Rewriter{Expr: plan.Renaming(c.renamed).Expr, Column: c.define})
	return &copied
}

// copyInputs leaves the columns of every input renamed, though a later one may have copied the same nodes again.
func (c *copier) copyInputs(n, copied *plan.Node) {
	if len(n.Inputs) == 1 {
		copied.Inputs = []*plan.Node{c.input(n, 0)}
		return
	}
	columns := make([][]expr.ID, len(n.Inputs))
	for i, in := range n.Inputs {
		copied.Inputs = append(copied.Inputs, c.input(n, i))
		columns[i] = c.current(in.Columns)
	}
	for i, in := range n.Inputs {
		for k, old := range in.Columns {
			c.renamed[old.ID] = columns[i][k]
		}
	}
}

func (c *copier) current(columns []expr.Column) []expr.ID {
	ids := make([]expr.ID, len(columns))
	for i, old := range columns {
		ids[i] = c.renamed[old.ID]
	}
	return ids
}

func (c *copier) define(old expr.Column) expr.Column {
	made := c.plan.NewColumn(old.Field)
	c.renamed[old.ID] = made.ID
	return made
}
