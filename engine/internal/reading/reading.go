// Package reading replaces calls of Go functions by the expressions that a [host.Reader] reads them as.
// It runs before the planner's rules, which then treat such a function like any other expression.
//
// A function that can fail is still called, but only for the rows on which it does: those with a value that
// does not fit a parameter, and those with which it panics or returns an error. So the failure is the
// function's own, and since a call has effects, no rule moves anything past it that could hide one.
//
//	reading.go   what becomes of a call, in each kind of operator
//	inputs.go    what a function's parameters hold, as package bind would fill them
//	terms.go     from a host.Term to an expression
//	complete.go  the columns that have no missing values, and so need no check
package reading

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// Apply rewrites a plan from rules.Copy, all of whose code is given.
func Apply(ctx context.Context, p *plan.Plan, h host.Host, code host.Code) {
	reader, reads := h.(host.Reader)
	if !reads || len(code.Funcs) == 0 {
		return
	}
	r := &rewriter{readings: map[reflect.Value]*host.Reading{}, complete: newCompleteness(ctx, p)}
	for i, reading := range reader.Read(code, expr.GoLibrary) {
		r.readings[code.Funcs[i]] = reading
	}
	for _, n := range p.Nodes() {
		// The subtasks of an operator are there for its calls, and its broadcast sets are not yet known.
		if n.Parallelism == 0 && len(n.Broadcasts) == 0 {
			r.rewrite(n)
		}
	}
	p.Notes = append(p.Notes, r.notes...)
}

// WithSets reads the call of a filter or a projection once its broadcast sets are known, as slices
// that nothing will change. It returns what to compute in place of each of the node's expressions.
func WithSets(n *plan.Node, h host.Host, call *bind.Call, sets []reflect.Value) map[*expr.Expr]*expr.Expr {
	reader, reads := h.(host.Reader)
	if !reads || n.Parallelism > 0 {
		return nil
	}
	r := &rewriter{
		readings: map[reflect.Value]*host.Reading{call.Func.Value: reader.ReadWith(call.Func.Value, sets, expr.GoLibrary)},
		sets:     len(sets),
		complete: &completeness{tests: map[expr.ID]func() bool{}},
	}
	rewritten := *n
	r.rewrite(&rewritten)
	instead, read := map[*expr.Expr]*expr.Expr{}, rewritten.Expressions()
	for i, e := range n.Expressions() {
		instead[e] = read[i]
	}
	return instead
}

type rewriter struct {
	sets     int // how many of the functions' last parameters were read as constants
	notes    []string
	readings map[reflect.Value]*host.Reading
	complete *completeness
}

func (r *rewriter) rewrite(n *plan.Node) {
	switch op := n.Op.(type) {
	case plan.Filter:
		op.Condition = r.condition(op.Condition)
		n.Op = op
	case plan.Join:
		if len(n.GoCalls()) > 0 && op.Kind != plan.Mark { // to which false and missing differ
			op.Conditions = expr.Conjuncts(r.condition(expr.And(op.Conditions...)))
			n.Op = op
		}
	case plan.Project:
		n.Op = plan.Project{Defs: r.definitions(op.Defs)}
		r.complete.define(n.Op.(plan.Project).Defs)
	}
}

// A call is that of a Go function, as it was read.
type call struct {
	*expr.Expr
	result  *expr.Expr   // for the rows that it is made for, and does not fail on
	skipped []*expr.Expr // the arguments without which it is not made, and its result is missing
	fails   *expr.Expr   // nil if it never does
	partial bool
}

// read returns nil if the call must stay as it is.
func (r *rewriter) read(e *expr.Expr, allowPartial bool) *call {
	if e.Kind != expr.GoCall || e.Go.OnlyFails || e.Go.Func.Context >= 0 || len(e.Go.Broadcasts) != r.sets {
		return nil
	}
	// An argument may now be computed any number of times.
	reading := r.readings[e.Go.Func.Value]
	if reading == nil || reading.Partial && !allowPartial || slices.ContainsFunc(e.Args, isCostly) {
		return nil
	}
	t := &translator{complete: r.complete, made: map[*host.Term]*expr.Expr{}}
	t.bindParameters(e)
	c := &call{Expr: e, result: t.as(reading.Result, e.Type), skipped: t.skipped, partial: reading.Partial}
	fails := expr.Or(append(t.unfit, t.expr(reading.Fails))...)
	if t.refused {
		return nil
	}
	c.result = expr.Simplify(c.result)
	fails = expr.Simplify(fails)
	if !fails.IsBool(false) {
		c.fails = fails
	}
	r.note(reading.Title, c)
	return c
}

func isCostly(arg *expr.Expr) bool {
	const mostNodes = 24
	nodes := 0
	arg.Walk(func(*expr.Expr) { nodes++ })
	return nodes > mostNodes || arg.CanFail() || arg.HasEffects()
}

func (r *rewriter) note(title string, c *call) {
	text := fmt.Sprintf("%s was read as: %s", title, c.result)
	if c.partial {
		text = fmt.Sprintf("%s was read in part, and is called where: %s", title, expr.Or(c.fails, c.result))
	} else if c.fails != nil {
		text += fmt.Sprintf("; it fails where: %s", c.fails)
	}
	r.notes = append(r.notes, text)
}

// condition rewrites the condition of a filter or a join.
func (r *rewriter) condition(e *expr.Expr) *expr.Expr {
	var conjuncts []*expr.Expr
	for _, conjunct := range expr.Conjuncts(e) {
		if c := r.read(conjunct, true); c != nil {
			conjuncts = append(conjuncts, c.conditions()...)
		} else {
			conjuncts = append(conjuncts, r.value(conjunct))
		}
	}
	return expr.And(conjuncts...)
}

// conditions gives those that keep the same rows as the call. All but the last are free to move.
func (c *call) conditions() (all []*expr.Expr) {
	mayPass := expr.Or(c.fails, c.result)
	for _, arg := range c.skipped {
		isArg := func(id expr.ID) bool { return id == arg.ID }
		if arg.Kind != expr.ColumnRef || !mayPass.RejectsMissing(isArg) {
			all = append(all, expr.Not(expr.IsNull(arg)))
		}
	}
	all = append(all, mayPass)
	switch {
	case c.partial:
		return append(all, c.Expr)
	case c.fails != nil:
		return append(all, expr.Or(expr.Not(c.fails), c.failing()))
	}
	return all
}

// failing gives the call for the rows on which it fails.
func (c *call) failing() *expr.Expr {
	e, bound := *c.Expr, *c.Go
	bound.OnlyFails, e.Go = true, &bound
	return &e
}

// value rewrites any expression.
func (r *rewriter) value(e *expr.Expr) *expr.Expr {
	return e.Replace(func(e *expr.Expr) *expr.Expr {
		if c := r.read(e, false); c != nil {
			return c.value()
		}
		return e
	})
}

func (c *call) value() *expr.Expr {
	if c.fails != nil {
		return c.unlessSkipped(expr.If(c.fails, c.failing(), c.result))
	}
	return c.unlessSkipped(c.result)
}

// unlessSkipped returns e, but missing where the call is not made.
func (c *call) unlessSkipped(e *expr.Expr) *expr.Expr {
	var missing []*expr.Expr
	for _, arg := range c.skipped {
		if !e.IsMissingWith(arg) {
			missing = append(missing, expr.IsNull(arg))
		}
	}
	if missing == nil {
		return e
	}
	return expr.If(expr.Or(missing...), expr.Null(e.Type), e)
}

// definitions rewrites those of a projection. Where a function makes a struct, each field that
// is taken out of it is computed by itself, so that nothing is spent on those that nothing reads.
func (r *rewriter) definitions(defs []plan.Def) []plan.Def {
	defs = slices.Clone(defs)
	structs := map[expr.ID]*call{}
	for i, d := range defs {
		if whole, field, ok := d.Expr.AsField(); ok && whole.Kind == expr.ColumnRef && structs[whole.ID] != nil {
			c := structs[whole.ID]
			defs[i].Expr = c.unlessSkipped(expr.Simplify(expr.Field(c.result, field)))
			continue
		}
		c := r.read(d.Expr, false)
		if c == nil {
			defs[i].Expr = r.value(d.Expr)
			continue
		}
		defs[i].Expr = c.value()
		if c.fails == nil && c.Type.Kind == column.Struct {
			structs[d.Column.ID] = c
		}
	}
	return defs
}
