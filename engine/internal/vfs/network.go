package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"time"
)

const timeoutVariable = "SLUICE_NETWORK_TIMEOUT"

// networkTimeout returns how long a transfer may go without a byte.
func networkTimeout() (time.Duration, error) {
	text := os.Getenv(timeoutVariable)
	if text == "" {
		return 15 * time.Second, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf("%s is %q: want a duration, such as 90s", timeoutVariable, text)
	}
	return timeout, nil
}

// A stallError ends a transfer that has gone silent.
type stallError struct{ silence time.Duration }

func (e stallError) Error() string {
	return fmt.Sprintf("the server timed out: it sent nothing for %v (%s sets the wait)", e.silence, timeoutVariable)
}

// A watchedClient ends requests that stall. It sets no limit on a transfer that moves, however slowly.
type watchedClient struct {
	do func(*http.Request) (*http.Response, error)
	// firstWait is how many timeouts the server may take to begin its answer.
	firstWait time.Duration
}

func (c watchedClient) Do(request *http.Request) (*http.Response, error) {
	timeout, err := networkTimeout()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	first := timeout * c.firstWait
	waiting := time.AfterFunc(first, func() { cancel(stallError{first}) })
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{request.Body, func() { waiting.Reset(first) }}
	}
	response, err := c.do(request)
	waiting.Stop()
	if err != nil {
		err = stallOr(ctx, err)
		cancel(nil)
		return nil, err
	}
	body := &watchedBody{ReadCloser: response.Body, ctx: ctx, cancel: cancel, timeout: timeout}
	body.timer = time.AfterFunc(timeout, func() { cancel(stallError{timeout}) })
	body.timer.Stop()
	response.Body = body
	return response, nil
}

func stallOr(ctx context.Context, err error) error {
	if stall, ok := context.Cause(ctx).(stallError); ok {
		return stall
	}
	return err
}

// A sentBody reports that an upload moves.
type sentBody struct {
	io.ReadCloser
	moved func()
}

func (b sentBody) Read(p []byte) (int, error) {
	b.moved()
	return b.ReadCloser.Read(p)
}

// A watchedBody counts only the time spent in Read, so a slow consumer is no stall.
type watchedBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.timeout)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && err != io.EOF {
		err = stallOr(b.ctx, err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// A transientError is a failure that a later request may not meet.
type transientError struct {
	error
	retryAfter time.Duration // what the server asks for, or 0
}

func (e transientError) Unwrap() error { return e.error }

// firstPause is a variable for the tests' sake.
var firstPause = 100 * time.Millisecond

// A backoff paces the attempts that follow a failure. The zero value has seen none.
type backoff struct {
	failures int
	silence  time.Duration
}

// wait pauses before the next attempt, or returns the error to give up with.
func (b *backoff) wait(ctx context.Context, err error) error {
	const mostFailures, mostTimeouts, longestRetryAfter = 6, 3, time.Minute
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	transient, ok := errors.AsType[transientError](err)
	if !ok {
		return err
	}
	if stall, ok := errors.AsType[stallError](err); ok {
		b.silence += stall.silence
	}
	b.failures++
	timeout, _ := networkTimeout() // the request has checked it
	if transient.retryAfter > longestRetryAfter {
		return fmt.Errorf("%w, and asks for a wait of %v", transient.error, transient.retryAfter.Round(time.Second))
	}
	if b.failures == mostFailures || b.silence >= mostTimeouts*timeout {
		if b.failures == 1 {
			return transient.error
		}
		return fmt.Errorf("%w, after %d attempts", transient.error, b.failures)
	}
	pause := firstPause << (b.failures - 1)
	select {
	case <-time.After(max(pause+rand.N(pause/2), transient.retryAfter)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
