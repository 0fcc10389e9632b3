package interp_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/interp"
	"github.com/sluice/sluice/tests/need"
)

// A mishap is a cell that must fail alone. Its second line is the one to blame.
type mishap struct {
	name, cell, message string
}

const interrupted = "interrupted"

// An interrupt comes once the cell has called started, or for a job has created the file ready.
var mishaps = []mishap{
	{name: "empty loop", cell: "started()\nfor {}", message: interrupted},
	{name: "goto", cell: "started()\nagain: goto again", message: interrupted},
	{name: "loop that recovers", cell: "started()\nfor { func() { defer func() { recover() }(); for {} }() }", message: interrupted},
	{name: "sleep", cell: "started()\ntime.Sleep(time.Hour)", message: interrupted},
	{name: "receive", cell: "started()\n<-make(chan int)", message: interrupted},
	{name: "send", cell: "started()\nmake(chan int) <- 1", message: interrupted},
	{name: "select", cell: "started()\nselect {}", message: interrupted},
	{name: "wait group", cell: "var wg sync.WaitGroup; wg.Add(1); started()\nwg.Wait()", message: interrupted},
	{name: "wait group in a function", cell: "func wait() { var wg sync.WaitGroup; wg.Add(1); started()\nwg.Wait() }\nwait()", message: interrupted},
	{name: "receive in a function", cell: "func wait() { started()\n<-make(chan int) }\nwait()", message: interrupted},
	{name: "long recursion", cell: "func fib(n int) int { if n < 2 { return n }; return fib(n-1) + fib(n-2) }; started()\nfib(99)", message: interrupted},
	{name: "callback", cell: "started()\nsort.Slice([]int{1, 2}, func(i, j int) bool { for {} })", message: interrupted},
	{name: "endless iterator", cell: "started()\nslices.Collect(func(yield func(struct{}) bool) { for yield(struct{}{}) {} })", message: interrupted},
	{name: "endless String in the echo", cell: "type T int; started()\nfunc (T) String() string { for {} }\nT(1)", message: interrupted},
	{name: "loop that holds a lock", cell: "func locked() { mu.Lock(); defer mu.Unlock(); started()\nfor {} }\nlocked()", message: interrupted},
	{name: "loop that takes a lock", cell: "func locked() { mu.Lock(); defer mu.Unlock() }; started()\nfor { locked() }", message: interrupted},
	{name: "long job", cell: "started()\nenv.GenerateSequence(1, 1<<50).Sum(\"Value\").Print()", message: interrupted},
	{name: "loop in a row function", message: interrupted,
		cell: "env.GenerateSequence(1, 9).Filter(func(v int64) bool { os.WriteFile(ready, nil, 0o600)\nfor {} }).Print()"},
	{name: "sleep in a row function", message: interrupted,
		cell: "env.GenerateSequence(1, 9).Filter(func(v int64) bool { os.WriteFile(ready, nil, 0o600)\ntime.Sleep(time.Hour); return true }).Print()"},
	{name: "receive in a row function", message: interrupted,
		cell: "env.GenerateSequence(1, 9).Filter(func(v int64) bool { os.WriteFile(ready, nil, 0o600)\nreturn <-make(chan bool) }).Print()"},

	{name: "recursion", cell: "func down(n int) int {\nreturn down(n+1) + 1 }\ndown(0)", message: "stack overflow"},
	{name: "recursion that defers", cell: "func down() {\ndefer func() { recover() }(); down() }\ndown()", message: "stack overflow"},
	{name: "recursion in a deferred call", cell: "func down() {\ndefer down() }\ndown()", message: "stack overflow"},
	{name: "recursion through fmt", cell: "type T int\nfunc (t T) String() string { return fmt.Sprint(t) }\nT(1).String()", message: "stack overflow"},
	{name: "recursion in a goroutine", cell: "func down() {\ndown() }\ngo down(); select {}", message: "stack overflow"},
	{name: "recursion in a row function", message: "stack overflow",
		cell: "func down(n int64) int64 {\nreturn down(n+1) + 1 }\nenv.GenerateSequence(1, 9).Map(down).Print()"},
	{name: "deep panic", cell: "func down(n int) {\nif n == 0 { panic(\"bottom\") }; down(n-1) }\ndown(100_000)", message: "panic: bottom"},
	{name: "panic in a goroutine", cell: "go func() {\npanic(\"aside\") }()\nselect {}", message: "panic: aside"},
	{name: "panic in a library's goroutine", cell: "time.AfterFunc(0, func() {\npanic(\"aside\") })\nselect {}", message: "panic: aside"},
	{name: "panic in a row function", message: "divide by zero",
		cell: "env.GenerateSequence(0, 9).Map(func(v int64) int64 {\nreturn 1 / v }).Print()"},
	{name: "panic in a row function's goroutine", message: "panic: aside",
		cell: "env.GenerateSequence(0, 9).Map(func(v int64) int64 { go func() {\npanic(\"aside\") }(); select {} }).Print()"},
	{name: "log.Fatal", cell: "\nlog.Fatal(\"enough\")", message: "exit status 1"},
	{name: "os.Exit", cell: "defer fmt.Println(\"deferred\")\nos.Exit(3)", message: "exit status 3"},
	{name: "os.Exit in a row function", message: "exit status 4",
		cell: "env.GenerateSequence(0, 9).Filter(func(v int64) bool {\nos.Exit(4); return true }).Print()"},
	{name: "unlock", cell: "\nmu.Unlock()", message: "unlock of unlocked mutex"},
	{name: "huge slice", cell: "n := 1 << 41\nmake([]byte, n)", message: "len out of range"},
	{name: "huge variable", cell: "\nvar big [1 << 41]byte", message: "does not fit"},
}

func TestSurvival(t *testing.T) {
	for _, m := range mishaps {
		t.Run(m.name, func(t *testing.T) { survive(t, m, "off") })
		t.Run(m.name+", native", func(t *testing.T) { need.Plugins(t); survive(t, m, "always") })
	}
}

func survive(t *testing.T, m mishap, native string) {
	s := newSession(t, interp.Options{Native: native})
	stdout := capture(t, &os.Stdout)
	capture(t, &os.Stderr)
	ready := t.TempDir() + "/ready"
	mustRun(t, s, fmt.Sprintf(`
		const ready = %q
		func started() { os.WriteFile(ready, nil, 0o600) }
		var mu sync.Mutex
		count := 40
		next := func() int { mu.Lock(); defer mu.Unlock(); count++; return count }`, ready))

	if strings.Contains(m.cell, "started()") { // The first call waits for the compiler, which must not be what is interrupted.
		m.cell = "func() {}(); " + m.cell
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- s.Run(ctx, interp.Cell{Source: m.cell, Echo: interp.EchoPreview}) }()
	if m.message == interrupted {
		for _, err := os.Stat(ready); err != nil && len(done) == 0; _, err = os.Stat(ready) {
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(200 * time.Millisecond) // for it to reach the line that blocks
		cancel()
	}
	start := time.Now()
	var err error
	select {
	case err = <-done:
	case <-time.After(3 * time.Minute):
		t.Fatal("the cell did not end")
	}
	t.Log("ended after", time.Since(start).Round(time.Millisecond))
	if err == nil || !strings.Contains(err.Error(), m.message) || !strings.Contains(err.Error(), "cell 2, line 2") ||
		errors.Is(err, interp.ErrInterrupted) != (m.message == interrupted) {
		t.Errorf("got error:\n%v\nwant %q at cell 2, line 2", err, m.message)
	}

	mustRun(t, s, "fmt.Println(next(), next(), env.GenerateSequence(1, 3).Explain() != \"\")\nfmt.Println(env.GenerateSequence(1, 3).Count())")
	if got, want := stdout(), "41 42 true\n3 <nil>\n"; got != want {
		t.Errorf("afterwards the session printed %q, want %q", got, want)
	}
}

func TestDeepRecursion(t *testing.T) {
	s := newSession(t, interp.Options{Native: "off"})
	stdout := capture(t, &os.Stdout)
	mustRun(t, s, `
		type List struct { next *List; name string }
		type Sizer interface{ Size(skip string) int }
		func (l *List) Size(skip string) int {
			if l == nil { return 0 }
			rest := Sizer(l.next).Size(skip)
			if strings.EqualFold(l.name, skip) { return rest }
			return rest + 1
		}
		var list *List
		for range 120_000 { list = &List{list, "a"} }
		fmt.Println(list.Size("b"))`)
	if got := stdout(); got != "120000\n" {
		t.Errorf("got %q", got)
	}
}

func TestSharedWritesRunSequentially(t *testing.T) {
	for _, native := range []string{"off", "always"} {
		for _, parallelism := range []string{"1", "8"} {
			t.Run(native+"/"+parallelism, func(t *testing.T) {
				s := newSession(t, interp.Options{Native: native, Config: map[string]string{"parallelism.default": parallelism}})
				stdout := capture(t, &os.Stdout)
				mustRun(t, s, `
					seen, hash := map[int64]int{}, int64(0)
					isNew := func(v int64) bool { seen[v%1000]++; hash = hash*31 + v; return seen[v%1000] == 1 }
					n := env.GenerateSequence(1, 30_000).Filter(isNew).Count()
					fmt.Println(n, len(seen), seen[7], hash)`)
				var hash int64
				for v := range int64(30_001) {
					hash = hash*31 + v
				}
				if got, want := stdout(), fmt.Sprintln(1000, 1000, 30, hash); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}
