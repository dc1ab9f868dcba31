package config

import (
	"slices"
	"time"
)

// Settings are what can change under a running worker. They travel through Redis.
type Settings struct {
	Paused   bool     `json:"paused,omitempty"`
	Limits   Limits   `json:"limits,omitzero"`
	Policy   Policy   `json:"policy,omitzero"`
	Fairness Fairness `json:"fairness,omitzero"`
	Rollout  Rollout  `json:"rollout,omitzero"`
	// KeepFinished applies to the jobs that leave no other trace.
	KeepFinished KeepFinished `json:"keepFinished,omitempty"`
	// SortedLists are the Queue's lists, if it uses lanes. A pod of an older revision may have others, and must leave those alone.
	SortedLists []List `json:"sortedLists,omitempty"`
	// ListPatterns stops the workers that would take a pattern such as `eu_*` for a list's name.
	ListPatterns bool `json:"listPatterns,omitempty"`
	// Withheld is Queue.Withheld, as the operator has decided it.
	Withheld []string `json:"withheld,omitempty"`
}

// Policy decides what becomes of a failed job. The zero value is the format's stock behaviour.
type Policy struct {
	Retries
	Rules       []Rule   `json:"rules,omitempty"`
	OnExhausted *Enqueue `json:"onExhausted,omitempty"`
	Breaker     Breaker  `json:"breaker,omitzero"`
	SweepFailed bool     `json:"sweepFailed,omitempty"`
	DeadJobs    DeadJobs `json:"deadJobs,omitzero"`
}

// HasTimeouts reports whether a rule sets one.
func (p *Policy) HasTimeouts() bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return rule.Timeout != 0 })
}

// DeadJobs bounds the dead set. Zero values defer to the app, and then to the default.
type DeadJobs struct {
	MaxJobs int           `json:"maxJobs,omitempty"`
	MaxAge  time.Duration `json:"maxAge,omitempty"`
}

// Retries are the settings that a policy and its rules share. Zero values defer to the next level.
type Retries struct {
	MaxRetries *int          `json:"maxRetries,omitempty"`
	RetryFor   time.Duration `json:"retryFor,omitempty"`
	Backoff    *Backoff      `json:"backoff,omitempty"`
	// ExpireAfter is how long a job may wait in its list and still be run.
	ExpireAfter time.Duration `json:"expireAfter,omitempty"`
}

// Action is what happens to a failed job.
type Action string

// The actions. A rule with none retries.
const (
	Retry   Action = "Retry"
	Dead    Action = "Dead"
	Discard Action = "Discard"
)

// Rule overrides the policy for the classes and errors that it matches. An empty list matches all.
type Rule struct {
	Retries
	Classes []string `json:"classes,omitempty"`
	Errors  []string `json:"errors,omitempty"`
	Action  Action   `json:"action,omitempty"`
	// Timeout is how long a job of these classes may run, in place of Worker.JobTimeout.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// OnlyTimes reports whether the rule sets a timeout and nothing else. It then has no say in a failure, and hides no later rule.
func (r *Rule) OnlyTimes() bool { return r.Timeout != 0 && r.Action == "" && r.Retries == Retries{} }

// Backoff has at most one curve. With none, it is Sidekiq's.
type Backoff struct {
	Constant    *time.Duration  `json:"constant,omitempty"`
	Linear      *time.Duration  `json:"linear,omitempty"`
	Exponential *Exponential    `json:"exponential,omitempty"`
	Steps       []time.Duration `json:"steps,omitempty"`
	Max         time.Duration   `json:"max,omitempty"`
	// JitterPercent adds up to this share of the delay. Nil means none on a
	// declared curve, and Sidekiq's own jitter on Sidekiq's curve.
	JitterPercent *int `json:"jitterPercent,omitempty"`
}

// Exponential multiplies the delay by Factor at each retry.
type Exponential struct {
	Initial time.Duration `json:"initial"`
	Factor  float64       `json:"factor"`
}

// Enqueue names a job to push.
type Enqueue struct {
	Class string `json:"class"`
	// List defaults to the dead job's own.
	List string `json:"list,omitempty"`
}

// Breaker stops the fleet when too many jobs fail. The zero value never opens.
type Breaker struct {
	FailurePercent int           `json:"failurePercent"`
	MinJobs        int           `json:"minJobs"`
	Window         time.Duration `json:"window"`
	OpenFor        time.Duration `json:"openFor"`
}
