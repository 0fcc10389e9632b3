package database_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/internal/database"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/tests/servers"
)

func TestValuesAreBound(t *testing.T) {
	everywhere(t, func(p product, db any) {
		const sly = `x' or '1'='1; -- \`
		day, at := engine.NewDate(2024, 3, 25), time.Date(2024, 3, 25, 10, 0, 0, 0, time.FixedZone("", 3600))
		type row struct {
			N    int64          `col:"n"`
			S    string         `col:"s"`
			Day  engine.Date    `col:"day"`
			At   time.Time      `col:"at"`
			Cost engine.Decimal `col:"cost"`
		}
		cost := engine.NewDecimal(1990, 2)
		must(p.T, p.env.FromElements(row{1, sly, day, at, cost}, row{2, "?;", day.AddDate(0, 0, 1), at.Add(1e6), cost.Neg()}).WriteDatabase(db, "t"))
		for condition, value := range map[string]any{"s = ?": sly, "n < ?": 2, "day = ?": day, "at = ?": &at, "cost = ?": cost} {
			p.expectValues(p.env.ReadDatabase(db, "/* ; */ select n from t where s <> '?;' and "+condition+"; -- why?", value), "1")
		}
		p.expect(p.env.ReadDatabase(db, "select a.n, b.n from t a, t b where a.n < b.n"), "n int64, n_2 int64 | 1 2")
		p.expect(p.env.ReadDatabase(db, "select n, day from t where n > 5"), "n int64, day date")

		ds := p.env.ReadDatabase(db, "select * from t").Select("n")
		p.exec("delete from t where n = 1")
		p.expectValues(ds, "2")
		p.exec("alter table t drop column day")
		p.expectError(failure(ds), "columns have changed")
		p.expectError(p.env.ReadDatabase(db, "select * from absent").Err(), "absent")
	})
}

func TestReadingChangesNothing(t *testing.T) {
	everywhere(t, func(p product, db any) {
		p.exec("create table t (n integer)", "insert into t values (1)")
		queries := []string{
			"delete from t", "delete from t returning n", "drop table t", "select 1; delete from t", "commit; delete from t", "/*!drop table t*/",
			"with gone as (delete from t returning n) select * from gone", "with x as (select 1) delete from t returning n", "pragma user_version = 3",
		}
		switch p.name {
		case "postgres":
			p.exec("create or replace function wipe() returns integer as 'delete from t returning n' language sql")
			queries = append(queries, "select wipe()", "select * into child from t", "explain analyze delete from t")
		case "mysql":
			p.exec("create or replace function wipe() returns integer begin delete from t; return 1; end")
			queries = append(queries, "select wipe()", "select 1 into outfile 'out'")
		}
		for _, query := range queries {
			if failure(p.env.ReadDatabase(db, query)) == nil {
				p.Errorf("%s: no error", query)
			}
		}
		p.exec("insert into t values (2)") // the pool is writable again
		p.expectValues(p.read("select n from t order by n"), "1 | 2")
	})
}

func TestJSONKeepsItsDigits(t *testing.T) {
	const text = `{"big":123456789012345678901234567890,"list":[0.1234567890123456789012345678901234567890123,1.5,7],"long":0.12345678901234567891}`
	everywhere(t, func(p product, db any) {
		declared := map[string]string{"postgres": "jsonb", "sqlite": "JSON TEXT"}[p.name]
		if declared == "" { // MariaDB gives text
			return
		}
		p.exec("create table t (j "+declared+")", "insert into t values ('"+text+"')")
		must(p.T, p.env.ReadDatabase(db, "select j from t").WriteDatabase(db, "t", engine.WriteOptions{Append: true}))
		rows := p.env.ReadDatabase(db, "select j from t")
		var written strings.Builder
		must(p.T, rows.Encode(&written, "jsonl"))
		if want := strings.Repeat(`{"j":`+text+"}\n", 2); written.String() != want {
			p.Errorf("got %s, want %s", &written, want)
		}
		var typed []struct {
			J struct {
				Big, Long engine.Decimal
				List      []float64
			}
		}
		must(p.T, rows.CollectInto(&typed))
		if got := fmt.Sprint(typed[0].J); got != "{123456789012345678901234567890 0.12345678901234567891 [0.12345678901234568 1.5 7]}" {
			p.Errorf("got %s", got)
		}
	})
}

func TestPostgresTypes(t *testing.T) {
	p := open(t, "postgres")
	p.exec("drop type if exists mood", "create type mood as enum ('calm')")
	for expression, want := range map[string]string{
		`12345678901234567890123456789012345678::numeric(38,0)`: `decimal(38,0) | 12345678901234567890123456789012345678`,
		`-0.00000000000000000000000000000000000001`:             `decimal | -0.00000000000000000000000000000000000001`,
		`1200000::numeric(9,2)`:                                 `decimal(9,2) | 1200000.00`,
		`0::numeric(4,3)`:                                       `decimal(4,3) | 0.000`,
		`1250::numeric(3,-2)`:                                   `decimal | 1300`,
		`1 / 3.0`:                                               `decimal | 0.33333333333333333333`,
		`timestamp '1969-12-31 23:59:59.25'`:                    `datetime | 1969-12-31T23:59:59.25Z`,
		`timestamptz '2024-03-25 10:00'`:                        `time.Time | 2024-03-25T14:00:00Z`,
		`date '0001-01-01'`:                                     `date | 0001-01-01`,
		`time '10:30'`:                                          `time | 10h30m0s`,
		`interval '-1 day 2 seconds'`:                           `time.Duration | -23h59m58s`,
		`'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid`:          `string | a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11`,
		`'{"a": [9007199254740993]}'::jsonb`:                    `any | map[a:[9007199254740993]]`,
		`array[1.5, null]::numeric(3,1)[]`:                      `[]decimal(3,1) | [1.5 <nil>]`,
		`'{}'::text[]`:                                          `[]string | []`,
		`'calm'::mood`:                                          `string | calm`,
		`inet '10.0.0.1'`:                                       `string | 10.0.0.1`,
	} {
		p.expect(p.read("select "+expression+" as x"), "x "+want)
	}
	for expression, want := range map[string]string{
		`'NaN'::numeric`: "NaN", `1e38::numeric`: "more digits", `'infinity'::date`: "infinity", `interval '1 month'`: "months", `array[[1], [2]]`: "dimensions",
	} {
		p.expectError(failure(p.read("select "+expression+" as x")), want)
	}
	p.expectValues(p.read("select n from generate_series(1, 5) n where n = any($1) and $2 <> $$;$$", []int{2, 4}, "x"), "2 | 4")
	p.expectError(failure(p.read("select n from generate_series(1, 5) n where n >= $1", 2.5)), "2.5")
	p.expectError(p.read("select $1::int").Err(), "1 parameters")
	p.expectError(failure(p.read("select 1 / (9000 - n) from generate_series(1, 9000) n")), "division by zero")
}

func TestMySQLTypes(t *testing.T) {
	p := open(t, "mysql")
	p.exec("create table t (flag boolean, bits bit(9), y year, e enum('a'), at timestamp, zero date)",
		"insert into t values (1, 258, 2024, 'a', '2024-03-25 10:00', '0000-00-00')")
	p.expect(p.read("select * from t").Drop("zero"), "flag bool, bits uint64, y int16, e string, at time.Time | true 258 2024 a 2024-03-25T15:00:00Z")
	p.expectError(failure(p.read("select zero from t")), `"0000-00-00", which date cannot hold`)
	p.expectError(failure(p.env.ReadDatabase(p.pool, "select zero from t")), `which date cannot hold`)
	p.exec("insert into t (flag) values (2)")
	p.expect(p.read("select flag from t"), "flag int8 | 1 | 2")
	p.expectValues(p.read("select sum(flag) + "+strings.Repeat("0 + ", 80)+"0 from t"), "3")
	p.expectValues(p.read("show tables like 't'"), "t")
	var zone string
	must(t, p.pool.QueryRow("select @@time_zone").Scan(&zone))
	if zone != "-05:00" {
		t.Errorf("the pool's zone has become %s", zone)
	}
}

func TestSQLiteValuesDecideTypes(t *testing.T) {
	p := open(t, "sqlite")
	p.exec("create table t (n integer, code text, cost decimal(5,2), day date, at datetime, unix datetime, loose)",
		`insert into t values (1, '007', 1.5, '2024-03-25', '2024-03-25T10:00:00+01:00', 1711360800, x'01'), (2, 8, 2.125, '2024-03-26 10:00', null, 0, 'a')`)
	p.expect(p.read("select *, n / 2.0 as half from t"), "n int64, code string, cost decimal, day datetime, at time.Time, unix int64, loose any, half float64"+
		" | 1 007 1.5 2024-03-25T00:00:00Z 2024-03-25T09:00:00Z 1711360800 [1] 0.5 | 2 8 2.125 2024-03-26T10:00:00Z <nil> 0 a 1")

	late := "with recursive c(n) as (select 1 union all select n + 1 from c where n < 9000) select iif(n = 9000, 0.5, 1) as x from c"
	p.expect(p.read(late).Sum("x"), "x float64 | 8999.5")
	var streamed strings.Builder
	must(t, p.read(late).Encode(&streamed, "csv"))
	if !strings.HasSuffix(streamed.String(), "\n0.5\n") {
		t.Error("a job that cannot restart has lost the last value")
	}
	p.expectError(p.env.ReadDatabase(p.address+"x", "select 1").Err(), "ReadDatabase "+p.address+"x: ")
}

func TestOtherDrivers(t *testing.T) {
	p := open(t, "sqlite")
	other := sql.OpenDB(otherDriver{p.pool.Driver(), p.address})
	defer other.Close()
	must(t, p.env.FromElements(item{1, "a"}).WriteDatabase(other, "t"))
	must(t, p.env.FromElements(item{2, "b"}).WriteDatabase(other, "t", adding))
	p.expect(p.env.ReadDatabase(other, "select * from t where N > ?", 0), "N int64, Name string | 1 a | 2 b")
}

func TestInterruptStopsTheQuery(t *testing.T) {
	everywhere(t, func(p product, db any) {
		slow, active := "select pg_sleep(600)::text as marker", "select count(*) from pg_stat_activity where state = 'active' and query like 'select pg_sleep%'"
		switch p.name {
		case "mysql":
			slow, active = "select benchmark(1e12, md5('marker')) as marker", "select count(*) from information_schema.processlist where info like 'select benchmark%marker'"
		case "sqlite": // the rows that are sampled come at once, and the next never
			slow, active = "with recursive c(n) as (select 1 union all select n + 1 from c) select n from c where n <= 1001", "select 0"
		}
		waitFor := func(want string) {
			for deadline := time.Now().Add(30 * time.Second); !strings.HasSuffix(show(p.read(active)), "| "+want); time.Sleep(20 * time.Millisecond) {
				if time.Now().After(deadline) {
					p.Fatalf("the server does not come to run %s such queries", want)
				}
			}
		}
		at, err := database.Of(db)
		must(p.T, err)
		src, err := database.NewSource(p.Context(), at, slow, nil)
		must(p.T, err)
		ctx, interrupt := context.WithCancel(p.Context())
		reader, err := src.Open(ctx, source.Request{BatchRows: 4096})
		must(p.T, err)
		ended := make(chan error)
		go func() {
			cursor := reader.NewCursor()
			ended <- errors.Join(cursor.Claim(), cursor.Read(discard), reader.Close())
		}()
		if p.name == "sqlite" {
			time.Sleep(100 * time.Millisecond)
		} else {
			waitFor("1")
		}
		interrupt()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			p.Errorf("the read ended with %v", err)
		}
		waitFor("0")
		p.exec("create table t (n integer)") // the pool still works
	})
}

func TestFirstRowsOfAnEndlessQuery(t *testing.T) {
	everywhere(t, func(p product, db any) {
		query := map[string]string{
			"sqlite":   "with recursive c(n) as (select 1 union all select n + 1 from c) select n from c",
			"postgres": "select generate_series(1, 1000000000000)",
			"mysql":    "select seq from seq_1_to_1000000000000",
		}[p.name]
		p.expectValues(p.env.ReadDatabase(db, query).First(2), "1 | 2")
		p.exec("create table t (n integer)")
	})
}

func TestPasswordsAreNotShown(t *testing.T) {
	const secret = servers.Password
	env := engine.NewLocalEnvironment()
	check := func(t *testing.T, address string) {
		ds := env.ReadDatabase(address, "select 1 as n")
		shown := fmt.Sprint(ds.Explain(), show(ds), ds.SourceNotes(), env.FromElements(1).WriteDatabase(address, ""), env.ReadDatabase(address, "select nothing").Err())
		if strings.Contains(shown, "hush") {
			t.Errorf("the password is shown: %s", shown)
		}
	}
	t.Chdir(t.TempDir())
	address := "postgres://me:" + secret + "@127.0.0.1/db"
	swapped := fmt.Sprint(env.ReadDatabase("select 1", address).Err(), env.FromElements(1).WriteDatabase("t", address), env.ReadCSV(address).Err())
	if strings.Contains(swapped, secret) || strings.Count(swapped, "the database first") != 2 || !strings.Contains(swapped, "use ReadDatabase") {
		t.Errorf("an address in the wrong place gives %s", swapped)
	}
	for _, address := range []string{
		"postgres://me:%s@[", "postgres://me:1/%s@127.0.0.1/db", "postgres://me:1#%s@127.0.0.1/db", "postgres://me:1?%s@127.0.0.1/db", "oracle://me:%s@127.0.0.1",
		"host=127.0.0.1 password=%s", "me:%s@tcp(127.0.0.1)/db", "me:%s@127.0.0.1/db", "Server=127.0.0.1;Pwd=%s",
	} {
		check(t, fmt.Sprintf(address, secret))
	}
	for _, name := range []string{"postgres", "mysql"} {
		t.Run(name, func(t *testing.T) {
			address := open(t, name).address
			check(t, address)
			check(t, address+"?sslmode=odd&timeout=odd")
			check(t, strings.Replace(address, secret, secret+"-wrong", 1))
			check(t, strings.Replace(address, ":"+secret, "", 1)+"?password="+secret)
		})
	}
}

func TestBoundValuesAreComparedExactly(t *testing.T) {
	everywhere(t, func(p product, db any) {
		p.exec("create table t (n integer, cost decimal(20,2), day date)", "insert into t values (2, 19.90, '2024-03-25')")
		count := func(condition string, args ...any) *engine.DataSet {
			return p.env.ReadDatabase(db, "select count(*) from t where "+condition, args...)
		}
		p.expectValues(count("n = ? and '?' <> '' and cost * 2 > ?", 2, engine.NewDecimal(399, 2)), "1")
		p.expectValues(count("cost = ?", new(engine.NewDecimal(199, 1))), "1")
		p.expectValues(count("day >= ?", time.Date(2024, 3, 25, 10, 0, 0, 0, time.UTC)), "0")
		p.expectValues(count("day < ?", time.Date(2024, 3, 25, 10, 0, 0, 0, time.UTC)), "1")
		p.expectValues(count("day = ?", engine.NewDate(2024, 3, 25)), "1")
		switch p.name {
		case "sqlite":
			p.expectValues(count("cost * 2 > ?2 and n = ?1", 2, engine.NewDecimal(399, 2)), "1")
		case "mysql":
			p.expectValues(count("cost + 12345678901234500 = ?", engine.NewDecimal(1234567890123451991, 2)), "0")
			p.expectValues(count("cost + 12345678901234500 = ?", engine.NewDecimal(1234567890123451990, 2)), "1")
		case "postgres":
			p.expectError(failure(count("n = any(?)", []float64{2.5})), "2.5")
			p.expectValues(count("cost = any(?) and cost = any(?)", []float64{19.9}, []engine.Decimal{engine.NewDecimal(199, 1)}), "1")
		}
	})
}

func TestSQLShowsNoSecretOfAPath(t *testing.T) {
	env := engine.NewLocalEnvironment()
	for path, want := range map[string]string{
		"postgres://me:hush@db/shop":       "'postgres://me:****@db/shop'",
		"postgres://db/shop?password=hush": "'postgres://db/shop?*************'",
	} {
		if got := fmt.Sprint(env.SQL("from '" + path + "'").Err()); !strings.Contains(got, want) {
			t.Errorf("got %s", got)
		}
	}
}
