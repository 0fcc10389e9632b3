package jupyter

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/tests/need"
)

var update = flag.Bool("update", false, "save the notebooks with their new outputs")

func TestConformance(t *testing.T) { unittest(t, "test_conformance", "jupyter_kernel_test") }

func TestClient(t *testing.T) { unittest(t, "test_client", "jupyter_client", "psutil") }

func TestNotebooks(t *testing.T) { unittest(t, "test_notebooks", "nbclient") }

func TestJupyterLab(t *testing.T) {
	need.Program(t, "chromium")
	unittest(t, "test_lab", "jupyterlab", "playwright")
}

func TestWebUI(t *testing.T) {
	need.Program(t, "chromium")
	unittest(t, "test_web_ui", "jupyter_client", "playwright")
}

// unittest runs a Python test module with the kernel installed, and with Jupyter
// kept away from the user's own folders.
func unittest(t *testing.T, module string, imports ...string) {
	python, program, home := need.Python(t, imports...), need.Sluice(t), t.TempDir()
	if out, err := exec.Command(program, "kernel", "install", "--prefix", home).CombinedOutput(); err != nil {
		t.Fatalf("installing the kernel: %v\n%s", err, out)
	}
	cmd := exec.Command(python, "-B", "-m", "unittest", "-v", module)
	cmd.Env = append(os.Environ(),
		"JUPYTER_PATH="+filepath.Join(home, "share", "jupyter"),
		"JUPYTER_CONFIG_DIR="+filepath.Join(home, "config"),
		"JUPYTER_DATA_DIR="+filepath.Join(home, "data"),
		"JUPYTER_RUNTIME_DIR="+filepath.Join(home, "runtime"),
	)
	if *update {
		cmd.Env = append(cmd.Env, "SLUICE_UPDATE_NOTEBOOKS=1")
	}
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	must(t, err)
}
