package filetest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
)

func TestReadJSON(t *testing.T) {
	const two = `a int64, b string | 1 "é😀" | 2 -`
	type tree struct {
		Name string
		Kids []*tree
	}
	for _, c := range []struct {
		name, text string
		as         any
		want       string
	}{
		{name: "lines", text: "\uFEFF{\"a\":1,\"b\":\"\\u00e9\\ud83d\\ude00\"}\r\n\r\n{\"b\":null,\"a\":2}", want: two},
		{name: "array", text: " [\n {\"a\": 1, \"b\": \"é😀\"},\n {\"a\": 2}\n]\n", want: two},
		{name: "indented values", text: "{\n  \"a\": 1,\n  \"b\": \"é😀\"\n}\n{\n  \"a\": 2\n}\n", want: two},
		{name: "one object", text: `{"geo":{"type":"Point","at":[1,2.5]}}`, want: `geo object | map[at:[1 2.5] type:Point]`},
		{name: "no objects", text: `[1, null, 3]`, want: `Value int64 | 1 | - | 3`},
		{name: "lines of arrays", text: "[1]\n[]\n", want: `Value []int64 | [1] | []`},
		{name: "no rows", text: "[]", want: ``},
		{name: "no rows, declared", text: "", as: struct{ A int }{}, want: `A int`},
		{name: "mixtures", text: `{"a":1,"b":[1],"c":"007"}{"a":"x","b":9007199254740993,"c":"1"}`, want: `a string, b any, c string | "1" [1] "007" | "x" 9007199254740993 "1"`},
		{name: "huge integer", text: `{"a":123456789012345678901234}`, want: `a string | "123456789012345678901234"`},
		{name: "dates", text: `{"d":"2024-03-25","t":"2024-03-25T01:02:03Z"}`, want: `d date, t time.Time | 2024-03-25 2024-03-25T01:02:03Z`},
		{name: "repeated key", text: `{"a":1,"a":2}`, want: `a int64 | 2`},
		{name: "declared", text: `{"n":"12","at":"2024-03-25","tags":{"x":1},"in":{"user_id":7,"more":1},"t":{"name":"a","kids":[{"name":"b"}]}}`, as: struct {
			N    int
			At   time.Time
			Tags map[string]int
			In   struct{ UserID int }
		}{}, want: `N int, At time.Time, Tags map[string]int, In struct { UserID int } | 12 2024-03-25 map[x:1] {7}`},
		{name: "missing in a nested field", text: "{\"in\":{\"n\":1}}\n{\"in\":{}}", as: struct{ In struct{ N int } }{}, want: `error: line 2, column "in.N"…*int`},
		{name: "misfit", text: "{\"a\":1}\n{\"a\":[1]}", as: struct{ A int }{}, want: `error: line 2, column "a": "[1]" does not fit int`},
		{name: "broken line", text: "{\"a\":1}\n{\"a\":2\n{\"a\":3}\n", want: `error: t.json, line 2…ends`},
		{name: "cut short", text: "[{\"a\":1},\n{\"a\":2},", want: `error: t.json, line 2…ends`},
		{name: "trailing comma", text: "[{\"a\":1},\n]", want: `error: line 2…a value should come, not "]"`},
		{name: "after the array", text: "[{\"a\":1},\n{\"a\":2}] x", want: `error: t.json, line`},
		{name: "not JSON", text: "a,b\n", want: `error: t.json, line 1…not valid`},
		{name: "not UTF-8", text: "{\"a\":\"\xe9\"}", want: `error: line 1…Charset`},
		{name: "too deep", text: `{"a":` + strings.Repeat("[", 1<<20), want: `error: limit of 500`},
	} {
		t.Run(c.name, func(t *testing.T) {
			inNewFolder(t, "t.json", c.text)
			ds := newEnv().ReadJSON("t.json")
			if c.as != nil {
				ds = ds.As(c.as)
			}
			expect(t, ds, c.want)
		})
	}
	t.Run("recursive type", func(t *testing.T) {
		inNewFolder(t, "t.json", `{"name":"a","kids":[{"name":"b","kids":[{"name":"c"}]}]}`)
		var trees []tree
		must(t, newEnv().ReadJSON("t.json").As(tree{}).CollectInto(&trees))
		if got := trees[0].Kids[0].Kids[0].Name; got != "c" {
			t.Errorf("the grandchild is %q", got)
		}
	})
}

func TestJSONRejects(t *testing.T) {
	inNewFolder(t, "t.jsonl", "{\"a\":1,\"l\":[{\"x\":1}]}\n{\"l\":[{\"x\":2}],\"a\":\"x\"}\n{\"l\":[{\"x\n7\n{\"a\":5,\"l\":[{\"x\":5}]}\n")
	type row struct {
		A int
		L []struct{ X int }
	}
	ds := newEnv().ReadJSON("t.jsonl", engine.JSONOptions{SkipInvalid: true}).As(row{})
	expect(t, ds, `A int, L []struct { X int } | 1 [{1}] | 5 [{5}]`)
	expectCount(t, ds, 2)
	expect(t, ds.Rejects().Select("Line", "Column"), `Line int64, Column string | 2 "a" | 3 - | 4 -`)
}

func TestLateJSONKeysAreKept(t *testing.T) {
	inNewFolder(t)
	const last = 60_000
	must(t, newEnv().GenerateSequence(1, last).Map(func(i int64) string {
		if i == last {
			return `{"id":0,"n":0.5,"in":{"x":1,"y":[true]},"late":"here"}`
		}
		return fmt.Sprintf(`{"id":%d,"n":1,"in":{"x":1},"pad":"to pass the sample"}`, i)
	}).WriteText("t.jsonl.gz"))
	expect(t, newEnv().ReadJSON("t.jsonl.gz").Filter(func(id int) bool { return id < 2 }, "id"),
		`id int64, n float64, in object, pad string, late string | 1 1 map[x:1 y:<nil>] "to pass the sample" - | 0 0.5 map[x:1 y:[true]] - "here"`)
	expect(t, newEnv().ReadJSON("t.jsonl.gz", engine.JSONOptions{FileColumn: "late"}).Max("id"), `error: …choose another FileColumn`)
	expect(t, newEnv().ReadJSON("t.jsonl.gz").DropNull("late").Select("id"), `id int64 | 0`)
}

func TestFileColumnOfRecordsThatAreReadWhole(t *testing.T) {
	type Inner struct{ N int }
	type record struct {
		*Inner
		File string
	}
	inNewFolder(t, "t.jsonl", `{"n":1}`)
	expect(t, newEnv().ReadJSON("t.jsonl", engine.JSONOptions{FileColumn: "file"}).As(record{}).Select("ends_with(File, 't.jsonl') as named"), `named bool | true`)
}
