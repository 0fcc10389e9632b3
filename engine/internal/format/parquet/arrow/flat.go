package arrow

import (
	"encoding/binary"
	"iter"
)

// A FlatBuffers table begins with the distance back to its vtable, which has the size of itself and of
// the table, and then the offset of each slot in the table, or 0. Strings, tables and lists
// are found by a distance forward. Strings and lists begin with their length.

// A reader finds things by their offset in data. After it has failed, it finds zeros.
type reader struct {
	data   []byte
	budget int // of tables, since damaged ones can refer to each other without end
	failed bool
}

func (r *reader) bytes(at, size int) []byte {
	if at < 0 || size < 0 || at+size > len(r.data) {
		r.failed = true
	}
	if r.failed {
		return nil
	}
	return r.data[at : at+size]
}

func (r *reader) number(at, size int) int {
	var word [4]byte
	copy(word[:], r.bytes(at, size))
	return int(int32(binary.LittleEndian.Uint32(word[:])))
}

func (r *reader) follow(at int) int { return at + r.number(at, 4) }

// slot returns where the table has the slot, or 0.
func (r *reader) slot(table, slot int) int {
	vtable := table - r.number(table, 4)
	if table == 0 || 4+2*slot >= r.number(vtable, 2) {
		return 0
	}
	if offset := r.number(vtable+4+2*slot, 2); offset != 0 {
		return table + offset
	}
	return 0
}

func (r *reader) scalar(table, slot, size, usual int) int {
	if at := r.slot(table, slot); at != 0 {
		return r.number(at, size)
	}
	return usual
}

// object returns where the string, table or list in a slot is, or 0.
func (r *reader) object(table, slot int) int {
	if at := r.slot(table, slot); at != 0 {
		return r.follow(at)
	}
	return 0
}

func (r *reader) text(table, slot int) string {
	if at := r.object(table, slot); at != 0 {
		return string(r.bytes(at+4, r.number(at, 4)))
	}
	return ""
}

// tables gives where each table of the list in a slot is.
func (r *reader) tables(table, slot int) iter.Seq[int] {
	return func(yield func(int) bool) {
		at := r.object(table, slot)
		for k := 0; at != 0 && k < r.number(at, 4); k++ {
			r.budget--
			r.failed = r.failed || r.budget < 0
			if !yield(r.follow(at + 4 + 4*k)) {
				return
			}
		}
	}
}

// A table to write has in each slot nil, a bool, byte, int16, int32, string, table or []table.
type table []any

// A builder gives every slot four bytes, which keeps everything aligned.
type builder struct{ out []byte }

func build(root table) []byte {
	b := &builder{out: make([]byte, 4)}
	b.fill(0, root)
	b.align(8)
	return b.out
}

func (b *builder) align(size int) { b.out = append(b.out, make([]byte, -len(b.out)&(size-1))...) }

// open begins an object whose first four bytes hold head, with room for some slots.
// It points the slot at from to the object, and returns the place of the first slot.
func (b *builder) open(from, head, slots int) int {
	b.align(4)
	binary.LittleEndian.PutUint32(b.out[from:], uint32(len(b.out)-from))
	b.out = binary.LittleEndian.AppendUint32(b.out, uint32(head))
	b.out = append(b.out, make([]byte, 4*slots)...)
	return len(b.out) - 4*slots
}

// fill sets the slot at a place, and appends whatever it refers to.
func (b *builder) fill(at int, value any) {
	switch value := value.(type) {
	case bool, byte, int16, int32:
		_, _ = binary.Encode(b.out[at:], binary.LittleEndian, value) // each fits a slot
	case string:
		b.open(at, len(value), 0)
		b.out = append(append(b.out, value...), 0)
	case []table:
		first := b.open(at, len(value), len(value))
		for k, t := range value {
			b.fill(first+4*k, t)
		}
	case table:
		vtable := b.vtable(value)
		first := b.open(at, len(b.out)-vtable, len(value))
		for k, x := range value {
			b.fill(first+4*k, x)
		}
	}
}

// vtable appends that of a table, and returns its place.
func (b *builder) vtable(t table) int {
	b.align(4)
	at := len(b.out)
	b.out = binary.LittleEndian.AppendUint16(b.out, uint16(4+2*len(t)))
	b.out = binary.LittleEndian.AppendUint16(b.out, uint16(4+4*len(t)))
	for k, x := range t {
		offset := 4 + 4*k
		if x == nil {
			offset = 0
		}
		b.out = binary.LittleEndian.AppendUint16(b.out, uint16(offset))
	}
	b.align(4)
	return at
}
