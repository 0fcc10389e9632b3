package output

import (
	"io"
	"runtime"

	"github.com/sluice/sluice/engine/internal/vfs"
)

// streamSize is large enough that starting anew costs a compression little.
const streamSize = 2 << 20

// A compressor gathers bytes into streams, compresses several at once, and writes them in order.
type compressor struct {
	out      io.Writer
	location vfs.Location
	filling  *stream
	running  []*stream
	started  bool
}

type stream struct {
	compress      vfs.Compressor
	plain, packed []byte
	done          chan error
}

func (c *compressor) Write(p []byte) (int, error) {
	if c.filling == nil {
		c.filling = &stream{compress: c.location.NewCompressor(), done: make(chan error, 1)}
	}
	c.filling.plain = append(c.filling.plain, p...)
	if len(c.filling.plain) < streamSize {
		return len(p), nil
	}
	c.start()
	if len(c.running) <= min(runtime.GOMAXPROCS(0), 8) {
		return len(p), nil
	}
	return len(p), c.writeOldest()
}

func (c *compressor) start() {
	s := c.filling
	c.running, c.filling, c.started = append(c.running, s), nil, true
	go func() {
		var err error
		s.packed, err = s.compress(s.packed[:0], s.plain)
		s.done <- err
	}()
}

// writeOldest waits for the oldest stream, writes it, and keeps it to be filled again.
func (c *compressor) writeOldest() error {
	s := c.running[0]
	c.running = c.running[1:]
	if err := <-s.done; err != nil {
		return err
	}
	s.plain, c.filling = s.plain[:0], s
	_, err := c.out.Write(s.packed)
	return err
}

func (c *compressor) finish() error {
	if _, err := c.Write(nil); err != nil {
		return err
	}
	if len(c.filling.plain) > 0 || !c.started { // even an empty file needs one stream
		c.start()
	}
	for len(c.running) > 0 {
		if err := c.writeOldest(); err != nil {
			return err
		}
	}
	return nil
}

func (c *compressor) abandon() {
	for _, s := range c.running {
		<-s.done //nolint:errcheck // its failure no longer matters
	}
	c.running = nil
}
