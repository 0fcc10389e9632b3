package table

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine/internal/format/chunk"
)

var (
	shortInt   = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)
	shortFloat = regexp.MustCompile(`^-?((0|[1-9]\d*)(\.\d*)?|\.\d+)$`)
)

// checkShort holds both kernels to strconv, on the cells between semicolons.
func checkShort(t *testing.T, line string) {
	cells, at := strings.Split(line, ";"), []uint32{math.MaxUint32}
	for _, cell := range cells {
		at = append(at, at[len(at)-1]+1+uint32(len(cell)))
	}
	data := []byte(line + strings.Repeat(";", chunk.Slack))
	for _, mark := range []byte{0, '.'} {
		want := slices.Repeat([]int64{notShort}, len(cells))
		for i, cell := range cells {
			if len(cell) <= 8 && mark == 0 && shortInt.MatchString(cell) {
				want[i], _ = strconv.ParseInt(cell, 10, 64)
			} else if len(cell) <= 8 && mark != 0 && shortFloat.MatchString(cell) {
				f, _ := strconv.ParseFloat(cell, 64)
				want[i] = int64(math.Float64bits(f))
			}
		}
		for name, kernel := range map[string]func([]byte, []uint32, int, uint32, byte, []int64) bool{"this machine's": shortNumbers, "the portable": shortNumbersPortable} {
			got := make([]int64, len(cells))
			if others := kernel(data, at, 1, 0, mark, got); !slices.Equal(got, want) || others != slices.Contains(want, notShort) {
				t.Fatalf("%s kernel with mark %q on %q:\n got %x, %v\nwant %x", name, mark, line, got, others, want)
			}
		}
	}
}

func TestShortNumbersMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		line := make([]byte, random.IntN(60))
		for i := range line {
			line[i] = "00123456789123456789;;;;..--:/ \x00\xb0"[random.IntN(33)]
		}
		checkShort(t, string(line))
	}
}

func FuzzShortNumbers(f *testing.F) {
	f.Add("0;-0;12345678;-1234567;0.5;-.5;5.;.;-;;007;1.2.3;123456789;99999.99;1e3;0")
	f.Fuzz(checkShort)
}
