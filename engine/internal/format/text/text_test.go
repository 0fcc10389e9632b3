package text

import (
	"context"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/formattest"
	"github.com/sluice/sluice/engine/internal/format/table"
)

// FuzzLines holds the reader to strings.Split, at any chunk size.
func FuzzLines(f *testing.F) {
	f.Add("a\r\n\n b\rc \n\xff\né", uint8(2), false)
	f.Add(strings.Repeat("a line\n", 30), uint8(70), false)
	f.Add("a|||b||||c||", uint8(0), true)
	f.Fuzz(func(t *testing.T, text string, size uint8, custom bool) {
		text = "first\n" + text // so that there is no byte-order mark, and line feeds end the lines
		format, delimiter := Format{}, "\n"
		if custom {
			format.LineDelimiter, delimiter = "||", "||"
		}
		lines := strings.Split(text, delimiter)
		var want [][]any
		for i, line := range lines {
			if i == len(lines)-1 && line == "" || !utf8.ValidString(line) {
				continue
			}
			if !custom {
				line = strings.TrimSuffix(line, "\r")
			}
			want = append(want, []any{line})
		}
		input := chunk.Input{Location: formattest.File(t, "t.txt", []byte(text)), ChunkSize: 1 + int(size)}
		src, err := table.New(context.Background(), table.Options{Input: input, Format: format, AllText: true, SkipInvalid: true})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := formattest.Rows(src, 1+int(size)%3); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q in chunks of %d:\n got %q, %v\nwant %q", text, input.ChunkSize, got, err, want)
		}
	})
}
