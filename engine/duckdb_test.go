package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/agg"
	"github.com/sluice/sluice/tests/need"
)

// randomTable writes a CSV file with skewed keys and missing values, whose other columns begin with prefix.
func randomTable(t *testing.T, random *rand.Rand, prefix string, rows int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%sid,k,%[1]ss,%[1]sn,%[1]sx\n", prefix)
	for id := range rows {
		key := pick(random, "", "1", fmt.Sprint(random.IntN(40)), fmt.Sprint(random.IntN(4000)), fmt.Sprint(random.IntN(4000)))
		fmt.Fprintf(&text, "%d,%s,%s,%s,%s\n", id, key, pick(random, "", "ash", "Birch", "élm", "oak"),
			pick(random, "", fmt.Sprint(random.IntN(20)-10), fmt.Sprint(random.IntN(1e9))), pick(random, "", "0.5", fmt.Sprintf("%.3f", random.NormFloat64()*100)))
	}
	return fileWith(t, prefix+".csv", text.String())
}

func TestJoinsAndAggregatesMatchDuckDB(t *testing.T) {
	python := need.Python(t, "duckdb")
	random := rand.New(rand.NewPCG(1, 2))
	pathA, pathB := randomTable(t, random, "a", 3000), randomTable(t, random, "b", 200)
	type set = *engine.DataSet
	all := []agg.Aggregate{
		agg.Count(), agg.Count("ax"), agg.CountDistinct("as"), agg.Sum("an"), agg.Sum("ax"), agg.Mean("an"), agg.Min("as"), agg.Max("ax"),
		agg.StdDev("ax"), agg.Median("an"), agg.Quantile("ax", 0.9), agg.First("an"), agg.Last("as"),
	}
	const allSQL = `count(*), count(ax), count(distinct "as"), sum(an), sum(ax), avg(an), min("as"), max(ax), stddev_samp(ax),
		quantile_cont(an, 0.5), quantile_cont(ax, 0.9), arg_min(an, aid), arg_max("as", aid)`
	joined := func(join func(set, set, ...engine.JoinHint) *engine.Join) func(a, b set) set {
		return func(a, b set) set {
			return join(a, b).On("k").Select("aid", "bid", "k", "as", "bx").OrderBy("aid", "bid")
		}
	}
	joinSQL := func(kind string) string {
		return `select aid, bid, k, "as", bx from a ` + kind + " join b using (k) order by aid, bid"
	}
	queries := []struct {
		sql   string
		build func(a, b set) set
	}{
		{"select " + allSQL + " from a", func(a, _ set) set { return a.Agg(all...) }},
		{"select k, " + allSQL + " from a group by all order by k", func(a, _ set) set { return a.GroupBy("k").Agg(all...) }},
		{`select "as", an, count(*) from a group by all order by all`, func(a, _ set) set { return a.GroupBy("as", "an").Count() }},
		{joinSQL("inner"), joined(set.Join)}, {joinSQL("left"), joined(set.LeftOuterJoin)},
		{joinSQL("right"), joined(set.RightOuterJoin)}, {joinSQL("full"), joined(set.FullOuterJoin)},
		{"select aid from a semi join b using (k) order by aid", func(a, b set) set { return a.SemiJoin(b).On("k").Select("aid").OrderBy("aid") }},
		{"select aid from a anti join b using (k) order by aid", func(a, b set) set { return a.AntiJoin(b).On("k").Select("aid").OrderBy("aid") }},
		{`select bs, count(*), sum(ax) from a join b on a.k = b.k and "as" = bs group by all order by bs`, func(a, b set) set {
			return a.Join(b).Where("k", "as").EqualTo("k", "bs").Columns().GroupBy("bs").Agg(agg.Count(), agg.Sum("ax"))
		}},
		{`select rank() over (partition by k order by an desc), lag(ax, 2) over (partition by k order by an desc, aid), avg(ax) over (partition by k)
			from a order by aid`, func(a, _ set) set {
			return a.GroupBy("k").SortGroup("an desc").Window(agg.Rank(), agg.Lag("ax", 2), agg.Mean("ax")).Select("Rank", "LagAx", "MeanAx")
		}},
	}

	args := []string{"-c", `
import duckdb, json, sys
duckdb.read_csv(sys.argv[1]).create("a")
duckdb.read_csv(sys.argv[2]).create("b")
json.dump([duckdb.sql(query).fetchall() for query in sys.argv[3:]], sys.stdout)`, pathA, pathB}
	for _, q := range queries {
		args = append(args, q.sql)
	}
	cmd := exec.CommandContext(t.Context(), python, args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	var answers [][][]any
	succeed(t, err, json.Unmarshal(out, &answers))

	for _, limit := range []string{"1GB", "16KB"} {
		env := engine.NewLocalEnvironment(engine.Configuration{"sluice.memory-limit": limit, "sluice.batch-size": "256", "parallelism.default": "3"})
		for i, q := range queries {
			rows, err := q.build(env.ReadCSV(pathA), env.ReadCSV(pathB)).Head(math.MaxInt32)
			succeed(t, err)
			if len(rows.Values) != len(answers[i]) || len(answers[i]) == 0 {
				t.Fatalf("%s, within %s: %d rows, and DuckDB has %d", q.sql, limit, len(rows.Values), len(answers[i]))
			}
			for r, row := range rows.Values {
				if !slices.EqualFunc(row, answers[i][r], sameAsJSON) {
					t.Fatalf("%s, within %s: row %d is %v, and DuckDB has %v", q.sql, limit, r, row, answers[i][r])
				}
			}
		}
	}
}

func sameAsJSON(got, want any) bool {
	number, isNumber := want.(float64)
	switch got := got.(type) {
	case int64:
		return isNumber && float64(got) == number
	case float64:
		return isNumber && math.Abs(got-number) <= 1e-9*max(1, math.Abs(number))
	}
	return got == want
}
