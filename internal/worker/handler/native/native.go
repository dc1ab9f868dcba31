// Package native supervises the user's stock Sidekiq or Resque process, which
// fetches and runs jobs by itself.
package native

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// killGrace follows drainTimeout, for the stock process to put back or record its jobs.
	killGrace = 10 * time.Second
	// exitPoll is how often a stopping process is looked at.
	exitPoll = 20 * time.Millisecond
	// bootReminder is how often the log says what a boot is waiting for.
	bootReminder = 30 * time.Second
)

// Executor is the handler.Executor and handler.SelfFetching of the native handler. It takes no job from the engine.
type Executor struct {
	config config.Worker
	launch format.Launch
	env    []string
	log    *slog.Logger
	roster *roster

	children []*child
	stopOnce sync.Once
	stopping chan struct{}
	stopped  chan struct{}
}

// New returns an executor for w's command. redisURL is the Queue's Redis as the stock process is to reach it.
func New(w config.Worker, redisURL string, store Store, log *slog.Logger) (*Executor, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	stock := format.StockWorkerFor(w.Queue.Keyspace)
	env := stock.Environ(w.Queue, redisURL, os.Environ())
	launch, err := stock.Launch(w, env, host)
	if err != nil {
		return nil, fmt.Errorf("handler.native.command: %w", err)
	}
	return &Executor{
		config: w, launch: launch, env: env, log: log, roster: newRoster(w.Queue, launch.Host, store, log),
		stopping: make(chan struct{}), stopped: make(chan struct{}),
	}, nil
}

// Start implements handler.Executor. It returns once a stock worker has registered in the Queue's Redis.
func (e *Executor) Start(ctx context.Context, host handler.Host) (handler.App, error) {
	e.roster.noteLeftovers(ctx)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for range e.launch.Copies {
		c, err := startChild(e.launch.Command, e.env)
		if err != nil {
			fail(fmt.Errorf("starting handler.native.command: %w", err))
			break
		}
		e.children = append(e.children, c)
		go func() {
			<-c.exited
			fail(c.err)
		}()
	}
	go e.roster.watch(e.children, e.stopped)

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
		case <-e.roster.registered:
			return context.Cause(ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-reminder.C:
			e.log.Warn("the stock process has not registered yet; check that it uses the Queue's Redis and prefix, and its default worker name",
				"set", e.roster.stock.Roster(), "host", e.launch.Host)
		}
	}
}

// Submit implements handler.Executor.
func (*Executor) Submit(jobs []*handler.Job) {
	for _, job := range jobs {
		job.Finish(outcome.Returned)
	}
}

// Recall implements handler.Executor.
func (*Executor) Recall(time.Time) {}

// Running implements handler.Executor with what the stock processes last reported.
func (e *Executor) Running() []format.Busy {
	var busy []format.Busy
	for _, worker := range e.roster.alive() {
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

// Interrupt implements handler.Executor. The stock processes' jobs do not depend
// on this worker's lease, and Quiet has set their deadline.
func (*Executor) Interrupt() {}

// Close implements handler.Executor. It waits out the drain.
func (e *Executor) Close() error {
	e.Quiet()
	<-e.stopped
	return nil
}

func (e *Executor) stop() {
	defer close(e.stopped)
	if !e.signalUntilGone(e.launch.Stop, e.config.DrainTimeout) && !e.signalUntilGone(e.launch.Cut, killGrace) {
		e.log.Warn("killing the stock process, which outlasted drainTimeout", "running", len(e.Running()))
	}
	for _, c := range e.children {
		c.kill()
	}
	e.roster.clear()
}

// signalUntilGone reports whether every process ended in time. A zero signal only waits.
func (e *Executor) signalUntilGone(signal syscall.Signal, limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	signalled := map[int]bool{}
	for {
		targets := e.targets()
		if len(targets) == 0 {
			// A script may have ended over a worker that had only just registered.
			e.roster.discover(e.children)
			if targets = e.targets(); len(targets) == 0 {
				return true
			}
		}
		for _, pid := range targets {
			if !signalled[pid] {
				signalled[pid] = true
				_ = syscall.Kill(pid, signal) // It may have just ended.
			}
		}
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(exitPoll)
	}
}

// targets lists the processes to signal: the registered workers, and only
// after them any script that started them, which might not pass a signal on.
// Never a whole group, whose forked jobs would die of the signal.
func (e *Executor) targets() []int {
	var pids []int
	covered := map[*child]bool{}
	for _, worker := range e.roster.alive() {
		pids, covered[worker.child] = append(pids, worker.pid), true
	}
	for _, c := range e.children {
		if !covered[c] && c.alive() {
			pids = append(pids, c.pid)
		}
	}
	return pids
}
