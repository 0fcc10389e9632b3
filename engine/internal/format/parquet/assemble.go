package parquet

import (
	"bytes"
	"errors"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/sluice/sluice/engine/internal/column"
)

// A leaf reads one column chunk, some rows at a time.
type leaf struct {
	node  *Node
	typ   *column.Type
	pages parquet.Pages

	page         parquet.Page
	data         encoding.Values
	dictionary   *column.Vector
	entry, value int // how far the page's levels and values have been taken

	// What the latest rows hold: the values that are present, and the levels of every entry.
	values     *column.Vector
	defs, reps []byte
}

var errShort = errors.New("it has fewer values than its row group has rows")

func (l *leaf) close() {
	parquet.Release(l.page)
	l.pages.Close()
}

// nextPage reports whether there is one.
func (l *leaf) nextPage() (ok bool, err error) {
	parquet.Release(l.page)
	l.page, l.entry, l.value = nil, 0, 0
	page, err := l.pages.ReadPage()
	if err != nil {
		if err == io.EOF {
			err = nil
		}
		return false, err
	}
	l.page, l.data = page, page.Data()
	if d := page.Dictionary(); d != nil && l.dictionary == nil {
		entries := d.Page().Data()
		if l.dictionary = column.New(l.typ, d.Len()); d.Len() > 0 {
			err = l.node.appendValues(l.dictionary, &entries, 0, d.Len())
		}
	}
	return true, err
}

// read takes the next rows. With reuse it fills the memory of the last ones.
func (l *leaf) read(rows int, reuse bool) error {
	if old := l.values; reuse && old != nil {
		l.values = &column.Vector{Type: l.typ, Ints: old.Ints[:0], Floats: old.Floats[:0], Spans: old.Spans[:0]}
	} else {
		l.values = column.New(l.typ, rows)
	}
	l.defs, l.reps = l.defs[:0], l.reps[:0]
	// A repeated value's last row may go on in the next page.
	for rows > 0 || l.node.rep > 0 {
		if l.page == nil || l.entry == int(l.page.NumValues()) {
			if ok, err := l.nextPage(); err != nil {
				return err
			} else if !ok {
				break
			}
			continue
		}
		end := min(l.entry+rows, int(l.page.NumValues()))
		if l.node.rep == 0 {
			rows -= end - l.entry
		} else {
			reps := l.page.RepetitionLevels()
			for end = l.entry; end < len(reps) && (reps[end] > 0 || rows > 0); end++ {
				if reps[end] == 0 {
					rows--
				}
			}
			if end == l.entry {
				break
			}
			l.reps = append(l.reps, reps[l.entry:end]...)
		}
		if err := l.take(end); err != nil {
			return err
		}
	}
	if rows > 0 {
		return errShort
	}
	return nil
}

// take moves the page's entries up to end into the leaf's buffers.
func (l *leaf) take(end int) error {
	present := end - l.entry
	if l.node.def > 0 {
		defs := l.page.DefinitionLevels()[l.entry:end]
		l.defs, present = append(l.defs, defs...), bytes.Count(defs, []byte{l.node.def})
	}
	from := l.value
	l.entry, l.value = end, from+present
	switch {
	case present == 0:
		return nil
	case l.page.Dictionary() == nil:
		return l.node.appendValues(l.values, &l.data, from, l.value)
	}
	appendIndexed(l.values, l.dictionary, l.data.Int32()[from:l.value])
	return nil
}

// starts reports whether entry i begins a slot of node n.
func (l *leaf) starts(n *Node, i int) bool {
	return l.defs[i] >= n.slot && (len(l.reps) == 0 || l.reps[i] <= n.rep)
}

// assemble builds the vector of n from what its leaves have read.
func assemble(n *Node, t *column.Type, leaves map[int]*leaf) *column.Vector {
	l := leaves[n.leaf]
	switch n.Kind {
	case mapKind:
		return toMaps(t, assembleList(n, column.ListOf(n.Children[0].columnType()), leaves))
	case listKind:
		return assembleList(n, t, leaves)
	case structKind:
		v := &column.Vector{Type: t}
		for k, child := range n.Children {
			v.Children = append(v.Children, assemble(child, t.Fields[k].Type, leaves))
		}
		v.Len = v.Children[0].Len
		for i := 0; i < len(l.defs) && n.def > n.slot; i++ {
			if l.starts(n, i) {
				v.Null = append(v.Null, l.defs[i] < n.def)
			}
		}
		for _, child := range v.Children {
			if child.Len != v.Len {
				panic("the fields of a group differ in length")
			}
		}
		return v
	}
	if n.def == n.slot || len(l.defs) == l.values.Len {
		return l.values
	}
	rows, next := make([]int32, 0, len(l.defs)), int32(0)
	for _, def := range l.defs {
		if def == n.def {
			rows, next = append(rows, next), next+1
		} else if def >= n.slot {
			rows = append(rows, -1)
		}
	}
	return l.values.TakeOrNull(rows)
}

func assembleList(n *Node, t *column.Type, leaves map[int]*leaf) *column.Vector {
	l, item := leaves[n.leaf], n.Children[0]
	v := &column.Vector{Type: t, Children: []*column.Vector{assemble(item, t.Elem, leaves)}}
	items := uint32(0)
	for i, def := range l.defs {
		if l.starts(n, i) {
			v.Spans, v.Null = append(v.Spans, column.Span{Off: items}), append(v.Null, def < n.def)
		}
		if l.starts(item, i) {
			v.Spans[len(v.Spans)-1].Len++
			items++
		}
	}
	if v.Len = len(v.Spans); int(items) != v.Children[0].Len {
		panic("the levels of a list do not match its values")
	}
	return v
}

func toMaps(t *column.Type, lists *column.Vector) *column.Vector {
	v := column.New(t, lists.Len)
	keys, values := lists.Children[0].Children[0], lists.Children[0].Children[1]
	for i, s := range lists.Spans {
		if lists.IsNull(i) {
			v.AppendNull()
			continue
		}
		m := reflect.MakeMapWithSize(t.Go, int(s.Len))
		for k := int(s.Off); k < int(s.Off+s.Len); k++ {
			value := values.Value(k)
			m.SetMapIndex(reflect.ValueOf(keys.Value(k)).Convert(t.Go.Key()), reflect.ValueOf(&value).Elem())
		}
		v.AppendObject(m.Interface())
	}
	return v
}
