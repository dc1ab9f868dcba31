package outcome

import (
	"math/rand/v2"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

// Decider applies a policy to the failures that one worker has seen.
type Decider struct {
	Format format.Format
	Policy *config.Policy
	// Retries is the limit where nobody states one: the app's, or else the format's.
	Retries int
	Worker  format.Process
}

// Decide returns the Report for a Failed outcome. started is zero if it is not known.
func (d Decider) Decide(job *format.Job, failure retry.Failure, started, now time.Time) *format.Report {
	facts := d.Format.RetryFacts(job)
	facts.FollowUp = job.IsFollowUp(d.Policy)
	decision := retry.Decide(retry.Case{
		Policy: *d.Policy, StockRetries: d.Retries, Job: facts, Failure: failure, Now: now, Random: rand.Float64(),
	})
	return &format.Report{Decision: decision, Failure: failure, Worker: d.Worker, Started: started, Failed: now}
}

// OfUnreadable returns the outcome of a payload that Parse refused with err.
func OfUnreadable(job *format.Job, err error, worker format.Process, now time.Time) Outcome {
	return Outcome{Kind: Unreadable, Job: job, Report: &format.Report{Failure: format.Unreadable(err), Worker: worker, Failed: now}}
}
