package ruby

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/memory"
)

// executor passes each call to the dispatcher's goroutine, so that none of them blocks.
type executor struct {
	*dispatcher

	mu    sync.Mutex
	calls []func()
	wake  chan struct{}
	done  chan struct{}
}

// New returns the executor for cfg.Handler.Ruby.
func New(cfg config.Worker, log *slog.Logger) handler.Executor {
	return newExecutor(cfg, memory.Container(), log)
}

func newExecutor(cfg config.Worker, gauge memory.Gauge, log *slog.Logger) handler.Executor {
	return &executor{dispatcher: newDispatcher(cfg, gauge, log), wake: make(chan struct{}, 1)}
}

func (e *executor) Start(ctx context.Context, host handler.Host) (handler.App, error) {
	e.host, e.done = host, make(chan struct{})
	go e.loop() //nolint:contextcheck // The runner outlives the boot.

	var result boot
	select {
	case result = <-e.booted:
	case <-ctx.Done():
		result.err = context.Cause(ctx)
	}
	if result.err != nil {
		_ = e.Close() // It has no error of its own.
	}
	return result.app, result.err
}

func (e *executor) Submit(jobs []*handler.Job) {
	tasks := make([]task, len(jobs))
	for i, job := range jobs {
		tasks[i] = task{job: job, failure: job.Unrun}
	}
	e.call(func() {
		e.pending = slices.Grow(e.pending, len(tasks))
		for i := range tasks {
			e.pending = append(e.pending, &tasks[i])
		}
	})
}

func (e *executor) Recall(takenBefore time.Time) { e.call(func() { e.recall(takenBefore) }) }

func (e *executor) Running() (busy []format.Busy) {
	for _, r := range e.shown.Load().runners {
		busy = r.sent.appendBusy(busy, &r.listing)
	}
	slices.SortFunc(busy, func(a, b format.Busy) int { return a.Started.Compare(b.Started) })
	return busy
}

func (e *executor) Quiet() { e.call(func() { e.quiet = true }) }

func (e *executor) Stopping() { e.call(e.onWorkerStopping) }

func (e *executor) Listings() []format.Listing { return e.shown.Load().listings }

func (e *executor) Processes() []capacity.Process { return e.shown.Load().processes }

func (e *executor) SetProcessCount(count int) { e.call(func() { e.setWanted(count) }) }

func (e *executor) ProcessCount() (wanted, existing int) {
	shown := e.shown.Load()
	return shown.wanted, len(shown.runners)
}

func (e *executor) DumpStacks() { e.call(e.dumpStacks) }

func (e *executor) Interrupt() { e.call(e.interrupt) }

func (e *executor) Cancel(tag string, why *retry.Failure) { e.call(func() { e.cancel(tag, why) }) }

func (e *executor) Close() error {
	if e.done != nil {
		e.call(func() {
			e.closing = true
			e.interrupt()
		})
		<-e.done
	}
	return nil
}

func (e *executor) call(f func()) {
	e.mu.Lock()
	e.calls = append(e.calls, f)
	e.mu.Unlock()
	notify(e.wake)
}

func (e *executor) loop() {
	defer close(e.done)
	var tick <-chan time.Time
	rest := time.NewTicker(restInterval)
	defer rest.Stop()
	for e.advance(); len(e.runners) > 0 || e.parent != nil || !e.closing; e.advance() {
		if tick == nil && e.needsPolling() {
			tick = time.After(pollInterval)
		}
		select {
		case <-e.wake:
			e.mu.Lock()
			calls := e.calls
			e.calls = nil
			e.mu.Unlock()
			for _, call := range calls {
				call()
			}
		case <-e.news:
			e.readNews()
		case <-tick:
			tick = nil
			e.poll()
		case <-rest.C:
			e.poll()
		}
	}
}

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
