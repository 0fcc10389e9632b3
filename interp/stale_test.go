package interp_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/interp"
)

// Each case is cells, one to a line. A line may begin with a notebook's ID for the cell and
// a bar, and ends with " => " and the warning if there should be one.
func TestStaleResults(t *testing.T) {
	const big = `minQty := int64(5)
		sales := env.GenerateSequence(1, 20)
		big := sales.Filter(func(n int64) bool { return n > minQty })
		`
	const warning = " => big rests on the old minQty; run cell 3 again\n"
	for name, cells := range map[string]string{
		"every time": big + `minQty := int64(15)
			big.Count()` + warning + `big.Count()` + warning + `minQty = 16
			big.Count()` + warning + `minQty := int64(17)
			big.Count()` + warning + `big := sales.Filter(func(n int64) bool { return n > minQty })
			big.Count()`,
		"same value, until it is assigned": big + `minQty := int64(2 + 3)
			big.Count()
			minQty = 15
			big.Count()` + warning + `minQty = 5
			big.Count()`,
		"assigned": big + `minQty = 15
			big.Count()`,
		"assigned after its value was taken": `minQty := 5
			sales := env.GenerateSequence(1, 20)
			big := sales.Filter("Value > ?", minQty)
			twice := 2 * minQty
			minQty = 15
			twice
			big.Count()` + warning + `minQty := 15
			big.Count()` + warning + `minQty = 5
			big.Count()`,
		"a DataSet is assigned": `sales := env.GenerateSequence(1, 20)
			few := sales.First(3)
			sales = sales.First(10)
			some := sales.First(5); sales = some.First(4)
			few.Count()
			sales = env.GenerateSequence(5, 20)
			few.Count() => few rests on the old sales; run cell 2 again
			few = sales.First(3)
			few.Count()`,
		"assigned between uses in one cell": `n := 1; a := env.FromElements(n); n = 2; b := env.FromElements(n)
			a.Union(b).Count()
			n++
			b.Count() => b rests on the old n; run cell 1 again`,
		"changed in part after its value was taken": `ids := []int64{1}; limits := map[string]int{"most": 5}; var c struct{ Least int }
			sales := env.GenerateSequence(1, 20)
			a := sales.Filter("Value in ?", ids); b := sales.Filter("Value < ?", limits["most"]); d := sales.Filter("Value > ?", c.Least)
			ids = append(ids, 2)
			a.Count() => a rests on the old ids; run cell 3 again
			limits["most"] = 9
			b.Count() => b rests on the old limits; run cell 3 again
			c.Least = 0
			d.Count()
			c.Least = 3
			d.Count() => d rests on the old c; run cell 3 again`,
		"a variable that each cell sets for its own use": `n := 1; a := env.FromElements(n)
			n := 2; b := env.FromElements(n)
			n = 3; c := env.FromElements(n)
			d := env.FromElements(n)
			a.Union(b, c, d).Count()
			n = 4; fmt.Println(n)
			d.Count() => d rests on the old n; run cell 4 again`,
		"such a cell is edited": `k := 2; func f(n int) int { return k * n }; twice := 2 * k
			price := f(1)
			k := 3; func f(n int) int { return k * n }; twice := 2 * k
			price => price rests on the old k; run cell 2 again`,
		"a refinement rests on a changed value": `least := 5
			sales := env.GenerateSequence(1, 20)
			sales := sales.Filter("Value > ?", least)
			least := 1
			sales.Count() => sales rests on the old least; run cell 2 and cell 3 again
			sales := env.GenerateSequence(1, 20)
			sales := sales.Filter("Value > ?", least)
			sales.Count()`,
		"a notebook's refinement is edited": `a|sales := env.GenerateSequence(1, 20)
			b|sales := sales.Filter("Value > 5"); sales := sales.First(9)
			b|sales := sales.Filter("Value > 5"); sales := sales.First(9)
			b|sales := sales.Filter("Value > 1"); sales := sales.First(9) => sales rests on the old text of cell 4; run cell 1 and cell 4 again
			c|few := sales.First(3) => sales rests on the old text of cell 4; run cell 1 and cell 4 again
			a|sales := env.GenerateSequence(1, 20)
			b|sales := sales.Filter("Value > 1"); sales := sales.First(9)
			d|sales.Count()
			d|few.Count() => few rests on the old sales; run cell 5 again
			c|few := sales.First(3)
			d|few.Count()`,
		"changed in the same cell": big + `minQty := int64(15); big.Count()` + warning,
		"changed after the use":    big + `big.Count(); minQty := int64(15)`,
		"refined": big + `sales := sales.First(10)
			sales.Count(); big.Count()
			some := sales.First(5); sales := some.First(4)
			big.Count()`,
		"refined, and its source changed": `sales := env.GenerateSequence(1, 20)
			sales := sales.First(10)
			few := sales.First(3)
			sales := env.GenerateSequence(1,   20) // the same
			few.Count()
			sales := env.GenerateSequence(1, 30)
			few.Count() => sales and few rest on the old sales; run cell 2 and cell 3 again`,
		"all run again": big + `n := big.Count()
			n
			` + strings.Replace(big, "(5)", "(15)", 1) + `n := big.Count()
			n`,
		"through results": big + `var rows []int64; big.CollectInto(&rows)
			total := 0; for range rows { total++ }
			minQty := int64(15)
			total => big, rows and total rest on the old minQty; run cell 3, cell 4 and cell 5 again
			big := sales.Filter(func(n int64) bool { return n > minQty })
			total => rows and total rest on the old minQty; run cell 4 and cell 5 again
			total = 7
			total`,
		"functions and constants": `const rate = 2
			func price(km int) int { return rate * km }
			func twice(km int) int { return 2 * price(km) }
			const rate = 2
			twice(1)
			const rate = 3
			twice(1) => price and twice rest on the old rate; run cell 2 and cell 3 again
			func price(km int) int { return rate * km }
			price(1)
			twice(1) => twice rests on the old rate; run cell 3 again`,
		"maps": `rates := map[string]int{"a": 1}
			func rate(k string) int { return rates[k] }
			rates := map[string]int{"a": 1}
			rate("a")
			rates := map[string]int{"a": 1}; rates["b"] = 2
			rate("b") => rate rests on the old rates; run cell 2 again`,
		"the last value": big + `big
			minQty := int64(15)
			_.Count() => big and _ rest on the old minQty; run cell 3 and cell 4 again`,
		"a name that serves several cells of a notebook": `a|n := 1
			b|first := n
			c|n := 2
			d|first
			a|n := 3
			d|first => first rests on the old n; run cell 2 again`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, interp.Options{Native: "off"})
			capture(t, &os.Stdout)
			for line := range strings.Lines(cells) {
				code, want, warns := strings.Cut(strings.TrimSpace(line), " => ")
				cell := interp.Cell{Source: code, Echo: interp.EchoPreview}
				if code[1:min(2, len(code))] == "|" {
					cell.ID, cell.Source = code[:1], code[2:]
				}
				if warns {
					want = "stale result: " + want + "\n"
				}
				stderr := capture(t, &os.Stderr)
				err := s.Run(t.Context(), cell)
				if got := stderr(); err != nil || got != want {
					t.Errorf("%s: got %q (%v), want %q", code, got, err, want)
				}
			}
		})
	}
}
