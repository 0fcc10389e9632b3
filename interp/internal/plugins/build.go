// Package plugins compiles Go source into a plugin that this process can load,
// and keeps the plugins in a private cache (cache.go).
//
// The runtime loads a plugin only if it was built by the same toolchain with the
// same settings as the process, so those are read from the binary (settings.go).
// The go command runs in a scratch module (module.go), as the version that the user allows (toolchain.go).
// A loaded plugin is never freed.
package plugins

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"plugin"
	"slices"
	"sync"
	"time"
)

// A Source is the one file of a plugin's package main.
type Source struct {
	Text string
	// Name is a hash of Text and the settings. It prefixes the names of the plugin's functions in stack traces.
	Name string
	// Check, which Build calls first, fails if what Text imports is no longer what Name stands for.
	Check func() error

	module *Module
}

// NewSource names text. If it imports more than the standard library, module
// provides the rest, and imported identifies the state of those packages.
func NewSource(text string, module *Module, imported string) Source {
	s := hostSettings()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q\n%s", append(slices.Clip(s.flags), s.version, compilerFlags), s.env, imported, text))
	return Source{Text: text, Name: "p" + hex.EncodeToString(sum[:16]), Check: func() error { return nil }, module: cmp.Or(module, bareModule)}
}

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

// compilerFlags make compiled code agree with the interpreter. It rounds x*y + z twice, which the compiler
// does not on arm64, and gives append's result the same capacity wherever it lives.
const compilerFlags = "-gcflags=-d=fmahash=qn,variablemakehash=qn,checkptr=0"

// Build compiles s into the cache.
func (t *Toolchain) Build(ctx context.Context, s Source) error {
	if err := Unavailable(); err != nil {
		return err
	}
	if err := s.Check(); err != nil {
		return err
	}
	return install(s, func(folder, output string) error {
		if err := os.WriteFile(filepath.Join(folder, "plugin.go"), []byte(s.Text), 0o600); err != nil {
			return err
		}
		_, err := t.run(ctx, s.module, folder, s.Name, []string{"build", "-buildmode=plugin", "-buildvcs=false", compilerFlags, "-ldflags=-w", "-o", output})
		return err
	})
}

// opened holds the plugins that the process has loaded, by name. It can load each only once.
// One whose initialisation has not returned is nil, and plugin.Open would wait for it for ever.
var opened = struct {
	sync.Mutex
	byName map[string]*plugin.Plugin
}{byName: map[string]*plugin.Plugin{}}

// Open loads the plugin of s from the cache, and gives one of its symbols.
func Open(s Source, symbol string) (any, error) {
	opened.Lock()
	defer opened.Unlock()
	if loaded, tried := opened.byName[s.Name]; loaded != nil {
		return loaded.Lookup(symbol)
	} else if tried {
		return nil, errors.New("its initialisation has panicked before")
	}
	path, _, err := find(s)
	if err != nil {
		return nil, err
	}
	opened.byName[s.Name] = nil
	loaded, err := plugin.Open(path)
	if err != nil {
		delete(opened.byName, s.Name)
		_ = os.Remove(path) // The next process builds it again.
		return nil, fmt.Errorf("the compiled code would not load: %w", err)
	}
	opened.byName[s.Name] = loaded
	now := time.Now()
	_ = os.Chtimes(path, now, now) // The cache drops what was used longest ago.
	return loaded.Lookup(symbol)
}
