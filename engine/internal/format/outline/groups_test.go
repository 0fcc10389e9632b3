package outline

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// A long file that is suspected of subtotals is read once more, so ordinary data must seldom be.
func TestOrdinaryRowsAreSeldomSuspected(t *testing.T) {
	const tables = 200
	random := rand.New(rand.NewPCG(1, 2))
	places := []string{"Oslo", "Bern", "Rome", "Riga", "Lima"}
	for _, limit := range []int{3, 10, 100, 10_000} {
		for numbers := 1; numbers <= 3; numbers++ {
			suspected := 0
			for range tables {
				f := Head{}.Follow(1+numbers, Options{})
				for range profiledRows {
					cells := []Cell{{Text: []byte(places[random.IntN(len(places))])}}
					for range numbers {
						cells = append(cells, Cell{Text: fmt.Append(nil, random.IntN(limit))})
					}
					f.Add(Row{Cells: cells})
				}
				if f.groups.suspected() {
					suspected++
				}
			}
			if suspected > tables/100 {
				t.Errorf("%d of %d tables with %d columns of numbers below %d", suspected, tables, numbers, limit)
			}
		}
	}
}
