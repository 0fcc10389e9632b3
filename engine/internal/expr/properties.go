package expr

import "slices"

// CanFail reports whether computing e may fail on some row.
func (e *Expr) CanFail() bool {
	if e.is("try") || e.is("lenient") {
		return false
	}
	return e.failsItself() || slices.ContainsFunc(e.Args, (*Expr).CanFail)
}

func (e *Expr) failsItself() bool {
	if e.Kind != FuncCall {
		return e.Kind == GoCall
	}
	fails := table[e.Name].fails
	return fails != nil && fails(e)
}

// HasEffects reports whether it matters how often e is computed, and for which rows:
// it calls Go or a volatile function, or has a failure that is promised.
func (e *Expr) HasEffects() bool {
	if e.is("try") || e.is("lenient") {
		return e.contains(func(e *Expr) bool { return e.hasEffectItself() && !e.is("checked") && !e.is("error") })
	}
	return e.hasEffectItself() || slices.ContainsFunc(e.Args, (*Expr).HasEffects)
}

// IsRandom reports whether e calls a function such as random, which gives a new value each time.
func (e *Expr) IsRandom() bool {
	return e.contains(func(e *Expr) bool { return e.Kind == FuncCall && len(e.Args) == 0 && e.hasEffectItself() })
}

func (e *Expr) hasEffectItself() bool {
	return e.Kind == GoCall || e.Kind == FuncCall && table[e.Name].volatile
}

// RejectsMissing reports whether the condition cannot be true when all the columns that pass the test are missing.
func (e *Expr) RejectsMissing(is func(ID) bool) bool {
	rangeOf := func(ref *Expr) values {
		if is(ref.ID) {
			return values{missing: true}
		}
		return anyValues
	}
	return !estimate(e, rangeOf).mayBe(true)
}

// IsMissingWith reports whether e is sure to be missing wherever its part is.
func (e *Expr) IsMissingWith(part *Expr) bool {
	if e.Equal(part) {
		return true
	}
	return e.Kind == FuncCall && table[e.Name].isStrict() && slices.ContainsFunc(e.Args, func(a *Expr) bool { return a.IsMissingWith(part) })
}

// IsComplete reports whether e is sure never to be missing, given which columns are.
func (e *Expr) IsComplete(complete func(ID) bool) bool {
	isComplete := func(a *Expr) bool { return a.IsComplete(complete) }
	switch {
	case e.Kind == ColumnRef:
		return complete(e.ID)
	case e.Kind != FuncCall:
		return e.isValue()
	case e.is("coalesce"):
		return slices.ContainsFunc(e.Args, isComplete)
	case table[e.Name].nulls == neverNull:
		return true
	}
	onlyFromArgs := table[e.Name].nulls == strict || e.is("case") || e.is("and") || e.is("or")
	return onlyFromArgs && !slices.ContainsFunc(e.Args, func(a *Expr) bool { return !isComplete(a) })
}
