package sql

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine"
)

// Aggregates go ahead of joins only on the word of statistics, which the tables of the generated queries are too small for.
func TestAggregatesAheadOfJoins(t *testing.T) {
	tables := map[string]string{
		"sales": `select nullif(i * 7 % 1600, 3) buyer, i % 2 shop, nullif(i % 11, 0) qty, (i % 97) / 7 price, 'n' || i % 5 note from range(40000) t(i)`,
		// Some buyers are there twice, and some not at all.
		"buyers": `select i % 1500 buyer, 'first' || i % 1300 given, nullif('last' || i % 1100, 'last1') family, i % 60 age from range(1600) t(i)`,
	}
	folder := t.TempDir()
	newEnvironment := func(config engine.Configuration) *engine.Environment {
		env := engine.NewLocalEnvironment(config)
		for name := range tables {
			succeed(t, env.RegisterTable(name, env.ReadParquet(filepath.Join(folder, name+".parquet"))))
		}
		return env
	}
	for name, query := range tables {
		succeed(t, engine.NewLocalEnvironment().SQL(query).WriteParquet(filepath.Join(folder, name+".parquet")))
	}
	plain := newEnvironment(engine.Configuration{"sluice.optimizer": "off"})
	ample, scarce := newEnvironment(nil), newEnvironment(engine.Configuration{"sluice.memory-limit": "4MB"})
	const calls = "count(*), count(qty), sum(qty), avg(price / 3), stddev(price), min(note), count(distinct qty), median(qty), sum(price) filter (where qty > 4)"
	for _, rest := range []string{
		"join buyers using (buyer) group by given, family",
		"left join buyers using (buyer) group by given, family, shop",
		"join buyers on sales.buyer = buyers.buyer and age <> shop group by given, family",
		"left join buyers using (buyer) where age is null or age <> shop group by given, upper(family), given || 'x'",
		"join (select *, given as alias from buyers) using (buyer) group by given, alias, family",
		"join buyers using (buyer) group by rollup (family, given, age)",
		"join buyers using (buyer) group by cube (family, given, shop)",
		"join buyers using (buyer) where age > 100 group by rollup (family, given)",
		"where qty > 2 group by cube (buyer, shop)",
	} {
		query := fmt.Sprintf("select %s from sales %s", calls, rest)
		if plan := ample.SQL(query).Explain(); !strings.Contains(plan, "Partial aggregate") {
			t.Errorf("%s is planned as\n%s", query, plan)
		}
		want := ask(plain, query)
		for _, env := range []*engine.Environment{ample, scarce} {
			if got := ask(env, query); got.err != nil || got.String() != want.String() {
				t.Errorf("%s:\n got %.300s\nwant %.300s", query, got, want)
			}
		}
	}
}
