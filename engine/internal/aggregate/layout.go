package aggregate

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// A layout says which states the aggregates need. Aggregates share one where they can:
// the sum and mean of a column, its quantiles, the columns of one row.
type layout struct {
	used    []int         // the columns of the input that are read, starting with the keys; or positionColumn
	rows    column.Schema // of those columns; all other column numbers here refer to it
	keys    int
	needs   []*need
	outputs []output      // the keys, then the aggregates
	partial column.Schema // the keys, then the columns of each state
}

// A need is one state, and what it is fed.
type need struct {
	selection
	name     string
	cols     []int
	orders   []key.Order // among cols
	distinct bool
	calls    []*call
	new      func() state
	places   map[*call]int // of a pick
	at       int           // the state's first column in the partial schema

	// A count of all rows leans on a sum if there is one, which counts its values anyway. It
	// then has only to count the rows that the sum skips, and is spared a cache miss for the rest.
	leansOn *need
}

type output struct {
	call *call
	need int // -1 for a key that is read from the key table
}

func newLayout(input column.Schema, keys []int, specs []Spec) (*layout, error) {
	l := &layout{used: slices.Clone(keys), rows: input.Pick(keys), keys: len(keys), partial: input.Pick(keys)}
	var all []Spec
	for _, c := range keys {
		all = append(all, Spec{Func: "first", Args: []int{c}})
	}
	for i, spec := range append(all, specs...) {
		// Equal keys may look different, as times in two zones do. The earliest stands for them.
		if i < len(keys) && key.Identical(input[keys[i]].Type) {
			l.outputs = append(l.outputs, output{need: -1})
			continue
		}
		c, err := newCall(spec, input)
		if err != nil {
			return nil, err
		}
		l.outputs = append(l.outputs, output{c, l.require(c, input)})
	}
	sum := slices.IndexFunc(l.needs, func(n *need) bool { return n.name == "sum" && n.filter < 0 })
	for _, n := range l.needs {
		if sum >= 0 && n.name == "count" && n.filter < 0 && len(n.required) == 0 {
			n.leansOn = l.needs[sum]
		}
		n.at = len(l.partial)
		for k, t := range n.new().partial() {
			name := n.calls[0].Name
			if k < len(n.cols) {
				name = l.rows[n.cols[k]].Name
			}
			l.partial = append(l.partial, column.Field{Name: name, Type: t})
		}
	}
	return l, nil
}

// place returns where the rows have a column of the input.
func (l *layout) place(col int, input column.Schema) int {
	if at := slices.Index(l.used, col); at >= 0 {
		return at
	}
	field := column.PositionField
	if col != positionColumn {
		field = input[col]
	}
	l.used, l.rows = append(l.used, col), append(l.rows, field)
	return len(l.used) - 1
}

// narrow returns the rows for a batch of input.
func (l *layout) narrow(b *column.Batch, pos int64, room *column.Positioner) *column.Batch {
	rows := &column.Batch{Len: b.Len, Cols: make([]*column.Vector, len(l.used))}
	for k, c := range l.used {
		if c == positionColumn {
			rows.Cols[k] = room.Positions(pos, b.Len)
		} else {
			rows.Cols[k] = b.Cols[c]
		}
	}
	return rows
}

// require returns the index of the need that serves c.
func (l *layout) require(c *call, input column.Schema) int {
	n := &need{selection: selection{filter: -1}, distinct: c.Distinct}
	taken := c.selection()
	if taken.filter >= 0 {
		n.filter = l.place(taken.filter, input)
	}
	for _, col := range taken.required {
		n.required = append(n.required, l.place(col, input))
	}
	read := func(cols []int, orders []key.Order) {
		for _, col := range cols {
			n.cols = append(n.cols, l.place(col, input))
		}
		for _, o := range orders {
			n.cols = append(n.cols, l.place(o.Col, input))
			o.Col = len(n.cols) - 1
			n.orders = append(n.orders, o)
		}
	}
	var kind *stateKind
	if c.fn.state != nil {
		kind = c.fn.state(c)
	}
	switch {
	case kind != nil && !c.Distinct:
		n.name, n.new = kind.name, kind.new
		if kind.name != "count" {
			read(c.Args, nil)
		}
	case kind == nil && c.fn.rank != nil:
		read(nil, c.fn.rank(c))
		n.name, n.places = "pick", map[*call]int{}
		n.new = func() state {
			schema := l.rows.Pick(n.cols)
			return &pick{schema: schema, orders: n.orders, places: n.places, kept: column.NewBatch(schema, 0)}
		}
	default:
		var tieBreak []key.Order
		n.name, tieBreak = bagKind(c)
		read(c.Args, tieBreak)
		n.new = func() state { return newBag(n, l.rows.Pick(n.cols)) }
	}
	at := slices.IndexFunc(l.needs, n.sameAs)
	if at < 0 {
		at, l.needs = len(l.needs), append(l.needs, n)
	}
	shared := l.needs[at]
	shared.calls = append(shared.calls, c)
	if shared.places != nil {
		value := l.place(append(slices.Clone(c.Args), positionColumn)[0], input)
		if !slices.Contains(shared.cols, value) {
			shared.cols = append(shared.cols, value)
		}
		shared.places[c] = slices.Index(shared.cols, value)
	}
	return at
}

// sameAs reports whether the state of other would serve a new need.
func (n *need) sameAs(other *need) bool {
	cols := other.cols
	if other.places != nil {
		cols = cols[:len(other.orders)]
	}
	return n.name == other.name && n.distinct == other.distinct && n.equal(other.selection) &&
		slices.Equal(n.cols, cols) && slices.Equal(n.orders, other.orders)
}

// feed gives a folder what the state takes in of rows, whose groups are ids.
func (n *need) feed(f folder, rows *column.Batch, ids []int32) {
	room := spareScratch.Get().(*scratch)
	defer spareScratch.Put(room)
	taken, all := n.of(rows, room)
	if n.leansOn != nil {
		room.rows = column.Selected(rows.Cols[n.leansOn.cols[0]].Null, room.rows)
		taken, all = room.rows, false
	}
	if all {
		f.add(rows.Pick(n.cols), ids)
		return
	}
	rows = room.values.Gather(rows.Pick(n.cols), taken)
	for k, c := range n.cols {
		if slices.Contains(n.required, c) {
			rows.Cols[k].Null = nil
		}
	}
	for k, i := range taken {
		taken[k] = ids[i]
	}
	f.add(rows, taken)
}
