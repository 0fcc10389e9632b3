//go:build !amd64

package separators

func findBlocks(blocks []byte, base uint32, delimiter, quote byte, out []uint32, t *tally) int {
	return findPortable(blocks, base, delimiter, quote, out, t)
}
