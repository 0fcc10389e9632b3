package lift

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"reflect"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/modules"
	"github.com/sluice/sluice/interp/internal/native"
	"github.com/sluice/sluice/interp/internal/plugins"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

// A parcel is what Pack sends. The receiver runs Program in its own session, which
// gives it twins of the types, variables and functions, and then reads Data into them.
type parcel struct {
	Program string
	Moved   []source.Move
	Data    []byte
	Imports modules.Shipment
	// Plugin is what the receiver would compile for the functions among the values.
	Plugin     []byte
	PluginName string
}

// Pack implements host.Host.
func (l *Lifter) Pack(ctx context.Context, values []any) ([]byte, error) {
	for _, fn := range functionsAmong(values) {
		if err := l.checkShippable(fn); err != nil {
			return nil, fmt.Errorf("%s cannot run on a cluster: %w", titleOf(fn), err)
		}
	}
	p, err := l.makeParcel(values)
	if err != nil {
		return nil, err
	}
	// Opening the parcel here proves that it opens, and gives the very source that the receiver will look for.
	twins, err := l.openParcel(p)
	if err != nil {
		return nil, fmt.Errorf("the job's functions cannot be shipped: %w", err)
	}
	if err := l.addPlugin(ctx, p, functionsAmong(twins)); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil && l.Compiler.Mode == native.Always {
		return nil, fmt.Errorf("--native always: %w", err)
	} else if err != nil {
		l.Compiler.NoticeOnce("this job's functions are interpreted on the cluster, which is slow, because " + native.FirstLine(err))
	}
	l.Compiling.Lock()
	defer l.Compiling.Unlock()
	if p.Imports, err = l.Modules.Ship(); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = gob.NewEncoder(&out).Encode(p)
	return out.Bytes(), err
}

func (l *Lifter) addPlugin(ctx context.Context, p *parcel, funcs []reflect.Value) (err error) {
	prepared := l.prepare(funcs)
	if prepared.obstacle == errOff {
		return nil
	}
	if prepared.obstacle != nil {
		return prepared.obstacle
	}
	if err := l.Compiler.Build(ctx, prepared.unit); err != nil {
		return err
	}
	p.PluginName = prepared.unit.Name
	p.Plugin, err = plugins.Read(prepared.unit.Source)
	return err
}

func (l *Lifter) checkShippable(fn reflect.Value) error {
	if _, err := l.makeParcel([]any{fn.Interface()}); err != nil {
		return err
	}
	l.Compiling.Lock()
	defer l.Compiling.Unlock()
	g := l.newGathering()
	if g.root(fn); g.judge(fn).Shared {
		return fmt.Errorf("it may change a captured variable, which each worker has its own copy of; use an accumulator (ctx.AddLong) or an aggregate instead")
	}
	return nil
}

func functionsAmong(values []any) (funcs []reflect.Value) {
	for _, value := range values {
		if fn := reflect.ValueOf(value); fn.Kind() == reflect.Func && !fn.IsNil() {
			funcs = append(funcs, fn)
		}
	}
	return funcs
}

func (l *Lifter) makeParcel(values []any) (*parcel, error) {
	l.Compiling.Lock()
	defer l.Compiling.Unlock()
	g := l.newGathering()
	g.kinds.opensLibraries = true
	for _, value := range values {
		if t, isType := value.(reflect.Type); isType {
			g.dynamicType(t)
			g.box(t)
		} else {
			g.add(value)
		}
	}
	g.finish()
	g.checkComparisons()
	program := g.generate()
	if g.unshippable != "" {
		return nil, fmt.Errorf("%s", g.unshippable)
	}
	p := &parcel{Program: program.text, Moved: program.moves}
	var err error
	p.Data, err = encode(l, program, values)
	return p, err
}

// openParcel gives the values of a parcel. Its declarations stay out of the session's scope.
func (l *Lifter) openParcel(p *parcel) ([]any, error) {
	l.Compiling.Lock()
	defer l.Compiling.Unlock()
	if err := l.Modules.Receive(l.Compiler.Context(), p.Imports); err != nil {
		return nil, err
	}
	l.Modules.Serve(l.Compiler.Context())
	code, err := split.Parse(p.Program, source.Place{Origin: &source.Origin{File: "shipped code", Moved: p.Moved}, Line: 1})
	if err != nil {
		return nil, err
	}
	unit, err := check.NewScope(l.Library).Check(code, nil)
	if err != nil {
		return nil, err
	}
	program, err := lower.NewLinker(l.Library, l.Runtime).Lower(unit, map[string]any{source.Fail: rt.Fail}, nil)
	if err != nil {
		return nil, err
	}
	program.Commit(nil)
	unit.Commit(program.TypeText)
	for fn, slot := range program.Funcs {
		if fn.Name() == tableName {
			return decode(l, slot.Value().Interface().(table), p.Data)
		}
	}
	return nil, fmt.Errorf("the shipped code has no %s", tableName)
}

// A shippedFunc is a function from Unpack. Its values never change, so it is lifted once for all jobs.
type shippedFunc struct {
	function
	loop host.Loop // nil if it is interpreted
}

// Unpack implements host.Host.
func (l *Lifter) Unpack(packed []byte) ([]any, error) {
	var p parcel
	if err := gob.NewDecoder(bytes.NewReader(packed)).Decode(&p); err != nil {
		return nil, fmt.Errorf("reading the shipped functions: %w", err)
	}
	values, err := l.openParcel(&p)
	if err != nil {
		return nil, err
	}
	funcs := functionsAmong(values)
	prepared, loops := l.prepare(funcs), make([]host.Loop, len(funcs))
	// A worker of another platform names the plugin otherwise, and interprets.
	if unit := prepared.unit; unit != nil && unit.Name == p.PluginName && (plugins.Cached(unit.Source) || plugins.Put(unit.Source, p.Plugin) == nil) {
		if linked, err := unit.Link(nil); err == nil {
			loops = linked
		}
	}
	for i, fn := range funcs {
		l.shipped.Store(forge.Word(fn), &shippedFunc{prepared.functions[i], loops[i]})
	}
	return values, nil
}

// shippedJob gives the job of functions that all came from Unpack, or else nil.
func (l *Lifter) shippedJob(ctx context.Context, funcs []reflect.Value) *job {
	j := &job{lifter: l, preparation: &preparation{}}
	var loops []host.Loop
	for _, fn := range funcs {
		found, ok := l.shipped.Load(forge.Word(fn))
		if !ok {
			return nil
		}
		j.functions, loops = append(j.functions, found.(*shippedFunc).function), append(loops, found.(*shippedFunc).loop)
	}
	j.ctx, j.cancel = context.WithCancel(ctx)
	j.loops.Store(&loops)
	return j
}
