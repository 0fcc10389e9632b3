package rt

import "golang.org/x/sys/unix"

// machineMemory is the most that Linux grants in one request: all memory and swap.
func machineMemory() uintptr {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 1 << 40
	}
	return uintptr(info.Totalram+info.Totalswap) * uintptr(info.Unit)
}
