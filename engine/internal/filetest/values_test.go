package filetest

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/agg"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	must(t, err)
	return location
}

func TestWhatAValueIs(t *testing.T) {
	type o = engine.CSVOptions
	type types = map[string]any
	berlin, pacific := zone(t, "Europe/Berlin"), zone(t, "America/Los_Angeles")
	for _, c := range []struct {
		name, text string
		options    o
		as         any
		want       string
	}{
		{name: "each column its own", text: `a;b / 1.799;1,5`, want: `a float64, b float64 | 1.799 1.5`},
		{name: "points that may part thousands", text: "k\ta / x\t2.500 / y\t12", as: struct{ A float64 }{}, want: `error: column "a"…DecimalComma`},
		{name: "counts of any size", text: `k;a / x;1.204 / y;345.678`, as: struct{ A float64 }{}, want: `error: column "a"…DecimalComma`},
		{name: "serial numbers", text: `k;a / x;1.001 / y;1.002 / z;1.003`, as: struct{ A float64 }{}, want: `error: column "a"…DecimalComma`},
		{name: "points between semicolons", text: `a;b / 1.125;2.5 / 776;1`, want: `a float64, b float64 | 1.125 2.5 | 776 1`},
		{name: "lakhs", text: "k\ta / x\t1,20,000 / y\t45,000 / z\t12,34,567", want: `k string, a int64 | "x" 120000 | "y" 45000 | "z" 1234567`},
		{name: "lakhs that may be lists", text: "k\ta / x\t12,34,567", want: `k string, a string | "x" "12,34,567"`},
		{name: "lakhs by DecimalPoint", text: "k\ta / x\t12,34,567", options: o{DecimalPoint: true}, want: `k string, a int64 | "x" 1234567`},
		{name: "lists of rooms", text: `a;b / 101,102;101,102 / 103,104,105;103,104,105 / 106;1,204`, want: `a string, b int64 | "101,102" 101102 | "103,104,105" 103104105 | "106" 1204`},
		{name: "round amounts", text: `k,a / x,Rp 15.000 / y,Rp 25.000`, want: `k string, a string | "x" "Rp 15.000" | "y" "Rp 25.000"`},
		{name: "declared beside a list", text: `a,b / 1.125,"1,2"`, as: struct{ A float64 }{}, want: `A float64 | 1.125`},
		{name: "amounts", text: `k,a,b / x,"$1,204.50",12.5% / y,(12),7%`, want: `k string, a decimal(18,2), b float64 | "x" 1204.50 0.125 | "y" -12.00 0.07`},
		{name: "a dash for no cents", text: `a;b;c / 1.200,-;CHF 12.–;1.204,- € / 9,50;CHF 9.50;3,50- €`, want: `a float64, b decimal(18,2), c decimal(18,2) | 1200 12.00 1204.00 | 9.5 9.50 -3.50`},
		{name: "long amounts", text: `a / $1 / -$123456789012345678901.5`, want: `a decimal(38,1) | 1.0 | -123456789012345678901.5`},
		{name: "mixed currencies", text: `a / $1 / €2`, want: `a string | "$1" | "€2"`},
		{name: "mixed currencies declared", text: `a / $1 / €2`, as: struct{ A float64 }{}, want: `error: column "a"…both $ and €`},
		{name: "amounts declared", text: `a;b;c / 1.204,50 €;5%;$7`, as: struct {
			A engine.Decimal
			B float64
			C int
		}{}, want: `A decimal, B float64, C int | 1204.50 0.05 7`},
		{name: "Null by value", text: `a,b,c / -9999.0, x ,$-9999 / 2,y,$1.50 / -9999,-9999.0,`, options: o{Null: []string{"-9999", "x"}},
			want: `a int64, b string, c decimal(18,2) | - - - | 2 "y" 1.50 | - "-9999.0" -`},
		{name: "Null of NaN", text: `k,a / x,nan / y,1.5`, options: o{Null: []string{"NaN"}}, want: `k string, a float64 | "x" - | "y" 1.5`},
		{name: "Null beyond the type", text: `k,a / x,0 / y,1.5`, options: o{Null: []string{"-1.7976931348623157e308", "1e999"}}, as: struct{ A float32 }{}, want: `A float32 | 0 | 1.5`},
		{name: "Null with a decimal comma", text: `k;a / x;9999 / y;9,9990 / z;1,5`, options: o{Null: []string{"9,999"}, DecimalComma: true}, want: `k string, a float64 | "x" 9999 | "y" - | "z" 1.5`},
		{name: "Null in the file's notation", text: `a;b / -99,90;x / 1,5;y`, options: o{Null: []string{"-99.9"}}, want: `a float64, b string | - "x" | 1.5 "y"`},
		{name: "Types", text: `Zip Code,amount,n,wait,day / 1234,19.9,1,1:30:00,2024-03-25T00:00:00Z / 5,0.25,,2s,2024-03-26`,
			options: o{Types: types{"zipcode": "", "amount": engine.Decimal{}, "wait": time.Duration(0), "day": engine.Date{}}},
			want:    `Zip Code string, amount decimal(18,2), n int64, wait time.Duration, day date | "1234" 19.90 1 1h30m0s 2024-03-25 | "5" 0.25 - 2s 2024-03-26`},
		{name: "Types with AllText", text: `a,b / 1,2`, options: o{AllText: true, Types: types{"b": 0}}, want: `a string, b int | "1" 2`},
		{name: "Types of no column", text: `price / 1`, options: o{Types: types{"prize": 0}}, want: `error: in Types…"price"`},
		{name: "Types of no such type", text: `a / 1`, options: o{Types: types{"a": []int{}}}, want: `error: column "a"…[]int…As`},
		{name: "Types refuses a value", text: `k,a / x,1 / y,many`, options: o{Types: types{"a": 0.0}}, want: `error: line 3, column "a"…not a number`},
		{name: "Charset", text: "a / ok / M\xfcller", options: o{Charset: "shift_jis"}, want: `error: line 3…Charset`},
		{name: "ASCII", text: "a / ok / Müller", options: o{Charset: "ascii"}, want: `error: line 3…Charset`},
		{name: "a loss in percent", text: `k,a / x,(9.5%) / y,12.5%`, want: `k string, a float64 | "x" -0.095 | "y" 0.125`},
		{name: "signs of reports", text: `k;a;b / x;– 1,5; -   €  / y;+ 2,0;9,50 €`, want: `k string, a float64, b decimal(18,2) | "x" -1.5 0.00 | "y" 2 9.50`},
		{name: "thousands of one column", text: `lat;n / 52.520;12.345 / 48.137;23.451`, options: o{Types: types{"n": 0}}, want: `lat float64, n int | 52.52 12345 | 48.137 23451`},
		{name: "a lone surrogate", text: "\xff\xfea\x00\n\x00\x00\xd8x\x00", want: `error: line 2…Charset`},

		{name: "kinds of time", text: `a,b,c / 2024-03-25,2024-03-25 10:00,2024-03-25 10:00Z`,
			want: `a date, b datetime, c time.Time | 2024-03-25 2024-03-25T10:00:00Z 2024-03-25T10:00:00Z`},
		{name: "Location", text: `a,b / 2024-03-25,2024-03-25 10:00`, options: o{Location: berlin}, want: `a date, b time.Time | 2024-03-25 2024-03-25T10:00:00+01:00`},
		{name: "the skipped hour", text: `a / 2024-03-31 02:30`, options: o{Location: berlin}, want: `error: line 2…never came in Europe/Berlin`},
		{name: "the repeated hour alone", text: `a / 2023-10-29 01:30 / 2023-10-29 02:30 / 2023-10-29 03:30`, options: o{Location: berlin}, want: `error: line 3…came twice`},
		{name: "the repeated hour skipped", text: `a / 2023-10-29 01:30 / 2023-10-29 02:30`, options: o{Location: berlin, SkipInvalid: true}, want: `a time.Time | 2023-10-29T01:30:00+02:00`},
		{name: "hourly", text: `a / 2023-10-29 01:00 / 2023-10-29 02:00 / 2023-10-29 02:00`, options: o{Location: berlin},
			want: `a time.Time | 2023-10-29T01:00:00+02:00 | 2023-10-29T02:00:00+02:00 | 2023-10-29T02:00:00+01:00`},
		{name: "two meters", text: `a / 2023-10-29 01:00 / 2023-10-29 01:00 / 2023-10-29 02:00 / 2023-10-29 02:00 / 2023-10-29 03:00`, options: o{Location: berlin}, want: `error: line 4…came twice`},
		{name: "newest first", text: `a / 29.10.2023 03:00 / 29.10.2023 02:10 / 29.10.2023 02:40 / 29.10.2023 01:50`, options: o{Location: berlin, TimeLayout: "02.01.2006 15:04"},
			want: `a time.Time | 2023-10-29T03:00:00+01:00 | 2023-10-29T02:10:00+01:00 | 2023-10-29T02:40:00+02:00 | 2023-10-29T01:50:00+02:00`},
		{name: "an abbreviation", text: `a / 2023-11-05 01:30 PDT / 2023-11-05 01:30 PST / 2023-11-05 01:30 UTC`, options: o{Location: pacific, TimeLayout: "2006-01-02 15:04 MST"},
			want: `a time.Time | 2023-11-05T01:30:00-07:00 | 2023-11-05T01:30:00-08:00 | 2023-11-05T01:30:00Z`},
		{name: "another place's abbreviation", text: `a / 2023-11-05 01:30 CET`, options: o{Location: pacific, TimeLayout: "2006-01-02 15:04 MST"}, want: `error: line 2…Location`},
	} {
		t.Run(c.name, func(t *testing.T) {
			inNewFolder(t, "t.csv", strings.TrimSuffix(lines(c.text), "\n"))
			ds := newEnv().ReadCSV("t.csv", c.options)
			if c.as != nil {
				ds = ds.As(c.as)
			}
			expect(t, ds, c.want)
		})
	}
}

func TestNumbersThatStayTextHaveNoOrder(t *testing.T) {
	for column, c := range map[string]struct {
		sample any
		want   string
	}{
		"12,34,567 / 9,87,654":   {0, "a int | 1234567"},
		"12 426 / 9 791":         {0, "a int | 12426"},
		"1 204 / 776":            {0, "a int | 1204"},
		"1 204 / 9,5":            {0.0, "a float64 | 1204"},
		"2024-03-25 / 3/26/2023": {"", `a string | "3/26/2023"`},
		"10:15 PM / 09:30 AM":    {"", `a string | "10:15 PM"`},
		"9:30 / - / 10:15":       {"", `a string | "9:30"`},
		"59:30 / 01:02:03":       {"", `a string | "59:30"`},
		"9% / 0.5":               {0.0, "a float64 | 0.5"},
		"9,5 / 10.5":             {"", `a string | "9,5"`},
	} {
		inNewFolder(t, "t.csv", strings.ReplaceAll(lines("a / "+column), "\n", "\t1\n"))
		read := func(types map[string]any) *engine.DataSet {
			return newEnv().ReadCSV("t.csv", engine.CSVOptions{Header: true, Types: types}).Max("a")
		}
		expect(t, read(nil), "error: …Types")
		expect(t, read(map[string]any{"a": c.sample}), c.want)
	}
	inNewFolder(t, "t.csv", lines("padded,bare / 09:30,9:30 / 10:15,10:15"))
	expect(t, newEnv().ReadCSV("t.csv").Max("padded"), `padded string | "10:15"`)
	expect(t, newEnv().ReadCSV("t.csv").Max("bare"), "error: …::interval")
	expect(t, newEnv().ReadCSV("t.csv").OrderBy("bare::interval desc").First(1).Select("bare"), `bare string | "10:15"`)
	inNewFolder(t, "t.csv", lines("k,phone / a,912 345 678 / b,600 111 222"))
	expect(t, newEnv().ReadCSV("t.csv").Max("phone"), `phone string | "912 345 678"`)
}

func TestMeasuresAndPeriodsHaveNoOrder(t *testing.T) {
	read := func(column string, o ...engine.CSVOptions) *engine.DataSet {
		return newEnv().ReadCSV(strings.NewReader(strings.ReplaceAll(lines("name / "+column), "\n", "\tk\n")), o...).Select("name")
	}
	said := listen()
	for _, column := range []string{"9 kg / 12 kg", "900 KB / 100 MB", "9.00 DR / 12.00 DR", "RM9.00 / RM12.00", "USD9.00 / USD12.00", "$1.2M / $900K", "$1M / $1.2M", "2.5kg / 2.55kg", "-2 °C / -5 °C",
		"Mar-24 / Dec-23", "March 2024 / May 2024", "03/2024 / 11/2023", "5-Mar / 12-Apr"} {
		expectCount(t, read(column).Distinct(), 2)
		expect(t, read(column).Max("name"), "error: …is text, since…Types")
	}
	for _, column := range []string{"36 months / 60 months", "1080p / 720p", "RM101 / RM9", "12B / 9B", "Mar 12 / Marius 9", "2024年03月25日 / 2024年11月02日"} {
		expect(t, read(column).Max("name"), fmt.Sprintf("name string | %q", strings.Split(column, " / ")[1]))
	}
	if len(said.notices) > 0 {
		t.Errorf("got the notices %q", said.notices)
	}
	expect(t, read("9 kg / 12 kg").Select("replace(name, ' kg', '')::bigint as n").Max("n"), "n int64 | 12")
	for layout, column := range map[string]string{"Jan-06": "Nov-24 / Sep-24", "2006年1月2日": "2024年11月1日 / 2024年9月10日", time.UnixDate: "Fri Nov  1 00:00:00 UTC 2024 / Mon Mar 25 09:30:00 UTC 2024"} {
		expect(t, read(column).Max("name"), "error: …TimeLayout")
		expect(t, read(column, engine.CSVOptions{TimeLayout: layout}).Max("name").Select("month(name)::bigint as n"), "n int64 | 11")
	}
}

func TestEachFileHasItsOwnNumbers(t *testing.T) {
	files := []string{"d/de.csv", "k;n\na;1.204,5\nb;1.204\n", "d/us.csv", "k,n\nc,1.204\n"}
	inNewFolder(t, files...)
	ds := newEnv().ReadCSV("d")
	typed := ds.As(struct{ N float64 }{})
	expect(t, ds.Select("n"), `n float64 | 1204.5 | 1204 | 1.204`)
	write(t, "d/zz.csv", "k;n\nd;2.500\ne;0,5\n") // which the source has not looked into
	expect(t, ds.Select("n"), `n float64 | 1204.5 | 1204 | 1.204 | 2500 | 0.5`)
	expect(t, typed, `N float64 | 1204.5 | 1204 | 1.204 | 2500 | 0.5`)
}

func TestOtherFilesDisputeAnAssumedMark(t *testing.T) {
	const assumed = "k;n\na;12.345\nb;23.451\n"
	for other, want := range map[string]string{
		"k;n\nc;1.234.567\n": "error: its files differ…DecimalComma",
		"k;n\nc;776\n":       "error: its files differ…DecimalComma",
		"k;n\nc;2.5\n":       "n float64 | 23.451",
		"k;n\nc;2,5\n":       "n float64 | 23.451",
		"k,n\nc,7\n":         "n float64 | 23.451",
	} {
		inNewFolder(t, "d/a.csv", other)
		before := newEnv().ReadCSV("d")
		write(t, "d/b.csv", assumed)
		expect(t, before.Max("n"), want)
		expect(t, newEnv().ReadCSV("d").Max("n"), want)
		expect(t, newEnv().ReadCSV("d").As(struct{ N float64 }{}).Select("N as n").Max("n"), want)
	}
	inNewFolder(t, "d/a.csv", assumed)
	before := newEnv().ReadCSV("d")
	write(t, "d/b.csv", "k;n\nc;776\n")
	expect(t, before.Max("n"), "error: its files differ")
	expect(t, newEnv().ReadCSV("d", engine.CSVOptions{DecimalComma: true}).Max("n"), "n int64 | 23451")
}

func TestLateAmountsWiden(t *testing.T) {
	skipIfShort(t)
	inNewFolder(t, "t.csv", "a;b;c;d\n"+strings.Repeat("$1.5;2;3.5;2024-01-02 03:04\n", 60_000)+"$0.125;0,5;0.25;2024-01-02 03:04+01:00\n")
	ds := newEnv().ReadCSV("t.csv", engine.CSVOptions{Types: map[string]any{"c": engine.Decimal{}}})
	expect(t, ds.Agg(agg.Min("a"), agg.Min("b"), agg.Min("c"), agg.Min("d")),
		`a decimal(18,3), b float64, c decimal(18,2), d time.Time | 0.125 0.5 0.25 2024-01-02T03:04:00+01:00`)
}

func TestRepeatedHourAcrossChunks(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	start := time.Date(2023, 10, 28, 23, 0, 0, 0, time.UTC)
	var text, records strings.Builder
	const seconds = 4 * 60 * 60
	for i := range seconds {
		clock := start.Add(time.Duration(i) * time.Second).In(berlin).Format(time.DateTime)
		fmt.Fprintf(&text, "%s,%d,%s\n", clock, i, strings.Repeat("x", 60))
		fmt.Fprintf(&records, `{"at":%q,"i":%d,"note":%q}`+"\n", clock, i, strings.Repeat("x", 60))
	}
	inNewFolder(t, "t.csv", "at,i,note\n"+text.String(), "t.jsonl", records.String(), "alone.jsonl", `{"at":"2023-10-29 02:30"}`)
	right := func(at time.Time, i int) bool { return at.Sub(start) == time.Duration(i)*time.Second }
	expectCount(t, newEnv().ReadCSV("t.csv", engine.CSVOptions{Location: berlin}).Filter(right, "at", "i"), seconds)
	expectCount(t, newEnv().ReadJSON("t.jsonl", engine.JSONOptions{Location: berlin}).Filter(right, "at", "i"), seconds)
	expect(t, newEnv().ReadJSON("alone.jsonl", engine.JSONOptions{Location: berlin}), `error: line 1…came twice`)
	expectCount(t, newEnv().ReadJSON("alone.jsonl", engine.JSONOptions{Location: berlin, SkipInvalid: true}).Rejects(), 1)
}

func TestOtherFormatsNameTheirCall(t *testing.T) {
	for text, want := range map[string]string{
		"SQLite format 3\x00\x10\x00":                          "ReadDatabase",
		"PK\x03\x04\x14\x00[Content_Types].xml":                "ReadXLSX",
		"PAR1\x15\x04":                                         "ReadParquet",
		`{"a":1,"b":2}` + "\n" + `{"a":3,"b":4}` + "\n":        "ReadJSON",
		"[\n  {\n    \"a\": 1\n  }\n]\n":                       "ReadJSON",
		"t.csv" + strings.Repeat("\x00", 252) + "ustar\x0000":  "tar archive",
		"<table border=1>\n<tr><td>1":                          "web page",
		"%PDF-1.4\n%\xe2\xe3\n":                                "PDF",
		"\xff\xfe\x00\x00a\x00\x00\x00":                        "UTF-32",
		"version https://git-lfs.github.com/spec/v1\nsize 1\n": "git lfs pull",
		"<!DOCTYPE html>\n<html>":                              "web page",
	} {
		inNewFolder(t, "t.csv", text)
		expect(t, newEnv().ReadCSV("t.csv", engine.CSVOptions{SkipInvalid: true}), "error: t.csv: …"+want)
	}
	inNewFolder(t, "t.csv", lines("a,b / 1,2"))
	if got := show(newEnv().ReadJSON("t.csv")); !strings.Contains(got, "use ReadCSV") || strings.Contains(got, "SkipInvalid") {
		t.Errorf("got %s, want an error that names ReadCSV alone", got)
	}
	ds := newEnv().FromElements(1)
	expectError(t, ds.WriteCSV("x.xlsx"), "x.xlsx…use WriteXLSX")
	expectError(t, ds.WriteParquet("x.csv.gz"), "use WriteCSV, or end the name in .parquet")
	expectError(t, ds.WriteJSON("x.xls"), "end the name in .jsonl")
	must(t, errors.Join(ds.WriteCSV("x.txt"), ds.WriteText("x.json"), ds.WriteCSV("x.dat")))
}

func TestUnusualCompressionOpens(t *testing.T) {
	member := func(text string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write([]byte(text))
		must(t, errors.Join(err, w.Close()))
		return packed.String()
	}
	// A frame with a window of 1 GB, and one block that is stored as it is.
	const longWindow = "\x28\xb5\x2f\xfd\x00\xa0" + "\x21\x00\x00" + "n\n7\n"
	inNewFolder(t, "zeros.csv.gz", member("n\n1\n")+member("2\n")+strings.Repeat("\x00", 9000), "junk.csv.gz", member("n\n1\n")+"\x00\x00junk at the end", "long.csv.zst", longWindow)
	expect(t, newEnv().ReadCSV("zeros.csv.gz"), `n int64 | 1 | 2`)
	expect(t, newEnv().ReadCSV("junk.csv.gz"), `error: junk.csv.gz…damaged`)
	expect(t, newEnv().ReadCSV("long.csv.zst"), `n int64 | 7`)
}

func TestFormulasAreRefused(t *testing.T) {
	inNewFolder(t)
	for _, text := range []string{"=A1", "=1+1", " =A1", "\t=x", `=""&"x"`, "=(1)", `+HYPERLINK("http://localhost","x")`, "-SUM(A1:A2)", "@SUM(1)", "+A1", "-$B$2*2", "+1+1",
		"-2+3+cmd|' /C calc'!A0", "+Sheet1!A1", `+1*hyperlink ("x")`, "+ZÄHLENWENN(A1;1)", "-СУММ(A1)", "＝A1", "+a1", "-a1+b1", `-"a"&"b"`, "+Sheet1!A:A"} {
		expectError(t, newEnv().FromElements("fine", text).WriteCSV("t.csv"), `t.csv: row 2, column "Value"…Spreadsheet…Verbatim`)
	}
	plain := []string{"-5", "-1.5e+3", "@name", "@ann (Ann Lee)", "+49 (0)30 123-456", "+1-555-0100 x12", "- a note (see below)", "-", "--", "=", "==>", "=)", "=== Notes ===", "-A- rating", "a=b", "+5%",
		"@BBC1", "-j4", "－5", "ｶﾀｶﾅ", "＠name"}
	must(t, newEnv().FromCollection(plain).WriteCSV("t.csv"))
	expect(t, newEnv().ReadCSV("t.csv"), show(newEnv().FromCollection(plain)))
	late := newEnv().GenerateSequence(1, 50_000).Map(func(i int64) string { return map[bool]string{true: "=A1", false: "x"}[i >= 40_000] })
	expectError(t, late.WriteCSV("late.csv"), "row 40000,")
	expectError(t, newEnv().FromElements(1).Rename("Value", "=A1").WriteCSV("name.csv"), "the header")
	cells := newEnv().FromElements("x", "=A1").WithColumn("size", "length(Value)")
	expectError(t, cells.WriteCSV("parts", engine.WriteOptions{PartitionBy: []string{"size"}}), "parts, folder size=3: row 1,")
	expectFiles(t, "t.csv")
}

func TestAmbiguousTextIsNotOrdered(t *testing.T) {
	inNewFolder(t, "t.csv", lines(`k,n / a,"12,426" / b,"9,791"`))
	ds := newEnv().ReadCSV("t.csv")
	for _, ordered := range []*engine.DataSet{ds.Max("n"), ds.GroupBy("k").Min("n"), ds.OrderBy("n"), ds.Select("n").OrderBy("n desc"), ds.Filter("n > '1'"),
		ds.Filter("trim(n) > '1'"), ds.Filter("coalesce(n, k) > '1'"), ds.WithColumn("n", "coalesce(nullif(n, '-'), '0')").Max("n"), ds.WithColumn("n", "if(k = 'a', upper(n), n)").OrderBy("n")} {
		expect(t, ordered, `error: column "n" is text, since…DecimalPoint…Types`)
	}
	expect(t, ds.Select("replace(trim(n), ',', '')::bigint as n").Max("n"), `n int64 | 12426`)
	expect(t, ds.GroupBy("n").Count(), `n string, Count int64 | "12,426" 1 | "9,791" 1`)
	expect(t, newEnv().ReadCSV("t.csv", engine.CSVOptions{DecimalPoint: true}).Max("n"), `n int64 | 12426`)
	expect(t, newEnv().ReadCSV("t.csv", engine.CSVOptions{Types: map[string]any{"n": ""}}).Max("n"), `n string | "9,791"`)
}

func TestNumbersAmongDashesAreNotOrdered(t *testing.T) {
	inNewFolder(t, "t.csv", lines(`k,n / a,9 / -,- / c,12`))
	expect(t, newEnv().ReadCSV("t.csv").Max("n"), `error: column "n" is text, since it has "-"…Null…Types`)
	expect(t, newEnv().ReadCSV("t.csv").Max("k"), `k string | "c"`)
	expect(t, newEnv().ReadCSV("t.csv", engine.CSVOptions{Null: []string{"-"}}).Max("n"), `n int64 | 12`)
}

func TestSkippedRowsDoNotDependOnTheColumnsRead(t *testing.T) {
	inNewFolder(t, "t.csv", lines(`k,n,at / a,1,2024-03-30 02:30 / b,many,2024-03-30 02:30 / c,3,2024-03-31 02:30`))
	ds := newEnv().ReadCSV("t.csv", engine.CSVOptions{SkipInvalid: true, Types: map[string]any{"n": 0}, Location: zone(t, "Europe/Berlin")})
	expectCount(t, ds, 1)
	expect(t, ds.Select("k"), `k string | "a"`)
	expectCount(t, ds.Rejects(), 2)
}

func TestRemediesOfOtherFormatsWork(t *testing.T) {
	sheet := func(rows ...[]any) string { return workbook(t, sheetRows(rows...), "") }
	inNewFolder(t, "t.jsonl", `{"n":"1,5"}`, "t.xlsx", sheet([]any{"n", "day", "sum"}, []any{"1,204", "3/4/2024", 9}, []any{"2,500", "5/6/2024", ".."}, []any{"3,125", "7/8/2024", 12}))
	env := newEnv()
	book := func(types map[string]any, null ...string) *engine.DataSet {
		return env.ReadXLSX("t.xlsx", engine.XLSXOptions{Types: types, Null: null})
	}
	expect(t, env.ReadJSON("t.jsonl").As(struct{ N float64 }{}), "error: cast it after replace()")
	expect(t, book(map[string]any{"n": 0.0}), "error: cast it after replace()")
	expect(t, book(nil).Select("replace(n, ',', '')::int as n").Max("n"), "n int32 | 3125")
	expect(t, book(map[string]any{"day": engine.Date{}}), "error: parse it with strptime()")
	expect(t, book(nil).Select("strptime(day, '%d/%m/%Y')::date as day").Min("day"), "day date | 2024-04-03")
	expect(t, book(nil).Max("sum"), `error: ".." in C3…Null`)
	expect(t, book(nil, "..").Max("sum"), "sum int64 | 12")
}

func TestDescribeGivesClockTimesNoZone(t *testing.T) {
	inNewFolder(t, "t.csv", lines("at / 2024-03-25 10:00"))
	described := newEnv().ReadCSV("t.csv").WithColumn("clock", "at::time").Describe()
	expect(t, described.Select("Mean", "Min"), `Mean float64, Min any | - "2024-03-25 10:00:00" | - "10:00:00"`)
}
