package lift

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

const writesCopy = " may change a captured variable, of which an asynchronous job has its own copy; to see the change, use Execute or an accumulator"

// Snapshot implements host.Session.
func (l *Lifter) Snapshot(code host.Code) host.Host {
	l.Compiling.Lock()
	defer l.Compiling.Unlock()
	alone := func() *gathering {
		g := l.newGathering()
		g.sparesLocks = true // They are not copied.
		return g
	}
	g := l.newGathering()
	for _, fn := range code.Funcs {
		g.root(fn)
		function := alone()
		function.root(fn)
		if function.judge(fn).Shared {
			l.Notice(titleOf(fn) + writesCopy)
		}
	}
	var readers, writers []*party
	for _, source := range code.Sources {
		reader := alone().partyOf(source)
		if reader.writes && (len(reader.closures) > 0 || len(reader.methods) > 0) {
			l.Notice("an iterator or input format" + writesCopy)
		}
		readers = append(readers, reader)
	}
	// What an output format writes is the job's result, so it keeps the session's variables. So does one that reads them after it.
	for _, format := range code.Formats {
		output := alone().partyOf(format)
		if output.writes || slices.ContainsFunc(writers, output.racesWith) {
			writers = append(writers, output)
		} else {
			readers = append(readers, output)
		}
	}
	for _, reader := range readers {
		g.add(reader.given[0].Interface())
	}

	c := &copier{gathering: g, seen: map[place]bool{}, maps: map[unsafe.Pointer]reflect.Value{}, shared: map[reflect.Type]bool{}}
	c.copyAll()
	view := rt.NewView(slices.Collect(maps.Keys(g.funcs)))
	for _, reader := range readers {
		if format := reader.given[0]; len(reader.methods) > 0 {
			view.SetReceiver(reader.methods, format.Interface(), c.moved(format).Interface())
		}
	}
	for _, writer := range writers {
		// One that has a lock is meant to run beside the cells, which may wait for it in ways that the runtime cannot see.
		view.Exempt(writer.methods, writer.given[0].Interface(), !writer.memory().hasLock)
	}
	for _, d := range g.variables {
		view.SetVariable(d.Value, c.moved(d.Value))
	}
	for _, closure := range g.closures {
		captured := closure.Captured()
		for i, v := range captured {
			captured[i] = c.moved(v)
		}
		view.SetCaptured(closure, captured)
	}
	c.finishMaps()
	return &Lifter{
		Runtime: l.Runtime, Compiler: l.Compiler, Library: l.Library, Modules: l.Modules,
		Compiling: l.Compiling, Hooks: l.Hooks, Notice: l.Notice, view: view,
	}
}

// Yield implements host.Session.
func (l *Lifter) Yield() (resume func()) { return l.view.Yield() }

// A copier copies all that some code captures. It first finds the regions of memory, and
// copies the outermost, so that a pointer to a field or a slice of a slice still leads into the same copy.
type copier struct {
	*gathering
	regions  []region
	seen     map[place]bool
	maps     map[unsafe.Pointer]reflect.Value
	unfilled []reflect.Value // the original maps whose copies are still empty
	shared   map[reflect.Type]bool
}

// A region is what a pointer or a slice refers to.
type region struct {
	start, end       uintptr
	original, copied reflect.Value // as slices
}

func (c *copier) copyAll() {
	found := c.findRegions()
	slices.SortFunc(found, func(a, b region) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	for _, s := range found {
		last := len(c.regions) - 1
		if last >= 0 && s.end <= c.regions[last].end {
			continue
		}
		s.copied = reflect.MakeSlice(s.original.Type(), s.original.Len(), s.original.Len())
		reflect.Copy(s.copied, s.original)
		c.regions = append(c.regions, s)
	}
	for _, s := range c.regions {
		if refers(s.copied.Type().Elem()) {
			eachPart(s.copied, c.move)
		}
	}
}

func (c *copier) findRegions() (found []region) {
	for values := c.captured(); len(values) > 0; {
		v := values[len(values)-1]
		values = values[:len(values)-1]
		if kind := v.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
			start, end := extentOf(v)
			if start == end || c.seen[placeOf(v)] || c.isShared(v.Type()) && !c.isVariable(v) {
				continue
			}
			c.seen[placeOf(v)] = true
			if kind != reflect.Map {
				element := v.Type().Elem()
				found = append(found, region{start: start, end: end, original: reflect.SliceAt(element, v.UnsafePointer(), int((end-start)/element.Size()))})
			}
		}
		if v.Kind() == reflect.Slice && !refers(v.Type().Elem()) || c.isOpaque(v.Type()) {
			continue
		}
		eachPart(v, func(part reflect.Value) {
			if refers(part.Type()) {
				values = append(values, part)
			}
		})
	}
	return found
}

// isVariable reports whether an address is that of a captured variable, which is copied unless it is in use by others.
func (c *copier) isVariable(address reflect.Value) bool {
	if address.Kind() != reflect.Pointer || holdsLock(address.Type().Elem()) || c.addresses.lent[address.Type().Elem()] {
		return false
	}
	return slices.ContainsFunc(c.variables, func(d *source.Decl) bool { return forge.Word(d.Value) == forge.Word(address) })
}

// isShared reports whether the job keeps the original of what a pointer, slice or map refers to:
// it is meant for several goroutines, or the address is what matters.
func (c *copier) isShared(t reflect.Type) bool {
	shared, known := c.shared[t]
	if !known {
		target := t.Elem()
		byAddress := t.Kind() == reflect.Pointer && (c.isOpaque(target) || c.addresses.compared[target] || t.Implements(errorType))
		shared = byAddress || t.Kind() != reflect.Map && holdsLock(target)
		c.shared[t] = shared
	}
	return shared
}

// plainPackages are those of the standard library whose structs are mere data.
var plainPackages = []string{"bytes", "strings", "container/list", "container/ring", "math/big", "math/rand", "math/rand/v2", "net/url", "image"}

// isOpaque reports whether t is a library's struct that may stand for more than its memory, such as a file.
func (c *copier) isOpaque(t reflect.Type) bool {
	return isLibraryStruct(c.Types, t) && !slices.Contains(plainPackages, t.PkgPath()) && !c.Modules.Has(t.PkgPath())
}

// holdsLock reports whether a t has a mutex, an atomic or their like in its own memory.
func holdsLock(t reflect.Type) bool {
	if t.Kind() != reflect.Struct && t.Kind() != reflect.Array {
		return false
	}
	return t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic" || slices.ContainsFunc(library.Parts(t), holdsLock)
}

// moved gives v as the job sees it.
func (c *copier) moved(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	c.move(copied)
	return copied
}

// move makes the references in a variable lead to the copies.
func (c *copier) move(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Slice:
		if address, found := c.addressOfCopy(v); found { // A slice begins with its pointer.
			*(*unsafe.Pointer)(forge.Address(v)) = address
		}
	case reflect.Map:
		if !c.seen[placeOf(v)] {
			return
		}
		if !c.maps[v.UnsafePointer()].IsValid() {
			c.maps[v.UnsafePointer()] = reflect.MakeMapWithSize(v.Type(), v.Len())
			c.unfilled = append(c.unfilled, forge.FromWord(v.UnsafePointer(), v.Type()))
		}
		v.Set(forge.Cast(c.maps[v.UnsafePointer()], v.Type()))
	case reflect.Interface:
		if !v.IsNil() && refers(v.Elem().Type()) {
			v.Set(c.moved(v.Elem()))
		}
	case reflect.Struct, reflect.Array:
		if refers(v.Type()) && !c.isOpaque(v.Type()) {
			eachPart(v, c.move)
		}
	}
}

func (c *copier) addressOfCopy(v reflect.Value) (address unsafe.Pointer, found bool) {
	start, end := extentOf(v)
	after, _ := slices.BinarySearchFunc(c.regions, start+1, func(s region, at uintptr) int { return cmp.Compare(s.start, at) })
	if start == end || after == 0 || c.regions[after-1].end < end {
		return nil, false
	}
	s := c.regions[after-1]
	return unsafe.Add(s.copied.UnsafePointer(), start-s.start), true
}

func (c *copier) finishMaps() {
	for ; len(c.unfilled) > 0; c.unfilled = c.unfilled[1:] {
		original := c.unfilled[0]
		copied := c.maps[original.UnsafePointer()]
		for key, element := range original.Seq2() {
			copied.SetMapIndex(c.moved(key), c.moved(element))
		}
	}
}
