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
	if plugin := l.prepare(functionsAmong(twins)).plugin; plugin != nil {
		if err = l.buildAndWait(ctx, plugin.Source); err == nil {
			p.PluginName = plugin.Name
			p.Plugin, err = plugins.Read(plugin.Source)
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil && l.mode == modeAlways {
			return nil, fmt.Errorf("--native always: %w", plugin.inUsersTerms(err))
		} else if err != nil {
			l.noticeOnce("this job's functions are interpreted on the cluster, which is slow, because " + firstLine(plugin.inUsersTerms(err)))
		}
	}
	l.compiling.Lock()
	defer l.compiling.Unlock()
	if p.Imports, err = l.modules.Ship(); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = gob.NewEncoder(&out).Encode(p)
	return out.Bytes(), err
}

func (l *Lifter) checkShippable(fn reflect.Value) error {
	if _, err := l.makeParcel([]any{fn.Interface()}); err != nil {
		return err
	}
	if l.prepare([]reflect.Value{fn}).functions[0].Shared {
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
	l.compiling.Lock()
	defer l.compiling.Unlock()
	g := l.newGathering()
	for _, value := range values {
		if t, isType := value.(reflect.Type); isType {
			g.dynamicType(t)
			g.box(t)
		} else if value != nil {
			g.dynamicValue(reflect.ValueOf(value))
		}
	}
	g.checkComparisons()
	program := g.generate(nil, asProgram)
	if g.unspeakable != "" {
		return nil, fmt.Errorf("%s", g.unspeakable)
	}
	p := &parcel{Program: program.Text, Moved: program.moves}
	var err error
	p.Data, err = encode(l, program, values)
	return p, err
}

// openParcel gives the values of a parcel. Its declarations stay out of the session's scope.
func (l *Lifter) openParcel(p *parcel) ([]any, error) {
	l.compiling.Lock()
	defer l.compiling.Unlock()
	if err := l.modules.Receive(l.life, p.Imports); err != nil {
		return nil, err
	}
	l.library.Instantiate = func(expression source.Text) (any, error) { return l.modules.Instance(l.life, expression) }
	code, err := split.Parse(p.Program, source.Place{Origin: &source.Origin{File: "shipped code", Moved: p.Moved}, Line: 1})
	if err != nil {
		return nil, err
	}
	unit, err := check.NewScope(l.library).Check(code, nil)
	if err != nil {
		return nil, err
	}
	program, err := lower.NewLinker(l.library, l.Runtime).Lower(unit, map[string]any{source.Fail: rt.Fail}, nil)
	if err != nil {
		return nil, err
	}
	program.Commit()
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
	native *native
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
	prepared := l.prepare(functionsAmong(values))
	var compiled *native
	// A worker of another platform names the plugin otherwise, and interprets.
	if plugin := prepared.plugin; plugin != nil && plugin.Name == p.PluginName && (plugins.Cached(plugin.Source) || plugins.Put(plugin.Source, p.Plugin) == nil) {
		compiled, _ = l.load(plugin)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range prepared.functions {
		l.shipped[uintptr(forge.Word(f.value))] = &shippedFunc{f, compiled}
	}
	return values, nil
}

// liftShipped gives the job of functions that all came from Unpack, or else nil.
func (l *Lifter) liftShipped(ctx context.Context, funcs []reflect.Value) *job {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.shipped) == 0 {
		return nil
	}
	j := &job{lifter: l, preparation: &preparation{}}
	loops := make([]host.Loop, len(funcs))
	var compiled *native
	for i, fn := range funcs {
		shipped := l.shipped[uintptr(forge.Word(fn))]
		if shipped == nil {
			return nil
		}
		if shipped.native != nil && shipped.obstacle == "" {
			compiled, loops[i] = shipped.native, shipped.native.loops[shipped.root]
		}
		j.functions = append(j.functions, function{Verdict: shipped.Verdict, root: i})
	}
	j.ctx, j.cancel = context.WithCancel(ctx)
	if j.loops.Store(&loops); compiled != nil {
		j.release = compiled.watch(j.ctx)
	}
	return j
}
