//go:build unix

package plugins

import (
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

func isPrivate(info fs.FileInfo) bool {
	return info.Mode().Perm()&0o022 == 0 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// stopAsGroup makes the end of cmd's context end the compiler and linker too. It
// also keeps Ctrl-C at the terminal, which is meant for a cell, away from them.
func stopAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
