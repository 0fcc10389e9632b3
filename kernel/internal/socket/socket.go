// Package socket is the listening side of the three ZeroMQ patterns that a
// kernel needs: [Router], [Publisher] and [Echo].
//
// zmq4 speaks the wire protocol of each connection, but the accept loop and the
// queues are ours. In zmq4's own sockets one idle connection blocks the listener,
// one stalled subscriber starves the rest, and closing drops what is queued. Here
// each peer has its own goroutines and queue, so it can only harm itself.
package socket

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

const (
	handshakeTimeout = 30 * time.Second
	// linger is how long Close waits for a peer to take its last messages.
	linger = time.Second
)

// An Address is where a socket listens, in the terms of [net.Listen].
type Address struct {
	Network string // "tcp" or "unix"
	Name    string
}

// A Listener accepts peers for one socket.
type Listener struct {
	listener net.Listener
	kind     zmq4.SocketType
	receive  func(*Peer, [][]byte) // called on the peer's own goroutine

	mu     sync.Mutex
	conns  map[net.Conn]bool // also those that are still shaking hands
	peers  []*Peer           // oldest first
	closed bool
}

func listen(address Address, kind zmq4.SocketType, receive func(*Peer, [][]byte)) (*Listener, error) {
	if address.Network == "unix" {
		removeStale(address.Name)
	}
	listener, err := net.Listen(address.Network, address.Name)
	if err != nil {
		return nil, err
	}
	l := &Listener{listener: listener, kind: kind, receive: receive, conns: map[net.Conn]bool{}}
	go l.accept()
	return l, nil
}

// removeStale removes the socket file of a kernel that was killed.
func removeStale(path string) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if conn, err := net.Dial("unix", path); err == nil {
		conn.Close()
		return
	}
	os.Remove(path)
}

func (l *Listener) accept() {
	for {
		conn, err := l.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, which may pass
			continue
		}
		go l.serve(conn)
	}
}

func (l *Listener) serve(conn net.Conn) {
	defer conn.Close()
	defer func() { _ = recover() }() // zmq4 panics on some malformed handshakes

	l.mu.Lock()
	closed := l.closed
	l.conns[conn] = true
	l.mu.Unlock()
	defer l.forget(conn)
	if closed {
		return
	}

	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	link, err := zmq4.Open(newBoundedConn(conn), null.Security(), l.kind, nil, true, nil)
	if err != nil {
		return
	}
	_ = conn.SetDeadline(time.Time{})

	peer := newPeer(link, conn)
	defer peer.finish()
	l.mu.Lock()
	l.peers = append(l.peers, peer)
	l.mu.Unlock()
	for {
		message, err := link.RecvMsg()
		if err != nil {
			return
		}
		if message.Type == zmq4.UsrMsg {
			l.receive(peer, message.Frames)
		}
	}
}

func (l *Listener) forget(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, conn)
	var rest []*Peer // a new slice, since callers of connected may hold the old one
	for _, peer := range l.peers {
		if peer.conn != conn {
			rest = append(rest, peer)
		}
	}
	l.peers = rest
}

func (l *Listener) connected() []*Peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.peers
}

// Addr returns the address that the socket listens on.
func (l *Listener) Addr() net.Addr { return l.listener.Addr() }

// Close stops listening, gives the peers a moment to take what is queued for
// them, and hangs up.
func (l *Listener) Close() {
	l.listener.Close()
	deadline := time.Now().Add(linger)
	for _, peer := range l.connected() {
		peer.finish()
		select {
		case <-peer.drained:
		case <-time.After(time.Until(deadline)):
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for conn := range l.conns {
		conn.Close()
	}
}
