//go:build unix

package flink_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWrongAddress(t *testing.T) {
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		want  string
	}{
		"hangs up":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "cannot reach a Flink cluster at http://127.0.0.1:"},
		"another page": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, "not as Flink's REST endpoint does"},
		"not found":    {http.NotFound, "check the host and port"},
		"too old":      {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"flink-version": "1.18.1"}`) }, "needs 1.20 or 2.x"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(c.serve)
			defer server.Close()
			startWith(t, t.TempDir(), []string{"--remote", server.Listener.Addr().String(), "-e", "env.FromElements(1)"}, "").fails(1, c.want)
		})
	}
}

// testFailures types cells that fail into one session, which must go on after each.
func (c *cluster) testFailures(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in.csv"), []byte("n\n1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cells := [][]string{
		{`numbers := env.GenerateSequence(1, 4)`},
		{"numbers.Map(func(n int64) int64 {\nreturn 6 / (n - 3)\n}).Print()", "integer divide by zero", "cell 2, line 2", "record: 3"},
		{`total := 0; numbers.Filter(func(int64) bool { total++; return true }).Print()`, "may change a captured variable"},
		{`file := os.Open("in.csv"); numbers.Map(func(int64) string { return file.Name() }).Print()`, "cannot run on a cluster", "os.File"},
		{`numbers.Map(func(n int64) any { return struct{ C chan int }{} }).Print()`, "RegisterType"},
		{`numbers.Map(func(n int64) struct{ Err error } { return struct{ Err error }{io.EOF} }).Print()`, "errors.Is would not know it"},
		{`numbers.Filter(func(int64) bool { return syscall.Kill(os.Getpid(), syscall.SIGKILL) == nil }).Print()`, "a worker was killed"},
		{`func endless(n int64) int64 { return endless(n) + 1 }; numbers.Map(endless).Print()`, "cell 8, line 1: stack overflow"},
		{`numbers.Filter(func(int64) bool { return total < 2 }).Scan(func([]any) error { total++; return nil })`, "Scan cannot run on a cluster"},
		{`env.SetRestartStrategy(engine.FixedDelayRestart(2, 0))`},
		{`numbers.Filter(func(int64) (bool, error) { return false, errors.New("always") }).Print()`, "after 3 attempts: Filter: always"},
	}
	if _, err := os.Stat("/proc/self/cwd"); err == nil {
		// Each process has a folder of its own there, as it would on another machine.
		cells = append(cells,
			[]string{`env.ReadCSV("/proc/self/cwd/in.csv").Print()`, "a worker cannot see the input /proc/self/cwd/in.csv", "s3 or hdfs URI"},
			[]string{`numbers.WriteCSV("/proc/self/cwd/out")`, "this machine sees 0 of the 2 parts"})
	}
	var typed string
	var wants []string
	for _, cell := range cells {
		typed, wants = typed+cell[0]+"\n", append(wants, cell[1:]...)
	}
	r := startWith(t, dir, c.flags("--native", "off", "--parallelism", "2"), typed+"numbers.Count()\n")
	r.fails(1, wants...)
	if left, _ := os.ReadDir(dir); len(left) != 1 || strings.TrimSpace(r.stdout.String()) != "4" {
		t.Errorf("the folder holds %v, and the output is %q", left, &r.stdout)
	}
}

// waiting returns the workers that the files of gate.sluice name, and the TaskManager of each.
func waiting(t *testing.T, files []string) map[int]int {
	parents := map[int]int{}
	for _, file := range files {
		var worker, parent int
		if _, err := fmt.Sscanf(filepath.Ext(file), ".%d-%d", &worker, &parent); err != nil {
			t.Fatal(file, err)
		}
		parents[worker] = parent
	}
	return parents
}

// startGated runs a script after the functions of gate.sluice.
func (c *cluster) startGated(t *testing.T, dir, script string, parallelism int) *run {
	var code []byte
	for _, name := range []string{"gate.sluice", script} {
		part, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		code = append(code, part...)
	}
	path := filepath.Join(t.TempDir(), script)
	if err := os.WriteFile(path, code, 0o600); err != nil {
		t.Fatal(err)
	}
	return start(t, dir, path, c.flags("--native", "off", "--parallelism", strconv.Itoa(parallelism)))
}

func (c *cluster) testSlotsAndInterrupt(t *testing.T) {
	dir := t.TempDir()
	hog := c.startGated(t, dir, "hog.sluice", 2*slots)
	workers := waiting(t, hog.awaitFiles("hog.*", 2*slots))

	startWith(t, dir, c.flags("-D", "sluice.flink.slot-timeout=1s", "-e", "env.FromElements(1)"), "").
		fails(1, "the job got no slot in 1s, and 0 of the cluster's 8 are free")

	if err := hog.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	hog.fails(130)
	for worker := range workers {
		eventually(t, "the end of a worker", func() bool { return !alive(worker) })
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "*out*")); len(left) > 0 {
		t.Errorf("the canceled job has left %v", left)
	}
}

// testLostTaskManager kills one while a job is in its second stage, a loop is in its
// second step, and a cache is between two uses. Each has work or rows on both TaskManagers.
func (c *cluster) testLostTaskManager(t *testing.T) {
	if c.dir == "" {
		t.Skip("the cluster is not the test's own")
	}
	dir := t.TempDir()
	cache := c.startGated(t, dir, "lost_cache.sluice", slots+1)
	cache.awaitFiles("client.*", 1)
	loop := c.startGated(t, dir, "lost_loop.sluice", slots+1)
	loop.awaitFiles("step.*", 1)
	job := c.startGated(t, dir, "lost_job.sluice", slots+1)
	workers := waiting(t, job.awaitFiles("second.*", slots+1))

	text, err := os.ReadFile(filepath.Join(c.dir, "taskmanager1.pid"))
	victim, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || victim <= 1 {
		t.Fatalf("the TaskManager's process id: %q, %v", text, err)
	}
	if err := syscall.Kill(victim, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	orphans := 0
	for worker, parent := range workers {
		if parent == victim {
			orphans++
			eventually(t, "the end of an orphaned worker", func() bool { return !alive(worker) })
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "open"), nil, 0o600); err != nil || orphans == 0 {
		t.Fatalf("%d workers were hit: %v", orphans, err)
	}

	for r, want := range map[*run]string{
		job:   "collected: 100000 true\nwritten: 100000 true\naccumulators: 100000 100000\n",
		loop:  "Value\n166\n3 5 3\n",
		cache: "15\n15\n",
	} {
		if diff := cmp.Diff(want, r.output()); diff != "" {
			t.Errorf("(-want +got):\n%s\n%s", diff, &r.stderr)
		}
	}
	cache.says("the cluster has lost rows that Cache kept")
	loop.says("the job restarts")
}
