package engine

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/sluice/sluice/engine/internal/spill"
)

// process holds what a new environment starts from.
var process struct {
	sync.Mutex
	session     *Environment
	context     *Environment
	parallelism int // 0 for the number of processors
}

// TuneGarbageCollector lets jobs set the pace and soft limit of the process's garbage collector while
// they run, to suit their memory limit, as they do in the sluice command. By default they leave it alone.
// On Linux it also asks for huge pages for the heap, which takes one collection: call it early.
func TuneGarbageCollector() { spill.AllowTuning() }

// GetEnvironment returns the context environment if one is set, else the session's, else a new local one.
func GetEnvironment() *Environment {
	process.Lock()
	context, session := process.context, process.session
	process.Unlock()
	switch {
	case context != nil:
		return context
	case session != nil:
		return session
	}
	return NewLocalEnvironment()
}

// SetSessionEnvironment names the environment of a session or command line, for [GetEnvironment].
// The environments that are made from then on start with its host and console, since the session's code makes them.
func SetSessionEnvironment(e *Environment) {
	process.Lock()
	defer process.Unlock()
	process.session = e
}

// SetContextEnvironment makes e the only environment: [GetEnvironment] returns it, and no other may be made.
func SetContextEnvironment(e *Environment) {
	process.Lock()
	defer process.Unlock()
	process.context = e
}

// ResetContextEnvironment undoes [SetContextEnvironment].
func ResetContextEnvironment() { SetContextEnvironment(nil) }

// ExplicitEnvironmentsAllowed reports whether environments may be made, which is while no context environment is set.
func ExplicitEnvironmentsAllowed() bool {
	process.Lock()
	defer process.Unlock()
	return process.context == nil
}

// DefaultLocalParallelism is the parallelism that new environments start with: at first, the number of processors.
func DefaultLocalParallelism() int {
	process.Lock()
	defer process.Unlock()
	if process.parallelism > 0 {
		return process.parallelism
	}
	return runtime.GOMAXPROCS(0)
}

// SetDefaultLocalParallelism changes [DefaultLocalParallelism].
func SetDefaultLocalParallelism(n int) error {
	if err := checkParallelism(n); err != nil {
		return fmt.Errorf("SetDefaultLocalParallelism: %w", err)
	}
	process.Lock()
	defer process.Unlock()
	process.parallelism = n
	return nil
}

func sessionEnvironment() *Environment {
	process.Lock()
	defer process.Unlock()
	return process.session
}
