package socket

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-zeromq/zmq4"
)

// Echo listens as a REP socket that sends every message back.
func Echo(address Address) (*Listener, error) {
	return listen(address, zmq4.Rep, func(from *Peer, frames [][]byte) { from.Send(frames) })
}

// A Router is a ROUTER socket.
type Router struct{ *Listener }

// NewRouter listens at address. Each peer's messages reach receive in order, but
// those of different peers may do so at once.
func NewRouter(address Address, receive func(from *Peer, frames [][]byte)) (Router, error) {
	l, err := listen(address, zmq4.Router, receive)
	return Router{l}, err
}

// Reply sends a message to a peer, or to its successor if it has reconnected.
func (r Router) Reply(to *Peer, frames [][]byte) {
	if to.Send(frames) {
		return
	}
	if successor := r.Find(to); successor != nil {
		successor.Send(frames)
	}
}

// Find returns the newest peer with the identity of like, which may be a peer of
// another socket. It returns nil if there is none.
func (r Router) Find(like *Peer) *Peer {
	for _, peer := range slices.Backward(r.connected()) {
		if peer.identity != "" && peer.identity == like.identity {
			return peer
		}
	}
	return nil
}

// A Publisher is an XPUB socket. The first frame of a message is its topic.
type Publisher struct {
	*Listener
	welcome    func(topic string) [][]byte
	subscribed chan struct{}
	once       sync.Once
}

// NewPublisher listens at address, and answers each subscription with the
// message that welcome makes for it.
func NewPublisher(address Address, welcome func(topic string) [][]byte) (*Publisher, error) {
	p := &Publisher{welcome: welcome, subscribed: make(chan struct{})}
	var err error
	p.Listener, err = listen(address, zmq4.XPub, p.subscribe)
	return p, err
}

// Subscribed is closed once there has been a subscriber.
func (p *Publisher) Subscribed() <-chan struct{} { return p.subscribed }

func (p *Publisher) subscribe(from *Peer, frames [][]byte) {
	const cancel, subscribe = 0, 1
	if len(frames) != 1 || len(frames[0]) == 0 {
		return
	}
	topic := string(frames[0][1:])
	switch frames[0][0] {
	case subscribe:
		welcome := p.welcome(topic)
		from.mu.Lock()
		from.topics = append(from.topics, topic)
		from.enqueue(welcome) // under the same lock, so that it is the first message and none after it is lost
		from.mu.Unlock()
		p.once.Do(func() { close(p.subscribed) })
	case cancel:
		from.mu.Lock()
		if i := slices.Index(from.topics, topic); i >= 0 {
			from.topics = slices.Delete(from.topics, i, i+1)
		}
		from.mu.Unlock()
	}
}

// Publish queues a message for each subscriber to its topic.
func (p *Publisher) Publish(frames [][]byte) {
	wanted := func(topic string) bool { return bytes.HasPrefix(frames[0], []byte(topic)) }
	for _, peer := range p.connected() {
		peer.mu.Lock()
		if slices.ContainsFunc(peer.topics, wanted) {
			peer.enqueue(frames)
		}
		peer.mu.Unlock()
	}
}
