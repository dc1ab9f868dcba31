package engine

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// settle turns a finished job into what the next exchange tells Redis.
func (f *fetcher) settle(job *handler.Job, now time.Time) {
	keys := f.host.format.Keys()
	f.suspects.forget(job)
	switch job.Outcome {
	case handler.Succeeded:
		f.outbox.add(job.Tag, job.Writes)
		f.count(job, metrics.Succeeded)
		if f.log.Enabled(context.Background(), slog.LevelDebug) {
			f.log.Debug("job done", "class", job.Class, "id", job.ID, "attempt", job.Attempt(), "took", job.Took.String())
		}
	case handler.Failed:
		f.outbox.add(job.Tag, slices.Concat(job.Verdict.Writes, job.Writes))
		f.settleFailure(job, now)
	case handler.Returned:
		f.outbox.giveBack(job.Tag, append(keys.PushFront(job.List, job.Payload), job.Writes...))
		f.meters.Count(metrics.Returned)
	case handler.Yielded:
		f.outbox.add(job.Tag, append(keys.Push(job.List, job.Payload), job.Writes...))
		f.meters.Count(metrics.Returned)
	case handler.Crashed:
		f.outbox.giveBack(job.Tag, append(keys.PushFront(job.List, job.Crashed(false)), job.Writes...))
		f.meters.Count(metrics.Returned)
	}
}

func (f *fetcher) settleFailure(job *handler.Job, now time.Time) {
	verdict := job.Verdict
	outcome := metrics.Retried
	switch {
	case verdict.Failure.Class == retry.ClassExpired:
		outcome = metrics.Expired
	case verdict.Action == config.Dead:
		outcome = metrics.Dead
	case verdict.Action == config.Discard:
		outcome = metrics.Discarded
	}
	f.count(job, outcome)

	// A job that is beyond help, or that a rule drops, says nothing about what the others depend on.
	if !verdict.Hopeless && f.host.policy().Breaker.FailurePercent > 0 {
		f.outbox.totals.Troubled = append(f.outbox.totals.Troubled, job.ID)
		f.lastFailure = now
	}
	if f.log.Enabled(context.Background(), slog.LevelWarn) {
		attrs := []any{
			"class", job.Class, "id", job.ID, "attempt", job.Attempt(), "error_class", verdict.Failure.Class,
			"error", format.Clip(verdict.Failure.Message, maxLoggedMessage), "outcome", outcome.String(), "reason", verdict.Reason,
		}
		if verdict.Action == config.Retry {
			attrs = append(attrs, "retry_in", verdict.Delay().Round(time.Millisecond).String())
		}
		f.log.Warn("job failed", attrs...)
	}
}

const maxLoggedMessage = 2000

// count adds an attempt to every total.
func (f *fetcher) count(job *handler.Job, outcome metrics.Outcome) {
	failed := outcome != metrics.Succeeded
	f.meters.Count(outcome)
	f.heart.tally.Add(job.Class, job.Took, failed)
	f.outbox.totals.Finished++
	f.outbox.totals.Worked += job.Took
	if failed {
		f.outbox.totals.Failed++
	}
	f.lookAhead.observeJob(job.Took)
	if job.Doom != nil || job.Started.IsZero() {
		return
	}
	f.meters.Duration.Observe(job.Took.Seconds())
	if !job.EnqueuedAt.IsZero() {
		f.meters.Wait.Observe(max(0, job.Started.Sub(job.EnqueuedAt)+f.host.session.Skew()).Seconds())
	}
}
