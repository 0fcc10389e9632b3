package transcript_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice/sluice/tests/need"
)

// inEverySetting runs a script on a file at several parallelisms, in both tiers and
// without a toolchain, and gives check the lines of each output.
func inEverySetting(t *testing.T, script, file string, check func(t *testing.T, lines []string)) {
	t.Parallel()
	env := append(os.Environ(), need.Home(t)...)
	for _, tier := range []string{"off", "always", "no toolchain"} {
		for _, parallelism := range []string{"1", "2", "7"} {
			t.Run(tier+"/"+parallelism, func(t *testing.T) {
				native, env := tier, env
				switch tier {
				case "always":
					need.Plugins(t)
				case "no toolchain":
					native, env = "auto", slices.Concat(env, need.Home(t), []string{"PATH=", "GOROOT=" + t.TempDir()})
				}
				var stderr bytes.Buffer
				cmd := exec.Command(need.Sluice(t), "run", "--format", "csv", "--native", native, "--parallelism", parallelism, script, file)
				cmd.Env, cmd.Stderr = env, &stderr
				out, err := cmd.Output()
				if err != nil {
					t.Fatalf("%v\n%s", err, &stderr)
				}
				check(t, strings.Split(strings.TrimSpace(string(out)), "\n"))
			})
		}
	}
}

func TestFlinksWordCount(t *testing.T) {
	counts, err := os.ReadFile(need.Shared(t, "data/flink-testdata/wordcount/counts.txt"))
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Split(strings.ReplaceAll(strings.TrimSpace(string(counts)), " ", ","), "\n")
	slices.Sort(want)
	text := need.Shared(t, "data/flink-testdata/wordcount/text.txt")
	inEverySetting(t, "testdata/wordcount.sluice", text, func(t *testing.T, lines []string) {
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(lines[1:]))); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	})
}

func TestPenguinsMeanMass(t *testing.T) {
	penguins := need.Shared(t, "data/palmerpenguins/penguins.csv")
	inEverySetting(t, "testdata/penguins.sluice", penguins, func(t *testing.T, lines []string) {
		if got, want := fmt.Sprint(lines), "[Adelie 3700.66 Chinstrap 3733.09 Gentoo 5076.02]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
