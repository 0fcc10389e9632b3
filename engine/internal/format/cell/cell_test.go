package cell

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine/internal/scalar"
)

// A parser that refused one of the values that its reading was guessed from would fail the job, with no remedy.
func TestAGuessReadsItsOwnValues(t *testing.T) {
	var (
		random  = rand.New(rand.NewPCG(1, 2))
		pick    = func(list string) string { all := strings.Split(list, "|"); return all[random.IntN(len(all))] }
		numbers = "0|7|776|12345|1.5|1,5|0,05|1.204|1,204|1.200|1.204,5|1,204.5|1,204,500|1.204.500|12,34,567|1 204|1 204,5|1'204|1\u00a0204|12,-|1e3|.5|5.|0.0|NaN|-|007|9007199254740993"
		dresses = "#|#|#|-#|+#|- #|–#|#-|(#)|$#|($#)|# €|-# €|#EUR|#%|(#%)|-# %|#%-"
		times   = "2024-03-25|25.03.2024|3/4/2024|3/25/2024|25/3/2024|25 Mar 2024|3/25/24"
		clocks  = "|| 10:15|T10:15:00Z| 9:30 PM| 10:15:00.5+01:00"
	)
	for range 60_000 {
		c := scalar.Conventions{Mark: [...]scalar.Mark{0, 0, scalar.Point, scalar.Comma}[random.IntN(4)], Layout: scalar.LayoutOf(pick("|||2/1/2006|1/2/06"))}
		g := scalar.Guess{Style: scalar.Style{Delimiter: pick(",|;|\t")[0], Points: random.IntN(8) == 0}}
		dress, dated := pick(dresses), random.IntN(5) == 0
		var values []string
		for range 1 + random.IntN(3) {
			value := strings.Replace(pick(dress+"|"+dress+"|#|"+pick(dresses)), "#", pick(numbers), 1)
			if dated {
				value = pick(times) + pick(clocks)
			}
			values = append(values, value)
			g.Add([]byte(value), &c)
		}
		reading := g.Decide(&c)
		for _, value := range values {
			if reading.Kind == scalar.Text {
				break
			}
			if _, ok := Guessed(reading, nil).Parse([]byte(value)); !ok {
				t.Fatalf("%q between %q under %+v make a %s, which refuses %q", values, g.Style.Delimiter, c, TypeOf(reading), value)
			}
		}
	}
}
