package dashboard

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/inspect"
	"github.com/drover-queue/drover/internal/store"
)

const (
	// jobsPerWorker are named in a worker's row.
	jobsPerWorker = 5
	// heldReaders leaves some of the connections to Redis for the pages.
	heldReaders = 4
	// heldPace, for each byte of payloads read, keeps the reading to about 1 MB a second.
	heldPace = time.Microsecond
)

// runningJob is all that is kept of a job in a worker's row.
type runningJob struct {
	Handle, Class string
	At            inspect.Cursor
	// Started is zero for a job that began after the worker's last heartbeat.
	Started time.Time
}

// heldJobs are read from the in-flight records, since a heartbeat also lists jobs that have ended since.
type heldJobs struct {
	byWorker map[string][]runningJob
	bytes    int
}

type workerRow struct {
	store.Worker
	Jobs []runningJob
}

// Slots counts those in use. The jobs that a worker has taken ahead use none.
func (r workerRow) Slots() int { return min(r.Held, r.Concurrency) }

// More counts the running jobs that the row does not name.
func (r workerRow) More() int { return max(0, r.Slots()-len(r.Jobs)) }

func (w watched) workerRows(ctx context.Context) []workerRow {
	workers := w.vitals.get().Value.Workers
	maxAge := sampleEvery/2 + heldPace*time.Duration(w.held.get().Value.bytes)
	await(ctx, pagePatience, w.held.refresh(ctx, maxAge, func(ctx context.Context) (heldJobs, error) { return w.readHeld(ctx, workers) }))
	held := w.held.get().Value.byWorker
	rows := make([]workerRow, len(workers))
	for i, worker := range workers {
		jobs := held[worker.ID]
		rows[i] = workerRow{worker, jobs[:min(len(jobs), worker.Held)]}
	}
	return rows
}

func (w watched) readHeld(ctx context.Context, workers []store.Worker) (heldJobs, error) {
	inspector, err := w.inspector()
	if err != nil {
		return heldJobs{}, err
	}
	var group errgroup.Group
	group.SetLimit(heldReaders)
	found := make([][]inspect.Job, len(workers))
	for i, worker := range workers {
		group.Go(func() (err error) {
			found[i], err = inspector.HeldBy(ctx, worker, min(jobsPerWorker, worker.Concurrency))
			return err
		})
	}
	err = group.Wait()
	held := heldJobs{byWorker: map[string][]runningJob{}}
	for i, worker := range workers {
		for _, job := range found[i] {
			held.bytes += len(job.Member)
			held.byWorker[worker.ID] = append(held.byWorker[worker.ID],
				runningJob{strings.Clone(job.Handle()), strings.Clone(job.Class), job.At, job.Started})
		}
	}
	return held, err
}
