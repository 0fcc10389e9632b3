package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/parquet/arrow"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
)

const maxDepth = 200

type kind uint8

const (
	unsupported kind = iota
	conflicting      // files have types that no one type holds
	nullKind
	boolKind
	intKind
	uintKind
	floatKind
	decimalKind
	stringKind
	bytesKind
	uuidKind
	jsonKind
	dateKind
	dateTimeKind
	instantKind
	timeOfDayKind
	durationKind
	structKind
	listKind
	mapKind // a list of key and value
)

// A Node is a column, or a part of one. One without children is a leaf, whose values a file stores.
type Node struct {
	Name             string
	Kind             kind
	Bits             int // of a number
	Precision, Scale int // of a decimal
	Storage          column.Storage
	Optional         bool
	Children         []*Node
	// Given is the type that the option Types gives a column.
	Given cell.TypeName
	// Mixed says that its type differs between files.
	Mixed bool
	// Problem says why it cannot be read.
	Problem string

	// A value is present from definition level def on, and has a slot in its vector from
	// level slot on, wherever the repetition level is rep or less.
	def, slot, rep int32
	leaf           int // the first column chunk under it
	physical       meta.Type
	length         int
	declared       *column.Type // what the values are cast to, if not nil
}

// schemaReader walks a file's schema, which lists its tree depth first.
type schemaReader struct {
	elements []meta.Element
	leaves   []*Node
}

func readSchema(elements []meta.Element) (columns, leaves []*Node, err error) {
	if len(elements) == 0 {
		return nil, nil, errors.New("it has no schema")
	}
	r := &schemaReader{elements: elements[1:]}
	columns, err = r.children(&elements[0], &Node{}, 0)
	return columns, r.leaves, err
}

func (r *schemaReader) children(e *meta.Element, parent *Node, depth int) (nodes []*Node, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	}
	taken := map[string]bool{}
	for range e.Children {
		if len(r.elements) == 0 {
			return nil, errors.New("its schema is cut short")
		}
		n, err := r.node(parent, depth+1)
		if err != nil {
			return nil, err
		}
		for base, k := n.Name, 2; taken[n.Name]; k++ {
			n.Name = fmt.Sprintf("%s_%d", base, k)
		}
		nodes, taken[n.Name] = append(nodes, n), true
	}
	return nodes, nil
}

func (r *schemaReader) node(parent *Node, depth int) (_ *Node, err error) {
	e := &r.elements[0]
	r.elements = r.elements[1:]
	n := &Node{Name: e.Name, def: parent.def, slot: parent.slot, rep: parent.rep, leaf: len(r.leaves)}
	outer := n
	switch e.Repetition {
	case meta.Optional:
		n.def, n.Optional = n.def+1, true
	case meta.Repeated:
		n = &Node{Name: e.Name, def: n.def + 1, slot: n.def + 1, rep: n.rep + 1, leaf: n.leaf}
		outer.Kind, outer.Children = listKind, []*Node{n}
	}
	if e.Children == 0 && e.Type != meta.Group {
		n.describeLeaf(e)
		r.leaves = append(r.leaves, n)
		return outer, nil
	}
	if n.Children, err = r.children(e, n, depth); err == nil {
		n.describeGroup(e)
	}
	return outer, err
}

// describeGroup follows the format's rules for lists and maps, old spellings included.
func (n *Node) describeGroup(e *meta.Element) {
	isList, isMap := e.Meaning == meta.List, e.Meaning == meta.Map
	n.Kind = structKind
	switch {
	case e.Meaning == meta.Variant:
		n.Kind, n.Problem = unsupported, "the Parquet type VARIANT is not supported"
	case len(n.Children) == 0:
		n.Kind, n.Problem = unsupported, "a Parquet group with no fields is not supported"
	case (isList || isMap) && len(n.Children) == 1 && n.Children[0].Kind == listKind && n.Children[0].Children[0].slot == n.def+1:
		item := n.Children[0].Children[0]
		wraps := item.Kind == structKind && len(item.Children) == 1 && item.Name != "array" && item.Name != n.Name+"_tuple"
		if wraps && (item.Children[0].Kind != listKind || item.Children[0].Optional || item.Name == "list") {
			item = item.Children[0]
		}
		n.Kind, n.Children = listKind, []*Node{item}
		if isMap && !wraps && item.Kind == structKind && len(item.Children) == 2 && item.Children[0].columnType().Scalar() {
			n.Kind = mapKind
		}
	}
}

func (n *Node) describeLeaf(e *meta.Element) {
	n.physical, n.length, n.Bits = e.Type, e.Length, 64
	if e.Type == meta.Int32 || e.Type == meta.Float {
		n.Bits = 32
	}
	fixed := e.Type == meta.FixedLenByteArray && e.Length > 0
	integer, binary := e.Type == meta.Int32 || e.Type == meta.Int64, e.Type == meta.ByteArray || fixed
	is := func(k kind, ok bool) {
		if ok {
			n.Kind = k
		}
	}
	switch e.Meaning {
	case meta.None:
		is(boolKind, e.Type == meta.Boolean)
		is(intKind, integer)
		is(dateTimeKind, e.Type == meta.Int96)
		is(floatKind, e.Type == meta.Float || e.Type == meta.Double)
		is(bytesKind, binary)
		if fixed {
			n.Storage.Length = e.Length
		}
	case meta.Null:
		n.Kind = nullKind
	case meta.String, meta.Enum:
		is(stringKind, binary)
	case meta.JSON:
		is(jsonKind, binary)
	case meta.BSON, meta.Geometry, meta.Geography:
		is(bytesKind, binary)
	case meta.UUID:
		n.Storage.UUID = true
		is(uuidKind, fixed && e.Length == 16)
	case meta.Float16:
		n.Bits = 32
		is(floatKind, fixed && e.Length == 2)
	case meta.Decimal:
		n.Precision, n.Scale = max(cmp.Or(e.Precision, decimal.MaxDigits), e.Scale), e.Scale
		is(decimalKind, (integer || binary) && 0 <= e.Scale && e.Scale <= 1000 && n.Precision > 0)
	case meta.Date:
		is(dateKind, e.Type == meta.Int32)
	case meta.Timestamp:
		n.Storage.Unit, n.Storage.Older = e.Unit, e.Older
		is(dateTimeKind, e.Type == meta.Int64 && e.Unit > 0 && !e.Adjusted)
		is(instantKind, e.Type == meta.Int64 && e.Unit > 0 && e.Adjusted)
	case meta.Time:
		n.Storage.Unit = e.Unit
		if e.Adjusted {
			n.Storage.Zone = utc
		}
		is(timeOfDayKind, integer && e.Unit > 0)
	case meta.Integer:
		valid := integer && slices.Contains([]int{8, 16, 32, 64}, e.Bits) && e.Bits <= n.Bits
		n.Bits = e.Bits
		is(intKind, valid && e.Signed)
		is(uintKind, valid && !e.Signed)
	}
	switch {
	case n.Kind != unsupported:
	case e.Meaning == meta.Interval:
		n.Problem = "the Parquet type INTERVAL is not supported"
	default:
		n.Problem = fmt.Sprintf("the Parquet logical type number %d is not supported for its physical type", e.Meaning)
	}
}

// annotate adds to nodes what Arrow's fields say of them. A tool may have copied
// the fields from another file, so only those count whose names and types agree.
func annotate(nodes []*Node, fields []arrow.Field) {
	for k, n := range nodes {
		if k < len(fields) && fields[k].Name == n.Name {
			n.annotate(&fields[k])
		} else if i := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == n.Name }); i >= 0 {
			n.annotate(&fields[i])
		}
	}
}

func (n *Node) annotate(f *arrow.Field) {
	switch {
	case n.Kind == structKind:
		annotate(n.Children, f.Children)
	case n.Kind == listKind && len(f.Children) == 1:
		n.Children[0].annotate(&f.Children[0])
	case n.Kind == mapKind && len(f.Children) == 1 && len(f.Children[0].Children) == 2:
		for k, part := range n.Children[0].Children {
			part.annotate(&f.Children[0].Children[k])
		}
	case n.Kind == intKind && n.Bits == 64 && f.Kind == arrow.Duration:
		n.makeDuration(f.Unit)
	case n.Kind == instantKind && f.Zone != "":
		n.Storage.Zone = f.Zone
		if _, err := zoneNamed(f.Zone); err != nil {
			n.Problem = err.Error()
		}
	}
}

func (n *Node) makeDuration(unit time.Duration) { n.Kind, n.Storage.Unit = durationKind, unit }

// problem returns why the node, or any part of it, cannot be read, and whether a declared type would fix that.
func (n *Node) problem() (reason string, conflict bool) {
	if n.Problem != "" {
		return n.Problem, n.Kind == conflicting
	}
	for _, child := range n.Children {
		if reason, conflict := child.problem(); reason != "" {
			return reason, conflict
		}
	}
	return "", false
}

// leaves returns the leaves under n, in the order of their chunks.
func (n *Node) leaves() (all []*Node) {
	if len(n.Children) == 0 {
		return []*Node{n}
	}
	for _, child := range n.Children {
		all = append(all, child.leaves()...)
	}
	return all
}

func numberType(k kind, bits int) *column.Type {
	sizes := [...]any{int8(0), int16(0), int32(0), int64(0)}
	switch k {
	case uintKind:
		sizes = [...]any{uint8(0), uint16(0), uint32(0), uint64(0)}
	case floatKind:
		sizes = [...]any{2: float32(0), 3: float64(0)}
	}
	t := column.TypeOf(reflect.TypeOf(sizes[min(bits/16, 3)]))
	for _, usual := range []*column.Type{column.Int64Type, column.Uint64Type, column.Float64Type} {
		if usual.Equal(t) {
			return usual
		}
	}
	return t
}

// leafTypes has the types of the kinds that have only one.
var leafTypes = map[kind]*column.Type{
	nullKind: column.StringType, boolKind: column.BoolType, stringKind: column.StringType, bytesKind: column.BytesType,
	uuidKind: column.StringType, dateKind: column.DateType, dateTimeKind: column.DateTimeType, instantKind: column.TimeType,
	timeOfDayKind: column.TimeOfDayType, durationKind: column.DurationType,
}

// tooWide reports a decimal that may have more digits than a column of them holds.
func (n *Node) tooWide() bool { return n.Kind == decimalKind && n.Precision > decimal.MaxDigits }

// columnType returns the type of the node's vectors.
func (n *Node) columnType() *column.Type {
	if n.declared != nil {
		return n.declared
	}
	return n.ownType()
}

// ownType is columnType before any cast.
func (n *Node) ownType() *column.Type {
	switch n.Kind {
	case intKind, uintKind, floatKind:
		return numberType(n.Kind, n.Bits)
	case decimalKind:
		if n.tooWide() {
			return column.AnyDecimalType
		}
		return column.DecimalOf(n.Precision, n.Scale)
	case structKind:
		fields := make(column.Schema, len(n.Children))
		for k, child := range n.Children {
			fields[k] = column.Field{Name: child.Name, Type: child.columnType(), Nullable: child.Optional}
		}
		return column.StructOf(fields)
	case listKind:
		return column.ListOf(n.Children[0].columnType())
	case mapKind:
		entry := n.Children[0].Children
		return column.MapOf(entry[0].columnType(), entry[1].columnType())
	}
	if t, ok := leafTypes[n.Kind]; ok {
		return t.StoredAs(n.Storage)
	}
	return column.AnyType
}
