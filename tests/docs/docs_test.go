// Package docs_test runs the examples of the README and the manual.
//
// A ```go block that is directly followed by an ```output block is a cell. The cells
// of a page run in one session, and each must print its output. A ```sh block that
// is followed by one is run by the shell, with the command as sluice and ./sluice.
// Both run in a copy of the checkout's top level, so what they write is thrown away.
package docs_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice/sluice/tests/need"
)

type example struct {
	language, code, output string
	line                   int
}

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func examplesOf(page string) []example {
	var examples []example
	blocks := fencedBlock.FindAllStringSubmatchIndex(page, -1)
	for i := 1; i < len(blocks); i++ {
		code, output := blocks[i-1], blocks[i]
		if page[output[2]:output[3]] == "output" && strings.TrimSpace(page[code[1]:output[0]]) == "" {
			examples = append(examples, example{
				language: page[code[2]:code[3]],
				code:     page[code[4]:code[5]],
				output:   page[output[4]:output[5]],
				line:     1 + strings.Count(page[:code[0]], "\n"),
			})
		}
	}
	return examples
}

func pages(t *testing.T) map[string]string {
	root := need.Root(t)
	top, _ := filepath.Glob(filepath.Join(root, "*.md"))
	manual, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	texts := map[string]string{}
	for _, path := range append(top, manual...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name, _ := filepath.Rel(root, path)
		texts[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts
}

func TestExamples(t *testing.T) {
	found := 0
	for name, page := range pages(t) {
		examples := examplesOf(page)
		if found += len(examples); len(examples) == 0 {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			dir := workFolder(t)
			var cells []example
			for _, e := range examples {
				switch e.language {
				case "go":
					cells = append(cells, e)
				case "sh":
					compare(t, name, e, run(t, dir, "", need.Program(t, "sh"), "-ec", e.code))
				default:
					t.Errorf("%s:%d: cannot run a block of %q", name, e.line, e.language)
				}
			}
			runCells(t, dir, name, cells)
		})
	}
	if found == 0 {
		t.Error("found no example")
	}
}

// runCells pipes the cells to one session, as a reader would type them.
func runCells(t *testing.T, dir, page string, cells []example) {
	const divider = "--- end of example ---"
	var input strings.Builder
	for _, cell := range cells {
		input.WriteString(cell.code + "fmt.Println(\"" + divider + "\")\n")
	}
	outputs := strings.Split(run(t, dir, input.String(), need.Sluice(t)), divider+"\n")
	if len(outputs) != len(cells)+1 {
		t.Fatalf("%s: %d of %d examples ran:\n%s", page, len(outputs)-1, len(cells), strings.Join(outputs, ""))
	}
	for i, cell := range cells {
		compare(t, page, cell, outputs[i])
	}
}

var (
	trailingSpace = regexp.MustCompile(`(?m)[ \t]+$`)
	cellNumber    = regexp.MustCompile(`\bcell \d+`)
)

func compare(t *testing.T, page string, e example, got string) {
	normal := func(s string) string {
		return cellNumber.ReplaceAllString(trailingSpace.ReplaceAllString(strings.Trim(s, "\n"), ""), "cell N")
	}
	if diff := cmp.Diff(normal(e.output), normal(got)); diff != "" {
		t.Errorf("%s:%d (-page +got):\n%s\nwhole output:\n%s", page, e.line, diff, got)
	}
}

// run returns what a reader would see: both streams. An example may show a failure.
func run(t *testing.T, dir, input, program string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(append(os.Environ(), need.Home(t)...), "PATH="+dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	var out bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader(input), &out, &out
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String()
}

// workFolder links to the command and to the checkout's folders.
func workFolder(t *testing.T) string {
	dir := t.TempDir()
	links := map[string]string{"sluice": need.Sluice(t)}
	for _, folder := range []string{"notebooks", "docs", "bench", "engine", "tests"} {
		links[folder] = filepath.Join(need.Root(t), folder)
	}
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			need.Absent(t, "needs symbolic links: %v", err)
		}
	}
	return dir
}

var relativeLink = regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]*)?\)`)

func TestLinks(t *testing.T) {
	for name, page := range pages(t) {
		prose := regexp.MustCompile("`[^`]*`").ReplaceAllString(fencedBlock.ReplaceAllString(page, ""), "")
		for _, link := range relativeLink.FindAllStringSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(need.Root(t), filepath.Dir(name), link[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link[1])
			}
		}
	}
}
