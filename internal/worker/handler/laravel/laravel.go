// Package laravel runs a Laravel app's jobs. Each slot has a PHP process that runs Laravel's own
// worker loop, and that asks this package for jobs and decisions where it would have used Redis.
package laravel

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
	"github.com/drover-queue/drover/internal/worker/stock"
)

// Runner is the handler.Runner of the laravel handler.
type Runner struct {
	launch   resident.Launch
	settings settings
	queue    config.Queue
	format   format.Format
	// timeout is for jobs that state none.
	timeout    time.Duration
	store      *store.Keyspace
	log        *slog.Logger
	cannotBoot func(error) error

	slots []slot
	life  context.Context //nolint:containedctx // The processes outlive any one call.
	end   context.CancelFunc
	// stopChores ends the goroutines that use the processes between jobs.
	stopChores context.CancelFunc
	chores     sync.WaitGroup
	// rowAdded says that a job which was dead already has gained a row.
	rowAdded chan struct{}
}

// New returns a runner with w.Concurrency slots. redisURL is the Queue's Redis as the app is to reach it.
func New(w config.Worker, redisURL string, space *store.Keyspace, log *slog.Logger) *Runner {
	app := w.Handler.Laravel
	r := &Runner{
		launch: resident.Launch{
			Handler: "laravel", Command: app.Command, Env: stock.Environ(w.Queue, redisURL, os.Environ()), Stdout: os.Stdout, Program: program(),
		},
		settings:   settings{Directory: cmp.Or(app.Directory, "."), Connection: app.Connection, Arguments: arguments(w)},
		queue:      w.Queue,
		format:     format.For(w.Queue.Keyspace),
		timeout:    w.JobTimeout,
		store:      space,
		log:        log,
		cannotBoot: resident.CannotBoot(log),
		slots:      make([]slot, w.Concurrency),
		stopChores: func() {},
		rowAdded:   make(chan struct{}, 1),
	}
	for i := range r.slots {
		r.slots[i].turn = make(chan struct{}, 1)
	}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// arguments returns those of queue:work, which the app's listeners see.
func arguments(w config.Worker) []string {
	app, args := w.Handler.Laravel, []string{"--queue=" + strings.Join(w.Queue.Names(), ",")}
	if app.MaxMemory > 0 {
		args = append(args, "--memory="+strconv.FormatInt(app.MaxMemory>>20, 10))
	}
	if app.Connection != "" {
		args = append(args, "--", app.Connection)
	}
	return args
}

// Boot implements handler.Preparer.
func (r *Runner) Boot(ctx context.Context) error {
	first, report, err := r.examine(ctx, examine.Request{})
	err = errors.Join(err, resident.Heed(report, r.log))
	if err == nil {
		err = r.slots[0].serve(ctx, first)
	}
	if err == nil {
		err = resident.BootOthers(ctx, len(r.slots), func(ctx context.Context, slot int) error { return r.boot(ctx, &r.slots[slot]) })
	}
	if err != nil {
		return errors.Join(err, r.Close())
	}
	var chores context.Context
	chores, r.stopChores = context.WithCancel(r.life)
	for i := range r.slots {
		r.chores.Go(func() { r.tickWhileIdle(chores, &r.slots[i]) })
	}
	r.chores.Go(func() { r.followFailedJobs(chores) })
	return nil
}

// start has PHP load the app, and does not wait for that.
func (r *Runner) start(ctx context.Context) (*process, error) {
	php, err := resident.Start[reply](ctx, r.life, r.launch)
	if err == nil {
		php.Send(r.settings, "")
	}
	return php, err
}

func (r *Runner) boot(ctx context.Context, s *slot) error {
	php, err := r.start(ctx)
	if err != nil {
		return err
	}
	return s.serve(ctx, php)
}

// TimesItsJobs implements handler.SelfTimed, since a job's own timeout outranks the worker's and Laravel enforces it first.
func (r *Runner) TimesItsJobs() {}

// Close implements io.Closer.
func (r *Runner) Close() error {
	defer r.end()
	r.stopChores()
	r.chores.Wait()
	var stopping sync.WaitGroup
	for slot := range r.slots {
		stopping.Go(func() { r.Stop(slot) })
	}
	stopping.Wait()
	return nil
}
