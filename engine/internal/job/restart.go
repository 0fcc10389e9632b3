package job

import (
	"math/rand/v2"
	"slices"
	"time"
)

// The kinds of restart strategy, as Flink's configuration spells them.
const (
	NoRestart        = "none"
	FixedDelay       = "fixed-delay"
	FailureRate      = "failure-rate"
	ExponentialDelay = "exponential-delay"
)

// Restart says whether and when a failed job runs again. Its fields are engine.RestartStrategy's.
type Restart struct {
	Kind       string
	Attempts   int
	Delay      time.Duration
	Interval   time.Duration
	MaxDelay   time.Duration
	Multiplier float64
	Jitter     float64
}

// Allowed reports whether a job may ever restart.
func (r Restart) Allowed() bool { return r.Kind != "" && r.Kind != NoRestart && r.Attempts > 0 }

// A Backoff applies a strategy to the failures of one job.
type Backoff struct {
	Restart
	failures []time.Time // those that still count
	delay    time.Duration
}

// Failed notes a failure, and says whether to restart and after how long.
func (b *Backoff) Failed(now time.Time) (delay time.Duration, restart bool) {
	switch b.Kind {
	case FailureRate:
		b.failures = slices.DeleteFunc(b.failures, func(t time.Time) bool { return now.Sub(t) > b.Interval })
	case ExponentialDelay:
		if n := len(b.failures); n > 0 && now.Sub(b.failures[n-1])-b.delay > b.Interval {
			b.failures = nil
		}
	}
	b.failures = append(b.failures, now)
	restart = b.Allowed() && len(b.failures) <= b.Attempts
	if b.Kind != ExponentialDelay {
		return b.Delay, restart
	}
	if len(b.failures) == 1 {
		b.delay = b.Delay
	} else {
		b.delay = time.Duration(min(float64(b.delay)*b.Multiplier, float64(b.MaxDelay)))
	}
	return min(time.Duration(float64(b.delay)*(1+b.Jitter*(2*rand.Float64()-1))), b.MaxDelay), restart
}
