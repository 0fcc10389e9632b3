package spill

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// createFile returns a private file that the system removes when it is closed
// or the process ends in any way.
func createFile() (*os.File, error) {
	name := filepath.Join(os.TempDir(), "sluice-spill-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
