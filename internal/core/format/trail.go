package format

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
)

// trailField is the one field that Drover adds to a payload.
const trailField = "drover"

// Limits on the history.
const (
	// MaxHistory attempts are kept: the first, and the latest ones.
	MaxHistory        = 30
	maxHistoryMessage = 200
)

// Trail is what has happened to a job. It lives in the payload, so it moves
// and expires with the job, and costs nothing until something goes wrong.
// It also has a nonce, which keeps equal payloads apart in a sorted set.
type Trail struct {
	Marks
	History []Attempt
}

// Marks are the part of a trail that decides whether a job starts, and how.
type Marks struct {
	// Crashes counts the processes that have died holding the job since a run of it last ended.
	Crashes int
	// SuspectCrashes counts those of them that died AsSuspect.
	SuspectCrashes int
	// HookCrashes counts the workers that died InHooks.
	HookCrashes int
	// Postponed counts the times that a revision has not known its class.
	Postponed int
	// Started means that the job was stopped after it had started in time.
	Started bool
	// FollowUp means that onExhausted enqueued the job.
	FollowUp bool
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

// UnmarshalJSON accepts a delay with an exponent, which is how Lua's cjson writes a long one.
func (a *Attempt) UnmarshalJSON(text []byte) error {
	type plain Attempt
	read := struct {
		*plain
		Backoff float64 `json:"backoff_ns"`
		Jitter  float64 `json:"jitter_ns"`
	}{plain: (*plain)(a)}
	err := json.Unmarshal(text, &read)
	a.Backoff, a.Jitter = time.Duration(read.Backoff), time.Duration(read.Jitter)
	if err == nil && a.NextDue().Year() > 9999 {
		return errors.New("the next attempt is due at a time that JSON cannot hold")
	}
	return err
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

// HasTrail reports whether anything has happened to the job.
func (j *Job) HasTrail() bool { return j.trail != "" }

// Marks returns the job's marks, without the cost of reading its history.
func (j *Job) Marks() (marks Marks) {
	if j.trail == "" {
		return marks
	}
	count := func(value gjson.Result) int { return int(max(0, min(value.Int(), maxFailures))) }
	gjson.Parse(j.trail).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "crashes":
			marks.Crashes = count(value)
		case "suspect_crashes":
			marks.SuspectCrashes = count(value)
		case "hook_crashes":
			marks.HookCrashes = count(value)
		case "postponed":
			marks.Postponed = count(value)
		case "started":
			marks.Started = value.Bool()
		case "follow_up":
			marks.FollowUp = value.Bool()
		}
		return true
	})
	return marks
}

// HasFailed reports whether an attempt has failed, even one from before a retry by hand, which counts Failures afresh.
func (j *Job) HasFailed() bool {
	return j.Failures > 0 || j.trail != "" && gjson.Get(j.trail, "history.0").Exists()
}

// HasHadTrouble reports whether the job has failed or crashed before, even if ActiveJob has enqueued it anew.
func (j *Job) HasHadTrouble() bool {
	return j.Failures > 0 || j.Marks().Crashes > 0 || gjson.Get(j.Args, "0.executions").Int() > 0
}

// HasExpired reports whether the job has waited too long to run. One that may have started in time never has.
func (j *Job) HasExpired(policy *config.Policy, now time.Time) bool {
	limit := retry.ExpireAfter(policy, j.Class)
	if limit == 0 || j.EnqueuedAt.IsZero() || now.Sub(j.EnqueuedAt) <= limit {
		return false
	}
	marks := j.Marks()
	return !marks.Started && marks.Crashes == 0
}

// IsFollowUp reports whether the job is there to report another's death. Follow-ups
// from release 0.1.0 carry no mark, and are known only by the policy's class.
func (j *Job) IsFollowUp(policy *config.Policy) bool {
	return policy.OnExhausted != nil && policy.OnExhausted.Class == j.Class || j.Marks().FollowUp
}

// Trail returns the job's trail. What cannot be read of it counts as empty.
func (j *Job) Trail() Trail {
	if j.trail == "" {
		return Trail{}
	}
	trail := Trail{Marks: j.Marks()}
	_ = json.Unmarshal([]byte(gjson.Get(j.trail, "history").Raw), &trail.History) // A damaged trail must not stop the job.
	return trail
}
