package capture

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSyncDeliversWholeCharacters(t *testing.T) {
	var got []string
	s, err := Start(&os.Stderr, func(text string) { got = append(got, text) })
	if err != nil {
		t.Fatal(err)
	}
	defer s.Stop()
	for _, want := range []string{"", "a", strings.Repeat("é𝄞", 100_000), "binary \xff", "cut \xf0\x9d"} {
		got = nil
		os.Stderr.WriteString(want)
		s.Sync()
		if joined := strings.Join(got, ""); joined != want {
			t.Errorf("got %.20q (%d bytes), want %.20q (%d bytes)", joined, len(joined), want, len(want))
		}
		for _, piece := range got {
			if utf8.ValidString(want) && !utf8.ValidString(piece) {
				t.Errorf("a character of %.20q was split", want)
			}
		}
	}
}
