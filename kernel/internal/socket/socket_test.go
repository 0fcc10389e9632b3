package socket

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

var loopback = Address{"tcp", "127.0.0.1:0"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, l *Listener) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	return conn
}

func open(t *testing.T, l *Listener, kind zmq4.SocketType) *zmq4.Conn {
	t.Helper()
	link, err := zmq4.Open(dial(t, l), null.Security(), kind, nil, false, nil)
	must(t, err)
	return link
}

func TestBadPeersHarmOnlyThemselves(t *testing.T) {
	l, err := Echo(loopback)
	must(t, err)
	defer l.Close()
	dial(t, l) // stays idle

	greeting := make([]byte, greetingSize)
	copy(greeting, "\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03\x00NULL")
	ready := "\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03REQ"
	for name, sent := range map[string]string{
		"another protocol":    string(bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), 4)),
		"cut-short metadata":  string(greeting) + "\x04\x08\x05READY\x01x",
		"unknown socket type": string(greeting) + "\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03ODD",
		"a terabyte frame":    string(greeting) + ready + "\x02\x00\x00\x01\x00\x00\x00\x00\x00",
		"endless frames":      string(greeting) + ready + string(bytes.Repeat([]byte{flagMore, 0}, maxFrames+1)),
	} {
		conn := dial(t, l)
		_, err := io.WriteString(conn, sent)
		must(t, err)
		if _, err := io.ReadAll(conn); err != nil && err.(net.Error).Timeout() {
			t.Errorf("%s: the peer was not cut off", name)
		}
	}

	good := open(t, l, zmq4.Req)
	large := bytes.Repeat([]byte("x"), 1<<20)
	must(t, good.SendMsg(zmq4.NewMsgFrom(nil, large)))
	if reply, err := good.RecvMsg(); err != nil || !bytes.Equal(reply.Bytes(), large) {
		t.Errorf("the echo has %d bytes (%v), want %d", len(reply.Bytes()), err, len(large))
	}
}

func TestStalledSubscriberDelaysNobodyAndCloseFlushes(t *testing.T) {
	p, err := NewPublisher(loopback, func(topic string) [][]byte { return [][]byte{[]byte(topic)} })
	must(t, err)
	subscribe := func(topic string) *zmq4.Conn {
		link := open(t, p.Listener, zmq4.Sub)
		must(t, link.SendMsg(zmq4.NewMsgString("\x01"+topic)))
		_, err := link.RecvMsg() // the welcome
		must(t, err)
		return link
	}
	subscribe("") // and never read again
	healthy := subscribe("news")

	const messages = 500
	body := make([]byte, 64<<10)
	for range messages {
		p.Publish([][]byte{[]byte("news"), body})
		p.Publish([][]byte{[]byte("other")})
	}
	go p.Close()
	got := 0
	for _, err := healthy.RecvMsg(); err == nil; _, err = healthy.RecvMsg() {
		got++
	}
	if got != messages {
		t.Errorf("got %d messages, want %d", got, messages)
	}
}
