package filetest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/tests/need"
)

type sale struct {
	Year   int64
	Region *string
	N      int64
}

func partitionBy(columns ...string) engine.WriteOptions {
	return engine.WriteOptions{PartitionBy: columns}
}

// tree lists the files under the working folder.
func tree(t *testing.T) (files []string) {
	must(t, filepath.WalkDir(".", func(path string, e fs.DirEntry, err error) error {
		if err == nil && (!e.IsDir() || path != "." && e.Name()[0] == '.') {
			files = append(files, filepath.ToSlash(path))
		}
		return err
	}))
	return files
}

// python runs a script in the working folder, and returns what it prints.
func python(t *testing.T, module, script string) string {
	t.Helper()
	out, err := exec.Command(need.Python(t, module), "-c", "import "+module+"\n"+script).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestFoldersAreColumns(t *testing.T) {
	inNewFolder(t,
		"home=me/t/year=2023/month=03/a.csv", "n\n1\n", "home=me/t/year=2024/month=__HIVE_DEFAULT_PARTITION__/a.csv", "n,extra\n2,x\n",
		"home=me/t/year=2025/a.csv", "n\n3\n", "home=me/t/_SUCCESS", "",
		"j/_day=2024-03-25/at=2024-03-25 10%3A00%3A00/ok=true/v=1.5/code=NA/rate=50%/a.jsonl", `{"n": 1}`,
		"own/day=2024-03-25/a.csv", "day\n2024-03-25T10:00:00Z\n", "lines/host=a/log", "x\n")
	env := newEnv()
	all := env.ReadCSV("home=me/t")
	expect(t, all, `n int64, extra string, year int64, month string | 1 - 2023 "03" | 2 "x" 2024 - | 3 - 2025 -`)
	expect(t, env.ReadCSV("home=me/t/*/*/*.csv").Select("year"), `year int64 | 2023 | 2024`)
	expect(t, env.ReadCSV("home=me/t/year=2025/a.csv"), `n int64, year int64 | 3 2025`)
	expect(t, env.ReadJSON("j"), `n int64, _day date, at datetime, ok bool, v float64, code string, rate string | 1 2024-03-25 2024-03-25T10:00:00Z true 1.5 "NA" "50%"`)
	expect(t, env.ReadCSV("own"), `day time.Time | 2024-03-25T10:00:00Z`)
	expect(t, env.ReadText("lines"), `Value string, host string | "x" "a"`)

	type row struct {
		Month *int8
		N     string
	}
	expect(t, all.As(row{}), `Month int8, N string | 3 "1" | - "2" | - "3"`)
	expect(t, all.As(struct{ Month int }{}), `error: a.csv: column "Month" has a missing value`)
	expect(t, all.As(struct{ Year int8 }{}), `error: column "year" the value "2023", which is no int8`)

	write(t, "home=me/t/year=later/kind=new/a.csv", "n\n4.5\n")
	expect(t, all.Select("n", "year"), `n float64, year string | 1 "2023" | 2 "2024" | 3 "2025" | 4.5 "later"`)
	expect(t, all.Select("kind").DropNull(), `kind string | "new"`)
}

func TestNullFolders(t *testing.T) {
	inNewFolder(t, "t/year=2024/city=NULL/a.csv", "n\n1\n", "t/year=NULL/city=Oslo/a.csv", "n\n2\n")
	env := newEnv()
	expect(t, env.ReadCSV("t"), `n int64, year int64, city string | 1 2024 "NULL" | 2 - "Oslo"`)
	expectCount(t, env.ReadCSV("t").Filter("year is null"), 1)
	must(t, env.FromElements(sale{1, new("7"), 1}, sale{1, new("NULL"), 2}).WriteCSV("text", partitionBy("Region")))
	expect(t, env.ReadCSV("text").OrderBy("N").Select("Region"), `Region string | "7" | "NULL"`)
}

func TestSomeFilesRepeatTheirFolders(t *testing.T) {
	inNewFolder(t)
	env := newEnv()
	for _, f := range formats {
		must(t, f.write(env.FromElements(sale{2023, new("x"), 1}, sale{2024, new("x"), 2}), f.name, partitionBy("Year")))
		must(t, os.Mkdir(f.name+"/Year=2025", 0o755))
		must(t, f.write(env.FromElements(sale{2025, new("x"), 3}, sale{2026, new("x"), 4}), f.name+"/Year=2025/"+f.name))
		lake := f.read(env, f.name)
		expect(t, lake.Select("Year", "N"), `Year int64, N int64 | 2023 1 | 2024 2 | 2025 3 | 2026 4`)
		expect(t, lake.As(struct{ Year int16 }{}), `Year int16 | 2023 | 2024 | 2025 | 2026`)
		expect(t, lake.Filter("Year in (2024, 2026)").Select("N"), `N int64 | 2 | 4`)
		expectCount(t, lake.Filter("Year is null"), 0)
	}
}

func TestLinkToALakeStays(t *testing.T) {
	inNewFolder(t)
	env := newEnv()
	must(t, env.FromElements(sale{2023, nil, 1}).WriteCSV("t", partitionBy("Year")))
	if err := os.Symlink("t", "link"); err != nil {
		need.Absent(t, "needs symbolic links: %v", err)
	}
	must(t, env.FromElements(sale{2024, nil, 2}).WriteCSV("link", engine.WriteOptions{Overwrite: true, PartitionBy: []string{"Year"}}))
	expectText(t, fmt.Sprint(tree(t)), "[link t/Year=2024/part-00000.csv]")
}

func TestDeclaredKeysOfParquet(t *testing.T) {
	inNewFolder(t)
	env := newEnv()
	must(t, env.FromElements(sale{2024, new("03"), 1}).WriteParquet("t", partitionBy("Region")))
	expect(t, env.ReadParquet("t").As(struct{ Region, N int32 }{}), `Region int32, N int32 | 3 1`)
	types := engine.ParquetOptions{Types: map[string]any{"region": engine.Decimal{}, "N": 0.0}}
	expect(t, env.ReadParquet("t", types), `Year int64, N float64, Region decimal | 2024 1 3`)
}

var awkwardRegions = []string{"a/b", "..", "../../out", `c:\x`, "", "a b+c", "50%", "%2F", "é=ü", "*", "NULL", "__HIVE_DEFAULT_PARTITION__", "x\ny"}

func awkwardSales() (sales []sale) {
	for i, region := range awkwardRegions {
		sales = append(sales, sale{2020 + int64(i%2), &region, int64(i)})
	}
	return append(sales, sale{2020, nil, int64(len(sales))})
}

func TestPartitionsGoRound(t *testing.T) {
	inNewFolder(t)
	env := newEnv()
	sales := env.FromCollection(awkwardSales())
	for _, f := range formats {
		must(t, f.write(sales, f.name+"/", partitionBy("region", "Year")))
		expect(t, f.read(env, f.name).Select("Year", "Region", "N").OrderBy("N"), show(sales))
	}
	for _, file := range tree(t) {
		if strings.Count(file, "/") != 3 {
			t.Errorf("%s is in no partition", file)
		}
	}

	at := time.Date(2024, 3, 25, 10, 0, 0, 5000, time.FixedZone("", 3600))
	typed := env.FromElements(struct {
		N   int64
		At  time.Time
		Day engine.Date
		X   float64
		OK  bool
	}{1, at, engine.DateOf(at), -0.25, true})
	must(t, typed.WriteParquet("typed", partitionBy("At", "Day", "X", "OK")))
	expect(t, env.ReadParquet("typed"), show(typed))

	must(t, sales.First(0).WriteParquet("none", partitionBy("Year")))
	expect(t, env.ReadParquet("none"), `Year int64, Region string, N int64`)
}

func TestPartitionsAgreeWithDuckDB(t *testing.T) {
	inNewFolder(t)
	env := newEnv()
	sales := env.FromCollection(awkwardSales())
	must(t, sales.WriteParquet("plain.parquet"))
	must(t, sales.WriteParquet("ours", partitionBy("Year", "Region")))
	same := python(t, "duckdb", `
rows = lambda path: duckdb.sql(f"select Year, Region, N from '{path}' order by N").fetchall()
print(rows("plain.parquet") == rows("ours/*/*/*.parquet"))
duckdb.sql("copy (from 'plain.parquet') to 'theirs' (format parquet, partition_by (Year, Region))")`)
	if same != "True" {
		t.Error("DuckDB reads other rows")
	}
	expect(t, env.ReadParquet("theirs").Select("Year", "Region", "N").OrderBy("N"), show(sales))
}

func TestPartitionedWriteIsWholeOrAbsent(t *testing.T) {
	inNewFolder(t, "mine/Year=1/notes.docx", "keep", "repo/.git/HEAD", "keep")
	must(t, os.Mkdir("t", 0o755))
	env := newEnv()
	sales := env.FromElements(sale{2023, nil, 1}, sale{2024, nil, 2})
	replace := engine.WriteOptions{Overwrite: true, PartitionBy: []string{"Year"}}
	must(t, sales.WriteCSV("t", partitionBy("Year")))
	before := fmt.Sprint(tree(t))

	failing := sales.Filter(func(s sale) (bool, error) { return true, map[int64]error{2: errors.New("late")}[s.N] })
	expectError(t, failing.WriteCSV("t", replace), "late")
	expectError(t, failing.WriteCSV("new", replace), "late")
	expectError(t, sales.WriteCSV("t", partitionBy("Year")), "the folder exists…Overwrite")
	expectError(t, sales.WriteCSV("mine", replace), "holds Year=1/notes.docx")
	expectError(t, sales.WriteCSV("repo", replace), "holds .git")
	expectError(t, sales.WriteCSV("new", partitionBy("Yaer")), `PartitionBy…"Yaer"`)
	expectError(t, sales.WriteCSV("new", partitionBy("Year", "N", "Region")), "no column is left")
	expectError(t, sales.WriteCSV("new", engine.WriteOptions{Append: true}), "Append is for a database")
	expectError(t, env.FromElements(sale{1, new(strings.Repeat("x", 300)), 1}).WriteCSV("new", partitionBy("Region")), "over 255 bytes")
	if after := fmt.Sprint(tree(t)); after != before {
		t.Errorf("the files were %s, and are %s", before, after)
	}

	must(t, env.ReadCSV("t").First(1).WriteCSV("t", replace))
	expect(t, env.ReadCSV("t").Select("Year", "N"), `Year int64, N int64 | 2023 1`)
}

func TestManyPartitions(t *testing.T) {
	skipIfShort(t)
	inNewFolder(t)
	env := newEnv()
	const partitions, rows = 10_000, 400_000
	padding := strings.Repeat("x", 60) // so that rows are spilled
	sales := env.GenerateSequence(0, rows-1).Map(func(n int64) sale { return sale{n % partitions, &padding, n} })
	must(t, sales.WriteParquet("t", partitionBy("Year")))
	if files := len(tree(t)); files != partitions {
		t.Errorf("%d files", files)
	}
	expectCount(t, env.ReadParquet("t").Filter(func(s sale) bool { return s.N%partitions == s.Year }), rows)
	last := env.ReadParquet("t/Year=7")
	expect(t, last.Select("N"), show(last.Select("N").OrderBy("N")))
}

func TestFiltersSkipPartitions(t *testing.T) {
	inNewFolder(t)
	env := newEnv()
	for _, f := range formats {
		must(t, f.write(env.FromElements(sale{2022, nil, 1}, sale{2023, new("x"), 2}, sale{2024, nil, 3}, sale{2024, new("x"), 4}), f.name, partitionBy("Year", "Region")))
		damaged, err := filepath.Glob(f.name + "/Year=2022/*/*")
		must(t, err)
		write(t, damaged[0], "\x00\xff damaged")
		lake := f.read(env, f.name)
		expect(t, lake.Filter("Year >= ? and Region is null", 2023).Select("N"), `N int64 | 3`)
		expect(t, lake.Filter("Year = 2024 and N > 3").Select("N", "Region"), `N int64, Region string | 4 "x"`)
		expectCount(t, lake.Filter("Year = 1999"), 0)
		expectCount(t, lake.Filter("Region = 'x'"), 2)
		var streamed strings.Builder
		must(t, lake.Filter("Year = 2023").Encode(&streamed, "csv"))
		expectText(t, streamed.String(), "2,2023,x")
		expect(t, lake, "error: Year=2022")
	}
}

// The start of a file cannot tell that all its rows repeat their folder's value.
func TestFiltersReadFilesWhoseOwnColumnSaysMore(t *testing.T) {
	inNewFolder(t, "ages/age=20/a.csv", "age\n"+strings.Repeat("20\n", 50_000)+"25\n", "ages/age=30/a.csv", "age\n30\n")
	expect(t, newEnv().ReadCSV("ages").Filter("age = 25"), `age int64 | 25`)
}
