package kernel

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/kernel/internal/socket"
)

// endOfInput is what clients send for Ctrl-D.
const endOfInput = "\x04"

var errNoInput = errors.New("standard input is not available: this Jupyter client does not take input requests")

// input is the session's standard input. A read asks the notebook for a line.
type input struct {
	kernel *kernel
	asker  atomic.Pointer[asker] // nil while no cell may ask
}

// An asker is the standard input of one cell. What the cell leaves unread goes with it.
type asker struct {
	ctx     context.Context
	cell    *request
	replies chan string

	reading sync.Mutex
	unread  []byte
}

// allow lets reads ask the sender of cell, until ctx ends or the result is called.
func (in *input) allow(ctx context.Context, cell *request) (forbid func()) {
	ctx, cancel := context.WithCancel(ctx)
	in.asker.Store(&asker{ctx: ctx, cell: cell, replies: make(chan string, 1)})
	return func() {
		in.asker.Store(nil)
		cancel()
	}
}

// deliver takes a message from the stdin channel.
func (in *input) deliver(r *request) {
	var reply struct{ Value string }
	a := in.asker.Load()
	if a == nil || r.Header.Type != "input_reply" || json.Unmarshal(r.Content, &reply) != nil {
		return
	}
	select {
	case a.replies <- reply.Value:
	default:
	}
}

func (in *input) Read(p []byte) (int, error) {
	a := in.asker.Load()
	if a == nil {
		return 0, errNoInput
	}
	a.reading.Lock()
	defer a.reading.Unlock()
	if len(a.unread) == 0 && len(p) > 0 {
		line, err := in.ask(a)
		if err != nil {
			return 0, err
		}
		a.unread = []byte(line + "\n")
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

func (in *input) ask(a *asker) (string, error) {
	k := in.kernel
	client := in.client(a)
	if client == nil {
		return "", errNoInput
	}
	select {
	case <-a.replies: // nobody asked for this one
	default:
	}
	k.page.Flush() // the question that the cell printed comes first
	client.Send(k.codec.Encode(a.cell.Route, a.cell.Message, "input_request", content{"prompt": "", "password": false}))
	select {
	case line := <-a.replies:
		if line == endOfInput {
			return "", io.EOF
		}
		return line, nil
	case <-a.ctx.Done():
		return "", context.Cause(a.ctx)
	}
}

// client finds the stdin socket of the cell's sender, which may still be connecting.
func (in *input) client(a *asker) *socket.Peer {
	for start := time.Now(); time.Since(start) < subscriberWait && a.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if peer := in.kernel.stdin.Find(a.cell.from); peer != nil {
			return peer
		}
	}
	return nil
}
