package inspect

import (
	"cmp"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
)

// Gap is the time before a run. Backoff, Jitter and Wait add up to it.
type Gap struct {
	// Backoff and Jitter are what the policy chose, and zero before a first run. Jitter can be negative.
	Backoff time.Duration `json:"backoff"`
	Jitter  time.Duration `json:"jitter"`
	// Wait is the time from being due to being started. It is zero where either is not known.
	Wait time.Duration `json:"wait"`
	// ByHand means that somebody retried the job. Backoff is then the time until they did.
	ByHand bool `json:"byHand,omitempty"`
}

// Total is the length of the gap.
func (g Gap) Total() time.Duration { return g.Backoff + g.Jitter + g.Wait }

// Step is one failed attempt, and the gap before it.
type Step struct {
	format.Attempt
	Gap Gap `json:"gap"`
	// Omitted counts the attempts just before this one that the history no longer has, or never had.
	Omitted int `json:"omitted,omitempty"`
	// Stock marks a failure that a stock worker recorded. Only its time and error are known.
	Stock bool `json:"stock,omitempty"`
}

// Took is how long the attempt ran, or zero if that is not known.
func (s Step) Took() time.Duration { return between(s.Started, s.Failed) }

// Cancelled reports whether a person ended the job, so that the step is no failure.
func (s Step) Cancelled() bool { return s.ErrorClass == retry.ClassCancelled }

// Timeline is a job's life so far.
type Timeline struct {
	Steps []Step `json:"steps"`
	// Next is the gap before the run that is under way, is to come or has succeeded, and otherwise zero.
	// Its Wait is the wait so far.
	Next Gap `json:"next"`
	// Due is when that run is or was due, or zero if that is not known.
	Due time.Time `json:"due,omitzero"`
	// Attempts counts those that have failed, so the next run is number Attempts+1.
	Attempts int `json:"attempts"`
	// Crashes counts the processes that have died holding the job since a run of it last ended.
	Crashes int `json:"crashes,omitempty"`
	// Notes say in sentences what the job's marks mean.
	Notes []string `json:"notes,omitempty"`
}

// stockClockSlack covers the whole seconds in which stock workers write times.
const stockClockSlack = time.Second

// Timeline explains the job as of now, which should be Redis's time.
func (j *FoundJob) Timeline(now time.Time) Timeline {
	trail := j.Trail()
	if j.Finished != nil {
		trail.History = j.Finished.History()
	}
	timeline := Timeline{Crashes: trail.Crashes, Notes: describeMarks(trail.Marks)}
	if j.Retried {
		timeline.Notes = append(timeline.Notes, "Resque's web UI has already retried this job, and kept this record. Retrying it runs it once more.")
	}
	var last format.Attempt
	add := func(step Step) {
		step.Omitted = max(0, step.Number-last.Number-1)
		if step.Omitted > 0 {
			last = format.Attempt{}
		}
		step.Gap = gapAfter(last, step.Due, step.Started)
		last = step.Attempt
		// A retry by hand gives an attempt back, so the stored numbers can repeat.
		timeline.Attempts += step.Omitted + 1
		step.Number = timeline.Attempts
		timeline.Steps = append(timeline.Steps, step)
	}
	for _, attempt := range trail.History {
		add(Step{Attempt: attempt})
	}
	if j.Finished == nil && j.failedAfter(last) {
		add(Step{Attempt: j.stockAttempt(last.Number), Stock: true})
	}
	timeline.Attempts = max(timeline.Attempts, j.Failures)
	if j.State == format.Dead || j.Finished != nil && j.Finished.Result != finished.Succeeded {
		return timeline
	}

	timeline.Due = cmp.Or(j.Due, last.DueAfter(j.EnqueuedAt))
	timeline.Next = gapAfter(last, timeline.Due, cmp.Or(j.Started, now))
	return timeline
}

func describeMarks(marks format.Marks) (notes []string) {
	if marks.FollowUp {
		notes = append(notes, "onExhausted enqueued this job to report another's death, so its own death starts no other.")
	}
	if marks.Crashes > 0 {
		notes = append(notes, "It was in a process that died, "+text.Count(marks.Crashes, "time")+". That spends no attempt.")
	}
	if marks.SuspectCrashes > 0 {
		notes = append(notes, "It was the only suspect running in "+text.Count(marks.SuspectCrashes, "crash")+", so it may be the cause.")
	}
	if marks.HookCrashes > 0 {
		notes = append(notes, "A process died while only its failure hooks were left to run, "+text.Count(marks.HookCrashes, "time")+".")
	}
	if marks.Started {
		notes = append(notes, "It started in time and was stopped, so expireAfter no longer applies to this run.")
	}
	return notes
}

// failedAfter reports whether the job's latest failure is missing from its history, as a stock worker's is.
func (j *FoundJob) failedAfter(last format.Attempt) bool {
	return j.Failure.Class+j.Failure.Message != "" &&
		(last.Failed.IsZero() || j.Sweepable || j.Failures > last.Number || j.FailedAt.Sub(last.Failed) > stockClockSlack)
}

func (j *FoundJob) stockAttempt(previous int) format.Attempt {
	attempt := format.Attempt{
		Number: max(j.Failures, previous+1), Failed: j.FailedAt, ErrorClass: j.Failure.Class, Message: j.Failure.Message,
	}
	switch j.State {
	case format.Dead:
		attempt.Action, attempt.Worker = config.Dead, format.WorkerName(j.Worker)
	case format.Retrying:
		attempt.Action, attempt.Backoff = config.Retry, between(j.FailedAt, j.Due)
	default:
	}
	return attempt
}

// dueSlack is the rounding between a due time in a payload and in a sorted set.
const dueSlack = time.Millisecond

func gapAfter(last format.Attempt, due, started time.Time) Gap {
	gap := Gap{Wait: between(due, started)}
	switch {
	case last.Action == "":
	case last.Action != config.Retry || !due.IsZero() && last.NextDue().Sub(due) > dueSlack:
		gap.ByHand, gap.Backoff = true, between(last.Failed, due)
	default:
		gap.Backoff, gap.Jitter = last.Backoff, last.Jitter
	}
	return gap
}

func between(from, to time.Time) time.Duration {
	if from.IsZero() || to.IsZero() {
		return 0
	}
	return max(0, to.Sub(from))
}
