//go:build !linux

package rt

// machineMemory is above the memory of any likely machine.
func machineMemory() uintptr { return 1 << 40 }
