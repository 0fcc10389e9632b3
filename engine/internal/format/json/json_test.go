package json

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/formattest"
	"github.com/sluice/sluice/engine/internal/source"
)

// FuzzLexer holds the syntax to encoding/json, and what is read to what is written.
func FuzzLexer(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e3,true,null,{}],"b\n":"\ud83d\ude00\ud83d"}`, `[1,]`, `01`, `"\x"`, "\"a\tb\"", `-`, `1.`, `tru`, `{"a" 1}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		l := &lexer{data: text}
		skipped := l.skip() == nil && l.done()
		value, err := Decode(text)
		if skipped != (err == nil) {
			t.Fatalf("%q: skip says %v, Decode says %v", text, skipped, err)
		}
		if bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity")) || len(text) > MaxDepth || !utf8.Valid(text) {
			return
		}
		if skipped != stdjson.Valid(text) {
			t.Fatalf("%q: valid is %v", text, skipped)
		}
		var want, got any
		if stdjson.Unmarshal(text, &want) != nil {
			return
		}
		written, err := new(writer).opaque(nil, reflect.ValueOf(value))
		if err != nil || stdjson.Unmarshal(written, &got) != nil || !sameValue(got, want) {
			t.Fatalf("%q is written as %q, %v", text, written, err)
		}
	})
}

func TestShortCutsTakeOnlyWhatIsValid(t *testing.T) {
	for text, want := range map[string]string{
		`{"n":-7,"x":-0.50,"s":"é"}`:        "[-7 -0.5 é]",
		`{"s" :"a\"b", "x": 1e2,"n":0}`:     `[0 100 a"b]`,
		`{"n":1,"n":123456789012,"s":null}`: "[123456789012 <nil> <nil>]",
		`{"n":01}`:                          "not valid",
		`{"x":1.}`:                          "not valid",
		`{"x":-}`:                           "not valid",
		`{"n":1234567a}`:                    "not valid",
		`{"s":"open`:                        "a closing quote",
		`{"s"`:                              "a colon",
	} {
		plain := `{"n":1,"x":1.5,"s":"a"}` + "\n"
		src, err := New(t.Context(), Options{Input: chunk.Input{Location: formattest.File(t, "t.json", []byte(plain+text+"\n"+plain))}})
		var rows [][]any
		if err == nil {
			rows, err = formattest.Rows(src, 1)
		}
		if got := fmt.Sprint(rows, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

// sameValue allows for numbers that were kept as text.
func sameValue(got, want any) bool {
	switch want := want.(type) {
	case []any:
		list, _ := got.([]any)
		same := len(list) == len(want)
		for i := 0; same && i < len(want); i++ {
			same = sameValue(list[i], want[i])
		}
		return same
	case map[string]any:
		object, _ := got.(map[string]any)
		for key := range want {
			if !sameValue(object[key], want[key]) {
				return false
			}
		}
		return len(object) == len(want)
	case float64:
		if text, ok := got.(string); ok {
			return stdjson.Unmarshal([]byte(text), &got) == nil && got == want
		}
	}
	return got == want
}

// checkCuts holds that any text gives the same outcome at each chunk size, whether its types are known at once or widen.
func checkCuts(t *testing.T, text []byte, size uint8, skip bool) {
	src, err := New(context.Background(), Options{Input: chunk.Input{Location: formattest.File(t, "t.json", text)}, SkipInvalid: skip})
	if err != nil {
		return
	}
	want, wantErr := formattest.Rows(src, 1)
	small := src.clone()
	if small.Input.ChunkSize = 1 + int(size); wantErr == nil && len(small.Root.Fields) > 0 {
		small.Root.Fields = []*Shape{{Name: small.Root.Fields[0].Name}}
	}
	got, err := formattest.Rows(small, 1+int(size)%3)
	if fmt.Sprint(got) != fmt.Sprint(want) || withoutExcerpt(err) != withoutExcerpt(wantErr) {
		t.Fatalf("%q in chunks of %d:\n got %v, %v\nwant %v, %v", text, 1+int(size), got, err, want, wantErr)
	}
}

// withoutExcerpt drops the text that a syntax error quotes, which ends with its chunk.
func withoutExcerpt(err error) string {
	message, _, _ := strings.Cut(fmt.Sprint(err), ", not ")
	return message
}

func randomValue(random *rand.Rand, depth int) any {
	switch n := random.IntN(8); {
	case depth == 0 || n == 0 && depth < 4:
		object := map[string]any{}
		for range random.IntN(4) {
			object[string(rune('a'+random.IntN(4)))] = randomValue(random, depth+1)
		}
		return object
	case n == 1 && depth < 4:
		return []any{randomValue(random, depth+1), randomValue(random, depth+1)}[:random.IntN(3)]
	}
	return []any{nil, 1, 2.5, true, `a,"]}\`, "2024-01-02", "\n"}[random.IntN(7)]
}

func TestCutsNeverChangeTheOutcome(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 900 {
		var text []byte
		var values []any
		for range 1 + random.IntN(6) {
			values = append(values, randomValue(random, 0))
			line, _ := stdjson.Marshal(values[len(values)-1])
			if i%3 == 1 {
				line, _ = stdjson.MarshalIndent(values[len(values)-1], "", " ")
			}
			text = append(append(text, line...), '\n')
		}
		if i%3 == 2 {
			text, _ = stdjson.MarshalIndent(values, "", " ")
		}
		if random.IntN(3) == 0 {
			text[random.IntN(len(text))] = "\",]{\\\n\xff"[random.IntN(7)]
		}
		checkCuts(t, text, uint8(random.IntN(40)), i%2 == 0)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("{\"a\":1,\"b\":[{\"c\":\"x\"}]}\n{\"a\":2.5,\"d\":null}\n"), uint8(3), true)
	f.Add([]byte("[{\"a\":\"2024-01-02\"},\n {\"a\":\"x,]\"}]"), uint8(1), false)
	f.Add([]byte("{\n \"a\": 1\n}\n{\n \"a\": [2]\n}"), uint8(1), false)
	f.Fuzz(checkCuts)
}

func BenchmarkRead(b *testing.B) {
	var text []byte
	for i := range 200_000 {
		text = fmt.Appendf(text, `{"id":%d,"city":"Wellington","at":"2025-01-02T10:11:12Z","km":%d.25,"tags":["a","b"]}`+"\n", i, i%977)
	}
	options := Options{Input: chunk.Input{Location: formattest.File(b, "t.jsonl", text)}}
	src, err := New(context.Background(), options)
	for name, run := range map[string]func() error{
		"plan": func() error { _, err := New(context.Background(), options); return err },
		"all": func() error {
			return formattest.Each(src, source.Request{Columns: column.Range(0, 5)}, func(*column.Batch) error { return nil })
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.SetBytes(int64(len(text))); b.Loop() && err == nil; {
				err = run()
			}
		})
	}
	if err != nil {
		b.Fatal(err)
	}
}
