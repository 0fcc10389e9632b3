//go:build linux

package spill

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice/engine/internal/column"
)

func TestContainerLimit(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		100:  {"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "100\n"},
		200:  {"proc/self/cgroup": "3:cpu:/x\n2:memory:/docker/x\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "200\n"},
		1000: {},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := withinContainer(root, 1000); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestFullDisk(t *testing.T) {
	space := NewSpace(t.Context(), NewBudget(1), nil)
	defer space.Close()
	store := NewStore(space, nil)
	var err error
	if store.file, err = os.OpenFile("/dev/full", os.O_WRONLY, 0); err != nil {
		t.Skip(err)
	}
	if _, err := store.Write(&column.Batch{}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}

func TestFileOfKilledProcessIsRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	left := filepath.Join(os.TempDir(), "sluice-spill-1")
	if err := os.WriteFile(left, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	sweep = sync.Once{}
	file, err := createFile()
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := os.Stat(left); err == nil {
		t.Error("it is still there")
	}
}
