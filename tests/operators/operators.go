// Package operators holds one table of cases for the DataSet operators, which can be run on any environment.
//
// The cases are session code, since only a session can send Go functions to a cluster. Each archive in
// testdata starts with code that its cases share. A case is a file NAME, whose code prints, and a file
// "NAME prints" with the CSV that it must print. Cases sort whatever an operator promises no order for.
package operators

import (
	"embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/sluice/sluice/tests/need"
)

//go:embed testdata/*.txtar
var archives embed.FS

// Run runs the cases with the command's flags, such as --remote. keep, if not nil, chooses
// among them by their number across all archives and by a name such as "joins/semi".
func Run(t *testing.T, keep func(number int, name string) bool, flags ...string) {
	t.Helper()
	entries, err := archives.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	number := 0
	for _, entry := range entries {
		data, err := archives.ReadFile("testdata/" + entry.Name())
		if err != nil {
			t.Fatal(err)
		}
		archive, topic := txtar.Parse(data), strings.TrimSuffix(entry.Name(), ".txtar")
		script, want := string(archive.Comment), map[string]string{}
		for i := 0; i+1 < len(archive.Files); i += 2 {
			code, prints := archive.Files[i], archive.Files[i+1]
			if prints.Name != code.Name+" prints" {
				t.Fatalf("%s: %q is followed by %q", entry.Name(), code.Name, prints.Name)
			}
			number++
			if keep == nil || keep(number, topic+"/"+code.Name) {
				script += "// %%\nfmt.Println(`" + marker + code.Name + "`)\n" + string(code.Data)
				want[code.Name] = string(prints.Data)
			}
		}
		if len(want) > 0 {
			t.Run(topic, func(t *testing.T) { check(t, script, want, flags) })
		}
	}
}

// marker starts the line that comes before the output of each case.
const marker = "=== "

func check(t *testing.T, script string, want map[string]string, flags []string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "cases.sluice"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	args := append(append([]string{"run", "--format", "csv"}, flags...), "cases.sluice")
	cmd := exec.CommandContext(t.Context(), need.Sluice(t), args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), need.Home(t)...), &stderr
	stdout, err := cmd.Output()
	sections := strings.Split(string(stdout), marker)[1:]
	for _, section := range sections {
		name, got, _ := strings.Cut(section, "\n")
		if diff := cmp.Diff(want[name], got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	if err != nil || len(sections) != len(want) {
		t.Errorf("%d of %d cases started: %v\n%s", len(sections), len(want), err, &stderr)
	}
}
