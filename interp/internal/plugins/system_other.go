//go:build !unix

package plugins

import (
	"io/fs"
	"os/exec"
)

// Go has no plugins on these systems, so neither function is reached.

func isPrivate(fs.FileInfo) bool { return false }

func stopAsGroup(*exec.Cmd) {}
