package rt

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// Hooks are what compiled code calls in this package. A plugin imports nothing
// of Sluice, so it spells the same type, and sees each of its objects as a bare pointer.
type Hooks = struct {
	// Poll ends the goroutine if its Run has stopped. Otherwise it gives the signal, which needs no second look.
	Poll func() uint32
	// CheckDepth is Poll that also stops endless recursion.
	CheckDepth func()
	// Do does an *Upcall.
	Do func(upcall, operands unsafe.Pointer)
	// Caught gives the *Panic for what recover returned.
	Caught func(value any) unsafe.Pointer
	// Unwind makes some *deferredCalls for a *Panic or, without one, for a goroutine that is ending.
	Unwind func(deferred, panicked unsafe.Pointer)
	// Entrance gives the slow path of a *Closure that compiled code has made.
	Entrance func(closure unsafe.Pointer) unsafe.Pointer
	// Fit asks a *Target for the first word of a dynamic type.
	Fit func(target, descriptor unsafe.Pointer) unsafe.Pointer

	Equal      func(descriptor, a, b unsafe.Pointer) bool
	MapFind    func(descriptor, m, key unsafe.Pointer) (unsafe.Pointer, bool)
	MapPlace   func(descriptor, m, key unsafe.Pointer) unsafe.Pointer
	MapDelete  func(descriptor, m, key unsafe.Pointer)
	RangeMap   func(descriptor, m unsafe.Pointer) (entries unsafe.Pointer)
	NextEntry  func(entries unsafe.Pointer) (key, element unsafe.Pointer)
	SwitchCode uintptr
}

// NewHooks returns the Hooks, which are the same for every session.
func NewHooks() Hooks {
	return Hooks{
		Poll: pollCompiled, CheckDepth: checkDepth, Unwind: unwindCompiled, NextEntry: nextEntry,
		Equal: forge.Equal, MapFind: forge.MapFind, MapPlace: forge.MapPlace, MapDelete: forge.MapDelete, SwitchCode: forge.SwitchCode,

		Do:       func(upcall, operands unsafe.Pointer) { (*Upcall)(upcall).do(operands) },
		Caught:   func(value any) unsafe.Pointer { return unsafe.Pointer(currentThread().caught(value)) },
		Entrance: func(closure unsafe.Pointer) unsafe.Pointer { return (*Closure)(closure).entrance() },
		Fit:      func(target, descriptor unsafe.Pointer) unsafe.Pointer { return (*Target)(target).word(descriptor) },
		RangeMap: func(descriptor, m unsafe.Pointer) unsafe.Pointer {
			return unsafe.Pointer(forge.FromWord(m, forge.TypeOf(descriptor)).MapRange())
		},
	}
}

func pollCompiled() uint32 {
	signal := attention.signal.Load()
	if t := currentThread(); t.run.stopped.Load() {
		t.poll()
		return ^signal // Its grace runs out only if it keeps asking.
	}
	return signal
}

func checkDepth() {
	if forge.StackUsed() > StackLimit {
		currentThread().stop(ErrOverflow)
	}
	pollCompiled()
}

func unwindCompiled(deferred, panicked unsafe.Pointer) {
	t := currentThread()
	if panicked == nil {
		t.abandon((*deferredCalls)(deferred))
	} else if p := t.unwind((*deferredCalls)(deferred), (*Panic)(panicked)); p != nil {
		t.escape(p)
	}
}

func nextEntry(entries unsafe.Pointer) (key, element unsafe.Pointer) {
	if !(*reflect.MapIter)(entries).Next() {
		return nil, nil
	}
	return forge.EntryOf((*reflect.MapIter)(entries))
}

// An Upcall is an Op as compiled code asks for it, where the work is rare or has rules of the session's.
// Its operands are a struct of the arguments and then the results.
type Upcall struct {
	Op          Op
	Args, Gives []reflect.Type
}

func (e *Upcall) do(operands unsafe.Pointer) {
	var offset uintptr
	next := func(t reflect.Type) reflect.Value {
		align := uintptr(t.Align())
		at := (offset + align - 1) &^ (align - 1)
		offset = at + t.Size()
		return forge.At(unsafe.Add(operands, at), t)
	}
	args := make(values, len(e.Args), len(e.Args)+2)
	for i, t := range e.Args {
		args[i] = next(t)
	}
	var results values
	t := currentThread()
	if p := t.try(func() { results = e.Op(args) }); p != nil {
		t.escape(p)
	}
	for i, t := range e.Gives {
		forge.Store(next(t), results[i])
	}
}

// A Dynamic tells compiled code how an interface holds one concrete type. It changes when the type gains a method.
type Dynamic struct {
	// First is the first word of the interface, or nil if the type no longer implements it.
	First unsafe.Pointer
	// Others is nil, or the *Target that knows the type's earlier forms.
	Others unsafe.Pointer
}

type dynamics struct {
	sync.Mutex
	byTypes    map[[2]reflect.Type]*Dynamic
	generation int32
}

// Dynamic gives the one Dynamic of a concrete type in an interface.
func (r *Runtime) Dynamic(concrete, into reflect.Type) *Dynamic {
	d := &r.dynamics
	d.Lock()
	defer d.Unlock()
	key := [2]reflect.Type{concrete, into}
	if d.byTypes == nil {
		d.byTypes = map[[2]reflect.Type]*Dynamic{}
	}
	if d.byTypes[key] == nil {
		d.byTypes[key] = new(Dynamic)
		d.byTypes[key].set(r.Types, concrete, into)
	}
	return d.byTypes[key]
}

func (d *Dynamic) set(types *typemap.Map, concrete, into reflect.Type) {
	if d.Others == nil && types.HasOtherForms(concrete) {
		d.Others = unsafe.Pointer(&Target{types: types, typ: concrete})
	}
	d.First = firstWord(types.Current(concrete), types.Current(into))
}

func (d *dynamics) refresh(types *typemap.Map) {
	d.Lock()
	defer d.Unlock()
	if d.generation == types.Generation() {
		return
	}
	d.generation = types.Generation()
	for key, dynamic := range d.byTypes {
		dynamic.set(types, key[0], key[1])
	}
}
