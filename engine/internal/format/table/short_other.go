//go:build !amd64

package table

func shortNumbers(data []byte, at []uint32, stride int, cut uint32, mark byte, out []int64) bool {
	return shortNumbersPortable(data, at, stride, cut, mark, out)
}
