package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
	"github.com/sluice/sluice/engine/internal/format/parquet/page"
)

const secondsPerDay = 24 * 60 * 60

// leafType returns the type that interpret gives. JSON and the widest decimals are text until they are cast.
func (n *Node) leafType() *column.Type {
	if n.Kind == jsonKind || n.tooWide() {
		return column.StringType
	}
	return n.ownType()
}

// interpret gives stored values their meaning, as a vector of t, which is the leafType.
// It works in their memory, and in that of nanos.
func (n *Node) interpret(t *column.Type, stored *page.Values, nanos *[]int32) (v *column.Vector, err error) {
	v = &column.Vector{Type: t, Len: stored.Len()}
	switch {
	case v.Len == 0:
	case n.Kind == nullKind:
		return nil, damaged("a column of the type NULL has a value")
	case n.tooWide():
		v = n.spellDecimals(stored)
	case page.HasSpans(n.physical):
		err = n.interpretBytes(v, stored, nanos)
	case n.physical == meta.Double:
		v.Floats = page.View[float64](stored.Words)
	case n.physical == meta.Float:
		v.Floats = page.View[float64](stored.Words)
		for i, bits := range stored.Words {
			v.Floats[i] = float64(math.Float32frombits(uint32(bits)))
		}
	default:
		v.Ints = stored.Words
		err = n.interpretIntegers(v, nanos)
	}
	return v, err
}

func (n *Node) interpretIntegers(v *column.Vector, nanos *[]int32) error {
	switch ints, unit := v.Ints, n.Storage.Unit; n.Kind {
	case intKind, uintKind:
		return n.checkBits(v)
	case dateKind:
		for i := range ints {
			ints[i] *= secondsPerDay
		}
	case timeOfDayKind, durationKind:
		limit := math.MaxInt64 / int64(unit)
		for i := 0; i < len(ints) && unit > 1; i++ {
			if ints[i] > limit || ints[i] < -limit {
				return fmt.Errorf("%d times %s does not fit time.Duration, which holds 292 years", ints[i], unit)
			}
			ints[i] *= int64(unit)
		}
	case dateTimeKind, instantKind:
		*nanos, _ = page.Extend((*nanos)[:0], len(ints))
		if splitTimes(ints, *nanos, unit) {
			v.Nanos = *nanos
		}
	}
	return nil
}

// checkBits makes sure that integers have no more bits than the schema says.
func (n *Node) checkBits(v *column.Vector) error {
	if n.Kind == uintKind && n.physical == meta.Int32 {
		for i := range v.Ints {
			v.Ints[i] &= math.MaxUint32
		}
	}
	if n.Bits == 8*page.SizeOf(n.physical, 0) {
		return nil
	}
	for _, x := range v.Ints {
		if !column.Fits(x, v.Type.Kind, n.Bits) {
			return damaged("%d does not fit its type %s", x, v.Type)
		}
	}
	return nil
}

// splitTimes turns counts of a unit into seconds and nanoseconds, and reports whether any has a fraction.
func splitTimes(times []int64, nanos []int32, unit time.Duration) bool {
	nanos = nanos[:len(times)]
	var fractions int32
	switch unit { // each loop has its constant, so that nothing divides
	case time.Millisecond:
		for i, x := range times {
			times[i], nanos[i] = splitTime(x, 1e3)
			fractions |= nanos[i]
		}
	case time.Microsecond:
		for i, x := range times {
			times[i], nanos[i] = splitTime(x, 1e6)
			fractions |= nanos[i]
		}
	default:
		for i, x := range times {
			times[i], nanos[i] = splitTime(x, 1e9)
			fractions |= nanos[i]
		}
	}
	return fractions != 0
}

func splitTime(x, perSecond int64) (seconds int64, nanos int32) {
	sign := x >> 63 // flipping the bits of a negative number makes the division round down
	seconds = int64(uint64(x^sign)/uint64(perSecond)) ^ sign
	return seconds, int32((x - seconds*perSecond) * (1e9 / perSecond))
}

func (n *Node) interpretBytes(v *column.Vector, stored *page.Values, nanos *[]int32) error {
	stored.Words = column.Grow(stored.Words, v.Len)
	switch room := stored.Words[:v.Len]; n.Kind {
	case decimalKind:
		v.Ints = room
		return readCoefficients(v, stored)
	case floatKind:
		v.Floats = page.View[float64](room)
		for i := range v.Floats {
			v.Floats[i] = halfFloat(binary.LittleEndian.Uint16(stored.Bytes(i)))
		}
	case dateTimeKind:
		*nanos, _ = page.Extend((*nanos)[:0], v.Len)
		v.Ints, v.Nanos = room, *nanos
		for i := range v.Ints {
			v.Ints[i], v.Nanos[i] = int96Time(stored.Bytes(i))
		}
	case uuidKind:
		v.Spans, v.Data = stored.Spans, stored.Alloc(uuidLength * v.Len)[:0]
		for i := range v.Spans {
			v.Data = appendUUID(v.Data, stored.Bytes(i))
			v.Spans[i] = column.Span{Off: uint32(uuidLength * i), Len: uuidLength}
		}
	default:
		v.Spans, v.Data = stored.Spans, stored.Data
	}
	return nil
}

// int96Time reads nanoseconds and a Julian day. Spark lets its microseconds wrap when it writes a far year, and so must we.
func int96Time(raw []byte) (seconds int64, nanos int32) {
	const epochDay = 2440588
	withinDay, day := int64(binary.LittleEndian.Uint64(raw)), int64(int32(binary.LittleEndian.Uint32(raw[8:])))
	micros, rest := withinDay/1e3, withinDay%1e3
	if rest < 0 {
		micros, rest = micros-1, rest+1e3
	}
	seconds, nanos = splitTime((day-epochDay)*secondsPerDay*1e6+micros, 1e6)
	return seconds, nanos + int32(rest)
}

const uuidLength = 36

func appendUUID(dst, id []byte) []byte {
	for _, part := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, part), '-')
	}
	return hex.AppendEncode(dst, id[10:])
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

// readCoefficients fills a vector of decimals from numbers in two's complement, highest byte first.
func readCoefficients(v *column.Vector, stored *page.Values) error {
	data := stored.Data
	for i, s := range stored.Spans {
		var x decimal.Int128
		switch at := int(s.Off); {
		case s.Len-1 < 8 && at+8 <= len(data):
			x = decimal.Widen(int64(binary.BigEndian.Uint64(data[at:])) >> ((64 - 8*s.Len) & 63))
		case s.Len-9 < 8:
			x.High = int64(binary.BigEndian.Uint64(data[at:])) >> ((128 - 8*s.Len) & 63)
			x.Low = binary.BigEndian.Uint64(data[at+int(s.Len)-8:])
		default:
			var fits bool
			x, fits = decimal.FromBig(bigCoefficient(stored.Bytes(i)))
			if !fits {
				return damaged("a decimal has more digits than its type")
			}
		}
		v.Ints[i] = int64(x.Low)
		if v.High == nil && x.High != int64(x.Low)>>63 {
			v.High = make([]int64, v.Len)
			for k, low := range v.Ints[:i] {
				v.High[k] = low >> 63
			}
		}
		if v.High != nil {
			v.High[i] = x.High
		}
	}
	return nil
}

func bigCoefficient(raw []byte) *big.Int {
	x := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return x
}

// spellDecimals returns decimals as text, with every place.
func (n *Node) spellDecimals(stored *page.Values) *column.Vector {
	v := column.New(column.StringType, stored.Len())
	var text []byte
	for i := range stored.Len() {
		var x *big.Int
		if page.HasSpans(n.physical) {
			x = bigCoefficient(stored.Bytes(i))
		} else {
			x = big.NewInt(stored.Words[i])
		}
		text = x.Append(text[:0], 10)
		if sign := number(x.Sign() < 0); n.Scale > 0 {
			text = slices.Insert(text, sign, slices.Repeat([]byte{'0'}, max(0, n.Scale+1+sign-len(text)))...)
			text = slices.Insert(text, len(text)-n.Scale, '.')
		}
		v.AppendBytes(text)
	}
	return v
}
