package format

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
)

// trailField is the one field that Drover adds to a payload.
const trailField = "drover"

// Limits on what is recorded about a failure.
const (
	// MaxHistory attempts are kept: the first, and the latest ones.
	MaxHistory        = 30
	maxHistoryMessage = 200
	maxClass          = 200
	// maxMessage is Sidekiq's own limit, in characters.
	maxMessage       = 10_000
	maxBacktrace     = 200
	maxBacktraceLine = 1_000
)

// Trail is what has happened to a job. It lives in the payload, so it moves
// and expires with the job, and costs nothing until something goes wrong.
type Trail struct {
	// Nonce keeps equal payloads apart in a sorted set.
	Nonce string `json:"nonce,omitempty"`
	// Crashes counts the workers that died holding the job.
	Crashes int `json:"crashes,omitempty"`
	// SuspectCrashes counts those that died running it as their one suspect.
	SuspectCrashes int       `json:"suspect_crashes,omitempty"`
	History        []Attempt `json:"history,omitempty"`
}

// Attempt is one failed run.
type Attempt struct {
	// Number counts from 1.
	Number int `json:"attempt"`
	// Due and Started are zero where they are not known.
	Due     time.Time `json:"due,omitzero"`
	Started time.Time `json:"started,omitzero"`
	Failed  time.Time `json:"failed"`
	Worker  string    `json:"worker,omitempty"`

	ErrorClass string `json:"error_class"`
	Message    string `json:"message,omitempty"`

	Action  config.Action `json:"action"`
	Reason  string        `json:"reason"`
	Backoff time.Duration `json:"backoff_ns,omitempty"`
	Jitter  time.Duration `json:"jitter_ns,omitempty"`
}

// NextDue is when the retry after this attempt was to run.
func (a Attempt) NextDue() time.Time { return a.Failed.Add(a.Backoff + a.Jitter) }

// DueAfter is when the run after this attempt fell due, given when it entered its
// list. That is later than planned if promotion was late, and earlier if it was retried by hand.
func (a Attempt) DueAfter(enqueued time.Time) time.Time {
	if planned := a.NextDue(); a.Action == config.Retry && (enqueued.IsZero() || planned.Before(enqueued)) {
		return planned
	}
	return enqueued
}

// Report is a failed attempt and the decision on it.
type Report struct {
	Failure         retry.Failure
	Decision        retry.Decision
	Worker          Process
	Started, Failed time.Time
	Retention       Retention
}

// RetryDue is when the job's next run was to start, if it is a retry.
func (t Trail) RetryDue() (due time.Time, planned bool) {
	if n := len(t.History); n > 0 && t.History[n-1].Action == config.Retry {
		return t.History[n-1].NextDue(), true
	}
	return time.Time{}, false
}

// HasTrail reports whether anything has happened to the job.
func (j *Job) HasTrail() bool { return j.trail != "" }

// Trail returns the job's trail. What cannot be read of it counts as empty.
func (j *Job) Trail() Trail {
	if j.trail == "" {
		return Trail{}
	}
	var trail Trail
	_ = json.Unmarshal([]byte(j.trail), &trail) // A damaged trail must not stop the job.
	return trail
}

// Crashed returns the payload with one more crash on its trail.
func (j *Job) Crashed(asSuspect bool) string {
	trail := j.Trail()
	trail.Crashes++
	if asSuspect {
		trail.SuspectCrashes++
	}
	return edit(j.Payload, field{trailField, encode(trail)})
}

// pardon returns the trail field of a job that gets a fresh start.
func (j *Job) pardon() field {
	if j.trail == "" {
		return field{key: trailField}
	}
	trail := j.Trail()
	trail.Crashes, trail.SuspectCrashes = 0, 0
	return field{trailField, encode(trail)}
}

// record returns the trail field with the reported attempt added.
func (j *Job) record(r Report) field {
	trail := j.Trail()
	trail.Nonce = cmp.Or(trail.Nonce, NewID()[:12])
	// The verdict on a crashing job is in; a retry by hand starts a new trial.
	trail.SuspectCrashes = 0

	due := j.EnqueuedAt
	if n := len(trail.History); n > 0 {
		due = trail.History[n-1].DueAfter(due)
	}
	if excess := len(trail.History) + 1 - MaxHistory; excess > 0 {
		trail.History = slices.Delete(trail.History, 1, 1+excess)
	}
	trail.History = append(trail.History, Attempt{
		Number: j.Failures + 1,
		Due:    tidy(due), Started: tidy(r.Started), Failed: tidy(r.Failed),
		Worker:     r.Worker.Name,
		ErrorClass: Clip(r.Failure.Class, maxClass), Message: Clip(r.Failure.Message, maxHistoryMessage),
		Action: r.Decision.Action, Reason: r.Decision.Reason,
		Backoff: r.Decision.Backoff, Jitter: r.Decision.Jitter,
	})
	return field{trailField, encode(trail)}
}

func tidy(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

// backtrace returns at most limit of the failure's lines, never nil.
func (r Report) backtrace(limit int) []string {
	lines := make([]string, min(limit, maxBacktrace, len(r.Failure.Backtrace)))
	for i := range lines {
		lines[i] = Clip(r.Failure.Backtrace[i], maxBacktraceLine)
	}
	return lines
}

// Due is when the retry is to run.
func (r Report) Due() time.Time { return r.Failed.Add(r.Decision.Delay()) }
