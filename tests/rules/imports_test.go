// Package rules_test holds the rules of the project's layout.
package rules_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/tests/need"
)

const module = "github.com/sluice/sluice/"

// layers are the product's folders. Each may import only those after it.
var layers = []string{"cmd", "kernel", "interp", "display", "engine"}

// owners says which layer alone may import a library. With the order of the
// layers, this keeps all of them out of a program that uses only the engine.
var owners = map[string]string{
	"github.com/spf13/cobra":            "cmd",
	"github.com/chzyer/readline":        "cmd",
	"github.com/go-zeromq/":             "kernel",
	"github.com/traefik/yaegi":          "interp",
	"github.com/olekukonko/tablewriter": "display",
	"gonum.org/v1/plot":                 "display",
}

// breach says why a file of the layer may not import path, or nothing if it may.
func breach(layer, path string) string {
	for library, owner := range owners {
		if strings.HasPrefix(path, library) && layer != owner {
			return "only " + owner + " may use that library"
		}
	}
	inside, ours := strings.CutPrefix(path, module)
	target, below, _ := strings.Cut(inside, "/")
	switch {
	case !ours || target == layer:
		return ""
	case slices.Index(layers, target) < slices.Index(layers, layer):
		return "imports run one way: " + strings.Join(layers, " → ")
	case target == "interp" && below != "":
		return "front ends see only the session"
	}
	return ""
}

func TestImportsRunOneWay(t *testing.T) {
	for _, layer := range layers {
		imports := 0
		err := filepath.WalkDir(filepath.Join(need.Root(t), layer), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "testdata" {
				return fs.SkipDir
			}
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range file.Imports {
				path, _ := strconv.Unquote(spec.Path.Value)
				if why := breach(layer, path); why != "" {
					t.Errorf("%s imports %s: %s", name, path, why)
				}
				imports++
			}
			return nil
		})
		if err != nil || imports == 0 {
			t.Errorf("%s: found %d imports: %v", layer, imports, err)
		}
	}
}

func TestBreachesAreNoticed(t *testing.T) {
	for _, c := range [][2]string{
		{"engine", module + "display"},
		{"engine", module + "tests/need"},
		{"engine", "github.com/traefik/yaegi/interp"},
		{"kernel", module + "interp/symbols"},
	} {
		if breach(c[0], c[1]) == "" {
			t.Errorf("%s may import %s", c[0], c[1])
		}
	}
}

func TestTopLevelFoldersAreFixed(t *testing.T) {
	allowed := append([]string{"notebooks", "tests", "docs", "bench", "dist"}, layers...)
	entries, err := os.ReadDir(need.Root(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		goFiles, _ := filepath.Glob(filepath.Join(need.Root(t), entry.Name(), "*.go"))
		if len(goFiles) > 0 && !slices.Contains(allowed, entry.Name()) {
			t.Errorf("the package %s belongs under one of %v", entry.Name(), allowed)
		}
	}
}
