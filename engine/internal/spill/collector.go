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
	memoryLimit int64 // the setting to go back to
	ballast     []byte
}

// TuneCollector sets the garbage collector for a job with this memory limit, until restore is
// called. It leaves alone a process that was given GOGC or GOMEMLIMIT.
//
// A scan holds little and allocates much, so by default it would collect every few
// megabytes. And a job that fills its budget must not let as much garbage pile up again.
func TuneCollector(limit int64) (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	collector.Lock()
	defer collector.Unlock()
	if collector.jobs++; collector.jobs == 1 {
		// Memory that is never touched is not resident, but counts as live and so spaces out collections.
		ballast := int64(min(runtime.GOMAXPROCS(0), 32)) * (12 << 20)
		if collector.ballast == nil {
			collector.ballast = make([]byte, ballast)
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		const slack = 64 << 20
		collector.memoryLimit = debug.SetMemoryLimit(-1)
		debug.SetMemoryLimit(min(collector.memoryLimit, int64(live[0].Value.Uint64())+limit+limit/4+slack))
	}
	return sync.OnceFunc(func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.jobs--; collector.jobs == 0 {
			debug.SetMemoryLimit(collector.memoryLimit)
		}
	})
}
