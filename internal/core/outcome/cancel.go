package outcome

import (
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

// OfCancelled returns the outcome of a cancelled job for which no handler has decided. The job has been parsed.
func OfCancelled(job *format.Job, by string, worker format.Process, now time.Time) Outcome {
	failure := *retry.Cancelled(by)
	failure.Unrun = true
	report := &format.Report{Decision: retry.Decide(retry.Case{Failure: failure}), Failure: failure, Worker: worker, Failed: now}
	return Outcome{Kind: Failed, Job: job, Report: report}
}

// Ending is how a job has ended for good. It is empty for one that is to run again, which a cancellation overrides.
type Ending string

// The endings, as they are stored for whoever has cancelled the job.
const (
	EndedWell      Ending = "succeeded"
	EndedCancelled Ending = "cancelled"
	EndedFailing   Ending = "failed"
	// EndedRescued jobs may have a successor, which the app has enqueued.
	EndedRescued Ending = "rescued"
)

// Ending says whether the outcome is the job's last, and which it is.
func (o Outcome) Ending() Ending {
	switch {
	case o.Kind == Rescued, o.Kind == Succeeded && o.EnqueuedAgain:
		return EndedRescued
	case o.Kind == Succeeded:
		return EndedWell
	case o.Kind == Failed && o.Report.Failure.Cancelled:
		return EndedCancelled
	case o.Kind == Unreadable, o.Kind == Failed && o.Report.Action != config.Retry:
		return EndedFailing
	default:
		return ""
	}
}
