package sql

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sluice/sluice/engine"
)

// wantRows checks the rows of a query, which are given with semicolons between them.
func wantRows(t *testing.T, env *engine.Environment, query, want string, values ...any) {
	t.Helper()
	got := ask(env, query, values...)
	if got.err != nil || strings.Join(got.lines[1:], "; ") != want {
		t.Errorf("%s\n---- gives\n%s\n---- want\n%s", query, got, want)
	}
}

func wantError(t *testing.T, got error, want string) {
	t.Helper()
	if got == nil || !strings.Contains(got.Error(), want) {
		t.Errorf("got the error %v, want one with %q", got, want)
	}
}

func TestParameters(t *testing.T) {
	env := sampleEnvironment(t)
	wantRows(t, env, "select name from emp where pay > ? and name <> ? order by id limit ?", "Ann; Cy", 60, "Bob", 2)
	wantRows(t, env, "from emp select ? where id = ?", "x", "x", 1)
	wantRows(t, env, "select ?, count(*) from emp where name = ?", "' or 1=1 -- | 0", "' or 1=1 --", "' or 1=1 --")
	wantRows(t, env, "select ? is null, year(?), ? + 1", "true | 2024 | 2.5", nil, time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), engine.NewDecimal(15, 1))
	wantRows(t, env, "select pay // ?, count(*) from emp where pay > 50 group by pay // ?", "0 | 2; 1 | 1", 100, 100)
	wantRows(t, env, "select name from emp where id in ?", "Ann; Cy", []int{1, 3})
	wantRows(t, env, "select name from emp where id not in (?) and id < 3", "Ann; Bob", []int{})
	wantRows(t, env, "select sum(x) from unnest(?) x, range(?)", "6", []int{1, 2}, 2)

	most, keys := env.SQL("select max(pay) from emp"), env.SQL("select k from r")
	wantRows(t, env, "select name from emp where pay = ?", "Ann", most)
	wantRows(t, env, "select dept, sum(pay) > ? from emp group by all", "10 | true; 20 | false; NULL | false", most)
	wantRows(t, env, "select count(*) from emp left join l on pay = ?", "10", most)
	wantRows(t, env, "select id, id in ?, id not in (?) from emp where id < 3", "1 | true | false; 2 | NULL | NULL", keys, keys)
	wantRows(t, env, "select id from emp where id in ?", "1; 3", env.SQL("select list(k) from r"))

	wantError(t, ask(env, "select ?", keys).err, "more than one row")
	wantError(t, env.SQL("from emp where id in ?", env.SQL("from r")).Err(), "gives 2 columns")
	wantError(t, env.SQL("select 1", 1).Err(), "0 question marks")
	wantError(t, env.SQL("from emp order by ?", "pay").Err(), "cannot name a column")
	wantError(t, env.SQL("from ?", keys).Err(), "RegisterTable")
}

func TestParametersAreTakenAtTheCall(t *testing.T) {
	env, ids := sampleEnvironment(t), []int{1}
	succeed(t, env.RegisterTable("chosen", env.SQL("select name from emp where id in ?", ids)))
	ids[0] = 2
	wantRows(t, env, "from chosen", "Ann")
}

func TestGoFunctions(t *testing.T) {
	env := sampleEnvironment(t)
	var calls atomic.Int64
	succeed(t,
		env.RegisterFunction("band", func(pay int64) string { return map[bool]string{false: "low", true: "high"}[pay >= 80] }),
		env.RegisterFunction("words", strings.Fields),
		env.RegisterFunction("next", func() int64 { return calls.Add(1) }),
		env.RegisterFunction("checked_pay", func(pay int64) (int64, error) { return 0, fmt.Errorf("%d is too much", pay) }))
	wantRows(t, env, "select band(pay), count(*) from emp where pay is not null group by all", "high | 3; low | 1")
	wantRows(t, env, "select band(sum(pay)) from emp where dept = 10", "high")
	wantRows(t, env, "select id from emp e where pay > 0 and exists (from emp where pay < e.pay and band(pay) = band(e.pay))", "1")
	wantRows(t, env, "select w from unnest(words('a b')) w", "a; b")
	wantRows(t, env, "select next() as n, n + 0, n in (select n)", "1 | 1 | true")
	wantRows(t, env, "with once as (select next() as n) select a.n, b.n from once a, once b", "2 | 2")
	wantRows(t, env, "select unnest({'a': next(), 'b': 0}), max(next(), 1)", "4 | 0 | [3]")
	wantError(t, ask(env, "select checked_pay(pay) from emp where id = 1").err, "100 is too much")
	wantError(t, env.SQL("select bnad(pay) from emp").Err(), "did you mean band?")
	wantError(t, env.SQL("select band(pay, 1) from emp").Err(), "band takes 1 arguments")
}

func TestQueriesAndVerbsMix(t *testing.T) {
	type Trip struct {
		City       string
		DistanceKm float64
	}
	env := engine.NewLocalEnvironment()
	long := env.FromElements(Trip{"Oslo", 1}, Trip{"Oslo", 12}, Trip{"Bern", 30}).Filter(func(t Trip) bool { return t.DistanceKm > 2 })
	succeed(t, env.RegisterTable("Trips", long))
	var trips []Trip
	succeed(t, env.SQL("select city, 2 * distance_km as distance_km from TRIPS").OrderBy("city").CollectInto(&trips))
	if got := fmt.Sprint(trips); got != "[{Bern 60} {Oslo 24}]" {
		t.Errorf("got %s", got)
	}
}

func TestPathsAreTables(t *testing.T) {
	env := sampleEnvironment(t)
	t.Chdir(t.TempDir())
	dept := env.SQL("from dept")
	succeed(t,
		dept.WriteCSV("d.csv"), dept.WriteCSV("d.csv.gz"), dept.WriteJSON("d.jsonl.gz"), dept.WriteParquet("D.PARQUET"), dept.WriteXLSX("d.xlsx"),
		dept.WriteCSV("d.dat"), dept.WriteParquet("lake", engine.WriteOptions{PartitionBy: []string{"city"}}), os.Mkdir("parts", 0o700),
		dept.Filter("dept = 10").WriteCSV(filepath.Join("parts", "1.csv")), dept.Filter("dept > 10").WriteCSV(filepath.Join("parts", "2.csv")),
		os.WriteFile("d.tsv", []byte("dept\tcity\n40\tOslo\n"), 0o600), zipped("d.zip", "d.csv"))
	for _, table := range []string{
		"'d.csv'", "'d.csv.gz'", "'d.jsonl.gz'", "'D.PARQUET'", "'d.xlsx'", "'d.tsv'", "'d.zip'", "'d.zip/d.csv'", "'parts'", "'parts/*.csv'", "'parts/*'",
		"'lake'", "'lake/'", "'lake/*/*.parquet'", "'lake/**/*.parquet'", "read_csv('d.dat')", "read_parquet('lake')", "read_json_auto('d' || '.jsonl.gz')", "read_xlsx('d.xlsx')",
		`"d.csv"`, "d.csv.gz", "read_csv(['parts/1.csv', 'parts/2.csv'], union_by_name = true)", "read_parquet('lake', hive_partitioning = true)",
	} {
		wantRows(t, env, "select sum(dept) from "+table+" where city = 'Oslo'", "40")
	}
	wantRows(t, env, "select count(*) from 'd.csv.gz' join 'lake' on d.dept = lake.dept", "3")
	wantRows(t, env, "select count(*) from read_csv(?)", "3", "d.csv")
	wantError(t, env.SQL("from 'd.dat'").Err(), "does not tell its format")
	wantError(t, env.SQL("from 'd.*'").Err(), "does not tell its format")
	wantError(t, env.SQL("from 'absent.csv'").Err(), "absent.csv")
}

func TestReadersTakeOptions(t *testing.T) {
	env := engine.NewLocalEnvironment()
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("a.txt", []byte("title\nn\tzip\n1\t\"7\"\nNA\t8\n"), 0o600), os.WriteFile("b.csv", []byte("a;b\nc;d\n"), 0o600))
	wantRows(t, env, `select n + 1, zip from read_csv('a.txt', skip = 1, delim = '\t', nullstr = 'NA', quote = '')`, `2 | "7"; NULL | 8`)
	wantRows(t, env, "select typeof(zip), filename from read_csv('a.txt', skip := ?, all_varchar := true, filename := true) limit 1", "string | a.txt", 1)
	wantRows(t, env, "select p from read_csv('b.csv', sep = ';', header = false, names = ['p', 'q'])", "a; c")
	wantRows(t, env, "select (select count(*) from read_csv('b.csv', header = true)), (select count(*) from read_csv('b.csv', header = false))", "1 | 2")
}

func zipped(archive, member string) error {
	content, err := os.ReadFile(member)
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	return errors.Join(w.AddFS(fstest.MapFS{member: {Data: content}}), w.Close(), os.WriteFile(archive, packed.Bytes(), 0o600))
}

// A column's type is guessed from the start of a file, and a query is bound again if that was too narrow.
func TestQueriesFollowAWiderType(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("late.csv", []byte("n\n"+strings.Repeat("1\n", 1<<20)+"0.5\n"), 0o600))
	wantRows(t, engine.NewLocalEnvironment(), "select sum(n), (select min(n) from 'late.csv') from 'late.csv'", "1048576.5 | 0.5")
	wantRows(t, engine.NewLocalEnvironment(), "pivot 'late.csv' on n using sum(n)", "0.5 | 1048576")
}

// A join offers its keys to the scans below it. That must not take its match from a row of another join.
func TestJoinKeysMakeNoMissingValues(t *testing.T) {
	t.Chdir(t.TempDir())
	env := engine.NewLocalEnvironment()
	succeed(t, env.SQL("from range(100) t(id)").WriteParquet("ids.parquet"))
	wantRows(t, env, `select sum(n) from range(3) few(id) join (
		select id, coalesce(id::varchar, 'none')::int n
		from (select (select id from 'ids.parquet' where id = i) id from range(100) t(i))) using (id)`, "3")
}

func TestSeriesAreNotHeld(t *testing.T) {
	env := sampleEnvironment(t, engine.Configuration{"sluice.memory-limit": "4MB"})
	wantRows(t, env, "select count(*), max(i) from range(1e7) i", "10000000 | 9999999")
	wantRows(t, env, "from range(1e15, 0, -3) with ordinality limit 1", "1000000000000000 | 1")
	wantRows(t, env, "select exists (from range(1e15) i where i > 5)", "true")
}

// In the order in which they are listed, most of these tables have no condition with those before them.
func TestManyTablesListedWithCommas(t *testing.T) {
	for _, tables := range []int{20, 64} {
		var from, conditions []string
		for i := range tables {
			from = append(from, fmt.Sprintf("range(100) t%d(k)", i*7%tables))
			conditions = append(conditions, fmt.Sprintf("t%d.k = t%d.k", i, min(i+1, tables-1)))
		}
		wantRows(t, engine.NewLocalEnvironment(), "select count(*) from "+commas(from)+" where "+strings.Join(conditions, " and "), "100")
	}
}

func TestLongQueries(t *testing.T) {
	const n = 1000
	env := sampleEnvironment(t)
	wantRows(t, env, "select count(*) from (select 1"+strings.Repeat(" union all select 1", n)+")", "1001")
	wantRows(t, env, "select count(*) from (select 1"+strings.Repeat(" union select 1", n)+")", "1")
	wantRows(t, env, "select count(*) from (values (1)"+strings.Repeat(", (2)", 10*n)+")", "10001")
	wantRows(t, env, "select "+strings.Repeat("(select ", 50)+"id"+strings.Repeat(")", 50)+" from emp where id = 2", "2")
	wantRows(t, env, "select count(*) from l where "+strings.Repeat("k in (select k from l where ", 30)+"true"+strings.Repeat(") is true", 30), "4")
	doubling := "with t0 as (select max(id) as n from emp)"
	for i := range 40 {
		doubling += fmt.Sprintf(", t%d as (select a.n + b.n as n from t%d a, t%[2]d b)", i+1, i)
	}
	wantRows(t, env, doubling+" from t40", fmt.Sprint(int64(5)<<40))
}
