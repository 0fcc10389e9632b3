package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

func init() {
	define("Conditions",
		function{names: "and", takes: "(a... bool) bool", nulls: seesNulls, build: func(args []*Expr) (*Expr, error) { return And(args...), nil }},
		function{names: "or", takes: "(a... bool) bool", nulls: seesNulls, build: func(args []*Expr) (*Expr, error) { return Or(args...), nil }},
		function{names: "not", takes: "(a bool) bool", kernel: fixed(notKernel)},
		function{names: "is null", takes: "(x any) bool", nulls: neverNull, kernel: fixed(isNullKernel)},
		function{names: "case", takes: "(when any, then... any) any", nulls: seesNulls, build: buildCase, passesText: true},
		function{
			names: "if", takes: "(condition bool, then any, else any) any", build: buildCase, passesText: true,
			help: "One value where the condition is true, and the other where it is not.",
		},
		function{
			names: "coalesce, ifnull", takes: "(x... any) any", nulls: seesNulls, build: buildCoalesce, passesText: true,
			help: "The first value that is not missing.",
		},
		function{
			names: "nullif", takes: "(x any, y any) same", build: buildNullIf, passesText: true,
			help: "x, but missing where it equals y.",
		},
		function{
			names: "try", takes: "(x any) same", nulls: makesNulls,
			help: "x, but missing where computing it would fail.",
		},
		function{
			names: "error", takes: "(message text) any", fails: always, volatile: true,
			build:  func(args []*Expr) (*Expr, error) { return untyped(apply("error", column.StringType, args...)), nil },
			kernel: anyRows(func(_ *column.Vector, c *call, i int) error { return errors.New(c.text(0, i)) }),
			help:   "Fails with the message. It belongs in a branch of case.",
		},
		function{
			names: "typeof", takes: "(x any) text", build: func(args []*Expr) (*Expr, error) { return Text(describe(args[0])), nil },
			help: "The name of the type, as a table's header shows it.",
		},
		function{names: "lenient", nulls: seesNulls},
		function{names: "checked", volatile: true},
		function{names: "share", nulls: seesNulls},
		function{names: "shared value", nulls: makesNulls},
	)
}

// Condition returns e as a bool, or says why it is not a condition.
func Condition(e *Expr) (*Expr, error) {
	isFlag := isNumber(e.Type) && e.Kind != Constant // "x = 1 or 2" is a mistake
	if e.Type.Kind == column.Bool || isFlag || e.isBlank() || isDynamic(e.Type) || readsAs(e, column.BoolType) {
		return Cast(e, column.BoolType)
	}
	return nil, fmt.Errorf("%s is %s, not a condition: compare it with something", e.brief(), describe(e))
}

// And is true if all the conditions are. Each is computed only for the rows that those before it leave undecided.
func And(es ...*Expr) *Expr { return chain("and", true, es) }

// Or is true if any of the conditions is.
func Or(es ...*Expr) *Expr { return chain("or", false, es) }

func chain(name string, empty bool, es []*Expr) *Expr {
	var args []*Expr
	for _, e := range es {
		if e != nil {
			args = append(args, operands(name, asBool(e))...)
		}
	}
	switch len(args) {
	case 0:
		return Bool(empty)
	case 1:
		return args[0]
	}
	return apply(name, column.BoolType, args...)
}

func asBool(e *Expr) *Expr {
	if e.isBlank() {
		return blankAs(e, column.BoolType)
	}
	return e
}

func operands(name string, e *Expr) []*Expr {
	switch {
	case e == nil:
		return nil
	case !e.is(name):
		return []*Expr{e}
	}
	var all []*Expr
	for _, a := range e.Args {
		all = append(all, operands(name, a)...)
	}
	return all
}

// Conjuncts returns the conditions that e joins by "and". There are none in nil.
func Conjuncts(e *Expr) []*Expr { return operands("and", e) }

// Disjuncts returns the conditions that e joins by "or".
func Disjuncts(e *Expr) []*Expr { return operands("or", e) }

// Not negates a condition.
func Not(e *Expr) *Expr { return apply("not", column.BoolType, asBool(e)) }

// IsNull is true where e is missing.
func IsNull(e *Expr) *Expr { return apply("is null", column.BoolType, e) }

// Lenient returns a condition that cannot fail: it is true where cond is true or would fail.
func Lenient(cond *Expr) *Expr {
	if !cond.CanFail() && !cond.HasEffects() {
		return cond
	}
	return apply("lenient", column.BoolType, cond)
}

// Checked returns e with the promise that its failure is reported: no rule may skip it.
func Checked(e *Expr) *Expr { return apply("checked", e.Type, e) }

// Unchecked returns e without the promises of [Checked].
func Unchecked(e *Expr) *Expr {
	return e.Replace(func(e *Expr) *Expr {
		if e.is("checked") {
			return e.Args[0]
		}
		return e
	})
}

// Share returns use(x), where use may mention its argument many times, and yet x is computed
// once if that matters. What use puts around its argument must not come from another Share.
func Share(x *Expr, use func(x *Expr) (*Expr, error)) (*Expr, error) {
	const small = 24
	size := 0
	isLarge := x.contains(func(*Expr) bool {
		size++
		return size > small
	})
	if x.Untyped || !isLarge && !x.HasEffects() {
		return use(x)
	}
	body, err := use(apply("shared value", x.Type))
	if err != nil {
		return nil, err
	}
	return apply("share", body.Type, x, body), nil
}

// KeyEqual is true where a and b are present, and the same key as package key has it.
func KeyEqual(a, b *Expr) (*Expr, error) {
	if a.isBlank() {
		a = blankAs(a, b.Type)
	} else if b.isBlank() {
		b = blankAs(b, a.Type)
	}
	if _, err := key.Common(a.Type, b.Type); err != nil {
		return nil, err
	}
	if a.Type.Equal(b.Type) {
		return apply("=", column.BoolType, a, b), nil
	}
	return apply("same_key", column.BoolType, a, b), nil
}

// buildCase takes conditions and values in turn, and then perhaps a value for the other rows.
func buildCase(args []*Expr) (*Expr, error) {
	if len(args)%2 == 0 {
		args = append(args, Null(nil))
	}
	last := len(args) - 1
	var values []*Expr
	for i := 1; i < last; i += 2 {
		values = append(values, args[i])
	}
	values, err := Unify(append(values, args[last])...)
	if err != nil {
		return nil, err
	}
	for i := 0; i < last; i += 2 {
		if args[i], err = Condition(args[i]); err != nil {
			return nil, err
		}
		args[i+1] = values[i/2]
	}
	args[last] = values[last/2]
	e := apply("case", args[last].Type, args...)
	e.Nullable = slices.ContainsFunc(values, func(v *Expr) bool { return v.Nullable })
	e.Untyped = args[last].isBlank()
	return e, nil
}

func buildCoalesce(args []*Expr) (*Expr, error) {
	args, err := Unify(args...)
	if err != nil {
		return nil, err
	}
	e := apply("coalesce", args[0].Type, args...)
	e.Nullable = !slices.ContainsFunc(args, func(a *Expr) bool { return !a.Nullable })
	e.Untyped = args[0].isBlank()
	return e, nil
}

func buildNullIf(args []*Expr) (*Expr, error) {
	return Share(args[0], func(x *Expr) (*Expr, error) {
		equal, err := Call("=", x, args[1])
		if err != nil {
			return nil, err
		}
		return buildCase([]*Expr{equal, Null(nil), x})
	})
}

func notKernel(c *call) (*column.Vector, error) {
	out, values := c.intResult()
	for i, x := range c.args[0].Ints[:c.n] {
		values[i] = bit(x == 0)
	}
	return out, nil
}

func isNullKernel(c *call) (*column.Vector, error) {
	out, values := c.intResult()
	clear(values)
	for i, missing := range c.args[0].Null {
		values[i] = bit(missing)
	}
	return out, nil
}
