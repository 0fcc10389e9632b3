package spill

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/engine/internal/hugepage"
)

var defaultLimit = sync.OnceValue(func() int64 {
	if size := machineMemory(); size > 0 {
		return size / 5 * 2
	}
	return 2 << 30
})

// DefaultLimit is two fifths of the memory of the machine or container, or of what ulimit leaves. The
// process may reach twice its limit, with garbage and the batches in flight.
func DefaultLimit() int64 { return defaultLimit() }

// collector is the state of the process-wide settings.
var collector struct {
	sync.Mutex
	jobs    int
	before  int64 // the live heap when the running jobs, or the last ones, began
	restore func()
}

var tuningAllowed atomic.Bool

// AllowTuning says that the program leaves its garbage collector to [TuneCollector], unless
// it was given GOGC or GOMEMLIMIT. The first call also prepares the heap for jobs.
func AllowTuning() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" || tuningAllowed.Swap(true) {
		return
	}
	const preparedBytes, ballastBytes = 512 << 20, 6 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // one collection is enough for all of this
	// That collection finds the ballast alive, and so the next waits until the program has started.
	ballast := hugepage.Make[byte](0, ballastBytes)
	hugepage.PrepareHeap(int(min(DefaultLimit(), preparedBytes)))
	runtime.KeepAlive(ballast)
}

// TuneCollector sets the garbage collector for a job under this budget, until restore is
// called. It does nothing before [AllowTuning].
//
// A scan holds little and allocates much, so by default it would collect every few
// megabytes. And a job that fills its budget must not let as much garbage pile up again.
func TuneCollector(budget *Budget) (restore func()) {
	if !tuningAllowed.Load() {
		return func() {}
	}
	collector.Lock()
	defer collector.Unlock()
	if collector.jobs++; collector.jobs == 1 {
		if liveHeap() > collector.before+max(budget.limit/8, slack/2) {
			runtime.GC() // the figure may date from the middle of the last job
		}
		collector.before = liveHeap()
		collector.restore = tune(budget, collector.before)
	}
	return sync.OnceFunc(func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.jobs--; collector.jobs == 0 {
			collector.restore()
		}
	})
}

// slack is for the runtime, and the batches in flight.
const slack = 48 << 20

func tune(budget *Budget, before int64) (restore func()) {
	// The program's own variables count apart, with room for their garbage.
	others := 2 * max(0, before-budget.Used())
	memoryLimit := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(memoryLimit, others+budget.limit/4*5+slack))
	percent := debug.SetGCPercent(growthPercent(before, before, 0))

	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(10 * time.Millisecond)
		defer ticker.Stop()
		for known, collections := before, int64(0); ; {
			select {
			case <-stop:
				return
			case <-ticker.C:
			}
			if live := liveHeap(); live != known {
				known, collections = live, collections+1
				debug.SetGCPercent(growthPercent(live, before, collections))
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(memoryLimit)
	}
}

// growthPercent says how far the heap may grow before the next collection: by some megabytes for each
// core while it is small, and more of them as the job's collections go on, so that a short job stays small.
// Columns hold no pointers, so a large heap of them is cheap to collect often. What was there before the job may not be.
func growthPercent(live, before, collections int64) int {
	const leastPerCore, step, mostPerCore, smallestHeap = 10 << 20, 512 << 10, 16 << 20, 4 << 20
	perCore := min(leastPerCore+collections*step, mostPerCore)
	live = max(live, smallestHeap)
	return int(100 * max(int64(min(runtime.GOMAXPROCS(0), 16))*perCore, live/8, before) / live)
}

// liveHeap returns what the last collection found alive.
func liveHeap() int64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return int64(live[0].Value.Uint64())
}
