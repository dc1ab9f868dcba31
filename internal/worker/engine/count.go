package engine

import (
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

func labelOf(job *handler.Job) metrics.Outcome {
	switch kind := job.Outcome; {
	case kind == outcome.Succeeded:
		return metrics.Succeeded
	case kind == outcome.Unreadable:
		return metrics.Unreadable
	case kind == outcome.Rescued && job.Report.Failure.Permanent:
		return metrics.Discarded
	case kind == outcome.Rescued:
		return metrics.Retried
	case kind == outcome.Released:
		return metrics.Released
	case kind != outcome.Failed:
		return metrics.Returned
	case job.Report.Failure.Class == retry.ClassExpired:
		return metrics.Expired
	case job.Report.Action == config.Dead:
		return metrics.Dead
	case job.Report.Action == config.Discard:
		return metrics.Discarded
	default:
		return metrics.Retried
	}
}

// count adds a job to every total. One that goes back to its list has made no attempt.
func (l *loop) count(job *handler.Job) {
	label := labelOf(job)
	l.meters.Count(label)
	if label == metrics.Released {
		// It has not finished, but the autoscaler has to allow for its time.
		l.outbox.totals.Worked += job.Took
	}
	if label == metrics.Returned || label == metrics.Released {
		return
	}
	isFailure := label != metrics.Succeeded
	l.heartbeat.tally.Add(job.Class, job.Took, isFailure)
	l.finishedJobs.add(job, l.host.session.Skew())
	l.outbox.totals.Finished++
	l.outbox.totals.Worked += job.Took
	if isFailure {
		l.outbox.totals.Failed++
		if l.lastFailed.repeats(job) {
			l.outbox.totals.Repeated++
		}
	}
	l.lookAhead.observeJob(job.Took)
	if job.Unrun != nil || job.Started.IsZero() {
		return
	}
	l.meters.Duration.Observe(job.Took.Seconds())
	if !job.EnqueuedAt.IsZero() {
		l.meters.Wait.Observe(max(0, job.Started.Sub(job.EnqueuedAt)+l.host.session.Skew()).Seconds())
	}
}

// lastFailed has the ids of the latest jobs to fail. It is too short to hold enough jobs to make a Queue Failing,
// so the retries of a few bad jobs count as repeats, and those of an outage do not.
type lastFailed [health.FailingJobs - 1]string

// repeats reports whether a job that has failed is a retry of one of those, and otherwise adds it.
func (last *lastFailed) repeats(job *handler.Job) bool {
	id := text.Cut(job.LastingID(), maxFailedID)
	// ActiveJob's retry_on enqueues a job anew, so each of its attempts is a first.
	mayBeRetry := job.Attempt() > 1 || job.Outcome == outcome.Rescued
	if mayBeRetry && id != "" && slices.Contains(last[:], id) {
		return true
	}
	copy(last[1:], last[:])
	last[0] = strings.Clone(id)
	return false
}
