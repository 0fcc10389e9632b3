// Package imports_test has the built command import packages from outside the
// standard library. Each file in testdata is a testscript.
package imports_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice/sluice/tests/need"
)

func runScripts(t *testing.T, folder string, settings ...string) {
	need.Plugins(t)
	// A plugin shares a module with the command only if both were built from one copy of it.
	modules, err := exec.Command("go", "env", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	settings = append(append(append(os.Environ(), need.Home(t)...), settings...), "SLUICE="+need.Sluice(t), "GOMODCACHE="+strings.TrimSpace(string(modules)))
	testscript.Run(t, testscript.Params{
		Dir: folder,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, settings...)
			return nil
		},
	})
}

func TestLocalModules(t *testing.T) { runScripts(t, "testdata/local", "GOPROXY=off") }

func TestPublishedModules(t *testing.T) {
	need.Env(t, "SLUICE_TEST_MODULE_PROXY") // Set it where modules may be downloaded.
	runScripts(t, "testdata/published")
}
