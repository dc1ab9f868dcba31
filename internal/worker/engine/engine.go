// Package engine is a worker: it takes jobs from the store, hands them to an
// executor, and stores what became of them. One goroutine, the loop, owns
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
	"github.com/drover-queue/drover/internal/worker/logging"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

// Run works until ctx ends, and then drains: running jobs get cfg.DrainTimeout,
// and every job that has not finished by then goes back to the head of its list.
func Run(ctx context.Context, cfg config.Worker, executor handler.Executor, log *slog.Logger) (err error) {
	log, logQueue := logging.Queued(log)
	defer logQueue.Flush()
	signals, stopCatching := catchStockSignals()
	defer stopCatching()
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
	h := newHost(queue.Format, session, cfg.Concurrency, log)

	if cfg.Listen != "" {
		stop, err := serveProbes(ctx, cfg.Listen, &h.ready, meters.Handler())
		if err != nil {
			return err
		}
		defer stop()
	}

	defer h.followProcesses(ctx, queue, cfg, executor, meters)()
	stopBootUpkeep := startBootUpkeep(ctx, queue, cfg, log)
	stopAnnouncing := inBackground(ctx, func(ctx context.Context) { h.announceBoot(ctx, queue) })
	app, err := executor.Start(ctx, h)
	stopAnnouncing()
	stopBootUpkeep()
	defer func() { err = errors.Join(err, executor.Close()) }()
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("starting the handler: %w", err)
	}
	h.retries = *cmp.Or(app.MaxRetries, &h.retries)
	log.Info("worker started", "worker", session.Process().ID, "concurrency", cfg.Concurrency, "version", version.String())

	termination := terminationLogFor(cfg.Handler)
	termination.set(store.TerminationMessage(session.Process().ID))
	defer termination.set("")

	defer startUpkeep(ctx, queue, cfg, app, h, meters)()
	defer h.followStockPause(ctx, queue)()
	l := &loop{
		cfg: cfg, newRevision: newRevision{identity: h.identity, slots: cfg.Concurrency * cfg.Processes().Min}, host: h, executor: executor, signals: signals,
		sender: &sender{results: make(chan result, 1), queue: queue, session: session, unpublished: cfg.Settings, meters: meters, log: log},
		waiter: exchange.NewWaiter(queue), meters: meters, log: log, logQueue: logQueue, role: exchange.Work,
		lanes: lanes{key: queue.Lanes().Key}, termination: termination,
	}
	l.selfFetching, _ = executor.(handler.SelfFetching)
	l.appServer, _ = executor.(handler.AppServer)
	l.finishedJobs.Worker = session.Process().Name
	stopSaving := inBackground(context.WithoutCancel(ctx), func(ctx context.Context) { l.classes.keepSaving(ctx, queue, session.Skew, log) })
	err = l.run(ctx)
	stopSaving()
	log.Info("worker stopped")
	return err
}
