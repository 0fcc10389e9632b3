package plan

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
)

// A Plan is the nodes of one job, which the planner may change. Each has one reader, but
// for a [Share]. No two define the same column, and the IDs of columns are small.
type Plan struct {
	Roots []*Node

	// Sequential says that a function writes a captured variable, so the job must take one row at a time, in order.
	Sequential bool

	// Notes are lines for the end of [Plan.Explain].
	Notes []string

	lastColumn expr.ID
}

// NewColumn returns a column that no node has yet.
func (p *Plan) NewColumn(f column.Field) expr.Column {
	p.lastColumn++
	return expr.Column{ID: p.lastColumn, Field: f}
}

// Define returns a new column for the values of e.
func (p *Plan) Define(e *expr.Expr) Def {
	return Def{p.NewColumn(column.Field{Name: e.String(), Type: e.Type, Nullable: e.Nullable}), e}
}

// Nodes lists them all, each after its inputs.
func (p *Plan) Nodes() []*Node { return Walk(p.Roots...) }

// Previews reports whether the job only looks at some first rows, so that nobody sees its accumulators.
func (p *Plan) Previews() bool {
	write, _ := p.Roots[0].Op.(Write)
	return len(p.Roots) == 1 && write.Preview
}

// Transform replaces each node by f of it, inputs first. f may change the node. It must return a Share as it is.
func (p *Plan) Transform(f func(*Node) *Node) {
	replaced := map[*Node]*Node{}
	for _, n := range p.Nodes() {
		for i, in := range n.Inputs {
			n.Inputs[i] = replaced[in]
		}
		replaced[n] = f(n)
	}
	for i, root := range p.Roots {
		p.Roots[i] = replaced[root]
	}
}

// Above returns a new node on one input.
func Above(in *Node, op Op) *Node {
	return &Node{Op: op, Inputs: []*Node{in}, Loop: in.Loop, Rows: in.Rows, Seen: in.Seen, Likely: in.Likely}
}

// ShareRows puts the rows of n into a new [Share], and returns the [Reuse] that has them in the columns that n had.
func (p *Plan) ShareRows(n *Node) *Node {
	var reuse Reuse
	available, moved := Available{}.Of(n), map[expr.ID]expr.ID{}
	nodes := Walk(n)
	for _, inner := range nodes {
		for _, c := range inner.Defines() {
			if available.Has(c.ID) {
				within := p.NewColumn(c.Field)
				moved[c.ID], reuse.Defs = within.ID, append(reuse.Defs, Def{c, expr.Ref(within)})
			}
		}
	}
	for _, inner := range nodes {
		inner.Rewrite(Renaming(moved))
	}
	return Above(Above(n, Share{}), reuse)
}

// Renaming returns the Rewriter that gives some columns other IDs.
func Renaming(to map[expr.ID]expr.ID) Rewriter {
	ref := func(e *expr.Expr) *expr.Expr {
		if e.Kind != expr.ColumnRef || to[e.ID] == 0 {
			return e
		}
		renamed := *e
		renamed.ID = to[e.ID]
		return &renamed
	}
	return Rewriter{
		Expr: func(e *expr.Expr) *expr.Expr { return e.Replace(ref) },
		Column: func(c expr.Column) expr.Column {
			c.ID = cmp.Or(to[c.ID], c.ID)
			return c
		},
	}
}

// Available remembers which columns nodes could give: those that they define, and those that they can pass on.
type Available map[*Node]Set

// Of returns the columns that n could give.
func (a Available) Of(n *Node) Set {
	if set, known := a[n]; known {
		return set
	}
	var set Set
	for i, in := range n.Inputs {
		if n.Input(i).Passed {
			set.AddAll(a.Of(in))
		}
	}
	for _, c := range n.Defines() {
		set.Add(c.ID)
	}
	a[n] = set
	return set
}

// Prune drops the work for columns that nothing reads, and sets each node's Columns to those that its readers do.
func (p *Plan) Prune() {
	nodes, available := p.Nodes(), Available{}
	columns := make([]expr.Column, p.lastColumn+1)
	for _, n := range nodes {
		available.Of(n)
		for _, c := range n.Defines() {
			columns[c.ID] = c
		}
	}
	needs := map[*Node]Set{}
	for _, n := range slices.Backward(nodes) {
		needed := needs[n]
		if pruner, ok := n.Op.(Pruner); ok {
			n.Op = pruner.Prune(needed)
		}
		n.Columns = each(needed.IDs(), func(id expr.ID) expr.Column { return columns[id] })
		wanted := Uses(n.Expressions()...)
		wanted.AddAll(needed)
		for _, in := range n.Inputs {
			need := needs[in]
			need.AddAll(wanted.Among(available[in]))
			needs[in] = need
		}
	}
}

// A Set holds columns of a [Plan]. The zero value is empty.
type Set []uint64

// Uses returns the columns that expressions read.
func Uses(es ...*expr.Expr) (s Set) {
	for _, e := range es {
		e.Walk(func(e *expr.Expr) {
			if e.Kind == expr.ColumnRef {
				s.Add(e.ID)
			}
		})
	}
	return s
}

func (s *Set) grow(words int) {
	if words > len(*s) {
		*s = append(*s, make(Set, words-len(*s))...)
	}
}

// Add adds a column.
func (s *Set) Add(id expr.ID) {
	s.grow(int(id/64) + 1)
	(*s)[id/64] |= 1 << (id % 64)
}

// AddAll adds the columns of other.
func (s *Set) AddAll(other Set) {
	s.grow(len(other))
	for i, word := range other {
		(*s)[i] |= word
	}
}

// Has reports whether a column is in s.
func (s Set) Has(id expr.ID) bool { return int(id/64) < len(s) && s[id/64]&(1<<(id%64)) != 0 }

// Among returns the columns that are also in other.
func (s Set) Among(other Set) Set {
	both := make(Set, min(len(s), len(other)))
	for i := range both {
		both[i] = s[i] & other[i]
	}
	return both
}

// Within reports whether all the columns are in other.
func (s Set) Within(other Set) bool {
	for i, word := range s {
		if i < len(other) {
			word &^= other[i]
		}
		if word != 0 {
			return false
		}
	}
	return true
}

// Empty reports whether there is no column in s.
func (s Set) Empty() bool { return s.Within(nil) }

// IDs lists the columns in ascending order.
func (s Set) IDs() (ids []expr.ID) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, expr.ID(64*i+bits.TrailingZeros64(word)))
		}
	}
	return ids
}
