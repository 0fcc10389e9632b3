package exec

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/task"
)

var (
	// errEnough ends a segment without failure: a First in it has all its rows.
	errEnough = errors.New("enough rows")
	// errOvertaken stops the work on a chunk because an earlier one has ended the segment.
	errOvertaken = errors.New("an earlier chunk has failed")
	// ErrGoexit reports user code that ended the goroutine that called it.
	ErrGoexit = errors.New("a function called runtime.Goexit")
)

// Grace is how long user code gets to stop, before the engine goes on without it.
const Grace = 500 * time.Millisecond

// rowBits is the part of a row's position that counts within its chunk.
const rowBits = 36

// A pool is the workers of one segment.
//
// Chunks are numbered as they are claimed. When one fails, or has enough, the earlier ones
// still run to their end, and the earliest outcome is the segment's. So it does not
// depend on the number of workers.
type pool struct {
	scope  *scope
	ctx    context.Context
	cancel context.CancelFunc
	first  int64 // how many chunks earlier segments of the flow had

	claims    sync.Mutex
	claimed   int64
	exhausted bool

	mu       sync.Mutex
	changed  sync.Cond
	active   []int64 // the chunks being worked on
	failedAt int64
	failure  error
	turns    map[*transform][]int64 // for each subtask of a transform, the chunk whose turn it is
}

// A worker pushes chunks through its own instances of a segment's transforms.
type worker struct {
	*pool
	index  int
	cursor source.Cursor
	chunk  int64
	given  int64 // rows that the chunk has given to the end of the flow

	chunkEnds    []func(failed bool) error // earliest transform first
	accumulators task.Accumulators
	operator     *job.Operator // the one that the time goes to
}

// runSegment pushes the rows of seg through its transforms and into end. It returns the number of chunks.
func (s *scope) runSegment(seg segment, end *transform, firstChunk int64) (int64, error) {
	transforms := append(slices.Clip(seg.transforms), end)
	workers := s.parallelism(seg.node)
	for _, tr := range seg.transforms {
		workers = max(workers, s.parallelism(tr.node))
	}
	workers = max(workers, min(end.node.Parallelism, s.parallelism(end.node)))
	p := &pool{scope: s, first: firstChunk, failedAt: math.MaxInt64, turns: map[*transform][]int64{}}
	p.changed.L = &p.mu
	p.ctx, p.cancel = context.WithCancel(s.ctx)
	defer p.cancel()
	defer context.AfterFunc(p.ctx, func() { p.update(func() {}) })()

	stop := s.figures.Of(seg.node).Work()
	reader, err := seg.open(p.ctx, workers, !slices.ContainsFunc(transforms, func(tr *transform) bool { return tr.keepsText }))
	stop()
	if err != nil {
		return 0, err
	}
	work := make([]func(afterFirst func()), workers)
	for i := range work {
		w := &worker{pool: p, index: i, cursor: reader.NewCursor(), operator: s.figures.Of(seg.node)}
		entry := w.connect(seg, transforms, workers)
		work[i] = func(afterFirst func()) { w.run(entry, afterFirst) }
	}
	err = p.runAll(work, reader, seg.node.Likely > 0)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case s.ctx.Err() != nil:
		return 0, context.Cause(s.ctx)
	case errors.Is(p.failure, errEnough):
		return p.failedAt + 1, nil
	case p.failure != nil:
		return 0, p.failure
	}
	return p.claimed, err
}

// runAll runs the workers and then closes the reader. With firstAlone, one chunk goes alone, as it may be enough.
func (p *pool) runAll(work []func(afterFirst func()), reader source.Reader, firstAlone bool) (err error) {
	if len(work) == 1 {
		defer func() { err = reader.Close() }()
		work[0](func() {})
		return nil
	}
	var running sync.WaitGroup
	launch := func(work func(func()), afterFirst func()) {
		running.Go(func() {
			defer p.scope.job.Host.Attach(p.ctx)()
			work(afterFirst)
		})
	}
	launchRest := sync.OnceFunc(func() {
		for _, w := range work[1:] {
			launch(w, func() {})
		}
	})
	if !firstAlone {
		launchRest()
	}
	launch(work[0], launchRest)
	closed := make(chan error, 1)
	go func() {
		running.Wait()
		closed <- reader.Close()
	}()
	select {
	case err := <-closed:
		return err
	case <-p.ctx.Done():
	}
	select {
	case err := <-closed:
		return err
	case <-time.After(Grace):
		return nil // the outcome is decided, and a compiled function cannot be stopped
	}
}

// connect makes the worker's instances of the transforms, and returns the way in.
func (w *worker) connect(seg segment, transforms []*transform, workers int) push {
	var next push
	for _, tr := range slices.Backward(transforms) {
		operator := w.scope.figures.Of(tr.node)
		if next != nil && !tr.partial {
			next = counted(operator, next)
		}
		outer := w.chunkEnds
		w.chunkEnds = nil
		inner := tr.start(w, next)
		if subtasks := w.scope.parallelism(tr.node); tr.calls && (subtasks < workers || tr.node.TakesContext()) {
			inner = w.inSubtasks(tr, subtasks, inner)
		}
		for i, end := range w.chunkEnds {
			w.chunkEnds[i] = func(failed bool) error {
				defer w.spendOn(w.spendOn(operator))
				return end(failed)
			}
		}
		w.chunkEnds = append(w.chunkEnds, outer...)
		next = func(b *column.Batch) error {
			previous := w.spendOn(operator)
			err := inner(b)
			w.spendOn(previous)
			if !tr.renumbers {
				return withoutRow(err)
			}
			return err
		}
	}
	if !seg.replays {
		next = counted(w.operator, next)
	}
	return func(b *column.Batch) error {
		if err := w.ctx.Err(); err != nil || b.Len == 0 {
			return err
		}
		return next(b)
	}
}

func counted(operator *job.Operator, next push) push {
	return func(b *column.Batch) error {
		if b.Len == 0 {
			return nil
		}
		operator.Rows.Add(int64(b.Len))
		return next(b)
	}
}

// spendOn gives the time from now on to an operator, or to none, and returns the one that had it.
func (w *worker) spendOn(operator *job.Operator) (previous *job.Operator) {
	now := time.Now()
	if w.operator != nil {
		w.operator.Stop(now)
	}
	if operator != nil {
		operator.Start(now)
	}
	previous, w.operator = w.operator, operator
	return previous
}

// onChunkEnd has f called after each chunk's rows. failed says that they were cut short by an error.
func (w *worker) onChunkEnd(f func(failed bool) error) { w.chunkEnds = append(w.chunkEnds, f) }

// position returns the place in the whole flow of the next n rows that reach its end.
func (w *worker) position(n int) (int64, error) {
	pos := (w.first+w.chunk)<<rowBits + w.given
	w.given += int64(n)
	if w.given >= 1<<rowBits || pos < 0 {
		return 0, errors.New("too many rows come of one chunk of input: call Rebalance earlier in the job")
	}
	return pos, nil
}

func (w *worker) run(entry push, afterFirst func()) {
	outcome := ErrGoexit
	defer func() {
		if closer, ok := w.cursor.(io.Closer); ok {
			_ = closer.Close() // it has only been read from
		}
		a := w.scope.attempt
		a.mu.Lock()
		if err := a.accumulators.Merge(&w.accumulators); outcome == nil {
			outcome = err
		}
		a.mu.Unlock()
		w.endChunk(outcome)
	}()
	w.operator.Start(time.Now())
	defer w.spendOn(nil)
	outcome = bind.Guard(w.scope.job.Host, func() error {
		for {
			if ok, err := w.claim(); !ok {
				return err
			}
			if err := w.work(entry); err != nil {
				return err
			}
			w.endChunk(nil)
			afterFirst()
		}
	})
}

func (w *worker) claim() (ok bool, err error) {
	w.claims.Lock()
	defer w.claims.Unlock()
	w.chunk = w.claimed
	w.mu.Lock()
	stopped := w.failure != nil
	w.mu.Unlock()
	if stopped || w.exhausted || w.ctx.Err() != nil {
		return false, nil
	}
	w.exhausted = true // until the claim has succeeded
	if err := w.cursor.Claim(); errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	w.exhausted, w.given = false, 0
	w.update(func() { w.claimed, w.active = w.claimed+1, append(w.active, w.chunk) })
	return true, nil
}

// work runs the claimed chunk. Rows that transforms still hold after an error came
// before it, so what becomes of them goes first.
func (w *worker) work(entry push) error {
	err := w.cursor.Read(entry)
	for _, end := range w.chunkEnds {
		if later := end(err != nil && !errors.Is(err, errEnough)); later != nil {
			err = later
		}
	}
	return err
}

func (w *worker) endChunk(outcome error) {
	w.update(func() {
		w.active = slices.DeleteFunc(w.active, func(chunk int64) bool { return chunk == w.chunk })
		if outcome != nil && w.chunk < w.failedAt {
			w.failedAt, w.failure = w.chunk, outcome
		}
		if w.failure != nil && !slices.ContainsFunc(w.active, func(chunk int64) bool { return chunk < w.failedAt }) {
			w.cancel()
		}
	})
}

func (p *pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// turnOf returns whose turn it is in the chunk's subtask, of so many. The lock must be held.
func (w *worker) turnOf(tr *transform, subtasks int) *int64 {
	if w.turns[tr] == nil {
		for subtask := range int64(subtasks) {
			w.turns[tr] = append(w.turns[tr], subtask)
		}
	}
	return &w.turns[tr][w.chunk%int64(subtasks)]
}

// awaitTurn reports whether the earlier chunks of this chunk's subtask are through a transform. With wait, it waits for that.
func (w *worker) awaitTurn(tr *transform, subtasks int, wait bool) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for *w.turnOf(tr, subtasks) != w.chunk {
		if w.failedAt < w.chunk || w.ctx.Err() != nil {
			return false, errOvertaken
		}
		if !wait {
			return false, nil
		}
		operator := w.spendOn(nil)
		w.changed.Wait()
		w.spendOn(operator)
	}
	return true, nil
}

func (w *worker) passTurn(tr *transform, subtasks int) {
	w.update(func() { *w.turnOf(tr, subtasks) += int64(subtasks) })
}

// inSubtasks deals the chunks to so many subtasks of a transform, each of which takes its own in order.
func (w *worker) inSubtasks(tr *transform, subtasks int, inner push) push {
	await := func() error {
		_, err := w.awaitTurn(tr, subtasks, true)
		return err
	}
	w.chunkEnds = slices.Insert(w.chunkEnds, 0, func(bool) error { return await() })
	w.onChunkEnd(func(failed bool) error {
		if !failed {
			w.passTurn(tr, subtasks)
		}
		return nil
	})
	return func(b *column.Batch) error {
		if err := await(); err != nil {
			return err
		}
		return inner(b)
	}
}

// mostHeld bounds the batches that a worker prepares ahead of its turn.
const mostHeld, mostHeldBytes = 64, 32 << 20

// inOrder returns a function that passes items to take in the order of the whole segment. Ahead
// of its turn the worker goes on, and holds each item as keep makes it last.
func inOrder[T any](w *worker, tr *transform, keep func(T) T, take func(T) error) func(T) error {
	var held []T
	mine := false
	catchUp := func(wait bool) (err error) {
		if !mine {
			mine, err = w.awaitTurn(tr, 1, wait)
		}
		if !mine {
			return err
		}
		items := held
		held = nil
		for _, item := range items {
			if err := take(item); err != nil {
				return err
			}
		}
		return nil
	}
	w.onChunkEnd(func(failed bool) error {
		if failed && len(held) == 0 {
			return nil
		}
		err := catchUp(true)
		if mine && !failed && err == nil {
			w.passTurn(tr, 1)
		}
		mine = false
		return err
	})
	return func(item T) error {
		if err := catchUp(len(held) >= mostHeld); err != nil {
			return err
		}
		if mine {
			return take(item)
		}
		held = append(held, keep(item))
		return nil
	}
}
