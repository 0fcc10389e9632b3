package page

import (
	"encoding/binary"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
)

// newFixed returns the decoder of values that each take size bytes.
func newFixed(data []byte, t meta.Type, size int) Decoder {
	switch {
	case HasSpans(t):
		return &fixedArrays{data: data, size: size}
	case size == 4:
		return &plainWords[int32]{View[int32](data)}
	}
	return &plainWords[int64]{View[int64](data)}
}

type plainWords[T int32 | int64] struct{ words []T }

func (d *plainWords[T]) Read(dst *Values, n int, picks []int32) error {
	if n > len(d.words) {
		return ErrShort
	}
	var added []int64
	words := d.words[:n]
	d.words = d.words[n:]
	if picks != nil {
		dst.Words, added = Extend(dst.Words, len(picks))
		for k, i := range picks {
			added[k] = int64(words[i])
		}
		return nil
	}
	dst.Words, added = Extend(dst.Words, n)
	switch words := any(words).(type) {
	case []int64:
		copy(added, words)
	case []int32:
		widen(added, words)
	}
	return nil
}

func widenPortable(out []int64, words []int32) {
	for i, x := range words {
		out[i] = int64(x)
	}
}

type fixedArrays struct {
	data     []byte
	size, at int
}

func (d *fixedArrays) Read(dst *Values, n int, picks []int32) error {
	if n*d.size > len(d.data)-d.at {
		return ErrShort
	}
	from := len(dst.Spans)
	var added []column.Span
	dst.Spans, added = Extend(dst.Spans, n)
	for i := range added {
		added[i] = column.Span{Off: uint32(d.at + i*d.size), Len: uint32(d.size)}
	}
	d.at += n * d.size
	dst.Spans = keepLast(dst.Spans, n, picks)
	return dst.bind(from, d.data)
}

// plainArrays each have their length before them.
type plainArrays struct {
	data []byte
	at   int
}

func (d *plainArrays) Read(dst *Values, n int, picks []int32) error {
	data, at, from := d.data, d.at, len(dst.Spans)
	if 4*n > len(data)-at {
		return ErrShort
	}
	var added []column.Span
	dst.Spans, added = Extend(dst.Spans, n)
	for i := range added {
		if at+4 > len(data) {
			return ErrShort
		}
		size := binary.LittleEndian.Uint32(data[at : at+4])
		added[i] = column.Span{Off: uint32(at + 4), Len: size}
		at += 4 + int(size)
	}
	if at > len(data) {
		return ErrShort
	}
	d.at, dst.Spans = at, keepLast(dst.Spans, n, picks)
	return dst.bind(from, data)
}

type bools struct {
	runs Runs
	bits []int32
}

func (d *bools) Read(dst *Values, n int, picks []int32) (err error) {
	if d.bits, err = d.runs.Pick(d.bits[:0], n, picks); err != nil {
		return err
	}
	var added []int64
	dst.Words, added = Extend(dst.Words, len(d.bits))
	widen(added, d.bits)
	return nil
}

// interleave undoes BYTE_STREAM_SPLIT: it puts together values whose first bytes all come first, then their second bytes, and so on.
func interleave(data []byte, size int) []byte {
	out, n := make([]byte, len(data)), len(data)/size
	for k := 0; k < size && n > 0; k++ {
		for i, b := range data[k*n:][:n] {
			out[i*size+k] = b
		}
	}
	return out
}

// AppendPlain appends the values from..to in the plain encoding.
func AppendPlain(dst []byte, v *Values, from, to int, t meta.Type) []byte {
	var added []byte
	switch t {
	case meta.Boolean:
		dst, added = Extend(dst, (to-from+7)/8)
		clear(added)
		for i, x := range v.Words[from:to] {
			added[i/8] |= byte(x) << (i % 8)
		}
	case meta.Int32, meta.Float:
		dst, added = Extend(dst, 4*(to-from))
		narrow := View[int32](added)
		for i, x := range v.Words[from:to] {
			narrow[i] = int32(x)
		}
	case meta.Int64, meta.Double:
		dst = append(dst, View[byte](v.Words[from:to])...)
	default:
		for i := from; i < to; i++ {
			if t == meta.ByteArray {
				dst = binary.LittleEndian.AppendUint32(dst, v.Spans[i].Len)
			}
			dst = append(dst, v.Bytes(i)...)
		}
	}
	return dst
}
