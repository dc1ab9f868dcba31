package native

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/stock"
)

const (
	// bootTime is how long the processes have to last before the pod is ready, since nothing says when they have booted.
	bootTime = 2 * time.Second
	// restartEvery is the least time between two starts of one copy.
	restartEvery = time.Second
	// After maxFailedStarts failures in a row, each within bootTime, the command is taken to be broken.
	maxFailedStarts = 5
)

// Supervisor is the native handler for stock workers that keep no record of themselves in Redis, and that
// exit by design, as Laravel's do. It starts each again, and knows nothing of their jobs.
type Supervisor struct {
	noJobs
	launch       stock.Launch
	env          []string
	drainTimeout time.Duration
	log          *slog.Logger

	copies   sync.WaitGroup
	stopOnce sync.Once
	stopping chan struct{}
	stopped  chan struct{}
}

// NewSupervisor returns a handler.Executor and handler.SelfFetching for w's command.
func NewSupervisor(w config.Worker, redisURL string, log *slog.Logger) (*Supervisor, error) {
	launch, env, err := prepare(w, redisURL)
	return &Supervisor{
		launch: launch, env: env, drainTimeout: w.DrainTimeout, log: log, stopping: make(chan struct{}), stopped: make(chan struct{}),
	}, err
}

// Start implements handler.Executor. It returns once some process has lasted, or has ended as it should.
func (s *Supervisor) Start(ctx context.Context, host handler.Host) (handler.App, error) {
	// Each copy reports once at most that it works, and once that it does not.
	reports := make(chan error, 2*s.launch.Copies)
	for range s.launch.Copies {
		s.copies.Go(func() { s.keepRunning(reports) })
	}
	var err error
	select {
	case err = <-reports:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = s.Close() // It returns no error.
		return handler.App{}, err
	}
	go func() {
		for {
			select {
			case <-s.stopping:
				return
			case err := <-reports:
				if err != nil {
					host.Abort(err)
				}
			}
		}
	}()
	return handler.App{}, nil
}

// keepRunning runs one copy of the command until the Supervisor stops, or the command proves broken.
func (s *Supervisor) keepRunning(reports chan<- error) {
	works := sync.OnceFunc(func() { reports <- nil })
	for failedStarts := 0; ; {
		c, err := startChild(s.launch.Command, s.env)
		if err != nil {
			reports <- err
			return
		}
		nextStart, booting := time.After(restartEvery), time.AfterFunc(bootTime, works)
		select {
		case <-c.exited:
		case <-s.stopping:
			s.drain(c)
			return
		}
		// What a script has left behind may be a worker that is still at a job.
		s.drain(c)
		if booting.Stop() && c.failed {
			failedStarts++
		} else {
			failedStarts = 0
			works()
		}
		if failedStarts == maxFailedStarts {
			reports <- c.err
			return
		}
		s.log.Info("starting a stock process again", "after", c.err.Error())
		select {
		case <-nextStart:
		case <-s.stopping:
			return
		}
	}
}

// drain signals the child and the workers under it, since a script might not pass the signal on, and waits for them.
func (s *Supervisor) drain(c *child) {
	workers := c.withArgument(s.launch.Argument)
	targets := func() []int {
		if workers = slices.DeleteFunc(workers, func(pid int) bool { return !c.owns(pid) }); len(workers) == 0 {
			workers = c.withArgument(s.launch.Argument) // A script may have started one just as it was signalled.
		}
		if c.alive() {
			return append([]int{c.pid}, workers...)
		}
		return workers
	}
	if !signalUntilGone(targets, s.launch.Stop, s.drainTimeout) {
		s.log.Warn("killing a stock process, which outlasted drainTimeout; its job comes back after retry_after")
	}
	c.kill()
}

// Running implements handler.Executor. The Queue's sample counts these jobs instead.
func (*Supervisor) Running() []format.Busy { return nil }

// Done implements handler.SelfFetching.
func (s *Supervisor) Done() <-chan struct{} { return s.stopped }

// Quiet implements handler.Executor. It tells the stock processes to finish their jobs and exit.
func (s *Supervisor) Quiet() {
	s.stopOnce.Do(func() {
		close(s.stopping)
		go func() {
			s.copies.Wait()
			close(s.stopped)
		}()
	})
}

// Close implements handler.Executor. It waits out the drain.
func (s *Supervisor) Close() error {
	s.Quiet()
	<-s.stopped
	return nil
}
