package parquet

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
	"github.com/sluice/sluice/engine/internal/format/parquet/page"
	"github.com/sluice/sluice/engine/internal/source"
)

// A wanted column is one that a job reads, for its values or for a filter.
type wanted struct {
	column.Field
	known *Node // the source's column
	place int   // of that, among the source's Columns
	// given is the type that values take on their way to the Field's, or nil.
	given *column.Type
	// required says that As has declared a type without missing values.
	required bool
	isFile   bool
	output   bool
}

// convert takes values from the type that one file has to the wanted one.
func (w *wanted) convert(v *column.Vector) (_ *column.Vector, err error) {
	if w.given != nil {
		if v, err = column.Convert(v, w.given); err != nil {
			return nil, err
		}
	}
	if v, err = column.Convert(v, w.Type); err != nil || !w.required || !slices.Contains(v.Null, true) {
		return v, err
	}
	if w.Type.Kind != column.String {
		return nil, &column.ValueError{Row: slices.Index(v.Null, true), Reason: source.MissingError(w.Name, w.Type.String()).Error()}
	}
	filled := &column.Vector{Type: v.Type, Len: v.Len, Data: v.Data, Spans: slices.Clone(v.Spans)}
	for i, missing := range v.Null {
		if missing {
			filled.Spans[i].Len = 0
		}
	}
	return filled, nil
}

// A columnReader reads a wanted column for one cursor.
type columnReader struct {
	*wanted
	file     *file
	node     *Node // or nil, if the file has no values of it
	leaves   []*leaf
	repeated bool

	// In the current window it is unread, or held as the codes of its leaf, or as vector.
	asCodes bool
	vector  *column.Vector
	inLeaf  bool // vector is the one that its leaf returned
	filters int  // how many have yet to look at it
}

// open turns to a file, and keeps the memory of the leaves.
func (c *columnReader) open(f *file, node *Node, borrow bool) {
	c.file, c.node, c.repeated = f, node, false
	if node == nil || node.Kind == nullKind {
		c.node, c.leaves = nil, c.leaves[:0]
		return
	}
	nodes := node.leaves()
	c.leaves, _ = page.Extend(c.leaves[:0], len(nodes))
	for k, n := range nodes {
		if c.leaves[k] == nil {
			c.leaves[k] = spareLeaves.Get().(*leaf)
		}
		l := c.leaves[k]
		l.node, l.typ, l.whole = n, n.leafType(), n == node && n.rep == 0 && n.def <= 1
		l.dictionaryValues = page.Values{Words: l.dictionaryValues.Words}
		l.lasting = c.output && (!borrow || hasObjects(c.Type)) && (l.typ.Kind == column.String || l.typ.Kind == column.Bytes)
		l.values.Alloc = l.text.get
		if l.lasting {
			l.values.Alloc = freshText
		}
		c.repeated = c.repeated || n.rep > 0
	}
}

// hasObjects reports a type whose values may be kept by reference, with the text that they are made of.
func hasObjects(t *column.Type) bool {
	return t.Kind == column.Opaque || t.Kind == column.List && hasObjects(t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f column.Field) bool { return hasObjects(f.Type) })
}

// flat reports whether the file has the column as one leaf, with an entry for each row.
func (c *columnReader) flat() bool { return c.node != nil && len(c.node.Children) == 0 }

// start moves to the beginning of a row group.
func (c *columnReader) start(g *meta.RowGroup, fetched []region) error {
	for _, l := range c.leaves {
		if err := l.start(c.file, &g.Chunks[l.node.leaf], g.Rows, fetched); err != nil {
			return err
		}
	}
	return nil
}

// constant returns n values of a column that has no leaves.
func (c *columnReader) constant(n int) (*column.Vector, error) {
	if !c.isFile {
		return c.convert(column.Nulls(cmp.Or(c.given, c.Type), n))
	}
	name := column.New(column.StringType, 1)
	name.AppendString(c.file.name)
	v := name.Take(make([]int32, n))
	v.Codes, v.Dictionary = make([]int32, n), name
	return c.convert(v)
}

// read decodes the column for the rows of a window that are left. It may leave it as codes.
func (c *columnReader) read(w *window) (err error) {
	if c.asCodes || c.vector != nil {
		return nil
	}
	if c.node == nil {
		c.vector, err = c.constant(w.left)
		return err
	}
	rows := w.rows
	if c.repeated {
		rows = nil
	}
	for _, l := range c.leaves {
		if err := l.readRows(w.first, w.size, rows); err != nil {
			return err
		}
		l.markMissing()
	}
	c.asCodes = c.flat() && c.leaves[0].coded() && c.leaves[0].zones.each == nil
	if c.asCodes {
		return nil
	}
	return c.build(w)
}

// values returns the column for the rows of a window that are left.
func (c *columnReader) values(w *window) (*column.Vector, error) {
	err := c.read(w)
	if err == nil && c.asCodes {
		c.asCodes = false
		err = c.build(w)
	}
	return c.vector, err
}

func (c *columnReader) build(w *window) error {
	v, err := c.assemble(c.node)
	if err != nil {
		return err
	}
	if c.repeated && v.Len == w.size && w.rows != nil {
		v = v.Take(w.rows)
	}
	if v.Len != w.left {
		return errLevels
	}
	c.vector, err = c.convert(v)
	c.inLeaf = c.vector == v && c.flat() && !c.node.casts()
	return err
}

// keep leaves only some of the rows that the column holds.
func (c *columnReader) keep(rows []int32) {
	switch {
	case c.asCodes:
		c.leaves[0].keepCodes(rows)
	case c.vector != nil && c.inLeaf:
		c.vector = keep(c.vector, rows)
	case c.vector != nil:
		c.vector = c.vector.Take(rows)
	}
}

// finish takes values of a flat column's leaf to the wanted type.
func (c *columnReader) finish(v *column.Vector) (*column.Vector, error) {
	v, err := c.node.cast(v)
	if err != nil {
		return nil, err
	}
	return c.convert(v)
}
