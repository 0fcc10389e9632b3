//go:build unix

package interp

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminalInput gives standard input as a reader that an interrupt can end, if it
// is a terminal. A read left pending there would eat what is typed at the next prompt.
func terminalInput(current func() context.Context, typedAhead func([]byte) int) io.Reader {
	if !term.IsTerminal(unix.Stdin) {
		return nil
	}
	return interruptibleInput{current, typedAhead}
}

type interruptibleInput struct {
	current    func() context.Context
	typedAhead func([]byte) int // may be nil
}

func (in interruptibleInput) Read(p []byte) (int, error) {
	if in.typedAhead != nil {
		if n := in.typedAhead(p); n > 0 {
			return n, nil
		}
	}
	const waitMilliseconds = 50
	for ctx := in.current(); ctx.Err() == nil; {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, waitMilliseconds)
		if ready > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return os.Stdin.Read(p)
		}
	}
	return 0, ErrInterrupted
}
