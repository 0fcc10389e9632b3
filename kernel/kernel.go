// Package kernel serves a Sluice session to Jupyter. It holds the messaging
// protocol and nothing of the language or the engine.
//
// [Install] registers the kernel and [Run] runs it. Requests on the shell channel
// are answered one at a time (requests.go, execute.go), and those on the control
// channel at once. input.go asks the notebook for standard input. Under internal,
// socket is the transport, wire the signed messages, capture the diversion of
// standard output, and page the screen that a cell shows things on.
package kernel

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/interp"
	"github.com/sluice/sluice/kernel/internal/history"
	"github.com/sluice/sluice/kernel/internal/page"
	"github.com/sluice/sluice/kernel/internal/parent"
	"github.com/sluice/sluice/kernel/internal/socket"
	"github.com/sluice/sluice/kernel/internal/wire"
)

const (
	// queueLength is how many requests may wait before their sender is held up.
	queueLength = 4096
	// stopWithin bounds the wait for a running cell when the kernel ends. Jupyter
	// turns to signals after two and a half seconds.
	stopWithin = 2 * time.Second
)

type kernel struct {
	codec   *wire.Codec
	log     *log.Logger
	page    *page.Page
	session *interp.Session
	input   *input
	stop    context.CancelFunc

	shell, control, stdin socket.Router
	iopub                 *socket.Publisher
	listeners             []*socket.Listener
	shellQueue            chan *request
	controlQueue          chan *request

	// These belong to the goroutine that answers the shell channel.
	count       int // the number of the latest cell
	history     []history.Entry
	abortBefore time.Time // cells that arrived earlier stood behind a failed one
	firstCell   sync.Once

	mu         sync.Mutex
	cancelCell context.CancelFunc // nil between cells
}

// A request is a message with the way back to its sender.
type request struct {
	*wire.Message
	from     *socket.Peer
	received time.Time
}

// Run serves a new session at the addresses of a Jupyter connection file. It
// returns when a client shuts the kernel down, the launcher has gone, SIGTERM
// arrives or ctx ends. Meanwhile it owns the process's standard output and error,
// its [display.Screen], and SIGINT, which interrupts the running cell.
func Run(ctx context.Context, connectionFile string, options interp.Options) error {
	connection, err := wire.ReadConnection(connectionFile)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	parent.Watch(ctx, stop)

	k := &kernel{
		codec:        wire.NewCodec(connection.Key),
		stop:         stop,
		shellQueue:   make(chan *request, queueLength),
		controlQueue: make(chan *request, queueLength),
	}
	k.input = &input{kernel: k}
	if k.page, err = page.Open(); err != nil {
		return err
	}
	defer k.page.Close()
	k.log = log.New(k.page.Log(), "sluice kernel: ", 0)
	// A fatal error stops the goroutine that reads the diverted standard error.
	_ = debug.SetCrashOutput(k.page.Log(), debug.CrashOptions{})

	defer k.closeSockets()
	if err := k.listen(connection); err != nil {
		return err
	}
	k.publish(nil, "status", map[string]any{"execution_state": "starting"})

	display.Use(k.page)
	options.Stdin = k.input
	if k.session, err = interp.New(options); err != nil {
		return err
	}

	shellDone := make(chan struct{})
	go func() {
		defer close(shellDone)
		k.serve(ctx, k.shell, k.shellQueue)
		k.session.Close()
	}()
	go func() {
		for {
			select {
			case <-interrupts:
				k.interrupt()
			case <-ctx.Done():
				return
			}
		}
	}()
	k.serve(ctx, k.control, k.controlQueue)
	select {
	case <-shellDone:
	case <-time.After(stopWithin):
	}
	return nil
}

func (k *kernel) listen(c wire.Connection) error {
	welcome := func(topic string) [][]byte {
		return k.codec.Encode([][]byte{[]byte(topic)}, nil, "iopub_welcome", map[string]any{"subscription": topic})
	}
	var err error
	if k.iopub, err = socket.NewPublisher(c.Address(c.IOPub), welcome); err != nil {
		return fmt.Errorf("iopub channel: %w", err)
	}
	k.listeners = append(k.listeners, k.iopub.Listener)

	heartbeat, err := socket.Echo(c.Address(c.Heartbeat))
	if err != nil {
		return fmt.Errorf("heartbeat channel: %w", err)
	}
	k.listeners = append(k.listeners, heartbeat)

	for _, channel := range []struct {
		name    string
		router  *socket.Router
		port    int
		deliver func(*request)
	}{
		{"stdin", &k.stdin, c.Stdin, k.input.deliver},
		{"control", &k.control, c.Control, func(r *request) { k.controlQueue <- r }},
		{"shell", &k.shell, c.Shell, func(r *request) { k.shellQueue <- r }},
	} {
		*channel.router, err = socket.NewRouter(c.Address(channel.port), func(from *socket.Peer, frames [][]byte) {
			message, err := k.codec.Decode(frames)
			if err != nil {
				k.log.Printf("dropped a message on the %s channel: %v", channel.name, err)
				return
			}
			channel.deliver(&request{Message: message, from: from, received: time.Now()})
		})
		if err != nil {
			return fmt.Errorf("%s channel: %w", channel.name, err)
		}
		k.listeners = append(k.listeners, channel.router.Listener)
	}
	return nil
}

func (k *kernel) closeSockets() {
	var closing sync.WaitGroup
	for _, listener := range k.listeners {
		closing.Go(listener.Close)
	}
	closing.Wait()
}

// publish broadcasts a message that was caused by r, which may be nil.
func (k *kernel) publish(r *request, kind string, content map[string]any) {
	var cause *wire.Message
	if r != nil {
		cause = r.Message
	}
	k.iopub.Publish(k.codec.Encode([][]byte{[]byte(kind)}, cause, kind, content))
}

// interrupt stops the running cell, if there is one.
func (k *kernel) interrupt() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.cancelCell != nil {
		k.cancelCell()
	}
}
