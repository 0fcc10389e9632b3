package filetest

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/agg"
)

// lateFile returns a gzip file whose column v has the early values in turn until past all that
// a reader looks at when it is called, and then the late ones. Without padding it is short.
func lateFile(t *testing.T, delimiter, early, late string, padded bool) string {
	t.Helper()
	padding := "p"
	if padded {
		padding = strings.Repeat("p", 20_000)
	}
	values := strings.Split(early, "|")
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	text := []byte("k" + delimiter + "v\n")
	for i := range 130 {
		text = append(text, padding+delimiter+`"`+values[i%len(values)]+"\"\n"...)
	}
	for value := range strings.SplitSeq(late, "|") {
		text = append(text, "p"+delimiter+`"`+value+"\"\n"...)
	}
	_, err := w.Write(text)
	must(t, errors.Join(err, w.Close()))
	return packed.String()
}

func extremes(ds *engine.DataSet) *engine.DataSet {
	return ds.Agg(agg.Min("v").As("lo"), agg.Max("v").As("hi"))
}

func TestLateValuesDecideAsEarlyOnesDo(t *testing.T) {
	for _, c := range []struct{ delimiter, early, late, want string }{
		{",", "10:15|11:30", "9:05", "error: do not sort as text"},
		{",", "10:15|59:30", "01:02:03", "error: do not sort as text"},
		{",", "10:15|11:30", "09:05|-", `lo string, hi string | "-" "11:30"`},
		{",", "10:15|11:30", "9:05|noon", `lo string, hi string | "10:15" "noon"`},
		{",", "-", "9|12", `error: "-" among its numbers`},
		{",", "-", "25.03.2024|02.04.2024", `error: "-" among its dates`},
		{",", "-", "Oslo", `lo string, hi string | "-" "Oslo"`},
		{",", "9|12", "<5", `error: "<5" among its numbers`},
		{",", "1 204|9 791", "12 426", "error: a number or a code"},
		{",", "1 204|9 791", "776", "error: a number or a code"},
		{",", "1,204|776", "12345", "error: DecimalComma"},
		{";", "12.345|23.451", "776", "error: DecimalComma"},
		{";", "12.345|23.451", "76", "error: DecimalComma"},
		{";", "12.345|23.450", "776", `lo int64, hi int64 | 776 23450`},
		{";", "12.345|23.451", "776|2.5", `lo float64, hi float64 | 2.5 776`},
		{";", "12.345|23.451", "776|1234", `lo float64, hi float64 | 12.345 1234`},
		{";", "345.678|99.123", "1.204", "error: DecimalComma"},
		{";", "1,204|2,345", "776", "error: DecimalComma"},
	} {
		t.Run(c.early+" "+c.late, func(t *testing.T) {
			inNewFolder(t, "short.csv.gz", lateFile(t, c.delimiter, c.early, c.late, false), "long.csv.gz", lateFile(t, c.delimiter, c.early, c.late, true))
			expect(t, extremes(newEnv().ReadCSV("short.csv.gz")), c.want)
			expect(t, extremes(newEnv().ReadCSV("long.csv.gz")), c.want)
		})
	}
}

func TestLateValuesOfDeclaredAndAddedFiles(t *testing.T) {
	inNewFolder(t, "t.csv.gz", lateFile(t, ";", "12.345|23.451", "776", true), "d/a.csv", lines("k,v / a,10:15"))
	declared := func(o engine.CSVOptions) *engine.DataSet {
		return extremes(newEnv().ReadCSV("t.csv.gz", o).As(struct{ V float64 }{}))
	}
	expect(t, declared(engine.CSVOptions{SkipInvalid: true}), `error: line 132, column "v": "776"…DecimalComma`)
	expect(t, declared(engine.CSVOptions{DecimalComma: true}), `lo float64, hi float64 | 776 23451`)
	expect(t, declared(engine.CSVOptions{Null: []string{"776"}, SkipInvalid: true}), `lo float64, hi float64 | 12.345 23.451`)

	folder := newEnv().ReadCSV("d")
	write(t, "d/b.csv", lines("k,v / b,9:05"))
	expect(t, folder.Max("v"), "error: do not sort as text")
}
