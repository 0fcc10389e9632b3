// Package memory tests, through the command, that jobs stay within the memory limit and leave nothing behind.
package memory

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/tests/need"
)

// command prepares to run code with a small limit, and spill files in a folder of the test's.
func command(t *testing.T, code string) (cmd *exec.Cmd, spillFolder string) {
	if runtime.GOOS != "linux" {
		t.Skip("open files are found through /proc")
	}
	spillFolder = t.TempDir()
	cmd = exec.CommandContext(t.Context(), need.Sluice(t), "--native", "off", "--memory-limit", "32KB", "--format", "csv", "-e", code)
	cmd.Dir, cmd.Env = need.Root(t), append(os.Environ(), "TMPDIR="+spillFolder)
	return cmd, spillFolder
}

func TestManyJobsLeakNothing(t *testing.T) {
	cmd, _ := command(t, `
		trips := env.ReadCSV("notebooks/data/trips.csv").First(300)
		numbers := env.GenerateSequence(1, 2000)
		failed := 0
		report := func(jobs int) {
			for i := range jobs {
				cached := numbers.Cache()
				_, err := []*engine.DataSet{
					trips.Distinct(), numbers.OrderBy("Value desc"), numbers.Join(numbers).On("Value"), cached,
					numbers.OrderBy("Value desc").Filter(func(n int64) bool { return 1/(n-2000) > 0 }),
				}[i%5].Count()
				if cached.Uncache(); err != nil {
					failed++
				}
			}
			time.Sleep(200 * time.Millisecond)
			runtime.GC()
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			files, _ := os.ReadDir("/proc/self/fd")
			fmt.Println(failed, runtime.NumGoroutine(), len(files), stats.HeapAlloc)
		}
		report(100)
		report(400)`)
	out, err := cmd.CombinedOutput()
	var before, after struct{ failed, goroutines, files, heap int }
	if err == nil {
		_, err = fmt.Sscan(string(out), &before.failed, &before.goroutines, &before.files, &before.heap,
			&after.failed, &after.goroutines, &after.files, &after.heap)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if after.failed != 100 || after.goroutines > before.goroutines || after.files > before.files || after.heap > before.heap+1<<20 {
		t.Errorf("after 100 jobs %+v, after 500 %+v", before, after)
	}
}

func TestSpillFilesArePrivateAndGoWithTheProcess(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		cmd, folder := command(t, `env.GenerateSequence(1, 300000).OrderBy("Value desc").Print()`)
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// The job now waits, in the middle of its merge, for the pipe to be read.
		if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		spilled := 0
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", cmd.Process.Pid))
		for _, descriptor := range descriptors {
			name, _ := os.Readlink(descriptor)
			if info, err := os.Stat(descriptor); err == nil && strings.HasPrefix(name, folder) {
				if spilled++; info.Mode().Perm() != 0o600 {
					t.Errorf("%s has mode %v", name, info.Mode())
				}
			}
		}
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); err == nil || spilled == 0 {
			t.Errorf("%v: it ended with %v, and had %d spill files", signal, err, spilled)
		}
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("%v: %s is left", signal, left[0].Name())
		}
	}
}

func TestCollectOfTooMuchIsAnError(t *testing.T) {
	cmd, _ := command(t, `rows := env.GenerateSequence(1, 1e12).Collect()`)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "memory limit") {
		t.Errorf("got status %d:\n%s", cmd.ProcessState.ExitCode(), out)
	}
}
