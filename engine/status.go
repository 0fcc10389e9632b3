package engine

import "time"

// The states of a job, as Flink spells them.
const (
	JobRunning    = "RUNNING"
	JobRestarting = "RESTARTING"
	JobFinished   = "FINISHED"
	JobFailed     = "FAILED"
	JobCanceled   = "CANCELED"
)

// A JobStatus is a snapshot of a job.
type JobStatus struct {
	ID, Name  string
	State     string // JobRunning, JobFinished and so on
	Failure   string // of the last attempt that failed
	Attempt   int
	Started   time.Time
	Elapsed   time.Duration
	Operators []OperatorStatus // inputs come before the operators that read them
}

// An OperatorStatus holds the figures of one operator in a job's current attempt.
type OperatorStatus struct {
	ID           int
	Name, Detail string
	Inputs       []int         // by ID
	Rows         int64         // given out, or taken by a sink
	Time         time.Duration // summed over the workers
}
