package socket

import (
	"net"
	"sync"

	"github.com/go-zeromq/zmq4"
)

// maxBacklog is how many bytes may wait for a peer before it is cut off. ZeroMQ
// clients reconnect by themselves.
const maxBacklog = 128 << 20

// A Peer is one client's connection to a socket.
type Peer struct {
	link     *zmq4.Conn
	conn     net.Conn
	identity string
	drained  chan struct{} // closed once nothing more will be written

	mu       sync.Mutex
	wake     sync.Cond
	queue    [][][]byte
	backlog  int // bytes in queue
	finished bool
	topics   []string
}

func newPeer(link *zmq4.Conn, conn net.Conn) *Peer {
	p := &Peer{link: link, conn: conn, identity: link.Peer.Meta["Identity"], drained: make(chan struct{})}
	p.wake.L = &p.mu
	go p.write()
	return p
}

// Send queues a message without blocking. It reports false if the peer has gone.
func (p *Peer) Send(frames [][]byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.enqueue(frames)
}

// enqueue is Send for a caller that holds p.mu.
func (p *Peer) enqueue(frames [][]byte) bool {
	if p.finished {
		return false
	}
	if p.backlog > maxBacklog {
		p.conn.Close()
		return false
	}
	p.queue = append(p.queue, frames)
	p.backlog += size(frames)
	p.wake.Signal()
	return true
}

// finish ends the writer once the queue is empty.
func (p *Peer) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finished = true
	p.wake.Signal()
}

func (p *Peer) write() {
	defer close(p.drained)
	for frames := p.next(); frames != nil; frames = p.next() {
		if err := p.link.SendMsg(zmq4.NewMsgFrom(frames...)); err != nil {
			p.conn.Close()
			return
		}
	}
}

// next waits for a message to write. It returns nil after the last one.
func (p *Peer) next() [][]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.queue) == 0 {
		if p.finished {
			return nil
		}
		p.wake.Wait()
	}
	frames := p.queue[0]
	p.queue[0] = nil
	p.queue = p.queue[1:]
	p.backlog -= size(frames)
	return frames
}

func size(frames [][]byte) (n int) {
	for _, frame := range frames {
		n += len(frame)
	}
	return n
}
