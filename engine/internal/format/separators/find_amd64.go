package separators

import "golang.org/x/sys/cpu"

func findBlocks(blocks []byte, base uint32, delimiter, quote byte, out []uint32, t *tally) int {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPCLMULQDQ && cpu.X86.HasPOPCNT {
		return findAVX2(blocks, base, delimiter, quote, out, t)
	}
	return findPortable(blocks, base, delimiter, quote, out, t)
}

//go:noescape
func findAVX2(blocks []byte, base uint32, delimiter, quote byte, out []uint32, t *tally) int
