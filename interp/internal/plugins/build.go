// Package plugins compiles Go source into a plugin that this process can load,
// and keeps the plugins in a private cache (cache.go).
//
// The runtime loads a plugin only if it was built by the same toolchain with the
// same settings as the process, so those are read from the binary (settings.go).
// A loaded plugin is never freed.
package plugins

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"plugin"
	"runtime"
	"strings"
	"time"
)

// A Source is the one file of a plugin's package main.
type Source struct {
	Text string
	// Name is a hash of Text and the settings. It prefixes the names of the plugin's functions in stack traces.
	Name string
}

// NewSource names text.
func NewSource(text string) Source {
	s := hostSettings()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q\n%s", s.flags, s.env, text))
	return Source{Text: text, Name: "p" + hex.EncodeToString(sum[:16])}
}

// A CompileError holds what the compiler said of a source.
type CompileError struct{ Output string }

func (e *CompileError) Error() string { return "the compiler failed: " + e.Output }

// Unavailable gives the reason why no plugin can be built here, or nil.
func Unavailable() error {
	if err := hostSettings().unsupported; err != nil {
		return err
	}
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("there is no go command on the PATH")
	}
	return nil
}

// Build compiles s into the cache.
func Build(ctx context.Context, s Source) error {
	if err := Unavailable(); err != nil {
		return err
	}
	return install(s, func(folder, output string) error {
		module := fmt.Sprintf("module %s\n\ngo 1.26\n", s.Name)
		if err := errors.Join(
			os.WriteFile(filepath.Join(folder, "go.mod"), []byte(module), 0o600),
			os.WriteFile(filepath.Join(folder, "plugin.go"), []byte(s.Text), 0o600),
		); err != nil {
			return err
		}
		settings := hostSettings()
		args := append([]string{"build", "-buildmode=plugin", "-buildvcs=false", "-ldflags=-w", "-o", output}, settings.flags...)
		build := exec.CommandContext(ctx, "go", args...)
		build.Dir, build.Env = folder, append(append(os.Environ(), settings.env...), "GOTMPDIR="+folder)
		build.WaitDelay = 100 * time.Millisecond
		stopAsGroup(build)
		out, err := build.CombinedOutput()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		return explain(strings.TrimSpace(strings.TrimPrefix(string(out), "# "+s.Name)), err)
	})
}

func explain(output string, err error) error {
	switch {
	case output == "":
		return fmt.Errorf("the go command failed: %w", err)
	case strings.Contains(output, "toolchain not available") || strings.Contains(output, "go: download go1"):
		return fmt.Errorf("the go command on the PATH is not %s, which built Sluice, and could not fetch it; install that version or rebuild Sluice", runtime.Version())
	case strings.Contains(output, "C compiler") || strings.Contains(output, "running gcc failed") && strings.Contains(output, "not found"):
		return errors.New("there is no C compiler on the PATH, which Go needs to link a plugin")
	}
	return &CompileError{Output: output}
}

// Open loads the plugin of s from the cache, and gives one of its symbols.
func Open(s Source, symbol string) (any, error) {
	path, err := pathOf(s)
	if err != nil {
		return nil, err
	}
	loaded, err := plugin.Open(path)
	if err != nil {
		_ = os.Remove(path) // The next process builds it again.
		return nil, fmt.Errorf("the compiled code would not load: %w", err)
	}
	now := time.Now()
	_ = os.Chtimes(path, now, now) // The cache drops what was used longest ago.
	return loaded.Lookup(symbol)
}
