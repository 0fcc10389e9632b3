package need

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var goCache = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "env", "GOCACHE")
	cmd.Env = startEnv
	return cmd.Output()
})

// Home returns the variables that give the command a new, empty home folder, so that
// a test leaves the user's files alone. Go's build cache stays, to keep plugin builds quick.
func Home(t testing.TB) []string {
	t.Helper()
	cache, err := goCache()
	if err != nil {
		t.Fatalf("go env GOCACHE: %v", err)
	}
	home := t.TempDir()
	return []string{
		"HOME=" + home,
		"USERPROFILE=" + home,
		"XDG_CACHE_HOME=" + filepath.Join(home, ".cache"),
		"XDG_DATA_HOME=",
		"XDG_STATE_HOME=",
		"JUPYTER_DATA_DIR=",
		"SLUICE_HISTORY=",
		"GOCACHE=" + strings.TrimSpace(string(cache)),
	}
}
