package format

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
)

// RetryFacts follows Laravel's worker: a deadline sets the count of tries aside, and zero tries means no limit.
func (laravel) RetryFacts(job *Job) retry.Job {
	facts := retry.Job{Class: job.Class, Failures: job.Failures, NoRetriesAs: "tries = 1", DefaultDelay: new(time.Duration(0))}
	for _, attempt := range job.Trail().History {
		// A dead job that is run again counts from 1, in a window of its own.
		if job.Failures > 0 && (facts.FirstFailure.IsZero() || attempt.Number == 1) {
			facts.FirstFailure = attempt.Failed
		}
	}
	_, facts.Until = deadlineOf(job.Payload)
	if tries := ownTries(job.Payload); tries.Type != gjson.Null && facts.Until.IsZero() {
		facts.MaxRetries = new(cmp.Or(readCount(tries), maxFailures+2) - 1)
		if tries.Float() < 0 {
			facts.MaxRetries = new(0)
		}
	}
	if _, backoff := firstOf(job.Payload, "backoff", "delay"); backoff.Type != gjson.Null {
		facts.Delay = new(delayFrom(backoff.String(), job.Failures))
	}
	return facts
}

// firstOf returns the first of the fields that is not null, as PHP's ?? does.
func firstOf(payload string, keys ...string) (string, gjson.Result) {
	for _, key := range keys {
		if value := gjson.Get(payload, key); value.Type != gjson.Null {
			return key, value
		}
	}
	return "", gjson.Result{}
}

func deadlineOf(payload string) (key string, at time.Time) {
	key, value := firstOf(payload, "retryUntil", "timeoutAt")
	return key, readTime(value)
}

func ownTries(payload string) gjson.Result {
	if own := gjson.Get(payload, ownTriesField); own.Exists() {
		return own
	}
	return gjson.Get(payload, "maxTries")
}

// delayFrom picks from seconds such as "1,5,10". The last stands for all later attempts.
func delayFrom(steps string, earlier int) time.Duration {
	var step string
	for step = range strings.SplitSeq(steps, ",") {
		if earlier--; earlier < 0 {
			break
		}
	}
	return time.Duration(readCount(gjson.Parse(step))) * time.Second
}

func (l laravel) Fail(job *Job, r Report) (string, []Write) {
	attempts := job.Failures + 1
	changes := []field{l.identity(job.Payload, job.ID), {l.failures, strconv.Itoa(attempts)}, job.record(r)}
	switch r.Action {
	case config.Retry:
		changes = append(changes, field{key: deadField})
		// A stock worker fails a job unrun whose tries are spent.
		if tries := gjson.Get(job.Payload, "maxTries"); r.ByPolicy && tries.Raw != "0" && readCount(tries) <= attempts {
			changes = append(changes, field{"maxTries", strconv.Itoa(attempts + 1)}, field{ownTriesField, cmp.Or(ownTries(job.Payload).Raw, "null")})
		}
		payload := edit(job.Payload, changes...)
		return payload, l.Schedule(job.List, r.Due(), payload)
	case config.Dead:
		payload := edit(job.Payload, append(append(changes, restoreTries(job.Payload)...), deathOf(job.List, r))...)
		return payload, []Write{l.Dead.Add(r.Failed, payload)}
	default:
		return edit(job.Payload, changes...), nil
	}
}

// restoreTries undoes what Fail does for a policy.
func restoreTries(payload string) []field {
	if own := gjson.Get(payload, ownTriesField); own.Exists() {
		return []field{{"maxTries", own.Raw}, {key: ownTriesField}}
	}
	return nil
}

func deathOf(list string, r Report) field {
	return field{deadField, object(
		field{"queue", quote(list)},
		field{"at", quote(Score(r.Failed))},
		field{"class", quote(text.Cut(r.Failure.Class, maxClass))},
		field{"message", quote(text.Cut(r.Failure.Message, maxMessage))},
		field{"backtrace", encode(r.backtrace(maxBacktrace))},
		rowField(r.Row),
	)}
}

// Released returns the payload of a Laravel job that has asked to run again later.
func (j *Job) Released(r Report) string {
	attempts := j.Failures + 1
	if r.Waiting {
		attempts--
	}
	return edit(j.Payload, field{"attempts", strconv.Itoa(attempts)}, laravelStamp(attempts, r.Due()), field{key: deadField}, j.freshTrail())
}

// SetAside wraps the bytes, since they cannot say which list they were in.
func (l laravel) SetAside(job *Job, r Report) []Write {
	class := quote(retry.ClassUnreadable)
	return []Write{l.Dead.Add(r.Failed, object(
		field{l.id, quote(NewID())}, field{"displayName", class}, field{"job", class},
		field{"data", asArgs(job.Payload)}, field{l.failures, "0"}, deathOf(job.List, r),
	))}
}

func (l laravel) Open(from Collection, member, classPath string) (Entry, error) {
	entry := Entry{Member: member, Job: Job{Payload: member, List: from.List}}
	if err := l.Parse(&entry.Job, classPath); err != nil {
		entry.Failure = Unreadable(err)
		return entry, err
	}
	if from.State != Dead {
		entry.readLastFailure()
		return entry, nil
	}
	death := gjson.Get(member, deadField).Map()
	entry.List, entry.FailedAt = death["queue"].Str, readTime(death["at"])
	entry.Failure = retry.Failure{Class: death["class"].Str, Message: death["message"].Str}
	if death["backtrace"].IsArray() {
		entry.Failure.Backtrace = readBacktrace(death["backtrace"])
	}
	if entry.List == "" {
		return entry, errors.New("the dead job does not name its list")
	}
	return entry, nil
}

// Requeue gives a dead job all of its tries back, as queue:retry does. Only
// the app could work out a new deadline, so one that has passed is dropped.
func (l laravel) Requeue(job *Job, now time.Time) string {
	attempts := job.Failures
	if gjson.Get(job.Payload, deadField).Exists() {
		attempts = 0
	}
	changes := []field{job.freshTrail(), {l.failures, strconv.Itoa(attempts)}, laravelStamp(attempts, now), {key: deadField}}
	if key, until := deadlineOf(job.Payload); !until.IsZero() && !now.Before(until) {
		changes = append(changes, field{key, "null"})
	}
	return edit(job.Payload, changes...)
}
