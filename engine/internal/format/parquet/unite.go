package parquet

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/names"
)

func namesOf(nodes []*Node) []string {
	all := make([]string, len(nodes))
	for k, n := range nodes {
		all[k] = n.Name
	}
	return all
}

// match returns for each of known its place among found, or -1, and the places that are left over.
func match(known, found []*Node) (at, unknown []int) {
	return names.Pair(namesOf(known), namesOf(found))
}

// unite returns columns that hold the values of both a and b, which it leaves unchanged.
func unite(a, b []*Node, file string) []*Node {
	at, unknown := match(a, b)
	out := make([]*Node, len(a))
	for i, k := range at {
		n := *a[i]
		out[i] = &n
		if k < 0 {
			n.Optional = true
		} else {
			n.widen(b[k], file)
		}
	}
	for _, k := range unknown {
		n := *b[k]
		n.Optional = n.Optional || len(a) > 0
		out = append(out, &n)
	}
	return out
}

// widen makes n hold the values of other too. It changes none of n's children, but replaces them.
func (n *Node) widen(other *Node, file string) {
	either := func(kinds ...kind) bool { return slices.Contains(kinds, n.Kind) && slices.Contains(kinds, other.Kind) }
	n.Optional = n.Optional || other.Optional
	switch {
	case other.Kind == nullKind || n.Kind == unsupported:
	case n.Kind == nullKind || other.Kind == unsupported:
		name, given := n.Name, n.Given
		*n = *other
		n.Name, n.Given, n.Optional = name, given, true
	case n.Kind == conflicting:
	case either(structKind):
		n.Children = unite(n.Children, other.Children, file)
	case either(listKind) || either(mapKind):
		item := *n.Children[0]
		item.widen(other.Children[0], file)
		n.Children = []*Node{&item}
	case n.Kind == other.Kind && !either(decimalKind), either(dateKind, dateTimeKind, instantKind),
		either(intKind, uintKind, floatKind, decimalKind), either(stringKind, bytesKind, uuidKind):
		n.Problem = cmp.Or(n.Problem, other.Problem)
		n.promote(other)
	default:
		n.Problem = fmt.Sprintf("it is %s in %s, but %s in an earlier file", other.columnType(), file, n.columnType())
		n.Kind, n.Children = conflicting, nil
	}
}

// promote gives a leaf the type in which its values and those of another come together.
func (n *Node) promote(other *Node) {
	a, b := n.ownType(), other.ownType()
	t := cmp.Or(column.Promote(a, b), column.StringType) // text and bytes
	n.Mixed, n.Storage = n.Mixed || !a.Equal(b), t.Storage
	switch {
	case t.Kind == column.Decimal:
		n.Kind, n.Precision, n.Scale = decimalKind, t.Precision, t.Scale
	case t.IsDecimal():
		n.Kind, n.Precision = decimalKind, max(n.Precision, other.Precision)
	case a.Equal(b) && n.Kind == other.Kind:
	case t.Numeric():
		n.Kind, n.Bits = map[column.Kind]kind{column.Int: intKind, column.Uint: uintKind, column.Float: floatKind}[t.Kind], 64
		if n.Kind == other.Kind && a.Kind == b.Kind {
			n.Bits = max(a.Go.Bits(), b.Go.Bits())
		}
	case t.IsInstant():
		n.Kind = instantKind
	case t.Kind == column.Time:
		n.Kind = dateTimeKind
	default:
		n.Kind = stringKind
	}
}

// declare has the values within n cast, wherever the engine's conversion would not take them to
// the type want. It reports whether they need to be read as that type, rather than converted later.
func (n *Node) declare(want *column.Type) (needed bool) {
	isText := slices.Contains([]kind{stringKind, bytesKind, uuidKind, nullKind}, n.Kind)
	switch {
	case n.Kind == unsupported:
	case n.Kind == conflicting:
		n.declared, n.Problem = want, ""
	case want.Kind == column.String && !isText:
		n.declared = column.StringType
	case n.Kind == stringKind && parses(want), n.tooWide() && want.Numeric():
		n.declared = want
	case n.Kind == listKind && want.Kind == column.List:
		return n.Children[0].declare(want.Elem)
	case n.Kind == mapKind && want.Go.Kind() == reflect.Map:
		return n.Children[0].Children[1].declare(column.TypeOf(want.Go.Elem()))
	case n.Kind == structKind && want.Kind == column.Struct:
		index := names.NewIndex(namesOf(n.Children))
		for _, f := range want.Fields {
			if k, err := index.FindField(f.Name); err == nil && n.Children[k].declare(f.Type) {
				needed = true
			}
		}
	}
	return needed || n.Mixed || n.declared != nil
}

// parses reports whether text becomes a value of type t as it would in a CSV file.
func parses(t *column.Type) bool {
	return t.IsDecimal() || !t.Unmarshals() && (t.Numeric() || t.Kind == column.Bool || t.Kind == column.Time)
}

// givenType returns the type that the option Types gives the column, or nil.
func (n *Node) givenType() *column.Type {
	given, own := n.Given.Type(), n.ownType()
	switch {
	case given == nil:
	case given.IsDecimal() && own.Kind == column.Decimal, given.Go == own.Go:
		return own
	case given.IsDecimal() && (n.Kind == intKind || n.Kind == uintKind):
		return column.DecimalOf(own.WholeDigits(), 0)
	case given.IsInstant() && own.IsDate():
		return column.DateTimeType
	}
	return given
}

func (n *Node) clone() *Node {
	out := *n
	out.Children = slices.Clone(n.Children)
	for k, child := range out.Children {
		out.Children[k] = child.clone()
	}
	return &out
}
