package parquet

import (
	"errors"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
)

var errLevels = damaged("the levels of a nested column do not match its values")

// starts reports whether entry i begins a slot of node n.
func (l *leaf) starts(n *Node, i int) bool {
	return l.defs[i] >= n.slot && (len(l.reps) == 0 || l.reps[i] <= n.rep)
}

// assemble builds the vector of n from what the column's leaves have read.
func (c *columnReader) assemble(n *Node) (v *column.Vector, err error) {
	l := c.leaves[n.leaf-c.node.leaf]
	switch n.Kind {
	case mapKind:
		if v, err = c.assembleList(n, l); err == nil {
			v, err = toMaps(n.ownType(), v)
		}
	case listKind:
		v, err = c.assembleList(n, l)
	case structKind:
		v, err = c.assembleStruct(n, l)
	default:
		v, err = l.vector()
	}
	if err == nil {
		v, err = n.cast(v)
	}
	if e, ok := errors.AsType[*column.ValueError](err); ok && c.repeated {
		return nil, errors.New(e.Error()) // its Row is no place among the window's rows that are left
	}
	return v, err
}

func (c *columnReader) assembleStruct(n *Node, l *leaf) (*column.Vector, error) {
	v := &column.Vector{Type: n.ownType()}
	l.fillDefs()
	for i, def := range l.defs {
		if l.starts(n, i) {
			v.Null = append(v.Null, def < n.def)
		}
	}
	v.Len = len(v.Null)
	if !slices.Contains(v.Null, true) {
		v.Null = nil
	}
	for _, node := range n.Children {
		child, err := c.assemble(node)
		if err != nil {
			return nil, err
		}
		if child.Len != v.Len {
			return nil, errLevels
		}
		v.Children = append(v.Children, child)
	}
	return v, nil
}

func (c *columnReader) assembleList(n *Node, l *leaf) (*column.Vector, error) {
	item := n.Children[0]
	items, err := c.assemble(item)
	if err != nil {
		return nil, err
	}
	v, count := &column.Vector{Type: column.ListOf(items.Type), Children: []*column.Vector{items}}, 0
	l.fillDefs()
	for i, def := range l.defs {
		if l.starts(n, i) {
			v.Spans, v.Null = append(v.Spans, column.Span{Off: uint32(count)}), append(v.Null, def < n.def)
		}
		if !l.starts(item, i) {
			continue
		}
		if len(v.Spans) == 0 {
			return nil, errLevels
		}
		v.Spans[len(v.Spans)-1].Len++
		count++
	}
	if count != items.Len {
		return nil, errLevels
	}
	v.Len = len(v.Spans)
	return v, nil
}

// toMaps turns lists of entries into maps. Of equal keys the last counts, as the format says.
func toMaps(t *column.Type, lists *column.Vector) (*column.Vector, error) {
	v := column.New(t, lists.Len)
	keys, values := lists.Children[0].Children[0], lists.Children[0].Children[1]
	if slices.Contains(keys.Null, true) {
		return nil, damaged("a key of a map is missing")
	}
	for i, s := range lists.Spans {
		if lists.IsNull(i) {
			v.AppendNull()
			continue
		}
		m := reflect.MakeMapWithSize(t.Go, int(s.Len))
		for k := int(s.Off); k < int(s.Off+s.Len); k++ {
			value := values.Value(k)
			m.SetMapIndex(keyAt(keys, k, t.Go.Key()), reflect.ValueOf(&value).Elem())
		}
		v.AppendObject(m.Interface())
	}
	return v, nil
}

func keyAt(keys *column.Vector, i int, t reflect.Type) reflect.Value {
	if keys.Type.IsDecimal() {
		return reflect.ValueOf(string(cell.Format(nil, keys, i)))
	}
	return reflect.ValueOf(keys.Value(i)).Convert(t)
}
