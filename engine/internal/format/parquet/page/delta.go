package page

import (
	"encoding/binary"
	"math"

	"github.com/sluice/sluice/engine/internal/column"
)

// deltas reads DELTA_BINARY_PACKED: integers as differences, in blocks of packed miniblocks. The sums wrap
// at 64 bits and are then cut to the type's, since DuckDB packs those of INT32 wider than 32.
type deltas struct {
	data                []byte // after the current miniblock
	narrow              bool
	perMini, miniblocks int
	left                int // values after those of the current miniblock
	last                int64

	least  int64  // of the block's differences
	widths []byte // of its further miniblocks

	packed  []byte
	width   uint
	at, end int // within the miniblock
	small   []int32
}

func (d *deltas) begin(data []byte) error {
	if len(data) == 0 { // as in a page of missing values
		return nil
	}
	var header [3]uint64 // the values in a block, its miniblocks, and all values
	for i := range header {
		x, size := binary.Uvarint(data)
		if size <= 0 || x > math.MaxInt32 {
			return errHeader
		}
		header[i], data = x, data[size:]
	}
	first, size := binary.Varint(data)
	if size <= 0 || header[0] == 0 || header[1] == 0 || header[0]%(8*header[1]) != 0 {
		return errHeader
	}
	d.data, d.perMini, d.miniblocks = data[size:], int(header[0]/header[1]), int(header[1])
	if header[2] > 0 { // the first value is like a miniblock of one difference, which is 0
		d.last, d.end, d.left = first, 1, int(header[2])-1
	}
	return nil
}

func (d *deltas) nextMiniblock() error {
	if d.left == 0 {
		return ErrShort
	}
	if len(d.widths) == 0 {
		least, size := binary.Varint(d.data)
		if size <= 0 || size+d.miniblocks > len(d.data) {
			return ErrShort
		}
		d.least, d.widths, d.data = least, d.data[size:size+d.miniblocks], d.data[size+d.miniblocks:]
	}
	d.width, d.widths = uint(d.widths[0]), d.widths[1:]
	d.at, d.end = 0, min(d.perMini, d.left)
	if d.width > 64 || d.end*int(d.width) > 8*len(d.data) {
		return ErrShort
	}
	d.left -= d.end
	d.packed, d.data = d.data, d.data[min(d.perMini/8*int(d.width), len(d.data)):]
	return nil
}

// rest returns what follows the last value.
func (d *deltas) rest() ([]byte, error) {
	ahead := *d
	for ahead.left > 0 {
		if err := ahead.nextMiniblock(); err != nil {
			return nil, err
		}
	}
	return ahead.data, nil
}

// next appends the next n values to dst.
func (d *deltas) next(dst []int64, n int) ([]int64, error) {
	dst, added := Extend(dst, n)
	for out := added; len(out) > 0; {
		if d.at == d.end {
			if err := d.nextMiniblock(); err != nil {
				return dst, err
			}
		}
		step := min(len(out), d.end-d.at)
		if d.width < 32 {
			d.small, _ = Extend(d.small[:0], step)
			unpack(d.small, d.packed, d.width, d.at)
			d.last = addUp(out, d.small, d.last, d.least)
		} else {
			unpackPortable(out[:step], d.packed, d.width, d.at)
			d.last = addUp(out, out[:step], d.last, d.least)
		}
		out, d.at = out[step:], d.at+step
	}
	for i := 0; d.narrow && i < len(added); i++ {
		added[i] = int64(int32(added[i]))
	}
	return dst, nil
}

func addUp[T int32 | int64](out []int64, differences []T, sum, least int64) int64 {
	out = out[:len(differences)]
	for i, x := range differences {
		sum += least + int64(x)
		out[i] = sum
	}
	return sum
}

func (d *deltas) Read(dst *Values, n int, picks []int32) (err error) {
	dst.Words, err = d.next(dst.Words, n)
	dst.Words = keepLast(dst.Words, n, picks)
	return err
}

// sizedArrays are DELTA_LENGTH_BYTE_ARRAY. They have all their lengths, as deltas, before their bytes.
type sizedArrays struct {
	lengths deltas
	sizes   []int64
	data    []byte
	at      int
}

func (d *sizedArrays) begin(data []byte) (err error) {
	if err := d.lengths.begin(data); err != nil {
		return err
	}
	d.lengths.narrow = true
	d.data, err = d.lengths.rest()
	return err
}

func (d *sizedArrays) Read(dst *Values, n int, picks []int32) (err error) {
	if d.sizes, err = d.lengths.next(d.sizes[:0], n); err != nil {
		return err
	}
	from := len(dst.Spans)
	var added []column.Span
	dst.Spans, added = Extend(dst.Spans, n)
	for i, size := range d.sizes {
		if uint64(size) > uint64(len(d.data)-d.at) {
			return ErrShort
		}
		added[i] = column.Span{Off: uint32(d.at), Len: uint32(size)}
		d.at += int(size)
	}
	dst.Spans = keepLast(dst.Spans, n, picks)
	return dst.bind(from, d.data)
}

// prefixedArrays are DELTA_BYTE_ARRAY. Each takes its start from the one before, and adds a suffix.
type prefixedArrays struct {
	prefixes deltas
	suffixes sizedArrays
	size     int // that each must have, or 0

	shared      []int64
	endings     Values
	last, built []byte
}

func (d *prefixedArrays) begin(data []byte) error {
	if err := d.prefixes.begin(data); err != nil {
		return err
	}
	d.prefixes.narrow = true
	rest, err := d.prefixes.rest()
	if err != nil {
		return err
	}
	return d.suffixes.begin(rest)
}

func (d *prefixedArrays) Read(dst *Values, n int, picks []int32) (err error) {
	if d.shared, err = d.prefixes.next(d.shared[:0], n); err != nil {
		return err
	}
	d.endings.Reset()
	if err := d.suffixes.Read(&d.endings, n, nil); err != nil {
		return err
	}
	from, all := len(dst.Spans), picks == nil
	d.built = d.built[:0]
	for i, shared := range d.shared {
		if uint64(shared) > uint64(len(d.last)) {
			return ErrShort
		}
		d.last = append(d.last[:shared], d.endings.Bytes(i)...)
		switch {
		case d.size > 0 && len(d.last) != d.size:
			return ErrShort
		case len(d.built)+len(d.last) > math.MaxInt32:
			return errTooLong
		case len(picks) > 0 && int(picks[0]) == i:
			picks = picks[1:]
		case !all:
			continue
		}
		dst.Spans = append(dst.Spans, column.Span{Off: uint32(len(d.built)), Len: uint32(len(d.last))})
		d.built = append(d.built, d.last...)
	}
	return dst.bind(from, append(dst.Alloc(len(d.built))[:0], d.built...))
}
