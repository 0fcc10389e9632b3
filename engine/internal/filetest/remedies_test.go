package filetest

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
)

// follow sets the options that a remedy names, to the values that it gives. A flag needs none.
func follow(t *testing.T, o *engine.CSVOptions, remedy string) {
	t.Helper()
	setting := regexp.MustCompile(`\b([A-Z]\w+)(?:(?::| to) (\d+|"[^"]*"|` + "`[^`]*`" + `|engine\.NoQuote|map\[string\]any\{"[^"]*": ""\}))?`)
	before := *o
	for _, m := range setting.FindAllStringSubmatch(remedy, -1) {
		switch field, value := reflect.ValueOf(o).Elem().FieldByName(m[1]), m[2]; {
		case !field.IsValid():
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.Kind() == reflect.Int:
			n, _ := strconv.Atoi(value)
			field.SetInt(int64(n))
		case field.Kind() == reflect.Map:
			o.Types = map[string]any{strings.Split(value, `"`)[1]: ""}
		case value == "engine.NoQuote":
			o.Quote = engine.NoQuote
		case value != "":
			field.SetString(value[1 : len(value)-1])
		}
	}
	if reflect.DeepEqual(*o, before) {
		t.Fatalf("%q names no option", remedy)
	}
}

// TestRemediesWork reads a file, finds a remedy in what the reader says, follows it, and reads again.
func TestRemediesWork(t *testing.T) {
	type o = engine.CSVOptions
	const (
		two      = `k string, n int64 | `
		unproved = `k,n / a,10 / b,20 / Total,35 /  / Source: us`
		units    = `Prices / k,n / ,kg / a,4 / b,6`
	)
	for _, c := range []struct {
		text    string
		options o
		remedy  string // a pattern
		also    o      // what the remedy leaves to the user
		want    string
	}{
		{text: unproved, remedy: `SkipFooter to \d+`, want: two + `"a" 10 | "b" 20`},
		{text: `k,n / a,10 / b,20 / Total,35`, remedy: `KeepFooter`, want: two + `"a" 10 | "b" 20 | "Total" 35`},
		{text: `k,n / a,10 / b,25 / Total,35`, remedy: `KeepFooter`, want: two + `"a" 10 | "b" 25 | "Total" 35`},
		{text: `k,n / a,1 /  / Pages / page,views / home,3`, remedy: `SkipLines: \d+`, want: `page string, views int64 | "home" 3`},
		{text: `k,n,x / a,1,2 / b,3,4 / page,views,exits / home,3,1`, remedy: `SkipFooter to \d+`, want: `k string, n int64, x int64 | "a" 1 2 | "b" 3 4`},
		{text: units, remedy: `SkipLines: \d+ with HeaderRows: 1`, want: `k string, n string | - "kg" | "a" "4" | "b" "6"`},
		{text: `k, / a,b / c,4 / d,6`, remedy: `HeaderRows: 1`, want: `k string, Column2 string | "a" "b" | "c" "4" | "d" "6"`},
		{text: `a,b / How many?,How much? / 1,2 / 3,4`, remedy: `HeaderRows to 2`, want: `a int64, b int64 | 1 2 | 3 4`},
		{text: `A survey /  / a,b / How many?,How much? / 1,2 / 3,4 / 5,7`, remedy: `HeaderRows to 2.*`, want: `a int64, b int64 | 1 2 | 3 4 | 5 7`},
		{text: `People / name,city / Al,Rome`, remedy: `SkipLines to \d+`, want: `name string, city string | "Al" "Rome"`},
		{text: `People / name,city / Al,Rome`, remedy: `or \w+ to keep one column`, want: `People string | "name,city" | "Al,Rome"`},
		{text: `Sales /  / k,n / ,kg / Total,420 / a,120 / b,253`, remedy: `HeaderRows to .* to leave`, want: two + `"a" 120 | "b" 253`},
		{text: `k,n / Ticker,AB / Date, / 1,2 / 3,5 / 4,4`, remedy: `HeaderRows to \d`, want: `k int64, n int64 | 1 2 | 3 5 | 4 4`},
		{text: `k,n / a,10 / b,20 / c,40 / Jumla,70 / Wastani,23`, remedy: `SkipFooter to \d+`, want: two + `"a" 10 | "b" 20 | "c" 40`},
		{text: `Ann,bure / Bo,2`, remedy: `NoHeader`, want: `Column1 string, Column2 string | "Ann" "bure" | "Bo" "2"`},
		{text: `k,n / a,60 / b,40 / Jumla,100 /  / Source: us`, remedy: `SkipFooter to \d+`, want: two + `"a" 60 | "b" 40`},
		{text: `k,n / a,120 / b,45 / Total: all,165 / Total: last year,170`, remedy: `SkipFooter to \d+`, want: two + `"a" 120 | "b" 45`},
		{text: `k,n / a,120 / b,45 / Total,165 / Budget,200`, remedy: `SkipFooter to \d+`, want: two + `"a" 120 | "b" 45`},
		{text: `,A,A / ,x,y / k,, / p,1,2 / q,5,6`, remedy: `SkipLines: \d+ with HeaderRows: 1`, want: `Column1 string, x int64, y int64 | "k" - - | "p" 1 2 | "q" 5 6`},
		{text: `k;n / a;101,102 / b;103,104,105`, remedy: `DecimalPoint`, want: two + `"a" 101102 | "b" 103104105`},
		{text: `1,x / 2,y`, remedy: `set Header`, want: `1 int64, x string | 2 "y"`},
		{text: `k,n / a,1 / b / c,2`, remedy: `PadShortRows`, want: two + `"a" 1 | "b" - | "c" 2`},
		{text: `k,n / a,1 / b / c,2`, remedy: `SkipInvalid`, want: two + `"a" 1 | "c" 2`},
		{text: `k,n / a,1 / c,2 / END`, remedy: `SkipFooter: 1`, want: two + `"a" 1 | "c" 2`},
		{text: `k,n / a,1 / b,2,x / c,3`, remedy: `give 3 Names and set PadShortRows`, also: o{Names: []string{"k", "n", "x"}}, want: `k string, n int64, x string | "a" 1 - | "b" 2 "x" | "c" 3 -`},
		{text: `k,n / a,4,50 / b,6,00`, remedy: `give 3 Names and set PadShortRows`, also: o{Names: []string{"k", "n", "x"}}, want: `k string, n int64, x string | "a" 4 "50" | "b" 6 "00"`},
		{text: `k,n / "a"b,1 / c,2`, remedy: `Quote to engine.NoQuote`, want: two + `"\"a\"b" 1 | "c" 2`},
		{text: `k,n / "a \"b\"",1`, options: o{Quote: `"`}, remedy: "Escape to `.`", want: two + `"a \"b\"" 1`},
		{text: "k,n / M\xfcller,1", remedy: `Charset`, also: o{Charset: "latin1"}, want: two + `"Müller" 1`},
		{text: `k,n / a,"1,204"`, remedy: `DecimalPoint`, want: two + `"a" 1204`},
		{text: `k,n / a,"1,204"`, remedy: `DecimalComma`, want: `k string, n float64 | "a" 1.204`},
		{text: `k,n / a,"1,204"`, remedy: `Types: .*}`, want: `k string, n string | "a" "1,204"`},
		{text: `k,n / a,"1,5" / b,2`, remedy: `DecimalComma`, want: `k string, n float64 | "a" 1.5 | "b" 2`},
		{text: `k;n / a;1.204`, remedy: `DecimalComma`, want: two + `"a" 1204`},
		{text: `k,n / a,$1 / b,€2`, remedy: `Types: .*}`, want: `k string, n string | "a" "$1" | "b" "€2"`},
		{text: `k,n / a,1 / b,2 / c,? / d,3`, remedy: `Null`, also: o{Null: []string{"?"}}, want: two + `"a" 1 | "b" 2 | "c" - | "d" 3`},
		{text: `k,n / a,1 / b,2 / c,many / d,3`, remedy: `set SkipInvalid`, also: o{Types: map[string]any{"n": int64(0)}}, want: two + `"a" 1 | "b" 2 | "d" 3`},
		{text: `k,n / a ,1 / b,2`, remedy: `TrimSpaces`, want: two + `"a" 1 | "b" 2`},
		{text: `d / 2/3/2024 9:30 PM / 04/05/2024 10:00:15 / 1/1/2024`, remedy: `TimeLayout to "[^"]*"`, want: `d datetime | 2024-03-02T21:30:00Z | 2024-05-04T10:00:15Z | 2024-01-01`},
		{text: `d,e / 02.03.2024,04-05-2024`, remedy: `TimeLayout to "[^"]*"`, want: `d date, e date | 2024-03-02 2024-05-04`},
		{text: `d / 1/31/24 9:00 / 2/1/99 10:00`, remedy: `TimeLayout to "[^"]*"`, want: `d datetime | 2024-01-31T09:00:00Z | 1999-02-01T10:00:00Z`},
		{text: `d / 31-JAN-24`, remedy: `TimeLayout to "[^"]*"`, want: `d date | 2024-01-31`},
		{text: `d / 2024-03-31 02:30`, options: o{Location: zone(t, "Europe/Berlin")}, remedy: `Location to a time.FixedZone`, also: o{Location: time.FixedZone("", 3600)},
			want: `d time.Time | 2024-03-31T02:30:00+01:00`},
		{text: `d / 2024 9:00 PST`, options: o{TimeLayout: "2006 15:04 MST"}, remedy: `set Location`, also: o{TimeLayout: "2006 15:04 MST", Location: zone(t, "America/Los_Angeles")}, want: `d time.Time | 2024-01-01T09:00:00-08:00`},
	} {
		t.Run(c.remedy, func(t *testing.T) {
			inNewFolder(t, "t.csv", lines(c.text))
			said := listen()
			message := show(newEnv().ReadCSV("t.csv", c.options)) + "\n" + said.String()
			remedy := regexp.MustCompile(c.remedy).FindString(message)
			if remedy == "" {
				t.Fatalf("no such remedy in %s", message)
			}
			followed := c.options
			if !reflect.DeepEqual(c.also, o{}) {
				followed = c.also
			}
			if reflect.DeepEqual(followed, c.options) || strings.Contains(remedy, "Pad") || strings.Contains(remedy, "SkipInvalid") {
				follow(t, &followed, remedy)
			}
			expect(t, newEnv().ReadCSV("t.csv", followed), c.want)
		})
	}
}

func TestSkipInvalidIsNoRemedyWhenItWouldLeaveNoRows(t *testing.T) {
	inNewFolder(t, "t.csv", lines(`k,n / a,x / b,y`), "wide.csv", lines(`k,n / a,1,2,3 / b,4,5,6`))
	type row struct{ N int }
	for _, ds := range []*engine.DataSet{newEnv().ReadCSV("t.csv").As(row{}), newEnv().ReadCSV("wide.csv")} {
		if got := show(ds); !strings.Contains(got, "line 2") || strings.Contains(got, "SkipInvalid") {
			t.Errorf("got %s, want an error that does not suggest SkipInvalid", got)
		}
	}
}
