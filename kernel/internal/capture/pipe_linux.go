package capture

import (
	"os"

	"golang.org/x/sys/unix"
)

// enlarge makes room for the trace of a fatal error. The runtime writes it while
// our reader is stopped, so a full pipe would leave the process hanging, not dead.
func enlarge(pipe *os.File) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1<<20) // the most that Linux grants by default
}
