//go:build unix

package capture

import (
	"os"

	"golang.org/x/sys/unix"
)

// divert points the descriptor of *file at pipe.
func divert(file **os.File, pipe *os.File) (original *os.File, restore func(), err error) {
	fd := int((*file).Fd())
	saved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("dup", err)
	}
	// Fd also makes the pipe blocking, as programs expect of their output.
	if err := unix.Dup2(int(pipe.Fd()), fd); err != nil {
		unix.Close(saved)
		return nil, nil, os.NewSyscallError("dup2", err)
	}
	original = os.NewFile(uintptr(saved), (*file).Name())
	return original, func() { _ = unix.Dup2(int(original.Fd()), fd) }, nil
}
