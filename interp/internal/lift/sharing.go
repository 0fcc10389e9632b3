package lift

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/effects"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

// LiftCode implements host.Session.
func (l *Lifter) LiftCode(ctx context.Context, code host.Code) (lifted host.Lifted, inStep bool, err error) {
	j, err := l.newJob(ctx, code.Funcs)
	if err != nil {
		return nil, false, err
	}
	l.Compiling.Lock()
	defer l.Compiling.Unlock()
	inStep, withSource := l.races(code, j.sequential != "")
	if j.sequential == "" && (inStep || withSource) {
		j.sequential = "this job is slow: it runs row by row on one goroutine, because its source or callback may change a variable that its functions capture"
		for i := range j.functions {
			j.functions[i].Shared = true
		}
	}
	return j, inStep, nil
}

// races reports whether the callback has variables in common with the rest of the code, and whether a source
// has with the functions, while one of the two writes. functionsWrite says whether the functions do.
func (l *Lifter) races(code host.Code, functionsWrite bool) (withCallback, withSource bool) {
	if len(code.Sources) == 0 && code.Callback == nil {
		return false, false
	}
	functions := &party{gathering: l.newGathering(), writes: functionsWrite, writesAny: functionsWrite}
	for _, fn := range code.Funcs {
		functions.root(fn)
	}
	callback := l.newGathering().partyOf(code.Callback)
	withCallback = callback.racesWith(functions)
	for _, input := range code.Sources {
		reader := l.newGathering().partyOf(input)
		withSource = withSource || reader.racesWith(functions)
		withCallback = withCallback || reader.racesWith(callback)
	}
	return withCallback, withSource
}

// A party is some of a job's code, which may run beside the rest.
type party struct {
	*gathering
	// methods are those by which the engine calls a format that is no function.
	methods []*rt.Func
	// writes says whether it may change what it captures, and writesAny that there is no telling which part.
	writes, writesAny bool
	reached           *memory // nil until it is needed
}

// formatMethods are the methods that the engine calls on input and output formats.
var formatMethods = []string{"Read", "Split", "Open", "WriteRecord", "Close"}

// partyOf gathers a callback, an iterator or a format, which may be nil.
func (g *gathering) partyOf(code any) *party {
	p := &party{gathering: g}
	if code == nil {
		return p
	}
	g.add(code)
	t := reflect.TypeOf(code)
	if t.Name() == "" && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if forged := g.Types.Forged(t); forged != nil {
		for _, m := range slices.Concat(forged.Methods, forged.PointerMethods) {
			if closure := rt.ClosureOf(m.Func); closure != nil && slices.Contains(formatMethods, m.Name) {
				p.methods = append(p.methods, closure.Func)
			}
		}
	}
	p.writesAny = g.opaqueState || len(p.methods) == 0 && reflect.TypeOf(code).NumMethod() > 0
	p.writes = p.mayWrite(nil)
	return p
}

// mayWrite reports whether the party may change what it captures, apart from some variables.
func (p *party) mayWrite(ignored map[*source.Decl]bool) bool {
	return p.writesAny || slices.ContainsFunc(slices.Concat(p.methods, distinct(slices.Clone(p.held))), func(f *rt.Func) bool {
		subject := p.subject(f)
		subject.IsMethod, subject.Ignored = slices.Contains(p.methods, f), ignored
		return effects.Judge(subject).Shared
	})
}

// racesWith reports whether either of two parties may write memory that they have in common.
func (p *party) racesWith(other *party) bool {
	if !p.writes && !other.writes || len(p.memory().extents) == 0 || !p.memory().overlaps(other.memory()) {
		return false
	}
	return p.mayWriteInto(other.memory()) || other.mayWriteInto(p.memory())
}

func (p *party) mayWriteInto(theirs *memory) bool {
	if !p.writes || p.writesAny {
		return p.writes
	}
	apart := map[*source.Decl]bool{}
	for _, d := range p.variables {
		apart[d] = !p.memoryOf(p.view.Variable(d.Value)).overlaps(theirs)
	}
	return p.mayWrite(apart)
}

func (p *party) memory() *memory {
	if p.reached == nil {
		p.reached = p.memoryOf(slices.Concat(p.captured(), p.importedVariables)...)
	}
	return p.reached
}

// A memory is all that some values lead to, short of what is inside a library's structs.
type memory struct {
	extents []extent // in the order of their starts
	hasLock bool
}

// An extent is a range of addresses.
type extent struct{ start, end uintptr }

func (l *Lifter) memoryOf(values ...reflect.Value) *memory {
	m, seen, targets := new(memory), map[place]bool{}, typeSet{}
	for len(values) > 0 {
		v := values[len(values)-1]
		values = values[:len(values)-1]
		if kind := v.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
			start, end := extentOf(v)
			if start == end || seen[placeOf(v)] {
				continue
			}
			seen[placeOf(v)], targets[v.Type().Elem()] = true, true
			m.extents = append(m.extents, extent{start, end})
		}
		if isLibraryStruct(l.Types, v.Type()) || v.Kind() == reflect.Slice && !refers(v.Type().Elem()) {
			continue
		}
		eachPart(v, func(part reflect.Value) {
			if refers(part.Type()) {
				values = append(values, part)
			}
		})
	}
	slices.SortFunc(m.extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for t := range targets {
		m.hasLock = m.hasLock || holdsLock(t)
	}
	return m
}

func (m *memory) overlaps(other *memory) bool {
	for ours, theirs := m.extents, other.extents; len(ours) > 0 && len(theirs) > 0; {
		switch {
		case ours[0].end <= theirs[0].start:
			ours = ours[1:]
		case theirs[0].end <= ours[0].start:
			theirs = theirs[1:]
		default:
			return true
		}
	}
	return false
}

// extentOf gives the memory that a pointer or a slice refers to. A map counts as one byte.
func extentOf(v reflect.Value) (start, end uintptr) {
	switch start = v.Pointer(); {
	case start == 0:
		return 0, 0
	case v.Kind() == reflect.Map:
		return start, start + 1
	case v.Kind() == reflect.Slice:
		return start, start + uintptr(v.Cap())*v.Type().Elem().Size()
	}
	return start, start + v.Type().Elem().Size()
}
