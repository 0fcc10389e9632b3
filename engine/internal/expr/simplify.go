package expr

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
)

// Simplify returns an expression that gives the same values as e, at less cost, and in
// the forms that the planner looks for. It fails on no row that e would not, and keeps its effects.
func Simplify(e *Expr) *Expr { return e.Replace(simplifyCall) }

// simplifyCall rewrites a node whose arguments are simple already.
func simplifyCall(e *Expr) *Expr {
	e = foldCall(e)
	if e.Kind != FuncCall {
		return e
	}
	if table[e.Name].isStrict() && slices.ContainsFunc(e.Args, (*Expr).IsNullConstant) && !e.HasEffects() {
		return Null(e.Type)
	}
	switch e.Name {
	case "and":
		return simplifyChain(e, false)
	case "or":
		return simplifyOr(simplifyChain(e, true))
	case "not":
		return negate(e.Args[0])
	case "case":
		return simplifyCase(e)
	case "coalesce":
		return simplifyCoalesce(e)
	case "in":
		return simplifyIn(e)
	case "field":
		return simplifyField(e)
	case "try", "lenient", "checked":
		if inner := e.Args[0]; !inner.CanFail() && !inner.Untyped && inner.Type.Equal(e.Type) {
			return inner
		}
	}
	if isComparison(e) {
		return simplifyComparison(e)
	}
	return e
}

// simplifyChain drops the operands of "and" or "or" that make no difference.
func simplifyChain(e *Expr, decisive bool) *Expr {
	var args []*Expr
	for _, a := range operands(e.Name, e) {
		if a.IsBool(decisive) {
			if !slices.ContainsFunc(args, (*Expr).HasEffects) {
				return a
			}
			return chain(e.Name, !decisive, append(args, a))
		}
		const searched = 32 // so that long chains take linear time
		isRepeat := slices.ContainsFunc(args[:min(len(args), searched)], a.Equal) && !a.HasEffects()
		if !a.IsBool(!decisive) && !isRepeat {
			args = append(args, a)
		}
	}
	return chain(e.Name, !decisive, args)
}

func simplifyOr(e *Expr) *Expr {
	if !e.is("or") || e.HasEffects() {
		return e
	}
	if in := equalitiesAsIn(e.Args); in != nil {
		return in
	}
	return factor(e)
}

// equalitiesAsIn turns x = 1 or x = 2 or x in (3, 4) into one "in". It returns nil for anything else.
func equalitiesAsIn(args []*Expr) *Expr {
	var items []*Expr
	for _, a := range args {
		if !a.is("=") && !a.is("in") || a.Args[1].Kind != Constant || !a.Args[0].Equal(args[0].Args[0]) || !a.Args[0].Type.Scalar() {
			return nil
		}
		if a.is("in") {
			items = append(items, itemsOf(a)...)
		} else {
			items = append(items, a.Args[1])
		}
	}
	return inSet(args[0].Args[0], items)
}

func itemsOf(in *Expr) (items []*Expr) {
	elems := in.Args[1].Value.Elems(0)
	for i := range elems.Len {
		items = append(items, ConstantOf(elems, i))
	}
	return items
}

// factor turns (a and b) or (a and c) into a and (b or c), so that a can be a join's key.
func factor(or *Expr) *Expr {
	// What can fail must stay behind the conditions that guard it.
	common := slices.DeleteFunc(Conjuncts(or.Args[0]), (*Expr).CanFail)
	for _, branch := range or.Args[1:] {
		conjuncts := Conjuncts(branch)
		common = slices.DeleteFunc(common, func(c *Expr) bool { return !slices.ContainsFunc(conjuncts, c.Equal) })
		if len(common) == 0 {
			return or
		}
	}
	var branches []*Expr
	for _, branch := range or.Args {
		rest := slices.DeleteFunc(Conjuncts(branch), func(c *Expr) bool { return slices.ContainsFunc(common, c.Equal) })
		branches = append(branches, And(rest...))
	}
	rest := Or(branches...)
	if rest.is("or") {
		rest = simplifyOr(simplifyChain(rest, true))
	}
	return simplifyChain(apply("and", column.BoolType, append(common, rest)...), false)
}

func negate(e *Expr) *Expr {
	switch {
	case e.is("not") && e.Args[0].Type.Equal(column.BoolType):
		return e.Args[0]
	case isComparison(e):
		return apply(comparisons[e.Name].opposite, column.BoolType, e.Args...)
	case e.is("or") && !e.CanFail() && !e.HasEffects(): // whose parts can then go their own ways
		negated := make([]*Expr, len(e.Args))
		for i, a := range e.Args {
			negated[i] = negate(a)
		}
		return And(negated...)
	}
	return foldCall(Not(e))
}

func simplifyCase(e *Expr) *Expr {
	var args []*Expr
	for pair := range slices.Chunk(e.Args, 2) {
		if len(pair) == 1 || pair[0].IsBool(true) {
			args = append(args, pair[len(pair)-1])
			break
		}
		if pair[0].Kind != Constant {
			args = append(args, pair...)
		}
	}
	if len(args) == 1 {
		return args[0]
	}
	return e.withArgs(args...)
}

func simplifyCoalesce(e *Expr) *Expr {
	args := slices.DeleteFunc(slices.Clone(e.Args), (*Expr).IsNullConstant)
	if last := slices.IndexFunc(args, (*Expr).isValue); last >= 0 {
		args = args[:last+1]
	}
	if len(args) == 1 {
		return args[0]
	}
	return e.withArgs(args...)
}

func simplifyField(e *Expr) *Expr {
	if whole := e.Args[0]; whole.is("struct") && whole.Args[0].IsBool(false) && !whole.HasEffects() {
		return whole.Args[1+e.Args[1].Value.Ints[0]]
	}
	return e
}

// simplifyComparison puts a constant on the right, and moves a cast over to it.
func simplifyComparison(e *Expr) *Expr {
	name, x, y := e.Name, e.Args[0], e.Args[1]
	if x.Kind == Constant {
		name, x, y = comparisons[name].mirror, y, x
	}
	if y.isValue() && isExactCast(x) {
		if narrow := exactly(y, x.Args[0].Type); narrow != nil {
			return simplifyComparison(apply(name, column.BoolType, x.Args[0], narrow))
		}
	}
	if x == e.Args[0] {
		return e
	}
	return apply(name, column.BoolType, x, y)
}

func simplifyIn(e *Expr) *Expr {
	if !isExactCast(e.Args[0]) {
		return e
	}
	x, items := e.Args[0].Args[0], itemsOf(e)
	for i, item := range items {
		items[i] = exactly(item, x.Type)
		if items[i] == nil {
			return e
		}
	}
	return inSet(x, items)
}

// isExactCast reports whether e is a cast that keeps every value, and so their order.
func isExactCast(e *Expr) bool {
	if !e.is("cast") && !e.is("convert") {
		return false
	}
	return e.Args[0].Type.Scalar() && isLossless(e.Args[0].Type, e.Type)
}

// exactly returns a constant as type t, or nil if t has no such value.
func exactly(e *Expr, t *column.Type) *Expr {
	v, err := column.Convert(e.Value, t)
	if err != nil {
		return nil
	}
	back, err := column.Convert(v, e.Type)
	if err != nil || !e.IsNullConstant() && orderOf(e.Type)(back, 0, e.Value, 0) != 0 {
		return nil
	}
	return constant(v)
}
