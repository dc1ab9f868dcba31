package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// settle turns a finished job into what the next exchange tells Redis.
func (f *fetcher) settle(job *handler.Job, now time.Time) {
	end := outcome.Outcome{Kind: job.Outcome, Job: &job.Job, Report: job.Report, Writes: job.Writes}
	if f.suspects.chosen != nil && f.suspects.chosen.job == job {
		end.Role = format.AsSuspect
	}
	f.suspects.forget(job)
	f.outbox.add(job.Tag, end, f.host.format)
	switch job.Outcome {
	case outcome.Succeeded:
		f.count(job, metrics.Succeeded)
		if f.log.Enabled(context.Background(), slog.LevelDebug) {
			f.log.Debug("job done", "class", job.Class, "id", job.ID, "attempt", job.Attempt(), "took", job.Took.String())
		}
	case outcome.Failed, outcome.Rescued:
		f.settleFailure(job, now)
	default:
		f.meters.Count(metrics.Returned)
	}
}

func (f *fetcher) settleFailure(job *handler.Job, now time.Time) {
	verdict := job.Report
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
	if !verdict.OwnFault && f.host.policy().Breaker.FailurePercent > 0 {
		f.outbox.totals.Troubled = append(f.outbox.totals.Troubled, job.ID)
		f.lastFailure = now
	}
	if f.log.Enabled(context.Background(), slog.LevelWarn) {
		attrs := []any{
			"class", job.Class, "id", job.ID, "attempt", job.Attempt(), "error_class", verdict.Failure.Class,
			"error", text.Cut(verdict.Failure.Message, maxLoggedMessage), "outcome", outcome.String(), "reason", verdict.Reason,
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
	if job.Unrun != nil || job.Started.IsZero() {
		return
	}
	f.meters.Duration.Observe(job.Took.Seconds())
	if !job.EnqueuedAt.IsZero() {
		f.meters.Wait.Observe(max(0, job.Started.Sub(job.EnqueuedAt)+f.host.session.Skew()).Seconds())
	}
}
