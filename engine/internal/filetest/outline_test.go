package filetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/agg"
)

// lines joins its text's lines, which stand between slashes.
func lines(text string) string { return strings.ReplaceAll(text, " / ", "\n") + "\n" }

func TestWhereTheTableIs(t *testing.T) {
	const (
		body = `city,qty,price / Oslo,3,20.5 / Bern,14,7.25 / Rome,6,11`
		rows = `"Oslo" 3 20.5 | "Bern" 14 7.25 | "Rome" 6 11`
		same = `city string, qty int64, price float64 | ` + rows
		two  = `k string, n int64 | `
	)
	type o = engine.CSVOptions
	for _, c := range []struct {
		name, text string
		options    o
		want       string
	}{
		{name: "totals", text: body + ` / Total,23,38.75`, want: same},
		{name: "totals in any language", text: body + ` / Jumla,23,38.75`, want: same},
		{name: "totals with no label", text: body + ` / ,23,38.75`, want: same},
		{name: "totals with a mean", text: body + ` /  / Grand Total:,23,12.92`, want: same},
		{name: "totals and an average", text: body + ` / Total,23,38.75 / Average,7.67,12.92`, want: same},
		{name: "totals that were rounded", text: body + ` / Total,,38.76`, want: same},
		{name: "totals first", text: `city,qty,price / Total,23,38.75 / Oslo,3,20.5 / Bern,14,7.25 / Rome,6,11`, want: same},
		{name: "subtotals", text: `city,qty,price / Oslo,3,20.5 / Bern,14,7.25 / North total,17,27.75 / Rome,6,11 / South total,6,11 / Total,23,38.75`, want: same},
		{name: "subtotals in any language", text: `city,qty,price / Oslo,3,20.5 / Bern,14,7.25 / Jumla A,17,27.75 / Rome,6,11 / Jumla B,6,11`, want: same},
		{name: "subtotals and their total", text: `city,qty,price / Oslo,3,20.5 / Bern,14,7.25 / North,17,27.75 / Rome,6,11 / South,6,11 / Total,23,38.75`, want: same},
		{name: "a first group of one row", text: `city,qty,price / Oslo,3,20.5 / North,3,20.5 / Bern,14,7.25 / Rome,6,11 / South,20,18.25`, want: same},
		{name: "a last group with no subtotal", text: `city,qty,price / Oslo,3,20.5 / Bern,14,7.25 / North,17,27.75 / Rome,6,11 / World,23,38.75`, want: same},
		{name: "round subtotals", text: `k,n / a,100 / b,200 / Jumla,300 / c,50 / d,70 / Jumla,120`, want: two + `"a" 100 | "b" 200 | "c" 50 | "d" 70`},
		{name: "subtotals of subtotals", text: `k,n / a,11 / b,25 / p,36 / c,41 / d,7 / q,48 / pq,84 / e,12 / f,15 / r,27 / rr,27 / all,111`,
			want: two + `"a" 11 | "b" 25 | "c" 41 | "d" 7 | "e" 12 | "f" 15`},
		{name: "subtotals beside their year", text: `y,k,n / 2023,a,115 / 2023,b,25 / 2023,Jumla,140 / 2024,a,41 / 2024,b,7 / 2024,Jumla,48`,
			want: `y int64, k string, n int64 | 2023 "a" 115 | 2023 "b" 25 | 2024 "a" 41 | 2024 "b" 7`},
		{name: "subtotals above their groups", text: `city,qty,price / North,17,27.75 / Oslo,3,20.5 / Bern,14,7.25 / South,6,11 / Rome,6,11 / Grand Total,23,38.75`, want: same},
		{name: "those under a total", text: `city,qty,price / World,23,38.75 / North,17,27.75 / Oslo,3,20.5 / Bern,14,7.25 / South,6,11 / Rome,6,11`, want: same},
		{name: "subtotals beside a rate", text: `k,n,x / a,120,1.5 / b,45,2.5 / Jumla,165,1.8 / c,30,3 / d,52,1 / Jumla,82,1.7`,
			want: `k string, n int64, x float64 | "a" 120 1.5 | "b" 45 2.5 | "c" 30 3 | "d" 52 1`},
		{name: "subtotals of equal rows", text: `k,n / a,10 / b,20 / Jumla A,30 / c,5 / d,5 / Jumla B,10 / Kuu,40`, want: two + `"a" 10 | "b" 20 | "c" 5 | "d" 5`},
		{name: "subtotals with a hole", text: `k,c,n / N,a,120 / N,b,45 / N,,165 / S,c,30 / S,d,50 / S,,80`,
			want: `k string, c string, n int64 | "N" "a" 120 | "N" "b" 45 | "S" "c" 30 | "S" "d" 50`},
		{name: "one subtotal", text: `city,qty,price / Oslo,3,20.5 / Bern,14,7.25 / North,17,27.75 / Rome,6,11`, want: `error: line 4…"North"…subtotal…KeepFooter`},
		{name: "a subtotal, or equal rows", text: `city,qty,price / Oslo,3,20.5 / Bern,14,7.25 / North,17,27.75 / Rome,6,11 / Riga,6,11`, want: `error: line 4…subtotal`},
		{name: "small subtotals", text: `k,n / a,1 / b,3 / Jumla,4 / c,2 / d,5 / Jumla,7`, want: `error: line 4…subtotal`},
		{name: "tiny subtotals", text: `k,n / a,1 / b,2 / Jumla,3 / c,2 / d,2 / Jumla,4`, want: `error: line 4…subtotal`},
		{name: "a label that data has had", text: `k,n / Bern,40 / Bern,20 / Bern,60 / Rome,10 / Bern,70`, want: two + `"Bern" 40 | "Bern" 20 | "Bern" 60 | "Rome" 10 | "Bern" 70`},
		{name: "a short sum and an average", text: `k,n / a,10 / b,20 / c,40 / Jumla,70 / Wastani,23.3`, want: `error: line 5…"Jumla"…SkipFooter to 2`},
		{name: "a sum and one more row", text: `k,n / a,120 / b,253 / c,41 / Jumla,414 / d,5`, want: `error: line 5…SkipFooter to 2`},
		{name: "totals that do not add up, and one more row", text: body + ` / Total,25,41 / Riga,1,2`, want: `error: line 5…SkipFooter to 2`},
		{name: "a short sum in a rising series", text: `k,n / a,15 / b,30 / c,45 / d,90 / e,120`, want: two + `"a" 15 | "b" 30 | "c" 45 | "d" 90 | "e" 120`},
		{name: "a short sum among many rows", text: `k,n / a,12 / b,25 / c,41 / d,78 / e,5 / f,9 / g,2`, want: two + `"a" 12 | "b" 25 | "c" 41 | "d" 78 | "e" 5 | "f" 9 | "g" 2`},
		{name: "a short sum after a blank line", text: `k,n / a,13 / b,24 /  / Jumla,37`, want: `error: line 5…SkipFooter to 1`},
		{name: "margins of tiny counts", text: `k,f,m,all / a,1,2,3 / b,2,2,4 / All,3,4,7`, want: `error: line 4…SkipFooter to 1`},
		{name: "statistics after a blank line", text: `k,n / a,13 / b,24 / c,8 /  / Count,3 / Max,24`, want: `error: line 6…SkipFooter to 2`},
		{name: "an average and a count", text: `k,n / a,13 / b,24 / c,8 /  / Durchschnitt,15 / Anzahl,3`, want: `error: line 6…SkipFooter to 2`},
		{name: "totals first that do not add up", text: `Sales /  / k,n / Total,420 / a,120 / b,253 / c,41`, want: `error: line 4…HeaderRows to 2 with SkipLines: 2…KeepFooter`},
		{name: "their remedy", text: `Sales /  / k,n / Total,420 / a,120 / b,253`, options: o{HeaderRows: 2, SkipLines: 2}, want: two + `"a" 120 | "b" 253`},
		{name: "a payment that settles the rest", text: `day,k,x / 2024-01-02,a,120.5 / 2024-01-03,b,80.15 / 2024-01-05,paid,200.65`, want: `error: line 4…KeepFooter`},
		{name: "a sum with the next number", text: `id,k,x / 7,a,120.5 / 8,b,80.15 / 9,c,3 / 10,paid,203.65`, want: `error: line 5…KeepFooter`},
		{name: "two of a thing", text: `k,n,x / a,1,19.99 / b,1,19.99 / c,2,39.98 / d,1,5`, want: `k string, n int64, x float64 | "a" 1 19.99 | "b" 1 19.99 | "c" 2 39.98 | "d" 1 5`},
		{name: "1, 2, 3 again and again", text: `k,n / lo,1 / mid,2 / hi,3 / lo,1 / mid,2 / hi,3`, want: two + `"lo" 1 | "mid" 2 | "hi" 3 | "lo" 1 | "mid" 2 | "hi" 3`},
		{name: "totals of amounts", text: `k;n / a;1.204,50 € / b;(4,50 €) / Summe;1.200,00 €`, want: `k string, n decimal(18,2) | "a" 1204.50 | "b" -4.50`},
		{name: "a count of rows", text: `id,k / 7,a / 9,b / Total rows: 2`, want: `id int64, k string | 7 "a" | 9 "b"`},
		{name: "totals that do not add up", text: body + ` / Total,25,41`, want: `error: line 5…"Total"…SkipFooter to 1…KeepFooter`},
		{name: "a sum that may be chance", text: `k,n / a,10 / b,20 / c,40 / d,70`, want: `error: line 5…SkipFooter to 1`},
		{name: "1, 2, 3", text: `k,n / a,1 / b,2 / c,3`, want: two + `"a" 1 | "b" 2 | "c" 3`},
		{name: "a steady rise", text: `k,n,x / a,1250,1.125 / b,2500,2.25 / c,3750,3.375`, want: `k string, n int64, x float64 | "a" 1250 1.125 | "b" 2500 2.25 | "c" 3750 3.375`},
		{name: "a group without a key", text: `k,n / a,1 / b,1 / ,2`, want: two + `"a" 1 | "b" 1 | - 2`},
		{name: "Total the company", text: `k,n / Shell,380 / BP,240 / Total,263`, want: two + `"Shell" 380 | "BP" 240 | "Total" 263`},
		{name: "that company in the same year", text: `k,y,n / Shell,2022,380 / Total,2022,263`, want: `k string, y int64, n int64 | "Shell" 2022 380 | "Total" 2022 263`},
		{name: "a title with Sum and a 1", text: `k,n,m / Up,3,9 / Sum of All Fears,1, / Ran,2,5`, want: `k string, n int64, m int64 | "Up" 3 9 | "Sum of All Fears" 1 - | "Ran" 2 5`},
		{name: "Total the film", text: `k,n / Ghost,1990 / Total Recall,1990`, want: two + `"Ghost" 1990 | "Total Recall" 1990`},
		{name: "Max the person", text: `k,n / Al,10 / Bo,30 / Cy,20 / Max,20`, want: two + `"Al" 10 | "Bo" 30 | "Cy" 20 | "Max" 20`},
		{name: "Total the category", text: `k,n / Total,9 / a,4 / b,5 / Total,7 / a,1 / b,6`, want: two + `"Total" 9 | "a" 4 | "b" 5 | "Total" 7 | "a" 1 | "b" 6`},
		{name: "totals first in any language", text: `city,qty,price / Europa,23,38.75 / Oslo,3,20.5 / Bern,14,7.25 / Rome,6,11`, want: same},
		{name: "a first row that may be a sum by chance", text: `k,n / a,70 / b,40 / c,20 / d,10`, want: two + `"a" 70 | "b" 40 | "c" 20 | "d" 10`},
		{name: "one sum and one that was rounded", text: body + ` / World,23,38.76`, want: same},
		{name: "one sum and one rate", text: body + ` / World,17,38.75`, want: same},
		{name: "a short sum beside a rate", text: `k,n,x / a,200,1.5 / b,340,2 / c,125,4 / World,665,2.5`, want: `error: line 5…SkipFooter to 1`},
		{name: "round sums", text: `k,n / a,100 / b,200 / c,300 / Jumla,600`, want: `error: line 5…SkipFooter to 1`},
		{name: "three times a price", text: `k,n / a,19.99 / b,19.99 / c,19.99 / d,59.97`, want: `error: line 5…SkipFooter to 1`},
		{name: "doubling", text: `k,n / a,16 / b,16 / c,32 / d,64`, want: two + `"a" 16 | "b" 16 | "c" 32 | "d" 64`},
		{name: "sums under numbers alone", text: `a,b / 10,20 / 11,21 / 13,27 / 34,68`, want: `error: line 5…SkipFooter to 1`},
		{name: "totals of a span of years", text: `y,n / 2020,10 / 2021,30 / 2022,17 / 2020-2022,57`, want: `y int64, n int64 | 2020 10 | 2021 30 | 2022 17`},
		{name: "totals under a rule", text: body + ` / ----,---,--- / Total,23,38.75`, want: same},
		{name: "totals in any language under a rule", text: body + ` / ========== / Jumla,23,38.75`, want: same},
		{name: "totals as formulas", text: body + ` / Total,=SUM(B2:B4),=SUM(C2:C4)`, want: same},
		{name: "totals of durations", text: `k,h / a,1:30 / b,2:15 / Total,3:45`, want: `error: line 4…SkipFooter to 1`},
		{name: "totals of measures", text: `k,w / a,12 kg / b,9 kg / Total,21 kg`, want: `error: line 4…SkipFooter to 1`},
		{name: "totals in doubt below others", text: `k,n / a,120 / b,45 / Total,165 / Total last year,170`, want: `error: line 5…SkipFooter to 2…from line 4 on`},
		{name: "those below subtotals", text: `k,n / a,120 / b,45 / North total,165 / c,30 / d,52 / South total,82 / Total,260`, want: `error: line 8…SkipFooter to 2…keeps rows such as line 4`},
		{name: "a title with Total and a small sum", text: `k,n,m / Up,3,40 / Heat,1,7 / Ran,2,9 / Total Recall,6,12`, want: `k string, n int64, m int64 | "Up" 3 40 | "Heat" 1 7 | "Ran" 2 9 | "Total Recall" 6 12`},
		{name: "round totals beside a year", text: `k,y,n / a,2024,400 / b,2024,600 / Total sales,2024,1000`, want: `k string, y int64, n int64 | "a" 2024 400 | "b" 2024 600`},
		{name: "totals of one term beside a mean", text: `k,n,price / Pen,0,2 / Ink,500,3 / Total,500,2.5`, want: `error: line 4…SkipFooter to 1`},
		{name: "a count of things", text: `item,note / eggs, / milk, / 2 lemons,`, want: `item string, note string | "eggs" - | "milk" - | "2 lemons" -`},
		{name: "a count below text", text: `a,b / x,y / p,q / Total,2`, want: `a string, b string | "x" "y" | "p" "q"`},
		{name: "a padded count", text: `k,n / a,4 / b,7 / 2 records,`, want: two + `"a" 4 | "b" 7`},
		{name: "a sequel", text: `k,n / Up,4 / Heat,7 / Terminator 2,`, want: two + `"Up" 4 | "Heat" 7 | "Terminator 2" -`},
		{name: "KeepFooter", text: `k,n / a,4 / b,5 / Total,9`, options: o{KeepFooter: true}, want: two + `"a" 4 | "b" 5 | "Total" 9`},
		{name: "SkipFooter", text: body + ` / x,1,1 /  / y /  / `, options: o{SkipFooter: 3}, want: same},

		{name: "bare notes", text: body + ` / Source: an office, 2023 / * provisional`, want: same},
		{name: "padded notes", text: body + ` / ,, / Source: an office,, / "All prices, in euros",,`, want: same},
		{name: "a note after a blank line", text: body + ` /  / Confidential`, want: same},
		{name: "a note with an open quote", text: body + ` /  / "Source: an office / 2023 edition`, want: same},
		{name: "numbered notes", text: `id,k / 7,a / 9,b /  / Footnotes: / 1,The base year is 2020.`, want: `id int64, k string | 7 "a" | 9 "b"`},
		{name: "a label like their heading", text: `k,n / Title,3 / Notes, / Author,5`, want: two + `"Title" 3 | "Notes" - | "Author" 5`},
		{name: "a text like it after a missing row", text: `n,k / 3,a / , / ,source / 5,b`, want: `n int64, k string | 3 "a" | - - | - "source" | 5 "b"`},
		{name: "a sentence among sentences", text: `k,n / what a bad day,0 / this one has no label as yet,`, want: two + `"what a bad day" 0 | "this one has no label as yet" -`},
		{name: "notes under text", text: `a,b,c / x,y,z / p,q,r /  / Exported from the shop`, want: `a string, b string, c string | "x" "y" "z" | "p" "q" "r"`},
		{name: "rows without values after an empty one", text: `k,c,n / a,x,4 / ,, / one more long name,y, / bob,z,`, want: `k string, c string, n int64 | "a" "x" 4 | - - - | "one more long name" "y" - | "bob" "z" -`},
		{name: "too many notes", text: `k,n / a,4 /  / ` + strings.Repeat(`longer, / `, 200) + `c,`, want: `error: line 4…many notes…KeepFooter`},
		{name: "a padded sentence", text: `k,n / a,4 / b,6 / Data are provisional and may change, / 1 Includes the islands,`, want: two + `"a" 4 | "b" 6`},
		{name: "a long name with missing values", text: `k,n / Peru,1 / United Kingdom of Great Britain and Northern Ireland,`, want: two + `"Peru" 1 | "United Kingdom of Great Britain and Northern Ireland" -`},
		{name: "one column", text: `My readings /  / n / 10 /  / 7 /  / Source: a meter`, options: o{HeaderRows: 1, SkipLines: 2}, want: `n int64 | 10 | - | 7`},
		{name: "one column under a title", text: `My readings /  / n / 10 / 7`, want: `n int64 | 10 | 7`},
		{name: "padded titles above text", text: `Staff in March,, / a,b,c / x,y,z`, want: `a string, b string, c string | "x" "y" "z"`},
		{name: "a unit that is not known", text: `k,n / ,fathoms / a,4 / b,6`, want: two + `"a" 4 | "b" 6`},
		{name: "yes in the first row", text: `a,yes / b,no`, want: `Column1 string, Column2 bool | "a" true | "b" false`},
		{name: "a last row with missing values", text: `k,n / Up,1 / Mission: Impossible,`, want: two + `"Up" 1 | "Mission: Impossible" -`},
		{name: "missing values after a missing row", text: `k,n / a,1 / , / b,`, want: two + `"a" 1 | - - | "b" -`},
		{name: "a last row that starts like a note", text: `k,n / a,10 / Note: call Bo,2`, want: two + `"a" 10 | "Note: call Bo" 2`},
		{name: "a note with a year", text: `k,n / a,10 / Source: an office,2023`, want: two + `"a" 10`},
		{name: "missing values after a blank line", text: `k,n / Oslo,1 / Bern,3 /  / Rome,`, want: two + `"Oslo" 1 | "Bern" 3 | "Rome" -`},
		{name: "text between a title and notes", text: `Staff / a,b / x,y / p,q /  / Source: us`, want: `error: line 1…SkipLines to 1`},
		{name: "a last row that is cut short", text: body + ` / Riga,4`, want: `error: line 5…2 fields…PadShortRows…SkipFooter: 1`},
		{name: "a last label that is cut short", text: body + ` / Rig`, want: `error: line 5…1 field`},
		{name: "a note within the data", text: body + ` / Note: x / Riga,4,1`, want: `error: line 5…1 field`},
		{name: "a short table", text: `Prices, by city / Year 2023 /  / k;n / a;4 /  / Note: one, two / Also three, four / And five, six / Last, seven`, want: two + `"a" 4`},

		{name: "another table", text: body + ` /  / page,views,share / home,3,1`, want: same},
		{name: "a wider and longer table", text: `k,n / a,4 / b,5 /  / Pages / p,x,y / a,1,2 / b,3,4 / c,5,6 / d,7,8`, want: two + `"a" 4 | "b" 5`},
		{name: "the same header under a title", text: `Year 2023,, / ` + body + ` / ,, / Year 2024,, / ` + body, want: same},
		{name: "another table after totals", text: body + ` / Total,23,38.75 / page,views,share / home,3,1`, want: same},
		{name: "numbers after text", text: `a,b / x,y / p,q /  / page,views / home,3`, want: `a string, b string | "x" "y" | "p" "q"`},
		{name: "another table, or words for values", text: body + ` / page,views,share / home,3,1`, want: `error: line 5…SkipFooter to 2`},
		{name: "words for values beside a known text", text: `k,a,b / MIT,1,2 / BSD,3,7 / MIT,tool,none yet / BSD,5,6`, want: `k string, a string, b string | "MIT" "1" "2" | "BSD" "3" "7" | "MIT" "tool" "none yet" | "BSD" "5" "6"`},
		{name: "a sentence for a value", text: `k,a,b / p,1,2 / q,3,7 / r,gone,no version of it is to be had / s,5,6`,
			want: `k string, a string, b string | "p" "1" "2" | "q" "3" "7" | "r" "gone" "no version of it is to be had" | "s" "5" "6"`},
		{name: "a narrower table at once", text: body + ` / page,views / home,3 / shop,4`, want: same},
		{name: "invalid rows that look like one", text: `city,qty,price / Oslo,3,20.5 / page,views / home,3 / Bern,14,7.25 / a broken line here / Riga,many, / Rome,6,11`,
			options: o{SkipInvalid: true, Types: map[string]any{"qty": int64(0)}}, want: same},
		{name: "another table of years", text: body + ` /  / land,2023,2024 / x,10,20`, want: same},
		{name: "another table of years alone", text: `a,b / 1,5 / 3,4 /  / 2023,2024 / 10,20`, want: `a int64, b int64 | 1 5 | 3 4`},
		{name: "another table of one year", text: `k,n / a,1 / b,3 /  / city,2024 / x,700`, want: `error: line 5…another table…SkipFooter to 2`},
		{name: "years in columns of years", text: `k,n,from,to / a,5,2020,2021 / ,,, / b,,2019,2022 / c,7,2018,2018`,
			want: `k string, n int64, from int64, to int64 | "a" 5 2020 2021 | - - - - | "b" - 2019 2022 | "c" 7 2018 2018`},
		{name: "a number like a year", text: `k,n / a,1500 / b,3 /  / c,2024 / d,700`, want: two + `"a" 1500 | "b" 3 | "c" 2024 | "d" 700`},
		{name: "text after text", text: `name,city / Ann,Oslo /  / product,colour / Hat,Red`, want: `error: line 4…another table…SkipFooter to 2`},
		{name: "text after padded text", text: `Name,City / Ann,Oslo / , / Name,Pet / Ann,Cat`, want: `error: line 4…another table…SkipFooter to 2`},
		{name: "text after text like it", text: `Wer,Wo / Ann,Oslo /  / Ware,Farbe / Hut,Rot`, want: `error: line 4…another table…SkipFooter to 2`},
		{name: "common names after padded text", text: `Who,Where / Ann,Oslo / , / Product,Colour / Hat,Red`, want: `error: line 4…another table`},
		{name: "text under a padded title", text: `Wer,Wo / Ann,Oslo / , / Waren, / Was,Wie / Hut,Rot`, want: `error: line 5…another table`},
		{name: "any names after a blank line", text: `Wer,Wo / Ann,Oslo /  / Tier,Futter / Hund,Knochen`, want: `error: line 4…another table…SkipFooter to 2…KeepFooter`},
		{name: "those after a spreadsheet's empty row", text: "Wer,Wo\r / Ann,Oslo\r / ,\r / Tier,Futter\r / Hund,Knochen\r", want: `error: line 4…another table`},
		{name: "those after a second gap", text: `Wer,Wo /  / Ann,Oslo / Bo,Bern /  / Tier,Futter / Hund,Knochen`, want: `error: line 6…another table`},
		{name: "names without case", text: `誰,都市 / 太郎,東京 /  / 動物,餌 / 犬,骨`, want: `error: line 4…another table`},
		{name: "narrower text that is padded", text: `Wer,Wo,Alter / Ann,Oslo,31 / Bo,Rome,4 / ,, / Tier,Futter, / Hund,Knochen,`, want: `error: line 5…another table`},
		{name: "wider text that is padded", text: `Name,City, / Ann,Oslo, / Bo,Bern, / ,, / Tier,Futter,Ort / Hund,Knochen,Hof`, want: `error: line 5…another table`},
		{name: "wider text", text: `Name,City / Ann,Oslo / Bo,Bern /  / Tier,Futter,Ort / Hund,Knochen,Hof`, want: `Name string, City string | "Ann" "Oslo" | "Bo" "Bern"`},
		{name: "numbers under a column of text", text: `k,c,n / a,x,4 / ,, / Tier,Beine, / Hund,4,`, want: `k string, c string, n int64 | "a" "x" 4`},
		{name: "another table whose first name is blank", text: `k,n / a,4 / b,6 /  / ,legs / dog,4`, want: two + `"a" 4 | "b" 6`},
		{name: "groups of text", text: `Wer,Wo / Ann,Oslo /  / Bo,Rome / Cy,Rome`, want: `Wer string, Wo string | "Ann" "Oslo" | "Bo" "Rome" | "Cy" "Rome"`},
		{name: "a padded word above text", text: `Staff, / Name,City / Ann,Oslo`, want: `Name string, City string | "Ann" "Oslo"`},
		{name: "known text after a blank line", text: `Wer,Wo / Ann,Oslo /  / Bo,Oslo / Cy,Rome`, want: `Wer string, Wo string | "Ann" "Oslo" | "Bo" "Oslo" | "Cy" "Rome"`},
		{name: "a missing row within text", text: `Wer,Wo / Ann,Oslo / , / Bo,Bern / Cy,Rome`, want: `Wer string, Wo string | "Ann" "Oslo" | - - | "Bo" "Bern" | "Cy" "Rome"`},
		{name: "known text after one like a note", text: `a,b / x,y / p,q / , / Source: z, / , / x,r / s,t`,
			want: `a string, b string | "x" "y" | "p" "q" | - - | "Source: z" - | - - | "x" "r" | "s" "t"`},
		{name: "known text above numbers after a blank line", text: "Field,Type\nCity,text\nAge,number\n\nCity,Population\nOslo,700000\nBern,130000", want: `error: line 5…another table…SkipFooter to 3`},
		{name: "known text above a number", text: `a,b / x,Up / p,Ran / , / x,Heat / s,2001`, want: `a string, b string | "x" "Up" | "p" "Ran" | - - | "x" "Heat" | "s" "2001"`},
		{name: "new text after a note and holes", text: `Wer,Wo / Ann, / Bo,Bern / Cy,Rom / , / Source: us, / , / Tier,Futter / Hund,Knochen`, want: `error: line 8…another table…SkipFooter to 4`},
		{name: "any padded word above text", text: `Staff,, / Wer,Wo,Was / Ann,Oslo,Koch`, want: `Wer string, Wo string, Was string | "Ann" "Oslo" "Koch"`},
		{name: "a blank line within text", text: `name,city / Ann,Oslo /  / Bo,Bern / Cy,Rome`, want: `name string, city string | "Ann" "Oslo" | "Bo" "Bern" | "Cy" "Rome"`},
		{name: "files joined end to end", text: `k,n / a,4 / k,n / b,6`, want: two + `"a" 4 | "b" 6`},
		{name: "a blank line after each row", text: `k,n /  / a,4 /  / b,6 /  / c,1 /  / d,none yet /  / e,2`, want: `k string, n string | "a" "4" | "b" "6" | "c" "1" | "d" "none yet" | "e" "2"`},

		{name: "keys and values above", text: `Account,123 / Owner,Al / From,2024-01-01 /  / ` + body, want: same},
		{name: "padded keys and values", text: `Account,123, / Owner,Al, / ` + body, want: same},
		{name: "keys and values above two columns", text: `Owner,Al / Account,123 / From,2024-01-01 /  / k,n / a,4`, want: two + `"a" 4`},
		{name: "a period above", text: `Account,123 / From,2024-01-01 / To,2024-02-01 /  / ` + body, want: same},
		{name: "a summary above", text: `account,balance / 123,4.5 /  / ` + body, want: same},
		{name: "a caption as wide as the table", text: `Exported:,2024-01-01 / k,n / a,4 / b,6`, want: two + `"a" 4 | "b" 6`},
		{name: "a title above no header", text: `My card / x,1,2.5 / y,2,3`, want: `Column1 string, Column2 int64, Column3 float64 | "x" 1 2.5 | "y" 2 3`},
		{name: "empty rows that space out a report", text: `Table 1,, / city,qty,price / ,, / Oslo,3,20.5 / Bern,14,7.25 / ,, / Rome,6,11`, want: same},
		{name: "a grouping row", text: `,Sales, / ` + body, want: same},
		{name: "a grouping row that tells names apart", text: `region,2023,,2024, / ,a,b,a,b / x,1,2,3,4 / y,5,6,7,9`,
			want: `region string, 2023 a int64, 2023 b int64, 2024 a int64, 2024 b int64 | "x" 1 2 3 4 | "y" 5 6 7 9`},
		{name: "a grouping row above years", text: `,M,,F, / Ort,2023,2024,2023,2024 / x,1,2,3,4 / y,5,6,7,9`,
			want: `Ort string, M 2023 int64, M 2024 int64, F 2023 int64, F 2024 int64 | "x" 1 2 3 4 | "y" 5 6 7 9`},
		{name: "one above months", text: `,M,,F, / Ort,1,2,1,2 / x,1,2,3,4 / y,5,6,7,9`, want: `Ort string, M 1 int64, M 2 int64, F 1 int64, F 2 int64 | "x" 1 2 3 4 | "y" 5 6 7 9`},
		{name: "a header with holes above such data", text: `Team,Home,,Away, / Ann,1,0,1,0 / Bo,2,1,0,3`,
			want: `Team string, Home int64, Column3 int64, Away int64, Column5 int64 | "Ann" 1 0 1 0 | "Bo" 2 1 0 3`},
		{name: "data with holes above data that repeats", text: `a,5,,7, / b,1,2,1,2`, want: `Column1 string, Column2 int64, Column3 int64, Column4 int64, Column5 int64 | "a" 5 - 7 - | "b" 1 2 1 2`},
		{name: "one above a single year", text: `,M,F / Region,2024,2024 / x,1,2 / y,5,6`, want: `Region string, M 2024 int64, F 2024 int64 | "x" 1 2 | "y" 5 6`},
		{name: "one of years above names like units", text: `,2023,2023,2024,2024 / k,units,value,units,value / x,1,2,3,4 / y,5,6,7,9`,
			want: `k string, 2023 units int64, 2023 value int64, 2024 units int64, 2024 value int64 | "x" 1 2 3 4 | "y" 5 6 7 9`},
		{name: "the names of an index", text: `,A,A,B / ,x,y,x / k,,, / p,1,2,3 / q,5,6,7`, want: `k string, A x int64, y int64, B x int64 | "p" 1 2 3 | "q" 5 6 7`},
		{name: "those of two columns", text: `,,A,A / ,,x,y / k,n,, / p,1,2,3 / q,5,6,7`, want: `k string, n int64, x int64, y int64 | "p" 1 2 3 | "q" 5 6 7`},
		{name: "those of a pivot", text: `,A,A,B,B / n,1,2,1,2 / k,,,, / p,1,2,3,4`, want: `k string, A 1 int64, A 2 int64, B 1 int64, B 2 int64 | "p" 1 2 3 4`},
		{name: "headings of sections", text: `,A,A / ,x,y / k,, / p,1,2 / l,, / q,5,6`, want: `Column1 string, x int64, y int64 | "k" - - | "p" 1 2 | "l" - - | "q" 5 6`},
		{name: "falling years", text: `Posten,2024,2023 / a,120,100 / b,45,60`, want: `Posten string, 2024 int64, 2023 int64 | "a" 120 100 | "b" 45 60`},
		{name: "amounts like years", text: `Ann,1850,2100 / Bo,3200,1400`, want: `Column1 string, Column2 int64, Column3 int64 | "Ann" 1850 2100 | "Bo" 3200 1400`},
		{name: "a title above unnamed labels", text: `Sales by city, / , / ,Total / a,12 / b,31`, want: `Column1 string, Total int64 | "a" 12 | "b" 31`},
		{name: "units", text: `city,qty,price / ,pcs,EUR / Oslo,3,20.5 / Bern,14,7.25 / Rome,6,11`, want: same},
		{name: "units of every column", text: `t,v / [s],m/s / 1,2 / 3,5`, want: `t int64, v int64 | 1 2 | 3 5`},
		{name: "a rule under the header", text: `k,n / --,---- / a,4 / b,6`, want: two + `"a" 4 | "b" 6`},
		{name: "words in the first row", text: `k,n / a,many / b,2 / c,3`, want: `k string, n string | "a" "many" | "b" "2" | "c" "3"`},
		{name: "questions under the header", text: `city,qty,price / Where?,How many?,How much? / Oslo,3,20.5 / Bern,14,7.25`, want: `error: line 2…HeaderRows to 2`},
		{name: "a header of three rows", text: `Price,Close,High / Ticker,AB,AB / Date,, / 2024-01-02,1.5,2 / 2024-01-03,2.5,3 / 2024-01-04,1,2`, want: `error: line 2…HeaderRows to 3`},
		{name: "a logger's header", text: `TOA5,CR1000,1234,Std.32,Table1 / TIME,BattV,AirTC / TS,Volts,Deg C / ,Min,Avg / 2024-01-01,12.5,3.2 / 2024-01-02,12.4,3.1 / 2024-01-03,12.4,2.9`,
			want: `error: line 3…HeaderRows to 3 with SkipLines: 1`},
		{name: "a grouping row beside an index", text: `,A,A,B,B / ,x,y,x,y / 0,8,2,3,4 / 1,5,6,7,9`, want: `Column1 int64, A x int64, A y int64, B x int64, B y int64 | 0 8 2 3 4 | 1 5 6 7 9`},
		{name: "HeaderRows", text: `city,qty,price / Where?,How many?,How much? / Oslo,3,20.5 / Bern,14,7.25 / Rome,6,11`, options: o{HeaderRows: 2}, want: same},

		{name: "amounts in the first row", text: `a,$4.50 / b,$2.00`, want: `Column1 string, Column2 decimal(18,2) | "a" 4.50 | "b" 2.00`},
		{name: "percentages in the first row", text: `a,5% / b,7%`, want: `Column1 string, Column2 float64 | "a" 0.05 | "b" 0.07`},
		{name: "months in the first row", text: `1958-03,x / 1958-04,y`, want: `Column1 string, Column2 string | "1958-03" "x" | "1958-04" "y"`},
		{name: "missing values in the first row", text: `a,NA / b,2 / c,4`, want: `Column1 string, Column2 int64 | "a" - | "b" 2 | "c" 4`},
		{name: "those among quoted text", text: `"a","n/a","" / "b",2,3`, want: `Column1 string, Column2 int64, Column3 int64 | "a" - - | "b" 2 3`},
		{name: "a quoted name like a missing value", text: `k,"NA" / b,2`, want: `k string, NA int64 | "b" 2`},
		{name: "rising years in the first row", text: `a,1990,2020 / b,1999,1980`, want: `Column1 string, Column2 int64, Column3 int64 | "a" 1990 2020 | "b" 1999 1980`},
		{name: "a period in the first row", text: `a,2024-01-02,2024-02-03 / b,2024-03-01,`, want: `Column1 string, Column2 date, Column3 date | "a" 2024-01-02 2024-02-03 | "b" 2024-03-01 -`},
		{name: "any word beside a missing value", text: `Ann,NA,bure / Bo,2,3`, want: `error: line 1…Header…NoHeader`},
		{name: "durations in the first row", text: `Ann,1h30m / Bo,3h / Cy,45m`, want: `error: line 1…Header…NoHeader`},
		{name: "a word in the first row", text: `1,pending,2.5 / 2,7,3 / 3,8,4`, want: `Column1 int64, Column2 string, Column3 float64 | 1 "pending" 2.5 | 2 "7" 3 | 3 "8" 4`},
		{name: "a word before a number in the first row", text: `a,unknown,3 / b,12,4`, want: `Column1 string, Column2 string, Column3 int64 | "a" "unknown" 3 | "b" "12" 4`},
		{name: "a bound beside a label without a number", text: `Control,<0.5 / Sample 1,2.3 / Sample 2,4.1`, want: `error: line 1…Header…NoHeader`},
		{name: "a bound beside a usual name", text: `Ann,Manager,<5 / Bo,Clerk,12`, want: `error: line 1…Header…NoHeader`},
		{name: "a bound in the first row", text: `Ann,<0.5 / Bo,2 / Cy,4`, want: `Column1 string, Column2 string | "Ann" "<0.5" | "Bo" "2" | "Cy" "4"`},
		{name: "bounds beside a value", text: `Ann,<1,>9,3 / Bo,2,5,1`, want: `Column1 string, Column2 string, Column3 string, Column4 int64 | "Ann" "<1" ">9" 3 | "Bo" "2" "5" 1`},
		{name: "bounds that may be names", text: `Oslo,<18,65+ / Bern,2,5`, want: `error: line 1…Header…NoHeader`},
		{name: "bounds that are names", text: `town,<18,65+ / Bern,2,5`, want: `town string, <18 int64, 65+ int64 | "Bern" 2 5`},
		{name: "a word for a value in the first row", text: `Ann,free / Bo,2 / Cy,4`, want: `error: line 1…Header…NoHeader`},
		{name: "one that comes again", text: `Ann,free / Bo,2 / Cy,free / Di,7`, want: `Column1 string, Column2 string | "Ann" "free" | "Bo" "2" | "Cy" "free" | "Di" "7"`},
		{name: "any word that comes again", text: `Ann,bure / Bo,2 / Cy,bure / Di,7`, want: `error: line 1…Header…NoHeader`},
		{name: "a number with its unit", text: `Ann,12kg / Bo,2 / Cy,4`, want: `error: line 1…Header…NoHeader`},
		{name: "one among others", text: `Ann,12kg / Bo,2kg / Cy,4`, want: `error: line 1…Header…NoHeader`},
		{name: "one with a fraction", text: `Ann,45.00 CR / Bo,12.50`, want: `Column1 string, Column2 string | "Ann" "45.00 CR" | "Bo" "12.50"`},
		{name: "one that is a name", text: `athlete,100m / Ann,11.2`, want: `athlete string, 100m float64 | "Ann" 11.2`},
		{name: "a date without its day", text: `Ann,2024-01 / Bo,2024-01-02 / Cy,2024-01-05`, want: `error: line 1…Header…NoHeader`},
		{name: "a mark in brackets", text: `Ann,(leer) / Bo,2`, want: `error: line 1…Header…NoHeader`},
		{name: "any word twice", text: `Ann,bure,bure / Bo,2,3`, want: `error: line 1…Header…NoHeader`},
		{name: "any word before a date", text: `bure,2024-01-01 / 2,2024-01-02`, want: `error: line 1…Header…NoHeader`},
		{name: "any word beside a numbered label", text: `user_1,bure / user_2,2`, want: `Column1 string, Column2 string | "user_1" "bure" | "user_2" "2"`},
		{name: "any word beside a label that comes again", text: `Oslo,bure / Oslo,2 / Oslo,4`, want: `error: line 1…Header…NoHeader`},
		{name: "a missing text in the first row", text: `Ann,NA / Bo,Oslo`, want: `error: line 1…Header…NoHeader`},
		{name: "short months in the first row", text: `a,Jan-24 / b,Feb-24`, want: `Column1 string, Column2 string | "a" "Jan-24" | "b" "Feb-24"`},
		{name: "weekdays in the first row", text: `a,Mon 5 Jan / b,Tue 6 Jan`, want: `Column1 string, Column2 string | "a" "Mon 5 Jan" | "b" "Tue 6 Jan"`},
		{name: "such a word in the case of the other names", text: `variable,missing / age,2 / income,0`, want: `variable string, missing int64 | "age" 2 | "income" 0`},
		{name: "such a word as a name", text: `Disk,free / sda,2`, want: `Disk string, free int64 | "sda" 2`},
		{name: "a name that is among its words", text: `word,n / a,2 / word,5`, want: `word string, n int64 | "a" 2 | "word" 5`},
		{name: "a common name before a year", text: `Country,2020 / Peru,1999`, want: `Country string, 2020 int64 | "Peru" 1999`},
		{name: "one before a name like a missing value", text: `Region,NA / Peru,3`, want: `Region string, NA int64 | "Peru" 3`},
		{name: "a name before a year", text: `k,code,2020 / b,12,4`, want: `k string, code int64, 2020 int64 | "b" 12 4`},
		{name: "quantities in the first row", text: `a,12 kg / b,4.5 kg`, want: `Column1 string, Column2 string | "a" "12 kg" | "b" "4.5 kg"`},
		{name: "foreign dates in the first row", text: `a,5. März 2024 / b,6. April 2024`, want: `Column1 string, Column2 string | "a" "5. März 2024" | "b" "6. April 2024"`},
		{name: "names of months in the first row", text: `a,January 2024 / b,May 2024`, want: `Column1 string, Column2 string | "a" "January 2024" | "b" "May 2024"`},
		{name: "a spreadsheet's error in the first row", text: `a,#DIV/0! / b,1.5`, options: o{Null: []string{"#DIV/0!"}}, want: `Column1 string, Column2 float64 | "a" - | "b" 1.5`},
		{name: "the user's mark in the first row", text: `a,absent / b,2`, options: o{Null: []string{"absent"}}, want: `Column1 string, Column2 int64 | "a" - | "b" 2`},
		{name: "the user's marks in whole rows", text: `k,n,x / a,absent,secret / b,2,3 / c,4,1 / d,secret,absent / e,1,9`, options: o{Null: []string{"absent", "secret"}},
			want: `k string, n int64, x int64 | "a" - - | "b" 2 3 | "c" 4 1 | "d" - - | "e" 1 9`},
		{name: "names that look like values", text: `k,25%,10:00 / a,1,2`, want: `k string, 25% int64, 10:00 int64 | "a" 1 2`},
		{name: "an index without a name", text: `,k / 0,a / 1,b`, want: `Column1 int64, k string | 0 "a" | 1 "b"`},

		{name: "a header one name short", text: `k,n / a,4,0.5 / b,6,1`, want: `k string, n int64, Column3 float64 | "a" 4 0.5 | "b" 6 1`},
		{name: "one above the names of rows", text: "s1\ts2 / TP53\t4\t5 / BRCA\t6\t1", want: `Column1 string, s1 int64, s2 int64 | "TP53" 4 5 | "BRCA" 6 1`},
		{name: "one above the numbers of rows", text: `name,n / 1,Pen,4 / 2,Ink,6`, want: `Column1 int64, name string, n int64 | 1 "Pen" 4 | 2 "Ink" 6`},
		{name: "one that names those", text: `id,k / 1,Pen,4 / 2,Ink,6`, want: `id int64, k string, Column3 int64 | 1 "Pen" 4 | 2 "Ink" 6`},
		{name: "Names for a short header", text: `k,n / a,4,0.5 / b,6,1`, options: o{Names: []string{"x", "y", "z"}}, want: `x string, y int64, z float64 | "a" 4 0.5 | "b" 6 1`},
		{name: "decimal commas without quotes", text: `k,n / a,4,50 / b,6,00`, want: `error: line 2…3 fields, not 2`},
		{name: "PadShortRows", text: `k,n,x / a,4,1 / b / c,5 / d`, options: o{PadShortRows: true}, want: `k string, n int64, x int64 | "a" 4 1 | "b" - - | "c" 5 - | "d" - -`},
		{name: "short rows like notes", text: `day,k,out,in / 2024-01-02,x,6, / ,a second line here / 2024-01-03,y,,7 / ,and one more line`, options: o{PadShortRows: true},
			want: `day date, k string, out int64, in int64 | 2024-01-02 "x" 6 - | - "a second line here" - - | 2024-01-03 "y" - 7 | - "and one more line" - -`},
		{name: "backslashes", text: `k,n / "a \"b\", c\\",1 / "",2 / d\e,4`, want: two + `"a \"b\", c\\" 1 | "" 2 | "d\\e" 4`},
		{name: "a path that ends in a backslash", text: `k,n / "C:\tmp\",1 / "x",2`, want: two + `"C:\\tmp\\" 1 | "x" 2`},
		{name: "stray quotes between tabs", text: "k\tn / \"a\t1 / b\t5 / c 7\"\t2", want: two + `"\"a" 1 | "b" 5 | "c 7\"" 2`},
		{name: "real quotes between tabs", text: "n\tk / 1\t\"a / b\" / 2\tc", want: `n int64, k string | 1 "a\nb" | 2 "c"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			inNewFolder(t, "t.csv", lines(c.text))
			expect(t, newEnv().ReadCSV("t.csv", c.options), c.want)
		})
	}
}

func TestADoubtfulHeaderBelowATitleIsTold(t *testing.T) {
	inNewFolder(t, "t.csv", "Staff hours\n\nAnn,Unknown\nBo,2\nCy,4\n")
	said := listen()
	expectCount(t, newEnv().ReadCSV("t.csv"), 2)
	expectText(t, said.String(), "line 3 was taken for the header…NoHeader with SkipLines: 2 if")
	expectCount(t, newEnv().ReadCSV("t.csv", engine.CSVOptions{NoHeader: true, SkipLines: 2}), 3)
}

// Where a row is far likelier to be one thing, but nothing proves it, the file opens and the user is told.
func TestSlightDoubtsAreTold(t *testing.T) {
	for _, c := range []struct {
		text string
		rows int64
		told string
	}{
		{`name,age / Ann,31`, 1, ""},
		{`Spieler,Tore / Ann,3`, 1, ""},
		{`Species,n / Adelie,3`, 1, ""},
		{`Embarked,count / S,3`, 1, ""},
		{`f0,f1 / a1,3 / b2,4`, 2, ""},
		{`Header 1,Header 2 / Value 1,Value 2 / Value 3,Value 4`, 2, ""},
		{`Nation,2023 GDP / Peru,3`, 1, ""},
		{`Fund,1Y,3Y,5Y / Alpha,1,2,3`, 1, ""},
		{`Store,pending,cancelled / Oslo,1,2`, 1, ""},
		{`time,0.5,1.0 / 1,3.2,4.1 / 2,3.3,1`, 2, ""},
		{`Who,Apples,Pears / Ann,Apples, / Bo,,Pears / Cy,Apples,Pears`, 3, ""},
		{`k,n / a,1 / b,2 / c,3`, 3, ""},
		{`Erdteil,population / Asia,4500`, 1, ""},
		{`box,free / web1,512 / db2,100`, 2, ""},
		{`Weekday,missing` + strings.Repeat(` / Mon,1 / Tue,7`, 6), 12, ""},
		{`Ann,bure / Bo,2 / Cy,4`, 2, "line 1 was taken for the header…NoHeader"},
		{`Ann,keine Angabe / Bo,2`, 1, "line 1 was taken for the header"},
		{`Laptop,2000,1999 / Phone,800,749`, 1, "line 1 was taken for the header"},
		{`Nation,2023,2024 / Peru,800,749`, 1, ""},
		{`k,n,m / Up,3,40 / Heat,1,7 / Ran,2,9 / Total Recall,6,12`, 4, "line 5 is the sum"},
		{`Ann,12-15 / Bo,2`, 1, "line 1 was taken for the header"},
		{`Ann,Oslo / Bo,Bern / Cy,Oslo`, 2, "line 1 was taken for the header"},
		{`k,n / a,60 / b,40 / Jumla,100`, 3, "line 4 is the sum…SkipFooter"},
		{`k,n / a,1 / b,2 / North,3 / c,2 / d,2 / South,4`, 6, "rows such as line 4 are the sums"},
		{`k,n / a,120 / b,253 / Total,380 / c,5 / d,7 / e,1`, 6, "line 4…labelled as totals"},
		{`Wer,Wo / Ann,Oslo / , / Bo,Bern / Cy,Rome`, 4, "line 4 follows an empty line"},
	} {
		t.Run(c.text, func(t *testing.T) {
			inNewFolder(t, "t.csv", lines(c.text))
			said := listen()
			expectCount(t, newEnv().ReadCSV("t.csv"), c.rows)
			if expectText(t, said.String(), c.told); len(said.notices) != min(len(c.told), 1) {
				t.Errorf("got the notices %q", said.notices)
			}
		})
	}
}

func TestWhatIsLeftOutIsToldOnceAndListed(t *testing.T) {
	inNewFolder(t, "t.csv", lines(`Prices / k,n / ,kg / a,4 / b,5 / Total,9 /  / Source: us /  / p,v / x,1`))
	said := listen()
	ds := newEnv().ReadCSV("t.csv")
	expectCount(t, ds, 2)
	expect(t, ds.Sum("n"), `n int64 | 9`)
	const told = `line 1 (a title, "Prices"), line 3 (a row of units below the header, "kg"), line 6 (totals, "Total"), ` +
		`line 8 (notes, "Source: us"), all from line 10 (another table, "p")`
	if expectText(t, said.String(), "t.csv: left out "+told); len(said.notices) != 1 {
		t.Errorf("got the notices %q, want one", said.notices)
	}
	expectText(t, strings.Join(ds.SourceNotes(), "\n"), told)
	expect(t, ds.Rejects().Select("Line", "Text"), `Line int64, Text string | 1 "Prices" | 3 ",kg" | 6 "Total,9" | 8 "Source: us" | 10 "p,v" | 11 "x,1"`)
}

func TestPartsOfASplitFile(t *testing.T) {
	inNewFolder(t, "d/xaa", lines(`day,what,paid / 2024-01-02,tea,$1.50`), "d/xab", lines(`2024-01-03,jam,$2.00 / NA,bun,NA`), "d/xac", lines(`NA,egg,NA`),
		"d/xad", lines(`paid,what,day / $3.00,ham,2024-01-05`))
	expect(t, newEnv().ReadCSV("d").Select("what", "paid"), `what string, paid decimal(18,2) | "tea" 1.50 | "jam" 2.00 | "bun" - | "egg" - | "ham" 3.00`)
}

func TestALaterPartThatStartsWithAWord(t *testing.T) {
	inNewFolder(t, "d/xaa", lines(`who,paid / Al,1`), "d/xab", lines(`Ann,free / Bo,2`), "d/xac", lines(`Cy,Bure / Di,3`))
	expect(t, newEnv().ReadCSV("d"), `who string, paid string | "Al" "1" | "Ann" "free" | "Bo" "2" | "Cy" "Bure" | "Di" "3"`)
}

func TestSubtotalsOfGroupsOfAnyLength(t *testing.T) {
	inNewFolder(t)
	for _, size := range []int{2, 30, 127, 200} {
		for _, above := range []bool{false, true} {
			text, rows := "k,n\n", 0
			for range 40 {
				group, sum := "", 0
				for range size {
					rows++
					n := 1000 + rows*7919%9001
					group, sum = group+fmt.Sprintf("row %c,%d\n", 'a'+rows%26, n), sum+n
				}
				if total := fmt.Sprintf("Jumla,%d\n", sum); above {
					text += total + group
				} else {
					text += group + total
				}
			}
			write(t, "t.csv", text)
			expectCount(t, newEnv().ReadCSV("t.csv"), int64(rows))
		}
	}
}

func TestFoldersThatArePassedOverAreToldOf(t *testing.T) {
	inNewFolder(t, "d/a.csv", "n\n1\n", "d/old/2023/b.csv", "n\n2\n", "e/a.csv", "n\n1\n", "e/pictures/a.png", "")
	said := listen()
	expectCount(t, newEnv().ReadCSV("e"), 1)
	expectCount(t, newEnv().ReadCSV("d"), 1)
	if expectText(t, said.String(), "d: …b.csv…Recursive"); len(said.notices) != 1 {
		t.Errorf("got the notices %q, want one", said.notices)
	}
}

// longBody returns a table that is longer than the sample, and the sum of its column n.
func longBody(delimiter string) (text string, rows, sum int64) {
	var b strings.Builder
	b.WriteString("k" + delimiter + "n" + delimiter + "note\n")
	for rows = 0; b.Len() < 2<<20; rows++ {
		fmt.Fprintf(&b, "row %d%s%d%s%s\n", rows, delimiter, rows%97, delimiter, strings.Repeat("x", 60))
		sum += rows % 97
	}
	return b.String(), rows, sum
}

func TestTheEndOfALongFile(t *testing.T) {
	body, rows, sum := longBody(",")
	tabs, _, _ := longBody("\t")
	other := "\nPages\npage,views\n" + strings.Repeat("home,1\n", 200_000)
	type row struct{ N int64 }
	for name, c := range map[string]struct {
		text        string
		rows, sum   int64
		rejects     int64
		startsAgain bool
	}{
		"totals":             {text: fmt.Sprintf("%sJumla,%d,\n", body, sum), rejects: 1},
		"totals like a row":  {text: fmt.Sprintf("%sJumla,%d,x\n", body, sum), rejects: 1},
		"totals and notes":   {text: fmt.Sprintf("%sTotal,%d,\n,,\nSource: us\n", body, sum), rejects: 2},
		"another table":      {text: body + other, rejects: 200_002},
		"one as wide":        {text: body + "\npage,views,x\n" + strings.Repeat("home,1,x\n", 100_000), rejects: 100_001},
		"one of years":       {text: body + "\nland,2023,2024\n" + strings.Repeat("home,1,2\n", 1000), rejects: 1001},
		"files joined":       {text: body + body, rows: rows, sum: sum, rejects: 1},
		"a late backslash":   {text: body + `"a \"b\", c",5,x` + "\n", rows: 1, sum: 5, startsAgain: true},
		"a late stray quote": {text: tabs + "\"a\t5\tx\nb\t1\tx\nc\"\t2\tx\n", rows: 3, sum: 8, startsAgain: true},
	} {
		t.Run(name, func(t *testing.T) {
			inNewFolder(t, "t.csv", c.text)
			want := fmt.Sprintf("Count int64, n int64 | %d %d", rows+c.rows, sum+c.sum)
			total := func(ds *engine.DataSet) *engine.DataSet { return ds.Agg(agg.Count(), agg.Sum("n").As("n")) }
			expect(t, total(newEnv().ReadCSV("t.csv")), want)
			expect(t, total(newEnv().ReadCSV("t.csv").As(row{})), want)
			expectCount(t, newEnv().ReadCSV("t.csv"), rows+c.rows)
			if c.startsAgain {
				write(t, "lake/year=2024/t.csv", c.text)
				expect(t, total(newEnv().ReadCSV("lake").As(row{})), want)
				return
			}
			expectCount(t, newEnv().ReadCSV("t.csv").Rejects(), c.rejects)
			var streamed strings.Builder
			must(t, newEnv().ReadCSV("t.csv").As(row{}).Encode(&streamed, "csv"))
			if got := int64(strings.Count(streamed.String(), "\n")); got != 1+rows+c.rows {
				t.Errorf("a job that cannot start again gave %d lines", got)
			}
		})
	}
}

func TestTotalsBeforeTheLastRowOfALongFile(t *testing.T) {
	body, rows, sum := longBody(",")
	inNewFolder(t, "t.csv", fmt.Sprintf("%sJumla,%d,x\nWastani,%d,x\n", body, sum, sum/rows))
	_, err := newEnv().ReadCSV("t.csv").Count()
	expectError(t, err, `"Jumla"…KeepFooter`)
}

func TestTextAfterALongTableOfText(t *testing.T) {
	var body strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&body, "Ann%c,Oslo%c,%s\n", 'a'+i%26, 'a'+i%23, strings.Repeat("Xx", 40))
	}
	for _, end := range []string{"\nTier,Futter,Ort\nHund,Knochen,Hof\n", ",,\nTier,Futter,\nHund,Knochen,\n", ",,\r\nTier,Futter,Ort\r\nHund,Knochen,Hof\r\n"} {
		inNewFolder(t, "t.csv", "Wer,Wo,Was\n"+body.String()+end)
		_, err := newEnv().ReadCSV("t.csv").Count()
		expectError(t, err, `line 20003…another table`)
	}
}

func TestEmptyRowsOfALongReport(t *testing.T) {
	body, rows, _ := longBody(",")
	inNewFolder(t, "t.csv", "Table 1,,\n"+strings.ReplaceAll(body, "\nrow 2", "\n,,\nrow 2"))
	expectCount(t, newEnv().ReadCSV("t.csv"), rows)
}

func TestTotalsAtAnyLength(t *testing.T) {
	inNewFolder(t)
	for _, rows := range []int{120, 126, 127, 128, 129, 140, 1000, 9000} {
		for name, term := range map[string]func(i int) int{
			"rising": func(i int) int { return 1000 + i }, "falling": func(i int) int { return 9_000_000 / (i + 1) }, "signed": func(i int) int { return i*7919%20_011 - 10_005 },
		} {
			sum := 0
			var body strings.Builder
			for i := range rows {
				fmt.Fprintf(&body, "row %c,%d\n", 'a'+i%26, term(i))
				sum += term(i)
			}
			write(t, name+".csv", fmt.Sprintf("k,n\n%sJumla,%d\n", &body, sum))
			expectCount(t, newEnv().ReadCSV(name+".csv"), int64(rows))
			if name != "signed" {
				write(t, "top.csv", fmt.Sprintf("k,n\nJumla,%d\n%s", sum, &body))
				expectCount(t, newEnv().ReadCSV("top.csv"), int64(rows))
			}
		}
	}
}

func TestAmountsThatComeAgainAreNoSums(t *testing.T) {
	inNewFolder(t)
	random := rand.New(rand.NewPCG(1, 2))
	amounts := []string{"125.25", "-125.25", "250.5", "-250.5", "19.99", "-19.99", "1000", "-1000"}
	for range 20 {
		text := "k,n\n"
		for i := range 200 {
			text += fmt.Sprintf("payment %d,%s\n", i, amounts[random.IntN(len(amounts))])
		}
		write(t, "t.csv", text)
		expectCount(t, newEnv().ReadCSV("t.csv"), 200)
	}
}

func TestHugeMarksAreNoSums(t *testing.T) {
	inNewFolder(t)
	for _, huge := range []string{"9223372036854775807", "9.96921e36", "1.7976931348623157e308"} {
		for _, pattern := range []string{"H 5 7 H", "H 5 7 2 H 3 H 4 9 H 1 H 8 H", "3 H -H 12.75 H 4 -H 57.25", "H H 41.5 17.25 H 63.75"} {
			text, cells := "k,n\n", strings.Fields(strings.ReplaceAll(pattern, "H", huge))
			for i, cell := range cells {
				text += fmt.Sprintf("%c,%s\n", 'a'+i, cell)
			}
			write(t, "t.csv", text)
			expectCount(t, newEnv().ReadCSV("t.csv"), int64(len(cells)))
		}
	}
}

func TestTotalsOfACompressedFile(t *testing.T) {
	body, _, sum := longBody(",")
	inNewFolder(t)
	must(t, newEnv().FromElements(fmt.Sprintf("%sTotal,%d,", body, sum)).WriteText("t.csv.gz"))
	said := listen()
	ds := newEnv().ReadCSV("t.csv.gz")
	expect(t, ds.Sum("n"), fmt.Sprint("n int64 | ", sum))
	expect(t, ds.Sum("n"), fmt.Sprint("n int64 | ", sum))
	if expectText(t, strings.Join(ds.SourceNotes(), "\n"), `(totals, "Total")`); len(said.notices) != 1 {
		t.Errorf("got the notices %q, want one", said.notices)
	}
}
