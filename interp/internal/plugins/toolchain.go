package plugins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// outputDelay is how long a command's output may take to arrive after it has ended. On a busy machine that is no instant.
const outputDelay = 10 * time.Second

// A Toolchain runs the go command as the version that built this program, since a process loads no other's plugins.
type Toolchain struct {
	// Notice tells the user of a download.
	Notice func(string)

	mu     sync.Mutex
	chosen string
}

// choose gives the GOTOOLCHAIN to run with. It fetches that version only if the user's own GOTOOLCHAIN lets the go command do so.
func (t *Toolchain) choose(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var err error
	if t.chosen == "" {
		t.chosen, err = t.find(ctx, hostSettings().version)
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return t.chosen, err
}

func (t *Toolchain) find(ctx context.Context, wanted string) (string, error) {
	local, err := goEnv(ctx, "GOVERSION", "GOTOOLCHAIN=local")
	if err != nil {
		return "", err
	}
	local = plainVersion(local)
	if local == wanted {
		return "local", nil
	}
	setting, err := goEnv(ctx, "GOTOOLCHAIN")
	if err != nil {
		return "", err
	}
	mismatch := fmt.Sprintf("the go command on the PATH is %s, not %s, which built Sluice", local, wanted)
	remedy := fmt.Sprintf("install %s, or build Sluice again", wanted)
	mayFetch := strings.HasSuffix(setting, "auto") || setting == wanted
	if _, err := exec.LookPath(wanted); err == nil && (mayFetch || strings.HasSuffix(setting, "path")) {
		return wanted + "+path", nil
	}
	if !mayFetch {
		return "", fmt.Errorf("%s, and GOTOOLCHAIN=%s allows no other; %s, or set GOTOOLCHAIN=auto to have it fetched", mismatch, setting, remedy)
	}
	if _, err := goEnv(ctx, "GOVERSION", "GOTOOLCHAIN="+wanted, "GOPROXY=off"); err == nil {
		return wanted, nil
	}
	t.Notice(fmt.Sprintf("fetching %s, which built Sluice, to compile with; it takes about 300 MB, and GOTOOLCHAIN=local forbids this", wanted))
	if _, err := goEnv(ctx, "GOVERSION", "GOTOOLCHAIN="+wanted); err != nil {
		return "", fmt.Errorf("%s, and that could not be fetched; %s\n%w", mismatch, remedy, err)
	}
	return wanted, nil
}

// goEnv asks the go command for one of its settings.
func goEnv(ctx context.Context, name string, settings ...string) (string, error) {
	command := exec.CommandContext(ctx, "go", "env", name)
	command.Dir = "/" // No go.mod there asks for another version.
	command.Env = append(append(os.Environ(), hostSettings().env...), settings...)
	command.WaitDelay = outputDelay
	stopAsGroup(command)
	output, err := command.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("the go command failed: %s", strings.TrimSpace(string(failed.Stderr)))
	}
	return strings.TrimSpace(string(output)), err
}
