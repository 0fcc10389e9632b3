package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
)

// In skewed.csv, half of the rows have the id 1.
const makeSkewed = `env.ReadCSV("trips.csv").WithColumn("id", func(id int64) int64 { return max(1, id*(id%2)) }, "id").
	WriteCSV("skewed.csv", engine.WriteOptions{Overwrite: true})`

var largeJobs = []struct {
	name, code string
	anyOrder   bool
}{
	{"sort", `trips.OrderBy("fare desc", "id")`, false},
	{"self-join on id", `trips.Join(trips).On("id")`, true},
	{"distinct", `trips.Distinct()`, false},
	{"group by id", `trips.GroupBy("id").Agg(agg.Count(), agg.Max("fare"), agg.First("city"))`, false},
	{"median by payment", `trips.GroupBy("payment").Agg(agg.Median("km"), agg.Median("fare"), agg.Median("tip"))`, false},
	{"cache", `trips.Cache()`, false},
	{"skewed: sort by id", `skewed.OrderBy("id desc")`, false},
	{"skewed: join on id", `trips.Join(skewed).On("id")`, true},
	{"skewed: distinct id", `skewed.Distinct("id")`, false},
	{"skewed: group by id", `skewed.GroupBy("id").Agg(agg.Count(), agg.Median("fare"))`, false},
}

func (b *bench) compareLimit() {
	const limit = "256MB"
	b.run(b.data, nil, makeSkewed, "--native", "always")
	defer os.Remove(filepath.Join(b.data, "skewed.csv"))
	heading("With `--memory-limit "+limit+"`, printing every row", "Job", "Rows", "No limit s", "Limit s", "Ratio", "CPU ratio", "No limit MB", "Limit MB")
	for _, job := range largeJobs {
		code := `trips, skewed := env.ReadCSV("trips.csv"), env.ReadCSV("skewed.csv")` + "\n" + job.code + ".Print()"
		var digests [2]digest
		way := func(i int, flags ...string) func() sample {
			return func() sample {
				s, sum := b.runToFile(code, flags...)
				digests[i] = sum
				if job.anyOrder {
					digests[i].inOrder = 0
				}
				return s
			}
		}
		m := b.alternate(way(0), way(1, "--memory-limit", limit))
		if digests[0] != digests[1] || digests[0].lines < 2 {
			log.Fatalf("%s: the limit changes the rows, or there are none: %+v", job.name, digests)
		}
		fmt.Printf("| %s | %d | %.2f | %.2f | %.2f | %.2f | %.0f | %.0f |\n",
			job.name, digests[0].lines-1, m[0].wall, m[1].wall, m[1].wall/m[0].wall, m[1].cpu/m[0].cpu, m[0].peak, m[1].peak)
	}
}

// runToFile keeps the cost of the digest out of the time.
func (b *bench) runToFile(code string, flags ...string) (sample, digest) {
	out := must(os.CreateTemp(b.dir, "output-"))
	defer os.Remove(out.Name())
	defer out.Close()
	s := b.run(b.data, out, code, flags...)
	var sum digest
	must(out.Seek(0, io.SeekStart))
	must(io.Copy(&sum, out))
	return s, sum
}

func (b *bench) compareGrowth() {
	const times = 10
	large := must(os.MkdirTemp(b.dir, "growth-"))
	defer os.RemoveAll(large)
	for _, name := range []string{"trips.csv", "words.txt", "access.log"} {
		repeat(filepath.Join(b.data, name), filepath.Join(large, name), times)
	}
	heading("Ten times the input", "Job", "Once s", "Ten times s", "Ratio", "Once MB", "Ten times MB")
	row := func(name, code string, flags ...string) {
		m := b.alternate(
			func() sample { return b.run(b.data, io.Discard, code, flags...) },
			func() sample { return b.run(large, io.Discard, code, flags...) })
		fmt.Printf("| %s | %.2f | %.2f | %.1f | %.0f | %.0f |\n", name, m[0].wall, m[1].wall, m[1].wall/m[0].wall, m[0].peak, m[1].peak)
	}
	for _, job := range b.chosen(scans) {
		b.warm(job)
		row(job, b.script(job))
	}
	for _, format := range []string{"csv", "jsonl", "table"} {
		row("`Print` to a pipe, "+format, `env.ReadCSV("trips.csv").Select("id", "city").Print()`, "--format", format)
	}
}

// repeat writes a file's lines several times over, and a CSV header once.
func repeat(from, to string, times int) {
	in, out := must(os.Open(from)), must(os.Create(to))
	defer in.Close()
	var header string
	if filepath.Ext(from) == ".csv" {
		header = must(bufio.NewReader(in).ReadString('\n'))
	}
	must(out.WriteString(header))
	for range times {
		must(in.Seek(int64(len(header)), io.SeekStart))
		must(io.Copy(out, in))
	}
	check(out.Close())
}
