package filetest

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/tests/need"
)

// workbook returns a file with one sheet of these rows, and these shared strings. Style 1 is a date.
func workbook(t *testing.T, rows, shared string) string {
	const kind = `Type="http://purl.oclc.org/ooxml/officeDocument/relationships/`
	return zipped(t,
		"_rels/.rels", `<Relationships><Relationship Id="1" `+kind+`officeDocument" Target="/xl/Book.xml"/></Relationships>`,
		"xl/book.xml", `<workbook xmlns:r="r"><sheets><sheet name="S" r:id="1"/></sheets></workbook>`,
		"xl/_rels/book.xml.rels", `<Relationships><Relationship Id="1" `+kind+`worksheet" Target="s.xml"/><Relationship Id="2" `+kind+`sharedStrings" Target="t.xml"/>`+
			`<Relationship Id="3" `+kind+`styles" Target="f.xml"/></Relationships>`,
		"xl/f.xml", `<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`,
		"xl/t.xml", "<sst>"+shared+"</sst>",
		"xl/s.xml", "<worksheet><sheetData>"+rows+"</sheetData></worksheet>")
}

// sheetRows spells rows of cells. A string that starts with < is a cell already, and nil is an empty one.
func sheetRows(rows ...[]any) (xml string) {
	for _, row := range rows {
		xml += "<row>"
		for _, value := range row {
			text, isText := value.(string)
			switch {
			case value == nil:
				xml += `<c s="0"/>`
			case strings.HasPrefix(text, "<"):
				xml += text
			case isText:
				xml += `<c t="inlineStr"><is><t>` + text + `</t></is></c>`
			default:
				xml += fmt.Sprint("<c><v>", value, "</v></c>")
			}
		}
		xml += "</row>"
	}
	return xml
}

func TestWorksheetCells(t *testing.T) {
	env := newEnv()
	read := func(options engine.XLSXOptions, rows ...[]any) *engine.DataSet {
		shared := `<si><r><t>a_x000D_</t></r><r><t xml:space="preserve"> b</t></r><rPh><t>hint</t></rPh></si>`
		return env.ReadXLSX(strings.NewReader(workbook(t, sheetRows(rows...), shared)), options)
	}
	var none engine.XLSXOptions
	date := func(serial any) string { return fmt.Sprint(`<c s="1"><v>`, serial, `</v></c>`) }
	notices := new(console)
	env.SetConsole(notices)
	expect(t, read(none,
		[]any{"shared", "early", "stored", "code", "ratio", "mixed", "x", "x"},
		[]any{`<c t="s"><v>0</v></c>`, date(59), "<c><v>3.0</v></c>", "007", `<c><f>1/2</f><v>0.5</v></c>`, 0.30000000000000004, 1, 2},
		[]any{`<c t="str"><f>A1</f><v>z</v></c>`, date(61), "12", "12", `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, "soon", 3, 4},
		nil,
		[]any{nil, "2024-03-25", "n/a", nil, `<c t="e"><v>#N/A</v></c>`, date(45376), 6, 7, "stray"}),
		`shared string, early date, stored int64, code string, ratio float64, mixed string, x int64, x_2 int64, Column9 string`+
			` | "a\r b" 1900-02-28 3 "007" 0.5 "0.3" 1 2 - | "z" 1900-03-01 12 "12" - "soon" 3 4 - | - 2024-03-25 - - - "2024-03-25" 6 7 "stray"`)
	expectText(t, notices.String(), `column "ratio" has 1 cell(s) with an error, such as #DIV/0! in E3…column "mixed" is text, because of "soon" in F3`)
	expect(t, read(none, []any{"n"}, []any{1}, nil, []any{3}, nil), `n int64 | 1 | - | 3`)
	expect(t, read(none), ``)

	unsaved := [][]any{{"a", "b"}, {1, `<c><f>A2</f><v/></c>`}, {2, 5}, {7, 6}}
	expect(t, read(none, unsaved...), `error: line 2, column "b": cell B2 has a formula, but no result`)
	expectCount(t, read(engine.XLSXOptions{SkipInvalid: true}, unsaved...), 2)

	typed := [][]any{{"zip", "cost", "day"}, {8001, 0.30000000000000004, "25.03.2024"}, {"0123", "2.50", date(45377)}}
	expect(t, read(engine.XLSXOptions{Types: map[string]any{"zip": "", "cost": engine.Decimal{}, "day": engine.Date{}}}, typed...),
		`zip string, cost decimal, day date | "8001" 0.3 2024-03-25 | "0123" 2.50 2024-03-26`)
	expect(t, read(none, typed...).As(struct{ Zip int16 }{}), `Zip int16 | 8001 | 123`)
	expect(t, read(none, typed...).As(struct{ Cost int }{}), `error: cell B2 has "0.3", which is no int`)
}

func TestCellsOfText(t *testing.T) {
	sheet := func(rows ...[]any) string { return workbook(t, sheetRows(rows...), "") }
	inNewFolder(t, "blank.xlsx", sheet([]any{nil, "Column1", "b"}, []any{1, 2, 3}, []any{4, 5, 6}),
		"days.xlsx", sheet([]any{"day"}, []any{`<c s="1"><v>45376</v></c>`}, []any{"2024-03-25"}),
		"costs/a.xlsx", sheet([]any{"k", "cost"}, []any{"a", "1.5"}), "costs/b.xlsx", sheet([]any{"k", "cost"}, []any{"b", "1,250"}, []any{"c", "0,75"}))
	env := newEnv()
	expect(t, env.ReadXLSX("blank.xlsx").Select("Column1"), `Column1 int64 | 2 | 5`)
	expectCount(t, env.ReadXLSX("days.xlsx", engine.XLSXOptions{Location: zone(t, "Europe/Berlin")}).As(struct{ Day time.Time }{}).Distinct(), 1)
	expect(t, env.ReadXLSX("costs", engine.XLSXOptions{Types: map[string]any{"cost": 0.0}}).Select("cost"), `cost float64 | 1.5 | 1.25 | 0.75`)
}

func TestTableWithinASheet(t *testing.T) {
	inNewFolder(t)
	rows := [][]any{{"Sales by region"}, nil, {nil, "Region", "Units"}, {nil, "North", 12}, {nil, "South", 7}, {nil, "West", 30}, {nil, "Total", 49}, nil, {"Source: the sales office"}}
	write(t, "year=2023/t.xlsx", workbook(t, sheetRows(rows...), ""))
	write(t, "year=2024/t.xlsx", workbook(t, sheetRows([]any{"units", "region"}, []any{1.5, "East"}), ""))
	env := newEnv()
	ds := env.ReadXLSX("year=2023/t.xlsx").Drop("year")
	expect(t, ds, `Region string, Units int64 | "North" 12 | "South" 7 | "West" 30`)
	expect(t, ds.Rejects().Select("Line", "Text"), `Line int64, Text string | 1 "Sales by region" | 7 "Total,49" | 9 "Source: the sales office"`)
	expectCount(t, env.ReadXLSX("year=2023", engine.XLSXOptions{KeepFooter: true}), 5)
	expect(t, env.ReadXLSX("."), `Region string, Units float64, year int64 | "North" 12 2023 | "South" 7 2023 | "West" 30 2023 | "East" 1.5 2024`)

	write(t, "year=2023/t.xlsx", content(t, "year=2024/t.xlsx"))
	expect(t, ds, `Region string, Units float64 | "East" 1.5`)
}

func TestDoubtsAboutASheet(t *testing.T) {
	read := func(rows ...[]any) *engine.DataSet {
		return newEnv().ReadXLSX(strings.NewReader(workbook(t, sheetRows(rows...), "")))
	}
	expect(t, read([]any{"NA", 3}, []any{1, 2}), `Column1 int64, Column2 int64 | - 3 | 1 2`)
	expect(t, read([]any{"Ann", "12kg"}, []any{"Bo", 2}), `error: line 1…Header…NoHeader`)
	expect(t, read([]any{"Wer", "Wo"}, []any{"Ann", "Oslo"}, nil, []any{"Tier", "Futter"}, []any{"Hund", "Knochen"}), `error: line 4…another table`)
}

func TestFilesThatAreNoWorkbook(t *testing.T) {
	env := newEnv()
	whole := workbook(t, sheetRows([]any{"n"}, []any{1}), "")
	farRight := strings.Repeat(`<row><c r="XFD1"><v>1</v></c></row>`, 5000)
	for want, file := range map[string]string{
		"use ReadCSV":                  "a,b\n1,2\n",
		".xls workbook":                "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
		"cut short":                    whole[:len(whole)-30],
		"no workbook":                  zipped(t, "a.csv", "a\n"),
		"refers to text 7 of 0":        workbook(t, `<row><c t="s"><v>7</v></c></row>`, ""),
		"row 1 follows row 2":          workbook(t, `<row r="2"/><row r="1"/>`, ""),
		"s.xml unpacks…all proportion": workbook(t, strings.Repeat(" ", 40<<20), ""),
		"text comes…all proportion":    workbook(t, "<row>"+strings.Repeat(`<c t="s"><v>0</v></c>`, 200)+"</row>", "<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>"),
		"scattered over…16384 columns": workbook(t, sheetRows([]any{"n"})+farRight, ""),
	} {
		expect(t, env.ReadXLSX(strings.NewReader(file)), "error: io.Reader: …"+want)
	}
}

type sheetRecord struct {
	Text *string
	N    *int64
	X    *float64
	OK   *bool
	Cost *engine.Decimal
	Day  *engine.Date
	At   *time.Time
	Took *time.Duration
}

func sheetRecords() []sheetRecord {
	at := time.Date(2024, 3, 25, 10, 0, 0, 250e6, time.UTC)
	return []sheetRecord{
		{new("=1+1"), new(int64(-7)), new(10.0), new(true), new(engine.NewDecimal(1990, 2)), new(engine.DateOf(at)), &at, new(26 * time.Hour)},
		{Text: new(" <a&b>\n😀"), X: new(0.1), OK: new(false)},
	}
}

func TestWorkbookGoesRound(t *testing.T) {
	inNewFolder(t)
	env := newEnv()
	records := append(sheetRecords(), sheetRecord{}, sheetRecord{Text: new("")}, sheetRecord{Text: new("NA")}, sheetRecord{
		new("\x00\r_x0041_"), new(int64(math.MinInt64)), new(math.Inf(-1)), nil, new(engine.NewDecimal(math.MaxInt64, 2)),
		new(engine.NewDate(1600, 2, 29)), new(time.Date(9999, 12, 31, 23, 59, 59, 999999999, time.UTC)), new(-time.Nanosecond),
	}, sheetRecord{Text: new("Total"), N: new(int64(1))}, sheetRecord{})
	ds := env.FromCollection(records)
	must(t, ds.WriteXLSX("t.xlsx"))
	expect(t, env.ReadXLSX("t.xlsx"), strings.Replace(show(ds), "Cost decimal", "Cost decimal(38,2)", 1))

	clocks := env.ReadCSV(strings.NewReader("2024,at\n1.0,2024-03-25 00:00:00\n"), engine.CSVOptions{Header: true})
	must(t, clocks.WriteXLSX("t.xlsx", overwrite))
	expect(t, env.ReadXLSX("t.xlsx"), show(clocks))
	must(t, ds.First(0).WriteXLSX("t.xlsx", overwrite))
	expectCount(t, env.ReadXLSX("t.xlsx").Select("Took"), 0)

	expectError(t, ds.WriteXLSX("new.xlsx", engine.WriteOptions{Sheet: "a/b"}), `no sheet "a/b"`)
	expectError(t, env.FromElements(strings.Repeat("😀", 20_000)).WriteXLSX("new.xlsx"), `row 2, column "Value": a cell holds 32767 characters`)
	expectError(t, ds.Output(engine.XLSXFile("new.xlsx"), engine.XLSXFile("./new.xlsx")), "another sink")
}

func TestFullWorksheet(t *testing.T) {
	skipIfShort(t)
	inNewFolder(t)
	env := newEnv()
	const most = 1<<20 - 1
	must(t, env.GenerateSequence(1, most).WriteXLSX("t.xlsx"))
	expectError(t, env.GenerateSequence(0, most).WriteXLSX("t.xlsx", overwrite), "holds 1048575 rows")
	expect(t, env.ReadXLSX("t.xlsx").Sum("Value"), fmt.Sprint("Value int64 | ", most*(most+1)/2))
}

const makeWorkbooks = `
from datetime import date, datetime, time, timedelta
for name, epoch, iso in [("1900", None, False), ("1904", openpyxl.utils.datetime.CALENDAR_MAC_1904, False), ("iso", None, True)]:
    book = openpyxl.Workbook(iso_dates=iso)
    book.epoch = epoch or book.epoch
    sheet = book.active
    sheet.append(["day", "at", "clock", "took", "ok", "n", "share", "zip", "twice"])
    sheet.append([date(2024, 2, 29), datetime(2024, 3, 25, 10, 0, 0, 250000), time(9, 30), timedelta(hours=26), True, 3, 0.125, "007", "=F2*2"])
    sheet.append([date(1969, 12, 31), datetime(1999, 12, 31, 23, 59, 59), time(0, 0), timedelta(minutes=1), False, -4, 1, "é", "=F3*2"])
    sheet["G2"].number_format = "0%"
    book.create_sheet("Empty")
    book.create_sheet("Lists").sheet_state = "hidden"
    for row in [["a"], ["b"]]:
        book["Lists"].append(row)
    book.save(name + ".xlsx")
book["Lists"].sheet_state = "visible"
book.save("several.xlsx")`

const madeRows = `day date, at datetime, clock time, took time.Duration, ok bool, n int64, share float64, zip string` +
	` | 2024-02-29 2024-03-25T10:00:00.25Z 9h30m0s 26h0m0s true 3 0.125 "007" | 1969-12-31 1999-12-31T23:59:59Z 0s 1m0s false -4 1 "é"`

func TestWorkbooksOfOpenpyxl(t *testing.T) {
	inNewFolder(t)
	python(t, "openpyxl", makeWorkbooks)
	env := newEnv()
	for _, name := range []string{"1900", "1904", "iso"} {
		expect(t, env.ReadXLSX(name+".xlsx").Drop("twice"), madeRows)
	}
	expect(t, env.ReadXLSX("several.xlsx"), `error: several sheets have data: "Sheet", "Lists"`)
	expect(t, env.ReadXLSX("several.xlsx", engine.XLSXOptions{Sheet: "lists"}), `a string | "b"`)
	expect(t, env.ReadXLSX("several.xlsx", engine.XLSXOptions{Sheet: "Q1"}), `error: no sheet "Q1"…"Empty"`)

	must(t, env.FromCollection(sheetRecords()).WriteXLSX("ours.xlsx", engine.WriteOptions{Sheet: "R&D"}))
	got := python(t, "openpyxl", `
for row in openpyxl.load_workbook("ours.xlsx")["R&D"].iter_rows(min_row=2):
    print(*(f"{c.data_type}:{ascii(str(c.value))}" for c in row if c.value is not None))`)
	const want = `s:'=1+1' n:'-7' n:'10.0' b:'True' n:'19.9' d:'2024-03-25 00:00:00' d:'2024-03-25 10:00:00.250000' d:'1 day, 2:00:00'` + "\n" +
		`s:' <a&b>\n\U0001f600' n:'0.1' b:'False'`
	if got != want {
		t.Errorf("openpyxl reads\n%s\nwant\n%s", got, want)
	}
}

func TestWorkbooksOfLibreOffice(t *testing.T) {
	skipIfShort(t)
	office := need.Program(t, "soffice")
	inNewFolder(t)
	python(t, "openpyxl", makeWorkbooks)
	env := newEnv()
	ours := env.FromCollection(sheetRecords())
	must(t, ours.WriteXLSX("ours.xlsx"))
	home := t.TempDir()
	cmd := exec.Command(office, "-env:UserInstallation=file://"+filepath.ToSlash(home), "--headless", "--convert-to", "xlsx", "--outdir", "saved", "1900.xlsx", "1904.xlsx", "ours.xlsx")
	cmd.Env = append(os.Environ(), "HOME="+home)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, name := range []string{"saved/1900.xlsx", "saved/1904.xlsx"} {
		expect(t, env.ReadXLSX(name).Drop("twice"), madeRows)
		expect(t, env.ReadXLSX(name).Select("twice"), `twice int64 | 6 | -8`)
	}
	expect(t, env.ReadXLSX("saved/ours.xlsx"), strings.NewReplacer("Cost decimal", "Cost float64", "19.90", "19.9").Replace(show(ours)))
}
