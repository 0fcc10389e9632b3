//go:build unix

package parent

import (
	"errors"
	"os"
	"syscall"
)

// probe returns a function that reports whether the process has ended.
func probe(pid int) (ended func() bool) {
	if os.Getppid() == pid {
		// This also sees a parent that has ended but was not yet waited for.
		return func() bool { return os.Getppid() != pid }
	}
	// A wrapper script stands between us.
	return func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
}
