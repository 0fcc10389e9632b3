//go:build !linux && !darwin && !windows

package spill

func machineMemory() int64 { return 0 }
