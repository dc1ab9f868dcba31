package php

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// statusTimeout is how long a job waits to be marked as running.
const statusTimeout = 250 * time.Millisecond

func (r *Runner) markRunning(ctx context.Context, job *handler.Job) {
	if writes := r.keys.SetStatus(&job.Job, format.StatusRunning, "", job.Started); writes != nil {
		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		_ = r.store.Apply(ctx, writes) // The job runs without it, and its outcome brings the next status.
	}
}

// setFailureStatus follows the decision on a failure, and reports whether it is the job's last.
func (r *Runner) setFailureStatus(job *handler.Job) (final bool) {
	final, status := job.Report.Action != config.Retry, format.StatusWaiting
	if final {
		status = format.StatusFailed
	}
	r.setStatus(job, status, "")
	return final
}

func (r *Runner) setStatus(job *handler.Job, status format.Status, result string) {
	job.Writes = r.keys.SetStatus(&job.Job, status, result, time.Now())
}

// hasEndStatus reports whether a job that called exit has marked itself as failed or complete, which then stands.
func (r *Runner) hasEndStatus(ctx context.Context, job *handler.Job) bool {
	if job.ID == "" {
		return false
	}
	stored, _ := r.store.StockValue(ctx, r.keys.StatusKey(&job.Job)) // Unless it is known to have one, the job gets one.
	return format.ReadStatus(stored).IsEnd()
}
