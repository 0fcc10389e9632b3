package socket

import (
	"bufio"
	"encoding/binary"
	"errors"
	"net"
)

const (
	maxMessage = 256 << 20
	maxFrames  = 1024

	// The framing of ZMTP 3.0.
	greetingSize = 64
	flagMore     = 1
	flagLong     = 2
)

var errTooLarge = errors.New("message too large")

// A boundedConn fails a read at a frame that would make its message too large.
// zmq4 allocates whatever size a frame claims, and running out of memory cannot
// be recovered from.
type boundedConn struct {
	net.Conn
	in     *bufio.Reader
	unread int // bytes before the next frame
	bytes  int // of the current message
	frames int
}

func newBoundedConn(conn net.Conn) *boundedConn {
	return &boundedConn{Conn: conn, in: bufio.NewReader(conn), unread: greetingSize}
}

func (c *boundedConn) Read(p []byte) (int, error) {
	if c.unread == 0 {
		if err := c.admitFrame(); err != nil {
			return 0, err
		}
	}
	n, err := c.in.Read(p[:min(len(p), c.unread)])
	c.unread -= n
	return n, err
}

func (c *boundedConn) admitFrame() error {
	header, err := c.in.Peek(2)
	if err != nil {
		return err
	}
	body := uint64(header[1])
	if header[0]&flagLong != 0 {
		if header, err = c.in.Peek(9); err != nil {
			return err
		}
		body = binary.BigEndian.Uint64(header[1:])
	}
	if body > uint64(maxMessage-c.bytes) || c.frames == maxFrames {
		return errTooLarge
	}
	c.unread = len(header) + int(body)
	c.bytes += int(body)
	c.frames++
	if header[0]&flagMore == 0 {
		c.bytes, c.frames = 0, 0
	}
	return nil
}
