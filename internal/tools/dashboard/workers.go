package dashboard

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	// jobsPerWorker are named in a worker's row.
	jobsPerWorker = 5
	// heldReaders leaves some of the connections to Redis for the pages.
	heldReaders = 4
	// heldPace, for each byte of payloads read, keeps the reading to about 1 MB a second.
	heldPace = time.Microsecond
)

// workerTable takes its jobs from the in-flight records, since a heartbeat also lists those that have ended since.
type workerTable struct {
	rows []workerRow
	// bytes is the size of the payloads that were read for it.
	bytes int
}

type workerRow struct {
	store.Worker
	Jobs []inspect.Brief
}

// Cause says why the worker cannot use all of its slots.
func (r workerRow) Cause() string { return inspect.DescribeCause(r.Capacity.Slots) }

// More counts the running jobs that the row does not name.
func (r workerRow) More() int { return max(0, r.BusySlots()-len(r.Jobs)) }

func (w watched) workerRows(ctx context.Context) []workerRow {
	maxAge := sampleEvery/2 + heldPace*time.Duration(w.table.get().Value.bytes)
	await(ctx, pagePatience, w.table.refresh(ctx, maxAge, w.readTable))
	if table := w.table.get(); table.Known() && time.Since(table.At) < maxAge+pageAge {
		return table.Value.rows
	}
	return bareRows(w.vitals.get().Value.Workers)
}

func bareRows(workers []store.Worker) []workerRow {
	rows := make([]workerRow, len(workers))
	for i, worker := range workers {
		rows[i].Worker = worker
	}
	return rows
}

func (w watched) readTable(ctx context.Context) (workerTable, error) {
	inspector, err := w.inspector()
	if err != nil {
		return workerTable{}, err
	}
	workers, err := inspector.Workers(ctx)
	if err != nil {
		return workerTable{}, err
	}
	var group errgroup.Group
	group.SetLimit(heldReaders)
	var bytes atomic.Int64
	rows := bareRows(workers)
	for i, worker := range workers {
		if worker.BusySlots() == 0 {
			continue
		}
		group.Go(func() error {
			for jobs, err := range inspector.HeldBy(ctx, worker, min(jobsPerWorker, worker.BusySlots())) {
				if err != nil {
					return err
				}
				for _, job := range jobs {
					bytes.Add(int64(len(job.Member)))
					rows[i].Jobs = append(rows[i].Jobs, job.Brief())
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return workerTable{rows, int(bytes.Load())}, err
}
