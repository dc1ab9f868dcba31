package inspect

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/scan"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Workers returns the Queue's workers, each with the jobs that it ran at its last heartbeat.
func (i *Inspector) Workers(ctx context.Context) ([]store.Worker, error) { return i.queue.Workers(ctx) }

// InFlightJobs streams, a bounded read at a time, up to limit of the jobs that a worker holds now.
// Those that it took first, and so runs, come first.
func (i *Inspector) InFlightJobs(ctx context.Context, worker store.Worker, limit int) iter.Seq2[[]FoundJob, error] {
	return func(yield func([]FoundJob, error) bool) {
		busy := slices.SortedStableFunc(slices.Values(worker.Busy), func(a, b store.RunningJob) int { return a.Started.Compare(b.Started) })
		offset := 0
		for inFlight, err := range i.queue.InFlightJobs(ctx, worker.ID, limit) {
			jobs := make([]FoundJob, len(inFlight))
			for n, taken := range inFlight {
				job := i.open(i.queue.InFlight(worker.ID), taken.Payload, taken.List)
				job.Worker, job.Started = worker.Name, claimStart(&busy, &job)
				job.At = Cursor{format.Running, worker.ID, scan.Position{Offset: offset}}
				if !worker.Old {
					job.tag = taken.Tag
				}
				jobs[n], offset = job, offset+1
			}
			if !yield(jobs, err) {
				return
			}
		}
	}
}

// claimStart takes the job's entry out of a worker's heartbeat. A worker makes up an id for
// a job that has none, so such jobs get the entries of their class in the order of starting.
func claimStart(busy *[]store.RunningJob, job *FoundJob) time.Time {
	n := slices.IndexFunc(*busy, func(b store.RunningJob) bool {
		return b.Class == job.Class && (b.ID == job.ID || job.ID == "" && b.List == job.List)
	})
	if n < 0 {
		return time.Time{}
	}
	started := (*busy)[n].Started
	*busy = slices.Delete(*busy, n, n+1)
	return started
}

// workers walks the running jobs or the orphaned ones, which differ only in their worker's lease.
func (w *walk) workers(ctx context.Context, state *StateInfo) bool {
	workers, err := w.Workers(ctx)
	if err != nil {
		return w.fail(err)
	}
	for _, worker := range workers {
		if worker.ID >= w.from.part && worker.Lapsed == (state.State == Orphaned) && !w.worker(ctx, worker, state.State) {
			return false
		}
	}
	return true
}

func (w *walk) worker(ctx context.Context, worker store.Worker, state format.State) bool {
	for jobs, err := range w.InFlightJobs(ctx, worker, math.MaxInt) {
		if err != nil {
			return w.fail(err)
		}
		w.progress.Read, w.progress.Total = w.progress.Read+len(jobs), w.progress.Total+len(jobs)
		for n := range jobs {
			jobs[n].State, jobs[n].At.state, jobs[n].lastSeen = state, state, worker.LastSeen
		}
		jobs = slices.DeleteFunc(jobs, func(job FoundJob) bool {
			return worker.ID == w.from.part && job.At.Offset < w.from.Offset || !w.filter.matches(&job)
		})
		if !w.yield(Matches{Jobs: jobs, Progress: w.progress}, nil) {
			return false
		}
	}
	return true
}

func countOrphans(work health.Work) (jobs int) {
	for _, worker := range work.Workers {
		if worker.Lapsed > 0 {
			jobs += worker.Jobs
		}
	}
	return jobs
}
