package plan

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/window"
)

// MarkSeen sets each node's Seen, from the sinks down.
func (p *Plan) MarkSeen() {
	nodes := p.Nodes()
	for _, n := range nodes {
		n.Seen = Unseen
	}
	for _, root := range p.Roots {
		root.Seen = Shown
	}
	for _, n := range slices.Backward(nodes) {
		for i, in := range n.Inputs {
			use := n.Input(i).Order
			switch {
			case p.Sequential && len(n.GoCalls()) > 0:
				use = Used
			case hasNoTies(n, i):
				use = Ignored
			case IgnoresTies(n):
				use = Preserved
			}
			in.Seen = max(in.Seen, use.Of(n.Seen))
		}
	}
}

// hasNoTies reports whether n looks up or sorts the rows of input i by columns that tell them all apart.
func hasNoTies(n *Node, i int) bool {
	var keys []*expr.Expr
	switch op := n.Op.(type) {
	case Sort:
		if op.Total {
			return true
		}
		if !op.Within {
			keys = KeysOf(op.Keys)
		}
	case Join:
		if i != op.BuildInput() || op.Preserves(i) || op.Tests() {
			return false
		}
		keys = KeysOfSide(op.Keys, i)
		for _, c := range op.Conditions {
			if c.Kind == expr.FuncCall && c.Name == "=" && c.Args[0].Kind == expr.ColumnRef && c.Args[1].Kind == expr.ColumnRef {
				keys = append(keys, otherSideOnly(c, n.Inputs[i])...)
			}
		}
	}
	if keys == nil {
		return false
	}
	unique, known := UniqueKey(n.Inputs[i])
	return known && unique.Within(Uses(keys...))
}

// IgnoresTies reports whether n is a window whose results do not depend on the order of its input.
func IgnoresTies(n *Node) bool {
	op, is := n.Op.(Window)
	if !is {
		return false
	}
	unique, known := UniqueKey(n.Inputs[0])
	if known && unique.Within(Uses(slices.Concat(op.Keys, KeysOf(op.Order))...)) {
		return true
	}
	return !slices.ContainsFunc(op.Calls, func(c Call) bool { return window.MindsTies(c.Func, c.Frame) })
}

// otherSideOnly returns the operands of an equality, unless in gives them both.
func otherSideOnly(equality *expr.Expr, in *Node) []*expr.Expr {
	if Uses(equality).Within(Available{}.Of(in)) {
		return nil
	}
	return equality.Args
}

// UniqueKey returns columns in which no two rows of n agree, if it knows of any.
func UniqueKey(n *Node) (key Set, known bool) {
	for {
		switch op := n.Op.(type) {
		case Aggregate:
			return Uses(Refs(ColumnsOf(op.Keys))...), !op.Partial
		case Merge:
			return Uses(Refs(ColumnsOf(op.Keys))...), !op.Partial
		case Distinct:
			return Uses(op.Keys...), true
		case Project, Filter, Sort, Limit, Window, Number:
			n = n.Inputs[0]
		default:
			return nil, false
		}
	}
}
