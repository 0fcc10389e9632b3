package expr

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
)

// control returns the node of a function that decides for itself which rows its arguments see, or nil.
func (c *compiler) control(e *Expr) node {
	switch e.Name {
	case "and", "or":
		return &logicNode{args: c.values(e.Args), decisive: bit(e.Name == "or")}
	case "case":
		n := &caseNode{merger: merger{typ: e.Type}}
		for pair := range slices.Chunk(e.Args, 2) {
			if len(pair) == 2 {
				n.whens = append(n.whens, c.filter(pair[0]))
			}
			if last := pair[len(pair)-1]; len(pair) == 1 && last.Kind == Constant {
				n.otherwise = last.Value
			} else {
				n.thens = append(n.thens, c.value(last))
			}
		}
		return n
	case "coalesce":
		return &coalesceNode{args: c.values(e.Args), merger: merger{typ: e.Type}}
	case "try":
		return &tryNode{arg: c.value(e.Args[0]), instead: column.Nulls(e.Type, 1), oneByOne: e.HasEffects()}
	case "lenient":
		return &tryNode{arg: c.value(e.Args[0]), instead: Bool(true).Value, oneByOne: e.HasEffects()}
	case "list_transform", "list_filter":
		return c.lambda(e)
	case lambdaParameter:
		return &columnNode{index: c.parameters[e.parameterName()]}
	case "checked":
		return c.value(e.Args[0])
	case "share":
		n := &sharedNode{value: c.value(e.Args[0])}
		inner := *c
		inner.shared = n
		n.body = inner.value(e.Args[1])
		return n
	case "shared value":
		return &sharedValueNode{of: c.shared}
	}
	return nil
}

// positions finds rows of a batch in a frame.
type positions struct {
	byRow, buffer, found []int32
}

func (p *positions) reset(f frame) {
	p.byRow = nil
	if f.rows != nil && f.n > 0 {
		p.byRow = resize(&p.buffer, f.row(f.n-1)+1)
		for position, row := range f.rows {
			p.byRow[row] = int32(position)
		}
	}
}

// of returns the positions of some of the frame's rows, until the next call.
func (p *positions) of(rows []int32) []int32 {
	if p.byRow == nil {
		return rows
	}
	return column.GatherInto(&p.found, p.byRow, rows)
}

// A logicNode is "and" or "or", with SQL's three values.
type logicNode struct {
	args     []node
	decisive int64 // the value of an operand that settles the result
	positions
	out  column.Vector
	ints []int64
	null []bool
	open []int32
}

func (n *logicNode) eval(f frame) (*column.Vector, *Error) {
	var failure *Error
	values, null := resize(&n.ints, f.n), resize(&n.null, f.n)
	clear(null)
	n.reset(f)
	open, anyNull := f, false
	for _, arg := range n.args {
		v, failed := arg.eval(open)
		if failed != nil {
			failure = failed
		}
		rows := open.list()[:v.Len]
		undecided, count := resize(&n.open, f.n), 0
		for k, position := range n.of(rows) {
			missing := v.IsNull(k)
			decided := bit(v.Ints[k] == n.decisive) &^ bit(missing)
			values[position] = n.decisive ^ decided ^ 1
			null[position] = (bit(null[position])|bit(missing))&^decided != 0
			undecided[count] = rows[k]
			count += int(decided ^ 1)
		}
		anyNull = anyNull || v.Null != nil
		open = f.only(undecided[:count])
		if open.n == 0 {
			break
		}
	}
	n.out = column.Vector{Type: column.BoolType, Len: f.n, Ints: values}
	if anyNull {
		n.out.Null = null
	}
	return head(&n.out, f.before(failure).n), failure
}

// A merger puts together the values that were computed for different rows of a frame.
type merger struct {
	typ *column.Type
	positions
	parts  []*column.Vector
	total  int
	origin []int32 // for each position: its place among the values of all parts
	all    *column.Vector
	column.Gatherer
}

func (m *merger) start(f frame) {
	m.reset(f)
	m.parts, m.total = m.parts[:0], 0
	m.origin = resize(&m.origin, f.n)
}

// add gives the values of some rows. They replace any that those rows had.
func (m *merger) add(rows []int32, v *column.Vector) {
	for k, position := range m.of(rows[:v.Len]) {
		m.origin[position] = int32(m.total + k)
	}
	m.parts, m.total = append(m.parts, v), m.total+v.Len
}

// addToAll gives every row one value. It must come first.
func (m *merger) addToAll(one *column.Vector) {
	clear(m.origin)
	m.parts, m.total = append(m.parts, one), 1
}

// finish returns the values of the first n positions.
func (m *merger) finish(n int) *column.Vector {
	switch {
	case n == 0:
		return column.New(m.typ, 0)
	case len(m.parts) == 1 && m.total >= n:
		return head(m.parts[0], n).Retype(m.typ)
	case m.all != nil && m.typ.IsNumber():
		m.all.Reset()
	default:
		m.all = column.New(m.typ, m.total)
	}
	for _, part := range m.parts {
		m.all.AppendRows(part, frame{n: part.Len}.list())
	}
	return m.Gather(m.all, m.origin[:n])
}

type caseNode struct {
	whens []filter
	thens []node // and last, the value for the other rows
	// otherwise, if not nil, is that value instead: a constant, which every row has until it gets another.
	otherwise *column.Vector
	merger
	open remainder
}

func (n *caseNode) eval(f frame) (*column.Vector, *Error) {
	var failure, failed *Error
	n.start(f)
	if n.otherwise != nil {
		n.addToAll(n.otherwise)
	}
	open := f
	for k, then := range n.thens {
		rows := open.list()
		if k < len(n.whens) {
			rows, failed = n.whens[k].filter(open)
			if failed != nil {
				failure = failed
			}
		}
		if len(rows) > 0 {
			var v *column.Vector
			v, failed = then.eval(f.only(rows))
			if failed != nil {
				failure = failed
			}
			n.add(rows, v)
		}
		if k == len(n.thens)-1 {
			break
		}
		open = f.only(n.open.without(open.list(), rows)).before(failure)
		if open.n == 0 {
			break
		}
	}
	return n.finish(f.before(failure).n), failure
}

// A remainder is the memory for taking some rows away from others.
type remainder struct {
	rows  []int32
	taken []bool // by row
}

// without returns all but some, which are among them. all may be its last result.
func (r *remainder) without(all, some []int32) []int32 {
	if len(some) == len(all) {
		return nil
	}
	taken := resize(&r.taken, int(all[len(all)-1])+1)
	clear(taken)
	for _, row := range some {
		taken[row] = true
	}
	rest, count := resize(&r.rows, len(all)), 0
	for _, row := range all {
		rest[count] = row
		count += int(bit(!taken[row]))
	}
	return rest[:count]
}

type coalesceNode struct {
	args []node
	merger
	open []int32
}

func (n *coalesceNode) eval(f frame) (*column.Vector, *Error) {
	var failure *Error
	n.start(f)
	open := f
	for _, arg := range n.args {
		v, failed := arg.eval(open)
		if failed != nil {
			failure = failed
		}
		rows := open.list()
		n.add(rows, v)
		missing, count := resize(&n.open, f.n), 0
		for k, null := range v.Null {
			missing[count] = rows[k]
			count += int(bit(null))
		}
		open = f.only(missing[:count])
		if open.n == 0 {
			break
		}
	}
	return n.finish(f.before(failure).n), failure
}

// A tryNode goes on after each row that fails, and gives that row another value.
type tryNode struct {
	arg      node
	instead  *column.Vector
	oneByOne bool // because no row may be computed twice
}

func (n *tryNode) eval(f frame) (*column.Vector, *Error) {
	var out *column.Vector
	rows, step := f.list(), f.n
	for {
		if n.oneByOne {
			step = 1
		}
		v, failure := n.arg.eval(f.only(rows[:min(step, len(rows))]))
		if v.Len == f.n {
			return v, nil
		}
		if out == nil {
			out = column.New(n.instead.Type, f.n)
		}
		out.AppendRows(v, frame{n: v.Len}.list())
		if failure != nil {
			out.AppendFrom(n.instead, 0)
		}
		if out.Len == f.n {
			return out, nil
		}
		// The work on the rows after a failure is wasted, so the step follows the distance between failures.
		rows, step = f.list()[out.Len:], 2*v.Len+1
	}
}

// A sharedNode computes a value, and then a body that reads it through sharedValueNodes.
type sharedNode struct {
	value, body node
	values      *column.Vector
	positions
}

func (n *sharedNode) eval(f frame) (*column.Vector, *Error) {
	var failure *Error
	n.values, failure = n.value.eval(f)
	n.reset(f)
	v, failed := n.body.eval(f.first(n.values.Len))
	if failed != nil {
		failure = failed
	}
	return v, failure
}

type sharedValueNode struct {
	of *sharedNode
	column.Gatherer
}

func (n *sharedValueNode) eval(f frame) (*column.Vector, *Error) {
	return n.Gather(n.of.values, n.of.of(f.list())), nil
}
