package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/encoding"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// extend lengthens s by n, and also returns the new part.
func extend[T any](s []T, n int) (all, added []T) {
	all = slices.Grow(s, n)[:len(s)+n]
	return all, all[len(s):]
}

func appendConverted[From int32 | uint32 | float32, To int64 | float64](dst []To, src []From) []To {
	dst, added := extend(dst, len(src))
	for i, x := range src {
		added[i] = To(x)
	}
	return dst
}

// integer returns value i of a page of integers.
func integer(values *encoding.Values, i int) int64 {
	if values.Kind() == encoding.Int32 {
		return int64(values.Int32()[i])
	}
	return values.Int64()[i]
}

// byteString returns value i of a page of byte arrays.
func byteString(values *encoding.Values, i int) []byte {
	if values.Kind() == encoding.FixedLenByteArray {
		data, size := values.FixedLenByteArray()
		return data[i*size : (i+1)*size]
	}
	data, offsets := values.ByteArray()
	return data[offsets[i]:offsets[i+1]]
}

// appendValues appends the values from..to of a page to v, which has the leaf's type. It copies them.
func (n *Node) appendValues(v *column.Vector, values *encoding.Values, from, to int) error {
	integers := n.Kind == intKind || n.Kind == uintKind
	switch physical := values.Kind(); {
	case integers && physical == encoding.Int64:
		v.Ints = append(v.Ints, values.Int64()[from:to]...)
	case n.Kind == intKind:
		v.Ints = appendConverted(v.Ints, values.Int32()[from:to])
	case n.Kind == uintKind:
		v.Ints = appendConverted(v.Ints, values.Uint32()[from:to])
	case physical == encoding.Double:
		v.Floats = append(v.Floats, values.Double()[from:to]...)
	case physical == encoding.Float:
		v.Floats = appendConverted(v.Floats, values.Float()[from:to])
	case physical == encoding.ByteArray && (n.Kind == stringKind || n.Kind == bytesKind):
		data, offsets := values.ByteArray()
		if len(v.Data)+int(offsets[to]-offsets[from]) > math.MaxInt32 {
			return errors.New("one batch of its values holds more than 2 GB")
		}
		shift := uint32(len(v.Data)) - offsets[from]
		var added []column.Span
		v.Spans, added = extend(v.Spans, to-from)
		for i := range added {
			added[i] = column.Span{Off: offsets[from+i] + shift, Len: offsets[from+i+1] - offsets[from+i]}
		}
		v.Data = append(v.Data, data[offsets[from]:offsets[to]]...)
	case n.Kind == timeKind && physical == encoding.Int64:
		switch stamps := values.Int64()[from:to]; n.Unit { // constants, so that nothing divides
		case time.Millisecond:
			appendInstants(v, stamps, func(x int64) (int64, int64) { return x / 1e3, x % 1e3 * 1e6 })
		case time.Microsecond:
			appendInstants(v, stamps, func(x int64) (int64, int64) { return x / 1e6, x % 1e6 * 1e3 })
		default:
			appendInstants(v, stamps, func(x int64) (int64, int64) { return x / 1e9, x % 1e9 })
		}
		return nil
	default:
		for i := from; i < to; i++ {
			if err := n.appendValue(v, values, i); err != nil {
				return err
			}
		}
		return nil
	}
	v.Len += to - from
	return nil
}

func appendInstants(v *column.Vector, stamps []int64, split func(int64) (seconds, nanos int64)) {
	for _, x := range stamps {
		seconds, nanos := split(x)
		if nanos == 0 && v.Nanos == nil {
			v.Ints, v.Len = append(v.Ints, seconds), v.Len+1
		} else {
			appendInstant(v, seconds, nanos)
		}
	}
}

func appendInstant(v *column.Vector, seconds, nanos int64) {
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+1e9
	}
	v.AppendInstant(seconds, int32(nanos), nil)
}

func (n *Node) appendValue(v *column.Vector, values *encoding.Values, i int) error {
	switch n.Kind {
	case nullKind:
		v.AppendNull()
	case boolKind:
		v.AppendInt(int64(values.Boolean()[i/8] >> (i % 8) & 1))
	case dateKind:
		v.AppendInstant(integer(values, i)*86400, 0, nil)
	case durationKind:
		v.AppendInt(integer(values, i) * int64(n.Unit))
	case timeKind:
		if values.Kind() != encoding.Int96 {
			return errors.New("a timestamp is not stored in 64 or 96 bits")
		}
		// A Julian day, and nanoseconds. Spark lets its microseconds wrap when it writes a far year, and so must we.
		const epochDay = 2440588
		x := values.Int96()[i]
		nanos := int64(x[0]) | int64(x[1])<<32
		micros := (int64(int32(x[2]))-epochDay)*86400e6 + nanos/1e3
		appendInstant(v, micros/1e6, micros%1e6*1e3+nanos%1e3)
	case floatKind:
		v.AppendFloat(halfFloat(binary.LittleEndian.Uint16(byteString(values, i))))
	case uuidKind:
		id := byteString(values, i)
		v.AppendString(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
	case decimalKind:
		return n.appendDecimal(v, values, i)
	case jsonKind:
		if n.declared == nil {
			x, err := json.Decode(byteString(values, i))
			v.AppendObject(x)
			return err
		}
		fallthrough
	default:
		v.AppendBytes(byteString(values, i))
	}
	return nil
}

func halfFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		return math.NaN()
	}
	if bits>>15 == 1 {
		return -f
	}
	return f
}

// unscaled returns a decimal's digits as an int64, or as a big.Int if they need one.
func unscaled(values *encoding.Values, i int) (int64, *big.Int) {
	if k := values.Kind(); k == encoding.Int32 || k == encoding.Int64 {
		return integer(values, i), nil
	}
	raw := byteString(values, i) // big-endian two's complement
	var small int64
	if len(raw) > 0 {
		small = int64(int8(raw[0])) >> 7
	}
	for _, b := range raw {
		if small<<8>>8 != small {
			large := new(big.Int).SetBytes(raw)
			if raw[0] >= 0x80 {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
			}
			return 0, large
		}
		small = small<<8 | int64(b)
	}
	return small, nil
}

func (n *Node) appendDecimal(v *column.Vector, values *encoding.Values, i int) error {
	small, large := unscaled(values, i)
	if n.declared == nil && large == nil && n.Scale <= 22 && -1<<53 <= small && small <= 1<<53 {
		v.AppendFloat(math.Copysign(scalar.Scale(uint64(max(small, -small)), uint(n.Scale)), float64(small)))
		return nil
	}
	text := strconv.AppendInt(nil, small, 10)
	if large != nil {
		text = large.Append(nil, 10)
	}
	if sign := 0; n.Scale > 0 {
		if text[0] == '-' {
			sign = 1
		}
		text = slices.Insert(text, sign, slices.Repeat([]byte{'0'}, max(0, n.Scale+1+sign-len(text)))...)
		text = slices.Insert(text, len(text)-n.Scale, '.')
	}
	if parser := (cell.Parser{Type: v.Type, Reading: scalar.Reading{Mark: scalar.Point}}); !parser.Append(v, text) {
		return errors.New(parser.Refusal(text))
	}
	return nil
}

// appendIndexed appends the entries of a dictionary that indexes name.
func appendIndexed(v, dictionary *column.Vector, indexes []int32) {
	// Strings point into the dictionary, unless the vector has text of its own.
	shared := dictionary.Data[:len(dictionary.Data):len(dictionary.Data)]
	if kind := v.Type.Kind; kind != column.String && kind != column.Bytes || v.Len > 0 || dictionary.Null != nil {
		v.AppendRows(dictionary, indexes)
		return
	}
	v.Data, v.Len = shared, len(indexes)
	v.Spans, _ = extend(v.Spans, len(indexes))
	for i, k := range indexes {
		v.Spans[i] = dictionary.Spans[k]
	}
}
