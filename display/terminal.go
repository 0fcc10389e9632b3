package display

import (
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/clipperhouse/displaywidth"
	"golang.org/x/term"
)

// A Terminal is the [Screen] of standard output and standard error, whether they
// are a terminal, a pipe or a file. Its zero value is ready to use.
type Terminal struct {
	Format string // as in [Layout]

	muted   atomic.Int32 // above 0, passing outputs are not shown
	mu      sync.Mutex
	passing bool // the cursor's line holds a passing output
}

// Layout implements [Screen].
func (t *Terminal) Layout() Layout {
	width, watched := terminalWidth(os.Stdout)
	return Layout{Watched: watched, Width: width, Format: t.Format}
}

// Show implements [Screen].
func (t *Terminal) Show(o Output) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clear()
	w := os.Stdout
	if o.Aside {
		w = os.Stderr
	}
	_, err := io.WriteString(w, strings.TrimSuffix(o.Text, "\n")+"\n")
	return err
}

// Update implements [Screen] with one line on standard error, and only if that is a terminal.
func (t *Terminal) Update(_ string, o Output) {
	width, watched := terminalWidth(os.Stderr)
	if !watched || os.Getenv("TERM") == "dumb" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if o.Text == "" || t.muted.Load() > 0 {
		t.clear()
		return
	}
	// The cursor goes back to the line's start, so what the user's code prints
	// meanwhile is not pushed to the right.
	_, _ = os.Stderr.WriteString("\r" + displaywidth.TruncateString(o.Text, width-1, "…") + eraseToEnd + "\r")
	t.passing = true
}

// Clear implements [Screen] by wiping the terminal, if standard output is one.
func (t *Terminal) Clear() {
	if t.Layout().Watched {
		_, _ = os.Stdout.WriteString("\x1b[H\x1b[2J")
	}
}

const eraseToEnd = "\x1b[K"

func (t *Terminal) clear() {
	if t.passing {
		_, _ = os.Stderr.WriteString(eraseToEnd)
		t.passing = false
	}
}

func terminalWidth(f *os.File) (width int, isTerminal bool) {
	conn, err := f.SyscallConn() // f.Fd would put the file in blocking mode
	if err != nil {
		return 0, false
	}
	_ = conn.Control(func(fd uintptr) {
		width, _, err = term.GetSize(int(fd))
		isTerminal = err == nil
	})
	if isTerminal && width <= 0 {
		width = 80
	}
	return max(width, 0), isTerminal
}
