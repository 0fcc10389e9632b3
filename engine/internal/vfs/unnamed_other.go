//go:build !linux

package vfs

import (
	"errors"
	"io/fs"
	"os"
)

// Only Linux has files that begin without a name.

func createUnnamed(string, fs.FileMode) (*os.File, bool) { return nil, false }
func nameFile(*os.File, string) error                    { return errors.ErrUnsupported }
func startFlush(*os.File, int64, int64)                  {}
