package plan

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/key"
)

// A JoinKind says which rows a join gives.
type JoinKind string

// The kinds of join.
const (
	Inner      JoinKind = "Join"
	LeftOuter  JoinKind = "LeftOuterJoin"
	RightOuter JoinKind = "RightOuterJoin"
	FullOuter  JoinKind = "FullOuterJoin"
	Semi       JoinKind = "SemiJoin"
	Anti       JoinKind = "AntiJoin"
	Mark       JoinKind = "MarkJoin"   // every left row, and whether it has a match
	Single     JoinKind = "SingleJoin" // LeftOuter, where a second match is an error
)

// A Side is an input of a join.
type Side int

// The sides.
const (
	EitherSide Side = iota
	LeftSide
	RightSide
)

// A KeyPair is a key of the left input and one of the right, which are to be equal.
type KeyPair struct {
	Sides          [2]*expr.Expr
	MissingMatches bool
}

func (k KeyPair) String() string {
	left, right := k.Sides[0].String(), k.Sides[1].String()
	switch {
	case left == right:
		return left
	case k.MissingMatches:
		return left + " is not distinct from " + right
	}
	return left + " = " + right
}

// KeysOfSide returns the keys of input i.
func KeysOfSide(pairs []KeyPair, i int) []*expr.Expr {
	return each(pairs, func(k KeyPair) *expr.Expr { return k.Sides[i] })
}

func (r Rewriter) keyPairs(pairs []KeyPair) []KeyPair {
	return each(pairs, func(k KeyPair) KeyPair {
		k.Sides = [2]*expr.Expr{r.expr(k.Sides[0]), r.expr(k.Sides[1])}
		return k
	})
}

func byKeyPairs(pairs []KeyPair, i int) Input {
	return Input{Place: ByKeys, Keys: Ascending(KeysOfSide(pairs, i)), As: each(pairs, func(k KeyPair) *column.Type {
		common, _ := key.Common(k.Sides[0].Type, k.Sides[1].Type) // they were checked when they were bound
		return common
	})}
}

// A Range is an inequality between a value of the left input and one of the right.
type Range struct {
	Sides      [2]*expr.Expr
	Comparison string // "<", "<=", ">" or ">="
}

func (c Range) String() string {
	return c.Sides[0].String() + " " + c.Comparison + " " + c.Sides[1].String()
}

func (r Rewriter) ranges(ranges []Range) []Range {
	return each(ranges, func(c Range) Range {
		c.Sides = [2]*expr.Expr{r.expr(c.Sides[0]), r.expr(c.Sides[1])}
		return c
	})
}

// Join pairs the rows of two inputs that meet all its conditions.
type Join struct {
	inInputOrder
	Kind       JoinKind
	Conditions []*expr.Expr
	AsOf       []Range     // none, or one by which only the nearest match counts
	Mark       expr.Column // of the kind Mark

	// Dependent says that the right input refers to columns of the left. A rule makes an ordinary join of it.
	Dependent bool

	Build     Side // the one to hold in memory: by the user's hint, and then by the planner's choice
	Hinted    bool
	Broadcast bool // whether that side is small enough to copy to every subtask

	// The conditions that the physical plan has taken out of Conditions, since they spare it pairs.
	Keys   []KeyPair
	Ranges []Range
}

// MayLack reports whether an output row may have no row of input i.
func (op Join) MayLack(i int) bool {
	if i == 0 {
		return op.Kind == RightOuter || op.Kind == FullOuter
	}
	return op.Kind == LeftOuter || op.Kind == FullOuter || op.Kind == Single
}

// Tests reports whether the right input only serves to test the rows of the left.
func (op Join) Tests() bool { return op.Kind == Semi || op.Kind == Anti || op.Kind == Mark }

// Preserves reports whether a row of input i that has no match is given all the same.
func (op Join) Preserves(i int) bool {
	return op.MayLack(1-i) || i == 0 && (op.Kind == Anti || op.Kind == Mark)
}

// BuildInput returns the input that is held in memory.
func (op Join) BuildInput() int {
	if op.Build == LeftSide {
		return 0
	}
	return 1
}

// Label implements [Op].
func (op Join) Label() (string, string) {
	on := slices.Concat(each(op.Keys, KeyPair.String), each(op.Ranges, Range.String), each(op.Conditions, (*expr.Expr).String))
	detail := after("as of", op.AsOf)
	if len(on) > 0 {
		detail = "on " + spell(on, func(text string) string { return text }) + detail
	}
	if detail == "" && op.Kind == Inner {
		return "Cross", ""
	}
	return string(op.Kind), detail
}

// Input implements [Op].
func (op Join) Input(i int) Input {
	in := byKeyPairs(op.Keys, i)
	built := i == op.BuildInput()
	switch {
	case op.Broadcast && built:
		in = Input{Place: Everywhere}
	case op.Broadcast:
		in = Input{Place: Anywhere}
	}
	in.Passed = i == 0 || !op.Tests()
	in.Streamed = !built && in.Passed
	switch {
	case i == 1 && op.AsOf != nil:
		in.Order = Used
	case i == 0 || !op.Tests() && op.Kind != Single:
		in.Order = Preserved
	}
	return in
}

// Rewrite implements [Op].
func (op Join) Rewrite(r Rewriter) Op {
	op.Conditions, op.AsOf, op.Keys, op.Ranges = r.exprs(op.Conditions), r.ranges(op.AsOf), r.keyPairs(op.Keys), r.ranges(op.Ranges)
	op.Mark = r.column(op.Mark)
	return op
}

// Run implements [Op].
func (op Join) Run(r Runner, n *Node) (Rows, error) { return r.Join(n, op) }

// Union gives the rows of each input in turn.
type Union struct {
	inInputOrder
	Columns []expr.Column
	From    [][]*expr.Expr // for each input, its column for each of Columns
}

// Label implements [Op].
func (Union) Label() (string, string) { return "Union", "" }

// Input implements [Op].
func (Union) Input(int) Input {
	return Input{Place: InTurn, Order: Preserved, Streamed: true, OneToOne: true}
}

// Rewrite implements [Op].
func (op Union) Rewrite(r Rewriter) Op {
	op.From, op.Columns = each(op.From, r.exprs), r.columns(op.Columns)
	return op
}

// Run implements [Op].
func (op Union) Run(r Runner, n *Node) (Rows, error) { return r.Union(n, op) }

// Prune implements [Pruner].
func (op Union) Prune(needed Set) Op {
	places := neededAmong(op.Columns, needed)
	op.Columns = pick(op.Columns, places)
	op.From = each(op.From, func(refs []*expr.Expr) []*expr.Expr { return pick(refs, places) })
	return op
}
