// Package worker runs Sidekiq, Resque and Laravel jobs as Go functions.
//
// A program registers a function for each job class and calls Run. Name it in a
// Queue as `handler: {go: {command: [...]}}`, and start it with the operator,
// `drover work` or `drover dev`, which tell it where its jobs are.
package worker

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/logging"
)

// Handler runs one job. It should return soon after ctx ends, which happens at
// the Queue's jobTimeout or drainTimeout, or when the job is cancelled or has passed to another worker.
//
// Returning nil completes the job. An error or a panic fails it, and the retry
// policy decides what follows. A job can run more than once.
type Handler func(ctx context.Context, job *Job) error

// Middleware wraps the running of every job, whatever its class.
type Middleware func(next Handler) Handler

// Worker is a set of handlers. The zero value is ready to use. Register
// handlers and middleware before calling Run.
type Worker struct {
	// Logger defaults to one on stderr, at the level in DROVER_LOG_LEVEL.
	Logger *slog.Logger

	handlers   map[string]Handler
	middleware []Middleware
}

// Handle registers the function for a class, whose arguments it gets as an A.
//
// Jobs have positional arguments. A struct's exported fields take them in order;
// fields past the last argument keep their zero value, and further arguments are
// ignored. A slice takes them all. Any other type takes the first. Arguments that
// do not fit fail the job.
//
// Handle panics if the class already has a function.
func Handle[A any](w *Worker, class string, fn func(ctx context.Context, job *Job, args A) error) {
	if _, taken := w.handlers[class]; taken {
		panic(fmt.Sprintf("worker: class %q is registered twice", class))
	}
	if w.handlers == nil {
		w.handlers = map[string]Handler{}
	}
	decode := decoderFor[A]()
	w.handlers[class] = func(ctx context.Context, job *Job) error {
		var args A
		if err := decode(job.args, &args); err != nil {
			return err
		}
		return fn(ctx, job, args)
	}
}

// Use adds middleware. The first added is the outermost.
func (w *Worker) Use(middleware ...Middleware) { w.middleware = append(w.middleware, middleware...) }

// Run works until ctx ends or the process gets SIGTERM, SIGINT or SIGQUIT. It
// then lets running jobs finish, within the Queue's drainTimeout, and returns nil.
// If it returns an error, the program should exit.
func (w *Worker) Run(ctx context.Context) error {
	cfg, err := config.FromEnv()
	if err != nil {
		return err
	}
	log := w.Logger
	if log == nil {
		if log, err = logging.FromEnv(); err != nil {
			return err
		}
	}
	run := w.dispatch
	for _, wrap := range slices.Backward(w.middleware) {
		run = wrap(run)
	}
	ctx, stop := engine.UntilStopped(ctx)
	defer stop()
	return engine.Run(ctx, cfg, handler.NewPool(runner(run), cfg.Concurrency, cfg.JobTimeout), log)
}
