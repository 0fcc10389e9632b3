// Package transcript_test runs the built command and checks what it writes.
//
// Each file in testdata is a testscript. It starts in a folder that holds the
// sample trips.csv, and has one command of its own:
//
//	exits STATUS ARG...    run sluice with the arguments, and want that exit status
//
// The condition [plugins] holds where row functions can be compiled.
package transcript_test

import (
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice/sluice/tests/need"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestTranscripts(t *testing.T) {
	sluice, root, home := need.Sluice(t), need.Root(t), need.Home(t)
	plugins := need.HasPlugins(t)
	notACluster := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(notACluster.Close)

	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, home...), "SLUICE="+sluice, "NEWLINE=\n", "NOT_A_CLUSTER="+notACluster.Listener.Addr().String())
			sample, err := os.ReadFile(filepath.Join(root, "notebooks", "data", "trips.csv"))
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(env.WorkDir, "trips.csv"), sample, 0o644)
		},
		Condition: func(name string) (bool, error) {
			if name != "plugins" {
				return false, errors.New("unknown condition")
			}
			return plugins, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: exits STATUS ARG...")
	}
	status, err := 0, ts.Exec(ts.Getenv("SLUICE"), args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
