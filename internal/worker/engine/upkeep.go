package engine

import (
	"context"
	"log/slog"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/upkeep"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// startBootUpkeep is for the time in which the handler boots. It tells other
// workers that the app may have its own limit on the dead set.
func startBootUpkeep(ctx context.Context, queue *store.Queue, cfg config.Worker, log *slog.Logger) (stop func()) {
	// A stock process can fail jobs as soon as it starts, and the sweep takes only those that follow its setting.
	if cfg.Settings != nil && cfg.Settings.Policy.SweepFailed {
		_ = queue.Publish(ctx, *cfg.Settings) // The first exchange tries again, and reports.
	}
	return inBackground(ctx, func(ctx context.Context) {
		upkeep.RunQueue(ctx, queue, cfg.Handler, func() bool { return false }, upkeep.Options{Log: log})
	}, func(ctx context.Context) { remindOfBoot(ctx, log) })
}

// startUpkeep goes on through a drain, when this may be the last worker left.
func startUpkeep(ctx context.Context, queue *store.Queue, cfg config.Worker, app handler.App, h *host, meters *metrics.Worker) (stop func()) {
	sweeps := func() bool { return h.Policy().SweepFailed }
	opts := upkeep.Options{Log: h.log, StockPromotion: queue.Config.StockPromotion, Metrics: meters.Upkeep, App: &app.Retention}
	return inBackground(context.WithoutCancel(ctx),
		func(ctx context.Context) { upkeep.Run(ctx, queue.Keyspace, opts) },
		func(ctx context.Context) { upkeep.RunQueue(ctx, queue, cfg.Handler, sweeps, opts) },
		func(ctx context.Context) { upkeep.TidyLanes(ctx, queue, h.settings.Load, opts) },
		func(ctx context.Context) { upkeep.KeepHistory(ctx, queue, cfg, h.settings.Load, h.log) },
	)
}
