package kernel

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

//go:embed logo
var logos embed.FS

// Install registers the running program as the Jupyter kernel "sluice", under
// prefix or, if that is empty, for the user. It returns the folder that it wrote.
func Install(prefix string) (dir string, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("finding this program: %w", err)
	}
	if strings.HasPrefix(filepath.Base(filepath.Dir(filepath.Dir(filepath.Dir(program)))), "go-build") {
		return "", fmt.Errorf("%s is a temporary build, which Jupyter would not find later: build the command with go build, and install from that", program)
	}
	data := filepath.Join(prefix, "share", "jupyter")
	if prefix == "" {
		if data, err = userDataDir(); err != nil {
			return "", fmt.Errorf("finding Jupyter's data folder: %w; give a prefix", err)
		}
	}
	if dir, err = filepath.Abs(filepath.Join(data, "kernels", "sluice")); err != nil {
		return "", err
	}
	if err := writeSpec(dir, program); err != nil {
		return "", fmt.Errorf("installing the kernel: %w", err)
	}
	return dir, nil
}

func writeSpec(dir, program string) error {
	spec, err := json.MarshalIndent(content{
		"argv":         []string{program, "kernel", "-f", "{connection_file}"},
		"display_name": "Go (Sluice)",
		"language":     "go",
		// A signal would go to the whole process group, and Windows has none.
		"interrupt_mode": "message",
		"metadata":       content{"debugger": false},
	}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	files, err := fs.ReadDir(logos, "logo")
	if err != nil {
		return err
	}
	for _, file := range files {
		logo, err := logos.ReadFile("logo/" + file.Name())
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, file.Name()), logo, 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "kernel.json"), append(spec, '\n'), 0o644)
}

// userDataDir returns the folder that "jupyter --data-dir" prints.
func userDataDir() (string, error) {
	if dir := os.Getenv("JUPYTER_DATA_DIR"); dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	switch {
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Jupyter"), err
	case runtime.GOOS == "windows":
		appData, err := os.UserConfigDir()
		return filepath.Join(appData, "jupyter"), err
	case os.Getenv("XDG_DATA_HOME") != "":
		return filepath.Join(os.Getenv("XDG_DATA_HOME"), "jupyter"), nil
	default:
		return filepath.Join(home, ".local", "share", "jupyter"), err
	}
}
