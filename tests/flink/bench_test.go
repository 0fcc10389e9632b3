//go:build unix

package flink_test

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/tests/need"
)

var benchJobs = []string{"groupby", "wordcount", "join"}

// benchData writes the benchmark's inputs, at a scale where 1 is 5 million trips.
func benchData(t testing.TB, scale string) string {
	dir := t.TempDir()
	generate := exec.Command("go", "run", filepath.Join(need.Root(t), "bench", "gen.go"), "-dir", dir, "-scale", scale)
	if out, err := generate.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

func runBenchJob(t testing.TB, data, name string, flags []string) string {
	return start(t, data, filepath.Join(need.Root(t), "bench", "jobs", name+".sluice"), flags).output()
}

// checkAgrees compares two results, whose sums of floats may differ by rounding.
func checkAgrees(t testing.TB, local, remote string) {
	t.Helper()
	cells := func(text string) []string { return strings.Split(strings.ReplaceAll(text, "\n", ","), ",") }
	same := func(a, b string) bool {
		x, notX := strconv.ParseFloat(a, 64)
		y, notY := strconv.ParseFloat(b, 64)
		return a == b || notX == nil && notY == nil && strings.Contains(a+b, ".") && math.Abs(x-y) <= 1e-9*math.Abs(x)
	}
	if strings.Count(local, "\n") < 2 || !slices.EqualFunc(cells(local), cells(remote), same) {
		t.Errorf("local:\n%s\nremote:\n%s", local, remote)
	}
}

func (c *cluster) testBenchJobs(t *testing.T) {
	data, native := benchData(t, "0.02"), "auto"
	if need.HasPlugins(t) {
		native = "always"
	}
	for _, name := range benchJobs {
		checkAgrees(t, runBenchJob(t, data, name, nil), runBenchJob(t, data, name, c.flags("--native", native)))
	}
	if need.HasPlugins(t) {
		// The interpreter's frames would be on the stack of a function that it ran.
		const code = `env.FromElements(1).Map(func(int) bool { return strings.Contains(string(debug.Stack()), "yaegi") })`
		r := startWith(t, data, c.flags("--native", native, "--format", "csv", "-e", `import "runtime/debug"; `+code), "")
		if got := r.output(); got != "Value\nfalse\n" {
			t.Errorf("the function is interpreted on the cluster: %q", got)
		}
	}
}

// BenchmarkJobs times the whole command on a warm cluster, with the embedded engine beside it.
// SLUICE_BENCH_DATA may name a folder that bench/gen.go has filled.
func BenchmarkJobs(b *testing.B) {
	c := startCluster(b, "1.20.1", "")
	data := os.Getenv("SLUICE_BENCH_DATA")
	if data == "" {
		data = benchData(b, "1")
	}
	for _, name := range benchJobs {
		b.Run(name, func(b *testing.B) {
			runBenchJob(b, data, name, c.flags())
			began := time.Now()
			local := runBenchJob(b, data, name, nil)
			embedded := time.Since(began)
			for b.Loop() {
				checkAgrees(b, local, runBenchJob(b, data, name, c.flags()))
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "flink-s")
			b.ReportMetric(embedded.Seconds(), "embedded-s")
		})
	}
}
