// Package need finds what a test depends on outside the Go module.
//
// [Shared], [Python], [Program] and [Env] skip the test, with the reason, when
// the thing is absent. With SLUICE_TEST_STRICT=1 they fail it instead, so that CI
// cannot pass by skipping. [Sluice] gives the built command and [Root] the checkout.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Absent skips the test for the given reason, or fails it in strict mode.
func Absent(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("SLUICE_TEST_STRICT") == "1" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root returns the folder that holds the module's go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir := startDir
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatalf("no go.mod above %s", startDir)
		}
		dir = parent
	}
}

// startDir is read before any test can change the working folder.
var startDir, _ = os.Getwd()

// Shared returns the absolute path of rel in the folder "shared" beside the
// checkout, which holds data sets that are not the project's to distribute.
func Shared(t testing.TB, rel string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", filepath.FromSlash(rel))
	if _, err := os.Stat(path); err != nil {
		Absent(t, "needs the outside data %s", path)
	}
	return path
}

// Python returns the interpreter named by SLUICE_TEST_PYTHON, which must have the modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Env(t, "SLUICE_TEST_PYTHON")
	const check = `import importlib.util, sys
sys.exit(", ".join(m for m in sys.argv[1:] if not importlib.util.find_spec(m)) or 0)`
	out, err := exec.Command(python, append([]string{"-c", check}, modules...)...).CombinedOutput()
	if err != nil {
		Absent(t, "needs Python modules that %s lacks: %s (%v)", python, strings.TrimSpace(string(out)), err)
	}
	return python
}

// Program returns the path of a program on the PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Absent(t, "needs %s on the PATH", name)
	}
	return path
}

// Env returns the value of an environment variable that must not be empty.
func Env(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Absent(t, "needs %s to be set", name)
	}
	return value
}
