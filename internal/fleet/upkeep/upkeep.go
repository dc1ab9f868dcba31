// Package upkeep moves the jobs that no worker is holding: it promotes those
// that are due, recovers those of dead workers, and sweeps stock failures into
// retries. Every worker and the operator run it. It is correct with any number
// running; they take turns only to save work.
package upkeep

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Options are shared by Run and RunQueue.
type Options struct {
	Log *slog.Logger
	// Metrics may be nil.
	Metrics *Metrics
	// StockPromotion leaves the due jobs in stock keys to the stock servers.
	StockPromotion bool
	// Preferred takes the work from the others. It is for the process that outlives them.
	Preferred bool
	// App is the limit that the Queue's app sets on the dead set. Only a worker that has booted the app knows it.
	App *format.Retention
}

const recoverEvery = time.Second

// RunQueue does the upkeep of one Queue until ctx ends. Every Queue needs it, whatever
// its policy: it follows the settings in Redis, so a change to them needs no restart.
// The handler must be the Queue's own, for it says whether the app may have a limit on the dead set.
func RunQueue(ctx context.Context, queue *store.Queue, _ config.Handler, opts Options) {
	sweep(ctx, queue, func() *config.Policy {
		if settings, _ := queue.Settings(ctx); settings != nil {
			return &settings.Policy
		}
		return &config.Policy{}
	}, opts)
}

// Run promotes and recovers the keyspace's jobs until ctx ends.
func Run(ctx context.Context, space *store.Keyspace, opts Options) {
	opts.Metrics = cmp.Or(opts.Metrics, NewMetrics(nil))
	var duties sync.WaitGroup
	if p := newPromoter(space, opts); len(p.sets) > 0 {
		name := "promote"
		if opts.StockPromotion {
			name = "promote-own"
		}
		duties.Go(func() { duty{name: name, space: space, opts: opts, step: p.step}.run(ctx) })
	}
	duty{name: "recover", space: space, opts: opts, step: func(ctx context.Context) (time.Duration, error) {
		recoveries, err := space.Recover(ctx)
		for _, recovery := range recoveries {
			opts.Log.Warn("recovered a dead worker's jobs", "worker", recovery.Worker, "jobs", recovery.Jobs)
			opts.Metrics.recoveredWorkers.Inc()
			opts.Metrics.recoveredJobs.Add(float64(recovery.Jobs))
		}
		return recoverEvery, err
	}}.run(ctx)
	duties.Wait()
}
