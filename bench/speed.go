package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// scans are the jobs that stream their input through a function of the user's.
var scans = []string{"groupby", "wordcount", "logs"}

func (b *bench) chosen(jobs []string) []string {
	return slices.DeleteFunc(slices.Clone(jobs), func(job string) bool { return !slices.Contains(b.jobs, job) })
}

func (b *bench) comparePeers() {
	heading("Beside DuckDB and Polars", "Job", "Sluice s", "DuckDB s", "Polars s", "Ratio to the faster", "CPU ratio", "Sluice MB", "DuckDB MB", "Polars MB")
	wall, cpu := 1.0, 1.0
	for _, job := range b.jobs {
		ours := b.warm(job)
		peer := func(engine string) func() sample {
			checked := false
			return func() sample {
				s := b.peer(engine, job)
				if !checked {
					b.checkPeer(engine, job, ours.out, s.out)
				}
				checked = true
				return s
			}
		}
		m := b.alternate(func() sample {
			ours = b.run(b.data, nil, b.script(job))
			return ours
		}, peer("duckdb"), peer("polars"))
		wallRatio, cpuRatio := m[0].wall/min(m[1].wall, m[2].wall), m[0].cpu/min(m[1].cpu, m[2].cpu)
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.2f | %.2f | %.0f | %.0f | %.0f |\n",
			job, m[0].wall, m[1].wall, m[2].wall, wallRatio, cpuRatio, m[0].peak, m[1].peak, m[2].peak)
		wall, cpu = wall*wallRatio, cpu*cpuRatio
	}
	root := 1 / float64(len(b.jobs))
	fmt.Printf("| geometric mean | | | | %.2f | %.2f | | | |\n", math.Pow(wall, root), math.Pow(cpu, root))
	os.Remove(filepath.Join(b.data, "sorted.csv"))
	os.Remove(filepath.Join(b.data, "sorted-peer.csv"))
}

func (b *bench) checkPeer(engine, job, ours, theirs string) {
	_, rows, _ := strings.Cut(ours, "\n") // the peers print no header
	err := agree(strings.NewReader(rows), strings.NewReader(theirs))
	if job == "sort" {
		x, y := must(os.Open(filepath.Join(b.data, "sorted.csv"))), must(os.Open(filepath.Join(b.data, "sorted-peer.csv")))
		defer x.Close()
		defer y.Close()
		err = agree(x, y)
	}
	if err != nil {
		log.Fatalf("%s: Sluice and %s disagree: %v", job, engine, err)
	}
}

func mustAgree(job string, samples ...sample) {
	for _, s := range samples[1:] {
		if err := agree(strings.NewReader(samples[0].out), strings.NewReader(s.out)); err != nil {
			log.Fatalf("%s: two ways of running it disagree: %v", job, err)
		}
	}
}

// cold runs a script with nothing in the plugin cache. The go command keeps its own.
func (b *bench) cold(code string) sample {
	empty := must(os.MkdirTemp(b.dir, "cache-"))
	defer os.RemoveAll(empty)
	check(os.Setenv("GOCACHE", output("go", "env", "GOCACHE")))
	defer os.Setenv("XDG_CACHE_HOME", os.Getenv("XDG_CACHE_HOME"))
	check(os.Setenv("XDG_CACHE_HOME", empty))
	return b.run(b.data, nil, code)
}

func (b *bench) compareVariants() {
	heading("Other ways to run the scans", "Job", "Cached plugin s", "Empty cache s", "Added s", "One core s", "Parallelism 1 s", "Parallelism 2 s", "Speed-up on one core", "Speed-up on parallelism 1", "`--native off` s (one run)")
	for _, job := range b.chosen(scans) {
		b.warm(job)
		code := b.script(job)
		m := b.alternate(
			func() sample { return b.run(b.data, nil, code) },
			func() sample { return b.cold(code) },
			func() sample { return b.run(b.data, nil, code, "--parallelism", "1") },
			func() sample { return b.run(b.data, nil, code, "--parallelism", "2") },
			func() sample { // At parallelism 1 alone, the collector still has the other cores.
				check(os.Setenv("GOMAXPROCS", "1"))
				defer os.Unsetenv("GOMAXPROCS")
				return b.run(b.data, nil, code, "--parallelism", "1")
			})
		interpreted := b.run(b.data, nil, code, "--native", "off")
		mustAgree(job, append(m, interpreted)...)
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.2f | %.2f | %.2f | %.2f | %.2f | %.1f |\n",
			job, m[0].wall, m[1].wall, m[1].wall-m[0].wall, m[4].wall, m[2].wall, m[3].wall, m[4].wall/m[3].wall, m[2].wall/m[3].wall, interpreted.wall)
	}
	heading("Start-up", "Command", "ms", "MB")
	for _, code := range []string{`1+1`, `env.ReadCSV("trips.csv").First(10)`} {
		m := b.alternate(func() sample { return measure(b.data, nil, b.sluice, "-e", code) })[0]
		fmt.Printf("| `sluice -e '%s'` | %.0f | %.0f |\n", code, m.wall*1000, m.peak)
	}
}
