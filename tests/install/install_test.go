//go:build unix

// Package install_test installs the command as a user would, far from its source.
// It may compile the whole program again, so it runs only with SLUICE_TEST_INSTALL=1,
// and it tests what is committed.
package install_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/tests/need"
)

const mainJob = `type Ride struct { City string; Km, Fare float64 }
env.ReadCSV("trips.csv").As(Ride{}).
	Filter(func(r Ride) bool { return r.Km > 5 }).
	GroupBy("City").Count().OrderBy("Count desc").First(2)`

const mainResult = "City,Count\nBerlin,693\nMadrid,498\n"

// kernelJob starts the installed kernel by its name and prints a cell's result.
const kernelJob = `
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="sluice")
try:
    show = lambda message: print(message["content"].get("data", {}).get("text/plain", ""), end="")
    client.execute_interactive('env.ReadCSV("trips.csv").Count()', output_hook=show, timeout=60)
finally:
    client.stop_channels()
    manager.shutdown_kernel()
`

func TestInstall(t *testing.T) {
	need.Env(t, "SLUICE_TEST_INSTALL")
	need.Plugins(t)
	git, base := need.Program(t, "git"), t.TempDir()
	checkout, dist := filepath.Join(base, "checkout"), filepath.Join(base, "dist")
	run(t, base, nil, git, "clone", "--quiet", "--depth=1", "file://"+need.Root(t), checkout)
	commit := run(t, checkout, nil, git, "rev-parse", "HEAD")[:12]

	fromClone := filepath.Join(base, "bin", "sluice")
	run(t, checkout, nil, "go", "build", "-buildvcs=true", "-o", fromClone, "./cmd/repl")

	run(t, checkout, nil, "go", "run", "./cmd/release", "-version", "v9.8.7", "-out", dist, runtime.GOOS+"/"+runtime.GOARCH)
	name := "sluice_v9.8.7_" + runtime.GOOS + "_" + runtime.GOARCH
	archive := filepath.Join(dist, name+".tar.gz")
	if got, want := read(t, filepath.Join(dist, "SHA256SUMS")), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, archive))), name); got != want {
		t.Errorf("SHA256SUMS is %q, want %q", got, want)
	}
	run(t, base, nil, need.Program(t, "tar"), "-xzf", archive)
	fromArchive := filepath.Join(base, name, "sluice")
	if got := run(t, base, nil, fromArchive, "--version"); !strings.HasPrefix(got, "sluice v9.8.7 ") {
		t.Errorf("the release's version is %s", got)
	}
	if got := read(t, filepath.Join(base, name, "completions", "_sluice")); !strings.HasPrefix(got, "#compdef sluice") {
		t.Errorf("the completions for zsh begin %.40q", got)
	}

	if err := os.Rename(checkout, filepath.Join(base, "moved")); err != nil {
		t.Fatal(err)
	}
	data := filepath.Join(base, name, "notebooks", "data")
	for source, sluice := range map[string]string{"clone": fromClone, "archive": fromArchive} {
		t.Run(source, func(t *testing.T) {
			home := need.Home(t)
			if got := run(t, data, home, sluice, "--version"); !strings.Contains(got, "(commit "+commit+")") {
				t.Errorf("the version is %s, want commit %s", got, commit)
			}
			if got := run(t, data, home, sluice, "--native", "always", "-D", "sluice.optimizer=off", "--format", "csv", "-e", mainJob); got != mainResult {
				t.Errorf("the main job gave\n%s", got)
			}
			checkKernel(t, data, home, sluice)
		})
	}
}

func checkKernel(t *testing.T, dir string, home []string, sluice string) {
	prefix := t.TempDir()
	run(t, dir, home, sluice, "kernel", "install", "--prefix", prefix)
	jupyter := filepath.Join(prefix, "share", "jupyter")
	var spec struct{ Argv []string }
	if err := json.Unmarshal([]byte(read(t, filepath.Join(jupyter, "kernels", "sluice", "kernel.json"))), &spec); err != nil {
		t.Fatal(err)
	}
	if got := run(t, dir, home, spec.Argv[0], "--version"); got != run(t, dir, home, sluice, "--version") {
		t.Errorf("the kernel is another program: %s", got)
	}
	python := need.Python(t, "jupyter_client")
	if got := run(t, dir, append(home, "JUPYTER_PATH="+jupyter), python, "-c", kernelJob); got != "5000" {
		t.Errorf("the kernel gave %q", got)
	}
}

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
