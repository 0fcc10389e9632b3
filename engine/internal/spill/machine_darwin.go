package spill

import "golang.org/x/sys/unix"

func machineMemory() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}
