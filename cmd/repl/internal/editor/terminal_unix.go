//go:build unix

package editor

import (
	"io"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

func keySource(in *os.File) io.Reader { return in }

func enableEscapes(*os.File) {}

// hasInput uses select, since poll does not work for terminals on macOS.
func hasInput(in *os.File) bool {
	fd := int(in.Fd())
	var readable unix.FdSet
	readable.Set(fd)
	n, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{})
	return err == nil && n > 0
}

// suspend stops the process group, as the terminal would for Ctrl-Z, until the shell resumes it.
func suspend() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, unix.SIGCONT)
	defer signal.Stop(resumed)
	if unix.Kill(0, unix.SIGTSTP) != nil {
		return
	}
	select {
	case <-resumed:
	case <-time.After(200 * time.Millisecond): // with no shell to return to, the signal is ignored
	}
}
