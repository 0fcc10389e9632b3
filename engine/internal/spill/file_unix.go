//go:build !windows

package spill

import (
	"os"
	"path/filepath"
	"sync"
)

const filePattern = "sluice-spill-*"

var sweep sync.Once

// createFile returns a private file that has no name, so that the system frees it
// when it is closed or the process ends in any way.
func createFile() (*os.File, error) {
	// A process killed between the two steps below leaves an empty file. Removing
	// one that is in use does no harm, since its owner is about to do the same.
	sweep.Do(func() {
		left, _ := filepath.Glob(filepath.Join(os.TempDir(), filePattern))
		for _, name := range left {
			if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
				os.Remove(name)
			}
		}
	})
	file, err := os.CreateTemp("", filePattern)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil && !os.IsNotExist(err) {
		file.Close()
		return nil, err
	}
	return file, nil
}
