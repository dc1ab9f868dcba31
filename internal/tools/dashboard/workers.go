package dashboard

import (
	"cmp"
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
	// payloadReaders leaves some of the connections to Redis for the pages.
	payloadReaders = 4
	// payloadPace, for each byte of payloads read, keeps the reading to about 1 MB a second.
	payloadPace = time.Microsecond
)

// workerTable takes its jobs from the in-flight records, since a heartbeat also lists those that have ended since.
type workerTable struct {
	Rows []workerRow
	// nextNaming is when the payloads may be read again.
	nextNaming time.Time
}

type workerRow struct {
	store.Worker
	Jobs []inspect.Brief
}

// Cause says why the worker cannot use all of its slots. The detail can quote the app's errors.
func (r workerRow) Cause(withDetail bool) string {
	slots := r.Capacity.Slots
	if !withDetail {
		slots.Detail = ""
	}
	return slots.Describe()
}

// MemoryBytes is that of the handler's processes, or else the worker's own.
func (r workerRow) MemoryBytes() (bytes int64) {
	for _, process := range r.Processes {
		bytes += process.MemoryBytes
	}
	return cmp.Or(bytes, int64(r.RSSBytes))
}

// More counts the running jobs that the row does not name.
func (r workerRow) More() int { return max(0, r.BusySlots()-len(r.Jobs)) }

// workerTable returns nil while the workers are not known.
func (w watched) workerTable(ctx context.Context) *workerTable {
	await(ctx, w.patienceFor(w.table.get().Known()), w.table.refresh(ctx, sampleEvery/2, w.readTable))
	if table := w.table.get(); table.Known() && w.vitals.get().Known() {
		return &table.Value
	}
	return nil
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
	table := workerTable{make([]workerRow, len(workers)), w.table.get().Value.nextNaming}
	for i, worker := range workers {
		table.Rows[i].Worker = worker
	}
	if time.Now().Before(table.nextNaming) {
		return table, nil
	}
	bytes, err := nameJobs(ctx, inspector, table.Rows)
	table.nextNaming = time.Now().Add(payloadPace * time.Duration(bytes))
	return table, err
}

// nameJobs fills in the rows' jobs, and returns the size of the payloads that it read.
func nameJobs(ctx context.Context, inspector *inspect.Inspector, rows []workerRow) (int64, error) {
	var group errgroup.Group
	group.SetLimit(payloadReaders)
	var bytes atomic.Int64
	for i, row := range rows {
		if row.BusySlots() == 0 || row.Lapsed {
			continue
		}
		group.Go(func() error {
			for jobs, err := range inspector.InFlightJobs(ctx, row.Worker, min(jobsPerWorker, row.BusySlots())) {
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
	err := group.Wait()
	return bytes.Load(), err
}
