package codec

import (
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
	"github.com/sluice/sluice/engine/internal/decimal"
)

// A Registry holds the user's codecs, and the names under which zones and the types of
// interface values are written. The zero value is ready, and safe for concurrent use.
type Registry struct {
	codecs sync.Map // reflect.Type to *custom
	names  sync.Map // reflect.Type to its name
	named  sync.Map // the reverse, and "zone " with a name to *time.Location
	fixed  sync.Map // fixedZone to *time.Location
	common sync.Once
}

type custom struct {
	encode func(any) ([]byte, error)
	decode func([]byte) (any, error)
}

// Register has values of type t written by encode and read by decode.
func (r *Registry) Register(t reflect.Type, encode func(any) ([]byte, error), decode func([]byte) (any, error)) {
	r.codecs.Store(t, &custom{encode, decode})
	r.Declare(t)
	if t.Kind() == reflect.Pointer && r.custom(t.Elem()) == nil {
		// A column of *T holds its values as T.
		r.codecs.Store(t.Elem(), &custom{
			func(x any) ([]byte, error) { return encode(column.Addressable(reflect.ValueOf(x)).Addr().Interface()) },
			func(data []byte) (any, error) {
				x, err := decode(data)
				if p := reflect.ValueOf(x); p.Kind() == reflect.Pointer && !p.IsNil() {
					x = p.Elem().Interface()
				}
				return x, err
			},
		})
	}
}

// Declare makes a type known, so that interface values of that type from another process can be read.
func (r *Registry) Declare(t reflect.Type) { r.name(t, t.String()) }

// Types returns the types that have been declared or written, by name. A registry
// that is given them through [Registry.Adopt] uses the same names.
func (r *Registry) Types() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for name, x := range r.named.Range {
		if t, ok := x.(reflect.Type); ok {
			types[name.(string)] = t
		}
	}
	return types
}

// Adopt declares a type under the name that it has in another process.
func (r *Registry) Adopt(name string, t reflect.Type) { r.name(t, name) }

func (r *Registry) custom(t reflect.Type) *custom {
	found, _ := r.codecs.Load(t)
	c, _ := found.(*custom)
	return c
}

// name returns the name of x. Namesakes, such as a type and its redeclaration, gain primes.
func (r *Registry) name(x any, wanted string) string {
	if name, ok := r.names.Load(x); ok {
		return name.(string)
	}
	for {
		if owner, _ := r.named.LoadOrStore(wanted, x); owner == x {
			r.names.Store(x, wanted)
			return wanted
		}
		wanted += "'"
	}
}

func (r *Registry) typeNamed(name string) (reflect.Type, error) {
	r.common.Do(func() {
		for _, x := range []any{
			false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0),
			float32(0), 0.0, time.Time{}, time.Second, date.Date{}, decimal.Decimal{}, map[string]any{},
		} {
			r.Declare(reflect.TypeOf(x))
			r.Declare(reflect.SliceOf(reflect.TypeOf(x)))
		}
		r.Declare(reflect.TypeFor[[]any]())
	})
	found, _ := r.named.Load(name)
	if t, ok := found.(reflect.Type); ok {
		return t, nil
	}
	return nil, fmt.Errorf("an interface holds a %s, which is unknown here: name it with RegisterType", name)
}

const (
	zoneUTC = iota
	zoneLocal
	zoneFixed
	zoneNamed
)

type fixedZone struct {
	name   string
	offset int
}

// zone writes the location of t.
func (e *encoder) zone(t time.Time) {
	start, end := t.ZoneBounds()
	name, offset := t.Zone()
	switch zone := t.Location(); {
	case zone == time.UTC:
		e.count(zoneUTC)
	case zone == time.Local:
		e.count(zoneLocal)
	case start.IsZero() && end.IsZero() && name == zone.String():
		e.count(zoneFixed)
		e.text(name)
		e.count(offset)
	default:
		e.count(zoneNamed)
		e.text(zone.String())
		// A function may load the same zone afresh for every row, so the first of a name stands for all.
		e.registry.named.LoadOrStore("zone "+zone.String(), zone)
	}
}

// zone returns nil for UTC.
func (d *decoder) zone() *time.Location {
	switch d.count() {
	case zoneLocal:
		return time.Local
	case zoneFixed:
		id := fixedZone{d.text(), d.count()}
		zone, ok := d.registry.fixed.Load(id)
		if !ok {
			zone, _ = d.registry.fixed.LoadOrStore(id, time.FixedZone(id.name, id.offset))
		}
		return zone.(*time.Location)
	case zoneNamed:
		name := d.text()
		if zone, ok := d.registry.named.Load("zone " + name); ok {
			return zone.(*time.Location)
		}
		zone, err := time.LoadLocation(name)
		d.fail(err)
		if err == nil {
			d.registry.named.Store("zone "+name, zone)
		}
		return zone
	}
	return nil
}
