package lift

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/symbolic"
)

var _ host.Reader = (*Lifter)(nil)

// Read implements host.Reader.
func (l *Lifter) Read(code host.Code, library host.Library) []*host.Reading {
	l.Compiling.Lock()
	defer l.Compiling.Unlock()
	readings := make([]*host.Reading, len(code.Funcs))
	var called []reflect.Value
	for i, fn := range code.Funcs {
		readings[i] = symbolic.Read(fn, nil, l.view, library)
		if readings[i] != nil {
			readings[i].Title = titleOf(fn)
		}
		if !isWhole(readings[i]) {
			called = append(called, fn)
		}
	}
	anyRead := slices.ContainsFunc(readings, func(r *host.Reading) bool { return r != nil })
	if !anyRead || slices.ContainsFunc(called, l.writesShared) {
		return nil
	}
	if inStep, withSource := l.races(code, false); inStep || withSource {
		return nil
	}
	return readings
}

// ReadWith implements host.Reader.
func (l *Lifter) ReadWith(fn reflect.Value, last []reflect.Value, library host.Library) *host.Reading {
	l.Compiling.Lock()
	defer l.Compiling.Unlock()
	return symbolic.Read(fn, last, l.view, library)
}

// isWhole reports whether every way through a function was read to its return, so that it is known to write nothing.
func isWhole(r *host.Reading) bool {
	return r != nil && !r.Partial && r.Fails.Op == host.Constant && !r.Fails.Value.Bool()
}

func (l *Lifter) writesShared(fn reflect.Value) bool {
	g := l.newGathering()
	g.root(fn)
	return g.judge(fn).Shared
}
