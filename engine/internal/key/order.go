// Package key says when values are the same key, and in what order they come.
//
// Missing values equal each other and come last in either direction, unless an [Order] says otherwise.
// NaN equals itself and is greater than any number, and -0 equals 0. Times compare by instant. Structs and
// lists compare element by element, and other Go values by what they hold or point to.
//
//   - [Compare], [Sort] and [AppendOrdered] give that order.
//   - [Hash], [Table] and [Index] give that equality, and a [Sieve] comes near it.
//   - [Common] and [Align] bring the keys of two sets to one type.
//
// Hashes and encodings are the same in every process.
package key

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/sluice/sluice/engine/internal/column"
)

// An Order is one column of a sort key.
type Order struct {
	Col        int
	Desc       bool
	NullsFirst bool
}

// Reversed returns the opposite order, also of missing values.
func (o Order) Reversed() Order { return Order{o.Col, !o.Desc, !o.NullsFirst} }

// Compare is the function [Compare] in this direction.
func (o Order) Compare(a *column.Vector, i int, b *column.Vector, j int) int {
	c := Compare(a, i, b, j)
	reverse := o.Desc
	if c != 0 && (a.IsNull(i) || b.IsNull(j)) {
		reverse = o.NullsFirst
	}
	if reverse {
		return -c
	}
	return c
}

// Ascending orders by each of cols.
func Ascending(cols []int) []Order {
	orders := make([]Order, len(cols))
	for i, c := range cols {
		orders[i].Col = c
	}
	return orders
}

const signBit = 1 << 63

// floatWord maps floats to words of the same order.
func floatWord(x float64) uint64 {
	if x != x {
		return math.MaxUint64
	}
	if x == 0 {
		return signBit
	}
	word := math.Float64bits(x)
	return word ^ (uint64(int64(word)>>63) | signBit)
}

// Compare orders value i of a and value j of b, which are stored in the same way.
func Compare(a *column.Vector, i int, b *column.Vector, j int) int {
	if x, y := a.IsNull(i), b.IsNull(j); x || y {
		return number(x) - number(y)
	}
	switch a.Type.Kind {
	case column.Bool, column.Int:
		return cmp.Compare(a.Ints[i], b.Ints[j])
	case column.Uint:
		return cmp.Compare(uint64(a.Ints[i]), uint64(b.Ints[j]))
	case column.Float:
		return cmp.Compare(floatWord(a.Floats[i]), floatWord(b.Floats[j]))
	case column.String, column.Bytes:
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	case column.Time:
		return cmp.Or(cmp.Compare(a.Ints[i], b.Ints[j]), cmp.Compare(a.Nano(i), b.Nano(j)))
	case column.Decimal:
		return a.Coefficient(i).Cmp(b.Coefficient(j))
	case column.Struct:
		for k, child := range a.Children {
			if c := Compare(child, i, b.Children[k], j); c != 0 {
				return c
			}
		}
		return 0
	case column.List:
		s, t := a.Spans[i], b.Spans[j]
		for k := range min(s.Len, t.Len) {
			if c := Compare(a.Children[0], int(s.Off+k), b.Children[0], int(t.Off+k)); c != 0 {
				return c
			}
		}
		return cmp.Compare(s.Len, t.Len)
	}
	return compareObjects(a.Objects[i], b.Objects[j])
}

func number(b bool) int {
	if b {
		return 1
	}
	return 0
}

// CompareRows orders row i of a and row j of b.
func CompareRows(a *column.Batch, i int, b *column.Batch, j int, orders []Order) int {
	for _, o := range orders {
		if c := o.Compare(a.Cols[o.Col], i, b.Cols[o.Col], j); c != 0 {
			return c
		}
	}
	return 0
}

// Marks in an ordered encoding. The end of a list sorts before a further element.
const (
	markEnd = iota
	markPresent
	markMissing
)

// AppendOrdered appends bytes that sort as value i does, and are equal only for equal keys.
// None is a prefix of another, so the encodings of several columns may be joined.
// Library types with an order of their own, such as big.Int, are only kept distinct.
func AppendOrdered(dst []byte, v *column.Vector, i int, desc bool) []byte {
	if v.IsNull(i) {
		return append(dst, markMissing)
	}
	dst = append(dst, markPresent)
	start := len(dst)
	switch v.Type.Kind {
	case column.Bool, column.Int:
		dst = binary.BigEndian.AppendUint64(dst, uint64(v.Ints[i])^signBit)
	case column.Uint:
		dst = binary.BigEndian.AppendUint64(dst, uint64(v.Ints[i]))
	case column.Float:
		dst = binary.BigEndian.AppendUint64(dst, floatWord(v.Floats[i]))
	case column.String, column.Bytes:
		dst = appendText(dst, v.Str(i))
	case column.Time:
		dst = appendInstant(dst, v.Ints[i], v.Nano(i))
	case column.Decimal:
		x := v.Coefficient(i)
		dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(x.High)^signBit), x.Low)
	case column.Struct:
		for _, child := range v.Children {
			dst = AppendOrdered(dst, child, i, false)
		}
	case column.List:
		for k := range v.Spans[i].Len {
			dst = AppendOrdered(dst, v.Children[0], int(v.Spans[i].Off+k), false)
		}
		dst = append(dst, markEnd)
	case column.Opaque:
		dst = appendObject(dst, v.Objects[i])
	}
	if desc {
		for k := start; k < len(dst); k++ {
			dst[k] = ^dst[k]
		}
	}
	return dst
}

func appendInstant(dst []byte, seconds int64, nanos int32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(seconds)^signBit), uint32(nanos))
}

// appendText ends the text with two zeros, and escapes a zero within it.
func appendText(dst []byte, s string) []byte {
	for i := range len(s) {
		dst = append(dst, s[i])
		if s[i] == 0 {
			dst = append(dst, 1)
		}
	}
	return append(dst, 0, 0)
}

// Columns returns those that orders go by.
func Columns(orders []Order) []int {
	cols := make([]int, len(orders))
	for i, o := range orders {
		cols[i] = o.Col
	}
	return cols
}
