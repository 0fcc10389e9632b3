package editor

import (
	"bufio"
	"io"
	"os"

	"github.com/chzyer/readline"
	"golang.org/x/sys/windows"
)

// keySource is readline's translation of console events, which needs room for a whole key.
func keySource(*os.File) io.Reader { return bufio.NewReader(readline.Stdin) }

func enableEscapes(out *os.File) {
	var mode uint32
	if handle := windows.Handle(out.Fd()); windows.GetConsoleMode(handle, &mode) == nil {
		_ = windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	}
}

// hasInput cannot tell, since the console's queue also holds the release of each key.
func hasInput(*os.File) bool { return false }

func suspend() {}
