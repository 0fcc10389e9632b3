//go:build unix

// Package flink_test runs the built command against real Flink clusters, one at a time.
//
// It needs Java 17 and SLUICE_TEST_FLINK=1, which lets cluster.sh fetch Flink's jars.
// With SLUICE_TEST_FLINK_ADDRESS=HOST:PORT it uses a running cluster instead, and kills nothing.
package flink_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/tests/need"
)

// slots is the number that each of the two TaskManagers has.
const slots = 4

type cluster struct {
	address string
	dir     string // "" if it is not the test's own
}

func startCluster(t testing.TB, version string, jvmFlags string) *cluster {
	need.Env(t, "SLUICE_TEST_FLINK")
	need.Program(t, "java")
	need.Sluice(t)
	if address := os.Getenv("SLUICE_TEST_FLINK_ADDRESS"); address != "" {
		return &cluster{address: address}
	}
	c := &cluster{dir: t.TempDir()}
	script := func(verb string) string {
		cmd := exec.Command(filepath.Join(need.Root(t), "tests", "flink", "cluster.sh"), verb, c.dir)
		cmd.Env, cmd.Stderr = append(os.Environ(), "FLINK_VERSION="+version, "FLINK_SLOTS="+strconv.Itoa(slots), "FLINK_JVM_FLAGS="+jvmFlags), os.Stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("cluster.sh %s: %v", verb, err)
		}
		return strings.TrimSpace(string(out))
	}
	c.address = script("start")
	t.Cleanup(func() { script("stop") })
	return c
}

// flags has the command use the cluster, and wait for slots that other tests hold.
func (c *cluster) flags(more ...string) []string {
	return append([]string{"--remote", c.address, "-D", "sluice.flink.slot-timeout=5min"}, more...)
}

func (c *cluster) get(t testing.TB, path string, answer any) {
	t.Helper()
	response, err := http.Get("http://" + c.address + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		t.Fatal(err)
	}
}

// A run is one process of the command.
type run struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

// start runs a script in a folder, where it prints CSV.
func start(t testing.TB, dir, script string, flags []string, env ...string) *run {
	t.Helper()
	if !filepath.IsAbs(script) {
		script = filepath.Join(need.Root(t), "tests", "flink", "testdata", script)
	}
	return startWith(t, dir, slices.Concat([]string{"run", "--format", "csv"}, flags, []string{script}), "", env...)
}

func startWith(t testing.TB, dir string, args []string, stdin string, env ...string) *run {
	t.Helper()
	r := &run{t: t, cmd: exec.CommandContext(t.Context(), need.Sluice(t), args...), ended: make(chan struct{})}
	r.cmd.Dir, r.cmd.Env = dir, slices.Concat(os.Environ(), need.Home(t), env)
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = strings.NewReader(stdin), &r.stdout, &r.stderr
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = r.cmd.Wait() // ProcessState tells
		close(r.ended)
	}()
	return r
}

// output waits for a run that must succeed.
func (r *run) output() string {
	r.t.Helper()
	if <-r.ended; !r.cmd.ProcessState.Success() {
		r.t.Fatalf("%v\n%s\n%s", r.cmd.ProcessState, &r.stdout, &r.stderr)
	}
	return r.stdout.String()
}

// fails waits for a run that must end with a status and say all of wants.
func (r *run) fails(status int, wants ...string) {
	r.t.Helper()
	if <-r.ended; r.cmd.ProcessState.ExitCode() != status {
		r.t.Errorf("%v, want status %d\n%s", r.cmd.ProcessState, status, &r.stderr)
	}
	r.says(wants...)
}

func (r *run) says(wants ...string) {
	r.t.Helper()
	for _, want := range wants {
		if !strings.Contains(r.stderr.String(), want) {
			r.t.Errorf("standard error lacks %q:\n%s", want, &r.stderr)
		}
	}
}

// awaitFiles waits until so many files match a pattern in the run's folder, and returns their names.
func (r *run) awaitFiles(pattern string, n int) (names []string) {
	r.t.Helper()
	eventually(r.t, "files like "+pattern, func() bool {
		select {
		case <-r.ended:
			r.t.Fatalf("the script has ended early: %s", &r.stderr)
		default:
		}
		names, _ = filepath.Glob(filepath.Join(r.cmd.Dir, pattern))
		return len(names) >= n
	})
	return names
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// alive reports whether a process is running. An orphan may be left unreaped for a while.
func alive(pid int) bool {
	stat, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "stat"))
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}
