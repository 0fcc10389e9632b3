// Package algorithms runs Flink's example programs, written as session scripts, on Flink's test data.
package algorithms

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/tests/need"
)

// The published results are cut to two or three decimals.
const tolerance = 0.01

var cases = []struct {
	script, args string
	file, want   string // the result is in one or the other
	compiled     bool   // whether it is run with the compiler too
}{
	{script: "kmeans", args: "kmeans/datapoints.txt kmeans/initial_centers.txt 1", file: "kmeans/centers_after_one_step.txt"},
	{script: "kmeans", args: "kmeans/datapoints.txt kmeans/initial_centers.txt 20", file: "kmeans/centers_after_20_iterations_double_digit.txt", compiled: true},
	{script: "kmeans", args: "kmeans/datapoints_2d.txt kmeans/initial_centers_2d.txt 1", file: "kmeans/centers_2d_after_single_iteration_double_digit.txt"},
	{script: "kmeans", args: "kmeans/datapoints_2d.txt kmeans/initial_centers_2d.txt 20", file: "kmeans/centers_2d_after_20_iterations_double_digit.txt"},
	{script: "pagerank", args: "3 0", file: "pagerank/ranks_after_3_iterations.txt"},
	{script: "pagerank", args: "1000 0.0001", file: "pagerank/ranks_after_epsilon_0_0001_convergence.txt", compiled: true},
	{script: "components", want: "1: 1 2 3 4 5 11 12 15 16\n6: 6 7\n8: 8 9 10 13 14", compiled: true},
	{script: "triangles", file: "triangles/triangles_by_id.txt", compiled: true},
	{script: "weblog", file: "weblog/expected_result.txt", compiled: true},
}

func TestKnownResults(t *testing.T) {
	data := need.Shared(t, "data/flink-testdata")
	for _, c := range cases {
		if c.file != "" {
			published, err := os.ReadFile(filepath.Join(data, c.file))
			if err != nil {
				t.Fatal(err)
			}
			c.want = string(published)
		}
		script, err := filepath.Abs(filepath.Join("testdata", c.script+".sluice"))
		if err != nil {
			t.Fatal(err)
		}
		settings := []string{"--native off --parallelism 1", "--native off --parallelism 7"}
		if c.compiled && need.HasPlugins(t) {
			settings = append(settings, "--native always --parallelism 2")
		}
		for _, flags := range settings {
			t.Run(c.script+" "+c.args+" "+flags, func(t *testing.T) {
				args := slices.Concat(strings.Fields("run --format csv "+flags), []string{script}, strings.Fields(c.args))
				cmd := exec.CommandContext(t.Context(), need.Sluice(t), args...)
				cmd.Dir, cmd.Env = data, append(os.Environ(), need.Home(t)...)
				out, err := cmd.CombinedOutput()
				_, rows, _ := strings.Cut(string(out), "\n")
				near := func(a, b float64) bool { return math.Abs(a-b) <= tolerance }
				if err != nil || !slices.EqualFunc(numbers(rows), numbers(c.want), func(a, b []float64) bool { return slices.EqualFunc(a, b, near) }) {
					t.Errorf("%v; got:\n%s\nwant:\n%s", err, out, c.want)
				}
			})
		}
	}
}

// numbers gives the numbers in each line, with the lines in order of those.
func numbers(text string) (lines [][]float64) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		var row []float64
		for _, field := range regexp.MustCompile(`[0-9.]+`).FindAllString(line, -1) {
			x, _ := strconv.ParseFloat(field, 64)
			row = append(row, x)
		}
		lines = append(lines, row)
	}
	slices.SortFunc(lines, slices.Compare)
	return lines
}
