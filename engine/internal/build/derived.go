package build

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
)

// A Derived is an aggregate function that is a formula of others, so that no operator needs to know it.
type Derived struct {
	Name, Usage, Help string
	Aliases           []string

	args    int
	formula func(d *derivation, args []*expr.Expr) *expr.Expr
}

// DerivedAggregates lists them all. One that has the name of a plain aggregate takes more arguments than that.
var DerivedAggregates = []Derived{
	{
		Name: "min", Usage: "min(x, n)", Help: "A list of the n least values.", args: 2,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr { return d.top(a[0], plan.Order{Expr: a[0]}, a[1]) },
	},
	{
		Name: "max", Usage: "max(x, n)", Help: "A list of the n greatest values.", args: 2,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr {
			return d.top(a[0], plan.Order{Expr: a[0], Desc: true}, a[1])
		},
	},
	{
		Name: "arg_min", Aliases: []string{"min_by", "argmin"}, Usage: "arg_min(x, by, n)", Help: "A list of x in the n rows where by is least.", args: 3,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr { return d.top(a[0], plan.Order{Expr: a[1]}, a[2]) },
	},
	{
		Name: "arg_max", Aliases: []string{"max_by", "argmax"}, Usage: "arg_max(x, by, n)", Help: "A list of x in the n rows where by is greatest.", args: 3,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr {
			return d.top(a[0], plan.Order{Expr: a[1], Desc: true}, a[2])
		},
	},
	{
		Name: "geomean", Aliases: []string{"geometric_mean"}, Usage: "geomean(x)", Help: "The geometric mean.", args: 1,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr { return d.Call("exp", d.of("avg", d.Call("ln", a[0]))) },
	},
	{
		Name: "weighted_avg", Aliases: []string{"wavg"}, Usage: "weighted_avg(x, weight)", Help: "The weighted mean.", args: 2,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr {
			return d.Call("/", d.of("sum", d.Call("*", a...)), d.of("sum", a[1]))
		},
	},
	{
		Name: "sem", Usage: "sem(x)", Help: "The standard error of the mean, from the population's standard deviation.", args: 1,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr {
			return d.Call("/", d.of("stddev_pop", a...), d.Call("sqrt", d.of("count", a...)))
		},
	},
	{
		Name: "regr_avgx", Usage: "regr_avgx(y, x)", Help: "The mean of x in the rows that have both values.", args: 2,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr { return d.of("avg", a[1]) },
	},
	{
		Name: "regr_avgy", Usage: "regr_avgy(y, x)", Help: "The mean of y in the rows that have both values.", args: 2,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr { return d.of("avg", a[0]) },
	},
	{
		Name: "regr_sxx", Usage: "regr_sxx(y, x)", Help: "The sum of the squares of x's deviations from its mean.", args: 2,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr { return d.sumOfProducts(a[1], a[1]) },
	},
	{
		Name: "regr_syy", Usage: "regr_syy(y, x)", Help: "The sum of the squares of y's deviations from its mean.", args: 2,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr { return d.sumOfProducts(a[0], a[0]) },
	},
	{
		Name: "regr_sxy", Usage: "regr_sxy(y, x)", Help: "The sum of the products of the two deviations.", args: 2,
		formula: func(d *derivation, a []*expr.Expr) *expr.Expr { return d.sumOfProducts(a[0], a[1]) },
	},
}

// LookUpDerived returns the function with this name or alias, or nil.
func LookUpDerived(name string) *Derived {
	for i, fn := range DerivedAggregates {
		if fn.Name == name || slices.Contains(fn.Aliases, name) {
			return &DerivedAggregates[i]
		}
	}
	return nil
}

// derivedFor returns the function of a call, or nil if that is of a plain one.
func derivedFor(c plan.Call) *Derived {
	fn := LookUpDerived(c.Func)
	if fn == nil || aggregate.Lookup(c.Func) != nil && len(c.Args) < fn.args {
		return nil
	}
	return fn
}

// A derivation adds the plain aggregates of one call. Each sees the rows that the call takes in, and that have all its arguments.
type derivation struct {
	Formula
	call plan.Call
	add  func(plan.Call) (*expr.Expr, error)
}

// derive returns the result of a call. It adds that, or else the aggregates that it is a formula of.
func derive(c plan.Call, add func(plan.Call) (*expr.Expr, error)) (*expr.Expr, error) {
	fn := derivedFor(c)
	switch {
	case fn == nil:
		return add(c)
	case len(c.Args) != fn.args:
		return nil, fmt.Errorf("%s has the wrong number of arguments: write %s", c.Text, fn.Usage)
	case c.Distinct && fn.args > 1 && fn.Name != "min" && fn.Name != "max":
		return nil, fmt.Errorf(`%s takes no "distinct": leave the repeated rows out in a subquery`, fn.Name)
	case slices.ContainsFunc(c.Args, (*expr.Expr).HasEffects):
		return nil, fmt.Errorf("%s would compute its argument more than once: compute that as a column first", fn.Name)
	}
	var conditions []*expr.Expr
	if c.Filter != nil {
		conditions = append(conditions, c.Filter)
	}
	for _, arg := range c.Args {
		conditions = append(conditions, expr.Not(expr.IsNull(arg)))
	}
	c.Filter = expr.And(conditions...)
	d := &derivation{call: c, add: add}
	result := fn.formula(d, c.Args)
	return result, d.Err
}

// of returns the result of a plain aggregate.
func (d *derivation) of(function string, args ...*expr.Expr) *expr.Expr {
	c := d.call
	c.Func, c.Args = function, args
	return d.Keep(d.add(c))
}

func (d *derivation) sumOfProducts(y, x *expr.Expr) *expr.Expr {
	return d.Call("*", d.of("covar_pop", y, x), d.of("count", x))
}

// top returns the list of the first n values of x in an order.
func (d *derivation) top(x *expr.Expr, by plan.Order, n *expr.Expr) *expr.Expr {
	count, err := WholeNumber(n)
	if err != nil || count == 0 {
		return d.Keep(nil, fmt.Errorf("%s needs a constant whole number above 0 where it has %s", d.call.Func, n))
	}
	if err := expr.CheckOrder(by.Expr); err != nil {
		return d.Keep(nil, err)
	}
	d.call.Order = slices.Concat([]plan.Order{by}, d.call.Order)
	return d.Call("list_slice", d.of("list", x), expr.Int(1), expr.Int(count))
}
