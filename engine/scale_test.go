package engine_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/engine"
)

// A function in the condition counts the pairs that the join forms.
func TestRangeJoinsFormOnlyThePairsThatMatch(t *testing.T) {
	const rows = 3000
	env := local("2")
	var pairs atomic.Int64
	succeed(t, env.RegisterFunction("formed", func(_, _ int64) bool { return pairs.Add(1) > 0 }))
	points := env.GenerateSequence(1, rows).Select("Value as at", "Value // 10000 as k")
	spans := env.GenerateSequence(1, rows).Select("Value * 2 as lo", "Value * 2 + 1 as hi", "Value // 10000 as k")
	for _, c := range []struct {
		on   []string
		want int64
	}{
		{[]string{"at between lo and hi"}, rows - 1},
		{[]string{"k", "at >= lo", "at < hi"}, rows / 2},
		{[]string{"lo between at - 1 and at + 1"}, rows/2*3 - 1},
		{[]string{fmt.Sprint("at > lo + ", rows-4)}, 2},
		{[]string{"k", fmt.Sprint("at > lo + ", rows-4)}, 2},
	} {
		pairs.Store(0)
		n, err := points.Join(spans).On(append(c.on, "formed(at, lo)")...).Count()
		if err != nil || n != c.want || pairs.Load() != c.want {
			t.Errorf("%q: %d rows of %d pairs, %v; want %d of as many", c.on, n, pairs.Load(), err, c.want)
		}
	}
}

// Each string is first tried as a column's name, which for these would outlast the test.
func TestLongTextsAreNotMatchedAsNames(t *testing.T) {
	long := strings.Repeat("Long name ", 200)
	numbers := local("1").GenerateSequence(1, 3).WithColumn(long, "Value")
	inList := "Value in (" + strings.Repeat("0.5, ", 20_000) + "2)"
	wantEqual(t, collect[int](t, numbers.Filter(inList).Select(strings.ToLower(long))), "[2]")
	wantEqual(t, collect[bool](t, numbers.OrderBy(inList+" desc").Select(inList)), "[true false false]")
	wantError(t, numbers.Filter(strings.Repeat("round(1.5 + ", 100_000)).Err(), "nested more than")
}

// The time for each step or column should hardly grow with their number.
func BenchmarkPlanning(b *testing.B) {
	env := local("1")
	for _, n := range []int{500, 2000} {
		row := map[string]any{}
		for c := range n {
			row[fmt.Sprint("c", c)] = c
		}
		one, wide := env.FromElements(1), env.FromElements(row)
		for name, build := range map[string]func() *engine.DataSet{
			"Describe": wide.Describe,
			"Union": func() *engine.DataSet {
				d := one
				for range n {
					d = d.Union(one)
				}
				return d
			},
		} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					if _, err := build().Head(1); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/step")
			})
		}
	}
}
