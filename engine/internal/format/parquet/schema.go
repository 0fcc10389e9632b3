// Package parquet reads and writes Parquet, through parquet-go.
//
// The library decodes and encodes pages. schema.go maps its types to the engine's,
// values.go converts the values of a page, and assemble.go rebuilds nested columns from
// their levels. source.go and reader.go give row groups to workers. write.go and shred.go go the other way.
package parquet

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/engine/internal/column"
)

// maxDepth is what a level, which is one byte, can count with room to spare.
const maxDepth = 200

type kind uint8

const (
	unsupported kind = iota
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
	timeKind
	durationKind
	structKind
	listKind
	mapKind // a list of key and value
)

// A Node is a column, or a part of one.
type Node struct {
	Name     string
	Kind     kind
	Bits     int           // of a number
	Scale    int           // of a decimal
	Unit     time.Duration // of a time or duration
	Optional bool
	Children []*Node
	// Problem says why it is unsupported.
	Problem string

	// A value is present from definition level def on, and has a slot in its vector from
	// level slot on, wherever the repetition level is rep or less.
	def, slot, rep uint8
	leaf           int          // the first column chunk under it
	declared       *column.Type // replaces the usual type, if not nil
}

// schemaReader walks a file's schema, which lists its tree depth first.
type schemaReader struct {
	elements  []format.SchemaElement
	leaves    int
	durations []int // the leaves that Sluice wrote from a time.Duration
}

func readSchema(elements []format.SchemaElement, durations []int) (columns []*Node, err error) {
	if len(elements) == 0 {
		return nil, errors.New("it has no schema")
	}
	r := &schemaReader{elements: elements[1:], durations: durations}
	return r.children(&elements[0], &Node{}, 0)
}

func (r *schemaReader) children(e *format.SchemaElement, parent *Node, depth int) (nodes []*Node, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	}
	taken := map[string]bool{}
	for range e.NumChildren.V {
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
	n := &Node{Name: e.Name, def: parent.def, slot: parent.slot, rep: parent.rep, leaf: r.leaves}
	outer := n
	switch e.RepetitionType.V {
	case format.Optional:
		n.def, n.Optional = n.def+1, true
	case format.Repeated:
		n = &Node{Name: e.Name, def: n.def + 1, slot: n.def + 1, rep: n.rep + 1, leaf: n.leaf}
		outer.Kind, outer.Children = listKind, []*Node{n}
	}
	if e.NumChildren.V == 0 && e.Type.Valid {
		if n.describeLeaf(e); slices.Contains(r.durations, r.leaves) && n.Kind == intKind {
			n.Kind, n.Unit = durationKind, time.Nanosecond
		}
		r.leaves++
		return outer, nil
	}
	if n.Children, err = r.children(e, n, depth); err == nil {
		n.describeGroup(e)
	}
	return outer, err
}

// describeGroup follows the format's rules for lists and maps, old spellings included.
func (n *Node) describeGroup(e *format.SchemaElement) {
	converted := func(t deprecated.ConvertedType) bool { return e.ConvertedType.Valid && e.ConvertedType.V == t }
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	_, isVariant := e.LogicalType.Value.(*format.VariantType)
	isList, isMap = isList || converted(deprecated.List), isMap || converted(deprecated.Map) || converted(deprecated.MapKeyValue)
	switch n.Kind = structKind; {
	case isVariant:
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
		if isMap && !wraps && item.Kind == structKind && len(item.Children) == 2 && item.Children[0].Kind < structKind && item.Children[0].Kind != jsonKind {
			n.Kind = mapKind
		}
	}
}

// annotation returns a leaf's logical type, also from the older converted type.
func annotation(e *format.SchemaElement) any {
	if e.LogicalType.Value != nil {
		return e.LogicalType.Value
	}
	if !e.ConvertedType.Valid {
		return nil
	}
	milli, micro := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch t := e.ConvertedType.V; t {
	case deprecated.UTF8, deprecated.Enum:
		return &format.StringType{}
	case deprecated.Json:
		return &format.JsonType{}
	case deprecated.Bson:
		return &format.BsonType{}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: milli}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micro}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: milli}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: micro}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (t - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (t - deprecated.Int8), IsSigned: true}
	case deprecated.Interval:
		return "INTERVAL"
	default:
		return fmt.Sprint("number ", int(t))
	}
}

func (n *Node) describeLeaf(e *format.SchemaElement) {
	physical := e.Type.V
	integer, binary := physical == format.Int32 || physical == format.Int64, physical == format.ByteArray || physical == format.FixedLenByteArray
	is := func(k kind, ok bool) {
		if ok {
			n.Kind = k
		}
	}
	if n.Bits = 64; physical == format.Int32 || physical == format.Float {
		n.Bits = 32
	}
	switch t := annotation(e).(type) {
	case nil:
		is(boolKind, physical == format.Boolean)
		is(intKind, integer)
		is(timeKind, physical == format.Int96)
		is(floatKind, physical == format.Float || physical == format.Double)
		is(bytesKind, binary)
	case *format.NullType:
		n.Kind = nullKind
	case *format.StringType, *format.EnumType:
		is(stringKind, binary)
	case *format.JsonType:
		is(jsonKind, binary)
	case *format.BsonType, *format.GeometryType, *format.GeographyType:
		is(bytesKind, binary)
	case *format.UUIDType:
		is(uuidKind, physical == format.FixedLenByteArray && e.TypeLength.V == 16)
	case *format.Float16Type:
		n.Bits = 32
		is(floatKind, physical == format.FixedLenByteArray && e.TypeLength.V == 2)
	case *format.DecimalType:
		n.Scale = int(t.Scale)
		is(decimalKind, (integer || binary) && 0 <= t.Scale && t.Scale <= 1000)
	case *format.DateType:
		n.Unit = 24 * time.Hour
		is(dateKind, integer)
	case *format.TimestampType:
		if is(timeKind, integer && t.Unit.Value != nil); n.Kind == timeKind {
			n.Unit = t.Unit.Value.Duration()
		}
	case *format.TimeType:
		if is(durationKind, integer && t.Unit.Value != nil); n.Kind == durationKind {
			n.Unit = t.Unit.Value.Duration()
		}
	case *format.IntType:
		valid := integer && slices.Contains([]int8{8, 16, 32, 64}, t.BitWidth) && int(t.BitWidth) <= n.Bits
		n.Bits = int(t.BitWidth)
		is(intKind, valid && t.IsSigned)
		is(uintKind, valid && !t.IsSigned)
	}
	if n.Kind == unsupported {
		n.Problem = fmt.Sprintf("the Parquet type %v is not supported", annotation(e))
	}
}

// problem returns why the node, or any part of it, cannot be read.
func (n *Node) problem() string {
	for _, child := range n.Children {
		if p := child.problem(); p != "" && n.Problem == "" {
			return p
		}
	}
	return n.Problem
}

func numberType(k kind, bits int) *column.Type {
	sizes := [...]any{int8(0), int16(0), int32(0), int64(0)}
	switch k {
	case uintKind:
		sizes = [...]any{uint8(0), uint16(0), uint32(0), uint64(0)}
	case floatKind:
		sizes = [...]any{2: float32(0), 3: float64(0)}
	}
	return column.TypeOf(reflect.TypeOf(sizes[min(bits/16, 3)]))
}

func (n *Node) columnType() *column.Type {
	if n.declared != nil {
		return n.declared
	}
	switch n.Kind {
	case boolKind:
		return column.BoolType
	case intKind, uintKind, floatKind:
		return numberType(n.Kind, n.Bits)
	case decimalKind:
		return column.Float64Type
	case stringKind, uuidKind, nullKind:
		return column.StringType
	case bytesKind:
		return column.BytesType
	case dateKind:
		return column.DateType
	case timeKind:
		return column.TimeType
	case durationKind:
		return column.DurationType
	case structKind:
		return column.StructOf(schemaOf(n.Children))
	case listKind:
		return column.ListOf(n.Children[0].columnType())
	case mapKind:
		key := n.Children[0].Children[0].columnType()
		if key.Kind == column.Bytes {
			key = column.StringType
		}
		return column.TypeOf(reflect.MapOf(key.Go, column.AnyType.Go))
	}
	return column.AnyType
}

func schemaOf(nodes []*Node) column.Schema {
	schema := make(column.Schema, len(nodes))
	for k, n := range nodes {
		schema[k] = column.Field{Name: n.Name, Type: n.columnType(), Nullable: n.Optional}
	}
	return schema
}
