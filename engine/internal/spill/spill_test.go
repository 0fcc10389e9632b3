package spill_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/optest"
	"github.com/sluice/sluice/engine/internal/spill"
)

func TestBufferReplaysInInputOrder(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	optest.Each(t, 18, func(run *optest.Run) {
		rows, buffer := optest.Rows(run.Rand, run.Size(3000)), spill.NewBuffer(run.Space, optest.Schema)
		run.Feed(optest.Batch(run, optest.Schema, rows), buffer.Writer)
		optest.Equal(run, run.Drain(buffer.Finish(run.Workers)), rows)
		optest.Equal(run, run.Drain(buffer.Stream(), nil), rows)
		if buffer.Rows() != int64(len(rows)) {
			run.Errorf("it counts %d rows of %d", buffer.Rows(), len(rows))
		}
		// With no name even while in use, a file cannot be opened by others or outlive a killed process.
		if files, _ := os.ReadDir(folder); len(files) > 0 {
			run.Errorf("%s is visible", files[0].Name())
		}
	})
}

func TestUnusableFolderIsNamed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("TMPDIR is for Unix")
	}
	folder := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", folder)
	_, err := spill.NewStore(optest.NewRun(t, 0, 1<<20).Space, nil).Write(&column.Batch{})
	if err == nil || !strings.Contains(err.Error(), folder) || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"512MB": 512 << 20, "1.5 gib": 3 << 29, "64k": 64 << 10, "100": 100, "": 0, "-1MB": 0, "0": 0, "lots": 0, "9999999TB": 0} {
		if got, err := spill.ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}
