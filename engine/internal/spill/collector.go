package spill

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

var defaultLimit = sync.OnceValue(func() int64 {
	if size := machineMemory(); size > 0 {
		return size / 5 * 2
	}
	return 2 << 30
})

// DefaultLimit is two fifths of the memory of the machine or container. The
// process may reach twice its limit, with garbage and the batches in flight.
func DefaultLimit() int64 { return defaultLimit() }

// collector is the state of the process-wide settings.
var collector struct {
	sync.Mutex
	jobs        int
	percent     int // the settings to go back to
	memoryLimit int64
	ballast     []byte
	before      int64 // the live heap, ballast aside, when the running jobs or the last ones began
}

// TuneCollector sets the garbage collector for a job under this budget, until restore is
// called. It leaves alone a process that was given GOGC or GOMEMLIMIT.
//
// A scan holds little and allocates much, so by default it would collect every few
// megabytes. And a job that fills its budget must not let as much garbage pile up again.
func TuneCollector(budget *Budget) (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	collector.Lock()
	defer collector.Unlock()
	if collector.jobs++; collector.jobs == 1 {
		const slack = 48 << 20 // for the runtime, and the batches in flight
		if liveHeap() > collector.before+max(budget.limit/8, slack/2) {
			runtime.GC() // the figure may date from the middle of the last job
		}
		collector.before = liveHeap()
		if collector.ballast == nil {
			// Memory that is never touched is not resident, but counts as live and so spaces out collections.
			collector.ballast = make([]byte, min(runtime.GOMAXPROCS(0), 16)*(24<<20))
		}
		// The user's own variables count apart, and so does what they have allocated since the last collection.
		others := max(0, 2*collector.before-budget.Used())
		// Columns hold no pointers, so a large heap of them is cheap to collect often. The user's data may not be.
		if collector.percent = debug.SetGCPercent(100); others < int64(len(collector.ballast)) {
			debug.SetGCPercent(40)
		}
		collector.memoryLimit = debug.SetMemoryLimit(-1)
		debug.SetMemoryLimit(min(collector.memoryLimit, others+int64(len(collector.ballast))+budget.limit/4*5+slack))
	}
	return sync.OnceFunc(func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.jobs--; collector.jobs == 0 {
			debug.SetGCPercent(collector.percent)
			debug.SetMemoryLimit(collector.memoryLimit)
		}
	})
}

// liveHeap returns what the last collection found alive, the ballast aside.
func liveHeap() int64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return max(0, int64(live[0].Value.Uint64())-int64(len(collector.ballast)))
}
