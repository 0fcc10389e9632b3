// Package lift serves the engine as its host.
package lift

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/rt"
)

// A Lifter is the host.Host of a session.
type Lifter struct{ *rt.Runtime }

// New returns a Lifter.
func New(mode string, lib *library.Library, runtime *rt.Runtime, compiling sync.Locker, notice func(string)) (*Lifter, error) {
	return &Lifter{runtime}, nil
}

func (l *Lifter) Close() {}
func (l *Lifter) Trace() (lines []string) {
	for _, step := range rt.Escaped() {
		lines = append(lines, step.String())
	}
	return lines
}
func (l *Lifter) Lift(context.Context, []reflect.Value) (host.Lifted, error) {
	return interpreted{}, nil
}
func (l *Lifter) Explain(reflect.Value, []reflect.Value) string { return "interpreted" }
func (l *Lifter) Pack(context.Context, []any) ([]byte, error)   { return nil, errors.ErrUnsupported }
func (l *Lifter) Unpack([]byte) ([]any, error)                  { return nil, errors.ErrUnsupported }

type interpreted struct{}

func (interpreted) Loop(int) host.Loop    { return nil }
func (interpreted) WritesShared(int) bool { return false }
func (interpreted) WritesArgs(int) bool   { return true }
func (interpreted) Close()                {}
