// Package engine is a worker: it takes jobs from the store, hands them to an
// executor, and stores what became of them. One goroutine, the fetcher, owns
// all of its state.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/version"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// Run works until ctx ends, and then drains: running jobs get cfg.DrainTimeout,
// and every job that has not finished by then goes back to the head of its list.
func Run(ctx context.Context, cfg config.Worker, executor handler.Executor, log *slog.Logger) (err error) {
	conn, err := store.Dial(cfg.Redis, store.Options{})
	if err != nil {
		return err
	}
	defer conn.Close()
	queue := conn.Queue(cfg.Queue)

	hostname, _ := os.Hostname() // The id is unique without it.
	session := exchange.NewSession(queue, format.Process{
		Name: cmp.Or(os.Getenv(config.EnvWorkerName), hostname), PID: os.Getpid(),
		Concurrency: cfg.Concurrency, StartedAt: time.Now(), Version: version.String(),
	})
	log = log.With("queue", cfg.Queue.Name)
	meters := metrics.NewWorker(cfg.Queue.Name)
	h := newHost(queue.Format, session, log)

	if cfg.Listen != "" {
		stop, err := serveHealth(ctx, cfg.Listen, &h.ready, meters.Handler())
		if err != nil {
			return err
		}
		defer stop()
	}

	app, err := executor.Start(ctx, h)
	defer func() { err = errors.Join(err, executor.Close()) }()
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("starting the handler: %w", err)
	}
	h.adopt(app)
	h.ready.Store(true)
	log.Info("worker started", "worker", session.Process().ID, "concurrency", cfg.Concurrency, "version", version.String())

	defer startUpkeep(ctx, queue, app, h.policy, meters, log)()
	err = newFetcher(cfg, queue, h, executor, meters).run(ctx)
	log.Info("worker stopped")
	return err
}
