//go:build unix

// Package terminal_test uses the command on a pseudo-terminal, and judges it by
// what a person would see there.
package terminal_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/sluice/sluice/tests/need"
)

const (
	width, height = 80, 24
	patience      = 40 * time.Second // only a failing test waits this long
	ready         = "sluice> ▌"

	enter, tab                        = "\r", "\t"
	up, down, right, left             = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
	home, end, del                    = "\x1b[1~", "\x1b[4~", "\x1b[3~"
	ctrlC, ctrlD, ctrlR, ctrlU, ctrlZ = "\x03", "\x04", "\x12", "\x15", "\x1a"
)

func pasted(text string) string {
	return "\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~"
}

// A user sits at a terminal, in a folder that holds trips.csv.
type user struct {
	*testing.T
	dir string
	env []string

	cmd      *exec.Cmd
	terminal *os.File
	drained  chan struct{}

	mu     sync.Mutex
	output []byte
}

func newUser(t *testing.T) *user {
	t.Parallel()
	u := &user{T: t, dir: t.TempDir(), env: append(append(os.Environ(), need.Home(t)...), "TERM=xterm")}
	if err := os.Symlink(filepath.Join(need.Root(t), "notebooks", "data", "trips.csv"), filepath.Join(u.dir, "trips.csv")); err != nil {
		t.Fatal(err)
	}
	return u
}

// atPrompt is a new user who has started the prompt.
func atPrompt(t *testing.T, flags ...string) *user {
	u := newUser(t)
	u.openPrompt(flags...)
	return u
}

func (u *user) openPrompt(flags ...string) {
	u.Helper()
	u.start(need.Sluice(u), flags...)
	u.seesLast(ready)
}

func (u *user) start(program string, args ...string) {
	u.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: width, Rows: height})
	if err != nil {
		u.Fatal(err)
	}
	drained := make(chan struct{})
	u.cmd, u.terminal, u.drained, u.output = cmd, terminal, drained, nil
	go func() {
		defer close(drained)
		_, _ = io.Copy(u, terminal) // ends with an error when the program does
	}()
	u.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = terminal.Close()
		_ = cmd.Wait()
	})
}

func (u *user) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.output = append(u.output, p...)
	return len(p), nil
}

func (u *user) rawOutput() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return string(u.output)
}

func (u *user) screen() string { return render(u.rawOutput(), width, height).text() }

func (u *user) types(keys string) {
	u.Helper()
	if _, err := u.terminal.WriteString(keys); err != nil {
		u.Fatal(err)
	}
}

func (u *user) waitFor(what string, seen func(screen string) bool) {
	u.Helper()
	for deadline := time.Now().Add(patience); !seen(u.screen()); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("waited for %s, and the screen shows:\n%s", what, u.screen())
		}
	}
}

func (u *user) sees(text string) {
	u.Helper()
	u.waitFor(text, func(screen string) bool { return strings.Contains(screen, text) })
}

// seesLast waits until the screen ends with these lines.
func (u *user) seesLast(lines ...string) {
	u.Helper()
	want := strings.Join(lines, "\n")
	u.waitFor("an end of\n"+want+"\n", func(screen string) bool { return strings.HasSuffix(screen, want) })
}

// submits presses keys that end an entry, and returns what is added to the screen up to the next prompt.
func (u *user) submits(keys string) string {
	u.Helper()
	const promptBegins = "\x1b[?2004h"
	before := u.screen()
	prompts := strings.Count(u.rawOutput(), promptBegins)
	u.types(keys)
	u.waitFor("the next prompt", func(screen string) bool {
		return strings.Count(u.rawOutput(), promptBegins) > prompts && strings.HasSuffix(u.screen(), ready)
	})
	return u.screen()[strings.LastIndexByte(before, '\n')+1:]
}

// runs enters code and checks the last lines that it prints.
func (u *user) runs(code string, output ...string) {
	u.Helper()
	u.submits(pasted(code) + enter)
	u.seesLast(append(output, ready)...)
}

func (u *user) seesExit(status int) {
	u.Helper()
	select {
	case <-u.drained:
	case <-time.After(patience):
		u.Fatalf("still running:\n%s", u.screen())
	}
	_ = u.cmd.Wait()
	if got := u.cmd.ProcessState.ExitCode(); got != status {
		u.Fatalf("exit status %d, want %d:\n%s", got, status, u.screen())
	}
}
