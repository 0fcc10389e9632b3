package rt

import "sync/atomic"

// turns lets one thread at a time use the session's variables: that of the running cell, or
// one that calls an output format of an asynchronous job. A thread gives up its turn while it waits.
type turns struct {
	taken  chan struct{} // holds a value while some thread has the turn
	holder atomic.Pointer[thread]
}

// takeTurn waits for the turn, unless the thread's Run stops or needless is closed first.
func (t *thread) takeTurn(needless <-chan struct{}) (taken bool) {
	turns := &t.run.runtime.turns
	select {
	case turns.taken <- struct{}{}:
	default:
		select {
		case turns.taken <- struct{}{}:
		case <-needless:
			return false
		case <-t.run.ctx.Done():
			return false
		}
	}
	turns.holder.Store(t)
	return true
}

// release ends t's turn, and reports whether it had one.
func (turns *turns) release(t *thread) bool {
	if t == nil || !turns.holder.CompareAndSwap(t, nil) {
		return false
	}
	<-turns.taken
	return true
}

// yield gives up the thread's turn, if it has one, until resume is called.
func (t *thread) yield() (resume func(), had bool) {
	if t == nil || !t.run.runtime.turns.release(t) {
		return func() {}, false
	}
	return func() { t.takeTurn(nil) }, true
}
