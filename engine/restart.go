package engine

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/job"
)

// A RestartStrategy says whether and when a failed job runs again, from its start.
// A failed attempt leaves no rows, files or accumulator counts behind.
// The zero value is the default, which is not to restart.
type RestartStrategy struct {
	Kind       string        // "none", "fixed-delay", "failure-rate" or "exponential-delay"
	Attempts   int           // restarts in all; within an Interval for the last two kinds
	Delay      time.Duration // before a restart; before the first, for exponential-delay
	Interval   time.Duration // how long a failure counts
	MaxDelay   time.Duration
	Multiplier float64
	Jitter     float64 // the share of a delay by which it may vary
}

// NoRestart lets the first failure end the job.
func NoRestart() RestartStrategy { return RestartStrategy{Kind: job.NoRestart} }

// FixedDelayRestart restarts a job up to so many times, each after delay.
func FixedDelayRestart(attempts int, delay time.Duration) RestartStrategy {
	return RestartStrategy{Kind: job.FixedDelay, Attempts: attempts, Delay: delay}
}

// FailureRateRestart restarts a job after delay, until it has failed more than maxFailures times within interval.
func FailureRateRestart(maxFailures int, interval, delay time.Duration) RestartStrategy {
	return RestartStrategy{Kind: job.FailureRate, Attempts: maxFailures, Interval: interval, Delay: delay}
}

// ExponentialDelayRestart restarts a job without end, unless Attempts is lowered. The delay grows by multiplier
// from initial to maxDelay, varies by the share jitter, and starts again once a run has lasted resetAfter.
func ExponentialDelayRestart(initial, maxDelay time.Duration, multiplier float64, resetAfter time.Duration, jitter float64) RestartStrategy {
	return RestartStrategy{
		Kind: job.ExponentialDelay, Attempts: math.MaxInt32,
		Delay: initial, MaxDelay: maxDelay, Multiplier: multiplier, Interval: resetAfter, Jitter: jitter,
	}
}

// String describes the strategy.
func (r RestartStrategy) String() string {
	switch r.Kind {
	case job.FixedDelay:
		return fmt.Sprintf("fixed-delay: up to %d restarts, each after %v", r.Attempts, r.Delay)
	case job.FailureRate:
		return fmt.Sprintf("failure-rate: up to %d failures in %v, restarting after %v", r.Attempts, r.Interval, r.Delay)
	case job.ExponentialDelay:
		return fmt.Sprintf("exponential-delay: from %v to %v, times %v", r.Delay, r.MaxDelay, r.Multiplier)
	}
	return "no restart"
}

func (r RestartStrategy) check() error {
	switch _, known := restartDefaults(r.Kind); {
	case !known && r.Kind != "":
		return fmt.Errorf("unknown restart strategy %q: the kinds are none, fixed-delay, failure-rate and exponential-delay", r.Kind)
	case r.Attempts < 0 || r.Delay < 0:
		return errors.New("the number of restarts and the delay must not be negative")
	case r.Kind == job.FailureRate && r.Interval <= 0:
		return errors.New("the interval of a failure rate must be positive")
	case r.Kind == job.ExponentialDelay && !(r.MaxDelay >= r.Delay && r.Multiplier >= 1 && r.Jitter >= 0 && r.Jitter <= 1):
		return errors.New("an exponential delay needs a greatest delay no less than the first, a multiplier of at least 1, and a jitter from 0 to 1")
	}
	return nil
}

// RestartStrategy returns the strategy of the environment's jobs.
func (e *Environment) RestartStrategy() RestartStrategy { return e.current().restart }

// SetRestartStrategy changes it.
func (e *Environment) SetRestartStrategy(r RestartStrategy) error {
	return e.change("SetRestartStrategy", func(s *settings) error {
		s.restart = r
		return r.check()
	})
}

// NumberOfExecutionRetries is the strategy's number of restarts, or -1 if none has been set.
func (e *Environment) NumberOfExecutionRetries() int {
	if r := e.RestartStrategy(); r.Kind != "" {
		return r.Attempts
	}
	return -1
}

// SetNumberOfExecutionRetries restarts a failed job up to n times, at once. 0 is none, and -1 the default.
func (e *Environment) SetNumberOfExecutionRetries(n int) error {
	switch {
	case n < -1:
		return fmt.Errorf("SetNumberOfExecutionRetries: the number is %d, and must be 0 or more, or -1 for the default", n)
	case n == -1:
		return e.SetRestartStrategy(RestartStrategy{})
	case n == 0:
		return e.SetRestartStrategy(NoRestart())
	}
	return e.SetRestartStrategy(FixedDelayRestart(n, 0))
}

// restartDefaults returns the strategy that Flink's configuration gives for a kind, in any of its spellings.
func restartDefaults(kind string) (RestartStrategy, bool) {
	switch strings.ReplaceAll(strings.ToLower(strings.TrimSpace(kind)), "-", "") {
	case "none", "off", "disable":
		return NoRestart(), true
	case "fixeddelay":
		return FixedDelayRestart(1, time.Second), true
	case "failurerate":
		return FailureRateRestart(1, time.Minute, time.Second), true
	case "exponentialdelay":
		return ExponentialDelayRestart(time.Second, time.Minute, 1.5, time.Hour, 0.1), true
	}
	return RestartStrategy{}, false
}

// A restartKey is a configuration key for one field of a strategy.
type restartKey struct {
	kind, name string
	field      any // *int, *float64 or *time.Duration
}

const restartPrefix, restartType = "restart-strategy", "restart-strategy.type"

func (k restartKey) String() string { return restartPrefix + "." + k.kind + "." + k.name }

func (r *RestartStrategy) keys() []restartKey {
	return []restartKey{
		{job.FixedDelay, "attempts", &r.Attempts}, {job.FixedDelay, "delay", &r.Delay},
		{job.FailureRate, "max-failures-per-interval", &r.Attempts}, {job.FailureRate, "failure-rate-interval", &r.Interval},
		{job.FailureRate, "delay", &r.Delay},
		{job.ExponentialDelay, "initial-backoff", &r.Delay}, {job.ExponentialDelay, "max-backoff", &r.MaxDelay},
		{job.ExponentialDelay, "backoff-multiplier", &r.Multiplier}, {job.ExponentialDelay, "reset-backoff-threshold", &r.Interval},
		{job.ExponentialDelay, "jitter-factor", &r.Jitter}, {job.ExponentialDelay, "attempts-before-reset-backoff", &r.Attempts},
	}
}

func restartKeyNames() []string {
	all := []string{restartType, restartPrefix}
	for _, key := range new(RestartStrategy).keys() {
		all = append(all, key.String())
	}
	return all
}

// configure applies the restart keys of config. Without a type, the keys given imply it.
func (r *RestartStrategy) configure(config Configuration) error {
	kind, stated := config[restartType]
	if !stated {
		kind, stated = config[restartPrefix]
	}
	for _, key := range r.keys() {
		if _, given := config[key.String()]; given && !stated {
			if kind != "" && kind != key.kind {
				return fmt.Errorf("there are keys for both %s and %s: choose one with %s", kind, key.kind, restartType)
			}
			kind = key.kind
		}
	}
	if kind == "" && !stated {
		return nil
	}
	defaults, known := restartDefaults(kind)
	if !known {
		return fmt.Errorf("%s: %q is not none, fixed-delay, failure-rate or exponential-delay", restartType, kind)
	}
	if defaults.Kind != r.Kind {
		*r = defaults
	}
	for _, key := range r.keys() {
		if value, given := config[key.String()]; given && key.kind == r.Kind {
			if err := key.set(value); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return r.check()
}

func (k restartKey) set(value string) (err error) {
	switch field := k.field.(type) {
	case *int:
		*field, err = parseInt(value, 0, math.MaxInt32)
	case *time.Duration:
		*field, err = parseDuration(value)
	case *float64:
		if *field, err = strconv.ParseFloat(strings.TrimSpace(value), 64); err != nil {
			err = fmt.Errorf("%q is not a number", value)
		}
	}
	return err
}

func (r *RestartStrategy) configuration() Configuration {
	config := Configuration{}
	if r.Kind != "" {
		config[restartType] = r.Kind
	}
	for _, key := range r.keys() {
		if key.kind != r.Kind {
			continue
		}
		switch field := key.field.(type) {
		case *int:
			config[key.String()] = fmt.Sprint(*field)
		case *time.Duration:
			config[key.String()] = field.String()
		case *float64:
			config[key.String()] = fmt.Sprint(*field)
		}
	}
	return config
}
