// Package php runs php-resque job classes. Each slot has a PHP process that
// loads the app once and forks for every job; a PHP that cannot fork is
// started afresh for each.
package php

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// mournTimeout bounds the onFailure listeners of a job that died.
	mournTimeout = time.Minute
	// statusTimeout is how long a job waits to be marked as running.
	statusTimeout = 250 * time.Millisecond
)

// Store is where a job is marked as running. Every other status is written with the job's outcome.
type Store interface {
	Apply(ctx context.Context, writes []format.Write) error
}

// Runner is the handler.Runner of the php handler.
type Runner struct {
	command, env []string
	keys         *format.Keys
	store        Store

	// slots holds the idle processes. A slot whose process has yet to start holds nil.
	slots chan *resident
	// hasLibrary means that the app loads php-resque, and so may have listeners.
	hasLibrary bool
	life       context.Context //nolint:containedctx // The processes outlive any one call.
	end        context.CancelFunc

	mu         sync.Mutex
	restarting int
}

// New returns a runner with w.Concurrency slots. redisURL is the Queue's Redis as the app is to reach it.
func New(w config.Worker, redisURL string, store Store) *Runner {
	r := &Runner{
		command: w.Handler.PHP.Command,
		env:     format.StockWorkerFor(w.Queue.Keyspace).Environ(w.Queue, redisURL, os.Environ()),
		keys:    format.For(w.Queue.Keyspace).Keys(),
		store:   store,
		slots:   make(chan *resident, w.Concurrency),
	}
	if len(r.command) == 0 {
		r.command = []string{"php"}
	}
	if file := w.Handler.PHP.Require; file != "" {
		r.env = append(r.env, "APP_INCLUDE="+file)
	}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// Boot implements handler.Booter. One process goes first, so that a broken app is reported once and a cache is warmed once.
func (r *Runner) Boot(ctx context.Context) error {
	first, err := boot(ctx, r.life, r.command, r.env)
	if err != nil {
		return err
	}
	r.hasLibrary = first.dirtyExit != ""
	if !first.forks {
		first.stop()
		for range cap(r.slots) {
			r.slots <- nil
		}
		return nil
	}
	r.slots <- first
	others, ctx := errgroup.WithContext(ctx)
	others.SetLimit(runtime.GOMAXPROCS(0))
	for range cap(r.slots) - 1 {
		others.Go(func() error {
			php, err := boot(ctx, r.life, r.command, r.env)
			r.slots <- php
			return err
		})
	}
	if err := others.Wait(); err != nil {
		return errors.Join(err, r.Close())
	}
	return nil
}

// Run implements handler.Runner.
func (r *Runner) Run(ctx context.Context, job *handler.Job) error {
	err := r.run(ctx, job)
	if err != nil && job.Report == nil {
		// This stands if the job is handed back. If it is judged, Mourn follows.
		r.setStatus(job, format.StatusWaiting, "")
	}
	return err
}

func (r *Runner) run(ctx context.Context, job *handler.Job) error {
	php, err := r.take(ctx, job.Host)
	if err != nil {
		return err
	}
	defer r.release(php, job.Host)
	r.markRunning(ctx, job)

	end := php.exchange(ctx, request{Do: doRun, Queue: job.List}, job.Payload, func(thrown reply) bool {
		job.Decide(retry.Failure{
			Class: thrown.Class, Ancestors: thrown.Ancestors, Message: thrown.Message, Backtrace: thrown.Backtrace,
		})
		return r.recordVerdict(job)
	})
	switch {
	case job.Report != nil:
		return &job.Report.Failure
	case end.unforked != "":
		return giveUp(job.Host, errors.New("PHP cannot fork: "+end.unforked))
	case end.clean() && !end.orphaned, end.result != "" && ctx.Err() != nil:
		// As under the stock worker, exit(0) is success. So is a job that was stopped only after it returned.
		r.setStatus(job, format.StatusComplete, end.result)
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	subject := "Job "
	if end.orphaned {
		subject = "The job's parent process "
	}
	return &retry.Failure{
		Class: cmp.Or(php.dirtyExit, format.ResqueDirtyExit), Ancestors: []string{format.ResqueDirtyExit},
		Message: withCause(subject+end.String(), end.cause),
	}
}

// Mourn implements handler.Mourner, for a job that left no process to fire onFailure in.
func (r *Runner) Mourn(ctx context.Context, job *handler.Job) {
	if final := r.recordVerdict(job); !final || !r.hasLibrary {
		return
	}
	php, err := r.take(ctx, job.Host)
	if err != nil {
		return
	}
	defer r.release(php, job.Host)
	ctx, cancel := context.WithTimeout(ctx, mournTimeout)
	defer cancel()
	header := request{Do: doMourn, Queue: job.List, Message: job.Report.Failure.Message}
	php.exchange(ctx, header, job.Payload, func(reply) bool { return false })
}

// Close implements io.Closer. Idle processes exit in their own time, and the others are killed.
func (r *Runner) Close() error {
	defer r.end()
	var stopping sync.WaitGroup
	defer stopping.Wait()
	for range cap(r.slots) {
		select {
		case php := <-r.slots:
			if php != nil {
				stopping.Go(php.stop)
			}
		default:
		}
	}
	return nil
}

// take returns a live process, which the caller releases.
func (r *Runner) take(ctx context.Context, host handler.Host) (*resident, error) {
	select {
	case php := <-r.slots:
		if php != nil && php.alive() {
			return php, nil
		}
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	php, err := boot(ctx, r.life, r.command, r.env)
	if err != nil {
		r.slots <- nil
		if ctx.Err() == nil {
			err = giveUp(host, err)
		}
	}
	return php, err
}

// release frees a slot. If its process died, no job is fetched until another
// has loaded the app, so that the wait does not count against a job's timeout.
func (r *Runner) release(php *resident, host handler.Host) {
	if php.alive() || !php.forks || r.life.Err() != nil {
		r.slots <- php
		return
	}
	r.countRestart(host, +1)
	go func() {
		defer r.countRestart(host, -1)
		php, err := boot(r.life, r.life, r.command, r.env)
		if err != nil && r.life.Err() == nil {
			host.Abort(err)
		}
		r.slots <- php
	}()
}

func (r *Runner) countRestart(host handler.Host, change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restarting += change
	slots := capacity.Slots{Usable: cap(r.slots) - r.restarting}
	if r.restarting > 0 {
		slots.Cause = capacity.Restarting
	}
	host.SetSlots(slots)
}

// giveUp ends a worker that can run no job, before it fails every job in the queue.
func giveUp(host handler.Host, err error) error {
	host.Abort(err)
	return fmt.Errorf("%w: %w", handler.ErrNotRun, err)
}

func (r *Runner) markRunning(ctx context.Context, job *handler.Job) {
	if writes := r.keys.SetStatus(&job.Job, format.StatusRunning, "", job.Started); writes != nil {
		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		_ = r.store.Apply(ctx, writes) // The job runs without it, and its outcome brings the next status.
	}
}

// recordVerdict sets the status of a judged job, and reports whether the failure is its last.
func (r *Runner) recordVerdict(job *handler.Job) (final bool) {
	final, status := job.Report.Action != config.Retry, format.StatusWaiting
	if final {
		status = format.StatusFailed
	}
	r.setStatus(job, status, "")
	return final
}

func (r *Runner) setStatus(job *handler.Job, status format.Status, result string) {
	job.Writes = r.keys.SetStatus(&job.Job, status, result, time.Now())
}
