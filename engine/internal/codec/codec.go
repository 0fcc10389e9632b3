// Package codec turns batches into bytes and back, for spill files and for other processes.
//
// Vectors are written as their slices. Opaque values are walked by reflection, and a type in
// the [Registry] is written by its own functions wherever it occurs. The format is private to
// one build of the program, and is not for storage.
//
// A value comes back as it was. Where bytes cannot promise that, as for a function, a file or an
// error, a codec from [NewLocal] keeps the value in memory, and one from [New] refuses it.
package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
)

// A Codec encodes batches of one schema. It may be used by several goroutines at once.
type Codec struct {
	schema   column.Schema
	registry *Registry
	kept     *kept // nil if the bytes are for another process
}

// New returns a codec whose bytes any process of this program can read. The registry may be nil.
func New(schema column.Schema, registry *Registry) *Codec {
	if registry == nil {
		registry = new(Registry)
	}
	return &Codec{schema: schema, registry: registry}
}

// NewLocal returns a codec whose bytes only it can read, and which takes any value.
func NewLocal(schema column.Schema, registry *Registry) *Codec {
	c := New(schema, registry)
	c.kept = &kept{pointers: map[column.Reference]int{}}
	return c
}

// Append appends the encoding of b to dst. The error names a type that cannot be encoded.
func (c *Codec) Append(dst []byte, b *column.Batch) ([]byte, error) {
	e := encoder{registry: c.registry, kept: c.kept, out: dst}
	e.count(b.Len)
	for i, v := range b.Cols {
		e.vector(tight(v))
		if e.err != nil {
			return nil, fmt.Errorf("column %s: %w", c.schema[i].Name, e.err)
		}
	}
	return e.out, nil
}

// Decode is the inverse of [Codec.Append]. The batch does not refer to data.
func (c *Codec) Decode(data []byte) (*column.Batch, error) {
	d := decoder{registry: c.registry, kept: c.kept, in: data}
	b := &column.Batch{Len: d.count()}
	for _, f := range c.schema {
		b.Cols = append(b.Cols, d.vector(f.Type, b.Len))
		if d.err != nil {
			return nil, fmt.Errorf("column %s: %w", f.Name, d.err)
		}
	}
	if len(d.in) > 0 {
		d.fail(errDamaged)
	}
	return b, d.err
}

var errDamaged = errors.New("the encoded rows are damaged")

// An encoder and a decoder keep their first error, and do no harm after it.
type (
	encoder struct {
		registry *Registry
		out      []byte
		kept     *kept
		depth    int
		inKey    bool
		written  map[column.Reference]int // each with its number
		alive    []any                    // the same, so that no address is used again meanwhile
		err      error
	}
	decoder struct {
		registry *Registry
		kept     *kept
		in       []byte
		read     []reflect.Value // pointers, maps and slices, by number
		err      error
	}
)

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (d *decoder) fail(err error) {
	if d.err == nil && err != nil {
		d.err, d.in = err, nil
	}
}

func (e *encoder) word(x uint64) { e.out = binary.AppendUvarint(e.out, x) }
func (e *encoder) count(n int)   { e.word(uint64(n)) }
func (e *encoder) text(s string) { e.count(len(s)); e.out = append(e.out, s...) }

func (e *encoder) flag(b bool) bool {
	if b {
		e.word(1)
	} else {
		e.word(0)
	}
	return b
}

func (d *decoder) word() uint64 {
	x, n := binary.Uvarint(d.in)
	if n <= 0 {
		d.fail(errDamaged)
		return 0
	}
	d.in = d.in[n:]
	return x
}

func (d *decoder) count() int   { return int(d.word()) }
func (d *decoder) flag() bool   { return d.word() != 0 }
func (d *decoder) text() string { return string(d.bytes(d.count())) }

func (d *decoder) bytes(n int) []byte {
	if n < 0 || n > len(d.in) {
		d.fail(errDamaged)
		return nil
	}
	b := d.in[:n:n]
	d.in = d.in[n:]
	return b
}

func (e *encoder) vector(v *column.Vector) {
	putSlice(e, v.Null)
	if v.Type.Kind == column.Opaque || e.registry.custom(v.Type.Go) != nil {
		variable := reflect.New(v.Type.Go).Elem()
		for _, i := range v.Present() {
			variable.Set(reflect.ValueOf(v.Value(int(i))))
			e.value(variable)
		}
		return
	}
	putSlice(e, v.Ints)
	putSlice(e, v.Floats)
	putSlice(e, v.Spans)
	putSlice(e, v.Data)
	putSlice(e, v.Nanos)
	putSlice(e, v.High)
	if v.Type.Kind == column.Time && v.Len > 0 {
		perRow := e.flag(v.Zones != nil)
		for i := 0; i == 0 || perRow && i < v.Len; i++ {
			if i == 0 || e.flag(v.Zones[i] != v.Zones[i-1]) {
				e.zone(v.Time(i))
			}
		}
	}
	for _, child := range v.Children {
		e.count(child.Len)
		e.vector(child)
	}
}

func (d *decoder) vector(t *column.Type, n int) *column.Vector {
	v := &column.Vector{Type: t, Len: n, Null: getSlice[bool](d)}
	if t.Kind == column.Opaque || d.registry.custom(t.Go) != nil {
		return d.values(v)
	}
	v.Ints, v.Floats, v.Spans = getSlice[int64](d), getSlice[float64](d), getSlice[column.Span](d)
	v.Data, v.Nanos, v.High = getSlice[byte](d), getSlice[int32](d), getSlice[int64](d)
	if t.Kind == column.Time && n > 0 {
		perRow := d.flag()
		zone := d.zone()
		v.Zone = zone
		if perRow {
			v.Zones = make([]*time.Location, len(v.Ints))
			for i := range v.Zones {
				if i > 0 && d.flag() {
					zone = d.zone()
				}
				v.Zones[i] = zone
			}
		}
	}
	for _, f := range t.Fields {
		v.Children = append(v.Children, d.vector(f.Type, d.count()))
	}
	if t.Kind == column.List {
		v.Children = append(v.Children, d.vector(t.Elem, d.count()))
	}
	return v
}

// values reads a vector that was written value by value. Only the nulls of shape are known.
func (d *decoder) values(shape *column.Vector) *column.Vector {
	v := column.New(shape.Type, 0)
	for i := 0; i < shape.Len && d.err == nil; i++ {
		if shape.IsNull(i) {
			v.AppendNull()
			continue
		}
		variable := reflect.New(shape.Type.Go).Elem()
		d.value(variable)
		d.fail(v.AppendValue(variable.Interface()))
	}
	return v
}

// tight drops unused text and list elements, but spares a copy where there is next to none.
func tight(v *column.Vector) *column.Vector {
	clipped := *v
	clipped.Data = slices.Clip(v.Data)
	return clipped.Compact()
}
