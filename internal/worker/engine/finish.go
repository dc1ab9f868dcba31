package engine

import (
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// collect ends the jobs that the executor has finished.
func (l *loop) collect(now time.Time) {
	finished := l.host.swapFinished(l.finished[:0])
	l.lookAhead.advance(now)
	for _, job := range finished {
		if l.endHooks(job) {
			continue
		}
		if job.Outcome != outcome.Postponed || !l.keepsBack(job) {
			l.end(job, now)
		}
	}
	clear(finished)
	l.finished = finished
	if l.lastFailure.Equal(now) {
		l.recallLookAhead(now)
	}
}

// end is the one way in which a job leaves the worker. The next exchange carries out its outcome.
func (l *loop) end(job *handler.Job, now time.Time) {
	policy := l.host.Policy()
	end := outcomeOf(job)
	l.lanes.end(job, &end, now)
	switch {
	case l.permits.isUnrun(job):
		end.Role = format.InHooks
	case job.Outcome == outcome.Deferred:
	default:
		made := useOf(job, policy)
		if made == failed && l.newRevision.onTrial() {
			made = inconclusive // It must not stop the old revision.
		}
		l.permits.release(job, made, now)
		if made == failed {
			l.lastFailure = now
		}
		if l.suspects.forget(job) {
			end.Role = format.AsSuspect
		}
	}
	if job.Outcome == outcome.Interrupted || job.Outcome == outcome.Yielded {
		end.Expires = job.Unrun == nil && retry.ExpireAfter(policy, job.Class) > 0
	}
	l.inFlight--
	l.outbox.add(ended{job.Tag, end, job.Change})
	if l.endsCancelled(job, &end) {
		l.countCancelled(job, &end)
		return
	}
	if l.newRevision.running.Trial != "" {
		l.newRevision.count(job, now, l.host.session.Skew())
	}
	l.count(job)
	l.logEnd(job)
}

func outcomeOf(job *handler.Job) outcome.Outcome {
	return outcome.Outcome{Kind: job.Outcome, Job: &job.Job, Report: job.Report, EnqueuedAgain: job.EnqueuedAgain, Writes: job.Writes}
}

// useOf says what a job made of its permit. Only the app's own work tells the breaker
// anything: not a follow-up, and not a failure that is known to lie with the job itself.
func useOf(job *handler.Job, policy *config.Policy) use {
	switch kind := job.Outcome; {
	case kind == outcome.Returned, kind == outcome.Postponed, kind == outcome.Unreadable:
		return unstarted
	case policy.Breaker.FailurePercent == 0, job.IsFollowUp(policy):
		return inconclusive
	case kind == outcome.Succeeded:
		return succeeded
	case (kind == outcome.Failed || kind == outcome.Rescued) && !job.Report.OwnFault:
		return failed
	default:
		return inconclusive
	}
}
