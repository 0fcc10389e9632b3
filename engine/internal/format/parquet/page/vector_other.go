//go:build !amd64

package page

func unpackEights([]int32, []byte, uint) (done int, highest uint32) { return 0, 0 }

func (*CodeSet) selectEights(_, _ []int32) (done, n int) { return 0, 0 }

func (*Runs) readShortRuns([]int32) (done int, highest uint32) { return 0, 0 }

func spreadable(int) int { return 0 }

func spreadEights[T Entry]([]T, int, []bool, T) {}

func clampEights([]int32, int32) int { return 0 }

func widen(out []int64, words []int32) { widenPortable(out, words) }

func gatherEights(_, _ []int64, _ []int32) int { return 0 }

func keepEights(_, _ []int32) int { return 0 }

func unsnappy(dst, src []byte) error { return unsnappyPortable(dst, src) }
