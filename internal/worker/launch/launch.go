// Package launch starts the worker that a configuration describes.
package launch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	osexec "os/exec"
	"syscall"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/exec"
	"github.com/drover-queue/drover/internal/worker/handler/http"
	"github.com/drover-queue/drover/internal/worker/handler/laravel"
	"github.com/drover-queue/drover/internal/worker/handler/php"
	"github.com/drover-queue/drover/internal/worker/handler/ruby"
	"github.com/drover-queue/drover/internal/worker/logging"
)

// Run works until ctx ends or the process is told to stop, and then drains. For
// the `go` handler, whose program is a worker in itself, it replaces this process.
func Run(ctx context.Context, cfg config.Worker) error {
	if cfg.Handler.Go != nil {
		return Become(cfg.Handler.Go.Command, cfg)
	}
	log, err := logging.FromEnv()
	if err != nil {
		return err
	}
	log, _ = logging.Queued(log) // The engine flushes it.
	if cfg.Redis, err = store.Settle(ctx, cfg.Redis); err != nil {
		return err
	}
	executor, err := newExecutor(cfg, log)
	if err != nil {
		return err
	}
	ctx, stop := engine.UntilStopped(ctx)
	defer stop()
	return engine.Run(ctx, cfg, executor, log)
}

// RunFromEnv is Run with the configuration in this process's environment.
func RunFromEnv(ctx context.Context) error {
	cfg, err := config.FromEnv()
	if err != nil {
		return err
	}
	return Run(ctx, cfg)
}

// Become replaces this process with a program that reads cfg from its environment.
func Become(argv []string, cfg config.Worker) error {
	path, err := osexec.LookPath(argv[0])
	if err != nil {
		return err
	}
	// Cmd.Environ keeps the last value of each name.
	env := (&osexec.Cmd{Env: append(os.Environ(), cfg.Environ()...)}).Environ()
	return fmt.Errorf("starting %s: %w", path, syscall.Exec(path, argv, env))
}

func newExecutor(cfg config.Worker, log *slog.Logger) (handler.Executor, error) {
	pool := func(runner handler.Runner) handler.Executor {
		return handler.NewPool(runner, cfg.Concurrency, cfg.JobTimeout)
	}
	switch h := cfg.Handler; {
	case h.Exec != nil:
		return pool(exec.New(h.Exec.Command)), nil
	case h.HTTP != nil:
		runner, err := http.New(h.HTTP.URL, cfg.Concurrency)
		return pool(runner), err
	case h.Ruby != nil:
		return ruby.New(cfg, log), nil
	case h.PHP != nil:
		return newPHP(cfg, func(redis stockRedis) handler.Runner { return php.New(cfg, redis.url, redis.space, log) })
	case h.Laravel != nil:
		return newPHP(cfg, func(redis stockRedis) handler.Runner { return laravel.New(cfg, redis.url, redis.space, log) })
	case h.Native != nil:
		return newNative(cfg, log)
	default:
		return nil, errors.New("the configuration names no handler")
	}
}
