package expr

import "github.com/sluice/sluice/engine/internal/column"

// dictionaryColumn returns the column of text that alone decides the value of e, or nil.
func (c *compiler) dictionaryColumn(e *Expr) (ref *Expr) {
	if !c.useDictionaries || e.is("is null") || e.is("cast") && e.Type.Kind == column.String {
		return nil
	}
	unfit := e.contains(func(e *Expr) bool {
		if e.Kind != ColumnRef {
			return e.Kind == GoCall || e.Kind == FuncCall && table[e.Name].volatile || e.isBound()
		}
		if ref == nil {
			ref = e
		}
		return e.ID != ref.ID || e.Type.Kind != column.String
	})
	if unfit {
		return nil
	}
	return ref
}

// byDictionary returns a dictionaryNode, or nil if e cannot have one.
func (c *compiler) byDictionary(e *Expr) node {
	ref := c.dictionaryColumn(e)
	if ref == nil {
		return nil
	}
	plain := *c
	plain.useDictionaries = false
	return &dictionaryNode{expr: e, id: ref.ID, index: c.index(ref), byRow: plain.value(e)}
}

// A dictionaryNode computes an expression once for each entry of its column's dictionary, where there is one.
type dictionaryNode struct {
	expr           *Expr
	id             ID
	index          int
	byRow, byEntry node

	dictionary *column.Vector
	size, seen int            // the dictionary's entries, and the rows that have used it
	tried      bool           // results is nil even so if an entry failed, which no row may have
	results    *column.Vector // for each entry, and then for a missing value
	codes      []int32
	column.Gatherer
}

func (n *dictionaryNode) eval(f frame) (*column.Vector, *Error) {
	v := f.cols[n.index]
	if v.Dictionary == nil || v.Codes == nil {
		return n.byRow.eval(f)
	}
	if v.Dictionary != n.dictionary || v.Dictionary.Len != n.size {
		n.dictionary, n.size, n.seen, n.tried, n.results = v.Dictionary, v.Dictionary.Len, 0, false, nil
	}
	n.seen += f.n
	if !n.tried && n.seen > n.size/2 { // a few rows do not pay for a large dictionary
		n.computeEntries()
	}
	if n.results == nil {
		return n.byRow.eval(f)
	}
	if f.rows == nil && v.Null == nil {
		return n.Gather(n.results, v.Codes[:f.n]), nil
	}
	codes := column.GatherInto(&n.codes, v.Codes, f.list())
	if v.Null != nil {
		for k, row := range f.list() {
			if v.Null[row] {
				codes[k] = int32(n.size)
			}
		}
	}
	return n.Gather(n.results, codes), nil
}

func (n *dictionaryNode) computeEntries() {
	if n.byEntry == nil {
		n.byEntry = (&compiler{layout: Layout{n.id: 0}}).value(n.expr)
	}
	entries := n.dictionary.TakeOrNull(append(column.Sequence(n.size), -1))
	results, failure := n.byEntry.eval(frame{cols: []*column.Vector{entries}, n: entries.Len})
	n.tried = true
	if failure == nil {
		n.results = results
	}
}
