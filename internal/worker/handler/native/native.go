// Package native supervises the user's stock Sidekiq, Resque or Laravel process, which
// fetches and runs jobs by itself.
package native

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/stock"
)

const (
	// bootReminder is how often the log says what a boot is waiting for.
	bootReminder = 30 * time.Second
)

// Executor is the handler.Executor and handler.SelfFetching of the native handler. It takes no job from the engine.
type Executor struct {
	noJobs
	config   config.Worker
	launch   stock.Launch
	env      []string
	log      *slog.Logger
	registry *registry

	children []*child
	stopOnce sync.Once
	stopping chan struct{}
	stopped  chan struct{}
}

// New returns an executor for w's command. redisURL is the Queue's Redis as the stock process is to reach it.
func New(w config.Worker, redisURL string, store Store, log *slog.Logger) (*Executor, error) {
	launch, env, err := prepare(w, redisURL)
	if err != nil {
		return nil, err
	}
	return &Executor{
		config: w, launch: launch, env: env, log: log, registry: newRegistry(w.Queue, launch.Host, store, log),
		stopping: make(chan struct{}), stopped: make(chan struct{}),
	}, nil
}

// prepare returns how to start the stock processes, and their environment.
func prepare(w config.Worker, redisURL string) (launch stock.Launch, env []string, err error) {
	host, err := os.Hostname()
	if err != nil {
		return launch, nil, err
	}
	if err := stock.CheckEnviron(w.Queue, os.Environ()); err != nil {
		return launch, nil, err
	}
	env = stock.Environ(w.Queue, redisURL, os.Environ())
	if launch, err = stock.LaunchFor(w, env, host); err != nil {
		return launch, nil, fmt.Errorf("handler.native.command: %w", err)
	}
	return launch, env, nil
}

// Start implements handler.Executor. It returns once a stock worker has registered in the Queue's Redis.
func (e *Executor) Start(ctx context.Context, host handler.Host) (handler.App, error) {
	e.registry.noteLeftovers(ctx)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for range e.launch.Copies {
		c, err := startChild(e.launch.Command, e.env)
		if err != nil {
			fail(err)
			break
		}
		e.children = append(e.children, c)
		go func() {
			<-c.exited
			fail(c.err)
		}()
	}
	go e.registry.watch(e.children, e.stopped)

	if err := e.awaitRegistration(ctx); err != nil {
		// Some may be at work already.
		_ = e.Close() // It returns no error.
		return handler.App{}, err
	}
	for _, c := range e.children {
		go func() {
			<-c.exited
			select {
			case <-e.stopping:
			default:
				host.Abort(c.err)
			}
		}()
	}
	return handler.App{}, nil
}

func (e *Executor) awaitRegistration(ctx context.Context) error {
	reminder := time.NewTicker(bootReminder)
	defer reminder.Stop()
	for {
		select {
		case <-e.registry.registered:
			return cmp.Or(context.Cause(ctx), e.checkPatterns())
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-reminder.C:
			e.log.Warn("the stock process has not registered yet; check that it uses the Queue's Redis and prefix, and its default worker name",
				"set", e.registry.format.WorkerSet(), "host", e.launch.Host)
		}
	}
}

// checkPatterns refuses php-resque and node-resque, which would wait for ever on a list with the pattern's name.
func (e *Executor) checkPatterns() error {
	if !e.config.Queue.HasPartialPattern() {
		return nil
	}
	for _, worker := range e.registry.alive() {
		if program := programOf(worker.pid); strings.HasPrefix(program, "php") || strings.HasPrefix(program, "node") {
			return fmt.Errorf("a stock worker in %s reads no pattern in queues but * alone: name each list, or use another handler", program)
		}
	}
	return nil
}

// Running implements handler.Executor with what the stock processes last reported.
func (e *Executor) Running() []format.Busy {
	var busy []format.Busy
	for _, worker := range e.registry.alive() {
		busy = append(busy, worker.busy...)
	}
	return busy
}

// Done implements handler.SelfFetching.
func (e *Executor) Done() <-chan struct{} { return e.stopped }

// Quiet implements handler.Executor. It tells the stock processes to finish their jobs and exit.
func (e *Executor) Quiet() {
	e.stopOnce.Do(func() {
		close(e.stopping)
		go e.stop()
	})
}

// Close implements handler.Executor. It waits out the drain.
func (e *Executor) Close() error {
	e.Quiet()
	<-e.stopped
	return nil
}
