//go:build unix

package terminal_test

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/tests/need"
)

func TestMainJobTypedLineByLine(t *testing.T) {
	u := atPrompt(t)
	u.runs(`trips := env.ReadCSV("trips.csv")`)
	u.runs("trips", "┘", "first 20 rows; there are more")
	u.sees("│    1│Oslo  │2025-01-01T00:16:36Z│    5.7│  24.25│   2.43│app    │")
	u.submits("%struct trips Trip" + enter)
	u.sees("type Trip struct {")
	u.runs("type Ride struct { City string; Km, Fare float64 }")
	for _, line := range []string{
		"trips.As(Ride{}).",
		"Filter(func(r Ride) bool { return r.Km > 5 }).",
		`GroupBy("City").Agg(agg.Count(), agg.Mean("Fare").As("Fare")).`,
	} {
		u.types(line + enter)
		u.seesLast(line, "   ...>     ▌")
	}
	u.submits(`OrderBy("Count desc", "City").First(10).Print()` + enter)
	u.sees("│ Berlin │   693 │ 27.0943 │")
}

func TestPrintIsBoundedAndFitted(t *testing.T) {
	u := atPrompt(t)
	u.runs(`env.GenerateSequence(1, 1000).Print()`, "│    50 │", "└───────┘", "first 50 of 1,000 rows; 950 hidden")
	u.runs(`env.FromElements(strings.Repeat("x", 500))`, "│ "+strings.Repeat("x", width-5)+"… │", "└"+strings.Repeat("─", width-2)+"┘")
}

func TestSessionCommands(t *testing.T) {
	u := atPrompt(t)
	u.submits("%doc strings.Fields" + enter)
	u.sees("Fields(s string) []string")
	u.sees("splits the string")
	u.runs("answer := 6 * 7")
	u.submits("broken()" + enter)
	if got := u.submits("%vars" + enter); !strings.Contains(got, "answer") {
		t.Errorf("%%vars shows:\n%s", got)
	}
	u.submits("%save saved.sluice" + enter)
	u.submits("%reset" + enter)
	u.submits("answer" + enter)
	u.sees("undefined: answer")
	u.submits("%load saved.sluice" + enter)
	u.runs("answer", "42")
	u.runs("!echo one two | tr a-z A-Z", "ONE TWO")
	u.types("exit" + enter)
	u.seesExit(0)
}

func TestCtrlCFailsOnlyTheCell(t *testing.T) {
	const spin = `env.GenerateSequence(1, 10).Map(func(n int64) int64 { fmt.Println("under", "way"); for {} }).Count()`
	const announce = `fmt.Println("under", "way"); `
	for name, c := range map[string]struct{ native, code string }{
		"loop":                     {"off", announce + "for {}"},
		"sleep":                    {"off", announce + "time.Sleep(time.Hour)"},
		"channel":                  {"off", announce + "<-make(chan int)"},
		"input":                    {"off", announce + "fmt.Scan(new(string))"},
		"job":                      {"off", announce + `env.GenerateSequence(1, 1e15).Agg(agg.Max("Value")).Print()`},
		"interpreted row function": {"off", spin},
		"compiled row function":    {"always", spin},
	} {
		t.Run(name, func(t *testing.T) {
			if c.native == "always" {
				need.Plugins(t)
			}
			u := atPrompt(t, "--native", c.native)
			u.runs("n := 40; next := func() int { n++; return n }")
			u.types(pasted(c.code) + enter)
			u.sees("under way")
			if got := u.submits(ctrlC); !strings.Contains(got, "interrupted") {
				t.Errorf("after Ctrl-C:\n%s", got)
			}
			u.runs("next() + 1", "sluice> next() + 1", "42")
		})
	}
}

func TestQueryOfSeveralLines(t *testing.T) {
	u := atPrompt(t)
	u.runs(`trips := env.ReadCSV("trips.csv")`)
	u.types("%sql from tri" + tab)
	u.sees("from trips")
	u.types(enter + "select count(distinct paym" + tab)
	u.sees("distinct payment")
	u.types(") as n" + enter)
	u.seesLast("sluice> %sql from trips", "   ...> select count(distinct payment) as n", "   ...> ▌")
	u.submits(enter)
	u.sees("│     3 │")
	u.submits("%sql select n * 14 as n from _;" + enter)
	u.sees("│    42 │")
}

func TestCtrlCRightAfterEnter(t *testing.T) {
	u := atPrompt(t)
	for _, keys := range []string{ctrlC, "oops" + ctrlC + ctrlC} {
		if got := u.submits("for {}" + enter + keys); !strings.Contains(got, "interrupted") {
			t.Errorf("after %q:\n%s", keys, got)
		}
	}
	if got := u.submits("fmt.Scan(new(string))" + enter + ctrlC); !strings.Contains(got, "interrupted") {
		t.Errorf("a cell that reads took the Ctrl-C:\n%s", got)
	}
}

func TestKeysThatComeWithAnEntry(t *testing.T) {
	u := atPrompt(t)
	u.types("var n int; time.Sleep(time.Second); fmt.Scan(&n)" + enter + "6" + enter + "n * 7" + enter)
	u.seesLast("42", ready)

	u.types(`fmt.Println("under", "way"); time.Sleep(time.Hour)` + enter + "n = 0" + enter)
	u.sees("under way")
	u.submits(ctrlC)
	u.submits("n * 8" + enter)
	u.seesLast("48", ready)
}

func TestInterruptedReaderLeavesTheKeysAlone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can the prompt end a read of the terminal")
	}
	u := atPrompt(t)
	u.runs("!true")
	for range 2 {
		u.types(`env.ReadCSV("-").Count()` + enter)
		u.seesLast(`Count()`, "▌")
		u.types("a,b" + enter)
		u.seesLast("a,b", "▌")
		time.Sleep(100 * time.Millisecond) // for the reader to ask for the next line
		u.submits(ctrlC)
		u.runs("6 * 7", "sluice> 6 * 7", "42")
	}
}

func TestFatalMistakesFailOnlyTheCell(t *testing.T) {
	u := atPrompt(t)
	u.runs("n := 0; next := func() int { n++; return n }")
	for i, c := range [][2]string{
		{"func down(n int) int { return down(n+1) + 1 }; down(0)", "recursion"},
		{`go func() { panic("in a " + "goroutine") }(); time.Sleep(time.Second)`, "in a goroutine"},
		{`log.Fatal("giving ", "up")`, "giving up"},
		{"os.Exit(1 + 2)", "3"},
	} {
		if got := u.submits(pasted(c[0]) + enter); !strings.Contains(got, c[1]) {
			t.Errorf("want %q in:\n%s", c[1], got)
		}
		u.runs("next()", fmt.Sprint(i+1))
	}
}

func TestProgressIsShownAndCleared(t *testing.T) {
	u := atPrompt(t, "--native", "off", "--parallelism", "1")
	u.runs(`slow := env.GenerateSequence(1, 1e9).Filter(func(int64) bool { time.Sleep(time.Microsecond); return true })`)
	u.types("slow.Count()" + enter)
	u.sees("rows/s")
	u.submits(ctrlC)
	if strings.Contains(u.screen(), "rows/s") {
		t.Errorf("the progress line stayed:\n%s", u.screen())
	}
}

func TestASlowFunctionShowsItsRowsAndTime(t *testing.T) {
	u := atPrompt(t, "--native", "off", "--parallelism", "1")
	u.runs(`slow := env.GenerateSequence(1, 1000).Map(func(n int64) int64 { time.Sleep(200 * time.Millisecond); return n })`)
	u.types("slow.Count()" + enter)
	u.waitFor("rows done by Map", regexp.MustCompile(`Map: [3-9]\d* rows`).MatchString)
	u.submits(ctrlC)
	if got := u.submits("%jobs" + enter); !regexp.MustCompile(`Map +│ +│ [1-9]\d* +│ [1-9]`).MatchString(got) {
		t.Errorf("after Ctrl-C:\n%s", got)
	}
}

func TestInterruptedCommandExits130(t *testing.T) {
	for name, call := range map[string]string{
		"e":     `exec "$0" -e "$1"`,
		"piped": `echo "$1" >cell; echo 'fmt.Println("went", "on")' >>cell; exec "$0" <cell`,
		"run":   `echo "$1" >cell; exec "$0" run cell`,
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.start("sh", "-c", call, need.Sluice(t), `fmt.Println("under", "way"); for {}`)
			u.sees("under way")
			u.types(ctrlC)
			u.seesExit(130)
			if strings.Contains(u.screen(), "went on") {
				t.Errorf("a later cell ran:\n%s", u.screen())
			}
		})
	}
}
