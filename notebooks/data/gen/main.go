// Command gen writes trips.csv, the sample of made-up taxi trips that the README
// and the docs use. Every run gives the same file.
package main

//go:generate go run . ../trips.csv

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"time"
)

const trips = 5000

type city struct {
	name      string
	weight    int     // its share of the trips
	typicalKm float64 // the median distance
	base      float64 // the fare before the first kilometre
	perKm     float64
}

var cities = []city{
	{"Berlin", 26, 5.2, 4.3, 2.3},
	{"Lisbon", 19, 3.9, 3.2, 1.1},
	{"Madrid", 22, 4.6, 2.6, 1.4},
	{"Oslo", 11, 6.1, 7.5, 2.6},
	{"Kraków", 14, 3.4, 2.1, 0.9},
	{"Zürich", 8, 3.1, 6.4, 3.9},
}

// hourWeights make a morning and an evening rush.
var hourWeights = []int{3, 2, 1, 1, 1, 2, 4, 8, 10, 7, 5, 5, 6, 5, 5, 6, 8, 10, 11, 9, 7, 6, 5, 4}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gen FILE")
	}
	random := rand.New(rand.NewPCG(2025, 1))
	cityWeights := make([]int, len(cities))
	for i, c := range cities {
		cityWeights[i] = c.weight
	}

	out := bytes.NewBufferString("id,city,at,km,fare,tip,payment\n")
	for i, at := range startTimes(random) {
		c := cities[pick(random, cityWeights)]
		km := max(0.4, math.Round(10*c.typicalKm*math.Exp(0.65*random.NormFloat64()))/10)
		fare := c.base + c.perKm*km*(0.9+0.3*random.Float64())
		payment := []string{"card", "app", "cash"}[pick(random, []int{5, 3, 2})]
		tip := "" // nobody records a tip in cash
		if payment != "cash" {
			tip = fmt.Sprintf("%.2f", fare*0.05*float64(pick(random, []int{3, 2, 4, 2, 1})))
		}
		fmt.Fprintf(out, "%d,%s,%s,%.1f,%.2f,%s,%s\n", i+1, c.name, at.Format(time.RFC3339), km, fare, tip, payment)
	}
	if err := os.WriteFile(os.Args[1], out.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// startTimes spreads the trips over the first quarter of 2025, in order.
func startTimes(random *rand.Rand) []time.Time {
	times := make([]time.Time, trips)
	for i := range times {
		times[i] = time.Date(2025, time.January, 1+random.IntN(90), pick(random, hourWeights), 0, random.IntN(3600), 0, time.UTC)
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// pick returns an index with a chance in proportion to its weight.
func pick(random *rand.Rand, weights []int) int {
	total := 0
	for _, w := range weights {
		total += w
	}
	n, i := random.IntN(total), 0
	for ; n >= weights[i]; i++ {
		n -= weights[i]
	}
	return i
}
