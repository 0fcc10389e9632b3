// Package page decodes and encodes the bodies of Parquet's pages, many values at a time.
//
//   - codec.go compresses and decompresses them.
//   - [Runs] reads levels and dictionary codes, and [AppendRuns] writes them.
//   - missing.go turns the levels of a flat column into a mark for each missing value, and moves the other values to their places.
//   - A [Decoder] reads values in any other encoding (plain.go, delta.go, alp.go) into [Values], which know no logical type.
//   - A [Dictionary] makes codes of values, and codes.go looks codes up and selects by them.
//
// The loops in assembly each have a portable twin. That of Snappy is the library's decoder.
package page

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
)

// ErrShort reports a page that does not hold what its header says.
var ErrShort = errors.New("the data is damaged: a page has too few values")

var (
	errRange   = errors.New("the data is damaged: a level or a dictionary code is out of range")
	errHeader  = errors.New("the data is damaged: the values of a page have a malformed header")
	errTooLong = errors.New("one batch of its values holds more than 2 GB")
)

// Values are as a file stores them. Numbers and bools are Words: the bits of those
// of 32 are extended with their sign. The other types are Spans of Data.
type Values struct {
	Words []int64
	Spans []column.Span
	Data  []byte

	// Alloc returns memory for text that no page holds in one piece.
	Alloc func(size int) []byte
	owned bool // Data came from Alloc, and may be added to
}

// Len returns the number of values.
func (v *Values) Len() int { return len(v.Words) + len(v.Spans) }

// Bytes returns value i of Spans.
func (v *Values) Bytes(i int) []byte { return v.Data[v.Spans[i].Off:][:v.Spans[i].Len] }

// Reset empties v. The memory of Words and Spans is used again, and that of Data is not.
func (v *Values) Reset() { *v = Values{Words: v.Words[:0], Spans: v.Spans[:0], Alloc: v.Alloc} }

// bind takes in the Spans from the given one on, which refer to data.
func (v *Values) bind(from int, data []byte) error {
	switch {
	case from == len(v.Spans):
		return nil
	case from == 0:
		v.Data, v.owned = data[:len(data):len(data)], false
		return nil
	case len(data) > 0 && len(data) == len(v.Data) && &data[0] == &v.Data[0]:
		return nil
	}
	if added := textSize(v.Spans[from:]); !v.owned || len(v.Data)+added > cap(v.Data) {
		size := textSize(v.Spans[:from]) + added
		if size > math.MaxInt32 {
			return errTooLong
		}
		if v.owned {
			size = min(2*size, math.MaxInt32)
		}
		v.Data, v.owned = moveText(v.Alloc(size)[:0], v.Data, v.Spans[:from]), true
	}
	v.Data = moveText(v.Data, data, v.Spans[from:])
	return nil
}

func textSize(spans []column.Span) (size int) {
	for _, s := range spans {
		size += int(s.Len)
	}
	return size
}

// moveText appends the text of spans to dst, and points them at it.
func moveText(dst, src []byte, spans []column.Span) []byte {
	for i, s := range spans {
		spans[i].Off = uint32(len(dst))
		dst = append(dst, src[s.Off:s.Off+s.Len]...)
	}
	return dst
}

// Extend lengthens s by n, and also returns the new part, which holds anything.
func Extend[T any](s []T, n int) (all, added []T) {
	all = column.Grow(s, n)[:len(s)+n]
	return all, all[len(s):]
}

// Keep moves the elements at picks, which ascend, to the start of s. A nil s stays nil.
func Keep[T any](s []T, picks []int32) []T {
	if s == nil {
		return nil
	}
	gatherPortable(s, s, picks)
	return s[:len(picks)]
}

// keepLast applies picks, unless they are nil, to the last n elements of s.
func keepLast[T any](s []T, n int, picks []int32) []T {
	if picks == nil {
		return s
	}
	return s[:len(s)-n+len(Keep(s[len(s)-n:], picks))]
}

// A Decoder reads the values of one page.
type Decoder interface {
	// Read passes over the next n values. It appends to dst those at picks, which
	// ascend, or all if picks is nil. Spans may refer to the page.
	Read(dst *Values, n int, picks []int32) error
}

// NewDecoder returns a decoder of data, which does not use a dictionary.
// length is that of a FixedLenByteArray.
func NewDecoder(data []byte, encoding meta.Encoding, t meta.Type, length int) (Decoder, error) {
	size := SizeOf(t, length)
	switch integer := t == meta.Int32 || t == meta.Int64; {
	case encoding == meta.Plain && t == meta.Boolean:
		return &bools{runs: Runs{width: 1, limit: 2, packed: data, left: 8 * len(data)}}, nil
	case encoding == meta.Plain && t == meta.ByteArray:
		return &plainArrays{data: data}, nil
	case encoding == meta.Plain:
		return newFixed(data, t, size), nil
	case encoding == meta.RLE && t == meta.Boolean:
		runs, _, err := CutSized(data)
		return &bools{runs: NewRuns(runs, 1, 2)}, err
	case encoding == meta.ByteStreamSplit && size > 0:
		if len(data)%size != 0 {
			return nil, ErrShort
		}
		return newFixed(interleave(data, size), t, size), nil
	case encoding == meta.DeltaBinaryPacked && integer:
		d := &deltas{narrow: t == meta.Int32}
		return d, d.begin(data)
	case encoding == meta.DeltaLengthByteArray && t == meta.ByteArray:
		d := &sizedArrays{}
		return d, d.begin(data)
	case encoding == meta.DeltaByteArray && (t == meta.ByteArray || t == meta.FixedLenByteArray):
		d := &prefixedArrays{size: size}
		return d, d.begin(data)
	case encoding == meta.ALP && (t == meta.Float || t == meta.Double):
		return newScaledFloats(data, size)
	}
	return nil, fmt.Errorf("the Parquet encoding number %d is not supported for this type", encoding)
}

// SizeOf returns the bytes of each value of a type, or 0 if they vary or are less than one.
func SizeOf(t meta.Type, length int) int {
	switch t {
	case meta.Int32, meta.Float:
		return 4
	case meta.Int64, meta.Double:
		return 8
	case meta.Int96:
		return 12
	case meta.FixedLenByteArray:
		return length
	}
	return 0
}

// HasSpans reports whether values of a type are Spans.
func HasSpans(t meta.Type) bool {
	return t == meta.Int96 || t == meta.ByteArray || t == meta.FixedLenByteArray
}

// CutSized cuts off the start of data, whose size stands before it.
func CutSized(data []byte) (part, rest []byte, err error) {
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, ErrShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}
