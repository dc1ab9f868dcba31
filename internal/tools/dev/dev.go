// Package dev does the operator's work on one machine: the same autoscaler,
// upkeep and recurring jobs, with local processes in place of pods.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/fleet/recurring"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Queue is one Queue and all that refers to it.
type Queue struct {
	Worker config.Worker
	// Env is added to each worker's environment, as "name=value".
	Env       []string
	Scaling   config.Scaling
	Settings  config.Settings
	Claim     health.Claim
	Recurring []config.Recurring
	// Report, if set, gets each of the autoscaler's decisions.
	Report func(coordinator.Report)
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

// Run works until ctx ends, and then waits for the workers to drain. When kill ends, they are killed.
func (o Operator) Run(ctx, kill context.Context) error {
	// The stored settings stand, so that `drover pause` holds.
	work := coordinator.New(coordinator.Options{Log: o.Log, KeepStoredSettings: true})
	var fleets []*fleet
	var err error
	for _, q := range o.Queues {
		fleet := o.newFleet(kill, q)
		fleets = append(fleets, fleet)
		work.Set(coordinator.Queue{Conn: o.Conn, Worker: q.Worker, Scaling: q.Scaling, Settings: q.Settings, Claim: q.Claim, Fleet: fleet, Report: q.Report})
		for _, job := range q.Recurring {
			err = errors.Join(err, o.startRecurring(work, q.Worker.Queue.Name, job))
		}
	}
	if err == nil {
		<-ctx.Done()
	}
	work.Close()
	o.Log.Info("stopping: running jobs may finish; interrupt again to kill them")
	var stopping sync.WaitGroup
	for _, fleet := range fleets {
		stopping.Go(fleet.stop)
	}
	stopping.Wait()
	return err
}

func (o Operator) newFleet(kill context.Context, q Queue) *fleet {
	name := path.Base(q.Worker.Queue.Name)
	log := o.Log.With("queue", q.Worker.Queue.Name)
	q.Worker.Redis = o.Redis
	launcher := launcher{command: o.WorkerCommand, config: q.Worker, env: q.Env, output: o.Output, log: log}
	return &fleet{
		prefix:  name,
		room:    autoscaler.Room{Bounds: q.Worker.Processes(), Unmetered: true},
		run:     func(w *worker) { launcher.supervise(kill, w) },
		resized: func(r autoscaler.Resize) { log.Info("scaling", "from", r.From, "to", r.To, "reason", r.Reason) },
	}
}

func (o Operator) startRecurring(work *coordinator.Coordinator, queue string, job config.Recurring) error {
	log := o.Log.With("recurringJob", job.Name)
	report := func(state recurring.State) {
		if state.Err != nil {
			log.Warn("could not enqueue, and will try again", "error", state.Err)
		} else if !state.Next.IsZero() {
			log.Info("next run", "at", state.Next.Format(time.RFC3339))
		}
	}
	first, _, err := work.StartRecurring(queue, recurring.Job{Recurring: job, Report: report})
	if err != nil {
		return fmt.Errorf("the schedule of %s: %w", job.Name, err)
	}
	report(first)
	return nil
}
