package engine_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/host"
)

// A fakeHost gives the same answers for every function.
type fakeHost struct {
	host.Host
	ctx          context.Context
	writesShared bool
	onlyReads    bool // whether the functions leave their arguments alone
	loop         func() host.Loop
	attached     atomic.Int64
}

func useHost(t *testing.T, h *fakeHost) {
	if h.ctx == nil {
		h.ctx = t.Context()
	}
	enterSession(t, h)
}

// enterSession gives the host to the environments that the test goes on to make.
func enterSession(t *testing.T, h host.Host) {
	session := engine.NewLocalEnvironment()
	session.SetHost(h)
	engine.SetSessionEnvironment(session)
	t.Cleanup(func() { engine.SetSessionEnvironment(nil) })
}

func (h *fakeHost) Context() context.Context { return h.ctx }
func (h *fakeHost) Trace() []string          { return []string{"cell 1, line 2"} }
func (h *fakeHost) WritesShared(int) bool    { return h.writesShared }
func (h *fakeHost) WritesArgs(int) bool      { return !h.onlyReads }
func (h *fakeHost) Close()                   {}

func (h *fakeHost) Lift(context.Context, []reflect.Value) (host.Lifted, error) { return h, nil }

func (h *fakeHost) Attach(context.Context) func() {
	h.attached.Add(1)
	return func() { h.attached.Add(-1) }
}

func (h *fakeHost) Loop(int) host.Loop {
	if h.loop == nil {
		return nil
	}
	return h.loop()
}

func TestSharedWritesMakeAPlainLoop(t *testing.T) {
	useHost(t, &fakeHost{writesShared: true})
	env := local("4")
	succeed(t, env.SetNumberOfExecutionRetries(3))
	var log []string
	steps := env.FromElements(1, 2).
		FlatMap(func(n int, emit func(int)) {
			emit(n)
			log = append(log, fmt.Sprint("between", n))
			emit(-n)
		}).
		Map(func(n int) int { log = append(log, fmt.Sprint("map", n)); return n })
	wantEqual(t, collect[int](t, steps.First(1)), "[1]")
	wantEqual(t, log, "[map1 between1 map-1 map2 between2 map-2]")

	log = nil
	_, err := steps.Map(func(n int) int { return 1 / (n + 1) }).Count()
	wantError(t, err, "divide by zero\n  at cell 1, line 2\n  record: -1")
	wantEqual(t, log, "[map1 between1 map-1]")

	wantEqual(t, collect[int](t, env.GenerateSequence(1, 100_000).Reduce(func(a, b int) int { return a - b })), "[-5000049998]")
}

// A fakeSession finds that every callback shares variables with its job.
type fakeSession struct {
	*fakeHost
	snapshot *fakeHost
}

func (s fakeSession) LiftCode(_ context.Context, code host.Code) (host.Lifted, bool, error) {
	return s.fakeHost, code.Callback != nil, nil
}

func (s fakeSession) Snapshot(code host.Code) host.Host {
	s.snapshot.writesShared = len(code.Funcs) == 1 && len(code.Sources) == 1
	return s.snapshot
}

func (fakeSession) Yield() func() { return func() {} }

func useSession(t *testing.T) fakeSession {
	s := fakeSession{&fakeHost{ctx: t.Context()}, &fakeHost{ctx: t.Context()}}
	enterSession(t, s)
	return s
}

func TestCallbackRunsInStepWithTheFunctions(t *testing.T) {
	useSession(t)
	var log []string
	steps := local("4").FromElements(1, 2).Filter(func(n int) bool { log = append(log, fmt.Sprint("filter", n)); return true })
	succeed(t, steps.Scan(func(row []any) error { log = append(log, fmt.Sprint("scan", row[0])); return nil }))
	wantEqual(t, log, "[filter1 scan1 filter2 scan2]")
}

func TestAsynchronousJobRunsOnASnapshot(t *testing.T) {
	s := useSession(t)
	env := local("2")
	numbers := env.FromCollection(slices.Values([]int{1})).Filter(func(int) bool {
		wantEqual(t, []bool{s.attached.Load() == 0, s.snapshot.attached.Load() > 0}, "[true true]")
		return true
	})
	succeed(t, numbers.Output(func(int) error { return nil }))
	client, err := env.ExecuteAsync()
	succeed(t, err)
	wantEqual(t, s.snapshot.writesShared, "true")
	_, err = client.Wait()
	succeed(t, err)
}

func TestCompiledLoopTakesOverDuringTheJob(t *testing.T) {
	var slow, fast atomic.Int64
	h := new(fakeHost)
	h.loop = func() host.Loop {
		if slow.Load() < 100 {
			return nil
		}
		return func(n int, at *int, base []unsafe.Pointer, index [][]int32) error {
			out := (*host.Emitter[int64])(base[1])
			for i := range n {
				*at = i
				for range 2 {
					out.Rows = append(out.Rows, *(*int64)(unsafe.Add(base[0], 8*index[0][i])))
					if len(out.Rows) == cap(out.Rows) {
						out.Full()
					}
				}
			}
			fast.Add(int64(n))
			return nil
		}
	}
	useHost(t, h)
	twice := local("2").GenerateSequence(1, 50_000).FlatMap(func(n int64, emit func(int64)) {
		if slow.Add(1); h.attached.Load() == 0 {
			t.Error("the goroutine is not attached")
		}
		emit(n)
		emit(n)
	})
	wantEqual(t, collect[int64](t, twice.Sum("Value")), "[2500050000]")
	wantEqual(t, []any{slow.Load() < 1000, slow.Load() + fast.Load()}, "[true 50000]")
}

func TestFunctionsGetCopiesToWriteInto(t *testing.T) {
	useHost(t, new(fakeHost))
	counts := local("2").FromElements(map[string]int{"n": 1}).Cache()
	for range 2 {
		wantEqual(t, collect[int](t, counts.Map(func(m map[string]int) int { m["n"]++; return m["n"] })), "[2]")
	}
}

func TestInterruptEndsAJobThatIsStuck(t *testing.T) {
	for _, parallelism := range []string{"1", "2"} {
		interrupted := errors.New("interrupted")
		ctx, interrupt := context.WithCancelCause(t.Context())
		useHost(t, &fakeHost{ctx: ctx})
		stuck := make(chan struct{})
		_, err := local(parallelism).FromElements(1).Filter(func(int) bool { interrupt(interrupted); <-stuck; return true }).Count()
		close(stuck)
		wantEqual(t, errors.Is(err, interrupted), "true")
	}
}

func TestProgressEndsBeforeOutput(t *testing.T) {
	env := local("1")
	console := recordConsole(env)
	slow := env.FromElements(1).Map(func(n int) int { time.Sleep(800 * time.Millisecond); return n })
	succeed(t, slow.Scan(func([]any) error {
		if n := len(console.progress); n < 2 || !console.progress[n-1].Finished || console.progress[0].Total != 1 {
			t.Errorf("progress before the first row: %+v", console.progress)
		}
		return nil
	}))
}

func TestSplitsThatShareVariablesTakeTurns(t *testing.T) {
	useHost(t, &fakeHost{writesShared: true})
	var order []int
	splits := local("4").CreateInput(func(split, _ int, emit func(int)) {
		time.Sleep(time.Duration(4-split) * time.Millisecond)
		order = append(order, split)
		emit(split)
	})
	wantEqual(t, [][]int{collect[int](t, splits), order}, "[[0 1 2 3] [0 1 2 3]]")
}

// A setReader reads any function as "its parameter is above the first element of its broadcast set".
type setReader struct{ *fakeHost }

func (setReader) Read(host.Code, host.Library) []*host.Reading { return nil }

func (setReader) ReadWith(_ reflect.Value, sets []reflect.Value, _ host.Library) *host.Reading {
	constant := func(v reflect.Value) *host.Term { return &host.Term{Op: host.Constant, Type: v.Type(), Value: v} }
	never, least := constant(reflect.ValueOf(false)), constant(sets[0].Index(0))
	parameter := &host.Term{Op: host.Parameter, Type: least.Type}
	return &host.Reading{Fails: never, Result: &host.Term{Op: host.Operator, Name: ">", Type: never.Type, Args: []*host.Term{parameter, least}}}
}

func TestAFunctionIsReadOnceItsBroadcastSetsAreKnown(t *testing.T) {
	env := local("2")
	env.SetHost(setReader{&fakeHost{ctx: t.Context(), onlyReads: true}})
	numbers := env.FromElements(1, 2, 3)
	above := numbers.Filter(func(int, []int) bool { panic("called") }, numbers.Min("Value"))
	wantEqual(t, collect[int](t, above), "[2 3]")
}
