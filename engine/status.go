package engine

import (
	"slices"
	"sync"
	"time"
)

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
	Calls        int64         // of the user's functions, which may come long before the first row
	Time         time.Duration // summed over the workers
}

// mostListed is how many jobs that have ended [Jobs] remembers.
const mostListed = 100

var listed struct {
	sync.Mutex
	jobs []*JobClient
}

func listJob(c *JobClient) {
	listed.Lock()
	defer listed.Unlock()
	listed.jobs = append(listed.jobs, c)
	if len(listed.jobs) > mostListed {
		if i := slices.IndexFunc(listed.jobs, func(c *JobClient) bool { return c.ctx.Err() != nil }); i >= 0 {
			listed.jobs = slices.Delete(listed.jobs, i, i+1)
		}
	}
}

// Jobs returns the process's running and recent jobs, oldest first.
func Jobs() []JobStatus {
	listed.Lock()
	defer listed.Unlock()
	all := make([]JobStatus, len(listed.jobs))
	for i, c := range listed.jobs {
		all[i] = c.status()
	}
	return all
}

func (c *JobClient) status() JobStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.job == nil {
		return c.final
	}
	return c.liveStatus()
}

// liveStatus describes a job that has not ended. The lock must be held.
func (c *JobClient) liveStatus() JobStatus {
	attempt := c.job.Current()
	restart := attempt.Status()
	status := JobStatus{
		ID: c.id, Name: c.name, State: JobRunning, Failure: restart.Failure, Attempt: restart.Restarts,
		Started: c.started, Elapsed: time.Since(c.started),
	}
	if restart.Restarting {
		status.State = JobRestarting
	}
	for _, op := range attempt.Operators {
		status.Operators = append(status.Operators, OperatorStatus{
			ID: op.ID, Name: op.Name, Detail: op.Detail, Inputs: op.Inputs,
			Rows: op.Rows.Load(), Calls: op.Called.Load(), Time: op.Time(),
		})
	}
	return status
}
