package separators

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// byteByByte is the plain statement of what Find reports.
func byteByByte(text []byte) Index {
	x := Index{At: []uint32{^uint32(0)}, ASCII: true}
	isBreak := func(i int) bool { return i < 0 || i < len(text) && strings.IndexByte(",\n\r\"", text[i]) >= 0 }
	for i, c := range text {
		x.ASCII = x.ASCII && c < 0x80
		switch {
		case c == '"':
			x.Open, x.Quoted = !x.Open, true
			lastOfBlock := i == len(text)-1 && len(text)%BlockSize == 0
			x.Misplaced = x.Misplaced || x.Open && !isBreak(i-1) || !x.Open && !isBreak(i+1) && !lastOfBlock
		case x.Open:
		case c == '\r':
			x.Returns++
		case c == '\n':
			x.Feeds++
			fallthrough
		case c == ',':
			x.At = append(x.At, uint32(i))
		}
	}
	return x
}

func checkFind(t *testing.T, text []byte) {
	t.Helper()
	want := byteByByte(text)
	for name, run := range map[string]kernel{"this machine's": findBlocks, "the portable": findPortable} {
		var got Index
		if got.find(text, ',', '"', run); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s kernel on %q:\n got %+v\nwant %+v", name, text, got, want)
		}
	}
}

func TestKernelsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{",", ",", "\n", "\r\n", "abc", "a long field without a separator", `,"x,""y""` + "\n\",", "é", `"`, "\x00"}
	for range 3000 {
		var text []byte
		usable := pieces[:2+random.IntN(len(pieces)-1)]
		for range random.IntN(120) {
			text = append(text, usable[random.IntN(len(usable))]...)
		}
		checkFind(t, text)
	}
	checkFind(t, slices.Repeat([]byte(","), 50_000))
	checkFind(t, slices.Repeat([]byte("12,\"a\nb\"\n"), 9_000))
}

func FuzzFind(f *testing.F) {
	f.Add([]byte(strings.Repeat("1,\"a\"\"\n\",é\r\n", 9)))
	f.Fuzz(checkFind)
}
