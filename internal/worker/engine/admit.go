package engine

import (
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// admit reads the jobs of a reply, and sends each on its way. Unwanted jobs go straight back.
func (f *fetcher) admit(taken []store.Taken, now time.Time, unwanted bool) {
	if len(taken) == 0 {
		return
	}
	redisNow, policy := now.Add(f.host.session.Skew()), f.host.policy()
	runnable := make([]*handler.Job, 0, len(taken))
	for _, t := range taken {
		job := &handler.Job{Job: format.Job{Payload: t.Payload, List: t.List}, Host: f.host, Tag: t.Tag, Taken: now}
		if unwanted {
			job.Finish(outcome.Returned)
			continue
		}
		if err := f.host.format.Parse(&job.Job, f.cfg.Queue.ClassPath); err != nil {
			f.setAside(job, err, redisNow)
			continue
		}
		if job.ID == "" {
			job.ID = format.NewID()
		}
		if limit := retry.ExpireAfter(policy, job.Class); limit > 0 && !job.EnqueuedAt.IsZero() && redisNow.Sub(job.EnqueuedAt) > limit {
			job.Unrun = &retry.Failure{Class: retry.ClassExpired, Message: "the job was not started within " + limit.String(), Unrun: true}
		} else if job.HasTrail() && !f.readTrail(job, redisNow) {
			continue
		}
		runnable = append(runnable, job)
	}
	f.executor.Submit(runnable)
}

// readTrail deals with a job that has a past, and reports whether the executor can have it now.
func (f *fetcher) readTrail(job *handler.Job, redisNow time.Time) bool {
	trail := job.Trail()
	if last, found := job.LastAttempt(); found && trail.Crashes == 0 && redisNow.After(last.NextDue()) {
		f.meters.RetryLateness.Observe(redisNow.Sub(last.NextDue()).Seconds())
	}
	switch {
	case trail.SuspectCrashes >= fatalCrashes:
		job.Unrun = &retry.Failure{
			Class: retry.ClassCrashed, Unrun: true,
			Message: fmt.Sprintf("%d workers died holding the job, %d of them with no other suspect", trail.Crashes, trail.SuspectCrashes),
		}
	case trail.Crashes >= suspectCrashes:
		f.suspects.add(job, trail.SuspectCrashes > 0)
		return false
	}
	return true
}

func (f *fetcher) setAside(job *handler.Job, err error, redisNow time.Time) {
	f.log.Error("payload set aside in the dead set", "list", job.List, "bytes", len(job.Payload), "error", err)
	f.outbox.add(job.Tag, outcome.OfUnreadable(&job.Job, err, f.host.session.Process(), redisNow), f.host.format)
	f.held--
	f.count(job, metrics.Unreadable)
}
