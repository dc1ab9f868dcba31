// Package php runs php-resque job classes. Each slot has a PHP process that
// loads the app once and forks for every job; a PHP that cannot fork is
// started afresh for each.
package php

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
	"github.com/drover-queue/drover/internal/worker/stock"
)

// hooksTimeout bounds the onFailure listeners of a job that died.
const hooksTimeout = time.Minute

// Store is the Queue's Redis.
type Store interface {
	// Apply marks a job as running. Every other status is written with the job's outcome.
	Apply(ctx context.Context, writes []format.Write) error
	StockValue(ctx context.Context, key string) (string, error)
	StockWorkers(ctx context.Context, set, host string) ([]string, error)
}

// Runner is the handler.Runner of the php handler.
type Runner struct {
	launch resident.Launch
	queue  config.Queue
	keys   *format.Keys
	store  Store
	log    *slog.Logger

	// residents holds the latest process of each slot.
	residents []atomic.Pointer[loadedApp]
	// forks means that PHP has pcntl. hasLibrary means that the app loads php-resque, and so may have listeners.
	forks, hasLibrary bool
	life              context.Context //nolint:containedctx // The processes outlive any one call.
	end               context.CancelFunc
	cannotBoot        func(error) error
}

// New returns a runner with w.Concurrency slots. redisURL is the Queue's Redis as the app is to reach it.
func New(w config.Worker, redisURL string, store Store, log *slog.Logger) *Runner {
	r := &Runner{
		launch: resident.Launch{
			Handler: "php", Command: w.Handler.PHP.Command, Env: stock.Environ(w.Queue, redisURL, os.Environ()), Stdout: os.Stdout, Program: program(),
		},
		queue:      w.Queue,
		keys:       format.For(w.Queue.Keyspace).Keys(),
		store:      store,
		log:        log,
		residents:  make([]atomic.Pointer[loadedApp], w.Concurrency),
		cannotBoot: resident.CannotBoot(log),
	}
	if file := w.Handler.PHP.Require; file != "" {
		r.launch.Env = append(r.launch.Env, "APP_INCLUDE="+file)
	}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// Boot implements handler.Preparer.
func (r *Runner) Boot(ctx context.Context) error {
	first, err := r.bootFirst(ctx)
	if err != nil {
		return err
	}
	r.forks, r.hasLibrary = first.forks, first.dirtyExit != ""
	if !r.forks {
		first.Stop()
		return nil
	}
	err = resident.BootOthers(ctx, len(r.residents), func(ctx context.Context, slot int) error {
		_, err := r.bootSlot(ctx, slot)
		return err
	})
	if err != nil {
		return errors.Join(err, r.Close())
	}
	return nil
}

// Recover implements handler.Preparer. Whether a live process can fork again, only the next job tells.
func (r *Runner) Recover(ctx context.Context, slot int) error {
	if r.residents[slot].Load().alive() {
		return nil
	}
	php, err := r.bootSlot(ctx, slot)
	if err != nil {
		return r.cannotBoot(err)
	}
	if !r.forks {
		php.Stop()
	}
	return nil
}

// errRestarting has the Pool load the app again between jobs, so that the wait counts against no timeout.
var errRestarting = &handler.Unavailable{Cause: capacity.Restarting, Detail: "a PHP process died, and another is loading the app"}

// call makes a request on a job's slot. It returns an error only if the request did not get to the app's code.
func (r *Runner) call(ctx context.Context, job *handler.Job, header request, isFinal func(thrown reply) bool) (ending, error) {
	php := r.residents[job.Slot].Load()
	if !r.forks {
		var err error
		php, err = r.bootSlot(ctx, job.Slot)
		if err != nil {
			return ending{}, cmp.Or(context.Cause(ctx), r.cannotBoot(err))
		}
	}
	if !php.alive() {
		return ending{}, errRestarting
	}
	if header.Do == doRun {
		r.markRunning(ctx, job)
	}
	header.Queue = job.List
	end := php.call(ctx, header, job.Payload, isFinal)
	switch {
	case !end.accepted:
		return end, errRestarting
	case end.unforked != "":
		return end, &handler.Unavailable{Cause: capacity.HandlerAway, Detail: "PHP cannot fork: " + end.unforked}
	default:
		return end, nil
	}
}

// Run implements handler.Runner.
func (r *Runner) Run(ctx context.Context, job *handler.Job) error {
	end, err := r.call(ctx, job, request{Do: doRun}, func(thrown reply) bool {
		job.Decide(thrown.Failure())
		return r.setFailureStatus(job)
	})
	if job.Report != nil {
		return &job.Report.Failure
	}
	// As under the stock worker, exit(0) is success. So is a job that was stopped only after it returned.
	if err == nil && (end.Clean() && !end.orphaned || end.result != "" && ctx.Err() != nil) {
		if end.result != "" || !r.hasEndStatus(ctx, job) {
			r.setStatus(job, format.StatusComplete, end.result)
		}
		return nil
	}
	// This stands if the job goes back to its list. If it fails, RunFailureHooks follows.
	r.setStatus(job, format.StatusWaiting, "")
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return err
	}
	subject := "Job "
	if end.orphaned {
		subject = "The job's parent process "
	}
	return &retry.Failure{
		Class: cmp.Or(r.residents[job.Slot].Load().dirtyExit, format.ResqueDirtyExit), Ancestors: []string{format.ResqueDirtyExit},
		Message: resident.WithCause(subject+end.String(), end.cause),
	}
}

// RunFailureHooks implements handler.FailureHooks, for a job that left no process to fire onFailure in.
func (r *Runner) RunFailureHooks(ctx context.Context, job *handler.Job) error {
	final := r.setFailureStatus(job)
	switch {
	case r.forks && !r.residents[job.Slot].Load().alive():
		return errRestarting
	case !final || !r.hasLibrary:
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, hooksTimeout)
	defer cancel()
	end, err := r.call(limited, job, request{Do: doFailureHooks, Message: job.Report.Failure.Message}, func(reply) bool { return false })
	if err == nil && r.forks && end.fork == 0 {
		// It ended in beforeFork. Unless that was an interruption, another try would end the same way.
		return ctx.Err()
	}
	return err
}

// Close implements io.Closer.
func (r *Runner) Close() error {
	defer r.end()
	var stopping sync.WaitGroup
	for slot := range r.residents {
		stopping.Go(func() { r.Stop(slot) })
	}
	stopping.Wait()
	return nil
}
