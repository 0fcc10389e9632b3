package spill

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
)

// Parallel runs task(0) to task(n-1) on up to so many goroutines, and stops at the first error.
func (s *Space) Parallel(workers, n int, task func(i int) error) error {
	var next atomic.Int64
	return s.work(min(workers, n), func(int) (bool, error) {
		i := int(next.Add(1)) - 1
		if i >= n {
			return false, nil
		}
		return true, task(i)
	})
}

// Feed runs a stream on so many goroutines, each of which adds its batches to a writer of its own.
func (s *Space) Feed(workers int, stream column.Stream, newWriter func() column.Writer) error {
	var mu sync.Mutex
	var parts int64
	next := func() (column.Part, int64, error) {
		mu.Lock()
		defer mu.Unlock()
		parts++
		part, err := stream()
		return part, parts << 32, err
	}
	writers := make([]column.Writer, max(workers, 1))
	for i := range writers {
		writers[i] = newWriter()
	}
	return s.work(workers, func(worker int) (bool, error) {
		part, pos, err := next()
		if part == nil {
			return false, err
		}
		return true, part(func(b *column.Batch) error {
			pos += int64(b.Len)
			return writers[worker].Add(b, pos-int64(b.Len))
		})
	})
}

// work repeats step on each of so many goroutines while it reports that there is more.
func (s *Space) work(workers int, step func(worker int) (more bool, err error)) error {
	var failure atomic.Pointer[error]
	loop := func(worker int) (err error) {
		for more := true; more && err == nil && failure.Load() == nil; {
			if err = s.Err(); err == nil {
				more, err = step(worker)
			}
		}
		return err
	}
	if workers <= 1 {
		return loop(0)
	}
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			// A user's codec may panic, or be stopped with runtime.Goexit.
			err := errors.New("a codec was stopped")
			defer func() {
				if p := recover(); p != nil {
					err = fmt.Errorf("panic: %v", p)
				}
				if err != nil {
					failure.CompareAndSwap(nil, &err)
				}
			}()
			err = loop(worker)
		})
	}
	running.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Workers holds the state of each goroutine that feeds an operator.
type Workers[T any] struct {
	mu  sync.Mutex
	all []T
}

// Add records one, and returns it.
func (w *Workers[T]) Add(worker T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.all = append(w.all, worker)
	return worker
}

// Take returns them all, and forgets them.
func (w *Workers[T]) Take() []T {
	w.mu.Lock()
	defer w.mu.Unlock()
	all := w.all
	w.all = nil
	return all
}
