package format

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/text"
)

// The trail is edited as text, like the payload, so that fields from a later release survive.

// CrashRole is what a job was doing when its process died.
type CrashRole uint8

const (
	// AmongOthers is the usual role: nothing says which job, if any, caused the crash.
	AmongOthers CrashRole = iota
	// AsSuspect means that the job was its worker's one running suspect.
	AsSuspect
	// InHooks means that the job was not to run, and only its failure hooks were left.
	InHooks
)

// Fields that say nothing once a run has come to an end of its own.
var (
	noCrashes = []field{{key: "crashes"}, {key: "suspect_crashes"}, {key: "hook_crashes"}}
	noStart   = field{key: "started"}
)

func started(yes bool) field {
	if yes {
		return field{"started", "true"}
	}
	return noStart
}

// Crashed returns the payload with one more crash on its trail.
func (j *Job) Crashed(role CrashRole) string {
	more := func(key string, count int) field { return field{key, strconv.Itoa(count + 1)} }
	marks := j.Marks()
	changes := []field{more("crashes", marks.Crashes)}
	switch role {
	case AsSuspect:
		changes = append(changes, more("suspect_crashes", marks.SuspectCrashes))
	case InHooks:
		changes = []field{more("hook_crashes", marks.HookCrashes)}
	case AmongOthers:
	}
	return edit(j.Payload, j.editTrail(changes...))
}

// Interrupted returns the payload of a job that was stopped. If it expires, it remembers having started.
func (j *Job) Interrupted(expires bool) string {
	if !expires {
		return j.Payload
	}
	return edit(j.Payload, j.editTrail(started(true)))
}

// Yielded is Interrupted for a job that stopped by itself, and so has shown that it does not crash.
func (j *Job) Yielded(expires bool) string {
	if !expires && j.trail == "" {
		return j.Payload
	}
	return edit(j.Payload, j.editTrail(append(noCrashes, started(expires))...))
}

// Postponed returns the payload with which a job waits in the scheduled set for another revision.
func (j *Job) Postponed() string {
	count := field{"postponed", strconv.Itoa(j.Marks().Postponed + 1)}
	return edit(j.Payload, field{"queue", quote(j.List)}, j.editTrail(count, newNonce()))
}

func newNonce() field { return field{"nonce", quote(NewID()[:12])} }

// freshTrail returns the trail of a job that a person runs again.
func (j *Job) freshTrail() field { return j.editTrail(append(noCrashes, noStart)...) }

// record returns the trail with the reported attempt added.
func (j *Job) record(r Report) field {
	history := j.history()
	attempt := j.attemptAfter(history, r)
	if excess := len(history) + 1 - MaxHistory; excess > 0 {
		history = slices.Delete(history, 1, 1+excess)
	}
	history = append(history, encode(attempt))

	changes := append([]field{{"history", "[" + strings.Join(history, ",") + "]"}, noStart}, noCrashes...)
	if r.Failure.Unrun {
		// The crashes may be why it is dead, so their count stays on show.
		changes = slices.DeleteFunc(changes, func(f field) bool { return f.key == "crashes" })
	}
	if !gjson.Get(j.trail, "nonce").Exists() {
		changes = append(changes, newNonce())
	}
	return j.editTrail(changes...)
}

// AttemptOf returns what the job's history would keep of a failure.
func (j *Job) AttemptOf(r Report) Attempt { return j.attemptAfter(j.history(), r) }

func (j *Job) attemptAfter(history []string, r Report) Attempt {
	due := j.EnqueuedAt
	if last, found := lastOf(history); found {
		due = last.DueAfter(due)
	}
	return Attempt{
		Number: j.Failures + 1,
		Due:    tidy(due), Started: tidy(r.Started), Failed: tidy(r.Failed),
		Worker:     r.Worker.Name,
		ErrorClass: text.Cut(r.Failure.Class, maxClass), Message: text.Cut(r.Failure.Message, maxHistoryMessage),
		Action: r.Action, Reason: r.Reason, Backoff: r.Backoff, Jitter: r.Jitter,
	}
}

// LastAttempt returns the latest failed attempt, if one can be read.
func (j *Job) LastAttempt() (last Attempt, found bool) { return lastOf(j.history()) }

// history returns the JSON of each attempt.
func (j *Job) history() (attempts []string) {
	for _, attempt := range gjson.Get(j.trail, "history").Array() {
		attempts = append(attempts, attempt.Raw)
	}
	return attempts
}

func lastOf(history []string) (Attempt, bool) {
	if len(history) == 0 {
		return Attempt{}, false
	}
	var last Attempt
	err := json.Unmarshal([]byte(history[len(history)-1]), &last)
	return last, err == nil
}

// editTrail returns the payload's trail field after the changes. An empty trail is left out.
func (j *Job) editTrail(changes ...field) field {
	trail := j.trail
	if !strings.HasPrefix(trail, "{") {
		trail = "{}"
	}
	trail = edit(trail, changes...)
	if trail == "{}" {
		return field{key: trailField}
	}
	return field{trailField, trail}
}

func tidy(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
