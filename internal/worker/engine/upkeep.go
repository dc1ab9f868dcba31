package engine

import (
	"context"
	"log/slog"
	"sync"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/upkeep"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// startUpkeep goes on through a drain, when this may be the last worker left.
func startUpkeep(ctx context.Context, queue *store.Queue, app handler.App, meters *metrics.Worker, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	opts := upkeep.Options{
		Log: log, StockPromotion: queue.Config.StockPromotion,
		Metrics: meters.Upkeep, App: &app.Retention,
	}
	var running sync.WaitGroup
	running.Go(func() { upkeep.Run(ctx, queue.Keyspace, opts) })
	running.Go(func() { upkeep.RunQueue(ctx, queue, config.Handler{}, opts) })
	return func() {
		cancel()
		running.Wait()
	}
}
