package engine

// A RuntimeContext tells a function where it runs, and takes its accumulators.
// Any function may take one as its first parameter. It is valid during the call.
//
// Accumulators of one name merge across the job, and must be of one kind. Only the
// attempt that succeeds counts. [JobExecutionResult.Accumulator] gives the results.
type RuntimeContext interface {
	// Subtask numbers this instance of the function, from 0 to below Parallelism.
	// Calls of one subtask never overlap.
	Subtask() int
	// Parallelism is the number of subtasks of the operator.
	Parallelism() int
	// Attempt counts the failed runs of the job before this one.
	Attempt() int
	// Superstep counts the steps of the enclosing loop from 1. It is 0 outside a loop.
	Superstep() int
	// JobName is the name that the job was given.
	JobName() string

	// JobParameter returns one of pipeline.global-job-parameters, or "".
	JobParameter(name string) string
	// JobParameters returns a copy of them all.
	JobParameters() map[string]string
	// CachedFile returns the local path of a file given to RegisterCachedFile.
	CachedFile(name string) (string, error)

	// AddLong adds to an int64 sum.
	AddLong(name string, n int64)
	// AddDouble adds to a float64 sum.
	AddDouble(name string, x float64)
	// AddMin offers a value to a float64 minimum.
	AddMin(name string, x float64)
	// AddMax offers a value to a float64 maximum.
	AddMax(name string, x float64)
	// AddAverage adds a value to a float64 mean.
	AddAverage(name string, x float64)
	// AddHistogram counts a value in a map[int]int64.
	AddHistogram(name string, value int)
}
