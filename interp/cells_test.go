package interp_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/interp"
)

func newSession(t testing.TB, options interp.Options) *interp.Session {
	t.Helper()
	display.Use(&display.Terminal{Format: "csv"})
	s, err := interp.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// capture sends one of the process's streams to a file, and returns a function that reads it.
func capture(t testing.TB, stream **os.File) (read func() string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stream"))
	if err != nil {
		t.Fatal(err)
	}
	original := *stream
	*stream = file
	restore := func() { *stream = original; file.Close() }
	t.Cleanup(restore)
	return func() string {
		restore()
		text, err := os.ReadFile(file.Name())
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
}

// runCells runs an archive. Its files are "cell"; "cell echo", whose final
// expression is shown; "cell error", which must fail, with the message in a
// following "message"; and the "stdout" and optional "stderr" of them all.
func runCells(t *testing.T, path string, options interp.Options) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s := newSession(t, options)
	streams := map[string]func() string{"stdout": capture(t, &os.Stdout), "stderr": capture(t, &os.Stderr)}
	var last error
	for _, file := range archive.Files {
		text := string(file.Data)
		switch file.Name {
		case "cell", "cell echo", "cell error":
			cell := interp.Cell{Source: text}
			if file.Name == "cell echo" {
				cell.Echo = interp.EchoPreview
			}
			if last = s.Run(context.Background(), cell); (last != nil) != (file.Name == "cell error") {
				t.Errorf("%s gave error %v:\n%s", file.Name, last, text)
			}
		case "message":
			if last == nil || !strings.Contains(last.Error(), strings.TrimSpace(text)) {
				t.Errorf("got error:\n%v\nwant it to hold:\n%s", last, text)
			}
		default:
			if got := streams[file.Name](); got != text {
				t.Errorf("got %s:\n%s\nwant:\n%s", file.Name, got, text)
			}
		}
	}
}

func eachArchive(t *testing.T, folder string, run func(t *testing.T, path string)) {
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*.txtar"))
	if len(paths) == 0 {
		t.Fatal("no cases in", folder)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) { run(t, path) })
	}
}

func TestCells(t *testing.T) {
	eachArchive(t, "cells", func(t *testing.T, path string) { runCells(t, path, interp.Options{Native: "off"}) })
}
