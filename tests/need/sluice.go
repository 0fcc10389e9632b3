package need

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

var command struct {
	once sync.Once
	path string
	err  error
}

// startEnv is read before any test can change the PATH or the home folder.
var startEnv = os.Environ()

// Sluice returns the absolute path of the command: SLUICE_TEST_BINARY if that is
// set, and otherwise a build of the checkout, made once per test process.
func Sluice(t testing.TB) string {
	t.Helper()
	root := Root(t)
	command.once.Do(func() {
		if path := os.Getenv("SLUICE_TEST_BINARY"); path != "" {
			command.path, command.err = filepath.Abs(path)
			return
		}
		command.path, command.err = build(root)
	})
	if command.err != nil {
		t.Fatal(command.err)
	}
	// The test cache watches the files that a test touches, and knows nothing of
	// what a child process reads.
	if _, err := os.Stat(command.path); err != nil {
		t.Fatal(err)
	}
	return command.path
}

// build keeps the binary in the checkout's .cache folder, where the go command
// leaves an up-to-date one alone, so that the test packages share one link.
func build(root string) (string, error) {
	dir := filepath.Join(root, ".cache", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, "lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	path := filepath.Join(dir, "sluice")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-o", path, "./cmd/repl")
	cmd.Dir, cmd.Env = root, startEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the command: %w\n%s", err, out)
	}
	return path, nil
}

// HasPlugins reports whether the command can compile row functions on this machine.
func HasPlugins(t testing.TB) bool {
	t.Helper()
	info, err := buildinfo.ReadFile(Sluice(t))
	if err != nil {
		t.Fatal(err)
	}
	return runtime.GOOS != "windows" && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"})
}

// Plugins skips the test unless [HasPlugins].
func Plugins(t testing.TB) {
	t.Helper()
	if !HasPlugins(t) {
		Absent(t, "needs Go plugins, so cgo and a platform that has them")
	}
}
