package column

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/decimal"
)

// Promote returns the type in which values of a and b come together, as in a union or a
// coalesce, or nil if there is none. [Convert] takes values there, and refuses any that would change.
//
//	integer < decimal < float
//	date < datetime < instant
func Promote(a, b *Type) *Type {
	switch {
	case a.Equal(b):
		return sharedStorage(a, b)
	case a.IsNumber() && b.IsNumber():
		return promoteNumbers(a, b)
	case a.Kind != b.Kind:
		return nil
	}
	switch a.Kind {
	case Bool:
		return BoolType
	case String:
		return StringType
	case Bytes:
		return BytesType
	case Time:
		if a.IsInstant() || b.IsInstant() {
			return TimeType
		}
		if a.IsDate() && b.IsDate() {
			return DateType
		}
		return DateTimeType
	case List:
		if elem := Promote(a.Elem, b.Elem); elem != nil {
			return ListOf(elem)
		}
	case Struct:
		return promoteStructs(a, b)
	case Opaque:
		if a.Go == b.Go {
			return promoteMaps(a, b)
		}
	}
	return nil
}

// sharedStorage returns a, which equals b, with a Storage that at every depth serves the values of both.
func sharedStorage(a, b *Type) *Type {
	if a == b {
		return a
	}
	t := *a
	if x, y := a.Storage, b.Storage; x != y {
		t.Storage = Storage{Unit: min(x.Unit, y.Unit)}
		if x.Zone == y.Zone {
			t.Storage.Zone = x.Zone
		}
	}
	t.Elem, t.Key, t.Value = sharedStorage(a.Elem, b.Elem), sharedStorage(a.Key, b.Key), sharedStorage(a.Value, b.Value)
	same := t.Storage == a.Storage && t.Elem == a.Elem && t.Key == a.Key && t.Value == a.Value
	t.Fields = slices.Clone(a.Fields)
	for k, f := range a.Fields {
		t.Fields[k].Type = sharedStorage(f.Type, b.Fields[k].Type)
		t.Fields[k].MergeTag(b.Fields[k])
		same = same && t.Fields[k].Type == f.Type && t.Fields[k].Tag == f.Tag
	}
	if same {
		return a
	}
	return &t
}

// promoteMaps keeps what two maps of one Go type both declare.
func promoteMaps(a, b *Type) *Type {
	if a.Key != nil && a.Key.Equal(b.Key) {
		if value := Promote(a.Value, b.Value); value != nil {
			return MapOf(sharedStorage(a.Key, b.Key), value)
		}
	}
	return TypeOf(a.Go)
}

func promoteNumbers(a, b *Type) *Type {
	switch {
	case a.Kind == Float || b.Kind == Float:
		return Float64Type
	case a.Kind == Opaque || b.Kind == Opaque:
		return AnyDecimalType
	case a.Kind == Decimal || b.Kind == Decimal:
		scale := max(a.Scale, b.Scale)
		return DecimalOf(min(max(a.WholeDigits(), b.WholeDigits())+scale, decimal.MaxDigits), scale)
	case a.Kind == Uint && b.Kind == Uint:
		return Uint64Type
	}
	return Int64Type
}

// WholeDigits returns the most digits before the point, for a type of kind Int, Uint or Decimal.
func (t *Type) WholeDigits() int {
	switch {
	case t.Kind == Decimal:
		return t.Precision - t.Scale
	case t.Kind == Uint && t.Go.Size() == 8:
		return 20
	}
	return [...]int{1: 3, 2: 5, 4: 10, 8: 19}[t.Go.Size()]
}

func promoteStructs(a, b *Type) *Type {
	if len(a.Fields) != len(b.Fields) {
		return nil
	}
	var fields Schema
	for k, other := range a.Fields.Pair(b.Fields) {
		f := a.Fields[k]
		if other < 0 {
			return nil
		}
		t := Promote(f.Type, b.Fields[other].Type)
		if t == nil {
			return nil
		}
		common := Field{Name: f.Name, Type: t, Nullable: true, Tag: f.Tag}
		common.MergeTag(b.Fields[other])
		fields = append(fields, common)
	}
	return StructOf(fields)
}
