// Package ship moves a plan to another process of this program.
//
// A plan is plain data, but for the Go types, functions and values in it. Those are
// set aside, and the session's host packs them all in one go.
//
//	plan.go      a job's nodes and codecs
//	datum.go     any part of a plan, in a form that encoding/gob can write
//	sources.go   sources, and the files that they must find
//	values.go    Go types and the user's values
//	standins.go  what travels in place of a compiled program's own types
package ship

import (
	"bytes"
	"context"
	"encoding/gob"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/format/csv"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/format/lake"
	"github.com/sluice/sluice/engine/internal/format/output"
	"github.com/sluice/sluice/engine/internal/format/parquet"
	"github.com/sluice/sluice/engine/internal/format/table"
	"github.com/sluice/sluice/engine/internal/format/text"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/values"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// A Builder makes the parts of a plan that only package engine can.
type Builder interface {
	StartHost() error
	Host() host.Host
	Codecs() *codec.Registry
	RegisterType(t reflect.Type, encode, decode any) error
	Generator(call string, format any, at vfs.Location) (source.Source, error)
}

var register = sync.OnceFunc(func() {
	all := []any{
		values.Sequence{}, &table.Source{}, &json.Source{}, &parquet.Source{}, &lake.Source{}, csv.Format{}, text.Format{},
		stage.ToClient{}, &output.File{}, csv.Output{}, json.Output{}, text.Output{}, parquet.Output{},
	}
	for _, x := range all {
		gob.Register(x)
	}
})

// Marshal encodes a value that may hold a [Plan] or an untyped source.
func Marshal(v any) ([]byte, error) {
	register()
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(v)
	return out.Bytes(), err
}

// Unmarshal is the inverse of [Marshal].
func Unmarshal(data []byte, v any) error {
	register()
	return gob.NewDecoder(bytes.NewReader(data)).Decode(v)
}

// A Plan is a job's nodes and codecs, ready for [Marshal].
type Plan struct {
	Roots      datum
	Pointed    []datum           // what the pointers in those lead to
	Listings   map[int64]listing // by the node that reads the files
	Types      map[string]value  // those that interface values may hold
	Registered []value
	Packed     []byte
}

// Pack prepares the finished plan of a job. Its sources must be [Portable] or [stage.Elsewhere].
// compiled says that the host cannot send the program's own types, so the plan does without them where it can.
func Pack(ctx context.Context, j *job.Job, roots []*plan.Node, compiled bool) (*Plan, error) {
	p, aside := &Plan{Types: map[string]value{}, Listings: map[int64]listing{}}, newPacker(j.Codecs)
	aside.standIns = compiled
	for _, n := range plan.Walk(roots...) {
		read, _ := n.Op.(plan.Read)
		l, err := listingOf(ctx, read.Source)
		if err != nil {
			return nil, err
		}
		p.Listings[n.ID] = l
		aside.encode(reflect.ValueOf(&n).Elem()) // inputs first, so that a long plan does not nest deeply
	}
	p.Roots = aside.encode(reflect.ValueOf(roots))
	if aside.err != nil {
		return nil, aside.err
	}
	p.Pointed = aside.pointed
	aside.standIns = false // an interface value's type is a part of it
	types := j.Codecs.Types()
	for _, name := range slices.Sorted(maps.Keys(types)) {
		p.Types[name] = aside.value(types[name])
	}
	for _, v := range j.Registered {
		p.Registered = append(p.Registered, aside.value(v))
	}
	var err error
	if len(aside.values) > 0 {
		p.Packed, err = j.Host.Pack(ctx, aside.values)
	}
	return p, err
}

// Unpack builds the plan again, and fills the builder's codecs.
func (p *Plan) Unpack(b Builder) ([]*plan.Node, error) {
	aside := newPacker(b.Codecs())
	aside.builder, aside.pointed = b, p.Pointed
	if p.Packed != nil {
		err := b.StartHost()
		if err == nil {
			aside.values, err = b.Host().Unpack(p.Packed)
		}
		if err != nil {
			return nil, err
		}
	}
	for name, t := range p.Types {
		b.Codecs().Adopt(name, aside.goType(t))
	}
	for call := range slices.Chunk(p.Registered, 3) {
		if err := b.RegisterType(aside.goType(call[0]), aside.unpack(call[1]), aside.unpack(call[2])); err != nil {
			return nil, err
		}
	}
	var roots []*plan.Node
	aside.decode(p.Roots, reflect.ValueOf(&roots).Elem())
	return roots, aside.err
}
