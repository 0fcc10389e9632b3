package outline

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// Small numbers add up by chance. That must seldom keep an ordinary table from opening, and hardly ever cost it a row.
func TestOrdinaryTablesSeldomMeetDoubt(t *testing.T) {
	const tables = 15_000
	random := rand.New(rand.NewPCG(3, 4))
	labels := []func(row int) string{
		func(row int) string { return fmt.Sprintf("%c%c", 'A'+row, 'a'+row) },
		func(row int) string { return [...]string{"Low", "Middle", "High"}[row%3] },
		func(int) string { return [...]string{"Oslo", "Bern", "Rome", "Riga"}[random.IntN(4)] },
	}
	numbers := []func() int{
		func() int { return random.IntN(4) },
		func() int { return 1 + random.IntN(9) },
		func() int { return 10 + 10*random.IntN(10) },
		func() int { return random.IntN(100) },
		func() int { return int(random.ExpFloat64() * random.ExpFloat64() * 50) },
	}
	refused, shortened, remarked := 0, 0, 0
	for n := range tables {
		label, number := labels[n%len(labels)], numbers[n%len(numbers)]
		width := 2 + random.IntN(5)/3
		f := Head{}.Follow(width, Options{})
		for row := range 3 + random.IntN(10) {
			cells := []Cell{{Text: []byte(label(row))}}
			for len(cells) < width {
				cells = append(cells, Cell{Text: fmt.Append(nil, number())})
			}
			f.Add(Row{Cells: cells, Line: int64(row + 1), Start: int64(row)})
		}
		switch foot, err := f.Finish(); {
		case err != nil:
			refused++
		case len(foot.Parts) > 0:
			shortened++
		case len(foot.Remarks) > 0:
			remarked++
		}
	}
	if refused > tables/400 || remarked > tables/400 || shortened > tables/5000 {
		t.Errorf("of %d tables, %d were refused, %d had a remark and %d lost rows", tables, refused, remarked, shortened)
	}
}
