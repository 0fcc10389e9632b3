// Package iter is the source that sessions run for the generics of the standard package iter.
package iter

import "iter"

func Pull[V any](seq iter.Seq[V]) (next func() (V, bool), stop func()) {
	pair, stop := Pull2(func(yield func(V, bool) bool) {
		seq(func(v V) bool { return yield(v, true) })
	})
	return func() (V, bool) {
		v, _, ok := pair()
		return v, ok
	}, stop
}

// Pull2 runs seq on a goroutine that takes turns with the caller.
func Pull2[K, V any](seq iter.Seq2[K, V]) (next func() (K, V, bool), stop func()) {
	type step struct {
		key      K
		value    V
		ok       bool
		panicked any
	}
	wanted, steps := make(chan bool), make(chan step)
	started, ended := false, false
	produce := func() {
		defer func() { steps <- step{panicked: recover()} }()
		more := true
		seq(func(k K, v V) bool {
			if more {
				steps <- step{key: k, value: v, ok: true}
				more = <-wanted
			}
			return more
		})
	}
	advance := func(more bool) step {
		switch {
		case ended || !started && !more:
			ended = true
			return step{}
		case started:
			wanted <- more
		default:
			started = true
			go produce()
		}
		s := <-steps
		ended = !s.ok
		if s.panicked != nil {
			panic(s.panicked)
		}
		return s
	}
	next = func() (K, V, bool) {
		s := advance(true)
		return s.key, s.value, s.ok
	}
	return next, func() { advance(false) }
}
