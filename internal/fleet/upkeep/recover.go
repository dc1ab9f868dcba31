package upkeep

import (
	"cmp"
	"context"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
)

const recoverEvery = time.Second

func recoverStep(space *store.Keyspace, opts Options) step {
	return func(ctx context.Context) (time.Duration, error) {
		recoveries, err := space.Recover(ctx)
		for _, recovery := range recoveries {
			opts.noteRecovery(recovery)
		}
		return recoverEvery, err
	}
}

// RecoverEnded returns the jobs of a worker that is known to have ended. It has one try, since the lease lapses anyway.
func RecoverEnded(ctx context.Context, queue *store.Queue, workerID string, opts Options) {
	opts.Metrics = cmp.Or(opts.Metrics, NewMetrics(nil))
	switch recovery, err := queue.RecoverEnded(ctx, workerID); {
	case err != nil && ctx.Err() == nil:
		opts.Log.Warn("cannot recover a dead worker's jobs before its lease lapses", "worker", workerID, "error", store.Diagnose(err))
	case recovery != nil:
		opts.noteRecovery(*recovery)
	}
}

func (o Options) noteRecovery(recovery store.Recovery) {
	o.Log.Warn("recovered a dead worker's jobs", "worker", recovery.Worker, "jobs", recovery.Jobs)
	o.Metrics.recoveredWorkers.Inc()
	o.Metrics.recoveredJobs.Add(float64(recovery.Jobs))
}
