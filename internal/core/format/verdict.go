package format

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
)

// Verdict is a decision on a failure, ready to be carried out.
type Verdict struct {
	retry.Decision
	Failure retry.Failure
	// Payload has the error and the new count, as an app's hooks expect it.
	Payload string
	Writes  []Write
}

// Judge joins a policy to a format.
type Judge struct {
	Format Format
	Policy *config.Policy
	// Stock has the format's defaults, or those of the app.
	Stock  Stock
	Worker Process
}

// Verdict decides on a failed attempt. started is zero if it is not known.
func (j Judge) Verdict(job *Job, failure retry.Failure, started, now time.Time) *Verdict {
	decision := retry.Decide(retry.Case{
		Policy: *j.Policy, StockRetries: j.Stock.Retries,
		Job: j.Format.RetryFacts(job), Failure: failure, Now: now, Random: rand.Float64(),
	})
	verdict := &Verdict{Decision: decision, Failure: failure}
	verdict.Payload, verdict.Writes = j.Format.Fail(job, Report{
		Failure: failure, Decision: decision, Worker: j.Worker, Started: started, Failed: now, Retention: j.Stock.Retention,
	})
	// The follow-up's own death starts no other, or the chain would have no end.
	if next := j.Policy.OnExhausted; next != nil && decision.Exhausted && job.Class != next.Class {
		followUp := j.Format.New(Spec{List: cmp.Or(next.List, job.List), Class: next.Class, Args: "[" + verdict.Payload + "]"}, now)
		verdict.Writes = append(verdict.Writes, j.Format.Keys().Push(followUp.List, followUp.Payload)...)
	}
	return verdict
}

// SetAside returns the writes that keep a payload which Parse refused with err.
func (j Judge) SetAside(job *Job, err error, now time.Time) []Write {
	return j.Format.SetAside(job, Report{Failure: Unreadable(err), Worker: j.Worker, Failed: now, Retention: j.Stock.Retention})
}
