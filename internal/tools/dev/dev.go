// Package dev does the operator's work on one machine: the same autoscaler,
// upkeep and recurring jobs, with local processes in place of pods.
package dev

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/recurring"
	"github.com/drover-queue/drover/internal/fleet/upkeep"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Queue is one Queue and all that refers to it.
type Queue struct {
	Worker config.Worker
	// Env is added to each worker's environment, as "name=value".
	Env       []string
	Scaling   config.Scaling
	Settings  config.Settings
	Recurring []config.Recurring
	// Report, if set, gets each of the autoscaler's decisions.
	Report func(autoscaler.Report)
}

func (q Queue) spec() autoscaler.Spec {
	return autoscaler.Spec{
		Scaling: q.Scaling, Settings: q.Settings,
		Slots: q.Worker.Concurrency, DrainTimeout: q.Worker.DrainTimeout, Native: q.Worker.Handler.Native != nil,
	}
}

// Operator runs Queues that share one Redis.
type Operator struct {
	// Redis is how the workers reach the server of Conn.
	Redis  config.Redis
	Conn   *store.Conn
	Queues []Queue
	// WorkerCommand starts a worker that reads its configuration from the environment.
	WorkerCommand []string
	// Output gets what the workers print. It must be safe for concurrent use.
	Output io.Writer
	Log    *slog.Logger
}

// keyspace is what Queues must have in common to share their upkeep.
type keyspace struct {
	config.Keyspace
	stockPromotion bool
}

// Run works until ctx ends, and then waits for the workers to drain. When kill ends, they are killed.
func (o Operator) Run(ctx, kill context.Context) error {
	for _, q := range o.Queues {
		if err := o.Conn.Queue(q.Worker.Queue).Publish(ctx, q.Settings); err != nil {
			return fmt.Errorf("publishing the settings of %s: %w", q.Worker.Queue.Name, err)
		}
	}

	var tasks sync.WaitGroup
	var fleets []*fleet
	kept := map[keyspace]bool{}
	loop := autoscaler.NewLoop(sampling.NewSampler(o.Conn), o.Log)
	for _, q := range o.Queues {
		queue, fleet := o.Conn.Queue(q.Worker.Queue), o.newFleet(kill, q)
		fleets = append(fleets, fleet)
		// The stored settings stand, so that `drover pause` holds.
		loop.Set(autoscaler.Target{Spec: q.spec(), Queue: queue.Config, Fleet: fleet, KeepStoredSettings: true, Report: q.Report})

		duties := upkeep.Options{Log: o.Log, StockPromotion: queue.Config.StockPromotion, Preferred: true}
		if space := (keyspace{queue.Config.Keyspace, duties.StockPromotion}); !kept[space] {
			kept[space] = true
			tasks.Go(func() { upkeep.Run(ctx, queue.Keyspace, duties) })
		}
		tasks.Go(func() { upkeep.RunQueue(ctx, queue, q.Worker.Handler, duties) })
		for _, job := range q.Recurring {
			tasks.Go(func() { o.recur(ctx, queue, job) })
		}
	}
	loop.Run(ctx)
	o.Log.Info("stopping: running jobs may finish; interrupt again to kill them")
	for _, fleet := range fleets {
		tasks.Go(fleet.stop)
	}
	tasks.Wait()
	return nil
}

func (o Operator) newFleet(kill context.Context, q Queue) *fleet {
	name := path.Base(q.Worker.Queue.Name)
	log := o.Log.With("queue", q.Worker.Queue.Name)
	q.Worker.Redis = o.Redis
	launcher := launcher{command: o.WorkerCommand, config: q.Worker, env: q.Env, output: o.Output, log: log}
	return &fleet{
		prefix:  name,
		run:     func(w *worker) { launcher.supervise(kill, w) },
		resized: func(r autoscaler.Resize) { log.Info("scaling", "from", r.From, "to", r.To, "reason", r.Reason) },
	}
}

func (o Operator) recur(ctx context.Context, queue *store.Queue, job config.Recurring) {
	log := o.Log.With("recurringJob", job.Name)
	err := recurring.Run(ctx, recurring.Job{
		Recurring: job,
		Enqueue: func(ctx context.Context, tick time.Time) error {
			return queue.EnqueueTick(ctx, job.Name, tick, format.Spec{List: job.List, Class: job.Class, Args: job.Args})
		},
		Report: func(state recurring.State) {
			if state.Err != nil {
				log.Warn("could not enqueue, and will try again", "error", state.Err)
			} else if !state.Next.IsZero() {
				log.Info("next run", "at", state.Next.Format(time.RFC3339))
			}
		},
	})
	if err != nil {
		log.Error("cannot follow the schedule", "error", err)
	}
}
