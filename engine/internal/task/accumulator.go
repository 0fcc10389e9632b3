package task

import (
	"fmt"
	"maps"
	"strings"
)

// Kind names the method that fills an accumulator.
type Kind string

// The kinds of accumulator.
const (
	Long      Kind = "AddLong"
	Double    Kind = "AddDouble"
	Min       Kind = "AddMin"
	Max       Kind = "AddMax"
	Average   Kind = "AddAverage"
	Histogram Kind = "AddHistogram"
)

// An Accumulator is a partial result, which merges with others of its kind.
type Accumulator struct {
	Kind   Kind
	N      int64
	X      float64
	Counts map[int]int64
}

// Accumulators is a set of them by name. The zero value is empty. It is not safe for concurrent use.
type Accumulators struct {
	ByName map[string]*Accumulator
	err    error
}

func (s *Accumulators) add(name string, more Accumulator) *Accumulator {
	a := s.ByName[name]
	if a == nil {
		if s.ByName == nil {
			s.ByName = map[string]*Accumulator{}
		}
		a = &Accumulator{Kind: more.Kind, N: more.N, X: more.X, Counts: map[int]int64{}}
		maps.Copy(a.Counts, more.Counts)
		s.ByName[strings.Clone(name)] = a
		return a
	}
	switch sum := a.N + more.N; {
	case a.Kind != more.Kind:
		s.err = fmt.Errorf("accumulator %q is filled by both %s and %s: give each its own name", name, a.Kind, more.Kind)
	case (sum > a.N) != (more.N > 0):
		s.err = fmt.Errorf("accumulator %q overflows int64: use AddDouble", name)
	case a.Kind == Min:
		a.X = min(a.X, more.X)
	case a.Kind == Max:
		a.X = max(a.X, more.X)
	case more.Counts != nil && a.Kind == Histogram:
		for value, n := range more.Counts {
			a.Counts[value] += n
		}
	default:
		a.N, a.X = sum, a.X+more.X
	}
	return a
}

// Merge adds other to s, and reports any misuse of either.
func (s *Accumulators) Merge(other *Accumulators) error {
	for name, a := range other.ByName {
		s.add(name, *a)
	}
	if s.err == nil {
		s.err = other.err
	}
	return s.err
}

// Values gives each result as an int64, a float64 or a map[int]int64.
func (s *Accumulators) Values() map[string]any {
	values := make(map[string]any, len(s.ByName))
	for name, a := range s.ByName {
		switch a.Kind {
		case Long:
			values[name] = a.N
		case Average:
			values[name] = a.X / float64(a.N)
		case Histogram:
			values[name] = maps.Clone(a.Counts)
		default:
			values[name] = a.X
		}
	}
	return values
}
