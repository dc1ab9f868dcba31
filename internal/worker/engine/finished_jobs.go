package engine

import (
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// finishedJobs gathers the jobs that leave no other trace, for the exchange that ends them.
type finishedJobs struct {
	finished.Packer
	// fenced is when the worker last lost its jobs to others. What it makes of those does not finish them.
	fenced time.Time
}

// add ignores a job that goes on to another place. skew leads to Redis's clock.
func (f *finishedJobs) add(job *handler.Job, skew time.Duration) {
	run := finished.Run{Job: &job.Job}
	switch {
	case job.Taken.Before(f.fenced):
		return
	case job.Outcome == outcome.Succeeded:
	case job.Outcome == outcome.Rescued:
		run.Result, run.Report = finished.Rescued, job.Report
	case job.Outcome == outcome.Failed && job.Report.Action == config.Discard:
		run.Result, run.Report = finished.Discarded, job.Report
	default:
		return
	}
	started := job.Taken
	if job.Unrun == nil && !job.Started.IsZero() {
		started, run.Took, run.HasRun = job.Started, job.Took, true
	}
	run.Started = started.UnixMicro() + skew.Microseconds()
	f.Add(&run)
}

// fence also forgets the jobs whose outcomes have yet to be sent.
func (f *finishedJobs) fence(now time.Time) {
	f.fenced = now
	f.Take()
}
