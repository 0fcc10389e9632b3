package main

import (
	"os"
	"syscall"
	"time"
)

// cellInput gives cells a handle on the terminal apart from the prompt's. Closing
// it ends a read that an interrupted cell left behind, which would eat the next keys.
type cellInput struct{ file *os.File }

// lend makes the handle os.Stdin. If there can be none, cells share the prompt's.
func (c *cellInput) lend() {
	if c.file == nil {
		file, err := os.OpenFile("/proc/self/fd/0", os.O_RDWR|syscall.O_NOCTTY, 0)
		if err != nil {
			return
		}
		c.file, os.Stdin = file, file
	}
	// Handing the file to a child process makes it block, and then Close cannot end a read.
	if conn, err := c.file.SyscallConn(); err == nil && c.file.SetReadDeadline(time.Time{}) == nil {
		_ = conn.Control(func(fd uintptr) { _ = syscall.SetNonblock(int(fd), true) })
	}
}

// revoke ends the reads in progress.
func (c *cellInput) revoke() {
	if c.file != nil {
		_ = c.file.Close()
		c.file = nil
	}
}
