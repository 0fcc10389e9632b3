package filetest

import (
	"math/big"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/agg"
)

func TestColumnWithoutValuesServesAsAnyType(t *testing.T) {
	inNewFolder(t, "t.csv", "k,v\n1,\n2,NA\n", "t.jsonl", `{"k":1,"v":null}`+"\n"+`{"k":2}`, "header.csv", "k,v\n")
	env := newEnv()
	five := env.FromElements(struct{ V int }{5})
	for _, blank := range []*engine.DataSet{env.ReadCSV("t.csv"), env.ReadJSON("t.jsonl"), env.ReadCSV("t.csv").Cache()} {
		expect(t, blank.Agg(agg.Sum("v"), agg.Count()).DropNull(), `v float64, Count int64`)
		expectCount(t, blank.Filter(func(r struct{ V *time.Time }) bool { return r.V == nil }), 2)
		expect(t, blank.Filter(func(struct{ V int }) bool { return true }), `error: column "v" has a missing value`)
		expect(t, blank.FillNull("v", 3).Sum("v"), `v int | 6`)
		expect(t, blank.FillNull("v", "a").Sum("v"), `error: is string`)
		expect(t, blank.FullOuterJoin(five).On("v").Sum("v", "k"), `v int, k int64 | 5 3`)
		expect(t, five.FullOuterJoin(blank).On("v").Sum("v", "k"), `V int, k int64 | 5 3`)
		expect(t, blank.Select("v").Union(five).Sum("v"), `v int | 5`)
		expect(t, five.Union(blank.Select("v")).Sum("v"), `V int | 5`)
		expect(t, blank.Select("v").Union(env.FromElements("a")).Sum("v"), `error: is string`)
	}
	expect(t, env.ReadCSV("header.csv").GroupBy("k").Sum("v"), `k string, v float64`)
}

func TestFirstValueFarIntoAColumnCounts(t *testing.T) {
	// The types of several files are guessed from their starts alone.
	inNewFolder(t, "a.csv", "n,s,x\n"+strings.Repeat(",,"+strings.Repeat("x", 1000)+"\n", 2000)+"5,s,x\n", "b.csv", "n,s,x\n")
	expect(t, newEnv().ReadCSV("*.csv").Sum("n"), `n int64 | 5`)
	expect(t, newEnv().ReadCSV("*.csv").Sum("s"), `error: column "s" is string…line 2002`)
}

func TestErrorSaysWhyAColumnIsText(t *testing.T) {
	inNewFolder(t, "t.csv", "day,n\n02/03/2024,1\n04/05/2024,2\n04/05/2024,many\n")
	expect(t, newEnv().ReadCSV("t.csv").WithColumn("Year", time.Time.Year, "day"), `error: set TimeLayout`)
	expect(t, newEnv().ReadFile(engine.CSVOptions{}, "t.csv").Sum("n"), `error: because of the value "many"`)
}

func TestTypesKnownByTheirTextReadBack(t *testing.T) {
	type host struct {
		IP   net.IP
		Addr netip.Addr
		Big  *big.Int
	}
	inNewFolder(t)
	env := newEnv()
	hosts := env.FromElements(host{net.ParseIP("10.0.0.2"), netip.MustParseAddr("::1"), big.NewInt(4)})
	must(t, hosts.WriteCSV("t.csv"))
	must(t, hosts.WriteJSON("t.jsonl"))
	must(t, hosts.WriteParquet("t.parquet"))
	expectText(t, content(t, "t.csv"), "IP,Addr,Big\n10.0.0.2,::1,4\n")
	for _, read := range []*engine.DataSet{env.ReadCSV("t.csv"), env.ReadJSON("t.jsonl"), env.ReadParquet("t.parquet")} {
		expect(t, read.As(host{}), show(hosts))
	}
	expect(t, env.FromElements("10.0.0.2").Map(net.IP.IsPrivate), `Value bool | true`)
	expect(t, env.FromElements("ten").Map(net.IP.IsPrivate), `error: "ten" does not fit net.IP`)
}

func TestDatesNeverSwallowATimeOfDay(t *testing.T) {
	inNewFolder(t, "t.csv", "id,day\n1,2024-03-02\n2,\n")
	days := newEnv().ReadCSV("t.csv")
	must(t, days.FillNull("day", time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)).WriteCSV("midnight.csv"))
	expectText(t, content(t, "midnight.csv"), "1,2024-03-02\n2,2020-01-01\n")
	must(t, days.FillNull("day", time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)).WriteCSV("noon.csv"))
	expectText(t, content(t, "noon.csv"), "1,2024-03-02T00:00:00Z\n2,2020-01-01T12:00:00Z\n")
	later := days.Iterate(1, func(d *engine.DataSet) *engine.DataSet {
		return d.WithColumn("day", func(day time.Time) time.Time { return day.Add(time.Hour) }, "day")
	})
	expect(t, later, `error: 2024-03-02T01:00:00Z does not fit date`)
}
