// Package upkeep moves the jobs that no worker is holding: it promotes those
// that are due, recovers those of dead workers, and sweeps stock failures into
// retries. Every worker and the operator run it. It is correct with any number
// running; they take turns only to save work.
package upkeep

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
)

// Options are shared by Run and Sweep.
type Options struct {
	Log *slog.Logger
	// StockPromotion leaves the due jobs in stock keys to the stock servers.
	StockPromotion bool
	// Preferred takes the work from the others. It is for the process that outlives them.
	Preferred bool

	// Promoted, if set, hears of each batch and how late the oldest job in it was.
	Promoted func(jobs int, late time.Duration)
	// Recovered, if set, hears of each dead worker.
	Recovered func(store.Recovery)
}

const recoverEvery = time.Second

// Run promotes and recovers the keyspace's jobs until ctx ends.
func Run(ctx context.Context, space *store.Keyspace, opts Options) {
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
			if opts.Recovered != nil {
				opts.Recovered(recovery)
			}
		}
		return recoverEvery, err
	}}.run(ctx)
	duties.Wait()
}
