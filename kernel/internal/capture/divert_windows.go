package capture

import (
	"os"

	"golang.org/x/sys/windows"
)

// divert points *file, and the standard handle behind it, at pipe.
func divert(file **os.File, pipe *os.File) (original *os.File, restore func(), err error) {
	which := uint32(windows.STD_OUTPUT_HANDLE)
	if file == &os.Stderr {
		which = windows.STD_ERROR_HANDLE
	}
	if err := windows.SetStdHandle(which, windows.Handle(pipe.Fd())); err != nil {
		return nil, nil, os.NewSyscallError("SetStdHandle", err)
	}
	original, *file = *file, pipe
	return original, func() {
		*file = original
		_ = windows.SetStdHandle(which, windows.Handle(original.Fd()))
	}, nil
}
